"""The viewer's page in a real browser, while scans come in."""

import json

import pytest
from service_kit import BEAD_AT, BEAD_MILLILITRES, CONFIG, FRAMES, VIEWS, serve, wait_for
from viewer_kit import PLANES, at_mm, letters, needs_chromium, number, pixels_of, wait_for_number

pytestmark = needs_chromium

FIELD_MM = max(CONFIG["volume"]["size"]) * CONFIG["volume"]["voxel_mm"]


@pytest.fixture
def service(tmp_path, page):
    with serve(tmp_path) as running:
        page.open(running.url)
        page.wait_for_text("#status", "Ready")
        yield running


def wait_for_picture(page):
    page.wait_for_text("#status", "Complete")
    wait_for(lambda: page.text("#axial .value") and not page.text("#axial .badge"))


def test_watch_a_scan_and_measure_the_bead(service, page):
    service.control("start", "knee", patient_position="HFS")
    service.views("knee", range(45))
    page.wait_for_text("#status", "Scanning 50%")
    page.wait_for_text("#coronal .badge", "partial")
    assert page.text("#views") == f"45 / {VIEWS}"
    wait_for(lambda: pixels_of(page, "#render canvas").mean() > 20)  # The detector's frame.

    service.views("knee", range(45, VIEWS))
    wait_for_picture(page)
    assert [letters(page, pane) for pane in PLANES] == ["R L A P", "R L S I", "A P S I"]
    assert page.text("#latency").endswith("s")

    page.click(at_mm(page, "axial", *BEAD_AT[:2], FIELD_MM))
    wait_for_number(page, "#sagittal .place", BEAD_AT[0], 0.3)
    assert page.text("#regions") == ""  # A first tap only navigates.
    page.click("#tools [value=segment]")
    page.click(at_mm(page, "coronal", BEAD_AT[0], -BEAD_AT[2], FIELD_MM))
    wait_for_number(page, "#regions output", BEAD_MILLILITRES, 0.04 * BEAD_MILLILITRES)
    wait_for_number(page, "#axial .value", 1000, 60)


def test_left_and_right_follow_the_patient(service, page):
    service.scan("feet first", patient_position="FFS")
    wait_for_picture(page)
    page.mouse("Moved", at_mm(page, "axial", -BEAD_AT[0], BEAD_AT[1], FIELD_MM))
    wait_for(lambda: number(page, "#axial .value") > 900)
    assert letters(page, "axial") == "R L A P"
    service.scan("unknown")
    page.wait_for_text("#scan-details", "No patient position")
    wait_for(lambda: page.text("#axial .value") and letters(page, "axial") + letters(page, "render") == "")


def test_a_patient_keeps_the_view_and_the_next_starts_afresh(service, page):
    service.scan("first", patient_id="1")
    wait_for_picture(page)
    page.click(at_mm(page, "axial", 20, 0, FIELD_MM))
    for name, patient, x_mm in (("second", "1", 20), ("third", "2", 0.6)):
        service.scan(name, patient_id=patient)
        page.wait_for_text("#title", name)
        wait_for_picture(page)
        wait_for_number(page, "#sagittal .place", x_mm, 0.3)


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
    assert (page.text("#title"), page.text("#missing")) == ("<b>Test</b> Phantom", "1")
    assert name in page.text("#scan-details")

    service.views("stopped", range(10))
    page.wait_for_text("#status", "Scanning")
    page.click("#abort")
    page.click("#really-abort")
    page.wait_for_text("#status", "Failed")
    assert "Do not rely" in page.text("#alerts")

    page.click("#open-scans")
    page.wait_for_text("#scans", name)
    assert "failed" in page.text("#scans") and "<b>Test</b> Phantom" in page.text("#scans")
    page.click("#scans > :last-child .open")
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
        page.type("0123456789abcdef")
        page.click("#ask-token button")
        wait_for_picture(page)
