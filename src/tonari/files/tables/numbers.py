"""Numbers as people write them: 1.5, 1,5, 1 234,50 €, (12), 5 %, TRUE.

All the text columns of a table are read as one long series, and whatever is not a plain number
is parsed once per distinct text. So the cost follows the number of cells, not of columns.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tonari.files.tables.cells import MARKERS, PADDING, as_text
from tonari.files.tables.grid import Dialect
from tonari.files.tables.limits import MAX_MAGNITUDE
from tonari.files.tables.messages import TableError, quote

_CURRENCY = r"\p{Sc}"
_SHAPE = (
    rf"^(?<open>\()?(?<sign>[-+])?(?:(?<currency>{_CURRENCY}) ?(?<late_sign>-)?)?"
    r"(?<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?(?:[eE][-+]?[0-9]+)?)"
    rf"(?<unit> ?(?:[%‰]|{_CURRENCY}|°[CF]?|[a-zµ]{{1,3}})| \p{{L}}[\p{{L}}/²³]{{0,5}})?"
    r"(?<close>\))?$"
)
_GRAMMAR = {
    mark: rf"^(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{group}' ][0-9]{{3}})+)"
    rf"(?:[{mark}][0-9]*)?(?:[eE][-+]?[0-9]+)?$"
    for mark, group in (".,", ",.")
}
# Meant as numbers, but with no one value: <0.5, ~3, 12-.
_INEXACT = r"^(?:[<>≤≥~]=? ?-?[0-9][0-9.,]*|[0-9][0-9.,]*-)$"
_PLAIN_SIGNS = dict(
    zip("０１２３４５６７８９．，－＋％−’\xa0\u202f\u2009", "0123456789.,-+%-'   ", strict=True)
)
_NO_CELLS = np.empty(0, dtype=np.intp)


class Flaws(NamedTuple):
    """The cells of one column that are neither numbers nor missing, by index."""

    words: NDArray[np.intp] = _NO_CELLS
    # How many of those are nearly numbers: inexact, or written with the other decimal mark.
    near: int = 0
    # Cells such as 1,234 in a file that does not show its decimal mark.
    ambiguous: NDArray[np.intp] = _NO_CELLS


class Summary(NamedTuple):
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    gaps: NDArray[np.intp]


@dataclass
class Numbers:
    """A table's cells read as numbers.

    `values` has one row per column, with NaN for cells that are missing or flawed. The
    dictionaries, keyed by column name, hold only the columns that have something to say.
    """

    names: list[str]
    values: NDArray[np.float64]
    decimal: str
    flaws: dict[str, Flaws] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    markers: dict[str, set[str]] = field(default_factory=dict)

    @cached_property
    def summary(self) -> Summary:
        """Each column's least and greatest number, NaN if it has none, and its count of NaNs."""
        low = self.values.min(axis=1, initial=np.inf)
        high = np.fmax.reduce(self.values, axis=1, initial=np.nan)
        gaps = np.zeros(len(low), dtype=np.intp)
        for place in np.flatnonzero(np.isnan(low)):
            low[place] = np.fmin.reduce(self.values[place])
            gaps[place] = np.count_nonzero(np.isnan(self.values[place]))
        return Summary(low, high, gaps)


def decimal_mark(cells: pl.Series) -> str | None:
    """The mark that most cells prove, or None: 1,5 and 1.234,5 prove a comma; 1,234 nothing."""
    digits = cells.str.extract(_SHAPE, 5).drop_nulls()
    point, comma = (digits.str.contains(_GRAMMAR[mark]) for mark in ".,")
    points, commas = (point & ~comma).sum(), (comma & ~point).sum()
    return None if points == commas == 0 else "," if commas > points else "."


