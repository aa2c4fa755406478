"""The decorators that turn Python into machine code."""

import os
import time
from collections.abc import Callable
from functools import cache, update_wrapper
from inspect import isfunction, signature
from typing import Any, Generic, ParamSpec, TypeVar

import numba
import numpy as np
from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.typing.templates import infer_getattr, make_overload_method_template
from numba.extending import overload

from tonari.runtime.cache import KernelCache, Ledger
from tonari.runtime.pipeline import BranchyCompiler, HelperCompiler, KernelCompiler
from tonari.runtime.threads import on_pool_thread

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")

# Without Numba's memory manager there is no reference counting in inner loops. Without fast
# arithmetic every CPU rounds alike. Division by zero gives infinity, as in NumPy.
_OPTIONS = {"_nrt": False, "fastmath": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_LINKED = {**_OPTIONS, "pipeline_class": HelperCompiler}
_INLINED = {**_LINKED, "forceinline": True}

# A job of up to this many steps takes a few tenths of a second uncompiled, against seconds to
# compile. Once runs have spent the allowance like that between them, compiling is the better buy.
_TINY_STEPS = 150_000
_INTERPRETED_SECONDS = 3.0
_ledger = cache(Ledger)

if hasattr(os, "register_at_fork"):  # A child must not inherit another thread's half-done compile.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


class Kernel(Generic[P, R]):
    """A function that Python calls and that runs compiled, without the interpreter lock."""

    def __init__(self, function: Callable[P, R], compiler: type) -> None:
        update_wrapper(self, function)
        self.source = function
        self.compiled: Any = numba.njit(nogil=True, pipeline_class=compiler, **_OPTIONS)(function)
        self.compiled._cache = KernelCache(function.__module__, function.__name__)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        result: R = self.compiled(*args)
        return result

    def sized(self, steps: float) -> Callable[P, R]:
        """The kernel for a job of about `steps` inner iterations that needs no vector type."""
        # On a pool thread, a small block is part of a large job.
        if self.compiled.overloads or steps > _TINY_STEPS or on_pool_thread():
            compiled: Callable[P, R] = self.compiled
            return compiled
        return self._spare_the_compile

    def _spare_the_compile(self, *args: P.args, **kwargs: P.kwargs) -> R:
        began = time.thread_time()
        cached = self.compiled._cache.holds(tuple(map(numba.typeof, args)))
        if cached or _ledger().seconds > _INTERPRETED_SECONDS:
            return self(*args, **kwargs)
        with np.errstate(all="ignore"):
            result = self.source(*args, **kwargs)
        _ledger().add(time.thread_time() - began)
        return result


def kernel(function: Callable[P, R]) -> Kernel[P, R]:
    return Kernel(function, KernelCompiler)


def branchy_kernel(function: Callable[P, R]) -> Kernel[P, R]:
    """For a kernel whose plain loops are all short. LLVM neither unrolls nor vectorises them,
    which would make them slower both to compile and to enter.
    """
    return Kernel(function, BranchyCompiler)


def _chooser(like: Callable[..., Any], choose: Callable[..., Any]) -> Callable[..., Any]:
    """Numba reads the parameters from the function that picks an implementation."""
    choose.__signature__ = signature(like)  # type: ignore[attr-defined]
    return choose


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """Let kernels call a function at no cost. It stays callable from Python."""
    overload(function, jit_options=_INLINED, strict=False)(_chooser(function, lambda *_: function))
    return function


def subroutine(function: Callable[P, R]) -> Callable[P, R]:
    """Like `inlined`, for long code on a rare path: one copy keeps compiling quick."""
    overload(function, jit_options=_LINKED, strict=False)(_chooser(function, lambda *_: function))
    return function


_METHODS: dict[str, dict[type, Any]] = {}


def methods(cls: type[T]) -> type[T]:
    """Let kernels call the methods of a named tuple.

    Numba tells named tuples apart by class name, so no two in the package may share one.
    Methods of one name take the same parameters in every class, and a class needs a field.
    """
    for name, function in vars(cls).items():
        if isfunction(function) and not name.startswith("_"):
            if name not in _METHODS:
                _METHODS[name] = {}
                _dispatch(name, function)
            _METHODS[name][cls] = function
    return cls


def borrows(*functions: Callable[..., Any]) -> Callable[[type[T]], type[T]]:
    """Give a named tuple another's methods, since it cannot inherit them. Goes below `@methods`."""

    def lend(cls: type[T]) -> type[T]:
        for function in functions:
            setattr(cls, function.__name__, function)
        return cls

    return lend


def _dispatch(name: str, like: Callable[..., Any]) -> None:
    """Like Numba's `overload_method`, which would hide a field of this name in any named tuple."""
    choose = _chooser(like, lambda self, *_: _METHODS[name].get(self.instance_class))
    options = {"jit_options": _INLINED, "strict": False}
    overload(choose, **options)(choose)
    on_any_tuple = make_overload_method_template(
        types.BaseNamedTuple, name, choose, "never", **options
    )

    @infer_getattr
    class OnOurs(on_any_tuple):  # type: ignore[misc, valid-type]
        def _resolve(self, kind: Any, attribute: str) -> Any:
            ours = kind.instance_class in _METHODS[name]
            return super()._resolve(kind, attribute) if ours else None
