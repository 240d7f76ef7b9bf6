import nibabel
import numpy as np
import pytest
from scipy import ndimage

import conestream

SEED = (5, 17, 40)
LAYOUTS = {
    "plain": lambda volume: volume,
    "fortran": np.asfortranarray,
    "rolled": lambda volume: volume.transpose(1, 2, 0).copy().transpose(2, 0, 1),
    "reversed": lambda volume: np.flip(np.flip(volume).copy()),
    **{name: lambda volume, name=name: volume.astype(name) for name in ("i1", ">i2", "i8", "f2", "f8")},
}


def noise():
    volume = np.random.default_rng(1).integers(0, 100, (12, 30, 70), dtype=np.int16)
    volume[SEED] = 0
    return volume


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("connectivity", "rank", "upper"), [(6, 1, 45), (18, 2, 20), (26, 3, 15)])
def test_any_array_gives_scipys_region(layout, connectivity, rank, upper):
    volume, affine = noise(), np.diag([2.0, 3, 5, 1])
    labels = ndimage.label(volume <= upper, ndimage.generate_binary_structure(3, rank))[0]
    expected = labels == labels[SEED]
    region = conestream.grow(LAYOUTS[layout](volume), SEED, upper=upper, connectivity=connectivity, affine=affine)
    assert np.array_equal(region.mask, expected) and region.voxel_count == expected.sum() > 100
    assert region.bounds == ndimage.find_objects(expected.astype(int))[0]
    assert region.range == (-np.inf, upper) and region.touches_edge
    assert region.deviation == pytest.approx(volume[expected].std())
    assert region.centroid == pytest.approx(ndimage.center_of_mass(expected))
    assert region.centroid_mm == pytest.approx(np.multiply(region.centroid, [2, 3, 5]))
    assert (region.mean, region.millilitres) == pytest.approx((volume[expected].mean(), 0.03 * expected.sum()))


@pytest.mark.parametrize("layout", ["plain", "rolled"])
def test_rivals_and_the_fill_take_the_arrays_indices(layout):
    volume = np.full((9, 11, 40), 500)
    volume[..., 10], volume[4, 5, 4] = 300, 0
    volume = LAYOUTS[layout](volume)
    for rival in ({"against": (2, 3, 35)}, {"against_mm": (35, 3, 2)}):
        assert conestream.grow(volume, (2, 3, 1), lower=100, **rival).voxel_count == 9 * 11 * 11 - 1
    assert conestream.grow(volume, (2, 3, 1), lower=100, against=(2, 3, 35), fill_mm=0).mask[..., :11].all()
    with pytest.raises(ValueError, match=r"rival seed \(4, 5, 4\) has the value 0"):
        conestream.grow(volume, (2, 3, 1), lower=100, against=(4, 5, 4))


def test_a_results_region_is_its_arrays_and_is_saved_in_its_place(scan, backend, tmp_path):
    session = conestream.Session(conestream.Config(scan.config, patient_position="HFP"), backend)
    result = session.reconstruct(scan.frames)
    seed, box = (10, 30, 32), [(2, 3, 4), (17, 50, 60)]
    region = result.grow(seed, tolerance=150, box=box)
    assert region.touches_box and region.bounds[0] == slice(2, 18)
    point = (result.affine @ [*seed, 1])[:3]
    same = conestream.grow(
        np.asfortranarray(result.volume), seeds_mm=point, tolerance=150, box=box, affine=result.affine
    )
    assert np.array_equal(region.mask, same.mask) and region.centroid_mm == pytest.approx(same.centroid_mm)
    region.save(tmp_path / "region.nii.gz")
    same.save(tmp_path / "same.nii.gz")
    first, second = (
        nibabel.as_closest_canonical(nibabel.load(tmp_path / f"{name}.nii.gz")) for name in ("region", "same")
    )
    assert np.array_equal(first.dataobj, second.dataobj) and first.affine == pytest.approx(second.affine)


@pytest.mark.parametrize("layout", ["plain", "rolled"])
def test_refusals_name_voxels_as_they_were_given(layout):
    volume = LAYOUTS[layout](noise())
    for error, cause, seeds, options in [
        (ValueError, r"\(12, 1, 2\) is outside the volume, .* to \(11, 29, 69\)", (12, 1, 2), {"lower": 0}),
        (ValueError, r"\(5, 17, 40\) has the value 0", SEED, {"lower": 1}),
        (ValueError, "at 900,1,2 mm", (), {"lower": 0, "seeds_mm": (900, 1, 2)}),
        (ValueError, "at least one seed", (), {"lower": 0}),
        (ValueError, "range", SEED, {}),
        (ValueError, "three numbers", (1, 2), {"lower": 0}),
        (ValueError, "transposed", SEED, {"lower": 0, "affine": np.eye(4) + np.eye(4, k=-3)}),
        (TypeError, "whole numbers", (1.5, 2, 3), {"lower": 0}),
    ]:
        with pytest.raises(error, match=cause):
            conestream.grow(volume, seeds, **options)
    with pytest.raises(ValueError, match="a side must have"):
        conestream.grow(volume[:0], SEED, lower=0)
