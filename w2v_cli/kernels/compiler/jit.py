"""The compiling and caching of kernels. Every compile option, and every use of Numba's internals, is here.

`@kernel` marks a function that Python calls, and `@helper` one that kernels call. Both are compiled by a reduced
pipeline, which is much quicker than Numba's own but supports only plain loops and arithmetic: there are no closures,
exceptions or allocations, and helpers take positional arguments only.
"""

import contextlib
import ctypes
import functools
import glob
import hashlib
import inspect
import logging
import os
import pickle
import platform
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from types import FunctionType, SimpleNamespace
from typing import Any, TypeVar

import numba
from numba.core import ir, ir_utils, typed_passes, untyped_passes
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary, get_host_cpu_features
from numba.core.compiler import CompilerBase
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.registry import cpu_target
from numba.core.serialize import dumps
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, overload

from w2v_cli.errors import W2VError
from w2v_cli.files.targets import open_target
from w2v_cli.kernels.compiler.constants import Constants, ConstantsType, type_of

log = logging.getLogger(__name__)
Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so the runtime is off: its atomic reference counts would sit in the hot loops.
_OPTIONS = {"error_model": "numpy", "_nrt": False}
_COMPILING = "compiling kernels for this CPU and these settings; later runs reuse them"
_AT_HWCAP, _HWCAP_ASIMDDP = 16, 1 << 20  # Linux's numbers for the CPU's capabilities, and for the bit of `sdot`.
_compile_lock = threading.Lock()


@register_pass(mutates_CFG=True, analysis_only=False)
class _PruneByPlan(FunctionPass):
    """A compiler pass that drops what `if plan.flag:` rules out, so a plan compiles only the code that it uses."""

    _name = "w2v_prune_by_plan"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        """Replace each branch on a constant with a jump, and return whether there was any."""
        code = state.func_ir
        pruned = False

        def constant_of(variable: Any) -> Any:
            """Return the value of a variable that is a Constants argument or an attribute of one, or else None."""
            value = ir_utils.guard(ir_utils.get_definition, code, variable)
            if isinstance(value, ir.Arg):
                return getattr(state.args[value.index], "constants", None)
            if getattr(value, "op", "") == "getattr":
                return getattr(constant_of(value.value), value.attr, None)
            return None

        for block in code.blocks.values():
            last = block.terminator
            if isinstance(last, ir.Branch):
                test = code.get_definition(last.cond)  # Numba wraps each condition in a call of `bool`.
                known = constant_of(test.args[0]) if getattr(test, "op", "") == "call" else None
                if isinstance(known, bool):
                    block.body[-1] = ir.Jump(last.truebr if known else last.falsebr, last.loc)
                    pruned = True
        if pruned:
            for label in compute_cfg_from_blocks(code.blocks).dead_nodes():
                del code.blocks[label]
            code._definitions = ir_utils.build_definitions(code.blocks)
        return pruned


class _Pipeline(CompilerBase):
    """The compiler passes that plain loops need. Numba's others, for closures and the like, only take time."""

    def define_pipelines(self) -> list[Any]:
        manager = PassManager("kernel")
        for step in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            untyped_passes.IRProcessing,
            _PruneByPlan,
            untyped_passes.GenericRewrites,
            untyped_passes.ReconstructSSA,
            typed_passes.NopythonTypeInference,
            typed_passes.PreLowerStripPhis,
            typed_passes.IRLegalization,
            typed_passes.NativeLowering,
            typed_passes.NoPythonBackend,
        ):
            manager.add_pass(step)
        manager.finalize()
        return [manager]


