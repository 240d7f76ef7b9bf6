"""The HTTP API of a running service."""

import gzip
import io
import json
import re
import socket
from contextlib import ExitStack
from urllib.parse import quote, urlsplit

import nibabel
import numpy as np
import pytest
from PIL import Image
from service_kit import BEAD_AT, BEAD_MILLILITRES, VIEWS, serve, wait_for

BEAD = {"seeds_mm": [BEAD_AT], "lower": 500}
# For each plane: the world axis across its picture, the one down it and that one's sign, and the one through it.
LAYOUTS = {"axial": (0, 1, 1, 2), "coronal": (0, 2, -1, 1), "sagittal": (1, 2, -1, 0)}


@pytest.fixture
def service(tmp_path):
    with serve(tmp_path) as running:
        yield running


def connect(service):
    return socket.create_connection(("127.0.0.1", urlsplit(service.url).port), timeout=30)


def assert_bead_in_slices(service, path, volume, at, above=500):
    first, step, size = (np.array(volume[key]) for key in ("first_mm", "voxel_mm", "size"))
    voxel = (at - first) / step
    for plane, (across, down, sign, through) in LAYOUTS.items():
        rows, columns = np.nonzero(
            service.picture(f"{path}/slice", f"plane={plane}&index={voxel[through]:.0f}") > above
        )
        assert columns.mean() == pytest.approx(voxel[across], abs=0.3), plane
        assert rows.mean() == pytest.approx(voxel[down] if sign > 0 else size[down] - 1 - voxel[down], abs=0.3), plane


# The scanner's +x is to the right of someone at the foot of the table, +y is down and +z is into the gantry.
@pytest.mark.parametrize(
    ("position", "to_patient"),
    [
        (None, lambda x, y, z: (x, y, z)),
        ("HFS", lambda x, y, z: (x, y, z)),
        ("FFS", lambda x, y, z: (-x, y, -z)),
        ("HFP", lambda x, y, z: (-x, -y, z)),
        ("HFDL", lambda x, y, z: (y, -x, z)),
    ],
)
def test_every_output_puts_the_bead_in_one_place(service, position, to_patient):
    at = np.array(to_patient(*BEAD_AT))
    service.control("start", "a", patient_position=position)
    service.views("a", range(VIEWS - 1))
    live = service.live(VIEWS - 1)
    assert live["volume"]["patient_position"] == position
    assert_bead_in_slices(service, f"live/{live['number']}", live["volume"], at)
    service.views("a", [VIEWS - 1])
    service.report("a")
    image = nibabel.load(service.output / "a/volume.nii")
    ras = nibabel.affines.apply_affine(image.affine, np.argwhere(image.get_fdata() > 500).mean(axis=0))
    assert ras * (-1, -1, 1) == pytest.approx(at, abs=0.3)
    for _ in ("where it was made", "read back from disk"):
        volume = service.api("scans/a")["volume"]
        assert volume["patient_position"] == position
        assert_bead_in_slices(service, "scans/a", volume, at)
        region = service.api("scans/a/regions", BEAD | {"seeds_mm": [at.tolist()]})
        assert region["centroid_mm"] == pytest.approx(at, abs=0.3)
        assert_bead_in_slices(service, f"regions/{region['id']}", volume, at, above=0)
        for seen in (service.picture("scans/a/mip") > 500, service.picture(f"regions/{region['id']}/surface") > 0):
            rows, columns = np.nonzero(seen)
            assert np.sign([columns.mean() - 256, 256 - rows.mean()]).tolist() == np.sign(at[[0, 2]]).tolist()
        service.scan("later")


def test_a_partial_volume_holds_its_brightness(service):
    for first, last in [(0, 25), (25, 50), (50, 80)]:
        service.views("a", range(first, last))
        live = service.live(last)
        water = service.picture(f"live/{live['number']}/slice", "index=20")[30:42, 34:46]
        assert abs(water.mean()) < 60


