"""How kernels are compiled and cached. Every compile option, and every use of Numba's internals, is here."""

import contextlib
import functools
import glob
import hashlib
import inspect
import logging
import os
import pickle
import threading
from collections.abc import Callable
from pathlib import Path
from types import FunctionType, SimpleNamespace
from typing import Any, TypeVar

import numba
from numba.core import ir, ir_utils, typed_passes, untyped_passes
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.registry import cpu_target
from numba.core.serialize import dumps
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, overload

from w2v_cli.files.targets import open_target
from w2v_cli.kernels.compiler.constants import Constants, ConstantsType, type_of

log = logging.getLogger(__name__)
Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so the runtime is off: its atomic reference counts would sit in the hot loops.
_OPTIONS = {"error_model": "numpy", "_nrt": False}
_COMPILING = "compiling kernels for this CPU and these settings; later runs reuse them"
_making = threading.Lock()


@register_pass(mutates_CFG=True, analysis_only=False)
class _PruneByPlan(FunctionPass):
    """Drops what `if plan.flag:` rules out, so that a plan compiles only the code that it uses."""

    _name = "w2v_prune_by_plan"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        code, pruned = state.func_ir, False

        def flag(variable: Any) -> Any:
            value = ir_utils.guard(ir_utils.get_definition, code, variable)
            if isinstance(value, ir.Arg):
                return getattr(state.args[value.index], "constants", None)
            return getattr(flag(value.value), value.attr, None) if getattr(value, "op", "") == "getattr" else None

        for block in code.blocks.values():
            if isinstance(last := block.terminator, ir.Branch):
                test = code.get_definition(last.cond)  # a call of bool
                if getattr(test, "op", "") == "call" and isinstance(known := flag(test.args[0]), bool):
                    block.body[-1], pruned = ir.Jump(last.truebr if known else last.falsebr, last.loc), True
        if pruned:
            for label in compute_cfg_from_blocks(code.blocks).dead_nodes():
                del code.blocks[label]
            code._definitions = ir_utils.build_definitions(code.blocks)
        return pruned


class _Pipeline(CompilerBase):
    """The passes that plain loops need. Numba's others, for closures, exceptions and the like, only take time."""

    def define_pipelines(self) -> list[Any]:
        manager = PassManager("kernel")
        for step in (
            untyped_passes.TranslateByteCode, untyped_passes.FixupArgs, untyped_passes.IRProcessing,
            _PruneByPlan, untyped_passes.GenericRewrites, untyped_passes.ReconstructSSA,
            typed_passes.NopythonTypeInference, typed_passes.PreLowerStripPhis, typed_passes.IRLegalization,
            typed_passes.NativeLowering, typed_passes.NoPythonBackend,
        ):  # fmt: skip
            manager.add_pass(step)
        manager.finalize()
        return [manager]


class _HelperCode(JITCodeLibrary):
    """Kept as it was written, for the kernel that inlines it to optimise. Numba would also make machine code of it."""

    codegen = SimpleNamespace(set_env=lambda *_: None)  # all that is asked of it

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class _HelperPipeline(_Pipeline):
    def define_pipelines(self) -> list[Any]:
        self.state.library = _HelperCode(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        return super().define_pipelines()


_INLINED = {**_OPTIONS, "forceinline": True, "no_cfunc_wrapper": True, "pipeline_class": _HelperPipeline}


@infer_getattr
class _ConstantAttributes(AttributeTemplate):
    key = ConstantsType

    def generic_resolve(self, owner: ConstantsType, name: str) -> Any:
        return type_of(getattr(owner.constants, name))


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


def awaits_compiling(entry: Callable[..., Any], constants: Constants) -> bool:
    """Whether a kernel is not in the cache, and could be put there. If so, it says that it is compiling."""
    dispatcher = _variant(inspect.unwrap(entry), constants)
    if dispatcher.overloads or not isinstance(cache := dispatcher._cache, _ForgivingCache):
        return False
    if missing := not glob.glob(glob.escape(cache.prefix) + "*"):
        _say_once(logging.INFO, _COMPILING)
    return missing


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

    Numba keys its cache on the defining file alone, so each source version, CPU and variant gets a name of its own.
    """
    tag = hashlib.sha256(repr((_source_digest(), _cpu(), constants)).encode()).hexdigest()[:16]
    copy = FunctionType(function.__code__, function.__globals__, function.__name__)
    copy.__qualname__ = f"{function.__name__}_{tag}"
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, pipeline_class=_Pipeline, **_OPTIONS)(copy)
    try:
        dispatcher._cache = _ForgivingCache(copy)
    except RuntimeError:
        _warn_uncached()
    return dispatcher


class _CheckedFiles:
    """One file an entry, led by its digest. Numba's own store would run damaged machine code."""

    def __init__(self, prefix: str, source_stamp: Any) -> None:
        self._prefix, self._stamp = prefix, (numba.__version__, source_stamp)

    def _path(self, key: Any) -> str:
        return f"{self._prefix}.{hashlib.sha256(repr((numba.__version__, key)).encode()).hexdigest()[:16]}.nbc"

    def load(self, key: Any) -> Any:
        try:
            content = Path(self._path(key)).read_bytes()
        except FileNotFoundError:
            return None
        if content[:32] != hashlib.sha256(content[32:]).digest():
            raise ValueError("the entry does not match its digest")
        stamp, stored_key, entry = pickle.loads(content[32:])
        return entry if (stamp, stored_key) == (self._stamp, key) else None

    def save(self, key: Any, entry: Any) -> None:
        content = dumps((self._stamp, key, entry))
        with open_target(self._path(key)) as file:
            file.write(hashlib.sha256(content).digest() + content)


class _ForgivingCache(FunctionCache):
    """A cache whose faults cost a compilation and never the run."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self.prefix = os.path.join(self.cache_path, self._impl.filename_base)
        self._cache_file = _CheckedFiles(self.prefix, self._impl.locator.get_source_stamp())

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # The public method first imports all of the compiler, which takes 0.3 s and which these kernels,
            # having no runtime, do not need.
            found = self._load_overload(signature, context)
        except Exception:  # whatever is wrong with the entry, the next save replaces it
            found = None
            _say_once(logging.WARNING, "the compile cache is damaged; rebuilding it")
        if found is None:
            _say_once(logging.INFO, _COMPILING)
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
    sources = sorted(Path(__file__).parent.parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def _cpu() -> tuple[str, str, str]:
    """The target triple, the CPU's name and its features."""
    return cpu_target.target_context.codegen().magic_tuple()


def vector_lanes() -> int:
    """Floats in a vector: 16 with AVX-512, otherwise 8. W2V_LANES=8 or 16 forces a width on any CPU."""
    forced = os.environ.get("W2V_LANES")
    if forced in ("8", "16"):
        return int(forced)
    *_, features = _cpu()
    return 16 if "+avx512f" in features.split(",") else 8
