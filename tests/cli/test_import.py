"""`import`, and `reconstruct` and `inspect` on a scanner maker's own files."""

import maker_kit as makers
import nibabel
import numpy as np
import pytest
import yaml
from maker_kit import Rig, assert_object, write_frames, write_others
from service_kit import run

BACKWARDS = -np.arange(61) * 6.0


def succeed(*words):
    done = run(*words)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def refusal(*words):
    done = run(*words)
    assert done.returncode == 2, done.stderr
    return done.stderr


def imported(description, *options):
    config = description.parent / "imported.yaml"
    succeed("import", description, "-o", config, *options)
    return yaml.safe_load(config.read_text())


def seen_from_detector(frames):
    return [frame[:, ::-1] for frame in frames]


def test_nikon_turns_the_other_way_than_expected_and_its_configuration_gives_the_same_volume(tmp_path):
    description = makers.nikon(tmp_path, InputFolderName="D:\\scans\\Prüfteil")
    write_frames(tmp_path, "Prüfteil_{:04}.TIF", seen_from_detector(Rig(BACKWARDS, (1.9, 0), 1.3).frames(60000)), 1)
    write_others(tmp_path / "Prüfteil", "Prüfteil_{:04}.tif", 64, first=1)
    write_others(tmp_path, "Prüfteil_2_{:04}.tif", 3)
    said = succeed("reconstruct", description, "-o", tmp_path / "direct.nii")
    assert "the angles are negated" in said and "settle the axis's offset" in said and "warning" not in said
    assert_object(tmp_path / "direct.nii")

    geometry = imported(description)["geometry"]
    assert geometry["step_deg"] == -6 and geometry["offset_mm"] == pytest.approx([1.9, 0], abs=0.04)
    assert geometry["roll_deg"] == pytest.approx(1.3, abs=0.3)  # A seventh of a pixel at the edge.
    succeed("reconstruct", tmp_path / "imported.yaml", tmp_path, "-o", tmp_path / "second.nii")
    direct, second = (nibabel.load(tmp_path / name) for name in ("direct.nii", "second.nii"))
    assert np.allclose(direct.affine, second.affine) and np.allclose(direct.get_fdata(), second.get_fdata(), atol=1e-5)


def test_nikons_frames_are_seen_from_the_detector_unless_mirrored(tmp_path):
    for options, is_flipped, step in [((), True, 6), (("--mirror",), False, -6)]:
        config = imported(makers.nikon(tmp_path), *options)
        assert (config["detector"].get("flip_columns", False), config["geometry"]["step_deg"]) == (is_flipped, step)


def test_a_missing_angle_file_is_named(tmp_path):
    description = makers.nikon(tmp_path)
    description.write_bytes(description.read_bytes() + b"\r\n[CTPro]\r\nAngleFile_Use=1\r\n")
    assert ".ang file is not beside" in succeed("import", description, "-o", tmp_path / "imported.yaml")


def test_a_stacked_scan_is_refused_unless_its_part_is_clear(tmp_path):
    whole, own = (
        makers.bruker(tmp_path / log, "a~00", **{"Number of connected scans": 3}) for log in ("a.log", "a~02.log")
    )
    write_others(tmp_path, "a~01{:08}.tif", 2)
    assert imported(whole)["frames"]["pattern"].startswith("a~01")
    write_others(tmp_path, "a~02{:08}.tif", 2)
    assert "stacked scan of 3 parts" in refusal("reconstruct", whole, "-o", tmp_path / "volume.nii")
    assert imported(own)["frames"]["pattern"].startswith("a~02")


def test_brukers_log_among_the_slices_finds_the_frames_in_the_next_folder(tmp_path):
    write_others(tmp_path / "proj", "a{:08}.tif", 2)
    write_others(tmp_path / "rec", "a_rec{:08}.tif", 2)
    log = makers.bruker(tmp_path / "rec" / "a_rec.log", "a", **{"Data Directory": "D:\\Results\\proj"})
    assert imported(log)["frames"]["pattern"].startswith("../proj/a{")


def test_rx_solutions_columns_are_taken_by_their_headings(tmp_path):
    table = makers.rx_solutions(tmp_path, [Rig(offset=(1, 2), height=-140)])
    rows = [[*line.split(";"), ""] for line in table.read_text().splitlines()]

    def in_order(*columns):
        return written(table, "".join(";".join(row[column] for column in columns) + "\n" for row in rows))

    imported(table)
    usual = (tmp_path / "imported.vectors.txt").read_text()
    imported(in_order(0, 10, 11, 12, 1, 3, 2, 7, 8, 9, 4, 5, 6))
    assert (tmp_path / "imported.vectors.txt").read_text() == usual
    assert "x, y and z together" in refusal("inspect", in_order(0, 1, 4, 7, 10, 2, 5, 8, 11, 3, 6, 9, 12))


