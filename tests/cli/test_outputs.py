"""Every output puts an off-centre bead in the same place in the patient. The readers share no code with the writers."""

import re
import subprocess
from contextlib import contextmanager

import nibabel
import numpy as np
import pydicom
import pytest
import tifffile
from PIL import Image
from service_kit import BEAD_AT, FRAMES, VIEWS, run, serve, write_config

# The bead is 16 mm to the right of someone who faces the gantry, 10 mm up, and 8 mm further in.
assert BEAD_AT == (16, -10, 8)
BEAD_IN_PATIENT = {
    None: (16, -10, 8),
    "HFS": (16, -10, 8),
    "FFS": (-16, -10, -8),
    "HFP": (-16, 10, 8),
    "FFP": (16, 10, -8),
    "HFDR": (10, 16, 8),
    "HFDL": (-10, -16, 8),
    "FFDR": (10, -16, -8),
    "FFDL": (-10, 16, -8),
}
# Off centre, with three different sides and spacings, so that no mistake hides in a symmetry.
VOLUME = {"size": [48, 37, 30], "voxel_mm": [1.25, 1.5, 1.75], "center_mm": [5, -3, 2], "water_per_mm": 0.02}
RAS_TO_LPS = np.diag([-1, -1, 1, 1])
RECORD = {
    "patient_name": "Müller <b>%s{}^Zoë=山田^太郎",
    "patient_id": "007",
    "patient_birth_date": "1972-02-29",
    "patient_sex": "f",
    "study_description": "Genou droit, côté",
    "study_id": "S1",
    "study_uid": "2.25.1234567890123456789",
    "accession_number": "A-17",
    "referring_physician": "Ærø^Åse",
}


def affine_of(steps, origin):
    return np.vstack([np.column_stack([*steps, origin]), [0, 0, 0, 1]])


# Each reader gives voxels indexed (i, j, k), and the matrix from those indices to LPS.
def read_nifti(path):
    image = nibabel.load(path)
    assert image.get_qform() == pytest.approx(image.get_sform(), abs=1e-3)  # A half turn strains a float32 quaternion.
    return image.get_fdata(), RAS_TO_LPS @ image.affine


def read_nrrd(path):
    head, data = path.read_bytes().split(b"\n\n", 1)
    fields = dict(re.findall(r"^([a-z ]+): (.*)$", head.decode(), re.MULTILINE))
    assert fields["space"] == "left-posterior-superior"
    vectors = re.findall(r"\((.*?)\)", fields["space directions"] + fields["space origin"])
    *steps, origin = np.array([vector.split(",") for vector in vectors], float)
    return np.frombuffer(data, "<f4").reshape(*map(int, fields["sizes"].split()), order="F"), affine_of(steps, origin)


def slices_of(folder):
    return [pydicom.dcmread(path) for path in sorted(folder.iterdir())]


def read_dicom(folder):
    slices = slices_of(folder)
    corners = np.array([each.ImagePositionPatient for each in slices], float)
    along_row, along_column = np.array(slices[0].ImageOrientationPatient, float).reshape(2, 3)
    between_rows, between_columns = map(float, slices[0].PixelSpacing)
    steps = along_row * between_columns, along_column * between_rows, corners[1] - corners[0]
    assert np.allclose(np.diff(corners, axis=0), steps[2])
    values = [each.pixel_array * float(each.RescaleSlope) + float(each.RescaleIntercept) for each in slices]
    return np.array(values).T, affine_of(steps, corners[0])


def read_igtl(client, name):
    # The one voxel that wipes an earlier scan's image comes first, and pyigtl may or may not have dropped it yet.
    while (message := client.wait_for_message(name, timeout=60)).image.size == 1:
        pass
    assert message.world_coordinate_system == "ras"
    return message.image.T, RAS_TO_LPS @ message.ijk_to_world_matrix


def bead_in(voxels, affine, above=500):
    weights = np.maximum(voxels.astype(float) - above, 0)
    return (affine @ [*(np.average(index, weights=weights) for index in np.indices(voxels.shape)), 1])[:3]


def assert_same_bead(position, *outputs):
    places = np.array([bead_in(*output) for output in outputs])
    assert places[0] == pytest.approx(BEAD_IN_PATIENT[position], abs=0.1)
    assert np.ptp(places, axis=0).max() < 0.002


def assert_valid_dicom(folder):
    files = sorted(folder.iterdir())
    for words in (["dciodvfy", files[0]], ["dciodvfy", files[-1]], ["dcentvfy", *files]):
        verdict = subprocess.run(words, capture_output=True, text=True, errors="replace")
        assert verdict.returncode == 0 and "Error" not in verdict.stderr, verdict.stderr
        assert words[0] == "dcentvfy" or "CTImage" in verdict.stderr


def assert_record(folder):
    assert_valid_dicom(folder)
    first = slices_of(folder)[0]
    tags = "PatientName PatientID PatientBirthDate PatientSex StudyDescription StudyID StudyInstanceUID AccessionNumber"
    stored = [str(first[tag].value) for tag in [*tags.split(), "ReferringPhysicianName"]]
    assert stored == list((RECORD | {"patient_birth_date": "19720229", "patient_sex": "F"}).values())


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    path = tmp_path_factory.mktemp("frames") / "frames.tif"
    tifffile.imwrite(path, FRAMES)
    return path


