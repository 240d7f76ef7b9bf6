"""Compares conestream with RTK's FDK, on RTK's own scans of the Shepp-Logan phantom. Prints a Markdown table.

Needs itk-rtk, numpy, scipy, nibabel and PyYAML.
"""

import functools
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import program
import rtk_peer
from rtk_peer import PIXEL_MM, PIXELS, VOXEL_MM, VOXELS, WATER_PER_MM, Scan
from scipy import ndimage

SCANS = [
    Scan("full"),
    Scan("short", step_deg=1.125),
    Scan("offset", offset_mm=125),
    Scan("tilted", out_of_plane_deg=4, in_plane_deg=3),
]
WINDOWS = ["ram-lak", "hann"]
REGION_RADIUS_MM = 100  # Holds the whole head, and lies within the field of view of every scan.
BRAIN = 1.02 * WATER_PER_MM
HU = 1000 / WATER_PER_MM


class Measures:
    def __init__(self, truth: np.ndarray) -> None:
        self.truth = truth
        z, y, x = np.ix_(*[program.centered(VOXELS, VOXEL_MM)] * 3)
        self.region = x**2 + y**2 + z**2 <= REGION_RADIUS_MM**2
        self.plain_brain = ndimage.minimum_filter(HU * np.abs(truth - BRAIN) < 0.1, size=7)
        fz, fy, fx = np.ix_(*[np.fft.fftfreq(VOXELS)] * 3)
        self.shell = np.abs(np.sqrt(fx**2 + fy**2 + fz**2) - 0.25) < 0.01
        self.voxel_response = (np.sinc(fx) * np.sinc(fy) * np.sinc(fz))[self.shell]
        self.true_spectrum = self.spectrum(truth)

    def spectrum(self, volume: np.ndarray) -> np.ndarray:
        return np.fft.fftn(volume * self.region)[self.shell]

    def error_hu(self, volume: np.ndarray) -> float:
        return HU * float(np.sqrt(np.mean(np.square((volume - self.truth)[self.region], dtype=float))))

    def uniformity_hu(self, volume: np.ndarray) -> float:
        return HU * float(volume[self.plain_brain].std(dtype=float))

    def mtf(self, volume: np.ndarray) -> float:
        """At half the voxels' Nyquist frequency: the gain that best maps the phantom's spectrum to the volume's."""
        phantom = self.true_spectrum / self.voxel_response
        return float(np.vdot(phantom, self.spectrum(volume)).real / np.vdot(phantom, phantom).real)


def cached(file: Path, compute: Callable[[], np.ndarray]) -> np.ndarray:
    if not file.exists():
        np.save(file, compute())
    return np.load(file)


def reconstruct(conestream: str, scan: Scan, folder: Path, window: str) -> np.ndarray:
    config = {
        "detector": {"columns": PIXELS, "rows": PIXELS, "pixel_mm": PIXEL_MM, "values": "line_integrals"},
        "geometry": {"rtk": str(scan.geometry_file(folder))},
        "volume": {"size": [VOXELS] * 3, "voxel_mm": VOXEL_MM, "mask_outside": False},
        "filter": {"window": window},
    }
    return program.reconstruct(conestream, config, scan.frames_file(folder))


def compare(conestream: str, folder: Path) -> None:
    measures = Measures(cached(folder / "truth.npy", rtk_peer.draw_phantom))
    program.print_header("Scan", "Window", "Error", "RTK's", "Uniformity", "RTK's", "MTF", "RTK's")
    for scan in SCANS:
        if not scan.frames_file(folder).exists():
            rtk_peer.write_scan(scan, folder)
        for window in WINDOWS:
            theirs = functools.partial(rtk_peer.reconstruct, scan, folder, window)
            volumes = [
                reconstruct(conestream, scan, folder, window),
                cached(folder / f"{scan.name}-{window}.npy", theirs),
            ]
            program.print_row(
                scan.name,
                window,
                *(f"{measures.error_hu(volume):.3f}" for volume in volumes),
                *(f"{measures.uniformity_hu(volume):.3f}" for volume in volumes),
                *(f"{measures.mtf(volume):.4f}" for volume in volumes),
            )


def main() -> None:
    parser = program.argument_parser(__doc__)
    parser.add_argument("--keep", type=Path, help="keep RTK's scans and volumes in this folder, and use them again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        compare(options.program, folder)


if __name__ == "__main__":
    main()
