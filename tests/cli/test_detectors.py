"""ADZMQ, RECASTX and DECTRIS senders in front of the one pipeline."""

import time
from contextlib import contextmanager

import nibabel
import numpy as np
import pytest
import tifffile
import zmq
from detector_kit import (
    adzmq,
    compressed_adzmq,
    dectris,
    dectris_channels,
    dectris_image,
    dectris_start,
    pack_bslz4,
    pack_lz4,
    recastx,
)
from service_kit import CONFIG, FRAMES, VIEWS, run, serve, wait_for, write_config

DARK, FLAT, STEP = 100, 30_000, 360 / VIEWS
COUNTS = np.round(DARK + (FLAT - DARK) * np.exp(-FRAMES)).astype(np.uint16)
UNCALIBRATED = CONFIG["detector"] | {"values": "intensity"}
DETECTOR = UNCALIBRATED | {"dark": DARK, "flat": FLAT}


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("expected")
    tifffile.imwrite(folder / "frames.tif", COUNTS)
    config = write_config(folder / "scanner.yaml", detector=DETECTOR)
    assert run("reconstruct", config, folder / "frames.tif", "-o", folder / "volume.nii").returncode == 0
    return nibabel.load(folder / "volume.nii").get_fdata()


@pytest.fixture
def check(expected):
    def check(service, scan, missing=()):
        report = service.report(scan)
        assert (report["status"], report["missing_views"]) == ("degraded" if missing else "complete", list(missing))
        error = nibabel.load(service.output / scan / "volume.nii").get_fdata() - expected
        assert np.sqrt(np.mean(error**2)) < (8 if missing else 0.5)  # In HU. A shift by one view gives 23.

    return check


@contextmanager
def link(folder, dialect, *more, publishes=False, binds=False, detector=DETECTOR):
    """The service, and a function that sends to it."""
    words = ["--dialect", dialect, *more, *["--subscribe"] * publishes]
    with zmq.Context() as context, context.socket(zmq.XPUB if publishes else zmq.PUSH) as sender:
        sender.linger, sender.sndtimeo, sender.rcvtimeo = 0, 60_000, 60_000
        if binds:
            words += ["--connect", f"tcp://127.0.0.1:{sender.bind_to_random_port('tcp://127.0.0.1')}"]
        with serve(folder, *words, listen=None if binds else "tcp://127.0.0.1:*", detector=detector) as service:
            service.push.disconnect(service.endpoint)
            if not binds:
                sender.connect(service.endpoint)
            if publishes:
                assert sender.recv() == b"\x01"  # The subscription.
            yield service, sender.send_multipart


def send_adzmq(send, origin, lost=(), began=0):
    for view in sorted({*range(VIEWS)} - {*lost}):
        send(adzmq(origin + view, COUNTS[view], timeStamp=began + 0.03 * view))


@pytest.mark.parametrize("publishes", [False, True])
@pytest.mark.parametrize("binds", [False, True])
def test_adzmq_over_every_kind_of_link(tmp_path, check, publishes, binds):
    with link(tmp_path, "adzmq", publishes=publishes, binds=binds) as (service, send):
        send_adzmq(send, 4711)
        check(service, "scan-4711")


def test_adzmq_losses_shift_no_scan_in_silence(tmp_path, check):
    with link(tmp_path, "adzmq") as (service, send):
        for scan, lost in enumerate([[0], [40], [0], [89], []]):
            send_adzmq(send, 1000 + scan * VIEWS, lost, began=10 * scan)
        report = service.report("scan-1001")
        assert report["status"] == "failed" and "shifted" in report["failure"]
        for scan, lost in [(1, [40]), (2, [0]), (4, [])]:
            check(service, f"scan-{1000 + scan * VIEWS}", lost)


def test_adzmq_with_angles_among_unescaped_attributes(tmp_path, check):
    with link(tmp_path, "adzmq", "--angle-attribute", "Theta") as (service, send):
        send(adzmq(3, COUNTS[0], '"Other":1'))
        send(adzmq(3, COUNTS[0], '"Theta":0', encoding="jpeg"))
        for count in range(1, 2 * VIEWS):
            attributes = rf'"Path":"C:\scans\x","Current":nan,"Theta":{count * STEP}'
            send(adzmq(500 + count, COUNTS[count % VIEWS].astype(">i4"), attributes, endianess="big"))
        check(service, "scan-500", [0])
        check(service, "scan-590")
        service.logged("(no number 'Theta')"), service.logged("(jpeg changes)")


def test_adzmq_before_1_4_counts_from_1_and_needs_no_pauses(tmp_path, check):
    with link(tmp_path, "adzmq") as (service, send):
        for scan, htype in enumerate(["array-1.0", "chunk-1.0"]):
            for view, frame in enumerate(COUNTS):
                counter = 1 + scan * VIEWS + view
                send(adzmq(counter, frame, htype=[htype], shape=frame.shape[::-1], timeStamp=0.03 * counter))
        check(service, "scan-1")
        check(service, "scan-91")


