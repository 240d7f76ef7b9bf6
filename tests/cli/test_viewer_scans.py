"""Which volumes the viewer shows: the list, quick and refined, and two side by side."""

import re

from service_kit import VIEWS, serve, wait_for
from viewer_kit import BONE_Y, QUICK_ERROR, at_mm, needs_chromium, open_scan, wait_for_number

pytestmark = needs_chromium

RECORD_PROGRESS = """{
  const name = document.querySelector("#refined-name");
  globalThis.progressTexts = [];
  new MutationObserver(() => progressTexts.push(name.textContent)).observe(name, { childList: true });
}"""


def listed(page):
    return page.evaluate("[...document.querySelectorAll('#scans bdi')].map((name) => name.textContent)")


def test_the_list_has_patients_and_can_be_searched(viewer):
    viewer.click("#open-scans")
    wait_for(lambda: listed(viewer) == ["Müller Anna", "screws", "before", "Okafor Ben", "other"])
    for words, names in [
        ("anna MULLER", ["Müller Anna", "screws", "before"]),
        (", bef", ["Müller Anna", "before"]),
        (" nobody", []),
    ]:
        viewer.type(words)
        wait_for(lambda names=names: listed(viewer) == names)
    assert viewer.text("#scans-note") == "No scan matches."


def test_switching_the_volume_or_the_scan_keeps_the_view(viewer):
    open_scan(viewer, "screws")
    viewer.wait_for_text("#axial .volume", "Refined")
    assert (viewer.text("#status"), viewer.text("#alerts")) == ("Earlier · complete", "")
    viewer.click("#presets [value=soft]")
    viewer.click("#implants > :nth-child(2)")
    viewer.wait_for_text("#coronal .place", "tilted")
    view = [viewer.text(selector) for selector in ("#window-values", "#coronal .scale")]
    tilt = viewer.text("#coronal .place").split(" · ")[1]

    viewer.click("#results [value=quick]")
    viewer.wait_for_text("#axial .volume", "Quick")
    viewer.wait_for_text("#alerts", "The quick volume is degraded: the body is wider")
    assert (viewer.text("#axial .badge"), viewer.text("#coronal .title")) == ("degraded", "Across screw 2")
    open_scan(viewer, "other")
    viewer.wait_for_text("#alerts", "There is no refined volume: it does not fit in memory")
    viewer.wait_for_text("#coronal .place", tilt)
    assert [viewer.text(selector) for selector in ("#window-values", "#coronal .scale")] == view
    assert viewer.box("#implants")["height"] == 0


def test_two_volumes_side_by_side_are_linked(viewer):
    open_scan(viewer, "screws")
    viewer.wait_for_text("#axial .volume", "Refined")
    viewer.click("#compare")
    viewer.wait_for_text("#second-axial .volume", "Quick")
    viewer.click("#slab-modes [value=mean]")
    viewer.click(at_mm(viewer, "second-axial", -8, BONE_Y))
    for pane, value in (("sagittal", 700), ("second-sagittal", 700 + QUICK_ERROR)):
        wait_for_number(viewer, f"#{pane} .place", -8, 0.3)
        wait_for_number(viewer, f"#{pane} .value", value, 25)

    open_scan(viewer, "before", "compare")  # There the bone lies 10 mm further to the left.
    wait_for_number(viewer, "#second-coronal .value", 0, 25)
    viewer.click("#align")
    viewer.drag(at_mm(viewer, "second-axial", 10, 0), at_mm(viewer, "second-axial", 0, 0))
    wait_for_number(viewer, "#second-coronal .value", 700, 25)
    wait_for_number(viewer, "#sagittal .place", -8, 0.3)
    assert "different patients" not in viewer.text("#alerts")
    open_scan(viewer, "other", "compare")
    viewer.wait_for_text("#alerts", "different patients")


def test_a_refinement_shows_its_progress_and_then_takes_the_screen(tmp_path, page):
    volume = {"size": [40, 36, 32], "voxel_mm": 2.5, "water_per_mm": 0.02}
    with serve(tmp_path, refine={"iterate": True}, volume=volume) as service:
        page.open(service.url)
        page.wait_for_text("#status", "Ready")
        page.evaluate(RECORD_PROGRESS)
        service.views("a", range(VIEWS - 1))
        wait_for(lambda: page.text("#axial .value"))
        page.click(at_mm(page, "axial", 20, 0, field_mm=100))
        service.views("a", [VIEWS - 1])
        wait_for(lambda: page.text("#axial .volume") == "Refined")
        assert any(re.fullmatch(r"Refining \d+%", text) for text in page.evaluate("progressTexts"))
        wait_for_number(page, "#sagittal .place", 20, 0.3)
        page.wait_for_text("#files", "refined/volume.nii")
        page.click("#results [value=quick]")
        page.wait_for_text("#axial .volume", "Quick")
