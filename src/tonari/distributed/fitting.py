"""Fitting on the workers. The client sees names, classes, counts and statistics, but no row."""

import warnings
from dataclasses import replace
from functools import partial, reduce
from itertools import pairwise
from numbers import Integral
from operator import getitem
from typing import Any, cast

import numpy as np
from dask.delayed import delayed
from distributed import Client, wait

from tonari import model as models
from tonari.columns.labels import as_labels, as_weights, encode_labels
from tonari.columns.matrices import store
from tonari.columns.schema import Schema
from tonari.distributed import statistics
from tonari.distributed.anchoring import Anchor, shard_key
from tonari.distributed.cluster import Placement, copy_to_each, preferring, workers_of
from tonari.distributed.parts import Parts, concatenate, even_edges, spans
from tonari.distributed.relay import Outline
from tonari.distributed.residents import Resident, turn, worker_threads
from tonari.metrics.spaces import Space
from tonari.model import Model, Settings
from tonari.model.fitting import seed_from
from tonari.model.targets import Targets
from tonari.runtime.arrays import Array
from tonari.search.choice import check_device
from tonari.search.corpus import MOST_ROWS

# Shares of the smallest worker's memory. While it fits, a worker holds the input, the joined rows
# and the stored ones, and Dask starts to spill at 60%.
_WHOLE_SHARE, _SHARD_SHARE = 1 / 6, 1 / 8


def shard_edges(client: Client, shards: Any, X: Parts) -> list[int]:
    if isinstance(shards, str) and shards == "partitions":
        return sorted(set(X.edges))
    if isinstance(shards, str) and shards == "auto":
        workers = len(workers_of(client))
        limits = client.run(lambda dask_worker: dask_worker.memory_manager.memory_limit)
        memory = min(limit or np.inf for limit in limits.values())
        if X.nbytes <= _WHOLE_SHARE * memory and len(X) <= MOST_ROWS:
            return [0, len(X)]
        each = max(X.nbytes / (_SHARD_SHARE * memory), len(X) / MOST_ROWS) / workers
        return even_edges(len(X), workers * int(np.ceil(each)))
    if isinstance(shards, bool) or not isinstance(shards, Integral) or int(shards) < 1:
        raise ValueError(
            f"shards is {shards!r}; it must be 'auto', 'partitions' or a whole number, 1 or more."
        )
    return even_edges(len(X), min(int(shards), len(X)))


def _one_output(y: Any) -> Array:
    labels = as_labels(y, y.shape[0])
    if labels.shape[1] > 1:
        raise ValueError(f"On a cluster y must hold one label a row, not {labels.shape[1]}.")
    return labels


def outlined(model: Model) -> Model:
    """The model without its rows."""
    return replace(model, corpus=Outline.of(model.corpus, len(model.targets.codes[0])).as_corpus())


def _fit_whole(settings: Settings, X: Any, y: Any, weights: Any) -> tuple[Model, Resident]:
    with turn():
        own = replace(settings, n_jobs=worker_threads(settings.n_jobs))
        model = models.fit(own, X, _one_output(y), weights)
    old = model.corpus
    whole = Resident.of(old.space, settings.search_options, 0, (old.rows, old.tags, old.weights))
    return outlined(replace(model, settings=settings, corpus=whole.held)), whole


def _survey(allows_text: bool, X: Any, y: Any) -> tuple[Schema, Array]:
    return Schema.learn(X, allows_text)[0], encode_labels(_one_output(y)[:, 0])[0]


def _categories(blank: Schema, X: Any) -> dict[int, tuple[str, ...]]:
    return blank.extend(X)[0].categories


def _join_schemas(client: Client, schemas: tuple[Schema, ...], blocks: list[Any]) -> Schema:
    text = sorted({column for schema in schemas for column in schema.categories})
    blank = replace(schemas[0], categories=dict.fromkeys(text, ()))
    found = [schema.categories for schema in schemas]
    if any(len(own) < len(text) for own in found):  # Some shard took a text column for numbers.
        found = client.gather(client.map(partial(_categories, blank), blocks, pure=False))
    names = {j: tuple(sorted({name for own in found for name in own[j]})) for j in text}
    return replace(blank, categories=names)


def _store(
    settings: Settings, schema: Schema, targets: Targets, X: Any, y: Any, weights: Any
) -> statistics.Stored:
    metric = settings.distance
    with turn():
        rows = store(schema.encode(X), metric.allows_missing, worker_threads(settings.n_jobs))
    metric.check(rows)
    check_device(settings.search_options.device, metric, rows)
    return rows, targets.extend(_one_output(y))[2], as_weights(weights, rows.shape[0])


