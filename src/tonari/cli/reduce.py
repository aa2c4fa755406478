"""`tonari reduce`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from tonari.cli.classifier import (
    REDUCTIONS,
    Classifier,
    Folds,
    MetricName,
    MetricParams,
    Order,
    Scale,
    Seed,
)
from tonari.cli.options import (
    AsJson,
    Columns,
    Reading,
    Text,
    Threads,
    TrainingFile,
    flag,
    read_tables,
)
from tonari.cli.terminal import say, say_json, warn
from tonari.cli.training import model_facts, model_lines, table_facts, table_lines

if TYPE_CHECKING:
    from tonari.files.tables import Table
    from tonari.model import Model, Settings

_METHODS = f"{REDUCTIONS} Repeat the flag to compare. [all]"
_OUTPUT = "The reduced table: .csv, .tsv, .gz, .parquet or .xlsx, or - for standard output."


@dataclass(frozen=True)
class Measuring:
    """The classifier that the rows are reduced for."""

    k: Annotated[str, flag("N", "The number of neighbours when measuring. [1]", "-k")] = "1"
    scale: Scale = "auto"
    metric: MetricName = "auto"
    p: Order = None
    metric_params: MetricParams = None
    threads: Threads = None
    folds: Folds = 5
    seed: Seed = 0

    def classifier(self, reduce: list[str] | None = None) -> Classifier:
        return Classifier(**vars(self), weights="uniform", reduce=reduce)


def _steps(settings: "Settings", prototypes: str | None) -> Any:
    steps = settings.reduce
    if steps is None:
        raise ValueError("--method needs the name of a method; --help lists them.")
    if prototypes is not None:
        for step in steps:
            if step["method"] in ("kmeans", "lvq"):
                step.setdefault(
                    "n_prototypes", prototypes if prototypes == "auto" else int(prototypes)
                )
    return steps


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
    from tonari.files.fitted import groups_of, kept_cells, labelled, weights_of
    from tonari.files.tables import write_table
    from tonari.files.tables.messages import counted
    from tonari.model.fitting import reduced
    from tonari.selection.reductions import Exam, compare_on, default_methods, fold_exams
    from tonari.selection.tuning import prepare, tune_pool

    if prototypes not in (None, "auto") and not str(prototypes).isdecimal():
        raise ValueError(f"--prototypes takes a whole number or auto, not {prototypes!r}.")
    if output is not None:
        if len(method or ()) != 1:
            raise ValueError("-o writes the result of one --method. Leave -o out to compare.")
        if as_json and output == "-":
            raise ValueError("--json prints a summary, so the table needs a file: give -o a name.")
    table, held_out = read_tables(train, test, output, columns, reading, keep_cells=True)
    classifier, groups = measuring.classifier(), groups_of(table)
    plan, settings = classifier.plan(), classifier.settings(table, held_out)
    pool, settings = prepare(*labelled(table), settings, plan, weights_of(table))
    model = tune_pool(pool, settings, plan, groups)[0]
    named = {
        text: _steps(measuring.classifier([text]).settings(table, held_out), prototypes)
        for text in method or default_methods(model)
    }
    if prototypes and not any("n_prototypes" in step for steps in named.values() for step in steps):
        raise ValueError("--prototypes is for the methods kmeans and lvq.")
    facts, lines = table_facts(table, held_out), table_lines(table, held_out)
    exams: Any = fold_exams(pool, settings, plan, groups)
    if held_out is not None:
        exams = [
            Exam.on_test_rows(model, *labelled(held_out))._replace(weights=weights_of(held_out))
        ]

    if output is not None:
        model = reduced(model, *named.values())
        with write_table(output, dialect=table.dialect) as writer:
            writer.write(kept_cells(table, model))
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
