"""One search, kept so that any number of models can vote on it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from tonari.model import Model
from tonari.runtime.arrays import Array, Matrix
from tonari.search.blocks import Consumer
from tonari.search.corpus import Corpus
from tonari.search.neighbors import Neighbors, Request
from tonari.selection.scoring import Trial

_NOTHING = Request(0)


@dataclass(frozen=True)
class _Replaying(Corpus):
    """Answers from memory when it is asked for no more than it found before."""

    queries: Matrix = None
    request: Request = _NOTHING
    blocks: list[tuple[Array, Neighbors]] = field(default_factory=list)

    def search(self, queries: Matrix, request: Request, consume: Consumer) -> None:
        kept = self.request
        same = queries is self.queries and request.leave_out is kept.leave_out
        voters = request.tags is None and not request.unweighted
        if same and voters and request.seats <= kept.seats and request.copies <= kept.copies:
            for block in self.blocks:
                consume(*block)
        else:
            super().search(queries, request, consume)


def candidates(trial: Trial) -> Iterator[Model]:
    """A model for each weighting and then each k. On the trial's queries none searches again."""
    model, rows = trial.model, trial.queries.rows
    request = model.request(trial.queries, trial.rules)
    corpus = _Replaying(model.corpus.parts, queries=rows, request=request)
    model.corpus.search(rows, request, lambda *block: corpus.blocks.append(block))
    for weights in trial.weightings:
        for k in trial.ks:
            yield replace(model, corpus=corpus).changed(n_neighbors=k, weights=weights)
