"""Measures how near large voxels come to the means of fine ones, from exact projections. Prints a Markdown table.

Needs numpy, nibabel and PyYAML.
"""

import tempfile
from pathlib import Path

import nibabel
import numpy as np
import program

SOURCE_TO_AXIS_MM, SOURCE_TO_DETECTOR_MM = 750, 1500
VIEWS, COLUMNS, ROWS = 180, 192, 96
PIXEL_MM = 2  # So a pixel is 1 mm at the axis.
SHAPES = [(1, 1, 1), (2, 2, 2), (2.5, 2.5, 2.5), (3, 3, 3), (6, 6, 6), (1, 1, 4), (1, 1, 10), (1, 6, 1)]
FINE_MM = 0.5
BEAD_MM = 1.5
BALLS = [((0.0, 0.0, 0.0), 26.0), ((9.3, 4.1, 5.7), 7.0), ((-11.2, -6.4, -8.9), 3.0)]


def project(centre: tuple[float, float, float], radius: float) -> np.ndarray:
    """Chord lengths through a ball, indexed (view, row, column). Each pixel is the mean of four rays."""
    angles = np.linspace(0, 2 * np.pi, VIEWS, endpoint=False)
    angle, v, u = np.ix_(angles, -program.centered(2 * ROWS, PIXEL_MM / 2), program.centered(2 * COLUMNS, PIXEL_MM / 2))
    x, y, z = centre
    right, depth = x * np.cos(angle) + y * np.sin(angle), SOURCE_TO_AXIS_MM - x * np.sin(angle) + y * np.cos(angle)
    along = (right * u + depth * SOURCE_TO_DETECTOR_MM + z * v) / np.sqrt(u**2 + v**2 + SOURCE_TO_DETECTOR_MM**2)
    chords = 2 * np.sqrt(np.maximum(radius**2 - (right**2 + depth**2 + z**2 - along**2), 0))
    return np.asarray(chords.reshape(VIEWS, ROWS, 2, COLUMNS, 2).mean(axis=(2, 4)))


def save(frames: np.ndarray, path: Path) -> Path:
    nibabel.save(nibabel.Nifti1Image(frames.astype(np.float32).T, np.eye(4)), path)
    return path


def scan(conestream: str, frames: Path, voxel: np.ndarray, size: np.ndarray, centre: np.ndarray) -> np.ndarray:
    config = {
        "detector": {"columns": COLUMNS, "rows": ROWS, "pixel_mm": PIXEL_MM, "values": "line_integrals"},
        "geometry": {
            "source_to_axis_mm": SOURCE_TO_AXIS_MM,
            "source_to_detector_mm": SOURCE_TO_DETECTOR_MM,
            "views": VIEWS,
            "step_deg": 360 / VIEWS,
        },
        "volume": {"size": size.astype(int).tolist(), "voxel_mm": voxel.tolist(), "center_mm": centre.tolist()},
    }
    return program.reconstruct(conestream, config, frames)


def block_means(fine: np.ndarray, voxel: np.ndarray) -> np.ndarray:
    i, j, k = (voxel / FINE_MM).astype(int)
    side = len(fine)
    return np.asarray(fine.reshape(side // k, k, side // j, j, side // i, i).mean(axis=(1, 3, 5)))


def main() -> None:
    conestream = program.argument_parser(__doc__).parse_args().program
    program.print_header("Voxel, in pixels", "A bead's mass", "Difference", "Noise", "The means' noise")
    water, origin, cube = 0.02, np.zeros(3), np.full(3, 60)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        bead = project((0, 0, 0), BEAD_MM)
        balls = water * np.sum([project(centre, radius) for centre, radius in BALLS], axis=0)
        noise = np.random.default_rng(1).normal(0, 0.01, bead.shape)
        files = [save(frames, folder / f"{n}.nii") for n, frames in enumerate([bead, balls, balls + noise])]
        fine, noisy_fine = (scan(conestream, file, np.full(3, FINE_MM), cube / FINE_MM, origin) for file in files[1:])
        mass = scan(conestream, files[0], np.full(3, FINE_MM), np.full(3, 24), origin).sum() * FINE_MM**3
        for shape in SHAPES:
            voxel = np.array(shape, dtype=float)
            size = 2 * np.ceil(5 / voxel + 1) + 1
            masses = [scan(conestream, files[0], voxel, size, place * voxel).sum() for place in (0, 0.25, 0.5)]
            shares = np.array(masses) * voxel.prod() / mass
            clean, noisy = (scan(conestream, file, voxel, cube / voxel, origin) for file in files[1:])
            differences = [clean - block_means(fine, voxel), noisy - clean, block_means(noisy_fine - fine, voxel)]
            program.print_row(
                " x ".join(map(str, shape)),
                f"{shares.min():.2f} to {shares.max():.2f}",
                *(f"{np.sqrt(np.mean(values**2)) * 1000 / water:.1f}" for values in differences),
            )


if __name__ == "__main__":
    main()
