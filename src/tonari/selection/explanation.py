"""Why one row got its label."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from tonari.columns.matrices import as_array, dense_floats, is_sparse, row_blocks
from tonari.metrics.contributions import column_shares
from tonari.model import Model, Queries
from tonari.runtime.arrays import Array, Floats
from tonari.search.neighbors import in_listing_order
from tonari.selection.display import Block, Displayed, Table, percent, plain
from tonari.voting.tally import ballots

_PRINTED_VOTERS, _PRINTED_COLUMNS, _COLUMNS_PER_VOTER = 30, 5, 3


class Voter(NamedTuple):
    row: int | None  # Among the training rows; None for a prototype that averages several.
    label: Any
    distance: float
    seats: float  # Less than the row's weight where tied rows share the last seats.
    vote: float
    columns: tuple[tuple[str, float], ...]  # The few largest shares of its distance, by name.


class Contribution(NamedTuple):
    column: str
    share: float  # Of the distance: the mean over the voters, by their seats.
    value: Any  # The query's, in the user's units; None if missing or an unseen category.


@dataclass(frozen=True, repr=False)
class Explanation(Displayed):
    """It prints as tables, and `to_dict` gives it in JSON's types.

    Attributes
    ----------
    label, rejected, reason, confidence, margin, tied : as `decide` gives them.
    winner : the class that won the vote, even if the row was rejected.
    voters : nearest first.
    totals : the votes of each class that has a voter, most first.
    columns : those that add to the distances, largest first. Empty if the metric hides them.
    """

    label: Any
    winner: Any
    rejected: bool
    reason: str
    confidence: float
    margin: float
    tied: bool
    voters: tuple[Voter, ...]
    totals: dict[Any, float]
    columns: tuple[Contribution, ...]

    def to_dict(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        values["totals"] = [
            {"label": label, "votes": votes} for label, votes in self.totals.items()
        ]
        return plain(values)  # type: ignore[no-any-return]

    def summary(self) -> str:
        figures = f"{percent(self.confidence)} of the vote, margin {self.margin:.2f}"
        if not self.voters:
            return f"Rejected ({self.reason}): no training row is near enough to vote."
        if self.rejected:
            return f"Rejected ({self.reason}). The leader was {self.winner}: {figures}."
        tie = " The vote was tied, so this rests on the tie rule." * self.tied
        blank = " The row has no defined distance to any other." * (self.reason == "undefined")
        return f"Predicted {self.label}: {figures}.{tie}{blank}"

    def blocks(self) -> list[Block]:
        total = sum(self.totals.values()) or math.nan
        totals = [(name, f"{v:.4g}", percent(v / total)) for name, v in self.totals.items()]
        columns = [
            (name, "-" if value is None else _cell(value), percent(share))
            for name, share, value in self.columns[:_PRINTED_COLUMNS]
        ]
        tables = [
            self._voter_table(),
            Table("Totals", ("class", "votes", "share"), totals, "lrr"),
            Table("What the distances come from", ("column", "this row", "share"), columns, "lrr"),
        ]
        return [self.summary(), *(table for table in tables if table.rows)]

    def _voter_table(self) -> Table:
        shown, width = self.voters[:_PRINTED_VOTERS], 4 + bool(self.columns)
        rows = [
            (
                "mean" if voter.row is None else voter.row,
                voter.label,
                f"{voter.distance:.4g}" if voter.distance < math.inf else "undefined",
                f"{voter.vote:.4g}",
                ", ".join(f"{name} {share:.0%}" for name, share in voter.columns),
            )[:width]
            for voter in shown
        ]
        cut = f", the nearest {len(shown)} of {len(self.voters):,}" * (shown != self.voters)
        header = ("row", "class", "distance", "vote", "differs most in")
        return Table(f"Voters{cut}", header[:width], rows, "rlrrl"[:width])


def _cell(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def one_query(model: Model, q: Any) -> Queries:
    """From a table of one row, a flat sequence of values, or values by column name."""
    names = model.schema.names
    if not isinstance(q, Queries) and not hasattr(q, "columns"):
        keyed = hasattr(q, "keys") and not is_sparse(q)  # A mapping, or a pandas series.
        if keyed and names and (isinstance(q, Mapping) or set(names) & set(q.keys())):
            if missing := [name for name in names if name not in q]:
                raise ValueError(f"The row lacks the columns {', '.join(map(repr, missing))}.")
            q = [q[name] for name in names]
        q = q if is_sparse(q) else as_array(q)
        q = q.reshape(1, -1) if q.ndim < 2 else q
    queries = model.queries(q)
    if (count := queries.rows.shape[0]) != 1:
        raise ValueError(f"explain takes one row, not {count}.")
    return queries


def _largest(shares: Floats, most: int | None = None) -> list[int]:
    columns = np.flatnonzero(shares > 1e-12)
    return columns[np.argsort(-shares[columns], kind="stable")][:most].tolist()  # type: ignore[no-any-return]


def _columns(
    model: Model, queries: Queries, rows: Array, seats: Floats
) -> tuple[list[tuple[tuple[str, float], ...]], tuple[Contribution, ...]]:
    """The columns behind each voter's distance, and behind all of them."""
    schema, query = model.schema, dense_floats(queries.rows)

    def name(column: int) -> str:
        return schema.names[column] if schema.names else f"column {column}"

    def value(column: int) -> Any:
        cell, categories = float(query[0, column]), schema.categories.get(column)
        if categories is None:
            return None if math.isnan(cell) else cell
        return categories[int(cell)] if cell >= 0 else None

    each: list[tuple[tuple[str, float], ...]] = []
    overall = np.zeros(schema.width)
    for block in row_blocks(np.broadcast_to(0.0, (len(rows), schema.width))):
        shares = column_shares(model.corpus.space, query, model.corpus.rows[rows[block]])
        if shares is None:
            return [()] * len(rows), ()
        overall += seats[block] @ shares
        for own in shares:
            each.append(tuple((name(j), float(own[j])) for j in _largest(own, _COLUMNS_PER_VOTER)))
    overall /= overall.sum() or 1
    return each, tuple(
        Contribution(name(j), float(overall[j]), value(j)) for j in _largest(overall)
    )


