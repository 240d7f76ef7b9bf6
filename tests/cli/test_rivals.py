"""Several senders at once, over real connections."""

import json
import signal
import subprocess

import pydicom
import tifffile
import zmq
from service_kit import FRAMES, VIEWS, command, run, serve, wait_for, write_config


def connected(context, endpoint):
    push = context.socket(zmq.PUSH)
    push.connect(endpoint)
    return push


def send_views(push, views, gain=1):
    for view in views:
        pixels = FRAMES[view] * gain
        header = {"htype": "array-1.0", "type": pixels.dtype.name, "shape": pixels.shape, "frame": view, "scan": "x"}
        push.send_multipart([json.dumps(header).encode(), pixels.tobytes()])


def start(push, patient_id):
    push.send_json({"htype": "conestream-start-1.0", "scan": "x", "patient_id": patient_id})


def outcomes(service):
    reports = [service.report(name) for name in ("x", "x~2")]
    return {report["patient"]["patient_id"]: (report["status"], report["rejected_messages"]) for report in reports}


def test_two_connections_under_one_name_make_two_scans(tmp_path):
    with (
        serve(tmp_path) as service,
        zmq.Context() as context,
        connected(context, service.endpoint) as first,
        connected(context, service.endpoint) as second,
    ):
        start(first, "A")
        send_views(first, range(30))
        service.live(30)
        start(second, "B")
        send_views(second, range(VIEWS - 1, 20, -1), gain=2)
        wait_for(lambda: service.api("state")["waiting"] == ["x"])
        send_views(first, range(30, VIEWS))
        send_views(second, range(20, -1, -1), gain=2)
        assert outcomes(service) == {"A": ("complete", 0), "B": ("complete", 0)}


def test_a_sender_without_a_token_may_reconnect(tmp_path):
    with serve(tmp_path) as service:
        with zmq.Context() as context, connected(context, service.endpoint) as push:
            start(push, "A")
            send_views(push, range(30))
        service.live(30)
        with zmq.Context() as context, connected(context, service.endpoint) as push:
            send_views(push, range(30, VIEWS))
        report = service.report("x")
    assert (report["status"], report["patient"]) == ("complete", {"patient_id": "A"})


def test_senders_that_hung_up_while_the_service_was_busy_are_read_in_turn(tmp_path):
    with serve(tmp_path) as service:
        senders = []
        for who in "AB":
            context = zmq.Context()
            push = context.socket(zmq.PUSH)
            push.immediate = 1
            push.connect(service.endpoint)
            push.send_json({"htype": "conestream-end-1.0", "scan": who})  # It returns once the handshake is over.
            senders.append((context, push, who))
        service.process.send_signal(signal.SIGSTOP)
        for gain, (context, push, who) in enumerate(senders, 1):
            start(push, who)
            send_views(push, range(2), gain)
            push.close()
            context.term()
        service.process.send_signal(signal.SIGCONT)
        wait_for(lambda: service.api("state")["projections"] == 4)
        service.process.terminate()
        assert service.process.wait(60) == 0
    reports = [json.loads(path.read_text()) for path in service.output.glob("x*/report.json")]
    assert sorted((each["patient"]["patient_id"], each["views_used"]) for each in reports) == [("A", 2), ("B", 2)]


def test_two_sends_under_one_name_are_both_served(tmp_path):
    with serve(tmp_path) as service:
        senders = []
        for who, gain in (("A", 1), ("B", 2)):
            tifffile.imwrite(tmp_path / f"{who}.tif", FRAMES * gain)
            options = "--to", service.endpoint, "--scan", "x", "--fps", 60, "--patient-id", who
            senders.append(
                subprocess.Popen(command("send", tmp_path / "scanner.yaml", tmp_path / f"{who}.tif", *options))
            )
        assert [sender.wait(60) for sender in senders] == [0, 0]
        assert outcomes(service) == {"A": ("complete", 0), "B": ("complete", 0)}


def test_revisions_share_a_study_and_a_degraded_one_is_marked_everywhere(tmp_path):
    with serve(tmp_path, "--dicom") as service:
        service.scan("a", range(1, VIEWS), patient_position="HFS")
        service.views("a", [0])
        service.control("end", "a")
        service.report("a~2")
    journal = service.output / "a/frames.journal"
    done = run(
        "reconstruct",
        write_config(tmp_path / "c.yaml"),
        journal,
        "-o",
        tmp_path / "v.nii",
        "--dicom",
        tmp_path / "dicom",
    )
    assert done.returncode == 0, done.stderr
    folders = service.output / "a", service.output / "a~2", tmp_path
    first, second, redone = (pydicom.dcmread(folder / "dicom/00001.dcm") for folder in folders)
    assert (first.StudyInstanceUID, first.FrameOfReferenceUID) == (second.StudyInstanceUID, second.FrameOfReferenceUID)
    assert first.SeriesInstanceUID != second.SeriesInstanceUID and (first.SeriesNumber, second.SeriesNumber) == (1, 2)
    assert redone.StudyInstanceUID != first.StudyInstanceUID
    assert [each.SeriesDescription.startswith("DEGRADED") for each in (first, second, redone)] == [True, False, True]
