"""The whole rule in naive NumPy, one query at a time. It imports nothing from tonari.

`Oracle` and `RadiusOracle` take the classifiers' parameters. In every method, `X=None` means
leave-one-out. An undefined distance is infinite.
"""

from dataclasses import dataclass
from functools import cache, partial
from statistics import NormalDist

import numpy as np

SAME_DIRECTION = 1e-28
TOLERANCE = 1e-10


def tied(a, b):
    """Whether two non-negative figures differ by at most 1e-10 of the larger."""
    low, high = np.minimum(a, b), np.maximum(a, b)
    return low >= high * (1 - TOLERANCE)


def below(a, b):
    return (a < b) & ~tied(a, b)


def tied_runs(ascending):
    """Slices of sorted distances: each runs as far as the values tie with its first."""
    start = 0
    while start < len(ascending):
        stop = start + np.count_nonzero(tied(ascending[start:], ascending[start]))
        yield slice(start, stop)
        start = stop


def as_matrix(X):
    return np.array(X.toarray() if hasattr(X, "toarray") else X, dtype=np.float64)


# Statistics of one column, as if each row were repeated by its weight.


def present_cells(column, weight):
    keep = ~np.isnan(column) & (weight > 0)
    return column[keep], weight[keep]


def quantile(values, weight, share):
    """NumPy's default percentile: linear between the two copies around share × (count − 1)."""
    order = np.argsort(values)
    copies_so_far = np.cumsum(weight[order])
    position = share * max(copies_so_far[-1] - 1, 0)
    whole = np.floor(position)
    rows = np.searchsorted(copies_so_far, [whole, whole + 1], side="right")
    low, high = values[order][np.minimum(rows, len(values) - 1)]
    return low + (high - low) * (position - whole)


def centre_and_spread(column, weight, scale):
    values, weight = present_cells(column, weight)
    if len(values) == 0:
        return 0.0, 1.0
    if np.ptp(values) == 0:
        return values[0], 1.0
    if scale == "standard":
        centre = np.average(values, weights=weight)
        spread = np.sqrt(np.average((values - centre) ** 2, weights=weight))
    elif scale == "range":
        centre, spread = values.min(), np.ptp(values)
    elif scale == "robust":
        centre = quantile(values, weight, 0.5)
        spread = quantile(values, weight, 0.75) - quantile(values, weight, 0.25)
    else:
        raise ValueError(f"unknown scale {scale!r}")
    return centre, spread or 1.0


def covariance(X, weight):
    centred = X - np.average(X, axis=0, weights=weight)
    centred[:, np.ptp(X[weight > 0], axis=0) == 0] = 0
    return (weight[:, None] * centred).T @ centred / (weight.sum() - 1)


# Metrics. Each takes the training rows and gives a function from one query to its distances.


def minkowski(X, p, w=None):
    w = np.ones(X.shape[1]) if w is None else np.asarray(w, dtype=np.float64)

    def measure(q):
        gaps = np.abs(X - q) * (w > 0)
        if p in (1, 2):
            return (w * gaps**p).sum(axis=1) ** (1 / p)
        largest = gaps.max(axis=1)
        if p == np.inf:
            return largest
        # Dividing by the largest gap keeps a high power from overflowing.
        gaps = gaps / np.where(largest > 0, largest, 1)[:, None]
        return largest * (w * gaps**p).sum(axis=1) ** (1 / p)

    return measure


def unit_rows(X, centre):
    if centre:
        X = (X - X.mean(axis=1, keepdims=True)) * (np.ptp(X, axis=1, keepdims=True) > 0)
    largest = np.abs(X).max(axis=1, keepdims=True)
    X = X / np.where(largest > 0, largest, 1)
    return X / np.where(largest > 0, np.linalg.norm(X, axis=1, keepdims=True), 1)


def cosine(X, centre=False, w=1):
    rows = unit_rows(X * np.sqrt(w), centre)

    def measure(q):
        q = unit_rows(q[None] * np.sqrt(w), centre)[0]
        distances = ((rows - q) ** 2).sum(axis=1) / 2
        distances[distances < SAME_DIRECTION] = 0
        return np.where(rows.any(axis=1) & q.any(), distances, 1.0)

    return measure


