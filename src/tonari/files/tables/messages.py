"""What the user is told: the error, the record of a decision, and how cells are quoted in both."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


class TableError(ValueError):
    """A table cannot be read or written. The message names the cause and what settles it."""


@dataclass(frozen=True)
class Decision:
    """One thing that was decided about a file without being asked for.

    `message` is a sentence to print as plain text. `columns` are all the columns concerned, and
    `count` is the number of rows or cells concerned, or 0. `kind` is one of:

    - the file: "encoding", "delimiter", "decimal", "sheet", "no-header", "by-position", "weights"
    - rows skipped: "title", "units", "footer", "unlabelled"
    - columns left out: "counter", "id", "text", "date", "constant", "empty"
    - cells: "category", "code", "mixed", "unit", "missing", "look-alike", "label-spelling"
    - what NA means among labels or categories: "marker-missing", "marker-kept"
    """

    kind: str
    message: str
    columns: tuple[str, ...] = ()
    count: int = 0

    def to_dict(self) -> dict[str, Any]:
        """The decision in JSON's types."""
        return {**vars(self), "columns": list(self.columns)}


def quote(text: str) -> str:
    """A cell or name, cut short and with its control characters made harmless to a terminal."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def listing(texts: Sequence[str], most: int = 6) -> str:
    """The first few of `texts`, quoted, and how many more there are."""
    shown = ", ".join(map(quote, texts[:most]))
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
