"""Times the commands that people wait on, from start to exit, beside their floors.

    python bench/commands.py --program build/release/conestream

A floor is the program's start-up, plus a plain read of the command's input on all cores, plus a plain write of its
output. It leaves out the kernels. Files are in the page cache, and each figure is the best of a few runs.

Needs numpy alone, so that it runs on a bare GPU host, and 7 GB of temporary files.
"""

import argparse
import os
import resource
import shutil
import struct
import subprocess
import tempfile
import threading
import time
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

CONFIG = Path(__file__).resolve().parent.parent / "config/carm.yaml"
CORES = len(os.sched_getaffinity(0))
PIECE_BYTES = 1 << 21
VOLUME_SUFFIXES = (".nii", ".nii.gz", ".nrrd", ".mha")


def read_simulated_tiff(path: Path) -> np.ndarray:
    """The simulator writes uint16 in one plain strip."""
    content = path.read_bytes()
    (directory,) = struct.unpack_from("<I", content, 4)
    (count,) = struct.unpack_from("<H", content, directory)
    tags = {tag: value for tag, _, _, value in struct.iter_unpack("<HHII", content[directory + 2 :][: 12 * count])}
    columns, rows, start = tags[256], tags[257], tags[273]
    return np.frombuffer(content, "<u2", columns * rows, start).reshape(rows, columns)


def encode_png(pixels: np.ndarray) -> bytes:
    """Encoders choose a filter for each row. These rows take Sub, Up, Average and Paeth in turn."""
    padded = np.pad(pixels.astype(">u2").view(np.uint8), [(1, 0), (2, 0)]).astype(np.int16)
    lines = np.empty((len(pixels), padded.shape[1] - 1), np.uint8)
    for first in range(4):
        own, above = padded[1:][first::4], padded[:-1][first::4]
        left, up, corner = own[:, :-2], above[:, 2:], above[:, :-2]
        if first == 3:
            neighbours = np.stack([left, up, corner])
            predicted = np.choose(np.abs(left + up - corner - neighbours).argmin(axis=0), neighbours)
        else:
            predicted = (left, up, (left + up) // 2)[first]
        lines[first::4, 0], lines[first::4, 1:] = first + 1, (own[:, 2:] - predicted) & 0xFF
    header = struct.pack(">IIB4x", *pixels.shape[::-1], 16)
    chunks = b"IHDR" + header, b"IDAT" + zlib.compress(lines.tobytes(), 1), b"IEND"
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def copy_as_png(tiffs: Path, pngs: Path) -> None:
    def convert(tiff: Path) -> None:
        (pngs / f"{tiff.stem}.png").write_bytes(encode_png(read_simulated_tiff(tiff)))

    pngs.mkdir()
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(convert, tiffs.iterdir()))


def files_in(*paths: Path) -> list[Path]:
    return [file for path in paths for file in (path, *path.rglob("*")) if file.is_file()]


