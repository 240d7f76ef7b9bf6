"""Which scans share a DICOM study, what a series says of its scanner, and masks as DICOM SEG."""

import os
import shutil
import socket
import subprocess
from datetime import datetime, timezone

import nibabel
import numpy as np
import pydicom
import pytest
import thin_plate
import tifffile
from hospital_kit import archive_state, scripted, wait_until
from service_kit import BEAD_AT, VIEWS, run, serve, wait_for, write_config
from test_outputs import RAS_TO_LPS, assert_valid_dicom, slices_of

# A frame of 17 x 15 bits ends in the middle of a byte.
SMALL = {"volume": {"size": [17, 15, 12], "voxel_mm": [5, 6, 7], "water_per_mm": 0.02}, "patient_position": "HFS"}
JANE = {"patient_id": "7", "accession_number": "A1", "patient_name": "Doe^Jane", "patient_birth_date": "1972-02-29"}


def first_slice(service, folder):
    return pydicom.dcmread(service.output / folder / "dicom/00001.dcm")


def place_of(service, folder):
    report, image = service.report(folder), first_slice(service, folder)
    assert report["dicom"] == {"study_uid": image.StudyInstanceUID, "series_number": image.SeriesNumber}
    return image.StudyInstanceUID, image.SeriesNumber


def place_for(service, name, **start):
    service.scan(name, **start)
    return place_of(service, name)


def codes_of(report):
    return [finding["code"] for finding in report["findings"]]


def assert_consistent(*files):
    verdict = subprocess.run(["dcentvfy", *files], capture_output=True, text=True, errors="replace")
    assert verdict.returncode == 0 and "Error" not in verdict.stderr, verdict.stderr


def test_a_study_outlasts_restarts_revisions_and_its_first_scan(tmp_path):
    refined = SMALL | {"refine": {"iterate": False}}
    with serve(tmp_path, "--dicom", **refined) as service:
        study, number = place_for(service, "a", **JANE, acquired_at="2026-03-01T09:30:00")
        assert (number, place_of(service, "a/refined")) == (1, (study, 101))
        service.control("start", "b", **JANE)
        service.views("b", range(40))
        service.live(40)
        wait_for(lambda: len(service.api("holdings/b")["journalled"]) == 40)
    shutil.move(service.output / "a", tmp_path / "a")
    with serve(tmp_path, "--dicom", **refined) as service:
        service.views("b", range(40, VIEWS - 1))
        service.control("end", "b")
        assert [place_of(service, folder) for folder in ("b", "b/refined")] == [(study, 2), (study, 102)]
        service.views("b", [VIEWS - 1])
        revision = wait_for(lambda: [each["id"] for each in service.api("scans") if each["revision"] == 2])[0]
        assert [place_of(service, folder) for folder in (revision, f"{revision}/refined")] == [(study, 3), (study, 103)]
    files = list(tmp_path.glob("**/dicom/00001.dcm"))
    assert {(each.StudyDate, each.StudyTime) for each in map(pydicom.dcmread, files)} == {("20260301", "093000")}
    assert len(files) == 6
    assert_consistent(*files)
    assert not any(b"DOE" in page.read_bytes().upper() for page in (service.output / ".studies").iterdir())


def test_a_scan_that_is_written_again_after_a_kill_keeps_its_place(tmp_path):
    with serve(tmp_path, "--dicom", **SMALL) as service:
        places = [place_for(service, name, **JANE) for name in "ab"]
    (service.output / "a/report.json").unlink()
    (service.output / "a/.unreported").touch()
    with serve(tmp_path, "--dicom", **SMALL) as service:
        assert place_of(service, "a") == places[0] and service.report("a")["recovery"]
        assert place_for(service, "c", **JANE) == (places[0][0], 3)


