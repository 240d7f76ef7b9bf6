"""Reconstructs seeded good scans of all kinds, and lists those that are not complete or get a needless correction.

    python3 bench/false_alarms.py --program build/release/conestream --scans 400

Needs PyYAML.
"""

import argparse
import random
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

SOURCE_TO_AXIS_MM, SOURCE_TO_DETECTOR_MM = 785, 1200


@dataclass
class GoodScan:
    config: dict[str, Any]
    options: dict[str, object]  # Of `simulate`. True stands for a flag.
    unwanted: list[str]  # Words that its findings must not have.
    wanted: list[str]


def good_scan(seed: int) -> GoodScan:
    draw = random.Random(seed)
    columns, panel_mm = draw.choice([96, 128, 200]), draw.choice([40, 150, 300, 400])
    field_mm = panel_mm * SOURCE_TO_AXIS_MM / SOURCE_TO_DETECTOR_MM
    shape = [columns, int(columns * draw.uniform(0.5, 1))]
    transpose = draw.random() < 0.25
    detector = dict(zip(["rows", "columns"] if transpose else ["columns", "rows"], shape, strict=True))
    settings: dict[str, object] = {
        "pixel_mm": panel_mm / columns,
        "transpose": transpose,
        "binning": draw.choice([1, 1, 2]),
    }
    trajectory, views = draw.choice(["full", "short", "half fan"]), draw.choice([48, 90, 150])
    geometry = {
        "source_to_axis_mm": SOURCE_TO_AXIS_MM,
        "source_to_detector_mm": SOURCE_TO_DETECTOR_MM,
        "views": views,
        "first_deg": draw.uniform(-180, 180),
        "step_deg": draw.choice([-1, 1]) * (215 if trajectory == "short" else 360) / views,
        "offset_mm": [0.35 * panel_mm if trajectory == "half fan" else 0, 0],
    }
    options: dict[str, object] = {
        "phantom": draw.choice(["chest", "chest", "shepp-logan", "inserts", "water", "beads"]),
        "size": field_mm * draw.choice([0.2, 0.6, 0.85, 0.98, 1.05, 1.2, 1.5]),
        "shift": field_mm * draw.choice([0, 0, 0.05, 0.15]),
        "tilt": draw.choice([0, 0, 10, 40]),
        "photons": draw.choice([0, 3e3, 2e4, 1e5, 1e6]),
        "roll": draw.choice([0, 0, 1.5]),
        "sway": draw.choice([0, 0, 0.005 * panel_mm]),
        "seed": seed,
    }
    if options["phantom"] == "beads":  # Its tube, if it were wider than the field, would rightly degrade the volume.
        options["size"] = field_mm * draw.choice([0.6, 0.85, 1.05])
    if options["photons"] == 3e3 and field_mm > 200:  # So few would not get through.
        options["photons"] = 2e4
    unwanted, wanted = ["degraded", "left out", "saturated", "contradicts"], []
    if draw.random() < 0.15:
        settings["values"] = "line_integrals"
    else:
        settings["flat"] = 41_000
        options |= {"spectrum": draw.random() < 0.5, "flicker": draw.choice([0, 0, 0.02])}
        if draw.random() < 0.3:
            options |= {"dose": draw.uniform(0.3, 0.9), "exposure-control": draw.choice([0, 0.3])}
        if draw.random() < 0.3:
            options |= draw.choice([{"blades": draw.uniform(0.02, 0.08)}, {"iris": draw.uniform(0.88, 1)}])
            options["collimated-flat"] = draw.random() < 0.5
            wanted.append("collimator")
    unwanted += [] if wanted else ["collimator"]
    unwanted += [] if options.get("flicker") else ["taken from air"]
    volume = {"size": [16, 16, 1], "voxel_mm": field_mm / 64}
    return GoodScan(
        {"detector": detector | settings, "geometry": geometry, "volume": volume}, options, unwanted, wanted
    )


def views_in(finding: str, otherwise: int) -> int:
    counted = re.search(r"(\d+) views", finding)
    return int(counted[1]) if counted else otherwise


def complaint(program: str, seed: int) -> str | None:
    """What is wrong with the findings of that seed's scan, if anything."""
    scan = good_scan(seed)
    words = [f"--{name}" if value is True else f"--{name}={value}" for name, value in scan.options.items() if value]
    words += [] if scan.options["photons"] else ["--photons=0"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "scanner.yaml").write_text(yaml.safe_dump(scan.config))
        simulate = [program, "simulate", str(folder / "scanner.yaml"), "-o", str(folder / "scan"), *words]
        subprocess.run(simulate, check=True, stdout=subprocess.DEVNULL)
        files = [str(folder / "scan" / file) for file in ("scanner.yaml", "frames", "volume.nii")]
        reconstruct = [program, "reconstruct", *files[:2], "-o", files[2], "--quick"]
        done = subprocess.run(reconstruct, capture_output=True, text=True)
    # Noise may move the dose of a few views by a trifle, and a dense rod may pass for a blade in a few.
    few = scan.config["geometry"]["views"] // 10
    lines = [line for line in done.stderr.splitlines() if "warning" in line or views_in(line, few + 1) > few]
    has_unwanted = any(word in line for word in scan.unwanted for line in lines)
    if done.returncode == 0 and not has_unwanted and all(word in done.stderr for word in scan.wanted):
        return None
    return f"seed {seed}: {' '.join(words)}\n{scan.config}\n{done.stderr}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--program", default="conestream", help="the conestream program")
    parser.add_argument("--scans", type=int, default=400)
    parser.add_argument("--first-seed", type=int, default=1)
    options = parser.parse_args()
    count = 0
    for seed in range(options.first_seed, options.first_seed + options.scans):
        if text := complaint(options.program, seed):
            count += 1
            print(text, flush=True)
    print(f"{count} of {options.scans} scans have a wrong finding")
    sys.exit(count > 0)


if __name__ == "__main__":
    main()
