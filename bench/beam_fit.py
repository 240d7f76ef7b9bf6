"""Checks `calibrate water` on cylinders whose spectrum is not from our tube's model. Needs numpy, tifffile and PyYAML.

For each set of cylinders and each stated kV, it prints what was fitted, and how far the fitted beam misjudges 100 and
350 mm of water. The scatter in the frames is from our own estimator.
"""

import subprocess
import tempfile
from pathlib import Path
from typing import Any

import tifffile
import yaml
from program import argument_parser, print_header, print_row

SCANNER = {
    "detector": {"columns": 207, "rows": 161, "pixel_mm": 1.85, "flat": 41000},
    "geometry": {"source_to_axis_mm": 785, "source_to_detector_mm": 1200, "views": 8, "step_deg": 25},
    "volume": {"size": [8, 8, 8], "voxel_mm": 30},
}
SETS = [(100,), (200,), (320,), (200, 320)]
FIELD_MM = 250


def simulate(program: str, config: dict[str, Any], folder: Path, size_mm: int, *options: str) -> Path:
    file = folder.with_suffix(".yaml")
    file.write_text(yaml.safe_dump(config))
    words = ["simulate", str(file), "-o", str(folder), "--phantom", "water", "--size", str(size_mm), *options]
    subprocess.run([program, *words], check=True, capture_output=True)
    return folder


def water_integral(program: str, beam: dict[str, Any], mm: int, work: Path) -> float:
    detector = {"columns": 3, "rows": 3, "pixel_mm": 1, "values": "line_integrals"}
    folder = simulate(program, SCANNER | {"detector": detector, "beam": beam | {"scatter": 0}}, work / "ray", mm)
    return float(tifffile.imread(folder / "frames/view_0000.tif")[1, 1])


def calibrate(program: str, scans: dict[int, Path], kv: float) -> dict[str, Any] | None:
    first = next(iter(scans.values()))
    config = yaml.safe_load((first / "scanner.yaml").read_text())
    del config["beam"]
    (first / "given.yaml").write_text(yaml.safe_dump(config))
    words = ["calibrate", "water", first / "given.yaml", *(scan / "frames" for scan in scans.values()), f"--kv={kv}"]
    words += [f"--diameter={size}" for size in scans if size > FIELD_MM]
    done = subprocess.run([program, *map(str, words), "-o", str(first / "fit.yaml")], capture_output=True)
    return dict(yaml.safe_load((first / "fit.yaml").read_text())["beam"]) if done.returncode == 0 else None


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("spectrum", type=Path, help="a table of kev and photons, such as an export of SpekPy")
    parser.add_argument("kv", type=float, help="its true voltage")
    parser.add_argument("--scatter", type=float, default=0.25, help="the grid's true share")
    arguments = parser.parse_args()
    program, beam = arguments.program, {"spectrum": str(arguments.spectrum.resolve()), "scatter": arguments.scatter}
    print_header("Cylinders, mm", "Stated kV", "Written kV", "Al, mm", "Share", "100 mm, HU", "350 mm, HU")
    with tempfile.TemporaryDirectory() as name:
        work, options = Path(name), ("--shift", "8", "--tilt", "1", "--photons", "1e6")
        sizes = {size for chosen in SETS for size in chosen}
        scans = {size: simulate(program, SCANNER | {"beam": beam}, work / str(size), size, *options) for size in sizes}
        truth = {mm: water_integral(program, beam, mm, work) for mm in (100, 350)}
        for chosen in SETS:
            for kv in (arguments.kv - 10, arguments.kv, arguments.kv + 10):
                label = " and ".join(map(str, chosen)), f"{kv:g}"
                fit = calibrate(program, {size: scans[size] for size in chosen}, kv)
                if fit is None:
                    print_row(*label, "refused", "", "", "", "")
                    continue
                errors = [f"{1000 * (truth[mm] / water_integral(program, fit, mm, work) - 1):+.0f}" for mm in truth]
                print_row(*label, f"{fit['kv']:g}", f"{fit['filtration']['Al']:g}", f"{fit['scatter']:g}", *errors)


if __name__ == "__main__":
    main()