def test_bruker_part_of_a_stack_with_rows_counted_from_the_bottom(tmp_path):
    changes = {"Number of connected scans": 2, "Optical Axis (line)": 30.5, "Rotation Direction": "CW"}
    description = makers.bruker(tmp_path / "fish1.log", "fish1~00", **changes)
    write_others(tmp_path, "fish1~00{:08}.tif", 61)
    write_others(tmp_path, "fish1~01_rec{:08}.tif", 3)
    write_frames(tmp_path, "FISH1~01{:08}.tif", Rig(BACKWARDS[:60], (-1.3, 2.4)).frames(58000))
    said = succeed("reconstruct", description, "--part", 2, "-o", tmp_path / "volume.nii")
    assert "part 2 of a stacked scan of 2" in said and "confirm the direction" in said and "the other sign" in said
    assert_object(tmp_path / "volume.nii")


def test_waygate_with_uneven_angles_and_a_mirror(tmp_path):
    angles = np.append(np.arange(60) * 6 + 1.5 * np.sin(np.arange(60)), 360)
    rows = "".join(f"{number}\t{angle:.3f}\t12:00:00\r\n" for number, angle in enumerate(angles, 1))
    (tmp_path / "PLUG.PCP").write_text("Datos|x Acquisition\r\nImgNr\tRotPos\tTime\r\n" + rows)
    write_frames(tmp_path, "plug{:05}.tif", Rig(angles, (-2.2, 0), -1).frames(6000), first=1)
    write_others(tmp_path, "plug2{:05}.tif", 3, first=1)
    write_others(tmp_path, "plug_bright_{}.tif", 3)
    assert imported(makers.waygate(tmp_path), "--mirror")["detector"]["flip_columns"]
    succeed("reconstruct", tmp_path / "imported.yaml", tmp_path, "-o", tmp_path / "volume.nii")
    assert_object(tmp_path / "volume.nii", mirrored=True)


def test_rx_solutions_at_the_stages_height_with_mirrored_frames_and_an_unstated_offset(tmp_path):
    makers.rx_solutions(tmp_path, [Rig(height=-140), Rig(height=-147)])
    frames = seen_from_detector(Rig(offset=(1.4, 0), height=-147).frames(47000))
    write_frames(tmp_path / "PROJ", "img_{:05}.tif", frames, first=60)
    write_others(tmp_path / "PROJ", "img_{:05}.tif", 60)
    assert "stacked scan of 2 parts" in refusal("inspect", tmp_path / "geom.csv")
    said = succeed("reconstruct", tmp_path / "unireconstruction.xml", "--part", 2, "-o", tmp_path / "volume.nii")
    assert "columns are flipped" in said and "at 47000, is taken for air" in said
    assert_object(tmp_path / "volume.nii", height=-147)


def test_diondo_raw_frames_with_air_at_the_top_of_their_range(tmp_path):
    write_frames(tmp_path / "Projection", "gear_0609,00_{:04}.raw", Rig(BACKWARDS[:60], (1, 0)).frames(65535))
    said = succeed("reconstruct", makers.diondo(tmp_path), "-o", tmp_path / "volume.nii")
    assert "part 1 of a stacked scan of 2" in said and "saturat" not in said
    assert_object(tmp_path / "volume.nii")
    write_others(tmp_path / "Projection", "gear_0624,79_{:04}.raw", 60)
    assert "stacked scan of 2 parts" in refusal("reconstruct", makers.diondo(tmp_path), "-o", tmp_path / "volume.nii")
    assert imported(makers.diondo(tmp_path), "--part", 2)["frames"]["pattern"].startswith("Projection/gear_0624,79_")


def test_a_ball_on_the_axis_shows_the_offset_but_not_the_direction(tmp_path):
    write_frames(tmp_path, "plug{:05}.tif", Rig(offset=(1.7, 0)).frames(6000, makers.OBJECT[:1]), first=1)
    geometry = imported(makers.waygate(tmp_path))["geometry"]
    assert geometry["offset_mm"][0] == pytest.approx(1.7, abs=0.12)
    assert (geometry["step_deg"], geometry["roll_deg"]) == (6, 0)
    assert "too little detail" in (tmp_path / "imported.yaml").read_text()


