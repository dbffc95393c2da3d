"""Everything a run is given besides its corpus, read and checked before the corpus is touched."""

import logging
import os
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from w2v_cli.config.objectives import TREE_HAS_NO_OUTPUTS
from w2v_cli.config.settings import RunSettings, Settings, flag
from w2v_cli.config.unused_options import warn_of_unused_options
from w2v_cli.config.user_options import UserOptions
from w2v_cli.corpus.base import Input
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.evaluation.benchmarks import Benchmark, read_benchmark
from w2v_cli.files.sources import one_stdin
from w2v_cli.files.targets import check_targets, is_stream
from w2v_cli.formats.loading import load, load_model
from w2v_cli.formats.outputs import Output
from w2v_cli.model.matrix import tiles_of
from w2v_cli.model.model import Model
from w2v_cli.model.tokens import Tokenizer
from w2v_cli.tabular.word_lists import read_weights, read_word_list
from w2v_cli.training import inheritance

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    settings: Settings
    run: RunSettings
    outputs: list[Output]
    benchmarks: list[Benchmark]


@dataclass(frozen=True)
class Origins:
    """What the first state is made from. It can be large, so it is let go before training."""

    allowed: list[str] | None
    noise_weights: dict[str, float] | None
    init: Model | None
    base: Model | None  # being updated
    resumed: Model | None
    fingerprints: dict[str, str]


def prepare(given: UserOptions, corpus: Input, base: Model | None = None) -> tuple[Request, Origins]:
    """A `base` in memory takes the place of --update's file, and that option only names it."""
    settings, run = given.settings, given.run
    outputs = [Output.named(path, run.format) for path in run.output]
    _check_paths(run, outputs, corpus, given.config_path)
    resumed = init = None
    if run.update:
        base = base or load_model(run.update, "--update")
        settings = inheritance.for_update(given, base.settings, len(base.vocabulary), run.update)
        _check_names(base, run, corpus)
    if run.init:
        init = load(run.init)
        settings = inheritance.for_init(given, settings, init, run.init, updating=bool(base))
    if run.checkpoint and (resumed := _checkpoint_to_resume(run.checkpoint, run.resume)):
        settings = inheritance.for_resume(given, settings, resumed.settings, run.checkpoint)
    _check_combination(settings, run)
    warn_of_unused_options(given, settings, run, bool(corpus.paths))

    tokenizer = Tokenizer.of(settings)
    allowed = read_word_list(run.vocab, tokenizer) if run.vocab else None
    noise_weights = read_weights(run.noise_file, tokenizer) if run.noise_file else None
    fingerprints = {
        "--vocab": _fingerprint(sorted(set(allowed))) if allowed else "",
        "--noise-file": _fingerprint(sorted(noise_weights.items())) if noise_weights else "",
        "--init": _init_fingerprint(init) if init else "",
        "--update": _model_fingerprint(base) if base else "",
    }
    if resumed:
        fingerprints = _same_run(settings, run, fingerprints, resumed)
    request = Request(settings, run, outputs, [read_benchmark(path, settings, run) for path in run.eval])
    return request, Origins(allowed, noise_weights, init, base, resumed, fingerprints)


def cannot_resume(run: RunSettings, difference: str) -> W2VError:
    return W2VError(
        f"cannot resume from {run.checkpoint}: {difference}; repeat the original command, "
        "or name a new --checkpoint to start afresh"
    )


def _check_paths(run: RunSettings, outputs: Sequence[Output], corpus: Input, config: str | None) -> None:
    inputs = [path for path in (*corpus.paths, config, run.vocab, run.noise_file, run.init, *run.eval) if path]
    one_stdin(*inputs, run.update)
    if run.checkpoint and is_stream(run.checkpoint):
        raise W2VError(f"--checkpoint must be a file that can be replaced, not {run.checkpoint}")
    extras = [path for path in (run.checkpoint, run.report) if path]
    check_targets([*(path for output in outputs for path in output.paths), *extras], inputs)
    if run.update:  # only a whole model may replace it
        lesser = [path for output in outputs if output.format != "model" for path in output.paths]
        check_targets([*lesser, *extras], [run.update])
    for path in (*extras, *run.output):
        folders = (os.path.realpath(folder) + os.sep for folder in corpus.folders)
        if not is_stream(path) and os.path.realpath(path).startswith(tuple(folders)):
            log.warning(f"{path} is inside the corpus's folder, so the next run will refuse it as an input")


