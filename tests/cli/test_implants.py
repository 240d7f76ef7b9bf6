"""`conestream implants`, on seeded constructs whose true shape is known."""

import json
from functools import cache

import nibabel
import numpy as np
import pytest
from implant_kit import STEEL, TITANIUM, Scene, as_scanned, construct, cylinder, look_alikes, shank
from service_kit import run

FINE, COARSE, THICK_SLICES = (0.7, 0.7, 0.7), (1.2, 1.2, 1.2), (0.7, 0.7, 2.0)


def implants_in(folder, values, lps):
    nibabel.save(nibabel.Nifti1Image(values, np.diag([-1, -1, 1, 1]) @ lps), folder / "volume.nii")
    done = run("implants", folder / "volume.nii", "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["implants"]


@cache
def voxelised(make, seed, voxel_mm):
    random = np.random.default_rng(seed)
    scene = make(random)
    return scene.truths, *scene.voxelised((84, 84, 90), voxel_mm, random)


def miss(truth, implant):
    """Of the worse end. A screw must also have its head first."""
    ends = np.array(implant["ends_mm"])
    orders = [ends] if truth.kind == "screw" else [ends, ends[::-1]]
    return min(np.linalg.norm(order - truth.ends, axis=1).max() for order in orders)


def assert_found(truths, implants, end_mm, diameter_mm):
    assert len(implants) == len(truths), implants
    for truth in truths:
        implant = min(implants, key=lambda each, truth=truth: miss(truth, each))
        assert (implant["kind"], implant["has_head"]) == (truth.kind, truth.kind == "screw")
        assert miss(truth, implant) < end_mm
        assert implant["length_mm"] == pytest.approx(truth.length, abs=2 * end_mm)
        assert implant["diameter_mm"] == pytest.approx(truth.diameter, abs=diameter_mm)
        assert not implant["leaves_field"]


@pytest.mark.parametrize(("seed", "voxel_mm"), [(1, FINE), (3, COARSE), (4, COARSE), (6, THICK_SLICES)])
@pytest.mark.parametrize("quality", ["right", "quick", "clipped"])
def test_a_construct_is_listed_part_by_part(tmp_path, seed, voxel_mm, quality):
    truths, values, lps = voxelised(construct, seed, voxel_mm)
    implants = implants_in(tmp_path, as_scanned(values, quality, np.random.default_rng(seed)), lps)
    limits = (1, max(voxel_mm) / 2) if quality == "right" else (1.5 * max(voxel_mm), 1.5)
    assert_found(truths, implants, *limits)


@pytest.mark.parametrize(("seed", "voxel_mm"), [(1, FINE), (2, COARSE)])
@pytest.mark.parametrize("quality", ["right", "quick", "clipped"])
def test_plates_teeth_bone_and_vessels_are_not_listed(tmp_path, seed, voxel_mm, quality):
    _, values, lps = voxelised(look_alikes, seed, voxel_mm)
    assert implants_in(tmp_path, as_scanned(values, quality, np.random.default_rng(seed)), lps) == []


def test_the_path_follows_a_bent_rod(tmp_path):
    _, values, lps = voxelised(construct, 3, COARSE)
    rods = [part.path for part in construct(np.random.default_rng(3)).parts if part.reach == 5.5 / 2]
    implants = implants_in(tmp_path, as_scanned(values, "right", np.random.default_rng(1)), lps)
    bends = np.concatenate([each["path_mm"][1:-1] for each in implants if len(each["path_mm"]) > 2])
    assert len(bends) >= 10
    assert np.linalg.norm(bends[:, None] - np.concatenate(rods), axis=-1).min(1).max() < 0.4


def test_attenuation_and_bad_voxels_give_the_same_list(tmp_path):
    truths, values, lps = voxelised(construct, 4, COARSE)
    per_mm = 0.025 * (1 + as_scanned(values, "right", np.random.default_rng(1)) / 1000)
    per_mm[0], per_mm[-1, 0] = np.nan, np.inf
    assert_found(truths, implants_in(tmp_path, per_mm, lps), 1, 0.6)


def test_a_lone_screw_crossed_wires_and_a_rod_that_leaves_the_field(tmp_path):
    scene, random = Scene(), np.random.default_rng(1)
    tip, neck, head = (np.array([-15, y, 10.0]) for y in (-20, 15, 19))
    scene.add(shank(tip, neck, 4.5, TITANIUM, 1, 0), "screw", (head, tip), 4.5)
    scene.add(cylinder(neck, head, 8, TITANIUM))
    for side in (-1, 1):
        wire = np.array([8 * side, -20, side * 0.7 - 10]), np.array([-8 * side, 20, side * 0.7 - 10])
        scene.add(cylinder(*wire, 1.6, STEEL), "wire", wire, 1.6)
    scene.add(cylinder(np.array([20, 0, -15]), np.array([20, 5, 90]), 5.5, TITANIUM))
    values, lps = scene.voxelised((60, 60, 60), FINE, random)
    implants = implants_in(tmp_path, as_scanned(values, "right", random), lps)
    assert [each["kind"] for each in implants if each["leaves_field"]] == ["rod"]
    assert_found(scene.truths, [each for each in implants if not each["leaves_field"]], 1, 0.35)
    assert "from head -15" in run("implants", tmp_path / "volume.nii").stdout


@pytest.mark.parametrize("shape", [(1, 1, 1), (40, 1, 30), (30, 30, 30)])
@pytest.mark.parametrize("value", [0, 3071, 30_000])
def test_a_uniform_volume_has_none(tmp_path, shape, value):
    assert implants_in(tmp_path, np.full(shape, value, np.int16), np.eye(4)) == []
