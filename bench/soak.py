"""Runs `conestream serve` hard: many scans for its memory, fast ones for its journal, or ones that meet a refinement.

    python3 bench/soak.py scans --program build/release/conestream
    python3 bench/soak.py rate --program build/release/conestream --folder /data
    python3 bench/soak.py refine --program build/release/conestream

It prints JSON. The status is 1 if memory grows, or if a scan is not as it should be.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import zmq

CARM = Path(__file__).resolve().parent.parent / "config/carm.yaml"
CARM_VIEWS, CARM_SHAPE = 496, (960, 1248)
DARK, FLAT = 1000, 41000
MOST_GROWTH_MB = 16
BEAM = "beam: {kv: 110, filtration: {Al: 3}, scatter: 0.25}\nrefine: {iterate: true}\n"


def wait_for(condition: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + 120
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("the service does not answer")
        time.sleep(0.002)
    return result


def shadows_of_a_ball(views: int, rows: int, columns: int) -> np.ndarray:
    """Each has its own noise, or the service would take the detector for frozen."""
    down, across = np.ogrid[:rows, :columns]
    depth = np.sqrt(np.maximum(1 - ((down - rows / 2) ** 2 + (across - columns / 2) ** 2) / (0.4 * rows) ** 2, 0))
    mean = (DARK + (FLAT - DARK) * np.exp(-3 * depth)).astype(np.uint16) - 100
    noise = np.random.default_rng(1).integers(0, 201, views + mean.size, np.uint16)
    return np.stack([mean + noise[view : view + mean.size].reshape(mean.shape) for view in range(views)])


class Service:
    def __init__(self, process: subprocess.Popen, folder: Path, push: zmq.Socket) -> None:
        self.process, self.folder, self.output, self.push = process, folder, folder / "scans", push
        push.connect(self.logged(r"frames on (\S+)"))
        self.url = self.logged(r"viewer is at (\S+)")

    def logged(self, pattern: str) -> str:
        def search() -> re.Match | None:
            log = (self.folder / "log").read_text()
            if self.process.poll() is not None:
                sys.exit(log)
            return re.search(pattern, log)

        return wait_for(search)[1]

    def api(self, path: str, body: bytes | None = None) -> Any:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{self.url}api/{path}", body) as reply:
            return json.load(reply)

    def control(self, what: str, scan: str) -> None:
        self.push.send_json({"htype": f"conestream-{what}-1.0", "scan": scan})

    def frame(self, scan: str, view: int, pixels: np.ndarray) -> None:
        header = {"htype": "array-1.0", "type": "uint16", "shape": pixels.shape, "frame": view, "scan": scan}
        self.push.send_multipart([json.dumps(header).encode(), pixels], copy=False)

    def take_report(self, scan: str) -> dict:
        path = self.output / scan / "report.json"
        wait_for(path.exists)
        return json.loads(path.read_text())

    def memory_mb(self) -> dict[str, float]:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        memory = {"host": int(status.split("VmRSS:")[1].split()[0]) / 1024}
        if self.api("state")["backend"] == "cuda":
            query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
            memory["gpu"] = sum(map(float, subprocess.check_output(query, text=True).split()))
        return memory


@contextmanager
def serve(arguments: argparse.Namespace, config: str, *more: str) -> Iterator[Service]:
    with tempfile.TemporaryDirectory(dir=arguments.folder) as name, zmq.Context() as context:
        folder = Path(name)
        (folder / "scanner.yaml").write_text(config)
        words = [arguments.program, "serve", folder / "scanner.yaml", "--backend", arguments.backend, *more]
        words += ["--listen", "tcp://127.0.0.1:*", "--output", folder / "scans", "--http", "0"]
        with open(folder / "log", "w") as log, context.socket(zmq.PUSH) as push:
            push.linger, push.sndhwm, push.sndtimeo = 0, 8, 120_000
            process = subprocess.Popen(words, stderr=log)
            try:
                yield Service(process, folder, push)
            finally:
                process.kill()
                process.wait()


def small_config(side: int, views: int) -> str:
    detector = {"columns": 2 * side, "rows": side, "pixel_mm": 200 / side, "dark": DARK, "flat": FLAT}
    orbit = {"source_to_axis_mm": 800, "source_to_detector_mm": 1200, "views": views, "step_deg": 360 / views}
    return json.dumps({"detector": detector, "geometry": orbit, "volume": {"size": [side] * 3, "voxel_mm": 120 / side}})


def run_scan(service: Service, number: int, views: int, frames: np.ndarray) -> tuple[str, str]:
    """Every fifth is aborted, and every fifth loses a frame. Returns its name, and how it should end."""
    scan, ending = f"scan-{number}", {1: "abort", 3: "end_message"}.get(number % 5, "all_views")
    service.control("start", scan)
    for view in range(views):
        if view == views // 2 and ending == "abort":
            live = wait_for(lambda: (live := service.api("state")["live"]) and live["scan"] == scan and live)
            service.api(f"live/{live['number']}/abort", b"")
        if view != 7 or ending != "end_message":
            service.frame(scan, view, frames[view])
    service.control("end", scan)
    return scan, ending


def soak_scans(arguments: argparse.Namespace) -> tuple[dict, bool]:
    views = 48
    frames = shadows_of_a_ball(views, arguments.side, 2 * arguments.side)
    samples, wrong, began = [], 0, time.monotonic()
    with serve(arguments, small_config(arguments.side, views)) as service:
        for first in range(0, arguments.scans, 25):
            sent = [run_scan(service, number, views, frames) for number in range(first, first + 25)]
            wrong += sum(service.take_report(scan)["ended_by"] != ending for scan, ending in sent)
            samples.append(service.memory_mb())
            for scan, _ in sent[:-1]:
                shutil.rmtree(service.output / scan)
    result: dict = {"scans": 25 * len(samples), "wrong": wrong, "seconds": round(time.monotonic() - began, 1)}
    quarter = len(samples) // 4  # The first is for warming up.
    for kind in samples[0]:
        series = [round(sample[kind], 1) for sample in samples]
        growth = statistics.median(series[-quarter:]) - statistics.median(series[quarter : 2 * quarter])
        result[kind] = {"growth_mb": round(growth, 1), "every_25_scans_mb": series}
    return result, wrong == 0 and all(result[kind]["growth_mb"] < MOST_GROWTH_MB for kind in samples[0])


def disk_rate_gb_per_s(folder: Path, frames: np.ndarray) -> float:
    """Of one scan's bytes, written in order and flushed once."""
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        began = time.monotonic()
        for frame in frames:
            file.write(frame.data)
        os.fdatasync(file.fileno())
        return round(frames.nbytes / (time.monotonic() - began) / 1e9, 2)


