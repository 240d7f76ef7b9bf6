"""RTK's side of accuracy.py: its Shepp-Logan phantom, its scans of it, and its FDK. Needs itk-rtk."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import itk
import numpy as np
from itk import RTK as rtk

SOURCE_TO_AXIS_MM, SOURCE_TO_DETECTOR_MM = 750, 1200
VIEWS, PIXELS, PIXEL_MM = 180, 160, 2.6
VOXELS, VOXEL_MM = 128, 1.6
PHANTOM_SCALE_MM = 100
WATER_PER_MM = 0.02  # In RTK's phantom it is 1, which no X-ray would get through.
SUBSAMPLES = 3


@dataclass
class Scan:
    name: str
    step_deg: float = 2
    offset_mm: float = 0
    out_of_plane_deg: float = 0
    in_plane_deg: float = 0

    def geometry_file(self, folder: Path) -> Path:
        return folder / f"{self.name}.xml"

    def frames_file(self, folder: Path) -> Path:
        return folder / f"{self.name}.mha"


def image_type() -> Any:
    return itk.Image[itk.F, 3]


def zeros(size: list[int], pitch: float) -> Any:
    """An image whose middle is at the origin."""
    image = itk.image_from_array(np.zeros(size[::-1], np.float32))
    image.SetSpacing([pitch] * 3)
    image.SetOrigin([-(count - 1) / 2 * pitch for count in size])
    return image


def in_our_axes(image: Any) -> np.ndarray:
    """Indexed (k, j, i). Our (x, y, z) is RTK's (x, -z, y)."""
    return itk.array_from_image(image).transpose(1, 0, 2)[:, ::-1]


def draw_phantom() -> np.ndarray:
    """The mean of the phantom over each voxel."""
    draw = rtk.DrawSheppLoganFilter[image_type(), image_type()].New()
    draw.SetInput(zeros([VOXELS * SUBSAMPLES] * 3, VOXEL_MM / SUBSAMPLES))
    draw.SetPhantomScale(PHANTOM_SCALE_MM)
    draw.Update()
    return WATER_PER_MM * in_our_axes(draw.GetOutput()).reshape([VOXELS, SUBSAMPLES] * 3).mean(axis=(1, 3, 5))


def write_scan(scan: Scan, folder: Path) -> None:
    geometry = rtk.ThreeDCircularProjectionGeometry.New()
    for view in range(VIEWS):
        pose = (view * scan.step_deg, scan.offset_mm, 0, scan.out_of_plane_deg, scan.in_plane_deg)
        geometry.AddProjection(SOURCE_TO_AXIS_MM, SOURCE_TO_DETECTOR_MM, *pose)
    rtk.write_geometry(geometry, str(scan.geometry_file(folder)))
    project = rtk.SheppLoganPhantomFilter[image_type(), image_type()].New()
    project.SetInput(zeros([PIXELS, PIXELS, VIEWS], PIXEL_MM))
    project.SetGeometry(geometry)
    project.SetPhantomScale(PHANTOM_SCALE_MM)
    project.Update()
    itk.array_view_from_image(project.GetOutput())[...] *= WATER_PER_MM
    itk.imwrite(project.GetOutput(), str(scan.frames_file(folder)))


def match_hann(ramp: Any, columns: int) -> None:
    """Ends RTK's window at the Nyquist frequency, like ours. With a cut of 1 it would end one frequency later."""
    ramp.SetGreatestPrimeFactor(2)  # Its default depends on how ITK was built.
    half_padded = 2 ** math.ceil(math.log2(columns))
    ramp.SetHannCutFrequency(half_padded / (half_padded + 1))


def reconstruct(scan: Scan, folder: Path, window: str) -> np.ndarray:
    """With the filters of the rtkfdk application, in its order and with its defaults."""
    geometry = rtk.read_geometry(str(scan.geometry_file(folder)))
    displaced = rtk.DisplacedDetectorForOffsetFieldOfViewImageFilter[image_type()].New()
    displaced.SetInput(itk.imread(str(scan.frames_file(folder))))
    displaced.SetGeometry(geometry)
    parker = rtk.ParkerShortScanImageFilter[image_type()].New()
    parker.SetInput(displaced.GetOutput())
    parker.SetGeometry(geometry)
    parker.InPlaceOff()
    parker.SetAngularGapThreshold(math.radians(20))
    parker.Update()
    fdk = rtk.FDKConeBeamReconstructionFilter[image_type()].New()
    fdk.SetInput(0, zeros([VOXELS] * 3, VOXEL_MM))
    fdk.SetInput(1, parker.GetOutput())
    fdk.SetGeometry(geometry)
    if window == "hann":
        match_hann(fdk.GetRampFilter(), parker.GetOutput().GetLargestPossibleRegion().GetSize()[0])
    fdk.Update()
    return in_our_axes(fdk.GetOutput())
