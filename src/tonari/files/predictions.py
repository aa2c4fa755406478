"""A saved model's answers for the rows of a table, as columns to write beside them."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tonari.columns.matrices import is_sparse
from tonari.columns.schema import UNSEEN_CATEGORY
from tonari.files.fitted import extends_to_gaps
from tonari.files.tables import Batch, TableError
from tonari.files.tables.labels import respell
from tonari.files.tables.messages import counted, quote
from tonari.model import Model, Queries, reassembled
from tonari.runtime.arrays import Array, Floats
from tonari.voting.rejection import REASONS, judge
from tonari.voting.tally import vote_shares

# The most class shares that are held at once: 64 MB.
_MOST_SHARES = 1 << 23
# Parts grow until one takes this long: larger ones are quicker, but leave a progress bar still.
_FIRST_PART, _SHORT_SECONDS = 4096, 0.5
_UNDEFINED = REASONS.index("undefined")


class Verdicts(NamedTuple):
    """One entry for each row."""

    winners: Array  # Negative where nobody voted.
    confidence: Floats
    reasons: Array
    rejected: Array
    shares: Floats  # No columns, unless they were asked for.


Job = Callable[[Model, Queries], Verdicts]
# Runs a job on some queries, perhaps elsewhere and in parts, and gives the parts' results in order.
Runner = Callable[[Job, Model, Queries], list[Verdicts]]


def _verdicts(with_shares: bool, model: Model, queries: Queries) -> Verdicts:
    [outcome] = model.poll(queries, confidence=True, distances=True, votes=with_shares)
    evidence = model.evidence(queries, outcome, with_margin=False)
    shares = np.empty((len(evidence.winners), 0))
    shares = vote_shares(model.rules[0], outcome) if with_shares else shares
    reasons, rejected = judge(evidence, model.settings.thresholds)
    return Verdicts(evidence.winners, evidence.confidence, reasons, rejected, shares)


def _run_here(job: Job, model: Model, queries: Queries) -> list[Verdicts]:
    return [job(model, queries)]


def _encode(model: Model, features: pl.DataFrame) -> Floats:
    """Features that a layout has matched already, so their spelling in the file does not matter."""
    rows: Floats = replace(model.schema, names=None).encode(features)
    return rows


def _incomplete(model: Model, rows: Floats) -> Array:
    """Which rows have a missing cell that the model's metric cannot measure."""
    return np.asarray(np.isnan(rows).any(axis=1) & (not model.settings.distance.allows_missing))


def _with_gaps_allowed(model: Model) -> Model | None:
    """The model under the metric that extends its own to missing cells. Only Euclid's has one."""
    if not extends_to_gaps(model.settings) or is_sparse(model.corpus.rows):
        return None
    return reassembled(model, metric="nan_euclidean", metric_params=None, device=None)


def one_query(model: Model, batches: Iterable[Batch], row: int) -> tuple[Model, Queries]:
    """For a row as a spreadsheet numbers it: the model that answers it, and its query."""
    ends: list[int] = []
    for batch in batches:
        for at in np.flatnonzero(batch.rows == row).tolist():
            query = _encode(model, batch.features.slice(at, 1))
            fitted = _with_gaps_allowed(model) if _incomplete(model, query).any() else model
            if fitted is None:
                raise ValueError(f"Row {row} has a missing cell, which this metric cannot measure.")
            return fitted, Queries(query)
        ends += [*batch.rows[:1], *batch.rows[-1:]]
    span = f"As a spreadsheet counts, they lie in rows {ends[0]:,} to {ends[-1]:,}." if ends else ""
    raise ValueError(f"Row {row:,} holds no data. {span or 'Nor does any other.'}")


class _Output:
    """One of a model's outputs."""

    def __init__(self, model: Model, output: int) -> None:
        self.model, outlier = model.output(output), model.outlier_label(output)
        self.suffix = f"_{output + 1}" * (len(model.targets.classes) > 1)
        self.classes = list(map(_as_text, self.model.classes))
        mark = self.model.settings.reject_label
        # After the classes come the answers for a rejected row, and for one that has no voters.
        others = [
            None if m is None else _as_text(m) for m in (mark, mark if outlier is None else outlier)
        ]
        self.texts = pl.Series([*self.classes, *others], dtype=pl.String)
        if model.targets.classes[output].dtype.kind in "iu":
            numbers = self.texts.cast(pl.Int64, strict=False)
            self.texts = numbers if numbers.cast(pl.String).equals(self.texts) else self.texts

    @cached_property
    def lenient(self) -> Model | None:
        return _with_gaps_allowed(self.model)

    def verdicts(self, rows: Floats, gaps: Array, with_shares: bool, run: Runner) -> Verdicts:
        count = len(rows)
        whole = Verdicts(
            np.zeros(count, np.int64),
            np.full(count, np.nan),
            np.full(count, _UNDEFINED),
            np.ones(count, bool),
            np.full((count, len(self.classes) * with_shares), np.nan),
        )
        for chosen in (~gaps, gaps):
            if chosen.any() and (model := self.lenient if chosen is gaps else self.model):
                queries = Queries(rows if chosen.all() else rows[chosen])
                parts = run(partial(_verdicts, with_shares), model, queries)
                for field, *pieces in zip(whole, *parts, strict=True):
                    field[chosen] = np.concatenate(pieces)
        return whole

    def columns(self, verdicts: Verdicts) -> dict[str, Any]:
        winners, size, settings = verdicts.winners, len(self.classes), self.model.settings
        codes = np.select([winners < 0, verdicts.rejected], [size + 1, size], winners)
        columns = {"prediction": self.texts.gather(codes), "confidence": verdicts.confidence}
        if settings.thresholds.active or settings.radius is not None:
            columns["reason"] = pl.Series([None, *REASONS[1:]]).gather(verdicts.reasons)
        columns = {name + self.suffix: values for name, values in columns.items()}
        shares = zip(self.classes, verdicts.shares.T, strict=False)
        return columns | {f"proba{self.suffix}_{label}": values for label, values in shares}