def test_without_frames_every_maker_gives_the_same_field(tmp_path):
    descriptions = {
        makers.nikon(tmp_path, CentreOfRotationTop=0.7, CentreOfRotationBottom=0.3): [0.5, 0],
        makers.bruker(tmp_path / "a.log", "a", **{"Optical Axis (line)": 28}): [0, -0.4],
        makers.waygate(tmp_path, Geometry={"CalibValue": -0.5}): [0.4, 0],
        makers.diondo(tmp_path): [1, 0],
        makers.rx_solutions(tmp_path, [Rig()]): None,
    }
    for description, offset in descriptions.items():
        config = imported(description)
        assert (config["detector"]["columns"], config["detector"]["rows"]) == (64, 56)
        assert np.allclose(config["detector"]["pixel_mm"], 0.8)
        assert config["geometry"].get("offset_mm") == (offset and pytest.approx(offset))
        assert config["volume"]["voxel_mm"] == pytest.approx(0.16)
        assert config["volume"]["size"] == pytest.approx([61, 61, 56], abs=2)
        assert "attenuation per mm" in succeed("inspect", tmp_path / "imported.yaml")
        assert "unconfirmed" in succeed("inspect", description)
        assert "no frames named" in refusal("reconstruct", description, "-o", tmp_path / "volume.nii")


def test_nikons_shifted_and_tilted_axis_becomes_poses(tmp_path):
    imported(makers.nikon(tmp_path, ObjectOffsetX=3.5, ObjectTilt=4.5))
    source, center, right, down = np.loadtxt(tmp_path / "imported.vectors.txt")[0].reshape(4, 3)
    assert (center - source) @ right == pytest.approx(0, abs=1e-6) and source[0] == 3.5
    assert np.degrees(np.arcsin(-down[1] / 0.8)) == pytest.approx(-4.5)


def test_nikons_far_shifted_stage_gives_the_object_unmirrored(tmp_path):
    write_frames(tmp_path, "Prüfteil_{:04}.tif", seen_from_detector(Rig(shift=1).frames(60000)), first=1)
    assert "vectors" in imported(makers.nikon(tmp_path, ObjectOffsetX=1))["geometry"]
    succeed("reconstruct", tmp_path / "imported.yaml", tmp_path, "-o", tmp_path / "volume.nii")
    assert_object(tmp_path / "volume.nii")


@pytest.mark.parametrize(("stated", "true"), [(3, 0), (-2, 1)])
def test_a_false_shift_of_nikons_stage_is_corrected_at_the_stage_so_the_volume_is_not_turned(tmp_path, stated, true):
    write_frames(tmp_path, "Prüfteil_{:04}.tif", seen_from_detector(Rig(shift=true).frames(60000)), first=1)
    succeed("reconstruct", makers.nikon(tmp_path, ObjectOffsetX=stated), "-o", tmp_path / "volume.nii")
    assert_object(tmp_path / "volume.nii")


@pytest.mark.parametrize(("stated", "true", "step"), [(0.65, 0.65, 6), (0.65, 0.65, -6), (0.65, 0, 6), (0.1, -0.6, 6)])
def test_a_small_shift_of_nikons_stage_stays_a_circle_and_does_not_turn_the_volume(tmp_path, stated, true, step):
    rig = Rig(np.arange(60.0) * step, offset=(-3, 0), shift=true)
    write_frames(tmp_path, "Prüfteil_{:04}.tif", seen_from_detector(rig.frames(60000)), first=1)
    geometry = imported(makers.nikon(tmp_path, ObjectOffsetX=stated, DetectorOffsetX=3))["geometry"]
    assert geometry["first_deg"] == pytest.approx(np.degrees(np.arctan(true / rig.to_axis)), abs=0.1)
    succeed("reconstruct", tmp_path / "imported.yaml", tmp_path, "-o", tmp_path / "volume.nii")
    assert_object(tmp_path / "volume.nii")


def test_findings_on_a_volume_per_mm_do_not_speak_of_hounsfield_units(tmp_path):
    write_frames(tmp_path, "plug{:05}.tif", Rig().frames(6000, [((0, 0, 0), 6, 0.1), *makers.MARKS]), first=1)
    said = succeed("reconstruct", makers.waygate(tmp_path), "--quick", "-o", tmp_path / "volume.nii")
    assert "wider than the field" in said and "a few percent" in said and " HU" not in said


