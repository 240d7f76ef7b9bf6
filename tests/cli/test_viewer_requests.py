"""The requests behind the viewer's planes, renderings and measures."""

import io
import json

import numpy as np
import pytest
from PIL import Image
from viewer_kit import BONE_Y, QUICK_NOISE

PLANE = "center=0,0,0&right=1,0,0&down=0,1,0"
DISTANCE = {"kind": "distance", "points_mm": [[0, 0, 0], [3, 4, 12]]}
CIRCLE = {"kind": "circle", "points_mm": [[0, BONE_Y, -3], [12, BONE_Y, -3]], "normal": [0, 0, 1]}


def assert_refused(reply, cause, status=400):
    assert reply[0] == status and cause in json.loads(reply[2])["error"], reply


def test_a_plane_along_the_axes_is_the_plain_slice(archive):
    for plane, right, down, rows in [("axial", "1,0,0", "0,1,0", 101), ("sagittal", "0,1,0", "0,0,-1", 81)]:
        query = f"center=0,0,0&right={right}&down={down}&columns=101&rows={rows}"
        expected = archive.picture("scans/screws/slice", f"plane={plane}")
        assert archive.picture("scans/screws/slice", query) == pytest.approx(expected, abs=0.01)
    typed = archive.picture("scans/screws/slice", "center=0,+0,+0&right=0.71,0.71,0&down=-0.71,0.71,0")
    assert typed.shape == (512, 512) and np.isnan(typed[0, 0]) and np.isfinite(typed[256, 256])


def test_bad_pictures_are_refused_with_the_cause(archive):
    for query, cause in [
        ("slice?center=0,0,0", "needs 'right'"),
        ("slice?thickness_mm=5", "needs 'center'"),
        ("slice?center=0,0&right=1,0,0&down=0,1,0", "'center' must be three numbers"),
        ("slice?center=0,,0,0&right=1,0,0&down=0,1,0", "'center' must be three numbers"),
        ("slice?center=nan,0,0&right=1,0,0&down=0,1,0", "'center' must be three numbers"),
        ("slice?center=1e300,0,0&right=1,0,0&down=0,1,0", "'center' must be within"),
        ("slice?center=0,0,0&right=0,0,0&down=0,1,0", "'right' must be a unit vector"),
        ("slice?center=0,0,0&right=1,0,0&down=1,0,0", "right angle"),
        (f"slice?{PLANE}&index=3", "give only one"),
        (f"slice?{PLANE}&pixel_mm=-1", "'pixel_mm'"),
        (f"slice?{PLANE}&columns=0", "'columns'"),
        (f"slice?{PLANE}&rows=99999", "'rows'"),
        (f"slice?{PLANE}&thickness_mm=-1", "'thickness_mm'"),
        (f"slice?{PLANE}&thickness_mm=500&columns=2048&rows=2048", "may span 128"),
        (f"slice?{PLANE}&slab=median", "'slab'"),
        ("rendering?preset=skin", "'preset'"),
        ("rendering?threshold=9000", "'threshold'"),
        ("rendering?clip_point=0,0,0", "needs 'clip_normal'"),
        ("mip?clip_point=0,0,0&clip_normal=0,0,0", "'clip_normal' must be a unit vector"),
        ("rendering?regions=1:red", "an id and a colour"),
    ]:
        assert_refused(archive.request(f"api/scans/screws/{query}"), cause)
    assert_refused(archive.request("api/scans/screws/rendering?regions=9:ff0000"), "no region", 404)


def test_a_rendering_shows_only_its_own_volumes_regions(archive):
    region = archive.api("scans/screws/regions", {"seeds_mm": [[0, BONE_Y, 0]], "lower": 300})
    query = f"regions={region['id']}:00ff00&columns=64&rows=64"
    red, green, _ = Image.open(io.BytesIO(archive.request(f"api/scans/screws/rendering?{query}")[2])).getpixel((32, 32))
    assert green > red + 100
    assert_refused(archive.request(f"api/scans/other/rendering?{query}"), "another")
    assert_refused(archive.request(f"api/scans/screws/rendering?{query}&result=refined"), "another")


def test_measures_are_added_altered_and_removed(archive):
    path = "scans/screws/measures"
    archive.api(path, DISTANCE)
    distance, circle = archive.api(path, CIRCLE)["measures"]
    assert (distance["length_mm"], circle["diameter_mm"]) == (13, 24)
    assert circle["deviation"] == pytest.approx(QUICK_NOISE, rel=0.1)
    assert archive.api(f"{path}?result=refined")["measures"][1]["mean"] == pytest.approx(700, abs=2)
    angle = {"kind": "angle", "points_mm": [[1, 0, 0], [0, 0, 0], [-1, 0, 1]]}
    assert archive.api(f"{path}/1", angle, "PUT")["measures"][0]["angle_deg"] == pytest.approx(135)
    archive.api(f"{path}/2", method="DELETE")
    assert [each["id"] for each in archive.api(path, DISTANCE)["measures"]] == [1, 3]
    assert_refused(archive.request(f"api/{path}/2", method="DELETE"), "no measure", 404)

    for body, cause in [
        (b"{", "JSON object"),
        (b'{"kind":' + b"[" * 32_000 + b"]" * 32_000 + b"}", "nest deeper"),
        (DISTANCE | {"kind": "area"}, "'kind'"),
        (DISTANCE | {"kind": "angle"}, "3 points"),
        (DISTANCE | {"points_mm": [[1, 2, 3]] * 2}, "same point"),
        (DISTANCE | {"points_mm": [[1, 2, 3], [1, 2, "3"]]}, "three numbers"),
        (DISTANCE | {"colour": 1}, "'colour' is unknown"),
        (CIRCLE | {"normal": None}, "needs a 'normal'"),
        (CIRCLE | {"normal": [1, 0, 0]}, "right angle"),
    ]:
        assert_refused(archive.request(f"api/{path}", body), cause)
    (archive.output / "screws/measures.json").write_text("{")
    assert_refused(archive.request(f"api/{path}", DISTANCE), "damaged", 500)
    assert (archive.output / "screws/measures.json").read_text() == "{"
