"""`conestream project` and `simulate --phantom FILE`: what they make of a CT, and what they refuse."""

import json
import os
import subprocess

import nibabel
import numpy as np
import pytest
import tifffile

SCANNER = {
    "detector": {"columns": 65, "rows": 49, "pixel_mm": 3, "values": "line_integrals"},
    "geometry": {"source_to_axis_mm": 500, "source_to_detector_mm": 750, "views": 90, "step_deg": 4},
    "volume": {"size": [32, 32, 32], "voxel_mm": 2},
}


@pytest.fixture
def run(tmp_path):
    """In a folder with a CT of a 40 mm cube of water in padding, which lies 900 mm from the origin."""
    (tmp_path / "scanner.yaml").write_text(json.dumps(SCANNER))
    hounsfield = np.pad(np.zeros((20, 20, 10), "i2"), 4, constant_values=-3024)
    affine = nibabel.affines.from_matvec(np.diag([2, 2, 4]), [0, 0, 900])
    nibabel.Nifti1Image(hounsfield, affine).to_filename(tmp_path / "ct.nii.gz")
    nibabel.Nifti1Image(np.maximum(hounsfield + 1024, 0).astype("u2"), affine).to_filename(tmp_path / "offset.nii")
    nibabel.Nifti1Image(np.full((4, 4, 4), -1000, "i2"), affine).to_filename(tmp_path / "air.nii")
    nibabel.Nifti1Image(np.full((4, 4, 4), 0.02, "f4"), np.eye(4)).to_filename(tmp_path / "per_mm.nii")
    return lambda words: subprocess.run(
        [os.environ["CONESTREAM"], *words.split()], cwd=tmp_path, capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("words", "file", "path_mm"),
    [
        ("project scanner.yaml ct.nii.gz --water 0.02 --center --view 45", "view_0045.tif", 40),
        ("simulate scanner.yaml --phantom ct.nii.gz", "frames/view_0000.tif", 40),
        ("simulate scanner.yaml --phantom ct.nii.gz --size 28", "frames/view_0000.tif", 20),
    ],
)
def test_the_central_ray_crosses_the_cube(run, tmp_path, words, file, path_mm):
    done = run(f"{words} -o out")
    assert done.returncode == 0, done.stderr
    view = tifffile.imread(tmp_path / "out" / file)
    assert view[24, 32] == pytest.approx(0.02 * path_mm, rel=1e-3)
    assert view.min() == 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("project scanner.yaml ct.nii.gz --center", "give --water"),
        ("project scanner.yaml per_mm.nii --water 0.02", "give --per-mm"),
        ("project scanner.yaml ct.nii.gz --water 0.02", "--center"),
        ("project scanner.yaml air.nii --water 0.02 --center", "only air\n"),
        ("project scanner.yaml offset.nii --water 0.02 --center", "subtract the offset"),
        ("simulate scanner.yaml --phantom offset.nii", "subtract the offset"),
        ("project scanner.yaml per_mm.nii --view 90", "no view 90"),
        ("simulate scanner.yaml --phantom per_mm.nii", "cannot be Hounsfield units"),
        ("simulate scanner.yaml --phantom chets", "chest"),
    ],
)
def test_a_refusal_names_the_cause_and_leaves_nothing(run, tmp_path, words, cause):
    done = run(f"{words} -o out")
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / "out").exists()
