"""`conestream calibrate` on what a service has journalled: frames with their own angles and doses, and with gaps."""

import json

import numpy as np
import pytest
import tifffile
import yaml
from service_kit import run, serve

VIEWS = 90
PLANNED = 4.0 * np.arange(VIEWS)
MEASURED = PLANNED + 3 * np.sin(np.radians(2 * PLANNED)) + 1.5
DOSES = 1 + 0.3 * np.sin(np.arange(VIEWS) / 7)
LOST = (17, 40, 41)
DETECTOR = {"columns": 160, "rows": 120, "pixel_mm": 2}
CIRCLE = {"source_to_axis_mm": 785, "source_to_detector_mm": 1200}
SECTIONS = {
    "detector": DETECTOR,
    "geometry": CIRCLE | {"views": VIEWS, "step_deg": 4},
    "volume": {"size": [32, 32, 2], "voxel_mm": 6},
    "refine": False,
}


def succeed(*words):
    done = run(*words)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def simulate(folder, name, *words, **sections):
    geometry = CIRCLE | {"angles_deg": MEASURED.tolist()}
    true = SECTIONS | {"detector": DETECTOR | {"flat": 41000}, "geometry": geometry} | sections
    (folder / "true.yaml").write_text(yaml.safe_dump(true))
    succeed("simulate", folder / "true.yaml", "-o", folder / name, "--no-defects", "--series", 8, *words)
    return folder / name


def stream(service, scan, name=None, **by_view):
    """Sends a simulated scan, its darks and its flats. No frame has the flat's dose, and some are lost."""
    dark, name = tifffile.imread(scan / "dark.tif"), name or scan.name

    def send(pixels, number, **header):
        header |= {"htype": "array-1.0", "type": "float32", "shape": pixels.shape, "frame": number, "scan": name}
        service.push.send_multipart([json.dumps(header).encode(), pixels.astype(np.float32)])

    service.control("start", name)
    for kind in ("dark", "flat"):
        for number, path in enumerate(sorted((scan / f"{kind}s").iterdir())):
            send(tifffile.imread(path), number, kind=kind, **({"dose": 1} if kind == "flat" else {}))
    for view, path in enumerate(sorted((scan / "frames").iterdir())):
        if view not in LOST:
            pixels = dark + DOSES[view] * (tifffile.imread(path) - dark)
            readings = {key: values[view] for key, values in by_view.items()}
            send(pixels, view, angle_deg=MEASURED[view], dose=DOSES[view], **readings)
    service.control("end", name)
    service.report(name)
    return service.output / name / "frames.journal"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("service"), **SECTIONS) as running:
        yield running


def calibrate(service, what, journal, *words):
    output = service.folder / f"{what}.yaml"
    text = succeed("calibrate", what, service.folder / "scanner.yaml", journal, "-o", output, *words)
    assert f"lacks {len(LOST)} of the {VIEWS} views" in text
    return yaml.safe_load(output.read_text())


def test_axis_uses_the_measured_angles(service):
    scan = simulate(service.folder, "chest", "--offset", 5, "--roll", 0.7, "--shift", 40, "--size", 120)
    geometry = calibrate(service, "axis", stream(service, scan))["geometry"]
    assert (geometry["offset_mm"][0], geometry["roll_deg"]) == pytest.approx((5, 0.7), abs=0.1)
    assert (geometry["views"], geometry["step_deg"]) == (VIEWS, 4)


def test_beads_give_a_pose_for_every_planned_angle(service):
    scan = simulate(service.folder, "beads", "--phantom", "beads", "--size", 240, "--offset", 4)
    geometry = calibrate(service, "beads", stream(service, scan), "--phantom", scan / "beads.csv")["geometry"]
    assert np.loadtxt(service.folder / geometry["nominal_deg"], skiprows=1) == pytest.approx(PLANNED, abs=1e-6)
    poses = np.loadtxt(service.folder / geometry["vectors"])
    source_angles = np.degrees(np.unwrap(np.arctan2(poses[:, 0], -poses[:, 1])))
    assert source_angles == pytest.approx(PLANNED, abs=0.4)