def send_scan(service: Service, scan: str, frames: np.ndarray, frames_per_s: float) -> float:
    """Returns the seconds from its first frame to its last."""
    service.control("start", scan)
    began = time.monotonic()
    for view in range(CARM_VIEWS):
        time.sleep(max(began + view / frames_per_s - time.monotonic(), 0))
        service.frame(scan, view, frames[view])
    sent = time.monotonic()
    service.control("end", scan)
    return sent - began


def stream_scan(service: Service, scan: str, frames: np.ndarray, frames_per_s: float) -> dict:
    seconds = send_scan(service, scan, frames, frames_per_s)
    sent = time.monotonic()
    report = service.take_report(scan)
    result = {"frames_per_s": round((CARM_VIEWS - 1) / seconds), "report_s": round(time.monotonic() - sent, 2)}
    journal = service.output / scan / "frames.journal"
    result["journal_frames"] = journal.stat().st_size // frames[0].nbytes if journal.exists() else 0
    shutil.rmtree(service.output / scan)
    return result | {key: report[key] for key in ("status", "views_used", "last_frame_ms", "write_errors")}


def soak_rate(arguments: argparse.Namespace) -> tuple[dict, bool]:
    frames = shadows_of_a_ball(CARM_VIEWS, *CARM_SHAPE)
    config = CARM.read_text().replace("512", str(arguments.side))
    result: dict = {
        "stream_gb_per_s": round(arguments.fps * frames[0].nbytes / 1e9, 2),
        "disk_gb_per_s": disk_rate_gb_per_s(arguments.folder, frames),
    }
    for name, more in {"journal_on": [], "journal_off": ["--no-journal"]}.items():
        with serve(arguments, config, *more) as service:
            result[name] = [stream_scan(service, f"scan-{n}", frames, arguments.fps) for n in range(arguments.scans)]
    whole = (scan["status"] == "complete" and scan["journal_frames"] >= CARM_VIEWS for scan in result["journal_on"])
    return result, all(whole)


def scans_in_a_row(arguments: argparse.Namespace, config: str, frames: np.ndarray, is_refined: bool) -> dict:
    """Each scan begins while the refinement of the one before is at work, if there is one."""
    scans = [f"scan-{number}" for number in range(arguments.scans + 1)]
    with serve(arguments, config) as service:
        for scan in scans:
            send_scan(service, scan, frames, arguments.fps)
            wait_for(lambda: service.api("state")["live"] is None)
            if is_refined:
                wait_for(lambda: "paused" not in (service.api("state")["refinements"]["step"] or "paused"))
            time.sleep(0.1)
        reports = [service.take_report(scan) for scan in scans[1:]]
        result = {key: [report[key] for report in reports] for key in ("status", "last_frame_ms", "last_frame_host_ms")}
        if is_refined:
            refined = [service.take_report(f"{scan}/refined") for scan in scans]
            result["status"] += [report["status"] for report in refined]
            result["from_journal"] = [report["from_journal"] for report in refined]
            send_scan(service, "alone", frames, arguments.fps)
            result["refined_last_frame_ms"] = [service.take_report("alone/refined")["last_frame_ms"]]
        return result


def soak_refine(arguments: argparse.Namespace) -> tuple[dict, bool]:
    frames = shadows_of_a_ball(CARM_VIEWS, *CARM_SHAPE)
    config = CARM.read_text().replace("512", str(arguments.side))
    result = {
        "refine_off": scans_in_a_row(arguments, config + "refine: false\n", frames, False),
        "refine_on": scans_in_a_row(arguments, config + BEAM, frames, True),
    }
    return result, all(status != "failed" for each in result.values() for status in each["status"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    modes = parser.add_subparsers(required=True)
    kinds = [("scans", soak_scans, 500, 64), ("rate", soak_rate, 3, 512), ("refine", soak_refine, 5, 512)]
    for name, run, scans, side in kinds:
        mode = modes.add_parser(name, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
        mode.set_defaults(run=run)
        mode.add_argument("--program", default="build/release/conestream", help="the conestream to run")
        mode.add_argument("--backend", default="auto", help="auto, cpu or cuda")
        mode.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir()), help="on the disk to use")
        mode.add_argument("--scans", type=int, default=scans, help="how many")
        mode.add_argument("--side", type=int, default=side, help="of the volume, in voxels")
        if run is not soak_scans:
            mode.add_argument("--fps", type=float, default=500, help="frames a second")
    arguments = parser.parse_args()
    if arguments.run is soak_scans and arguments.scans < 100:
        parser.error("a trend needs at least 100 scans")
    result, passed = arguments.run(arguments)
    print(json.dumps(result | {"passed": passed}))
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
