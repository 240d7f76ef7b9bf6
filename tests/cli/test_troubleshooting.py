"""Each cure of docs/troubleshooting.md works, on the cases that make the page's pictures."""

import os
import runpy
from pathlib import Path

import numpy as np
import pytest

DOCS = Path(__file__).resolve().parents[2] / "docs"
SCRIPT = runpy.run_path(str(DOCS / "make_pictures.py"))


@pytest.mark.parametrize("make", SCRIPT["CASES"], ids=lambda make: make.__name__)
def test_each_cure_shrinks_its_fault(tmp_path, make):
    case = make(SCRIPT["Lab"](os.environ["CONESTREAM"], tmp_path, columns=96, views=100))
    rows, columns = case.fault.shape
    in_field = np.hypot(*np.ogrid[-rows / 2 : rows / 2, -columns / 2 : columns / 2]) < 0.49 * columns

    def error(values):
        return np.sqrt(np.mean((values - case.flawless)[in_field] ** 2))

    assert error(case.fault) > 10
    for cure in case.cures:
        assert error(cure) < 0.6 * error(case.fault)
    assert f"(images/troubleshooting/{make.__name__}.png)" in (DOCS / "troubleshooting.md").read_text()


@pytest.mark.parametrize(
    ("flip", "mirrored", "axis"),
    [("flip_columns", {"offset_mm": [-6, 4], "step_deg": -3.6}, 2), ("flip_rows", {"offset_mm": [6, -4]}, 0)],
)
def test_the_cure_of_a_mirrored_volume_negates_roll_and_offset(tmp_path, flip, mirrored, axis):
    lab = SCRIPT["Lab"](os.environ["CONESTREAM"], tmp_path, columns=96, views=100)
    true = lab.scan(
        detector={flip: True}, geometry={"offset_mm": [6, 4], "roll_deg": 1.5}, volume={"size": [96, 96, 8]}
    )
    wrong = SCRIPT["changed"](true, detector={flip: False}, geometry=mirrored | {"roll_deg": -1.5})
    assert np.std(np.flip(lab.slice(wrong), axis) - lab.slice(true)) < 1
