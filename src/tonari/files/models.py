"""Model files: the training rows, what was learned from them and the settings. No code, no index.

A checksum shows accidents, but anyone can write a file with a right one. Kernels check no bounds,
so everything loaded is checked here as if a stranger had written it.
"""

import json
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np

from tonari.columns.labels import as_weights
from tonari.columns.matrices import check_values, is_sparse, row_blocks
from tonari.columns.schema import Schema
from tonari.files.atomic import StrPath
from tonari.files.container import ModelFileError, damaged, read_container, write_container
from tonari.files.tables import CATEGORY, NUMBER, Layout
from tonari.files.tables.limits import check_width
from tonari.files.tables.names import unique_names
from tonari.files.values import pack, unpack
from tonari.metrics.metric import Metric, Statistics
from tonari.model import Model, Settings, assemble, reassembled
from tonari.model.targets import Targets
from tonari.reduction.recipes import as_plain_data
from tonari.runtime.arrays import Array, Matrix, frozen

# Threads and devices belong to a machine, and change no answer.
SAVED_SETTINGS = tuple(f.name for f in fields(Settings) if f.name not in ("n_jobs", "device"))
_ROW_TYPES = ("f4", "f8", "i1", "i2", "i4", "u1", "u2", "u4")
_Tensors = dict[str, Array]


class SavedModel(NamedTuple):
    """A model and, if it was fitted on a file, that file's layout and the numbers of its rows."""

    model: Model
    layout: Layout | None = None
    row_numbers: Array | None = None

    def table_layout(self) -> Layout:
        """How to read a table for this model, wherever it was fitted."""
        if self.layout is not None:
            return self.layout
        schema = self.model.schema
        check_width(schema.width)
        kinds = [CATEGORY if at in schema.categories else NUMBER for at in range(schema.width)]
        return Layout.of(kinds, schema.names and unique_names(schema.names))


def save_model(
    model: Model, path: StrPath, layout: Layout | None = None, row_numbers: Array | None = None
) -> None:
    """Write the model whole or not at all. The last two arguments are as in `SavedModel`."""
    corpus, schema = model.corpus, model.schema
    rows = corpus.rows
    parts = ("data", "indices", "indptr") if is_sparse(rows) else ()
    arrays = {
        **({f"rows.{part}": getattr(rows, part) for part in parts} or {"rows": rows}),
        "tags": corpus.tags,
        "codes": model.targets.codes.astype(np.int32),
        "weights": corpus.weights,
        "sources": None if model.sources is None else model.sources.astype(np.int64),
        "row_numbers": None if row_numbers is None else row_numbers.astype(np.uint32),
        **{f"learned.{name}": values for name, values in corpus.space.statistics.items()},
    }
    tensors = {name: array for name, array in arrays.items() if array is not None}

    def packed(name: str, value: Any) -> Any:
        try:
            return pack(value, tensors)
        except TypeError as error:
            raise ModelFileError(
                f"The model cannot be saved: `{name}` holds {error}, and a model file holds only "
                "plain data, never code. Use pickle, if you trust whoever can write the file."
            ) from None

    settings = {name: getattr(model.settings, name) for name in SAVED_SETTINGS}
    settings["reduce"] = as_plain_data(settings["reduce"])
    if not isinstance(settings["random_state"], int | None):
        settings["random_state"] = model.seed
    description = {
        "settings": {name: packed(name, value) for name, value in settings.items()},
        "seed": model.seed,
        "width": schema.width,
        "names": schema.names,
        "categories": sorted(schema.categories.items()),
        "classes": packed("classes_", list(model.targets.classes)),
        "layout": None if layout is None else layout.to_dict(),
    }
    write_container(path, description, tensors)


def load_model(path: StrPath, n_jobs: int | None = None, device: Any = None) -> SavedModel:
    """Read a model file. Raises `ModelFileError` if it is damaged, newer, or something else."""
    text, tensors = read_container(path)
    try:
        saved = _rebuild(json.loads(text), tensors)
    except ValueError as error:
        raise damaged(path, error) from None
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError):
        raise damaged(path, "what it holds does not describe a model.") from None
    if n_jobs is None and device is None:
        return saved
    return saved._replace(model=reassembled(saved.model, n_jobs=n_jobs, device=device))


def _require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(f"{what} cannot be right.")


def _tensor(tensors: _Tensors, name: str, types: tuple[str, ...], *shape: int | None) -> Array:
    """A tensor of one of these types and of this shape, in which None is any extent."""
    array = tensors[name]
    fits = len(shape) == array.ndim and all(
        wanted in (None, extent) for wanted, extent in zip(shape, array.shape, strict=True)
    )
    _require(fits and array.dtype in map(np.dtype, types), f"the shape or type of {name!r}")
    return np.require(array, requirements=["C", "A"])


def _all_below(indices: Array, end: int) -> bool:
    return not indices.size or bool(indices.min() >= 0 and indices.max() < end)


def _texts(stored: Any, what: str) -> tuple[str, ...]:
    _require(isinstance(stored, list) and all(isinstance(text, str) for text in stored), what)
    return tuple(stored)


