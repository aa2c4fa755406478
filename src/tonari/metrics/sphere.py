"""Places on a sphere, as haversine's gauge reads them."""

import math

import numpy as np

from tonari.columns.matrices import dense_floats
from tonari.runtime.arrays import Array, Floats, Matrix


def check_radians(places: Array) -> None:
    if places.shape[1] != 2:
        raise ValueError(
            f"haversine needs 2 columns, latitude and longitude, not {places.shape[1]}."
        )
    if np.abs(places[:, 0]).max() > math.pi / 2 + 1e-6 or np.abs(places).max() > math.tau + 1e-6:
        raise ValueError(
            "haversine takes (latitude, longitude) in radians, but these values must be degrees "
            "or in the other order. Convert them with numpy.radians."
        )


def on_sphere(block: Matrix) -> Floats:
    """Each place as (x, y, z, latitude, longitude, cos latitude)."""
    block = dense_floats(block)
    check_radians(block)
    latitude, longitude = block.T
    ring = np.cos(latitude)
    x, y = ring * np.cos(longitude), ring * np.sin(longitude)
    return np.column_stack([x, y, np.sin(latitude), latitude, longitude, ring])
