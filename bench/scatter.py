"""Compares the scatter estimate with MC-GPU's behind a real body, and times it. Needs numpy, scipy and nibabel.

DATA holds abdomen/example_ct.nii.gz, and beam/ with the spectrum, the attenuations and MC-GPU's pictures.
The program is the build target scatter_pictures.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import nibabel
import numpy as np
from program import centered, print_header, print_row
from scipy import ndimage

CT_VOXEL_MM, CT_ISOCENTRE = 3.0, (61, 54, 68)
SIZE, VOXEL_MM = (96, 96, 88), 4.8
ANGLES_DEG = np.arange(249) * 0.81 - 100
COLUMNS, ROWS, PIXEL_MM, SOURCE_TO_AXIS_MM, SOURCE_TO_PANEL_MM = 208, 160, 1.85, 785.0, 1200.0
# The two ends, the radius and the material of each screw and rod.
METAL = [
    ((-25, 50, -15), (-9, -2, -15), 3.25, "titanium"),
    ((25, 50, -15), (9, -2, -13), 3.25, "titanium"),
    ((-23, 52, 18), (-8, 2, 22), 3.0, "titanium"),
    ((25, 52, 18), (10, 2, 20), 3.0, "titanium"),
    ((-26, 53.5, -28), (-24, 55.5, 31), 2.75, "steel"),
    ((26, 53.5, -28), (26, 55.5, 31), 2.75, "steel"),
]


def coarse_body(data: Path, with_metal: bool) -> np.ndarray:
    """Attenuation per mm at 70 keV around the isocentre, indexed (k, j, i). A voxel is the mean of 27 points."""
    table = np.genfromtxt(data / "beam/attenuation.csv", delimiter=",", names=True)
    per_mm = table[table["kev"] == 70][0]
    hu = np.asarray(nibabel.Nifti1Image.from_filename(data / "abdomen/example_ct.nii.gz").dataobj, np.float32)
    ct = np.where(hu < -950, 0, np.minimum(per_mm["water"] * (1 + hu / 1000), per_mm["bone"]))[::-1, ::-1]
    axes = [centered(3 * count, VOXEL_MM / 3) for count in SIZE]
    fine = ct.astype(np.float32)
    for axis, places in enumerate(axes):
        indices = places / CT_VOXEL_MM + CT_ISOCENTRE[axis]
        weights = np.maximum(1 - abs(indices[:, None] - np.arange(ct.shape[axis])), 0).astype(np.float32)
        fine = np.moveaxis(np.tensordot(weights, fine, (1, axis)), 0, axis)
    near = [np.flatnonzero(abs(places) < 65) for places in axes]
    points = np.stack(np.meshgrid(*(places[i] for places, i in zip(axes, near, strict=True)), indexing="ij"), -1)
    for start, end, radius, material in METAL if with_metal else []:
        way, offsets = np.subtract(end, start), points - start
        along = np.clip(offsets @ way / (way @ way), 0, 1)
        inside = np.linalg.norm(offsets - along[..., None] * way, axis=-1) < radius
        fine[np.ix_(*near)] = np.where(inside, per_mm[material], fine[np.ix_(*near)])
    return fine.reshape(SIZE[0], 3, SIZE[1], 3, SIZE[2], 3).mean((1, 3, 5)).T


def write_scan(folder: Path, data: Path, body: np.ndarray, angles_deg: np.ndarray) -> None:
    angles = np.radians(angles_deg)[:, None]
    beam = np.hstack([-np.sin(angles), np.cos(angles), 0 * angles])
    across = np.hstack([np.cos(angles), np.sin(angles), 0 * angles])
    down = np.broadcast_to([0, 0, -1], beam.shape)
    panel_mm = SOURCE_TO_PANEL_MM - SOURCE_TO_AXIS_MM
    poses = np.hstack([-SOURCE_TO_AXIS_MM * beam, panel_mm * beam, PIXEL_MM * across, PIXEL_MM * down])
    lines = np.loadtxt(data / "beam/110kv.csv", delimiter=",", skiprows=1)
    numbers = [*body.shape[::-1], *[VOXEL_MM] * 3, 0, 0, 0, len(lines), *lines.flat, COLUMNS, ROWS, len(poses)]
    (folder / "scan.txt").write_text(" ".join(map(str, [*numbers, *poses.flat])))
    body.astype(np.float32).tofile(folder / "body.raw")


def estimate(program: str, folder: Path, backend: str, effort: str, repeats: int) -> tuple[np.ndarray, np.ndarray]:
    """The pictures, and the least milliseconds by the clock and of all threads."""
    command = [program, str(folder), backend, effort, str(repeats)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        raise SystemExit(result.stderr)
    printed = np.loadtxt(result.stdout.splitlines())
    columns, rows = printed[0].astype(int)
    return np.fromfile(folder / "scatter.raw", np.float32).reshape(-1, rows, columns), printed[1:].min(0)


def resampled(pictures: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """To views that span the same arc, and pixels that tile the same panel."""
    views = np.linspace(0, len(pictures) - 1, shape[0])
    pixels = [(np.arange(new) + 0.5) * old / new - 0.5 for old, new in zip(pictures.shape[1:], shape[1:], strict=True)]
    return np.asarray(
        ndimage.map_coordinates(pictures, np.meshgrid(views, *pixels, indexing="ij"), order=1, mode="nearest")
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--program", default="build/release/scatter_pictures")
    parser.add_argument("--backend", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()

    def run(body: np.ndarray, angles_deg: np.ndarray, effort: str, repeats: int) -> tuple[np.ndarray, np.ndarray]:
        with tempfile.TemporaryDirectory() as folder:
            write_scan(Path(folder), arguments.data, body, angles_deg)
            return estimate(arguments.program, Path(folder), arguments.backend, effort, repeats)

    print_header("Body", "Effort", "Mean difference", "RMS difference", "Noise", "ms", "CPU ms")
    for name, with_metal in [("spine", False), ("spine_metal", True)]:
        body = coarse_body(arguments.data, with_metal)
        truth = np.load(arguments.data / f"beam/{name}_scatter.npy").astype(np.float32)
        for effort in ["rough", "fine"]:
            pictures, times = run(body, ANGLES_DEG, effort, arguments.repeats)
            difference = resampled(pictures, truth.shape) / truth - 1
            # The same scan run backwards gets other random numbers.
            noise = (run(body, ANGLES_DEG[::-1], effort, 1)[0][::-1] / pictures - 1) / np.sqrt(2)
            rms = [f"{np.sqrt(np.mean(values**2)):.1%}" for values in (difference, noise)]
            print_row(name, effort, f"{difference.mean():+.1%}", *rms, *(f"{ms:.1f}" for ms in times))


if __name__ == "__main__":
    main()
