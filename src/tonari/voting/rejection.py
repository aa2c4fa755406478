"""When to say "I don't know", and why."""

from dataclasses import dataclass, fields
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from tonari.runtime.arrays import Array, Floats
from tonari.search.neighbors import TIE_TOLERANCE

# A row that fails several tests gets the first of these reasons.
REASONS = ("", "undefined", "too far", "tied vote", "weak vote", "close rival")


class Thresholds(NamedTuple):
    """A figure that ties with its threshold passes."""

    min_confidence: float | None = None
    min_margin: float | None = None
    max_distance: float | None = None
    rejects_ties: bool = False

    @property
    def active(self) -> bool:
        return self.rejects_ties or any(value is not None for value in self[:3])


class Evidence(NamedTuple):
    """What rejection reads, one value per query."""

    winners: Array  # Class codes; negative where nobody voted.
    tied: Array
    confidence: Floats
    margin: Floats  # NaN if it was not asked for.
    distance: Floats  # To the nearest row.
    undefined: Array


def margins(own: Floats, rival: Floats) -> Floats:
    """(b − a) / (b + a): 0 if the two tie, and ±1 if just one is infinite."""
    low, high = np.minimum(own, rival), np.maximum(own, rival)
    with np.errstate(invalid="ignore"):
        size = np.where(high == np.inf, 1.0, (high - low) / (high + low))
    return np.where(low >= high * (1 - TIE_TOLERANCE), 0.0, np.where(own < rival, size, -size))


def judge(evidence: Evidence, thresholds: Thresholds) -> tuple[Array, Array]:
    """Each query's position in REASONS, and whether it is rejected.

    An undefined query always gets its reason, but is rejected only if some rejection is on.
    """
    confidence, margin, distance, ties = thresholds
    silent = evidence.winners < 0
    failures = [
        evidence.undefined,
        silent | (distance is not None and evidence.distance * (1 - TIE_TOLERANCE) > distance),
        evidence.tied & ties,
        confidence is not None and evidence.confidence < confidence * (1 - TIE_TOLERANCE),
        margin is not None and evidence.margin < margin - TIE_TOLERANCE,
    ]
    reasons = np.select(np.broadcast_arrays(*failures), range(1, len(REASONS)), 0)
    return reasons, (reasons > 0) & (silent | thresholds.active)


def marked(labels: Array, where: Array, mark: Any) -> Array:
    """The labels with a mark in some places, in a type that holds both. Numbers stay numbers."""
    if not where.any():
        return labels
    kind, mark_kind = labels.dtype.kind, np.asarray(mark).dtype.kind
    common = np.dtype(object)
    if kind == mark_kind or (kind in "iuf" and mark_kind in "iu"):
        common = np.result_type(labels, np.asarray(mark))
    labels = labels.astype(object if common.kind == "f" and kind != "f" else common)
    labels[where] = mark
    return labels


@dataclass(frozen=True)
class Decision:
    """What the classifier made of each query.

    Attributes
    ----------
    labels : the predictions, with `reject_label` where rejected.
    rejected : whether the row was rejected.
    reasons : "undefined", "too far", "tied vote", "weak vote", "close rival", or "" for none.
    confidence : the winner's share of the vote.
    margin : (b − a) / (b + a), for the winner's nearest row at a and any other class's at b.
    tied : whether the answer rested on a tied vote.
    distance : the distance to the nearest training row.
    """

    labels: Array
    rejected: Array
    reasons: Array
    confidence: Floats
    margin: Floats
    tied: Array
    distance: Floats

    def __len__(self) -> int:
        return len(self.labels)

    def to_frame(self) -> Any:
        """One row per query, as a pandas data frame if pandas is installed, else a Polars one."""
        columns = {field.name: getattr(self, field.name) for field in fields(self)}
        if find_spec("pandas"):
            return import_module("pandas").DataFrame(columns)
        lists = {name: values.tolist() for name, values in columns.items()}
        return import_module("polars").DataFrame(lists, strict=False)
