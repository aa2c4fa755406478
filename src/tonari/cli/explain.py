"""`tonari explain`."""

from typing import Annotated

from tonari.cli.options import AsJson, ModelFile, QueryFile, Reading, flag
from tonari.cli.terminal import say, say_json
from tonari.cli.training import as_dicts


def explain(
    model: ModelFile,
    file: QueryFile,
    *,
    row: Annotated[int, flag("N", "The row to explain, as a spreadsheet numbers it.")],
    as_json: AsJson = False,
    reading: Reading,
) -> None:
    """Show why one row gets its label.

    Lists the training rows that voted, and the columns that their distances come from.

    \b
    Example:
      tonari explain flowers.tonari new.csv --row 3
    """
    from tonari.files.models import load_model
    from tonari.files.predictions import one_query
    from tonari.files.tables import read_batches
    from tonari.selection import explanation

    saved = load_model(model)
    with read_batches(file, saved.table_layout(), reading.options()) as table:
        fitted, query = one_query(saved.model, table.batches, row)
    why = explanation.explain(fitted, query, saved.row_numbers)
    if as_json:
        say_json({"row": row, "decisions": as_dicts(table.decisions)} | why.to_dict())
        return
    for decision in table.decisions:
        say(decision.message)
    say(why)
    from_file = saved.row_numbers is not None
    say(f"\nVoters are numbered {'as rows of the training file' if from_file else 'from 0'}.")
