"""The viewer's page, in a real browser."""

import io
import json
import shutil

import numpy as np
import pytest
from browser import chromium
from PIL import Image
from service_kit import BEAD_AT, BEAD_MILLILITRES, CONFIG, FRAMES, VIEWS, serve, wait_for

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")

WIDTH_MM, DEPTH_MM, _ = np.multiply(CONFIG["volume"]["size"], CONFIG["volume"]["voxel_mm"])
BALL_MILLILITRES = 4 / 3 * np.pi * 4.0**3


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as page:
        yield page


@pytest.fixture
def page(browser):
    yield browser
    errors, browser.errors = browser.errors, []
    browser.open("about:blank")
    assert errors == []


@pytest.fixture
def service(tmp_path, page):
    with serve(tmp_path) as running:
        page.open(running.url)
        page.wait_for_text("#status", "Ready")
        yield running


def on_axial(page, x_mm, y_mm):
    box = page.box("#axial canvas")
    scale = min(box["width"] / WIDTH_MM, box["height"] / DEPTH_MM)
    return {"x": box["x"] + box["width"] / 2 + x_mm * scale, "y": box["y"] + box["height"] / 2 + y_mm * scale}


def pixels_of(page, pane):
    box = page.box(f"#{pane} canvas")
    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    return np.array(picture.crop([round(box[side]) for side in ("left", "top", "right", "bottom")])).astype(int)


def tinted(page, pane):
    """The share of a pane that has the region's colour."""
    red, green, blue = np.moveaxis(pixels_of(page, pane), 2, 0)
    return np.mean((green > red + 25) & (green >= blue))


def letters(page, pane):
    return "".join(page.text(f"#{pane} .letter.{side}") for side in ("left", "right", "top", "bottom"))


def number(page, selector):
    return float(page.text(selector).replace("\N{MINUS SIGN}", "-").split()[0])


def wait_for_picture(page):
    page.wait_for_text("#status", "Complete")
    wait_for(lambda: page.text("#axial .value") and not page.text("#axial .badge"))


def test_watch_a_scan_and_measure_the_bead(service, page):
    service.control("start", "knee", patient_position="HFS")
    service.views("knee", range(45))
    page.wait_for_text("#status", "Scanning 50%")
    page.wait_for_text("#coronal .badge", "partial")
    assert page.text("#views") == f"45 / {VIEWS}"
    wait_for(lambda: pixels_of(page, "render").mean() > 20)  # The detector's frame.

    service.views("knee", range(45, VIEWS))
    wait_for_picture(page)
    assert [letters(page, pane) for pane in ("axial", "coronal", "sagittal")] == ["RLAP", "RLSI", "APSI"]
    assert page.text("#latency").endswith("s")

    page.click(on_axial(page, *BEAD_AT[:2]))
    page.wait_for_text("#region-note", "voxels")
    assert number(page, "#millilitres") == pytest.approx(BEAD_MILLILITRES, rel=0.04)
    assert number(page, "#axial .value") == pytest.approx(1000, abs=60)
    page.wait_for_text("#sagittal .place", "x = 15.6")
    for pane in ("axial", "coronal", "sagittal", "render"):
        wait_for(lambda pane=pane: tinted(page, pane) > 0.005)

    page.click(page.point("#lower", across=0.21))  # About halfway from air to water.
    wait_for(lambda: number(page, "#millilitres") == pytest.approx(BALL_MILLILITRES, rel=0.03))
    page.click("#save-mask")
    page.wait_for_text("#files", "mask-1.nii.gz")
    assert (service.output / "knee/mask-1.nii.gz").exists()
    page.click("#clear-mask")
    wait_for(lambda: tinted(page, "axial") == 0)


def test_a_region_outlives_those_of_other_clients(service, page):
    def crowd_out():
        for _ in range(8):
            service.api("scans/a/regions", {"seeds": [[0, 0, 0]], "tolerance": 0})

    service.scan("a", patient_position="HFS")
    wait_for_picture(page)
    page.click(on_axial(page, *BEAD_AT[:2]))
    wait_for(lambda: tinted(page, "render") > 0.005)
    crowd_out()
    page.mouse("Wheel", on_axial(page, 0, 0), deltaX=0, deltaY=-120)
    page.wait_for_text("#axial .place", "z = 1.9")
    assert tinted(page, "axial") > 0.005
    crowd_out()
    page.click("#save-mask")
    page.wait_for_text("#files", "mask-1.nii.gz")


