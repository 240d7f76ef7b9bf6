"""The results of `compare.py run` as an SVG bar chart: a column for each measure and a group for each workload."""

from html import escape
from typing import Any

from results import TITLES, Contest, conditions, contests, figure

# The background is clear, and an image cannot tell the page's theme, so these must show on both white and near black.
INK, PEER, OURS = "#737c87", "#8c959f", "#2a7de1"

COLUMN_WIDTH, NAME_WIDTH, LONGEST_BAR = 480, 86, 220
LINE, BAR, GROUP_GAP = 20, 14, 14


def text(x: float, y: float, words: str, colour: str = INK, size: int = 13, bold: bool = False) -> str:
    weight = ' font-weight="600"' if bold else ""
    return f'<text x="{x:.0f}" y="{y:.0f}" fill="{colour}" font-size="{size}"{weight}>{escape(words)}</text>'


def describe(geometry: dict[str, Any]) -> str:
    volume = "\N{MULTIPLICATION SIGN}".join(map(str, geometry["size"]))
    return f"{volume} from {geometry['views']} views of {geometry['columns']}\N{MULTIPLICATION SIGN}{geometry['rows']}"


def group(contest: Contest, x: int, y: int) -> list[str]:
    """A heading and a bar for each program. Workloads differ a hundredfold, so each group has its own scale."""
    times = contest.peers | {"conestream": contest.ours[contest.key]}
    shapes = [
        text(x, y, contest.ours["workload"], bold=True),
        text(x + NAME_WIDTH, y, describe(contest.ours["geometry"]), size=12),
    ]
    for program, ms in times.items():
        y += LINE
        ours = program == "conestream"
        length = LONGEST_BAR * ms / max(times.values())
        label = f"{figure(ms)} ms"
        if ours and contest.speedup:
            label += f", {contest.speedup:.1f}\N{MULTIPLICATION SIGN} as fast"
        shapes += [
            text(x, y, program, OURS if ours else INK),
            f'<rect x="{x + NAME_WIDTH}" y="{y - BAR + 2}" width="{length:.1f}" height="{BAR}" rx="2"'
            f' fill="{OURS if ours else PEER}"/>',
            text(x + NAME_WIDTH + length + 6, y, label, OURS if ours else INK, bold=ours),
        ]
    return shapes


def chart(results: dict[str, Any]) -> str:
    columns = {title: found for key, title in TITLES.items() if (found := contests(results, key))}
    if not columns:
        raise ValueError("the results hold no times to draw")
    shapes, bottom = [], 0
    for column, (title, found) in enumerate(columns.items()):
        x, y = column * COLUMN_WIDTH + 1, LINE
        shapes.append(text(x, y, title, size=15, bold=True))
        y += LINE + GROUP_GAP // 2
        for contest in found:
            shapes += group(contest, x, y)
            y += (len(contest.peers) + 2) * LINE + GROUP_GAP
        bottom = max(bottom, y)
    shapes.append(
        text(1, bottom, f"{conditions(results)} Ratios are to the fastest peer. Each group has its own scale.", size=12)
    )
    width, height = max(len(columns), 2) * COLUMN_WIDTH, bottom + LINE // 2
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
            ' font-family="Helvetica, Arial, sans-serif" role="img">',
            "<title>The times of conestream and its peers</title>",
            *shapes,
            "</svg>",
        ]
    )
