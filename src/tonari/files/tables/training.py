"""Reading a training table, and deciding what its columns are."""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from typing import NamedTuple

import polars as pl

from tonari.files.atomic import StrPath
from tonari.files.tables.cells import DOUBTFUL_MARKERS, SURE_MARKERS, as_words, distinct
from tonari.files.tables.codes import code_width, padded_code
from tonari.files.tables.grid import Block, Expected, Grid
from tonari.files.tables.identifiers import named_as_id
from tonari.files.tables.kinds import (
    CATEGORY,
    LEFT_OUT,
    NUMBER,
    holds_numbers,
    number_kinds,
    text_kind,
)
from tonari.files.tables.labelled import (
    Table,
    feature_frame,
    labelled_rows,
    pick,
    read_weights,
    unlabelled,
    without_footer,
)
from tonari.files.tables.labels import find_classes, look_alikes
from tonari.files.tables.layout import Layout
from tonari.files.tables.messages import Decision, TableError, counted, listing, quote
from tonari.files.tables.names import find_columns, is_position
from tonari.files.tables.numbers import Numbers, check_numbers, read_numbers
from tonari.files.tables.options import ReadOptions
from tonari.files.tables.source import naming_errors, open_grid

_ADVICE = "name it with --missing, or give the column to --categories or --ignore"


class _Roles(NamedTuple):
    """What the options say of each column."""

    target: str
    group: str | None
    weight: str | None
    candidates: list[str]
    categories: set[str]
    numbers: set[str]
    # Columns that the user asked for, which are never left out.
    forced: set[str]


def read_training(
    source: StrPath,
    target: str | int | None = None,
    options: ReadOptions | None = None,
    *,
    keep_cells: bool = False,
) -> Table:
    """Read a table to train on.

    `source` is a path, or "-" for standard input. `target` is the label column: a name, a position
    counting from 1, "first" or "last". It may be None only for an .npz file with labels.
    `keep_cells` fills `Table.cells`, at some cost in time and memory.
    Raises `TableError` for anything that is wrong with the file or the options.
    """
    options = options or ReadOptions()
    target = None if target is None else str(target)
    single = (target, options.group, options.sample_weight)
    given = (*single, *(options.features or ()), *options.ignore)
    given += (*options.categories, *options.numbers)
    expected = Expected([name for name in given if name and not is_position(name)])
    with naming_errors(source), ExitStack() as stack:
        grid = open_grid(source, options, expected, stack)
        roles = _roles(grid, target, options)
        floats = set(grid.plain).intersection(roles.candidates) - roles.categories
        whole = grid.whole(() if keep_cells else {name for name in floats if not named_as_id(name)})
        whole = without_footer(whole, grid.decisions)
        return _table(grid, whole, roles, options, keep_cells)


def _roles(grid: Grid, target: str | None, options: ReadOptions) -> _Roles:
    def find(flag: str, *wanted: str) -> list[str]:
        return find_columns(wanted, grid.real_names, grid.header is not None, flag)

    label = grid.target if target is None else find("--target", target)[0]
    if label is None:
        raise TableError(f"Name the label column with --target: {listing(grid.names, most=30)}.")
    if grid.header and target == label and grid.header.count(label) > 1:
        raise TableError(f"Several columns are named {quote(label)}. Give --target a position.")
    group, weight = (
        None if name is None else find(flag, name)[0]
        for flag, name in (("--group", options.group), ("--sample-weight", options.sample_weight))
    )
    features = find("--features", *options.features or ())
    if label in (*features, group, weight):
        raise TableError(
            f"The label column {quote(label)} cannot also be a feature, the group or the weight."
        )
    taken = {label, group, weight, *find("--ignore", *options.ignore)}
    if clash := [name for name in features if name in taken]:
        raise TableError(
            f"{listing(clash)}: given to --features, but also to --ignore, --group or "
            "--sample-weight."
        )
    candidates = [name for name in dict.fromkeys(features or grid.names) if name not in taken]
    if not candidates:
        raise TableError(
            f"There is no column to learn from besides the label {quote(label)}. "
            "If the cells were not split, give --delimiter."
        )
    categories = set(find("--categories", *options.categories))
    numbers = set(find("--numbers", *options.numbers))
    if clash := sorted(categories & numbers):
        raise TableError(f"{listing(clash)}: given to both --categories and --numbers.")
    forced = {*features, *categories, *numbers}
    return _Roles(label, group, weight, candidates, categories, numbers, forced)


