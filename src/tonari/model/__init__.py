"""The fitted model: plain arrays and settings, with no tie to scikit-learn."""

from tonari.model.fitting import assemble, extend, fit, reassembled
from tonari.model.model import Model
from tonari.model.queries import Queries
from tonari.model.settings import Settings

__all__ = ["Model", "Queries", "Settings", "assemble", "extend", "fit", "reassembled"]
