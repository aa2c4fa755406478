"""The two axes that a model is drawn on, and the classifier that answers for each point of them.

A model of two columns answers for itself. A wider one is fitted again on the plane, with its own
voting rule. A slice through the full model would be no substitute: the rows lie off the slice, so
its regions would have little to do with the points drawn over them.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from tonari.columns.matrices import dense_floats
from tonari.columns.schema import Schema
from tonari.model import Model, Queries, assemble
from tonari.plot.components import principal_plane
from tonari.plot.style import name, reading_order
from tonari.runtime.arrays import Array, Floats, Matrix, frozen
from tonari.selection.display import percent
from tonari.voting.rejection import judge

REJECTED = -1
_MARGIN = 0.06
_NAMES_LISTED = 4

Columns = Sequence[int | str] | None


class Frame(NamedTuple):
    """The corners of the rectangle that is drawn."""

    low: Floats
    high: Floats

    @property
    def size(self) -> Floats:
        return self.high - self.low

    def holds(self, points: Floats) -> Array:
        return np.asarray(((self.low <= points) & (points <= self.high)).all(axis=1))

    def grid(self, resolution: int) -> Floats:
        """Points of shape (resolution², 2), row by row from the bottom, the edges included."""
        if not isinstance(resolution, Integral) or not 2 <= resolution <= 4000:
            raise ValueError(f"resolution is {resolution!r}; it must be from 2 to 4,000.")
        xs, ys = np.linspace(self.low, self.high, resolution).T
        return np.column_stack([np.tile(xs, resolution), np.repeat(ys, resolution)])


@dataclass(frozen=True, eq=False)
class Plane:
    source: Model
    project: Callable[[Matrix], Floats]  # From the source's encoded rows to (x, y).
    titles: tuple[str, ...]
    columns: tuple[int, ...] = ()  # Empty for principal components.
    omission: str = ""  # Empty when the plane holds every column.
    euclidean: bool = False  # Whether `model` must be, whatever the source's metric.

    @property
    def refits(self) -> bool:
        return bool(self.omission) or self.euclidean

    @cached_property
    def points(self) -> Floats:
        """Of every training row; NaN where a cell is missing."""
        return self.project(self.source.corpus.rows)

    @cached_property
    def shown(self) -> Array:
        """The training rows that have a place and some weight."""
        weights, placed = self.source.corpus.weights, ~np.isnan(self.points).any(axis=1)
        return np.flatnonzero(placed if weights is None else placed & (weights > 0))

    @property
    def obstacle(self) -> str:
        """Why there is no `model`, if there is none."""
        if not len(self.shown):
            return f"No row has both {self.titles[0]} and {self.titles[1]}."
        if self.omission and self.source.settings.radius is not None and not self._comparable:
            return "This radius has no meaning on a plane: fit the model on two columns."
        return ""

    @property
    def _comparable(self) -> bool:
        """Whether the plane's distance is the source's own norm, with fewer terms."""
        metric = self.source.settings.distance
        return metric.name in ("minkowski", "seuclidean") and bool(self.columns or metric.p == 2)

    @cached_property
    def categories(self) -> dict[int, tuple[str, ...]]:
        """By axis, in the order in which they stand along it."""
        known = self.source.schema.categories
        return {
            axis: tuple(known[self.columns[axis]][code] for code in codes)
            for axis, codes in _category_orders(self.source, self.columns).items()
        }

    @cached_property
    def model(self) -> Model:
        """The classifier of the plane. `queries` gives it points."""
        if not self.refits:
            return self.source
        source, corpus, metric = self.source, self.source.corpus, self.source.settings.distance
        factors = corpus.space.factors[list(self.columns)] if self.columns else np.ones(2)
        scaled = metric.scale is not None or (factors != 1).any()
        with np.errstate(divide="ignore"):
            statistics = {"centre": np.zeros(2), "spread": 1 / factors}
        p = (
            (1 if metric.name == "gower" else metric.p)
            if self.columns and not self.euclidean
            else 2
        )
        settings = replace(
            source.settings,
            metric="gower" if self.categories else "minkowski",
            p=p,
            metric_params=None,
            scale="standard" if scaled else None,
            max_distance=source.settings.max_distance if self._comparable else None,
            algorithm="auto",
            device=None,
        )
        return assemble(
            settings,
            Schema(2, None, self.categories),
            source.targets,
            frozen(self.points[self.shown]),
            corpus.tags[self.shown],
            None if corpus.weights is None else corpus.weights[self.shown],
            statistics=None if self.categories else statistics,
            seed=source.seed,
        )

    def at(self, k: int) -> "Plane":
        """The same plane for another k. It shares this one's points and index."""
        other = replace(self, source=self.source.changed(n_neighbors=k))
        vars(other).update(points=self.points, model=self.model.changed(n_neighbors=k))
        return other

    @property
    def order(self) -> list[int]:
        """The column of `model` that each axis shows."""
        return [0, 1] if self.refits else list(self.columns)

    def queries(self, points: Floats) -> Queries:
        rows = points.take(self.order, axis=1)
        for axis, codes in _category_orders(self.source, self.columns).items():
            places = np.rint(points[:, axis])
            rows[:, self.order[axis]] = places if self.refits else _renumbered(places, codes)
        return Queries(rows)

    def classify(self, points: Floats) -> Array:
        return answers(self.model, self.queries(points))

    def notes(self, refitted: str = "") -> list[str]:
        """What the picture leaves out. `refitted` names what `model` drew in the source's place."""
        notes = [self.omission] * bool(self.omission)
        if self.omission and refitted:
            notes.append(f"{refitted} come from the same rule fitted on this plane alone.")
        if self.euclidean:
            notes.append("Distance here is Euclidean, on the columns as the model scales them.")
        if gaps := int(np.isnan(self.points).any(axis=1).sum()):
            notes.append(f"Rows not drawn for a missing cell: {gaps:,}.")
        return notes

    def frame(self, limits: Any, *more: Floats) -> Frame:
        """The given ((left, right), (bottom, top)), or else room for the rows and more points."""
        if self.obstacle:
            raise ValueError(self.obstacle)
        if limits is not None:
            ends = np.array(limits, np.float64)
            if ends.shape != (2, 2) or not (np.isfinite(ends).all() and (np.diff(ends) > 0).all()):
                raise ValueError(f"limits is {limits!r}; give ((left, right), (bottom, top)).")
            return Frame(*ends.T)
        points = np.concatenate([self.points[self.shown], *more])
        low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
        size = high - low
        # An axis without extent, or with only rounding for one, borrows the other's.
        flat = size <= (0 if self.columns else 1e-9 * size.max())
        room = np.where(flat, np.maximum(size.max() / 3 or 1, 1e-6 * np.abs(low)), _MARGIN * size)
        low, high = low - room, high + room
        if not self.columns:  # Components share a unit, so pad the frame instead of stretching it.
            padding = np.maximum(0.55 * (high - low)[0] - (high - low), 0) / 2
            low, high = low - padding, high + padding
        for axis, known in self.categories.items():
            low[axis], high[axis] = -0.499, len(known) - 0.501
        if self.source.settings.metric == "haversine":
            edge = np.array([math.pi / 2, math.tau])[self.order]
            low, high = np.maximum(low, -edge), np.minimum(high, edge)
        return Frame(low, high)

    @cached_property
    def stretch(self) -> Floats | None:
        """A matrix that takes points to where `model`'s distance is Euclidean, if there is one."""
        space = self.model.corpus.space
        if space.metric.name not in ("minkowski", "seuclidean", "mahalanobis"):
            return None
        matrix = np.diag(space.factors) @ (
            np.eye(2) if space.whitening is None else space.whitening
        )
        usable = space.metric.p == 2 and matrix.shape == (2, 2) and space.factors.all()
        return matrix[self.order] if usable else None


