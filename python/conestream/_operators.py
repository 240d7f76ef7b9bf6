import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import affine_of
from ._config import Config, ConfigLike
from ._session import BACKENDS, Backend, backend_index

Array = TypeVar("Array")  # Of NumPy, CuPy or PyTorch.


class Operators:
    """Projection, backprojection and FDK for one scanner and one grid, as functions of float32 arrays.

    A volume is attenuation per mm, indexed [k, j, i]. Projections are line integrals, indexed [view, row, column]: of
    the views that `views` names, in that order, or else of all.

    Arrays may be NumPy's, CuPy's or PyTorch's. Those on the GPU are used where they lie. Each call writes its result
    into `out`, or else into a new array of its argument's kind, and returns that.
    """

    def __init__(self, config: ConfigLike, backend: Backend = "auto") -> None:
        """For a configuration's poses, detector, volume and filter."""
        self._adopt(_core.Operators.for_config(Config(config)._core, backend_index(backend)))

    @classmethod
    def for_poses(
        cls,
        poses: ArrayLike,
        frame_shape: tuple[int, int],
        volume_shape: tuple[int, int, int],
        affine: ArrayLike,
        backend: Backend = "auto",
        *,
        gpu: int = 0,
    ) -> "Operators":
        """For any orbit and any grid. `poses` and `affine` are as the properties of those names give them."""
        table, matrix = np.asarray(poses, dtype=float), np.asarray(affine, dtype=float)
        if table.shape[1:] not in [(4, 3), (12,)]:
            raise ValueError(f"poses must have the shape (views, 4, 3) or (views, 12), not {table.shape}")
        if matrix.shape != (4, 4):
            raise ValueError(f"affine must have the shape (4, 4), not {matrix.shape}")
        if not np.allclose(matrix[3], [0, 0, 0, 1]):
            raise ValueError(f"the last row of affine must be 0, 0, 0, 1, not {matrix[3]}: is it transposed?")
        if (len(frame_shape), len(volume_shape)) != (2, 3):
            raise ValueError("frame_shape must be (rows, columns), and volume_shape must be (k, j, i)")
        rows, columns = map(operator.index, frame_shape)
        *steps, origin = matrix[:3].T.tolist()
        size = [operator.index(count) for count in volume_shape[::-1]]
        poses = table.reshape(-1, 4, 3).tolist()
        made = cls.__new__(cls)
        made._adopt(
            _core.Operators.for_poses(poses, columns, rows, size, origin, steps[::-1], backend_index(backend), gpu)
        )
        return made

    def _adopt(self, core: _core.Operators) -> None:
        self._core = core
        self._views = len(core.poses())

    @property
    def backend(self) -> Backend:
        """The one that was chosen: never "auto"."""
        return BACKENDS[self._core.processor()]

    @property
    def projections_shape(self) -> tuple[int, int, int]:
        """Views, rows and columns."""
        return self._views, self._core.rows(), self._core.columns()

    @property
    def volume_shape(self) -> tuple[int, int, int]:
        i, j, k = self._core.grid().size
        return k, j, i

    @property
    def poses(self) -> NDArray[np.float64]:
        """For each view, in mm: the source, the detector's middle, and the steps to the next column and row."""
        return np.array(self._core.poses())

    @property
    def affine(self) -> NDArray[np.float64]:
        """Takes the volume's index (k, j, i, 1) to millimetres in the scanner, whatever the patient's position."""
        return affine_of(self._core.grid())

    def project(self, volume: Array, views: Iterable[int] | None = None, *, out: Array | None = None) -> Array:
        """The volume's line integrals, by Joseph's method."""
        chosen, shape = self._choose(views)
        return _apply(self._core.project, volume, "volume", self.volume_shape, out, shape, chosen)

    def backproject(self, projections: Array, views: Iterable[int] | None = None, *, out: Array | None = None) -> Array:
        """The transpose of project(), where the projections are smooth over a voxel."""
        chosen, shape = self._choose(views)
        return _apply(self._core.backproject, projections, "projections", shape, out, self.volume_shape, chosen)

    def fdk(self, projections: Array, views: Iterable[int] | None = None, *, out: Array | None = None) -> Array:
        """The reconstruction. It is linear in the projections: nothing is corrected, extended or masked."""
        chosen, shape = self._choose(views)
        return _apply(self._core.fdk, projections, "projections", shape, out, self.volume_shape, chosen)

    def _choose(self, views: Iterable[int] | None) -> tuple[list[int] | None, tuple[int, ...]]:
        """The views, and the shape of their projections."""
        if views is None:
            return None, self.projections_shape
        chosen = [operator.index(view) for view in views]
        for view in chosen:
            if not 0 <= view < self._views:
                raise IndexError(f"there is no view {view}: they are 0 to {self._views - 1}")
        return chosen, (len(chosen), *self.projections_shape[1:])

    def __repr__(self) -> str:
        return f"<Operators on {self.backend}: a volume {self.volume_shape}, projections {self.projections_shape}>"


def _apply(
    function: Callable[[object, str, object, list[int] | None], None],
    given: Any,
    what: str,
    shape: tuple[int, ...],
    out: Any,
    out_shape: tuple[int, ...],
    views: list[int] | None,
) -> Any:
    _check(given, what, shape)
    if out is None:
        out = _new_like(given, out_shape)
    _check(out, "out", out_shape)
    if isinstance(out, np.ndarray) and not out.flags.carray:
        raise ValueError("out must be writable and contiguous, with the last index the fastest")
    source = np.require(given, requirements=["C", "A"]) if isinstance(given, np.ndarray) else given.__dlpack__()
    function(source, what, out if isinstance(out, np.ndarray) else out.__dlpack__(), views)
    return out


def _check(array: Any, what: str, shape: tuple[int, ...]) -> None:
    if not hasattr(array, "__dlpack__"):
        raise TypeError(f"{what} must be an array of NumPy, CuPy or PyTorch, not {type(array).__name__}")
    if tuple(array.shape) != shape:
        raise ValueError(f"{what} must have the shape {shape}, not {tuple(array.shape)}")
    if isinstance(array, np.ndarray) and array.dtype != np.float32:
        raise TypeError(f"{what} must be of float32, not {array.dtype}")


def _new_like(array: Any, shape: tuple[int, ...]) -> Any:
    if hasattr(array, "new_empty"):  # PyTorch
        return array.new_empty(shape)
    if hasattr(array, "__array_function__"):  # NumPy, and CuPy through it
        return np.empty_like(array, shape=shape, order="C")
    raise TypeError(f"an array of {type(array).__name__} cannot be made here: pass one as out")
