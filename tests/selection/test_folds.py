import numpy as np
import pytest

from tonari.selection.folds import assign_folds, group_codes, splits_of


def test_each_class_is_spread_evenly_and_the_seed_decides_how():
    codes = np.repeat([0, 1, 2, 3], [101, 33, 7, 2])
    fold_of = assign_folds(codes, 5, seed=0)
    for counts in [
        np.bincount(fold_of),
        *(np.bincount(fold_of[codes == c], None, 5) for c in range(4)),
    ]:
        assert np.ptp(counts) <= 1
    assert (fold_of == assign_folds(codes, 5, seed=0)).all()
    assert (fold_of != assign_folds(codes, 5, seed=1)).any()


@pytest.mark.parametrize("count", [40, 3000])
def test_groups_are_whole_and_classes_stay_in_proportion(count):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(count), rng.integers(1, 12, count))
    codes = (rng.random(count) < 0.35).astype(int)[groups]
    fold_of = assign_folds(codes, 5, 0, groups)
    assert len(set(zip(groups, fold_of, strict=True))) == count
    for code in (0, 1):
        shares = np.bincount(fold_of[codes == code]) / (codes == code).sum()
        np.testing.assert_allclose(shares, 0.2, atol=0.04)


def test_few_groups_make_few_folds_and_none_is_empty():
    groups = np.repeat([7, 3, 9], [50, 2, 1])
    splits = splits_of(assign_folds(np.arange(53) % 2, 5, 0, groups))
    assert sorted(len(split.test) for split in splits) == [1, 2, 50]


@pytest.mark.parametrize(("wanted", "sizes"), [(None, [20] * 5), (30, [20, 20]), (7, [7])])
def test_only_the_folds_that_are_wanted_are_held_out(wanted, sizes):
    splits = splits_of(np.arange(100) % 5, wanted)
    assert [len(split.test) for split in splits] == sizes
    assert all(len(train) == 80 and not set(train) & set(test) for train, test in splits)


def test_groups_may_be_any_labels_but_one_for_each_row():
    assert group_codes([0.5, 0.25, 0.5], 3).tolist() == [1, 0, 1]
    for bad in (["a", "b"], ["a", None, "b"], [1.0, np.nan, 2.0]):
        with pytest.raises(ValueError, match="one group for each of the 3 rows"):
            group_codes(bad, 3)
