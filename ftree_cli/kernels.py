"""How Python functions become machine code, and where that code is kept.

Numba's own cache looks only at a kernel's file, needs a writable install and takes no lock. Here kernels
are cached in a private folder named after all the engines' sources, and one process compiles while the others
wait.
"""

import functools
import hashlib
import logging
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from filelock import FileLock
from llvmlite import ir
from numba.core import cgutils, event, types
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic, overload_method, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

log = logging.getLogger(__name__)

ENGINES = ("curves", "distances", "rules", "trees")
# Sums may be reordered, so that they vectorise. NaN keeps its meaning, because it marks gaps.
VECTORISED = frozenset({"reassoc", "contract", "nsz"})
# Minima and maxima vectorise only when there is known to be no NaN.
VECTORISED_NO_NAN = VECTORISED | {"nnan"}


def _options(math: frozenset[str]) -> dict[str, Any]:
    return {"fastmath": set(math), "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(*, math: frozenset[str] = frozenset()) -> Callable[[Function], Function]:
    """Compile a function that Python calls, on first use. It releases the GIL.

    It cannot allocate arrays, which spares it the reference counts that threads would fight over.
    """

    def decorate(function: Function) -> Function:
        dispatcher = numba.njit(nogil=True, **_options(math))(function)
        dispatcher.compile = functools.partial(_load_or_compile, dispatcher, dispatcher.compile)
        return dispatcher

    return decorate


def subroutine(*, math: frozenset[str] = frozenset(), inline: bool = False) -> Callable[[Function], Function]:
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
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, every_level, as_data = word(0), word(3), word(1)
        pointer = builder.inttoptr(arguments[0], cgutils.voidptr_t)
        builder.call(function, [pointer, for_reading, every_level, as_data])

    return types.void(types.intp), emit


class _CompileNotice(event.Listener):
    """Explains the pause of a first run, once."""

    given = False

    def on_start(self, _: event.Event) -> None:
        if not self.given:
            self.given = True
            log.info("Compiling for this machine. Later runs skip this step.")

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())


class _Cache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Skip the loading of Numba's whole compiler library, which finished code has no use for."""
        return self._load_overload(signature, context)


def _load_or_compile(dispatcher: Any, compile_signature: Callable[[Any], Any], signature: Any) -> Any:
    root = _cache_root()
    if root is None:
        return compile_signature(signature)
    folder = root / _source_digest()
    with global_compiler_lock:
        usual_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            with FileLock(folder / f"{dispatcher.__module__}.{dispatcher.__name__}.lock"):
                dispatcher._cache = _Cache(dispatcher.py_func)
                return compile_signature(signature)
        except OSError:  # a full disk costs the cache, not the run
            return compile_signature(signature)
        finally:
            numba.config.CACHE_DIR = usual_folder


@functools.cache
def _cache_root() -> Path | None:
    """The first usable folder that no other user can plant code in."""
    user = os.getuid() if hasattr(os, "getuid") else 0
    home_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    preferred = Path(os.environ.get("FTREE_CACHE_DIR") or Path(home_cache, "ftree"))
    for folder in (lambda: preferred, lambda: Path(tempfile.gettempdir(), f"ftree-cache-{user}")):
        try:
            root = folder()
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=root).close()
            if root.lstat().st_uid == root.stat().st_uid == user:
                return root
        except OSError:
            continue
    return None


@functools.cache
def _source_digest() -> str:
    """A kernel can take in code from any engine, through a call or through the class of an argument."""
    package, digest = Path(__file__).parent, hashlib.sha256(numba.__version__.encode())
    for folder in (".", *ENGINES):
        for path in sorted((package / folder).glob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:20]
