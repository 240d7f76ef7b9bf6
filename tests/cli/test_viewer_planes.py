"""Moving about a volume in the viewer: planes, slabs, screws and the 3D view, by mouse, finger and key."""

import numpy as np
import pytest
from browser import SHIFT
from service_kit import wait_for
from viewer_kit import (
    BONE_RADIUS,
    BONE_Y,
    PLANES,
    SCREWS,
    at_mm,
    colour_shares,
    letters,
    needs_chromium,
    number,
    open_scan,
    pixels_of,
    wait_for_number,
)

pytestmark = needs_chromium

SMALLEST_TARGET = """() => Math.min(...[...document.querySelectorAll("button, input")]
  .filter((each) => each.checkVisibility())
  .map((each) => Math.min(each.offsetWidth, each.offsetHeight)))"""


def test_turning_the_crosshair_turns_the_other_planes_and_their_letters(viewer):
    open_scan(viewer, "other")
    middle = at_mm(viewer, "axial", 0, 0)
    knob = middle | {"y": viewer.box("#axial")["top"] + 50}
    viewer.drag(knob, {"x": middle["x"] + 100, "y": middle["y"] - 100})
    viewer.wait_for_text("#sagittal .place", "tilted 45°")
    wait_for(lambda: set(letters(viewer, "sagittal").split()[0]) == set("AL"))
    assert letters(viewer, "axial") == "R L A P"
    viewer.mouse("Moved", at_mm(viewer, "sagittal", -28, 0))  # That is beside the bone now, and in it when straight.
    wait_for_number(viewer, "#sagittal .value", 0, 0)
    viewer.press(*[","] * 45)
    viewer.wait_for_text("#sagittal .place", "x = 0.0 mm")
    wait_for_number(viewer, "#sagittal .value", 700, 1)


def test_a_slab_is_the_mean_or_the_maximum_of_its_thickness(viewer):
    open_scan(viewer, "other")
    viewer.click(at_mm(viewer, "axial", 0, BONE_Y + BONE_RADIUS + 2.5))
    wait_for_number(viewer, "#coronal .place", BONE_Y + BONE_RADIUS + 2.5, 0.3)
    wait_for_number(viewer, "#coronal .value", 0, 0)
    viewer.click("#slab-modes [value=maximum]")
    viewer.wait_for_text("#coronal .place", "maximum of 10.0 mm")
    wait_for_number(viewer, "#coronal .value", 700, 0)
    viewer.click("#slab-modes [value=mean]")
    wait_for_number(viewer, "#coronal .value", 700 * 2 / 10, 25)
    viewer.click(viewer.point("#thickness", across=0.99))
    wait_for_number(viewer, "#coronal .value", 700 * 27 / 64, 10)


def test_one_tap_lines_the_planes_up_with_each_screw(viewer):
    viewer.resize(1180, 820, touch=True)
    open_scan(viewer, "screws")
    viewer.wait_for_text("#axial .volume", "Refined")
    viewer.wait_for_text("#implants", "4 Left")
    for position, (head, tip) in enumerate(SCREWS, 1):
        viewer.tap(f"#implants > :nth-child({position})")
        viewer.wait_for_text("#coronal .title", f"Across screw {position}")
        assert viewer.text("#axial .title") == viewer.text("#sagittal .title") == f"Along screw {position}"
        assert viewer.text("#strip-side") == ("Right" if head[0] < 0 else "Left")
        wait_for_number(viewer, "#coronal .place", np.degrees(np.arccos(54 / np.linalg.norm(tip - head))), 1)

    def metal_runs_from_end_to_end():
        is_metal = pixels_of(viewer, "#axial canvas").min(axis=2) > 250
        middle = is_metal.shape[1] // 2
        return is_metal[:, middle - 4].mean() == pytest.approx(1 / 1.9, abs=0.08)

    wait_for(metal_runs_from_end_to_end)
    wait_for(lambda: (pixels_of(viewer, "#sections").min(axis=2) > 250).mean() > 0.02)
    viewer.touch(*[[viewer.point("#sections", across)] for across in (0.5, 0.7, 0.9, 0.999)])
    viewer.wait_for_text("#strip-depth", "4 mm beyond")
    wait_for_number(viewer, "#coronal .value", 0, 100)
    viewer.tap("#next-implant")
    viewer.wait_for_text("#strip-name", "Screw 1")
    assert viewer.evaluate(f"({SMALLEST_TARGET})()") >= 56
    viewer.resize(820, 1180, touch=True)
    assert viewer.evaluate(f"({SMALLEST_TARGET})()") >= 56


