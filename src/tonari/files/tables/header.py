"""Which row is the header, and where the data begin, judged from a table's first rows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from tonari.files.tables.cells import MARKERS, PADDING
from tonari.files.tables.grid import Expected
from tonari.files.tables.limits import check_width
from tonari.files.tables.messages import Decision, TableError, counted
from tonari.files.tables.names import fold, unique_names
from tonari.files.tables.options import ReadOptions

Row = list[str]

# Loose on purpose: it tells data from names, whatever the decimal mark or unit.
NUMBER_LIKE = re.compile(
    r"[-+−(<>$€£¥]{0,3} ?[.,]?\d[\d.,'\s]*(?:[eE][-+]?\d+)?(?: ?[%$€£)]| \w{1,3})?"
)

# The sample ends at whichever comes first, but has at least _FEWEST_ROWS full rows.
_SAMPLE_ROWS, _SAMPLE_CELLS, _FEWEST_ROWS = 500, 20_000, 5
# Only so many columns at each side are examined: a header shows itself in far fewer.
_EDGE_COLUMNS = 40


class Header(NamedTuple):
    """The column names, as made unique and as written, and the index of the first data row."""

    names: list[str]
    written: list[str] | None
    start: int
    padding: int
    decisions: list[Decision]


def first_rows(rows: Iterable[Row], options: ReadOptions) -> list[Row]:
    """A sample from the top of a table, without padding around its cells."""
    sample: list[Row] = []
    cells = filled = 0
    for row in rows:
        check_width(len(row))
        sample.append([cell.strip(PADDING) for cell in row])
        if any(sample[-1]) and len(sample) > (options.header_row or 0):
            cells, filled = cells + len(row), filled + 1
        long_enough = filled >= _SAMPLE_ROWS or (filled > 1 and len(sample) > _SAMPLE_CELLS)
        if long_enough or (cells >= _SAMPLE_CELLS and filled >= _FEWEST_ROWS):
            break
    return sample


def usual_width(rows: Iterable[Row]) -> tuple[int, int]:
    """The commonest length of the rows that are not blank, and how many have it."""
    lengths = Counter(len(row) for row in rows if any(row))
    return max(lengths.items(), key=lambda item: (item[1], item[0]), default=(0, 0))


def row_with_names(sample: list[Row], expected: Expected) -> int | None:
    """The index of the row that holds the most expected names, if any does."""
    wanted = set(expected.names)
    if not wanted:
        return None
    folded = {fold(name) for name in wanted if not NUMBER_LIKE.fullmatch(name)}
    best, best_score = None, (0, 0)
    for index, row in enumerate(sample):
        words = [cell for cell in row if cell and not cell[0].isdigit()]
        hits = len(wanted.intersection(words)) or len(folded.intersection(map(fold, words)))
        # Names such as 0, 1, 2 or 2024 could be data, unless they are all there.
        hits = len(wanted) if len(wanted) > 1 and wanted.issubset(row) else hits
        # A title may mention a column too, but the header is the fuller row.
        score = (hits, len(set(row) - {""}))
        if hits and score > best_score:
            best, best_score = index, score
        if hits == len(wanted) and all(row[1:]) and len(row) >= usual_width(sample)[0]:
            break
    return best


def find_header(sample: list[Row], options: ReadOptions, expected: Expected) -> Header:
    """Decide where the names and the data are."""
    if not any(map(any, sample)):
        raise TableError("The file is empty.")
    decisions = []
    if options.header_row == 0:
        at, start = None, 0
    else:
        evidence = _Evidence(sample)
        start = evidence.first_data_row()
        if options.header_row is None:
            at = _choose(sample, evidence, start, expected)
        elif (at := options.header_row - 1) >= len(sample) or not any(sample[at]):
            raise TableError(f"--header-row: row {options.header_row} is empty.")
        if at is None:
            message = "Found no header, so columns go by position (--header-row overrides)."
            decisions.append(Decision("no-header", message))
        if titles := sum(map(any, sample[: start if at is None else at])):
            message = f"Skipped {counted(titles, 'row')} above the table."
            decisions.append(Decision("title", message, count=titles))
        if at is not None:
            start = at + 1
            if start < len(sample) - 1 and evidence.is_units(start):
                start += 1
                message = f"Skipped row {start}, which holds units or notes on the columns."
                decisions.append(Decision("units", message, count=1))

    body = sample[start:]
    written = None if at is None else [unicodedata.normalize("NFC", name) for name in sample[at]]
    given = written or [""] * usual_width(body)[0]
    real = len(given)
    while real > 1 and not given[real - 1] and not any(any(row[real - 1 : real]) for row in body):
        real -= 1
    return Header(unique_names(given), written, start, len(given) - real, decisions)


def _choose(sample: list[Row], evidence: "_Evidence", start: int, expected: Expected) -> int | None:
    named = row_with_names(sample, expected)
    # An expected name that comes again further down its column is a value, not a name.
    if (
        named is not None
        and (named <= start or not evidence.looks_like_data(named))
        and (named < start or not evidence.recurring(named) or len(expected.names) > 1)
    ):
        return named
    above = [index for index in range(start) if not evidence.is_title(index)]
    if above:
        # Rows of group names or of units repeat themselves, and so have fewer distinct cells.
        # Of equals the last is taken, unless it has numbers: then it is data with a slip in it.
        return max(above, key=lambda at: (len(set(sample[at]) - {""}), -evidence.counts(at)[0], at))
    return start if evidence.names_without_numbers(start, expected.header) else None


class _Evidence:
    """What the body of a table says about the rows at its top."""

    def __init__(self, sample: list[Row]) -> None:
        self.sample = sample
        self.filled = [index for index, row in enumerate(sample) if any(row)]
        body = [sample[index] for index in self.filled[len(self.filled) // 2 :]]
        self.width = max(max(at for at, cell in enumerate(row, 1) if cell) for row in body)
        shown = [at for at in range(self.width) if min(at, self.width - 1 - at) < _EDGE_COLUMNS]
        self.columns = {at: [row[at] if at < len(row) else "" for row in sample] for at in shown}
        self.numeric = set()
        for at, column in self.columns.items():
            cells = [column[index] for index in self.filled[len(self.filled) // 2 :][-30:]]
            numbers, words = _numbers_and_words(cells)
            if numbers > words:
                self.numeric.add(at)

    def counts(self, index: int) -> tuple[int, int]:
        """How many numbers and words a row has in the columns of numbers."""
        return _numbers_and_words([self.columns[at][index] for at in self.numeric])

    def recurring(self, index: int) -> int:
        """How many of a row's words come again further down their columns."""
        return sum(
            column[index] in column[index + 1 :]
            for at, column in self.columns.items()
            if column[index] and at not in self.numeric
        )

    def is_title(self, index: int) -> bool:
        """Whether a row is blank, or is a few words that do not span the table."""
        row = self.sample[index]
        cells = [cell for cell in row if cell]
        if not cells or (row[0].startswith("#") and not any(row[self.width - 1 :])):
            return True
        short = len(cells) < self.width and len(cells) <= max(2, self.width // 4)
        if not short or (
            len(row) >= self.width > 2 * len(cells) - 2 and any(row[self.width - 1 :])
        ):
            return False
        first = cells[0]
        return not (NUMBER_LIKE.fullmatch(first) or first in MARKERS or self.recurring(index))

    def looks_like_data(self, index: int) -> bool:
        """Whether a row has numbers, or at least no words, where the table has numbers."""
        numbers, words = self.counts(index)
        if words == 1 and self.recurring(index):
            return True  # One slip, in a row whose other words are values.
        return not words or (numbers > words and not self._counts_up(index))

    def is_units(self, index: int) -> bool:
        """Whether a row has only words where the table has numbers: more than one slip."""
        numbers, words = self.counts(index)
        return numbers == 0 and words >= 2 and not self.recurring(index)

    def first_data_row(self) -> int:
        """The first row that could be data. In a table without numbers that may be the header."""
        rows = [index for index in self.filled if not self.is_title(index)][:50] or self.filled
        return next((index for index in rows if self.looks_like_data(index)), rows[-1] + 1)

    def names_without_numbers(self, index: int, default: bool) -> bool:
        """Whether a row that has no words among the numbers is a header nonetheless."""
        if index >= len(self.sample) or self.recurring(index):
            return False
        row = [cell for cell in self.sample[index] if cell]
        if len(row) > 2 and row == [str(at) for at in range(len(row))]:
            return default
        # A word that stands alone in a column whose other words repeat is that column's name.
        stands_out = any(
            column[index] and len(set(column[index + 1 :])) * 3 <= len(column[index + 1 :]) > 0
            for at, column in self.columns.items()
            if at not in self.numeric
        )
        if self.numeric:
            return stands_out and self._counts_up(index)
        return default and (stands_out or not _numbers_and_words(row)[0])

    def _counts_up(self, index: int) -> bool:
        """Whether a row's numbers rise from left to right, as years or wavelengths do."""
        cells = [self.columns[at][index] for at in sorted(self.numeric)]
        values = [float(cell) for cell in cells if re.fullmatch(r"[0-9]+(\.[0-9]+)?", cell)]
        steps = [right - left for left, right in pairwise(values)]
        return bool(steps) and min(steps) > 0 and (len(steps) > 4 or set(steps) == {1})


def _numbers_and_words(cells: list[str]) -> tuple[int, int]:
    present = [cell for cell in cells if cell and cell not in MARKERS]
    numbers = sum(NUMBER_LIKE.fullmatch(cell) is not None for cell in present)
    return numbers, len(present) - numbers
