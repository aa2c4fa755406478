"""`tonari fit`."""

from tonari.cli.classifier import Classifier
from tonari.cli.options import AsJson, Columns, Output, Reading, TrainingFile, read_tables
from tonari.cli.terminal import say, say_json
from tonari.cli.training import model_facts, model_lines, table_facts, table_lines, tune_table


def fit(
    train: TrainingFile,
    *,
    output: Output,
    columns: Columns,
    as_json: AsJson = False,
    classifier: Classifier,
    reading: Reading,
) -> None:
    """Save a model of a table.

    The model file contains the training rows, so guard it as you would the table.

    \b
    Examples:
      tonari fit flowers.csv --target species -o flowers.tonari
      tonari fit orders.xlsx --target returned --accuracy 0.95 -o careful.tonari
    """
    from tonari.files.fitted import as_saved
    from tonari.files.models import save_model

    if output == "-":
        raise ValueError("A model is saved to a file: give -o a name.")
    table, _ = read_tables(train, None, output, columns, reading)
    model, choice = tune_table(table, None, classifier)
    saved = as_saved(model, table)
    save_model(saved.model, output, saved.layout, saved.row_numbers)
    if as_json:
        curve = choice and choice.to_dict()
        facts = table_facts(table, None) | model_facts(model)
        say_json({"model": output, **facts, "k_curve": curve})
        return
    for line in (*table_lines(table, None), *model_lines(model)):
        say(line)
    say(f"Saved {output}, which contains the training rows.")
