"""Draws the pictures of docs/accuracy.md from the slices that `refined.py --slices` kept. Needs Pillow."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps
from refined_cases import SHAPE, VOXEL_MM, Case, world
from scipy import ndimage

SCREW_VIEW_MM, SCREW_PIXEL_MM = (44, 83.2), 0.4
TISSUE_WINDOW, BONE_WINDOW, LABEL_PIXELS = (-250, 250), (-400, 1100), 16
# The cases that are shown, each with the peers' volumes that stand beside ours.
TISSUE_PEERS = {"Grid": ["LEAP RWLS 3"], "Low dose": ["LEAP RWLS 80"], "50 views": ["LEAP RWLS 20"]}
SCREW_PEERS: dict[str, list[str]] = {"Screws": ["LEAP replacement 3"], "Screws, grid, noise": ["LEAP replacement 20"]}


def screw_planes(case: Case) -> np.ndarray:
    """The (x, y, z) of each pixel in two planes through the axis of the first screw: one level, and one upright."""
    head, tip = (np.array(end, float) for end in case.patient.metal[0][:2])
    along = (head - tip) / np.linalg.norm(head - tip)
    level = np.cross(along, (0, 0, 1))
    level /= np.linalg.norm(level)
    across_mm, along_mm = (np.arange(-side / 2, side / 2, SCREW_PIXEL_MM) for side in SCREW_VIEW_MM)
    axis = (head + tip) / 2 + along_mm[None, :, None] * along
    return np.array([axis + across_mm[:, None, None] * across for across in (level, np.cross(along, level))])


def save_slices(folder: Path, case: Case, method: str, volume: np.ndarray) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if case.has_screws:
        indices = np.moveaxis(screw_planes(case)[..., ::-1] / VOXEL_MM + (np.array(SHAPE) - 1) / 2, -1, 0)
        places, values = screw_planes(case), ndimage.map_coordinates(volume, indices, order=1)
    else:
        places, values = world()[SHAPE[0] // 2], volume[SHAPE[0] // 2]
    truth = np.where(case.patient.distance_to_metal(places) < 0, np.inf, case.patient.truth(places))
    np.savez(folder / f"{case.name} - {method}.npz", values=values, truth=truth.astype(np.float32))


def tile(values: np.ndarray, window: tuple[float, float], label: str) -> Image.Image:
    grey = np.rint(np.interp(values, window, (0, 255))).astype(np.uint8)
    picture = Image.fromarray(grey)
    labelled = ImageOps.expand(picture, (1, LABEL_PIXELS if label else 1, 1, 1))
    ImageDraw.Draw(labelled).text((3, 2), label, fill=255)
    return labelled


def save_sheet(rows: list[list[Image.Image]], file: Path) -> None:
    Image.fromarray(np.block([[np.asarray(each) for each in row] for row in rows])).save(file, optimize=True)


def versions(folder: Path, case: str, peers: list[str]) -> dict[str, np.ndarray]:
    files = {method: np.load(folder / f"{case} - {method}.npz") for method in ("Quick", "Refined", *peers)}
    slices = {method.split()[0]: file["values"] for method, file in files.items()}
    return {"Truth": files["Quick"]["truth"]} | slices


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("slices", type=Path)
    parser.add_argument("output", type=Path, help="a folder")
    options = parser.parse_args()
    tissue = [
        [
            tile(values, TISSUE_WINDOW, f"{case}: {method}")
            for method, values in versions(options.slices, case, peers).items()
        ]
        for case, peers in TISSUE_PEERS.items()
    ]
    save_sheet(tissue, options.output / "refined-tissue.png")
    screws = [
        [
            tile(planes[plane], BONE_WINDOW, "" if plane else f"{case}: {method}")
            for method, planes in versions(options.slices, case, peers).items()
        ]
        for case, peers in SCREW_PEERS.items()
        for plane in range(2)
    ]
    save_sheet(screws, options.output / "refined-screw.png")


if __name__ == "__main__":
    main()
