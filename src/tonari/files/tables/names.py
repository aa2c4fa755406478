"""Column names: making them unique, and finding the one that a user or a model means."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from tonari.files.tables.messages import TableError, listing, quote

_WORD_BREAK = re.compile(r"(?<=[^\W_])[\s_.-]+(?=[^\W_])")


def fold(name: str) -> str:
    """What stays of a name when case, width and the breaks between its words do not count."""
    return _WORD_BREAK.sub("", unicodedata.normalize("NFKC", name).strip().casefold())


def position_name(index: int) -> str:
    """The name of a column that has none."""
    return f"column_{index + 1}"


def unique_names(names: Iterable[str]) -> list[str]:
    """Blank names replaced by position, and repeats numbered: x, x_2, x_3.

    Polars takes the names "*" and "^...$" for patterns, so those get an underscore.
    """
    filled = [name or position_name(index) for index, name in enumerate(names)]
    filled = [n + "_" if n == "*" or (n[0], n[-1]) == ("^", "$") else n for n in filled]
    taken = set(filled)
    uses: Counter[str] = Counter()
    unique = []
    for name in filled:
        uses[name] += 1
        if uses[name] > 1:
            while f"{name}_{uses[name]}" in taken:
                uses[name] += 1
            name = f"{name}_{uses[name]}"
            taken.add(name)
        unique.append(name)
    return unique


def match_names(wanted: Iterable[str], names: Sequence[str]) -> dict[str, str]:
    """For each wanted name that is there, its spelling in `names`.

    An exact match wins. Otherwise a match of folded names counts, if it is the only one.
    """
    wanted, present = list(dict.fromkeys(wanted)), set(names)
    found = {name: name for name in wanted if name in present}
    if len(found) < len(wanted):
        asked = _by_fold(name for name in wanted if name not in found)
        offered = _by_fold(name for name in names if name not in found)
        found |= {asked[key]: offered[key] for key in asked.keys() & offered.keys()}
    return found


def _by_fold(names: Iterable[str]) -> dict[str, str]:
    pairs = [(fold(name), name) for name in names]
    uses = Counter(key for key, _ in pairs)
    return {key: name for key, name in pairs if uses[key] == 1}


def columns_there(names: Sequence[str]) -> str:
    """What to say after a column was not found."""
    garbled = "" if all(map(str.isascii, names)) else " If that looks garbled, give --encoding."
    return f"The columns are {listing(names, most=30)}.{garbled}"


def is_position(column: str) -> bool:
    """Whether a user's word for a column could be a position."""
    return column in ("first", "last") or (column.isdecimal() and len(column) < 10)


def find_columns(wanted: Sequence[str], names: Sequence[str], named: bool, flag: str) -> list[str]:
    """The columns that the values of an option mean: by name, or failing that by position."""
    found = match_names(wanted, names)
    for column in wanted:
        if column in found:
            continue
        if is_position(column):
            position = int({"first": 1, "last": len(names)}.get(column, column))
            if 1 <= position <= len(names):
                found[column] = names[position - 1]
                continue
        advice = (
            columns_there(names)
            if named
            else f"No header was found, so give a position from 1 to {len(names)} or 'last', "
            "or name the header with --header-row."
        )
        raise TableError(f"{flag}: there is no column {quote(column)}. {advice}")
    return [found[column] for column in wanted]
