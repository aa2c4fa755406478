"""The k-nearest-neighbour classifier."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.sparse import csr_matrix

from tonari.estimators.base import Classifier, DirectClassifier
from tonari.model import Model, Settings
from tonari.runtime.arguments import option_number, whole_number
from tonari.runtime.arrays import Array, Floats

if TYPE_CHECKING:
    from tonari.selection.explanation import Explanation


def neighbor_graph(starts: Array, rows: Array, distances: Floats, width: int, mode: str) -> Any:
    weighted = option_number("mode", mode, ("connectivity", "distance"))
    values = distances if weighted else np.ones(len(rows))
    return csr_matrix((values, rows, starts), shape=(len(starts) - 1, width))


class NearestMethods(Classifier):
    """What a fitted k-nearest-neighbour model offers, however its k was chosen."""

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Exactly k training rows for each query: nearest first, tied rows in row order.

        Returns
        -------
        distances : ndarray of shape (n_queries, k), only if `return_distance`
        rows : ndarray of shape (n_queries, k)
        """
        model, queries = self._ask(X)
        k = model.settings.n_neighbors if n_neighbors is None else n_neighbors
        distances, rows = model.kneighbors(queries, k)
        return (distances, rows) if return_distance else rows

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """`kneighbors` as a sparse (n_queries, n_rows) matrix of ones, or of distances."""
        distances, rows = self.kneighbors(X, n_neighbors)
        starts = np.arange(0, rows.size + 1, rows.shape[1])
        return neighbor_graph(starts, rows.ravel(), distances.ravel(), self.n_samples_fit_, mode)

    def explain(self, q: Any) -> "Explanation":
        """Why one row gets its label: the voters, their distances and votes. Prints as a table."""
        from tonari.selection.explanation import explain

        return explain(self._fitted(), q)

    def tune_rejection(self, accuracy: float | None = None, too_far: float | None = None) -> Self:
        """Set the rejection thresholds by leave-one-out or, if `fit` had groups, by folds.

        Parameters
        ----------
        accuracy : float, optional
            The accuracy wanted on the rows that are answered, such as 0.99.
        too_far : float, optional
            The share of ordinary rows to reject as too far, such as 0.01.
        """
        model = self._fitted()
        thresholds = self._thresholds(model, accuracy, too_far)
        self._keep({name: value for name, value in thresholds.items() if name in vars(self)})
        self._hold(model.changed(**thresholds))
        return self

    def _thresholds(self, model: Model, accuracy: Any, too_far: Any) -> dict[str, Any]:
        from tonari.selection.thresholds import tune_rejection

        return tune_rejection(model, accuracy, too_far)


class KNeighborsClassifier(NearestMethods, DirectClassifier):
    """Classify each row by the votes of its k nearest training rows.

    Parameters
    ----------
    n_neighbors : int, default 5
        The number of seats, k.
    weights : str or callable, default "uniform"
        How a vote falls with distance: "uniform", "distance", "inverse_square", "softmax",
        "dudani", "rank", "optimal", "triangular", "epanechnikov", "biweight", "triweight", "cosine"
        or "gaussian". A callable maps an array of distances, one row per query, to weights.
    algorithm : {"auto", "ball_tree", "kd_tree", "brute"}, default "auto"
        A preference for the tree or the scan. It never changes an answer.
    leaf_size : int, default 30
        Accepted as in scikit-learn. Leaves are sized to the vector registers whatever it is.
    p : float, default 2
        The order of the Minkowski distance.
    metric : str or callable, default "minkowski"
        "euclidean", "manhattan", "chebyshev", "minkowski", "cosine", "correlation", "seuclidean",
        "mahalanobis", "haversine", "hamming", "jaccard", "nan_euclidean", "gower", "precomputed",
        another of SciPy's names, or a function of two rows.
    metric_params : dict, optional
        "w" for column weights; "V" or "VI" for seuclidean and mahalanobis; "packed" for bits from
        `numpy.packbits`; "missing" ("mean" or "skip") and "categorical" for gower.
    n_jobs : int, optional
        Threads. None uses every core.
    distance_ties : {"share", "all", "first"}, default "share"
        Rows tied for the last seat share what is left, all vote in full, or go in row order.
    vote_ties : {"nearest", "lowest", "random", "reject"}, default "nearest"
        A tied vote goes to the class with the nearest voter, the lowest label, a random one of
        them, or none.
    random_state : int or generator, optional
        Fixes `vote_ties="random"`.
    min_confidence, min_margin, max_distance : float, optional
        Reject a row whose winner has a smaller vote share, whose margin over the nearest rival
        class is smaller, or whose nearest training row is farther.
    reject_label : object, default None
        What `predict` gives for a rejected row. It may not be one of the classes.
    weight_params : dict, optional
        "temperature" for softmax, 0.07 by default.
    scale : {None, "standard", "range", "robust"}, default None
        Put columns on one scale, learned from the training rows.
    class_weight : dict or "balanced", optional
        Multiplies each class's votes.
    cost : array of shape (n_classes, n_classes), optional
        `cost[i][j]` is the cost of predicting class j for class i. `predict` minimises it.
    reduce : method or list of methods from `tonari.prototypes`, optional
        Shrinks or cleans the training rows, after scaling. A row that replaces others carries
        their weight, so k still counts training rows.
    device : str, optional
        A PyTorch device, such as "cuda", to screen Euclidean or cosine distances on.

    Attributes
    ----------
    classes_, n_features_in_, feature_names_in_, n_samples_fit_, effective_metric_, outputs_2d_
        As in scikit-learn.
    sample_indices_, reduction_
        None without `reduce`. With it, `kneighbors` numbers the kept rows: `sample_indices_` gives
        each one's position in X, or -1 for an average. `reduction_` has `conflicts`, `spared` and,
        after `n_prototypes="auto"`, `n_prototypes` and the validation curve `cv_results`.

    Examples
    --------
    >>> model = KNeighborsClassifier(n_neighbors=3).fit([[0], [1], [2], [9]], list("aabb"))
    >>> model.predict([[0.8]]).tolist()
    ['a']
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Any = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        distance_ties: str = "share",
        vote_ties: str = "nearest",
        random_state: Any = None,
        min_confidence: float | None = None,
        min_margin: float | None = None,
        max_distance: float | None = None,
        reject_label: Any = None,
        weight_params: dict[str, float] | None = None,
        scale: str | None = None,
        class_weight: Any = None,
        cost: Any = None,
        reduce: Any = None,
        device: Any = None,
    ) -> None:
        self._keep(locals())

    def _settings(self) -> Settings:
        whole_number("leaf_size", vars(self)["leaf_size"])
        return super()._settings()