def test_only_one_patient_s_order_joins_scans(tmp_path):
    with serve(tmp_path, "--dicom", **SMALL) as service:
        study = place_for(service, "first", **JANE)[0]
        same = [{"patient_name": "DOE^JANE^^"}, {"patient_birth_date": "19720229"}, {"patient_name": ""}]
        for number, change in enumerate(same, 2):
            assert place_for(service, f"same{number}", **JANE | change) == (study, number)
        others = [{"patient_id": "8"}, {"accession_number": "A2"}, *[{"patient_id": ""}, {"accession_number": ""}] * 2]
        doubtful = [{"patient_name": "Doe^John"}, {"patient_birth_date": "1973-02-28"}]
        places = [place_for(service, f"n{n}", **JANE | change) for n, change in enumerate(others + doubtful)]
        assert len({study, *(uid for uid, _ in places)}) == len(places) + 1 and {number for _, number in places} == {1}
        warned = ["study_kept_apart" in codes_of(service.report(f"n{n}")) for n in range(len(places))]
        assert warned == [False] * len(others) + [True] * len(doubtful)
        assert place_for(service, "john", **JANE | doubtful[0]) == (places[-2][0], 2)


def test_a_named_study_is_joined_by_one_patient_alone(tmp_path):
    with serve(tmp_path, "--dicom", **SMALL) as service:
        assert place_for(service, "a", **JANE, study_uid="2.25.5") == ("2.25.5", 1)
        assert place_for(service, "b", **JANE) == ("2.25.5", 2)
        assert place_for(service, "c", **JANE | {"patient_id": "8"}, study_uid="2.25.5")[0] != "2.25.5"
        assert "patient_id differs" in service.report("c")["findings"][-1]["text"]
        assert place_for(service, "d", patient_id="9", study_uid="2.25.6") == ("2.25.6", 1)
        assert first_slice(service, "a").StudyDate and not first_slice(service, "d").StudyDate
    words = ["-o", tmp_path / "v.nii", "--dicom", tmp_path / "mended", "--patient-id=8"]
    assert run("reconstruct", service.output / "a/frames.journal", *words).returncode == 0
    mended = slices_of(tmp_path / "mended")[0]
    assert mended.PatientID == "8" and mended.StudyInstanceUID != "2.25.5"
    assert (mended.PatientName, mended.PatientBirthDate, mended.AccessionNumber) == ("", "", "")


def test_series_that_are_made_later_share_a_study_too(tmp_path):
    with serve(tmp_path, **SMALL, equipment={"model": "M", "kv": 90}) as service:
        service.scan("a", **JANE)
        thickness_mm = service.scan("b", **JANE)["technique"]["slice_thickness_mm"]
    with socket.socket() as down:
        down.bind(("127.0.0.1", 0))
        for name in "ab":
            run("store", service.output / name, "--to", f"PACS@127.0.0.1:{down.getsockname()[1]}")
    a, b = first_slice(service, "a"), first_slice(service, "b")
    assert (b.StudyInstanceUID, b.SeriesNumber, b.ManufacturerModelName, b.KVP) == (a.StudyInstanceUID, 2, "M", 90)
    assert b.SliceThickness == pytest.approx(thickness_mm, abs=0.01)


def test_a_scan_with_another_patient_s_order_or_study_is_held_back(tmp_path):
    mixed_up = {"order": JANE | {"patient_name": "Roe^John"}, "study": {"patient_id": "8", "study_uid": "2.25.5"}}
    with scripted() as archive, serve(tmp_path, "--store", archive.peer, **SMALL, refine={"iterate": False}) as service:
        service.scan("jane", **JANE, study_uid="2.25.5")
        for name, start in mixed_up.items():
            service.scan(name, **start)
            assert archive_state(service, name) == archive_state(service, f"{name}/refined") == "held"
        wait_until(service, "jane/refined", "stored")
        assert {str(each.PatientName) for each in archive.stored} == {"Doe^Jane"}
        service.api("scans/study/store", {})
        wait_until(service, "study", "stored")


@pytest.mark.parametrize("options", [["--dicom"], []])
def test_such_a_scan_is_sent_by_hand_only_when_it_is_released(tmp_path, options):
    with serve(tmp_path, *options, **SMALL) as service:
        service.scan("jane", **JANE)
        service.scan("john", **JANE | {"patient_name": "Roe^John"})
    with scripted() as archive:
        assert run("store", service.output / "jane", "--to", archive.peer).returncode == 0
        for path in ("john", "john", "john/dicom"):  # The first attempt may be the one that makes the series.
            held = run("store", service.output / path, "--to", archive.peer)
            assert held.returncode == 2 and "--release" in held.stderr
        assert {str(each.PatientName) for each in archive.stored} == {"Doe^Jane"}
        assert codes_of(service.report("john")).count("study_kept_apart") == 1
        assert run("store", service.output / "john", "--to", archive.peer, "--release").returncode == 0


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_a_study_that_the_sender_cannot_check_is_held(tmp_path):
    with serve(tmp_path, **SMALL) as service:
        service.scan("jane", **JANE, study_uid="2.25.5")
    os.chown(service.output, 1, 1)
    with scripted() as archive:
        held = run("store", service.output / "jane", "--to", archive.peer)
        assert held.returncode == 2 and "was not checked" in held.stderr and not archive.stored
        assert run("store", service.output / "jane", "--to", archive.peer, "--release").returncode == 0


