"""`serve`, `send` and `demo` as processes."""

import json
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from service_kit import CONFIG, FRAMES, VIEWS, command, run, serve, wait_for, write_config


@pytest.fixture
def stack(tmp_path):
    tifffile.imwrite(tmp_path / "knee.tif", FRAMES)
    return tmp_path / "knee.tif"


@pytest.mark.parametrize("transport", ["tcp", "ipc"])
def test_send_returns_only_when_all_is_delivered(tmp_path, stack, transport):
    listen = "tcp://127.0.0.1:*" if transport == "tcp" else f"ipc://{tmp_path}/s"
    with serve(tmp_path, listen=listen) as service:
        for _ in range(3):
            assert run("send", tmp_path / "scanner.yaml", stack, "--to", service.endpoint).returncode == 0
        service.process.terminate()
        assert service.process.wait(60) == 0
        assert [service.report(scan)["views_used"] for scan in ("knee", "knee~2", "knee~3")] == [VIEWS] * 3


def test_send_keeps_its_pace_and_picks_its_protocol(tmp_path, stack):
    other = write_config(tmp_path / "other.yaml")
    with serve(tmp_path, other) as service:
        began = time.monotonic()
        assert run("send", other, stack, "--to", service.endpoint, "--fps", 100, "--scan", "a b").returncode == 0
        assert time.monotonic() - began > (VIEWS - 1) / 100
        assert service.report("a b")["protocol"] == "other"


def test_send_brings_darks_flats_and_the_patient(tmp_path):
    for name, frames in {"darks": 0 * FRAMES[:2], "flats": 0 * FRAMES[:2] + 4e4, "raw": 4e4 * np.exp(-FRAMES)}.items():
        tifffile.imwrite(tmp_path / f"{name}.tif", (frames + 900).astype(np.uint16))
    with serve(tmp_path, detector=CONFIG["detector"] | {"values": "intensity"}) as service:
        words = ["--darks", tmp_path / "darks.tif", "--flats", tmp_path / "flats.tif", "--to", service.endpoint]
        words += ["--patient-position", "ffs", "--patient-id", "17"]
        assert run("send", tmp_path / "scanner.yaml", tmp_path / "raw.tif", *words).returncode == 0
        report = service.report("raw")
        assert (report["patient_position"], report["patient"]) == ("FFS", {"patient_id": "17"})
        assert abs(service.picture("scans/raw/slice", "index=45")[30:42, 34:46].mean()) < 10


def test_a_scan_whose_flats_were_unusable_is_not_replayed_as_complete(tmp_path):
    tifffile.imwrite(tmp_path / "raw.tif", (3e4 * np.exp(-FRAMES)).astype(np.uint16))
    tifffile.imwrite(tmp_path / "flats.tif", np.full_like(FRAMES[:2], 65_535, np.uint16))
    with serve(tmp_path, detector=CONFIG["detector"] | {"values": "intensity", "flat": 30_000}) as service:
        run(
            "send",
            tmp_path / "scanner.yaml",
            tmp_path / "raw.tif",
            "--flats",
            tmp_path / "flats.tif",
            "--to",
            service.endpoint,
        )
        assert service.report("raw")["status"] == "degraded"
        done = run("send", service.output / "raw/frames.journal", "--to", service.endpoint)
    assert done.returncode == 2 and "--flats" in done.stderr


def test_send_brings_the_doses_of_its_own_configuration(tmp_path):
    doses = 1 + 0.3 * np.sin(np.arange(VIEWS))
    tifffile.imwrite(tmp_path / "raw.tif", (3e4 * doses[:, None, None] * np.exp(-FRAMES)).astype(np.uint16))
    detector = CONFIG["detector"] | {"values": "intensity", "flat": 30_000, "flat_dose": 1}
    with serve(tmp_path, detector=detector) as service:
        config = write_config(tmp_path / "dosed.yaml", detector=detector | {"doses": doses.tolist()})
        assert run("send", config, tmp_path / "raw.tif", "--to", service.endpoint).returncode == 0
        assert service.report("raw")["status"] == "complete"
        stated = re.findall(rb'"dose":([0-9.]+)', next(tmp_path.rglob("raw/frames.journal")).read_bytes())
        assert np.allclose([float(dose) for dose in stated], doses)


