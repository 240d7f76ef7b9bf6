"""The calls of the C library for senders: what they take, whom they admit, and what they refuse."""

import ctypes
import json
import locale
import os
import re
import shutil
import subprocess
import sys
import threading
from functools import partial

import numpy as np
import pytest
import zmq.auth
from sender_kit import (
    ALL,
    COUNTS,
    DETECTOR,
    LONG_MS,
    ROOT,
    UNCALIBRATED,
    C,
    Release,
    calibrate,
    mock_service,
)
from service_kit import COLUMNS, FRAMES, ROWS, VIEWS, run, serve, wait_for
from test_local_users import STRANGER, acting_as


def test_the_examples_give_what_reconstruct_does(tmp_path, prefix, check_volume):
    environment = os.environ | {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig", "LD_LIBRARY_PATH": f"{prefix}/lib"}
    output_of = partial(subprocess.check_output, env=environment, cwd=tmp_path, text=True)
    flags = output_of(["pkg-config", "--cflags", "--libs", "conestream-sender"]).split()
    output_of(["cc", "-std=c99", ROOT / "examples/sender/send_raw.c", *flags, "-o", "send_raw"])
    COUNTS.tofile(tmp_path / "frames.raw")
    np.save(tmp_path / "frames.npy", COUNTS)
    before, after = re.search(r"(?s)```python\n(.*?)```", (ROOT / "docs/sender.md").read_text())[1].split(
        "tcp://127.0.0.1:5555"
    )
    with serve(tmp_path, detector=DETECTOR) as service:
        check_volume(output_of(["./send_raw", service.endpoint, "c", str(COLUMNS), str(ROWS), "frames.raw"]).strip())
        check_volume(output_of([sys.executable, "-c", before + service.endpoint + after]).strip())
        assert service.report("c")["patient_position"] == "HFS"


def test_every_type_and_stride_from_a_buffer_that_is_reused(tmp_path, connect, check_volume):
    types = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "float64"]
    with serve(tmp_path, detector=UNCALIBRATED) as service, connect(service.endpoint) as sender:
        sender.says(sender.ready(None, LONG_MS), C.NOT_READY, "there is no flat")
        assert sender.begin("calibration") == C.OK
        calibrate(sender)
        assert (sender.finish(), sender.report(None)) == (C.OK, "")
        assert sender.ready("scanner", LONG_MS) == C.OK
        assert sender.begin("a") == C.OK
        for view in ALL:
            window = np.zeros((ROWS, COLUMNS + view % 3), types[view % 8])[:: 1 if view % 5 else -1, :COLUMNS]
            window[:] = COUNTS[view]
            assert sender.send(view, window, angle_deg=view * 360 / VIEWS) == C.OK
            window[:] = 0
        assert sender.finish() == C.OK
        assert (sender.count(C.VIEWS_USED), sender.count(C.BYTES_KEPT)) == (VIEWS, 0)
        report = service.report("a") | {"folder": str(service.output / "a")}
        assert json.loads(sender.report("")) == report
        address_of = sender.library["conestream_sender_report"]
        address_of.restype = ctypes.c_void_p
        addresses = {key: address_of(ctypes.c_void_p(sender.handle), key.encode()) for key in [*report, ""]}
        for key, value in (report | {"": report}).items():  # All are valid at once.
            text = ctypes.string_at(addresses[key]).decode()
            assert (text if isinstance(value, str) else json.loads(text or "null")) == value
    check_volume(service.output / "a")


def test_lent_frames_are_released_once_whatever_happens(tmp_path, connect):
    released = []
    release = Release(lambda _, context: released.append(context))
    with serve(tmp_path) as service, connect(service.endpoint) as sender:
        for view in range(-1, VIEWS):
            layout = FRAMES[view].ctypes.data, C.FLOAT32, COLUMNS, ROWS
            status = sender.lend_frame(C.PROJECTION, view, *layout, np.nan, 0, release, view + 2, 0)
            assert status == (C.OK if view >= 0 else C.BAD_ARGUMENT)
            assert view >= 0 or sender.begin("a") == C.OK
        assert released == [1] and sender.finish() == C.OK
    assert sorted(released) == list(range(1, VIEWS + 2))


def test_a_pool_of_buffers_goes_round_under_a_limit_below_its_size(tmp_path, connect):
    pool, free = np.empty_like(FRAMES[:4]), threading.Semaphore(4)
    release = Release(lambda *_: free.release())
    with serve(tmp_path) as service, connect(service.endpoint) as sender:
        assert (sender.set_memory_limit(pool.nbytes - 1), sender.begin("a")) == (C.OK, C.OK)
        for view in ALL:
            assert free.acquire(timeout=60)
            pool[view % 4] = FRAMES[view]
            layout = pool[view % 4].ctypes.data, C.FLOAT32, COLUMNS, ROWS
            assert sender.lend_frame(C.PROJECTION, view, *layout, np.nan, 0, release, None, LONG_MS) == C.OK
        assert sender.finish() == C.OK


