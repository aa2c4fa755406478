"""From a table and the classifier's flags to a model, and the words that describe both."""

import json
import shlex
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from tonari.cli.classifier import Classifier
from tonari.cli.options import as_list

if TYPE_CHECKING:
    from tonari.files.tables import Decision, Table
    from tonari.model import Model
    from tonari.selection.assessing import Assessment
    from tonari.selection.choosing import Choice

_LIMITS = ("min_confidence", "min_margin", "max_distance")


def tune_table(
    table: "Table", test: "Table | None", classifier: Classifier
) -> tuple["Model", "Choice | None"]:
    """The model of the whole table, and the scores behind whatever was chosen for it."""
    from tonari.files.fitted import groups_of, labelled, weights_of
    from tonari.selection.tuning import tune

    settings, plan = classifier.settings(table, test), classifier.plan()
    return tune(*labelled(table), settings, plan, groups_of(table), weights_of(table))


def assess_table(
    table: "Table", test: "Table | None", classifier: Classifier, with_margin: bool
) -> "Assessment":
    from tonari.files.fitted import groups_of, labelled, weights_of
    from tonari.selection.assessing import assess

    return assess(
        *labelled(table),
        classifier.settings(table, test),
        classifier.plan(),
        test=None if test is None else (*labelled(test), weights_of(test)),
        sample_weight=weights_of(table),
        groups=groups_of(table),
        with_margin=with_margin,
    )


def as_dicts(decisions: Iterable["Decision"]) -> list[dict[str, Any]]:
    return [decision.to_dict() for decision in decisions]


def table_facts(table: "Table", test: "Table | None") -> dict[str, Any]:
    return {
        "rows": len(table.rows),
        "target": table.layout.target,
        "features": table.layout.features,
        "classes": table.classes,
        "decisions": as_dicts(table.decisions),
        "test_decisions": as_dicts(test.decisions if test else ()),
    }


def table_lines(table: "Table", test: "Table | None") -> list[str]:
    """The table's size, and everything that was decided about both."""
    from tonari.files.tables.messages import counted, listing, quote

    layout, classes = table.layout, len(table.classes)
    size = (
        f"{counted(len(table.rows), 'row')}, {classes:,} class{'es' * (classes > 1)} in "
        f"{quote(layout.target or '')}, {counted(len(layout.features), 'feature')}: "
        f"{listing(layout.features, most=12)}."
    )
    about_test = [f"Test table: {one.message}" for one in (test.decisions if test else ())]
    return [size, *(decision.message for decision in table.decisions), *about_test]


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
    """The settings, as the flags that would ask for them. No threshold is rounded."""
    from tonari.selection.display import plain

    settings, metric = model.settings, model.settings.distance
    weights = settings.class_weight
    if isinstance(weights, dict):
        weights = as_list(f"{label}={weight}" for label, weight in weights.items())
    flags = {
        "-k": settings.n_neighbors if settings.radius is None else None,
        "--radius": settings.radius,
        "--weights": settings.weights or "uniform",
        "--temperature": (settings.weight_params or {}).get("temperature"),
        "--scale": metric.scale or "none",
        "--metric": settings.metric,
        "-p": metric.p if settings.metric == "minkowski" else None,
        "--distance-ties": None if settings.distance_ties == "share" else settings.distance_ties,
        "--vote-ties": None if settings.vote_ties == "nearest" else settings.vote_ties,
        "--class-weight": weights,
        "--cost": None if settings.cost is None else json.dumps(plain(settings.cost)),
        **{f"--{name.replace('_', '-')}": getattr(settings, name) for name in _LIMITS},
    }
    words = (str(word) for pair in flags.items() if pair[1] is not None for word in pair)
    reduced = [f"Reduced to {len(model.corpus):,} rows."] * (model.sources is not None)
    return [f"Settings: {shlex.join(words)}", *reduced]
