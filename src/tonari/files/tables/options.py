"""The options that settle what a file leaves open."""

from dataclasses import dataclass

from tonari.files.tables.messages import TableError, quote

_DELIMITER_WORDS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a table. None means "decide from the file".

    Error messages name each field as a flag: `header_row` as `--header-row`, and so on.
    A column is given by name, by position counting from 1, or as "first" or "last".

    Attributes:
        delimiter: One ASCII character, or "tab", "space", "comma" or "semicolon".
        decimal: The decimal mark, "." or ",".
        encoding: A Python codec name, such as "cp1252".
        header_row: The row of column names, counting from 1; 0 says that there is none.
        sheet: A workbook's sheet, by name or position, or an array of an .npz file.
        missing: The only texts, besides an empty cell, that mean "missing" among labels and
            categories. They count in columns of numbers too, beside the usual markers.
        features: Use exactly these columns, even if they look like ids or free text.
        ignore: Leave these columns out.
        categories: Read these columns as categories, even if they hold numbers.
        numbers: Read these columns as numbers, even if they look like codes or ids.
        group: The column that says which rows belong together. It is not a feature.
        sample_weight: The column that says how many copies each row counts as. Nor is it.

    The last six apply to a training table only; other tables follow its `Layout`.
    """

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    missing: tuple[str, ...] | None = None
    features: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    group: str | None = None
    sample_weight: str | None = None

    def __post_init__(self) -> None:
        if self.delimiter is not None:
            delimiter = _DELIMITER_WORDS.get(self.delimiter, self.delimiter)
            if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
                raise TableError(
                    f"--delimiter takes one character, 'tab' or 'space', not {quote(delimiter)}."
                )
            object.__setattr__(self, "delimiter", delimiter)
        if self.decimal not in (None, ".", ","):
            raise TableError(f"--decimal takes '.' or ',', not {self.decimal!r}.")
        if self.header_row is not None and self.header_row < 0:
            raise TableError("--header-row takes a row number, or 0 for no header.")
        if self.encoding is not None:
            try:
                "text".encode(self.encoding)
            except (LookupError, ValueError):
                raise TableError(
                    f"--encoding takes a name such as 'utf-8', 'cp1252' or 'shift_jis', "
                    f"not {quote(self.encoding)}."
                ) from None