def _rebuild(description: dict[str, Any], tensors: _Tensors) -> SavedModel:
    stored, seed = description["settings"], description["seed"]
    _require(set(stored) <= set(SAVED_SETTINGS) and type(seed) is int, "the settings")
    settings = Settings(**{name: unpack(value, tensors) for name, value in stored.items()})
    schema, targets = _schema(description), _targets(description, tensors)
    tags = _tensor(tensors, "tags", ("i4",), None)
    count = len(tags)
    _require(count and _all_below(tags, targets.codes.shape[1]), "a row's class")
    weights = sources = None
    if "weights" in tensors:
        weights = as_weights(_tensor(tensors, "weights", ("f8",), count), count)
        _require(weights is None or weights.any(), "the rows' weights")
    if "sources" in tensors:
        sources = _tensor(tensors, "sources", ("i8",), count)
        _require(sources.min() >= -1, "a row's source")
    read_rows = _dense_rows if "rows" in tensors else _sparse_rows
    rows = read_rows(tensors, count, schema, settings.distance)
    if settings.distance.allows_text:
        schema = replace(schema, empty=Schema.learn(rows, allow_text=True)[0].empty)
    learned = _statistics(tensors, schema.width, settings.distance)
    model = assemble(
        settings,
        schema,
        targets,
        rows,
        tags,
        weights,
        statistics=learned,
        seed=seed,
        sources=sources,
    )
    numbers = None
    if "row_numbers" in tensors:
        numbers = _tensor(tensors, "row_numbers", ("u4",), count if sources is None else None)
        _require(sources is None or sources.max() < len(numbers), "a row's source")
    return SavedModel(model, _layout(description["layout"], schema), numbers)


def _schema(description: dict[str, Any]) -> Schema:
    width, names = description["width"], description["names"]
    _require(type(width) is int and 0 < width < 2**31, "the number of columns")
    _require(names is None or len(_texts(names, "the columns' names")) == width, "the columns")
    categories = {}
    for column, values in description["categories"]:
        _require(type(column) is int and 0 <= column < width, "a column of categories")
        categories[column] = _texts(values, "a column's categories")
        _require(len(set(values)) == len(values), "a column's categories")
    return Schema(width, None if names is None else tuple(names), categories)


def _targets(description: dict[str, Any], tensors: _Tensors) -> Targets:
    classes = tuple(unpack(description["classes"], tensors))
    codes = _tensor(tensors, "codes", ("i4",), len(classes), None)
    _require(codes.size, "the classes")
    for labels, own in zip(classes, codes, strict=True):
        _require(isinstance(labels, np.ndarray) and labels.ndim == 1, "the classes")
        _require(len(set(labels.tolist())) == len(labels), "a repeated class")
        _require(_all_below(own, len(labels)), "a class's code")
    if len(classes) == 1:  # Then a row's tag is used as its class, without looking it up.
        _require(np.array_equal(codes[0], np.arange(len(classes[0]))), "a class's code")
    return Targets(classes, codes)


def _dense_rows(tensors: _Tensors, count: int, schema: Schema, metric: Metric) -> Matrix:
    rows = _tensor(tensors, "rows", _ROW_TYPES, count, schema.width)
    for block in row_blocks(rows):
        check_values(rows[block], metric.allows_missing)
    for column, categories in schema.categories.items():
        codes = rows[~np.isnan(rows[:, column]), column]
        _require(_all_below(codes, len(categories)) and not (codes % 1).any(), "a category's code")
    return frozen(rows)


def _sparse_rows(tensors: _Tensors, count: int, schema: Schema, metric: Metric) -> Matrix:
    from scipy.sparse import csr_array

    values = _tensor(tensors, "rows.data", ("f8",), None)
    columns = _tensor(tensors, "rows.indices", ("i4", "i8"), len(values))
    starts = _tensor(tensors, "rows.indptr", ("i4", "i8"), count + 1)
    # SciPy's own check trusts the starts of a matrix whose last start is 0.
    in_order = starts[0] == 0 and starts[-1] == len(values) and (starts[:-1] <= starts[1:]).all()
    _require(in_order and _all_below(columns, schema.width), "the index of the sparse rows")
    check_values(values, metric.allows_missing)
    rows = csr_array((values, columns, starts), shape=(count, schema.width))
    _require(rows.has_canonical_format and not schema.categories, "the sparse rows' columns")
    return rows


def _statistics(tensors: _Tensors, width: int, metric: Metric) -> Statistics:
    learned = {}
    for name in metric.learned_names():
        shape = (width, width) if name == "covariance" else (width,)
        values = learned[name] = _tensor(tensors, f"learned.{name}", ("f8",), *shape)
        least = {"spread": 1e-150, "range": 1e-150, "variance": 0, "gap_charge": 0}.get(name)
        sound = np.isfinite(values).all() and (least is None or values.min() >= least)
        _require(sound, f"the columns' {name}")
    return learned


def _layout(stored: Any, schema: Schema) -> Layout | None:
    if stored is None:
        return None
    layout = Layout.from_dict(stored)
    _require(len(layout.features) == schema.width, "the table's layout")
    return layout
