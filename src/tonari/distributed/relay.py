"""Running a model's methods against rows that are on other workers.

A task must not wait for other tasks, so a method runs several times. Each run replays the searches
answered so far and stops at the first new one, which the shards then answer. Only the voting is
repeated, and the graph needs nothing but a bound on the number of searches.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
from dask.delayed import delayed

from tonari.distributed.messages import combine
from tonari.distributed.residents import Resident
from tonari.metrics.spaces import Space
from tonari.model import Model, Queries
from tonari.runtime.arrays import Array, Floats, Matrix
from tonari.search.blocks import Consumer
from tonari.search.choice import Options
from tonari.search.corpus import Corpus
from tonari.search.index import Census
from tonari.search.neighbors import Neighbors, Request

# Takes a model, a block of queries, and any further blocks that go with it.
Job = Callable[..., Any]

# One task joins this many shards' answers: more need more memory, and fewer need more tasks.
_FAN_IN = 16
# A margin needs the nearest row of the winner and of a rival, where the vote did not reach them.
MARGIN_SEARCHES = 2


def searches_for(model: Model, rules: int = 1) -> int:
    """The most that it takes to vote under so many rules, and to reject."""
    return 1 + rules * MARGIN_SEARCHES * (model.settings.min_margin is not None)


class Question(NamedTuple):
    rows: Matrix
    request: Request


class _UnansweredError(Exception):
    """Carries a `Question` out of the method that asked it."""


@dataclass(frozen=True, eq=False)
class Outline:
    """Stands in for a `Corpus` whose rows are elsewhere."""

    space: Space
    options: Options
    count: int
    census: Census
    class_weights: Floats
    answers: Iterator[Neighbors] = field(default_factory=lambda: iter(()))
    # Absent unless they were fetched for a purpose.
    tags: Array | None = None
    weights: Floats | None = None

    @classmethod
    def of(cls, corpus: Corpus, classes: int) -> "Outline":
        weights = corpus.tag_weights(classes)
        return cls(corpus.space, corpus.options, len(corpus), corpus.census, weights)

    def joined(self, other: "Outline") -> "Outline":
        (rows, total, lightest, heaviest), more = self.census, other.census
        extremes = min(lightest, more.lightest), max(heaviest, more.heaviest)
        return replace(
            self,
            count=self.count + other.count,
            census=Census(rows + more.rows, total + more.total, *extremes),
            class_weights=self.class_weights + other.class_weights,
        )

    def as_corpus(self) -> Corpus:
        return cast(Corpus, self)

    def __len__(self) -> int:
        return self.count

    def tag_weights(self, tags: int) -> Floats:
        return self.class_weights

    def search(self, queries: Matrix, request: Request, consume: Consumer) -> None:
        if (found := next(self.answers, None)) is None:
            raise _UnansweredError(Question(queries, request))
        consume(np.arange(queries.shape[0]), found)


def _replay(
    job: Job, model: Model, queries: Queries | None, extras: list[Any], answers: list[Any]
) -> Any:
    if queries is None:
        return None
    outline = replace(cast(Outline, model.corpus), answers=iter(answers))
    return job(replace(model, corpus=outline.as_corpus()), queries, *extras)


def _next_question(*arguments: Any) -> Question | None:
    try:
        _replay(*arguments)
    except _UnansweredError as unanswered:
        return cast(Question, unanswered.args[0])
    return None


def _request_of(question: Question | None) -> Request | None:
    """Without what is given for each query, which joining answers does not need."""
    return question and question.request._replace(leave_out=None, tags=None)


def _search_shard(shard: Resident, question: Question | None) -> Neighbors | None:
    return question and shard.search(*question)


def _join(request: Request | None, *parts: Neighbors) -> Neighbors | None:
    return request and combine(list(parts), request)


def answer(shards: Sequence[Any], question: Any) -> Any:
    """The delayed neighbours for a delayed `Question`."""
    request = delayed(_request_of)(question)
    parts = [delayed(_search_shard)(shard, question) for shard in shards]
    while True:
        groups = (parts[at : at + _FAN_IN] for at in range(0, len(parts), _FAN_IN))
        parts = [delayed(_join)(request, *group) for group in groups]
        if len(parts) == 1:
            return parts[0]


def relayed(
    job: Job, model: Any, shards: Sequence[Any], queries: Any, extras: list[Any], searches: int
) -> Any:
    """The delayed result of a job that makes at most so many searches."""
    answers: list[Any] = []
    for _ in range(searches):
        question = delayed(partial(_next_question, job))(model, queries, extras, answers)
        answers = [*answers, answer(shards, question)]
    return delayed(partial(_replay, job))(model, queries, extras, answers)
