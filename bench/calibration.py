"""Measures the accuracy and the time of each `conestream calibrate` tool on simulated scans at full size.

Needs numpy, scipy, nibabel, tifffile and yaml, and 3 GB of temporary files.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import nibabel
import numpy as np
import tifffile
import yaml
from scipy import ndimage
from scipy.spatial.transform import Rotation

CARM = Path(__file__).resolve().parent.parent / "config/carm.yaml"
EXPOSURE = ("--photons", 20_000, "--spectrum", "--flicker", 0.01)
SHIFT_MM, TILT_DEG = 8, 3
PLACEMENT = ("--shift", SHIFT_MM, "--tilt", TILT_DEG)


def run(*words: Any) -> None:
    subprocess.run([os.environ["CONESTREAM"], *map(str, words)], check=True, stdout=subprocess.DEVNULL)


def calibrate(tool: str, *words: Any) -> None:
    start = time.perf_counter()
    child = subprocess.Popen([os.environ["CONESTREAM"], "calibrate", tool, *map(str, words)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise SystemExit(f"calibrate {tool} failed")
    cpu = usage.ru_utime + usage.ru_stime
    print(f"calibrate {tool}: {time.perf_counter() - start:.1f} s, {cpu:.1f} s of CPU, {usage.ru_maxrss / 1e3:.0f} MB")


def load(path: Path) -> Any:
    return yaml.safe_load(path.read_text())


def nominal(scan: Path) -> Path:
    """A simulation's configuration, knowing nothing of its geometry's flaws or its spectrum."""
    config = load(scan / "scanner.yaml") | {"geometry": load(CARM)["geometry"], "corrections": {}}
    (scan / "nominal.yaml").write_text(yaml.safe_dump(config))
    return scan / "nominal.yaml"


def reconstruct(config: Path, scan: Path, **sections: Any) -> np.ndarray:
    part = config.with_name("part.yaml")
    part.write_text(yaml.safe_dump(load(config) | sections))
    run("reconstruct", part, scan / "frames", "-o", scan / "part.nii", "--quick")
    return np.asarray(nibabel.Nifti1Image.from_filename(scan / "part.nii", mmap=False).dataobj)


def compare_maps(found_path: Path, planted: np.ndarray) -> None:
    found = tifffile.imread(found_path) > 0
    print(
        f"  found {found[planted].sum()} of {planted.sum()}; flagged {found[~planted].sum()} of {(~planted).sum()} good"
    )


def measure_detector(folder: Path) -> None:
    config = load(CARM)
    config["geometry"]["views"] = 1
    (folder / "one.yaml").write_text(yaml.safe_dump(config))
    for frames in (32, 128):
        scan = folder / "scan"
        run("simulate", folder / "one.yaml", "-o", scan, "--series", frames, *EXPOSURE)
        calibrate("detector", "--darks", scan / "darks", "--flats", scan / "flats", "-o", folder / "out")
        compare_maps(folder / "out/bad_pixels.tif", tifffile.imread(scan / "bad_pixels.tif") > 0)


def measure_listed_defects(folder: Path, xml: Path) -> None:
    """Plants a PerkinElmer map's pixels, each with one of five flaws, among cosmic hits on a shaded panel."""
    root, random = ElementTree.parse(xml).getroot(), np.random.default_rng(1)
    at = tuple(np.array([[int(pixel.attrib[key]) for pixel in root.iter("BadPixel")] for key in "YX"]))
    config = load(CARM)
    config["detector"] |= {"columns": int(root.attrib["SizeX"]), "rows": int(root.attrib["SizeY"])}
    config["geometry"]["views"] = 1
    (folder / "panel.yaml").write_text(yaml.safe_dump(config))
    scan = folder / "scan"
    run("simulate", folder / "panel.yaml", "-o", scan, "--series", 32, "--no-defects", *EXPOSURE)
    dark, count = tifffile.imread(scan / "dark.tif")[at], len(at[0])
    flaw, gain = random.integers(5, size=count), random.uniform(0.4, 0.7, count)
    for path in sorted(scan.glob("darks/*.tif")) + sorted(scan.glob("flats/*.tif")):
        frame = tifffile.imread(path)
        sound = frame[at].astype(float)
        noisy, blinking = sound + random.normal(0, 400, count), sound + 400 * (random.random(count) < 1 / 3)
        frame[at] = np.choose(flaw, [dark, 65535, dark + gain * (sound - dark), noisy, blinking]).clip(0, 65535)
        frame.flat[random.integers(frame.size, size=100)] = 60_000
        tifffile.imwrite(path, frame)
    calibrate("detector", "--darks", scan / "darks", "--flats", scan / "flats", "-o", folder / "out")
    planted = np.zeros(frame.shape, bool)
    planted[at] = True
    compare_maps(folder / "out/bad_pixels.tif", planted)


