"""The refined volume on its ways out: the command, and the service's files, API, DICOM and navigation."""

import nibabel
import numpy as np
import pytest
from PIL import Image
from service_kit import (
    BEAD_AT,
    BEAD_MILLILITRES,
    CONFIG,
    FRAMES,
    ROUNDING_HU,
    VIEWS,
    run,
    serve,
    wait_for,
    write_config,
)
from test_service_outputs import connect, next_image

COARSE = {"volume": CONFIG["volume"] | {"size": [40, 36, 32], "voxel_mm": 2.5}}
REFINED = COARSE | {"refine": {"iterate": True}}


def values(path):
    return nibabel.load(path).get_fdata()


def assert_has_window(volume_path, black, white):
    """The picture's first slice is the middle axial one, enlarged."""
    volume, picture = values(volume_path), np.asarray(Image.open(volume_path.with_suffix(".png")))
    greys = np.clip((volume[:, :, volume.shape[2] // 2] - black) / (white - black), 0, 1) * 255
    axial = picture[:, : picture.shape[0] * volume.shape[0] // volume.shape[1]]
    assert axial.mean() == pytest.approx(greys.mean(), abs=0.05)


def save_frames(folder, frames=FRAMES):
    nibabel.save(nibabel.Nifti1Image(frames.T, np.eye(4)), folder / "frames.nii")
    return folder / "frames.nii"


def test_the_command_writes_the_refined_volume_unless_it_is_to_be_quick(tmp_path):
    """The panel is cut to half its width, so that the ball is wider than the field."""
    frames = save_frames(tmp_path, FRAMES[:, :, 32:96])
    config = write_config(tmp_path / "narrow.yaml", detector=CONFIG["detector"] | {"columns": 64}, **COARSE)
    quick = run("reconstruct", config, frames, "-o", tmp_path / "quick.nii", "--quick")
    refined = run("reconstruct", config, frames, "-o", tmp_path / "refined.nii", "--wide", tmp_path / "wide.nii")
    assert (quick.returncode, refined.returncode) == (0, 0), refined.stderr
    assert "rows were extended" in quick.stderr and "refined" not in quick.stdout.replace(str(tmp_path), "")
    assert "rows were extended" not in refined.stderr and "misfit" in refined.stderr and ", refined" in refined.stdout
    assert values(tmp_path / "refined.nii")[14:18, 18:22, 14:18].mean() == pytest.approx(0, abs=25)
    wide = nibabel.load(tmp_path / "wide.nii")
    millilitres = (wide.get_fdata() > -500).sum() * abs(np.linalg.det(wide.affine)) / 1000
    assert millilitres == pytest.approx(4 / 3 * np.pi * 4**3, rel=0.3)


@pytest.mark.parametrize(("refine", "words", "cause"), [(False, [], "refine: false"), (True, ["--quick"], "--quick")])
def test_a_wide_volume_needs_refinement(tmp_path, refine, words, cause):
    config, outputs = write_config(tmp_path / "a.yaml", refine=refine), [tmp_path / "a.nii", tmp_path / "wide.nii"]
    done = run("reconstruct", config, save_frames(tmp_path), "-o", outputs[0], "--wide", outputs[1], *words)
    assert done.returncode == 2 and cause in done.stderr and not outputs[0].exists()


def test_the_service_hands_out_both_results(tmp_path):
    pydicom = pytest.importorskip("pydicom")
    with serve(tmp_path, "--dicom", "--igtl", 0, **REFINED) as service:
        with connect(service) as client, client.makefile("rb") as stream:
            assert service.scan("a", patient_position="HFS")["refinement_follows"]
            sent = next_image(stream, "CBCT-refined")[0]
        report = service.report("a/refined")
        assert (report["status"], report["implants"]) == ("complete", []) and report["facts"]["passes"] > 0
        assert service.api("state")["latest"]["refinement"]["state"] == "done"
        assert b'conestream_refinements_total{status="complete"} 1' in service.request("api/metrics")[2]
        files = {"quick": service.output / "a/volume.nii", "refined": service.output / "a/refined/volume.nii"}
        for file in files.values():
            assert_has_window(file, *service.report("a")["picture_window"])
        assert np.array_equal(sent, values(files["refined"])) and not np.array_equal(sent, values(files["quick"]))

        for is_latest in (True, False):
            for document in (service.api("scans/a"), service.api("scans")[-1]):
                assert [each["label"] for each in document["results"]] == ["quick", "refined"]
                assert document["refinement"]["state"] == "done"
            assert np.array_equal(service.picture("scans/a/slice"), values(files["quick"])[:, :, 16].T)
            for label, file in files.items():
                choice = f"result={label}"
                assert np.array_equal(service.picture("scans/a/slice", choice), values(file)[:, :, 16].T)
                assert service.request(f"api/scans/a/files/volume.nii?{choice}")[2] == file.read_bytes()
                assert service.api(f"scans/a/implants?{choice}") == {"implants": []}
                bead = service.api(f"scans/a/regions?{choice}", {"seeds_mm": [BEAD_AT], "lower": 500})
                assert bead["result"] == label and bead["millilitres"] == pytest.approx(BEAD_MILLILITRES, rel=0.1)
            if is_latest:
                assert service.scan("b", range(20))["status"] == "failed"
        assert service.api("scans/b")["refinement"] is None
        assert service.request("api/scans/b/slice?result=refined")[0] == 404
        assert service.request("api/scans/a/slice?result=best")[0] == 400

    quick, refined = (pydicom.dcmread(file.parent / "dicom/00001.dcm") for file in files.values())
    assert (refined.SeriesDescription, refined.SeriesNumber) == ("refined a", 101)
    assert (refined.StudyInstanceUID, refined.FrameOfReferenceUID) == (
        quick.StudyInstanceUID,
        quick.FrameOfReferenceUID,
    )


def test_refined_and_wide_volumes_are_turned_to_the_patient(tmp_path):
    config, frames = write_config(tmp_path / "a.yaml", **COARSE), save_frames(tmp_path)
    for options in (["-o", tmp_path / "quick.nii"], ["-o", tmp_path / "refined.nii", "--wide", tmp_path / "wide.nii"]):
        assert run("reconstruct", config, frames, "--patient-position", "FFDR", *options).returncode == 0

    def bead_in(name):
        image = nibabel.load(tmp_path / name)
        return nibabel.affines.apply_affine(image.affine, np.argwhere(image.get_fdata() > 500).mean(axis=0))

    assert bead_in("refined.nii") == pytest.approx(bead_in("quick.nii"), abs=0.3)
    assert bead_in("wide.nii") == pytest.approx(bead_in("quick.nii"), abs=1)


@pytest.mark.parametrize(
    ("sections", "rows"),
    [
        ({}, ["refinement      where FDK cannot be right"]),
        ({"beam": {"spectrum": [[40, 3], [80, 1]]}}, ["2 lines; the first view's photons have 50.0 keV", "every scan"]),
        ({"beam": {"kv": 110, "scatter": 0.25}, "refine": False}, ["110 kV, 2.5 mm of Al", "0.25 of it", "  off"]),
    ],
)
def test_inspect_shows_how_the_beam_was_understood(tmp_path, sections, rows):
    printed = run("inspect", write_config(tmp_path / "a.yaml", **sections)).stdout
    assert all(row in printed for row in rows), printed


def test_one_spectrum_does_not_pass_for_other_voltages(tmp_path):
    with serve(tmp_path, beam={"spectrum": [[60, 1], [80, 1], [100, 0.1]], "scatter": 0}, **COARSE) as service:
        for name, first_kv, severities in [("steady", 110, []), ("changing", 90, ["degraded"])]:
            service.views(name, range(VIEWS // 2), kv=first_kv)
            service.views(name, range(VIEWS // 2, VIEWS), kv=110)
            found = [each for each in service.report(f"{name}/refined")["findings"] if each["code"] == "kv_ignored"]
            assert [each["severity"] for each in found] == severities
    assert "90 to 110 kV" in found[0]["text"]


def test_a_region_is_not_saved_with_another_scan_that_got_its_id(tmp_path):
    with serve(tmp_path, **COARSE) as service:
        service.scan("a", patient_id="1")
        region = service.api("scans/a/regions", {"seeds_mm": [BEAD_AT], "lower": 500})["id"]
        (service.output / "a").rename(tmp_path / "taken")
        assert service.scan("a", patient_id="2")["patient"]["patient_id"] == "2"
        for reply in (
            service.request(f"api/regions/{region}/save", {}),
            service.request(f"api/scans/a/rendering?regions={region}:00ff00"),
        ):
            assert reply[0] == 404 and b"earlier scan" in reply[2]
        assert not list((service.output / "a").glob("mask*"))


def test_a_killed_service_refines_the_scan_from_its_journal(tmp_path):
    with serve(tmp_path, **REFINED) as service:
        rival = service.push.context.socket(service.push.type)
        rival.connect(service.endpoint)
        own, service.push = service.push, rival
        service.views("open", range(VIEWS // 2))  # It holds the refinement up.
        service.live(VIEWS // 2)
        service.push = own
        service.scan("a")
        assert service.api("scans/a")["refinement"]["state"] == "waiting"
        assert service.api("health")["refinements"]["waiting"] == 1
        rival.close(0)
    with serve(tmp_path, **COARSE) as service:
        service.control("end", "open")
        assert service.report("a/refined")["from_journal"]
        wait_for(lambda: service.api("health") == {"status": "ok"})
    done = run("reconstruct", service.output / "a/frames.journal", "-o", tmp_path / "again.nii")
    assert done.returncode == 0, done.stderr
    assert np.abs(values(tmp_path / "again.nii") - values(service.output / "a/refined/volume.nii")).max() < ROUNDING_HU


def test_a_failed_refinement_leaves_the_quick_volume_and_says_why(tmp_path):
    """The frames state a voltage at which the tube gives no photons."""
    with serve(tmp_path, beam={"kv": 100, "filtration": {"Al": 3}, "scatter": 0}, **COARSE) as service:
        service.views("a", kv=1)
        report = service.report("a/refined")
    assert report["status"] == "failed" and "at 1 kV, no photons" in report["failure"]
    again = ["reconstruct", service.output / "a/frames.journal", "-o", tmp_path / "again.nii"]
    done = run(*again)
    assert done.returncode == 0 and ", refined" not in done.stdout
    assert f"this is the quick volume, because refinement failed: {report['failure']}" in done.stderr
    assert np.abs(values(tmp_path / "again.nii") - values(service.output / "a/volume.nii")).max() < ROUNDING_HU
    assert run(*again, "--wide", tmp_path / "wide.nii").returncode == 1
