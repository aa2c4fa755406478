"""A first look at a few points, which says whether cells or axes deserve a closer one."""

from typing import NamedTuple

import numpy as np

from tonari.runtime.arrays import spread_sample
from tonari.search.scan.frame import Frame
from tonari.search.scan.products import Multiplier

_POINTS = 128


class Survey(NamedTuple):
    rank: float  # About how many directions the points fill: 1 / their mean squared cosine.
    nearness: float  # A typical squared distance to the nearest other point, over that to any.


def survey(frame: Frame) -> Survey:
    points = frame.rows(spread_sample(len(frame.gauge.rows), _POINTS)).values
    count, points = len(points), points - points.mean(axis=0)
    dots = Multiplier(points)(points)[:, :count].astype(np.float64)
    sizes = np.diag(dots) + 1e-30
    cosines = dots**2 / sizes / sizes[:, None]
    squares = sizes + sizes[:, None] - 2 * dots + np.diag(np.full(count, np.inf))
    nearest, size = (np.sort(values)[count // 2] for values in (squares.min(axis=1), sizes))
    return Survey(count * count / max(cosines.sum() - np.trace(cosines), 1e-30), nearest / size / 2)
