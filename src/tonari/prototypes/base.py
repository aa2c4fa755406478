"""What every method shares as a scikit-learn resampler."""

from abc import abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator

from tonari import model as models
from tonari.metrics.metric import Metric
from tonari.model import Model, Settings
from tonari.model.fitting import reduction_of, seed_from
from tonari.reduction.outcome import Reduction
from tonari.reduction.recipes import METHODS

_SHARED_DOC = """metric, p, metric_params, scale, n_jobs
        As in `KNeighborsClassifier`. Inside one, leave them out: the classifier's are used."""


@dataclass(eq=False, repr=False, kw_only=True)
class Reducer(BaseEstimator):  # type: ignore[misc]
    """Inside a classifier a method is only read, so it gains no fitted attributes there."""

    _method: ClassVar[str]

    metric: Any = "minkowski"
    p: float = 2
    metric_params: dict[str, Any] | None = None
    scale: str | None = None
    n_jobs: int | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.__doc__ = cls.__doc__ and cls.__doc__.replace("{shared}", _SHARED_DOC)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.target_tags.required = "sampler", True
        tags.input_tags.allow_nan = self.metric in ("nan_euclidean", "gower")
        return tags

    def _settings(self) -> Settings:
        return Settings(**{field.name: getattr(self, field.name) for field in fields(Reducer)})

    def recipe(self) -> dict[str, Any]:
        """The method and its own parameters as plain data, which `reduce` accepts too."""
        own = vars(self)
        recipe = {f.name: own[f.name] for f in fields(METHODS[self._method]) if f.name in own}
        if recipe.get("random_state") is not None:
            recipe["random_state"] = seed_from(recipe["random_state"])
        if isinstance(recipe.get("candidates"), range):
            recipe["candidates"] = list(recipe["candidates"])
        return {"method": self._method, **recipe}

    def check_metric(self, metric: Metric) -> None:
        """Raise if this method was given a distance that is not the classifier's `metric`."""
        own = self._settings().distance
        chosen = self.metric != "minkowski" or own.p != 2
        if (
            (chosen and (own.name, own.p) != (metric.name, metric.p))
            or own.scale not in (None, metric.scale)
            or not all(np.array_equal(v, metric.params.get(n, ())) for n, v in own.params.items())
        ):
            raise ValueError(
                f"{type(self).__name__} has a metric or scale that differs from the classifier's. "
                "Under `reduce` the classifier's are used, so give them only there."
            )

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Reduce the rows and set the fitted attributes. X and y are as for the classifier."""
        model = models.fit(self._settings(), X, y, sample_weight)
        result = reduction_of(model, self.recipe())
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        self.classes_, self.n_features_in_ = model.classes, model.schema.width
        if model.schema.names:
            self.feature_names_in_ = np.array(model.schema.names, object)
        self.stand_ins_ = result.stand_ins
        weights = result.corpus.weights
        self.sample_weight_ = np.ones(len(result.corpus)) if weights is None else weights
        self._adopt(model, result)
        return self

    def fit_resample(self, X: Any, y: Any, sample_weight: Any = None) -> tuple[Any, Any]:
        """The reduced rows, in the original units, and their labels. A frame gives a frame."""
        return self.fit(X, y, sample_weight)._resampled(X, y)

    @abstractmethod
    def _adopt(self, model: Model, result: Reduction) -> None:
        """Set the attributes that are this kind of method's own."""

    @abstractmethod
    def _resampled(self, X: Any, y: Any) -> tuple[Any, Any]: ...
