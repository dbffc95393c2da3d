"""How kernels are compiled and cached. Every compile option is set here."""

import contextlib
import functools
import hashlib
import logging
import os
import threading
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache
from numba.extending import overload

from w2v_cli.kernels.constants import Constants

log = logging.getLogger(__name__)
Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so the runtime is off: its atomic reference counts would sit in the hot loops.
_OPTIONS = {"error_model": "numpy", "_nrt": False}
_INLINED = {**_OPTIONS, "forceinline": True}
_making = threading.Lock()


def helper(function: Function) -> Function:
    """Make `function` callable from kernels, which inline it."""
    overload(function, jit_options=_INLINED, strict=False)(lambda *args: function)
    return function


def chosen_by_plan(choose: Callable[[Any], Callable[..., Any]]) -> Callable[..., Any]:
    """A helper whose body `choose` picks from its first argument, a plan. Other bodies are not compiled."""

    def chosen(*args: Any) -> Any:
        raise TypeError(f"{choose.__name__} runs only inside a kernel")

    overload(chosen, jit_options=_INLINED, strict=False)(lambda plan, *args: choose(plan.constants))
    return chosen


def kernel(function: Function) -> Function:
    """An entry point for Python: compiled at its first call, cached on disk, and run without the GIL.

    Each value of a first argument of type Constants is a variant of its own.
    """

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        with _making:
            compiled = _variant(function, args[0] if isinstance(args[0], Constants) else None)
            if not compiled.overloads:
                _compile_aside(compiled, args)
        return compiled(*args)

    return call  # type: ignore[return-value]


def _compile_aside(dispatcher: Any, args: tuple[Any, ...]) -> None:
    """Compile on another thread, since LLVM would hold up Ctrl-C on this one, or swallow it."""

    def compile_quietly() -> None:
        with contextlib.suppress(Exception):  # the call that follows raises it again
            dispatcher.compile(tuple(map(numba.typeof, args)))

    thread = threading.Thread(target=compile_quietly, daemon=True)
    thread.start()
    thread.join()


@functools.cache
def _variant(function: Callable[..., Any], constants: Constants | None) -> Any:
    """The entry point for `function` with one set of compile-time constants.

    Numba keys its cache on the defining file alone, and numbers the entries of one name in a way that
    simultaneous first runs can mix up. So each source version, CPU and variant gets a name of its own.
    """
    cpu = numba.core.registry.cpu_target.target_context.codegen().magic_tuple()
    tag = hashlib.sha256(repr((_source_digest(), cpu, constants)).encode()).hexdigest()[:16]
    copy = FunctionType(function.__code__, function.__globals__, function.__name__)
    copy.__qualname__ = f"{function.__name__}_{tag}"
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(copy)
    try:
        dispatcher._cache = _ForgivingCache(copy)
    except RuntimeError:
        _warn_uncached()
    return dispatcher


class _ForgivingCache(FunctionCache):
    """A cache whose faults cost a compilation and never the run."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # The public method first imports all of the compiler, which takes 0.3 s and which these kernels,
            # having no runtime, do not need.
            found = self._load_overload(signature, context)
        except Exception:  # unpickling damaged bytes can raise anything
            found = None
            _say_once(logging.WARNING, "the compile cache is damaged; rebuilding it")
            try:
                self.flush()
            except OSError:
                _warn_uncached()
        if found is None:
            _say_once(logging.INFO, "compiling kernels for this CPU and these settings; later runs reuse them")
        return found

    def save_overload(self, signature: Any, result: Any) -> None:
        try:
            super().save_overload(signature, result)
        except Exception:
            _warn_uncached()


def _warn_uncached() -> None:
    # No shared temporary folder stands in: cache entries are pickles, which another user could replace.
    _say_once(
        logging.WARNING,
        "cannot write the compile cache, so every run will be compiling its kernels; "
        "set NUMBA_CACHE_DIR to a writable folder of your own",
    )


@functools.cache
def _say_once(level: int, message: str) -> None:
    log.log(level, message)


@functools.cache
def _source_digest() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def vector_lanes() -> int:
    """Floats in a vector: 16 with AVX-512, otherwise 8. W2V_LANES=8 or 16 forces a width on any CPU."""
    forced = os.environ.get("W2V_LANES")
    if forced in ("8", "16"):
        return int(forced)
    *_, features = numba.core.registry.cpu_target.target_context.codegen().magic_tuple()
    return 16 if "+avx512f" in features.split(",") else 8
