"""Seats and votes, for every k of a rule in one pass over each query's neighbours.

Entries before the *edge*, the run tied for the last seat, are seated in full. A tied run is summed
by class before it is weighted, so the order of its rows cannot change even the last bit.
"""

from typing import NamedTuple

import numpy as np

from tonari.runtime.arrays import Array, Floats
from tonari.runtime.compiler import inlined, kernel
from tonari.search.neighbors import (
    Neighbors,
    end_of_tie,
    fills,
    put_in_row_order,
    sorting_space,
    start_of_tie,
)
from tonari.voting.board import Board, elect, enlist, new_board, wipe
from tonari.voting.rule import FIRST, REJECT, SHARE, Procedure, Rule
from tonari.voting.weightings import GIVEN, SOFTMAX, UNIFORM, Weighting, factor, given_factors

NO_VOTERS = -1
_NONE, _NO_TABLE, _NO_ENTRIES = np.empty(0), np.empty((0, 0)), np.empty(0, np.int64)
_NO_DRAWS, _NO_TRUTH = np.empty(0, np.uint64), np.empty(0, np.int32)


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
    """Space for `tally` to fill. `truth` holds class codes, negative for a class not in training."""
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


class _Paper(NamedTuple):
    """By entry. All are empty unless needed."""

    given: Floats  # Factors from a user's function.
    seats: Floats  # Written at the last k, as are the factors.
    factors: Floats
    keys: Floats  # Sorting space.
    order: Array


@inlined
def _reach_seat(
    found: Neighbors, at: int, weight: float, stop: int, seat: float
) -> tuple[int, float]:
    """Move on from an entry, with the weight up to and including it, to the one filling a seat."""
    while at + 1 < stop and not fills(weight, seat):
        at += 1
        weight += found.weights[at]
    return at, weight


@inlined
def _factor(
    weighting: Weighting, found: Neighbors, paper: _Paper, at: int, before: float, after: float
) -> float:
    if weighting.kind == GIVEN:
        return paper.given[at]  # type: ignore[no-any-return]
    return factor(weighting, found.distances[at], before, after)


@inlined
def _seat_inner(
    weighting: Weighting,
    found: Neighbors,
    paper: _Paper,
    board: Board,
    count: int,
    at: int,
    stop: int,
    seated: float,
) -> tuple[int, float]:
    """Seat the entries `at .. stop` in full. Returns the classes listed and the seats taken."""
    while at < stop:
        end, before = end_of_tie(found.distances, at, stop), seated
        for entry in range(at, end):
            count = enlist(board, count, found.tags[entry])
            board.run[found.tags[entry]] += found.weights[entry]
            seated += found.weights[entry]
        gain = _factor(weighting, found, paper, at, before, seated)
        for entry in range(at, end):
            code = found.tags[entry]
            board.inner[code] += board.run[code] * gain
            board.run[code], board.nearest[code] = (
                0.0,
                min(board.nearest[code], found.distances[at]),
            )
            if len(paper.seats):
                paper.seats[entry], paper.factors[entry] = found.weights[entry], gain
        at = end
    return count, seated


@inlined
def _weigh_edge(
    in_order: bool,
    found: Neighbors,
    paper: _Paper,
    board: Board,
    count: int,
    start: int,
    stop: int,
    seated: float,
    k: float,
) -> tuple[int, float]:
    """Sum the edge's weight by class: all of it, or as much as fills the seats `in_order` of row."""
    for at in range(count):
        board.edge[board.listed[at]] = 0.0
    if in_order:
        put_in_row_order(found.rows, start, stop, paper.keys, paper.order)
    total = 0.0
    for at in range(stop - start):
        entry = paper.order[at] if in_order else start + at
        weight = min(found.weights[entry], k - seated - total) if in_order else found.weights[entry]
        count = enlist(board, count, found.tags[entry])
        board.edge[found.tags[entry]] += weight
        total += weight
        if len(paper.seats):
            paper.seats[entry] = weight
        if in_order and fills(seated + total, k):
            break
    return count, total


@inlined
def _note_distances(found: Neighbors, start: int, stop: int, winner: int, out: Floats) -> None:
    out[0], out[1], out[2] = found.distances[start], np.nan, np.nan
    for entry in range(stop - 1, start - 1, -1):
        out[1 if found.tags[entry] == winner else 2] = found.distances[entry]


@inlined
def _declare(
    procedure: Procedure,
    board: Board,
    count: int,
    edge_gain: float,
    edge_distance: float,
    query: int,
    column: int,
    out: Outcome,
) -> int:
    """Total the votes and record the result. Returns the number of classes now listed."""
    total, classes = 0.0, len(board.votes)
    for at in range(count):
        code = board.listed[at]
        board.votes[code] = (
            board.inner[code] + board.edge[code] * edge_gain
        ) * procedure.class_factors[code]
        total += board.votes[code]
    if total == 0 or len(procedure.cost):  # Then a class without voters can lead too.
        for code in range(classes):
            count = enlist(board, count, code)
    draw = out.draws[query] if len(out.draws) else np.uint64(0)
    winner, out.tied[query, column] = elect(procedure, board, count, edge_distance, draw)
    out.winners[query, column] = winner
    if len(out.confidence):
        out.confidence[query, column] = board.votes[winner] / total if total else 1 / classes
    if len(out.truth) and out.truth[query] >= 0 and board.is_listed[out.truth[query]]:
        out.true_shares[query, column] = (
            board.votes[out.truth[query]] / total if total else 1 / classes
        )
    return count


