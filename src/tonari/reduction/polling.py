"""Rows' neighbours, and the default rule's verdict, for methods that judge rows by them."""

from typing import Any, NamedTuple

import numpy as np

from tonari.reduction.outcome import row_weights
from tonari.runtime.arrays import Array, Floats, Matrix
from tonari.search.corpus import Corpus
from tonari.search.neighbors import Neighbors, Request, nearest_rows
from tonari.voting.rule import Rule
from tonari.voting.tally import new_outcome, tally


class Verdicts(NamedTuple):
    winners: Array
    reach: Floats  # No row beyond this distance took part in the vote.


def poll(voters: Corpus, queries: Matrix, k: int = 1, leave_out: Array | None = None) -> Verdicts:
    rule = Rule.of([k], np.ones(int(voters.tags.max()) + 1), voters.space.width)
    outcome, reach = new_outcome(rule, queries.shape[0]), np.empty(queries.shape[0])

    def vote(positions: Array, found: Neighbors) -> None:
        tally(rule, found, positions, outcome)
        reach[positions] = found.distances[found.starts[1:] - 1]

    voters.search(queries, rule.request()._replace(leave_out=leave_out), vote)
    return Verdicts(outcome.winners[:, 0], reach)


def list_nearest(among: Corpus, queries: Matrix, k: int, **limits: Any) -> tuple[Floats, Array]:
    """Distances and rows of shape (queries, k), which must exist. `limits` go to `Request`."""
    shape = queries.shape[0], k
    distances, rows = np.empty(shape), np.empty(shape, np.int64)

    def note(positions: Array, found: Neighbors) -> None:
        distances[positions], rows[positions] = nearest_rows(found, k)

    among.search(queries, Request(k, unweighted=True, copies=k, **limits), note)
    return distances, rows


def accuracy(voters: Corpus, judged: Corpus) -> float:
    """The share of the judged rows' weight that 1-NN on the voters gets right."""
    right = poll(voters, judged.rows).winners == judged.tags
    return float(np.average(right, weights=row_weights(judged)))


def deal(tags: Array, hands: int, random: np.random.Generator) -> Array:
    """A hand for each row, at random but with every class spread evenly."""
    order = random.permutation(len(tags))
    keys = tags.astype(np.min_scalar_type(int(tags.max(initial=0))))  # Allows a radix sort.
    dealt = np.empty(len(tags), np.int32)
    dealt[order[np.argsort(keys[order], kind="stable")]] = np.arange(len(tags)) % hands
    return dealt
