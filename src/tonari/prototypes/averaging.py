"""Methods that replace the rows of each class by a few new points."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from tonari.model import Model
from tonari.prototypes.base import Reducer
from tonari.prototypes.containers import new_rows, some_rows
from tonari.reduction.outcome import Reduction


class _Averager(Reducer):
    n_prototypes: Any

    def _adopt(self, model: Model, result: Reduction) -> None:
        tags, findings = result.corpus.tags, result.findings
        self.prototypes_, self.prototype_labels_ = result.corpus.rows, model.classes[tags]
        self.n_prototypes_ = findings.n_prototypes or self.n_prototypes
        if findings.cv_results is not None:
            self.cv_results_ = findings.cv_results
        examples = np.empty(len(model.classes), np.int64)
        examples[model.corpus.tags] = np.arange(len(model.corpus))
        self._label_rows = examples[tags]  # Labels taken from y keep its type.

    def _resampled(self, X: Any, y: Any) -> tuple[Any, Any]:
        return new_rows(self.prototypes_, X), some_rows(y, self._label_rows, renumber=True)


@dataclass(eq=False, repr=False)
class KMeansPrototypes(_Averager):
    """Replace each class by its k-means centres.

    It takes dense rows under euclidean, seuclidean, mahalanobis, cosine or correlation distance.

    Parameters
    ----------
    n_prototypes : int, dict, list or "auto", default 4
        Centres for every class, or for each by label or in the order of `classes_`. A class with
        fewer distinct rows keeps those. "auto" takes the least of the `candidates` whose
        cross-validated 1-NN accuracy is within one standard error of the best.
    n_init : int, default 10
        Restarts in each class. The one of least inertia is kept.
    candidates : list of int, optional
        For "auto". By default 1, 2, 4 and so on to 64, or to half of the largest class.
    cv : int, default 5
        The number of folds for "auto".
    random_state : int or generator, optional
        Fixes the result, whatever the number of threads. If None in a classifier, its own is used.
    {shared}

    Attributes
    ----------
    prototypes_ : ndarray of shape (n_kept, n_columns)
        In the original units, class after class.
    prototype_labels_ : ndarray of shape (n_kept,)
    stand_ins_ : ndarray of shape (n_rows,)
        The prototype that replaced each row, for drawing one over the other; -1 for weight 0.
    sample_weight_ : ndarray of shape (n_kept,)
        The weight of the rows that each prototype replaced.
    n_prototypes_
        The count that "auto" chose, or else `n_prototypes`.
    cv_results_ : dict, only after "auto"
        The validation curve, with the keys of `GridSearchCV`: "param_n_prototypes",
        "mean_test_score", "std_test_score" and so on.

    Examples
    --------
    >>> rows, labels = KMeansPrototypes(1).fit_resample([[0], [2], [8], [10]], list("aabb"))
    >>> rows.tolist(), labels.tolist()
    ([[1.0], [9.0]], ['a', 'b'])
    """

    _method = "kmeans"

    n_prototypes: Any = 4
    _: KW_ONLY
    n_init: int = 10
    candidates: Any = None
    cv: int = 5
    random_state: Any = None


@dataclass(eq=False, repr=False)
class LVQ(_Averager):
    """Learning vector quantisation: k-means centres, moved so that they separate the classes.

    1-NN on the result never gets more training rows wrong than on the centres that it started from.

    Parameters
    ----------
    n_prototypes, n_init, candidates, cv, random_state
        As in `KMeansPrototypes`.
    variant : {"glvq", "lvq1", "olvq1", "lvq2.1", "lvq3"}, default "glvq"
    n_epochs : int, default 30
        Passes over the rows.
    learning_rate : float, optional
        The share of its way to a row that a prototype moves at first. It falls to 0, and is
        halved after a pass that does harm. By default
        0.4 for glvq, 0.3 for olvq1 and 0.03 for the others.
    window : float, default 0.3
        The relative width of the band around a border in which lvq2.1 and lvq3 learn.
    epsilon : float, default 0.1
        In lvq3, the part of the rate that applies when the two nearest are both right.
    {shared}

    Attributes
    ----------
    prototypes_, prototype_labels_, stand_ins_, sample_weight_, n_prototypes_, cv_results_
        As in `KMeansPrototypes`. A row's stand-in is the nearest prototype of its class.
    """

    _method = "lvq"

    n_prototypes: Any = 4
    variant: str = "glvq"
    _: KW_ONLY
    n_epochs: int = 30
    learning_rate: float | None = None
    window: float = 0.3
    epsilon: float = 0.1
    n_init: int = 10
    candidates: Any = None
    cv: int = 5
    random_state: Any = None