@kernel
def _tally(
    procedure: Procedure,
    found: Neighbors,
    positions: Array,
    board: Board,
    paper: _Paper,
    out: Outcome,
) -> None:
    in_order = procedure.distance_ties == FIRST
    for index in range(len(positions)):
        query, start, stop = positions[index], found.starts[index], found.starts[index + 1]
        if start == stop:
            out.winners[query, :] = NO_VOTERS
            continue
        last, reached, inner_end, edge_end = start, found.weights[start], start, start
        count, seated, edge_weight = 0, 0.0, 0.0
        for column in range(len(procedure.ks)):
            k = procedure.ks[column]
            last, reached = _reach_seat(found, last, reached, stop, k)
            edge, end = (
                start_of_tie(found.distances, start, last),
                end_of_tie(found.distances, last, stop),
            )
            kind = procedure.weighting
            beyond = last if kind <= SOFTMAX else _reach_seat(found, last, reached, stop, k + 1)[0]
            spans = found.distances[start], found.distances[last], found.distances[beyond]
            weighting = Weighting(
                kind, procedure.parameters[column], k, spans[0], spans[1], spans[2]
            )
            if kind != GIVEN and factor(weighting, spans[0], 0.0, 1.0) == 0:
                weighting = Weighting(UNIFORM, 0.0, k, spans[0], spans[1], spans[2])
            if kind > SOFTMAX:  # The factors depend on k, so nothing carries over.
                count, seated, inner_end, edge_end = wipe(board, count), 0.0, start, start
            moved = edge != inner_end or end != edge_end
            count, seated = _seat_inner(
                weighting, found, paper, board, count, inner_end, edge, seated
            )
            if moved or in_order:
                count, edge_weight = _weigh_edge(
                    in_order, found, paper, board, count, edge, end, seated, k
                )
            inner_end, edge_end = edge, end
            share = (
                min((k - seated) / edge_weight, 1.0) if procedure.distance_ties == SHARE else 1.0
            )
            voter = paper.order[0] if in_order and kind == GIVEN else edge
            gain = _factor(weighting, found, paper, voter, seated, seated + edge_weight)
            for entry in range(edge, end if len(paper.seats) else edge):
                paper.seats[entry], paper.factors[entry] = paper.seats[entry] * share, gain
            count = _declare(procedure, board, count, share * gain, spans[1], query, column, out)
        for at in range(count if len(out.votes) else 0):
            out.votes[query, board.listed[at]] = board.votes[board.listed[at]]
        if len(out.distances):
            _note_distances(found, start, edge_end, out.winners[query, -1], out.distances[query])
        wipe(board, count)


def _run(
    procedure: Procedure,
    found: Neighbors,
    positions: Array,
    out: Outcome,
    given: Floats = _NONE,
    itemised: bool = False,
) -> _Paper:
    seats, factors = np.zeros((2, len(found.rows))) if itemised else (_NONE, _NONE)
    space = sorting_space(found) if procedure.distance_ties == FIRST else (_NONE, _NO_ENTRIES)
    paper = _Paper(given, seats, factors, *space)
    steps = 4 * len(found.rows) + 16 * len(positions) * len(procedure.ks)
    _tally.sized(steps)(
        procedure, found, positions, new_board(len(procedure.class_factors)), paper, out
    )
    return paper


def _at_one_k(rule: Rule, column: int) -> Rule:
    ks, parameters = (values[[column]] for values in rule.procedure[:2])
    return Rule(rule.procedure._replace(ks=ks, parameters=parameters), rule.function)


def _itemise(rule: Rule, found: Neighbors, given: Floats) -> _Paper:
    queries = np.arange(len(found.starts) - 1)
    return _run(rule.procedure, found, queries, new_outcome(rule, len(queries)), given, True)


def _given(rule: Rule, found: Neighbors) -> Floats:
    if rule.function is None:
        return _NONE
    seats = _itemise(rule, found, np.ones(len(found.rows))).seats
    return given_factors(rule.function, found, seats, rule.procedure.ks[0])


def tally(rule: Rule, found: Neighbors, positions: Array, out: Outcome) -> None:
    """Vote for a block of queries, whose tags are class codes, into `positions` of `out`."""
    if rule.function is None:
        _run(rule.procedure, found, positions, out)
        return
    for column in range(len(rule.procedure.ks)):
        single, count = _at_one_k(rule, column), len(positions)
        truth, draws = (values[positions] if len(values) else None for values in out[-2:])
        asked = {name: len(getattr(out, name)) > 0 for name in ("confidence", "votes", "distances")}
        part = new_outcome(single, count, truth=truth, draws=draws, **asked)
        _run(single.procedure, found, np.arange(count), part, _given(single, found))
        for field, (whole, block) in enumerate(zip(out[:6], part[:6], strict=True)):
            if len(whole):
                whole[(positions, column) if field < 4 else positions] = (
                    block[:, 0] if field < 4 else block
                )


def ballots(rule: Rule, found: Neighbors) -> tuple[Floats, Floats]:
    """Each entry's seats and vote at the rule's last k. Both are 0 for one that does not vote."""
    single = _at_one_k(rule, -1)
    paper = _itemise(single, found, _given(single, found))
    return paper.seats, paper.seats * paper.factors * rule.procedure.class_factors[found.tags]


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
