"""The simulated patients of refined.py, and what a peer is given of them.

`patient` and `kit` are modules of the acceptance tests, whose folder must be on the path before a case is used.
"""

import functools
import importlib
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from program import centered

VOXEL_MM = 1.2
SHAPE = (112, 208, 208)  # Of the volume that is judged, as (k, j, i).
WIDE_SHAPE = (200, 272, 320)  # Of a peer's volume. It holds the body and its table wherever a ray passes.


@functools.cache
def patient_for(views: int, step_deg: float, first_deg: float, has_screws: bool) -> Any:
    tests = importlib.import_module("patient")
    scanner = tests.Scanner(**tests.CARM | {"angles": first_deg + step_deg * np.arange(views)})
    if not has_screws:
        return tests.Patient(scanner)
    scatter = tests.DATA / "beam/spine_metal_scatter.npy"
    return tests.Patient(scanner, metal=(*tests.SCREWS, *tests.RODS), scatter_file=scatter)


@dataclass(frozen=True)
class Case:
    name: str
    scatter: float = 0  # The share that passes the grid.
    photons: float | None = None  # Of a pixel in air.
    orbit: tuple[int, float, float] = (249, 0.81, -100)  # The views, their step and the first angle.
    has_screws: bool = False
    states_beam: bool = True

    @property
    def patient(self) -> Any:
        return patient_for(*self.orbit, self.has_screws)

    def frames(self) -> np.ndarray:
        return self.patient.frames(self.scatter, self.photons)

    def refined_config(self) -> dict[str, Any]:
        if not self.states_beam:
            return self.patient.config(refine={})
        return self.patient.config(beam={"spectrum": str(self.patient.spectrum), "scatter": self.scatter})

    def errors(self, volume: np.ndarray) -> dict[str, float]:
        return self.patient.errors(SimpleNamespace(values=volume, world=world()))


CASES = [
    Case("Spectrum"),
    Case("Grid", scatter=0.25),
    Case("No grid", scatter=1),
    Case("Low dose", photons=1e5),
    Case("50 views", photons=1e6, orbit=(50, 4.1, -100)),
    Case("185 degrees", orbit=(229, 0.81, -92)),
    Case("Screws", has_screws=True),
    Case("Screws, grid, noise", scatter=0.25, photons=1e6, has_screws=True),
    Case("Screws, no beam", has_screws=True, states_beam=False),
]


def world() -> np.ndarray:
    """Each voxel's (x, y, z)."""
    return np.stack(np.meshgrid(*(centered(count, VOXEL_MM) for count in SHAPE), indexing="ij")[::-1], axis=-1)


class PeerScan:
    """Line integrals after the perfect water correction that the quick volume has. The first row is the lowest."""

    def __init__(self, case: Case) -> None:
        config = case.patient.config()
        self.case, self.scanner = case, case.patient.scanner
        self.water_per_mm = config["volume"]["water_per_mm"]
        least = 0.5 / case.photons if case.photons else 1e-9  # A pixel without a photon counts as half of one.
        measured = -np.log(np.maximum(case.frames()[:, ::-1] / config["detector"]["flat"], least))
        water_curve = np.array([*config["corrections"]["beam_hardening"][::-1], 0], np.float32)
        self.integrals = np.ascontiguousarray(np.polyval(water_curve, measured), np.float32)

    def in_hounsfield(self, volume: Any) -> Any:
        return 1000 * (volume / self.water_per_mm - 1)


def judged_part(wide: Any) -> Any:
    return wide[
        tuple(slice((whole - part) // 2, (whole + part) // 2) for whole, part in zip(WIDE_SHAPE, SHAPE, strict=True))
    ]
