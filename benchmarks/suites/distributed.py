"""Beyond one process: Dask workers against threads, bytes between workers, and a mapped file.

Figures other than times stand in the column for the shape.
"""

import multiprocessing
import re
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import classify, exact
from benchmarks import datasets as sets
from benchmarks.contest import Case, Contest, Options, Skip
from benchmarks.peers import Job

STATUS = Path("/proc/self/status")
MAPPED_ROWS, MAPPED_COLUMNS, MAPPED_QUERIES = 4_000_000, 256, 1_000
MOST_ANONYMOUS = 0.4


def start_cluster(stack: ExitStack, workers: int) -> Any:
    if not find_spec("distributed"):
        raise Skip("needs the dask extra")
    from distributed import Client

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 40}
    local["scheduler_kwargs"] = {"dashboard": False}
    return stack.enter_context(Client(n_workers=workers, threads_per_worker=1, **local))


def on_workers(client: Any, rows: np.ndarray) -> Any:
    """As a Dask array with one block on each worker, as if it had been loaded there."""
    import dask.array as da

    workers = sorted(client.nthreads())
    parts = np.array_split(rows, len(workers))
    held = [client.scatter(p, [at], hash=False) for p, at in zip(parts, workers, strict=True)]
    return da.concatenate(
        [da.from_delayed(f, p.shape, p.dtype) for f, p in zip(held, parts, strict=True)]
    )


def differs(expected: np.ndarray, labels: np.ndarray) -> str | None:
    wrong = np.count_nonzero(labels != expected)
    return f"{wrong} labels differ from one process's" if wrong else None


def fashion(client: Any, options: Options, shards: int, refit: bool) -> Contest:
    from tonari.distributed import KNeighborsClassifier

    job, data = Job(5, options.threads), sets.fashion_mnist()
    X, y, Q = (on_workers(client, values) for values in (data.X, data.y, data.Q))
    keep = (lambda fit: fit) if refit else cache
    spread = keep(lambda: KNeighborsClassifier(client, shards=shards).fit(X, y))
    local = keep(lambda: classify.fit_ours(job, data))
    expected = local().predict(data.Q)
    return Contest(
        shape=classify.describe(job, data),
        ours=lambda: spread().predict(Q).compute(),
        peers={"one process": lambda: local().predict(data.Q)},
        check=partial(differs, expected),
    )


def bytes_sent(client: Any) -> int:
    return sum(client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total).values())


def traffic(client: Any, options: Options, rows: int, tied: bool, seen: list[float]) -> Contest:
    """Two shards of so many rows. `seen` collects the bytes per query of the smaller cases."""
    from tonari.distributed import KNeighborsClassifier

    # Under `tied`, the number of distinct rows at the k-th distance grows with the shard.
    data = sets.synthetic(sets.bits(0.5) if tied else sets.embeddings, 2 * rows, 128, 2_000)
    if tied:
        # A tie costs an entry for each class in it, so let every tie hold all ten: the most.
        data = sets.Data(data.X, np.random.default_rng(0).permutation(data.y), data.Q[:200])
        data.Q[:, 6:] = 0.5
    X, y, Q = (on_workers(client, values) for values in (data.X, data.y, data.Q))
    model = KNeighborsClassifier(client, shards=2).fit(X, y)
    sent = [bytes_sent(client)]
    for _ in range(3):  # The scheduler sometimes moves a block of queries twice: take the least.
        model.predict(Q).compute()
        sent.append(bytes_sent(client))
    seen.append(moved := np.diff(sent).min() / len(data.Q))

    def check(labels: np.ndarray) -> str | None:
        # One more crossing of the queries is the scheduler's choice. An unfolded tie, or a shard
        # that moved, would add over ten times as much.
        if moved > 1.1 * seen[0] + data.Q[0].nbytes:
            return f"the bytes per query grew from {seen[0]:.0f}"
        return differs(classify.fit_ours(Job(5, options.threads), data).predict(data.Q), labels)

    shape = f"2 × {rows:,} × 128, {len(data.Q):,}: {moved:.0f} B/query"
    return Contest(shape, lambda: model.predict(Q).compute(), {}, check)


