"""From a table and the classifier's flags to a model."""

from typing import TYPE_CHECKING

from tonari.cli.classifier import Classifier

if TYPE_CHECKING:
    from tonari.files.tables import Table
    from tonari.model import Model


def fit_table(table: "Table", classifier: Classifier) -> "Model":
    """The model that `tonari fit` would save."""
    from tonari.model import fit

    return fit(classifier.settings(table), table.features, table.labels.to_numpy())
