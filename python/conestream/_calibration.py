"""Each function raises a ValueError, with the reason, if its result could not be trusted."""

import logging
import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import FilePath, Frames, frame_buffers, samples, scan_buffers, table_file
from ._config import Config, ConfigLike


@dataclass(frozen=True, eq=False)
class _Fit:
    summary: str = field(repr=False)
    """A few lines on what was found, and how good it is."""
    html: str = field(repr=False)
    """The report with its plots, as a page that needs no other file."""
    warnings: list[str]

    def __post_init__(self) -> None:
        # Whoever takes only the findings would never see them.
        for warning in self.warnings:
            logging.getLogger("conestream").warning("%s", warning)


@dataclass(frozen=True, eq=False)
class DetectorFit(_Fit):
    dark: NDArray[np.float32]
    flat: NDArray[np.float32]
    bad_pixels: NDArray[np.bool_]
    lag: list[tuple[float, float]]
    """Shares and decays, as `detector.lag` takes them."""


@dataclass(frozen=True, eq=False)
class _ScanFit(_Fit):
    config: Config
    """The one that was given, with the findings in it."""


@dataclass(frozen=True, eq=False)
class AxisFit(_ScanFit):
    offset_mm: tuple[float, float]
    roll_deg: float
    offset_error_mm: float
    roll_error_deg: float
    direction_confirmed: bool
    """An object that is round about the axis cannot show which way the scanner turns."""


@dataclass(frozen=True, eq=False)
class BeadFit(_ScanFit):
    vectors: NDArray[np.float64]
    """Twelve numbers a view, as `geometry.vectors` takes them."""
    nominal_deg: list[float]
    residual_pixels: float


@dataclass(frozen=True, eq=False)
class WaterFit(_ScanFit):
    water_per_mm: float
    beam_hardening: list[float]
    beam_hardening_range: float
    beam: dict[str, Any] | None
    """With a kV: the fitted keys of the configuration's `beam`."""


def _fields(found: dict[str, Any]) -> dict[str, Any]:
    wrappers: dict[type, Any] = {_core.Memory: np.asarray, _core.Config: Config}
    return {name: wrappers.get(type(value), lambda same: same)(value) for name, value in found.items()}


def _scan(source: ConfigLike, frames: Frames) -> tuple[_core.Config, list[NDArray[Any]]]:
    config = Config(source)
    return config._core, scan_buffers(frames, config.frames_shape)


def calibrate_detector(darks: Frames, flats: Frames, *, afterglow: Frames | None = None) -> DetectorFit:
    """Averages darks and flats, and finds the bad pixels. Config() takes all three.

    `afterglow` are consecutive frames during which the beam goes off. The lag is fitted to them.
    """
    fading = [] if afterglow is None else frame_buffers(afterglow, "afterglow")
    found = _fields(_core.calibrate_detector(frame_buffers(darks, "darks"), frame_buffers(flats, "flats"), fading))
    found["bad_pixels"] = found["bad_pixels"] != 0
    return DetectorFit(**found)


def calibrate_axis(config: ConfigLike, frames: Frames) -> AxisFit:
    """Fits the detector's offset and roll to the scan of any object with some detail."""
    return AxisFit(**_fields(_core.calibrate_axis(*_scan(config, frames))))


def calibrate_beads(
    config: ConfigLike, frames: Frames, phantom: FilePath | ArrayLike, *, recenter: bool = False
) -> BeadFit:
    """Fits a pose to each view. `phantom` is a CSV file, or rows of x, y, z and diameter in mm.

    The poses are in the phantom's frame, or with `recenter` about the fitted orbit.
    """
    with nullcontext(phantom) if isinstance(phantom, str | os.PathLike) else _bead_table(phantom) as table:
        os.stat(table)  # Raises the particular OSError.
        return BeadFit(**_fields(_core.calibrate_beads(*_scan(config, frames), table, recenter)))


def _bead_table(rows: ArrayLike) -> Any:
    beads = samples(rows, "phantom", 2)
    if beads.shape[1] != 4:
        raise ValueError(f"phantom must have rows of x, y, z and diameter, not the shape {beads.shape}")
    return table_file(beads, "phantom", "x_mm,y_mm,z_mm,diameter_mm")


def calibrate_water(
    config: ConfigLike,
    frames: Frames,
    *more: Frames,
    diameter_mm: float | Sequence[float] | None = None,
    kv: float | None = None,
    scatter: float | None = None,
) -> WaterFit:
    """Fits the Hounsfield scale and the beam's hardening to the scan of a water cylinder.

    With `kv`, or the configuration's beam.kv, it also fits the tube's filtration and the grid's share, unless `scatter`
    states that. It then takes `more` scans, of other sizes.
    `diameter_mm` is for a cylinder that is wider than the field of view, or has an entry for each of those.
    """
    scanner = Config(config)
    scans = [scan_buffers(scan, scanner.frames_shape) for scan in (frames, *more)]
    diameters = [] if diameter_mm is None else [float(mm) for mm in np.ravel(diameter_mm)]
    return WaterFit(**_fields(_core.calibrate_water(scanner._core, list(scans), diameters, kv, scatter)))