def test_rivals_share_a_region_out(service):
    service.scan("a")
    whole = service.api("scans/a/regions", BEAD)
    here, there = ([np.add(whole["centroid_mm"], (x, 0, 0)).tolist()] for x in (-2, 2))
    halves = [
        service.api("scans/a/regions", BEAD | {"seeds_mm": a, "against_mm": b})
        for a, b in [(here, there), (there, here)]
    ]
    assert halves[0]["centroid_mm"][0] < whole["centroid_mm"][0] < halves[1]["centroid_mm"][0]
    assert 0.6 * whole["voxels"] < halves[0]["voxels"] + halves[1]["voxels"] <= whole["voxels"]
    boxed = service.api(
        "scans/a/regions", BEAD | {"box_mm": [np.add(here[0], (0, -50, -50)).tolist(), [90, 90, 90]], "fill_mm": 2}
    )
    assert boxed["touches_box"] and boxed["voxels"] < whole["voxels"]


def test_a_region_in_use_outlasts_many_others(service):
    service.scan("a")
    shown, unused = (service.api("scans/a/regions", BEAD) for _ in range(2))
    for _ in range(16):
        service.api("scans/a/regions", BEAD)
        assert service.api(f"regions/{shown['id']}") == shown
    assert service.request(f"api/regions/{unused['id']}")[0] == 404


def test_a_mask_is_saved_and_downloaded(service):
    name = "a + ü#b?"
    service.scan(name)
    scan = f"scans/{quote(name)}"
    region = service.api(f"{scan}/regions", BEAD)
    assert region["millilitres"] == pytest.approx(BEAD_MILLILITRES, rel=0.03)
    files = [service.api(f"regions/{region['id']}/save", {})["file"] for _ in range(2)]
    assert files == ["mask-1.nii.gz", "mask-2.nii.gz"]
    assert set(files) < set(service.api(scan)["files"])
    mask = nibabel.Nifti1Image.from_bytes(gzip.decompress(service.request(f"api/{scan}/files/{files[0]}")[2]))
    assert mask.get_fdata().sum() == region["voxels"]
    assert np.array_equal(mask.affine, nibabel.load(service.output / name / "volume.nii").affine)
    assert service.request(f"api/{scan}/files/volume.nii")[2] == (service.output / name / "volume.nii").read_bytes()


def test_pictures_are_png_unless_asked_otherwise(service):
    service.scan("a")
    windowed = np.array(Image.open(io.BytesIO(service.request("api/scans/a/slice?level=0&width=1000")[2])))
    expected = np.clip(service.picture("scans/a/slice") / 1000 * 255 + 127.5, 0, 255)
    assert np.abs(windowed - expected).max() <= 1
    assert Image.open(io.BytesIO(service.request("api/frame")[2])).size == (128, 96)


def test_events_scans_abort_and_metrics(service):
    service.scan("first", [view for view in range(VIEWS) if view != 7])
    with connect(service) as client, client.makefile() as lines:
        client.sendall(b"GET /api/events HTTP/1.1\r\nHost: localhost\r\n\r\n")
        states = (json.loads(line[6:]) for line in lines if line.startswith("data: "))
        assert next(states)["latest"]["missing_views"] == [7]
        service.views("second", [0, 1, 4])
        live = next(state["live"] for state in states if state["live"] and state["live"]["views_received"] == 3)
        assert live["views_skipped"] == 2
        assert service.request(f"api/live/{live['number'] + 1}/abort", {})[0] == 404
        service.api(f"live/{live['number']}/abort", {})
        assert next(state for state in states if not state["live"])["latest"]["ended_by"] == "abort"
    (service.output / "stranger").mkdir()
    (service.output / "stranger/report.json").write_text("[1]")
    assert [(scan["id"], scan["status"]) for scan in service.api("scans")] == [
        ("second", "failed"),
        ("first", "degraded"),
    ]
    assert service.api("health") == {"status": "ok"}
    metrics = dict(re.findall(r"^conestream_(\S+) (\S+)$", service.request("api/metrics")[2].decode(), re.M))
    assert (metrics["projections_total"], metrics['scans_total{status="degraded"}']) == (str(VIEWS + 2), "1")


