"""Quality assurance on the volume of a Catphan or of a water cylinder."""

import json
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import ArrayLike

from . import _core
from ._arrays import FilePath
from ._calibration import _Fit
from ._regions import placed_voxels


@dataclass(frozen=True, eq=False)
class QaResult(_Fit):
    phantom: str
    passed: bool
    failed: list[str]
    """The keys of the measures that are out of limits, too far from the baseline, or required and not measured."""
    measures: dict[str, float]
    not_measured: dict[str, str]
    """Modules and measures, each with the reason."""
    json: str = field(repr=False)
    """What `conestream qa --json` prints. In a file, it can be a later baseline."""


def qa(
    volume: ArrayLike, affine: ArrayLike, *, limits: FilePath | None = None, baseline: FilePath | None = None
) -> QaResult:
    """Finds the phantom in an array of Hounsfield units and measures it, or raises a ValueError if there is none.

    `affine` takes an index of the array to millimetres in LPS, as Result.affine does.
    """
    voxels, origin, steps, _ = placed_voxels(volume, affine)
    found = _core.qa(voxels, origin, steps, limits, baseline)
    document: dict[str, Any] = json.loads(found["json"])
    values = {key: each["value"] for key, each in document["measures"].items() if each["value"] is not None}
    told = {name: document[name] for name in ("phantom", "passed", "failed", "not_measured")}
    return QaResult(measures=values, **told, **found)
