"""A running `conestream serve`, and a scanner that shares no code with it."""

import json
import os
import re
import subprocess
import time
import urllib.error
import urllib.request
from contextlib import contextmanager

import numpy as np
import yaml
import zmq

VIEWS, COLUMNS, ROWS, PIXEL, TO_AXIS, TO_DETECTOR = 90, 128, 96, 1.5, 500.0, 750.0
BEAD_AT, BEAD_RADIUS = (16.0, -10.0, 8.0), 12.0  # 1000 HU, in a ball of water.
SPHERES = [((0.0, 0.0, 0.0), 40.0, 0.02), (BEAD_AT, BEAD_RADIUS, 0.02)]
BEAD_MILLILITRES = 4 / 3 * np.pi * BEAD_RADIUS**3 / 1000
ROUNDING_HU = 2  # On a GPU, half precision rounds partial sums by the batch.
CONFIG = {
    "detector": {"columns": COLUMNS, "rows": ROWS, "pixel_mm": PIXEL, "values": "line_integrals"},
    "geometry": {
        "source_to_axis_mm": TO_AXIS,
        "source_to_detector_mm": TO_DETECTOR,
        "views": VIEWS,
        "first_deg": 0,
        "step_deg": 360 / VIEWS,
    },
    "volume": {"size": [80, 72, 64], "voxel_mm": 1.25, "water_per_mm": 0.02},
    "stream": {"idle_timeout_s": 60},
}


def project(view):
    angle = 2 * np.pi * view / VIEWS
    toward, u = np.array([-np.sin(angle), np.cos(angle), 0]), np.array([np.cos(angle), np.sin(angle), 0])
    down, across = np.meshgrid(*[(np.arange(n) - (n - 1) / 2) * PIXEL for n in (ROWS, COLUMNS)], indexing="ij")
    rays = TO_DETECTOR * toward + across[..., None] * u + down[..., None] * np.array([0, 0, -1])
    rays /= np.linalg.norm(rays, axis=2, keepdims=True)
    frame = np.zeros((ROWS, COLUMNS), np.float32)
    for center, radius, per_mm in SPHERES:
        to_center = center + TO_AXIS * toward
        frame += 2 * per_mm * np.sqrt(np.maximum(radius**2 - to_center @ to_center + (rays @ to_center) ** 2, 0))
    return frame


FRAMES = np.array([project(view) for view in range(VIEWS)])


def command(*words):
    backend = os.environ.get("CONESTREAM_TEST_BACKEND")
    choice = ["--backend", backend] if backend and words[0] in ("serve", "demo") else []
    return [os.environ["CONESTREAM"], *map(str, words), *choice]


def run(*words):
    return subprocess.run(command(*words), capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=120)


def write_config(path, **sections):
    path.write_text(yaml.safe_dump(CONFIG | sections))
    return path


def wait_for(condition, seconds=60, pause=0.02):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return result


class Service:
    def __init__(self, process, folder, push):
        self.process, self.folder, self.output, self.push = process, folder, folder / "scans", push
        self.endpoint = self.logged(r"frames on (\S+)")
        self.url = self.logged(r"viewer is at (\S+)")
        push.connect(self.endpoint)

    def logged(self, pattern):
        def search():
            log = (self.folder / "log").read_text()
            assert self.process.poll() is None, log
            return re.search(pattern, log)

        return wait_for(search)[1]

    def control(self, what, scan, **more):
        self.push.send_json({"htype": f"conestream-{what}-1.0", "scan": scan} | more)

    def views(self, scan, views=range(VIEWS), **more):
        for view in views:
            header = {"htype": "array-1.0", "type": "float32", "shape": [ROWS, COLUMNS], "frame": view, "scan": scan}
            self.push.send_multipart([json.dumps(header | more).encode(), FRAMES[view]])

    def scan(self, scan, views=range(VIEWS), **start):
        self.control("start", scan, **start)
        self.views(scan, views)
        self.control("end", scan)
        return self.report(scan)

    def report(self, scan):
        path = self.output / scan / "report.json"
        wait_for(path.exists)
        return json.loads(path.read_text())

    def request(self, path, body=None, headers=None, method=None):
        """The status, headers and body of a GET or, where there is a body, a POST."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            reply = opener.open(urllib.request.Request(self.url + path, data, headers or {}, method=method), timeout=60)
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            return reply.status, reply.headers, reply.read()

    def api(self, path, body=None, method=None):
        status, _, text = self.request(f"api/{path}", body, method=method)
        assert status < 300, text
        return json.loads(text)

    def picture(self, path, query=""):
        status, headers, pixels = self.request(f"api/{path}?format=raw&{query}")
        assert status == 200, pixels
        return np.frombuffer(pixels, headers["X-Type"]).reshape(int(headers["X-Rows"]), int(headers["X-Columns"]))

    def live(self, views_done):
        return wait_for(lambda: (live := self.api("state")["live"]) and live["views_done"] == views_done and live)


@contextmanager
def serve(folder, *more, listen="tcp://127.0.0.1:*", preexec_fn=None, **sections):
    config = write_config(folder / "scanner.yaml", **sections)
    words = command(
        "serve", config, *more, *["--listen", listen] * bool(listen), "--output", folder / "scans", "--http", 0
    )
    with open(folder / "log", "w") as log, zmq.Context() as context, context.socket(zmq.PUSH) as push:
        push.linger, push.sndtimeo = 0, 60_000
        process = subprocess.Popen(words, stderr=log, preexec_fn=preexec_fn)
        try:
            yield Service(process, folder, push)
        finally:
            process.kill()
            process.wait()
