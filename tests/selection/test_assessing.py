import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from tonari.files.tables import read_training
from tonari.model import Settings, fit
from tonari.search.corpus import Corpus
from tonari.selection import assessing, tuning
from tonari.selection.assessing import assess
from tonari.selection.tuning import Plan, tune


def blobs(rows, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=rows)
    return rng.normal(size=(rows, 2)) + y[:, None], y


def test_each_fold_is_answered_by_a_model_tuned_on_the_other_folds_alone():
    X, y = blobs(120)
    found = assess(X, y, Settings())
    assert found.validation == "nested folds"
    assert sorted(found.positions) == list(range(120))
    given = found.report.answers.winners.reshape(5, -1)
    for rows, winners in zip(found.positions.reshape(5, -1), given, strict=True):
        model, _ = tune(np.delete(X, rows, axis=0), np.delete(y, rows), Settings())
        assert model.predict(X[rows])[0].tolist() == winners.tolist()
    assert found.choice.best == tune(X, y, Settings())[1].best


def test_noise_scores_as_chance_though_the_chosen_k_looks_better():
    honest, flattered = [], []
    for seed in range(25):
        rng = np.random.default_rng(seed)
        found = assess(rng.normal(size=(60, 3)), rng.permutation(60) % 2, Settings())
        honest.append(found.report.accuracy)
        flattered.append(found.choice.curve.scores.max())
    assert np.mean(honest) == pytest.approx(0.5, abs=0.03)
    assert np.mean(flattered) > 0.55


def test_a_test_table_is_measured_by_the_final_model():
    (X, y), (Q, truth) = blobs(150), blobs(80, seed=1)
    Q[:10], truth[-1] = X[:10], 7
    found = assess(X, y, Settings(), test=(Q, truth), with_margin=True)
    right = found.model.predict(Q)[0] == truth
    assert (found.validation, found.report.accuracy) == ("test table", right.mean())
    assert found.repeats == (0, 10, 70, right[10:].mean())
    assert found.report.labels == (0, 1, 2, 7)
    assert "margin" in found.report.curves
    told = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert told["k_curve"]["best"] == told["n_neighbors"] == found.model.settings.n_neighbors


def test_only_what_is_open_is_chosen():
    X, y = blobs(200)
    X[:, 1] = np.random.default_rng(1).normal(size=200) * 1000
    assert tune(X, y, Settings())[0].settings.scale == "standard"
    model, _ = tune(X, y, Settings(n_neighbors=4, weights="rank"), Plan({"scale"}))
    assert (model.settings.n_neighbors, model.settings.weights) == (4, "rank")
    found = assess(X, y, Settings(n_neighbors=4), Plan({"metric"}))
    assert (found.choice, found.validation, found.model.settings.scale) == (None, "folds", None)


def test_categories_or_gaps_call_for_gower_unless_a_metric_is_given():
    X, y = blobs(40)
    frame = pl.DataFrame({"x": X[:, 0], "kind": ["a", "b"] * 20})
    gappy = np.where(X > 2, np.nan, X)
    chosen = [tune(table, y, Settings())[0].settings.metric for table in (X, frame, gappy)]
    assert chosen == ["minkowski", "gower", "gower"]
    with pytest.raises(ValueError, match="holds text"):
        tune(frame, y, Settings(), Plan({"n_neighbors"}))


def test_thresholds_do_not_sway_the_choice_but_count_in_the_report():
    X, y = blobs(200)
    found = assess(X, y, Settings(min_confidence=0.7, vote_ties="reject"))
    assert found.choice.best == tune(X, y, Settings())[1].best
    assert 0.3 < found.report.coverage < 0.9
    tuned = assess(*blobs(1500), Settings(), Plan(accuracy=0.8)).report
    assert tuned.coverage < 0.9
    assert tuned.answered_accuracy > 0.78


