"""The flags for the classifier's options, and the settings that they stand for."""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from tonari.cli.options import Device, Text, Threads, flag, listed

if TYPE_CHECKING:
    from tonari.files.tables import Table
    from tonari.model import Settings
    from tonari.selection.tuning import Plan

_Number = float | None
_WEIGHTS = (
    "uniform, distance, inverse_square, softmax, dudani, rank, optimal, triangular, epanechnikov, "
    "biweight, triweight, cosine or gaussian. [auto]"
)
_METRICS = (
    "euclidean, manhattan, cosine, gower or another. [auto: gower if there are categories or "
    "missing cells, else euclidean]"
)
REDUCTIONS = (
    "kmeans, lvq, wilson, tomek, multiedit, hart or fast. Commas apply several in turn, and "
    "parameters follow colons: wilson,kmeans:n_prototypes=8."
)
_REDUCE = f"Shrink or clean the training rows: {REDUCTIONS}"
_COSTS = "The cost of each mistake, a row for each true class: '[[0, 1], [5, 0]]'."

# The flags that `reduce` takes too.
Scale = Annotated[str, flag("NAME", "none, standard, range or robust. [auto]")]
MetricName = Annotated[str, flag("NAME", _METRICS)]
Order = Annotated[_Number, flag("P", "The order of the minkowski metric.", "-p")]
MetricParams = Annotated[Text, flag("JSON", "Such as '{\"w\": [1, 2, 0.5]}'.")]
Folds = Annotated[int, flag("N", "The folds of cross-validation. [5]")]
Seed = Annotated[int, flag("N", "Fixes folds, samples and every other random choice. [0]")]


