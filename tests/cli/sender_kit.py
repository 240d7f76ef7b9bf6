"""The C library for senders, built alone and installed, and called through ctypes."""

import ctypes
import json
import re
import subprocess
import threading
from contextlib import contextmanager
from ctypes import c_char_p, c_double, c_int, c_int64, c_void_p
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import zmq
from service_kit import CONFIG, FRAMES, VIEWS

ROOT = Path(__file__).resolve().parents[2]
HEADER = (ROOT / "sender/include/conestream/sender.h").read_text()
C = SimpleNamespace(**{name: int(value) for name, value in re.findall(r"CONESTREAM_(\w+) = (\d+)", HEADER)})
LONG_MS = 60_000
Release = ctypes.CFUNCTYPE(None, c_void_p, c_void_p)
TYPES = {"void": None, "int": c_int, "int64_t": c_int64, "double": c_double, "const char*": c_char_p}
DARK, FLAT, ALL = 5, 120, range(VIEWS)  # Every pixel type holds these.
COUNTS = np.round(DARK + (FLAT - DARK) * np.exp(-FRAMES)).astype(np.uint16)
UNCALIBRATED = CONFIG["detector"] | {"values": "intensity"}
DETECTOR = UNCALIBRATED | {"dark": DARK, "flat": FLAT}


def calibrate(sender):
    for kind, level in [(C.DARK, DARK), (C.FLAT, FLAT)]:
        assert sender.send(0, np.full_like(COUNTS[0], level), kind) == C.OK


def install(folder):
    """Returns the prefix."""
    for words in [
        ["-S", ROOT / "sender", "-B", folder, "-G", "Ninja", "-DCMAKE_INSTALL_LIBDIR=lib"],
        ["--build", folder],
        ["--install", folder, "--prefix", folder / "prefix", "--component", "sender-runtime"],
        ["--install", folder, "--prefix", folder / "prefix", "--component", "sender-development"],
    ]:
        subprocess.run(["cmake", *words], check=True)
    return folder / "prefix"


def load(prefix):
    """With the types that the header declares, so every function there must be exported."""
    library = ctypes.CDLL(prefix / "lib/libconestream-sender.so.0")
    for result, name, parameters in re.findall(r"^CONESTREAM_SENDER_API (.+) (\w+)\(([^)]*)\);", HEADER, re.M):
        function = getattr(library, name)
        function.restype = TYPES.get(result, c_void_p)
        function.argtypes = [TYPES.get(" ".join(each.split()[:-1]), c_void_p) for each in parameters.split(",")]
    return library


class Sender:
    """Its methods are the library's functions."""

    def __init__(self, library, frames, requests=None):
        self.library = library
        self.handle = library.conestream_sender_open(frames.encode(), requests and requests.encode())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def __getattr__(self, name):
        def call(*arguments):
            function = getattr(self.library, f"conestream_sender_{name}")
            result = function(self.handle, *[each.encode() if isinstance(each, str) else each for each in arguments])
            return result.decode() if isinstance(result, bytes) else result

        return call

    def begin(self, name, timeout_ms=LONG_MS, **fields):
        assert self.new_scan(name) == C.OK, self.message()
        for key, value in fields.items():
            assert self.describe(key, value) == C.OK, self.message()
        return self.start(timeout_ms)

    def send(self, index, pixels, kind=C.PROJECTION, angle_deg=np.nan, dose=np.nan, timeout_ms=LONG_MS):
        layout = getattr(C, pixels.dtype.name.upper()), *pixels.shape[::-1], pixels.strides[0]
        return self.frame(kind, index, pixels.ctypes.data, *layout, angle_deg, dose, timeout_ms)

    def views(self, frames, views, **more):
        for view in views:
            assert self.send(view, frames[view], **more) == C.OK, self.message()

    def finish(self):
        assert self.end(LONG_MS) == C.OK, self.message()
        return self.result(LONG_MS)

    def says(self, status, expected, words):
        assert (status, words in self.message()) == (expected, True), (status, self.message())


@contextmanager
def mock_service(folder, answer):
    """Yields its endpoint and its socket for frames. `answer` turns a request's path into the parts of a reply."""
    endpoint, stop = f"ipc://{folder}/mock", threading.Event()

    def reply():
        while not stop.is_set():
            if requests.poll(10):
                requests.send_multipart(answer(json.loads(requests.recv())["path"]))

    with zmq.Context() as context, context.socket(zmq.PULL) as frames, context.socket(zmq.REP) as requests:
        frames.rcvtimeo, requests.linger = LONG_MS, 0
        frames.bind(endpoint)
        requests.bind(endpoint + ".req")
        thread = threading.Thread(target=reply)
        thread.start()
        try:
            yield endpoint, frames
        finally:
            stop.set()
            thread.join()
