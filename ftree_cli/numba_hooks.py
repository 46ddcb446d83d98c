"""Everything that reaches into Numba's private parts. Kernels run without it, after a longer wait.

Numba's own cache looks only at a kernel's file, needs a writable install, takes no lock and trusts what it
finds. These hooks put `kernel_cache` in its place, and spare the compiler most of its work.
"""

import contextlib
import functools
import pickle
import sys
from collections.abc import Callable, Iterator
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.serialize import dumps

from ftree_cli import kernel_cache

# A mistake in `_Library` would crash the process, so it serves only the releases that it was tested with.
OPTIMISED_ONCE_IN = {(0, 68)}
ENTRY_POINT_PREFIX = "_ZN7cpython"  # of the function through which Python calls a kernel


def install(dispatcher: Any) -> None:
    """Make a kernel load from the cache, or else compile quickly and store itself."""
    dispatcher._cache = cache = _Cache(f"{dispatcher.__module__}.{dispatcher.__qualname__}")
    dispatcher.compile = functools.partial(_load_or_compile, cache, dispatcher.compile)


def _load_or_compile(cache: _Cache, compile_signature: Callable[[Any], Any], signature: Any) -> Any:
    with global_compiler_lock, contextlib.ExitStack() as cache.while_compiling:
        return compile_signature(signature)


# CPython keeps frames in 16 kB chunks, and maps and unmaps one whenever the compiler's recursion crosses an
# edge, which takes a tenth of the time. A frame this large gets a chunk with room for all that it calls.
_load_or_compile.__code__ = _load_or_compile.__code__.replace(co_stacksize=2**16)


class _Cache(NullCache):
    """One kernel's machine code. If Numba no longer works as this expects, the kernel compiles each time."""

    while_compiling: contextlib.ExitStack

    def __init__(self, name: str) -> None:
        self._name = name

    def load_overload(self, signature: Any, context: Any) -> Any:
        with _optional():
            key = self._key(signature, context.codegen())
            if (stored := kernel_cache.read(key)) is None:
                self.while_compiling.enter_context(kernel_cache.locked(key))
                stored = kernel_cache.read(key)  # another process may have held the lock
            if stored is not None:
                return CompileResult._rebuild(context, *pickle.loads(stored))
            if numba.version_info.short in OPTIMISED_ONCE_IN:
                self.while_compiling.enter_context(_optimising_once(context.codegen()))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with _optional():
            if not compiled.library.has_dynamic_globals:  # addresses that hold in this process alone
                kernel_cache.write(self._key(signature, compiled.codegen), dumps(compiled._reduce()))

    def _key(self, signature: Any, codegen: Any) -> str:
        versions = [sys.implementation.cache_tag, *(each.__version__ for each in (numba, llvmlite, np))]
        arguments = [str(each) for each in getattr(signature, "args", signature)]
        return f"{self._name} {arguments} {codegen.magic_tuple()} {versions}"


@contextlib.contextmanager
def _optional() -> Iterator[None]:
    try:
        yield
    except Exception:  # there is no telling how a private interface will change
        kernel_cache.report_failure()


@contextlib.contextmanager
def _optimising_once(codegen: Any) -> Iterator[None]:
    usual = codegen._library_class, codegen.set_env

    def set_env(name: str, environment: Any) -> None:
        if codegen._engine.is_symbol_defined(name):  # a subroutine has no machine code to hold one
            type(codegen).set_env(codegen, name, environment)

    codegen._library_class, codegen.set_env = _Library, set_env
    try:
        yield
    finally:
        codegen._library_class, codegen.set_env = usual


class _Library(JITCodeLibrary):
    """A function's LLVM code. Only a kernel's is optimised and turned into machine code.

    Numba does both for every subroutine, and again for each caller up the chain, which takes it in.
    """

    _linking_libraries: list[Any]
    _is_subroutine = False

    def add_llvm_module(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        self._final_module.link_in(module)

    def finalize(self) -> None:
        own = {function.name for function in self.get_defined_functions()}
        if not any(name.startswith(ENTRY_POINT_PREFIX) for name in own):
            self._is_subroutine = self._finalized = True
            return
        for library in reversed(self._callees({})):  # the linker skips what nothing calls yet
            self._final_module.link_in(library._get_module_for_linking(), preserve=True)
        self._linking_libraries = []
        for function in self.get_defined_functions():
            if function.name not in own:
                function.linkage = "internal"  # so that LLVM drops those that it has inlined
        super().finalize()

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0 if self._is_subroutine else super().get_pointer_to_function(name)

    def _callees(self, found: dict[Any, None]) -> dict[Any, None]:
        """The libraries that this one calls, directly or not, each before its callers."""
        for library in self._linking_libraries:
            if library not in found:
                if isinstance(library, _Library):
                    library._callees(found)
                found[library] = None
        return found

    def _optimize_final_module(self) -> None:
        """Numba's extra passes prune reference counts, which kernels do not keep."""
        builder = self._codegen._pass_builder()
        builder.getModulePassManager().run(self._final_module, builder)