def test_a_volume_that_no_machine_holds_is_binned(tmp_path):
    huge = {"RegionPixelsX": 16000, "RegionPixelsY": 1000, "DetectorPixelSizeX": 0.003, "DetectorPixelSizeY": 0.003}
    config = imported(makers.nikon(tmp_path, **huge))
    assert config["detector"]["binning"] > 1 and max(config["volume"]["size"]) <= 8192
    assert config["volume"]["voxel_mm"] == pytest.approx(config["detector"]["binning"] * 0.0006)
    assert imported(makers.nikon(tmp_path), "--binning", 2)["volume"]["voxel_mm"] == 0.32


def test_a_description_as_windows_saves_it(tmp_path):
    clean = imported(description := makers.nikon(tmp_path))
    text = description.read_bytes().decode("cp1252")
    for content in (text.encode("utf-16"), text.encode("utf-8-sig"), text.replace("0.8", "0,8").encode()):
        description.write_bytes(content)
        assert imported(description) == clean


def written(path, text):
    path.write_text(text)
    return path


def cut(path, end):
    content = path.read_bytes()
    path.write_bytes(content[: content.rindex(end) + len(end)])
    return path


def without_last_line(path):
    return written(path, "".join(path.read_text().splitlines(keepends=True)[:-1]))


HELIX = [Rig(np.array([6.0 * view]), height=0.1 * view) for view in range(60)]
REFUSALS = {
    "SrcToObject in XTekCT is missing": lambda at: makers.nikon(at, SrcToObject=""),
    "'60,000', whose comma is ambiguous": lambda at: makers.nikon(at, WhiteLevel="60,000"),
    "only mm": lambda at: makers.nikon(at, Units="inch"),
    "at least 180": lambda at: makers.nikon(at, AngularStep=2),
    "FreeRay in Image ends the file without a line break": lambda at: cut(makers.waygate(at), b"FreeRay=60"),
    "cut off or malformed": lambda at: cut(makers.diondo(at), b"<ProjectionDimX>6"),
    "line 62: 1 cells": lambda at: cut(makers.rx_solutions(at, [Rig()]), b"img_00"),
    "59 views, but unireconstruction.xml states 60": lambda at: without_last_line(makers.rx_solutions(at, [Rig()])),
    "helical scan (it has": lambda at: makers.write_ini(at / "a.xtekhelixct", {"XTekHelixCT": {"Pitch": 3}}),
    "helical scan (Scanning": lambda at: makers.bruker(at / "a.log", "a", **{"Scanning Trajectory": "SPIRAL"}),
    "helical scan (Helixscan": lambda at: makers.waygate(at, Helixscan={"Active": 1}),
    "helical scan (HelixMode": lambda at: makers.diondo(at, HelixMode="true"),
    "helical scan (the source": lambda at: makers.rx_solutions(at, HELIX),
    "laminographic scan (Lamino": lambda at: makers.diondo(at, Laminography="true"),
    "laminographic scan (ObjectTilt": lambda at: makers.nikon(at, ObjectTilt=30),
    "laminographic scan (the plane": lambda at: makers.rx_solutions(at, [Rig(offset=(0, 50))]),
    "Zeiss": lambda at: written(at / "scan.TXRM", "binary"),
    "Varian": lambda at: written(at / "Scan.xml", '<Scan xmlns="http://baden.varian.com/cr.xsd"/>'),
    "Elekta": lambda at: written(at / "_Frames.xml", "<ProjectionSet/>"),
    "no log of a Bruker": lambda at: written(at / "build.log", "compiling\n"),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_refusals_name_their_cause(tmp_path, cause):
    assert cause in refusal("import", REFUSALS[cause](tmp_path), "-o", tmp_path / "imported.yaml")
    assert not (tmp_path / "imported.yaml").exists()


def test_frames_that_do_not_fit_are_named(tmp_path):
    description, volume = makers.waygate(tmp_path), tmp_path / "volume.nii"
    write_others(tmp_path, "plug{:05}.tif", 50, first=1)
    assert "has 50 frames, but the geometry has 60" in refusal("reconstruct", description, "-o", volume)
    (tmp_path / "plug00007.tif").unlink()
    assert "plug00007.tif is missing" in refusal("reconstruct", description, "-o", volume)
    assert imported(makers.waygate(tmp_path, Image={"DimX": 128, "DimY": 112}))["detector"]["pixel_mm"] == 1.6
    assert "80x56" in refusal("import", makers.waygate(tmp_path, Image={"DimX": 80}), "-o", tmp_path / "a.yaml")
    assert "no part 2" in refusal("inspect", description, "--part", 2)