def test_repeated_rows_are_counted_and_groups_remove_their_advantage():
    rng = np.random.default_rng(0)
    groups = np.r_[0:300, 0:100, 0:100]
    X, y = rng.normal(size=(300, 3))[groups], rng.integers(2, size=300)[groups]
    found = assess(X, y, Settings())
    assert found.repeats.in_training == 200
    assert found.report.accuracy > 0.72
    assert found.repeats.fresh_accuracy < 0.6
    assert "no copy in training" in found.notes[0]
    grouped = assess(X, y, Settings(), groups=groups)
    assert grouped.repeats.copied == 0
    assert max(grouped.report.accuracy, grouped.choice.curve.scores.max()) < 0.62
    assert "group" in grouped.method


def test_mistakes_are_the_most_confident_with_the_neighbours_that_made_them():
    X, y = blobs(150)
    found = assess(X, y, Settings())
    answers, mistakes = found.report.answers, found.mistakes(8, row_numbers=np.arange(150) + 2)
    worst = np.sort(answers.confidence[~found.report.correct])[::-1][:8]
    np.testing.assert_allclose([m.explanation.confidence for m in mistakes], worst)
    for row, truth, why in mistakes:
        at = found.positions.tolist().index(row)
        assert y[row] == truth != why.label == answers.winners[at]
        assert all(y[voter.row - 2] == voter.label for voter in why.voters)
        assert not {voter.row - 2 for voter in why.voters} & set(
            found.positions[at // 30 * 30 :][:30]
        )


def test_rare_classes_and_tiny_tables():
    found = assess(np.arange(23.0)[:, None], ["a"] * 10 + ["b"] * 10 + ["c", "c", "d"], Settings())
    assert found.rare_classes == ("c", "d")
    assert found.notes == ["Classes with too few rows to be in every fold: c, d."]
    assert assess([[0], [1], [5]], list("aab"), Settings()).report.rows == 3
    with pytest.raises(ValueError, match="at least 3 rows, not 2"):
        assess([[0], [1]], list("ab"), Settings())
    with pytest.raises(ValueError, match="at least 3 groups, not 2"):
        assess(*blobs(20), Settings(), groups=np.arange(20) % 2)


def test_a_reduction_is_made_without_the_rows_that_measure_it():
    from tonari.prototypes import WilsonEditing

    X, y = blobs(100)
    settings = Settings(n_neighbors=1, reduce=WilsonEditing())
    found = assess(X, y, settings, Plan(()))
    rows = found.positions[:20]
    model = fit(settings, np.delete(X, rows, axis=0), np.delete(y, rows))
    assert model.predict(X[rows])[0].tolist() == found.report.answers.winners[:20].tolist()
    voters = [v for m in assess(X, y, settings).mistakes() for v in m.explanation.voters]
    assert voters
    assert all(y[voter.row] == voter.label for voter in voters)


def test_a_large_table_is_sampled(monkeypatch):
    monkeypatch.setattr(assessing, "_EVERY_FOLD", 1000)
    monkeypatch.setattr(tuning, "_FEWEST_SCORED", 100)
    asked, search = [], Corpus.search

    def counted(self, queries, *rest):
        asked.append(len(queries))
        search(self, queries, *rest)

    monkeypatch.setattr(Corpus, "search", counted)
    found = assess(*blobs(4000), Settings())
    assert (found.validation, found.report.rows) == ("hold-out", 800)
    assert "800 held-out rows of 4,000" in found.method
    assert sum(asked) < 2000


def test_scikit_learn_is_not_imported():
    code = (
        "import sys; from tonari.model import Settings; from tonari.selection.assessing import *;"
        "found = assess([[i] for i in range(20)], [0, 1] * 10, Settings(), groups=range(20));"
        "str(found.report), found.mistakes(); sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("name", "target", "least"),
    [
        ("penguins", "species", 0.97),
        ("wdbc", "diagnosis", 0.95),
        ("breast-cancer-wisconsin", "11", 0.95),
        ("titanic", "Survived", 0.78),
        ("adult-train", "15", 0.82),
    ],
)
def test_real_tables_with_no_options(shared_data, name, target, least):
    table = read_training(next((shared_data / "tables").glob(f"{name}.*")), target)
    assert assess(table.features, table.labels, Settings()).report.accuracy >= least


def test_weights_count_in_the_votes_and_in_the_report():
    X, y = blobs(150)
    weights = np.where(y == 0, 4.0, 0.5)
    found = assess(X, y, Settings(), Plan(()), sample_weight=weights)
    right = np.empty(150, bool)
    for rows in found.positions.reshape(5, -1):
        model = fit(Settings(), *(np.delete(part, rows, axis=0) for part in (X, y, weights)))
        right[rows] = model.predict(X[rows])[0] == y[rows]
    assert found.report.accuracy == pytest.approx(np.average(right, weights=weights))
    assert found.repeats.fresh_accuracy == found.report.accuracy


@pytest.mark.parametrize("grouped", [False, True])
def test_rows_of_no_weight_are_absent(grouped):
    X, y = blobs(300)
    weights, plan = np.random.default_rng(5).integers(3, size=300), Plan(too_far=0.05)
    kept, groups = np.flatnonzero(weights), np.arange(300) // 3

    def run(rows):
        own = groups[rows] if grouped else None
        return assess(X[rows], y[rows], Settings(), plan, groups=own, sample_weight=weights[rows])

    whole, part = run(np.arange(300)), run(kept)
    assert whole.to_dict() == part.to_dict()
    assert [m.row for m in whole.mistakes()] == [kept[m.row] for m in part.mistakes()]


def test_a_test_table_may_have_weights():
    (X, y), (Q, truth) = blobs(150), blobs(60, seed=1)
    weights = np.arange(60) % 3
    found = assess(X, y, Settings(), test=(Q, truth, weights))
    right = found.model.predict(Q)[0] == truth
    assert found.report.accuracy == pytest.approx(np.average(right, weights=weights))
    assert found.report.rows == 40
    assert {(right[m.row], weights[m.row] > 0) for m in found.mistakes()} == {(False, True)}


def test_k_is_sought_in_step_with_heavy_weights():
    X, y = blobs(200)
    k = tune(X, y, Settings())[0].settings.n_neighbors
    assert tune(X, y, Settings(), sample_weight=1000)[0].settings.n_neighbors == 1000 * k > 1000
    with pytest.raises(ValueError, match="counts copies"):
        tune(X, y, Settings(), sample_weight=1 / 200)


def test_thresholds_are_tuned_on_folds_among_related_rows():
    (X, y), (Q, truth) = blobs(600), blobs(2000, seed=1)
    groups, plan = np.repeat(np.arange(600), 2), Plan((), accuracy=0.75, too_far=0.05)
    model, _ = tune(X[groups], y[groups], Settings(n_neighbors=15), plan, groups)
    decision = model.decide(Q)
    assert 0.01 < np.mean(decision.reasons == "too far") < 0.08
    assert np.mean((decision.labels == truth)[~decision.rejected]) > 0.72


def test_thresholds_are_tuned_on_folds_after_a_reduction():
    settings = Settings(n_neighbors=1, reduce="kmeans", random_state=0)
    model, _ = tune(*blobs(600), settings, Plan((), too_far=0.1))
    assert len(model.corpus) == 12
    assert model.decide(blobs(2000, seed=1)[0]).rejected.mean() == pytest.approx(0.1, abs=0.04)


@pytest.mark.parametrize(("sizes", "baseline"), [((3, 3), 0.5), ((6, 4), 0.6)])
def test_the_baseline_is_the_whole_tables_commonest_class(sizes, baseline):
    y = np.repeat([0, 1], sizes)
    found = assess(np.arange(len(y))[:, None], y, Settings(1))
    assert found.report.baseline == pytest.approx(baseline)
