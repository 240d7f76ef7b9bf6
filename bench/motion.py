"""Measures what motion costs a refined volume, and what `refine.motion` wins back. Needs numpy, scipy, nibabel, PyYAML.

Each moving scan is compared with the same scan of a still patient, after the rigid fit that suits it best.
"""

import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
import yaml
from program import argument_parser, centered, print_header, print_row
from scipy import ndimage, optimize
from scipy.spatial.transform import Rotation

VOXEL_MM, RADIUS_MM, HALF_HEIGHT_MM, METAL_HU = 1.2, 110, 55, 2000
SCANNER: dict[str, Any] = {
    "detector": {"columns": 208, "rows": 160, "pixel_mm": 1.85, "values": "intensity", "dark": 1000, "flat": 41000},
    "volume": {"size": [208, 208, 112], "voxel_mm": VOXEL_MM, "water_per_mm": 0.02},
    "beam": {"kv": 110, "filtration": {"Al": 3, "Cu": 0.1}, "scatter": 0.25},
}


@dataclass
class Case:
    name: str
    flaw: str
    phantom: str = "spine"
    step_deg: float = 0.81
    views: int = 249
    photons: float = 1e6


CASES = [
    Case("1 mm and 1 degree", "--motion=1"),
    Case("4 mm and 4 degrees", "--motion=4"),
    Case("8 mm and 8 degrees", "--motion=8"),
    Case("4 mm, a tenth of the dose", "--motion=4", photons=1e5),
    Case("4 mm, with screws", "--motion=4", phantom="spine-screws"),
    Case("4 mm, a full turn", "--motion=4", step_deg=1.2, views=300),
    Case("A sway of 3 mm", "--sway=3"),
]


def refine(program: str, case: Case, folder: Path, flaws: list[str], motion: bool) -> tuple[np.ndarray, str]:
    """The volume, indexed (k, j, i), and its misfit as the log gives it."""
    geometry = {"source_to_axis_mm": 785, "source_to_detector_mm": 1200, "views": case.views, "step_deg": case.step_deg}
    scan, config_file = folder / ("moving" if flaws else "still"), folder / "scanner.yaml"
    if not scan.exists():
        config_file.write_text(yaml.safe_dump(SCANNER | {"geometry": geometry}))
        options = [f"--phantom={case.phantom}", f"--photons={case.photons}", *flaws]
        subprocess.run([program, "simulate", config_file, "-o", scan, *options], check=True, capture_output=True)
    config = yaml.safe_load((scan / "scanner.yaml").read_text()) | {"geometry": geometry, "refine": {"motion": motion}}
    (scan / "believed.yaml").write_text(yaml.safe_dump(config))
    command = [program, "reconstruct", str(scan / "believed.yaml"), str(scan / "frames"), "-o", str(scan / "v.nii")]
    log = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    volume = np.asarray(nibabel.Nifti1Image.from_filename(scan / "v.nii", mmap=False).dataobj, np.float32).T
    return volume, re.findall(r"misfit is ([\d.]*\d)", log)[-1]


def distance(volume: np.ndarray, still: np.ndarray) -> tuple[float, float]:
    """The rms difference in HU away from metal, and the shift in mm of the fit that it took."""
    z, y, x = np.meshgrid(*(centered(count, VOXEL_MM) for count in still.shape), indexing="ij")
    is_metal = ndimage.maximum_filter(still, 5) > METAL_HU
    inside = (np.hypot(x, y) < RADIUS_MM) & (abs(z) < HALF_HEIGHT_MM) & ~is_metal
    places, wanted = np.stack([z, y, x], -1)[inside], still[inside]
    splines = ndimage.spline_filter(volume)

    def errors(by: np.ndarray, stride: int) -> np.ndarray:
        moved = Rotation.from_rotvec(by[3:], degrees=True).apply(places[::stride]) + by[:3]
        indices = moved / VOXEL_MM + (np.array(still.shape) - 1) / 2
        return np.asarray(ndimage.map_coordinates(splines, indices.T, prefilter=False) - wanted[::stride])

    by = optimize.least_squares(errors, np.full(6, 0.1), args=(97,), max_nfev=12).x
    return float(np.sqrt(np.mean(errors(by, 7) ** 2))), float(np.linalg.norm(by[:3]))


def measure(program: str, case: Case) -> list[str]:
    with tempfile.TemporaryDirectory() as name:
        still, still_misfit = refine(program, case, Path(name), [], False)
        left, left_misfit = refine(program, case, Path(name), [case.flaw], False)
        corrected, corrected_misfit = refine(program, case, Path(name), [case.flaw], True)
    error, shift = distance(corrected, still)
    errors = f"{distance(left, still)[0]:.0f}", f"{error:.0f}"
    return [case.name, *errors, f"{shift:.1f}", still_misfit, left_misfit, corrected_misfit]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--jobs", type=int, default=1, help="cases to run at once")
    arguments = parser.parse_args()
    print_header("Motion", "Error, off", "Error, on", "Shift, mm", "Misfit, still", "Misfit, off", "Misfit, on")
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for row in pool.map(lambda case: measure(arguments.program, case), CASES):
            print_row(*row)


if __name__ == "__main__":
    main()
