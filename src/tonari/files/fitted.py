"""What a table's text becomes in a model: labels in their order, and of a fitting type."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from tonari.files.models import SavedModel
from tonari.files.tables import Table
from tonari.model import Model, Queries
from tonari.model.targets import Targets
from tonari.runtime.arrays import Array

# Whole numbers that print as they were typed: not 01, +1 or -0.
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


class _Label(str):
    """Text that sorts in its table's order, so that a model puts the class 9 before 10."""

    rank: int

    def __lt__(self, other: Any) -> bool:
        return self.rank < other.rank if isinstance(other, _Label) else str(self) < other


def labels_of(table: Table) -> Array:
    """The table's labels, to fit on. The model's classes will be in the order of its `classes`."""
    classes = np.fromiter(map(_Label, table.classes), object)
    for rank, label in enumerate(classes):
        label.rank = rank
    return classes.take(table.labels.cast(pl.Enum(table.classes)).to_physical().to_numpy())


def as_saved(model: Model, table: Table) -> SavedModel:
    """The model of a table as Python would have fitted it: whole-number labels become integers."""
    model.request(Queries(None), model.rules)  # Refuses a k above the number of rows.
    if not table.layout.named:
        model = replace(model, schema=replace(model.schema, names=None))
    labels, settings = model.classes.tolist(), model.settings
    if all(map(_INTEGER.fullmatch, labels)):
        weights, mark = settings.class_weight, settings.reject_label
        if isinstance(weights, dict):
            weights = {int(label): weight for label, weight in weights.items()}
        mark = int(mark) if mark and _INTEGER.fullmatch(mark) else mark
        model = replace(
            model,
            targets=Targets.single(np.array(list(map(int, labels)))),
            settings=replace(settings, class_weight=weights, reject_label=mark),
        )
    return SavedModel(model, table.layout, table.rows)


def has_gaps(table: Table) -> bool:
    """Whether any number is missing."""
    return any(column.dtype.is_float() and column.is_nan().any() for column in table.features)
