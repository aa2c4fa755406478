"""From 75 rows to 12.

    python examples/from_75_rows_to_12.py [FOLDER]

A nearest-neighbour classifier keeps all its training rows, but it seldom needs them. We classify
irises from 75 flowers, and then as well from 12 points that stand for them. Pictures go to FOLDER.
"""

import sys
from pathlib import Path

import polars as pl

from tonari import KNeighborsClassifier, KNeighborsClassifierCV, evaluate, plot
from tonari.prototypes import LVQ, KMeansPrototypes

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "pictures")
folder.mkdir(exist_ok=True)

# Every other flower is for training, and the rest are for testing: the split that Jang uses in
# "Data Clustering and Pattern Recognition".
iris = pl.read_csv(Path(__file__).with_name("iris.csv"))
X, y = iris.drop("species"), iris["species"].to_numpy()
train, test = (X[0::2], y[0::2]), (X[1::2], y[1::2])
petals = ["petal_length", "petal_width"]

# %% 1. One neighbour
# Each training flower owns the places nearer to it than to any other: its Voronoi cell. Most cells
# touch only cells of their own colour, which hints that most flowers could go.

nearest = KNeighborsClassifier(1).fit(*train)
report = evaluate(nearest, *test)
print(f"1-NN on 75 rows: {report.accuracy:.2%}")
plot.voronoi(nearest).figure.savefig(folder / "voronoi.png", dpi=110)

# %% 2. Which flowers go wrong?
# Setosa stands apart. All three mistakes are between the two species that overlap.

print(report.confusion)
plot.confusion_matrix(report)[0].figure.savefig(folder / "confusion.png", dpi=100)

# %% 3. Would more neighbours help?
# Leave-one-out asks that of the training rows alone. One flower is worth 1.3 points here, so the
# steps of this curve are mostly noise.

search = KNeighborsClassifierCV(n_neighbors=range(1, 21)).fit(*train)
print(f"k = {search.n_neighbors_}, chosen by leave-one-out: {search.score(*test):.2%}")
plot.k_curve(search).figure.savefig(folder / "iris-k-curve.png", dpi=110)

# %% 4. Four centres for each species
# k-means replaces each species by four averages. An average is steadier than a single flower, so
# the smaller model need not be the worse one.

centres = KNeighborsClassifier(1, reduce=KMeansPrototypes(4, random_state=0)).fit(*train)
print(f"1-NN on {centres.n_samples_fit_} k-means centres: {centres.score(*test):.2%}")
ax = plot.decision_boundary(centres, replaced=train)
ax.figure.savefig(folder / "prototypes.png", dpi=110)

# %% 5. Centres that know their rivals
# k-means looks at one species at a time. LVQ starts from its centres, draws each towards flowers of
# its own species and pushes it from the others. That pays where classes overlap a lot. Here there
# is little left to gain, and 75 test flowers cannot tell the two methods apart.

moved = KNeighborsClassifier(1, reduce=LVQ(4, random_state=0)).fit(*train)
print(f"1-NN on {moved.n_samples_fit_} LVQ prototypes: {moved.score(*test):.2%}")
ax = plot.decision_boundary(moved, columns=petals, replaced=train, test=test)
ax.figure.savefig(folder / "lvq.png", dpi=110)

# %% 6. How few would do?
# Cross-validation places the centres afresh in each fold, so none is scored on its own flowers.

auto = KMeansPrototypes("auto", random_state=0).fit(*train)
print(f"Validation asks for {auto.n_prototypes_} per species")
plot.prototype_curve(auto).figure.savefig(folder / "prototype-curve.png", dpi=110)
