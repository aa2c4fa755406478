"""One query's running totals by class, and who leads.

Only the classes that have a voter are listed, so 10,000 classes cost no more than two.
"""

from typing import NamedTuple

import numpy as np

from tonari.runtime.arrays import Array, Floats
from tonari.runtime.compiler import inlined
from tonari.search.neighbors import tied
from tonari.voting.rule import LOWEST, RANDOM, Procedure


class Board(NamedTuple):
    listed: Array  # The classes in play, in order of appearance.
    is_listed: Array
    inner: Floats  # Votes of the rows before the edge: those seated in full.
    edge: Floats  # Weight of the rows tied for the last seat.
    run: Floats  # Weight within the tied run being added.
    votes: Floats
    nearest: Floats  # The distance of the class's nearest row before the edge.
    scores: Floats


def new_board(classes: int) -> Board:
    figures = np.zeros((6, classes))
    return Board(np.empty(classes + 1, np.int64), np.zeros(classes, np.bool_), *figures)


@inlined
def enlist(board: Board, count: int, code: int) -> int:
    """List a class if it is new, and return how many are listed."""
    if board.is_listed[code]:
        return count
    board.listed[count], board.is_listed[code] = code, True
    board.inner[code], board.edge[code], board.votes[code], board.nearest[code] = (
        0.0,
        0.0,
        0.0,
        np.inf,
    )
    return count + 1


@inlined
def wipe(board: Board, count: int) -> int:
    for at in range(count):
        board.is_listed[board.listed[at]] = False
    return 0


@inlined
def mix(value: np.uint64) -> np.uint64:
    """SplitMix64's finishing steps, for numbers or arrays: each bit affects every other."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@inlined
def _nearest_voter(board: Board, code: int, edge_distance: float) -> float:
    return min(board.nearest[code], edge_distance if board.edge[code] > 0 else np.inf)  # type: ignore[no-any-return]


@inlined
def elect(
    procedure: Procedure, board: Board, count: int, edge_distance: float, draw: np.uint64
) -> tuple[int, bool]:
    """The winner among the listed classes, and whether the lead was tied."""
    costly, best, leaders, winner = len(procedure.cost) > 0, -np.inf, 0, 0
    for at in range(count):
        code = board.listed[at]
        score = 0.0 if costly else board.votes[code]
        for other in range(count * costly):
            score -= board.votes[board.listed[other]] * procedure.cost[board.listed[other], code]
        board.scores[at], best = abs(score), max(best, score)
    for at in range(count):
        if tied(board.scores[at], abs(best)):
            leaders, winner = leaders + 1, board.listed[at]
    if leaders == 1:
        return winner, False
    # The least key wins, and among tied keys the lowest label.
    least = np.inf
    for at in range(count):
        code, key = board.listed[at], 0.0
        if not tied(board.scores[at], abs(best)):
            key = np.nan
        elif procedure.vote_ties == RANDOM:
            key = float(mix(draw + np.uint64(code)))
        elif procedure.vote_ties != LOWEST:
            key = _nearest_voter(board, code, edge_distance)
        board.scores[at], least = key, key if key < least else least
    winner = len(board.votes)
    for at in range(count):
        if tied(board.scores[at], least):
            winner = min(winner, board.listed[at])
    return winner, True
