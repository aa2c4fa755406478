"""The flags for the classifier's options, and the settings that they stand for."""

import json
import re
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Annotated, Any

from tonari.cli.options import flag, listed

if TYPE_CHECKING:
    from tonari.files.tables import Table
    from tonari.model import Settings

_Text = str | None
_Number = float | None
_RANGE = re.compile(r"([0-9]{1,9})(?:(?:-|\.\.)([0-9]{1,9}))?")
_MOST_KS = 10_000


@dataclass(frozen=True)
class Classifier:
    """Each of k, weights, scale and metric is one value, a list to choose from, or auto."""

    k: Annotated[
        str, flag("N|auto", "The number of neighbours, or choices such as 1-30. [auto]", "-k")
    ] = "auto"
    weights: Annotated[
        str,
        flag(
            "NAME,...",
            "uniform, distance, inverse_square, softmax, dudani, rank, optimal, triangular, "
            "epanechnikov, biweight, triweight, cosine or gaussian. [auto]",
        ),
    ] = "auto"
    scale: Annotated[str, flag("NAME,...", "none, standard, range or robust. [auto]")] = "auto"
    metric: Annotated[
        str,
        flag(
            "NAME,...",
            "euclidean, manhattan, cosine, gower and others. [euclidean, or gower where there "
            "are categories or missing cells]",
        ),
    ] = "auto"
    p: Annotated[_Number, flag("P", "The order of the minkowski metric.", "-p")] = None
    metric_params: Annotated[_Text, flag("JSON", "Such as '{\"w\": [1, 2, 0.5]}'.")] = None
    temperature: Annotated[_Number, flag("T", "For softmax weights. [0.07]")] = None
    radius: Annotated[_Number, flag("R", "Let every row within R vote, in place of k.")] = None
    distance_ties: Annotated[str, flag("RULE", "share, all or first. [share]")] = "share"
    vote_ties: Annotated[str, flag("RULE", "nearest, lowest, random or reject. [nearest]")] = (
        "nearest"
    )
    class_weight: Annotated[_Text, flag("WEIGHTS", "balanced, or such as yes=3,no=1.")] = None
    cost: Annotated[
        _Text, flag("JSON", "The cost of each mistake, true class by row: '[[0, 1], [5, 0]]'.")
    ] = None
    min_confidence: Annotated[_Number, flag("X", "Reject a smaller share of the vote.")] = None
    min_margin: Annotated[_Number, flag("X", "Reject if a rival class is nearly as close.")] = None
    max_distance: Annotated[_Number, flag("X", "Reject if the nearest row is farther.")] = None
    reject_label: Annotated[_Text, flag("TEXT", "The prediction for a rejected row. [empty]")] = (
        None
    )
    algorithm: Annotated[str, flag("NAME", "auto, kd_tree, ball_tree or brute. [auto]")] = "auto"
    threads: Annotated[int | None, flag("N", "The number of threads. [every core]")] = None
    device: Annotated[_Text, flag("NAME", "A PyTorch device, such as cuda.")] = None
    seed: Annotated[int, flag("N", "Fixes folds, samples and random tie-breaks. [0]")] = 0

    def choices(self) -> dict[str, list[Any]]:
        """The values given for each setting that can be chosen. One left at auto is absent."""
        given: dict[str, list[Any]] = {}
        if self.k != "auto":
            given["n_neighbors"] = _counts(self.k)
        for name in ("weights", "scale", "metric"):
            if (text := getattr(self, name)) != "auto":
                if not (items := listed([text])):
                    raise ValueError(f"--{name} needs a value.")
                given[name] = [
                    None if (name, item) == ("scale", "none") else item for item in items
                ]
        return given

    def settings(self, table: "Table") -> "Settings":
        """The settings, with the first of each list of choices."""
        from tonari.model import Settings

        gappy = "category" in table.layout.kinds or any(
            d.kind == "missing" for d in table.decisions
        )
        same = {f.name for f in fields(Settings)}.intersection(vars(self))
        values = {name: getattr(self, name) for name in same} | {
            "weights": "uniform",
            "scale": None,
            "metric": "gower" if gappy else "minkowski",
            "p": 2 if self.p is None else self.p,
            "metric_params": _from_json("--metric-params", self.metric_params),
            "weight_params": None
            if self.temperature is None
            else {"temperature": self.temperature},
            "class_weight": _class_weight(self.class_weight),
            "cost": _from_json("--cost", self.cost),
            "n_jobs": self.threads,
            "random_state": self.seed,
        }
        return Settings(**values | {name: items[0] for name, items in self.choices().items()})


def _counts(text: str) -> list[int]:
    counts: set[int] = set()
    for item in listed([text]) or [""]:
        match = _RANGE.fullmatch(item)
        low, high = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if not 1 <= low <= high < low + _MOST_KS:
            raise ValueError(
                f"-k takes auto, a number from 1 up, or up to {_MOST_KS:,} choices such as 1,3,5 "
                f"or 1-30, not {text!r}."
            )
        counts.update(range(low, high + 1))
    return sorted(counts)


def _from_json(name: str, text: str | None) -> Any:
    try:
        return None if text is None else json.loads(text)
    except ValueError as error:
        raise ValueError(f"{name} takes JSON, which {text!r} is not: {error}.") from None


def _class_weight(text: str | None) -> Any:
    if text is None or text == "balanced":
        return text
    try:
        pairs = (item.rpartition("=") for item in listed([text]))
        return {label: float(weight) for label, _, weight in pairs}
    except ValueError:
        raise ValueError(
            f"--class-weight takes balanced, or pairs such as yes=3,no=1, not {text!r}."
        ) from None
