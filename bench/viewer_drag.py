#!/usr/bin/env python3
"""Counts the pictures a second that the viewer draws while the demo's planes and 3D view are dragged in Chromium.

    python3 bench/viewer_drag.py build/release/conestream

It also gives the processor time that each picture took, which other load on the machine changes little. Chromium draws
without a GPU. Needs what the tests need.
"""

import argparse
import math
import os
import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from demo_page import Demo, open_demo

Point = dict[str, float]

# Each new picture is a new canvas, which the page then draws into a pane's.
COUNT_PICTURES = """{
  const [draw, seen] = [CanvasRenderingContext2D.prototype.drawImage, new WeakSet()];
  globalThis.pictures = {};
  CanvasRenderingContext2D.prototype.drawImage = function (picture, ...place) {
    const pane = this.canvas.parentElement.id;
    if (!seen.has(picture)) (pictures[pane] ??= []).push(picture.width * picture.height);
    if (!seen.has(picture) && pane === "sagittal") globalThis.onPicture?.();
    seen.add(picture);
    draw.call(this, picture, ...place);
  };
}"""
NO_DRAFTS = """import("./panes/pace.js").then(({ Pace }) => {
  const { run } = Pace.prototype;
  Pace.prototype.run = function (...task) {
    this.goalMs = Infinity;
    return run.apply(this, task);
  };
})"""
EXPECT_PICTURE = "void (globalThis.nextPicture = new Promise((drawn) => (globalThis.onPicture = drawn)))"


def processor_seconds(root: int) -> float:
    """Of a process and all that it has started."""
    fields = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields[int(stat.parent.name)] = stat.read_text().rpartition(")")[2].split()

    def ticks(process: int) -> int:
        children = [child for child, row in fields.items() if int(row[1]) == process]
        return int(fields[process][11]) + int(fields[process][12]) + sum(map(ticks, children))

    return ticks(root) / os.sysconf("SC_CLK_TCK")


def service_and_browser_seconds(demo: Demo) -> list[float]:
    return [processor_seconds(process) for process in (demo.service_id, demo.page.process_id)]


def report(demo: Demo, name: str, panes: list[str], before: list[float], elapsed: float | None = None) -> None:
    drawn, after = demo.page.evaluate("pictures"), service_and_browser_seconds(demo)
    count, pixels = min(len(drawn[pane]) for pane in panes), sum(statistics.mean(drawn[pane]) for pane in panes)
    service_ms, browser_ms = (1000 * (end - start) / count for start, end in zip(before, after, strict=True))
    rate = f"{count / elapsed:.1f} a second, " if elapsed else ""
    print(f"{name}: {rate}{pixels:,.0f} pixels; processor time for each: service {service_ms:.1f} ms", end="")
    print(f", Chromium {browser_ms:.1f} ms")


def measure(demo: Demo, name: str, panes: list[str], path: Callable[[float], Point], seconds: float) -> None:
    """Drags the mouse along `path`, a function of time, and counts for the slowest of the panes that follow it."""
    page = demo.page
    time.sleep(3)  # The sharp pictures of the last step are not part of this one.
    page.mouse("Pressed", path(0), button="left", clickCount=1)
    page.evaluate("globalThis.pictures = {}")
    before = service_and_browser_seconds(demo)
    began = time.monotonic()
    while (elapsed := time.monotonic() - began) < seconds:
        page.mouse("Moved", path(elapsed), button="left", buttons=1)
    report(demo, name, panes, before, elapsed)
    page.mouse("Released", path(elapsed), button="left", clickCount=1)


def measure_drawing(demo: Demo, path: Callable[[float], Point], steps: int = 60) -> None:
    """Each step waits for its pictures, which fill their panes. What that costs Chromium holds for any service."""
    page = demo.page
    page.evaluate(NO_DRAFTS)
    page.click("#axial")
    page.press("r", "+", "+", "+")
    time.sleep(3)
    page.mouse("Pressed", path(0), button="left", clickCount=1)
    page.evaluate("globalThis.pictures = {}")
    before = service_and_browser_seconds(demo)
    for step in range(1, steps + 1):
        page.evaluate(EXPECT_PICTURE)
        page.mouse("Moved", path(step / 20), button="left", buttons=1)
        page.evaluate("nextPicture")
    report(demo, "drawing two full panes, step by step", ["coronal", "sagittal"], before)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("--seconds", type=float, default=5, help="of each drag")
    arguments = parser.parse_args()
    with open_demo(arguments.program) as demo:
        demo.wait_until_refined()
        page = demo.page
        page.evaluate(COUNT_PICTURES)
        print(f"load before the drags: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")

        def circle(pane: str, radius: float) -> Callable[[float], Point]:
            middle = page.point(pane)
            return lambda at: {"x": middle["x"] + radius * math.sin(at), "y": middle["y"] - radius * math.cos(at)}

        to_knob, others = page.box("#axial")["height"] / 2 - 50, ["coronal", "sagittal"]
        measure(demo, "moving two planes", others, circle("#axial", 60), arguments.seconds)
        page.click("#reset")
        measure(demo, "turning two planes", others, circle("#axial", to_knob), arguments.seconds)
        page.click("#reset")
        page.click("#slab-modes [value=maximum]")
        measure(demo, "turning two slabs of 10 voxels", others, circle("#axial", to_knob), arguments.seconds)
        measure(demo, "turning the 3D view", ["render"], circle("#render", 120), arguments.seconds)
        measure_drawing(demo, circle("#axial", to_knob))


if __name__ == "__main__":
    main()
