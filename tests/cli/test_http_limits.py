"""HTTP clients that are slow, many or malformed hold up nobody else."""

import http.client
import json
import os
import socket
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from service_kit import serve

HOST = b"Host: localhost\r\n"


@pytest.fixture
def service(tmp_path):
    with serve(tmp_path) as running:
        yield running


def connect(service, words=b""):
    client = socket.create_connection(("127.0.0.1", urlsplit(service.url).port), timeout=30)
    client.sendall(words)
    return client


def reply_to(client, method="GET"):
    with client, http.client.HTTPResponse(client, method=method) as reply:
        reply.begin()
        return reply.status, reply.read()


def test_what_is_too_large_or_malformed_is_refused_with_its_cause(service):
    get, post = b"GET /api/state HTTP/1.1\r\n" + HOST, b"POST /api/scans/a/regions HTTP/1.1\r\n" + HOST
    for words, status, cause in [
        (get + b"X: a\r\n" * 100_000, 431, "32768"),
        (get + b"X: " + b"a" * 100_000, 431, "32768"),
        (b"GET /" + b"a" * 100_000, 431, "32768"),
        (b"GET /" + b"a" * 20_000 + b" HTTP/1.1\r\nX: " + b"a" * 20_000 + b"\r\n\r\n", 431, "32768"),
        (post + b"Content-Length: 1000000000000\r\n\r\n", 413, "65536"),
        (post + b"Transfer-Encoding: chunked\r\n\r\n", 411, "Content-Length"),
        (post + b"Content-Length: -1\r\n\r\n", 400, "not HTTP"),
        (post + b"Origin: null\r\nContent-Length: 10\r\n\r\n", 403, "other web pages"),  # Before its body comes.
        (b"\x16\x03\x01\x02\x00\r\n\r\n", 400, "not HTTP"),
    ]:
        answered, body = reply_to(connect(service, words))
        assert answered == status and cause in json.loads(body)["error"], (words[:80], body)
    assert reply_to(connect(service, get + b"Cookie: " + b"a" * 30_000 + b"\r\n\r\n"))[0] == 200


def test_a_request_may_come_in_any_pieces(service):
    service.scan("a b")
    body = b'{"seeds": [[40, 36, 32]], "tolerance": 100}'
    head = b"POST /api/scans/a%20b/regions HTTP/1.1\r\n" + HOST + b"Expect: 100-continue\r\n"
    client = connect(service)
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for byte in head + b"Content-Length: %d\r\n\r\n" % len(body):
        client.sendall(bytes([byte]))
    assert client.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
    client.sendall(body)
    client.shutdown(socket.SHUT_WR)
    assert json.loads(reply_to(client)[1])["scan"] == "a b"


def test_slow_clients_of_every_kind_hold_up_neither_health_nor_a_stop(service):
    service.scan("a")
    os.truncate(service.output / "a/volume.nii", 1 << 30)  # More than the sockets hold. The disk stores none of it.
    slow = [
        b"GET /api/scans/a/files/volume.nii HTTP/1.1\r\n" + HOST + b"\r\n",
        b"GET /api/events HTTP/1.1\r\n" + HOST + b"\r\n",
        b"POST /api/scans/a/regions HTTP/1.1\r\n" + HOST + b"Content-Length: 10\r\n\r\n{",
        b"GET /api/state HTTP/1.1\r\nX: ",
        b"",
    ]
    descriptors = f"/proc/{service.process.pid}/fd"
    before = len(os.listdir(descriptors))
    with ExitStack() as clients:
        for words in slow * 120:
            clients.enter_context(connect(service, words))
        probe = connect(service, b"GET /api/health HTTP/1.1\r\n" + HOST + b"\r\n")
        probe.settimeout(4)  # Less than any slow client is waited for.
        assert reply_to(probe)[0] == 200
        assert len(os.listdir(descriptors)) < before + 300
        service.process.terminate()
        assert service.process.wait(4) == 0
