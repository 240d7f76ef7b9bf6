"""Judges quick and refined volumes of simulated patients, beside LEAP's or RTK's. Prints a Markdown table.

ACCEPTANCE is the folder of the acceptance tests, whose patient.py makes the frames and judges the volumes. Needs what
those tests need. Times are wall-clock seconds, but CPU seconds for the whole command with `--backend cpu`.
"""

import importlib
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import nibabel
import numpy as np
import tifffile
import yaml
from program import argument_parser, print_header, print_row
from refined_cases import CASES, Case
from refined_pictures import save_slices


def children_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def our_volumes(program: str, backend: str, cases: list[Case]) -> Iterator[tuple[Case, str, np.ndarray, float]]:
    with tempfile.TemporaryDirectory() as folder:
        config, frames, volume = (Path(folder) / name for name in ("scanner.yaml", "frames.tif", "volume.nii"))
        command = [program, "reconstruct", str(config), str(frames), "-o", str(volume), "--backend", backend]
        for case in cases:
            tifffile.imwrite(frames, case.frames(), photometric="minisblack")
            for method, settings, options, time_pattern in [
                ("Quick", case.patient.config(), ["--quick"], r"views in ([\d.]+) s"),
                ("Refined", case.refined_config(), [], r"refined in ([\d.]+) s"),
            ]:
                config.write_text(yaml.safe_dump(settings))
                before = children_cpu_seconds()
                done = subprocess.run(command + options, capture_output=True, text=True)
                stated = re.search(time_pattern, done.stdout + done.stderr)
                if done.returncode != 0 or not stated:
                    raise SystemExit(done.stderr)
                seconds = children_cpu_seconds() - before if backend == "cpu" else float(stated[1])
                yield case, method, np.asarray(nibabel.Nifti1Image.from_filename(volume, mmap=False).dataobj).T, seconds


def judge(case: Case, method: str, volume: np.ndarray, seconds: float, slices: Path | None) -> None:
    errors = case.errors(volume)
    tissues = (f"{errors[key]:.1f}" for key in ("shading", "bone", "detail"))
    print_row(case.name, method, *tissues, f"{errors['near_metal']:.0f}" if case.has_screws else "", f"{seconds:.2f}")
    if slices:
        save_slices(slices, case, method, volume)


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("acceptance", type=Path, metavar="ACCEPTANCE")
    parser.add_argument("--backend", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--methods", nargs="+", choices=["conestream", "leap", "rtk"], default=["conestream", "leap"])
    parser.add_argument("--cases", nargs="+", choices=[case.name for case in CASES], metavar="CASE")
    parser.add_argument("--slices", type=Path, help="keep slices in this folder, for refined_pictures.py")
    options = parser.parse_args()
    sys.path.append(str(options.acceptance.resolve()))
    by_name = {case.name: case for case in CASES}
    cases = [by_name[name] for name in options.cases or by_name]

    print_header("Case", "Method", "Soft tissue", "Bone", "Detail", "Near metal", "Seconds")
    # Judging takes longer than reconstructing, so half the cores do it on the side.
    with multiprocessing.get_context("fork").Pool(max(len(os.sched_getaffinity(0)) // 2, 1)) as pool:
        rows = []
        for name in options.methods:
            if name == "conestream":
                volumes = our_volumes(options.program, options.backend, cases)
            else:
                volumes = importlib.import_module(f"refined_{name}").volumes(cases)
            rows += [pool.apply_async(judge, (*result, options.slices)) for result in volumes]
        for row in rows:
            row.get()


if __name__ == "__main__":
    main()
