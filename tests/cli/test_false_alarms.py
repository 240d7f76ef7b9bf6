"""Good scans stay complete. This is a quick share of bench/false_alarms.py."""

import os
import runpy
from pathlib import Path

import pytest

SWEEP = runpy.run_path(str(Path(__file__).resolve().parents[2] / "bench/false_alarms.py"))


@pytest.mark.parametrize("seed", range(1, 25))
def test_a_good_scan_has_only_the_findings_it_should(seed):
    assert SWEEP["complaint"](os.environ["CONESTREAM"], seed) is None
