"""Times the commands that people wait on, from start to exit, beside the input and output that they cannot avoid.

    python bench/commands.py --program build/release/conestream

Files are in the page cache, and each figure is the best of a few runs. Needs numpy, nibabel, PyYAML and Pillow.
"""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

from PIL import Image
from program import argument_parser, print_header, print_row

CONFIG = Path(__file__).resolve().parent.parent / "config/carm.yaml"


def save_as_png(tiff: Path) -> None:
    Image.open(tiff).save(tiff.parent.parent / "png" / f"{tiff.stem}.png", compress_level=1)


def read_all(folder: Path) -> None:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda file: len(file.read_bytes()), folder.iterdir()))


class Timer:
    def __init__(self, program: str, output: Path, repeats: int) -> None:
        self.program, self.output, self.repeats = program, output, repeats

    def action(self, label: str, action: Callable[[], object]) -> None:
        seconds = []
        for _ in range(self.repeats):
            shutil.rmtree(self.output, ignore_errors=True)
            self.output.mkdir()
            start = time.perf_counter()
            action()
            seconds.append(time.perf_counter() - start)
        print_row(label, f"{min(seconds):.2f}")

    def command(self, label: str, *words: object) -> None:
        self.action(label, lambda: subprocess.run([self.program, *map(str, words)], check=True, capture_output=True))


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--config", type=Path, default=CONFIG, help="a scanner with volume.water_per_mm")
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scan, output = Path(name) / "scan", Path(name) / "output"
        subprocess.run([arguments.program, "simulate", arguments.config, "-o", scan], check=True, capture_output=True)
        config, tiffs, pngs, volume = next(scan.glob("*.yaml")), scan / "frames", scan / "png", scan / "volume.nii"
        pngs.mkdir()
        with ProcessPoolExecutor() as pool:
            list(pool.map(save_as_png, tiffs.iterdir()))

        timer = Timer(arguments.program, output, arguments.repeats)
        print_header("Command", "Seconds")
        timer.command("`--version`", "--version")
        timer.command("`inspect CONFIG`, which starts the back end", "inspect", config)
        for suffix in (".nii.gz", ".nrrd", ".mha", ".nii"):
            timer.command(
                f"`reconstruct` from TIFF to `{suffix}`", "reconstruct", config, tiffs, "-o", output / f"v{suffix}"
            )
        (output / "v.nii").rename(volume)
        timer.command("`reconstruct` from PNG to `.nii`", "reconstruct", config, pngs, "-o", output / "v.nii")
        dicom = ("--dicom", output / "dicom", "--patient-position", "HFS")
        timer.command(
            "`reconstruct` from TIFF to `.nii` and DICOM", "reconstruct", config, tiffs, "-o", output / "v.nii", *dicom
        )
        timer.command(
            "`segment` the air",
            "segment",
            volume,
            "--seed=0,0,0",
            "--lower=-1100",
            "--upper=-500",
            "-o",
            output / "m.nii",
        )
        timer.action("Reading the TIFF files", lambda: read_all(tiffs))
        timer.action("Reading the volume", volume.read_bytes)
        voxels = volume.read_bytes()
        timer.action("Writing the volume", lambda: (output / "v.nii").write_bytes(voxels))


if __name__ == "__main__":
    main()
