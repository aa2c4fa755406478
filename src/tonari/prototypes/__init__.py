"""Smaller, cleaner training sets.

Give a method to `KNeighborsClassifier(reduce=...)`, or call its `fit_resample(X, y)`, alone or in
an imbalanced-learn pipeline. `compare` measures several on held-out rows.
"""

from tonari.prototypes.averaging import LVQ, KMeansPrototypes
from tonari.prototypes.picking import (
    FastCondensing,
    HartCondensing,
    Multiedit,
    TomekLinks,
    WilsonEditing,
)
from tonari.reduction.outcome import ReductionWarning
from tonari.selection.reductions import Comparison, compare

__all__ = [
    "LVQ",
    "Comparison",
    "FastCondensing",
    "HartCondensing",
    "KMeansPrototypes",
    "Multiedit",
    "ReductionWarning",
    "TomekLinks",
    "WilsonEditing",
    "compare",
]
