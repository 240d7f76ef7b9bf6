"""The Reconstruction Toolkit, from frames in memory to a volume in memory. Its axis of rotation is y."""

import importlib.metadata
import os
from typing import Any

import itk
import numpy as np

from peers.workload import (
    WATER_PER_MM,
    Geometry,
    centres,
    check,
    check_view,
    noisy_frames,
    squared_places,
    warm_median_ms,
)


def version() -> str:
    return importlib.metadata.version("itk-rtk")


def centred_image(values: np.ndarray, pitch: float) -> Any:
    image = itk.image_from_array(values)
    image.SetSpacing([pitch] * 3)
    image.SetOrigin([float(centres(count, pitch)[0]) for count in values.shape[::-1]])
    return image


class Pipeline:
    def __init__(self, geometry: Geometry, filtered: bool) -> None:
        self.geometry, self.filtered = geometry, filtered
        self.frames = noisy_frames(geometry)
        self.orbit = itk.RTK.ThreeDCircularProjectionGeometry.New()
        for angle in geometry.angles_deg:
            self.orbit.AddProjection(geometry.source_to_axis_mm, geometry.source_to_detector_mm, float(angle))

    def reset(self) -> None:
        """Makes everything anew, since filters work in place, and do nothing when they are up to date."""
        x, y, z = self.geometry.size
        self.empty = centred_image(np.zeros((y, z, x), np.float32), self.geometry.voxel_mm)
        self.stack = centred_image(self.frames, self.geometry.pixel_mm)
        image = type(self.stack)
        if self.filtered:
            self.last = itk.RTK.FDKConeBeamReconstructionFilter[image].New()
        else:
            self.last = itk.RTK.FDKBackProjectionImageFilter[image, image].New()
        self.last.SetGeometry(self.orbit)
        self.last.SetInput(0, self.empty)
        self.last.SetInput(1, self.stack)
        if self.filtered and self.geometry.short_scan:
            self.parker = itk.RTK.ParkerShortScanImageFilter[image].New(Input=self.stack, Geometry=self.orbit)
            self.last.SetInput(1, self.parker.GetOutput())

    def run(self) -> None:
        self.last.Update()

    def volume(self) -> np.ndarray:
        return itk.array_view_from_image(self.last.GetOutput()).swapaxes(0, 1)


class Projection(Pipeline):
    """By Joseph's method, from a ball."""

    def reset(self) -> None:
        z, y, x = squared_places(self.geometry)
        ball = np.float32(WATER_PER_MM) * (z + y + x < self.geometry.ball_radius_mm**2)
        self.ball = centred_image(np.ascontiguousarray(ball.swapaxes(0, 1)), self.geometry.voxel_mm)
        self.stack = centred_image(np.zeros_like(self.frames), self.geometry.pixel_mm)
        self.last = itk.RTK.JosephForwardProjectionImageFilter[type(self.stack), type(self.stack)].New()
        self.last.SetGeometry(self.orbit)
        self.last.SetInput(0, self.stack)
        self.last.SetInput(1, self.ball)

    def views(self) -> np.ndarray:
        return itk.array_view_from_image(self.last.GetOutput())


def measure(geometry: Geometry, repeats: int, keys: list[str]) -> dict[str, float]:
    # ITK counts the machine's cores, not those that this process may use.
    itk.MultiThreaderBase.SetGlobalDefaultNumberOfThreads(len(os.sched_getaffinity(0)))
    times = {}
    for key in keys:
        pipeline = (Projection if key == "project_ms" else Pipeline)(geometry, filtered=key == "fdk_ms")
        times[key] = warm_median_ms(pipeline.run, repeats, pipeline.reset)
        if isinstance(pipeline, Projection):
            check_view(geometry, pipeline.views()[-1])
        else:
            check(geometry, key, pipeline.volume())
    return times
