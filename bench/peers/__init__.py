"""Other people's programs. Each has a module here, with `version()` and `measure(geometry, repeats, keys)`.

`keys` are the measures that conestream has a time for. A peer gives the times of those that it can do.
"""

import importlib
import importlib.util
import os
import shutil
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Peer:
    name: str
    backend: str  # The back end of conestream that it is compared with.
    imports: tuple[str, ...]
    programs: tuple[str, ...] = ()

    def missing(self) -> list[str]:
        modules = [module for module in self.imports if importlib.util.find_spec(module) is None]
        return modules + [program for program in self.programs if shutil.which(program) is None]

    def measure(self, geometry: dict[str, Any], repeats: int, keys: list[str]) -> dict[str, Any]:
        """Loads the peer's libraries and takes over standard output, so call it in a worker process."""
        from peers.workload import Geometry

        os.dup2(2, 1)  # Whatever a peer prints must stay out of the tables.
        module = importlib.import_module(f"peers.{self.name.lower()}")
        return {"version": module.version(), **module.measure(Geometry.from_report(geometry), repeats, keys)}


PEERS = [
    Peer("LEAP", "cuda", ("leapctype", "torch")),
    Peer("ASTRA", "cuda", ("astra", "torch")),
    Peer("Plastimatch", "cpu", ("numpy",), ("plastimatch",)),
    Peer("RTK", "cpu", ("itk",)),
]