def _table(
    grid: Grid, whole: Block, roles: _Roles, options: ReadOptions, keep_cells: bool
) -> Table:
    missing = set(SURE_MARKERS if options.missing is None else options.missing)
    block, labels = labelled_rows(whole, roles.target, missing)
    classes = find_classes(labels)
    numbers, numeric = _numbers(grid, block, roles, options)
    if options.missing is None:
        # A marker proves itself only beside numbers: a column of None and NA alone may be words.
        proven = {
            name
            for name, high in zip(numbers.names, numbers.summary.high, strict=True)
            if name in numeric and not math.isnan(high)
        }
        missing.update(*(used for name, used in numbers.markers.items() if name in proven))
        if not missing.isdisjoint(classes):
            block, labels = labelled_rows(whole, roles.target, missing)
            classes = find_classes(labels)
            numbers, numeric = _numbers(grid, block, roles, options)

    codes = {
        name: found
        for name, values in zip(numbers.names, numbers.values, strict=True)
        if name in numeric and name not in roles.numbers
        if (found := padded_code(block.cells[name], values))
    }
    kinds = _kinds(grid, block, roles, numbers, numeric - codes.keys(), labels)
    used = {name: kind for name, kind in kinds.items() if kind not in LEFT_OUT}
    if not used:
        reasons = "; ".join(f"{quote(name)}: {LEFT_OUT[kinds[name]]}" for name in list(kinds)[:6])
        raise TableError(f"No column can be learned from ({reasons}). Choose some with --features.")
    # A stray word may be what made a column look constant, so those are checked as well.
    checked = {name for name in numeric if kinds[name] in (NUMBER, "constant")}
    check_numbers(numbers, checked, block.cells, block.rows, _ADVICE)
    words = {name: as_words(block.cells[name], missing) for name in used if used[name] == CATEGORY}
    layout = Layout(
        features=tuple(used),
        kinds=tuple(used.values()),
        named=grid.header is not None,
        target=roles.target,
        columns=tuple(grid.real_names if set(used) <= set(grid.real_names) else grid.names),
        missing=tuple(sorted(missing)),
        units={name: unit for name, unit in numbers.units.items() if used.get(name) == NUMBER},
        widths={name: width for name in words if (width := code_width(distinct(words[name])))},
    )
    features = feature_frame(layout.features, numbers, words)
    decisions = [
        *grid.decisions,
        *unlabelled(whole, block),
        *_code_decisions(codes),
        *_column_decisions(grid, kinds, layout),
        *_cell_decisions(block, numbers, words, layout),
        *_word_decisions(whole, labels, words, missing),
    ]
    groups = None if roles.group is None else _groups(block, roles.group, missing)
    weights = None
    if roles.weight is not None:
        weights = read_weights(block, roles.weight, grid.dialect, decisions)
    return Table(
        features=features,
        labels=labels,
        classes=classes,
        rows=block.rows,
        layout=layout,
        decisions=tuple(decisions),
        dialect=grid.dialect,
        groups=groups,
        cells=block.cells if keep_cells else None,
        weights=weights,
    )


def _numbers(
    grid: Grid, block: Block, roles: _Roles, options: ReadOptions
) -> tuple[Numbers, set[str]]:
    """The candidates read as numbers, and those of them that are meant as numbers."""
    names = [name for name in roles.candidates if name not in roles.categories]
    numbers = read_numbers(pick(block.cells, names), grid.dialect, options.missing or ())
    return numbers, {
        name
        for at, name in enumerate(names)
        if name in roles.numbers or holds_numbers(name, numbers, at, block.cells)
    }