def test_refined_numbers_never_meet_quick_ones(tmp_path):
    with serve(tmp_path, "--dicom", **SMALL) as service:
        study = place_for(service, "a", **JANE)[0]
        page = service.output / f".studies/{study}.json"
        page.write_text(page.read_text().replace('"results": [', '"results": [' + '"earlier", ' * 98))
        assert [place_for(service, name, **JANE)[1] for name in "bc"] == [100, 201]
        page.write_text("{")
        assert place_for(service, "d", **JANE)[0] == study


def test_a_series_describes_its_scanner(tmp_path):
    equipment = {"manufacturer": "Röntgen & Co", "model": 3000, "serial_number": "007", "station": "OR-4", "kv": 100}
    tags = "Manufacturer ManufacturerModelName DeviceSerialNumber StationName KVP ConvolutionKernel ProtocolName"
    with serve(tmp_path, "--dicom", **SMALL, equipment=equipment, filter={"cutoff": 0.8}) as service:
        service.scan("a", acquired_at="2026-03-01T09:30:15.250+02:00")
        service.views("b", range(VIEWS // 2), kv=80)
        service.views("b", range(VIEWS // 2, VIEWS), kv=91)
        service.report("b")
        assert "acquired_at" in service.scan("c", acquired_at="2026-02-30T09:30:00")["warnings"][0]
    a, b = first_slice(service, "a"), first_slice(service, "b")
    assert [a[tag].value for tag in tags.split()] == [
        "Röntgen & Co",
        "3000",
        "007",
        "OR-4",
        100,
        "HANN 0.80",
        "scanner",
    ]
    local = datetime(2026, 3, 1, 7, 30, 15, tzinfo=timezone.utc).astimezone()
    assert a.AcquisitionDate + a.AcquisitionTime == f"{local:%Y%m%d%H%M%S}" and b.KVP == 85.5
    assert_valid_dicom(service.output / "a/dicom")

    done = run("reconstruct", service.output / "b/frames.journal", "-o", tmp_path / "v.nii", "--dicom", tmp_path / "d")
    again = slices_of(tmp_path / "d")[0]
    assert all(again[tag] == b[tag] for tag in [*tags.split(), "AcquisitionTime", "SliceThickness"]), done.stderr
    done = run("inspect", write_config(tmp_path / "long.yaml", equipment={"station": "Operating theatre 4"}))
    assert done.returncode == 2 and "equipment.station" in done.stderr and "holds 16" in done.stderr


@pytest.fixture(scope="module")
def plates(tmp_path_factory):
    """The frames with the plates, and without."""
    paths = [tmp_path_factory.mktemp("plates") / "frames.tif" for _ in range(2)]
    for path, strength in zip(paths, (1, 0), strict=True):
        tifffile.imwrite(path, np.array([thin_plate.project(view, strength) for view in range(thin_plate.VIEWS)]))
    return paths


@pytest.mark.parametrize(
    ("across", "along", "is_refined"), [(1, 0.4, False), (1, 1.8, False), (1, 4, False), (2.3, 2.3, True)]
)
def test_the_slice_thickness_is_that_which_a_thin_plate_shows(tmp_path, plates, across, along, is_refined):
    size = [int(62 / across), int(62 / across), int(20 / along) | 1]
    volume = {"size": size, "voxel_mm": [across, across, along], "water_per_mm": 0.02}
    sections = {"volume": volume, "refine": is_refined and {"iterate": False}, "patient_position": "HFS"}
    config = write_config(tmp_path / "plates.yaml", **thin_plate.SCANNER, **sections)
    for name, frames in zip("ab", plates, strict=True):
        assert run("reconstruct", config, frames, "-o", tmp_path / f"{name}.nii", "--dicom", tmp_path / name).stdout
    image, measured = slices_of(tmp_path / "a")[0], thin_plate.slice_width_mm(tmp_path / "a.nii", tmp_path / "b.nii")
    assert (image.SliceThickness, image.SpacingBetweenSlices) == (pytest.approx(measured, rel=0.1), along)
    assert image.ConvolutionKernel == (["HANN", "REFINED"] if is_refined else "HANN")


def points_of_segmentation(path, series):
    """The centres of its pixels, after checking that each frame lies on the slice that it refers to."""
    verdict = subprocess.run(["dciodvfy", path], capture_output=True, text=True, errors="replace")
    assert "Segmentation" in verdict.stderr and "Error" not in verdict.stderr, verdict.stderr
    assert_consistent(path, *series.iterdir())
    segmentation, slices = pydicom.dcmread(path), {each.SOPInstanceUID: each for each in slices_of(series)}
    shared, points, sources = segmentation.SharedFunctionalGroupsSequence[0], [], []
    directions = np.reshape(shared.PlaneOrientationSequence[0].ImageOrientationPatient, (2, 3))
    steps = directions[::-1] * np.reshape(shared.PixelMeasuresSequence[0].PixelSpacing, (2, 1))
    for groups, pixels in zip(segmentation.PerFrameFunctionalGroupsSequence, segmentation.pixel_array, strict=True):
        sources.append(groups.DerivationImageSequence[0].SourceImageSequence[0].ReferencedSOPInstanceUID)
        source, corner = slices[sources[-1]], groups.PlanePositionSequence[0].ImagePositionPatient
        assert list(corner) == pytest.approx(list(source.ImagePositionPatient))
        assert (source.pixel_array[pixels > 0] >= 500).all()
        points += list(np.argwhere(pixels) @ steps + corner)
    listed = segmentation.ReferencedSeriesSequence[0]
    assert [each.ReferencedSOPInstanceUID for each in listed.ReferencedInstanceSequence] == sources
    assert listed.SeriesInstanceUID == source.SeriesInstanceUID
    for tag in ("StudyInstanceUID", "FrameOfReferenceUID", "PatientName", "StudyTime"):
        assert segmentation[tag] == source[tag]
    return set(map(tuple, np.round(points, 2)))


def points_of_mask(path):
    image = nibabel.load(path)
    points = nibabel.affines.apply_affine(RAS_TO_LPS @ image.affine, np.argwhere(image.get_fdata()))
    return set(map(tuple, np.round(points, 2)))


def test_masks_leave_as_segmentations_of_the_right_slices(tmp_path):
    x, y, z = BEAD_AT
    bead = [-y, -x, -z]  # Feet first, on the right side.
    with serve(tmp_path, "--dicom", **SMALL, refine={"iterate": False}) as service:
        service.scan("a", patient_position="FFDR", patient_name="Müller^Zoë")
        service.report("a/refined")
        folder = service.output / "a"
        for result, series in [("quick", folder / "dicom"), ("refined", folder / "refined/dicom")]:
            region = service.api(f"scans/a/regions?result={result}", {"seeds_mm": [bead], "lower": 499.5})
            saved = service.api(f"regions/{region['id']}/save?label=K%C3%BCgelchen", {})
            assert points_of_segmentation(folder / saved["dicom"], series) == points_of_mask(folder / saved["file"])
            assert pydicom.dcmread(folder / saved["dicom"]).SegmentSequence[0].SegmentLabel == "Kügelchen"

    growth = [f"--seed-mm={','.join(map(str, bead))}", "--lower=500"]
    assert run("segment", folder / "dicom", *growth, "-o", tmp_path / "bead.dcm").returncode == 0
    assert points_of_segmentation(tmp_path / "bead.dcm", folder / "dicom") == points_of_mask(folder / "mask-1.nii.gz")
    for source, output, cause in [("volume.nii", "b.dcm", "give that series"), ("dicom", "dicom/b.dcm", "of its own")]:
        done = run("segment", folder / source, *growth, "-o", folder / output)
        assert done.returncode == 2 and cause in done.stderr and not (folder / output).exists()
