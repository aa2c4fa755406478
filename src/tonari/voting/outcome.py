"""What a tally writes, and the probabilities that follow from it."""

from typing import NamedTuple

import numpy as np

from tonari.runtime.arrays import Array, Floats
from tonari.voting.rule import REJECT, Rule

NO_VOTERS = -1
_NO_TABLE, _NO_DRAWS, _NO_TRUTH = np.empty((0, 0)), np.empty(0, np.uint64), np.empty(0, np.int32)


class Outcome(NamedTuple):
    """Results for all the queries of a call. An array that was not asked for is empty."""

    winners: Array  # Shape (queries, ks): a class code, or NO_VOTERS.
    tied: Array  # Shape (queries, ks).
    confidence: Floats  # Shape (queries, ks).
    true_shares: Floats  # Shape (queries, ks): the vote share of the class in `truth`.
    votes: Floats  # Shape (queries, classes), at the last k.
    # Shape (queries, 3), at the last k: to the nearest row, the winner's nearest, and any other
    # class's nearest. The last two are NaN if no such row ties for a seat or is nearer.
    distances: Floats
    truth: Array
    draws: Array  # A random number for each query, which `vote_ties="random"` needs.


def new_outcome(
    rule: Rule,
    queries: int,
    *,
    confidence: bool = False,
    votes: bool = False,
    distances: bool = False,
    truth: Array | None = None,
    draws: Array | None = None,
) -> Outcome:
    """Space for `tally` to fill. `truth` holds class codes, negative for an unknown class."""
    shape = queries, len(rule.procedure.ks)
    return Outcome(
        np.empty(shape, np.int32),
        np.zeros(shape, np.bool_),
        np.zeros(shape) if confidence else _NO_TABLE,
        _NO_TABLE if truth is None else np.zeros(shape),
        np.zeros((queries, len(rule.procedure.class_factors))) if votes else _NO_TABLE,
        np.full((queries, 3), np.inf) if distances else _NO_TABLE,
        _NO_TRUTH if truth is None else np.array(truth, np.int32),
        _NO_DRAWS if draws is None else draws,
    )


def vote_shares(rule: Rule, out: Outcome) -> Floats:
    """Probabilities from an outcome's votes, with a tied vote's winner raised to the top."""
    winners, totals = out.winners[:, -1], out.votes.sum(axis=1, keepdims=True)
    shares: Floats = out.votes / np.where(totals > 0, totals, 1)
    shares[(totals[:, 0] == 0) & (winners != NO_VOTERS)] = 1 / shares.shape[1]
    if not len(rule.procedure.cost) and rule.procedure.vote_ties != REJECT:
        close = np.flatnonzero(out.tied[:, -1])
        behind = close[shares[close].argmax(axis=1) != winners[close]]
        shares[behind, winners[behind]] = np.nextafter(shares[behind].max(axis=1), 1)
    return shares