def test_water_uses_the_stated_doses_where_no_air_is_in_sight(service):
    scan = simulate(service.folder, "water", "--phantom", "water", "--size", 260)
    fitted = calibrate(service, "water", stream(service, scan), "--diameter", 260)
    assert fitted["volume"]["water_per_mm"] == pytest.approx(0.02, rel=0.005)


def test_water_takes_the_poses_that_can_be_trusted_and_axis_refuses_them(service):
    scan = simulate(service.folder, "tracked", "--phantom", "water", "--size", 150, "--shift", 40, "--sway", 1)
    # The tracker's world is turned against the planned one, so a frame at its planned pose would be far off.
    turn = np.radians(100)
    rotation = np.array([[np.cos(turn), np.sin(turn), 0], [-np.sin(turn), np.cos(turn), 0], [0, 0, 1]])
    poses = (np.loadtxt(scan / "scanner.vectors.txt").reshape(-1, 4, 3) @ rotation).tolist()
    poses[5:8] = [None] * 3
    poses[60] = (np.array(poses[60]) / 1000).tolist()
    journal, output = stream(service, scan, pose=poses), service.folder / "tracked.yaml"
    text = succeed("calibrate", "water", service.folder / "scanner.yaml", journal, "-o", output)
    assert f"lacks {len(LOST) + 1} of the {VIEWS} views" in text and "view 60" in text
    assert yaml.safe_load(output.read_text())["volume"]["water_per_mm"] == pytest.approx(0.02, rel=0.005)
    done = run("calibrate", "axis", service.folder / "scanner.yaml", journal, "-o", output)
    assert done.returncode == 2 and "their own poses" in done.stderr


def test_the_beam_is_fitted_at_the_one_voltage_that_the_frames_state(service):
    beam = {"kv": 90, "filtration": {"Al": 5}, "scatter": 0}
    scan = simulate(service.folder, "beam", "--phantom", "water", "--size", 150, "--photons", 1e6, beam=beam)
    wavering = stream(service, scan, kv=90 + 0.4 * np.sin(np.arange(VIEWS)))
    rising = stream(service, scan, "rising", kv=np.linspace(90, 100, VIEWS))
    higher = stream(service, scan, "higher", kv=[100] * VIEWS)
    config, output = service.folder / "stated.yaml", service.folder / "beam.yaml"

    # A voltage for each view is that of patients' scans, and stays.
    table = np.linspace(100, 120, VIEWS).tolist()
    for stated, written in [(110, 90), (table, table)]:
        config.write_text(yaml.safe_dump(SECTIONS | {"beam": {"kv": stated}}))
        assert "90 kV, as stated" in succeed("calibrate", "water", config, wavering, "--scatter", 0, "-o", output)
        fitted = yaml.safe_load(output.read_text())["beam"]
        assert (fitted["kv"], fitted["filtration"]["Al"]) == (written, pytest.approx(5, abs=1))

    for words, cause in [
        ([wavering, rising], "scan 2 state 90 to 100 kV"),
        ([rising, "--kv", 90], "scan 1 state 90 to 100 kV"),
        ([wavering, higher, "--kv", 90], "scan 2 was taken at 100 kV"),
    ]:
        done = run("calibrate", "water", config, *words, "-o", output)
        assert done.returncode == 2 and cause in done.stderr, done.stderr
    without_beam = run("calibrate", "water", service.folder / "scanner.yaml", rising, "-o", output)
    assert without_beam.returncode == 2 and "state 90 to 100 kV" in without_beam.stderr


def test_detector_takes_the_darks_and_flats_that_the_service_keeps(service, tmp_path):
    scan = simulate(service.folder, "panel")
    stream(service, scan)
    darks, flats = (next(service.output.glob(f".calibration/*-{kind}.journal")) for kind in ("darks", "flats"))
    succeed("calibrate", "detector", "--darks", darks, "--flats", flats, "-o", tmp_path / "kept")
    succeed("calibrate", "detector", "--darks", scan / "darks", "--flats", scan / "flats", "-o", tmp_path / "files")
    for name in ("dark.tif", "flat.tif"):
        assert tifffile.imread(tmp_path / "kept" / name) == pytest.approx(tifffile.imread(tmp_path / "files" / name))
    done = run("calibrate", "detector", "--darks", flats, "--flats", darks, "-o", tmp_path / "swapped")
    assert done.returncode == 2 and "holds no darks" in done.stderr
