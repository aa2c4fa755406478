"""A table with labels, and the steps that training and test tables share."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tonari.files.tables.cells import PADDING, as_words
from tonari.files.tables.grid import Block, Dialect
from tonari.files.tables.layout import Layout
from tonari.files.tables.messages import Decision, TableError, counted, quote
from tonari.files.tables.numbers import Numbers, check_numbers, read_numbers

_TOTAL = re.compile(
    r"(?i)(?:grand |sub)?(?:totals?|sum|summe|gesamt|average|mean|合計|合计|总计):?"
)
_MOST_FOOTER_ROWS = 10


@dataclass(frozen=True)
class Table:
    """The labelled rows of a file.

    Attributes:
        features: The layout's features in its order: Float64 with NaN where a number is missing,
            String with null where a category is.
        labels: String, never null, as typed apart from padding.
        classes: The distinct labels; sorted as numbers if all are numbers.
        rows: The number of each row in the file, as a spreadsheet shows it. Parquet files and
            arrays count from 1.
        layout: What is needed to read another table in the same way.
        decisions: What was decided without being asked for, in the order to print it.
        dialect: How the file writes its cells; `write_table` takes it.
        groups: The `group` column as String, never null, or None if none was asked for.
        cells: The file's own cells for these rows, as in `Batch`, if they were asked for.
        weights: The `sample_weight` column as Float64, or None.
    """

    features: pl.DataFrame
    labels: pl.Series
    classes: tuple[str, ...]
    rows: NDArray[np.int64]
    layout: Layout
    decisions: tuple[Decision, ...]
    dialect: Dialect
    groups: pl.Series | None = None
    cells: pl.DataFrame | None = None
    weights: pl.Series | None = None


def without_footer(block: Block, decisions: list[Decision]) -> Block:
    """The rows above any totals and notes at the bottom of a sheet."""
    cells = block.cells
    end = cells.height
    while end > max(2, cells.height - _MOST_FOOTER_ROWS):
        row = [
            cell.strip(PADDING) if isinstance(cell, str) else cell for cell in cells.row(end - 1)
        ]
        filled = [at for at, cell in enumerate(row) if cell is not None and cell != ""]
        if not filled or not isinstance(text := row[filled[0]], str):
            break
        is_note = filled == [0] and cells.width > 2 and not text[0].isdigit()
        column = cells.to_series(filled[0])
        if not (is_note or _TOTAL.fullmatch(text)) or (column == column[end - 1]).sum() > 1:
            break
        end -= 1
    if skipped := cells.height - end:
        message = (
            f"Skipped {counted(skipped, 'row')} of totals or notes, from row {block.rows[end]}."
        )
        decisions.append(Decision("footer", message, count=skipped))
    return Block(cells.head(end), block.rows[:end]) if skipped else block


def labelled_rows(block: Block, target: str, missing: Collection[str]) -> tuple[Block, pl.Series]:
    """The rows that have a label, and their labels."""
    if block.cells.is_empty():
        raise TableError("The table has no rows of data.")
    labels = as_words(block.cells[target], missing)
    if not labels.has_nulls():
        return block, labels
    if labels.null_count() == len(labels):
        raise TableError(f"No row has a label in column {quote(target)}.")
    return block.keep(labels.is_not_null().to_numpy()), labels.drop_nulls()


def unlabelled(before: Block, after: Block) -> list[Decision]:
    """The count of rows that `labelled_rows` took away."""
    if not (count := len(before.rows) - len(after.rows)):
        return []
    first = np.setdiff1d(before.rows, after.rows, assume_unique=True)[0]
    message = f"Skipped {counted(count, 'row')} without a label (first: row {first})."
    return [Decision("unlabelled", message, count=count)]


def read_weights(block: Block, name: str, dialect: Dialect, decisions: list[Decision]) -> pl.Series:
    """A column of weights, each a number from 0 up."""
    numbers = read_numbers(pick(block.cells, [name]), dialect, ())
    check_numbers(numbers, {name}, block.cells, block.rows, "leave out --sample-weight")
    [weights] = numbers.values
    if len(bad := block.rows[~(weights >= 0)]):
        raise TableError(f"Row {bad[0]} needs a weight of 0 or more in column {quote(name)}.")
    decisions.append(Decision("weights", f"Each row counts {quote(name)} times.", (name,)))
    return pl.Series(name, weights)


def feature_frame(
    names: Sequence[str], numbers: Numbers, categories: Mapping[str, pl.Series]
) -> pl.DataFrame:
    """The columns `names`: those in `categories` from there, and the others from `numbers`."""
    values = dict(zip(numbers.names, numbers.values, strict=True))
    return pl.DataFrame(
        [
            categories[name].alias(name) if name in categories else pl.Series(name, values[name])
            for name in names
        ]
    )


def pick(cells: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Columns by name, without the cost of a query over thousands of columns."""
    return pl.DataFrame([cells.get_column(name) for name in names])
