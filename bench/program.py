"""Runs `conestream reconstruct` for the accuracy scripts. Needs numpy, nibabel and PyYAML."""

import argparse
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
import yaml


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--program", default="conestream", help="the conestream program")
    return parser


def reconstruct(program: str, config: dict[str, Any], frames: Path) -> np.ndarray:
    """The volume, indexed (k, j, i): FDK's, unless `config` has `beam` or `refine`. Its paths must be absolute."""
    with tempfile.TemporaryDirectory() as folder:
        config_file, volume_file = Path(folder) / "scanner.yaml", Path(folder) / "volume.nii"
        config_file.write_text(yaml.safe_dump(config))
        command = [program, "reconstruct", str(config_file), str(frames), "-o", str(volume_file)]
        if not config.keys() & {"beam", "refine"}:
            command.append("--quick")
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode != 0:
            raise SystemExit(result.stderr)
        return np.asarray(nibabel.Nifti1Image.from_filename(volume_file, mmap=False).dataobj).T


def centered(count: int, pitch: float) -> np.ndarray:
    """The centres of a row of pixels or voxels whose middle is at 0."""
    return (np.arange(count) - (count - 1) / 2) * pitch


def print_header(*titles: str) -> None:
    print_row(*titles)
    print("|---" * len(titles) + "|")


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)
