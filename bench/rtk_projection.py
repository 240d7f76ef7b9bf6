"""Compares `conestream project` with RTK's Joseph projector, on RTK's own geometries.

The volume is the Shepp-Logan head, with air all around it. Needs itk-rtk, nibabel, tifffile and PyYAML.
"""

import subprocess
import tempfile
from pathlib import Path

import itk
import nibabel
import numpy as np
import program
import rtk_peer
import tifffile
import yaml
from itk import RTK as rtk
from rtk_peer import PIXEL_MM, PIXELS, VOXEL_MM, VOXELS

VIEWS, STEP_DEG = 12, 31

# For each orbit, RTK's arguments after the gantry's angle: the detector's offsets, two tilts, and the source's offsets.
ORBITS = {
    "circle": lambda view: (0, 0, 0, 0, 0, 0),
    "offset": lambda view: (60, -20, 0, 0, 0, 0),
    "helix": lambda view: (0, 8 * view - 40, 0, 0, 0, 8 * view - 40),
    "tilted": lambda view: (0, 0, 20, 7, 0, 0),
}


def head() -> "itk.Image":
    draw = rtk.DrawSheppLoganFilter[rtk_peer.image_type(), rtk_peer.image_type()].New()
    draw.SetInput(rtk_peer.zeros([VOXELS] * 3, VOXEL_MM))
    draw.SetPhantomScale(rtk_peer.PHANTOM_SCALE_MM)
    draw.Update()
    return draw.GetOutput()


def theirs(volume: "itk.Image", geometry: "rtk.ThreeDCircularProjectionGeometry") -> np.ndarray:
    project = rtk.JosephForwardProjectionImageFilter[rtk_peer.image_type(), rtk_peer.image_type()].New()
    project.SetInput(0, rtk_peer.zeros([PIXELS, PIXELS, VIEWS], PIXEL_MM))
    project.SetInput(1, volume)
    project.SetGeometry(geometry)
    project.Update()
    return itk.array_from_image(project.GetOutput())


def ours(conestream: str, volume: "itk.Image", geometry: "rtk.ThreeDCircularProjectionGeometry") -> np.ndarray:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rtk.write_geometry(geometry, str(folder / "geometry.xml"))
        config = {
            "detector": {"columns": PIXELS, "rows": PIXELS, "pixel_mm": PIXEL_MM, "values": "line_integrals"},
            "geometry": {"rtk": "geometry.xml"},
            "volume": {"size": [VOXELS] * 3, "voxel_mm": VOXEL_MM},
        }
        (folder / "scanner.yaml").write_text(yaml.safe_dump(config))
        lps_to_ras = np.diag([-VOXEL_MM, -VOXEL_MM, VOXEL_MM, 1])
        nibabel.Nifti1Image(rtk_peer.in_our_axes(volume).T, lps_to_ras).to_filename(folder / "head.nii")
        command = [conestream, "project", "scanner.yaml", "head.nii", "--center", "-o", "views"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return np.stack([tifffile.imread(path) for path in sorted((folder / "views").iterdir())])


def main() -> None:
    options = program.argument_parser(__doc__).parse_args()
    conestream = str(Path(options.program).resolve()) if "/" in options.program else options.program
    volume = head()
    program.print_header("Orbit", "Difference in % of the peak, rms", "At most")
    for name, rest in ORBITS.items():
        geometry = rtk.ThreeDCircularProjectionGeometry.New()
        for view in range(VIEWS):
            distances = rtk_peer.SOURCE_TO_AXIS_MM, rtk_peer.SOURCE_TO_DETECTOR_MM
            geometry.AddProjection(*distances, view * STEP_DEG, *rest(view))
        expected = theirs(volume, geometry)
        difference = 100 * np.abs(ours(conestream, volume, geometry) - expected) / expected.max()
        program.print_row(name, f"{np.sqrt(np.mean(difference**2)):.5f}", f"{difference.max():.4f}")


if __name__ == "__main__":
    main()
