"""`reconstruct`, `inspect` and `bench`, as a user calls them."""

import contextlib
import json
import os
import pty
import subprocess

import nibabel
import numpy as np
import pytest
import tifffile
from service_kit import COLUMNS, CONFIG, FRAMES, ROWS, VIEWS, command, run, write_config


@pytest.fixture
def scan(tmp_path):
    (tmp_path / "frames").mkdir()
    for view, frame in enumerate(FRAMES):
        tifffile.imwrite(tmp_path / f"frames/view_{view}.tif", frame)
    write_config(tmp_path / "scanner.yaml")
    return tmp_path


def reconstruct(scan, *more):
    return run("reconstruct", scan / "scanner.yaml", scan / "frames", "-o", scan / "volume.nii", *more)


def refusal(scan):
    done = reconstruct(scan)
    assert done.returncode == 2, done.stderr
    assert sorted(path.name for path in scan.iterdir()) == ["frames", "scanner.yaml"]
    return done.stderr


def test_writes_a_volume_and_a_picture_whatever_else_lies_among_the_frames(scan):
    (scan / "frames/Thumbs.db").write_bytes(b"\0\1")
    (scan / "frames/notes.txt").write_text("knee")
    done = reconstruct(scan)
    assert done.returncode == 0 and "back end:" in done.stderr
    assert nibabel.load(scan / "volume.nii").get_fdata()[20:26, 36:42, 30:34].mean() == pytest.approx(0, abs=5)
    assert (scan / "volume.png").read_bytes().startswith(b"\x89PNG")


def test_a_cut_off_frame_in_the_middle_is_named(scan):
    frame = scan / "frames/view_47.tif"
    frame.write_bytes(frame.read_bytes()[:9000])
    assert "view_47.tif" in refusal(scan)


def test_a_frame_of_another_size_is_named(scan):
    tifffile.imwrite(scan / "frames/view_60.tif", FRAMES[0].T)
    assert all(word in refusal(scan) for word in ("view_60.tif", str(COLUMNS), str(ROWS)))


def test_intensities_passed_as_line_integrals_are_refused(scan):
    for view, frame in enumerate(FRAMES):
        tifffile.imwrite(scan / f"frames/view_{view}.tif", (250 * np.exp(-frame)).astype(np.uint8))
    assert "intensity" in refusal(scan)


def test_a_volume_that_cannot_fit_is_refused(scan):
    write_config(scan / "scanner.yaml", volume={"size": [8192] * 3, "voxel_mm": 0.01})
    assert "volume.size" in refusal(scan)


def test_a_frame_with_nan_is_left_out_and_named(scan):
    tifffile.imwrite(scan / "frames/view_9.tif", np.where(FRAMES[9] > 1.5, np.nan, FRAMES[9]))
    done = reconstruct(scan)
    assert done.returncode == 0 and "view 9 was left out" in done.stderr


def test_each_stage_can_be_dumped(scan):
    assert reconstruct(scan, "--dump-stages", scan / "stages", "--dump-view", 5).returncode == 0
    stages = [tifffile.imread(path) for path in sorted((scan / "stages").iterdir())]
    assert len(stages) == 8 and all(np.isfinite(image).all() and image.any() for image in stages)
    assert np.array_equal(stages[3], FRAMES[5])
    assert stages[6].min() < 0 < stages[6].max()


def test_the_gpu_section_is_checked(scan):
    write_config(scan / "scanner.yaml", gpu={"devices": [], "memory_limit_gb": 8})
    assert "gpu.devices" in refusal(scan)


def test_a_terminal_gets_a_progress_bar(scan):
    write_config(scan / "scanner.yaml", volume={"size": [320] * 3, "voxel_mm": 0.3})
    ours, theirs = pty.openpty()
    words = command("reconstruct", scan / "scanner.yaml", scan / "frames", "-o", scan / "v.nii", "--backend", "cpu")
    child = subprocess.Popen(["taskset", "--cpu-list", str(min(os.sched_getaffinity(0))), *words], stderr=theirs)
    os.close(theirs)
    # A slow run fills the terminal and stalls unless it is read. Linux ends the reading with an error.
    shown = b""
    with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
        while text := terminal.read(4096):
            shown += text
    assert child.wait() == 0 and f"/{VIEWS}".encode() in shown


def test_inspect_describes_the_scan(scan):
    done = run("inspect", scan / "scanner.yaml", scan / "frames")
    assert done.returncode == 0, done.stderr
    for fact in ("356.0 degrees", "full turn", "126.0 mm across", "5.4 degrees", "memory", f"0 to {FRAMES.max():.5g}"):
        assert fact in done.stdout


def test_inspect_refuses_what_reconstruct_would(scan):
    write_config(scan / "scanner.yaml", geometry=CONFIG["geometry"] | {"step_deg": 2})
    done = run("inspect", scan / "scanner.yaml")
    assert done.returncode == 2 and "178.0" in done.stderr and "194.5" in done.stderr


@pytest.mark.parametrize("flaws", [[], ["--real-scanner"]])
def test_bench_gives_the_error_beside_each_time(flaws):
    done = run("bench", "carm", "--scale", 0.125, "--repeats", 1, "--json", *flaws)
    figures = json.loads(done.stdout)
    for key in ("backproject", "fdk", "last_frame", "last_frame_host"):
        assert figures[f"{key}_ms"] > 0 and figures[f"{key}_error_hu"]["rms"] < 0.5


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["reconstrcut", "a", "b"], ["Not understood: reconstrcut", "Usage: conestream"]),
        (["calibrate", "axsi"], ["Not understood: axsi", "Usage: conestream calibrate"]),
        (["reconstruct", "a", "b", "--otput", "v.nii"], ["Not understood: --otput", "conestream reconstruct --help"]),
    ],
)
def test_a_misspelt_word_is_named_with_the_way_to_the_usage(words, said):
    done = subprocess.run([os.environ["CONESTREAM"], *words], capture_output=True, text=True)
    assert done.returncode == 2 and all(text in done.stderr for text in said), done.stderr
