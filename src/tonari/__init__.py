"""Exact, fast k-nearest-neighbour classification."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tonari.estimators.loading import load
    from tonari.estimators.nearest import KNeighborsClassifier
    from tonari.estimators.radius import RadiusNeighborsClassifier
    from tonari.estimators.validated import KNeighborsClassifierCV
    from tonari.runtime.progress import progress
    from tonari.selection.evaluation import evaluate

__version__ = "0.1.0"
__all__ = [
    "KNeighborsClassifier",
    "KNeighborsClassifierCV",
    "RadiusNeighborsClassifier",
    "evaluate",
    "load",
    "progress",
]

# Imported on first use: scikit-learn alone takes over a second, and `tonari --help` needs none.
_HOMES = {
    "KNeighborsClassifier": "estimators.nearest",
    "KNeighborsClassifierCV": "estimators.validated",
    "RadiusNeighborsClassifier": "estimators.radius",
    "evaluate": "selection.evaluation",
    "load": "estimators.loading",
    "progress": "runtime.progress",
}


def __getattr__(name: str) -> Any:
    if name in ("distributed", "plot", "prototypes"):
        return import_module(f"tonari.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'tonari' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"tonari.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
