"""A GPU peer's best case: its frames and volume stay on the GPU, and copies run at the full speed of the bus."""

from collections.abc import Callable

import torch

from peers.workload import NOISE, Geometry, ball_view, check, warm_median_ms


class ResidentScan:
    def __init__(self, geometry: Geometry, view_axis: int) -> None:
        """`view_axis` says where views come among the frames' rows and columns."""
        self.geometry = geometry
        self.view = torch.from_numpy(ball_view(geometry)).cuda().unsqueeze(view_axis)
        shape = list(self.view.shape)
        shape[view_axis] = geometry.views
        torch.cuda.empty_cache()  # Peers allocate outside PyTorch's cache.
        self.frames = torch.empty(shape, device="cuda")
        self.volume = torch.empty(geometry.size[::-1], device="cuda")

    def measure(self, backproject: Callable[[], object], fdk: Callable[[], object], repeats: int) -> dict[str, float]:
        times = {}
        for key, work in (("backproject_ms", backproject), ("fdk_ms", fdk)):
            times[key] = self._time(work, repeats)
            check(self.geometry, key, self.volume, lambda voxels: voxels.cpu().numpy())
        times["copies_ms"] = self._time_copies(repeats)
        times["fdk_ms"] += times["copies_ms"]
        return times

    def _time(self, work: Callable[[], object], repeats: int) -> float:
        def finish() -> None:
            work()
            torch.cuda.synchronize()

        return warm_median_ms(finish, repeats, self._reset)

    def _reset(self) -> None:
        """A peer may filter the frames in place, and must not pass the check with an earlier volume."""
        self.frames.normal_(std=NOISE).add_(self.view)
        self.volume.zero_()
        torch.cuda.synchronize()

    def _time_copies(self, repeats: int) -> float:
        # Pinning a whole scan would take seconds, and one buffer used over and over is copied no slower.
        pinned = torch.empty(1 << 26, pin_memory=True)

        def copy() -> None:
            for piece in self.frames.view(-1).split(len(pinned)):
                piece.copy_(pinned[: len(piece)], non_blocking=True)
            for piece in self.volume.view(-1).split(len(pinned)):
                pinned[: len(piece)].copy_(piece, non_blocking=True)

        return self._time(copy, repeats)