def test_scroll_zoom_and_window_by_mouse_and_finger(viewer):
    open_scan(viewer, "other")
    viewer.mouse("Wheel", at_mm(viewer, "axial", 0, 0), deltaX=0, deltaY=-120)
    viewer.wait_for_text("#axial .place", "z = 1.0")
    viewer.touch(*[[at_mm(viewer, "axial", -reach, 0), at_mm(viewer, "axial", reach, 0)] for reach in (10, 20, 40)])
    wait_for(lambda: [viewer.text(f"#{pane} .scale") for pane in PLANES] == ["5 mm"] * 3)
    viewer.click(viewer.point("#axial .depth", down=0.01))
    viewer.wait_for_text("#axial .place", "z = 40.0")
    viewer.click("#reset")
    viewer.wait_for_text("#axial .place", "z = 0.0")

    viewer.click("#presets [value=metal]")
    viewer.wait_for_text("#window-values", "to 3000 HU")
    viewer.click("#tools [value=window]")
    viewer.drag(viewer.point("#sagittal"), viewer.point("#sagittal", down=0.8))
    wait_for(lambda: number(viewer, "#window-values") > -500)


def test_the_keys_alone_check_a_screw_and_measure(viewer):
    open_scan(viewer, "screws")
    viewer.wait_for_text("#implants", "4 Left")
    viewer.press("PageUp", "PageUp", "ArrowRight", "ArrowRight", "ArrowRight")
    viewer.wait_for_text("#axial .place", "z = 2.0")
    viewer.wait_for_text("#sagittal .place", "x = 3.0")
    viewer.press("d", "Enter", *["ArrowDown"] * 7, "Enter")
    viewer.wait_for_text("#measures", "7.0 mm")
    viewer.press("Escape", "3", "n", "m")
    viewer.wait_for_text("#coronal .title", "Across screw 4")
    depth = number(viewer, "#strip-depth")
    viewer.press("k", "k", "k", "j")
    wait_for_number(viewer, "#strip-depth", depth + 2, 0)
    viewer.press("q", "f", "+")
    viewer.press("ArrowLeft", modifiers=SHIFT)
    viewer.wait_for_text("#axial .volume", "Quick")
    assert viewer.box("#coronal")["width"] == 0


def test_the_3d_view_has_presets_a_cut_and_the_implants_numbers(viewer):
    open_scan(viewer, "screws")
    viewer.wait_for_text("#render .title", "Metal in bone")
    viewer.click("#marks")
    wait_for(lambda: colour_shares(viewer, "render")["metal"] > 0.03)
    viewer.click("#render-modes [value=bone]")
    whole = wait_for(lambda: (shares := colour_shares(viewer, "render"))["bone"] > 0.03 and shares)
    viewer.click("#cuts [value=coronal]")  # The screws' heads are on the camera's side of it.
    wait_for(lambda: 0 < colour_shares(viewer, "render")["metal"] < 0.6 * whole["metal"])
    viewer.click(viewer.reach("#bone-from") | {"x": viewer.point("#bone-from", across=0.95)["x"]})
    wait_for(lambda: colour_shares(viewer, "render")["bone"] < 0.3 * whole["bone"])

    viewer.click("#render-modes [value=maximum]")
    viewer.wait_for_text("#render .title", "Maximum")
    start = viewer.point("#render", across=0.3)
    viewer.drag(start, start | {"x": start["x"] + 111})
    wait_for(lambda: letters(viewer, "render") == "A P S I")
    viewer.click("#marks")
    # From the patient's left, the heads of the upper screws are 30 mm behind the origin and 16 mm above it.
    scale = viewer.box("#render .scale")["width"] / number(viewer, "#render .scale")
    middle = viewer.point("#render")
    viewer.click({"x": middle["x"] + 36 * scale, "y": middle["y"] - 20 * scale})
    wait_for(lambda: viewer.text("#strip-name") in ("Screw 1", "Screw 2"))
