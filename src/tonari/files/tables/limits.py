"""The stated limits. Each is far above real use, so that passing one means a wrong file."""

from tonari.files.tables.messages import TableError

MAX_COLUMNS = 100_000
MAX_CELL_CHARACTERS = 1_000_000
MAX_ROW_BYTES = 32_000_000
MAX_CLASSES = 50_000
# Squares of larger numbers overflow in a distance.
MAX_MAGNITUDE = 1e150


def check_width(width: int) -> None:
    """Refuse a table with too many columns."""
    if width > MAX_COLUMNS:
        raise TableError(f"The table has {width:,} columns; the limit is {MAX_COLUMNS:,}.")


def long_cell(row: int) -> TableError:
    """The refusal of a cell that is too long."""
    return TableError(
        f"Row {row} has a cell of more than {MAX_CELL_CHARACTERS:,} characters, which is the "
        "limit. A quotation mark that is never closed has this effect."
    )
