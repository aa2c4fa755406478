"""A fitted classifier and its answers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tonari.columns.matrices import is_sparse, row_blocks
from tonari.columns.schema import Schema
from tonari.model.settings import Settings, check_count
from tonari.model.targets import Targets, class_factors, cost_matrix
from tonari.reduction.outcome import Findings
from tonari.runtime.arrays import Array, Floats, Matrix
from tonari.search.corpus import Corpus
from tonari.search.neighbors import EVERY_ROW, Neighbors, Request, fills, nearest_rows
from tonari.voting.draws import draws_for
from tonari.voting.rejection import REASONS, Decision, Evidence, judge, margins, marked
from tonari.voting.rule import RANDOM, Rule
from tonari.voting.tally import Outcome, new_outcome, tally, vote_shares


class Queries(NamedTuple):
    """Encoded rows to classify and, for leave-one-out, the training row that each one is."""

    rows: Matrix
    leave_out: Array | None = None

    def select(self, positions: Array) -> "Queries":
        own = None if self.leave_out is None else self.leave_out[positions]
        return Queries(self.rows[positions], own)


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
            if mark is not None and mark in classes.tolist():
                raise ValueError(f"reject_label is {mark!r}, which is one of the classes.")
        self.rules  # noqa: B018  Checks the voting options now, not at the first prediction.

    @property
    def classes(self) -> Array:
        return self.targets.classes[0]

    def changed(self, **voting_settings: Any) -> "Model":
        """The same rows and index under other values of `VOTING_FIELDS`."""
        return replace(self, settings=replace(self.settings, **voting_settings))

    def output(self, output: int) -> "Model":
        """One output of several, as a model of its own."""
        old, targets = self.corpus, self.targets
        if len(targets.classes) == 1:
            return self
        names = ("class_weight", "cost", "reject_label")
        own = {
            name: targets.of_output(getattr(self.settings, name), output, name) for name in names
        }
        corpus = Corpus.of(
            old.space, old.rows, targets.codes[output][old.tags], old.weights, old.options
        )
        single = Targets.single(targets.classes[output])
        return replace(self, settings=replace(self.settings, **own), targets=single, corpus=corpus)

    def class_totals(self, output: int = 0) -> Floats:
        """The weight of each class's training rows."""
        codes, classes = self.targets.codes[output], self.targets.classes[output]
        return np.bincount(codes, self.corpus.tag_weights(len(codes)), len(classes)).astype(float)

    def outlier_label(self, output: int = 0) -> Any:
        label = self.targets.of_output(self.settings.outlier_label, output, "outlier_label")
        if isinstance(label, str) and label == "most_frequent":
            return self.targets.classes[output][self.class_totals(output).argmax()]
        return label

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
        return Rule.of(ks, factors, self.schema.width, **options | overrides)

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

    def request(self, queries: Queries, rules: Sequence[Rule]) -> Request:
        """The one search that serves all these rules."""
        census, radius = self.corpus.census, self.settings.radius
        if radius is not None:
            return Request(math.inf, float(radius), queries.leave_out)
        needs = [rule.request(census.lightest) for rule in rules]
        k = max(rule.procedure.ks[-1] for rule in rules)
        self._check_enough(k, queries, census.total, census.heaviest)
        seats, copies = max(need.seats for need in needs), max(need.copies for need in needs)
        return Request(seats, leave_out=queries.leave_out, copies=copies)

    def _check_enough(self, k: float, queries: Queries, total: float, heaviest: float) -> None:
        available = total - heaviest * (queries.leave_out is not None)
        if fills(available, k):
            return
        have = f"there are only {total:.10g} training rows (n_samples_fit = {len(self.corpus)})"
        if total != len(self.corpus):
            have = f"sample_weight counts copies of a row, and the weights total only {total:.10g}"
        if self.sources is not None:
            have = f"`reduce` kept only {len(self.corpus)} rows"
            have += f", which stand for {total:.10g}" * (total != len(self.corpus))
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
            wanted["draws"] = draws_for(queries.rows, self.seed)
        outcomes = [new_outcome(rule, queries.rows.shape[0], **wanted) for rule in rules]

        def vote(positions: Array, found: Neighbors) -> None:
            for output, (rule, outcome) in enumerate(zip(rules, outcomes, strict=True)):
                own = (
                    found._replace(tags=self.targets.codes[output][found.tags])
                    if per_output
                    else found
                )
                tally(rule, own, positions, outcome)

        self.corpus.search(queries.rows, self.request(queries, rules), vote)
        return outcomes

    def class_distances(self, queries: Queries, codes: Array, only: bool) -> Floats:
        """Each query's distance to the nearest row of a class (`only`), or of any other class."""
        distances = np.full(len(codes), np.inf)

        def note(positions: Array, found: Neighbors) -> None:
            some = np.diff(found.starts) > 0
            distances[positions[some]] = found.distances[found.starts[:-1][some]]

        request = Request(1, leave_out=queries.leave_out, tags=codes, only=only, unweighted=True)
        self.corpus.search(queries.rows, request, note)
        return distances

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
            for distances, only in ((own, True), (rival, False)):
                if len(unknown := np.flatnonzero(np.isnan(distances))):
                    distances[unknown] = self.class_distances(
                        queries.select(unknown), winners[unknown], only
                    )
            margin = margins(own, rival)
        blocks = [slice(None)] if is_sparse(queries.rows) else row_blocks(queries.rows)
        blank = np.concatenate([self.corpus.space.lacks_direction(queries.rows[b]) for b in blocks])
        undefined = blank | ((nearest == np.inf) & (winners >= 0))
        return Evidence(
            winners, outcome.tied[:, -1], outcome.confidence[:, -1], margin, nearest, undefined
        )

    def decision(self, evidence: Evidence) -> Decision:
        reasons, rejected = judge(evidence, self.settings.thresholds)
        labels = marked(self.classes.take(evidence.winners), rejected, self.settings.reject_label)
        named = np.array(REASONS, object)[reasons]
        return Decision(
            labels,
            rejected,
            named,
            evidence.confidence,
            evidence.margin,
            evidence.tied,
            evidence.distance,
        )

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
        queries, k = self.queries(X), check_count("n_neighbors", k)
        self._check_enough(k, queries, self.corpus.census.rows, 1)
        shape = queries.rows.shape[0], k
        distances, rows = np.empty(shape), np.empty(shape, np.int64)

        def note(positions: Array, found: Neighbors) -> None:
            distances[positions], rows[positions] = nearest_rows(found, k)

        request = Request(k, leave_out=queries.leave_out, unweighted=True, copies=k)
        self.corpus.search(queries.rows, request, note)
        return distances, rows

    def within(self, X: Any) -> Neighbors:
        """Every row that the search for each query's voters finds, one entry each."""
        queries = self.queries(X)
        request = self.request(queries, self.rules)._replace(copies=EVERY_ROW)
        return self.corpus.neighbors(queries.rows, request)