def mapped_data(path: Path) -> sets.Data:
    rows = np.load(path, mmap_mode="r")
    labels = np.random.default_rng(0).integers(10, size=MAPPED_ROWS)
    return sets.Data(rows[:MAPPED_ROWS], labels, rows[MAPPED_ROWS:])


def classify_mapped(path: Path, threads: int, params: dict[str, Any]) -> tuple[Any, np.ndarray]:
    from tonari import KNeighborsClassifier

    data = mapped_data(path)
    model = KNeighborsClassifier(n_jobs=threads, **params).fit(data.X, data.y)
    return model, model.predict(data.Q)


def peak_anonymous(*arguments: Any) -> int:
    """Of this whole process, Python and its libraries included. Linux keeps no such peak itself."""
    done, readings = threading.Event(), []

    def watch() -> None:
        while not done.wait(0.005):
            readings.append(int(re.findall(r"RssAnon:\s*(\d+) kB", STATUS.read_text())[0]))

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    classify_mapped(*arguments)
    done.set()
    watcher.join()
    return 1024 * max(readings)


def write_rows(stack: ExitStack) -> Path:
    if not STATUS.exists():
        raise Skip("needs Linux's /proc")
    path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "rows.npy")
    shape = MAPPED_ROWS + MAPPED_QUERIES, MAPPED_COLUMNS
    rows, rng = np.lib.format.open_memmap(path, "w+", np.float32, shape), np.random.default_rng(0)
    centres = sets.gaussian(rng, (1_000, MAPPED_COLUMNS))
    for block in np.array_split(rows, 200):
        block[:] = sets.gaussian(rng, block.shape) + rng.choice(centres, len(block))
    return path


def mapped(path: Path, options: Options, **params: Any) -> Contest:
    arguments, data = (path, options.threads, params), mapped_data(path)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        share = fresh.submit(peak_anonymous, *arguments).result() / data.X.nbytes

    def check(answer: tuple[Any, np.ndarray]) -> str | None:
        if share >= MOST_ANONYMOUS:
            return f"anonymous memory reached {share:.0%} of the file"
        job = Job(5, options.threads, **params)
        return classify.check_ours(*answer, data, exact.solve(job, data))

    shape = f"{data.shape}: {share:.0%} in memory"
    return Contest(shape, partial(classify_mapped, *arguments), {}, check)


def cases(options: Options) -> Iterator[Case]:
    with ExitStack() as stack:
        client = cache(lambda: start_cluster(stack, options.threads))

        def build(shards: int, refit: bool) -> Contest:
            return fashion(client(), options, shards, refit)

        # Within 1.3 times the time of one process. A model of this size is copied by default.
        yield Case("fashion-copied", partial(build, 1, False), 0.77)
        yield Case("fashion-copied-with-fit", partial(build, 1, True))
        yield Case("fashion-sharded", partial(build, options.threads, False))
        yield Case("fashion-sharded-with-fit", partial(build, options.threads, True))
    with ExitStack() as stack:
        pair = cache(lambda: start_cluster(stack, 2))
        for name, tied in (("bytes", False), ("bytes-tied", True)):
            seen: list[float] = []
            for rows in (25_000, 100_000, 400_000):
                own = {"rows": rows, "tied": tied, "seen": seen}
                yield Case(f"{name}-{rows}", lambda own=own: traffic(pair(), options, **own))
    with ExitStack() as stack:
        path = cache(lambda: write_rows(stack))
        yield Case("mapped-4GB", lambda: mapped(path(), options))
        yield Case("mapped-4GB-cosine", lambda: mapped(path(), options, metric="cosine"))
