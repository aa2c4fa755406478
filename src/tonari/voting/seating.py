"""Seats and votes, for every k of a rule in one pass over each query's neighbours.

Entries before the *edge*, the run tied for the last seat, are seated in full. A tied run is summed
by class before it is weighted, so the order of its rows cannot change even the last bit.
"""

from typing import NamedTuple

import numpy as np

from tonari.runtime.arrays import Array, Floats, Span
from tonari.runtime.compiler import branchy_kernel, inlined
from tonari.search.neighbors import Neighbors, end_of_tie, fills, put_in_row_order, start_of_tie
from tonari.voting.board import Board, elect, enlist, total_votes, wipe
from tonari.voting.outcome import NO_VOTERS, Outcome
from tonari.voting.rule import FIRST, SHARE, Procedure
from tonari.voting.weightings import GIVEN, SOFTMAX, UNIFORM, Weighting, factor


class Paper(NamedTuple):
    """By entry. All are empty unless needed."""

    given: Floats  # Factors from a user's function.
    seats: Floats  # Written at the last k, as are the factors.
    factors: Floats
    keys: Floats  # Sorting space.
    order: Array


class Desk(NamedTuple):
    """What one block's count works on."""

    found: Neighbors
    board: Board
    paper: Paper


@inlined
def _reach_seat(found: Neighbors, rest: Span, weight: float, seat: float) -> tuple[int, float]:
    """Move on from an entry, with the weight up to and including it, to the one filling a seat."""
    at, stop = rest
    while at + 1 < stop and not fills(weight, seat):
        at += 1
        weight += found.weights[at]
    return at, weight


@inlined
def _weighting(procedure: Procedure, column: int, spans: tuple[float, float, float]) -> Weighting:
    """The weighting at one k. If even the nearest row would get nothing, all vote equally."""
    kind, k, parameter = procedure.weighting, procedure.ks[column], procedure.parameters[column]
    nearest, last, beyond = spans
    weighting = Weighting(kind, parameter, k, nearest, last, beyond)
    if kind != GIVEN and factor(weighting, nearest, 0.0, 1.0) == 0:
        return Weighting(UNIFORM, parameter, k, nearest, last, beyond)
    return weighting


@inlined
def _factor(weighting: Weighting, desk: Desk, at: int, before: float, after: float) -> float:
    if weighting.kind == GIVEN:
        return float(desk.paper.given[at])
    return factor(weighting, desk.found.distances[at], before, after)


@inlined
def _seat_inner(
    weighting: Weighting, desk: Desk, count: int, entries: Span, seated: float
) -> tuple[int, float]:
    """Seat the entries in full. Returns the classes listed and the seats taken."""
    found, board, paper = desk
    at, stop = entries
    while at < stop:
        end, before = end_of_tie(found.distances, at, stop), seated
        for entry in range(at, end):
            count = enlist(board, count, found.tags[entry])
            board.run[found.tags[entry]] += found.weights[entry]
            seated += found.weights[entry]
        gain = _factor(weighting, desk, at, before, seated)
        for entry in range(at, end):
            code = found.tags[entry]
            board.inner[code] += board.run[code] * gain
            board.run[code] = 0.0
            board.nearest[code] = min(board.nearest[code], found.distances[at])
            if len(paper.seats):
                paper.seats[entry], paper.factors[entry] = found.weights[entry], gain
        at = end
    return count, seated


@inlined
def _weigh_edge(
    in_order: bool, desk: Desk, count: int, edge: Span, seated: float, k: float
) -> tuple[int, float]:
    """Sum the edge's weight by class: all of it, or what fills the seats `in_order` of row."""
    found, board, paper = desk
    start, stop = edge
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
def _declare(board: Board, winner: int, total: float, at: tuple[int, int], out: Outcome) -> None:
    """Record the result for one query and one k. With no votes at all, shares are equal."""
    query, equal = at[0], 1 / len(board.votes)
    out.winners[at] = winner
    if len(out.confidence):
        out.confidence[at] = board.votes[winner] / total if total else equal
    if len(out.truth) and out.truth[query] >= 0 and board.is_listed[out.truth[query]]:
        out.true_shares[at] = board.votes[out.truth[query]] / total if total else equal


@inlined
def _note_distances(found: Neighbors, entries: Span, winner: int, out: Floats) -> None:
    start, stop = entries
    out[0], out[1], out[2] = found.distances[start], np.nan, np.nan
    for entry in range(stop - 1, start - 1, -1):
        out[1 if found.tags[entry] == winner else 2] = found.distances[entry]


@inlined
def _unanimous(procedure: Procedure, found: Neighbors, start: int, stop: int) -> bool:
    """Whether one class holds every entry and its votes count: then it wins under any rule."""
    code, same = found.tags[start], True
    for entry in range(start + 1, min(stop, start + 64)):
        same &= found.tags[entry] == code
    return bool(same and stop <= start + 64 and procedure.class_factors[code] >= 1e-6)


@branchy_kernel
def count_votes(procedure: Procedure, desk: Desk, positions: Array, out: Outcome) -> None:
    found, board, paper = desk
    distances, kind, ties = found.distances, procedure.weighting, procedure.distance_ties
    figures = len(out.confidence) + len(out.truth) + len(out.votes) + len(out.distances)
    winners_only = figures + len(paper.seats) + len(procedure.cost) == 0
    for index in range(len(positions)):
        query, start, stop = positions[index], found.starts[index], found.starts[index + 1]
        if start == stop:
            out.winners[query, :] = NO_VOTERS
            continue
        if winners_only and _unanimous(procedure, found, start, stop):
            for column in range(len(procedure.ks)):
                out.winners[query, column] = found.tags[start]
            continue
        draw = out.draws[query] if len(out.draws) else np.uint64(0)
        last, reached, inner_end, edge_end = start, found.weights[start], start, start
        count, seated, edge_weight = 0, 0.0, 0.0
        for column in range(len(procedure.ks)):
            k = procedure.ks[column]
            last, reached = _reach_seat(found, (last, stop), reached, k)
            edge, end = start_of_tie(distances, start, last), end_of_tie(distances, last, stop)
            beyond = last
            if kind > SOFTMAX:  # The factors depend on k, so nothing carries over.
                beyond = _reach_seat(found, (last, stop), reached, k + 1)[0]
                count, seated, inner_end, edge_end = wipe(board, count), 0.0, start, start
            spans = distances[start], distances[last], distances[beyond]
            weighting = _weighting(procedure, column, spans)
            count, seated = _seat_inner(weighting, desk, count, (inner_end, edge), seated)
            if edge != inner_end or end != edge_end or ties == FIRST:
                count, edge_weight = _weigh_edge(ties == FIRST, desk, count, (edge, end), seated, k)
            inner_end, edge_end = edge, end
            share = min((k - seated) / edge_weight, 1.0) if ties == SHARE else 1.0
            voter = paper.order[0] if ties == FIRST and kind == GIVEN else edge
            gain = _factor(weighting, desk, voter, seated, seated + edge_weight)
            for entry in range(edge, end if len(paper.seats) else edge):
                paper.seats[entry], paper.factors[entry] = paper.seats[entry] * share, gain
            count, total = total_votes(procedure, board, count, share * gain)
            winner, out.tied[query, column] = elect(procedure, board, count, spans[1], draw)
            _declare(board, winner, total, (query, column), out)
        for at in range(count if len(out.votes) else 0):
            out.votes[query, board.listed[at]] = board.votes[board.listed[at]]
        if len(out.distances):
            _note_distances(found, (start, edge_end), out.winners[query, -1], out.distances[query])
        wipe(board, count)
