"""The scikit-learn front: Dask collections in, lazy results out."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn, Self

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.delayed import delayed
from distributed import Client, get_client
from sklearn.base import clone

from tonari.columns.labels import as_weights
from tonari.distributed import choosing, fitting
from tonari.distributed.cluster import Block, Placement
from tonari.distributed.parts import Parts, spans
from tonari.distributed.relay import MARGIN_SEARCHES, Job, searches_for
from tonari.estimators import nearest
from tonari.model import Model, Queries
from tonari.runtime.arguments import whole_number
from tonari.runtime.arrays import Array
from tonari.search.corpus import Corpus
from tonari.voting.rejection import Decision, marked


def _label_type(model: Model) -> np.dtype[Any]:
    """One machine widens the type once a row is rejected; lazy blocks must agree beforehand."""
    rejected = np.full(len(model.classes), model.settings.thresholds.active)
    return marked(model.classes, rejected, model.settings.reject_label).dtype


def _field(position: int, empty: Array, result: Any) -> Array:
    return empty if result is None else result[position].astype(empty.dtype, copy=False)


def _stacked(results: list[Any], blocks: list[Block], position: int, empty: Array) -> Any:
    """One item of each block's result, as a Dask array whose rows are like those of `empty`."""
    pick = delayed(partial(_field, position, empty))
    return da.concatenate(
        [
            da.from_delayed(pick(result), (block.rows, *empty.shape[1:]), meta=empty)
            for result, block in zip(results, blocks, strict=True)
        ]
    )


def _frame(empty: pd.DataFrame, decision: Decision | None) -> pd.DataFrame:
    if decision is None:
        return empty
    return pd.DataFrame(
        {name: pd.Series(getattr(decision, name), dtype=empty[name].dtype) for name in empty}
    )


def _hits(model: Model, queries: Queries, y: Any, weights: Any) -> tuple[float, float]:
    """The weight of a block's rows that are classified correctly, and of them all."""
    checked = as_weights(weights, y.shape[0])
    total = y.shape[0] if checked is None else checked.sum()
    local = nearest.KNeighborsClassifier.from_model(model)
    return total and total * local.score(queries, y, checked), total


def _needs_rows(name: str) -> Callable[..., NoReturn]:
    def refuse(*arguments: Any, **keywords: Any) -> NoReturn:
        raise NotImplementedError(
            f"`{name}` needs the training rows, which are on the workers. If they fit in this "
            f"process, use `model.gather().{name}`."
        )

    return refuse


