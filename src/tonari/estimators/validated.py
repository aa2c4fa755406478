"""The classifier that chooses its own k."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import fields
from functools import partial
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.exceptions import FitFailedWarning

from tonari.estimators.base import warn_if_column
from tonari.estimators.nearest import KNeighborsClassifier, NearestMethods
from tonari.model import Model, Queries, Settings
from tonari.runtime.arguments import whole_number
from tonari.runtime.arrays import Array, Floats
from tonari.selection.choosing import DEFAULT_KS, Choice, Grid, choose
from tonari.selection.folds import Split, group_codes
from tonari.selection.pool import Pool
from tonari.selection.replay import candidates
from tonari.selection.scoring import SCORERS, Trial
from tonari.selection.tuning import Plan, thresholds_for

_GROUPED_FOLDS = 5


class _Candidate(KNeighborsClassifier):
    """What a scikit-learn scorer sees: it knows the held-out rows, whose search is shared."""

    held_out: Any
    queries: Queries

    def _ask(self, X: Any) -> tuple[Model, Queries]:
        if X is self.held_out:
            return self._fitted(), self.queries
        if self.queries.leave_out is not None and X is not None:
            raise ValueError(
                "Under leave-one-out a scorer must pass its X to the classifier unchanged, or each "
                "row would vote for itself. Use folds, such as cv=5."
            )
        return super()._ask(X)


def _score_each(scorer: Callable[..., float], table: Any, trial: Trial) -> Floats:
    from tonari.prototypes.containers import some_rows

    X = trial.queries.rows if trial.pool.pairwise else some_rows(table, trial.split.test)
    y = trial.pool.classes[trial.truth]
    weighted = {} if trial.weights is None else {"sample_weight": trial.weights}
    scores = []
    for model in candidates(trial):
        estimator = _Candidate.from_model(model)
        estimator.held_out, estimator.queries = X, trial.queries
        try:
            scores.append(float(scorer(estimator, X, y, **weighted)))
        except (TypeError, ValueError) as error:
            if model.settings.thresholds.active and model.settings.reject_label is None:
                raise ValueError(
                    f"The scorer failed: {error}. Rejected rows are labelled None, which "
                    "scikit-learn cannot sort; give a `reject_label` of the classes' type."
                ) from error
            raise
    return np.reshape(scores, (len(trial.weightings), len(trial.ks)))


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _listed(name: str, value: Any) -> list[Any]:
    if not (values := list(value) if _is_list(value) else [value]):
        raise ValueError(f"{name} is empty; it must hold at least one value to try.")
    return values


def _seed(random_state: Any, drawn: int) -> int:
    """Splits are the same from run to run unless a `random_state` says otherwise."""
    return 0 if random_state is None else drawn % 2**32


def _positions(rows: Any, count: int) -> Array:
    rows = np.asarray(rows)
    if not rows.size or not len(positions := np.arange(count)[rows]):
        raise ValueError("Every split in cv needs training rows and test rows.")
    return positions  # type: ignore[no-any-return]


def _results(choice: Choice, varied: list[str]) -> dict[str, Any]:
    params = [{name: candidate[name] for name in varied} for candidate in choice.candidates]
    scores = choice.scores.reshape(len(params), -1)
    seconds = choice.seconds.reshape(*scores.shape, 2)
    results: dict[str, Any] = {}
    for at, step in enumerate(("fit", "score")):
        results[f"mean_{step}_time"] = seconds[..., at].mean(axis=1)
        results[f"std_{step}_time"] = seconds[..., at].std(axis=1)
    for name in varied:
        kind = np.int64 if name == "n_neighbors" else object
        values = np.fromiter((candidate[name] for candidate in params), kind)
        results[f"param_{name}"] = np.ma.masked_array(values, mask=False)
    results["params"] = params
    results |= {f"split{at}_test_score": column.copy() for at, column in enumerate(scores.T)}
    results["mean_test_score"], results["std_test_score"] = choice.means.copy(), scores.std(axis=1)
    return results | {"rank_test_score": choice.ranks.astype(np.int32)}


class KNeighborsClassifierCV(NearestMethods):
    """Score every k from one neighbour search, then classify with the best.

    Each score is what a separate `KNeighborsClassifier` would get. Of candidates whose mean scores
    tie, the first in `cv_results_` wins, as in `GridSearchCV`: the first metric listed, then the
    smallest k, then the first scale and the first weighting listed.

    Parameters
    ----------
    n_neighbors : iterable of int, optional
        The ks to try. By default 1 to 30, or as many of those as the rows can fill. A k that is
        asked for but that some split cannot fill scores NaN, with a warning.
    cv : None, int, float, splitter or iterable of (train, test), optional
        None is leave-one-out or, if `fit` gets groups, five folds. An int is that many stratified
        folds, as in scikit-learn. A float is the share of rows to hold out, once.
    scoring : str or callable, optional
        "accuracy", "balanced_accuracy", "f1_macro" and "neg_log_loss" are the fast ones. Any other
        scikit-learn scorer, or its name, shares the search too. The default is "accuracy"; with
        `class_weight` it is "weighted_accuracy", and with `cost` it is "neg_cost".
    weights, metric, scale : a value or a list of values to try
        All weightings share a search. A scale that is no use to a metric scores NaN.
    **others
        As in `KNeighborsClassifier`. `reduce` is repeated in each fold, so it needs `cv`.

    Attributes
    ----------
    n_neighbors_, weights_, metric_, scale_
        The chosen values.
    cv_results_, best_index_, best_params_, best_score_, best_estimator_, n_splits_
        As in `GridSearchCV`. Leave-one-out counts as one split, scored on all the rows together.
    choice_
        The same scores as arrays. `choice_.curve` has `ks` and their `scores`.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3], [4], [10], [11], [12]], list("abaaabbb")
    >>> KNeighborsClassifierCV(n_neighbors=[1, 3]).fit(X, y).n_neighbors_
    3
    """

    def __init__(
        self,
        n_neighbors: Iterable[int] | int | None = None,
        *,
        cv: Any = None,
        scoring: Any = None,
        weights: Any = "uniform",
        metric: Any = "minkowski",
        scale: Any = None,
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        weight_params: dict[str, float] | None = None,
        distance_ties: str = "share",
        vote_ties: str = "nearest",
        class_weight: Any = None,
        cost: Any = None,
        reduce: Any = None,
        min_confidence: float | None = None,
        min_margin: float | None = None,
        max_distance: float | None = None,
        reject_label: Any = None,
        random_state: Any = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        n_jobs: int | None = None,
        device: Any = None,
    ) -> None:
        self._keep(locals())

    def __sklearn_tags__(self) -> Any:
        tags, metrics = super().__sklearn_tags__(), vars(self)["metric"]
        if _is_list(metrics):
            each = [KNeighborsClassifier(metric=m).__sklearn_tags__().input_tags for m in metrics]
            for name in ("pairwise", "positive_only", "allow_nan"):
                setattr(tags.input_tags, name, all(getattr(one, name) for one in each))
        return tags

    def _grid(self) -> Grid:
        own = vars(self)
        ks = DEFAULT_KS if own["n_neighbors"] is None else own["n_neighbors"]
        ks = sorted({whole_number("n_neighbors", k) for k in _listed("n_neighbors", ks)})
        metrics, scales, weights = (_listed(n, own[n]) for n in ("metric", "scale", "weights"))
        return Grid(metrics, ks, scales, weights)

    def _scoring(self, X: Any) -> tuple[str | None, Any]:
        scoring = vars(self)["scoring"]
        if scoring is None or (isinstance(scoring, str) and scoring in SCORERS):
            return scoring, None
        from sklearn.metrics import check_scoring

        if not isinstance(scoring, str) and not callable(scoring):
            raise ValueError(f"scoring is {scoring!r}; it must be one scorer, or the name of one.")
        name = scoring if isinstance(scoring, str) else "score"
        return name, partial(_score_each, check_scoring(self, scoring), X)

    def _splits(self, pool: Pool, groups: Any) -> list[Split] | None:
        cv, count = vars(self)["cv"], len(pool)
        if cv is None and groups is None:
            if vars(self)["reduce"] is None:
                return None
            raise ValueError(
                "Leave-one-out would score a reduced model on the rows that it was made from. Pass "
                "cv=5, which repeats the reduction inside each fold."
            )
        from sklearn import model_selection

        codes = None if groups is None else group_codes(groups, count)
        seed = _seed(vars(self)["random_state"], pool.seed)
        if codes is not None and (cv is None or isinstance(cv, Integral)):
            folds = _GROUPED_FOLDS if cv is None else whole_number("cv", cv)
            if min(folds, codes.max() + 1) < 2:
                raise ValueError("Folds that keep groups whole need cv ≥ 2 and 2 groups or more.")
            return pool.folds(folds, seed, codes)
        if isinstance(cv, Real) and not isinstance(cv, Integral):
            holder = model_selection.StratifiedShuffleSplit
            holder = holder if codes is None else model_selection.GroupShuffleSplit
            cv = holder(1, test_size=cv, random_state=seed)
        splitter = model_selection.check_cv(cv, pool.codes, classifier=True)
        pairs = splitter.split(pool.rows, pool.codes, groups)
        splits = [Split(_positions(train, count), _positions(test, count)) for train, test in pairs]
        weights = pool.weights
        if not (splits := [s for s in splits if weights is None or weights[s.test].any()]):
            raise ValueError("cv gives no split with test rows of any weight.")
        return splits

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Score every candidate, and keep the best fitted on all the rows.

        Parameters
        ----------
        X, y, sample_weight : as in `KNeighborsClassifier.fit`, with one output
            The weights count in the scores as well as in the votes.
        groups : labels of shape (n_rows,), optional
            Rows of one group are never split between training and test. A splitter gets them.
        """
        own, grid, scoring = vars(self), self._grid(), self._scoring(X)
        whole_number("leaf_size", own["leaf_size"])
        names = {field.name for field in fields(Settings)}.difference(Grid._fields)
        settings = Settings(grouped=groups is not None, **{n: own[n] for n in names if n in own})
        pool = Pool.learn(settings, X, warn_if_column(y), sample_weight, grid.metric)
        model, choice = choose(pool, settings, grid, self._splits(pool, groups), *scoring)
        if (largest := choice.largest_k) < grid.n_neighbors[-1]:
            if own["n_neighbors"] is None:
                choice = choice.up_to(largest)
            else:
                message = f"n_neighbors above {largest} scores NaN: a split has too few rows."
                warnings.warn(message, FitFailedWarning, stacklevel=2)
        varied = [name for name in Grid._fields if name == "n_neighbors" or _is_list(own[name])]
        self.choice_, self.cv_results_ = choice, _results(choice, varied)
        self.best_index_, self.n_splits_ = choice.best_index, choice.scores.shape[-1]
        self.best_params_ = dict(self.cv_results_["params"][self.best_index_])
        self.best_score_ = float(choice.means[self.best_index_])
        self.metric_, self.n_neighbors_, self.scale_, self.weights_ = choice.best.values()
        self._groups = None if groups is None else group_codes(groups, len(pool))
        return self._adopt(model)

    def _thresholds(self, model: Model, accuracy: Any, too_far: Any) -> dict[str, Any]:
        if self._groups is None or model.sources is not None:
            return super()._thresholds(model, accuracy, too_far)
        seed = _seed(model.settings.random_state, model.seed)
        plan = Plan((), seed, _GROUPED_FOLDS, accuracy, too_far)
        return thresholds_for(Pool.of(model), model, plan, self._groups)

    @property
    def best_estimator_(self) -> KNeighborsClassifier:
        """The chosen model as a plain classifier, which shares these rows."""
        return KNeighborsClassifier.from_model(self._fitted())