def explain(model: Model, q: Any, row_numbers: Array | None = None) -> Explanation:
    """Explain one row. `row_numbers` is what to call each of the rows given to `fit`."""
    queries, classes = one_query(model.single("explain"), q), model.classes.tolist()
    found = in_listing_order(model.within(queries))
    seats, votes = ballots(model.rules[0], found)
    seated = np.flatnonzero(seats)
    rows, distances, tags = found.rows[seated], found.distances[seated], found.tags[seated]
    seats, votes = seats[seated], votes[seated]
    each, columns = _columns(model, queries, rows, seats)
    origins = (rows if model.sources is None else model.sources[rows]).tolist()
    numbers = [
        None if row < 0 else row if row_numbers is None else int(row_numbers[row])
        for row in origins
    ]
    figures = distances.tolist(), seats.tolist(), votes.tolist()
    voters = tuple(map(Voter, numbers, [classes[tag] for tag in tags], *figures, each))

    evidence = model.evidence(queries)
    decision, winner = model.decision(evidence), int(evidence.winners[0])
    totals = np.bincount(tags, votes)
    standing = sorted(set(tags.tolist()), key=lambda code: (-totals[code], code != winner, code))
    return Explanation(
        decision.labels.tolist()[0],
        classes[winner] if winner >= 0 else None,
        bool(decision.rejected[0]),
        decision.reasons[0],
        float(decision.confidence[0]),
        float(decision.margin[0]),
        bool(decision.tied[0]),
        voters,
        {classes[code]: float(totals[code]) for code in standing},
        columns,
    )
