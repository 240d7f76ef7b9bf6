import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import FilePath, samples

Connectivity = Literal[6, 18, 26]


@dataclass(frozen=True, eq=False)
class Region:
    """Every voxel in a range of values that is connected to a seed."""

    voxel_count: int
    millilitres: float
    lower: float
    upper: float
    mean: float
    deviation: float
    bounds: tuple[slice, ...]
    """`volume[bounds]` is the least block that holds the region."""
    centroid: tuple[float, ...]
    centroid_mm: tuple[float, ...]
    touches_edge: bool
    """This and `touches_box` usually mean a leak."""
    touches_box: bool
    _segment: _core.Segment = field(repr=False)
    _axes: "Axes" = field(repr=False)

    @property
    def mask(self) -> NDArray[np.bool_]:
        """Read-only, and of the volume's shape."""
        return np.asarray(self._segment.mask()).view(np.bool_).transpose(self._axes.to_array([2, 1, 0]))

    def save(self, path: FilePath) -> None:
        """The mask in any format of Result.save(), or its surface as .stl."""
        self._segment.save(path)


@dataclass(frozen=True)
class Axes:
    """Which of an array's axes are the library's I, J and K: the fastest in memory comes first."""

    order: tuple[int, ...] = (2, 1, 0)

    def to_array(self, ijk: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(ijk[self.order.index(axis)] for axis in range(3))

    def to_library(self, indices: ArrayLike, what: str) -> list[list[int]]:
        rows = _triples(indices, what)
        if rows.size and rows.dtype.kind not in "iu":
            raise TypeError(f"{what} must be whole numbers, not {rows.dtype}")
        limits = np.iinfo(np.int32)
        return np.clip(rows[:, self.order].astype(float), limits.min, limits.max).astype(int).tolist()

    def reworded(self, message: str) -> str:
        """With the voxels that it names as the caller gave them."""
        voxel = r"(?<=[a-z] )(?<!at )(-?\d+),(-?\d+),(-?\d+)"
        return re.sub(voxel, lambda found: str(self.to_array([int(index) for index in found.groups()])), message)


def _triples(values: ArrayLike, what: str) -> NDArray[Any]:
    rows = np.asarray(values)
    if rows.size and (rows.ndim not in (1, 2) or rows.shape[-1] != 3):
        raise ValueError(f"{what} must be three numbers, or rows of three, not the shape {rows.shape}")
    return rows.reshape(-1, 3)


def grow_with(
    grower: Callable[[_core.Growth], _core.Segment],
    axes: Axes,
    seeds: ArrayLike,
    seeds_mm: ArrayLike,
    lower: float | None,
    upper: float | None,
    tolerance: float | None,
    connectivity: Connectivity,
    box: ArrayLike | None,
) -> Region:
    corners = None if box is None else axes.to_library(box, "box")
    if corners is not None and len(corners) != 2:
        raise ValueError("box must be its first and its last voxel")
    points = _triples(seeds_mm, "seeds_mm").tolist()
    growth = _core.Growth(axes.to_library(seeds, "seeds"), points, lower, upper, tolerance, connectivity, corners)
    try:
        segment = grower(growth)
    except ValueError as error:
        raise ValueError(axes.reworded(str(error))) from None
    found = segment.statistics()
    found["bounds"] = axes.to_array([slice(first, last + 1) for first, last in zip(*found["bounds"], strict=True)])
    found["centroid"], found["centroid_mm"] = axes.to_array(found["centroid"]), tuple(found["centroid_mm"])
    return Region(**found, _segment=segment, _axes=axes)


def grow(
    volume: ArrayLike,
    seeds: ArrayLike = (),
    *,
    lower: float | None = None,
    upper: float | None = None,
    tolerance: float | None = None,
    connectivity: Connectivity = 6,
    seeds_mm: ArrayLike = (),
    box: ArrayLike | None = None,
    affine: ArrayLike | None = None,
) -> Region:
    """Grows a region in any 3D array, on the CPU. See Result.grow().

    `affine` takes an index of the array to millimetres in LPS. Without it voxels are 1 mm, along z, y and x.
    """
    array = samples(volume, "volume", 3)
    place = np.eye(4)[:, [2, 1, 0, 3]] if affine is None else np.asarray(affine, dtype=float)
    if place.shape != (4, 4):
        raise ValueError(f"affine must be 4 by 4, not {place.shape}")
    # Taking the axes in the order of their strides spares a copy of a transposed or Fortran array.
    axes = Axes(tuple(sorted((2, 1, 0), key=lambda axis: abs(array.strides[axis]))))
    voxels = np.require(array.transpose(axes.order[::-1]), array.dtype.newbyteorder("="), ["C", "A"])
    origin, steps = place[:3, 3].tolist(), place[:3, axes.order].T.tolist()
    return grow_with(
        lambda growth: _core.grow(voxels, origin, steps, growth),
        axes,
        seeds,
        seeds_mm,
        lower,
        upper,
        tolerance,
        connectivity,
        box,
    )
