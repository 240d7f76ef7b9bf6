"""Which users of this machine may use the service's sockets. The accounts are ones that every Debian has."""

import grp
import json
import os
import pwd
import socket
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import zmq
from service_kit import run, serve, wait_for, write_config
from test_security import is_admitted, sockets_of

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")

MEMBER, STRANGER = "nobody", "daemon"
GROUP = grp.getgrgid(pwd.getpwnam(MEMBER).pw_gid)
REFUSAL = f"user {STRANGER} is not in the group"
# The member is admitted through a named group, or through the service's own.
WAYS = [(["--allow-group", GROUP.gr_name], None), ([], lambda: os.setgid(GROUP.gr_gid))]


@contextmanager
def acting_as(user):
    os.seteuid(pwd.getpwnam(user).pw_uid)
    try:
        yield
    finally:
        os.seteuid(0)


def connect_as(user, port):
    with acting_as(user):
        return socket.create_connection(("127.0.0.1", int(port)), 60)


@pytest.mark.parametrize(("options", "preexec_fn"), WAYS, ids=["named", "own"])
def test_members_alone_see_images_and_send_frames(tmp_path, options, preexec_fn):
    with serve(tmp_path, *options, "--igtl", 0, preexec_fn=preexec_fn) as service:
        service.scan("knee")
        for user, admitted in [(STRANGER, False), (MEMBER, True)]:
            with acting_as(user):
                replies = [service.request(path) for path in ["", "api/state", "api/scans/knee/slice"]]
            assert [status for status, _, _ in replies] == [200 if admitted else 403] * 3
            assert admitted or REFUSAL in json.loads(replies[0][2])["error"]
            for kind, endpoint in sockets_of(service):
                with acting_as(user):
                    assert is_admitted(kind, endpoint) == admitted
            with connect_as(user, service.logged(r"OpenIGTLink is at \S+ port (\d+)")) as slicer:
                assert bool(slicer.recv(1)) == admitted
        for name in ["tcp:", "ipc:", "OpenIGTLink:"]:
            service.logged(f"({name}.*{REFUSAL}.*--allow-group)")


@pytest.mark.parametrize("count", [1, 200])  # Many make the table of descriptors grow while the service reads it.
def test_waiting_strangers_keep_nobody_out(tmp_path, count):
    with serve(tmp_path, "--allow-group", GROUP.gr_gid) as service, ExitStack() as strangers:
        service.scan("knee")  # So that its own handshake is over, and cuts off no stranger.
        for _ in range(count):
            assert strangers.enter_context(connect_as(STRANGER, service.endpoint.split(":")[2])).recv(1)
        with acting_as(MEMBER):
            assert is_admitted(zmq.PUSH, service.endpoint)
        service.logged(f"({REFUSAL})")


def test_a_socket_file_admits_members_alone(tmp_path):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        with serve(tmp_path, "--allow-group", GROUP.gr_name, listen=f"ipc://{folder}/frames") as service:
            for kind, endpoint in sockets_of(service):
                for user in [STRANGER, MEMBER]:
                    with acting_as(user):
                        assert is_admitted(kind, endpoint) == (user == MEMBER)


@pytest.mark.parametrize(("user", "outcome"), [(STRANGER, REFUSAL), (MEMBER, "connected to")])
def test_the_service_connects_to_members_alone(tmp_path, user, outcome):
    with socket.create_server(("127.0.0.1", 0)) as free:
        endpoint = f"tcp://127.0.0.1:{free.getsockname()[1]}"
    with (
        serve(tmp_path, "--connect", endpoint, "--allow-group", GROUP.gr_name, listen=None) as service,
        zmq.Context() as context,
        context.socket(zmq.PUSH) as push,
        open(tmp_path / "log") as log,
    ):
        service.push.close()
        with acting_as(user):
            push.bind(endpoint)
            wait_for(lambda: outcome in log.readline())


def test_a_token_or_a_list_replaces_the_check(tmp_path):
    token = "0123456789abcdef"
    (tmp_path / "token").write_text(token)
    with (
        serve(tmp_path, "--http-token-file", tmp_path / "token", "--allow", "127.0.0.1") as service,
        acting_as(STRANGER),
    ):
        assert service.request("api/state", headers={"Authorization": f"Bearer {token}"})[0] == 200
        assert is_admitted(zmq.PUSH, service.endpoint)


def test_an_unknown_group_is_refused_at_the_start(tmp_path):
    config = write_config(tmp_path / "scanner.yaml")
    done = run("serve", config, "--allow-group", "no such group", "--listen", f"ipc://{tmp_path}/s", "--http", "off")
    assert done.returncode == 2 and "there is no group 'no such group'" in done.stderr
