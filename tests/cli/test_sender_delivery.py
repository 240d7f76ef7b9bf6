"""The C library for senders delivers a scan through absences, restarts, cut links and full disks."""

import json
import signal
import subprocess
import sys
import threading
import time
from functools import partial

import numpy as np
import pytest
from sender_kit import ALL, COUNTS, DETECTOR, FLAT, LONG_MS, ROOT, UNCALIBRATED, C, calibrate, mock_service
from service_kit import COLUMNS, FRAMES, ROWS, VIEWS, serve, wait_for


def test_a_scan_waits_in_memory_for_a_service_that_is_not_there_yet(tmp_path, connect):
    endpoint = f"ipc://{tmp_path}/s"
    with connect(endpoint) as sender:
        for call in [partial(sender.ready, None), partial(sender.begin, "a")]:
            began = time.monotonic()
            sender.says(call(200), C.ABSENT, "no service answered")
            assert time.monotonic() - began > 0.19
        sender.views(FRAMES, ALL, timeout_ms=0)
        assert (sender.end(0), sender.result(50), sender.count(C.IN_STEP)) == (C.ABSENT, C.ABSENT, 0)
        with serve(tmp_path, listen=endpoint):
            assert (sender.result(LONG_MS), sender.count(C.FRAMES_RESENT)) == (C.OK, 0)


@pytest.mark.parametrize("stop", ["kill", "terminate"])
@pytest.mark.parametrize("options", [[], ["--no-journal"]])
def test_a_restart_in_mid_scan_loses_nothing(tmp_path, connect, check_volume, stop, options):
    endpoint = f"ipc://{tmp_path}/s"
    serving = partial(serve, tmp_path, *options, listen=endpoint, detector=UNCALIBRATED)
    with connect(endpoint) as sender:
        with serving() as service:
            assert sender.begin("a", patient_id="17") == C.OK
            calibrate(sender)
            sender.views(COUNTS, range(30))
            assert sender.flush(LONG_MS) == C.OK
            wait_for(lambda: options or len(service.api("holdings/a")["journalled"]) == 30)
            service.process.send_signal(signal.SIGSTOP if stop == "kill" else signal.SIGTERM)
            sender.views(COUNTS, range(30, 60))
            getattr(service.process, stop)()
            service.process.wait()
        sender.says(sender.flush(300), C.ABSENT, "hung up")
        sender.views(COUNTS, range(60, 80), timeout_ms=0)
        with serving():
            sender.views(COUNTS, range(80, VIEWS))
            assert (sender.finish(), sender.count(C.INTERRUPTIONS)) == (C.OK, 1)
        assert json.loads(sender.report("patient")) == {"patient_id": "17"}
        assert sender.count(C.FRAMES_RESENT) == 62 if options else sender.count(C.FRAMES_RESENT) <= 30
        check_volume(sender.report("folder"))


@pytest.mark.parametrize("options", [[], ["--no-journal"]])
def test_a_scan_that_was_written_before_a_crash_is_not_made_twice(tmp_path, connect, options):
    endpoint = f"ipc://{tmp_path}/s"
    with connect(endpoint) as sender:
        with serve(tmp_path, *options, listen=endpoint) as service:
            assert sender.begin("a") == C.OK
            sender.views(FRAMES, ALL)
            service.report("a")
        with serve(tmp_path, *options, listen=endpoint):
            assert (sender.finish(), sender.report("id"), sender.count(C.FRAMES_RESENT)) == (C.OK, "a", 0)


@pytest.mark.parametrize("options", [[], ["--no-journal"]])
def test_a_blocked_service_times_calls_out_within_the_memory_limit(tmp_path, connect, options):
    limit = 20 * FRAMES[0].nbytes
    with serve(tmp_path, *options) as service, connect(service.endpoint) as sender:
        assert (sender.set_memory_limit(limit), sender.begin("a")) == (C.OK, C.OK)
        service.process.send_signal(signal.SIGSTOP)
        sender.views(FRAMES, range(20), timeout_ms=0)
        sender.says(sender.send(20, FRAMES[20], timeout_ms=100), C.NO_MEMORY, "busy")
        assert (sender.flush(100), sender.ready(None, 100)) == (C.BUSY, C.BUSY)
        service.process.send_signal(signal.SIGCONT)
        sender.says(sender.ready("other", LONG_MS), C.NOT_READY, "no such protocol")
        sender.views(FRAMES, range(20, VIEWS))
        assert sender.count(C.BYTES_KEPT) == limit
        assert options or len(service.api("holdings/a")["journalled"]) >= VIEWS - 20
        assert sender.finish() == C.OK


def test_a_pulled_cable_reads_absent_and_a_slow_service_does_not(tmp_path, prefix):
    if subprocess.run(["unshare", "-rn", "true"]).returncode != 0:
        pytest.skip("no network namespaces")
    script = ROOT / "tests/cli/pulled_cable.py"
    subprocess.run(["unshare", "-rn", sys.executable, script, prefix, tmp_path], check=True, timeout=120)


def test_calls_that_time_out_leave_no_more_than_one_question_open(tmp_path, connect):
    """The service drops replies that pile up, and one that is awaited must not be among them."""
    asked, may_answer = [], threading.Event()

    def answer(path):
        may_answer.wait()
        asked.append(path)
        return [b"{}", json.dumps({"ready": len(asked) > 1}).encode()]

    with mock_service(tmp_path, answer) as (endpoint, _), connect(endpoint) as sender:
        wait_for(lambda: sender.ready(None, 10) == C.BUSY)
        statuses = {sender.ready(None, 1) for _ in range(20)}
        may_answer.set()
        assert (statuses, sender.ready(None, LONG_MS), asked) == ({C.BUSY}, C.OK, ["ready"] * 2)


