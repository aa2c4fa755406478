"""The byte screen on a PyTorch device. Survivors are measured on the CPU, like any others.

The only matrix product is int8 by int8 into int32, which is exact: PyTorch's TF32 and
reduced-precision settings do not reach it. The bound is that of `scan/screens.py`. To read the
products just once, it is first taken for whole *teams* of rows with like scales and sizes.
"""

import math
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from tonari.columns.matrices import is_sparse
from tonari.metrics.metric import Metric
from tonari.runtime.arrays import Array, Matrix, round_up
from tonari.runtime.compiler import branchy_kernel, kernel
from tonari.runtime.threads import in_blocks
from tonari.search.collector import Collector, start_again
from tonari.search.engine import Engine
from tonari.search.scan.frame import Frame, Placed
from tonari.search.scan.products import VnniDots
from tonari.search.scan.screens import WIDEST_BYTES, ByteScreen, Coded, new_coded
from tonari.search.scan.shortlist import reach_between_points

try:
    import torch
except ImportError as error:
    raise ImportError("`device` needs PyTorch: pip install 'tonari[gpu]'.") from error

_TEAM = 64
_MOST_QUERIES = 2048
# So many blocks of queries use the device at once; the others are being verified meanwhile.
_IN_FLIGHT = 4
_OFFERED = -(2**31)  # No dot product is this low.
_EUCLIDEAN_FORMS = ("minkowski", "cosine", "correlation", "seuclidean", "mahalanobis")


def check(device: str, metric: Metric, rows: Matrix) -> None:
    try:
        place = torch.device(device)
    except RuntimeError as error:
        raise ValueError(f"device is {device!r}; it must be None, 'cuda' or 'cuda:N'.") from error
    if place.type not in ("cuda", "cpu"):
        raise ValueError(f"device is {device!r}; only CUDA devices are supported.")
    if place.type == "cuda" and (place.index or 0) >= torch.cuda.device_count():
        found = torch.cuda.device_count()
        raise ValueError(f"device is {device!r}, but PyTorch finds {found} CUDA GPUs here.")
    euclidean = metric.name in _EUCLIDEAN_FORMS and metric.p == 2
    if not euclidean or is_sparse(rows) or rows.shape[1] > WIDEST_BYTES:
        raise ValueError(
            f"`device` serves Euclidean and cosine distances on dense rows of up to "
            f"{WIDEST_BYTES:,} columns. Leave it out for anything else."
        )


@kernel
def _encode(screen: ByteScreen, points: Placed, origin: Array, out: Coded, first: int) -> None:
    for point in range(len(points.values)):
        screen.encode(points, point, origin, False, out, first + point)


@branchy_kernel
def _verify(
    gauge: Any,
    queries: Any,
    unit: float,
    pairs: Array,
    floors: Array,
    reaches: Array,
    found: Collector,
) -> None:
    """Offer each (query, row) pair that is still within reach, then note every query's reach."""
    for at in range(len(pairs)):
        query, row = pairs[at, 0], pairs[at, 1]
        near = floors[at] <= reach_between_points(gauge, found.limits[query], unit)
        if near and found.wants(query, row):
            found.offer(query, row, gauge.measure(queries, query, row))
    for query in range(len(reaches)):
        reaches[query] = reach_between_points(gauge, found.limits[query], unit)


class _Tile(NamedTuple):
    """Member m of team t is at m × teams + t, so that a team's best is a fast strided maximum."""

    codes: Any
    terms: Any  # Shape (scale size error, members, teams). Padding has an infinite size.
    rows: Any
    team_terms: Any  # The least and greatest scale, least size and greatest error of each team.


