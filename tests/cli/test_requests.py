"""The request socket, and `send` resending through it."""

import json
import re
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress

import nibabel
import numpy as np
import pytest
import tifffile
import zmq
from service_kit import BEAD_AT, BEAD_MILLILITRES, CONFIG, FRAMES, VIEWS, command, run, serve, wait_for, write_config


@pytest.fixture
def stack(tmp_path):
    tifffile.imwrite(tmp_path / "knee.tif", FRAMES)
    return tmp_path / "knee.tif"


@contextmanager
def asking(service):
    with zmq.Context() as context, context.socket(zmq.REQ) as request:
        request.linger, request.rcvtimeo = 0, 60_000
        request.connect(service.logged(r"requests on (\S+)"))

        def ask(header, *body):
            request.send_multipart([header if isinstance(header, bytes) else json.dumps(header).encode(), *body])
            header, body = request.recv_multipart()
            header = json.loads(header)
            return header["status"], json.loads(body) if header["type"] == "application/json" else body

        yield ask


@contextmanager
def sending(*words):
    process = subprocess.Popen(command("send", *words), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def lossy_link(endpoint, passed, swallowed):
    """A relay whose first connection passes some bytes on, swallows some more, and breaks."""

    def pump(source, target, limit):
        with suppress(OSError):
            for chunk in iter(lambda: source.recv(1 << 16), b""):
                target.sendall(chunk[: max(limit, 0)])
                if (limit := limit - len(chunk)) < -swallowed:
                    source.shutdown(socket.SHUT_RDWR)
                    break
            target.shutdown(socket.SHUT_WR)

    def relay():
        with suppress(OSError):
            for limit in [passed, *[1 << 40] * 9]:
                ends = listener.accept()[0], socket.create_connection(("127.0.0.1", int(endpoint.split(":")[2])))
                threading.Thread(target=pump, args=(*ends, limit), daemon=True).start()
                threading.Thread(target=pump, args=(*ends[::-1], 1 << 40), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, daemon=True).start()
        yield f"tcp://127.0.0.1:{listener.getsockname()[1]}"


def test_a_sender_asks_before_during_and_after_its_scan(tmp_path):
    with serve(tmp_path) as service, asking(service) as ask:
        assert ask({"path": "ready"}) == (200, {"ready": True, "protocol": "scanner", "obstacles": []})
        assert ask({"path": "ready", "query": {"protocol": "other"}})[0] == 503
        assert ask({"path": "holdings/a"})[0] == 404
        service.control("start", "a", token="mine")
        service.views("a", [0, 1, 5])
        wait_for(lambda: ask({"path": "holdings/a"})[1].get("received") == [0, 1, 5])
        assert "open" in ask({"path": "ready"})[1]["obstacles"][0]
        service.views("a")
        wait_for(lambda: ask({"path": "holdings/a"})[1]["written"])
        held = ask({"path": "holdings/a"})[1]
        assert (held["token"], held["report"]["status"]) == ("mine", "complete")
        assert held["report"] == service.api("holdings/a")["report"] == service.report("a")
        growing = json.dumps({"seeds_mm": [BEAD_AT], "lower": 500}).encode()
        region = ask({"method": "POST", "path": "scans/a/regions"}, growing)[1]
        assert region["millilitres"] == pytest.approx(BEAD_MILLILITRES, rel=0.1)
        assert ask({"path": f"regions/{region['id']}/slice", "query": {"index": 38}})[1].startswith(b"\x89PNG")


def test_the_service_does_not_start_if_another_would_answer_its_senders(tmp_path):
    with socket.socket(socket.AF_UNIX) as other:
        other.bind(f"{tmp_path}/frames.req")
        other.listen()
        options = "--listen", f"ipc://{tmp_path}/frames", "--http", "off", "--output", tmp_path / "scans"
        done = run("serve", write_config(tmp_path / "scanner.yaml"), *options)
    assert done.returncode == 2 and "frames.req" in done.stderr and "--requests" in done.stderr


def test_bad_requests_get_a_cause(tmp_path):
    with serve(tmp_path) as service, asking(service) as ask:
        for parts, cause in [
            ([b"\xff"], "JSON"),
            ([{}], "'path'"),
            ([b"[" * 70_000], "limit"),
            ([{"path": "state"}, bytes(70_000)], "limit"),
            ([{"path": "state"}, *[b""] * 9], "two parts"),
            ([{"path": "scans", "query": {"limit": [1]}}], "'limit'"),
        ]:
            status, body = ask(*parts)
            assert status == 400 and cause in body["error"]


@pytest.mark.parametrize("stop", ["kill", "terminate"])
def test_send_resends_what_a_restart_swallowed(tmp_path, stack, stop):
    config = write_config(tmp_path / "sender.yaml")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        endpoint = f"tcp://127.0.0.1:{probe.getsockname()[1]}"
    with sending(config, stack, "--to", endpoint, "--fps", 40, "--wait", 60) as sender:
        with serve(tmp_path, listen=endpoint) as service:
            wait_for(lambda: service.api("state")["projections"] > 20)
            getattr(service.process, stop)()
            service.process.wait()
        with serve(tmp_path, listen=endpoint) as service:
            said = sender.communicate(timeout=60)[0]
            assert sender.returncode == 0, said
            scan = re.search(r"scan '(\S+)' is complete", said)[1]
            assert service.report(scan)["views_used"] == VIEWS
            if stop == "kill":
                assert scan == "knee" and re.search(r"holds [1-9]\d* views", said), said


@pytest.mark.parametrize("idle_timeout_s", [60, 0.1])
def test_send_resends_what_a_cut_link_swallowed(tmp_path, stack, idle_timeout_s):
    size = FRAMES[0].nbytes
    with (
        serve(tmp_path, stream={"idle_timeout_s": idle_timeout_s}) as service,
        lossy_link(service.endpoint, 30 * size, 20 * size) as endpoint,
    ):
        requests = service.logged(r"requests on (\S+)")
        done = run("send", tmp_path / "scanner.yaml", stack, "--to", endpoint, "--requests", requests)
        assert done.returncode == 0 and "of them again" in done.stdout, done.stderr
        assert service.report(re.search(r"scan '(\S+)' is complete", done.stdout)[1])["views_used"] == VIEWS
        assert service.api("state")["projections"] == VIEWS


def test_send_says_that_a_scan_failed(tmp_path, stack):
    with serve(tmp_path, detector=CONFIG["detector"] | {"rows": 64}) as service:
        done = run("send", write_config(tmp_path / "other.yaml"), stack, "--to", service.endpoint)
    assert done.returncode == 1 and "detector.rows is 64" in done.stderr


def test_send_needs_nothing_but_a_pull_socket(tmp_path, stack):
    with zmq.Context() as context, context.socket(zmq.PULL) as pull:
        pull.rcvtimeo = 60_000
        endpoint = f"tcp://127.0.0.1:{pull.bind_to_random_port('tcp://127.0.0.1')}"
        with sending(write_config(tmp_path / "scanner.yaml"), stack, "--to", endpoint) as sender:
            assert [len(pull.recv_multipart()) for _ in range(VIEWS + 2)] == [1, *[2] * VIEWS, 1]
            assert sender.wait(60) == 0


def test_a_journal_is_sent_to_another_service_on_the_same_machine(tmp_path, stack):
    (tmp_path / "other").mkdir()
    with serve(tmp_path) as first, serve(tmp_path / "other") as second:
        done = run("send", tmp_path / "scanner.yaml", stack, "--to", first.endpoint, "--patient-id", "77")
        assert "is complete" in done.stdout
        journal = next((first.output / "knee").glob("*journal*"))
        for words in [[journal], [tmp_path / "scanner.yaml", journal, "--scan", "again"]]:
            assert (
                "is complete" in run("send", *words, "--to", second.endpoint.replace("127.0.0.1", "localhost")).stdout
            )
        assert "77" in second.report("again")["patient"].values()
        volumes = [nibabel.load(each.output / "knee/volume.nii").get_fdata() for each in (first, second)]
    assert np.abs(volumes[0] - volumes[1]).max() < 5
