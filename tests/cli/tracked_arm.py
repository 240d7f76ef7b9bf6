"""A C-arm that sags, shakes and turns unevenly, and the poses that a tracker gives for it."""

import json

import numpy as np
from service_kit import COLUMNS, PIXEL, ROWS, SPHERES, TO_AXIS, TO_DETECTOR, VIEWS


def angle_of(view):
    return 2 * np.pi * view / VIEWS + 0.3 + 0.02 * np.sin(view / 5)


def pose_of(view, random):
    """The source, the detector's centre, and the steps to the next column and row."""
    angle = angle_of(view)
    toward, across = np.array([-np.sin(angle), np.cos(angle), 0]), np.array([np.cos(angle), np.sin(angle), 0])
    up, roll = np.array([0, 0, 1]), 0.02 * np.cos(angle)
    source = -TO_AXIS * toward + 4 * np.sin(2 * angle) * up + [3, -2, 0] + random.normal(0, 0.1, 3)
    centre = (TO_DETECTOR - TO_AXIS) * toward + 5 * np.cos(3 * angle) * across + random.normal(0, 0.1, 3)
    steps = np.cos(roll) * across + np.sin(roll) * up, np.sin(roll) * across - np.cos(roll) * up
    return np.array([source, centre, PIXEL * steps[0], PIXEL * steps[1]])


def project(pose):
    source, centre, column_step, row_step = pose
    rows, columns = np.meshgrid(*[np.arange(n) - (n - 1) / 2 for n in (ROWS, COLUMNS)], indexing="ij")
    rays = centre - source + columns[..., None] * column_step + rows[..., None] * row_step
    rays /= np.linalg.norm(rays, axis=2, keepdims=True)
    frame = np.zeros((ROWS, COLUMNS), np.float32)
    for middle, radius, per_mm in SPHERES:
        to_middle = middle - source
        frame += 2 * per_mm * np.sqrt(np.maximum(radius**2 - to_middle @ to_middle + (rays @ to_middle) ** 2, 0))
    return frame


POSES = np.array([pose_of(view, np.random.default_rng(view)) for view in range(VIEWS)])
FRAMES = np.array([project(pose) for pose in POSES])


def send(service, scan, views=range(VIEWS), poses=POSES, with_angles=False, **more):
    """A pose with NaN is sent as null."""
    for view in map(int, views):
        pose = None if np.isnan(poses[view]).any() else poses[view].tolist()
        header = {"htype": "array-1.0", "type": "float32", "shape": [ROWS, COLUMNS], "frame": view, "scan": scan}
        header |= {"angle_deg": np.degrees(angle_of(view))} if with_angles else {}
        service.push.send_multipart([json.dumps(header | {"pose": pose} | more).encode(), FRAMES[view]])