def _kinds(
    grid: Grid, block: Block, roles: _Roles, numbers: Numbers, numeric: set[str], labels: pl.Series
) -> dict[str, str]:
    header = dict(zip(grid.names, grid.header or (), strict=False))
    others = dict(number_kinds(numbers, numeric - roles.forced, header, grid.names[0], labels))
    kinds = {}
    for name in roles.candidates:
        kind = others.get(name, NUMBER) if name in numeric else CATEGORY
        is_open = kind == CATEGORY and name not in roles.forced
        kinds[name] = text_kind(block.cells[name]) if is_open else kind
    if set(kinds.values()) <= LEFT_OUT.keys():
        # With nothing else to learn from, 1, 2, 3 ... is the measurement of a small example.
        kinds |= {
            n: NUMBER for n, kind in kinds.items() if kind == "counter" and not named_as_id(n)
        }
    return kinds


def _groups(block: Block, name: str, missing: set[str]) -> pl.Series:
    groups = as_words(block.cells[name], missing)
    if groups.has_nulls():
        row = block.rows[groups.is_null().arg_true()[0]]
        raise TableError(f"Row {row} has no value in the --group column {quote(name)}.")
    return groups


def _code_decisions(codes: dict[str, str]) -> Iterator[Decision]:
    if names := tuple(codes):
        message = (
            f"Took {listing(names)} for codes, not amounts, because of leading zeros as in "
            f"{quote(codes[names[0]])} (--numbers overrides)."
        )
        yield Decision("code", message, names)


def _column_decisions(grid: Grid, kinds: dict[str, str], layout: Layout) -> Iterator[Decision]:
    padding = set(grid.names) - set(grid.real_names)
    for kind, reason in LEFT_OUT.items():
        if names := tuple(name for name in kinds if kinds[name] == kind and name not in padding):
            yield Decision(kind, f"Left out {listing(names)}: {reason}.", names)
    if names := tuple(layout.of_kind(CATEGORY)):
        yield Decision("category", f"Read as categories: {listing(names)}.", names)
    if names := tuple(layout.units):
        units = listing(sorted(set(layout.units.values())))
        yield Decision("unit", f"Read {listing(names)} as numbers, without {units}.", names)


def _cell_decisions(
    block: Block, numbers: Numbers, words: dict[str, pl.Series], layout: Layout
) -> Iterator[Decision]:
    gaps = dict(zip(numbers.names, numbers.summary.gaps.tolist(), strict=True))
    for name, column in words.items():
        flaws = numbers.flaws.get(name)
        if flaws and 0 < flaws.words.size < len(column) - gaps[name]:
            at = int(flaws.words[0])
            message = (
                f"{quote(name)} is a category because it has words among its numbers, "
                f"such as {quote(column[at] or '')} in row {block.rows[at]}."
            )
            yield Decision("mixed", message, (name,), flaws.words.size)
        gaps[name] = column.null_count()
    if names := tuple(name for name in layout.features if gaps[name]):
        count = sum(gaps[name] for name in names)
        message = f"Found {counted(count, 'missing cell')} in {listing(names)}."
        yield Decision("missing", message, names, count)


def _word_decisions(
    whole: Block, labels: pl.Series, words: dict[str, pl.Series], missing: set[str]
) -> Iterator[Decision]:
    """Which way each doubtful marker went, and which words look alike."""
    target = labels.name
    as_typed = whole.cells[target].unique() if len(labels) < len(whole.rows) else labels.clear()
    if dropped := sorted(DOUBTFUL_MARKERS.intersection(missing, as_words(as_typed))):
        message = (
            f"The label {listing(dropped)} counts as missing, as it does in other columns "
            "(--missing overrides)."
        )
        yield Decision("marker-missing", message, (target,))
    for column in (labels, *words.values()):
        values = distinct(column)
        if "NA" in values:
            what = "a class" if column is labels else "a category"
            message = (
                f"'NA' in {quote(column.name)} is {what}, not missing (--missing NA overrides)."
            )
            yield Decision("marker-kept", message, (column.name,))
        yield from look_alikes(column.name, values)