def test_send_says_if_nobody_listens_or_the_service_dies(tmp_path, stack):
    config = write_config(tmp_path / "scanner.yaml")
    alone = run("send", config, stack, "--to", f"ipc://{tmp_path}/nobody", "--wait", 0.2)
    assert alone.returncode == 1 and "no service answered" in alone.stderr
    with serve(tmp_path) as service:
        words = command("send", config, stack, "--to", service.endpoint, "--fps", 10, "--wait", 1)
        with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as sender:
            service.logged("(has begun)")
            service.process.kill()
            assert "hung up" in sender.stderr.read()
        assert sender.returncode == 1


def test_send_checks_its_frames_before_it_connects(tmp_path):
    config = write_config(tmp_path / "scanner.yaml")
    for frames, cause in [(FRAMES[1:], "89 frames"), (FRAMES[:, 1:], "95 rows"), (FRAMES * 1e4 + 1e3, "intensity")]:
        tifffile.imwrite(tmp_path / "wrong.tif", frames)
        done = run("send", config, tmp_path / "wrong.tif", "--to", f"ipc://{tmp_path}/nobody")
        assert done.returncode == 2 and cause in done.stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_finishes_the_open_scan(tmp_path, stop):
    with serve(tmp_path) as service:
        service.views("a", range(70))
        service.live(70)
        service.process.send_signal(stop)
        assert service.process.wait(60) == 0
        report = service.report("a")
    assert (report["status"], report["ended_by"], report["views_used"]) == ("degraded", "shutdown", 70)
    assert all(path.stat().st_mode & 0o027 == 0 for path in [service.output, *service.output.rglob("*")])


def test_a_restarted_service_overwrites_nothing(tmp_path):
    with serve(tmp_path) as service:
        first = service.scan("a")
    with serve(tmp_path) as service:
        service.scan("a")
        assert service.report("a~2")["status"] == "complete"
        assert service.report("a") == first


def test_volumes_that_cannot_be_written_stay_in_sight_and_are_named_at_the_stop(tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    with serve(tmp_path, preexec_fn=small_disk) as service:
        for scan in "ab":
            service.views(scan)
        wait_for(lambda: [each["id"] for each in service.api("state")["unwritten"]] == ["a", "b"])
        assert not (service.output / "a/volume.nii").exists() and not (service.output / "a/report.json").exists()
        assert service.request("api/health")[0] == 503
        assert service.picture("scans/a/slice").max() > 500
        service.process.terminate()
        assert service.process.wait(60) == 1
    assert re.search(r"could not be written: (a, b|b, a)", (tmp_path / "log").read_text())


def test_garbage_is_counted_and_an_oversized_part_ends_nothing(tmp_path):
    with serve(tmp_path) as service:
        service.control("start", "a")
        for parts in [[b""], [b"[]"], [b"\xff"] * 50, [json.dumps({"htype": "array-1.0", "scan": "a"}).encode()]]:
            service.push.send_multipart(parts)
        service.views("a")
        assert service.report("a")["rejected_messages"] == 4
        service.push.send(bytes(65 << 20))
        wait_for(lambda: service.views("b") or (service.output / "b").exists())


def test_serve_refuses_what_cannot_work(tmp_path):
    config = write_config(tmp_path / "scanner.yaml")
    (tmp_path / "short").write_text("secret")
    with serve(tmp_path) as service:
        usual = {"--listen": "tcp://127.0.0.1:*", "--output": tmp_path / "more", "--http": "0"}
        for option, value, cause in [
            ("--listen", service.endpoint, "in use"),
            ("--listen", "5555", "tcp://"),
            ("--output", config, "cannot write"),
            ("--http", service.url.split("/")[2], "in use"),
            ("--http", "eighty", "PORT"),
            ("--http", "0.0.0.0:0", "needs a token"),
            ("--http-token-file", tmp_path / "short", "16"),
        ]:
            done = run("serve", config, *[word for pair in (usual | {option: value}).items() for word in pair])
            assert done.returncode == 2 and cause in done.stderr, done.stderr


def test_demo_says_where_its_picture_is(tmp_path):
    detector = CONFIG["detector"] | {"values": "intensity", "flat": 40_000}
    done = run("demo", write_config(tmp_path / "small.yaml", detector=detector), "--output", tmp_path, "--http", 0)
    assert done.returncode == 0, done.stderr
    paths = {name: Path(path.strip()) for name, path in (line.split(":") for line in done.stdout.splitlines())}
    assert paths["picture"].read_bytes().startswith(b"\x89PNG")
    assert paths["quick"] == tmp_path / "demo/volume.png" and paths["volume"].parent.name == "refined"
    values = nibabel.load(paths["volume"]).get_fdata()
    assert np.mean(values > 3000) > 0.001, "screws"
    assert np.mean(np.abs(values) < 100) > 0.3, "soft tissue"
