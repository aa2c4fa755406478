"""Results: printed as they come, summed up, saved and read back."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from benchmarks.contest import PeerTime

# A job that the fastest peer does in less is mostly call overhead, and stays out of the summary.
SHORTEST_COUNTED = 0.01

ROW = "{:<26} {:<38} {:>9} {:>9} {:<14} {:>7} {:>7}  {}"


@dataclass
class Result:
    suite: str
    case: str
    shape: str
    repeats: int
    target: float | None
    peers: dict[str, PeerTime]
    peers_reused: bool
    ours: float | None = None
    fault: str | None = None

    @property
    def fastest_peer(self) -> str | None:
        return min(self.peers, key=lambda name: self.peers[name].seconds, default=None)

    @property
    def peer_seconds(self) -> float | None:
        return min((peer.seconds for peer in self.peers.values()), default=None)

    @property
    def ratio(self) -> float | None:
        return self.peer_seconds / self.ours if self.ours and self.peer_seconds else None

    @property
    def missed(self) -> bool:
        return bool(self.ratio and self.target and self.ratio < self.target)

    def duration(self, seconds: float | None) -> str:
        if seconds is None:
            return "-"
        seconds /= self.repeats
        if seconds < 0.9995e-3:
            return f"{seconds * 1e6:.3g} µs"
        return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def print_heading(suite: str) -> None:
    print()
    print(ROW.format(suite, "rows × columns, queries", "tonari", "peer", "", "ratio", "target", ""))


def print_result(result: Result) -> None:
    verdict = "" if result.ours is None else "checked"
    notes = [f"FAILED: {result.fault}" if result.fault else verdict]
    if result.missed:
        notes.append("below target")
    for name, peer in sorted(result.peers.items(), key=lambda item: item[1].seconds):
        if name != result.fastest_peer:
            notes.append(f"{name} {'~' * peer.estimated}{result.duration(peer.seconds)}")
        elif peer.agreement is not None and peer.agreement < 1:
            notes.append(f"{name} agrees on {peer.agreement:.0%}")
    line = ROW.format(
        result.case,
        result.shape,
        result.duration(result.ours),
        result.duration(result.peer_seconds),
        (result.fastest_peer or "") + "*" * result.peers_reused,
        f"{result.ratio:.2f}×" if result.ratio else "-",
        f"{result.target:g}×" if result.target else "",
        "; ".join(filter(None, notes)),
    )
    print(line, flush=True)


def print_summary(results: list[Result]) -> None:
    ratios = {
        result.case: result.ratio
        for result in results
        if result.ratio and not result.fault and (result.peer_seconds or 0) >= SHORTEST_COUNTED
    }
    if ratios:
        worst = min(ratios, key=ratios.__getitem__)
        print(
            f"Geometric mean {geometric_mean(ratios.values()):.2f}× over {len(ratios)} cases "
            f"where the peer's run takes {SHORTEST_COUNTED * 1e3:g} ms or more; "
            f"worst {ratios[worst]:.2f}× ({worst}); "
            f"{sum(result.missed for result in results)} below target."
        )
    if failed := [result.case for result in results if result.fault]:
        print(f"FAILED: {', '.join(failed)}")


def save(path: Path, setting: dict[str, Any], results: list[Result]) -> None:
    rows = [{**asdict(result), "ratio": result.ratio} for result in results]
    path.write_text(json.dumps({"setting": setting, "results": rows}, indent=1) + "\n")


def load_peers(path: Path, setting: dict[str, Any]) -> dict[tuple[str, ...], dict[str, PeerTime]]:
    """Peers' times by suite, case and shape, from a run with the same CPU and threads."""
    saved = json.loads(path.read_text())
    if saved["setting"] != setting:
        raise ValueError(f"{path} was timed with {saved['setting']}, but this run has {setting}")
    return {
        (row["suite"], row["case"], row["shape"]): {
            name: PeerTime(**peer) for name, peer in row["peers"].items()
        }
        for row in saved["results"]
        if row["peers"]
    }
