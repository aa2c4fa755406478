import numpy as np
import pytest

from tonari.model import Settings, fit
from tonari.search.neighbors import Request, merge, nearest_rows
from tonari.voting.tally import new_outcome, tally

messages = pytest.importorskip("tonari.distributed.messages")

# 4,096 distinct corners of a cube, and two queries: its centre, where all tie, and one corner.
CORNERS = (np.arange(4096)[:, None] >> np.arange(12) & 1).astype(float)
QUERIES = np.array([[0.5] * 12, [0.0] * 12])


def votes(model, found):
    outcome = new_outcome(model.rules[0], len(QUERIES), votes=True)
    tally(model.rules[0], found, np.arange(len(QUERIES)), outcome)
    return outcome.votes


@pytest.mark.parametrize("ties", ["share", "all", "first"])
def test_a_huge_tie_folds_to_a_few_entries_with_the_same_votes(ties):
    labels = np.random.default_rng(0).integers(0, 3, 4096)
    model = fit(Settings(distance_ties=ties), CORNERS, labels, np.resize([1, 0.5], 4096))
    request = model.request(model.queries(QUERIES), model.rules)
    whole = model.corpus.neighbors(QUERIES, request)
    folded = messages.fold_ties(whole, request)
    assert whole.starts[1] == 4096
    assert folded.starts[1] == 3 * (request.copies + 1)
    np.testing.assert_array_equal(votes(model, folded), votes(model, whole))


def test_combined_shards_send_no_more_than_one():
    rows = np.random.default_rng(0).normal(size=(40, 20, 12))
    request, parts = Request(5, unweighted=True, copies=5), []
    for shard, own in enumerate(rows):
        found = fit(Settings(), own, np.zeros(20)).corpus.neighbors(QUERIES, request)
        parts.append(found._replace(rows=found.rows + 20 * shard))
    combined = messages.combine(parts, request)
    assert np.diff(combined.starts).max() <= 6
    np.testing.assert_array_equal(nearest_rows(combined, 5), nearest_rows(merge(parts), 5))
