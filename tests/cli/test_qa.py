"""`conestream qa` on volumes whose every measure is known."""

import json
import re

import nibabel
import numpy as np
import pytest
from qa_kit import CASTING, FWHM, INSERTS, UNIFORM, Scanner, catphan, water
from service_kit import run

MODULES = ["CTP404", "CTP528", "CTP515", "CTP486"]


def qa(path, *words, status=0):
    done = run("qa", path, "--json", *words)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


def scanned(folder, scanner, draw, name="volume.nii"):
    return scanner.save(folder / name, scanner.scan(draw))


def values_of(result):
    return {key: measure["value"] for key, measure in result["measures"].items()}


def curve_of(result, key):
    plot = result["plots"][key]
    return np.array(plot["x"]), np.array(plot["curves"][0]["y"])


def assert_sharpness_and_noise(result, scanner):
    found = values_of(result)
    assert found["mtf50_per_mm"] == pytest.approx(scanner.frequency_at(0.5), rel=0.02)
    assert found["mtf10_per_mm"] == pytest.approx(scanner.frequency_at(0.1), rel=0.03)
    per_mm, mtf = curve_of(result, "mtf")
    assert np.abs(mtf - scanner.mtf(per_mm))[per_mm < 0.5 / scanner.pixel].max() < 0.02
    assert found["noise_hu"] == pytest.approx(scanner.noise, rel=0.03)
    per_mm, power = curve_of(result, "nps")
    truth = scanner.noise_power(per_mm)
    assert np.abs(power - truth).mean() < 0.04 * truth.max()
    assert found["nps_mean_per_mm"] == pytest.approx(np.average(per_mm, weights=truth), rel=0.05)


@pytest.fixture(scope="module")
def upright(tmp_path_factory):
    return scanned(tmp_path_factory.mktemp("upright"), Scanner(), catphan(504))


@pytest.mark.parametrize(
    ("model", "scanner"),
    [
        (504, Scanner(shift=(7, -6, 3), roll=4.3, tilt=1.5, table=True, noise=10)),
        (
            504,
            Scanner(field=(-50, 85), reversed=True, roll=-131, pixel=0.7, width=210, blur=0.6, spacing=3, z_blur=1.5),
        ),
        (600, Scanner(field=(-180, 18), spacing=2.5, pixel=1.2, blur=1, grain=0.8, roll=-2, tilt=-2, shift=(-3, 0, 0))),
    ],
    ids=["on a table", "end for end", "600"],
)
def test_a_catphan_gives_its_true_measures_however_it_lies(tmp_path, model, scanner):
    result = qa(scanned(tmp_path, scanner, catphan(model)))
    assert (result["phantom"], result["modules"], result["not_measured"]) == (f"Catphan {model}", MODULES, {})
    assert (result["reversed"], result["warnings"]) == (scanner.reversed, [])
    assert result["center_mm"] == pytest.approx(scanner.shift, abs=1)
    assert (result["roll_deg"], result["tilt_deg"]) == pytest.approx((scanner.roll, abs(scanner.tilt)), abs=0.1)
    found = values_of(result)
    for name, (_, hounsfield) in INSERTS.items():
        tolerance = 0.5 * scanner.noise + 0.007 * abs(
            hounsfield - CASTING
        )  # The disc takes in a little of the blurred rim.
        assert found[f"hu_{name}"] == pytest.approx(hounsfield, abs=tolerance), name
    assert ("hu_vial" in found) == (model == 600)
    for side in ("top", "right", "bottom", "left"):
        assert found[f"distance_{side}_mm"] == pytest.approx(50, abs=0.03)
        assert found[f"hu_{side}"] == pytest.approx(UNIFORM, abs=1.5)
    assert found["slice_width_mm"] == pytest.approx(FWHM * scanner.ramp_blur, rel=0.05)
    assert found["low_contrast_hu"] == pytest.approx(10, abs=1.5)
    assert found["cnr_low_contrast"] == pytest.approx(10 / scanner.noise, rel=0.2)
    assert found["cnr_polystyrene_ldpe"] == pytest.approx(60 / scanner.noise, rel=0.2)
    assert_sharpness_and_noise(result, scanner)


