"""The viewer's measures, regions and snapshot."""

import gzip
import io

import nibabel
import numpy as np
from browser import CONTROL
from PIL import Image
from service_kit import serve, wait_for
from viewer_kit import (
    BONE_ENDS,
    BONE_RADIUS,
    BONE_Y,
    JOINT_Z,
    PLANES,
    QUICK_ERROR,
    REFINED_NOISE,
    at_mm,
    colour_shares,
    needs_chromium,
    number,
    open_scan,
    pixels_of,
    wait_for_number,
)

pytestmark = needs_chromium

REGIONS_KEPT = 16


def bone_millilitres(first_z, last_z):
    return np.pi * BONE_RADIUS**2 * (last_z - first_z + 1) / 1000


def wait_for_region(page, position, first_z, last_z):
    wait_for_number(page, f"#regions > :nth-child({position}) output", bone_millilitres(first_z, last_z), 1.5)


def in_bone(page, z_mm):
    return at_mm(page, "sagittal", BONE_Y, -z_mm)


def test_measures_are_right_and_outlast_the_service(tmp_path, archive, viewer):
    def figure(position):
        return f"#measures > :nth-child({position}) b"

    open_scan(viewer, "screws")
    viewer.wait_for_text("#axial .volume", "Refined")
    viewer.click("#tools [value=distance]")
    viewer.drag(at_mm(viewer, "axial", -40, 0), at_mm(viewer, "axial", -10, 20))
    wait_for_number(viewer, figure(1), np.hypot(30, 20), 0.3)
    viewer.drag(at_mm(viewer, "axial", -10, 20), at_mm(viewer, "axial", -10, 40))
    wait_for_number(viewer, figure(1), 50, 0.3)
    viewer.click("#tools [value=angle]")
    for corner in ((40, 30), (10, 30), (40, 0)):
        viewer.tap(at_mm(viewer, "coronal", *corner))
    wait_for_number(viewer, figure(2), 45, 1)
    viewer.click("#tools [value=circle]")
    for point in ((0, BONE_Y), (10, BONE_Y)):
        viewer.click(at_mm(viewer, "axial", *point))
    wait_for_number(viewer, figure(3), 700, 2)
    assert abs(float(viewer.text(figure(3)).split()[2]) - REFINED_NOISE) <= 1
    viewer.click("#results [value=quick]")
    wait_for_number(viewer, figure(3), 700 + QUICK_ERROR, 5)
    viewer.click("#measures > :nth-child(2) .remove")
    viewer.wait_for_text(figure(2), "HU")

    archive.process.kill()
    archive.process.wait()
    with serve(tmp_path) as restarted:
        viewer.open(restarted.url)
        viewer.wait_for_text("#status", "Ready")
        open_scan(viewer, "screws")
        wait_for_number(viewer, figure(2), 700, 2)
        viewer.press("PageUp", "PageUp")
        viewer.wait_for_text("#axial .place", "z = 2.0")
        viewer.click("#measures > :first-child .open")
        viewer.wait_for_text("#axial .place", "z = 0.0")
        wait_for_number(viewer, figure(1), 50, 0.3)
        viewer.click("#measures .follow")
        viewer.wait_for_text("#coronal .title", "Across line")
        viewer.wait_for_text("#coronal .place", "tilted 37°")