def test_bad_requests_get_their_cause(service):
    service.scan("a")
    for path, body, status, cause in [
        ("scans/b", None, 404, "no scan"),
        ("scans/../files/log", None, 404, "no scan"),
        ("scans/a/files/..%2F..%2Flog", None, 404, "API has no"),
        ("scans/a/slice?plane=oblique", None, 400, "coronal"),
        ("scans/a/slice?index=64", None, 400, "0 to 63"),
        ("scans/a/slice?width=0", None, 400, "width"),
        ("scans/a/mip?columns=100000", None, 400, "columns"),
        ("scans/a/mip?azimuth=nan", None, 400, "azimuth"),
        ("scans/a/regions", b"{", 400, "JSON"),
        ("scans/a/regions", BEAD | {"uper": 1}, 400, "uper"),
        ("scans/a/regions", BEAD | {"seeds": [1, 2, 3]}, 400, "list of points"),
        ("scans/a/regions", BEAD | {"lower": 5000}, 400, "range"),
        ("scans/a/regions", b" " * 70_000, 413, ""),
        ("regions/1", None, 404, "no region"),
    ]:
        reply = service.request(f"api/{path}", body)
        assert reply[0] == status and cause in reply[2].decode(), (path, reply)


def test_other_web_pages_can_neither_read_nor_trigger(service):
    service.views("a", range(5))
    abort = f"api/live/{service.live(5)['number']}/abort"
    for headers in [
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "other.example"},
        {"Host": "127.0.0.1.other.example"},
    ]:
        assert [service.request(path, body, headers)[0] for path, body in [("api/frame", None), (abort, b"")]] == [
            403
        ] * 2
    with connect(service) as client, client.makefile("rb") as replies:
        inner = f"POST /{abort} HTTP/1.1\r\nHost: localhost\r\n\r\n"
        outer = f"POST /{abort} HTTP/1.1\r\nHost: localhost\r\nOrigin: null\r\nContent-Length: {len(inner)}\r\n\r\n"
        client.sendall((outer + inner).encode())
        assert replies.read().count(b"HTTP/1.1") == 1
    service.views("a", range(5, VIEWS))
    assert service.report("a")["status"] == "complete"
    assert "frame-ancestors 'none'" in service.request("")[1]["Content-Security-Policy"]


def test_a_token_guards_everything_but_the_page(tmp_path):
    (tmp_path / "token").write_text("0123456789abcdef\r\n")
    with serve(tmp_path, "--http-token-file", tmp_path / "token") as service:
        assert service.request("")[0] == 200
        for wrong in ["", "Bearer ", "Bearer 0123456789abcde", "Bearer 0123456789abcdef0"]:
            assert service.request("api/state", None, {"Authorization": wrong})[0] == 401
        right = {"Authorization": "Bearer 0123456789abcdef", "Host": "theatre.example"}
        assert service.request("api/state", None, right)[0] == 200
        assert service.request("api/state", None, right | {"Origin": "http://other.example"})[0] == 403


def test_stalled_clients_hold_up_no_scan(service):
    service.views("a", range(40))
    paths = ["events", f"live/{service.live(40)['number']}/slice?format=raw", "state"] * 30
    with ExitStack() as clients:
        for path in paths:
            ending = "" if path == "state" else "\r\n"
            clients.enter_context(connect(service)).sendall(
                f"GET /api/{path} HTTP/1.1\r\nHost: localhost\r\n{ending}".encode()
            )
        service.views("a", range(40, VIEWS))
        assert service.report("a")["status"] == "complete"
    wait_for(lambda: service.request("api/health")[0] == 200)