@dataclass(frozen=True)
class Classifier:
    """Whichever of k, weights, scale and metric are left at auto are chosen from the data."""

    k: Annotated[str, flag("N|auto", "The number of neighbours. [auto]", "-k")] = "auto"
    weights: Annotated[str, flag("NAME", _WEIGHTS)] = "auto"
    scale: Scale = "auto"
    metric: MetricName = "auto"
    p: Order = None
    metric_params: MetricParams = None
    temperature: Annotated[_Number, flag("T", "For softmax weights. [0.07]")] = None
    radius: Annotated[_Number, flag("R", "Let every row within R vote, in place of k.")] = None
    distance_ties: Annotated[str, flag("RULE", "share (default), all or first.")] = "share"
    vote_ties: Annotated[str, flag("RULE", "nearest (default), lowest, random, reject.")] = (
        "nearest"
    )
    class_weight: Annotated[Text, flag("WEIGHTS", "balanced, or such as yes=3,no=1.")] = None
    cost: Annotated[Text, flag("JSON", _COSTS)] = None
    min_confidence: Annotated[_Number, flag("X", "Reject a smaller share of the vote.")] = None
    min_margin: Annotated[_Number, flag("X", "Reject if a rival class is nearly as close.")] = None
    max_distance: Annotated[_Number, flag("X", "Reject if the nearest row is farther.")] = None
    accuracy: Annotated[_Number, flag("X", "Reject enough to reach this, such as 0.99.")] = None
    too_far: Annotated[_Number, flag("X", "Reject this share as too far, such as 0.01.")] = None
    reject_label: Annotated[Text, flag("TEXT", "The answer for a rejected row. [empty]")] = None
    reduce: Annotated[list[str] | None, flag("METHOD,...", _REDUCE)] = None
    algorithm: Annotated[str, flag("NAME", "auto, kd_tree, ball_tree or brute. [auto]")] = "auto"
    threads: Threads = None
    device: Device = None
    folds: Folds = 5
    seed: Seed = 0

    def __post_init__(self) -> None:
        if self.k != "auto" and not (self.k.isdecimal() and len(self.k) < 16 and int(self.k)):
            raise ValueError(f"-k takes a whole number from 1 up, or auto, not {self.k!r}.")
        has_targets = (self.accuracy, self.too_far) != (None, None)
        if self.radius is not None and (self.k != "auto" or has_targets):
            raise ValueError("--radius takes the place of -k, --accuracy and --too-far.")
        if self.reduce and has_targets:
            raise ValueError(
                "--accuracy and --too-far leave each row out in turn, which would flatter reduced "
                "rows. With --reduce, give --min-margin, --min-confidence or --max-distance."
            )
        if self.p is not None and self.metric not in ("auto", "minkowski"):
            raise ValueError(f"-p is for --metric minkowski, not {self.metric!r}.")
        if self.temperature is not None and self.weights != "softmax":
            raise ValueError("--temperature is for --weights softmax.")

    def plan(self) -> "Plan":
        """What is left to choose. A distance that was given fixes the scale that it is in."""
        from tonari.selection.tuning import Plan

        by_count = self.radius is None
        is_open = {
            "n_neighbors": self.k == "auto" and by_count,
            "weights": self.weights == "auto" and by_count,
            "scale": self.scale == "auto" and by_count and self.max_distance is None,
            "metric": self.metric == "auto" and self.p is None,
        }
        auto = {name for name in is_open if is_open[name]}
        return Plan(auto, self.seed, self.folds, self.accuracy, self.too_far)

    def settings(self, table: "Table", test: "Table | None" = None) -> "Settings":
        """With the classifier's defaults for whatever `plan` leaves to choose."""
        from tonari.files.fitted import for_test
        from tonari.model import Settings

        plain = "minkowski" if self.p is not None else "euclidean"
        settings = Settings(
            n_neighbors=5 if self.k == "auto" else int(self.k),
            radius=self.radius,
            weights="uniform" if self.weights == "auto" else self.weights,
            weight_params=None if self.temperature is None else {"temperature": self.temperature},
            metric=plain if self.metric == "auto" else self.metric,
            p=2 if self.p is None else self.p,
            metric_params=_from_json("--metric-params", self.metric_params),
            scale=None if self.scale in ("auto", "none") else self.scale,
            distance_ties=self.distance_ties,
            vote_ties=self.vote_ties,
            random_state=self.seed,
            min_confidence=self.min_confidence,
            min_margin=self.min_margin,
            max_distance=self.max_distance,
            reject_label=self.reject_label,
            class_weight=_class_weight(self.class_weight, table.classes),
            cost=_from_json("--cost", self.cost),
            reduce=list(map(_recipe, listed(self.reduce))) or None,
            algorithm=self.algorithm,
            n_jobs=self.threads,
            device=self.device,
        )
        return for_test(settings, test)


def _from_json(name: str, text: str | None) -> Any:
    """Lists of numbers, or an object that holds numbers, words and such lists."""
    try:
        value = None if text is None else json.loads(text)
    except ValueError as error:
        raise ValueError(f"{name} takes JSON, which {text!r} is not: {error}.") from None
    if text is not None and text.count("{") != (name != "--cost"):
        raise ValueError(f"{name} does not take {text!r}; --help shows an example.")
    return value


def _recipe(text: str) -> dict[str, Any]:
    method, *parameters = text.split(":")
    recipe: dict[str, Any] = {"method": method}
    for parameter in parameters:
        name, _, value = parameter.partition("=")
        try:
            recipe[name] = json.loads(value)
        except ValueError:
            recipe[name] = value
    return recipe


def _class_weight(text: str | None, classes: tuple[str, ...]) -> Any:
    if text is None or text == "balanced":
        return text
    try:
        pairs = (item.rpartition("=") for item in listed([text]))
        weights = {label: float(weight) for label, _, weight in pairs}
    except ValueError:
        raise ValueError(
            f"--class-weight takes balanced, or pairs such as yes=3,no=1, not {text!r}."
        ) from None
    if strays := sorted(set(weights) - set(classes)):
        raise ValueError(f"--class-weight names {strays[0]!r}, which is not one of the classes.")
    return weights