def test_adzmq_in_every_lossless_codec(tmp_path, check):
    codecs = ["blosc", "zlib", "lz4", "lz4hdf5", "bslz4"]
    with link(tmp_path, "adzmq", "--first-frame", 1) as (service, send):
        for codec in codecs:
            header, packed = compressed_adzmq(1, COUNTS[0], codec)
            send([header, packed[:200]])
            send([header, b"\xff" * len(packed)])
        for view, frame in enumerate(COUNTS):
            send(compressed_adzmq(1 + view, frame.astype(["u2", "i4", "f8"][view % 3]), codecs[view % 5]))
        check(service, "scan-1")
        assert service.api("state")["rejected_messages"] == 2 * len(codecs)


def test_adzmq_keeps_its_numbering_across_a_crash_although_the_axis_lags(tmp_path):
    def send_views(send, views):
        for view in views:
            place = 0.95 * view  # By the restart it is over three steps behind, which would pass for a jump.
            before, share = int(place), place % 1
            frame = (1 - share) * COUNTS[before] + share * COUNTS[before + 1]
            send(adzmq(500 + view, frame.round().astype(COUNTS.dtype), f'"Theta":{place * STEP}'))

    with link(tmp_path, "adzmq", "--angle-attribute", "Theta") as (service, send):
        send_views(send, range(70))
        service.logged("(has begun)")
        wait_for(lambda: len(service.api("holdings/scan-500")["journalled"]) == 70)
    with link(tmp_path, "adzmq", "--angle-attribute", "Theta") as (service, send):
        send_views(send, range(70, VIEWS))
        assert service.report("scan-500")["views_used"] == VIEWS
        assert [path.name for path in service.output.glob("scan-*")] == ["scan-500"]


@pytest.mark.parametrize("publishes", [False, True])
def test_recastx_with_darks_flats_disorder_and_loss(tmp_path, check, publishes):
    with link(tmp_path, "recastx", publishes=publishes, binds=True, detector=UNCALIBRATED) as (service, send):
        for scan_index, level in enumerate([DARK, FLAT]):
            for counter, noise in enumerate([-20, 0, 20]):
                send(recastx(scan_index, counter, np.full_like(COUNTS[0], level + noise)))
        for counter in np.argsort(np.arange(3 * VIEWS) + np.random.default_rng(1).uniform(0, 15, 3 * VIEWS)):
            if counter != 0:
                send(recastx(2, counter, COUNTS[counter % VIEWS], complete=bool(counter != 179)))
        check(service, "scan-180")
        assert service.report("scan-0")["missing_views"] == [0]
        check(service, "scan-90", [89])


def test_dectris_in_every_type_and_compression(tmp_path, check):
    with link(tmp_path, "dectris", binds=True) as (service, send):
        kinds = [(pack_bslz4, "uint16"), (pack_bslz4, "uint32"), (pack_lz4, "float32"), (np.ndarray.tobytes, "uint16")]
        for series, (pack, dtype) in enumerate(kinds):
            send(dectris_start(series, VIEWS))
            for view in range(VIEWS):
                send(dectris_image(series, view, COUNTS[view].astype(dtype), pack))
            send(dectris("end", series))
            check(service, f"series-{series}")


def test_dectris_takes_its_angles_from_the_goniometer_also_across_a_crash(tmp_path, check):
    def send_images(send, images):
        for image in images:
            send(dectris_image(7, image, COUNTS[(10 - image) % VIEWS]))

    with link(tmp_path, "dectris") as (service, send):
        send(dectris_start(7, VIEWS, 10 * STEP, -STEP))
        send_images(send, range(40))
        service.logged("(has begun)")
        wait_for(lambda: len(service.api("holdings/series-7")["journalled"]) == 40)
    with link(tmp_path, "dectris") as (service, send):
        send_images(send, range(40, VIEWS))
        check(service, "series-7")


