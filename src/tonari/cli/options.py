"""Arguments and flags that several commands share. `classifier` holds the classifier's own."""

import csv
import io
from collections.abc import Iterable, Sequence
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


def as_list(items: Iterable[str]) -> str:
    """The inverse of `listed`."""
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(items)
    return text.getvalue()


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
    numbers: Annotated[_Texts, flag("COL,...", "Read these columns as numbers.")] = None
    group: Annotated[Text, flag("COL", "Rows that share this value stay in one fold.")] = None
    sample_weight: Annotated[Text, flag("COL", "How many copies each row counts as.")] = None


def read_tables(
    train: str,
    test: str | None,
    output: str | None,
    columns: Columns,
    reading: Reading,
    keep_cells: bool = False,
) -> tuple["Table", "Table | None"]:
    """The training and test tables. An output that could not be written is refused first."""
    from tonari.files.atomic import check_output
    from tonari.files.tables import read_test, read_training

    if train == test == "-":
        raise ValueError("Only one table can come from standard input.")
    if output is not None:
        check_output(output, [train] if test is None else [train, test])
    options = reading.options(
        features=listed(columns.features) or None,
        ignore=listed(columns.ignore),
        categories=listed(columns.categories),
        numbers=listed(columns.numbers),
        group=columns.group,
        sample_weight=columns.sample_weight,
    )
    table = read_training(train, columns.target, options, keep_cells=keep_cells)
    if test is None:
        return table, None
    weight = None if table.weights is None else table.weights.name
    return table, read_test(
        test, table.layout, reading.options(), classes=table.classes, weight=weight
    )
