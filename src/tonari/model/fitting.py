"""Making a model from training rows, and adding rows to one."""

import secrets
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from tonari.columns.labels import as_labels, as_weights, with_declared
from tonari.columns.matrices import as_csr, is_sparse, store
from tonari.columns.schema import Schema
from tonari.metrics.metric import Statistics
from tonari.metrics.spaces import Space
from tonari.model.model import Model
from tonari.model.settings import Settings
from tonari.model.targets import Targets
from tonari.reduction import recipes
from tonari.reduction.outcome import Reduction
from tonari.runtime.arrays import Array, Floats, Matrix
from tonari.search.choice import check_device
from tonari.search.corpus import Corpus


def seed_from(random_state: Any) -> int:
    """A seed fixed at `fit`, so that all of a model's methods break a tie the same way."""
    if isinstance(random_state, Integral):
        return int(random_state)
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if random_state is None:
        return secrets.randbits(31)
    if not isinstance(random_state, np.random.Generator):
        raise ValueError(
            f"random_state is {random_state!r}; it must be None, an int or a generator."
        )
    return int(random_state.integers(2**31))


def assemble(
    settings: Settings,
    schema: Schema,
    targets: Targets,
    rows: Matrix,
    tags: Array,
    weights: Floats | None,
    *,
    statistics: Statistics | None = None,
    seed: int | None = None,
    sources: Array | None = None,
) -> Model:
    """A model over rows that are already checked and stored, with int32 tags.

    Unless `statistics` are given they are learned from these rows. Nothing is reduced.
    """
    metric, options = settings.distance, settings.search_options
    metric.check(rows)
    check_device(options.device, metric, rows)
    if statistics is None:
        statistics = metric.learn(rows, weights, schema.categories)
    space = Space(metric, statistics, schema.width, tuple(schema.categories))
    corpus = Corpus.of(space, rows, tags, weights, options)
    if seed is None:
        seed = seed_from(settings.random_state)
    return Model(settings, schema, targets, corpus, seed, sources)


def reassembled(model: Model, **changes: Any) -> Model:
    """The same rows and statistics under other settings, with a new index."""
    corpus, settings = model.corpus, replace(model.settings, **changes)
    stored = model.schema, model.targets, corpus.rows, corpus.tags, corpus.weights
    learned = corpus.space.statistics
    return assemble(settings, *stored, statistics=learned, seed=model.seed, sources=model.sources)


def fit(
    settings: Settings, X: Any, y: Any, sample_weight: Any = None, classes: Any = None
) -> Model:
    metric = settings.distance
    schema, matrix = Schema.learn(X, metric.allows_text)
    count = matrix.shape[0]
    rows = store(matrix, metric.allows_missing, settings.n_jobs)
    targets, tags = Targets.learn(with_declared(as_labels(y, count), classes))
    weights = as_weights(sample_weight, count)
    if weights is not None and not weights.any():
        raise ValueError("Every sample_weight is zero, so there are no rows to learn from.")
    model = assemble(settings, schema, targets, rows, tags[:count], weights)
    return reduced(model, settings.reduce)


def reduction_of(model: Model, reduce: Any) -> Reduction:
    """What a value of `reduce` makes of a model's rows, under the model's metric and seed."""
    return recipes.apply(reduce, model.single("Reducing").corpus, model.classes, model.seed)


def reduced(model: Model, reduce: Any) -> Model:
    """The model with other rows. Its classes, and statistics such as scaling, stay as they are."""
    if not recipes.steps(reduce):
        return model
    result = reduction_of(model, reduce)
    return replace(
        model,
        settings=replace(model.settings, reduce=reduce),
        corpus=result.corpus,
        sources=result.sources,
        findings=result.findings,
    )


def extend(model: Model, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Model:
    """The model that one fit on its rows and then these would give."""
    settings, old = model.settings, model.corpus
    if model.sources is not None or settings.metric == "precomputed":
        raise ValueError("Rows cannot be added to a reduced or precomputed model: fit it again.")
    schema, matrix = model.schema.extend(X)
    if is_sparse(matrix) != is_sparse(old.parts[0].rows):
        matrix = matrix.toarray() if is_sparse(matrix) else as_csr(matrix)
    count = matrix.shape[0]
    rows = store(matrix, settings.distance.allows_missing, settings.n_jobs)
    settings.distance.check(rows)
    targets, renamed, tags = model.targets.extend(with_declared(as_labels(y, count), classes))
    if (renamed != np.arange(len(renamed))).any():
        old = Corpus.of(old.space, old.rows, renamed[old.tags], old.weights, old.options)
    corpus = old.extended(rows, tags[:count], as_weights(sample_weight, count))
    if schema.categories.keys() != model.schema.categories.keys():  # An empty column proved text.
        whole = corpus.rows, corpus.tags, corpus.weights
        return assemble(settings, schema, targets, *whole, seed=model.seed)
    if settings.distance.learned_names():
        corpus = corpus.relearning()
    return replace(model, schema=schema, targets=targets, corpus=corpus)
