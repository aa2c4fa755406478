"""Column names and categories: what turns a table into the same matrix every time."""

import sys
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tonari.columns.matrices import as_array, as_csr, check_shape, dense_floats, is_sparse
from tonari.runtime.arrays import Array, Floats, Matrix
from tonari.runtime.lazy import cached_property

UNSEEN_CATEGORY = -1.0


class _Column(NamedTuple):
    numbers: Callable[[], Floats | None]  # None if the column holds text.
    cells: Callable[[], list[Any]]
    categorical: bool = False  # By its type, whatever its cells hold.


class _Table(NamedTuple):
    names: tuple[str, ...] | None
    shape: tuple[int, ...]
    matrix: Matrix | None  # Present when every column is plainly numeric.
    column: Callable[[int], _Column]


def is_missing(cell: Any) -> bool:
    return cell is None or type(cell).__name__ == "NAType" or bool(cell != cell)


def _array_column(cells: Array) -> _Column:
    def numbers() -> Floats | None:
        known: Any = cells
        if cells.dtype == object:
            if any(issubclass(kind, list | tuple | np.ndarray) for kind in set(map(type, cells))):
                raise TypeError("its cells are sequences; give each value a column of its own")
            known = [np.nan if is_missing(cell) else cell for cell in cells]
        try:
            return np.asarray(known, np.float64)
        except ValueError:
            return None

    return _Column(numbers, cells.tolist)


def _category_column(series: Any) -> _Column:
    """Where categories cannot be used, those that are numbers serve as numbers."""

    def numbers() -> Floats | None:
        cells = series.to_list()
        if any(isinstance(cell, str) for cell in cells):
            return None
        return _array_column(np.fromiter(cells, object)).numbers()

    return _Column(numbers, series.to_list, categorical=series.null_count() < len(series))


def _read_array(X: Any) -> _Table:
    sparse = is_sparse(X)
    array = X if sparse else as_array(X)
    check_shape(array)
    if array.dtype.kind in "mMV":
        raise ValueError(f"X holds {array.dtype} values; convert them to numbers first.")
    matrix = as_csr(array) if sparse else array if array.dtype.kind in "biuf" else None

    def column(j: int) -> _Column:
        return _array_column(dense_floats(as_csr(array)[:, [j]])[:, 0] if sparse else array[:, j])

    return _Table(None, array.shape, matrix, column)


def _read_frame(frame: Any) -> _Table:
    import narwhals as nw

    names, kinds = zip(*frame.schema.items(), strict=True) if frame.columns else ((), ())
    check_shape(np.broadcast_to(0.0, frame.shape))

    def column(j: int) -> _Column:
        series, kind = frame[:, j], kinds[j]
        if kind.is_numeric() or kind == nw.Boolean:
            plain = kind not in (nw.Boolean, nw.Decimal) or not series.null_count()
            return _array_column(series.to_numpy() if plain else np.array(series.to_list(), object))
        if kind in (nw.Object, nw.Unknown):
            return _array_column(np.fromiter(series.to_list(), object))
        if kind in (nw.String, nw.Categorical, nw.Enum):
            return _category_column(series)
        raise ValueError(f"Column {names[j]!r} holds {kind} values; convert them to numbers first.")

    matrix = frame.to_numpy() if all(kind.is_numeric() for kind in set(kinds)) else None
    numeric = matrix is not None and matrix.dtype.kind in "biuf"
    named = all(isinstance(name, str) for name in names)
    return _Table(names if named else None, frame.shape, matrix if numeric else None, column)


def _read(X: Any) -> _Table:
    arrow = sys.modules.get("pyarrow")
    if arrow is not None and isinstance(X, arrow.RecordBatch):  # Narwhals takes only tables.
        X = arrow.table(X)
    if hasattr(X, "columns"):
        import narwhals as nw

        frame = nw.from_native(X, eager_only=True, pass_through=True)
        if isinstance(frame, nw.DataFrame):
            return _read_frame(frame)
    return _read_array(X)