def _category_orders(model: Model, columns: Sequence[int]) -> dict[int, Array]:
    """For each axis of categories, the code of the one at each place."""
    known = model.schema.categories
    return {axis: np.array(reading_order(known[j])) for axis, j in enumerate(columns) if j in known}


def _renumbered(values: Floats, numbers: Array) -> Floats:
    """A gap, or a category that training never saw, keeps its value."""
    values, inside = values.copy(), (values >= 0) & (values < len(numbers))
    values[inside] = numbers[values[inside].astype(np.intp)]
    return values


def _projected(model: Model, columns: Sequence[int], rows: Matrix) -> Floats:
    points = dense_floats(rows[:, list(columns)])
    for axis, codes in _category_orders(model, columns).items():
        points[:, axis] = _renumbered(points[:, axis], np.argsort(codes))
    return points


def answers(model: Model, queries: Queries) -> Array:
    """The code of the class that `predict` gives each query, or REJECTED."""
    thresholds = model.settings.thresholds
    if not thresholds.active:
        return model.poll(queries)[0].winners[:, -1]  # Where nobody votes, this is negative too.
    evidence = model.evidence(queries, with_margin=False)
    return np.where(judge(evidence, thresholds)[1], REJECTED, evidence.winners)


def column_title(model: Model, column: int) -> str:
    return name(model.schema.names[column], 40) if model.schema.names else f"column {column}"


