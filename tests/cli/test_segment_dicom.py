"""`conestream segment` on DICOM series that pydicom writes, and that GDCM's gdcmconv compresses."""

import json
import shutil
import subprocess

import nibabel
import numpy as np
import pytest
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from scipy import ndimage
from test_segment import LPS_TO_RAS, conestream

STORED = np.random.default_rng(3).integers(0, 4096, (7, 36, 40)).astype(np.uint16)  # Slices, rows, columns.
ORIGIN = np.array([-12.5, 30, 100])


def dataset(**fields):
    data = Dataset()
    data.update(fields)
    return data


def image(pixels, **fields):
    usual = {
        "SOPClassUID": uid.CTImageStorage,
        "SOPInstanceUID": uid.generate_uid(),
        "Modality": "CT",
        "ReferencedStudySequence": [dataset(ReferencedSOPInstanceUID="1.2.4")],
        "SeriesInstanceUID": "1.2.3",
        "SeriesNumber": 2,
        "SliceThickness": 5,
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "Rows": pixels.shape[-2],
        "Columns": pixels.shape[-1],
        "BitsAllocated": 16,
        "BitsStored": 16,
        "HighBit": 15,
        "PixelRepresentation": int(pixels.dtype.kind == "i"),
        "PixelData": pixels.tobytes(),
    }
    data = dataset(**usual | fields)
    data["ReferencedStudySequence"].is_undefined_length = True
    data.ReferencedStudySequence[0].is_undefined_length_sequence_item = True
    return data


def slices(stored=STORED, step=(0, 0, 1.25), **fields):
    usual = {
        "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
        "PixelSpacing": [0.5, 0.75],
        "RescaleSlope": 1,
        "RescaleIntercept": -1024,
    }
    return [
        image(pixels, ImagePositionPatient=list(ORIGIN + k * np.array(step)), InstanceNumber=99 - k, **usual | fields)
        for k, pixels in enumerate(stored)
    ]


def write_series(folder, images, syntax=uid.ExplicitVRLittleEndian):
    """The names are out of order, and have no extension."""
    folder.mkdir()
    files = [folder / f"IM{n * 37 % 101}" for n in range(len(images))]
    for data, file in zip(images, files, strict=True):
        data.file_meta = FileMetaDataset(dataset(TransferSyntaxUID=syntax))
        data.is_little_endian, data.is_implicit_VR = syntax.is_little_endian, syntax.is_implicit_VR
        data.save_as(file, write_like_original=False)
    return files


def check(path, values, pixel_type="int16", steps=((0.75, 0, 0), (0, 0.5, 0), (0, 0, 1.25))):
    """Grows the largest component of the upper half of the values."""
    labels, _ = ndimage.label(np.median(values) <= values.T)
    region = labels == np.bincount(labels[labels > 0]).argmax()
    seed = ",".join(map(str, np.argwhere(region)[0]))
    words = f"--seed={seed}", f"--lower={np.median(values)}", "--json", "-o", path.parent / "mask.nii"
    report = json.loads(conestream("segment", path, *words).stdout)
    mask = nibabel.load(path.parent / "mask.nii")
    assert np.array_equal(mask.dataobj, region)
    assert np.allclose(LPS_TO_RAS @ mask.affine, nibabel.affines.from_matvec(np.transpose(steps), ORIGIN), atol=1e-4)
    assert (report["type"], report["mean"]) == (pixel_type, pytest.approx(values.T[region].mean()))


def refusal(path):
    return conestream("segment", path, "--seed=0,0,0", "--tolerance=1", "-o", path.parent / "m.nii", status=2).stderr


@pytest.mark.parametrize("name", ["ImplicitVRLittleEndian", "ExplicitVRLittleEndian", "DeflatedExplicitVRLittleEndian"])
def test_order_and_spacing_come_from_positions(tmp_path, name):
    write_series(tmp_path / "ct", slices(), getattr(uid, name))
    report = dataset(SOPClassUID=uid.BasicTextSRStorage, SOPInstanceUID="1.2.5", SeriesInstanceUID="1.2.6")
    write_series(tmp_path / "report", [report])[0].rename(tmp_path / "ct/report.dcm")
    (tmp_path / "ct/README.txt").write_text("Notes")
    (tmp_path / "ct/._IM0.dcm").write_text("A resource fork")
    check(tmp_path / "ct", STORED - 1024.0)


