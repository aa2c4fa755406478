"""Arguments and flags that several commands share. `classifier` holds the classifier's own."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from tonari.files.tables import ReadOptions, Table


def flag(metavar: str, text: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=text, show_default=False)


TrainingFile = Annotated[
    str,
    Argument(metavar="TRAIN", help="CSV, TSV, a workbook, Parquet, .npy, .npz, or - for stdin."),
]
ModelFile = Annotated[str, Argument(metavar="MODEL", help="A file written by `tonari fit`.")]
QueryFile = Annotated[str, Argument(metavar="FILE", help="The table to classify, or - for stdin.")]
Output = Annotated[str, flag("FILE", "The file to write.", "-o", "--output")]
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Text = str | None
Threads = Annotated[int | None, flag("N", "The number of threads. [every core]")]
Device = Annotated[Text, flag("NAME", "A PyTorch device, such as cuda.")]
_Texts = list[str] | None


def listed(values: Sequence[str] | None) -> tuple[str, ...]:
    """The items of a flag that may be repeated, or hold a list. Quotes protect a comma."""
    rows = csv.reader((value.replace("\n", " ") for value in values or ()), skipinitialspace=True)
    return tuple(item.strip() for row in rows for item in row if item.strip())


@dataclass(frozen=True)
class Reading:
    """What a file may leave open."""

    missing: Annotated[_Texts, flag("TEXT,...", "The cells that mean missing, as NA,-999.")] = None
    header_row: Annotated[int | None, flag("N", "The row of column names; 0 for none.")] = None
    delimiter: Annotated[Text, flag("CHAR", "One character, tab or space.")] = None
    decimal: Annotated[Text, flag("CHAR", "The decimal mark, . or ,")] = None
    encoding: Annotated[Text, flag("NAME", "Such as cp1252, shift_jis or big5.")] = None
    sheet: Annotated[Text, flag("NAME", "A workbook's sheet, or an .npz file's array.")] = None

    def options(self, **columns: Any) -> "ReadOptions":
        from tonari.files.tables import ReadOptions

        missing = None if self.missing is None else listed(self.missing)
        return ReadOptions(**{**vars(self), "missing": missing}, **columns)


@dataclass(frozen=True)
class Columns:
    """What each column of a training table is for."""

    target: Annotated[
        Text, flag("COL", "The label column: a name, a position, first or last.", "-t", "--target")
    ] = None
    features: Annotated[_Texts, flag("COL,...", "Use exactly these columns.")] = None
    ignore: Annotated[_Texts, flag("COL,...", "Leave these columns out.")] = None
    categories: Annotated[_Texts, flag("COL,...", "Read these columns as categories.")] = None
    group: Annotated[Text, flag("COL", "Rows that share this value stay in one fold.")] = None


def read_table(
    source: str, columns: Columns, reading: Reading, *, keep_cells: bool = False
) -> "Table":
    """The training table. Print its `decisions` with `terminal.say`, or put them in the JSON."""
    from tonari.files.tables import read_training

    options = reading.options(
        features=listed(columns.features) or None,
        ignore=listed(columns.ignore),
        categories=listed(columns.categories),
        group=columns.group,
    )
    return read_training(source, columns.target, options, keep_cells=keep_cells)
