"""What each reduction costs in accuracy on held-out rows, and saves in rows and time."""

import time
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tonari.model import Model, Queries, Settings
from tonari.model.fitting import reduced
from tonari.reduction.coordinates import can_average
from tonari.reduction.outcome import ReductionWarning
from tonari.reduction.recipes import describe
from tonari.runtime.arguments import whole_number
from tonari.runtime.arrays import Array, Floats
from tonari.selection.display import Block, Displayed, Table, percent
from tonari.selection.evaluation import answers_of, label_codes
from tonari.selection.folds import group_codes
from tonari.selection.pool import Pool, take
from tonari.selection.tuning import Plan, tune_pool

ALL_ROWS = "all rows"
_AVERAGING = ("kmeans", "lvq")
_PICKING = ("wilson", "tomek", "multiedit", "hart", "fast", "wilson,hart")
# Folds are used until so many rows were held out, which fixes an accuracy to about half a point.
_HELD_OUT = 5_000
_TIMINGS = 3
# A small model is timed on its queries repeated, or the time would be that of making a call.
_SMALL_CELLS, _TIMED_ROWS = 100_000, 10_000


class Result(NamedTuple):
    """One method. The rows kept are a mean over the splits, and each time is the best seen."""

    method: str
    kept_rows: float
    kept_share: float
    accuracy: float
    reduce_seconds: float
    predict_seconds_per_row: float


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Displayed):
    """The result of `compare`. It prints as a table, and `comparison[name]` is one method's line.

    Attributes
    ----------
    results : a `Result` for "all rows", and then for each method.
    held_out : the number of rows behind each accuracy.
    """

    results: tuple[Result, ...]
    held_out: int

    def __getitem__(self, method: str) -> Result:
        return {result.method: result for result in self.results}[method]

    def to_dict(self) -> dict[str, Any]:
        return {"held_out": self.held_out, "methods": [r._asdict() for r in self.results]}

    def blocks(self) -> list[Block]:
        header = "method", "rows kept", "share", "accuracy", "reducing", "predicting a row"
        lines = [
            (
                result.method,
                f"{result.kept_rows:,.0f}",
                percent(result.kept_share),
                percent(result.accuracy),
                f"{result.reduce_seconds:.2f} s",
                f"{result.predict_seconds_per_row * 1e6:,.1f} µs",
            )
            for result in self.results
        ]
        title = f"Measured on {self.held_out:,} held-out rows, with the other rows reduced"
        return [Table(title, header, lines, "lrrrrr")]


class Exam(NamedTuple):
    """A model of all its training rows, and labelled rows that it has not seen."""

    model: Model
    queries: Queries
    truth: Array
    weights: Floats | None = None

    @classmethod
    def on_test_rows(cls, model: Model, X: Any, y: Any) -> "Exam":
        queries = model.queries(X)
        return cls(model, queries, label_codes(model.classes, y, queries.rows.shape[0])[1])


def fold_exams(pool: Pool, settings: Settings, plan: Plan, groups: Any = None) -> Iterator[Exam]:
    """Whatever the plan leaves open is chosen again from each fold's training rows."""
    codes = None if groups is None else group_codes(groups, len(pool))
    for split in pool.folds(plan.folds, plan.seed, codes, _HELD_OUT):
        assert split.train is not None
        model = tune_pool(pool.subset(split.train), settings, plan, take(codes, split.train))[0]
        weights = take(pool.weights, split.test)
        yield Exam(model, pool.queries(model, split), pool.codes[split.test], weights)


def default_methods(model: Model) -> list[str]:
    """Those that suit the model's metric. A comma joins two that are applied in turn."""
    return [*_AVERAGING * can_average(model.corpus), *_PICKING]


def _named(methods: Any, model: Model) -> dict[str, Any]:
    if methods is None:
        methods = {name: name.split(",") for name in default_methods(model)}
    if not isinstance(methods, Mapping):
        listed = methods if isinstance(methods, list | tuple) else [methods]
        methods = {describe(method): method for method in listed}
    if ALL_ROWS in methods:
        raise ValueError(f"{ALL_ROWS!r} is the name of the unreduced model; choose another.")
    return {ALL_ROWS: None, **methods}