def _outline(classes: int, shard: Resident) -> Outline:
    return Outline.of(shard.held, classes)


def _spread(client: Client, X: Parts, edges: list[int]) -> list[Any]:
    """Futures of the shards' rows: equally many on each worker, and moved as little as may be."""
    holders, workers = client.who_has(X.blocks), workers_of(client)
    room = dict.fromkeys(workers, -(-(len(edges) - 1) // len(workers)))
    middles = np.searchsorted(X.edges, np.add(edges[:-1], edges[1:]) // 2, side="right") - 1
    futures = []
    for pair, middle in zip(pairwise(edges), middles, strict=True):
        near = holders.get(X.blocks[middle].key, ())
        home = max(workers, key=lambda at: (room[at] > 0 and at in near, room[at]))
        room[home] -= 1
        pieces = client.compute(X.pieces(*pair))
        futures.append(client.submit(concatenate, *pieces, key=shard_key(), **preferring(home)))
    return futures


def _fit_shards(
    client: Client, settings: Settings, edges: list[int], X: Parts, *others: Parts | None
) -> tuple[Model, Placement]:
    metric = settings.distance
    if settings.reduce is not None or metric.name == "precomputed":
        raise ValueError(
            "`reduce` and metric='precomputed' need all the training rows on one worker, but these "
            f"are cut into {len(edges) - 1} shards. If they fit, pass shards=1."
        )
    client.register_plugin(Anchor())
    blocks, (labels, weights) = _spread(client, X, edges), (spans(p, edges) for p in others)
    surveys = map(delayed(partial(_survey, metric.allows_text)), blocks, labels)
    schemas, classes = zip(*client.compute(list(surveys), sync=True), strict=True)
    schema = _join_schemas(client, schemas, blocks)
    targets = Targets.learn(np.concatenate(classes)[:, None])[0]
    storing = delayed(partial(_store, settings, schema, targets))
    inputs = zip(blocks, labels, weights, strict=True)
    stored = client.compute([storing(*own, dask_key_name=shard_key()) for own in inputs])
    del blocks, inputs
    text = tuple(schema.categories)
    learned = statistics.learn(client, metric, stored, others[1] is not None, schema.width, text)
    settle = partial(
        Resident.of, Space(metric, learned, schema.width, text), settings.search_options
    )
    shards = client.map(settle, edges[:-1], stored, key=[shard_key() for _ in stored])
    outlines = client.map(partial(_outline, len(targets.classes[0])), shards, pure=False)
    outline = reduce(Outline.joined, client.gather(outlines))
    if not outline.census.rows:
        raise ValueError("Every sample_weight is zero, so there are no rows to learn from.")
    seed = seed_from(settings.random_state)
    return Model(settings, schema, targets, outline.as_corpus(), seed), Placement(shards, edges)


def fit(
    client: Client, settings: Settings, shards: Any, X: Any, y: Any, sample_weight: Any = None
) -> tuple[Model, Placement]:
    """A model whose corpus is an `Outline`, and where its rows are."""
    if y is None:
        as_labels(y, 0)  # Says that labels are required.
    rows, *others = Parts.compute(client, X, y, sample_weight)
    if rows is None or not len(rows):
        raise ValueError("X is empty: there are no rows to learn from.")
    edges = shard_edges(client, shards, rows)
    if len(edges) > 2:
        return _fit_shards(client, settings, edges, rows, *others)
    inputs = (spans(parts, edges)[0] for parts in (rows, *others))
    fitted = client.compute(delayed(partial(_fit_whole, settings))(*inputs))
    copies = copy_to_each(client, client.submit(getitem, fitted, 1))
    model = cast(Model, client.submit(getitem, fitted, 0).result())
    wait(copies)
    return model, Placement(copies, [0, len(model.corpus)])


def place(client: Client, model: Model) -> tuple[Model, Placement]:
    """Like `fit`, for a model that was fitted here: each worker gets a copy."""
    with warnings.catch_warnings():
        # Unlike scattered data, a task's own argument outlives every worker that held it.
        warnings.filterwarnings("ignore", "Sending large graph")
        whole = client.submit(partial(Resident, model.corpus), pure=False)
    return outlined(model), Placement(copy_to_each(client, whole), [0, len(model.corpus)])
