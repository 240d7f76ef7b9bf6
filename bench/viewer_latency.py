#!/usr/bin/env python3
"""Measures what the viewer waits for, and what it costs, at the size of the `carm` workload.

    python3 bench/viewer_latency.py build/release/conestream

A second process makes the page's requests, so the times leave out only the browser's drawing. Needs numpy and pyzmq.
"""

import argparse
import http.client
import json
import math
import multiprocessing
import re
import shutil
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import zmq

VIEWS, FLAT, BALL_MM = 496, 40_000, 90
PLANES = {"axial": ((1, 0, 0), (0, 1, 0)), "coronal": ((1, 0, 0), (0, 0, -1)), "sagittal": ((0, 1, 0), (0, 0, -1))}
FIELD_MM = 256
PANE = (612, 428)  # The pixels of each pane on a screen of 1600 by 960.
Sightings = list[tuple[float, int]]  # When all three slices had come, and how many views they held.


def carm(shrink: int) -> dict[str, Any]:
    return {
        "detector": {"columns": 1248 // shrink, "rows": 960 // shrink, "pixel_mm": 0.308 * shrink, "flat": FLAT},
        "geometry": {
            "source_to_axis_mm": 785,
            "source_to_detector_mm": 1200,
            "views": VIEWS,
            "first_deg": 0,
            "step_deg": 200 / (VIEWS - 1),
        },
        "volume": {"size": [512 // shrink] * 3, "voxel_mm": 0.5 * shrink, "water_per_mm": 0.02},
    }


def noisy_frames(detector: dict[str, Any]) -> list[bytes]:
    """A ball of water on the axis looks the same from every side. The noise must differ, or frames count as frozen."""
    v, u = (
        (np.arange(detector[side]) - (detector[side] - 1) / 2) * detector["pixel_mm"] for side in ("rows", "columns")
    )
    off_centre = v[:, None] ** 2 + u**2
    chord = 2 * np.sqrt(np.maximum(BALL_MM**2 - 785**2 * off_centre / (1200**2 + off_centre), 0))
    counts = (FLAT * np.exp(-0.02 * chord)).astype(np.float32).ravel()
    noise = np.random.default_rng(1).standard_normal(counts.size + VIEWS, np.float32)
    spread = np.sqrt(counts)
    return [(counts + spread * noise[view : view + counts.size]).astype(np.uint16).tobytes() for view in range(VIEWS)]


def ask(address: str, path: str, body: dict[str, Any] | None = None) -> http.client.HTTPResponse:
    connection = http.client.HTTPConnection(address, timeout=30)
    connection.request("POST" if body else "GET", f"/api/{path}", json.dumps(body) if body else None)
    return connection.getresponse()


def plane_query(name: str, turn: float = 0, pixel_ratio: int = 1) -> str:
    """What the page asks for when a pane shows the whole volume, with the plane turned about z."""
    rotation = np.array([[math.cos(turn), -math.sin(turn), 0], [math.sin(turn), math.cos(turn), 0], [0, 0, 1]])
    right, down = (",".join(f"{part:.6f}" for part in rotation @ direction) for direction in PLANES[name])
    rows = PANE[1] * pixel_ratio
    columns = round(rows * (abs(math.cos(turn)) + abs(math.sin(turn))))
    return f"center=0,0,0&right={right}&down={down}&pixel_mm={FIELD_MM / rows}&columns={columns}&rows={rows}"


def fetch_picture(address: str, path: str) -> int:
    """Returns how many views a live slice holds, and 0 for anything else."""
    reply = ask(address, f"{path}{'&' if '?' in path else '?'}format=raw")
    content = reply.read()
    assert reply.status in (200, 404), content  # A live scan may have ended meanwhile.
    return int(reply.getheader("X-Views-Done", "0"))


def act_as_page(address: str, parent: Connection) -> None:
    latest: dict[str, Any] = {}
    changed = threading.Event()

    def follow_events() -> None:
        for line in ask(address, "events"):
            if line.startswith(b"data: "):
                latest.update(json.loads(line[6:]))
                changed.set()

    def follow_detector() -> None:
        while True:
            if latest.get("live"):
                fetch_picture(address, "frame")
            time.sleep(0.08)

    for task in (follow_events, follow_detector):
        threading.Thread(target=task, daemon=True).start()
    changed.wait()
    parent.send("ready")
    sightings: Sightings = []
    shown = 0
    with ThreadPoolExecutor(len(PLANES)) as pool:
        while not parent.poll():
            changed.wait(0.1)
            changed.clear()
            if (live := latest["live"]) and live["views_done"] != shown:
                shown = live["views_done"]
                paths = [f"live/{live['number']}/slice?{plane_query(plane)}" for plane in PLANES]
                held = min(pool.map(lambda path: fetch_picture(address, path), paths))
                sightings.append((time.monotonic(), held))
    parent.send(sightings)


@contextmanager
def open_page(address: str) -> Iterator[Sightings]:
    """What it yields is filled when the page closes."""
    ours, theirs = multiprocessing.Pipe()
    page = multiprocessing.get_context("spawn").Process(target=act_as_page, args=(address, theirs), daemon=True)
    page.start()
    theirs.close()
    ours.recv()
    sightings: Sightings = []
    yield sightings
    ours.send("close")
    sightings += ours.recv()
    page.join()


class Scanner:
    def __init__(self, push: zmq.Socket, address: str, output: Path, detector: dict[str, Any]) -> None:
        self.push, self.address, self.output = push, address, output
        self.shape, self.frames, self.scans = [detector["rows"], detector["columns"]], noisy_frames(detector), 0

    def state(self) -> dict[str, Any]:
        return json.load(ask(self.address, "state"))

    def scan(self, frames_per_s: float = float("inf")) -> tuple[list[float], dict[str, Any]]:
        """Returns when each frame was sent, and the report."""
        self.scans += 1
        name = f"scan-{self.scans}"
        header = {"htype": "array-1.0", "type": "uint16", "shape": self.shape, "scan": name}
        began, sent = time.monotonic(), []
        for view in range(VIEWS):
            time.sleep(max(0, began + view / frames_per_s - time.monotonic()))
            sent.append(time.monotonic())
            self.push.send_multipart([json.dumps(header | {"frame": view}).encode(), self.frames[view]], copy=False)
        while (report := self.state()["latest"]) is None or report["scan"] != name:
            time.sleep(0.002)
        report["whole_ms"] = 1000 * (time.monotonic() - began)
        while (state := self.state())["scans_written"] < self.scans:
            assert not state["write_error"], state["write_error"]
            time.sleep(0.02)
        assert report["status"] == "complete", report
        shutil.rmtree(self.output / name)
        return sent, report


def summary(times_ms: list[float]) -> str:
    median, high = np.percentile(times_ms, [50, 95])
    return f"median {median:.1f} ms, 95% within {high:.1f} ms, worst {max(times_ms):.1f} ms"


def measure_frames(scanner: Scanner, frames_per_s: float) -> None:
    with open_page(scanner.address) as sightings:
        sent, report = scanner.scan(frames_per_s)
    delays = []
    for view, at in enumerate(sent):
        with suppress(StopIteration):  # The last few views first show in the finished volume.
            delays.append(1000 * (next(seen for seen, held in sightings if held > view) - at))
    print(f"frame sent to its three slices ({len(delays)} frames at {frames_per_s:g} a second): {summary(delays)}")
    print(f"  slices updated {len(sightings) / (sent[-1] - sent[0]):.1f} times a second")
    print(f"  last frame to volume {report['last_frame_ms']} ms")


def measure_clicks(scanner: Scanner) -> None:
    scan, address, delays = f"scans/scan-{scanner.scans}", scanner.address, []
    with ThreadPoolExecutor(2 * len(PLANES)) as pool:
        for click in range(20):
            began = time.monotonic()
            slices = pool.map(lambda plane: fetch_picture(address, f"{scan}/slice?{plane_query(plane)}"), PLANES)
            request = {"seeds_mm": [[click, 0, 0]], "lower": -500, "upper": 500 + click}
            region = json.load(ask(address, f"{scan}/regions", request))
            paths = [f"regions/{region['id']}/slice?{plane_query(plane)}" for plane in PLANES]
            list(pool.map(lambda path: fetch_picture(address, path), paths))
            list(slices)
            delays.append(1000 * (time.monotonic() - began))
    print(f"click to its three mask slices ({region['voxels']:,} voxels): first {delays[0]:.1f} ms, {summary(delays)}")


def measure_drags(scanner: Scanner) -> None:
    scan, steps = f"scans/scan-{scanner.scans}", range(60)

    def time_steps(name: str, paths_of_steps: list[list[str]]) -> None:
        delays = []
        with ThreadPoolExecutor(len(PLANES)) as pool:
            for paths in paths_of_steps:
                began = time.monotonic()
                list(pool.map(lambda path: fetch_picture(scanner.address, f"{scan}/{path}"), paths))
                delays.append(1000 * (time.monotonic() - began))
        print(f"{name}: {summary(delays)}")

    def turning(pixel_ratio: int, more: str = "") -> list[list[str]]:
        planes = ("coronal", "sagittal")
        return [[f"slice?{plane_query(plane, step / 20, pixel_ratio)}{more}" for plane in planes] for step in steps]

    time_steps("turning two planes", turning(1))
    time_steps("  at twice the pixels each way", turning(2))
    time_steps("  as slabs of 20 mm", turning(1, "&thickness_mm=20&slab=maximum"))
    for preset in ("bone", "metal"):  # The threshold makes the ball of water count as bone.
        query = f"preset={preset}&threshold=-500&elevation=20&zoom=1.6&columns={PANE[0]}&rows={PANE[1]}"
        time_steps(f"turning the 3D view of {preset}", [[f"rendering?{query}&azimuth={3 * step}"] for step in steps])


def measure_cost(scanner: Scanner, deadline: float) -> None:
    alone: list[dict[str, Any]] = []
    watched: list[dict[str, Any]] = []
    while not alone or time.monotonic() < deadline:
        alone.append(scanner.scan()[1])
        with open_page(scanner.address):
            watched.append(scanner.scan()[1])
    for key, label in [
        ("whole_ms", "unpaced scan, first frame to volume"),
        ("last_frame_ms", "  its last frame to volume"),
    ]:
        without, within = (statistics.median(report[key] for report in reports) for reports in (alone, watched))
        print(f"{label}: {without:.1f} ms alone, {within:.1f} ms with a viewer ({within / without - 1:+.1%})")
    print(f"  medians of {len(alone)} pairs; alone, the scans took {summary([each['whole_ms'] for each in alone])}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("--backend", default="cuda")
    parser.add_argument("--fps", type=float, default=60, help="of the scan whose frames are timed")
    parser.add_argument("--shrink", type=int, default=1, help="divides every size, for a CPU")
    parser.add_argument("--seconds", type=float, default=30, help="no pair of scans starts later than this")
    arguments = parser.parse_args()
    deadline, config = time.monotonic() + arguments.seconds, carm(arguments.shrink)
    config["detector"]["values"] = "intensity"
    with tempfile.TemporaryDirectory() as name, zmq.Context() as context, context.socket(zmq.PUSH) as push:
        folder = Path(name)
        (folder / "carm.yaml").write_text(json.dumps(config))
        words = [arguments.program, "serve", folder / "carm.yaml", "--output", folder, "--http", "0"]
        with open(folder / "log", "w") as log:
            service = subprocess.Popen(
                [*words, "--listen", "tcp://127.0.0.1:*", "--backend", arguments.backend], stderr=log
            )
        try:
            while not (found := re.search(r"http://([^/]+)/.*frames on (\S+)", (folder / "log").read_text(), re.S)):
                assert service.poll() is None, (folder / "log").read_text()
                time.sleep(0.05)
            push.linger, push.sndhwm, push.sndtimeo = 0, 8, 30_000
            push.connect(found[2])
            scanner = Scanner(push, found[1], folder, config["detector"])
            print("on", scanner.state()["device"])
            measure_frames(scanner, arguments.fps)
            measure_clicks(scanner)
            measure_drags(scanner)
            measure_cost(scanner, deadline)
        finally:
            service.terminate()
            service.wait()


if __name__ == "__main__":
    main()