def seuclidean(X, weight, V=None):
    V = np.diag(covariance(X, weight)) if V is None else np.asarray(V, dtype=np.float64)
    return minkowski(X, 2, 1 / np.where(V > 0, V, 1))


def mahalanobis(X, weight, V=None, VI=None):
    if VI is None:
        VI = np.linalg.pinv(covariance(X, weight) if V is None else V, rtol=1e-12, hermitian=True)
    return lambda q: np.sqrt(np.maximum((((X - q) @ VI) * (X - q)).sum(axis=1), 0))


def haversine(X):
    def measure(q):
        north, east = (np.sin((X - q) / 2) ** 2).T
        share = north + np.cos(X[:, 0]) * np.cos(q[0]) * east
        return 2 * np.arcsin(np.sqrt(np.clip(share, 0, 1)))

    return measure


def hamming(X):
    return lambda q: (q != X).mean(axis=1)


def jaccard(X):
    def measure(q):
        one, either = (X != 0) ^ (q != 0), (X != 0) | (q != 0)
        return one.sum(axis=1) / np.maximum(either.sum(axis=1), 1)

    return measure


def mean_of_present(cells):
    """Each row's mean over the cells that are not NaN; undefined where all are."""
    count = (~np.isnan(cells)).sum(axis=1)
    return np.where(count > 0, np.nansum(cells, axis=1) / np.maximum(count, 1), np.inf)


def nan_euclidean(X):
    return lambda q: np.sqrt(X.shape[1] * mean_of_present((X - q) ** 2))


def gower(X, weight, categorical=(), missing="mean"):
    is_category = np.isin(np.arange(X.shape[1]), categorical)
    ranges = np.array([centre_and_spread(column, weight, "range")[1] for column in X.T])

    def differences(a, b, column):
        gaps = np.abs(a - b)
        return np.where(is_category[column], np.sign(gaps), gaps / ranges[column])

    @cache
    def mean_difference(column):
        values, w = present_cells(X[:, column], weight)
        if len(values) == 0:
            return 0.0
        values, which = np.unique(values, return_inverse=True)
        shares = np.bincount(which, w) / w.sum()
        return shares @ [differences(value, values, column) @ shares for value in values]

    def measure(q):
        cells = differences(X, q, np.arange(X.shape[1]))
        if missing != "skip":
            for column in np.flatnonzero(np.isnan(cells).any(axis=0)):
                cells[np.isnan(cells[:, column]), column] = mean_difference(column)
        return mean_of_present(cells)

    return measure


def metric_on(X, weight, metric, p, params):
    if callable(metric):
        return lambda q: np.array([metric(q, row, **params) for row in X], dtype=np.float64)
    return {
        "euclidean": partial(minkowski, p=2),
        "manhattan": partial(minkowski, p=1),
        "chebyshev": partial(minkowski, p=np.inf),
        "minkowski": partial(minkowski, p=p),
        "cosine": cosine,
        "correlation": lambda X: cosine(X, centre=True),
        "seuclidean": partial(seuclidean, weight=weight),
        "mahalanobis": partial(mahalanobis, weight=weight),
        "haversine": haversine,
        "hamming": hamming,
        "jaccard": jaccard,
        "nan_euclidean": nan_euclidean,
        "gower": partial(gower, weight=weight),
        "precomputed": lambda X: np.copy,
    }[metric](X, **params)


# Weightings.

# R's kknn kernels of u in [0, 1], without their constant factors.
KERNELS = {
    "triangular": lambda u, k: 1 - u,
    "epanechnikov": lambda u, k: 1 - u**2,
    "biweight": lambda u, k: (1 - u**2) ** 2,
    "triweight": lambda u, k: (1 - u**2) ** 3,
    "cosine": lambda u, k: np.where(u < 1, np.cos(u * np.pi / 2), 0),
    "gaussian": lambda u, k: np.exp(-((u * NormalDist().inv_cdf(1 / (2 * (k + 1)))) ** 2) / 2),
}


