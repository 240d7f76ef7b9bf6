"""`conestream demo` with its viewer open in Chromium, which is driven as in the tests."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests/cli"))
from browser import chromium
from service_kit import wait_for

SCREEN = (1600, 960)
LONGEST_DEMO_S = 1200


@dataclass
class Demo:
    page: Any
    service_id: int  # Of its process.

    def wait_for_text(self, selector: str, part: str) -> None:
        wait_for(lambda: part in self.page.text(selector), LONGEST_DEMO_S, pause=0.5)

    def wait_until_refined(self) -> None:
        self.wait_for_text("#axial .volume", "Refined")
        self.wait_for_text("#implants", "mm")


@contextmanager
def open_demo(program: str) -> Iterator[Demo]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, chromium(f"{folder}/profile") as page:
        page.resize(*SCREEN)
        log = Path(folder, "log")
        with open(log, "w") as output:
            words = [program, "demo", "--stay", "--http", "0", "--output", f"{folder}/scans"]
            service = subprocess.Popen(words, stdout=output, stderr=output)
        try:
            page.open(wait_for(lambda: re.search(r"viewer: +(\S+)", log.read_text()), LONGEST_DEMO_S)[1])
            yield Demo(page, service.pid)
        finally:
            service.terminate()
            service.wait()