def _seconds_per_row(model: Model, queries: Queries) -> float:
    """The best of a few runs, so that building the index and loading kernels do not count."""
    rows, times = queries.rows, []
    small = len(model.corpus) * model.schema.width < _SMALL_CELLS
    if small and rows.shape[0] < _TIMED_ROWS and not callable(model.settings.metric):
        rows = rows[np.arange(_TIMED_ROWS) % rows.shape[0]]
    for _ in range(_TIMINGS):
        began = time.perf_counter()
        model.predict(Queries(rows))
        times.append(time.perf_counter() - began)
    return float(min(times) / rows.shape[0])


def _sit(exam: Exam, method: Any) -> tuple[Model, tuple[float, ...]]:
    """The reduced model; and the rows kept and given, the weight right and asked, and seconds."""
    began = time.perf_counter()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ReductionWarning)  # It would be about one fold's rows.
        model = reduced(exam.model, method)
    seconds = time.perf_counter() - began
    answers = answers_of(model, exam.queries, exam.truth, False, exam.weights)
    right, weights = answers.correct, answers.weights
    sizes = len(model.corpus), len(exam.model.corpus)
    return model, (*sizes, weights[right].sum(), weights.sum(), seconds)


def compare_on(exams: Iterable[Exam], methods: Any = None) -> Comparison:
    marks: dict[str, list[tuple[float, ...]]] = {}
    speeds, results, held_out = dict[str, float](), [], 0
    for exam in exams:
        held_out += len(exam.truth)
        for name, method in _named(methods, exam.model).items():
            model, figures = _sit(exam, method)
            marks.setdefault(name, []).append(figures)
            if name not in speeds:
                speeds[name] = _seconds_per_row(model, exam.queries)
    for name, rows in marks.items():
        kept, given, right, asked, _ = np.mean(rows, axis=0).tolist()
        seconds = min(row[-1] for row in rows)
        results.append(Result(name, kept, kept / given, right / asked, seconds, speeds[name]))
    return Comparison(tuple(results), held_out)


def compare(
    X: Any,
    y: Any,
    methods: Any = None,
    *,
    test: tuple[Any, Any] | None = None,
    cv: int = 5,
    sample_weight: Any = None,
    groups: Any = None,
    n_neighbors: int = 1,
    random_state: Any = 0,
    **classifier: Any,
) -> Comparison:
    """Rows kept, held-out accuracy and prediction time for each method, beside all the rows.

    Parameters
    ----------
    X, y, sample_weight : as in `KNeighborsClassifier.fit`
    methods : list or dict, optional
        Values for `reduce`; a dict names them. By default, every method that suits the metric.
    test : (X_test, y_test), optional
        Rows to score on. Without them each method is refitted in each of `cv` stratified folds,
        or in as many of those as hold out 5,000 rows.
    groups : labels of shape (n_rows,), optional
        Rows of one group stay in one fold.
    n_neighbors, random_state, **classifier
        Parameters of `KNeighborsClassifier`, such as `scale` and `metric`.

    Examples
    --------
    >>> rows = [[0], [1], [2], [8], [9], [10]]
    >>> compare(rows, list("aaabbb"), ["hart"], test=([[3], [7]], ["a", "b"]))["hart"].kept_rows
    2.0
    """
    if "reduce" in classifier:
        raise ValueError("compare takes the reductions as `methods`, not as `reduce`.")
    settings = Settings(n_neighbors=n_neighbors, random_state=random_state, **classifier)
    pool = Pool.learn(settings, X, y, sample_weight)
    if test is not None:
        return compare_on([Exam.on_test_rows(pool.fit(settings), *test)], methods)
    plan = Plan(auto=(), seed=pool.seed % 2**64, folds=whole_number("cv", cv, 2))
    return compare_on(fold_exams(pool, settings, plan, groups), methods)
