"""The transform to a tracker's frame, and frames that bring their own poses."""

import nibabel
import numpy as np
import pytest
import tifffile
import tracked_arm
from sender_kit import LONG_MS, C
from service_kit import BEAD_AT, CONFIG, ROUNDING_HU, VIEWS, run, serve, wait_for, write_config
from test_outputs import RAS_TO_LPS, bead_in, navigation, read_igtl, read_nifti
from tracked_arm import FRAMES, POSES

COARSE = {"volume": CONFIG["volume"] | {"size": [40, 36, 32], "voxel_mm": 2.5}}
REFINED = COARSE | {"refine": {"iterate": False}}
TO_TRACKER = np.array([[0.36, 0.48, -0.8, 120], [-0.8, 0.6, 0, -45.5], [0.48, 0.64, 0.6, -1500], [0, 0, 0, 1]])


def values(path):
    return nibabel.load(path).get_fdata()


def registration(client):
    caption = client.wait_for_message("CBCTToTracker-info", timeout=60).string
    return caption, client.wait_for_message("CBCTToTracker", timeout=60).matrix


def test_navigation_finds_the_bead_in_the_tracker_s_frame(tmp_path):
    expected = (TO_TRACKER @ [*BEAD_AT, 1])[:3]
    forms = {None: TO_TRACKER, "FFS": TO_TRACKER.ravel(), "HFDR": TO_TRACKER[:3]}
    with serve(tmp_path, "--igtl", 0, **REFINED) as service:
        for position, matrix in forms.items():
            name = position or "unplaced"
            report = service.scan(name, patient_position=position, scanner_to_tracker=matrix.tolist())
            assert report["scanner_to_tracker"] == TO_TRACKER.ravel().tolist()
            service.report(f"{name}/refined")
            with navigation(service) as client:
                caption, from_ras = registration(client)
                assert caption == f"{name}: complete, registered"
                for image in ("CBCT", "CBCT-refined"):
                    voxels, to_lps = read_igtl(client, image)
                    assert bead_in(voxels, from_ras @ RAS_TO_LPS @ to_lps) == pytest.approx(expected, abs=0.15)


def test_no_scan_is_navigated_by_an_earlier_or_a_faulty_transform(tmp_path):
    faulty = {
        "mirrored": TO_TRACKER * [-1, 1, 1, 1],
        "scales x by 1.01": TO_TRACKER * [1.01, 1, 1, 1],
        "puts x and y at": np.array([[1, 0.1, 0, 0], [0, 0.99**0.5, 0, 0], [0, 0, 1, 0]]),
        "row by row": TO_TRACKER.T,
        "4 x 4": TO_TRACKER[:3, :3],
    }
    with serve(tmp_path, "--igtl", 0, **COARSE) as service, navigation(service) as client:
        service.logged(r"OpenIGTLink: (\S+) connected")
        for name, matrix in {"none": None, "mirrored": faulty["mirrored"].tolist()}.items():
            service.scan(f"before-{name}", scanner_to_tracker=TO_TRACKER.tolist())
            assert registration(client)[0].endswith(", registered")
            service.scan(name, scanner_to_tracker=matrix)
            caption, matrix = registration(client)
            assert (caption, matrix[2, 3]) == (f"{name}: complete, not registered", 100_000)
        for number, (cause, matrix) in enumerate(faulty.items()):
            report = service.scan(f"n{number}", scanner_to_tracker=matrix.tolist())
            assert cause in report["warnings"][0] and report["scanner_to_tracker"] is None


