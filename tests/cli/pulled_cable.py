"""Run by test_sender_delivery.py in a network namespace of its own, whose only cable is its loopback device."""

import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
from sender_kit import C, Sender, load
from service_kit import FRAMES, VIEWS, serve, wait_for


def set_cable(state):
    subprocess.run(["ip", "link", "set", "lo", state], check=True)


prefix, folder = map(Path, sys.argv[1:])
set_cable("up")
with (
    serve(folder, "--requests", "tcp://127.0.0.1:*") as service,
    Sender(load(prefix), service.endpoint, service.logged(r"requests on (\S+)")) as sender,
):
    assert sender.begin("a") == C.OK

    # A stopped service reads nothing, so the sockets fill up. It is slow, and still there.
    service.process.send_signal(signal.SIGSTOP)
    sender.views(FRAMES, np.repeat(range(40), 10).tolist())
    assert sender.flush(4000) == C.BUSY, sender.message()
    service.process.send_signal(signal.SIGCONT)
    assert sender.flush(60_000) == C.OK, sender.message()

    set_cable("down")
    sender.views(FRAMES, range(40, VIEWS))
    wait_for(lambda: sender.flush(200) == C.ABSENT, seconds=8)
    assert "cable" in sender.message()
    set_cable("up")
    assert (sender.finish(), sender.count(C.INTERRUPTIONS)) == (C.OK, 0)
