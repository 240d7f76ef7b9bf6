import json
import os
import re
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import FilePath, Frames, affine_of, frame_buffers, samples, table_file


class Config:
    """A scanner and the volume to make. It never changes.

    `source` is a YAML file, a dictionary with the same keys, or another Config. In a dictionary, paths start at the
    working directory, and arrays may stand for the files of `dark`, `flat`, `bad_pixels`, `vectors` and `matrices`.
    The other arguments replace what the source says. A dark or a flat is a number, a frame, or frames to average.
    """

    def __init__(
        self,
        source: "ConfigLike | _core.Config",
        *,
        dark: Frames | None = None,
        flat: Frames | None = None,
        bad_pixels: ArrayLike | None = None,
        patient_position: str | None = None,
    ) -> None:
        core = _read(source)
        if dark is not None:
            core = core.with_dark(_levels(dark, "dark", core))
        if flat is not None:
            core = core.with_flat(_levels(flat, "flat", core))
        if bad_pixels is not None:
            core = core.with_bad_pixels([samples(bad_pixels, "bad_pixels", 2)])
        if patient_position is not None:
            core = core.with_patient_position(patient_position)
        self._core = core

    @classmethod
    def from_yaml(cls, text: str, folder: FilePath = "") -> "Config":
        """Relative paths in the text start at `folder`."""
        return cls(_core.Config.from_yaml(text, folder))

    @property
    def frames_shape(self) -> tuple[int, int, int]:
        """Views, rows and columns."""
        return self._core.views(), self._core.rows(), self._core.columns()

    @property
    def volume_shape(self) -> tuple[int, int, int]:
        """`volume.size` backwards, since NumPy's last index is the fastest."""
        i, j, k = self._core.grid().size
        return k, j, i

    @property
    def affine(self) -> NDArray[np.float64]:
        """Takes the volume's index (k, j, i, 1) to millimetres in LPS."""
        return affine_of(self._core.grid())

    def __repr__(self) -> str:
        return f"<Config: frames {self.frames_shape} to a volume {self.volume_shape}>"


ConfigLike: TypeAlias = Config | FilePath | Mapping[str, Any]


def _read(source: ConfigLike | _core.Config) -> _core.Config:
    if isinstance(source, _core.Config):
        return source
    if isinstance(source, Config):
        return source._core
    if isinstance(source, Mapping):
        return _from_mapping(source)
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"a configuration is a path, a dictionary or a Config, not {type(source).__name__}")
    os.stat(source)  # Raises the particular OSError.
    return _core.Config.from_file(source)


def _levels(given: Frames, what: str, core: _core.Config) -> list[NDArray[Any]]:
    if isinstance(given, int | float | np.number):
        given = np.full((core.rows(), core.columns()), float(given))
    return frame_buffers(given, what)


def _from_mapping(source: Mapping[str, Any]) -> _core.Config:
    settings = {name: dict(value) if isinstance(value, Mapping) else value for name, value in source.items()}

    def take_arrays(section: str, *keys: str) -> dict[str, Any]:
        given = settings.get(section)
        if not isinstance(given, dict):
            return {}
        is_array = [isinstance(given.get(key), list | tuple) or np.ndim(given.get(key, 0)) > 0 for key in keys]
        return {key: given.pop(key) for key, taken in zip(keys, is_array, strict=True) if taken}

    pictures = take_arrays("detector", "dark", "flat", "bad_pixels")
    with ExitStack() as files:
        for key, rows in take_arrays("geometry", "vectors", "matrices").items():
            settings["geometry"][key] = files.enter_context(table_file(rows, key))
        try:
            core = _core.Config.from_yaml(json.dumps(settings, default=_plain, ensure_ascii=False), "")
        except ValueError as error:
            raise ValueError(re.sub(r"^<configuration>(, line 1)?: | (on|from) line 1\b", "", str(error))) from None
    return Config(core, **pictures)._core


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, range):
        return list(value)
    raise TypeError(f"a configuration cannot hold a {type(value).__name__}")
