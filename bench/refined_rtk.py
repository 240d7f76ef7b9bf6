"""RTK's side of refined.py: SART on the CPU, and then its total-variation denoising. Times are CPU seconds."""

import time
from collections.abc import Iterator

import itk
import numpy as np
from peers.rtk import centred_image
from refined_cases import VOXEL_MM, WIDE_SHAPE, Case, PeerScan, judged_part

PASSES, VIEWS_A_SUBSET, RELAXATION = 6, 5, 1.0
DENOISING_STEPS, STRENGTHS_HU = 15, (20, 60)


def sart(scan: PeerScan) -> np.ndarray:
    """Our (x, y, z) is RTK's (x, -z, y)."""
    orbit = itk.RTK.ThreeDCircularProjectionGeometry.New()
    for angle in scan.scanner.angles:
        orbit.AddProjection(scan.scanner.sad, scan.scanner.sdd, float(angle))
    slices, rows, columns = WIDE_SHAPE
    empty = centred_image(np.zeros((rows, slices, columns), np.float32), VOXEL_MM)
    method = itk.RTK.SARTConeBeamReconstructionFilter[type(empty), type(empty)].New()
    method.SetInput(0, empty)
    method.SetInput(1, centred_image(scan.integrals, scan.scanner.pixel[0]))
    method.SetGeometry(orbit)
    method.SetNumberOfIterations(PASSES)
    method.SetNumberOfProjectionsPerSubset(VIEWS_A_SUBSET)
    method.SetLambda(RELAXATION)
    method.SetEnforcePositivity(True)
    method.Update()
    return scan.in_hounsfield(judged_part(itk.array_from_image(method.GetOutput()).swapaxes(0, 1)[:, ::-1]))


def denoised(volume: np.ndarray, strength: float) -> np.ndarray:
    image = centred_image(np.ascontiguousarray(volume), 1)
    gradient = itk.Image[itk.CovariantVector[itk.F, 3], 3]
    method = itk.RTK.TotalVariationDenoisingBPDQImageFilter[type(image), gradient].New()
    method.SetInput(image)
    method.SetGamma(strength)
    method.SetNumberOfIterations(DENOISING_STEPS)
    method.Update()
    return itk.array_from_image(method.GetOutput())


def volumes(cases: list[Case]) -> Iterator[tuple[Case, str, np.ndarray, float]]:
    itk.RTK.ThreeDCircularProjectionGeometry.New()  # Loading the library is not timed.
    for case in cases:
        scan, start = PeerScan(case), time.process_time()
        volume = sart(scan)
        seconds = time.process_time() - start
        yield case, "RTK SART", volume, seconds
        for strength in STRENGTHS_HU:
            start = time.process_time()
            smooth = denoised(volume, strength)
            yield case, f"RTK SART, TV {strength}", smooth, seconds + time.process_time() - start