def test_a_rival_a_box_and_undo_isolate_one_bone(viewer):
    open_scan(viewer, "other")
    viewer.click("#tools [value=segment]")
    viewer.click(in_bone(viewer, -20))
    wait_for_region(viewer, 1, *BONE_ENDS)
    for pane in (*PLANES, "render"):
        wait_for(lambda pane=pane: colour_shares(viewer, pane)["region"] > 0.005)
    viewer.click("#seed-kinds [value=rival]")
    viewer.click(in_bone(viewer, BONE_ENDS[1] + 2))  # It just misses the bone, and is taken for a tap on it.
    wait_for_region(viewer, 1, BONE_ENDS[0], JOINT_Z)
    viewer.click("#seed-kinds [value=box]")
    viewer.drag(at_mm(viewer, "sagittal", -45, 10), at_mm(viewer, "sagittal", 10, 25))
    wait_for_region(viewer, 1, -25, -10)
    viewer.wait_for_text("#region-note", "reaches the box")
    viewer.click("#undo")
    wait_for_region(viewer, 1, BONE_ENDS[0], JOINT_Z)
    viewer.press("z", modifiers=CONTROL)
    wait_for_region(viewer, 1, *BONE_ENDS)
    viewer.reach("#lower")
    viewer.click(viewer.point("#lower", across=0.9))  # It stops at the seed's value, which is above the joint's.
    wait_for_region(viewer, 1, BONE_ENDS[0], JOINT_Z - 2)


def test_a_region_is_made_solid_and_follows_to_the_other_volume(viewer):
    open_scan(viewer, "screws")
    viewer.wait_for_text("#axial .volume", "Refined")
    viewer.click("#tools [value=segment]")
    viewer.click(in_bone(viewer, -25))
    viewer.reach("#upper")
    viewer.click(viewer.point("#upper", across=0.7))  # Without the screws, which leave holes.
    wait_for_number(viewer, "#region-note", 690, 15)
    hollow = number(viewer, "#regions output")
    viewer.click("#solid")
    wait_for(lambda: number(viewer, "#regions output") > hollow + 0.3)
    viewer.click("#undo")
    viewer.click("#results [value=quick]")
    wait_for_number(viewer, "#region-note", 690 + QUICK_ERROR, 15)


def test_named_regions_part_at_their_joint_and_outlive_those_of_other_clients(archive, viewer):
    def crowd_out():
        for _ in range(REGIONS_KEPT):
            archive.api("scans/other/regions", {"seeds": [[0, 0, 0]], "tolerance": 0, "box": [[0] * 3] * 2})

    open_scan(viewer, "other")
    viewer.click("#tools [value=segment]")
    viewer.click(in_bone(viewer, -20))
    viewer.click("#add-region")
    viewer.click(in_bone(viewer, 25))
    wait_for_region(viewer, 1, BONE_ENDS[0], JOINT_Z)
    wait_for_region(viewer, 2, JOINT_Z, BONE_ENDS[1])
    viewer.click("#region-name")
    viewer.type("<i>L3</i>")
    viewer.click("#regions > :first-child")
    viewer.wait_for_text("#regions > :last-child", "<i>L3</i>")

    crowd_out()
    viewer.click("#reset")
    viewer.wait_for_text("#axial .place", "z = 0.0")
    assert colour_shares(viewer, "axial")["region"] > 0.005
    crowd_out()
    viewer.click("#save-mask")
    viewer.wait_for_text("#files", "mask-1.nii.gz")
    mask = nibabel.Nifti1Image.from_bytes(gzip.decompress((archive.output / "other/mask-1.nii.gz").read_bytes()))
    assert abs(mask.get_fdata().sum() / 1000 - number(viewer, "#regions output")) < 0.06
    viewer.click("#remove-region")
    wait_for_region(viewer, 1, *BONE_ENDS)


def test_a_snapshot_holds_the_pictures_and_their_labels(tmp_path, viewer):
    viewer.call("Page.setDownloadBehavior", behavior="allow", downloadPath=str(tmp_path / "downloads"))
    open_scan(viewer, "other")
    viewer.click("#snapshot")
    (file,) = wait_for(lambda: list(tmp_path.glob("downloads/other-*.png")))
    saved = np.array(Image.open(io.BytesIO(file.read_bytes())).convert("RGB")).astype(int)
    for selector in ("#axial", "#title", "#status", "#alerts", "#axial .letter.left"):
        left, top, right, bottom = (round(viewer.box(selector)[side]) for side in ("left", "top", "right", "bottom"))
        pair = [
            picture.mean(axis=2).ravel() for picture in (saved[top:bottom, left:right], pixels_of(viewer, selector))
        ]
        assert np.corrcoef(pair)[0, 1] > 0.5, selector
