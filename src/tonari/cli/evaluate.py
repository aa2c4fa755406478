"""`tonari evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from tonari.cli.classifier import Classifier
from tonari.cli.options import AsJson, Columns, Reading, Text, TrainingFile, flag, read_tables
from tonari.cli.terminal import say, say_json
from tonari.cli.training import assess_table, model_facts, model_lines, table_facts, table_lines

if TYPE_CHECKING:
    from tonari.selection.choosing import Curve

_BAR_WIDTH = 30


def evaluate(
    train: TrainingFile,
    *,
    columns: Columns,
    test: Annotated[Text, flag("FILE", "Measure on this table. [cross-validation]")] = None,
    report: Annotated[Text, flag("FILE.html", "Also write a report with pictures.")] = None,
    as_json: AsJson = False,
    classifier: Classifier,
    reading: Reading,
) -> None:
    """Measure how well a table can be classified.

    The accuracy is never measured on rows that helped to choose the settings.

    \b
    Examples:
      tonari evaluate flowers.csv --target species
      tonari evaluate train.xlsx --target last --test test.xlsx -k 5 --json
      tonari evaluate visits.csv --target outcome --group patient --report report.html
    """
    if report == "-":
        raise ValueError("--report takes the name of a file.")
    table, held_out = read_tables(train, test, report, columns, reading)
    found = assess_table(table, held_out, classifier, with_margin=report is not None)
    lines = table_lines(table, held_out)
    if report is not None:
        from tonari.plot.report import write_report

        write_report(
            report,
            found,
            title="Standard input" if train == "-" else Path(train).name,
            decisions=lines,
            row_numbers=table.rows,
            test_row_numbers=None if held_out is None else held_out.rows,
        )
    if as_json:
        say_json(found.to_dict() | table_facts(table, held_out) | model_facts(found.model))
        return
    for line in (*lines, "", *model_lines(found.model)):
        say(line)
    if found.choice is not None and len(found.choice.curve.ks) > 1:
        _say_curve(found.choice.curve)
    for line in ("", found.method, *found.notes, str(found.report)):
        say(line)


def _say_curve(curve: "Curve") -> None:
    from tonari.selection.display import Table, as_text, percent

    low, span = curve.scores.min(), curve.scores.max() - curve.scores.min()
    rows = [
        (k, percent(score), "#" * (1 + round((score - low) / (span or 1) * (_BAR_WIDTH - 1))))
        for k, score in zip(curve.ks, curve.scores, strict=True)
    ]
    rows = [(k, score, bar + " chosen" * int(k == curve.best_k)) for k, score, bar in rows]
    title = "Choosing k on the training rows (these scores flatter the winner)"
    say(as_text([Table(title, ("k", curve.scoring, ""), rows, "rrl")]))