@pytest.fixture
def reconstruct(tmp_path, frames):
    def reconstruct(output, *words, status=0, **sections):
        config = write_config(tmp_path / "scanner.yaml", **{"volume": VOLUME} | sections)
        done = run("reconstruct", config, frames, "-o", tmp_path / output, *words)
        assert done.returncode == status, done.stderr
        return done.stderr

    return reconstruct


def igtl_port(service):
    return int(service.logged(r"OpenIGTLink is at \S+ port (\d+)"))


@contextmanager
def navigation(service):
    pyigtl = pytest.importorskip("pyigtl", reason="`make test` installs pyigtl")
    client = pyigtl.OpenIGTLinkClient("127.0.0.1", igtl_port(service))
    try:
        yield client
    finally:
        client.stop()


@pytest.mark.parametrize("position", [name for name in BEAD_IN_PATIENT if name])
def test_files_agree(tmp_path, reconstruct, position):
    reconstruct("a.nii", "--dicom", tmp_path / "dicom", patient_position=position)
    reconstruct("b.nrrd", "--patient-position", position.lower(), patient_position="FFP")
    dicom = read_dicom(tmp_path / "dicom")
    assert_same_bead(position, read_nifti(tmp_path / "a.nii"), read_nrrd(tmp_path / "b.nrrd"), dicom)
    assert np.median(dicom[0][dicom[0] > 500]) == pytest.approx(1000, abs=30)
    assert_valid_dicom(tmp_path / "dicom")
    first = slices_of(tmp_path / "dicom")[0]
    assert (first.PatientPosition, list(first.ImageOrientationPatient)) == (position, [1, 0, 0, 0, 1, 0])

    picture = np.array(Image.open(tmp_path / "a.png"))
    axial = picture[:, : picture.shape[1] // 3]
    down, right = np.argwhere(axial > 230).mean(axis=0) - np.array(axial.shape) / 2
    assert list(np.sign([right, down])) == list(np.sign(BEAD_IN_PATIENT[position][:2]))


def test_dicom_holds_the_record_and_fresh_uids(tmp_path, reconstruct):
    options = [f"--{key.replace('_', '-')}={value}" for key, value in RECORD.items()]
    for name, more in {"a": options, "b": [], "c": []}.items():
        reconstruct("v.nii", "--dicom", tmp_path / name, *more, patient_position="HFS")
    assert_record(tmp_path / "a")
    slices = [each for name in "abc" for each in slices_of(tmp_path / name)]
    assert len({each.SOPInstanceUID for each in slices}) == len(slices) == 3 * VOLUME["size"][2]
    for tag in ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID"):
        assert len({each[tag].value for each in slices}) == 3


@pytest.mark.parametrize(
    ("words", "sections", "cause"),
    [
        ([], {}, "needs patient_position"),
        ([], {"patient_position": "HSF"}, "line 12: patient_position: unknown patient position 'HSF'"),
        (["--patient-position=supine"], {}, "HFS, FFS"),
        (["--patient-position=HFS"], {"volume": {"size": [8, 8, 8], "voxel_mm": 1}}, "water_per_mm"),
        (["--patient-position=HFS", "--patient-birth-date=03/04/1970"], {}, "patient_birth_date"),
    ],
)
def test_a_refused_export_writes_nothing(tmp_path, reconstruct, words, sections, cause):
    assert cause in reconstruct("v.nii", "--dicom", tmp_path / "dicom", *words, status=2, **sections)
    assert [path.name for path in tmp_path.iterdir()] == ["scanner.yaml"]


def test_a_record_is_not_dropped_silently(reconstruct):
    assert "--dicom" in reconstruct("v.nii", "--patient-id=7", status=2)


def test_the_service_agrees_with_the_files(tmp_path, reconstruct):
    with serve(tmp_path, "--dicom", "--igtl", 0, volume=VOLUME) as service, navigation(service) as client:
        service.logged(r"OpenIGTLink: (\S+) connected")
        for position in ("HFS", "FFS", "HFP", "FFDR"):
            service.scan(position, patient_position=position, **RECORD)
            reconstruct("v.nrrd", patient_position=position)
            folder = service.output / position
            files = read_nifti(folder / "volume.nii"), read_nrrd(tmp_path / "v.nrrd"), read_dicom(folder / "dicom")
            assert_same_bead(position, *files, read_igtl(client, "CBCT"))
            assert client.wait_for_message("CBCT-info", timeout=60).string == f"{position}: complete"
            assert_record(folder / "dicom")


@pytest.mark.parametrize("position", [None, "HFDL"])
def test_navigation_gets_the_preview_the_volume_and_the_mask(tmp_path, position):
    expected = BEAD_IN_PATIENT[position]
    with serve(tmp_path, "--igtl", 0, volume=VOLUME, **({"patient_position": position} if position else {})) as service:
        service.control("start", "knée")
        service.views("knée", range(VIEWS - 1))
        service.live(VIEWS - 1)
        with navigation(service) as client:
            assert bead_in(*read_igtl(client, "CBCT-preview")) == pytest.approx(expected, abs=0.3)
            assert client.wait_for_message("CBCT-preview-info", timeout=60).string == "knée: partial"
        service.views("knée", [VIEWS - 1])
        service.report("knée")
        region = service.api("scans/kn%C3%A9e/regions", {"seeds_mm": [expected], "lower": 500, "upper": 2000})
        service.api(f"regions/{region['id']}/save", {})
        with navigation(service) as late:
            assert_same_bead(position, read_igtl(late, "CBCT"), read_nifti(service.output / "knée/volume.nii"))
            assert bead_in(*read_igtl(late, "CBCT-mask"), above=0) == pytest.approx(expected, abs=0.2)
