"""Reconstructs from 30 views by ordered-subset SART, written over conestream's operators. It uses CuPy if it can."""

import importlib
import importlib.util

import conestream

operators = conestream.Operators(
    {
        "detector": {"columns": 96, "rows": 64, "pixel_mm": 2.4},
        "geometry": {"source_to_axis_mm": 500, "source_to_detector_mm": 750, "views": 30, "step_deg": 12},
        "volume": {"size": [64, 64, 40], "voxel_mm": 2},
    }
)
xp = importlib.import_module("cupy" if operators.backend == "cuda" and importlib.util.find_spec("cupy") else "numpy")

# This stands in for a scan: a ball of water with a bead of bone.
z, y, x = xp.ogrid[-20:20, -32:32, -32:32]
truth = (0.02 * (x**2 + y**2 + z**2 < 18**2) + 0.02 * ((x - 8) ** 2 + y**2 + z**2 < 4**2)).astype("float32")
measured = operators.project(truth)

subsets = [list(range(first, 30, 5)) for first in range(5)]
lengths = xp.maximum(operators.project(xp.ones_like(truth)), 1e-3)
densities = [xp.maximum(operators.backproject(xp.ones_like(measured[views]), views), 1e-3) for views in subsets]

volume = xp.zeros_like(truth)
for _ in range(10):
    for views, density in zip(subsets, densities, strict=True):
        residual = (measured[views] - operators.project(volume, views)) / lengths[views]
        volume = xp.maximum(volume + operators.backproject(residual, views) / density, 0)

for name, result in [("FDK", operators.fdk(measured)), ("SART", volume)]:
    print(f"{name} is {1000 / 0.02 * float(xp.sqrt(xp.mean((result - truth) ** 2))):.0f} HU wrong, rms")
