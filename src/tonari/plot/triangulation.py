"""Delaunay triangles by Lawson's method: put each site in its triangle, then flip edges.

Qhull gives the same triangles in ten times as long, far more than the rest of a large picture.

Sites have whole coordinates, so the side of a line that one lies on is known exactly. An edge flips
only if rounding cannot explain the need. So sites on one line or circle take no special care.
"""

from typing import NamedTuple

import numpy as np

from tonari.runtime.arrays import Array, Floats
from tonari.runtime.compiler import inlined, kernel

# A point of the unit disc is within 2 of every site and 4 or more from these. The guards therefore
# own none of the disc, yet they bound every cell, however few the sites.
GUARDS = np.array([[-4.0, -3.0], [4.0, -3.0], [0.0, 5.0]])
# A site within this of another is left out, since rounding would turn the line between their cells.
RESOLUTION = 2.0**-40
_UNIT = 2.0**49  # Differences of coordinates are then whole numbers of at most 2⁵².


class Mesh(NamedTuple):
    """Edges 3t, 3t + 1 and 3t + 2 run anticlockwise round triangle t."""

    points: Floats  # The sites, then the guards.
    starts: Array  # The point that each edge leaves.
    twins: Array  # The edge that runs the other way, or -1 between two guards.


@inlined
def before(edge: int) -> int:
    return edge + 2 if edge % 3 == 0 else edge - 1


@inlined
def _offset(mesh: Mesh, edge: int, site: int) -> tuple[float, float]:
    """From a site to the start of an edge."""
    points, start = mesh.points, mesh.starts[edge]
    return points[start, 0] - points[site, 0], points[start, 1] - points[site, 1]


@inlined
def _word(value: float) -> np.uint64:
    return np.uint64(np.int64(value))


@inlined
def _side(mesh: Mesh, edge: int, site: int) -> float:
    """Positive if the site is to the left of the edge, and zero only if it is on its line."""
    (ax, ay), (bx, by) = _offset(mesh, edge, site), _offset(mesh, before(before(edge)), site)
    # Rounding adds under 2⁵⁴. So a large result has the right sign, and a small one fits 64 bits.
    rounded = ax * by - ay * bx
    if abs(rounded) > 2.0**60:
        return rounded
    return float(np.int64(_word(ax) * _word(by) - _word(ay) * _word(bx)))


@inlined
def _encircles(mesh: Mesh, edge: int, site: int) -> bool:
    """Whether the site is inside the circle of the edge's triangle, beyond Shewchuk's bound."""
    total = size = 0.0
    for _ in range(3):
        (ax, ay), (cx, cy) = _offset(mesh, edge, site), _offset(mesh, before(edge), site)
        edge = before(before(edge))
        bx, by = _offset(mesh, edge, site)
        total += (ax * ax + ay * ay) * (bx * cy - by * cx)
        size += (ax * ax + ay * ay) * (abs(bx * cy) + abs(by * cx))
    return total > 1.2e-15 * size


@inlined
def _locate(mesh: Mesh, edge: int, site: int) -> int:
    """Walk to the triangle that holds a site. Trying edges in a random order rules out loops."""
    passed, draw = 0, 1
    while passed < 3:
        if _side(mesh, edge, site) < 0:
            draw = (draw * 1103515245 + 12345) % 2**31
            edge, passed = int(mesh.twins[edge]), 0
            edge = before(edge) if draw >> 30 else before(before(edge))
        else:
            edge, passed = before(edge), passed + 1
    return edge - edge % 3


@inlined
def _join(mesh: Mesh, edge: int, twin: int) -> None:
    mesh.twins[edge] = twin
    if twin >= 0:
        mesh.twins[twin] = edge


@inlined
def _make(mesh: Mesh, first: int, a: int, b: int, site: int, outer: int) -> None:
    """Write a triangle whose first edge runs from a to b, and has `outer` as its twin."""
    mesh.starts[first], mesh.starts[first + 1], mesh.starts[first + 2] = a, b, site
    _join(mesh, first, outer)


@inlined
def _split(mesh: Mesh, old: int, new: int, site: int) -> None:
    """Turn one triangle into three that meet at the site."""
    a, b, c = mesh.starts[old], mesh.starts[old + 1], mesh.starts[old + 2]
    _make(mesh, new, b, c, site, mesh.twins[old + 1])
    _make(mesh, new + 3, c, a, site, mesh.twins[old + 2])
    _make(mesh, old, a, b, site, mesh.twins[old])
    for first, second in ((old, new), (new, new + 3), (new + 3, old)):
        _join(mesh, first + 1, second + 2)


@inlined
def _flip(mesh: Mesh, first: int, site: int) -> None:
    """Replace a triangle's first edge by one from the site to the corner beyond it."""
    twin, spoke = mesh.twins[first], mesh.twins[first + 1]
    second, onward, back = twin - twin % 3, before(before(twin)), before(twin)
    a, b, beyond = mesh.starts[first], mesh.starts[twin], mesh.starts[back]
    near, far = mesh.twins[onward], mesh.twins[back]
    _make(mesh, first, a, beyond, site, near)
    _make(mesh, second, beyond, b, site, far)
    _join(mesh, first + 1, second + 2)
    _join(mesh, second + 1, spoke)


@kernel
def _insert(mesh: Mesh, order: Array) -> int:
    """Add sites to the triangle of the guards. Gives the number of edges."""
    edges, first = 3, 0
    for site in order:
        first, gap = _locate(mesh, first, site), np.inf
        for edge in range(first, first + 3):
            across, up = _offset(mesh, edge, site)
            gap = min(gap, max(abs(across), abs(up)))
        if gap <= RESOLUTION * _UNIT:
            continue
        _split(mesh, first, edges, site)
        edges, end = edges + 6, mesh.starts[first]
        # Once round the site. It stays the last corner of its triangles, facing their first edges.
        while True:
            twin = mesh.twins[first]
            if twin >= 0 and (_encircles(mesh, twin, site) or _side(mesh, first, site) == 0):
                _flip(mesh, first, site)
                continue
            first = int(mesh.twins[first + 1]) - 2
            if mesh.starts[first] == end:
                break
    return edges


def triangulate(sites: Floats, nearby: Array) -> Mesh:
    """For sites in the unit disc. `nearby` lists them so that most follow one that is close."""
    # Every 2ⁿ-th site, for falling n: walks stay short, and no early triangle is flipped often.
    places = np.arange(1, len(sites) + 1)
    order = nearby[np.argsort(-np.log2(places & -places).astype(np.int8), kind="stable")]
    points = np.rint(np.vstack([sites, GUARDS]) * _UNIT)
    starts, twins = np.full((2, 6 * len(sites) + 3), -1)
    starts[:3] = len(sites) + np.arange(3)
    edges = _insert.sized(100 * len(sites))(Mesh(points, starts, twins), order)
    return Mesh(points / _UNIT, starts[:edges], twins[:edges])
