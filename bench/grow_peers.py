"""Times `conestream bench grow` and its peers on the same volumes, and checks that they find the same voxels.

Needs numpy and nibabel. Each of cupy, connected-components-3d, SimpleITK and scikit-image is timed if it is installed.
"""

import argparse
import importlib.util
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nibabel
import numpy as np


@dataclass
class Job:
    values: np.ndarray  # Indexed (k, j, i).
    seed: tuple[int, ...]  # The same way.
    lower: float
    upper: float
    rivals: list[tuple[int, ...]]


# A peer returns the work to time, which gives a mask, and the way to count that mask.
Prepared = tuple[Callable[[], Any], Callable[[Any], int]]


def cupy_label(job: Job) -> Prepared:
    import cupy
    from cupyx.scipy import ndimage

    values = cupy.asarray(job.values)

    def grow() -> Any:
        labels, _ = ndimage.label((values >= job.lower) & (values <= job.upper))
        mask = labels == labels[job.seed]
        cupy.cuda.Device().synchronize()
        return mask

    return grow, lambda mask: int(mask.sum())


def cc3d_label(job: Job) -> Prepared:
    import cc3d

    def grow() -> Any:
        inside = (job.values >= job.lower) & (job.values <= job.upper)
        labels = cc3d.connected_components(inside, connectivity=6, binary_image=True)
        return labels == labels[job.seed]

    return grow, lambda mask: int(np.count_nonzero(mask))


def connected_threshold(job: Job) -> Prepared:
    import SimpleITK

    image = SimpleITK.GetImageFromArray(job.values)
    return (
        lambda: SimpleITK.ConnectedThreshold(image, [job.seed[::-1]], job.lower, job.upper),
        lambda mask: int(np.count_nonzero(SimpleITK.GetArrayViewFromImage(mask))),
    )


def watershed(job: Job) -> Prepared:
    from skimage import segmentation

    markers = np.zeros(job.values.shape, np.int8)
    markers[job.seed] = 1
    markers[tuple(np.transpose(job.rivals))] = 2

    def grow() -> Any:
        inside = (job.values >= job.lower) & (job.values <= job.upper)
        return segmentation.watershed(-job.values, markers, mask=inside) == 1

    return grow, lambda mask: int(np.count_nonzero(mask))


# The peer's name, its module, its function, and the time of ours that it is compared with.
PEERS = [
    ("CuPy label", "cupy", cupy_label, "gpu_ms"),
    ("cc3d", "cc3d", cc3d_label, "cpu_ms"),
    ("SimpleITK", "SimpleITK", connected_threshold, "cpu_ms"),
]
PEERS_WITH_RIVALS = [("skimage", "skimage", watershed, "cpu_ms")]


def median_ms(work: Callable[[], Any], runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def compare(job: Job, ours: dict[str, Any]) -> None:
    for name, module, prepare, key in PEERS_WITH_RIVALS if job.rivals else PEERS:
        if key not in ours or importlib.util.find_spec(module) is None:
            continue
        grow, count = prepare(job)
        start = time.perf_counter()
        voxels = count(grow())
        first_ms = 1000 * (time.perf_counter() - start)
        # A watershed may share out the voxels of a joint differently.
        if abs(voxels - ours["voxels"]) > (job.values[0].size / 2 if job.rivals else 0):
            raise SystemExit(f"{ours['name']}: {name} found {voxels} voxels, and conestream {ours['voxels']}")
        peer_ms = first_ms if job.rivals else median_ms(grow, 21 if key == "gpu_ms" else 3)
        line = f"{ours['name']:<15}{name:<12}{peer_ms:>10.2f}{ours[key]:>10.3f}{peer_ms / ours[key]:>8.1f}"
        print(line if key == "gpu_ms" else f"{line}{ours['one_core_ms']:>12.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the conestream program")
    parser.add_argument("--size", default="512", help="the volume's side in voxels")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        command = [options.program, "bench", "grow", "--json", "--no-solids", "--size", options.size, "--save", folder]
        report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        print(f"Milliseconds on {report['device']}. CPU: {report['cpu']}")
        print(f"{'Region':<15}{'Peer':<12}{'Its time':>10}{'Ours':>10}{'Ratio':>8}{'On one core':>12}")
        lower, upper = report["range"]
        for ours in report["standard"] + report["rivals"]:
            image = nibabel.Nifti1Image.from_filename(Path(folder) / f"{ours['name']}.nii", mmap=False)
            rivals = [tuple(rival[::-1]) for rival in ours["against"]]
            compare(Job(np.asarray(image.dataobj).T, tuple(ours["seed"][::-1]), lower, upper, rivals), ours)


if __name__ == "__main__":
    main()
