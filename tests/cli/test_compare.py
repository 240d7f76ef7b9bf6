"""bench/compare.py: what it reports of a peer, and that it never times one that did not do the work."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

COMPARE = Path(__file__).parents[2] / "bench" / "compare.py"

# Takes Plastimatch's options, and writes a ball or an empty volume in no time at all.
STAND_IN = """
import os, sys
import numpy as np

command, *words = sys.argv[1:]
option = lambda name: words[words.index(name) + 1]
if command == "--version":
    print("plastimatch version 0.1")
elif command == "drr":
    os.mkdir(os.path.dirname(option("--output")))
else:
    z, y, x = np.ix_(*(np.linspace(-1, 1, int(count)) for count in option("--dim").split()[::-1]))
    volume = x**2 + y**2 + z**2 < float(os.environ["BALL_RADIUS"]) ** 2
    with open(option("--output"), "wb") as file:
        file.write(b"ElementDataFile = LOCAL\\n" + volume.astype("<f4").tobytes())
    print("I/O time (total) = 9\\nFilter time = 1\\nBackprojection time = 2")
"""


def compare(*arguments, **options):
    return subprocess.run([sys.executable, COMPARE, *arguments], capture_output=True, text=True, **options)


def run_beside_stand_in(folder, ball_radius):
    peer = folder / "plastimatch"
    peer.write_text(f"#!{sys.executable}{STAND_IN}")
    peer.chmod(0o755)
    return compare(
        *["run", os.environ["CONESTREAM"], "standard", "--backend=cpu", "--scale=0.0625", "--only=backproject,fdk"],
        *["--repeats=1", "--peer-repeats=1", "--save", folder / "results.json"],
        env=os.environ | {"PATH": f"{folder}:{os.environ['PATH']}", "BALL_RADIUS": str(ball_radius)},
    )


def test_tables_and_chart_give_the_ratio_of_the_saved_times(tmp_path):
    finished = run_beside_stand_in(tmp_path, ball_radius=0.7)
    assert finished.returncode == 0, finished.stderr
    saved = tmp_path / "results.json"
    ours, peer, *others = json.loads(saved.read_text())["records"]
    assert (peer["backproject_ms"], peer["fdk_ms"]) == (2000, 3000)
    speedup = f"{min(record['fdk_ms'] for record in [peer, *others]) / ours['fdk_ms']:.1f}"
    assert f"**{speedup}x**" in finished.stdout
    assert compare("tables", saved).stdout == finished.stdout
    assert speedup in "".join(ElementTree.fromstring(compare("chart", saved).stdout).itertext())


@pytest.mark.parametrize("ball_radius", [0, 0.4])
def test_a_peer_with_a_wrong_volume_gets_no_time(tmp_path, ball_radius):
    finished = run_beside_stand_in(tmp_path, ball_radius)
    assert finished.returncode == 1
    assert "Plastimatch failed on `standard`" in finished.stdout
    assert "does not show the phantom" in finished.stdout
    assert "3,000" not in finished.stdout
