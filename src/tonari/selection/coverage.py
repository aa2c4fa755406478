"""How accuracy rises as the least certain rows go unanswered, and how sure a figure is."""

from typing import Any, NamedTuple

import numpy as np

from tonari.runtime.arrays import Array, Floats
from tonari.search.neighbors import TIE_TOLERANCE


def wilson(share: Any, rows: Any, z: float) -> tuple[Any, Any]:
    """Wilson's interval for a share of so many rows. Unlike ±z errors, it has width at 100%."""
    centre = rows * share + z * z / 2
    radius = z * np.sqrt(rows * np.clip(share * (1 - share), 0, None) + z * z / 4)
    return np.clip(np.array([centre - radius, centre + radius]) / (rows + z * z), 0, 1)  # type: ignore[no-any-return]


class CoverageCurve(NamedTuple):
    """What answering only at or above each threshold would give. Thresholds fall."""

    thresholds: Floats
    coverage: Floats  # The share of all rows that is answered.
    accuracy: Floats  # On those rows.
    rows: Floats  # How many they are; under weights, how many equal rows would say as much.

    def thinned(self, points: int) -> "CoverageCurve":
        """At most so many points, about evenly spread in coverage."""
        if len(self.coverage) <= points:
            return self
        steps = np.linspace(self.coverage[0], self.coverage[-1], points)
        kept = np.unique(np.searchsorted(self.coverage, steps))
        return CoverageCurve(*(values[kept] for values in self))


def coverage_curve(
    certainty: Floats, right: Array, answerable: Array, weights: Floats | None = None
) -> CoverageCurve:
    """Rows that are not `answerable` stay unanswered at every threshold."""
    weights = np.ones(len(right)) if weights is None else weights / weights.max()
    rows = np.flatnonzero(answerable & (weights > 0))
    rows = rows[np.argsort(-certainty[rows])]
    values, held = certainty[rows], weights[rows]
    # A figure that ties with its threshold passes, so no cut can fall within a tie.
    cuts = np.flatnonzero(np.diff(values, append=-np.inf) < -2 * TIE_TOLERANCE)
    answered, hits, squares = (np.cumsum(held * by)[cuts] for by in (1, right[rows], held))
    coverage = np.minimum(answered / weights.sum(), 1)
    return CoverageCurve(values[cuts], coverage, hits / answered, answered**2 / squares)
