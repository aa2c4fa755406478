"""The classes of each output, and how the tags of training rows map to them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tonari.columns.labels import encode_labels, join_labels
from tonari.runtime.arrays import Array, Floats


@dataclass(frozen=True, eq=False)
class Targets:
    """With one output a row's tag is its class code. With more, it names a combination of codes."""

    classes: tuple[Array, ...]
    codes: Array  # Shape (outputs, tags).

    @classmethod
    def single(cls, classes: Array) -> "Targets":
        return cls((classes,), np.arange(len(classes), dtype=np.int32)[None])

    @classmethod
    def learn(cls, labels: Array) -> tuple["Targets", Array]:
        """From labels of shape (rows, outputs); also each row's tag."""
        classes, codes = zip(*(encode_labels(column) for column in labels.T), strict=True)
        if len(classes) == 1:
            return cls.single(classes[0]), codes[0]
        combinations, tags = np.unique(np.stack(codes), axis=1, return_inverse=True)
        return cls(classes, np.ascontiguousarray(combinations)), tags.ravel().astype(np.int32)

    def extend(self, labels: Array) -> tuple["Targets", Array, Array]:
        """With further labels: the new targets, what each old tag becomes, and the labels' tags."""
        known = np.column_stack(
            [c[codes] for c, codes in zip(self.classes, self.codes, strict=True)]
        )
        if labels.shape[1] != known.shape[1]:
            raise ValueError(
                f"y has {labels.shape[1]} outputs, but the model has {known.shape[1]}."
            )
        targets, tags = Targets.learn(join_labels(known, labels))
        renamed, tags = tags[: len(known)], tags[len(known) :]
        if targets.codes.shape == self.codes.shape:  # Nothing is new, so classes keep their order.
            return (
                self,
                np.arange(len(known), dtype=np.int32),
                np.argsort(renamed).astype(np.int32)[tags],
            )
        return targets, renamed, tags

    def of_output(self, value: Any, output: int, name: str) -> Any:
        """With several outputs, a setting may be a list that holds one value for each."""
        if len(self.classes) == 1 or not isinstance(value, list | tuple):
            return value
        if len(value) != len(self.classes):
            raise ValueError(f"{name} needs one entry for each of the {len(self.classes)} outputs.")
        return value[output]


def _amounts(values: Any, shape: tuple[int, ...]) -> Floats | None:
    """None unless these are numbers of this shape, small enough to multiply votes by."""
    try:
        amounts = np.array(values, np.float64, order="C")
    except (TypeError, ValueError):
        return None
    usable = amounts.shape == shape and amounts.min() >= 0 and amounts.max() <= 1e100
    return amounts if usable else None


def class_factors(class_weight: Any, classes: Array, weigh: Callable[[], Floats]) -> Floats:
    """What each class's votes are multiplied by, given a way to get the weight of its rows."""
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = weigh()
        mean = float(totals.sum() / np.count_nonzero(totals))
        return mean / np.where(totals > 0, totals, np.inf)
    if not isinstance(class_weight, Mapping):
        raise ValueError(
            f"class_weight is {class_weight!r}; it must be None, 'balanced' or a dict."
        )
    labels = classes.tolist()
    # A fold or a first batch may lack a class, so a stray key alone is no error.
    if (strays := set(class_weight) - set(labels)) and set(labels) - set(class_weight):
        raise ValueError(
            f"class_weight names {strays}, which is not among the classes {classes}. Declare a "
            "class that has no rows yet with partial_fit's `classes`."
        )
    factors = _amounts([class_weight.get(label, 1.0) for label in labels], (len(labels),))
    if factors is None:
        raise ValueError("class_weight must hold numbers up to 1e100, none negative.")
    return factors


def cost_matrix(cost: Any, classes: Array) -> Floats | None:
    if cost is None:
        return None
    size = len(classes)
    if (matrix := _amounts(cost, (size, size))) is None:
        raise ValueError(
            f"cost must be a {size} × {size} matrix of numbers from 0 to 1e100: cost[i][j] "
            "is the cost of predicting class j for a row of class i, in the order of classes_."
        )
    return matrix
