"""Voting for a block of queries, under a built-in weighting or a user's function."""

import numpy as np

from tonari.runtime.arrays import Array, Floats
from tonari.search.neighbors import Neighbors, sorting_space
from tonari.voting.board import new_board
from tonari.voting.outcome import NO_VOTERS, Outcome, new_outcome, vote_shares
from tonari.voting.rule import FIRST, Rule
from tonari.voting.seating import Desk, Paper, count_votes
from tonari.voting.weightings import given_factors

__all__ = ["NO_VOTERS", "Outcome", "ballots", "new_outcome", "tally", "vote_shares"]

_NONE = np.empty(0)
_BLANK = Paper(_NONE, _NONE, _NONE, _NONE, np.empty(0, np.int64))


def _run(rule: Rule, found: Neighbors, positions: Array, out: Outcome, paper: Paper) -> None:
    procedure = rule.procedure
    if procedure.distance_ties == FIRST:
        keys, order = sorting_space(found)
        paper = paper._replace(keys=keys, order=order)
    desk = Desk(found, new_board(len(procedure.class_factors)), paper)
    steps = 4 * len(found.rows) + 16 * len(positions) * len(procedure.ks)
    count_votes.sized(steps)(procedure, desk, positions, out)


def _at_one_k(rule: Rule, column: int) -> Rule:
    ks, parameters = rule.procedure.ks[[column]], rule.procedure.parameters[[column]]
    return Rule(rule.procedure._replace(ks=ks, parameters=parameters), rule.function)


def _itemise(rule: Rule, found: Neighbors, given: Floats) -> Paper:
    queries, entries = len(found.starts) - 1, len(found.rows)
    paper = _BLANK._replace(given=given, seats=np.zeros(entries), factors=np.zeros(entries))
    _run(rule, found, np.arange(queries), new_outcome(rule, queries), paper)
    return paper


def _given(rule: Rule, found: Neighbors) -> Floats:
    """The factors that a user's function gives, at the rule's one k."""
    if rule.function is None:
        return _NONE
    seats = _itemise(rule, found, np.ones(len(found.rows))).seats
    return given_factors(rule.function, found, seats, rule.procedure.ks[0])


def _tally_one_k(rule: Rule, column: int, found: Neighbors, positions: Array, out: Outcome) -> None:
    single = _at_one_k(rule, column)
    part = new_outcome(
        single,
        len(positions),
        confidence=len(out.confidence) > 0,
        votes=len(out.votes) > 0,
        distances=len(out.distances) > 0,
        truth=out.truth[positions] if len(out.truth) else None,
        draws=out.draws[positions] if len(out.draws) else None,
    )
    paper = _BLANK._replace(given=_given(single, found))
    _run(single, found, np.arange(len(positions)), part, paper)
    for name in ("winners", "tied", "confidence", "true_shares"):
        if len(whole := getattr(out, name)):
            whole[positions, column] = getattr(part, name)[:, 0]
    for name in ("votes", "distances"):
        if len(whole := getattr(out, name)):
            whole[positions] = getattr(part, name)


def tally(rule: Rule, found: Neighbors, positions: Array, out: Outcome) -> None:
    """Vote for a block of queries, whose tags are class codes, into `positions` of `out`."""
    if rule.function is None:
        _run(rule, found, positions, out, _BLANK)
    else:  # A function's factors may depend on k in any way.
        for column in range(len(rule.procedure.ks)):
            _tally_one_k(rule, column, found, positions, out)


def ballots(rule: Rule, found: Neighbors) -> tuple[Floats, Floats]:
    """Each entry's seats and vote at the rule's last k. Both are 0 for one that does not vote."""
    single = _at_one_k(rule, -1)
    paper = _itemise(single, found, _given(single, found))
    return paper.seats, paper.seats * paper.factors * rule.procedure.class_factors[found.tags]