def read_numbers(
    cells: pl.DataFrame,
    dialect: Dialect,
    missing: Collection[str],
    units: dict[str, str] | None = None,
) -> Numbers:
    """Read every column as numbers. `units` are those expected; None finds them in the cells."""
    names = cells.columns
    is_text = np.array([not (t.is_numeric() or t == pl.Boolean) for t in cells.dtypes], dtype=bool)
    numbers = Numbers(names, np.empty((len(names), cells.height)), dialect.decimal or ".")
    if not is_text.all():
        typed = cells[:, np.flatnonzero(~is_text).tolist()] if is_text.any() else cells
        if any(dtype != pl.Float64 for dtype in typed.dtypes):
            typed = typed.cast(pl.Float64)
        if is_text.any():
            numbers.values[~is_text] = typed.to_numpy(order="fortran").T
        else:
            numbers.values = typed.to_numpy(order="fortran", writable=True).T
    if is_text.any() and cells.height:
        _read_text(numbers, cells, np.flatnonzero(is_text), dialect, missing, units)
    for name, unit in (units or {}).items():
        if unit == "%" and name not in numbers.units:
            # 0.12 may be 12% or 0.12%, so a column of percentages must show its sign.
            bare = np.flatnonzero(~np.isnan(numbers.values[names.index(name)]))
            numbers.units[name] = unit
            numbers.flaws.setdefault(name, Flaws(bare))
    codes = pl.Series([marker.replace(",", ".") for marker in missing], dtype=pl.String)
    for marker in codes.cast(pl.Float64, strict=False).drop_nulls().drop_nans():  # Such as -999.
        numbers.values[numbers.values == marker] = np.nan
    return numbers


def _read_text(
    numbers: Numbers,
    cells: pl.DataFrame,
    columns: NDArray[np.intp],
    dialect: Dialect,
    missing: Collection[str],
    units: dict[str, str] | None,
) -> None:
    height, series = cells.height, cells.get_columns()
    text = pl.concat([as_text(series[index]) for index in columns]).str.strip_chars(PADDING)
    mark = dialect.decimal or decimal_mark(text.filter(text.str.contains("[.,]")).unique())
    numbers.decimal = mark or "."
    # Where commas may be decimal marks, 1.234 may be a thousand and more: it needs a closer look.
    wary = mark == "," or (mark is None and dialect.delimiter == ";")
    plain = text.str.replace(".", "x", literal=True) if wary else text
    plain = plain.str.replace(",", ".", literal=True) if mark == "," else plain
    quick = plain.cast(pl.Float64, strict=False)
    values = quick.to_numpy(writable=True)

    odd = (quick.is_null() & (text != "")).arg_true().to_numpy().astype(np.intp)
    if odd.size:
        odd_text = text.gather(odd)
        distinct = odd_text.unique()
        codes = odd_text.cast(pl.Enum(distinct)).to_physical().to_numpy()
        parsed = _parse(distinct, mark, wary, missing)
        values[odd] = parsed.value[codes]
        edges = np.searchsorted(odd, np.arange(len(columns) + 1) * height)
        for place in np.flatnonzero(np.diff(edges)):
            part = slice(edges[place], edges[place + 1])
            column = values[place * height : (place + 1) * height]
            name = numbers.names[columns[place]]
            unit = None if units is None else units.get(name, "")
            _judge(numbers, name, column, odd[part] - place * height, codes[part], parsed, unit)
    numbers.values[columns] = values.reshape(len(columns), height)


class _Parsed(NamedTuple):
    """Facts about each distinct text. `unit` indexes `unit_names`, whose first entry is ""."""

    text: list[str]
    value: NDArray[np.float64]
    unit: NDArray[np.intp]
    unit_names: list[str]
    missing: NDArray[np.bool_]
    near: NDArray[np.bool_]
    ambiguous: NDArray[np.bool_]


