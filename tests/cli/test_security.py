"""Who may talk to the ZeroMQ sockets, and how much. Every peer here is on loopback."""

import json
import os
import re
import resource
import socket
import struct
import subprocess
from contextlib import contextmanager
from pathlib import Path

import cbor2
import pytest
import tifffile
import zmq
import zmq.auth
from detector_kit import SELF_DESCRIBED, dectris_image, dectris_start, framed
from service_kit import COLUMNS, FRAMES, ROWS, VIEWS, command, run, serve, wait_for, write_config


@pytest.fixture
def keys(tmp_path):
    (tmp_path / "clients").mkdir()
    for name in ["service", "clients/scanner", "stranger"]:
        assert run("keygen", tmp_path / name).returncode == 0
    return tmp_path


def is_admitted(kind, endpoint, own=None, service=None):
    with zmq.Context() as context, context.socket(kind) as peer:
        peer.linger = 0
        if own:
            peer.curve_publickey, peer.curve_secretkey = zmq.auth.load_certificate(own)
            peer.curve_serverkey = zmq.auth.load_certificate(service)[0]
        with peer.get_monitor_socket(zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED) as events:
            events.rcvtimeo = 60_000
            peer.connect(endpoint)
            event = struct.unpack_from("=H", events.recv_multipart()[0])[0]
            peer.disable_monitor()
        return event == zmq.EVENT_HANDSHAKE_SUCCEEDED


def sockets_of(service):
    return [(zmq.PUSH, service.endpoint), (zmq.REQ, service.logged(r"requests on (\S+)"))]


@contextmanager
def raw_connection(endpoint, source="127.0.0.1"):
    with socket.create_connection(("127.0.0.1", int(endpoint.split(":")[2])), 60, (source, 0)) as connection:
        yield connection


def wait_for_hang_up(connection):
    try:
        while connection.recv(4096):
            pass
    except ConnectionResetError:
        return


def peak_mebibytes(service):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{service.process.pid}/status").read_text())[1]) / 1024


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))


capped = pytest.mark.skipif(os.path.exists("/dev/nvidiactl"), reason="CUDA reserves more than the cap")


def test_keygen_keeps_secrets_and_overwrites_nothing(keys):
    secret = keys / "service.key_secret"
    before = secret.read_text()
    public_key, secret_key = zmq.auth.load_certificate(secret)
    assert zmq.curve_public(secret_key) == public_key
    assert zmq.auth.load_certificate(keys / "service.key") == (public_key, None)
    assert secret.stat().st_mode & 0o077 == 0
    assert run("keygen", keys / "service").returncode == 2 and secret.read_text() == before


@pytest.mark.parametrize("requests", [[], ["--requests", "tcp://127.0.0.1:*"]])
def test_curve_admits_listed_keys_alone(keys, requests):
    tifffile.imwrite(keys / "knee.tif", FRAMES)
    with serve(keys, "--key", keys / "service.key_secret", "--client-key", keys / "clients", *requests) as service:
        for kind, endpoint in sockets_of(service):
            assert is_admitted(kind, endpoint, keys / "clients/scanner.key_secret", keys / "service.key")
            assert not is_admitted(kind, endpoint, keys / "stranger.key_secret", keys / "service.key")
            assert not is_admitted(kind, endpoint)
        words = [keys / "scanner.yaml", keys / "knee.tif", "--to", service.endpoint, "--requests", endpoint]
        words += ["--service-key", keys / "service.key", "--wait", 2]
        refused = run("send", *words, "--key", keys / "stranger.key_secret")
        assert refused.returncode == 1 and "refused the connection" in refused.stderr
        assert "is complete" in run("send", *words, "--key", keys / "clients/scanner.key_secret").stdout
        service.logged("(is no --client-key)")


def test_allow_admits_listed_addresses_alone(tmp_path):
    with serve(tmp_path, "--allow", "127.0.0.2, 127.0.1.0/24", "--requests", "tcp://127.0.0.1:*") as service:
        for kind, endpoint in sockets_of(service):
            for source, allowed in [("127.0.0.2", True), ("127.0.1.9", True), ("127.0.0.3", False)]:
                assert is_admitted(kind, endpoint.replace("//", f"//{source}:0;")) == allowed
        with raw_connection(service.endpoint, "127.0.0.3") as old:  # ZMTP 1.0 has no handshake to check.
            old.sendall(b"\x01\x00" + b"\x03\x00{}")
            wait_for_hang_up(old)
        assert service.api("state")["rejected_messages"] == 0


def test_peers_that_zeromq_drops_by_itself_are_logged(keys):
    with serve(keys) as service:
        assert is_admitted(zmq.PUSH, service.endpoint)
        with raw_connection(service.endpoint):
            pass
        assert not is_admitted(zmq.PUSH, service.endpoint, keys / "stranger.key_secret", keys / "service.key")
        service.scan("a")
        assert "ZMTP" not in (keys / "log").read_text()
        for greeting, cause in [
            (b"\xff" + bytes(7) + b"\x01\x7f\x01\x08\0\0", "ZMTP 2.0"),  # A PUSH socket with an empty identity.
            ((b"\xff" + bytes(8) + b"\x7f\x03\x00CURVE").ljust(64, b"\0"), "uses CURVE"),
        ]:
            with raw_connection(service.endpoint) as peer:
                peer.sendall(greeting)
                wait_for_hang_up(peer)
            service.logged(f"refused a peer .*({cause})")


