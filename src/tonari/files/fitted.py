"""Between a table and a model: labels in their order and of a fitting type, groups, kept rows."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from tonari.files.models import SavedModel
from tonari.files.tables import Table
from tonari.model import Model, Queries, Settings
from tonari.model.targets import Targets
from tonari.runtime.arrays import Array

# Whole numbers that print as they were typed: not 01, +1 or -0.
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


class _Label(str):
    """Text that sorts in its table's order, so that a model puts the class 9 before 10."""

    rank: int

    def __lt__(self, other: Any) -> bool:
        return self.rank < other.rank if isinstance(other, _Label) else str(self) < other


def labelled(table: Table) -> tuple[pl.DataFrame, Array]:
    """The table as X and y. A model of them has its classes in the order of the table's."""
    classes = np.fromiter(map(_Label, table.classes), object)
    for rank, label in enumerate(classes):
        label.rank = rank
    codes = table.labels.cast(pl.Enum(table.classes)).to_physical().to_numpy()
    return table.features, classes.take(codes)


def weights_of(table: Table) -> Array | None:
    return None if table.weights is None else table.weights.to_numpy()


def groups_of(table: Table) -> Array | None:
    return None if table.groups is None else table.groups.rank("dense").to_numpy()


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


def extends_to_gaps(settings: Settings) -> bool:
    """Whether `nan_euclidean` gives the same distances between complete rows."""
    metric = settings.distance
    return (metric.name, metric.p) == ("minkowski", 2) and not metric.params


def for_test(settings: Settings, test: Table | None) -> Settings:
    """Settings that measure a test table's rows with gaps as `predict` would."""
    columns = () if test is None or not extends_to_gaps(settings) else test.features
    if not any(column.dtype.is_float() and column.is_nan().any() for column in columns):
        return settings
    if any(step["method"] in ("kmeans", "lvq") for step in settings.reduce or ()):
        raise ValueError(
            "The test table has missing cells, which kmeans and lvq cannot be measured on. Fill "
            "them, or use a method that picks rows, such as wilson or hart."
        )
    return replace(settings, metric="nan_euclidean", device=None)


def kept_cells(table: Table, model: Model) -> pl.DataFrame:
    """A reduced model's rows as the file has them. Averages have only features and a label."""
    assert table.cells is not None
    assert model.sources is not None
    if model.sources.min() >= 0:
        return table.cells[model.sources]
    columns = dict(zip(table.layout.features, model.corpus.rows.T, strict=True))
    target = table.labels.name
    examples = dict(zip(table.labels, range(len(table.labels)), strict=True))
    rows = np.array([examples[label] for label in model.classes])[model.corpus.tags]
    return pl.DataFrame(
        table.cells[name].gather(rows) if name == target else pl.Series(name, columns[name])
        for name in table.cells.columns
        if name == target or name in columns
    )
