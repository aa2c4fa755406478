"""Gives every library the same threads, and its best kernels for the chosen instruction set."""

import ctypes
import os
import platform
import re
import sys
from importlib import import_module
from pathlib import Path

# From the least to the most capable, each with the CPU flag that shows it.
ISA_FLAGS = {"portable": None, "avx2": "avx2", "vnni": "avx512_vnni", "amx": "amx_int8"}


def _cpu_field(name: str) -> str:
    path = Path("/proc/cpuinfo")
    match = path.exists() and re.search(rf"^{name}\s*: (.*)$", path.read_text(), re.MULTILINE)
    return match[1] if match else ""


def cpu_name() -> str:
    return _cpu_field("model name") or platform.machine()


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def configure(threads: int, cap: str | None) -> str:
    """Set the environment, before any numeric library loads. Returns the instruction set in use."""
    flags = _cpu_field("flags").split()
    names = list(ISA_FLAGS)
    allowed = names[: names.index(cap) + 1] if cap else names
    isa = [name for name in allowed if ISA_FLAGS[name] in (None, *flags)][-1]

    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = str(threads)
    if cap:
        os.environ["TONARI_ISA"] = cap

    # The OpenBLAS in faiss's wheel does not know recent CPUs and would take a kernel several
    # times slower, and inherited settings may pin a slow one too.
    os.environ.pop("OPENBLAS_L2_SIZE", None)
    os.environ.pop("OPENBLAS_CORETYPE", None)
    if "avx512vl" in flags and cap != "avx2":
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"
    elif "avx2" in flags:
        os.environ["OPENBLAS_CORETYPE"] = "Haswell"

    if cap == "avx2" and "avx512f" in flags:
        # TONARI_ISA picks the screen; this holds the rest of our code to AVX2 as well.
        os.environ["NUMBA_CPU_NAME"] = "haswell"
        os.environ["NUMBA_CPU_FEATURES"] = "+avx2,+fma,+bmi,+bmi2,+popcnt,+lzcnt"
        os.environ["FAISS_SIMD_LEVEL"] = "AVX2"
        os.environ["MKL_ENABLE_INSTRUCTIONS"] = "AVX2"
        os.environ["NPY_DISABLE_CPU_FEATURES"] = "X86_V4 AVX512_ICL AVX512_SPR"
        _cap_onedal_at_avx2()
    return isa


def _cap_onedal_at_avx2() -> None:
    """oneDAL, under intelex, has no variable for this: call Environment::setCpuId(daal::avx2)."""
    avx2 = 4
    for path in Path(sys.prefix, "lib").glob("libonedal_core.so.?"):
        import_module("onedal")  # Loads the library with everything that it needs.
        library = ctypes.CDLL(str(path))
        instance = library["_ZN4daal8services10interface111Environment11getInstanceEv"]
        instance.restype = ctypes.c_void_p
        set_cpu = library["_ZN4daal8services10interface111Environment8setCpuIdEi"]
        if set_cpu(ctypes.c_void_p(instance()), avx2) != avx2:
            raise RuntimeError("oneDAL could not be capped at AVX2")
