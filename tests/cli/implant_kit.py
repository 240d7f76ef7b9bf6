"""Volumes of metal whose true shape is known. They are voxelised here, by code that the product does not share."""

import itertools
from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

TITANIUM, STEEL = 11_500, 32_000


def unit(vector):
    return np.divide(vector, np.linalg.norm(vector))


@dataclass
class Part:
    """`inside` says which points are in it. All of them are within `reach` of the path."""

    path: np.ndarray
    reach: float
    inside: object
    value: float


@dataclass
class Truth:
    kind: str
    ends: tuple
    diameter: float
    length: float


def dense(path):
    return np.concatenate([np.linspace(a, b, int(np.linalg.norm(b - a)) + 2) for a, b in itertools.pairwise(path)])


def turned(start, end, reach, value, is_inside):
    """A part whose points are tested by their distance along its axis, their distance from it, and their angle."""
    axis, length = unit(end - start), np.linalg.norm(end - start)
    first = unit(np.cross(axis, (0.3, 0.5, 0.8)))

    def inside(points):
        along, x, y = ((points - start) @ np.column_stack([axis, first, np.cross(axis, first)])).T
        return (along >= 0) & (along <= length) & is_inside(along, np.hypot(x, y), np.arctan2(y, x))

    return Part(dense(np.array([start, end])), reach, inside, value)


def cylinder(start, end, diameter, value):
    return turned(start, end, diameter / 2, value, lambda _, radius, __: radius < diameter / 2)


def shank(tip, head, diameter, value, thread, bore):
    """Half of each turn of the thread is crest and half is groove, so `diameter` is the mean. The tip narrows."""

    def is_inside(along, radius, angle):
        crest = np.where((along / 2.6 + angle / (2 * np.pi)) % 1 < 0.5, thread, -thread) / 2
        return (radius < diameter / 2 + crest - np.maximum(2 - along, 0) / 2) & (radius >= bore / 2)

    return turned(tip, head, (diameter + thread) / 2, value, is_inside)


def along_path(path, diameter, value):
    """With round ends."""
    fine = np.concatenate([np.linspace(a, b, 5) for a, b in itertools.pairwise(dense(path))])
    tree = cKDTree(fine)
    return Part(fine, diameter / 2, lambda points: tree.query(points)[0] < diameter / 2, value)


def ball(centre, diameter, value):
    return along_path(np.array([centre, centre], float), diameter, value)


def plate(size, holes_every, value):
    def inside(points):
        in_hole = np.hypot(points[:, 0] % holes_every - holes_every / 2, points[:, 1]) < size[1] / 4
        return (abs(points) < np.divide(size, 2)).all(1) & ~in_hole

    return Part(dense(np.array([[-size[0] / 2, 0, 0], [size[0] / 2, 0, 0]])), size[1], inside, value)


@dataclass
class Scene:
    """Later parts replace earlier ones."""

    parts: list = field(default_factory=list)
    truths: list = field(default_factory=list)

    def add(self, part, kind=None, ends=None, diameter=None, length=None):
        self.parts.append(part)
        if kind:
            self.truths.append(Truth(kind, ends, diameter, length or np.linalg.norm(ends[0] - ends[1])))

    def voxelised(self, size_mm, voxel_mm, random, tilt=1.0):
        """Values in soft tissue, and their affine in LPS. The grid is turned at random, and mirrored half the time."""
        shape = np.ceil(np.divide(size_mm, voxel_mm)).astype(int)
        steps = Rotation.from_rotvec(random.uniform(-0.15, 0.15, 3) * tilt).as_matrix() * voxel_mm
        steps = steps * random.choice([-1, 1], 3)
        origin = -steps @ (shape - 1 + random.random(3)) / 2
        within = (np.indices((3, 3, 3)).reshape(3, -1).T - 1) / 3 @ steps.T
        near = np.zeros(shape, bool)
        for part in self.parts:
            margin = np.ceil((part.reach + 0.5) / np.array(voxel_mm) + 1).astype(int)
            for index in np.unique(np.rint(np.linalg.solve(steps, (part.path - origin).T).T).astype(int), axis=0):
                near[tuple(map(slice, np.maximum(index - margin, 0), np.maximum(index + margin + 1, 0)))] = True
        centres = np.argwhere(near) @ steps.T + origin
        samples = np.full((len(centres), len(within)), 40, np.float32)
        tree = cKDTree(centres)
        for part in self.parts:
            reached = tree.query_ball_point(part.path[::2], part.reach + 1 + np.linalg.norm(voxel_mm) / 2)
            close = np.unique(np.concatenate(reached).astype(int))
            inside = part.inside((centres[close, None] + within).reshape(-1, 3)).reshape(-1, len(within))
            samples[close] = np.where(inside, part.value, samples[close])
        values = np.full(shape, 40, np.float32)
        values[near] = samples.mean(1)
        return values, np.block([[steps, origin[:, None]], [np.zeros(3), 1]])


