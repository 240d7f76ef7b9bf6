"""`conestream segment` and `bench grow`, judged by SciPy, nibabel and pydicom."""

import json
import os
import subprocess
from collections import Counter

import nibabel
import numpy as np
import pytest
from scipy import ndimage

LPS_TO_RAS = np.diag([-1, -1, 1, 1])
FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("unused", "<u2")])


def conestream(*words, status=0):
    done = subprocess.run([os.environ["CONESTREAM"], *map(str, words)], capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done


def save(folder, values, lps):
    nibabel.save(nibabel.Nifti1Image(values, LPS_TO_RAS @ lps), folder / "in.nii.gz")
    return folder / "in.nii.gz"


def placement(steps, origin=(40, -20, 7)):
    return nibabel.affines.from_matvec(np.array(steps, float), origin)


def test_mask_and_statistics_match_scipy(tmp_path):
    values = (1000 * ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(70, 40, 30)), 2)).astype(np.int16)
    lps = placement([[0, 0.5, 0], [2, 0, 0], [0, 0, 3]])
    seed = np.unravel_index(values.argmax(), values.shape)
    point = ",".join(map(str, nibabel.affines.apply_affine(lps, seed)))
    words = f"--seed-mm={point}", "--lower=10", "--json", "-o", tmp_path / "mask.nii"
    done = conestream("segment", save(tmp_path, values, lps), *words)

    labels, _ = ndimage.label(values >= 10)
    region = labels == labels[seed]
    mask, report, voxels = nibabel.load(tmp_path / "mask.nii"), json.loads(done.stdout), np.argwhere(region)
    assert np.array_equal(mask.dataobj, region)
    assert np.allclose(mask.affine, LPS_TO_RAS @ lps)
    assert (report["type"], report["voxels"]) == ("int16", region.sum())
    assert report["millilitres"] == pytest.approx(region.sum() * 3 / 1000)
    assert (report["mean"], report["deviation"]) == pytest.approx((values[region].mean(), values[region].std()))
    assert report["bounds"] == {"first": voxels.min(0).tolist(), "last": voxels.max(0).tolist()}
    assert report["centroid_mm"] == pytest.approx(nibabel.affines.apply_affine(lps, voxels.mean(0)))


def test_a_box_limits_the_region_and_is_reported(tmp_path):
    path = save(tmp_path, np.ones((9, 9, 9), np.float32), np.eye(4))
    done = conestream("segment", path, "--seed=4,4,4", "--tolerance=0", "--box=1,2,3,5,5,5", "-o", tmp_path / "m.nrrd")
    assert "60 voxels" in done.stdout
    assert "touches the box" in done.stderr
    assert "volume's edge" not in done.stderr


def surface_of(folder, values, lps):
    seeds = [f"--seed={i},{j},{k}" for i, j, k in np.argwhere(values)[:: values.sum() // 50]]
    words = "--lower=1", "--connectivity=26", "-o", folder / "m.nii", "--surface", folder / "m.stl"
    conestream("segment", save(folder, values.astype(np.uint8), lps), *seeds, *words)
    data = (folder / "m.stl").read_bytes()
    facets = np.frombuffer(data, FACET, offset=84)
    assert len(facets) == int.from_bytes(data[80:84], "little")
    return facets


@pytest.mark.parametrize("handedness", [1, -1])
def test_a_surface_encloses_the_region_in_world_coordinates(tmp_path, handedness):
    lps = placement(np.diag([0.5 * handedness, 1, 2]))
    ball = np.linalg.norm(np.indices((30, 31, 32)).T - (14, 15, 17), axis=-1).T < 12
    facets = surface_of(tmp_path, ball, lps)
    center = nibabel.affines.apply_affine(lps, (14, 15, 17))
    corners = facets["corners"] - center
    assert np.linalg.det(corners).sum() / 6 == pytest.approx(ball.sum(), rel=0.01)
    assert np.allclose(corners.max((0, 1)), (5.75, 11.5, 23))
    assert np.allclose(corners.min((0, 1)), (-5.75, -11.5, -23))
    assert ((facets["normal"] * corners[:, 0]).sum(1) > 0).all()


def test_even_the_surface_of_noise_is_closed(tmp_path):
    facets = surface_of(tmp_path, np.random.default_rng(2).random((18, 17, 16)) < 0.5, np.eye(4))
    sides = Counter(
        (a.tobytes(), b.tobytes()) for t in facets["corners"] + 0.0 for a, b in zip(t, t[[1, 2, 0]], strict=True)
    )
    assert all(count == 1 and sides[b, a] == 1 for (a, b), count in sides.items())
    assert np.allclose(np.linalg.norm(facets["normal"], axis=1), 1)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--seed=1,1,1 --lower=2 --upper=0", "reversed"),
        ("--seed=1,1 --lower=0", "I,J,K"),
        ("--seed=1,1,1.5 --lower=0", "voxel indices"),
        ("--seed=1,1,99999999999 --lower=0", "voxel indices"),
        ("--seed-mm=1,1,99 --lower=0", "outside the volume"),
        ("--lower=0", "seed"),
        ("--seed=1,1,1", "tolerance"),
        ("--seed=1,1,1 --lower=0 --box=2,2,2,3,3,3", "outside the box"),
        ("--seed=1,1,1 --lower=0 --against=1,1", "--against takes I,J,K"),
        ("--seed=1,1,1 --lower=0 --fill=-1", "fill must be zero or more"),
        ("--seed=1,1,1 --lower=0 --fill=1e9", "limit of 64 voxels"),
        ("--seed=1,1,1 --lower=0 --surface=surface.obj", ".stl"),
    ],
)
def test_a_bad_request_is_named_and_leaves_no_file(tmp_path, words, cause):
    path = save(tmp_path, np.ones((4, 4, 4), np.float32), np.eye(4))
    assert cause in conestream("segment", path, *words.split(), "-o", tmp_path / "mask.nii", status=2).stderr
    assert list(tmp_path.iterdir()) == [path]