def test_users_text_stays_text(tmp_path, connect):
    name = 'Knie ü 膝 🦴 "},"scan":"x %s%n ?#&..'
    patient = {"patient_name": 'O"Neil^Zoë', "patient_id": '","replay":true', "patient_birth_date": "19700101"}
    patient |= {"patient_sex": "F", "study_description": "100% {<b>}", "study_id": "7", "study_uid": "1.2.3"}
    patient |= {"accession_number": "A/1", "referring_physician": "李^四"}
    with serve(tmp_path) as service, connect(service.endpoint) as sender:
        sender.says(sender.begin("a\\\n\x01"), C.REFUSED, "'a\\\n\x01' has a slash")
        assert sender.begin(name, **patient) == C.OK
        sender.views(FRAMES, ALL)
        assert (sender.finish(), sender.report("id")) == (C.OK, name)
        assert service.report(name)["patient"] == patient
        assert sender.begin("next") == C.OK
        sender.views(FRAMES, ALL)
        assert (sender.finish(), sender.report("patient")) == (C.OK, "{}")


def test_curve(tmp_path, connect):
    keys = {}
    for name in ("service", "scanner", "stranger"):
        assert run("keygen", tmp_path / name).returncode == 0
        keys[name] = zmq.auth.load_certificate(tmp_path / f"{name}.key_secret")
    options = ["--key", tmp_path / "service.key_secret", "--client-key", tmp_path / "scanner.key"]
    with serve(tmp_path, *options) as service, connect(service.endpoint) as sender:
        sender.says(sender.ready(None, LONG_MS), C.DENIED, "check the sender's keys")
        for name, status in [("stranger", C.DENIED), ("scanner", C.OK)]:
            assert sender.set_keys(keys[name][1], keys["service"][0]) == C.OK
            assert sender.begin("a") == status
        sender.views(FRAMES, ALL)
        assert sender.finish() == C.OK


def test_without_a_request_socket_a_sender_must_choose_to_go_on(tmp_path, connect):
    with serve(tmp_path, "--requests", "off") as service:
        with connect(service.endpoint) as sender:
            sender.says(sender.begin("a"), C.NO_REQUESTS, "--requests")
        with connect(service.endpoint, "off") as sender:
            assert sender.begin("a") == C.OK
            sender.views(FRAMES, ALL)
            assert sender.finish() == C.NO_REQUESTS
            assert service.report("a")["status"] == "complete"
            assert sender.begin("b") == C.OK
            service.process.kill()
            service.process.wait()
            sender.says(wait_for(lambda: sender.send(0, FRAMES[0])), C.LOST, "hung up")
            assert sender.end(LONG_MS) == C.LOST


def test_a_service_that_comes_back_with_keys_is_not_said_to_be_away(tmp_path, connect):
    endpoint = f"ipc://{tmp_path}/s"
    assert run("keygen", tmp_path / "own").returncode == 0
    with connect(endpoint) as sender:
        with serve(tmp_path, listen=endpoint):
            assert sender.ready(None, LONG_MS) == C.OK
        with serve(
            tmp_path, "--key", tmp_path / "own.key_secret", "--client-key", tmp_path / "own.key", listen=endpoint
        ):
            wait_for(lambda: sender.ready(None, 100) == C.ABSENT and "check the sender's keys" in sender.message())


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")
def test_a_user_who_may_send_but_not_ask_is_told_so(tmp_path, connect):
    with serve(tmp_path, "--allow", "127.0.0.1") as service, acting_as(STRANGER), connect(service.endpoint) as sender:
        sender.says(sender.ready(None, LONG_MS), C.NO_REQUESTS, "its user's groups")


def test_the_library_has_the_version_of_the_program(prefix):
    version = re.search(r"Version: (\S+)", (prefix / "lib/pkgconfig/conestream-sender.pc").read_text())[1]
    assert version in run("--version").stdout.split()


def test_the_manual_has_the_numbers_of_the_header():
    listed = re.findall(r"`(\w+)` \((\d+)\)", (ROOT / "docs/sender.md").read_text())
    assert {name: int(number) for name, number in listed} == vars(C)


