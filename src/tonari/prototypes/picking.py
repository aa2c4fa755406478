"""Methods that keep some of the rows as they are: editing and condensing."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from tonari.model import Model
from tonari.prototypes.base import Reducer
from tonari.prototypes.containers import some_rows
from tonari.reduction.outcome import Reduction


class _Picker(Reducer):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _adopt(self, model: Model, result: Reduction) -> None:
        self.sample_indices_ = result.sources

    def _resampled(self, X: Any, y: Any) -> tuple[Any, Any]:
        return some_rows(X, self.sample_indices_), some_rows(y, self.sample_indices_)


class _Editor(_Picker):
    def _adopt(self, model: Model, result: Reduction) -> None:
        super()._adopt(model, result)
        self.spared_classes_ = list(result.findings.spared)


class _Condenser(_Picker):
    def _adopt(self, model: Model, result: Reduction) -> None:
        super()._adopt(model, result)
        self.conflicts_ = result.findings.conflicts


@dataclass(eq=False, repr=False)
class WilsonEditing(_Editor):
    """Drop each row that its k nearest other rows would give another label.

    Parameters
    ----------
    n_neighbors : int, default 3
    repeat : bool, default False
        Edit what is left again, until nothing more is dropped.
    {shared}

    Attributes
    ----------
    sample_indices_ : ndarray of shape (n_kept,)
        The positions of the kept rows, ascending.
    stand_ins_ : ndarray of shape (n_rows,)
        Each row's position among the kept ones, or -1 if it was dropped.
    sample_weight_ : ndarray of shape (n_kept,)
    spared_classes_ : list
        Classes that would have lost their last rows, which were kept with a `ReductionWarning`.

    Examples
    --------
    >>> rows = [[0], [1], [2], [3], [4], [20], [21], [22]]
    >>> WilsonEditing().fit(rows, list("aabaabbb")).sample_indices_.tolist()
    [0, 1, 3, 4, 5, 6, 7]
    """

    _method = "wilson"

    n_neighbors: int = 3
    _: KW_ONLY
    repeat: bool = False


@dataclass(eq=False, repr=False)
class TomekLinks(_Editor):
    """Drop pairs of rows that have different labels and are each other's nearest.

    A row stays if one of its own class is tied for nearest.

    Parameters
    ----------
    remove : {"both", "larger"}, default "both"
        Drop both rows of a link, or only the one whose class is the larger.
    {shared}

    Attributes
    ----------
    sample_indices_, stand_ins_, sample_weight_, spared_classes_
        As in `WilsonEditing`.
    """

    _method = "tomek"

    _: KW_ONLY
    remove: str = "both"


@dataclass(eq=False, repr=False)
class Multiedit(_Editor):
    """Devijver and Kittler's editing: random parts judge each other until they agree.

    It leaves clean clusters and drops much, so it suits many rows in few columns.

    Parameters
    ----------
    n_splits : int, default 3
        The number of parts, at least 3. Each is classified by 1-NN on the next.
    patience : int, default 3
        Stop after this many deals in a row that drop nothing.
    random_state : int or generator, optional
    {shared}

    Attributes
    ----------
    sample_indices_, stand_ins_, sample_weight_, spared_classes_
        As in `WilsonEditing`.
    """

    _method = "multiedit"

    n_splits: int = 3
    _: KW_ONLY
    patience: int = 3
    random_state: Any = None


@dataclass(eq=False, repr=False)
class HartCondensing(_Condenser):
    """Hart's condensing: visit the rows in turn, and keep each that the kept ones get wrong.

    1-NN on the kept rows classifies every row but the `conflicts_` correctly, and without a tie.

    Parameters
    ----------
    shuffle : bool, default True
        Visit the rows in a random order, and not as given.
    random_state : int or generator, optional
    {shared}

    Attributes
    ----------
    sample_indices_ : ndarray of shape (n_kept,)
        The positions of the kept rows, ascending.
    stand_ins_ : ndarray of shape (n_rows,)
        For each row, the position among the kept ones of the row that stands for it, or -1.
    sample_weight_ : ndarray of shape (n_kept,)
        The weight of the rows that each kept one stands for.
    conflicts_ : ndarray
        The positions of rows that equal a row with another label. Any raise a `ReductionWarning`.

    Examples
    --------
    >>> HartCondensing(shuffle=False).fit([[0], [1], [8], [9]], list("aabb")).sample_indices_
    array([0, 2])
    """

    _method = "hart"

    _: KW_ONLY
    shuffle: bool = True
    random_state: Any = None


@dataclass(eq=False, repr=False)
class FastCondensing(_Condenser):
    """Angiulli's condensing (FCNN1), which makes Hart's promise without chance.

    It starts from the row nearest to each class's mean. In each round, every kept row adds the
    nearest of the rows that it gets wrong.

    Parameters
    ----------
    {shared}

    Attributes
    ----------
    sample_indices_, stand_ins_, sample_weight_, conflicts_
        As in `HartCondensing`.
    """

    _method = "fast"
