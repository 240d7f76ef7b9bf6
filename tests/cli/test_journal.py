"""Journals across kills, full disks and releases, read by a reader that follows docs/journal.md alone."""

import json
import os
import random
import resource
import struct
import subprocess
import time
import zlib
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
import tifffile
from service_kit import CONFIG, FRAMES, ROUNDING_HU, VIEWS, command, run, serve, wait_for, write_config

KILLS = int(os.environ.get("CONESTREAM_KILLS", "4"))
VERSION_1 = Path(__file__).parent.parent / "journal/version_1.journal"


def records(path):
    data, at = path.read_bytes(), 64
    while at + 32 <= len(data):
        mark, text_size, data_size, offset, body_crc, header_crc = struct.unpack_from("<4sIQQII", data, at)
        if (mark, offset, header_crc) != (b"CSJR", at, zlib.crc32(data[at : at + 28])):
            at += 64
            continue
        start = at + (32 + text_size + 63) // 64 * 64
        text, body = data[at + 32 : at + 32 + text_size], data[start : start + data_size]
        if zlib.crc32(text + body) == body_crc:
            yield json.loads(text), body
        at = start + (data_size + 63) // 64 * 64


def views_on_disk(output, scan):
    views = set()
    for path in output.glob("*/frames.journal*"):
        found = list(records(path))
        if any(record.get("scan") == scan for record, _ in found):
            views |= {r["frame"] for r, body in found if "frame" in r and body == FRAMES[r["frame"]].tobytes()}
    return views


def volume(path):
    return nibabel.load(path).get_fdata()


def redone(tmp_path, *words):
    done = run("reconstruct", *words, "-o", tmp_path / "redone.nii")
    assert done.returncode == 0, done.stderr
    return volume(tmp_path / "redone.nii")


def test_kills_lose_no_journalled_frame_and_send_completes_every_scan(tmp_path):
    tifffile.imwrite(tmp_path / "knee.tif", FRAMES)
    config, endpoint, chance = write_config(tmp_path / "scanner.yaml"), f"ipc://{tmp_path}/s", random.Random(1)
    expected = redone(tmp_path, config, tmp_path / "knee.tif")
    for kill in range(KILLS):
        folder = tmp_path / str(kill)
        folder.mkdir()
        words = command("send", config, tmp_path / "knee.tif", "--to", endpoint, "--fps", 300, "--wait", 60)
        with serve(folder, listen=endpoint) as service:
            sender = subprocess.Popen([*words, "--patient-id", "17"], stderr=subprocess.PIPE, text=True)
            wait_for(lambda: service.request("api/holdings/knee")[0] == 200)
            time.sleep(chance.uniform(0, 0.45))  # The frames take 0.3 s, and the files follow.
            promised = service.api("holdings/knee")["journalled"]
        assert views_on_disk(service.output, "knee") >= set(promised)
        with sender, serve(folder, listen=endpoint) as service:
            log = sender.communicate(timeout=120)[1]
            assert sender.returncode == 0, log
            report = service.report("knee")
        assert (report["status"], report["patient"]) == ("complete", {"patient_id": "17"})
        assert [path.name for path in service.output.glob("knee*")] == ["knee"]
        assert np.abs(volume(service.output / "knee/volume.nii") - expected).max() < ROUNDING_HU
        assert views_on_disk(service.output, "knee") == set(range(VIEWS))


def test_a_journal_is_redone_as_it_was_or_with_other_settings(tmp_path):
    with serve(tmp_path) as service:
        service.scan("a", [view for view in range(VIEWS) if view != 9], patient_position="FFS", patient_id="17")
    journal, streamed = service.output / "a/frames.journal", nibabel.load(service.output / "a/volume.nii")
    assert journal.stat().st_mode & 0o777 == 0o640
    assert np.abs(redone(tmp_path, journal, "--dicom", tmp_path / "series") - streamed.get_fdata()).max() < ROUNDING_HU
    assert np.allclose(nibabel.load(tmp_path / "redone.nii").affine, streamed.affine)
    assert pydicom.dcmread(next((tmp_path / "series").iterdir())).PatientID == "17"

    other = write_config(tmp_path / "other.yaml", volume=CONFIG["volume"] | {"size": [10, 10, 10], "voxel_mm": 0.5})
    middle = redone(tmp_path, other, journal)
    assert middle.shape == (10, 10, 10) and abs(middle.mean()) < 20

    fewer = write_config(tmp_path / "fewer.yaml", geometry=CONFIG["geometry"] | {"views": 80})
    done = run("reconstruct", fewer, journal, "-o", tmp_path / "fewer.nii")
    assert done.returncode == 2 and "80 views" in done.stderr


def test_a_journal_of_too_few_views_gives_no_volume(tmp_path):
    with serve(tmp_path) as service:
        assert service.scan("a", range(20))["status"] == "failed"
    done = run("reconstruct", service.output / "a/frames.journal", "-o", tmp_path / "a.nii")
    assert done.returncode == 2 and "neither side" in done.stderr
    assert not (tmp_path / "a.nii").exists()


def test_format_1_opens(tmp_path):
    """The file is never to be made again: it stands for the journals that users have kept."""
    values = redone(tmp_path, VERSION_1, "--dicom", tmp_path / "series")
    assert values.shape == (16, 16, 6)
    assert abs(values[7:9, 7:9, 2:4].mean()) < 60, "water"
    assert values[0, 7, 3] < -800, "air"
    assert pydicom.dcmread(next((tmp_path / "series").iterdir())).PatientName == "Phantom^Water"


def test_a_journal_is_described_and_named_where_it_cannot_serve(tmp_path):
    assert "16x16x6 voxels" in run("inspect", VERSION_1).stdout
    done = run("calibrate", "axis", write_config(tmp_path / "a.yaml"), VERSION_1, "-o", tmp_path / "b.yaml")
    assert done.returncode == 2 and "version_1.journal: the frame has 28 columns" in done.stderr


def test_a_full_disk_is_reported_at_once_and_stops_neither_preview_nor_volume(tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000))

    with serve(tmp_path, preexec_fn=small_disk) as service:
        service.views("a", range(60))
        live = service.live(60)
        assert "File too large" in wait_for(lambda: service.api("state")["alerts"])[0]
        assert service.request("api/health")[0] == 503
        assert service.picture(f"live/{live['number']}/slice").max() > 0
        service.views("a", range(60, VIEWS))
        report = service.report("a")
    assert report["status"] == "complete" and "journal is incomplete" in report["write_errors"][0]
    assert [path.name for path in service.output.glob("a/frames.*")] == ["frames.journal.part"]
    assert len(views_on_disk(service.output, "a")) > 30


@pytest.mark.parametrize(("more", "kept"), [([], True), (["--no-journal"], False)])
def test_the_journal_is_on_unless_turned_off(tmp_path, more, kept):
    with serve(tmp_path, *more) as service:
        assert ("frames.journal" in service.scan("a")["files"]) == kept
    assert [path.name for path in service.output.iterdir()] == ["a"]