@pytest.fixture(scope="module")
def from_table(tmp_path_factory):
    """The folder of the volumes that `reconstruct` makes when a table has the poses."""
    folder = tmp_path_factory.mktemp("table")
    np.savetxt(folder / "poses.txt", POSES.reshape(VIEWS, 12))
    tifffile.imwrite(folder / "frames.tif", FRAMES)
    config = write_config(folder / "table.yaml", **REFINED, geometry={"vectors": "poses.txt"})
    for name, more in {"quick": ["--quick"], "refined": []}.items():
        assert run("reconstruct", config, folder / "frames.tif", "-o", folder / f"{name}.nii", *more).returncode == 0
        assert bead_in(*read_nifti(folder / f"{name}.nii")) == pytest.approx(BEAD_AT, abs=0.1)
    return folder


def assert_equal_to_table(path, from_table, result="quick"):
    assert np.abs(values(path) - values(from_table / f"{result}.nii")).max() < ROUNDING_HU


def test_frames_with_poses_give_the_table_s_volume_by_every_route(tmp_path, from_table):
    shuffled = np.random.default_rng(1).permutation(VIEWS)
    with serve(tmp_path, **REFINED) as service:
        service.control("start", "killed", token="t", scanner_to_tracker=TO_TRACKER.tolist())
        tracked_arm.send(service, "killed", shuffled[:50], token="t")
        wait_for(lambda: service.api("state")["live"] and len(service.api("holdings/killed")["journalled"]) == 50)
    journal = service.output / "killed/frames.journal"
    with serve(tmp_path, **REFINED) as service:
        tracked_arm.send(service, "killed", shuffled[50:], token="t")
        service.control("end", "killed", token="t")
        service.report("killed/refined")
        assert run("send", journal, "--to", service.endpoint, "--scan", "replayed").returncode == 0
        for name in ("killed", "replayed"):
            for folder, result in [(name, "quick"), (f"{name}/refined", "refined")]:
                report = service.report(folder)
                assert report["status"] == "complete" and report["scanner_to_tracker"] == TO_TRACKER.ravel().tolist()
                assert "tracked_poses" in [finding["code"] for finding in report["findings"]]
                assert_equal_to_table(service.output / folder / "volume.nii", from_table, result)
        service.scan("plain")
        assert bead_in(*read_nifti(service.output / "plain/volume.nii")) == pytest.approx(BEAD_AT, abs=0.1)
    assert run("reconstruct", journal, "-o", tmp_path / "again.nii").returncode == 0
    assert_equal_to_table(tmp_path / "again.nii", from_table, "refined")
    assert run("reconstruct", journal, "--quick", "--planned-poses", "-o", tmp_path / "planned.nii").returncode == 0
    assert bead_in(*read_nifti(tmp_path / "planned.nii")) != pytest.approx(BEAD_AT, abs=2)


def test_the_c_sender_states_each_pose_once(tmp_path, connect, from_table):
    with serve(tmp_path, **COARSE) as service, connect(service.endpoint) as sender:
        for name, unposed in [("all", None), ("gap", 20)]:
            assert sender.new_scan(name) == C.OK
            sender.says(sender.set_transform(None), C.BAD_ARGUMENT, "16 finite numbers")
            assert sender.set_transform(TO_TRACKER.ctypes.data) == sender.start(LONG_MS) == C.OK
            for view in range(VIEWS):
                assert view == unposed or sender.set_pose(POSES[view].ctypes.data) == C.OK
                sender.views(FRAMES, [view])
            assert sender.finish() == C.OK
        assert service.report("all")["scanner_to_tracker"] == TO_TRACKER.ravel().tolist()
        assert "1 frames had no pose, from view 20" in sender.report("findings")
    assert_equal_to_table(service.output / "all/volume.nii", from_table)


def changed(views, change):
    poses = POSES.copy()
    poses[views] = change(poses[views])
    return poses


def lost(poses):
    return poses * np.nan