def _form_teams(codes: Any, terms: Any, first_row: int) -> _Tile:
    count, padded = len(codes), round_up(len(codes), 8 * _TEAM)
    # Bands of like scale, each sorted by size.
    band = _TEAM * math.ceil(math.sqrt(padded / _TEAM))
    order = terms[0].argsort()
    by_size = terms[1][order].argsort()
    order = order[by_size[(by_size // band).argsort(stable=True)]]
    rows = torch.cat([order, order[-1:].expand(padded - count)]).view(-1, _TEAM).T.contiguous()
    terms = terms[:, rows]
    team_terms = torch.stack(
        [terms[0].amin(0), terms[0].amax(0), terms[1].amin(0), terms[2].amax(0)]
    )
    terms[1][count <= torch.arange(padded, device=rows.device).view(-1, _TEAM).T] = math.inf
    return _Tile(codes[rows.view(-1)], terms, rows + first_row, team_terms)


def _floors(scaled_dots: Any, sizes: Any, errors: Any, asked: Any) -> Any:
    """Lower bounds, from dot products times the rows' scales, and the queries' own terms."""
    scale, size, error = asked
    return (sizes + size - 2 * scale * scaled_dots).clamp_(min=0).sqrt_() - errors - error


class _Products:
    """A block of queries times a tile."""

    def __init__(self, tile: _Tile, codes: Any, asked: Any) -> None:
        self.tile, self.asked = tile, asked[:, :, None]
        self.dots = torch._int_mm(codes, tile.codes.T).view(len(codes), _TEAM, -1)[: asked.shape[1]]
        best, (least, greatest, size, error) = self.dots.amax(1), tile.team_terms
        self.team_floors = _floors(
            best * torch.where(best > 0, greatest, least), size, error, self.asked
        )

    def _member_floors(self, queries: Any, teams: Any) -> Any:
        dots, (scales, sizes, errors) = (
            self.dots[queries, :, teams],
            self.tile.terms[:, :, teams].mT,
        )
        floors = _floors(dots * scales, sizes, errors, self.asked[:, queries])
        return floors.masked_fill_(dots == _OFFERED, math.inf)

    def _pairs(self, queries: Any, members: Any, teams: Any, floors: Any) -> tuple[Array, Array]:
        pairs = torch.stack([queries, self.tile.rows[members, teams]], dim=1)
        return pairs.cpu().numpy(), floors.cpu().numpy()

    def most_promising(self, count: int) -> tuple[Array, Array]:
        """About `count` rows for each query, which `within` will then leave out."""
        teams = self.team_floors.topk(min(count, self.dots.shape[2]), largest=False).indices
        queries = torch.arange(len(teams), device=teams.device)[:, None]
        floors = self._member_floors(queries.expand_as(teams).flatten(), teams.flatten())
        floors, places = floors.reshape(len(teams), -1).topk(
            min(count, teams.shape[1] * _TEAM), largest=False
        )
        queries, teams = (
            queries.expand_as(places).flatten(),
            teams.gather(1, places // _TEAM).flatten(),
        )
        self.dots[queries, places.flatten() % _TEAM, teams] = _OFFERED
        return self._pairs(queries, places.flatten() % _TEAM, teams, floors.flatten())

    def within(self, reaches: Array, most: int) -> tuple[Array, Array] | None:
        """Every other row that passes the screen; None if more than `most` do."""
        limits = torch.from_numpy(reaches).to(self.dots.device)[:, None]
        passing, kept = (self.team_floors <= limits).nonzero(), []
        for part in passing.split(1 << 17):
            queries, teams = part.T
            floors = self._member_floors(queries, teams)
            at, members = (floors <= limits[queries]).nonzero().T
            if (most := most - len(at)) < 0:
                return None
            kept.append(self._pairs(queries[at], members, teams[at], floors[at, members]))
        return np.concatenate([p for p, _ in kept]), np.concatenate([f for _, f in kept])


def _free_bytes(device: Any) -> int:
    if device.type == "cpu":
        return 512 << 20
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return int(torch.cuda.mem_get_info(device)[0] + cached)


class DeviceScan(Engine):
    """Blocks that defeat the screen, and searches within a class, go to the CPU's engine."""

    fewest_queries, most_queries = 1024, _MOST_QUERIES

    def __init__(
        self, gauge: Any, device: str, n_jobs: int | None, on_cpu: Callable[[], Engine]
    ) -> None:
        self.frame, self.device = Frame.around(gauge), torch.device(device)
        self.on_cpu, self.turns, self.building = (
            cache(on_cpu),
            threading.Semaphore(_IN_FLIGHT),
            threading.Lock(),
        )
        rows, self.width = len(gauge.rows), round_up(self.frame.width, 16)
        self.query_ns = 5000 + rows / 200
        # A third of the memory is for products, a third for tiles that stay, the rest for scratch.
        third = _free_bytes(self.device) // 3
        per_row = _IN_FLIGHT * _MOST_QUERIES * 4 + 2 * self.width
        size = round_up(max(1, min(third // per_row, (1 << 29) // self.width)), 8 * _TEAM)
        self.tiles = []
        for first in range(0, rows, size):
            tile = _form_teams(
                *self._upload(self.frame.rows, first, min(rows, first + size), n_jobs), first
            )
            stays = (first + size) * (self.width + 24) <= third
            self.tiles.append(tile if stays else _Tile(*(part.cpu() for part in tile)))

    def _upload(
        self, place: Callable[[Array], Placed], start: int, stop: int, n_jobs: int | None
    ) -> tuple[Any, Any]:
        """The codes and terms of some points."""
        count, screen = stop - start, ByteScreen(VnniDots())
        coded, origin = (
            new_coded(count, self.width // 4, np.int32),
            np.zeros(self.width, np.float32),
        )

        def work(first: int, last: int) -> None:
            _encode(screen, place(np.arange(start + first, start + last)), origin, coded, first)

        in_blocks(
            work,
            count,
            self.width,
            n_jobs,
            at_most=max(64, (1 << 19) // self.width),
            name="Indexing",
        )
        codes, terms = (
            torch.from_numpy(coded.words.view(np.int8)),
            torch.from_numpy(coded.terms[:3]),
        )
        return codes.to(self.device), terms.to(self.device)

    def search(self, queries: Any, found: Collector) -> None:
        limits = found.limits.copy()
        if len(found.exceptions.tags) or not self._screen(queries, found):
            start_again(found, slice(None))
            found.limits[:] = limits
            with self.building:
                engine = self.on_cpu()
            engine.search(queries, found)

    def _screen(self, queries: Any, found: Collector) -> bool:
        count, gauge, unit = len(queries), self.frame.gauge, self.frame.unit
        codes, asked = self._upload(self.frame.queries(queries).take, 0, count, 1)
        codes = torch.nn.functional.pad(codes, (0, 0, 0, -count % 32))  # As cuBLAS needs.
        reaches, nothing = (
            np.empty(count, np.float32),
            (np.empty((0, 2), np.int64), np.empty(0, np.float32)),
        )
        _verify(gauge, queries, unit, *nothing, reaches, found)
        for tile in self.tiles:
            with self.turns:
                products = _Products(_Tile(*(part.to(self.device) for part in tile)), codes, asked)
                if found.seats < math.inf and np.isinf(found.limits).any():
                    best = products.most_promising(int(min(found.seats, 1024)) + 2)
                    _verify(gauge, queries, unit, *best, reaches, found)
                survivors = products.within(reaches, max(1 << 16, 1024 * count))
                del products
            if survivors is None:
                return False
            _verify(gauge, queries, unit, *survivors, reaches, found)
        return True
