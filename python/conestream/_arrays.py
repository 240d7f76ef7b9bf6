"""NumPy arrays on their way to the C++, which reads any strides and byte order where they lie."""

import os
from collections.abc import Iterator, Sequence, Sized
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core

FilePath: TypeAlias = str | os.PathLike[str]
Frames: TypeAlias = ArrayLike | Sequence[ArrayLike]

_READ_AS_THEY_ARE = "BbHhIifd"


def samples(values: ArrayLike, what: str, *ranks: int) -> NDArray[Any]:
    """The same memory, unless its type is one that the C++ lacks."""
    array = np.asarray(values)
    if array.dtype.char not in _READ_AS_THEY_ARE:
        if array.dtype.kind not in "buif":
            raise TypeError(f"{what} must hold real numbers, not {array.dtype}")
        array = array.astype({1: np.uint8, 2: np.float32}.get(array.itemsize, np.float64))
    if array.ndim not in ranks:
        raise ValueError(f"{what} must have {' or '.join(map(str, ranks))} dimensions, not the shape {array.shape}")
    return array


def frame_buffers(frames: Frames, what: str = "frames") -> list[NDArray[Any]]:
    """A stack, a sequence of frames, or one frame."""
    if isinstance(frames, str | bytes) or not isinstance(frames, Sized):
        raise TypeError(f"{what} must be an array or a sequence of arrays, not {type(frames).__name__}")
    if isinstance(frames, Sequence) and not isinstance(frames, memoryview):
        return [samples(frame, f"each of {what}", 2) for frame in frames]
    return [samples(frames, what, 2, 3)]


def affine_of(grid: _core.VoxelGrid) -> NDArray[np.float64]:
    affine = np.eye(4)
    affine[:3] = np.transpose([*grid.step_mm[::-1], grid.origin_mm])
    return affine


@contextmanager
def table_file(rows: ArrayLike, name: str, heading: str = "") -> Iterator[Path]:
    """A table's rules stand once, in the reader of its file."""
    table = np.asarray(rows, dtype=float)
    with TemporaryDirectory() as folder:
        path = Path(folder, name)
        np.savetxt(path, table.reshape(len(table), -1), fmt="%.17g", delimiter=",", header=heading, comments="")
        yield path
