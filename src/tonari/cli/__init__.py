"""The command line: arguments in, printed results out.

Each command is a function named as its module. `options` holds the flags that commands share, in
groups: a parameter whose type is a group stands for all of that group's flags.

    def fit(train: TrainingFile, output: Output, columns: Columns, reading: Reading) -> None:
        table, _ = read_tables(train, None, output, columns, reading)

`--help` must be quick, so these modules import NumPy, Polars, Rich and the rest of the package only
inside functions. A command reports a user's mistake by raising `ValueError` or `OSError`.
"""

from tonari.cli.app import main

__all__ = ["main"]
