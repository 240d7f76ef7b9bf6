"""What a running service hands to other systems."""

import socket
import struct

import numpy as np
import pytest
from service_kit import BEAD_AT, CONFIG, VIEWS, run, serve, write_config

FEET_FIRST_BEAD = np.multiply(BEAD_AT, (-1, 1, -1))


def next_image(stream, wanted):
    """The voxels of the next OpenIGTLink image of that name, and a function from their indices to LPS."""
    while True:
        _, _, name, _, size, _ = struct.unpack(">H12s20sQQQ", stream.read(58))
        body = stream.read(size)
        if name.rstrip(b"\0").decode() == wanted:
            break
    _, _, scalar, endian, _, *numbers = struct.unpack_from(">HBBBB3H12f", body)
    shape, steps, centre = np.array(numbers[:3]), np.reshape(numbers[3:12], (3, 3)), numbers[12:]
    voxels = np.frombuffer(body, "><"[endian - 1] + {3: "u1", 10: "f4"}[scalar], shape.prod(), 72)
    return voxels.reshape(shape, order="F"), lambda index: ((index - (shape - 1) / 2) @ steps + centre) * (-1, -1, 1)


def test_navigation_gets_previews_the_volume_and_saved_masks(tmp_path):
    def assert_bead(name, above):
        voxels, position = next_image(stream, name)
        assert position(np.argwhere(voxels > above).mean(axis=0)) == pytest.approx(FEET_FIRST_BEAD, abs=0.3)

    with serve(tmp_path, "--igtl", 0) as service:
        service.control("start", "a", patient_position="FFS")
        service.views("a", range(VIEWS - 1))
        service.live(VIEWS - 1)
        port = int(service.logged(r"OpenIGTLink is at \S+ port (\d+)"))
        with socket.create_connection(("127.0.0.1", port), timeout=30) as client, client.makefile("rb") as stream:
            assert_bead("CBCT-preview", 500)
            service.views("a", [VIEWS - 1])
            assert_bead("CBCT", 500)
            region = service.api("scans/a/regions", {"seeds_mm": [FEET_FIRST_BEAD.tolist()], "lower": 500})
            service.api(f"regions/{region['id']}/save", {})
            assert_bead("CBCT-mask", 0)


def test_dicom_has_the_start_message_s_patient_and_needs_a_position(tmp_path):
    pydicom = pytest.importorskip("pydicom")
    with serve(tmp_path, "--dicom") as service:
        assert "dicom" in service.scan("a", range(1, VIEWS), patient_position="FFS", patient_name="Müller^A")["files"]
        unplaced = service.scan("b")
    assert "patient_position" in unplaced["write_errors"][0] and "dicom" not in unplaced["files"]
    points = []
    for image in map(pydicom.dcmread, (service.output / "a/dicom").iterdir()):
        assert (image.PatientName, image.PatientPosition, image.SeriesDescription) == ("Müller^A", "FFS", "DEGRADED a")
        steps = np.reshape(image.ImageOrientationPatient, (2, 3))[::-1] * np.reshape(image.PixelSpacing, (2, 1))
        dense = np.argwhere(image.pixel_array * image.RescaleSlope + image.RescaleIntercept > 500)
        points += list(dense @ steps + image.ImagePositionPatient)
    assert np.mean(points, axis=0) == pytest.approx(FEET_FIRST_BEAD, abs=0.3)


def test_dicom_without_hounsfield_units_is_refused_at_the_start(tmp_path):
    config = write_config(tmp_path / "raw.yaml", volume={"size": CONFIG["volume"]["size"], "voxel_mm": 1})
    done = run("serve", config, "--dicom", "--listen", "tcp://127.0.0.1:*", "--output", tmp_path, "--http", "off")
    assert done.returncode == 2 and "water_per_mm" in done.stderr
