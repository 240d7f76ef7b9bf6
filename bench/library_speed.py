"""Times the Python module beside the C++ library, on the same frames, and prints a table.

cmake --build build/release --target library_speed conestream_python
PYTHONPATH=build/release/python python3 bench/library_speed.py --program build/release/library_speed tiny carm
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
from peers.workload import WATER_PER_MM, Geometry, ball_view

import conestream

FLAT = 40_000
# All but the first are those of `conestream bench`.
WORKLOADS = {
    "tiny": Geometry([64] * 3, 2.4, 90, 360, 64, 64, 3.84, 750, 1200),
    "small": Geometry([256] * 3, 0.6, 180, 360, 256, 256, 0.96, 750, 1200),
    "standard": Geometry([512] * 3, 0.3, 360, 360, 512, 512, 0.48, 750, 1200),
    "carm": Geometry([512] * 3, 0.5, 496, 200, 1248, 960, 0.308, 785, 1200),
}
Times = dict[str, list[float]]


def write_scan(scan: Geometry, config: Path, frames: Path) -> None:
    orbit = {"source_to_axis_mm": scan.source_to_axis_mm, "source_to_detector_mm": scan.source_to_detector_mm}
    settings = {
        "detector": {"columns": scan.columns, "rows": scan.rows, "pixel_mm": scan.pixel_mm, "flat": FLAT},
        "geometry": orbit | {"views": scan.views, "step_deg": scan.arc_deg / scan.views},
        "volume": {"size": scan.size, "voxel_mm": scan.voxel_mm, "water_per_mm": WATER_PER_MM, "mask_outside": False},
    }
    config.write_text(json.dumps(settings))
    counts, random = np.rint(FLAT * np.exp(-ball_view(scan))).astype(np.uint16), np.random.default_rng(1)
    # Frames without noise of their own would be examined for a frozen picture, which takes milliseconds.
    with frames.open("wb") as file:
        for _ in range(scan.views):
            file.write((counts + random.integers(0, 50, counts.shape, np.uint16)).tobytes())


def time_cpp(times: Times, program: str, config: Path, frames: Path, backend: str, repeats: int) -> None:
    output = subprocess.check_output([program, str(config), str(frames), backend, str(repeats)], text=True)
    for name, *runs in map(str.split, output.splitlines()):
        times[name] += map(float, runs)


def time_python(times: Times, config: Path, frames: Path, backend: conestream.Backend, repeats: int) -> None:
    def measure(name: str, work: Callable[[], object]) -> None:
        work()
        for _ in range(repeats):
            start = time.perf_counter()
            work()
            times[name].append(1000 * (time.perf_counter() - start))

    def stream(copy: bool) -> None:
        live.begin()
        for view, frame in enumerate(stack):
            live.push(view, frame, copy=copy)
        live.finish()

    stored, live = conestream.Session(config, backend, live=False), conestream.Session(config, backend)
    # NumPy's own allocator would put the frames on huge pages, which those in C++ are not.
    stack = np.frombuffer(frames.read_bytes(), np.uint16).reshape(live.config.frames_shape)
    measure("reconstruct", lambda: stored.reconstruct(stack))
    measure("push", lambda: stream(copy=True))
    measure("lend", lambda: stream(copy=False))
    result, middle = stored.reconstruct(stack), [side // 2 for side in live.config.volume_shape]
    measure("grow", lambda: result.grow(middle, lower=-500))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workloads", nargs="+", choices=WORKLOADS)
    parser.add_argument("--program", default="library_speed", help="the C++ half")
    parser.add_argument("--backend", choices=("cpu", "cuda"), default="cuda")
    parser.add_argument("--rounds", type=int, default=3, help="in each, one language and then the other")
    parser.add_argument("--repeats", type=int, default=7, help="of each measure in a round")
    options = parser.parse_args()
    print("| Workload | Measure | C++, ms | Python, ms | Added |\n|---|---|---:|---:|---:|")
    for name in options.workloads:
        cpp: Times = defaultdict(list)
        python: Times = defaultdict(list)
        with tempfile.TemporaryDirectory() as folder:
            config, frames = Path(folder, "scanner.yaml"), Path(folder, "frames.raw")
            write_scan(WORKLOADS[name], config, frames)
            for _ in range(options.rounds):
                time_cpp(cpp, options.program, config, frames, options.backend, options.repeats)
                time_python(python, config, frames, options.backend, options.repeats)
        for measure in cpp:
            base = statistics.median(cpp[measure])
            ours = statistics.median(python[measure]) if measure in python else None
            beside = f"{ours:.3f} | {ours / base - 1:+.0%}" if ours else "|"
            print(f"| {name} | {measure} | {base:.3f} | {beside} |", flush=True)


if __name__ == "__main__":
    main()
