"""Scans that lie ready in an output folder, and ways to read the viewer's page as a user does."""

import io
import json
import shutil

import nibabel
import numpy as np
import pytest
from PIL import Image
from service_kit import wait_for

needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")

SIZE, FIELD_MM = (101, 101, 81), 101  # Voxels of 1 mm about the origin.
BONE_Y, BONE_RADIUS, BONE_ENDS, JOINT_Z = -20, 14, (-30, 30), 8  # Two bones along z, end to end.
# From head to tip, in the viewer's order. The last one's tip is out of the bone.
SCREWS = np.array(
    [
        [(-24, 30, 16), (-6, -24, 22)],
        [(24, 30, 16), (6, -24, 22)],
        [(-24, 30, -16), (-6, -24, -16)],
        [(30, 30, -20), (20, -24, -12)],
    ]
)
QUICK_ERROR, QUICK_NOISE, REFINED_NOISE = -80, 30, 8
ANNA = {"patient_name": "Müller^Anna", "patient_id": "P-1043"}
PLANES = ("axial", "coronal", "sagittal")


def body(screws=(), shift_x=0):
    places = np.moveaxis(np.indices(SIZE, np.float32), 0, -1) - np.array(SIZE) // 2
    x, y, z = np.moveaxis(places, -1, 0)
    is_bone = (np.hypot(x - shift_x, y - BONE_Y) < BONE_RADIUS) & (z >= BONE_ENDS[0]) & (z <= BONE_ENDS[1])
    values = is_bone * np.where(abs(z - JOINT_Z) < 2, 450.0, 700.0)
    for head, tip in screws:
        along = np.clip((places - head) @ (tip - head) / np.sum((tip - head) ** 2), 0, 1)
        off_axis = np.linalg.norm(places - head - along[..., None] * (tip - head), axis=-1)
        share = np.clip(np.where(along < 0.1, 5.5, 3.5) - off_axis, 0, 1)  # The head is wider.
        values += share * (7000 - values)
    return values


def store(folder, values, hour, **more):
    folder.mkdir(parents=True)
    report = {"scan": folder.name, "status": "complete", "findings": [], "finished_at": f"2020-03-04T{hour}:00:00.000Z"}
    report |= {"views_planned": 90, "views_used": 90, "missing_views": [], "patient": ANNA, "patient_position": "HFS"}
    (folder / "report.json").write_text(json.dumps(report | {"unit": "HU", "files": ["volume.nii"]} | more))
    if values is not None:
        to_ras = np.diag([-1, -1, 1, 1]) @ nibabel.affines.from_matvec(np.eye(3), -(np.array(SIZE) // 2))
        nibabel.save(nibabel.Nifti1Image(values.astype(np.float32), to_ras), folder / "volume.nii")


def store_scans(root):
    """Anna before and after her screws went in, and another patient whose refinement failed."""
    noise, with_screws = np.random.default_rng(1).standard_normal(SIZE), body(SCREWS)
    store(root / "other", body(), 10, patient={"patient_name": "Okafor^Ben", "patient_id": "7"})
    store(root / "other/refined", None, 11, status="failed", failure="it does not fit in memory")
    store(root / "before", body(shift_x=10) + REFINED_NOISE * noise, 30)
    cut_off = {"severity": "degraded", "code": "truncation", "text": "the body is wider than the field"}
    store(root / "screws", with_screws + QUICK_ERROR + QUICK_NOISE * noise, 13, status="degraded", findings=[cut_off])
    store(root / "screws/refined", with_screws + REFINED_NOISE * noise, 14)


def open_scan(page, name, button="open"):
    page.click("#open-scans")
    page.wait_for_text("#scans", name)
    rows = "[...document.querySelector('#scans').children]"
    position = page.evaluate(f"{rows}.findIndex((row) => row.querySelector('.open bdi')?.textContent === '{name}')")
    page.click(f"#scans > :nth-child({position + 1}) .{button}")
    page.wait_for_text("#scan-details" if button == "open" else "#second-heading", name)
    wait_for(lambda: page.text("#axial .value" if button == "open" else "#second-axial .value"))


def at_mm(page, pane, right_mm, down_mm, field_mm=FIELD_MM):
    """The point that is so far from a pane's middle."""
    box = page.box(f"#{pane} canvas")
    scale = min(box["width"], box["height"]) / field_mm
    return {"x": box["x"] + box["width"] / 2 + right_mm * scale, "y": box["y"] + box["height"] / 2 + down_mm * scale}


def pixels_of(page, selector):
    box = page.box(selector)
    picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    return np.array(picture.crop([round(box[side]) for side in ("left", "top", "right", "bottom")])).astype(int)


def colour_shares(page, pane):
    """How much of a pane has the colours of the first region, of metal and of bone."""
    red, green, blue = np.moveaxis(pixels_of(page, f"#{pane} canvas"), 2, 0)
    is_region = (green > red + 25) & (green >= blue) & (blue > red + 25)
    is_metal, is_bone = (blue > green + 25) & (green > red + 25), (red > 90) & (red > blue + 10) & (green > blue)
    return {"region": is_region.mean(), "metal": is_metal.mean(), "bone": is_bone.mean()}


def letters(page, pane):
    return " ".join(page.text(f"#{pane} .letter.{side}") for side in ("left", "right", "top", "bottom")).strip()


def number(page, selector):
    """The first in the element's text, or NaN while it has none."""
    words = page.text(selector).replace("\N{MINUS SIGN}", "-").replace("\N{DEGREE SIGN}", "").split()
    return next((float(word) for word in words if word.lstrip("-").replace(".", "").isdigit()), np.nan)


def wait_for_number(page, selector, expected, tolerance):
    try:
        wait_for(lambda: abs(number(page, selector) - expected) <= tolerance, 30)
    except AssertionError:
        raise AssertionError(f"{selector} says {page.text(selector)!r}, not {expected}; {page.errors}") from None
