"""LEAP's side of refined.py: weighted least squares with total variation, and sinogram replacement. Needs PyTorch.

Frames and volumes stay on the GPU. Times are wall-clock seconds, without the first upload and the last download.
"""

import time
from collections.abc import Iterator

import numpy as np
import torch
from leap_filter_sequence import TV, filterSequence
from leapctype import tomographicModels
from program import centered
from refined_cases import VOXEL_MM, WIDE_SHAPE, Case, PeerScan, judged_part

SART_PASSES, SUBSETS, ITERATIONS = 10, 10, 60
EDGE, METAL = 0.01, 3  # In multiples of water's attenuation.
STRENGTHS_FOR_PHOTONS = {None: (3,), 1e6: (20, 5, 80), 1e5: (80, 20, 320)}  # Of the total variation.
PRIOR_STRENGTH = 300
BODY_RADII_MM = 165, 110


class Leap:
    def __init__(self, scan: PeerScan) -> None:
        self.scan, scanner = scan, scan.scanner
        self.integrals = torch.from_numpy(scan.integrals).cuda()
        self.leap = tomographicModels()
        self.leap.set_gpu(0)
        self.leap.print_warnings = False
        centre = (scanner.rows - 1) / 2, (scanner.columns - 1) / 2
        angles = scanner.angles.astype(np.float32)
        self.leap.set_conebeam(*scan.integrals.shape, *scanner.pixel, *centre, angles, scanner.sad, scanner.sdd)
        self.leap.set_volume(*WIDE_SHAPE[::-1], VOXEL_MM, VOXEL_MM)
        self.leap.set_diameterFOV(2 * VOXEL_MM * max(WIDE_SHAPE))  # Or it would mask the body beyond the field.

    def sart(self, integrals: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
        """It starts from water in the body's rough outline. From nothing, too much would end up beyond the field."""
        y, x = np.ix_(*(centered(count, VOXEL_MM) for count in WIDE_SHAPE[1:]))
        body = np.hypot(x / BODY_RADII_MM[0], y / BODY_RADII_MM[1]) < 1
        volume = torch.from_numpy(
            np.tile(body * self.scan.water_per_mm, (WIDE_SHAPE[0], 1, 1)).astype(np.float32)
        ).cuda()
        return self.leap.SART(integrals, volume, SART_PASSES, SUBSETS, mask)

    def least_squares(self, integrals: torch.Tensor, strength: float, mask: torch.Tensor | None = None) -> torch.Tensor:
        """It starts from SART, which finds the body's outline far sooner."""
        weights = self.leap.copyData(integrals)
        self.leap.BlurFilter2D(weights, 3.0)
        weights = torch.exp(torch.median(weights) - weights)  # LEAP's own weights, scaled so that a usual ray has 1.
        if mask is not None:
            weights *= mask
        penalty = filterSequence(strength)
        penalty.append(TV(self.leap, delta=EDGE * self.scan.water_per_mm, p=1.2))
        return self.leap.RWLS(integrals, self.sart(integrals, mask), ITERATIONS, penalty, weights)

    def shadow_of(self, metal: torch.Tensor) -> torch.Tensor:
        paths = torch.zeros_like(self.integrals)
        self.leap.project(paths, metal.float())
        return (paths > 0).float()

    def sinogram_replacement(self, strength: float) -> torch.Tensor:
        first = self.sart(self.integrals)
        metal = first > METAL * self.scan.water_per_mm
        shadow, prior = self.shadow_of(metal), torch.zeros_like(self.integrals)
        self.leap.project(prior, self.least_squares(self.integrals, PRIOR_STRENGTH, 1 - shadow))
        mended = self.scan.integrals.copy()  # This step runs only on the CPU.
        self.leap.sinogram_replacement(mended, prior.cpu().numpy(), shadow.cpu().numpy())
        return torch.where(metal, first, self.least_squares(torch.from_numpy(mended).cuda(), strength))

    def timed(self, replaces: bool, strength: float) -> tuple[np.ndarray, float]:
        start = time.perf_counter()
        volume = self.sinogram_replacement(strength) if replaces else self.least_squares(self.integrals, strength)
        torch.cuda.synchronize()
        seconds = time.perf_counter() - start
        return self.scan.in_hounsfield(judged_part(volume)).cpu().numpy(), seconds


def volumes(cases: list[Case]) -> Iterator[tuple[Case, str, np.ndarray, float]]:
    # LEAP is never told the beam, so a case that only withholds it would repeat another.
    solvers = {case: Leap(PeerScan(case)) for case in cases if case.states_beam}
    # Every case gets its first strength before any gets its second.
    trials = [
        (turn, case, strength) for case in solvers for turn, strength in enumerate(STRENGTHS_FOR_PHOTONS[case.photons])
    ]
    for _, case, strength in sorted(trials, key=lambda trial: trial[0]):
        if case.has_screws:
            yield case, f"LEAP replacement {strength}", *solvers[case].timed(True, strength)
        yield case, f"LEAP RWLS {strength}", *solvers[case].timed(False, strength)
