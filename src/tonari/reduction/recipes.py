"""The values that `reduce` may take, and how they are applied.

A step is one of the classes of `tonari.prototypes`, the name of a method, or a dict of its
parameters with the name under "method". A model file stores the dicts, since they are plain data.
"""

from collections.abc import Mapping
from dataclasses import fields
from numbers import Integral
from typing import Any, Protocol, runtime_checkable

import numpy as np

from tonari.metrics.metric import Metric
from tonari.reduction import methods
from tonari.reduction.outcome import Reduction, keeping, row_weights
from tonari.runtime.arguments import option_number
from tonari.runtime.arrays import Array
from tonari.search.corpus import Corpus

METHODS: dict[str, type[methods.Method]] = {
    "kmeans": methods.KMeans,
    "lvq": methods.LVQ,
    "wilson": methods.Wilson,
    "tomek": methods.Tomek,
    "multiedit": methods.Multiedit,
    "hart": methods.Hart,
    "fast": methods.Fast,
}


@runtime_checkable
class Front(Protocol):
    """What a class of `tonari.prototypes` offers."""

    def recipe(self) -> dict[str, Any]: ...

    def check_metric(self, metric: Metric) -> None:
        """Refuse to serve under a metric other than one that it was given."""


def steps(reduce: Any) -> list[Any]:
    return [] if reduce is None else list(reduce) if isinstance(reduce, list | tuple) else [reduce]


def _recipe(step: Any) -> dict[str, Any]:
    if isinstance(step, str):
        return {"method": step}
    if isinstance(step, Mapping):
        return dict(step)
    if isinstance(step, type) or not isinstance(step, Front):
        raise ValueError(
            f"reduce holds {step!r}; it takes a method from tonari.prototypes, such as LVQ(), or "
            "a list of them."
        )
    return step.recipe()


def as_plain_data(reduce: Any) -> list[dict[str, Any]] | None:
    """The same setting, fit for a model file."""
    return [_recipe(step) for step in steps(reduce)] or None


def _method(step: Any) -> methods.Method:
    recipe = _recipe(step)
    name = recipe.pop("method", None)
    option_number("The reduction's method", name, list(METHODS))
    known = [field.name for field in fields(METHODS[name])]
    if strays := sorted(set(recipe).difference(known)):
        raise ValueError(f"{name} has no parameter {strays[0]!r}; it takes {', '.join(known)}.")
    if not isinstance(seed := recipe.get("random_state"), Integral | None):
        raise ValueError(f"{name} has random_state {seed!r}; it must be a whole number.")
    return METHODS[name](**recipe)


def describe(reduce: Any) -> str:
    """In the command line's words, with only what is not a default: "wilson:repeat=True,hart"."""
    names = {kind: name for name, kind in METHODS.items()}

    def words(method: methods.Method) -> str:
        given = {name: str(value) for name, value in vars(method).items()}
        changed = [f.name for f in fields(method) if given[f.name] != str(f.default)]
        return ":".join([names[type(method)], *(f"{name}={given[name]}" for name in changed)])

    return ",".join(words(_method(step)) for step in steps(reduce))


def apply(reduce: Any, corpus: Corpus, classes: Array, seed: int) -> Reduction:
    """Each step on what the one before left. Rows of weight 0 are absent from the start."""
    if corpus.space.metric.name == "precomputed":
        raise ValueError(
            "Rows cannot be reduced under metric='precomputed', where every query has a column "
            "for each of them. Pass the rows themselves, and the distance as a callable."
        )
    chain = [_method(step) for step in steps(reduce)]
    for step in steps(reduce):
        if isinstance(step, Front):
            step.check_metric(corpus.space.metric)
    result = keeping(corpus, np.flatnonzero(row_weights(corpus)))
    for method in chain:
        own = seed if method.random_state is None else int(method.random_state)
        result = result.then(method.reduce(result.corpus, classes, own % 2**64))
    return result