def test_left_and_right_follow_the_patient(service, page):
    service.scan("feet first", patient_position="FFS")
    wait_for_picture(page)
    page.mouse("Moved", on_axial(page, -BEAD_AT[0], BEAD_AT[1]))
    wait_for(lambda: number(page, "#axial .value") > 900)
    assert letters(page, "axial") == "RLAP"
    service.scan("unknown")
    page.wait_for_text("#scan-details", "No patient position")
    wait_for(lambda: page.text("#axial .value") and letters(page, "axial") + letters(page, "render") == "")


def test_scroll_zoom_window_and_turn_by_mouse_and_finger(service, page):
    service.scan("a", patient_position="HFS")
    wait_for_picture(page)
    page.mouse("Wheel", on_axial(page, 0, 0), deltaX=0, deltaY=-120)
    page.wait_for_text("#axial .place", "z = 1.9")
    scale = page.text("#axial .scale")
    page.touch(*[[on_axial(page, -reach, 0), on_axial(page, reach, 0)] for reach in (5, 10, 20)])
    wait_for(lambda: page.text("#axial .scale") != scale)
    page.touch([page.point("#coronal canvas")])
    page.wait_for_text("#region-note", "reaches the edge")  # The ball is as tall as the volume.

    page.click("#presets [value=soft]")
    page.wait_for_text("#window-values", "240 HU")
    page.click("#tools [value=window]")
    page.drag(page.point("#sagittal canvas"), page.point("#sagittal canvas", down=0.8))
    wait_for(lambda: number(page, "#window-values") > -100)

    start = page.point("#render canvas", across=0.7)
    page.drag(start, start | {"x": start["x"] - 200})
    wait_for(lambda: letters(page, "render") == "APSI")


def test_a_correction_is_listed_and_only_harm_gets_a_banner(service, page):
    service.control("start", "dim")
    for view in range(1, VIEWS):
        header = {"htype": "array-1.0", "type": "float32", "shape": FRAMES[view].shape, "frame": view, "scan": "dim"}
        service.push.send_multipart([json.dumps(header).encode(), FRAMES[view] + 0.7])
    service.control("end", "dim")
    page.wait_for_text("#findings", "taken from air")
    assert "missing" in page.text("#alerts") and "air" not in page.text("#alerts")


def test_trouble_is_plain_and_names_stay_text(service, page):
    name = '<img src=x onerror="document.title=1">'
    service.scan(name, range(1, VIEWS), patient_name="<b>Test</b>^Phantom")
    page.wait_for_text("#status", "Degraded")
    page.wait_for_text("#axial .badge", "degraded")
    page.wait_for_text("#scans", name)
    assert (page.text("#scan-name"), page.text("#missing")) == (name, "1")
    assert "<b>Test</b> Phantom" in page.text("#scan-details")

    service.views("stopped", range(10))
    page.wait_for_text("#status", "Scanning")
    page.click("#abort")
    page.click("#confirm-abort [value=abort]")
    page.wait_for_text("#status", "Failed")
    assert "Do not rely" in page.text("#alerts")

    wait_for(
        lambda: (
            page.evaluate("document.querySelectorAll('#scans button').length") == 2 and "failed" in page.text("#scans")
        )
    )
    page.evaluate("document.querySelector('#scans button:last-child').click()")
    page.wait_for_text("#status", "Earlier")
    page.wait_for_text("#axial .badge", "degraded")
    assert page.evaluate("document.title") == "conestream"

    service.process.kill()
    page.wait_for_text("#status", "No connection")


def test_the_page_asks_for_the_token(tmp_path, page):
    (tmp_path / "token").write_text("0123456789abcdef")
    with serve(tmp_path, "--http-token-file", tmp_path / "token") as service:
        service.scan("a")
        page.open(service.url)
        wait_for(lambda: page.evaluate("document.querySelector('#ask-token')?.open"))
        page.call("Input.insertText", text="0123456789abcdef")
        page.click("#ask-token button")
        wait_for_picture(page)