def test_dectris_fills_masked_and_saturated_pixels_also_across_a_crash(tmp_path):
    """The pixels' gains differ, so the mean of the neighbours' raw counts would not do."""
    random = np.random.default_rng(1)
    flat = (DARK + FLAT * random.uniform(0.6, 1.2, COUNTS[0].shape)).astype(np.float32)
    clean = np.round(DARK + (flat - DARK) * np.exp(-FRAMES)).astype(np.uint16)
    mask = np.zeros(flat.shape, np.uint32)
    mask[40:42, 50:52], mask[55, 70] = 2, 8
    frames = np.where(mask > 0, 9, clean).astype(np.uint16)
    frames[:, 48, 64] = 0xFFFF
    frames[range(VIEWS), random.integers(58, 66, VIEWS), random.integers(54, 74, VIEWS)] = 50_001
    tifffile.imwrite(tmp_path / "flat.tif", flat)
    tifffile.imwrite(tmp_path / "clean.tif", clean)
    detector = DETECTOR | {"flat": str(tmp_path / "flat.tif")}

    with link(tmp_path, "dectris", detector=detector) as (service, send):
        send(dectris_start(1, VIEWS, saturation_value=50_000, pixel_mask=dectris_channels(mask)))
        for view in range(40):
            send(dectris_image(1, view, frames[view]))
        service.logged("(has begun)")
        wait_for(lambda: len(service.api("holdings/series-1")["journalled"]) == 40)
    with link(tmp_path, "dectris", detector=detector) as (service, send):
        for view in range(40, VIEWS):
            send(dectris_image(1, view, frames[view]))
        assert service.report("series-1")["status"] == "complete"
    folder = service.output / "series-1"
    volume = nibabel.load(folder / "volume.nii").get_fdata()

    def difference_from(*inputs):
        assert run("reconstruct", *inputs, "-o", tmp_path / "other.nii").returncode == 0
        return np.abs(volume - nibabel.load(tmp_path / "other.nii").get_fdata()).max()

    tifffile.imwrite(tmp_path / "bad.tif", ((mask > 0) | (frames[0] == 0xFFFF)).astype(np.uint8))
    listing = write_config(tmp_path / "listing.yaml", detector=detector | {"bad_pixels": str(tmp_path / "bad.tif")})
    assert difference_from(tmp_path / "scanner.yaml", tmp_path / "clean.tif") < 25  # In HU.
    assert difference_from(listing, tmp_path / "clean.tif") < 1
    assert difference_from(folder / "frames.journal") < 0.5


def test_dectris_leaves_out_a_later_image_that_is_saturated_in_places(tmp_path, check):
    frames = COUNTS.copy()
    frames[30, :20] = 50_001
    with link(tmp_path, "dectris") as (service, send):
        send(dectris_start(1, VIEWS, saturation_value=50_000, pixel_mask={"threshold_1": bytes(4)}))
        for view in range(VIEWS):
            send(dectris_image(1, view, frames[view]))
        send(dectris("end", 1))
        check(service, "series-1", [30])
        service.logged("(above saturation_value)")


def test_dectris_fails_a_series_that_cannot_be_right(tmp_path):
    gap = COUNTS.copy()
    gap[:, :, 60:64] = 0xFFFF
    with link(tmp_path, "dectris") as (service, send):
        for series, (images, frames, cause) in enumerate(
            [(2 * VIEWS, COUNTS, "180 images"), (VIEWS, gap, "bad_pixels")]
        ):
            send(dectris_start(series, images))
            for view in range(VIEWS):
                send(dectris_image(series, view, frames[view]))
            send(dectris("end", series))
            report = service.report(f"series-{series}")
            assert report["status"] == "failed" and cause in report["failure"]


def test_dectris_fails_a_series_whose_start_was_missed_and_spares_the_next(tmp_path, check):
    with link(tmp_path, "dectris") as (service, send):
        for series in (1, 2):
            if series == 2:
                send(dectris_start(series, VIEWS))
            for view in range(VIEWS):
                send(dectris_image(series, view, COUNTS[view]))
            send(dectris("end", series))
        report = service.report("series-1")
        assert report["status"] == "failed" and "start was missed" in report["failure"]
        assert {"volume.nii", "frames.journal"} <= {*report["files"]}
        check(service, "series-2")


def test_a_connecting_service_comes_back_after_an_oversized_part(tmp_path, check):
    with link(tmp_path, "recastx", binds=True) as (service, send):
        service.logged("(connected to)")
        send([bytes(65 << 20)])
        service.logged(r"(?s)(lost the connection.*connected to)")
        time.sleep(0.1)
        for view in range(VIEWS):
            send(recastx(2, view, COUNTS[view]))
        check(service, "scan-0")


def test_the_wrong_dialect_is_named(tmp_path):
    with serve(tmp_path) as service:
        for name, parts in [("adzmq", adzmq(1, COUNTS[0])), ("recastx", recastx(2, 0, COUNTS[0]))]:
            service.push.send_multipart(parts)
            service.logged(f"(--dialect {name})")
        service.push.send_multipart(dectris("end", 1))
        service.logged("(--dialect dectris)")


def test_options_that_cannot_work_are_refused(tmp_path):
    config, flatless = write_config(tmp_path / "a.yaml"), write_config(tmp_path / "b.yaml", detector=UNCALIBRATED)
    for words, cause in [
        ([config, "--angle-attribute", "Theta"], "needs --dialect adzmq"),
        ([config, "--dialect", "dectris", "--first-frame", 1], "--first-frame needs"),
        ([config, flatless, "--dialect", "recastx"], "one CONFIG"),
        ([flatless, "--dialect", "dectris"], "detector.flat"),
        ([config, "--connect", f"ipc://{tmp_path}/other"], "not both"),
    ]:
        done = run("serve", *words, "--listen", f"ipc://{tmp_path}/s", "--output", tmp_path / "scans", "--http", "off")
        assert done.returncode == 2 and cause in done.stderr, done.stderr