def samworth(k, dimension):
    """The optimal weights of seats 1 to k (Samworth 2012)."""
    steps = np.diff(np.arange(k + 1) ** (1 + 2 / dimension))
    return (1 + dimension / 2 - dimension / (2 * k ** (2 / dimension)) * steps) / k


def mean_over_tied_runs(seat_weights, distances, seats):
    """For each voter, the mean weight of those seats among the k that its tied run holds."""
    k = len(seat_weights)
    running_total = np.append(0, np.cumsum(seat_weights))
    weights = np.empty(len(seats))
    for run in tied_runs(distances):
        ends = np.minimum([seats[: run.start].sum(), seats[: run.stop].sum()], k)
        before, after = np.interp(ends, np.arange(k + 1), running_total)
        weights[run] = (after - before) / (ends[1] - ends[0])
    return weights


@dataclass
class Decision:
    """Everything that the rule says about one query. Classes are positions in `classes_`."""

    votes: np.ndarray
    shares: np.ndarray
    tied: np.ndarray
    winner: int
    margin: float
    rejected: bool


@dataclass
class Oracle:
    n_neighbors: int = 5
    weights: object = "uniform"
    metric: object = "minkowski"
    p: float = 2
    metric_params: dict | None = None
    distance_ties: str = "share"
    vote_ties: str = "nearest"
    min_confidence: float | None = None
    min_margin: float | None = None
    max_distance: float | None = None
    reject_label: object = None
    weight_params: dict | None = None
    scale: str | None = None
    class_weight: object = None
    cost: object = None
    # Accepted so that one set of parameters serves both sides. The oracle reads none of them.
    algorithm: str = "auto"
    leaf_size: int = 30
    n_jobs: int | None = None
    random_state: object = None

    def fit(self, X, y, sample_weight=None):
        self.classes_, self._codes = np.unique(y, return_inverse=True)
        self._weight = np.ones(len(self._codes))
        if sample_weight is not None:
            self._weight *= sample_weight
        params = dict(self.metric_params or {})
        self._packed = params.pop("packed", False)
        self._centre, self._spread = 0.0, 1.0
        self._X = self._prepare(X)
        if self.scale is not None:
            pairs = [centre_and_spread(column, self._weight, self.scale) for column in self._X.T]
            self._centre, self._spread = np.transpose(pairs)
            self._X = self._prepare(X)
        self._measure = metric_on(self._X, self._weight, self.metric, self.p, params)
        self._class_weight = self._weigh_classes()
        return self

    def distances(self, X=None):
        """(queries, training rows), rows of zero weight and the query's own row included."""
        queries = self._X if X is None else self._prepare(X)
        distances = np.array([self._measure(q) for q in queries])
        return np.where(np.isnan(distances), np.inf, distances)

    def kneighbors(self, X=None, n_neighbors=None):
        """Distances and indices of k distinct rows, nearest first, tied rows in row order."""
        found = [
            self._listing(*ranked, n_neighbors or self.n_neighbors) for ranked in self._rank(X)
        ]
        return tuple(np.array(part) for part in zip(*found, strict=True))

    def decisions(self, X=None):
        pairs = zip(self._rank(X), self._says_nothing(X), strict=True)
        return [self._decide(*ranked, blank) for ranked, blank in pairs]

    def votes(self, X=None):
        return np.array([decision.votes for decision in self.decisions(X)])

    def predict_proba(self, X=None):
        """Vote shares, without the last bits that raise the winner of a tied vote."""
        return np.array([decision.shares for decision in self.decisions(X)])

    def tied_classes(self, X=None):
        """(queries, classes) mask of the classes that share the lead; one alone if none ties."""
        return np.array([decision.tied for decision in self.decisions(X)])

    def confidence(self, X=None):
        return np.array([decision.shares[decision.winner] for decision in self.decisions(X)])

    def margin(self, X=None):
        return np.array([decision.margin for decision in self.decisions(X)])

    def rejected(self, X=None):
        return np.array([decision.rejected for decision in self.decisions(X)])

    def predict(self, X=None):
        if self.vote_ties == "random":
            raise ValueError("any tied class may win a random draw: compare with tied_classes")
        decisions = self.decisions(X)
        labels = self.classes_[[decision.winner for decision in decisions]]
        rejected = [decision.rejected for decision in decisions]
        if any(rejected):
            labels = labels.astype(object)
            labels[rejected] = self.reject_label
        return labels

    def _prepare(self, X):
        if self._packed:
            X = np.unpackbits(np.asarray(X, dtype=np.uint8), axis=1)
        return (as_matrix(X) - self._centre) / self._spread

    def _says_nothing(self, X):
        """Which queries have no direction, or no cells."""
        queries = self._X if X is None else self._prepare(X)
        if self.metric in ("cosine", "correlation"):
            queries = queries * np.sqrt((self.metric_params or {}).get("w", 1))
            return ~unit_rows(queries, self.metric == "correlation").any(axis=1)
        return np.isnan(queries).all(axis=1) & (not callable(self.metric))

    def _weigh_classes(self):
        if self.class_weight == "balanced":
            counts = np.bincount(self._codes, self._weight)
            return counts.sum() / np.count_nonzero(counts) / np.where(counts > 0, counts, np.inf)
        return np.array([(self.class_weight or {}).get(label, 1.0) for label in self.classes_])

    def _rank(self, X):
        """For each query, every row that may vote and its distance, nearest first."""
        for query, distances in enumerate(self.distances(X)):
            rows = np.flatnonzero(self._weight > 0)
            if X is None:
                rows = rows[rows != query]
            rows = rows[np.argsort(distances[rows], kind="stable")]
            yield rows, distances[rows]

    def _listing(self, rows, distances, count):
        if count > len(rows):
            raise ValueError(f"{count} neighbours wanted from {len(rows)} rows")
        order = []
        for run in tied_runs(distances):
            if len(order) >= count:
                break
            order.extend(run.start + np.argsort(rows[run]))
        return distances[order[:count]], rows[order[:count]]

    def _distance_of_seat(self, seat, rows, distances):
        filled = np.cumsum(self._weight[rows]) >= seat * (1 - TOLERANCE)
        return distances[filled][0] if filled.any() else None

    def _seats(self, rows, distances):
        k, weight = self.n_neighbors, self._weight[rows]
        edge = self._distance_of_seat(k, rows, distances)
        if edge is None:
            raise ValueError(f"{k} seats to fill with a weight of {weight.sum():g}")
        seats = np.where(below(distances, edge), weight, 0)
        remaining = k - seats.sum()
        on_edge = np.flatnonzero(tied(distances, edge))
        if self.distance_ties == "share":
            seats[on_edge] = remaining * weight[on_edge] / weight[on_edge].sum()
        elif self.distance_ties == "all":
            seats[on_edge] = weight[on_edge]
        elif self.distance_ties == "first":
            for position in on_edge[np.argsort(rows[on_edge])]:
                if remaining > k * TOLERANCE:
                    seats[position] = min(weight[position], remaining)
                    remaining -= seats[position]
        else:
            raise ValueError(f"unknown distance_ties {self.distance_ties!r}")
        return seats

    def _weigh(self, d, seats, rows, distances):
        """The weights of voters at distances `d`; `rows` and `distances` are the full ranking."""
        k, name = self.n_neighbors, self.weights
        if name in (None, "uniform"):
            return np.ones(len(d))
        if name in ("distance", "inverse_square"):
            power = 1 if name == "distance" else 2
            if not isinstance(self, RadiusOracle):  # Rows tied for the last seat share one factor.
                edge = self._distance_of_seat(k, rows, distances)
                d = np.where(tied(d, edge), distances[tied(distances, edge)].min(), d)
            unit = d[0] if 200 < abs(power * np.log10(d[0])) < np.inf else 1
            return (d == 0) * 1.0 if d[0] == 0 else 1 / (d / unit) ** power
        if name == "softmax":
            temperature = (self.weight_params or {}).get("temperature", 0.07)
            return np.where(tied(d, d[0]), 1, np.exp(-(d - d[0]) / temperature))
        if name == "rank":
            return mean_over_tied_runs(np.arange(k, 0, -1), d, seats)
        if name == "optimal":
            return mean_over_tied_runs(samworth(k, self._X.shape[1]), d, seats)
        last = self._distance_of_seat(k, rows, distances)
        if name == "dudani":
            slope = 1 if last == np.inf else (last - d) / (last - d[0])
            return np.where(tied(d, last), 0.0, slope)
        bandwidth = self._distance_of_seat(k + 1, rows, distances)
        bandwidth = last if bandwidth is None else bandwidth
        return KERNELS[name](np.where(tied(d, bandwidth), 1, d / bandwidth), k)

    def _call_weights(self, d, seats):
        """The function sees a tied run's distance once per seat; the run takes their mean."""
        if d[0] == np.inf:
            return np.ones(len(d))
        runs = list(tied_runs(d))
        counts = [self._columns_for(seats[run].sum()) for run in runs]
        seen = np.repeat([d[run.start] for run in runs], counts)
        given = np.split(self.weights(seen[None])[0], np.cumsum(counts)[:-1])
        return np.repeat([part.mean() for part in given], [run.stop - run.start for run in runs])

    def _columns_for(self, seats):
        return int(min(np.ceil(seats * (1 - TOLERANCE)), self.n_neighbors))

    def _vote(self, seats, rows, distances):
        voters = seats > 0
        d, codes = distances[voters], self._codes[rows[voters]]
        if len(d) == 0:
            return np.zeros(len(self.classes_))
        if callable(self.weights):
            weights = self._call_weights(d, seats[voters])
        else:
            # Both arms of each np.where are computed; the arm that gives NaN is never chosen.
            with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
                weights = self._weigh(d, seats[voters], rows, distances)
            if not weights.any():
                weights = np.ones(len(d))
        votes = seats[voters] * weights * self._class_weight[codes]
        return np.bincount(codes, votes, minlength=len(self.classes_))

    def _decide(self, rows, distances, blank):
        seats, codes = self._seats(rows, distances), self._codes[rows]
        votes = self._vote(seats, rows, distances)
        shares = (
            votes / votes.sum() if votes.any() else np.full(len(votes), seats.any() / len(votes))
        )
        if self.cost is None:
            leaders = tied(votes, votes.max())
        else:
            expected_cost = votes @ np.asarray(self.cost, dtype=np.float64)
            leaders = tied(expected_cost, expected_cost.min())

        finalists = np.flatnonzero(leaders)
        if self.vote_ties != "lowest":
            voting = [distances[(codes == code) & (seats > 0)] for code in finalists]
            nearest = np.array([each.min(initial=np.inf) for each in voting])
            finalists = finalists[tied(nearest, nearest.min())]
        winner = finalists[0]

        a = distances[codes == winner].min(initial=np.inf)
        b = distances[codes != winner].min(initial=np.inf)
        if tied(a, b):
            margin = 0.0
        elif max(a, b) == np.inf:
            margin = np.sign(b - a)
        else:
            margin = (b - a) / (b + a)

        limits = self.min_confidence, self.min_margin, self.max_distance
        rejects = self.vote_ties == "reject" or limits != (None, None, None)
        rejected = (
            not seats.any()
            or (rejects and (blank or distances[0] == np.inf))
            or (self.vote_ties == "reject" and leaders.sum() > 1)
            or (self.min_confidence is not None and below(shares[winner], self.min_confidence))
            or (self.min_margin is not None and margin < self.min_margin - TOLERANCE)
            or (self.max_distance is not None and below(self.max_distance, distances[0]))
        )
        return Decision(votes, shares, leaders, winner, margin, bool(rejected))


@dataclass
class RadiusOracle(Oracle):
    """Every row within the radius, or tied with it, votes with its whole weight.

    A query with no such row has no votes and gets `reject_label`. Only the weightings that do
    not depend on k apply: uniform, distance, inverse_square, softmax and callables.
    """

    radius: float = 1.0

    def radius_neighbors(self, X=None):
        """Lists of distances and of indices, nearest first, tied rows in row order."""
        found = [
            self._listing(rows, distances, np.count_nonzero(self._seats(rows, distances)))
            for rows, distances in self._rank(X)
        ]
        return tuple(list(part) for part in zip(*found, strict=True))

    def _columns_for(self, seats):
        return 1

    def _seats(self, rows, distances):
        return np.where(below(self.radius, distances), 0, self._weight[rows])
