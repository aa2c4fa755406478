"""A fitted classifier from a model file."""

from os import PathLike

from tonari.estimators.nearest import KNeighborsClassifier
from tonari.estimators.radius import RadiusNeighborsClassifier
from tonari.files.models import load_model


def load(path: str | PathLike[str]) -> KNeighborsClassifier | RadiusNeighborsClassifier:
    """The classifier that `save` or `tonari fit` wrote. Loading runs no code from the file.

    A `KNeighborsClassifierCV` comes back as the `KNeighborsClassifier` that it chose. Raises
    `ValueError` if the file is cut short, altered, from a newer version, or not a model.
    """
    model, layout, _ = load_model(path)
    kind = KNeighborsClassifier if model.settings.radius is None else RadiusNeighborsClassifier
    classifier = kind.from_model(model)
    classifier.layout_ = layout
    return classifier