def test_signals_do_not_cut_a_wait_short(tmp_path, connect):
    before = signal.signal(signal.SIGALRM, lambda *_: None)
    with connect(f"ipc://{tmp_path}/nobody") as sender:
        signal.setitimer(signal.ITIMER_REAL, 0.01, 50e-6)
        status = sender.ready(None, 3000)
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
        sender.says(status, C.ABSENT, "no service answered")


def test_flats_beyond_the_memory_limit_are_taken_but_never_resent_in_part(tmp_path, connect):
    endpoint = f"ipc://{tmp_path}/s"
    serving = partial(serve, tmp_path, "--no-journal", listen=endpoint, detector=DETECTOR)
    flats = np.full((20, ROWS, COLUMNS), FLAT, np.uint16)
    with connect(endpoint) as sender:
        assert sender.set_memory_limit(8 * flats[0].nbytes) == C.OK
        with serving() as service:
            assert sender.begin("a") == C.OK
            sender.views(flats, range(20), kind=C.FLAT)
            sender.views(COUNTS, ALL)
            assert (sender.finish(), service.report("a")["messages"]["flats"]) == (C.OK, 20)
            assert sender.begin("b") == C.OK
            sender.views(flats, range(20), kind=C.FLAT)
        with serving():
            sender.says(sender.end(LONG_MS), C.LOST, "darks or flats")
            assert sender.begin("c") == C.OK


def test_refusals_come_with_their_cause_and_go_to_their_own_sender(tmp_path, connect):
    with serve(tmp_path) as service, connect(service.endpoint) as sender:
        sender.says(sender.begin("a/b"), C.REFUSED, "has a slash")
        sender.says(sender.begin("b", protocol="knee"), C.REFUSED, "has only: scanner")
        assert sender.begin("a") == C.OK
        service.push.send(b"junk")
        service.logged("(not a JSON object)")
        for view, pixels, cause in [(3, FRAMES[3, 1:], "detector.rows"), (VIEWS, FRAMES[0], "from 0 to 89")]:
            sender.says(sender.send(view, pixels) or sender.flush(LONG_MS), C.REFUSED, cause)
        sender.views(FRAMES, [view for view in ALL if view not in (3, 50)])
        status = sender.finish()
        (reason,) = [each["text"] for each in service.report("a")["findings"] if each["severity"] == "degraded"]
        sender.says(status, C.DEGRADED, f"is degraded: {reason}; rejected frame 90")
        missing = np.full(2, -1, np.int32)
        assert (sender.missing_views(missing.ctypes.data, 1), list(missing)) == (2, [3, -1])
        assert (sender.report("status"), sender.count(C.VIEWS_USED)) == ("degraded", VIEWS - 2)

        assert sender.begin("a") == C.OK
        sender.views(FRAMES, range(5))
        sender.says(sender.finish(), C.FAILED, "scan 'a~2' failed: ")


def test_a_frame_that_makes_the_service_hang_up_is_not_resent_for_ever(tmp_path, connect):
    with serve(tmp_path) as service, connect(service.endpoint) as sender:
        assert (sender.begin("a"), sender.send(0, np.zeros((4096, 4097), np.float32))) == (C.OK, C.OK)
        sender.says(sender.end(LONG_MS), C.LOST, "10 attempts")
        assert sender.begin("b") == C.OK
        sender.views(FRAMES, ALL)
        assert sender.finish() == C.OK


def test_a_scan_that_cannot_be_written_yet_is_waited_for(tmp_path, connect):
    with serve(tmp_path, "--no-journal") as service, connect(service.endpoint) as sender:
        assert sender.begin("a") == C.OK
        sender.views(FRAMES, [0])
        assert sender.flush(LONG_MS) == C.OK
        service.output.rmdir()
        service.output.touch()
        sender.views(FRAMES, range(1, VIEWS))
        assert sender.end(LONG_MS) == C.OK
        wait_for(lambda: sender.result(100) == C.BUSY and sender.count(C.UNWRITTEN) == 1)
        sender.says(sender.result(100), C.BUSY, "keeps trying to write it: cannot make")
        assert service.request("api/health")[0] == 503
        assert [each["id"] for each in service.api("state")["unwritten"]] == ["a"]
        service.output.unlink()
        assert sender.result(LONG_MS) == C.OK
        wait_for(lambda: service.request("api/health")[0] == 200)


def test_a_scan_that_was_moved_away_still_has_a_result(tmp_path, connect):
    with serve(tmp_path) as service, connect(service.endpoint) as first, connect(service.endpoint) as second:
        for number, sender in enumerate([first, second]):
            assert sender.begin("a") == C.OK
            sender.views(FRAMES, ALL)
            service.report("a")
            wait_for(lambda: service.api("state")["scans_written"] > number)  # noqa: B023
            if sender is second:  # Its folder is where the first's was.
                assert (first.finish(), first.report("files")) == (C.OK, "[]")
            (service.output / "a").rename(tmp_path / str(number))
        assert (second.finish(), second.count(C.VIEWS_USED)) == (C.OK, VIEWS)


def test_a_write_error_is_not_held_against_the_next_revision(tmp_path, connect):
    with serve(tmp_path, "--dicom", stream={"idle_timeout_s": 0.5}) as service, connect(service.endpoint) as sender:
        assert sender.begin("a") == C.OK
        sender.views(FRAMES, range(VIEWS - 1))
        wait_for(lambda: "patient_position" in (service.api("state")["write_error"] or ""))
        sender.views(FRAMES, [VIEWS - 1])
        assert (sender.finish(), sender.count(C.VIEWS_USED)) == (C.OK, VIEWS)
        assert "patient_position" in sender.report("write_errors")