def test_water_gives_its_true_measures(tmp_path):
    scanner = Scanner(field=(-20, 20), shift=(5, -4, 0), tilt=2, table=True, noise=12)
    result = qa(scanned(tmp_path, scanner, water(cupping=30)), status=3)
    found = values_of(result)
    assert (result["phantom"], result["failed"]) == ("water cylinder", ["hu_water"])
    assert (found["hu_center"], found["uniformity_hu"]) == pytest.approx((-30, 30 * 0.7**2), abs=2)
    assert found["diameter_mm"] == pytest.approx(200, abs=0.05)
    assert_sharpness_and_noise(result, scanner)


def test_a_small_cylinder_in_one_slice(tmp_path):
    scanner = Scanner(field=(0, 0), pixel=0.1, spacing=0.1, width=24, blur=0.09, grain=0.06, noise=30)
    found = values_of(qa(scanned(tmp_path, scanner, water(radius=10))))
    assert (found["noise_hu"], found["mtf50_per_mm"]) == pytest.approx((30, scanner.frequency_at(0.5)), rel=0.04)


@pytest.mark.parametrize(
    ("field", "phantom", "modules"),
    [
        ((-4, 50), "Catphan 504", ["CTP404", "CTP528"]),
        ((-42, 8), "Catphan 504", ["CTP404", "CTP515"]),
        ((-10, 10), "Catphan 504 or 600", ["CTP404"]),
        ((-85, -18), "Catphan 504 or 600", ["CTP515", "CTP486"]),
        ((20, 40), "Catphan 504 or 600", ["CTP528"]),
    ],
)
def test_a_short_field_gives_the_modules_that_it_holds(tmp_path, upright, field, phantom, modules):
    first, last = ((end + 85) // 2 for end in field)
    nibabel.load(upright).slicer[:, :, first : last + 1].to_filename(tmp_path / "short.nii")
    result, whole = qa(tmp_path / "short.nii"), values_of(qa(upright))
    assert (result["phantom"], result["modules"]) == (phantom, modules)
    assert list(result["not_measured"]) == [name for name in MODULES if name not in modules]
    for key, value in values_of(result).items():
        assert key == "nps_peak_per_mm" or value == pytest.approx(whole[key], rel=0.15, abs=3 * ("hu" in key)), key


def test_the_order_and_type_of_a_files_voxels_change_nothing(tmp_path, upright):
    turned = nibabel.load(upright).as_reoriented([[2, -1], [0, 1], [1, -1]])
    nibabel.Nifti1Image(np.round(turned.get_fdata()).astype(np.int16), turned.affine).to_filename(tmp_path / "t.nii.gz")
    assert values_of(qa(tmp_path / "t.nii.gz")) == pytest.approx(values_of(qa(upright)), rel=0.01, abs=0.1)
    assert (tmp_path / "t.qa.html").exists()


def test_a_stretched_or_mirrored_volume_is_noticed(tmp_path, upright):
    image = nibabel.load(upright)
    nibabel.Nifti1Image(image.dataobj, np.diag([1.015, 1, 1, 1]) @ image.affine).to_filename(tmp_path / "wide.nii")
    result = qa(tmp_path / "wide.nii", status=3)
    assert result["failed"] == ["distance_top_mm", "distance_bottom_mm"]
    assert values_of(result)["distance_top_mm"] == pytest.approx(50.75, abs=0.03)
    nibabel.Nifti1Image(image.dataobj, np.diag([1, 1, -1, 1]) @ image.affine).to_filename(tmp_path / "mirror.nii")
    result = qa(tmp_path / "mirror.nii", status=3)
    assert result["failed"] == ["mirrored"]
    assert result["modules"] == MODULES and "mirror image" in result["warnings"][0]


def test_limits_and_a_baseline_decide_the_status(tmp_path, upright):
    baseline, limits = tmp_path / "baseline.json", tmp_path / "limits.yaml"
    baseline.write_text(json.dumps(qa(upright)), encoding="utf-8-sig")
    assert qa(upright, "--baseline", baseline)["measures"]["noise_hu"]["passed"]
    image = nibabel.load(upright)
    drifted = tmp_path / "<b>drifted.nii"
    nibabel.Nifti1Image(1.03 * image.get_fdata(dtype=np.float32), image.affine).to_filename(drifted)
    assert qa(drifted)["passed"]
    assert qa(drifted, "--baseline", baseline, status=3)["failed"] == ["hu_air", "hu_teflon"]
    page = drifted.with_suffix(".qa.html").read_text()
    assert page.count('<tr class="failed">') == 2 and ">baseline<" in page and page.count("<img") == 4
    assert "<b>" not in page and not re.search(r"\b(nan|inf)\b", re.sub('base64,[^"]*', "", page))

    limits.write_text("hu_air: {}\nhu_teflon: {change_percent: 4}\nnoise_hu: {most: 4}\nhu_water: {least: -5}\n")
    assert qa(drifted, "--baseline", baseline, "--limits", limits, status=3)["failed"] == ["hu_water", "noise_hu"]
    text = run("qa", drifted, "--limits", limits).stdout
    assert re.search(r"Noise +5\.\d\d HU +at most 4 +FAILED", text) and "FAILED 2 of" in text


def test_a_check_that_cannot_be_made_does_not_pass(tmp_path, upright):
    baseline, limits, short = tmp_path / "baseline.json", tmp_path / "limits.yaml", tmp_path / "short.nii"
    baseline.write_text(json.dumps(qa(upright)))
    nibabel.load(upright).slicer[:, :, 21:].to_filename(short)
    assert "checks that were made. Not measured: CTP486" in run("qa", short).stdout
    result = qa(short, "--baseline", baseline, status=3)
    lost = [key for key, value in values_of(result).items() if value is None]
    assert result["failed"] == lost and {"uniformity_hu", "noise_hu"} < set(lost)
    done = run("qa", short, "--baseline", baseline)
    assert f"of which {len(lost)} could not be made" in done.stdout and "noise_hu (not measured)" in done.stderr
    limits.write_text("mirrored: {most: 0}\n" + "".join(f"{key}: {{}}\n" for key in lost))
    baseline.write_text(json.dumps(result := qa(short, "--baseline", baseline, "--limits", limits)))
    assert result["measures"]["mirrored"]["passed"]
    assert "noise_hu" in qa(upright, "--baseline", baseline)["warnings"][0]


def test_pins_that_are_not_found_fail_the_distances(tmp_path, upright):
    image = nibabel.load(upright)
    values, middle = image.get_fdata(dtype=np.float32), image.shape[0] // 2
    inner = slice(middle - 33, middle + 33)
    values[inner, inner, 36:50] = CASTING
    nibabel.Nifti1Image(values, image.affine).to_filename(tmp_path / "plain.nii")
    result = qa(tmp_path / "plain.nii", status=3)
    assert result["failed"] == [f"distance_{side}_mm" for side in ("top", "right", "bottom", "left")]


def test_bad_limits_and_baselines_are_refused(tmp_path, upright):
    for option, text, cause in [
        ("--limits", "noise: {most: 4}", "noise_hu"),
        ("--limits", "noise_hu: 4", "noise_hu"),
        ("--limits", "noise_hu: {least: 5, most: 4}", "least is above most"),
        ("--baseline", "Passed all checks", "--json"),
        ("--baseline", '{"phantom": "water cylinder", "pixel_mm": 1, "slice_mm": 2, "measures": {}}', "is of a water"),
    ]:
        (tmp_path / "given").write_text(text)
        done = run("qa", upright, option, tmp_path / "given")
        assert done.returncode == 2 and cause in done.stderr, done.stderr


@pytest.mark.parametrize(
    "draw",
    [
        lambda scanner, x, y, z: np.full_like(x, -1000),
        lambda scanner, x, y, z: 1000 * scanner.step(100 - np.hypot(x, 1.3 * y)) - 1000,
        lambda scanner, x, y, z: 1000 * scanner.step(60 - np.sqrt(x * x + y * y + z * z)) - 1000,
        lambda scanner, x, y, z: water()(scanner, x, y, z) + 300 * scanner.rod(x, y, (20, 40), 8),
        lambda scanner, x, y, z: water()(scanner, x, y, z) - 1000 * scanner.rod(x, y, (0, 0), 90),
        lambda scanner, x, y, z: np.full_like(x, np.nan),
    ],
    ids=["air", "oval", "ball", "rod in water", "tube", "not finite"],
)
def test_a_volume_without_a_phantom_gets_status_2(tmp_path, draw):
    done = run("qa", scanned(tmp_path, Scanner(pixel=2, spacing=5, field=(-60, 60), blur=1.5), draw), "--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert re.search("no phantom|not in Hounsfield units", done.stderr) and not list(tmp_path.glob("*.html"))