def test_bad_arguments_are_named(tmp_path, connect):
    with connect("127.0.0.1") as sender:
        sender.says(sender.ready(None, LONG_MS), C.BAD_ARGUMENT, "'127.0.0.1' is no endpoint like tcp://")
    with connect(f"ipc://{tmp_path}/nobody") as sender:
        refuses = partial(sender.says, expected=C.BAD_ARGUMENT)
        refuses(sender.ready(None, 0), words="cannot be 0")
        refuses(sender.start(0), words="new_scan")
        refuses(sender.send(0, FRAMES[0]), words="between start and end")
        refuses(sender.set_keys("a" * 39, "a" * 40), words="40 characters")
        for name in [None, "", b"M\xfcller", b"\xc0\xaf", b"\xed\xa0\x80", b"\xe2\x82", b"\xf4\x90\x80\x80"]:
            refuses(sender.new_scan(name), words="UTF-8")
        refuses(sender.begin("a", study_description="\n" * 20_000), words="too long")
        refuses(sender.describe("position", "HFS"), words="no key 'position'")
        refuses(sender.describe("patient_name", b"M\xfcller"), words="patient_name is not UTF-8")
        assert sender.begin("a", 0) == C.ABSENT
        good = [C.PROJECTION, 0, FRAMES.ctypes.data, C.FLOAT32, COLUMNS, ROWS, 0, 0, 1, 0]
        bad = [3, -1, None, 8, 0, 70_000, COLUMNS, np.inf, -1]
        for at, cause in enumerate(["kind", "index", "NULL", "type", "columns", "rows", "stride", "angle", "dose"]):
            refuses(sender.frame(*good[:at], bad[at], *good[at + 1 :]), words=cause)
        assert sender.frame(*good) == C.OK
        refuses(sender.result(0), words="after end")
        refuses(sender.new_scan("b"), words="no result yet")
        assert sender.library.conestream_sender_start(None, 0) == C.BAD_ARGUMENT


@pytest.mark.parametrize("language", ["de_DE", "ps_AF"])  # A comma, and a mark of two bytes.
def test_numbers_ignore_the_locale(tmp_path, connect, monkeypatch, language):
    words = ["localedef", "-i", language, "-f", "UTF-8", tmp_path / language]
    if not shutil.which("localedef") or subprocess.run(words, check=False).returncode != 0:
        pytest.skip("the locales package is not installed")
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    with mock_service(tmp_path, None) as (endpoint, frames), connect(endpoint, "off") as sender:
        assert sender.begin("a") == C.OK and frames.recv_json()["scan"] == "a"
        locale.setlocale(locale.LC_NUMERIC, language)
        try:
            assert locale.localeconv()["decimal_point"] != "."
            for angle, dose in [(-1234.1, 1 / 3), (0, 1.5e-7), (2, 1e300)]:
                assert sender.send(0, FRAMES[0], angle_deg=angle, dose=dose) == C.OK
                header = json.loads(frames.recv_multipart()[0])
                assert (header["angle_deg"], header["dose"]) == (angle, dose)
        finally:
            locale.setlocale(locale.LC_NUMERIC, "C")


def test_malformed_replies_are_errors_that_pass(tmp_path, connect):
    good = {"dialect": "conestream", "receipt": 0, "received": [], "unsafe": []}
    wrong = [{"receipt": -1}, {"receipt": 10**30}, {"receipt": 99}, {"received": [0.5]}, {"received": 1}]
    bodies = [b"", b"\xff\0", b"[" * 100_000, b'{"ready', b'{"a":"\\', json.dumps(good).encode()[:-1]]
    bodies += [json.dumps(good | each).encode() for each in wrong]
    cases = [([b"{}", body], "makes no sense") for body in bodies] + [([b""], "makes no sense")]
    cases += [([b"{}", b'{"error":"no \\"such\\" path"}', b""], 'answered: no "such" path')]
    with mock_service(tmp_path, lambda _: reply) as (endpoint, frames), connect(endpoint) as sender:
        for reply, words in cases:  # noqa: B007
            sender.says(sender.ready(None, LONG_MS), C.INCOMPATIBLE, words)
            sender.says(sender.begin("a"), C.INCOMPATIBLE, words)
        reply = [b"{}", json.dumps(good | {"dialect": "dectris"}).encode()]
        sender.says(sender.start(LONG_MS), C.INCOMPATIBLE, "expects the dialect dectris")
        assert not frames.poll(0)
        reply = [b"{}", json.dumps(good, indent=1).encode()]
        wait_for(lambda: sender.start(20) == C.BUSY and frames.poll(0))


def test_a_voltage_holds_for_the_scan_s_later_projections(connect, tmp_path):
    def voltage_sent(**more):
        assert sender.send(0, FRAMES[0], **more) == C.OK
        return json.loads(frames.recv_multipart()[0]).get("kv")

    with mock_service(tmp_path, None) as (endpoint, frames), connect(endpoint, "off") as sender:
        assert sender.set_kv(80) == C.BAD_ARGUMENT
        assert sender.begin("a") == C.OK and frames.recv_json()["scan"] == "a"
        assert voltage_sent() is None
        assert sender.set_kv(81.5) == C.OK
        assert [sender.set_kv(kv) for kv in (-1, 110_000, np.inf)] == [C.BAD_ARGUMENT] * 3
        assert (voltage_sent(), voltage_sent(kind=C.FLAT), voltage_sent()) == (81.5, None, 81.5)
        assert sender.set_kv(np.nan) == C.OK and voltage_sent() is None
