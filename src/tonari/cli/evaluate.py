"""`tonari evaluate`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from tonari.cli.classifier import Classifier
from tonari.cli.options import AsJson, Columns, Reading, Text, TrainingFile, flag, read_table
from tonari.cli.terminal import percent, say, say_json, say_table
from tonari.cli.training import (
    as_dicts,
    groups_of,
    model_facts,
    model_lines,
    table_facts,
    table_lines,
)

if TYPE_CHECKING:
    from tonari.files.tables import Table
    from tonari.selection.assessing import Assessment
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
    from tonari.files.atomic import check_output

    if train == test == "-":
        raise ValueError("Only one table can come from standard input.")
    if report == "-":
        raise ValueError("--report takes the name of a file.")
    if report is not None:
        check_output(report, [train] if test is None else [train, test])
    table, held_out = read_table(train, columns, reading), None
    if test is not None:
        from tonari.files.tables import read_test

        held_out = read_test(test, table.layout, reading.options(), classes=table.classes)
    found = assess_table(table, held_out, classifier, with_margin=report is not None)
    about_test = () if held_out is None else held_out.decisions
    lines = [*table_lines(table), *(f"Test table: {one.message}" for one in about_test)]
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
        facts = table_facts(table) | model_facts(found.model)
        say_json(found.to_dict() | facts | {"test_decisions": as_dicts(about_test)})
        return
    for line in (*lines, "", *model_lines(found.model)):
        say(line)
    if found.choice is not None and len(found.choice.curve.ks) > 1:
        _say_curve(found.choice.curve)
    for line in ("", found.method, *found.notes, str(found.report)):
        say(line)


def assess_table(
    table: "Table", held_out: "Table | None", classifier: Classifier, with_margin: bool
) -> "Assessment":
    from tonari.files.fitted import has_gaps, labels_of
    from tonari.selection.assessing import assess

    settings, plan, test = classifier.settings(table), classifier.plan(), None
    if held_out is not None:
        test = held_out.features, labels_of(held_out)
        # On complete rows this is Euclid's distance, so `predict` treats such rows the same way.
        if settings.metric == "euclidean" and has_gaps(held_out):
            settings = replace(settings, metric="nan_euclidean")
    X, y, groups = table.features, labels_of(table), groups_of(table)
    return assess(X, y, settings, plan, test=test, groups=groups, with_margin=with_margin)


def _say_curve(curve: "Curve") -> None:
    low, span = curve.scores.min(), curve.scores.max() - curve.scores.min()
    rows = [
        (k, percent(score), "#" * (1 + round((score - low) / (span or 1) * (_BAR_WIDTH - 1))))
        for k, score in zip(curve.ks, curve.scores, strict=True)
    ]
    rows = [(k, score, bar + " chosen" * int(k == curve.best_k)) for k, score, bar in rows]
    title = "Choosing k on the training rows (these scores flatter the winner)"
    say_table(("k", curve.scoring, ""), rows, title=title, aligns="rrl")
