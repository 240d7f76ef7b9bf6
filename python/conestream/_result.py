from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import FilePath, affine_of
from ._regions import C_ORDER, Connectivity, Region, grow_with

Status: TypeAlias = Literal["complete", "degraded", "failed"]
_STATUSES: tuple[Status, ...] = ("complete", "degraded", "failed")
Severity: TypeAlias = Literal["correction", "warning", "degraded", "failed"]
_SEVERITIES: tuple[Severity, ...] = ("correction", "warning", "degraded", "failed")


class Finding(NamedTuple):
    """One thing that whoever uses a volume should know."""

    severity: Severity
    code: str
    """A fixed word for programs, such as "missing_views"."""
    text: str


class Refinement(NamedTuple):
    """What is known about a refinement, beside its findings."""

    passes: int
    """At full resolution."""
    misfit: float
    """The share of the frames' detail that the body does not predict, beyond noise. A still scan has about 0.05."""
    scatter_to_primary: float | None
    motion: NDArray[np.float64]
    """A row for each view: its number, the patient's shift in mm along the scanner's x, y and z, and their turn in
    degrees about those. It has no rows unless motion was corrected."""
    milliseconds: float


class Implant(NamedTuple):
    """A screw, a rod or a wire."""

    kind: str
    path_mm: NDArray[np.float64]
    """Points on its axis, in LPS: two if it is straight, and more if it is bent."""
    has_head: bool
    """The path then runs from the head to the tip."""
    diameter_mm: float
    length_mm: float
    leaves_field: bool
    """An end is only where the volume ends."""

    @property
    def ends_mm(self) -> NDArray[np.float64]:
        return self.path_mm[[0, -1]]


class Result:
    """A volume of a finished scan: the quick one, or the refined one. It and its arrays may outlive the Session."""

    def __init__(self, core: _core.Result) -> None:
        self._core = core

    @property
    def volume(self) -> NDArray[np.float32]:
        """Indexed [k, j, i]. It is the library's own memory, and read-only: copy it to change it."""
        return np.asarray(self._core.voxels())

    @property
    def affine(self) -> NDArray[np.float64]:
        """Takes (k, j, i, 1) to millimetres in LPS, turned to match the patient's position if there is one."""
        return affine_of(self._core.grid())

    @property
    def units(self) -> Literal["HU", "1/mm"]:
        return "HU" if self._core.is_hounsfield() else "1/mm"

    @property
    def status(self) -> Status:
        """It follows from the findings. A degraded volume is usable, but worse than it should be."""
        return _STATUSES[self._core.status()]

    @property
    def findings(self) -> list[Finding]:
        """Every correction that was made to the frames, and everything that is wrong with them."""
        return [Finding(_SEVERITIES[severity], code, text) for severity, code, text in self._core.findings()]

    @property
    def views_used(self) -> int:
        return self._core.views_used()

    @property
    def missing_views(self) -> list[int]:
        """Those that never came, and those that were left out, for reasons that `findings` gives."""
        return self._core.missing_views()

    @property
    def warnings(self) -> list[str]:
        """The texts of the findings that are warnings, or that degrade the volume."""
        return self._core.warnings()

    @property
    def needs_refining(self) -> bool:
        """Whether this is a quick volume that Session.refine() would improve on."""
        return self._core.needs_refining()

    @property
    def is_refined(self) -> bool:
        return self.refinement is not None

    @property
    def refinement(self) -> Refinement | None:
        """None for a quick volume."""
        if (facts := self._core.refinement()) is None:
            return None
        passes, misfit, scatter, motion, milliseconds = facts
        rows = np.array([[view, *shift, *turn] for view, shift, turn in motion], float).reshape(-1, 7)
        return Refinement(passes, misfit, scatter, rows, milliseconds)

    @property
    def wide(self) -> "Result | None":
        """Of a refined volume: the whole body on a coarse grid. Beyond the field it is an estimate."""
        core = self._core.wide()
        return None if core is None else Result(core)

    def implants(self) -> list[Implant]:
        """Searches the volume at each call. Metal has its true size only in a refined volume."""
        return [Implant(found[0], np.array(found[1]), *found[2:]) for found in self._core.implants()]

    def grow(
        self,
        seeds: ArrayLike = (),
        *,
        lower: float | None = None,
        upper: float | None = None,
        tolerance: float | None = None,
        connectivity: Connectivity = 6,
        seeds_mm: ArrayLike = (),
        box: ArrayLike | None = None,
        against: ArrayLike = (),
        against_mm: ArrayLike = (),
        fill_mm: float | None = None,
    ) -> Region:
        """Every voxel from `lower` to `upper`, or within `tolerance` of the seeds' values, that is connected to a seed.

        `seeds` is an index of the volume, or several. `box` is the first and the last index to search.
        `against` are rival seeds in the same form, which compete for the voxels so that bones part at their joint.
        `fill_mm` closes gaps up to that wide, and fills the cavities behind them.
        This runs on the GPU until the volume's Session begins again or ends, and else on the CPU.
        """
        return grow_with(
            self._core.grow,
            C_ORDER,
            seeds,
            seeds_mm,
            lower,
            upper,
            tolerance,
            connectivity,
            box,
            against,
            against_mm,
            fill_mm,
        )

    def save(self, path: FilePath) -> None:
        """As .nii, .nii.gz, .nrrd, .nhdr, .mha or .mhd. Replaces the file atomically."""
        self._core.save(path)

    def save_dicom(self, folder: FilePath, **fields: str) -> None:
        """As a CT series in a new or empty folder. The fields are such as `patient_name` and `patient_id`."""
        for key, value in fields.items():
            if not isinstance(value, str):
                raise TypeError(f"{key} must be a string, not {type(value).__name__}")
        self._core.save_dicom(folder, fields)

    def __repr__(self) -> str:
        kind = "refined, " if self.is_refined else ""
        return f"<Result: {kind}{self.status}, {self.volume.shape} in {self.units}, from {self.views_used} views>"


class ScanFailed(RuntimeError):
    """The frames that came cannot give a right volume."""

    result: Result
    """What they did give, for finding the fault."""

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Only the message travels to another process."""
        return type(self), self.args


def result_unless_failed(core: _core.Result, failure: str) -> Result:
    if failure:
        # In a variable here, it would form a cycle with its traceback, and keep the session's memory from the next.
        raise _failed(failure, Result(core))
    return Result(core)


def _failed(cause: str, result: Result) -> ScanFailed:
    error = ScanFailed(cause)
    error.result = result
    return error
