"""Learning vector quantisation: moving prototypes so that they separate the classes.

Before each pass, threads list the few prototypes nearest to each row. The pass itself is
sequential, and measures only those. So its result does not depend on the number of threads.
"""

from typing import NamedTuple

import numpy as np

from tonari.columns.matrices import row_blocks
from tonari.reduction.coordinates import Coordinates
from tonari.reduction.outcome import Reduction, alike, inherited_weights, row_weights
from tonari.reduction.polling import accuracy, list_nearest
from tonari.reduction.updates import LANES, OLVQ1, Codebook, Lesson, teach
from tonari.runtime import progress
from tonari.runtime.arrays import Array, Floats, aligned_zeros, frozen, round_up
from tonari.runtime.compiler import kernel
from tonari.runtime.threads import in_blocks
from tonari.search.corpus import Corpus
from tonari.search.scan.products import Multiplier

# The first rate of each variant. Those of the first four are Kohonen's advice.
DEFAULT_RATES = (0.03, 0.3, 0.03, 0.03, 0.4)
# A shortlist holds this many prototypes of the row's class, then as many rivals. More follow
# larger moves within one pass, and cost a distance each.
_LISTED = 4
# GLVQ's sigmoid is set so that the median row starts this far out along it. Further out, fewer
# rows shape each border.
_STEEPNESS = 6.0
_TABLE_CELLS = 1 << 17


class Course(NamedTuple):
    variant: int
    epochs: int
    rate: float
    window: float
    epsilon: float


class _Shortlists(NamedTuple):
    """Shape (rows, 2 × _LISTED). Each half is in order of distance."""

    prototypes: Array
    squares: Array

    def relative_distances(self) -> Floats:
        """From -1 for a row on its own prototype to 1 for a row on a rival's."""
        own, rival = np.maximum(self.squares[:, ::_LISTED].T, 1e-37, dtype=np.float64)
        return np.asarray((own - rival) / (own + rival))


@kernel
def _list_nearest(
    products: Array, lengths: Array, book: Codebook, tags: Array, first: int, out: _Shortlists
) -> None:
    for at in range(len(products)):
        squares, listed = out.squares[first + at], out.prototypes[first + at]
        squares[:], listed[:] = np.inf, -1
        for prototype in range(len(lengths)):
            square = lengths[prototype] - np.float32(2) * products[at, prototype]
            top = 0 if book.tags[prototype] == tags[first + at] else _LISTED
            place = top + _LISTED - 1
            if square < squares[place]:
                while place > top and square < squares[place - 1]:
                    squares[place], listed[place] = squares[place - 1], listed[place - 1]
                    place -= 1
                squares[place], listed[place] = square, prototype


def _squared_lengths(points: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", points, points))


def _shortlists(book: Codebook, points: Array, corpus: Corpus) -> _Shortlists:
    shape = len(points), 2 * _LISTED
    lists = _Shortlists(np.empty(shape, np.int32), np.empty(shape, np.float32))
    multiply, lengths = Multiplier(book.points), _squared_lengths(book.points)

    def work(start: int, stop: int) -> None:
        _list_nearest(multiply(points[start:stop]), lengths, book, corpus.tags, start, lists)
        lists.squares[start:stop] += _squared_lengths(points[start:stop])[:, None]

    row_ns, most = len(lengths) * (1 + points.shape[1] / 50), max(64, _TABLE_CELLS // len(lengths))
    in_blocks(work, len(points), row_ns, corpus.options.n_jobs, at_most=most)
    return lists


def _padded_points(frame: Coordinates, rows: Array) -> Array:
    width = frame.of(rows[:1]).shape[1]
    points = aligned_zeros((len(rows), round_up(width, LANES)), np.float32)
    for block in row_blocks(rows):
        points[block, :width] = frame.of(rows[block])
    return points


def _visits(corpus: Corpus, random: np.random.Generator) -> Array:
    """One pass's rows. A heavy row comes more often, since a longer step could overshoot."""
    count = len(corpus)
    if corpus.weights is None:
        return random.permutation(count)
    reached = np.cumsum(corpus.weights)
    marks = (np.arange(count) + random.random()) / count * reached[-1]
    return random.permutation(np.searchsorted(reached[:-1], marks, side="right"))


def _study(book: Codebook, points: Array, corpus: Corpus, course: Course, seed: int) -> Array:
    """The prototypes after the pass that left the fewest rows wrong; the latest of equals.

    How long a step can be depends on how noisy the rows are. So a pass that leaves more of them
    wrong than at the start is undone, and the rate is halved.
    """
    random, weights = np.random.default_rng(seed), row_weights(corpus)
    lists = _shortlists(book, points, corpus)
    relative = lists.relative_distances()
    steepness = _STEEPNESS / max(float(np.median(np.abs(relative))), 1e-3)
    at_first = fewest = weights[relative >= 0].sum()
    best, first_rate = book.points.copy(), course.rate
    with progress.step("Moving prototypes", course.epochs) as report:
        for epoch in range(course.epochs):
            fall = 0.0 if course.variant == OLVQ1 else first_rate / course.epochs
            rate, before = first_rate - epoch * fall, book.points.copy()
            lesson = Lesson(course.variant, rate, fall, course.window, course.epsilon, steepness)
            teach(book, lesson, points, corpus.tags, _visits(corpus, random), lists.prototypes)
            wrong = np.inf
            if np.abs(book.points).max() < 1e6:  # Repulsion can run away, even to NaN.
                new_lists = _shortlists(book, points, corpus)
                wrong = weights[new_lists.relative_distances() >= 0].sum()
            if wrong > at_first:
                book.points[:], first_rate = before, first_rate / 2
                np.minimum(book.rates, first_rate, out=book.rates)
            else:
                lists = new_lists
            if wrong <= fewest:
                best, fewest = book.points.copy(), wrong
            report(epoch + 1)
    return best


def _no_worse(new: Corpus, old: Corpus, corpus: Corpus) -> bool:
    """By the engines, on the rows as given; without weights too, as a resampler gives them."""
    bare = [alike(corpus, prototypes.rows, prototypes.tags) for prototypes in (new, old)]
    return all(accuracy(a, corpus) >= accuracy(b, corpus) for a, b in ((new, old), bare))


def lvq(corpus: Corpus, start: Reduction, course: Course, seed: int) -> Reduction:
    """The prototypes of `start`, moved; or unmoved, if that would get more of the rows wrong."""
    frame, rows, tags = Coordinates(corpus), start.corpus.rows, start.corpus.tags
    if (tags == tags[0]).all():
        return start
    before = _padded_points(frame, rows)
    book = Codebook(before.copy(), tags, np.full(len(tags), course.rate), frame.angular)
    after = _study(book, _padded_points(frame, corpus.rows), corpus, course, seed)
    shifts = np.subtract(after, before, dtype=np.float64)[:, : frame.of(rows[:1]).shape[1]]
    moved = frozen(frame.moved(rows, shifts))
    prototypes = alike(corpus, moved, tags)
    stand_ins = list_nearest(prototypes, corpus.rows, 1, tags=corpus.tags, only=True)[1][:, 0]
    reduced = alike(corpus, moved, tags, inherited_weights(corpus, stand_ins, len(tags)))
    if not _no_worse(reduced, start.corpus, corpus):
        return start
    return Reduction(reduced, start.sources, stand_ins)