def _chosen(model: Model, columns: Sequence[int | str]) -> tuple[int, ...]:
    names, width, found = model.schema.names or (), model.schema.width, []
    for column in [columns] if isinstance(columns, str) else columns:
        if isinstance(column, Integral) and 0 <= int(column) < width:
            found.append(int(column))
        elif column in names:
            found.append(names.index(column))
        else:
            known = ", ".join(map(repr, names[:20])) or f"numbered 0 to {width - 1}"
            more = ", …" * (len(names) > 20)
            raise ValueError(f"The model has no column {column!r}; its columns are {known}{more}.")
    if len(found) != 2 or found[0] == found[1]:
        raise ValueError(f"columns is {columns!r}; it must name two different columns.")
    return tuple(found)


def has_plane(model: Model) -> bool:
    return model.schema.width > 1 and model.settings.metric != "precomputed"


def plane_of(model: Model, columns: Columns = None, rows: Matrix = None) -> Plane:
    """The named columns, or the only two, or the principal plane of `rows` (the model's own)."""
    width = model.schema.width
    if not has_plane(model):
        have = "has only one" if width == 1 else "has only precomputed distances"
        raise ValueError(f"This picture needs two columns, but the model {have}.")
    if columns is None and width > 2:
        project, shares = principal_plane(model, model.corpus.rows if rows is None else rows)
        titles = tuple(
            f"PC{i + 1} ({percent(share)} of variance)" for i, share in enumerate(shares)
        )
        scaled = " scaled" * bool((model.corpus.space.factors != 1).any())
        lost = f"leaves out {percent(max(0, round(1 - shares.sum(), 9)))} of their variance"
        return Plane(model, project, titles, (), f"PCA plane of {width:,}{scaled} columns; {lost}.")
    # On a map, longitude runs across.
    default = (1, 0) if model.settings.metric == "haversine" else (0, 1)
    pair = default if columns is None else _chosen(model, columns)
    others = [j for j in range(min(width, _NAMES_LISTED + 2)) if j not in pair][:_NAMES_LISTED]
    listed = ", ".join(column_title(model, j) for j in others)
    more = f" and {width - 2 - len(others):,} more" * (width - 2 > len(others))
    return Plane(
        model,
        partial(_projected, model, pair),
        tuple(column_title(model, j) for j in pair),
        pair,
        f"Two of {width:,} columns; leaves out {listed}{more}." if others else "",
    )
