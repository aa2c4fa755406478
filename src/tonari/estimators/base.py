"""What every classifier here does once it holds a fitted `Model`."""

import warnings
from dataclasses import fields
from os import PathLike
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import DataConversionWarning, NotFittedError
from sklearn.utils.validation import validate_data

from tonari import model as models
from tonari.columns.labels import as_labels, encode_labels, scoring_weights
from tonari.columns.schema import is_missing
from tonari.model import Model, Queries, Settings
from tonari.model.settings import VOTING_FIELDS
from tonari.runtime.arrays import Array, Floats
from tonari.voting.rejection import Decision

_SETTING_NAMES = [field.name for field in fields(Settings)]


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """In every predicting method, `X=None` means leave-one-out on the training rows."""

    model_: Model

    def __sklearn_tags__(self) -> Any:
        tags, metric = super().__sklearn_tags__(), getattr(self, "metric", None)
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = metric == "precomputed"
        tags.input_tags.allow_nan = metric in ("nan_euclidean", "gower")
        return tags

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Store `__init__`'s arguments untouched, as scikit-learn requires."""
        self.__dict__.update({n: v for n, v in arguments.items() if n not in ("self", "__class__")})

    def _hold(self, model: Model) -> None:
        """The model has copies of the parameters, so a later change is told from the originals."""
        self.model_ = model
        self._voting = {name: value for name, value in vars(self).items() if name in VOTING_FIELDS}

    def _adopt(self, model: Model) -> Self:
        """Become fitted, as this model."""
        self._hold(model)
        classes = model.targets.classes
        self.outputs_2d_ = len(classes) > 1
        self.classes_ = list(classes) if self.outputs_2d_ else classes[0]
        self.n_features_in_, self.n_samples_fit_ = model.schema.width, len(model.corpus)
        self.sample_indices_, self.reduction_ = model.sources, model.findings
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.pop("layout_", None)  # `load` sets it: how the training table was read.
        if model.schema.names:
            self.feature_names_in_ = np.array(model.schema.names, object)
        return self

    def _fitted(self) -> Model:
        if "model_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call `fit` first.")
        return self.model_

    def _check_columns(self, X: Any) -> None:
        """scikit-learn's own checks of names and width, which a plain array can skip."""
        plain = type(X) is np.ndarray and X.shape[1:] == (self.n_features_in_,)
        if (not plain or self.model_.schema.names) and len(getattr(X, "shape", ())) == 2:
            validate_data(self, X, reset=False, skip_check_array=True)

    def _ask(self, X: Any) -> tuple[Model, Queries]:
        model = self._fitted()
        self._check_columns(X)
        return model, model.queries(X)

    def predict(self, X: Any = None) -> Array:
        """The label of each row, or `reject_label` where it is rejected.

        Returns
        -------
        ndarray of shape (n_queries,) or (n_queries, n_outputs)
        """
        model, queries = self._ask(X)
        labels = model.predict(queries)
        return np.column_stack(labels) if self.outputs_2d_ else labels[0]

    def predict_proba(self, X: Any = None) -> Any:
        """Each class's share of the vote. Its argmax is `predict`, unless there is a `cost`.

        Returns
        -------
        ndarray of shape (n_queries, n_classes), or a list with one for each output
        """
        model, queries = self._ask(X)
        return self._per_output(model.shares(queries))

    def votes(self, X: Any = None) -> Any:
        """Each class's vote total, shaped as `predict_proba`."""
        model, queries = self._ask(X)
        return self._per_output(model.votes(queries))

    def decide(self, X: Any = None) -> Any:
        """The labels with their confidence and margin, and the reason for each rejection.

        Returns
        -------
        Decision, or a list with one for each output
        """
        model, queries = self._ask(X)
        outputs = range(len(model.targets.classes))
        return self._per_output([model.output(output).decide(queries) for output in outputs])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows classified correctly. A rejected row is not a correct one."""
        predicted = self.predict(X)
        rows = len(predicted)
        truth, predicted = as_labels(y, rows), predicted.reshape(rows, -1)
        if truth.shape != predicted.shape:
            raise ValueError(
                f"y has {truth.shape[1]} outputs, but the model has {predicted.shape[1]}."
            )
        if isinstance(truth.flat[0], str) != isinstance(self.model_.classes[0], str):
            raise ValueError("Mix of label input types (string and number) in y and the classes.")
        for labels in truth.T:
            encode_labels(labels)  # Refuses gaps and fractions, which would only count as wrong.
        if predicted.dtype == object:  # A `reject_label` such as pandas.NA cannot be compared.
            predicted[np.vectorize(is_missing)(predicted)] = None
        right = (truth == predicted).all(axis=1)
        return float(np.average(right, weights=scoring_weights(sample_weight, rows)))

    def save(self, path: str | PathLike[str]) -> None:
        """Write a model file, which contains the training rows. `tonari.load` reads it."""
        from tonari.files.models import save_model

        save_model(self._fitted(), path, vars(self).get("layout_"))

    def _per_output(self, results: list[Floats] | list[Decision]) -> Any:
        return results if self.outputs_2d_ else results[0]


class DirectClassifier(Classifier):
    """A classifier whose parameters are the model's settings."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = tags.classifier_tags.multi_label = True
        return tags

    def _settings(self) -> Settings:
        own = vars(self)
        return Settings(**{name: own[name] for name in _SETTING_NAMES if name in own})

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """A fitted classifier around a model, with that model's settings as its parameters."""
        known = vars(model.settings)
        parameters = {name: known[name] for name in cls._get_param_names() if name in known}
        return cls(**parameters)._adopt(model)

    def _adopt(self, model: Model) -> Self:
        metric = model.settings.distance
        named = {1.0: "manhattan", 2.0: "euclidean", np.inf: "chebyshev"}.get(metric.p)
        self.effective_metric_, self.effective_metric_params_ = metric.name, dict(metric.params)
        if metric.name == "minkowski" and named and not metric.params:
            self.effective_metric_ = named
        elif metric.name == "minkowski":
            self.effective_metric_params_["p"] = metric.p
        return super()._adopt(model)

    def _fitted(self) -> Model:
        """As in scikit-learn, `set_params` changes how a fitted model votes without a refit."""
        model, own = super()._fitted(), vars(self)
        changes = {
            name: own[name]
            for name, fitted in self._voting.items()
            if own[name] is not fitted and not _same_value(own[name], fitted)
        }
        return model.changed(**changes) if changes else model

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Keep a copy of the training rows. An index is built when a search first repays it.

        Parameters
        ----------
        X : array, sparse matrix, data frame or tensor of shape (n_rows, n_columns)
            A read-only memory map is not copied.
        y : labels of shape (n_rows,) or (n_rows, n_outputs)
        sample_weight : numbers of shape (n_rows,), optional
            A row of weight w counts as w copies of itself.
        """
        return self._adopt(models.fit(self._settings(), X, warn_if_column(y), sample_weight))

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add rows, and perhaps new classes. Answers are those of one `fit` on all rows so far.

        `classes` may name labels that have no rows yet. It is never required.
        """
        if "model_" not in vars(self):
            return self._adopt(models.fit(self._settings(), X, y, sample_weight, classes))
        self._check_columns(X)
        return self._adopt(models.extend(self._fitted(), X, y, sample_weight, classes))


def _same_value(a: Any, b: Any) -> bool:
    """Pickling keeps a number's or a string's value, but not its identity."""
    return type(a) is type(b) and isinstance(a, int | float | str) and a == b


def warn_if_column(y: Any) -> Any:
    head = y[:1] if isinstance(y, list | tuple) else y
    shape = head.shape if hasattr(head, "shape") else np.asarray(head).shape
    if shape[1:] == (1,):
        message = "A column-vector y was passed when a 1d array was expected; it is read as one."
        warnings.warn(message, DataConversionWarning, stacklevel=3)
    return y
