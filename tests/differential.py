"""A long seeded comparison with the oracle, across engines, instruction sets, metrics and tie rules.

python -m tests.differential                  a million queries
python -m tests.differential --trial 0:123    one trial again
"""

import argparse
import sys
import traceback
from collections import Counter
from contextlib import suppress
from itertools import count
from typing import NamedTuple
from unittest import mock

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from tests import oracle
from tests.search import paths
from tests.search.checks import assert_close
from tests.search.samples import DISTANCES, KINDS, draw, seeded
from tonari import KNeighborsClassifier

# Rounding unit vectors decides which of these rows tie, and no two programs round alike.
_BLURRED_DIRECTIONS = ("near duplicates", "timestamps", "very distant clusters", "remote clusters")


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
        "weights": pick(["uniform", "uniform", "distance", "rank"]),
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


def _compare(naive, ranked, answers, noise):
    """One query's answers against the oracle's, given its ranking of the rows."""
    votes, label, distances, rows = answers
    decision = naive._decide(*ranked)
    expected_distances, expected_rows = naive._listing(*ranked, naive.n_neighbors)
    assert_close(distances, expected_distances, noise)
    if not (rows == expected_rows).all():
        assert_array_equal(rows, expected_rows)
    if not (np.abs(votes - decision.votes) <= 1e-9 * decision.votes.max()).all():
        assert_allclose(votes, decision.votes, rtol=1e-9)
    if naive.vote_ties == "random":
        assert decision.tied[label], f"{label} is not among the leaders of {decision.votes}"
    else:
        assert label == (-1 if decision.rejected else decision.winner), f"{label} for {decision}"


def _at_the_tolerance(*comparison):
    """Whether the two agree once the tolerance moves by as much as rounding can."""
    for factor in (1 - 1e-4, 1 + 1e-4):
        with (
            mock.patch.object(oracle, "TOLERANCE", oracle.TOLERANCE * factor),
            suppress(AssertionError),
        ):
            _compare(*comparison)
            return True
    return False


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
    for query, (ranked, answer) in enumerate(zip(naive._rank(Q), answers, strict=True)):
        comparison = naive, ranked, answer, DISTANCES[trial.distance].noise
        try:
            _compare(*comparison)
        except AssertionError as error:
            if not _at_the_tolerance(*comparison):
                error.add_note(f"at query {query}")
                raise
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
            traceback.print_exc(-1, sys.stdout)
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
