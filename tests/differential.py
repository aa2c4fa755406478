"""A long seeded run against the oracle, across engines, instruction sets, metrics and tie rules.

python -m tests.differential                  a million queries
python -m tests.differential --trial 0:123    one trial again
"""

import argparse
import sys
import traceback
from collections import Counter
from itertools import count
from typing import NamedTuple
from unittest import mock

import numpy as np

from tests import oracle
from tests.search import paths
from tests.search.checks import assert_close
from tests.search.samples import DISTANCES, KINDS, draw, seeded
from tonari import KNeighborsClassifier

# Rounding unit vectors decides which of these rows tie, and no two programs round alike.
_BLURRED_DIRECTIONS = ("near duplicates", "timestamps", "very distant clusters", "remote clusters")

# Elsewhere a far query sees chains of ties, within which the rule leaves ranks open.
_UNCHAINED = ("normal", "decimal ties", "duplicates", "constant", "tiny", "clusters")


class Trial(NamedTuple):
    kind: str
    distance: str
    path: str  # Or "auto", for the library's own choice.
    isa: str
    rows: int
    queries: int | None  # None is leave-one-out.
    width: int
    weighted: bool
    added_later: bool
    parameters: dict


def plan_trial(random):
    def pick(options):
        options = list(options)
        return options[random.integers(len(options))]

    name = "euclidean" if random.random() < 0.3 else pick(DISTANCES)
    distance = DISTANCES[name]
    kind = pick(k for k in KINDS if not (distance.noise and k in _BLURRED_DIRECTIONS))
    isa = pick(paths.INSTRUCTION_SETS)
    usable = [path for path in distance.paths if isa != "portable" or not paths.needs_bytes(path)]
    path = pick([*usable, *usable, "auto", "auto" if "sparse" in name else "exhaustive"])
    rows = int(10 ** random.uniform(1.3, 3.4))
    parameters = distance.parameters | {
        "n_neighbors": int(min(rows / 5, 10 ** random.uniform(0, 2.2))),
        "weights": pick(["uniform", "distance", "rank" if kind in _UNCHAINED else "uniform"]),
        "distance_ties": pick(["share", "all", "first"]),
        "vote_ties": pick(["nearest", "lowest", "random", "reject"]),
        "random_state": 0,
        "reject_label": -1,
        "n_jobs": pick([1, 2, 5]),
    }
    queries = None if rows < 600 and random.random() < 0.3 else int(random.integers(1, 400))
    width = int(random.integers(3, 25) if path == "tree" else 10 ** random.uniform(0.5, 2.3))
    # Rows added later to a model of bits could stop being bits, and so leave the path.
    added_later = random.random() < 0.2 and name != "hamming"
    weighted = random.random() < 0.3
    return Trial(kind, name, path, isa, rows, queries, width, weighted, added_later, parameters)


def _expected(naive, Q, factor=1.0):
    """The oracle's answers for each query, with its tolerances moved by a factor."""
    # Rounding is a hundredth of the distance at which two directions count as the same.
    moved = oracle.TOLERANCE * factor, oracle.SAME_DIRECTION * factor**200
    with mock.patch.multiple(oracle, TOLERANCE=moved[0], SAME_DIRECTION=moved[1]):
        return list(zip(naive.decisions(Q), *naive.kneighbors(Q), strict=True))


def _differ_within_a_chain(distances, expected):
    """Where a ties with b, and b with c, but a not with c, the rule leaves their order open."""
    gaps = np.abs(distances - expected)
    return (gaps <= 3 * oracle.TOLERANCE * expected).all() and (gaps > 1e-14 * expected).any()


def _disagreement(answer, expected, trial):
    (votes, label, distances, rows), (decision, true_distances, true_rows) = answer, expected
    if (rows == true_rows).all():
        assert_close(distances, true_distances, DISTANCES[trial.distance].noise)
    elif not _differ_within_a_chain(distances, true_distances):
        return f"rows {rows} at {distances} should be {true_rows} at {true_distances}"
    room = 1e-9
    if trial.parameters["weights"] == "distance" and true_distances[0] > 0:
        # A vote of 1/d inherits d's rounding, which for unit vectors is about 1e-16 √d.
        room += bool(DISTANCES[trial.distance].noise) * 1e-15 / np.sqrt(true_distances[0])
    if not (np.abs(votes - decision.votes) <= room * decision.votes.max()).all():
        return f"votes {votes} should be {decision.votes}"
    if decision.rejected:
        allowed = [-1]
    elif trial.parameters["vote_ties"] == "random":
        allowed = np.flatnonzero(decision.tied)
    else:
        allowed = [decision.winner]
    return None if label in allowed else f"label {label} does not follow from {decision}"


def run_trial(trial, random):
    """Raise at a disagreement. Gives the number of queries."""
    X, Q = draw(random, trial.kind, trial.distance, trial.rows, trial.queries or 1, trial.width)
    Q = Q if trial.queries else None
    y = np.r_[0:4, random.integers(4, size=trial.rows - 4)]
    weights = random.choice([0, 0.5, 1, 1, 2, 3.25], trial.rows) if trial.weighted else None
    if trial.weighted:
        weights[: trial.rows // 3] += 1  # Enough to fill the seats.
    model, cut = KNeighborsClassifier(**trial.parameters), trial.rows * 5 // 6
    for part in (slice(cut), slice(cut, None)) if trial.added_later else (slice(None),):
        model.partial_fit(
            X[part], y[part], sample_weight=weights if weights is None else weights[part]
        )
    with paths.capped(trial.isa) if trial.path == "auto" else paths.forced(trial.path, trial.isa):
        answers = list(zip(model.votes(Q), model.predict(Q), *model.kneighbors(Q), strict=True))
    naive = oracle.Oracle(**trial.parameters).fit(X, y, weights)
    doubts = dict.fromkeys(range(len(answers)))
    # Rounding may put a distance on either side of the tolerance itself.
    for factor in (1, 1 - 1e-4, 1 + 1e-4):
        expected = _expected(naive, Q, factor) if doubts else []
        faults = {query: _disagreement(answers[query], expected[query], trial) for query in doubts}
        doubts = {query: doubts[query] or fault for query, fault in faults.items() if fault}
    assert not doubts, "query {}: {}".format(*next(iter(doubts.items())))
    return len(answers)


def main():
    parser = argparse.ArgumentParser(
        "python -m tests.differential", description=__doc__.split("\n")[0]
    )
    parser.add_argument("--queries", type=int, default=1_000_000, help="stop after this many")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--trial", metavar="SEED:NUMBER", help="run only this trial")
    arguments = parser.parse_args()
    seed, *only = map(int, (arguments.trial or str(arguments.seed)).split(":"))
    served, passed, failed = Counter(), 0, 0
    for number in only or count():
        random = seeded(seed, number)
        trial = plan_trial(random)
        try:
            served[trial.path, trial.isa] += run_trial(trial, random)
            passed += 1
        except Exception:
            failed += 1
            traceback.print_exc(-3, sys.stdout)
            print(f"{trial}\nTo repeat it: {parser.prog} --trial {seed}:{number}\n", flush=True)
        if number % 200 == 199:
            print(f"{served.total():,} queries agree", flush=True)
        if served.total() >= arguments.queries or failed == 20:
            break
    for (path, isa), queries in sorted(served.items()):
        print(f"{path:<24}{isa:<10}{queries:>10,}")
    print(f"{served.total():,} queries agree\n{passed} passed, {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
