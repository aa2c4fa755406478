"""`tonari reduce`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from tonari.cli.classifier import Classifier
from tonari.cli.options import (
    AsJson,
    Columns,
    Reading,
    Text,
    Threads,
    TrainingFile,
    flag,
    read_table,
)
from tonari.cli.terminal import say, say_json, warn
from tonari.cli.training import groups_of, model_facts, model_lines, table_facts, table_lines

if TYPE_CHECKING:
    import polars as pl

    from tonari.files.tables import Table
    from tonari.model import Model

_METHODS = (
    "kmeans, lvq, wilson, tomek, multiedit, hart or fast. Commas apply several in turn, and "
    "parameters follow colons: wilson:repeat=true,hart. Repeat the flag to compare. [all]"
)
_OUTPUT = "The reduced table: .csv, .tsv, .gz, .parquet or .xlsx, or - for standard output."


@dataclass(frozen=True)
class Measuring:
    """The classifier that the rows are reduced for."""

    k: Annotated[str, flag("N", "The number of neighbours when measuring. [1]", "-k")] = "1"
    scale: Annotated[str, flag("NAME", "none, standard, range or robust. [auto]")] = "auto"
    metric: Annotated[str, flag("NAME", "As in `tonari evaluate`. [auto]")] = "auto"
    p: Annotated[float | None, flag("P", "The order of the minkowski metric.", "-p")] = None
    metric_params: Annotated[Text, flag("JSON", "As in `tonari evaluate`.")] = None
    threads: Threads = None
    folds: Annotated[int, flag("N", "The folds of cross-validation. [5]")] = 5
    seed: Annotated[int, flag("N", "Fixes the folds and the methods' random choices. [0]")] = 0

    def classifier(self, reduce: list[str] | None = None) -> Classifier:
        return Classifier(**vars(self), weights="uniform", reduce=reduce)


def _steps(text: str, prototypes: str | None, table: "Table", measuring: Measuring) -> Any:
    steps = measuring.classifier([text]).settings(table).reduce
    if steps is None:
        raise ValueError("--method needs the name of a method; --help lists them.")
    if prototypes is not None:
        for step in steps:
            if step["method"] in ("kmeans", "lvq"):
                step.setdefault(
                    "n_prototypes", prototypes if prototypes == "auto" else int(prototypes)
                )
    return steps


def _kept_cells(table: "Table", model: "Model") -> "pl.DataFrame":
    """Kept rows as the file has them. Averages have only the features and the label."""
    import numpy as np
    import polars as pl

    assert table.cells is not None
    assert model.sources is not None
    if model.sources.min() >= 0:
        return table.cells[model.sources]
    columns = dict(zip(table.layout.features, model.corpus.rows.T, strict=True))
    target = table.labels.name
    examples = dict(zip(table.labels, range(len(table.labels)), strict=True))
    rows = np.array([examples[label] for label in model.classes])[model.corpus.tags]
    return pl.DataFrame(
        table.cells[name].gather(rows) if name == target else pl.Series(name, columns[name])
        for name in table.cells.columns
        if name == target or name in columns
    )


def _findings(table: "Table", model: "Model") -> dict[str, Any]:
    assert model.findings is not None
    return {
        "conflicts": table.rows[model.findings.conflicts],
        "spared": model.findings.spared,
        "n_prototypes": model.findings.n_prototypes,
        "prototype_curve": model.findings.cv_results,
    }


def reduce(
    train: TrainingFile,
    *,
    method: Annotated[list[str] | None, flag("METHOD,...", _METHODS, "-m", "--method")] = None,
    prototypes: Annotated[Text, flag("N|auto", "Rows per class for kmeans and lvq. [4]")] = None,
    output: Annotated[Text, flag("FILE", _OUTPUT, "-o", "--output")] = None,
    columns: Columns,
    test: Annotated[Text, flag("FILE", "Measure on this table, not by cross-validation.")] = None,
    as_json: AsJson = False,
    measuring: Measuring,
    reading: Reading,
) -> None:
    """Shrink or clean a table, and measure what that costs.

    Prints the rows kept, held-out accuracy and prediction time of each method. With one method
    and -o it also writes the reduced table, in the original units.

    \b
    Examples:
      tonari reduce flowers.csv --target species
      tonari reduce flowers.csv --target species --method lvq --prototypes 3 -o few.csv
      tonari reduce orders.xlsx --target returned --method wilson,hart -o kept.xlsx
    """
    from tonari.files.atomic import check_output
    from tonari.files.fitted import labels_of
    from tonari.files.tables import read_test, write_table
    from tonari.files.tables.messages import counted
    from tonari.model.fitting import reduced
    from tonari.selection.reductions import Exam, compare_on, default_methods, fold_exams
    from tonari.selection.tuning import prepare, tune_pool

    inputs = [train] if test is None else [train, test]
    if prototypes not in (None, "auto") and not str(prototypes).isdecimal():
        raise ValueError(f"--prototypes takes a whole number or auto, not {prototypes!r}.")
    if output is not None:
        if len(method or ()) != 1:
            raise ValueError("-o writes the result of one --method. Leave -o out to compare.")
        if as_json and output == "-":
            raise ValueError("--json prints a summary, so the table needs a file: give -o a name.")
        check_output(output, inputs)
    table, classifier = read_table(train, columns, reading, keep_cells=True), measuring.classifier()
    plan, groups = classifier.plan(), groups_of(table)
    pool, settings = prepare(table.features, labels_of(table), classifier.settings(table), plan)
    model = tune_pool(pool, settings, plan, groups)[0]
    named = {t: _steps(t, prototypes, table, measuring) for t in method or default_methods(model)}
    if prototypes and not any("n_prototypes" in step for steps in named.values() for step in steps):
        raise ValueError("--prototypes is for the methods kmeans and lvq.")
    facts, lines = table_facts(table), table_lines(table)
    exams: Any = fold_exams(pool, settings, plan, groups)
    if test is not None:
        held = read_test(test, table.layout, reading.options(), classes=table.classes)
        lines += [f"Test table: {decision.message}" for decision in held.decisions]
        exams = [Exam.on_test_rows(model, held.features, held.labels.to_numpy())]

    if output is not None:
        model = reduced(model, *named.values())
        with write_table(output, inputs=inputs, dialect=table.dialect) as writer:
            writer.write(_kept_cells(table, model))
        facts |= {"output": output, **_findings(table, model)}
    lines += model_lines(model)
    try:
        comparison = compare_on(exams, named)
        facts, lines = facts | comparison.to_dict(), [*lines, str(comparison)]
    except ValueError as error:
        if output is None:
            raise
        warn(f"The accuracy was not measured, because in one fold: {error}")
    if as_json:
        say_json({**facts, **model_facts(model)})
        return
    if facts.get("n_prototypes"):
        lines.append(f"\nValidation chose {counted(facts['n_prototypes'], 'prototype')} per class.")
    if output not in (None, "-"):
        lines.append(
            f"\nWrote {counted(len(model.corpus), 'row')} to {output}. For a model of them that "
            f"keeps the whole table's scaling, give `tonari fit` that table and --reduce."
        )
    for line in lines:
        (warn if output == "-" else say)(line)
