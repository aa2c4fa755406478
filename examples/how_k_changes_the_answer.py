"""How k changes the answer.

    python examples/how_k_changes_the_answer.py [FOLDER]

One question is put to a few neighbours and then to all of them, and the two answers differ. On the
way we meet tied votes, and a classifier that may decline to answer. Pictures go to FOLDER.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from tonari import KNeighborsClassifier, KNeighborsClassifierCV, evaluate, plot

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "pictures")
folder.mkdir(exist_ok=True)


def three_sectors(seed, count):
    """Random points round the origin, cut into three classes like a pie.

    The data set and the query are those of Furukawa Lab's introduction to kNN.
    """
    random = np.random.RandomState(seed)
    across, up = random.randn(count), random.randn(count)
    below = up <= np.where(across >= 0, -across / 2, 2 * across)
    labels = np.where(below, "class 3", np.where(across > 0, "class 1", "class 2"))
    return pl.DataFrame({"x": across, "y": up}), labels


X, y = three_sectors(seed=41, count=150)
query = pl.DataFrame(np.random.RandomState(42).randn(1, 2), schema=["x", "y"], orient="row")

# %% 1. Ten voters, then everybody
# The query lies near a border, and its ten nearest rows mostly say class 1. With k = 150 every row
# votes wherever the query is, so the largest class wins the whole plane.

figure = Figure((11, 4.1), layout="compressed")
for k, ax in zip((10, 150), figure.subplots(1, 2), strict=True):
    model = KNeighborsClassifier(k).fit(X, y)
    votes = model.votes(query)[0].astype(int).tolist()
    print(f"k = {k}: votes {votes}, so {model.predict(query)[0]}")
    plot.neighbors(model, query, ax=ax)
figure.savefig(folder / "neighbors.png", dpi=90)

# %% 2. The same for every point of the plane
# The true borders are three straight rays. A single neighbour bends them round each row, ten
# smooth them, and at 105 the large class starts to swallow the others.

figure = Figure((12.6, 3.4), layout="compressed")
for k, ax in zip((1, 10, 105), figure.subplots(1, 3), strict=True):
    plot.decision_boundary(KNeighborsClassifier(k).fit(X, y), ax=ax)
figure.savefig(folder / "regions.png", dpi=90)

# %% 3. Let the data choose
# Each row is classified by all the others, for every k, from one search. Fresh points then give a
# figure that the choice cannot have flattered.

X_new, y_new = three_sectors(seed=0, count=2000)
search = KNeighborsClassifierCV(n_neighbors=range(1, 150)).fit(X, y)
print(
    f"Leave-one-out chooses k = {search.n_neighbors_}: {search.score(X_new, y_new):.1%} on new rows"
)
plot.k_curve(search).figure.savefig(folder / "k-curve.png", dpi=110)

# %% 4. Ties
# Ten voters can split five to five. By default the tied class with the nearest voter wins, and the
# report counts how often that happened. Those answers are far less reliable than the rest.

model = KNeighborsClassifier(10).fit(X, y)
decision = model.decide(X_new)
right = decision.labels == y_new
print(
    f"{decision.tied.sum()} tied votes: {right[decision.tied].mean():.0%} right, "
    f"against {right[~decision.tied].mean():.0%} of the others"
)

# %% 5. Saying "I don't know"
# This model wants eight of its ten voters to agree, and a row within 0.9. The first demand hatches
# the borders and the second the outskirts. It answers fewer rows, and gets more of those right.

careful = KNeighborsClassifier(10, min_confidence=0.8, max_distance=0.9).fit(X, y)
report = evaluate(careful, X_new, y_new)
print(*report.summary(), sep="\n")
plot.decision_boundary(careful).figure.savefig(folder / "boundary.png", dpi=110)
plot.reject_curve(report).figure.savefig(folder / "reject-curve.png", dpi=110)
plot.posterior(model)[0].figure.savefig(folder / "posterior.png", dpi=100)
