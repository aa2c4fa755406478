"""`tonari predict`."""

from contextlib import ExitStack
from typing import Annotated

from typer import Option

from tonari.cli.options import AsJson, Device, ModelFile, QueryFile, Reading, Text, Threads, flag
from tonari.cli.terminal import say_json, warn
from tonari.cli.training import as_dicts

_OUTPUT = "A .csv, .tsv, .gz, .parquet or .xlsx file. [CSV on standard output]"


def predict(
    model: ModelFile,
    file: QueryFile,
    *,
    output: Annotated[str, flag("FILE", _OUTPUT, "-o", "--output")] = "-",
    proba: Annotated[bool, Option("--proba", help="Add each class's share of the vote.")] = False,
    as_json: AsJson = False,
    threads: Threads = None,
    device: Device = None,
    scheduler: Annotated[Text, flag("ADDRESS", "Classify on this Dask cluster.")] = None,
    reading: Reading,
) -> None:
    """Classify the rows of a table with a saved model.

    Writes every row with its own columns, then prediction, confidence and, if the model can
    reject, reason. Columns match the model's by name. The table may be larger than memory.

    \b
    Examples:
      tonari predict flowers.tonari new.csv -o predictions.xlsx
      tonari predict flowers.tonari - --proba < new.csv
      tonari predict big.tonari new.parquet -o out.parquet --scheduler tcp://127.0.0.1:8786
    """
    from tonari.files.models import load_model
    from tonari.files.predictions import Predictor
    from tonari.files.tables import read_batches, write_table
    from tonari.files.tables.messages import counted
    from tonari.runtime.progress import step
    from tonari.selection.display import percent

    if as_json and output == "-":
        raise ValueError("--json prints a summary, so the predictions need a file: give -o.")
    saved = load_model(model, n_jobs=threads, device=device)
    with ExitStack() as stack:
        table = stack.enter_context(read_batches(file, saved.table_layout(), reading.options()))
        writer = stack.enter_context(
            write_table(output, inputs=[model, file], dialect=table.dialect)
        )
        if scheduler is None:
            predictor = Predictor(saved.model, proba)
        else:
            from tonari.cli.cluster import connect

            predictor = Predictor(saved.model, proba, stack.enter_context(connect(scheduler)))
        report = stack.enter_context(step("Predicting", 1))
        for cells, columns, done in predictor.answer(table.batches):
            writer.write(cells, columns)
            report(done)

    counts = predictor.counts
    if as_json:
        names = ("rows", "rejected", "incomplete", "guessed", "unseen", "labelled", "accuracy")
        facts = {"output": output, **{name: getattr(counts, name) for name in names}}
        say_json({**facts, "decisions": as_dicts(table.decisions), "notes": predictor.notes})
        return
    for line in (*(decision.message for decision in table.decisions), *predictor.notes):
        warn(line)
    if counts.accuracy is not None:
        rows = counted(counts.labelled, "row")
        warn(f"Accuracy {percent(counts.accuracy)} on the {rows} with a label.")
    if output != "-":
        rejected = f", {counts.rejected:,} of them rejected" * (counts.rejected > 0)
        warn(f"Wrote {counted(counts.rows, 'row')} to {output}{rejected}.")
