"""What a suite hands over, and how it is timed."""

import gc
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest import mock

# A call is repeated, and its best time kept, until it has had both of these...
ENOUGH_RUNS = 3
ENOUGH_SECONDS = 0.3
# ...or has used this much in all. Longer runs vary little, and the suites must stay quick.
MOST_SECONDS = 1.5
# A peer whose estimate is this many times the best peer's time is not run in full.
HOPELESS = 1.5


class Skip(Exception):
    """The case cannot run here, for the reason given."""


@dataclass(frozen=True)
class Options:
    threads: int
    isa: str
    data: Path | None

    def target(self, **by_isa: float) -> float | None:
        """The ratio to reach on the instruction set in use, as in `target(amx=6, vnni=2.5)`."""
        return by_isa.get(self.isa)


@dataclass(frozen=True)
class Contest:
    """One job, as calls without arguments. List the peers with the likely fastest first."""

    shape: str
    ours: Callable[[], Any]
    peers: Mapping[str, Callable[[], Any]]
    # Given what `ours` returned: what is wrong with it, or None.
    check: Callable[[Any], str | None]
    # Cheap forecasts of a peer's seconds, or None where only a full run can tell.
    estimates: Mapping[str, Callable[[], float | None]] = field(default_factory=dict)
    # Given what a peer returned: the share of it that is exact.
    agreement: Callable[[Any], float] | None = None
    # How many times each call does the job. Times are reported for one.
    repeats: int = 1


@dataclass(frozen=True)
class Case:
    name: str
    build: Callable[[], Contest]
    target: float | None = None


@dataclass
class PeerTime:
    seconds: float
    estimated: bool = False
    agreement: float | None = None


def settle() -> None:
    """Wait until the last library's threads stop spinning, so that they slow no one else."""
    gc.collect()
    pause, deadline = 0.01, time.perf_counter() + 1
    while time.perf_counter() < deadline:
        before = time.process_time()
        time.sleep(pause)
        if time.process_time() - before < pause / 10:
            return


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    answer = call()
    return time.perf_counter() - start, answer


def best_time(call: Callable[[], Any]) -> tuple[float, Any]:
    """The shortest of several runs, and the last run's answer."""
    settle()
    times: list[float] = []
    while True:
        seconds, answer = timed(call)
        times.append(seconds)
        spent = sum(times)
        if spent > MOST_SECONDS or (len(times) >= ENOUGH_RUNS and spent > ENOUGH_SECONDS):
            return min(times), answer
        del answer


def time_peers(contest: Contest) -> dict[str, PeerTime]:
    found: dict[str, PeerTime] = {}
    for name, call in contest.peers.items():
        if found and name in contest.estimates:
            settle()
            estimate = contest.estimates[name]()
            if estimate and estimate > HOPELESS * min(peer.seconds for peer in found.values()):
                found[name] = PeerTime(estimate, estimated=True)
                continue
        seconds, answer = best_time(call)
        agreement = contest.agreement(answer) if contest.agreement else None
        found[name] = PeerTime(seconds, agreement=agreement)
    return found


def time_ours(contest: Contest) -> tuple[float, str | None]:
    """Our time once imports and kernels are loaded, and what is wrong with the answer."""
    with mock.patch("tonari.runtime.compiler._TINY_STEPS", -1):  # Tiny jobs compile too.
        contest.ours()
    seconds, answer = best_time(contest.ours)
    return seconds, contest.check(answer)
