"""Labels: their order, and spellings that may or may not mean the same class."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal

import polars as pl

from tonari.files.tables.limits import MAX_CLASSES
from tonari.files.tables.messages import Decision, TableError, listing, quote

_NUMBER = re.compile(r"[-+]?(?:[0-9]+[.,]?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?")
# Comparing spellings in Python is worth its time for categories, not for thousands of codes.
_MOST_COMPARED = 2000


def _number(label: str) -> Decimal | None:
    return Decimal(label.replace(",", ".")) if _NUMBER.fullmatch(label) else None


def class_order(labels: Iterable[str]) -> tuple[str, ...]:
    """The distinct labels, sorted as numbers if they all are numbers and as text otherwise."""
    classes = sorted(set(labels))
    values = {label: value for label in classes if (value := _number(label)) is not None}
    return tuple(
        sorted(classes, key=values.__getitem__) if len(values) == len(classes) else classes
    )


def find_classes(labels: pl.Series) -> tuple[str, ...]:
    """The classes of a training table's labels. Refuses a column that cannot be one of classes."""
    distinct = labels.unique()
    name = quote(labels.name)
    if len(distinct) > MAX_CLASSES:
        raise TableError(
            f"Column {name} has {len(distinct):,} different labels; the limit is "
            f"{MAX_CLASSES:,} classes. Is it the right --target?"
        )
    classes = class_order(distinct)
    if len(classes) > 20 and len(classes) * 2 > len(labels):
        values = [_number(label) for label in classes]
        if None not in values and any(value != value.to_integral() for value in values if value):
            raise TableError(
                f"Column {name} holds measurements ({len(classes):,} different numbers in "
                f"{len(labels):,} rows), not classes. Is it the right --target?"
            )
    return classes


def _spelling(word: str) -> Decimal | str:
    """What 1 shares with 1.0, and TRUE with true."""
    value = _number(word)
    return unicodedata.normalize("NFKC", word).casefold() if value is None else value


def look_alikes(name: str, words: Sequence[str]) -> list[Decision]:
    """A note on values that differ only in case, width or a final full stop. They stay apart."""
    alike = defaultdict(list)
    for word in sorted(words) if len(words) <= _MOST_COMPARED else ():
        alike[_spelling(word.removesuffix("."))].append(word)
    groups = [group for group in alike.values() if len(group) > 1]
    if not groups:
        return []
    message = f"In {quote(name)}, {listing(groups[0])} look alike but count as different values."
    return [Decision("look-alike", message, (name,), len(groups))]


def respell(labels: pl.Series, classes: Sequence[str]) -> tuple[pl.Series, list[Decision]]:
    """Test labels spelled as the training classes, where another program wrote 1 as 1.0.

    Refuses labels that share nothing with the classes, since every answer would count as wrong.
    """
    known, own = set(classes), class_order(labels.unique())
    by_spelling = defaultdict(list)
    for label in classes:
        by_spelling[_spelling(label)].append(label)
    changes = {
        label: matches[0]
        for label in own
        if label not in known and len(matches := by_spelling[_spelling(label)]) == 1
    }
    if not changes:
        if known.isdisjoint(own):
            raise TableError(
                f"Its labels ({listing(own)}) share nothing with the training labels "
                f"({listing(classes)}), so no accuracy can be measured. Spell them alike."
            )
        return labels, []
    old, new = next(iter(changes.items()))
    message = f"Read labels such as {quote(old)} as the training class {quote(new)}."
    return labels.replace(changes), [Decision("label-spelling", message, (labels.name,))]
