"""Tables as people save them: CSV, TSV, workbooks, Parquet and NumPy arrays, in and out.

    train = read_training("train.csv", "species")
    test = read_test("test.xlsx", train.layout, classes=train.classes)
    for decision in train.decisions:
        print(decision.message)

`read_batches` and `write_table` stream a table to predict. All four raise `TableError`, whose
message is complete and is plain text. It names the fields of `ReadOptions` as command-line flags.

A file passes through three stages. `source` knows its format by its first bytes and opens it as a
`Grid` of cells (`delimited`, `workbook`, `typed`), with `header` finding the names. `numbers` and
`cells` read those cells. Then `training` decides what each column is and records that in a
`Layout`, which `matching` applies to other files. Only the first stage knows about formats, and
only `training` decides about columns, so every command reads a file alike.
"""

from .grid import Dialect
from .kinds import CATEGORY, NUMBER
from .labelled import Table
from .labels import class_order
from .layout import Layout
from .limits import MAX_CELL_CHARACTERS, MAX_CLASSES, MAX_COLUMNS
from .matching import Batch, Batches, read_batches, read_test
from .messages import Decision, TableError
from .options import ReadOptions
from .training import read_training
from .writing import TableWriter, write_table

__all__ = [
    "CATEGORY",
    "MAX_CELL_CHARACTERS",
    "MAX_CLASSES",
    "MAX_COLUMNS",
    "NUMBER",
    "Batch",
    "Batches",
    "Decision",
    "Dialect",
    "Layout",
    "ReadOptions",
    "Table",
    "TableError",
    "TableWriter",
    "class_order",
    "read_batches",
    "read_test",
    "read_training",
    "write_table",
]
