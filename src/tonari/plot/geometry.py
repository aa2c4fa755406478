"""Voronoi cells and their unions, as polygons clipped to a frame."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib.path import Path
from scipy.spatial import Delaunay, KDTree, QhullError

from tonari.plot.plane import Frame
from tonari.plot.triangulation import GUARDS, RESOLUTION, Mesh, before, triangulate
from tonari.runtime.arrays import Array, Floats
from tonari.runtime.compiler import kernel
from tonari.search.neighbors import TIE_TOLERANCE

# The eye tells apart places that differ by this share of the frame.
_VISIBLE = 1e-4
# Ties that cover a hundredth of the frame all but surely meet one of this many points.
_PROBES = 1000
_OUTSIDE = np.iinfo(np.int32).min


class Rings(NamedTuple):
    """Closed polygons, end to end. `owners` ascends, and numbers the ring of each corner."""

    corners: Floats
    owners: Array

    def following(self) -> Array:
        """The position of the next corner round each one's ring."""
        after = np.arange(1, len(self.owners) + 1)
        after[np.flatnonzero(np.diff(self.owners, append=-1))] = self.starts()
        return after

    def starts(self) -> Array:
        return np.flatnonzero(np.diff(self.owners, prepend=-1))

    def clipped(self, frame: Frame) -> "Rings":
        """Sutherland and Hodgman's method, on all rings at once. It keeps winding numbers."""
        rings = self
        for axis in (0, 1):
            for edge, sign in ((frame.low[axis], 1), (frame.high[axis], -1)):
                here, there = rings.corners, rings.corners[rings.following()]
                inside = sign * (here[:, axis] - edge) >= 0
                crosses = inside != (sign * (there[:, axis] - edge) >= 0)
                a, b = here[crosses], there[crosses]
                there[crosses] = a + (b - a) * ((edge - a[:, axis]) / (b - a)[:, axis])[:, None]
                there[crosses, axis] = edge
                kept = np.column_stack([inside, crosses])
                rings = Rings(
                    np.stack([here, there], axis=1)[kept], np.repeat(rings.owners, kept.sum(axis=1))
                )
        return rings

    def path(self) -> Path:
        starts = self.starts()
        ends = np.append(starts[1:], len(self.owners))[: len(starts)]
        codes = np.full(len(self.owners), Path.LINETO)
        codes[starts] = Path.MOVETO
        corners = np.insert(self.corners, ends, self.corners[starts], axis=0)
        return Path(corners, np.insert(codes, ends, Path.CLOSEPOLY))


def distinct_points(points: Floats) -> Floats:
    pairs = np.sort(points[:, 0] + 1j * points[:, 1])  # Several times quicker than `unique`.
    return np.extract(np.diff(pairs, prepend=np.nan), pairs).view(np.float64).reshape(-1, 2)


def _circumcentres(mesh: Mesh) -> Floats:
    a, b, c = (mesh.points.view(np.complex128)[mesh.starts[i::3], 0] for i in range(3))
    b, c = b - a, c - a
    with np.errstate(divide="ignore", invalid="ignore"):
        centres: Array = a + b * c * (b - c).conj() * (0.5j / (b * c.conj()).imag)
    return centres.view(np.float64).reshape(-1, 2)


@kernel
def _trace(mesh: Mesh, groups: Array, waiting: Array, edges: Array, owners: Array) -> None:
    """Put in rings the `waiting` edges: those whose start is in another group than the one before.

    Each stands for the border that leaves its triangle's centre between those two corners' cells.
    """
    count = 0
    for first in range(len(waiting)):
        edge = first
        while waiting[edge]:
            waiting[edge], edges[count], owners[count] = False, edge, first
            edge, count = mesh.twins[before(edge)], count + 1
            edge = before(edge) if groups[before(edge)] == groups[edge] else edge


