"""One query's running totals by class, and who leads.

Only the classes that have a voter are listed, so 10,000 classes cost no more than two.
"""

from typing import NamedTuple

import numpy as np

from tonari.runtime.arrays import Array, Floats
from tonari.runtime.compiler import inlined
from tonari.search.neighbors import tied
from tonari.voting.draws import mix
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
    board.inner[code] = board.edge[code] = board.votes[code] = 0.0
    board.nearest[code] = np.inf
    return count + 1


@inlined
def wipe(board: Board, count: int) -> int:
    for at in range(count):
        board.is_listed[board.listed[at]] = False
    return 0


@inlined
def total_votes(
    procedure: Procedure, board: Board, count: int, edge_gain: float
) -> tuple[int, float]:
    """Fill in `votes`. Returns the number of classes now listed, and the sum of their votes."""
    total = 0.0
    for at in range(count):
        code = board.listed[at]
        earned = board.inner[code] + board.edge[code] * edge_gain
        board.votes[code] = earned * procedure.class_factors[code]
        total += board.votes[code]
    if total == 0 or len(procedure.cost):  # Then a class without voters can lead too.
        for code in range(len(board.votes)):
            count = enlist(board, count, code)
    return count, total


@inlined
def _score(procedure: Procedure, board: Board, count: int) -> float:
    """Give each listed class its votes, or its expected cost, and return the best such score."""
    costly = len(procedure.cost) > 0
    for at in range(count):
        board.scores[at] = 0.0 if costly else board.votes[board.listed[at]]
    for other in range(count if costly else 0):
        truth = board.listed[other]
        for at in range(count if board.votes[truth] else 0):
            board.scores[at] += board.votes[truth] * procedure.cost[truth, board.listed[at]]
    best: float = board.scores[0]
    for at in range(1, count):
        best = min(best, board.scores[at]) if costly else max(best, board.scores[at])
    return best


@inlined
def elect(
    procedure: Procedure, board: Board, count: int, edge_distance: float, draw: np.uint64
) -> tuple[int, bool]:
    """The winner among the listed classes, and whether the lead was tied."""
    best, leaders, winner = _score(procedure, board, count), 0, 0
    for at in range(count):
        if tied(board.scores[at], best):
            leaders, winner = leaders + 1, board.listed[at]
    if leaders == 1:
        return winner, False
    # The least key wins, and among tied keys the lowest label.
    least = np.inf
    for at in range(count):
        code, key = board.listed[at], 0.0
        if not tied(board.scores[at], best):
            key = np.nan
        elif procedure.vote_ties == RANDOM:
            key = float(mix(draw + np.uint64(code)))
        elif procedure.vote_ties != LOWEST:
            key = min(board.nearest[code], edge_distance if board.edge[code] > 0 else np.inf)
        board.scores[at], least = key, key if key < least else least
    winner = len(board.votes)
    for at in range(count):
        if tied(board.scores[at], least):
            winner = min(winner, board.listed[at])
    return winner, True
