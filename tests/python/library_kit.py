import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tifffile

ROOT = Path(__file__).resolve().parents[2]
SCANNER = {
    "detector": {"columns": 128, "rows": 96, "pixel_mm": 3, "flat": 41000},
    "geometry": {"source_to_axis_mm": 785, "source_to_detector_mm": 1200, "views": 90, "step_deg": 4},
    "volume": {"size": [64, 60, 20], "voxel_mm": [4, 4, 3], "water_per_mm": 0.02},
}
ROUNDING_HU = 2  # On a GPU, half precision rounds partial sums by the batch.


def run(*words, **options):
    done = subprocess.run([*map(str, words)], capture_output=True, text=True, check=False, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def program(*words):
    return run(os.environ["CONESTREAM"], *words)


def read_stack(folder):
    return np.stack([tifffile.imread(path) for path in sorted(folder.iterdir())])


@dataclass
class Scan:
    folder: Path
    config: Path
    frames: np.ndarray


def simulate(folder, *words, scanner=SCANNER):
    (folder / "drawing.yaml").write_text(json.dumps(scanner))
    program("simulate", folder / "drawing.yaml", "-o", folder / "scan", *words)
    frames = read_stack(folder / "scan/frames")
    frames.flags.writeable = False
    return Scan(folder / "scan", folder / "scan/scanner.yaml", frames)


def with_keys(section, **keys):
    return SCANNER | {section: SCANNER[section] | keys}


def error_hu(result, expected):
    return np.abs(result.volume - expected.volume).max()
