"""Which vector instructions kernels may use."""

import ctypes
import os
import sys
from functools import cache

from numba.core.registry import cpu_target

# Each set's needs, best first. Numba's target is asked, not the host: it is never the larger.
_NEEDS = {
    "amx": {"amx-int8", "amx-tile", "avx512vnni", "avx512bw"},
    "vnni": {"avx512vnni", "avx512bw"},
    "avx2": {"avx2", "fma"},
    "portable": set(),
}


@cache
def target() -> tuple[str, str, str]:
    """The triple, CPU name and features that Numba compiles for."""
    triple, name, features = cpu_target.target_context.codegen().magic_tuple()
    return triple, name, features


@cache
def _features() -> set[str]:
    return {feature[1:] for feature in target()[2].split(",") if feature.startswith("+")}


def _ask_for_tiles() -> bool:
    arch_prctl, request_permission, tile_data = 158, 0x1023, 18
    return bool(ctypes.CDLL(None).syscall(arch_prctl, request_permission, tile_data) == 0)


@cache
def _tiles_permitted() -> bool:
    """Linux kills a process that touches AMX tiles without asking, and it may refuse."""
    return sys.platform == "linux" and _ask_for_tiles()


def runnable_sets() -> list[str]:
    """The instruction sets that work here and that `TONARI_ISA` allows, best first."""
    names = list(_NEEDS)
    cap = os.environ.get("TONARI_ISA", "").strip().lower() or names[0]
    if cap not in names:
        raise ValueError(f"TONARI_ISA is {cap!r}; it must be one of {', '.join(names)}.")
    present = [name for name in names[names.index(cap) :] if _NEEDS[name] <= _features()]
    return [name for name in present if name != "amx" or _tiles_permitted()]


def instruction_set() -> str:
    return runnable_sets()[0]


def has_wide_registers() -> bool:
    """Whether there are 32 registers of 512 bits. Some CPUs have them without VNNI."""
    capped = os.environ.get("TONARI_ISA", "").strip().lower() in ("avx2", "portable")
    return "avx512bw" in _features() and not capped


def counts_bits_by_word() -> bool:
    return has_wide_registers() and "avx512vpopcntdq" in _features()