def test_allow_also_holds_where_the_service_connects(tmp_path):
    with zmq.Context() as context, context.socket(zmq.PUSH) as push:
        endpoint = f"tcp://127.0.0.3:{push.bind_to_random_port('tcp://127.0.0.3')}"
        with serve(tmp_path, "--connect", endpoint, "--allow", "127.0.0.2", listen=None) as service:
            service.logged("(refused 127.0.0.3)")


def test_beyond_loopback_needs_a_list(tmp_path):
    """In a network namespace of its own, so that a broken guard would open nothing."""
    if subprocess.run(["unshare", "-rn", "true"]).returncode != 0:
        pytest.skip("no network namespaces")
    serving = command("serve", write_config(tmp_path / "scanner.yaml"), "--output", tmp_path / "scans", "--http", "off")
    for words in [
        ["--listen", "tcp://*:*"],
        ["--listen", "tcp://[::]:*"],
        ["--connect", "tcp://192.0.2.1:31001"],
        ["--listen", f"ipc://{tmp_path}/s", "--requests", "tcp://0.0.0.0:*"],
    ]:
        done = subprocess.run(["unshare", "-rn", *serving, *words], capture_output=True, text=True, timeout=60)
        assert done.returncode == 2 and "beyond loopback" in done.stderr, done.stderr


def test_bad_endpoints_and_keys_are_refused_at_the_start(keys):
    config, secret = write_config(keys / "scanner.yaml"), keys / "service.key_secret"
    (keys / "stranger.key_secret").chmod(0o644)
    local = ["--listen", f"ipc://{keys}/s"]
    for words, cause in [
        (["--listen", "udp://127.0.0.1:5555"], "no endpoint"),
        (["--listen", f"ipc://{config}"], "in use"),
        ([*local, "--allow", "0.0.0.0/0"], "everyone"),
        ([*local, "--key", secret], "--client-key"),
        ([*local, "--key", keys / "service.key", "--client-key", keys / "clients"], "secret-key"),
        ([*local, "--key", keys / "stranger.key_secret", "--client-key", keys / "clients"], "chmod"),
        ([*local, "--key", secret, "--client-key", keys / "clients", "--dialect", "adzmq"], "need --allow"),
    ]:
        done = run("serve", config, *words, "--output", keys / "scans", "--http", "off")
        assert done.returncode == 2 and cause in done.stderr, done.stderr
    assert config.is_file() and not (keys / "scans").exists()


@capped
def test_oversized_messages_cost_no_memory(tmp_path):
    with serve(tmp_path, preexec_fn=cap_memory) as service:
        before = peak_mebibytes(service)
        with raw_connection(service.endpoint) as peer:
            greeting = (b"\xff" + bytes(8) + b"\x7f\x03\x00NULL").ljust(64, b"\0")
            peer.sendall(
                greeting + b"\x04\x1a\x05READY\x0bSocket-Type\0\0\0\x04PUSH" + b"\x02" + struct.pack(">Q", 1 << 40)
            )
            wait_for_hang_up(peer)
        header = {"htype": "array-1.0", "type": "float32", "shape": [65536, 65536], "frame": 0, "scan": "a"}
        for parts in [[json.dumps(header).encode(), b"1234"], [b"[" * 65536], [b"[0," * (1 << 20)]]:
            service.push.send_multipart(parts)
        wait_for(lambda: service.api("state")["rejected_messages"] == 3)
        assert peak_mebibytes(service) < before + 30
        assert service.scan("a")["status"] == "complete"


@capped
def test_cbor_and_compression_bombs_cost_no_memory(tmp_path):
    def claiming(total, block_bytes):
        return lambda _: cbor2.CBORTag(56500, ["bslz4", 4, framed(total, block_bytes, [b"\0"])])

    with serve(tmp_path, "--dialect", "dectris", preexec_fn=cap_memory) as service:
        before = peak_mebibytes(service)
        for parts, cause in [
            (dectris_image(1, 0, FRAMES[0], claiming(1 << 34, 8192), shape=[65536, 65536]), "no protocol"),
            (dectris_image(1, 0, FRAMES[0], claiming(1 << 40, 8192)), "compressed data holds"),
            (dectris_image(1, 0, FRAMES[0], claiming(ROWS * COLUMNS * 4, (1 << 32) - 32)), "damaged"),
            ([SELF_DESCRIBED * 1_000_000], "nests deeper"),
            ([b"\x9f" + bytes(1_000_000)], "items"),
            ([b"\x9b" + b"\xff" * 8], "cut off"),
        ]:
            service.push.send_multipart(parts)
            service.logged(f"({cause})")
        assert peak_mebibytes(service) < before + 30
        service.push.send_multipart(dectris_start(2, VIEWS))
        for view in range(VIEWS):
            service.push.send_multipart(dectris_image(2, view, FRAMES[view]))
        assert service.report("series-2")["status"] == "complete"


@capped
def test_a_fast_sender_is_slowed_and_nothing_is_dropped(tmp_path):
    """While the service is busy with large volumes, the sender offers more than the cap."""
    with serve(tmp_path, preexec_fn=cap_memory, volume={"size": [160, 160, 160], "voxel_mm": 0.5}) as service:
        service.scan("warm")
        before, ballast = peak_mebibytes(service), zmq.Frame(bytes(1 << 20))
        for scan in "abc":
            service.views(scan)
            for _ in range(400):
                service.push.send(ballast, copy=False)
        wait_for(lambda: service.api("state")["rejected_messages"] == 1200)
        assert [service.report(scan)["views_used"] for scan in "abc"] == [VIEWS] * 3
        assert peak_mebibytes(service) < before + 150