def construct(random, levels=2):
    """Pedicle screws with tulip heads on two bent rods, with a cross-link between those and a K-wire beside them."""
    scene, spacing = Scene(), random.uniform(32, 38)
    bend_radius, rod_metal = random.uniform(80, 300), random.choice([TITANIUM, STEEL])
    thread, bore = random.choice([0, 1]), random.choice([0, 1.8])

    def on_rod(side, along):
        angle = along / bend_radius
        return np.array([side * 24, 24 + bend_radius * (1 - np.cos(angle)), bend_radius * np.sin(angle)])

    for side, level in itertools.product((-1, 1), np.arange(levels) - (levels - 1) / 2):
        seat = on_rod(side, level * spacing)
        axis = unit([-side * random.uniform(0.1, 0.3), -1, random.uniform(-0.15, 0.15)])
        tip, diameter = seat + random.uniform(42, 54) * axis, random.uniform(4.5, 7)
        scene.add(shank(tip, seat, diameter, TITANIUM, thread, bore), "screw", (seat + 2.75 * axis, tip), diameter)
        scene.add(cylinder(seat + np.array([0, -8, 0]), seat + np.array([0, 6, 0]), 12, TITANIUM))
    link = on_rod(-1, 0), on_rod(1, 0)
    scene.add(cylinder(*link, 4, TITANIUM), "rod", (link[0] + (2.75, 0, 0), link[1] - (2.75, 0, 0)), 4)
    half = (levels - 1) / 2 * spacing + 11
    for side in (-1, 1):
        path = np.array([on_rod(side, along) for along in np.linspace(-half, half, 40)])
        ends = on_rod(side, -half - 2.75), on_rod(side, half + 2.75)
        scene.add(along_path(path, 5.5, rod_metal), "rod", ends, 5.5, 2 * half + 5.5)
    wire = np.array([-30, -8, 0]) + random.uniform(-2, 2, 3), np.array([30, 6, 0]) + random.uniform(-2, 2, 3)
    diameter = random.uniform(1, 2)
    scene.add(cylinder(*wire, diameter, STEEL), "wire", wire, diameter)
    return scene


def look_alikes(random):
    """Bright things that are no screws: a plate, teeth with fillings, a shaft of dense bone, a vessel and a clip."""
    scene = Scene()
    scene.add(plate((80, random.uniform(9, 13), random.uniform(2, 3.5)), random.uniform(10, 16), TITANIUM))
    for x in np.arange(-30, 31, 8.5):
        crown = np.array([x, 20 + x**2 / 200, 15])
        scene.add(cylinder(crown, crown - (0, 0, 20), 6, 1700))
        scene.add(ball(crown, 8.5, 2800))
        scene.add(ball(crown, 6, 1700))
        scene.add(ball(crown + random.uniform(-1, 1, 3), random.uniform(3, 6), 25_000))
        scene.add(cylinder(crown - (0, 0, 5), crown - (0, 0, 18), 1, 5000))
    scene.add(turned(np.array([-35, -20, 18]), np.array([35, -24, 15]), 6, 1950, lambda _, r, __: (r > 2.5) & (r < 6)))
    t = np.linspace(-1.3, 1.3, 60)
    course = np.column_stack([40 * t, 7 * np.sin(6 * t + random.uniform(0, 6)) - 20, 6 * np.cos(5 * t) - 16])
    scene.add(along_path(course, random.uniform(3, 5), 3500))
    scene.add(cylinder(np.array([0, 22, -20]), np.array([6, 22, -18]), 1, TITANIUM))
    return scene


def as_scanned(values, quality, random):
    """`right` is only blurred. `quick` has dim metal, noise and streaks, and `clipped` is another maker's 12-bit CT."""
    values = ndimage.gaussian_filter(values, 0.45 if quality == "right" else 0.6)
    values = values + random.normal(0, 20 if quality == "right" else 60, values.shape)
    if quality == "right":
        return values.astype(np.float32)
    streaks = ndimage.gaussian_filter(random.normal(size=values.shape), (1, 10, 1))
    values = np.where(values > 1500, 1500 + 3500 * np.log1p(np.maximum(values - 1500, 0) / 3500), values)
    values = values + 150 * streaks / streaks.std()
    return np.clip(values, -1024, 3071).astype(np.int16) if quality == "clipped" else values.astype(np.float32)