FAULTY_TRACKERS = {
    "blink": (changed([5, 40, 41], lost), "complete", "3 frames had no pose", []),
    "slow": (changed(slice(1, -1, 2), lost), "complete", "44 frames had no pose", []),
    "late": (changed([0, 1], lost), "degraded", "it has no pose", [0, 1]),
    "hidden": (changed(slice(30, 36), lost), "degraded", "it has no pose", list(range(30, 36))),
    "zeros": (changed([9], lambda poses: poses * 0), "degraded", "degenerate", [9]),
    "frozen": (changed([21, 22], lambda _: POSES[20]), "degraded", "repeats that of view 20", [21, 22]),
    "stuck": (changed([87, 88, 89], lambda _: POSES[86]), "degraded", "repeats that of view 86", [87, 88, 89]),
    "glitch": (
        changed([60, 61], lambda poses: poses + [[0, 0, 40]] * np.c_[[1, 1, 0, 0]]),
        "degraded",
        "jumps",
        [60, 61],
    ),
    "metres": (POSES / 1000, "failed", "its pixels measure 0.0015", []),
    "mirrored": (POSES * np.c_[[1, 1, 1, -1]], "failed", "mirror image", []),
    "far": (POSES + [[0, 0, 5000]] * np.c_[[1, 1, 0, 0]], "failed", "in the scanner's world", []),
    "still": (changed(slice(None), lambda _: POSES[0]), "failed", "with the frames' own poses", []),
}


def test_faulty_poses_are_named_and_never_spoil_a_volume(tmp_path, from_table):
    with serve(tmp_path, **COARSE) as service:
        for name, (poses, status, words, left_out) in FAULTY_TRACKERS.items():
            tracked_arm.send(service, name, poses=poses)
            report = service.report(name)
            assert report["status"] == status and words in str(report["findings"]), (name, report["findings"])
            assert [each["view"] for each in report["discarded_views"]] == left_out
            if status != "failed":
                difference = values(service.output / name / "volume.nii") - values(from_table / "quick.nii")
                assert difference[8:32, 6:30, 6:26].std() < (6 if status == "complete" else 15), name
        service.views("short", [0], pose=[1, 2, 3])
        service.logged("('pose' must be 12 numbers)")


def test_the_frames_angles_show_a_late_tracker(tmp_path, from_table):
    with serve(tmp_path, **COARSE) as service:
        for lag in range(3):
            tracked_arm.send(service, f"lag{lag}", poses=np.roll(POSES, lag, axis=0), with_angles=True)
            report = service.report(f"lag{lag}")
            assert report["status"] == ("degraded" if lag else "complete"), report["findings"]
            assert (f"about {lag} frame" in str(report["findings"])) == (lag > 0)
            assert bead_in(*read_nifti(service.output / f"lag{lag}/volume.nii")) == pytest.approx(BEAD_AT, abs=0.15)


def test_a_repeated_first_pose_shifts_the_poses_only_if_the_angles_prove_a_lag(tmp_path):
    with serve(tmp_path, **COARSE) as service:
        for name, with_angles, left_out in [("proven", True, [VIEWS - 1]), ("doubtful", False, [])]:
            tracked_arm.send(service, name, poses=POSES[[0, *range(VIEWS - 1)]], with_angles=with_angles)
            report = service.report(name)
            assert report["status"] == "degraded" and "late_poses" in str(report["findings"])
            assert [each["view"] for each in report["discarded_views"]] == left_out


def test_a_tracker_that_never_has_sight_degrades_the_scan_by_every_route(tmp_path):
    with serve(tmp_path, **COARSE) as service:
        tracked_arm.send(service, "blind", poses=lost(POSES), with_angles=True)
        service.report("blind")
        journal = service.output / "blind/frames.journal"
        assert run("send", journal, "--to", service.endpoint, "--scan", "replayed").returncode == 0
        for name in ("blind", "replayed"):
            report = service.report(name)
            assert report["status"] == "degraded" and "no pose for any frame" in str(report["findings"])
    assert run("reconstruct", journal, "--quick", "--planned-poses", "-o", tmp_path / "planned.nii").returncode == 0
    assert np.abs(values(tmp_path / "planned.nii") - values(service.output / "blind/volume.nii")).max() < ROUNDING_HU
