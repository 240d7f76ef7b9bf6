"""Plastimatch, by its own clock, which leaves out starting up and reading and writing files."""

import re
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from peers.workload import Geometry, check, noisy_frames


def plastimatch(command: str, **options: object) -> str:
    """Runs a command and returns what it printed. The option `image_size=[1, 2]` becomes `--image-size "1 2"`."""
    words = ["plastimatch", command]
    for name, value in options.items():
        words.append("--" + name.replace("_", "-"))
        if value is not True:
            words.append(" ".join(map(str, value)) if isinstance(value, list) else str(value))
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


def version() -> str:
    return plastimatch("--version").split()[-1]


def write_scan(geometry: Geometry, folder: Path) -> None:
    plastimatch(
        "drr",
        geometry_only=True,
        num_angles=geometry.views,
        gantry_angle_spacing=geometry.arc_deg / geometry.views,
        sad=geometry.source_to_axis_mm,
        sid=geometry.source_to_detector_mm,
        dim=[geometry.columns, geometry.rows],
        detector_size=[geometry.columns * geometry.pixel_mm, geometry.rows * geometry.pixel_mm],
        output=folder / "view",
    )
    header = f"Pf\n{geometry.columns} {geometry.rows}\n-1\n".encode()
    for view, frame in enumerate(noisy_frames(geometry)):
        (folder / f"view{view:04}.pfm").write_bytes(header + frame.astype("<f4").tobytes())


def reconstruct(geometry: Geometry, folder: Path) -> dict[str, float]:
    extent = [count * geometry.voxel_mm for count in geometry.size]
    output = folder / "volume.mha"
    printed = plastimatch("fdk", input=folder / "scan", output=output, dim=geometry.size, volume_size=extent)
    voxels = output.read_bytes().partition(b"ElementDataFile = LOCAL\n")[2]
    check(geometry, "fdk_ms", np.frombuffer(voxels, "<f4").reshape(geometry.size[::-1]))
    ms = {stage: 1000 * float(seconds) for stage, seconds in re.findall(r"^(\w+) time = (\S+)$", printed, re.MULTILINE)}
    return {"backproject_ms": ms["Backprojection"], "fdk_ms": ms["Filter"] + ms["Backprojection"]}


def measure(geometry: Geometry, repeats: int, keys: list[str]) -> dict[str, float]:
    if set(keys) <= {"project_ms"}:
        return {}
    with tempfile.TemporaryDirectory() as folder:
        write_scan(geometry, Path(folder) / "scan")
        _, *warm = [reconstruct(geometry, Path(folder)) for _ in range(repeats + 1)]
    return {key: statistics.median(run[key] for run in warm) for key in warm[0] if key in keys}