def _as_text(label: Any) -> str:
    return label.decode(errors="backslashreplace") if isinstance(label, bytes) else str(label)


@dataclass
class Counts:
    """What became of the rows so far. The last three concern a file that has labels of its own."""

    rows: int = 0
    rejected: int = 0
    incomplete: int = 0
    guessed: int = 0  # Answered, though no nearer to one training row than to another.
    unseen: int = 0  # With a category that no training row has.
    labelled: int = 0
    correct: int = 0
    shares_labels: bool = False

    @property
    def accuracy(self) -> float | None:
        return self.correct / self.labelled if self.shares_labels else None


class Part(NamedTuple):
    """Consecutive rows: their own cells, the columns to add, and the share of the file so far."""

    cells: pl.DataFrame
    columns: dict[str, Any]
    done: float


class Predictor:
    """Answers a table part by part, and keeps count."""

    def __init__(self, model: Model, with_shares: bool = False, run: Runner = _run_here) -> None:
        self._model, self._with_shares, self._run = model, with_shares, run
        self._outputs = [_Output(model, j) for j in range(len(model.targets.classes))]
        self.counts, self._mismatch, self._first_unseen = Counts(), "", ""

    def answer(self, batches: Iterable[Batch]) -> Iterator[Part]:
        """Every row, in order. A table without rows gives one part, for the columns' names."""
        classes = sum(len(output.classes) for output in self._outputs)
        most = max(1, _MOST_SHARES // (classes if self._with_shares else 1))
        size, done = min(_FIRST_PART, most), 0.0
        for batch in batches:
            start, count = 0, max(len(batch.rows), 1)
            while start < count:
                began, part = time.monotonic(), slice(start, min(start + size, count))
                labels = None if batch.labels is None else batch.labels[part]
                columns = self._columns(batch.features[part], labels)
                if time.monotonic() - began < _SHORT_SECONDS:
                    size = min(4 * size, most)
                start = part.stop
                yield Part(batch.cells[part], columns, done + (batch.done - done) * start / count)
            done = batch.done

    def _columns(self, features: pl.DataFrame, labels: pl.Series | None) -> dict[str, Any]:
        rows = _encode(self._model, features) if len(features) else np.empty(features.shape)
        gaps, rejected = _incomplete(self._model, rows), np.zeros(len(rows), bool)
        guessed = np.zeros(len(rows), bool)
        columns: dict[str, Any] = {}
        for output in self._outputs:
            verdicts = output.verdicts(rows, gaps, self._with_shares, self._run)
            columns |= output.columns(verdicts)
            rejected |= verdicts.rejected
            guessed |= (verdicts.reasons == _UNDEFINED) & ~verdicts.rejected
        self.counts.rows += len(rows)
        self.counts.incomplete += int((gaps & ~guessed).sum())
        self.counts.guessed += int(guessed.sum())
        self.counts.rejected += int(rejected.sum())
        self._count_unseen(features, rows)
        if labels is not None and len(self._outputs) == 1:
            self._mark(labels, columns["prediction"], rejected)
        return columns

    def _count_unseen(self, features: pl.DataFrame, rows: Floats) -> None:
        columns = list(self._model.schema.categories)
        unseen = rows[:, columns] == UNSEEN_CATEGORY
        self.counts.unseen += int(unseen.any(axis=1).sum())
        if unseen.any() and not self._first_unseen:
            row, at = np.argwhere(unseen)[0].tolist()
            column = features.to_series(columns[at])
            self._first_unseen = f"{quote(column[row])} in {quote(column.name)}"

    def _mark(self, labels: pl.Series, predictions: pl.Series, rejected: Array) -> None:
        known = labels.is_not_null()
        if not known.any():
            return
        self.counts.labelled += int(known.sum())
        try:
            labels, _ = respell(labels.filter(known), self._outputs[0].classes)
        except TableError as error:
            self._mismatch = str(error)
            return
        right = (labels == predictions.cast(pl.String).filter(known)).fill_null(False)
        self.counts.correct += int((right.to_numpy() & ~rejected[known.to_numpy()]).sum())
        self.counts.shares_labels = True

    @property
    def notes(self) -> list[str]:
        """Sentences about missing cells, new categories, and labels that cannot be compared."""
        notes = []
        if self.counts.incomplete:
            rows = f"{counted(self.counts.incomplete, 'row')} with missing cells"
            notes.append(
                f"Classified {rows} by the other columns."
                if self._outputs[0].lenient
                else f"Gave no answer for {rows}, which the model's metric cannot measure."
            )
        if self.counts.guessed:
            notes.append(
                f"Guessed from the sizes of the classes for {counted(self.counts.guessed, 'row')} "
                "with nothing to measure, such as only missing cells."
            )
        if self.counts.unseen:
            notes.append(
                f"Found a category that no training row has in {counted(self.counts.unseen, 'row')}"
                f", such as {self._first_unseen}."
            )
        if self._mismatch and not self.counts.shares_labels:
            notes.append(f"The file has a label column. {self._mismatch}")
        return notes