def test_big_endian(tmp_path):
    write_series(tmp_path / "ct", slices(STORED.astype(">u2")), uid.ExplicitVRBigEndian)
    check(tmp_path / "ct", STORED - 1024.0)


@pytest.mark.skipif(not shutil.which("gdcmconv"), reason="needs gdcmconv, from libgdcm-tools")
@pytest.mark.parametrize("method", ["--jpeg", "--jpegls", "--j2k", "--rle"])
def test_compressed_series(tmp_path, method):
    values = STORED.astype(np.int16) - 2000
    files = write_series(tmp_path / "ct", slices(values, RescaleIntercept=0))
    for file in files:
        subprocess.run(["gdcmconv", method, file, file], check=True)
    check(tmp_path / "ct", values)
    files[0].write_bytes(files[0].read_bytes()[:-100])
    assert "IM0 is damaged or cut short" in refusal(tmp_path / "ct")


@pytest.mark.skipif(not shutil.which("gdcmconv"), reason="needs gdcmconv, from libgdcm-tools")
@pytest.mark.parametrize(
    ("method", "offset", "value"),
    [
        pytest.param("--jpeg", -8, 0, id="the fragment's mark"),
        pytest.param("--jpeg", 6, 0, id="no precision"),
        pytest.param("--jpeg", 6, 255, id="too much precision"),
        pytest.param("--jpeg", 15, 0, id="a marker"),
        pytest.param("--j2k", 11, 255, id="the width"),
        pytest.param("--rle", -5, 0, id="the last byte of the fragment's mark"),
        pytest.param("--rle", 0, 0, id="no segments"),
        pytest.param("--rle", 1, 255, id="too many segments"),
    ],
)
def test_one_damaged_byte_of_compressed_pixels_is_refused(tmp_path, method, offset, value):
    file = write_series(tmp_path / "ct", slices())[0]
    subprocess.run(["gdcmconv", method, file, file], check=True)
    content = bytearray(file.read_bytes())
    content[content.rindex(b"\xfe\xff\x00\xe0") + 8 + offset] = value
    file.write_bytes(content)
    assert "IM0 is damaged" in refusal(tmp_path / "ct")


def test_a_damaged_tag_that_is_not_needed_does_no_harm(tmp_path):
    file = write_series(tmp_path / "ct", slices())[0]
    file.write_bytes(file.read_bytes().replace(b"\x08\x00\x10\x11SQ", b"\x08\x00\x10\x00SQ"))
    check(tmp_path / "ct", STORED - 1024.0)


def test_sagittal_slices_ascend_along_their_normal(tmp_path):
    write_series(tmp_path / "ct", slices(step=(-2, 0, 0), ImageOrientationPatient=[0, 1, 0, 0, 0, -1]))
    check(tmp_path / "ct", STORED - 1024.0, steps=[(0, 0.75, 0), (0, 0, -0.5), (-2, 0, 0)])


def test_a_tilted_gantry_gives_a_sheared_grid(tmp_path):
    write_series(tmp_path / "ct", slices(ImageOrientationPatient=[1, 0, 0, 0, 0.96, -0.28]))
    check(tmp_path / "ct", STORED - 1024.0, steps=[(0.75, 0, 0), (0, 0.48, -0.14), (0, 0, 1.25)])


@pytest.mark.parametrize(
    ("slope", "intercept", "pixel_type"), [(12, 0, "uint16"), (12, -900, "int32"), (0.5, 0, "float32")]
)
def test_values_that_int16_cannot_hold(tmp_path, slope, intercept, pixel_type):
    images = slices(RescaleSlope=slope, RescaleIntercept=intercept)
    images[3].RescaleIntercept = intercept + 100
    write_series(tmp_path / "ct", images)
    values = STORED * float(slope) + intercept
    values[3] += 100
    check(tmp_path / "ct", values, pixel_type)