@dataclass(frozen=True)
class Diagram:
    """The Voronoi diagram of distinct sites, held as its dual."""

    sites: Floats
    frame: Frame
    mesh: Mesh  # Of the sites in the unit disc, where distance is Euclidean.
    centres: Floats  # Of each triangle's circle: a Voronoi vertex.

    @classmethod
    def of(cls, sites: Floats, frame: Frame, stretch: Floats) -> "Diagram | None":
        """Under the distance |(a − b) @ stretch|. None if rounding, or ties, would visibly blur it.

        Where one column dwarfs the other, whole areas are tied between sites, and no cell's.
        """
        middle, half = frame.low + frame.size / 2, frame.size / 2
        reach = (np.vstack([sites - middle, half, half * [1, -1]])) @ stretch
        to_disc = stretch / np.hypot(*reach.T).max()
        placed, from_disc = (sites - middle) @ to_disc, np.linalg.inv(to_disc)
        if (RESOLUTION * np.abs(from_disc) > _VISIBLE * frame.size).any():
            return None
        tree = KDTree(placed, balanced_tree=False)
        probes = np.random.default_rng(0).uniform(-half, half, (_PROBES, 2)) @ to_disc
        distances, nearest = tree.query(probes, 2)
        a, b = nearest[distances[:, 0] >= distances[:, 1] * (1 - TIE_TOLERANCE)].T
        if (np.abs(sites[a] - sites[b]) > _VISIBLE * frame.size).any():
            return None
        mesh = triangulate(placed, tree.indices)
        centres = _circumcentres(mesh) @ from_disc + middle
        return cls(sites, frame, mesh, centres) if np.isfinite(centres).all() else None

    def __len__(self) -> int:
        """The number of cells: each adds two triangles to that of the guards."""
        return len(self.centres) // 2

    def insides(self) -> Floats:
        """For each cell, a point at which the classifier answers as it does throughout."""
        if len(self) == len(self.sites):
            return self.sites
        # Some sites differ only by rounding. They tie everywhere but at themselves.
        corners = np.bincount(self.mesh.starts)[:, None]
        sums = [np.bincount(self.mesh.starts, axis.repeat(3)) for axis in self.centres.T]
        return (np.column_stack(sums) / np.maximum(corners, 1))[: len(self.sites)]

    def _borders(self, groups: Array) -> tuple[Rings, Array]:
        """The outline of each group of cells, and the group of each of the rings' `owners`."""
        group = np.append(groups, [_OUTSIDE] * len(GUARDS))[self.mesh.starts]
        waiting = (group != np.roll(group.reshape(-1, 3), 1, axis=1).ravel()) & (group != _OUTSIDE)
        edges, owners = np.empty((2, waiting.sum()), np.int64)
        _trace.sized(4 * len(group))(self.mesh, group, waiting, edges, owners)
        return Rings(self.centres.take(edges // 3, axis=0), owners).clipped(self.frame), group

    def cells(self) -> tuple[list[Floats], Array]:
        """The polygon of each cell that meets the frame, and its site."""
        rings, sites = self._borders(np.arange(len(self.sites)))
        starts = rings.starts()
        return np.split(rings.corners, starts[1:]), sites[rings.owners[starts]]

    def regions(self, codes: Array) -> dict[int, Path]:
        """The union of the cells with each code. Its outline is the edges between unlike cells."""
        rings, of_ring = self._borders(codes)
        of_corner = of_ring[rings.owners]
        return {
            code: Rings(*(part[of_corner == code] for part in rings)).path()
            for code in np.unique(of_corner).tolist()
        }

    def links(self) -> Floats:
        """Shape (edges, 2, 2): the Delaunay edges."""
        try:  # Without the guards, which would take the place of thin triangles along the hull.
            triangles = Delaunay(self.mesh.points[: len(self.sites)]).simplices
        except QhullError:  # The sites lie on one line.
            triangles = self.mesh.starts.reshape(-1, 3)
        pairs = np.sort(np.stack([triangles, np.roll(triangles, 1, axis=1)], 2).reshape(-1, 2))
        return self.sites.take(np.unique(pairs[pairs[:, 1] < len(self.sites)], axis=0), axis=0)
