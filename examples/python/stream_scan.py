"""Reconstructs a scan of a ball of water, first at once and then frame by frame, and segments it. Writes ball.nii."""

import time

import numpy as np

import conestream

config = conestream.Config(
    {
        "detector": {"columns": 128, "rows": 128, "pixel_mm": 1.5, "dark": 100, "flat": 40100},
        "geometry": {"source_to_axis_mm": 500, "source_to_detector_mm": 750, "views": 180, "step_deg": 2},
        "volume": {"size": [96, 96, 96], "voxel_mm": 1, "water_per_mm": 0.02},
    }
)

# This stands in for the detector. A ball of 30 mm radius on the axis looks the same from every side.
off_center_mm = 1.5 * np.hypot(*(np.indices((128, 128)) - 63.5))
miss_mm = 500 * off_center_mm / np.hypot(750, off_center_mm)
path_mm = 2 * np.sqrt(np.maximum(30**2 - miss_mm**2, 0))
frames = np.stack([np.rint(100 + 40000 * np.exp(-0.02 * path_mm)).astype(np.uint16)] * 180)

print(conestream.reconstruct(config, frames))

session = conestream.Session(config)
session.begin()
for view, frame in enumerate(frames):
    time.sleep(1 / 200)  # The detector's frame rate.
    session.push(view, frame)
    if view % 45 == 44 and (picture := session.slice(48)) is not None:
        print(f"after {session.views_done} views the middle reads {picture[48, 48]:.0f}")
result = session.finish()
result.save("ball.nii")

ball = result.grow((48, 48, 48), lower=-500)
print(f"the ball holds {ball.millilitres:.1f} ml")
