"""What moves where, what is built how often, and what a dead worker costs."""

import os
import time
from collections import Counter

import numpy as np
import pytest

import tonari

da, distributed = map(pytest.importorskip, ("dask.array", "distributed"))
OnCluster = pytest.importorskip("tonari.distributed").KNeighborsClassifier


def made_on_workers(rows, chunk, columns=8):
    X = da.random.default_rng(0).normal(size=(rows, columns), chunks=(chunk, -1))
    return X, (X[:, 0] > 0).astype(int)


def indexes(client, model):
    """For each worker, the identity and thread count of every index that it has for the model."""
    keys = [resident.key for resident in model.placement_.residents]

    def look(dask_worker):
        held = [vars(dask_worker.data[key]) for key in keys if key in dask_worker.data]
        corpora = [fields["corpus"] for fields in held if "corpus" in fields]
        return {id(corpus.parts[0]): corpus.options.n_jobs for corpus in corpora}

    return list(client.run(look).values())


@pytest.mark.parametrize("shards", [1, 2])
def test_each_worker_indexes_its_rows_once_on_its_own_threads(client, shards):
    model = OnCluster(shards=shards, n_jobs=-1).fit(*made_on_workers(200_000, 100_000, 64))
    queries = made_on_workers(400, 100, 64)[0]
    model.predict(queries).compute()
    before = indexes(client, model)
    model.predict_proba(queries).compute()
    assert indexes(client, model) == before
    assert [list(own.values()) for own in before] == [[1], [1]]


@pytest.mark.parametrize("shards", [1, 2])
def test_training_rows_never_reach_the_client(client, monkeypatch, shards):
    from distributed.comm import tcp

    received, read = [], tcp.from_frames

    def count(frames, **options):
        received.append(sum(map(len, frames)))
        return read(frames, **options)

    # The scheduler runs in this process too, so its traffic is counted as well.
    monkeypatch.setattr(tcp, "from_frames", count)
    X, y = made_on_workers(8_000, 3_000, 128)
    OnCluster(shards=shards, scale="robust").fit(X, y).choose_k([1, 3])
    assert 0 < sum(received) < X.nbytes / 10
    X[:3_000].compute()
    assert sum(received) > X.nbytes / 4


def test_shards_stay_put_while_another_worker_idles(client):
    def slow(a, b):
        time.sleep(0.002)
        return np.abs(a - b).sum()

    X = da.from_array(np.c_[0:41], ((40, 1), 1))
    model = OnCluster(shards="partitions", n_neighbors=1, metric=slow).fit(X, np.arange(41))
    homes = client.who_has(model.placement_.residents)
    assert len({tuple(workers) for workers in homes.values()}) == 2
    with distributed.get_task_stream(client) as stream:
        labels = model.predict(da.from_array(np.c_[0:16], (1, 1))).compute()
    assert labels.tolist() == list(range(16))
    searches = Counter(task["worker"] for task in stream.data if "search_shard" in str(task["key"]))
    assert list(searches.values()) == [16, 16]
    assert client.who_has(model.placement_.residents) == homes


def test_rows_are_sharded_once_they_outgrow_a_worker(client):
    from tonari.distributed.fitting import shard_edges
    from tonari.distributed.parts import Parts

    memory = min(w["memory_limit"] for w in client.scheduler_info()["workers"].values())
    assert shard_edges(client, "auto", Parts([], [0, 600], memory // 7)) == [0, 600]
    assert shard_edges(client, "auto", Parts([], [0, 600], memory // 5)) == [0, 300, 600]
    assert len(shard_edges(client, "auto", Parts([], [0, 600], memory * 7 // 10))) == 7


@pytest.mark.parametrize("shards", [1, 4])
def test_a_worker_dies_in_mid_prediction(client, tmp_path, shards):
    X, y = made_on_workers(4_000, 1_000)
    queries, mark = made_on_workers(600, 100)[0] + 0.1, tmp_path / "died"
    model = OnCluster(shards=shards, scale="standard").fit(X, y)
    local = tonari.KNeighborsClassifier(scale="standard").fit(X.compute(), y.compute())
    expected = local.predict_proba(queries.compute())
    holders = {at for own in client.who_has(model.placement_.residents).values() for at in own}

    def die_once(block, block_id=None):
        if block_id == (5, 0) and not mark.exists():
            mark.write_text(distributed.get_worker().address)
            os._exit(1)
        return block

    fatal = queries.map_blocks(die_once, meta=queries)
    np.testing.assert_array_equal(model.predict_proba(fatal).compute(), expected)
    assert mark.read_text() in holders - set(client.nthreads())
    client.wait_for_workers(2)
    np.testing.assert_array_equal(model.predict_proba(queries).compute(), expected)
