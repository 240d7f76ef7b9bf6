"""Reads the records that `compare.py run` makes, for its tables and its chart."""

from dataclasses import dataclass
from typing import Any

Record = dict[str, Any]

# The measures that peers have too.
TITLES = {
    "backproject_ms": "Backprojection alone",
    "fdk_ms": "Whole reconstruction, memory to memory",
    "project_ms": "Forward projection",
}


@dataclass
class Contest:
    """One measure of one workload."""

    ours: Record
    peers: dict[str, float]  # Milliseconds, of the peers that passed their check.
    key: str

    @property
    def speedup(self) -> float | None:
        return min(self.peers.values()) / self.ours[self.key] if self.peers else None


def our_records(results: dict[str, Any], key: str) -> list[Record]:
    """Those with the measure `key`, apart from the runs on a set number of cores."""
    return [r for r in results["records"] if r["program"] == "conestream" and key in r and "cores" not in r]


def peer_records(results: dict[str, Any]) -> list[Record]:
    return [record for record in results["records"] if record["program"] != "conestream"]


def contests(results: dict[str, Any], key: str) -> list[Contest]:
    timed = [record for record in peer_records(results) if key in record]
    return [
        Contest(ours, {peer["program"]: peer[key] for peer in timed if peer["workload"] == ours["workload"]}, key)
        for ours in our_records(results, key)
    ]


def conditions(results: dict[str, Any]) -> str:
    devices = {record["device"] for record in results["records"] if "device" in record and "cores" not in record}
    peers = {f"{record['program']} {record['version']}" for record in peer_records(results) if "version" in record}
    return f"Median times on {', '.join(sorted(devices)) or 'no device'}. Peers: {', '.join(sorted(peers)) or 'none'}."


def figure(ms: float) -> str:
    """Three significant digits, or all of the whole part."""
    return f"{ms:,.{2 if ms < 10 else 1 if ms < 100 else 0}f}"
