"""What a model remembers of its training table, so that other tables are read the same way."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self

from tonari.files.tables.cells import SURE_MARKERS
from tonari.files.tables.codes import MAX_CODE_DIGITS
from tonari.files.tables.kinds import CATEGORY, NUMBER
from tonari.files.tables.messages import TableError
from tonari.files.tables.names import position_name


@dataclass(frozen=True, kw_only=True)
class Layout:
    """The columns that a model needs. `to_dict` and `from_dict` take it to and from JSON.

    Attributes:
        features: The names of the feature columns, in the model's order.
        kinds: "number" or "category" for each feature.
        named: Whether those names came from a header. If not, columns match by position.
        target: The name of the label column, if known.
        columns: All the columns of the training file, to match a file by position.
        missing: The texts that mean "missing" among categories and labels.
        units: The unit that a column's cells carried, such as "%" or "kg", by feature.
        widths: The number of digits of zero-padded codes, by feature.
    """

    features: tuple[str, ...]
    kinds: tuple[str, ...]
    named: bool = True
    target: str | None = None
    columns: tuple[str, ...] = ()
    missing: tuple[str, ...] = tuple(sorted(SURE_MARKERS))
    units: dict[str, str] = field(default_factory=dict)
    widths: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        texts = (*self.features, *self.kinds, *self.columns, *self.missing, *self.units.values())
        if not all(isinstance(text, str) for text in (*texts, self.target or "")):
            raise TableError("A layout's names, kinds and markers must be text.")
        if not 0 < len(self.kinds) == len(self.features) == len(set(self.features)):
            raise TableError("A layout needs distinct feature names, and one kind for each.")
        if not set(self.kinds) <= {NUMBER, CATEGORY}:
            raise TableError(f"A column's kind must be '{NUMBER}' or '{CATEGORY}'.")
        if self.columns and not set(self.features) <= set(self.columns):
            raise TableError("A layout's features must be among its columns.")
        if not set(self.units) <= set(self.of_kind(NUMBER)):
            raise TableError("Only a layout's columns of numbers can have units.")
        if not all(type(n) is int and 0 < n <= MAX_CODE_DIGITS for n in self.widths.values()):
            raise TableError(f"A layout's codes must have from 1 to {MAX_CODE_DIGITS} digits.")

    @classmethod
    def of(
        cls, kinds: Sequence[str], names: Sequence[str] | None = None, target: str | None = None
    ) -> Self:
        """The layout of a model that was not trained on a file: `Layout.of(["number"] * 4)`."""
        features = tuple(map(position_name, range(len(kinds))) if names is None else names)
        return cls(features=features, kinds=tuple(kinds), named=names is not None, target=target)

    def of_kind(self, kind: str) -> list[str]:
        """The features that are of one kind."""
        return [name for name, own in zip(self.features, self.kinds, strict=True) if own == kind]

    def to_dict(self) -> dict[str, Any]:
        """The layout in JSON's types."""
        return {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(self).items()}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """The inverse of `to_dict`. Raises `TableError` for anything else."""
        lists = ("features", "kinds", "columns", "missing")
        types: dict[str, Any] = {"named": bool, "target": str | None, "units": dict, "widths": dict}
        if not (
            isinstance(stored, Mapping)
            and {*stored, "widths"} == {item.name for item in fields(cls)}
            and all(isinstance(value, types.get(key, list)) for key, value in stored.items())
        ):
            raise TableError("The stored layout is damaged.")
        values: dict[str, Any] = {**stored, **{key: tuple(stored[key]) for key in lists}}
        return cls(**values)
