"""The pictures of the viewer, for make_pictures.py: the demo while it scans, and with its breached screw on show."""

import io
import sys
import time
from pathlib import Path

from PIL import Image

sys.path.append(str(Path(__file__).resolve().parent.parent / "bench"))
from demo_page import Demo, open_demo

BREACHED_SCREW, PEDICLE_SHARE = 4, 0.42
SETTLING_S = 5  # For the sharp pictures, which come after the drafts.


def save(demo: Demo, path: Path) -> None:
    picture = Image.open(io.BytesIO(demo.page.screenshot())).convert("RGB")
    picture.save(path, optimize=True)


def make_viewer_pictures(program: str, folder: Path) -> None:
    with open_demo(program) as demo:
        demo.wait_for_text("#status", "Scanning 6")
        save(demo, folder / "viewer-live.png")
        demo.wait_until_refined()
        demo.page.click(f"#implants > :nth-child({BREACHED_SCREW})")
        demo.page.click(demo.page.reach("#along") | demo.page.point("#sections", across=PEDICLE_SHARE))
        time.sleep(SETTLING_S)
        save(demo, folder / "viewer.png")
