"""How Python functions become machine code."""

import functools
import logging
from collections.abc import Callable
from typing import Any, Protocol

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import event
from numba.extending import intrinsic, overload_method, register_jitable

from ftree_cli import kernel_cache

log = logging.getLogger(__name__)

# Sums may be reordered, so that they vectorise. NaN keeps its meaning, because it marks gaps.
VECTORISED = frozenset({"reassoc", "contract", "nsz"})
# Minima and maxima vectorise only when there is known to be no NaN.
VECTORISED_NO_NAN = VECTORISED | {"nnan"}


def _options(math: frozenset[str]) -> dict[str, Any]:
    return {"fastmath": set(math), "error_model": "numpy", **_private_options()}


@functools.cache
def _private_options() -> dict[str, bool]:
    """Those that this Numba still has: no reference counts, and no entry point for C."""
    try:
        from numba.core.cpu import CPUTargetOptions
    except ImportError:
        return {}
    wanted = {"_nrt": False, "no_cfunc_wrapper": True}
    return {name: value for name, value in wanted.items() if hasattr(CPUTargetOptions, name)}


class Compiler(Protocol):
    """A decorator that keeps a function's signature."""

    def __call__[Function: Callable[..., Any]](self, function: Function, /) -> Function: ...


def kernel(*, math: frozenset[str] = frozenset()) -> Compiler:
    """Compile a function that Python calls, on first use. It releases the GIL.

    It cannot allocate arrays, which spares it the reference counts that threads would fight over.
    """

    def decorate[Function: Callable[..., Any]](function: Function) -> Function:
        dispatcher = numba.njit(nogil=True, **_options(math))(function)
        try:
            from ftree_cli import numba_hooks

            numba_hooks.install(dispatcher)
        except ImportError, AttributeError:
            kernel_cache.report_failure()
        return dispatcher

    return decorate


def subroutine(*, math: frozenset[str] = frozenset(), inline: bool = False) -> Compiler:
    """Compile a function into the kernels that call it. Called from Python, it stays Python."""
    return register_jitable(forceinline=inline, **_options(math))


def compiled_method(name: str, math: frozenset[str] = frozenset()) -> None:
    """Let kernels call this method on any NamedTuple that defines it.

    The call is resolved at compile time, so one algorithm serves several classes at no cost.
    """

    def resolve(self: Any, *args: Any) -> Any:
        method = subroutine(math=math, inline=True)(getattr(self.instance_class, name))
        return lambda self, *args: method(self, *args)

    overload_method(types.BaseNamedTuple, name, strict=False, jit_options=_options(math))(resolve)


def forward_method(kind: Any, name: str, call: Callable[..., Any]) -> None:
    """In kernels, turn `value.name(*args)` into `call(value, args)` for values of this Numba type."""

    def resolve(self: Any, *args: Any) -> Any:
        return (lambda self, *args: call(self, args)) if self == kind else None

    options = _options(frozenset()) | {"forceinline": True}
    overload_method(type(kind), name, strict=False, jit_options=options)(resolve)


@subroutine(inline=True)
def to_bits(magnitude: float) -> Any:
    """Floats from 0 up order as their bits do, and only an extreme of integers vectorises."""
    return np.float64(magnitude).view(np.int64)


@subroutine(inline=True)
def from_bits(bits: int) -> float:
    return np.int64(bits).view(np.float64)


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """In a kernel, start loading the cache line at `address`. Any address is harmless."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        word, pointer_type = ir.IntType(32), ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [pointer_type, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        for_reading, every_level, as_data = word(0), word(3), word(1)
        pointer = builder.inttoptr(arguments[0], pointer_type)
        builder.call(function, [pointer, for_reading, every_level, as_data])

    return types.void(types.intp), emit


def on_first_compile(action: Callable[[str], object]) -> None:
    """Call `action` once, with the kernel's module, if this process finds a kernel missing from the cache.

    That kernel is locked meanwhile, so `action` must not call it.
    """
    event.register("numba:compile", _FirstCompile(action))


class _FirstCompile(event.Listener):
    def __init__(self, action: Callable[[str], object]) -> None:
        self._pending = [action]

    def on_start(self, started: event.Event) -> None:
        if self._pending:
            self._pending.pop()(started.data["dispatcher"].__module__)

    def on_end(self, _: event.Event) -> None:
        pass


on_first_compile(lambda _: log.info("Compiling for this machine. Later runs skip this step."))