def seconds_of(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def read_seconds(files: list[Path]) -> float:
    own = threading.local()

    def read(piece: tuple[Path, int]) -> None:
        if not hasattr(own, "buffer"):
            own.buffer = bytearray(PIECE_BYTES)
        with piece[0].open("rb", buffering=0) as file:
            os.preadv(file.fileno(), [own.buffer], piece[1])

    pieces = [(file, at) for file in files for at in range(0, file.stat().st_size, PIECE_BYTES)]
    with ThreadPoolExecutor(CORES) as pool:
        return min(seconds_of(lambda: list(pool.map(read, pieces))) for _ in range(2))


def rewrite_seconds(files: list[Path]) -> float:
    """Each file has one thread, as a file system lets only one write into it."""
    contents = [file.read_bytes() for file in files]
    for file in files:
        file.unlink()
    with ThreadPoolExecutor(CORES) as pool:
        return seconds_of(lambda: list(pool.map(Path.write_bytes, files, contents)))


class Bench:
    def __init__(self, program: str, config: Path, folder: Path, repeats: int) -> None:
        self.program, self.config, self.folder, self.repeats = program, config, folder, repeats
        self.output = folder / "output"

    def run(self, *words: object) -> None:
        done = subprocess.run([self.program, *map(str, words)], capture_output=True, text=True)
        if done.returncode != 0:
            raise SystemExit(done.stderr)

    def simulate(self, *words: object) -> Path:
        """Replaces the scan before."""
        self.run("simulate", self.config, "-o", self.folder / "scan", *words)
        return self.folder / "scan"

    def once(self, words: tuple[object, ...]) -> tuple[float, float]:
        """Seconds on the clock, and of CPU time."""
        shutil.rmtree(self.output, ignore_errors=True)
        self.output.mkdir()
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        seconds = seconds_of(lambda: self.run(*words))
        return seconds, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    def start_up(self, label: str, *words: object) -> float:
        seconds, cpu = min(self.once(words) for _ in range(self.repeats + 1))
        print(f"| {label} | {seconds:.2f} | {cpu:.2f} | | | | |", flush=True)
        return seconds

    def row(self, label: str, start_up: float, inputs: list[Path], *words: object) -> None:
        seconds, cpu = min(self.once(words) for _ in range(self.repeats))
        floor = start_up, read_seconds(files_in(*inputs)), rewrite_seconds(files_in(self.output))
        figures = " | ".join(f"{figure:.2f}" for figure in (seconds, cpu, *floor))
        print(f"| {label} | {figures} | {seconds / sum(floor):.1f}x |", flush=True)

    def keep(self, name: str) -> Path:
        return (self.output / name).rename(self.folder / name)


def time_reconstructions(bench: Bench, scan: Path, start_up: float) -> dict[str, Path]:
    """Returns the volumes by format."""

    def reconstruct(label: str, frames: Path, suffix: str, *more: object) -> None:
        words = scan / "scanner.yaml", frames, "-o", bench.output / f"v{suffix}", "--quick", *more
        bench.row(f"`reconstruct` from {label}", start_up, [frames], "reconstruct", *words)

    volumes = {}
    for suffix in VOLUME_SUFFIXES:
        reconstruct(f"TIFF to `{suffix}`", scan / "frames", suffix)
        volumes[f"`{suffix}`"] = bench.keep(f"v{suffix}")
    dicom = "--dicom", bench.output / "dicom", "--patient-position", "HFS"
    reconstruct("TIFF to `.nii` and DICOM", scan / "frames", ".nii", *dicom)
    volumes["DICOM"] = bench.keep("dicom")
    copy_as_png(scan / "frames", bench.folder / "png")
    reconstruct("PNG to `.nii`", bench.folder / "png", ".nii")
    return volumes


def time_segmentations(bench: Bench, volumes: dict[str, Path], start_up: float) -> None:
    for label, volume in volumes.items():
        mask = bench.output / ("m.nii.gz" if volume.is_dir() else volume.name)
        air = "--seed=0,0,0", "--upper=-500"
        bench.row(f"`segment` on {label}", start_up, [volume], "segment", volume, *air, "-o", mask)


def time_calibrations(bench: Bench, chest: Path, start_up: float) -> None:
    def calibrate(tool: str, scan: Path, *more: object) -> None:
        words = scan / "scanner.yaml", scan / "frames", "-o", bench.output / "fitted.yaml", *more
        bench.row(f"`calibrate {tool}`", start_up, [scan / "frames"], "calibrate", tool, *words)

    darks, flats = chest / "darks", chest / "flats"
    words = "--darks", darks, "--flats", flats, "-o", bench.output
    bench.row("`calibrate detector`", start_up, [darks, flats], "calibrate", "detector", *words)
    calibrate("axis", chest)
    beads = bench.simulate("--phantom", "beads")
    calibrate("beads", beads, "--phantom", beads / "beads.csv")
    calibrate("water", bench.simulate("--phantom", "water", "--spectrum"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--program", default="conestream", help="the conestream program")
    parser.add_argument("--config", type=Path, default=CONFIG, help="a scanner with volume.water_per_mm")
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        bench = Bench(options.program, options.config, Path(name), options.repeats)
        chest = bench.simulate("--series", 32)
        print("| Command | Seconds | CPU seconds | Start-up | Reading | Writing | Over the floor |")
        print("|---|" + "---:|" * 6)
        loading = bench.start_up("`--help`", "--help")
        with_backend = bench.start_up("`inspect CONFIG`, which starts the back end", "inspect", options.config)
        time_segmentations(bench, time_reconstructions(bench, chest, with_backend), loading)
        time_calibrations(bench, chest, loading)


if __name__ == "__main__":
    main()
