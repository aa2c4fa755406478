"""Voronoi cells and their unions, as polygons clipped to a frame."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib.path import Path
from scipy.spatial import Delaunay, QhullError

from tonari.plot.plane import Frame
from tonari.runtime.arrays import Array, Floats

# Sites and frame lie in the unit disc, so a point of the frame is within 2 of every site and more
# than 3 from these. The guards therefore own none of the frame, yet they bound every cell, and
# with them any sites at all (one, two, or a line of them) can be triangulated.
_GUARDS = np.array([[-3.1, -3.0], [3.0, -3.2], [3.3, 3.0], [-3.0, 3.4]])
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
    return np.unique(points[:, 0] + 1j * points[:, 1]).view(np.float64).reshape(-1, 2)


def _circumcentres(triangles: Floats) -> Floats:
    b, c = (triangles[:, i] - triangles[:, 0] for i in (1, 2))
    turned = (b * b).sum(axis=1)[:, None] * c - (c * c).sum(axis=1)[:, None] * b
    twice_area = b[:, 0] * c[:, 1] - b[:, 1] * c[:, 0]
    centres: Floats = triangles[:, 0] + turned[:, ::-1] * [0.5, -0.5] / twice_area[:, None]
    return centres


@dataclass(frozen=True)
class Diagram:
    """The Voronoi diagram of distinct sites, held as its dual."""

    sites: Floats
    frame: Frame
    placed: Floats  # The sites in the unit disc, where distance is Euclidean.
    triangles: Array  # Anticlockwise. Numbers from len(sites) on are the guards.
    across: Array  # The triangle opposite each corner.
    centres: Floats  # Of each triangle's circle: a Voronoi vertex.
    # False if rounding merged two sites that the eye could tell apart.
    faithful: bool

    @classmethod
    def of(cls, sites: Floats, frame: Frame, stretch: Floats) -> "Diagram":
        """Under the distance |(a − b) @ stretch|."""
        middle, half = frame.low + frame.size / 2, frame.size / 2
        reach = (np.vstack([sites - middle, half, half * [1, -1]])) @ stretch
        to_disc = stretch / np.hypot(*reach.T).max()
        placed = (sites - middle) @ to_disc
        mesh = Delaunay(np.vstack([placed, _GUARDS]))
        with np.errstate(divide="ignore", invalid="ignore"):
            centres = _circumcentres(mesh.points[mesh.simplices]) @ np.linalg.inv(to_disc) + middle
        merged, _, kept = mesh.coplanar.T
        gaps = (mesh.points[merged] - mesh.points[kept]) @ np.linalg.inv(to_disc)
        faithful = np.isfinite(centres).all() and (np.abs(gaps) < 1e-4 * frame.size).all()
        return cls(sites, frame, placed, mesh.simplices, mesh.neighbors, centres, bool(faithful))

    def _borders(self, groups: Array) -> tuple[Rings, Array]:
        """The outline of each group of cells, and the group of each ring."""
        group = np.append(groups, [_OUTSIDE] * len(_GUARDS))[self.triangles]
        # Going anticlockwise round a corner's cell, the edge from this triangle's centre leads to
        # the triangle opposite the next corner, and has the previous corner's cell on its right.
        triangle, corner = np.nonzero((group != np.roll(group, 1, axis=1)) & (group != _OUTSIDE))
        own, target = group[triangle, corner], self.across[triangle, (corner + 1) % 3]
        # Three edges meet at a vertex, so each group that touches it leaves by exactly one.
        leaving = np.full(group.shape, -1)
        leaving[triangle, corner] = np.arange(len(own))
        following = np.where(group[target] == own[:, None], leaving[target], -1).max(axis=1)
        successors, order, owners, firsts = following.tolist(), [], [], list[int]()
        for first in range(len(own)):
            edge = first
            firsts += [first] * (successors[first] >= 0)
            while successors[edge] >= 0:
                order.append(edge)
                owners.append(len(firsts) - 1)
                successors[edge], edge = -1, successors[edge]
        return Rings(self.centres[triangle[order]], np.array(owners)).clipped(self.frame), own[
            firsts
        ]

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
            triangles = Delaunay(self.placed).simplices
        except QhullError:  # The sites lie on one line.
            triangles = self.triangles
        pairs = np.sort(np.stack([triangles, np.roll(triangles, 1, axis=1)], 2).reshape(-1, 2))
        return self.sites.take(np.unique(pairs[pairs[:, 1] < len(self.sites)], axis=0), axis=0)