def _parse(distinct: pl.Series, mark: str | None, wary: bool, missing: Collection[str]) -> _Parsed:
    own, other = ",." if mark == "," else ".,"
    text, digits = pl.col("text"), pl.col("digits")
    fits, fits_other = (digits.str.contains(_GRAMMAR[m]).fill_null(False) for m in (own, other))
    size = digits.str.replace_all(f"[{other}' ]", "").str.replace(",", ".", literal=True)
    negative = (pl.col("sign").eq_missing("-") | pl.col("late_sign").is_not_null()) | pl.col(
        "open"
    ).is_not_null()
    is_missing = text.is_in([*MARKERS, *missing])
    is_number = fits & (pl.col("open").is_null() == pl.col("close").is_null()) & ~is_missing
    facts = (
        distinct.to_frame("text")
        .with_columns(shape=text.str.replace_many(_PLAIN_SIGNS).str.extract_groups(_SHAPE))
        .unnest("shape")
        .select(
            value=pl.when(is_number)
            .then(size.cast(pl.Float64, strict=False) * (1 - 2 * negative.cast(pl.Int8)))
            .when(text.str.contains("(?i)^(?:true|false)$") & ~is_missing)
            .then(text.str.len_bytes() == len("true")),
            unit=pl.when(is_number)
            .then(pl.concat_str("currency", "unit", ignore_nulls=True).str.strip_chars())
            .otherwise(pl.lit("")),
            missing=is_missing,
            near=(fits_other & ~fits) | text.str.contains(_INEXACT),
            ambiguous=fits & fits_other & digits.str.contains("[.,]" if wary else ","),
        )
    )
    unit_names = sorted({"", *facts["unit"].unique()})
    return _Parsed(
        distinct.to_list(),
        facts["value"].to_numpy(),
        facts["unit"].cast(pl.Enum(unit_names)).to_physical().to_numpy().astype(np.intp),
        unit_names,
        facts["missing"].to_numpy(),
        facts["near"].to_numpy(),
        facts["ambiguous"].fill_null(False).to_numpy() & (mark is None),
    )


def _judge(
    numbers: Numbers,
    name: str,
    column: NDArray[np.float64],
    odd: NDArray[np.intp],
    codes: NDArray[np.intp],
    parsed: _Parsed,
    unit: str | None,
) -> None:
    """Record what one column's odd cells are. Numbers in another unit than its own are words."""
    is_missing, cell_units = parsed.missing[codes], parsed.unit[codes]
    if is_missing.any():
        numbers.markers[name] = {parsed.text[code] for code in np.unique(codes[is_missing])}
    words = odd[np.isnan(column[odd]) & ~is_missing]
    if cell_units.any():
        if unit is None:
            uses = np.bincount(cell_units[cell_units > 0])
            most = uses.max() * 2 > np.count_nonzero(~np.isnan(column))
            unit = parsed.unit_names[uses.argmax()] if most else ""
        own = cell_units == (parsed.unit_names.index(unit) if unit in parsed.unit_names else 0)
        foreign = odd[~own & (cell_units > 0)]
        if unit == "%":
            foreign = np.setdiff1d(np.flatnonzero(~np.isnan(column)), odd[own & (cell_units > 0)])
        column[foreign] = np.nan
        words = np.union1d(words, foreign)
        if unit:
            numbers.units[name] = unit
    ambiguous = odd[parsed.ambiguous[codes]]
    if words.size or ambiguous.size:
        numbers.flaws[name] = Flaws(words, int(parsed.near[codes].sum()), ambiguous)


def check_numbers(
    numbers: Numbers, used: Collection[str], cells: pl.DataFrame, rows: NDArray[np.int64], way: str
) -> None:
    """Refuse the first cell of the `used` columns that is no usable number.

    `way` completes the advice "Correct the cell, or ...".
    """

    def cell(name: str, index: int) -> str:
        text = as_text(cells[name].slice(int(index), 1))[0].strip(PADDING)
        return f"Row {rows[index]}, column {quote(name)}: {quote(text)}"

    for name, flaws in numbers.flaws.items():
        if name in used and flaws.words.size:
            unit = f" in {quote(numbers.units[name])}" if name in numbers.units else ""
            mark = f" with the decimal mark '{numbers.decimal}' (--decimal)" if flaws.near else ""
            more = f", nor are {flaws.words.size - 1:,} more cells" * (flaws.words.size > 1)
            raise TableError(
                f"{cell(name, flaws.words[0])} is not a number{unit}{mark}{more}. "
                f"Correct the cell, or {way}."
            )
        if name in used and flaws.ambiguous.size:
            raise TableError(
                f"{cell(name, flaws.ambiguous[0])} could have a decimal mark or a thousands "
                "separator. Give the file's decimal mark with --decimal . or --decimal ,"
            )
    low, high, _ = numbers.summary
    for place in np.flatnonzero((low < -MAX_MAGNITUDE) | (high > MAX_MAGNITUDE)):
        if numbers.names[place] in used:
            index = int(np.argmax(np.abs(numbers.values[place]) > MAX_MAGNITUDE))
            raise TableError(
                f"{cell(numbers.names[place], index)} is beyond ±{MAX_MAGNITUDE:g}, the limit for "
                "a distance. Correct the cell, or name it with --missing."
            )