def _checkpoint_to_resume(path: str, resume: bool) -> Model | None:
    """Only a checkpoint is ever replaced by another: what cannot be read may be anything."""
    if not os.path.exists(path) or not os.path.getsize(path):
        return None
    try:
        model = load_model(path, "--resume" if resume else "--checkpoint")
    except W2VError as error:
        raise W2VError(f"{error}. It was not replaced; remove it, or name another --checkpoint") from None
    if model.checkpoint is None:
        if not resume:
            raise W2VError(f"{path} is a finished model, which --checkpoint would replace; name another file")
        raise W2VError(
            f"{path} is a finished model, not a checkpoint; name another file, or train it further with --update"
        )
    if not resume:
        log.warning(f"{path} exists and will be replaced; to carry on from it, stop now and add --resume")
    return model if resume else None


def _same_run(settings: Settings, run: RunSettings, fingerprints: dict[str, str], saved: Model) -> dict[str, str]:
    """Refuse a checkpoint of another run. Returns the fingerprints as that run had them."""
    assert saved.checkpoint
    then, now, recorded = saved.settings.stored(), settings.stored(), saved.checkpoint.state.inputs
    differences = [f"{flag(name)} was {then[name]} and is now {now[name]}" for name in now if then[name] != now[name]]
    if run.update and fingerprints["--update"] == _model_fingerprint(saved):
        # The run finished, and its output replaced the model that it updated.
        fingerprints = fingerprints | {"--update": recorded.get("--update", "")}
    differences += [f"{name} differs" for name, value in fingerprints.items() if recorded.get(name) != value]
    if differences:
        raise cannot_resume(run, ", ".join(differences))
    return fingerprints


def _check_names(base: Model, run: RunSettings, corpus: Input) -> None:
    """Split at whitespace, an update would add the parts of names as items, and old words are never dropped."""
    whole = run.graph or run.separator or run.item is not None or run.column is not None or not corpus.paths
    if not whole and (name := next((word for word in base.vocabulary.words if " " in word), None)):
        raise W2VError(
            f"{run.update} has names with spaces, such as {excerpt(name)}, which {corpus.name} would be split at; "
            "pass --separator, or --item and --group, as it was trained"
        )


def _entanglement(settings: Settings) -> str:
    """Why an example's rows cannot be kept within one part."""
    if settings.architecture == "cbow":
        return "--architecture cbow needs all the rows of a window at once"
    if settings.ngram_lengths:
        return "with --subwords many words share a row"
    return "" if settings.traits.sampled else f"every pair of --objective {settings.objective} needs the same rows"


def _check_combination(settings: Settings, run: RunSettings) -> None:
    derived, tree = settings.center or settings.vectors != "input", settings.traits.tree
    apart, entangled = "--mpi" if run.mpi else "--repeatable", _entanglement(settings)
    faults = {
        "--resume needs --checkpoint FILE": run.resume and not run.checkpoint,
        "--freeze needs --init VECTORS, whose rows it keeps": settings.freeze and not run.init,
        "--center and --vectors would change the rows that --freeze keeps; drop them": settings.freeze and derived,
        f"--subwords needs a sampled objective, which {settings.objective} is not; drop one of them": (
            settings.ngram_lengths and not settings.traits.sampled
        ),
        "--freeze cannot hold words still while --subwords trains their n-grams; drop one of them": (
            settings.ngram_lengths and settings.freeze
        ),
        "--mpi runs the repeatable schedule; drop --no-repeatable": run.mpi and not settings.repeatable,
        f"{apart} keeps threads apart by giving each its own rows, and {entangled}; drop one of them": (
            settings.repeatable and entangled
        ),
        TREE_HAS_NO_OUTPUTS: tree and settings.vectors != "input",
        "--noise-file replaces --noise; drop one of them": run.noise_file and settings.noise != "file",
        "the noise is to come from a file; pass --noise-file FILE or another --noise": (
            settings.noise == "file" and not run.noise_file
        ),
        f"--update cannot extend a {settings.objective} model, since new counts change its tree; start from its "
        "vectors with --init": run.update and tree,
    }
    for message, present in faults.items():
        if present:
            raise W2VError(message)


def _init_fingerprint(init: Model) -> str:
    """Composing every word of a large fastText model would take minutes."""
    return _fingerprint(init.words, tiles_of(init.first(10_000 if init.word_features else None).matrix))


def _model_fingerprint(model: Model) -> str:
    return _fingerprint(model.tokens, model.input_matrix.tiles())


def _fingerprint(description: object, tiles: Iterable[tuple[slice, np.ndarray]] = ()) -> str:
    checksum = zlib.crc32(repr(description).encode())
    for _, tile in tiles:
        checksum = zlib.crc32(np.ascontiguousarray(tile).data, checksum)
    return f"{checksum:08x}"
