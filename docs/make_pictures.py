"""Makes the manual's pictures. For troubleshooting.md it simulates each fault, applies its cures, and reconstructs a
slice of each. For the viewer it runs the demo.

    python3 docs/make_pictures.py --program build/release/conestream

Needs numpy, nibabel, tifffile, PyYAML and Pillow, and for the viewer Chromium, pyzmq and the font Inter.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
import tifffile
import yaml
from PIL import Image

IMAGES = Path(__file__).resolve().parent / "images/troubleshooting"
PANEL_MM, VOLUME_MM, SIZE_MM = 416, 256, 210
WHOLE_BODY, SOFT_TISSUE, WATER = (-1100, 900), (-150, 150), (-60, 200)  # Black and white, in HU.

Section = dict[str, Any]


def changed(config: Path, **sections: Section) -> Path:
    """A copy beside the configuration, with these keys set. None removes a key."""
    content = yaml.safe_load(config.read_text())
    for name, keys in sections.items():
        content[name] = {key: value for key, value in (content.get(name, {}) | keys).items() if value is not None}
    copy = config.with_name(f"changed-{len(list(config.parent.iterdir()))}.yaml")
    copy.write_text(yaml.safe_dump(content))
    return copy


class Lab:
    """A simulated scanner with so many columns and views. A scan is the path of its true configuration."""

    def __init__(self, program: str, folder: Path, columns: int, views: int) -> None:
        self.program, self.folder, self.columns, self.views = program, folder, columns, views
        self.circle = {"source_to_axis_mm": 785, "source_to_detector_mm": 1200, "views": views, "step_deg": 360 / views}

    def with_at_least(self, columns: int) -> "Lab":
        return Lab(self.program, self.folder, max(self.columns, columns), self.views)

    def run(self, *words: object) -> None:
        done = subprocess.run([self.program, *map(str, words)], capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(done.stderr)

    def scan(self, *options: object, size_mm: float = SIZE_MM, photons: float = 1e6, **sections: Section) -> Path:
        folder, columns = Path(tempfile.mkdtemp(dir=self.folder)), self.columns
        detector = {"columns": columns, "rows": columns * 3 // 4, "pixel_mm": PANEL_MM / columns, "flat": 41_000}
        volume = {"size": [columns, columns, 1], "voxel_mm": VOLUME_MM / columns, "water_per_mm": 0.02}
        (folder / "a.yaml").write_text(
            yaml.safe_dump({"detector": detector, "geometry": self.circle, "volume": volume})
        )
        config = changed(folder / "a.yaml", **sections)
        self.run("simulate", config, "-o", folder / "scan", "--size", size_mm, "--photons", photons, *options)
        return folder / "scan/scanner.yaml"

    def calibrated(self, tool: str, config: Path, *options: object) -> Path:
        self.run("calibrate", tool, config, config.parent / "frames", "-o", config.with_name("fitted.yaml"), *options)
        return config.with_name("fitted.yaml")

    def slice(self, config: Path, scan: Path | None = None) -> np.ndarray:
        """Of the quick volume, from the frames of `scan`, or else from those beside the configuration."""
        self.run("reconstruct", config, (scan or config).parent / "frames", "-o", self.folder / "slice.nii", "--quick")
        return np.asarray(nibabel.Nifti1Image.from_filename(self.folder / "slice.nii", mmap=False).dataobj).T.squeeze()


@dataclass
class Case:
    window: tuple[float, float]
    fault: np.ndarray
    cures: list[np.ndarray]
    flawless: np.ndarray  # From a scan that never had the fault, for the tests.


def rewrite(files: list[Path], change: Callable[[np.ndarray], np.ndarray]) -> None:
    for file in files:
        tifffile.imwrite(file, change(tifffile.imread(file)))


def rings(lab: Lab) -> Case:
    lab = lab.with_at_least(192)  # On a coarser panel the same gain errors make only faint rings.
    scan = lab.scan("--phantom", "inserts", "--series", 32)
    folder, flawless = scan.parent, lab.slice(scan)
    drift = np.random.default_rng(1).normal(1, 0.02, tifffile.imread(folder / "flat.tif").shape)
    rewrite([folder / "flat.tif"], lambda flat: (flat * drift).astype(np.float32))
    series = "--darks", folder / "darks", "--flats", folder / "flats"
    lab.run("calibrate", "detector", *series, "--config", scan, "-o", folder / "panel")
    cures = [lab.slice(folder / "panel/scanner.yaml", scan), lab.slice(changed(scan, corrections={"rings": True}))]
    return Case(SOFT_TISSUE, lab.slice(scan), cures, flawless)


def cupping(lab: Lab) -> Case:
    plain = changed(lab.scan("--phantom", "water", "--spectrum"), corrections={"beam_hardening": None})
    cure = lab.slice(lab.calibrated("water", plain))
    return Case(WATER, lab.slice(plain), [cure], lab.slice(lab.scan("--phantom", "water")))


def mirrored(lab: Lab) -> Case:
    scan = lab.scan(detector={"flip_columns": True})
    wrong = changed(scan, detector={"flip_columns": False}, geometry={"step_deg": -lab.circle["step_deg"]})
    return Case(WHOLE_BODY, lab.slice(wrong), [lab.slice(scan)], lab.slice(lab.scan()))


def upside_down(lab: Lab) -> Case:
    def coronal(config: Path) -> np.ndarray:
        return lab.slice(changed(config, volume={"size": [lab.columns, 1, lab.columns * 3 // 4]}))[::-1]

    scan = lab.scan(detector={"flip_rows": True})
    return Case(WHOLE_BODY, coronal(changed(scan, detector={"flip_rows": False})), [coronal(scan)], coronal(lab.scan()))


def offset(lab: Lab) -> Case:
    drawing = changed(lab.scan("--offset", 6), geometry={"offset_mm": None})
    return Case(WHOLE_BODY, lab.slice(drawing), [lab.slice(lab.calibrated("axis", drawing))], lab.slice(lab.scan()))


def sway(lab: Lab) -> Case:
    lab = lab.with_at_least(256)  # Beads must be 2.5 pixels wide.
    beads, scan = lab.scan("--sway", 6, "--phantom", "beads"), lab.scan("--sway", 6)
    drawing = changed(beads, geometry=lab.circle | {"vectors": None, "nominal_deg": None})
    fitted = lab.calibrated("beads", drawing, "--phantom", beads.with_name("beads.csv"))
    return Case(WHOLE_BODY, lab.slice(drawing, scan), [lab.slice(fitted, scan)], lab.slice(lab.scan()))


def few_views(lab: Lab) -> Case:
    def with_views(views: int) -> np.ndarray:
        return lab.slice(lab.scan(geometry={"views": views, "step_deg": 360 / views}))

    return Case(WHOLE_BODY, with_views(lab.views // 10), [with_views(lab.views)], with_views(2 * lab.views))


def starvation(lab: Lab) -> Case:
    photons = 200 * (lab.columns / 256) ** 2  # Larger pixels would hide the noise.
    starved = lab.scan(photons=photons)
    cures = [lab.slice(lab.scan(photons=100 * photons)), lab.slice(changed(starved, detector={"binning": 2}))]
    return Case(WHOLE_BODY, lab.slice(starved), cures, lab.slice(lab.scan()))


def truncation(lab: Lab) -> Case:
    wide = {"columns": 2 * lab.columns}
    scan, flawless = lab.scan(size_mm=400), lab.slice(lab.scan(size_mm=400, detector=wide))
    return Case(WHOLE_BODY, lab.slice(changed(scan, corrections={"truncation": False})), [lab.slice(scan)], flawless)


def blades(lab: Lab) -> Case:
    scan, whole_panel = lab.scan("--blades", 0.04), [0, 0, lab.columns, lab.columns * 3 // 4]
    fault = lab.slice(changed(scan, detector={"open_field": whole_panel}))
    return Case(WHOLE_BODY, fault, [lab.slice(scan)], lab.slice(lab.scan()))


def without_and_with_doses(lab: Lab, *flaws: object, size_mm: float = SIZE_MM) -> Case:
    scan = lab.scan(*flaws, size_mm=size_mm)
    fault = lab.slice(changed(scan, detector={"doses": None}))
    return Case(WHOLE_BODY, fault, [lab.slice(scan)], lab.slice(lab.scan(size_mm=size_mm)))


def dose(lab: Lab) -> Case:
    return without_and_with_doses(lab, "--dose", 0.4, "--exposure-control", 0.7, size_mm=400)


def saturation(lab: Lab) -> Case:
    return without_and_with_doses(lab, "--dose", 5)


CASES = [
    rings,
    cupping,
    mirrored,
    upside_down,
    offset,
    sway,
    few_views,
    starvation,
    truncation,
    blades,
    dose,
    saturation,
]


def picture_of(case: Case) -> Image.Image:
    """The fault and its cures side by side, in 32 greys to keep the file small."""
    black, white = case.window
    gap = np.full((len(case.fault), 4), white)
    row = np.hstack([part for values in (case.fault, *case.cures) for part in (gap, values)][1:])
    levels = np.round(31 * np.clip((row - black) / (white - black), 0, 1))
    return Image.fromarray((levels * 255 // 31).astype(np.uint8)).quantize(32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--program", default="conestream", help="the conestream program")
    parser.add_argument("--only", choices=["viewer", *(case.__name__ for case in CASES)], action="append")
    options = parser.parse_args()
    IMAGES.mkdir(exist_ok=True)
    for case in CASES:
        if options.only is None or case.__name__ in options.only:
            with tempfile.TemporaryDirectory() as folder:
                picture = picture_of(case(Lab(options.program, Path(folder), columns=256, views=360)))
            picture.save(IMAGES / f"{case.__name__}.png", optimize=True)
    if options.only is None or "viewer" in options.only:
        from viewer_pictures import make_viewer_pictures  # The other pictures need no browser.

        make_viewer_pictures(options.program, IMAGES.parent)


if __name__ == "__main__":
    main()
