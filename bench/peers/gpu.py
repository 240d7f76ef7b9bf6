"""A GPU peer's best case: its frames and volume stay on the GPU, and copies run at the full speed of the bus."""

from collections.abc import Callable

import torch

from peers.workload import NOISE, WATER_PER_MM, Geometry, ball_view, check, check_view, squared_places, warm_median_ms


class ResidentScan:
    def __init__(self, geometry: Geometry, view_axis: int) -> None:
        """`view_axis` says where views come among the frames' rows and columns."""
        self.geometry, self.view_axis = geometry, view_axis
        self.view = torch.from_numpy(ball_view(geometry)).cuda().unsqueeze(view_axis)
        shape = list(self.view.shape)
        shape[view_axis] = geometry.views
        torch.cuda.empty_cache()  # Peers allocate outside PyTorch's cache.
        self.frames = torch.empty(shape, device="cuda")
        self.volume = torch.empty(geometry.size[::-1], device="cuda")

    def measure(self, works: dict[str, Callable[[], object]], repeats: int) -> dict[str, float]:
        times = {}
        for key, work in works.items():
            if key == "project_ms":
                times[key] = self._time(work, repeats, self._reset_for_projection)
                check_view(self.geometry, self.frames.select(self.view_axis, -1).cpu().numpy())
            else:
                times[key] = self._time(work, repeats, self._reset)
                check(self.geometry, key, self.volume, lambda voxels: voxels.cpu().numpy())
        if "fdk_ms" in times:
            times["copies_ms"] = self._time_copies(repeats)
            times["fdk_ms"] += times["copies_ms"]
        return times

    def _time(self, work: Callable[[], object], repeats: int, reset: Callable[[], object]) -> float:
        def finish() -> None:
            work()
            torch.cuda.synchronize()

        return warm_median_ms(finish, repeats, reset)

    def _reset_for_projection(self) -> None:
        z, y, x = (torch.from_numpy(squares).cuda() for squares in squared_places(self.geometry))
        self.volume.normal_(std=NOISE).add_(z + y + x < self.geometry.ball_radius_mm**2, alpha=WATER_PER_MM)
        self.frames.zero_()
        torch.cuda.empty_cache()
        torch.cuda.synchronize()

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

        return self._time(copy, repeats, self._reset)
