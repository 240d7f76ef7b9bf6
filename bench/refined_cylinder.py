"""Compares the quick and the refined volume of the measured cylinder of docs/accuracy.md. Prints a Markdown table.

Both are NIfTI files of 160^3 voxels of 0.5 mm. Needs numpy, scipy, nibabel and Pillow.
"""

import argparse
from pathlib import Path

import nibabel
import numpy as np
from program import centered, print_header, print_row
from refined_pictures import save_sheet, tile
from scipy import ndimage

VOXELS, VOXEL_MM, WINDOW = 160, 0.5, (-0.008, 0.032)
DISC_SLICE, INFILL_SLICE = 80, 90


def wall_width_mm(plane: np.ndarray) -> float:
    """The full width at half its height, as the median over 90 directions."""
    step_mm = 0.02
    radii = np.arange(20, 33, step_mm) / VOXEL_MM
    angles = np.radians(np.arange(0, 360, 4))[:, None]
    places = np.array([radii * np.sin(angles), radii * np.cos(angles)]) + (VOXELS - 1) / 2
    profiles = ndimage.map_coordinates(plane, places, order=1)
    return step_mm * float(np.median((profiles > profiles.max(axis=1, keepdims=True) / 2).sum(axis=1)))


def measures(volume: np.ndarray) -> list[str]:
    radius = np.hypot(*np.ix_(*[centered(VOXELS, VOXEL_MM)] * 2))
    air = volume[INFILL_SLICE][(radius > 30) & (radius < 36)]
    disc = volume[DISC_SLICE][(radius > 8) & (radius < 18)]
    # The mean of ten slices has little noise, so its spread is that of the grid's walls and cells.
    infill = volume[INFILL_SLICE - 5 : INFILL_SLICE + 5].mean(axis=0)[(radius > 8) & (radius < 22)]
    values = [air.std(), disc.std(), disc.mean(), np.ptp(np.percentile(infill, [10, 90]))]
    return [*(f"{value:.4f}" for value in values), f"{wall_width_mm(volume[INFILL_SLICE]):.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("quick", type=Path)
    parser.add_argument("refined", type=Path)
    parser.add_argument("--picture", type=Path)
    options = parser.parse_args()
    print_header("Volume", "Noise in air", "Noise in the disc", "The disc", "The infill's contrast", "The wall, mm")
    rows = []
    for name, file in [("Quick", options.quick), ("Refined", options.refined)]:
        volume = np.asarray(nibabel.Nifti1Image.from_filename(file).dataobj).T
        print_row(name, *measures(volume))
        bead_slice, bead_row, _ = np.unravel_index(volume.argmax(), volume.shape)
        planes = {
            "infill": volume[INFILL_SLICE],
            "disc": volume[DISC_SLICE],
            "bead": volume[bead_slice],
            "upright": volume[::-1, bead_row],
        }
        rows.append([tile(plane, WINDOW, f"{name}: {what}") for what, plane in planes.items()])
    if options.picture:
        save_sheet(rows, options.picture)


if __name__ == "__main__":
    main()
