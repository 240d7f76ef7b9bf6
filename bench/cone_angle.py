"""Measures how low a ball reads away from the orbit's plane, from exact projections. Prints a Markdown table.

Needs numpy, nibabel and PyYAML.
"""

import math
import tempfile
from pathlib import Path

import nibabel
import numpy as np
import program

SOURCE_TO_AXIS_MM, SOURCE_TO_DETECTOR_MM = 750, 1200
VIEWS = 60
PIXELS_IN_RADIUS = 24
CONES_DEG = [0, 2, 4, 6, 8, 10, 12]
BALLS_MM = [(5, 0), (20, 0), (5, 80), (20, 80)]  # The radius, and the distance from the axis.


def project_ball(radius: float, x: float, z: float, across: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Chord lengths, indexed (view, row, column), at the given places of the detector's columns and rows."""
    angle, v, u = np.ix_(np.linspace(0, 2 * np.pi, VIEWS, endpoint=False), up, across)
    right, depth = x * np.cos(angle), SOURCE_TO_AXIS_MM - x * np.sin(angle)
    along = (right * u + depth * SOURCE_TO_DETECTOR_MM + z * v) / np.sqrt(u**2 + v**2 + SOURCE_TO_DETECTOR_MM**2)
    return 2 * np.sqrt(np.maximum(radius**2 - (right**2 + depth**2 + z**2 - along**2), 0)).astype(np.float32)


def reading(conestream: str, radius: float, x: float, z: float, folder: Path) -> float:
    """The mean within half the radius of a ball of value 1 at (x, 0, z)."""
    voxel = radius / PIXELS_IN_RADIUS
    pixel = voxel * SOURCE_TO_DETECTOR_MM / SOURCE_TO_AXIS_MM
    # The detector is only as large as the ball's shadows, which are magnified most where it passes the source.
    reach = x + 1.5 * radius
    most, least = (SOURCE_TO_DETECTOR_MM / (SOURCE_TO_AXIS_MM + side * reach) for side in (-1, 1))
    top, bottom = most * (z + 1.5 * radius), least * z - most * 1.5 * radius
    columns, rows, lift = math.ceil(2 * most * reach / pixel), math.ceil((top - bottom) / pixel), (top + bottom) / 2
    frames = project_ball(radius, x, z, program.centered(columns, pixel), lift - program.centered(rows, pixel))
    nibabel.save(nibabel.Nifti1Image(frames.T, np.eye(4)), folder / "frames.nii")
    config = {
        "detector": {"columns": columns, "rows": rows, "pixel_mm": pixel, "values": "line_integrals"},
        "geometry": {
            "source_to_axis_mm": SOURCE_TO_AXIS_MM,
            "source_to_detector_mm": SOURCE_TO_DETECTOR_MM,
            "offset_mm": [0, -lift],
            "views": VIEWS,
            "step_deg": 360 / VIEWS,
        },
        "volume": {"size": [PIXELS_IN_RADIUS] * 3, "voxel_mm": voxel, "center_mm": [x, 0, z], "mask_outside": False},
    }
    volume = program.reconstruct(conestream, config, folder / "frames.nii")
    k, j, i = np.ix_(*[program.centered(PIXELS_IN_RADIUS, voxel)] * 3)
    return float(volume[i**2 + j**2 + k**2 <= (radius / 2) ** 2].mean())


def main() -> None:
    options = program.argument_parser(__doc__).parse_args()
    program.print_header("Cone angle", *(f"{radius} mm, {x} mm off the axis" for radius, x in BALLS_MM), "1 - cos")
    with tempfile.TemporaryDirectory() as folder:
        for cone in CONES_DEG:
            z = SOURCE_TO_AXIS_MM * math.tan(math.radians(cone))
            readings = [reading(options.program, radius, x, z, Path(folder)) for radius, x in BALLS_MM]
            readings.append(math.cos(math.radians(cone)))
            program.print_row(f"{cone}°", *(f"{100 * (1 - value):.2f}%" for value in readings))


if __name__ == "__main__":
    main()
