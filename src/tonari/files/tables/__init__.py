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

from tonari.files.tables.grid import Dialect
from tonari.files.tables.kinds import CATEGORY, NUMBER
from tonari.files.tables.labelled import Table
from tonari.files.tables.labels import class_order
from tonari.files.tables.layout import Layout
from tonari.files.tables.limits import MAX_CELL_CHARACTERS, MAX_CLASSES, MAX_COLUMNS
from tonari.files.tables.matching import Batch, Batches, read_batches, read_test
from tonari.files.tables.messages import Decision, TableError
from tonari.files.tables.options import ReadOptions
from tonari.files.tables.training import read_training
from tonari.files.tables.writing import TableWriter, write_table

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