def measure_axis(folder: Path) -> None:
    offset_mm, roll_deg, scan = 1.46, -1.3, folder / "scan"
    for size_mm in (210, 340):
        flaws = "--offset", offset_mm, "--roll", roll_deg, "--size", size_mm
        run("simulate", CARM, "-o", scan, *flaws, *PLACEMENT, *EXPOSURE)
        calibrate("axis", nominal(scan), scan / "frames", "-o", folder / "axis.yaml")
        found = load(folder / "axis.yaml")["geometry"]
        pixels = (found["offset_mm"][0] - offset_mm) / load(CARM)["detector"]["pixel_mm"]
        print(f"  chest of {size_mm} mm: off by {pixels:+.3f} pixels and {found['roll_deg'] - roll_deg:+.3f} degrees")


def project(vectors: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Pixels from the detector's centre, by view, direction and point."""
    source, center, across, down = vectors.reshape(-1, 4, 3).transpose(1, 0, 2)
    at = np.linalg.solve(np.stack([across, down, center - source], axis=2), points.T - source[:, :, None])
    return at[:, :2] / at[:, 2:]


def edge_width_mm(values: np.ndarray, voxel_mm: float) -> float:
    """From 90% to 10% across the surface of a ball, in the mean over all directions."""
    center = ndimage.center_of_mass(values > values.max() / 2)
    shells = (np.linalg.norm(np.indices(values.shape).T - center, axis=-1).T * 4).astype(int)
    steps = np.arange(16, 2 * values.shape[0] - 8)
    profile = ndimage.mean(values, shells, steps)
    share = np.minimum.accumulate((profile - profile[-8:].mean()) / (profile[:16].mean() - profile[-8:].mean()))
    return float(np.diff(np.interp([-0.9, -0.1], -share, steps))[0] / 4 * voxel_mm)


def measure_beads(folder: Path) -> None:
    scan, fitted = folder / "scan", folder / "beads.yaml"
    run("simulate", CARM, "-o", scan, "--phantom", "beads", "--sway", 2, *PLACEMENT, *EXPOSURE)
    calibrate("beads", nominal(scan), scan / "frames", "--phantom", scan / "beads.csv", "-o", fitted)
    # The fitted poses are in the phantom's frame, and the true ones in the room's.
    poses = Rotation.from_euler("x", TILT_DEG, degrees=True).apply(
        np.loadtxt(folder / "beads.vectors.txt").reshape(-1, 3)
    )
    poses.reshape(-1, 4, 3)[:, :2] += SHIFT_MM / np.sqrt(3)
    points = np.random.default_rng(1).uniform([-124, -124, -82], [124, 124, 82], (2000, 3))
    points = points[np.hypot(points[:, 0], points[:, 1]) < 124]
    misses = np.linalg.norm(project(poses, points) - project(np.loadtxt(scan / "scanner.vectors.txt"), points), axis=1)
    print(f"  the field of view reprojects within {np.sqrt(np.mean(misses**2)):.3f} pixels rms")

    np.savetxt(folder / "room.txt", poses.reshape(-1, 12))
    run("simulate", CARM, "-o", scan, "--phantom", "beads", "--size", 250, "--sway", 2, "--seed", 2, *EXPOSURE)
    geometries = {"true": {"vectors": "scanner.vectors.txt"}, "calibrated": {"vectors": "../room.txt"}}
    for bead in np.loadtxt(scan / "beads.csv", delimiter=",", skiprows=1)[[0, 14], :3]:
        volume = {"size": [80, 80, 80], "voxel_mm": 0.075, "center_mm": bead.tolist()}
        widths = []
        for name, geometry in (geometries | {"nominal": load(CARM)["geometry"]}).items():
            values = reconstruct(
                scan / "scanner.yaml", scan, geometry=geometry, volume=volume, filter={"window": "ram-lak"}
            )
            widths.append(f"{name} {edge_width_mm(values, 0.075):.4f}")
        print(f"  edge of a ball at z = {bead[2]:.0f} mm, in mm: {', '.join(widths)}")


def measure_water(folder: Path) -> None:
    scan, fitted = folder / "scan", folder / "water.yaml"
    run(
        "simulate", CARM, "-o", scan, "--phantom", "water", "--size", 200, *PLACEMENT, "--photons", 20_000, "--spectrum"
    )
    calibrate("water", nominal(scan), scan / "frames", "-o", fitted)
    volume = load(fitted)["volume"] | {"size": [256, 256, 8], "voxel_mm": 1}
    radius = np.hypot(*(np.indices((256, 256)) - 127.5 - SHIFT_MM / np.sqrt(3)))
    for name, config in (("uncorrected", scan / "nominal.yaml"), ("calibrated", fitted)):
        values = reconstruct(config, scan, volume=volume).mean(axis=2)
        print(
            f"  {name}: middle {values[radius < 20].mean():+.1f} HU, rim {values[abs(radius - 85) < 5].mean():+.1f} HU"
        )


def main() -> None:
    tools = {"detector": measure_detector, "axis": measure_axis, "beads": measure_beads, "water": measure_water}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=tools)
    parser.add_argument("--defects", type=Path, help="a PerkinElmer bad-pixel map to plant and find again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        for tool, measure in tools.items():
            if options.only in (None, tool):
                measure(Path(name))
        if options.defects:
            measure_listed_defects(Path(name), options.defects)


if __name__ == "__main__":
    main()