def _category_name(cell: Any) -> str:
    """A missing cell turns a column of integers into floats; 1 and 1.0 are one category."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _category_codes(cells: list[Any], known: list[str], learn: bool) -> Floats:
    names = {cell: _category_name(cell) for cell in set(cells) if not is_missing(cell)}
    if learn:
        known.extend(sorted(set(names.values()).difference(known)))
    position = {name: float(code) for code, name in enumerate(known)}
    codes = {cell: position.get(name, UNSEEN_CATEGORY) for cell, name in names.items()}
    return np.array(list(map(codes.get, cells)), np.float64)  # A missing cell's None becomes NaN.


def _empty_columns(matrix: Matrix, among: frozenset[int]) -> frozenset[int]:
    if is_sparse(matrix):
        return frozenset()
    return frozenset(j for j in among if np.isnan(matrix[0, j]) and np.isnan(matrix[:, j]).all())


@dataclass(frozen=True)
class Schema:
    """The columns of the training rows. A text column is stored as positions in its categories."""

    width: int
    names: tuple[str, ...] | None = None
    categories: dict[int, tuple[str, ...]] = field(default_factory=dict)
    # Where text is allowed, the columns without a cell so far, which may yet prove to hold text.
    empty: frozenset[int] = field(default=frozenset(), compare=False)

    def describe(self, column: int) -> str:
        return repr(self.names[column]) if self.names else str(column)

    @classmethod
    def learn(cls, X: Any, allow_text: bool) -> tuple["Schema", Matrix]:
        """The schema of training rows, and those rows as numbers."""
        table = _read(X)
        width = table.shape[1]
        undecided = frozenset(range(width) if allow_text else ())
        return cls(width, table.names, {}, undecided)._convert(table, learn=True)

    def extend(self, X: Any) -> tuple["Schema", Matrix]:
        """Like `learn`, for further rows: new categories follow the known ones."""
        return self._convert(_read(X), learn=True)

    def encode(self, X: Any) -> Matrix:
        """Queries as numbers. The result may share memory with X."""
        plain = type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "biuf"
        if plain and X.shape[1] == self.width and len(X) and not self.categories:
            return X
        return self._convert(_read(X), learn=False)[1]

    def by_name(self, rows: Matrix) -> Matrix:
        """Encoded rows with a hash of each category's name for its position, which may vary."""
        if not self.categories:
            return rows
        named = np.array(rows, np.float64)
        for j, hashes in self._hashes.items():
            known = named[:, j] >= 0
            named[known, j] = hashes[named[known, j].astype(np.int64)]
        return named

    @cached_property
    def _hashes(self) -> dict[int, Array]:
        return {
            j: np.array([zlib.crc32(name.encode(errors="replace")) for name in names])
            for j, names in self.categories.items()
        }

    def _check(self, table: _Table) -> None:
        if table.shape[1] != self.width:
            raise ValueError(
                f"X has {table.shape[1]} features, but the model is expecting {self.width} "
                "features as input."
            )
        if self.names and table.names and table.names != self.names:
            given, wanted = next(
                p for p in zip(table.names, self.names, strict=True) if p[0] != p[1]
            )
            raise ValueError(f"X has column {given!r} where the training rows had {wanted!r}.")

    def _numbers(self, column: _Column, j: int) -> Floats | None:
        """A column's values; None if it is one of categories."""
        if j in self.categories or (j in self.empty and column.categorical):
            return None
        try:
            values = column.numbers()
        except TypeError as error:
            message = f"Column {self.describe(j)} holds neither numbers nor text: {error}."
            raise TypeError(message) from None
        if values is None and j not in self.empty:
            raise ValueError(
                f"Column {self.describe(j)} holds text where numbers are needed. To classify by "
                "categories too, fit on them with metric='gower'."
            )
        return values

    def _convert(self, table: _Table, learn: bool) -> tuple["Schema", Matrix]:
        self._check(table)
        matrix, categories = table.matrix, {}
        if matrix is None or self.categories:
            matrix = np.empty(table.shape, order="F")
            for j in range(self.width):
                column = table.column(j)
                if (values := self._numbers(column, j)) is None:
                    known = list(self.categories.get(j, ()))
                    values = _category_codes(column.cells(), known, learn)
                    categories[j] = tuple(known)
                matrix[:, j] = values
        empty = _empty_columns(matrix, self.empty) if learn else self.empty
        return Schema(self.width, self.names, categories, empty), matrix