def test_a_rival_parts_hollow_bones_and_the_fill_makes_one_solid(tmp_path):
    """The seeds are in marrow that is darker than the joint, where a watershed would give one side both shells."""
    x, y, z = np.indices((70, 36, 36))
    radius = np.hypot(y - 18, z - 18)
    first, second = (x >= 4) & (x < 22) & (radius < 13), (x >= 25) & (x < 66) & (radius < 13)
    marrow = ndimage.binary_erosion(first | second, iterations=2)
    values = np.select([marrow, first | second, (abs(x - 23) < 2) & (radius < 13)], [130, 700, 250], 0)
    values = (values + np.random.default_rng(1).normal(0, 25, x.shape)).astype(np.int16)
    values[12, 18, 18] = values[50, 18, 18] = 130
    path = save(tmp_path, values, placement(np.eye(3), (0, 0, 0)))
    conestream(
        "segment", path, "--seed=12,18,18", "--against-mm=50,18,18", "--lower=110", "--fill=2", "-o", tmp_path / "m.nii"
    )
    mask = np.asarray(nibabel.load(tmp_path / "m.nii").dataobj) > 0
    assert mask[first].all() and not mask[second].any()


@pytest.mark.parametrize("ball_mm", [0, 2, 5.5])
def test_the_fill_is_what_a_ball_cannot_reach(tmp_path, ball_mm):
    voxel_mm, random = (0.7, 1, 1.3), np.random.default_rng(2)
    values = ndimage.gaussian_filter(random.normal(size=(70, 30, 21)), 1.2).astype(np.float32)
    seed = np.unravel_index(values.argmax(), values.shape)
    labels = ndimage.label(values >= -0.05)[0]
    region, radius = np.pad(labels == labels[seed], 6), ball_mm / 2 + 1e-3
    sealed = ndimage.binary_fill_holes(ndimage.distance_transform_edt(~region, voxel_mm) <= radius)
    expected = ndimage.distance_transform_edt(sealed, voxel_mm) > radius
    words = "--seed={},{},{}".format(*seed), "--lower=-0.05", f"--fill={ball_mm}", "--json", "-o", tmp_path / "m.nii"
    report = json.loads(conestream("segment", save(tmp_path, values, placement(np.diag(voxel_mm))), *words).stdout)
    assert np.array_equal(np.pad(nibabel.load(tmp_path / "m.nii").dataobj, 6), expected)
    assert report["voxels"] == expected.sum() > region.sum()


def test_the_mask_never_replaces_its_volume(tmp_path):
    path = save(tmp_path, np.ones((4, 4, 4), np.float32), np.eye(4))
    assert "its own volume" in conestream("segment", path, "--seed=1,1,1", "--lower=0", "-o", path, status=2).stderr


def test_the_benchmark_grows_the_regions_that_it_names(tmp_path):
    report = json.loads(conestream("bench", "grow", "--size=64", "--json", "--save", tmp_path).stdout)
    assert len(report["solids"]) == 18
    for row in report["standard"]:
        labels, _ = ndimage.label(nibabel.load(tmp_path / f"{row['name']}.nii").get_fdata())
        assert row["voxels"] == np.bincount(labels.ravel())[1:].max()
        assert report[f"{row['name']}_ms"] > 0
    assert report["standard"][1]["voxels"] == 16 * 8 * 8 * 64 + 15 * 8**3  # Every tube, and one joint between each two.
