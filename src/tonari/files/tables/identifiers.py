"""Telling row counters and numeric ids from whole-number measurements.

A name is the best evidence, so a column with a name of its own goes only if that name suggests an
id or its values count the rows. Prices, years and pixels stay, however distinct or sorted.
"""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_A-Za-z]+|#")
_ID_WORDS = {"id", "ids", "uid", "uuid", "guid", "identifier"}
_ID_ENDINGS = (
    *(" no", " nr", " num", " number", " code", " key", " ref", " #", "nummer"),
    *("编号", "編號", "序号", "番号", "번호", "номер"),
)
_ID_NAMES = {
    *("#", "index", "idx", "row", "rownames", "rownum", "unnamed", "index level", "serial"),
    *("sno", "record", "case", "sample", "subject", "patient", "customer", "account", "phone"),
    *("userid", "rowid", "customerid", "patientid", "passengerid", "ticket", "invoice", "order"),
}
_PLACEHOLDER = re.compile(r"(?i)(?:v|x|a|f|col|column|var|field|feature|attr)?[ _]?\d+")

# Fewer values than this can be distinct, or consecutive, by chance.
_FEW_ROWS = 20


def named_as(name: str, kinds: set[str]) -> bool:
    """Whether a name begins or ends with one of these words."""
    words = _WORDS.findall(name)
    return any(word.lower() in kinds for word in words[:1] + words[-1:])


def named_as_id(name: str) -> bool:
    """Whether a name says outright that its values identify something: id, PassengerId, id_user."""
    return "id" in name.lower() and named_as(name, _ID_WORDS)


def identifier_kind(
    values: NDArray[np.float64], name: str | None, is_first: bool, labels: pl.Series
) -> str | None:
    """Whether a column of whole numbers is a "counter", an "id" or neither.

    `name` is the header cell, or None in a table without a header.
    """
    present = ~np.isnan(values)
    ordered = np.sort(values[present])
    count = len(ordered)
    distinct = 1 + np.count_nonzero(np.diff(ordered))
    if (ordered != np.floor(ordered)).any():
        return None
    nameless = not name or _PLACEHOLDER.fullmatch(name) is not None
    words = " ".join(_WORDS.findall(name or "")).lower()
    sure = not nameless and named_as_id(name or "")
    # A data frame's index is saved as a first column with a blank name.
    is_index = is_first and name == ""
    suggestive = words in _ID_NAMES or f" {words}".endswith(_ID_ENDINGS)
    hinted = sure or is_index or (suggestive and not nameless)

    if distinct == count == len(values) and ordered[-1] - ordered[0] == count - 1:
        # Years are consecutive too, but neither start at 1 nor run into the thousands.
        from_one = ordered[0] in (0, 1) and count >= (_FEW_ROWS // 2 if is_first else _FEW_ROWS)
        if hinted or from_one or count > 1000:
            return "counter"
    if sure:
        return "id" if distinct * 2 > count else None
    if distinct < 0.9 * count or ordered[0] < 0:
        return None
    if hinted:
        return "id" if count >= _FEW_ROWS or is_index else None
    if nameless and count >= _FEW_ROWS and _looks_issued(ordered, is_first):
        return "id" if _explained_by_class(values[present], labels.filter(present)) < 0.1 else None
    return None


def _looks_issued(ordered: NDArray[np.float64], is_first: bool) -> bool:
    """Long numbers that, unlike prices, are not round, and stand first or in a narrow band."""
    low, middle, high = np.quantile(ordered, [0.25, 0.5, 0.75])
    is_round = np.mean(ordered % 10 == 0) > 0.3
    return bool(ordered[0] >= 10_000 and not is_round and (is_first or high - low < middle / 10))


def _explained_by_class(values: NDArray[np.float64], labels: pl.Series) -> float:
    """The share of the variance of ranks that lies between classes, less what chance gives.

    With no name to go by, a column that says something about the label is worth keeping.
    """
    ranks = np.argsort(np.argsort(values)) - (len(values) - 1) / 2
    codes = labels.rank("dense").to_numpy() - 1
    sizes = np.bincount(codes)
    between = np.sum(np.bincount(codes, ranks) ** 2 / sizes)
    return float(between / np.sum(ranks**2) - (len(sizes) - 1) / (len(values) - 1))
