"""One step of each variant of learning vector quantisation.

Every step moves a prototype by a share of its way to the row, and the share depends only on ratios
of distances. So no default depends on the unit of the data.
"""

import math
from typing import NamedTuple

import numpy as np

from tonari.runtime.arrays import Array, Floats
from tonari.runtime.compiler import inlined, kernel
from tonari.runtime.vectors import load, splat, store, sum_of

VARIANTS = ("lvq1", "olvq1", "lvq2.1", "lvq3", "glvq")
LVQ1, OLVQ1, LVQ21, LVQ3, GLVQ = range(5)
LANES = 16  # Points and prototypes are float32, padded with zeros to a multiple of this.


class Codebook(NamedTuple):
    points: Array
    tags: Array
    rates: Floats  # Each prototype's own, in OLVQ1.
    angular: bool  # Whether the points stay at unit length.


class Lesson(NamedTuple):
    """The settings of one pass. The rate falls evenly from `rate` by `fall` over it."""

    variant: int
    rate: float
    fall: float
    window: float
    epsilon: float
    steepness: float


@inlined
def _square(points: Array, row: int, prototypes: Array, prototype: int) -> float:
    sums = splat(np.float32(0), 16)
    for column in range(0, points.shape[1], 16):
        difference = load(points, (row, column), 16) - load(prototypes, (prototype, column), 16)
        sums = sums + difference * difference
    return np.float64(sum_of(sums))


@inlined
def _pull(book: Codebook, prototype: int, points: Array, row: int, share: float) -> None:
    """Move a prototype by a share of its way to a row; away, if the share is negative."""
    lengths = splat(np.float32(0), 16)
    for column in range(0, points.shape[1], 16):
        old = load(book.points, (prototype, column), 16)
        new = old + (load(points, (row, column), 16) - old) * np.float32(share)
        store(book.points, (prototype, column), new)
        lengths = lengths + new * new
    if book.angular and sum_of(lengths) > 0:
        gain = np.float32(1 / math.sqrt(sum_of(lengths)))
        for column in range(points.shape[1]):
            book.points[prototype, column] *= gain


@inlined
def _shares(
    lesson: Lesson, rate: float, own: float, second_own: float, rival: float, second_rival: float
) -> tuple[float, float, float]:
    """How far the nearest and second nearest own prototypes and the nearest rival are pulled."""
    if lesson.variant == GLVQ:
        if not 0 < own + rival < np.inf:
            return 0.0, 0.0, 0.0
        # The slope of a sigmoid of the relative distance, scaled to a peak of 1.
        slope = 1 - math.tanh(lesson.steepness * (own - rival) / (own + rival) / 2) ** 2
        return rate * slope * rival / (own + rival), 0.0, -rate * slope * own / (own + rival)
    if lesson.variant <= OLVQ1:
        return (rate, 0.0, 0.0) if own <= rival else (0.0, 0.0, -rate)
    if second_own < rival:  # The two nearest are both right.
        gentle = lesson.epsilon * rate if lesson.variant == LVQ3 else 0.0
        return gentle, gentle, 0.0
    edge = (1 - lesson.window) / (1 + lesson.window)
    in_window = min(own, rival) > edge * edge * max(own, rival)  # These are squared distances.
    return (rate, 0.0, -rate) if in_window and own <= second_rival else (0.0, 0.0, 0.0)


@kernel
def teach(
    book: Codebook, lesson: Lesson, points: Array, tags: Array, order: Array, shortlists: Array
) -> None:
    """One step for each row in `order`, among the prototypes on its shortlist; -1 is a blank."""
    for step in range(len(order)):
        row = order[step]
        own = second_own = rival = second_rival = np.inf
        friend = second_friend = foe = 0
        for prototype in shortlists[row]:
            if prototype < 0:
                continue
            square = _square(points, row, book.points, prototype)
            if book.tags[prototype] != tags[row]:
                second_rival = min(second_rival, max(square, rival))
                if square < rival:
                    rival, foe = square, prototype
            elif square < own:
                second_own, second_friend, own, friend = own, friend, square, prototype
            elif square < second_own:
                second_own, second_friend = square, prototype
        rate = lesson.rate - lesson.fall * step / len(order)
        if lesson.variant == OLVQ1:
            # Kohonen's recursion, under which early and late rows count alike.
            nearest, sign = (friend, 1) if own <= rival else (foe, -1)
            rate = book.rates[nearest]
            book.rates[nearest] = min(rate / (1 + sign * rate), lesson.rate)
        shares = _shares(lesson, rate, own, second_own, rival, second_rival)
        pulled = friend, second_friend, foe
        for which in range(3):
            if shares[which] != 0:
                _pull(book, pulled[which], points, row, shares[which])
