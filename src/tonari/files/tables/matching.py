"""Reading a table under a model's layout: a test table whole, or a table to predict in batches."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tonari.files.atomic import StrPath
from tonari.files.tables.cells import as_words
from tonari.files.tables.codes import with_zeros
from tonari.files.tables.grid import Block, Dialect, Expected, Grid
from tonari.files.tables.kinds import CATEGORY, NUMBER
from tonari.files.tables.labelled import (
    Table,
    feature_frame,
    labelled_rows,
    pick,
    read_weights,
    unlabelled,
    without_footer,
)
from tonari.files.tables.labels import class_order, respell
from tonari.files.tables.layout import Layout
from tonari.files.tables.messages import Decision, TableError, counted, listing, quote
from tonari.files.tables.names import columns_there, match_names
from tonari.files.tables.numbers import check_numbers, read_numbers
from tonari.files.tables.options import ReadOptions
from tonari.files.tables.source import naming_errors, open_grid


class Batch(NamedTuple):
    """Consecutive rows of a table to predict.

    `cells` are all the file's own columns, unchanged: String for text files and workbooks, their
    own types for Parquet and arrays. `features` and `rows` are as in `Table`. `labels` is the
    label column, null where missing, if the file has it. `done` is the share of the file so far.
    """

    cells: pl.DataFrame
    features: pl.DataFrame
    rows: NDArray[np.int64]
    labels: pl.Series | None
    done: float


class Batches(NamedTuple):
    """An open table to predict. `decisions` may still grow until `batches` is exhausted."""

    batches: Iterator[Batch]
    decisions: list[Decision]
    dialect: Dialect


@contextmanager
def read_batches(
    source: StrPath, layout: Layout, options: ReadOptions | None = None
) -> Iterator[Batches]:
    """Open a table to predict, of any size. Missing columns are refused at once.

    Every row that is not blank comes, in order, whether or not it has a label. A table with a
    header and no rows gives one batch of no rows.

        with (
            read_batches(source, layout) as table,
            write_table(output, inputs=[source], dialect=table.dialect) as writer,
        ):
            for batch in table.batches:
                writer.write(batch.cells, {"prediction": predict(batch.features)})
    """
    options = options or ReadOptions()

    def batches() -> Iterator[Batch]:
        with naming_errors(source):
            for block in grid.blocks(()):
                features, _ = _features(block, grid, layout, sources, options)
                label = grid.target or sources.get(layout.target or "")
                missing = _missing(layout, options)
                labels = None if label is None else as_words(block.cells[label], missing)
                done = grid.share_read(int(block.rows[-1])) if len(block.rows) else 1.0
                yield Batch(block.cells, features, block.rows, labels, done)

    # The caller's own errors, as in writing, pass through here and are no fault of this file.
    with ExitStack() as stack:
        with naming_errors(source):
            grid = open_grid(source, options, _expected(layout), stack)
            sources = _match(grid, layout)
        yield Batches(batches(), grid.decisions, grid.dialect)


def read_test(
    source: StrPath,
    layout: Layout,
    options: ReadOptions | None = None,
    *,
    classes: Sequence[str] | None = None,
    weight: str | None = None,
) -> Table:
    """Read a labelled table under the layout of a training table.

    With the training `classes`, labels that share nothing with them are refused, and a label
    such as 1.0 is read as the class 1. `weight` names the training table's column of weights,
    which a test table may have too.
    """
    options = options or ReadOptions()
    with naming_errors(source), ExitStack() as stack:
        grid = open_grid(source, options, _expected(layout), stack)
        sources = _match(grid, layout)
        label = grid.target or sources.get(layout.target or "")
        if label is None:
            name = "" if layout.target is None else f" {quote(layout.target)}"
            raise TableError(f"The label column{name} is not there, and a test table needs it.")
        floats = {sources[name] for name in layout.of_kind(NUMBER) if name not in layout.units}
        whole = without_footer(
            grid.whole(floats.intersection(grid.plain) - {label}), grid.decisions
        )

        missing = _missing(layout, options)
        block, labels = labelled_rows(whole, label, missing)
        features, markers = _features(block, grid, layout, sources, options)
        if options.missing is None and (markers := markers - missing - set(classes or ())):
            kept, labels = labelled_rows(block, label, missing | markers)
            block, features = kept, features.filter(np.isin(block.rows, kept.rows))
        decisions = [*grid.decisions, *unlabelled(whole, block)]
        if classes is not None:
            labels, respelled = respell(labels, classes)
            decisions += respelled
        weights = None
        if weight is not None:
            by_name = match_names([weight], grid.names) if grid.header else {}
            if column := (by_name | sources).get(weight):
                weights = read_weights(block, column, grid.dialect, decisions)
    return Table(
        features=features,
        labels=labels,
        classes=class_order(labels.unique()),
        rows=block.rows,
        layout=layout,
        decisions=tuple(decisions),
        dialect=grid.dialect,
        weights=weights,
    )


def _expected(layout: Layout) -> Expected:
    return Expected(layout.features if layout.named else (), training=False, header=layout.named)


def _missing(layout: Layout, options: ReadOptions) -> set[str]:
    return set(layout.missing if options.missing is None else options.missing)


def _match(grid: Grid, layout: Layout) -> dict[str, str]:
    """For each feature, and for the target if it is there, the file's column."""
    wanted = [*layout.features, *([layout.target] if layout.target else [])]
    if grid.header is not None:
        sources = match_names(wanted, grid.names)
        absent = [name for name in layout.features if name not in sources]
        if not absent:
            # Repeats are told apart by their order, which is safe only if training had them too.
            known = {*layout.columns, *layout.features}
            for name, written in zip(grid.names, grid.header, strict=True):
                if written != name and written in sources and name not in known:
                    raise TableError(f"Several columns are named {quote(written)}. Rename one.")
            return sources
        if layout.named:
            raise TableError(
                f"The model needs {counted(len(absent), 'column')} that the table lacks: "
                f"{listing(absent, most=30)}. {columns_there(grid.names)}"
            )

    # By position: the training file's columns, those without the label, or just the features.
    unlabelled_columns = [name for name in layout.columns if name != layout.target]
    for names in (grid.names, grid.real_names):
        own = [name for name in names if name != grid.target]
        forms = [(layout.columns, names), (unlabelled_columns, own), (layout.features, own)]
        if len(own) < len(names):
            del forms[0]  # The label's place is known, and need not be what it was in training.
        for form, columns in forms:
            if form and len(form) == len(columns):
                if layout.named or grid.header is not None:
                    message = "Matched the columns to the model's by position, for lack of names."
                    grid.decisions.append(Decision("by-position", message))
                return dict(zip(form, columns, strict=True))
    widths = sorted({len(layout.columns), len(unlabelled_columns), len(layout.features)} - {0})
    raise TableError(
        f"Without names on both sides columns match by position, but the table has "
        f"{counted(len(grid.real_names), 'column')} and the model takes "
        f"{' or '.join(map(str, widths))} ({listing(layout.features)}). "
        "If the table was misjudged, give --header-row or --delimiter."
    )


def _features(
    block: Block, grid: Grid, layout: Layout, sources: dict[str, str], options: ReadOptions
) -> tuple[pl.DataFrame, set[str]]:
    """A block's features, and the markers of missing cells that stand among its numbers."""
    missing = _missing(layout, options)
    names = layout.of_kind(NUMBER)
    cells = pick(block.cells, [sources[name] for name in names])
    cells.columns = names
    numbers = read_numbers(cells, grid.dialect, {*missing, *layout.missing}, layout.units)
    check_numbers(numbers, set(names), cells, block.rows, "name it with --missing")
    words = {
        name: with_zeros(as_words(block.cells[sources[name]], missing), layout.widths.get(name))
        for name in layout.of_kind(CATEGORY)
    }
    return feature_frame(layout.features, numbers, words), set().union(*numbers.markers.values())
