"""Measures the rings of a scan, without and with `corrections.rings`.

In each of the middle 100 slices, take the median over 360 angles at each radius from 2 to 43 voxels, and subtract its
running mean over 9 radii. The measure is the rms of that. The volume must be centred on the axis.

Needs numpy, scipy, nibabel and PyYAML.
"""

from pathlib import Path
from typing import Any

import numpy as np
import program
import yaml
from scipy import ndimage

SLICES, ANGLES, RADII, MEAN_WIDTH = 100, 360, np.arange(2, 44), 9
PATH_KEYS = {
    "detector": ["dark", "flat", "bad_pixels"],
    "geometry": ["angles_deg", "nominal_deg", "vectors", "matrices", "rtk"],
}


def ring_strength(volume: np.ndarray) -> float:
    depth, height, width = volume.shape
    if depth < SLICES or min(height, width) <= 2 * RADII[-1]:
        raise SystemExit(f"the volume must have {SLICES} slices, each over {2 * RADII[-1]} voxels wide")
    angles = np.linspace(0, 2 * np.pi, ANGLES, endpoint=False)
    points = [(height - 1) / 2 + np.outer(RADII, np.sin(angles)), (width - 1) / 2 + np.outer(RADII, np.cos(angles))]
    middle = volume[(depth - SLICES) // 2 :][:SLICES]
    profiles = np.median([ndimage.map_coordinates(plane, points, order=1) for plane in middle], axis=2)
    return float(np.sqrt(np.mean((profiles - ndimage.uniform_filter1d(profiles, MEAN_WIDTH, mode="nearest")) ** 2)))


def load_config(file: Path) -> dict[str, Any]:
    """With absolute paths, so that a changed copy can lie elsewhere."""
    config = yaml.safe_load(file.read_bytes())
    for section, keys in PATH_KEYS.items():
        for key in keys:
            value = config.get(section, {}).get(key)
            if isinstance(value, str) and (path := file.parent / value).exists():
                config[section][key] = str(path.resolve())
    return config


def main() -> None:
    parser = program.argument_parser(__doc__)
    parser.add_argument("config", type=Path, help="the scanner's configuration")
    parser.add_argument("frames", type=Path, help="a folder of images, or a stack")
    options = parser.parse_args()
    config = load_config(options.config)
    program.print_header("`corrections.rings`", "Rings")
    for rings in (False, True):
        config.setdefault("corrections", {})["rings"] = rings
        strength = ring_strength(program.reconstruct(options.program, config, options.frames))
        program.print_row(f"`{str(rings).lower()}`", f"{strength:.3g}")


if __name__ == "__main__":
    main()
