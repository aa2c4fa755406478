"""From a table and the classifier's flags to a model, and the words that describe both."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from tonari.cli.classifier import Classifier

if TYPE_CHECKING:
    from tonari.files.tables import Decision, Table
    from tonari.model import Model
    from tonari.selection.choosing import Choice

_LIMITS = ("min_confidence", "min_margin", "max_distance")


def groups_of(table: "Table") -> Any:
    return None if table.groups is None else table.groups.rank("dense").to_numpy()


def tune_table(table: "Table", classifier: Classifier) -> tuple["Model", "Choice | None"]:
    """The model of the whole table, and the scores behind whatever was chosen for it."""
    from tonari.files.fitted import labels_of
    from tonari.selection.tuning import tune

    settings, plan = classifier.settings(table), classifier.plan()
    return tune(table.features, labels_of(table), settings, plan, groups_of(table))


def fit_table(table: "Table", classifier: Classifier) -> "Model":
    return tune_table(table, classifier)[0]


def as_dicts(decisions: Iterable["Decision"]) -> list[dict[str, Any]]:
    return [decision.to_dict() for decision in decisions]


def table_facts(table: "Table") -> dict[str, Any]:
    return {
        "rows": len(table.rows),
        "target": table.layout.target,
        "features": table.layout.features,
        "classes": table.classes,
        "decisions": as_dicts(table.decisions),
    }


def table_lines(table: "Table") -> list[str]:
    """The table's size, and everything that was decided about it."""
    from tonari.files.tables.messages import counted, listing, quote

    layout, classes = table.layout, len(table.classes)
    size = (
        f"{counted(len(table.rows), 'row')}, {classes:,} class{'es' * (classes > 1)} in "
        f"{quote(layout.target or '')}, {counted(len(layout.features), 'feature')}: "
        f"{listing(layout.features, most=12)}."
    )
    return [size, *(decision.message for decision in table.decisions)]


def model_facts(model: "Model") -> dict[str, Any]:
    """The settings that matter most, under their names in Python."""
    settings = model.settings
    by_count = settings.radius is None
    return {
        "n_neighbors": settings.n_neighbors if by_count else None,
        "scale": settings.distance.scale,
        "kept_rows": len(model.corpus),
        **{name: getattr(settings, name) for name in ("radius", "weights", "metric", *_LIMITS)},
    }


def model_lines(model: "Model") -> list[str]:
    """The same, as the flags that would ask for them."""
    settings = model.settings
    flags = [
        f"-k {settings.n_neighbors}" if settings.radius is None else f"--radius {settings.radius}",
        f"--weights {settings.weights or 'uniform'}",
        f"--scale {settings.distance.scale or 'none'}",
        f"--metric {settings.metric}",
        *[f"-p {settings.distance.p:g}"] * (settings.metric == "minkowski"),
        *(
            f"--{name.replace('_', '-')} {value:.6g}"
            for name in _LIMITS
            if (value := getattr(settings, name)) is not None
        ),
    ]
    reduced = [f"Reduced to {len(model.corpus):,} rows."] * (model.sources is not None)
    return [f"Settings: {' '.join(flags)}", *reduced]