class KNeighborsClassifier(nearest.KNeighborsClassifier):
    """`tonari.KNeighborsClassifier` on a Dask cluster, with the same answers.

    It takes Dask arrays and data frames, and data in memory. `fit` and `score` wait for the
    cluster; the other methods return Dask collections.

    Parameters
    ----------
    client : distributed.Client, optional
        By default, the current one.
    shards : "auto", "partitions" or int, default "auto"
        How to cut the training rows: into so many equal shards, or one for each partition. A single
        shard is copied to every worker. "auto" cuts rows that exceed a sixth of a worker's memory.
    **params
        Those of `tonari.KNeighborsClassifier`. `n_jobs` can only lower a worker's thread count.

    Attributes
    ----------
    n_shards_ : int
        1 if the model is copied.
    choice_
        After `choose_k`, the scores, as in `tonari.KNeighborsClassifierCV`.
    """

    placement_: Placement

    def __init__(
        self, client: Client | None = None, *, shards: Any = "auto", **params: Any
    ) -> None:
        super().__init__(**params)
        self.client, self.shards = client, shards

    @classmethod
    def _get_param_names(cls) -> list[str]:
        return sorted(["client", "shards", *nearest.KNeighborsClassifier._get_param_names()])

    def __sklearn_clone__(self) -> Self:
        """The client is shared, since it cannot be copied."""
        params = self.get_params(deep=False)
        return type(self)(params.pop("client"), **clone(params, safe=False))

    def _client(self) -> Client:
        if self.client is None:
            try:
                return get_client()
            except ValueError:
                raise ValueError(
                    "There is no Dask cluster: start one with `distributed.Client()`, or pass a "
                    "client for one."
                ) from None
        if not isinstance(self.client, Client):
            raise TypeError(
                f"client is {self.client!r}; it must be a distributed.Client or None. Other "
                "parameters go by name, as in n_neighbors=5."
            )
        return self.client

    def _settle(self, model: Model, placement: Placement) -> Self:
        self.placement_, self.n_shards_ = placement, len(placement.edges) - 1
        return self._adopt(model)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Store the training rows on the workers. The inputs need not be partitioned alike."""
        settings = self._settings()
        return self._settle(
            *fitting.fit(self._client(), settings, self.shards, X, y, sample_weight)
        )

    @classmethod
    def from_model(cls, model: Model, client: Client | None = None) -> Self:
        """Copy a model from this process, such as `tonari.load(path).model_`, to every worker."""
        if len(model.targets.classes) > 1 or model.settings.radius is not None:
            raise ValueError("A cluster takes k-nearest-neighbour models with one label a row.")
        params = nearest.KNeighborsClassifier.from_model(model).get_params(deep=False)
        estimator = cls(client, shards=1, **params)
        return estimator._settle(*fitting.place(estimator._client(), model))

    def gather(self) -> nearest.KNeighborsClassifier:
        """The same classifier in this process. Only this brings the training rows to the client."""
        model = self._fitted()
        shards = self._client().gather(self.placement_.residents[: self.n_shards_])
        joined = Corpus(tuple(part for shard in shards for part in shard.held.parts))
        corpus = Corpus.of(joined.space, joined.rows, joined.tags, joined.weights, joined.options)
        return nearest.KNeighborsClassifier.from_model(replace(model, corpus=corpus))

    def _run(
        self, job: Job, X: Any, searches: int = 1, k: int = 0
    ) -> tuple[list[Any], list[Block]]:
        model = self._fitted()
        blocks = self.placement_.blocks(model, X, k or model.settings.n_neighbors)
        return self.placement_.run(job, model, blocks, searches=searches), blocks

    def predict(self, X: Any = None) -> Any:
        """A Dask array with each row's label, or `reject_label` where it is rejected."""
        model = self._fitted()
        empty = np.empty(0, _label_type(model))
        return _stacked(*self._run(Model.predict, X, searches_for(model)), 0, empty)

    def predict_proba(self, X: Any = None) -> Any:
        """A Dask array with each class's share of the vote."""
        return _stacked(*self._run(Model.shares, X), 0, np.empty((0, len(self.classes_))))

    def votes(self, X: Any = None) -> Any:
        """A Dask array with each class's vote total."""
        return _stacked(*self._run(Model.votes, X), 0, np.empty((0, len(self.classes_))))

    def decide(self, X: Any = None) -> Any:
        """A Dask data frame whose columns are the fields of a `Decision`."""
        kinds = _label_type(self._fitted()), bool, object, float, float, bool, float
        columns = vars(Decision(*(np.empty(0, kind) for kind in kinds)))
        empty = pd.DataFrame(
            {
                n: pd.Series(dtype=object if v.dtype.kind in "US" else v.dtype)
                for n, v in columns.items()
            }
        )
        results, _ = self._run(Model.decide, X, 1 + MARGIN_SEARCHES)
        frames = list(map(delayed(partial(_frame, empty)), results))
        # A label may be None or a number.
        with dask.config.set({"dataframe.convert-string": False}):
            return dd.from_delayed(frames, empty)

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Dask arrays of distances and of rows, which count through all the training partitions."""
        k = self._fitted().settings.n_neighbors if n_neighbors is None else n_neighbors
        k = whole_number("n_neighbors", k)
        found = self._run(partial(Model.kneighbors, k=k), X, k=k)
        rows = _stacked(*found, 1, np.empty((0, k), np.int64))
        return (_stacked(*found, 0, np.empty((0, k))), rows) if return_distance else rows

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows classified correctly, computed now."""
        model, placement, client = self._fitted(), self.placement_, self._client()
        rows, labels, weights = Parts.compute(client, X, y, sample_weight)
        blocks = placement.measured_blocks(model, rows)
        edges = np.cumsum([0, *(block.rows for block in blocks)]).tolist()
        if labels is None or len(labels) != edges[-1] or not blocks:
            raise ValueError(f"y must hold a label for each of the {edges[-1]} rows, 1 or more.")
        extras = spans(labels, edges), spans(weights, edges)
        hits = placement.run(_hits, model, blocks, *extras, searches=searches_for(model))
        right, total = map(sum, zip(*client.compute(hits, sync=True), strict=True))
        if not total:
            raise ValueError("Every sample_weight is zero, so there is nothing to score.")
        return float(right / total)

    def choose_k(
        self,
        n_neighbors: Iterable[int] | None = None,
        weights: Iterable[Any] | None = None,
        scoring: str | None = None,
    ) -> Self:
        """Score every k by leave-one-out, from one search, and set the best.

        Parameters
        ----------
        n_neighbors : iterable of int, optional
            By default 1 to 30, or as many of those as the rows can fill.
        weights : list of weightings to try too, optional
        scoring : str, optional
            One of tonari's own, with the same default as in `KNeighborsClassifierCV`.
        """
        model, client = self._fitted(), self._client()
        model.check_ungrouped("Choose k with KNeighborsClassifierCV and the groups.")
        self.choice_ = choosing.choose_k(
            client, self.placement_, model, n_neighbors, weights, scoring
        )
        best = self.choice_.best
        self.set_params(n_neighbors=best["n_neighbors"], weights=best["weights"])
        return self

    def _thresholds(self, model: Model, accuracy: Any, too_far: Any) -> dict[str, Any]:
        """A few figures a row reach the client."""
        return choosing.tune(self._client(), self.placement_, model, accuracy, too_far)

    def _ask(self, X: Any) -> NoReturn:
        """How `tonari.evaluate` reads a classifier."""
        raise NotImplementedError(
            "The training rows are on the workers. Use `score` or `decide` or, if the rows fit in "
            "this process, pass `model.gather()`."
        )

    explain, save = _needs_rows("explain"), _needs_rows("save")
    partial_fit, kneighbors_graph = _needs_rows("partial_fit"), _needs_rows("kneighbors_graph")
