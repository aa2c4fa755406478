"""A fitted classifier and its answers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tonari.columns.schema import Schema, is_missing
from tonari.model.queries import Queries, tag_distances
from tonari.model.settings import Settings
from tonari.model.targets import Targets, class_factors, cost_matrix
from tonari.reduction.outcome import Findings
from tonari.reduction.polling import list_nearest
from tonari.runtime.arguments import whole_number
from tonari.runtime.arrays import Array, Floats
from tonari.runtime.lazy import cached_property
from tonari.search.corpus import Corpus
from tonari.search.neighbors import EVERY_ROW, TIE_TOLERANCE, Neighbors, Request, fills
from tonari.voting.draws import draws_for
from tonari.voting.rejection import REASONS, Decision, Evidence, judge, margins, marked
from tonari.voting.rule import RANDOM, Rule
from tonari.voting.tally import Outcome, new_outcome, tally, vote_shares


@dataclass(frozen=True, eq=False)
class Model:
    """Immutable. Methods that take X read `None` as leave-one-out, and accept `Queries` too."""

    settings: Settings
    schema: Schema
    targets: Targets
    corpus: Corpus
    seed: int
    # If `reduce` changed the training rows: the row that each came from, or -1 for an average.
    sources: Array | None = None
    findings: Findings | None = None  # What `reduce` reported. A model file does not keep it.

    def __post_init__(self) -> None:
        for output, classes in enumerate(self.targets.classes):
            mark = self.targets.of_output(self.settings.reject_label, output, "reject_label")
            if np.ndim(mark):
                raise ValueError(f"reject_label is {mark!r}; it must be one value for each output.")
            if not is_missing(mark) and mark in classes.tolist():
                raise ValueError(f"reject_label is {mark!r}, which is one of the classes.")
        self.rules  # noqa: B018  Checks the voting options now, not at the first prediction.

    @property
    def classes(self) -> Array:
        return self.targets.classes[0]

    def changed(self, **voting_settings: Any) -> "Model":
        """The same rows and index under other values of `VOTING_FIELDS`."""
        return replace(self, settings=replace(self.settings, **voting_settings))

    def single(self, purpose: str) -> "Model":
        """This model, for a purpose that takes only one output."""
        if (count := len(self.targets.classes)) > 1:
            raise ValueError(f"{purpose} needs one label for each row, but y has {count} outputs.")
        return self

    def output(self, output: int) -> "Model":
        """One output of several, as a model of its own."""
        return self if len(self.targets.classes) == 1 else self._outputs[output]

    @cached_property
    def _outputs(self) -> list["Model"]:
        """Kept, so that each builds its index only once."""
        old, targets, models = self.corpus, self.targets, []
        for output, classes in enumerate(targets.classes):
            own = {
                name: targets.of_output(getattr(self.settings, name), output, name)
                for name in ("class_weight", "cost", "reject_label", "outlier_label")
            }
            tags = targets.codes[output][old.tags]
            corpus = Corpus.of(old.space, old.rows, tags, old.weights, old.options)
            settings, single = replace(self.settings, **own), Targets.single(classes)
            models.append(replace(self, settings=settings, targets=single, corpus=corpus))
        return models

    def class_totals(self, output: int = 0) -> Floats:
        """The weight of each class's training rows."""
        codes, classes = self.targets.codes[output], self.targets.classes[output]
        return np.bincount(codes, self.corpus.tag_weights(len(codes)), len(classes)).astype(float)

    def outlier_label(self, output: int = 0) -> Any:
        """The answer for a query with nothing in its radius."""
        label = self.targets.of_output(self.settings.outlier_label, output, "outlier_label")
        if np.ndim(label):  # scikit-learn takes a list for a single output too.
            if len(label) != 1:
                raise ValueError(f"outlier_label is {label!r}; it must be one value per output.")
            label = label[0]
        if not (isinstance(label, str) and label == "most_frequent"):
            return label
        totals = self.class_totals(output)
        votes = totals * self.rules[output].procedure.class_factors
        leads = votes >= votes.max() * (1 - TIE_TOLERANCE)  # Under "balanced", every class does.
        return self.targets.classes[output][np.where(leads, totals, -1).argmax()]

    def rule(self, ks: Sequence[float], output: int = 0, **overrides: Any) -> Rule:
        """This model's rule at ascending `ks`, perhaps with other arguments to `Rule.of`."""
        settings, classes = self.settings, self.targets.classes[output]
        class_weight = self.targets.of_output(settings.class_weight, output, "class_weight")
        options = {
            "weights": settings.weights,
            "weight_params": settings.weight_params,
            "distance_ties": settings.distance_ties,
            "vote_ties": settings.vote_ties,
            "cost": cost_matrix(self.targets.of_output(settings.cost, output, "cost"), classes),
        }
        factors = class_factors(class_weight, classes, lambda: self.class_totals(output))
        dimension = settings.distance.dimension(self.schema.width)
        return Rule.of(ks, factors, dimension, **options | overrides)

    @cached_property
    def rules(self) -> list[Rule]:
        """One for each output."""
        k = self.settings.n_neighbors if self.settings.radius is None else math.inf
        return [self.rule([k], output) for output in range(len(self.targets.classes))]

    def queries(self, X: Any) -> Queries:
        if isinstance(X, Queries):
            return X
        if X is not None:
            return Queries(self.schema.encode(X))
        if self.sources is not None:
            raise ValueError(
                "Leave-one-out would score a reduced model on the rows that it was made from. Use "
                "cross-validation (cross_val_score, or KNeighborsClassifierCV with cv=5), which "
                "repeats the reduction inside each fold."
            )
        return Queries(self.corpus.rows, np.arange(len(self.corpus)))

    def check_ungrouped(self, instead: str) -> None:
        """For whatever would take leave-one-out as a forecast for new rows."""
        if self.settings.grouped and self.sources is None:  # `queries` refuses a reduced model.
            raise ValueError(
                "These rows came in groups, so leave-one-out would judge each by its own "
                f"relatives. {instead}"
            )

    def request(self, queries: Queries, rules: Sequence[Rule]) -> Request:
        """The one search that serves all these rules."""
        if (radius := self.settings.radius) is not None:
            return Request(math.inf, float(radius), queries.leave_out)
        needs = [rule.request(self.corpus.census.lightest) for rule in rules]
        self._check_enough(max(rule.procedure.ks[-1] for rule in rules), queries, weighted=True)
        seats, copies = max(need.seats for need in needs), max(need.copies for need in needs)
        return Request(seats, leave_out=queries.leave_out, copies=copies)

    def _check_enough(self, k: float, queries: Queries, weighted: bool) -> None:
        """Refuse a k that the rows cannot fill, counting each by its weight or else as one."""
        census = self.corpus.census
        total, heaviest = (census.total, census.heaviest) if weighted else (census.rows, 1)
        available = total - heaviest * (queries.leave_out is not None)
        if fills(available, k):
            return
        rows = len(self.corpus)
        if self.sources is not None:
            have = f"`reduce` kept only {rows} rows"
            have += f", which stand for {total:.10g}" if total != rows else ""
        elif total == rows:
            have = f"there are only {rows} training rows (n_samples_fit = {rows})"
        elif weighted:
            have = f"sample_weight counts copies of a row, and the weights total only {total:.10g}"
        else:
            have = f"only {total} training rows have a sample_weight above zero"
        left = "" if queries.leave_out is None else f", or {available:.10g} with one row left out"
        raise ValueError(f"n_neighbors is {k:.0f}, but {have}{left}.")

    def poll(
        self, queries: Queries, rules: Sequence[Rule] | None = None, **wanted: Any
    ) -> list[Outcome]:
        """Search once and vote under each rule: by default, each output's own.

        `wanted` goes to `new_outcome`.
        """
        per_output = rules is None and len(self.targets.classes) > 1
        rules = self.rules if rules is None else rules
        if any(rule.procedure.vote_ties == RANDOM for rule in rules):
            wanted["draws"] = draws_for(self.schema.by_name(queries.rows), self.seed)
        outcomes = [new_outcome(rule, queries.rows.shape[0], **wanted) for rule in rules]

        def vote(positions: Array, found: Neighbors) -> None:
            for output, (rule, outcome) in enumerate(zip(rules, outcomes, strict=True)):
                own = found
                if per_output:
                    own = found._replace(tags=self.targets.codes[output][found.tags])
                tally(rule, own, positions, outcome)

        self.corpus.search(queries.rows, self.request(queries, rules), vote)
        return outcomes

    def class_distances(self, queries: Queries, codes: Array, only: bool) -> Floats:
        """Each query's distance to the nearest row of a class (`only`), or of any other class."""
        return tag_distances(self.corpus, queries, codes, only)

    def evidence(
        self, queries: Queries, outcome: Outcome | None = None, with_margin: bool = True
    ) -> Evidence:
        """What rejection reads, for a model of one output. The margin may need a second search.

        An `outcome` that has confidence and distances saves the first.
        """
        outcome = outcome or self.poll(queries, confidence=True, distances=True)[0]
        winners, (nearest, own, rival) = outcome.winners[:, -1], outcome.distances.T.copy()
        margin = np.full(len(winners), np.nan)
        if with_margin or self.settings.min_margin is not None:
            if len(alone := np.flatnonzero(winners < 0)):  # Nothing lies within the radius.
                nearest[alone] = self.class_distances(queries.select(alone), winners[alone], False)
            for distances, only in ((own, True), (rival, False)):
                if len(unknown := np.flatnonzero(np.isnan(distances))):
                    some = queries.select(unknown)
                    distances[unknown] = self.class_distances(some, winners[unknown], only)
            margin = margins(own, rival)
        blank = self.corpus.space.lacks_direction(queries.rows)
        undefined = blank | ((nearest == np.inf) & (winners >= 0))
        tied, confidence = outcome.tied[:, -1], outcome.confidence[:, -1]
        return Evidence(winners, tied, confidence, margin, nearest, undefined)

    def decision(self, evidence: Evidence) -> Decision:
        reasons, rejected = judge(evidence, self.settings.thresholds)
        winners, tied, confidence, margin, distance, _ = evidence
        labels = marked(self.classes.take(winners), rejected, self.settings.reject_label)
        named = np.array(REASONS, object)[reasons]
        return Decision(labels, rejected, named, confidence, margin, tied, distance)

    def decide(self, X: Any, with_margin: bool = True) -> Decision:
        """For a model of one output."""
        return self.decision(self.evidence(self.queries(X), with_margin=with_margin))

    def predict(self, X: Any) -> list[Array]:
        """The labels for each output."""
        queries, classes = self.queries(X), self.targets.classes
        if self.settings.thresholds.active or self.settings.radius is not None:
            return [self.output(j).decide(queries, False).labels for j in range(len(classes))]
        return [c.take(o.winners[:, 0]) for c, o in zip(classes, self.poll(queries), strict=True)]

    def votes(self, X: Any) -> list[Floats]:
        return [outcome.votes for outcome in self.poll(self.queries(X), votes=True)]

    def shares(self, X: Any) -> list[Floats]:
        return list(map(vote_shares, self.rules, self.poll(self.queries(X), votes=True)))

    def kneighbors(self, X: Any, k: int) -> tuple[Floats, Array]:
        """Distances and positions of k distinct rows, nearest first, tied rows in row order."""
        queries, k = self.queries(X), whole_number("n_neighbors", k)
        self._check_enough(k, queries, weighted=False)
        return list_nearest(self.corpus, queries.rows, k, leave_out=queries.leave_out)

    def within(self, X: Any) -> Neighbors:
        """Every row that the search for each query's voters finds, one entry each."""
        queries = self.queries(X)
        request = self.request(queries, self.rules)._replace(copies=EVERY_ROW)
        return self.corpus.neighbors(queries.rows, request)
