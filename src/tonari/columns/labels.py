"""Labels as codes into their sorted classes, and the weights of rows."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from tonari.columns.matrices import as_array, is_sparse
from tonari.columns.schema import is_missing
from tonari.runtime.arrays import Array, Floats, frozen
from tonari.runtime.compiler import kernel

# Fewer labels than this are looked up one by one sooner than a kernel is loaded.
_MANY_LABELS = 8192


def _with_shared_text(y: Any) -> Any:
    """A long series of text by way of its distinct values: NumPy would make a string per row."""
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(y, pandas.Series) and y.dtype.kind == "O" and len(y) >= _MANY_LABELS:
        codes, names = y.factorize(use_na_sentinel=False)
        return np.asarray(names)[codes]
    if not (polars and isinstance(y, polars.Series) and len(y) >= _MANY_LABELS):
        return y
    if y.has_nulls() or y.dtype not in (polars.String, polars.Categorical, polars.Enum):
        return y
    names = y.unique().cast(polars.String)
    return np.asarray(names).take(y.cast(polars.Enum(names)).to_physical().to_numpy())


def as_labels(y: Any, rows: int) -> Array:
    """y as an array with one column per output."""
    if y is None:
        raise ValueError("A classifier requires y to be passed, but the target y is None.")
    labels = y.toarray() if is_sparse(y) else as_array(_with_shared_text(y))
    if labels.dtype == object and isinstance(y, list | tuple):
        kinds = set(map(type, labels.flat))
        labels = labels.astype(str) if all(issubclass(kind, str) for kind in kinds) else labels
    if labels.ndim not in (1, 2) or not all(labels.shape[1:]):
        raise ValueError(
            f"y must hold a label, or one per output, for each row: got {labels.shape}."
        )
    if len(labels) != rows:
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: X has {rows} rows and "
            f"y has {len(labels)} labels."
        )
    return labels.reshape(rows, -1)


def join_labels(first: Array, second: Array) -> Array:
    """Labels end to end, in a type that changes none of them."""
    kinds = {first.dtype.kind, second.dtype.kind}
    rounds = kinds == {"i", "u"} and np.result_type(first, second).kind == "f"
    alike = len(kinds) == 1 or (kinds <= set("biuf") and not rounds)
    return np.concatenate([first, second], dtype=None if alike else object)


def with_declared(labels: Array, classes: Any) -> Array:
    """The labels, then any classes that the caller says will come: a list for each output."""
    if classes is None:
        return labels
    lists = [classes] if labels.shape[1] == 1 else list(classes)
    if len(lists) != labels.shape[1]:
        raise ValueError(f"classes needs a list for each of the {labels.shape[1]} outputs.")
    longest = max(map(len, lists))
    declared = np.empty((longest, len(lists)), object)
    for output, names in enumerate(lists):
        declared[:, output] = np.resize(as_labels(names, len(names)), longest)
    with suppress(ValueError, TypeError, OverflowError):  # The labels' own type, if it fits.
        if ((cast := declared.astype(labels.dtype.type)) == declared).all():
            declared = cast
    return join_labels(labels, declared)


def _encode_integers(labels: Array) -> tuple[Array, Array]:
    """By counting where the range allows: a sort would cost as much as a search."""
    low, high = int(labels.min()), int(labels.max())
    if high - low > 4 * len(labels) + 1024 or high >= 1 << 62:
        return np.unique(labels, return_inverse=True)
    offsets = labels.astype(np.intp, copy=False)
    offsets = offsets - low if low else offsets
    seen = np.zeros(high - low + 1, bool)
    seen[offsets] = True
    codes = np.cumsum(seen, dtype=np.int32) - 1
    return (np.flatnonzero(seen) + low).astype(labels.dtype), codes.take(offsets)


def _refuse_missing(labels: Iterable[Any]) -> None:
    if any(map(is_missing, labels)):
        raise ValueError("Input y contains NaN or None: every training row needs a label.")


def _encode_objects(labels: Array) -> tuple[Array, Array]:
    cells = labels.tolist()
    distinct = set(cells)
    _refuse_missing(distinct)
    _refuse_continuous(np.array([label for label in distinct if isinstance(label, float)]))
    try:
        classes = sorted(distinct)
    except TypeError:
        kinds = " and ".join(sorted({type(label).__name__ for label in distinct}))
        raise ValueError(f"Unknown label type: y mixes {kinds}, which have no order.") from None
    position = {label: code for code, label in enumerate(classes)}
    codes = np.fromiter(map(position.__getitem__, cells), np.int32, len(cells))
    return np.fromiter(classes, labels.dtype, len(classes)), codes


@kernel
def _number_repeats(words: Array, recent: Array, numbers: Array, firsts: Array) -> int:
    """Give rows one number only if they are equal. Rows that share a slot may get several."""
    count = 0
    for row in range(len(words)):
        code = np.uint64(0)
        for word in range(words.shape[1]):
            code = code * np.uint64(33) + np.uint64(words[row, word])
        slot = (code * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(48)
        same = recent[slot] >= 0
        first = firsts[recent[slot]] if same else row
        for word in range(words.shape[1]):
            same &= words[row, word] == words[first, word]
        if not same:
            recent[slot], firsts[count], count = count, row, count + 1
        numbers[row] = recent[slot]
    return count


def _encode_repeated(labels: Array) -> tuple[Array, Array]:
    """Labels with the same bytes, be they characters or an address, are looked up only once."""
    labels = np.ascontiguousarray(labels)
    words = frozen(np.frombuffer(labels.data, np.uint32).reshape(len(labels), -1))
    numbers, firsts = np.empty(len(labels), np.int32), np.empty(len(labels), np.int64)
    count = _number_repeats(words, np.full(1 << 16, -1), numbers, firsts)
    classes, codes = _encode_objects(labels[firsts[:count]])
    return classes, codes[numbers]


def _refuse_continuous(values: Array) -> None:
    if not np.isfinite(values).all():
        raise ValueError("Input y contains NaN or infinity: every training row needs a label.")
    if (values != np.rint(values)).any():
        raise ValueError(
            "Unknown label type: continuous. y holds fractions, as a regression target does; if "
            "they do name classes, pass them as text."
        )


def encode_labels(labels: Array) -> tuple[Array, Array]:
    """The sorted classes of one output, and each label's position among them."""
    kind = labels.dtype.kind
    if kind == "c":
        raise ValueError("Complex data not supported as labels.")
    if kind == "f":
        _refuse_continuous(labels)
    if kind in "biu" or (kind == "f" and float(np.abs(labels).max()) < 2.0**53):
        classes, codes = _encode_integers(labels)
    elif kind in "OU" and len(labels) >= _MANY_LABELS:
        classes, codes = _encode_repeated(labels)
    elif kind in "OUS":
        classes, codes = _encode_objects(labels)
    else:
        classes, codes = np.unique(labels, return_inverse=True)
        _refuse_missing(classes.tolist())
    return classes, codes.astype(np.int32, copy=False)


def as_weights(sample_weight: Any, rows: int) -> Floats | None:
    """A checked copy of the rows' weights, or None if each counts once."""
    if sample_weight is None:
        return None
    weights = np.array(as_array(sample_weight), np.float64)
    weights = np.full(rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {rows} rows.")
    if not (weights.min() >= 0 and weights.max() <= 1e100):
        raise ValueError("sample_weight counts copies of a row: it must lie between 0 and 1e100.")
    return None if (weights == 1).all() else weights


def scoring_weights(sample_weight: Any, rows: int) -> Floats | None:
    """Weights to average a score by."""
    weights = as_weights(sample_weight, rows)
    if weights is not None and not weights.any():
        raise ValueError("Every sample_weight is zero, so there is nothing to score.")
    return weights
