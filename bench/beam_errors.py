"""Measures what a wrong kV or a wrong share of scatter costs a refined volume. Needs numpy, scipy, nibabel and PyYAML.

SCAN is a folder with scanner.yaml, frames and truth.nii, such as `conestream simulate --truth` makes. Its configuration
must give Hounsfield units, and have the right beam as kv, filtration and scatter.
"""

from pathlib import Path

import nibabel
import numpy as np
import yaml
from program import argument_parser, centered, print_header, print_row, reconstruct
from scipy import ndimage

RADIUS_MM, HALF_HEIGHT_MM, SMOOTHING_MM = 110, 55, 3


def shading(volume: np.ndarray, truth: np.ndarray, voxel_mm: float) -> list[str]:
    """The mean size of the error in soft tissue and in bone, after noise and fine streaks are smoothed away."""
    z, y, x = np.meshgrid(*(centered(count, voxel_mm) for count in truth.shape), indexing="ij", sparse=True)
    inside = (np.hypot(x, y) < RADIUS_MM) & (abs(z) < HALF_HEIGHT_MM)
    sums, weights = (ndimage.gaussian_filter(inside * part, SMOOTHING_MM / voxel_mm) for part in (volume - truth, 1.0))
    return [
        f"{abs(sums[part] / weights[part]).mean():.0f}"
        for part in (inside & (abs(truth) < 150), inside & (truth > 250))
    ]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("scan", type=Path, metavar="SCAN")
    arguments = parser.parse_args()
    scan = arguments.scan.resolve()
    config = yaml.safe_load((scan / "scanner.yaml").read_text())
    for key in ("dark", "flat", "bad_pixels"):
        if isinstance(config["detector"].get(key), str):
            config["detector"][key] = str(scan / config["detector"][key])
    truth = np.asarray(nibabel.Nifti1Image.from_filename(scan / "truth.nii").dataobj).T
    kv, share = config["beam"]["kv"], config["beam"]["scatter"]
    beams = [(kv, share), (kv - 10, share), (kv + 10, share), (kv, 0.8 * share), (kv, 1.2 * share)]
    print_header("kV", "Share", "Soft tissue, HU", "Bone, HU")
    for stated_kv, stated_share in beams:
        if stated_share > 1:
            continue
        beam = config["beam"] | {"kv": stated_kv, "scatter": stated_share}
        volume = reconstruct(arguments.program, config | {"beam": beam}, scan / "frames")
        print_row(f"{stated_kv:g}", f"{stated_share:g}", *shading(volume, truth, config["volume"]["voxel_mm"]))


if __name__ == "__main__":
    main()
