"""A first look at a few points, which says whether cells or axes deserve a closer one."""

import numpy as np

from tonari.runtime.arrays import Floats, spread_sample
from tonari.runtime.compiler import kernel
from tonari.search.scan.frame import Frame
from tonari.search.scan.products import Multiplier

_POINTS = 128


@kernel
def _eliminate(cosines: Floats) -> None:
    """Leave on the diagonal each direction's squared distance from the span of those before it."""
    for point in range(len(cosines)):
        for later in range(point + 1, len(cosines) if cosines[point, point] > 1e-5 else 0):
            share = cosines[later, point] / cosines[point, point]
            for other in range(len(cosines)):
                cosines[later, other] -= share * cosines[point, other]


def _middle(values: Floats) -> float:
    return float(np.sort(values)[len(values) // 2])


class Survey:
    def __init__(self, frame: Frame) -> None:
        points = frame.rows(spread_sample(len(frame.gauge.rows), _POINTS)).values
        self._dots = Multiplier(points)(points)[:, : len(points)].astype(np.float64)
        self._sizes = np.diag(self._dots) + 1e-30
        squares = self._sizes + self._sizes[:, None] - 2 * self._dots
        np.fill_diagonal(squares, np.inf)
        # A typical squared distance to the nearest other point, over that to any.
        self.nearness = _middle(squares.min(axis=1)) / _middle(self._sizes) / 2

    def residue(self) -> float:
        """The share of a typical point's square that lies outside the span of a hundred others."""
        cosines = self._dots / np.sqrt(self._sizes * self._sizes[:, None])
        _eliminate(cosines)
        return _middle(np.diag(cosines)[len(cosines) // 2 :])