class _HelperCode(JITCodeLibrary):
    """A code library that keeps a helper as unoptimised LLVM code, for the kernel that inlines it to optimise.

    Numba's own library would also optimise each helper and make machine code of it, which nothing would run.
    """

    codegen = SimpleNamespace(set_env=lambda *_: None)  # Numba calls nothing else on it.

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
    """The pipeline for helpers, which compiles into a `_HelperCode`."""

    def define_pipelines(self) -> list[Any]:
        self.state.library = _HelperCode(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        return super().define_pipelines()


_INLINED = {**_OPTIONS, "forceinline": True, "no_cfunc_wrapper": True, "pipeline_class": _HelperPipeline}


@infer_getattr
class _ConstantAttributes(AttributeTemplate):
    """The rule that tells Numba's type inference the type of an attribute of a Constants."""

    key = ConstantsType

    def generic_resolve(self, owner: ConstantsType, name: str) -> Any:
        return type_of(getattr(owner.constants, name))


def helper(function: Function) -> Function:
    """Make `function` callable from kernels, which inline it."""
    overload(function, jit_options=_INLINED, strict=False)(lambda *args: function)
    return function


def chosen_by_plan(choose: Callable[[Any], Callable[..., Any]]) -> Callable[..., Any]:
    """Make a helper whose body `choose` picks from the helper's first argument, which is a plan.

    Kernels call the result with the arguments of that body. The other bodies are not compiled.
    """

    def chosen(*args: Any) -> Any:
        raise TypeError(f"{choose.__name__} runs only inside a kernel")

    overload(chosen, jit_options=_INLINED, strict=False)(lambda plan, *args: choose(plan.constants))
    return chosen


def kernel(function: Function) -> Function:
    """Make `function` an entry point for Python: compiled at its first call, cached on disk, and run without the GIL.

    If the first argument is a Constants, each of its values gets a compiled variant of its own.
    """

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        with _compile_lock:
            compiled = _variant(function, args[0] if isinstance(args[0], Constants) else None)
            if not compiled.overloads:
                _compile_on_thread(compiled, args)
        return compiled(*args)

    return call  # type: ignore[return-value]


def awaits_compiling(entry: Callable[..., Any], constants: Constants) -> bool:
    """Return whether a kernel is missing from a cache that could hold it. If so, log that it is being compiled."""
    dispatcher = _variant(inspect.unwrap(entry), constants)
    cache = dispatcher._cache
    if dispatcher.overloads or not isinstance(cache, _ForgivingCache):
        return False
    missing = not glob.glob(glob.escape(cache.prefix) + "*")
    if missing:
        _say_once(logging.INFO, _COMPILING)
    return missing


def _compile_on_thread(dispatcher: Any, args: tuple[Any, ...]) -> None:
    """Compile on another thread, since LLVM would hold up Ctrl-C on this one, or swallow it."""

    def compile_quietly() -> None:
        with contextlib.suppress(Exception):  # The call that follows raises it again.
            dispatcher.compile(tuple(map(numba.typeof, args)))

    thread = threading.Thread(target=compile_quietly, daemon=True)
    thread.start()
    thread.join()


@functools.cache
def _variant(function: Callable[..., Any], constants: Constants | None) -> Any:
    """Return the Numba dispatcher for `function` with one set of compile-time constants.

    Numba keys its cache on the defining file alone, so each source version, CPU and variant gets a name of its own.
    """
    tag = hashlib.sha256(repr((_source_digest(), _cpu(), constants)).encode()).hexdigest()[:16]
    if numba.config.DISABLE_JIT:
        raise W2VError("NUMBA_DISABLE_JIT is set, and w2v's kernels run only when they are compiled; unset it")
    copy = FunctionType(function.__code__, function.__globals__, function.__name__)
    copy.__qualname__ = f"{function.__name__}_{tag}"
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, pipeline_class=_Pipeline, **_OPTIONS)(copy)
    try:
        dispatcher._cache = _ForgivingCache(copy)
    except RuntimeError:
        _warn_uncached()
    return dispatcher


class _CheckedFiles:
    """A store that keeps each cache entry in one file, after its SHA-256 digest.

    Numba's own store has no such check, and would run damaged machine code.
    """

    def __init__(self, prefix: str, source_stamp: Any) -> None:
        self._prefix, self._stamp = prefix, (numba.__version__, source_stamp)

    def _path(self, key: Any) -> str:
        return f"{self._prefix}.{hashlib.sha256(repr((numba.__version__, key)).encode()).hexdigest()[:16]}.nbc"

    def load(self, key: Any) -> Any:
        """Return the entry for `key`, or None if it is absent or stale. Raise ValueError if it is damaged."""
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
        except Exception:  # Whatever is wrong with the entry, the next save replaces it.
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
    """Log a message, unless this process has logged it already."""
    log.log(level, message)


@functools.cache
def _source_digest() -> str:
    """Return a digest of all the kernels' source, so that editing any helper invalidates the cache."""
    sources = sorted(Path(__file__).parent.parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def _cpu() -> tuple[str, str, str]:
    """Return the target triple, the CPU's name and its features."""
    return cpu_target.target_context.codegen().magic_tuple()


def cpu_features() -> set[str]:
    """Return LLVM's names for the features of the CPU that kernels are compiled for."""
    *_, features = _cpu()
    return {feature[1:] for feature in features.split(",") if feature.startswith("+")}


def _has_arm_dot_product() -> bool:
    """Return whether this is an Arm CPU with `sdot`. LLVM does not detect that, so the system is asked."""
    if platform.machine().lower() not in ("aarch64", "arm64"):
        return False
    if sys.platform == "linux":
        return bool(ctypes.CDLL(None).getauxval(_AT_HWCAP) & _HWCAP_ASIMDDP)
    return sys.platform == "darwin"  # All of Apple's have it.


if numba.config.CPU_FEATURES is None and numba.config.CPU_NAME is None and _has_arm_dot_product():
    numba.config.CPU_FEATURES = ",".join(filter(None, [get_host_cpu_features(), "+dotprod"]))


def vector_lanes() -> int:
    """Return the number of floats in a vector: 16 with AVX-512, and otherwise 8.

    W2V_LANES=8 or 16 forces a width on any CPU.
    """
    forced = os.environ.get("W2V_LANES")
    if forced in ("8", "16"):
        return int(forced)
    return 16 if "avx512f" in cpu_features() else 8