@pytest.mark.parametrize("bits", [8, 32])
def test_other_pixel_sizes(tmp_path, bits):
    values = STORED.astype(f"uint{bits}")
    write_series(tmp_path / "ct", slices(values, BitsAllocated=bits, BitsStored=bits, HighBit=bits - 1))
    check(tmp_path / "ct", values - 1024.0)


@pytest.mark.parametrize("is_signed", [False, True])
@pytest.mark.parametrize(("bits", "used"), [(8, 6), (16, 12), (32, 14)])
def test_unused_bits_are_dropped(tmp_path, bits, used, is_signed):
    values = STORED.astype(int) % 2**used - is_signed * 2 ** (used - 1)
    stored = (values % 2**used + 2 ** (used + 1)).astype(f"{'int' if is_signed else 'uint'}{bits}")
    fields = {"BitsAllocated": bits, "BitsStored": used, "HighBit": used - 1, "RescaleIntercept": 0}
    write_series(tmp_path / "ct", slices(stored, **fields))
    check(tmp_path / "ct", values)


def test_one_multi_frame_file(tmp_path):
    shared = dataset(
        PixelMeasuresSequence=[dataset(PixelSpacing=[0.5, 0.75])],
        PlaneOrientationSequence=[dataset(ImageOrientationPatient=[1, 0, 0, 0, 1, 0])],
        PixelValueTransformationSequence=[dataset(RescaleSlope=1, RescaleIntercept=-1000)],
    )
    frames = [dataset(PlanePositionSequence=[dataset(ImagePositionPatient=s.ImagePositionPatient)]) for s in slices()]
    groups = {"SharedFunctionalGroupsSequence": [shared], "PerFrameFunctionalGroupsSequence": frames[::-1]}
    [file] = write_series(
        tmp_path / "ct", [image(STORED[::-1], SOPClassUID=uid.EnhancedCTImageStorage, NumberOfFrames=7, **groups)]
    )
    check(file, STORED - 1000.0)


def test_a_missing_slice_is_named(tmp_path):
    write_series(tmp_path / "ct", slices())[2].unlink()
    assert "a slice is missing between IM37 and IM10" in refusal(tmp_path / "ct")


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("SeriesInstanceUID", "1.2.9", "mixes 2 series"),
        ("ImagePositionPatient", list(ORIGIN), "same position"),
        ("ImagePositionPatient", [-12.5, 30, 101.6], "unevenly spaced"),
        ("ImagePositionPatient", None, "position"),
        ("ImagePositionPatient", [1, 2], "ImagePositionPatient must be 3 numbers"),
        ("ImageOrientationPatient", [0, 1, 0, 0, 0, -1], "orientation"),
        ("PixelSpacing", [0, 1], "PixelSpacing"),
        ("PixelData", b"four", "cut short"),
        ("BitsStored", 20, "damaged"),
    ],
)
def test_an_odd_slice_is_named(tmp_path, field, value, cause):
    images = slices()
    setattr(images[1], field, value)
    write_series(tmp_path / "ct", images)
    message = refusal(tmp_path / "ct")
    assert cause in message
    assert "IM37" in message


@pytest.mark.parametrize("length", [0, 100, 140, 201, 350, 480, 555, 900, -1])
def test_a_last_slice_that_is_cut_short_is_named(tmp_path, length):
    file = write_series(tmp_path / "ct", slices())[-1]
    file.write_bytes(file.read_bytes()[:length])
    assert f"{file.name} is damaged or cut short" in refusal(tmp_path / "ct")


def test_a_path_without_a_series_is_named(tmp_path):
    assert "only one slice" in refusal(write_series(tmp_path / "ct", slices())[0])
    assert "no DICOM images" in refusal(tmp_path)
    assert "No such file" in refusal(tmp_path / "absent")
