"""Whole commands, each in a fresh process, beside the pandas + scikit-learn script for the job."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks.contest import Case, Contest, Options

IRIS = Path(__file__).parents[2] / "examples" / "iris.csv"
PEER = "pandas+sklearn"
ROWS = 1_000_000
FIXED = ("-k", "5", "--weights", "uniform", "--scale", "standard")

PRELUDE = """
import sys, pickle, pandas as pd
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import cross_val_predict, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
table = pd.read_csv(sys.argv[1])
X, y = table.iloc[:, :-1], table.iloc[:, -1]
model = make_pipeline(StandardScaler(), KNeighborsClassifier(5, n_jobs=int(sys.argv[2])))
"""
# One k only, where tonari's default also chooses k, the weighting and the scale in every fold.
FOLDS = "given = cross_val_predict(model, X, y); confusion_matrix(y, given)\n"
# As many rows as tonari holds out of a million.
HOLD_OUT = """
X, Q, fitted, y = train_test_split(X, y, test_size=100_000, random_state=0)
given = model.fit(X, fitted).predict(Q); confusion_matrix(y, given)
"""
ACCURACY = "print((given == y).mean())"
FIT = "pickle.dump(model.fit(X, y), open(sys.argv[3], 'wb'))"
PREDICT = """
model = pickle.load(open(sys.argv[3], "rb"))
shares = model.predict_proba(X)
table.assign(prediction=model.classes_[shares.argmax(1)], confidence=shares.max(1)).to_csv(
    sys.argv[4], index=False
)
"""


def python(*arguments: object, **environment: str) -> str:
    """Bytecode is kept, as it is in an installed package, whatever this environment says."""
    command = [sys.executable, *map(str, arguments)]
    environment |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": scratch().name}
    run = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    if run.returncode:
        raise RuntimeError(run.stderr)
    return run.stdout


tonari = partial(python, "-m", "tonari")


@cache
def scratch() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory()


@cache
def table(rows: int, columns: int) -> Path:
    """Five overlapping classes with names, in columns of unlike scales."""
    import polars as pl

    path, rng = Path(scratch().name, f"{rows}x{columns}.csv"), np.random.default_rng(rows)
    centres = np.random.default_rng(0).normal(size=(5, columns))
    codes = rng.integers(5, size=rows)
    values = (centres[codes] + rng.normal(size=(rows, columns))) * np.arange(1, columns + 1)
    frame = pl.DataFrame(values).with_columns(label=np.array(list("abcde"))[codes])
    frame.write_csv(path, float_precision=5)
    return path


@cache
def warm_up_the_peer() -> None:
    python("-c", PRELUDE + FOLDS, IRIS, 2)


def at_least(accuracy: float, output: str) -> str | None:
    found = json.loads(output)["accuracy"]
    return None if found >= accuracy else f"accuracy {found:.3f}, below {accuracy:.3f}"


def help_page() -> Contest:
    def check(text: str) -> str | None:
        return None if "evaluate" in text else "no commands are listed"

    return Contest("the goal is 0.3 s", partial(tonari, "--help"), {}, check)


def iris(options: Options, cold: bool) -> Contest:
    def ours() -> str:
        with tempfile.TemporaryDirectory() as empty:
            cache_folder = {"TONARI_CACHE_DIR": empty} if cold else {}
            return tonari("evaluate", IRIS, "--target", "species", "--json", **cache_folder)

    for _ in range(0 if cold else 8):  # So small a job compiles only after a few runs.
        ours()
    warm_up_the_peer()
    peer = partial(python, "-c", PRELUDE + FOLDS + ACCURACY, IRIS, options.threads)
    shape = "150 × 4" + ", the goal is 3 s" * cold
    return Contest(shape, ours, {PEER: peer}, partial(at_least, 0.93))


def million(options: Options, columns: int, flags: tuple[str, ...]) -> Contest:
    warm_up_the_peer()
    path, accuracies = table(ROWS, columns), []

    def peer() -> None:
        script = PRELUDE + HOLD_OUT + ACCURACY
        accuracies.append(float(python("-c", script, path, options.threads)))

    return Contest(
        f"{ROWS:,} × {columns}, 100,000",
        partial(tonari, "evaluate", path, "--target", "label", "--json", *flags),
        {PEER: peer},
        # Other rows are held out, and tied votes fall otherwise.
        lambda output: at_least(max(accuracies, default=0.4) - 0.01, output),
    )


def predict(options: Options) -> Contest:
    import polars as pl

    train, queries, folder = table(100_000, 6), table(ROWS, 6), Path(scratch().name)
    ours, theirs = folder / "ours.csv", folder / "theirs.csv"
    tonari("fit", train, "--target", "label", "-o", folder / "model", *FIXED)
    python("-c", PRELUDE + FIT, train, options.threads, folder / "pickle")
    script = partial(python, "-c", PRELUDE + PREDICT, queries, options.threads, folder / "pickle")

    def check(_: str) -> str | None:
        if not theirs.exists():
            script(theirs)
        mine, other = pl.read_csv(ours), pl.read_csv(theirs)
        # A class with most of the votes wins under any tie rule.
        same = (mine["prediction"] == other["prediction"]).filter(other["confidence"] > 0.5)
        return None if same.mean() > 0.9999 else f"agrees on only {same.mean():.4%} of clear votes"

    return Contest(
        f"100,000 × 6, {ROWS:,}",
        partial(tonari, "predict", folder / "model", queries, "-o", ours),
        {PEER: partial(script, theirs)},
        check,
    )


def cases(options: Options) -> Iterator[Case]:
    yield Case("help", help_page)
    yield Case("iris-warm", partial(iris, options, False), 1)
    yield Case("iris-first-run", partial(iris, options, True))
    for columns in (3, 8):
        yield Case(f"million-{columns}-fixed", partial(million, options, columns, FIXED), 3)
        yield Case(f"million-{columns}-k5", partial(million, options, columns, ("-k", "5")), 3)
        yield Case(f"million-{columns}-auto", partial(million, options, columns, ()))
    yield Case("predict-million", partial(predict, options))
