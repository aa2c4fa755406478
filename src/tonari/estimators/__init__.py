"""Thin scikit-learn fronts on `tonari.model`."""
