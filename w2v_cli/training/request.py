"""The first stage of a run: resolving its options, and reading and checking every input except the corpus."""

import dataclasses
import logging
import os
import zlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from w2v_cli.config.settings import RunSettings, Settings, flag
from w2v_cli.config.unused_options import warn_of_unused_options
from w2v_cli.config.user_options import UserOptions
from w2v_cli.corpus.source import Corpus
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.evaluation.kinds import Benchmark, read_benchmark
from w2v_cli.files.targets import same_file
from w2v_cli.formats.loading import load
from w2v_cli.formats.outputs import Output
from w2v_cli.model.matrix import tiles_of
from w2v_cli.model.model import Model
from w2v_cli.model.tokens import Tokenizer
from w2v_cli.model.vocabulary import Vocabulary
from w2v_cli.tabular.attributes import ItemAttributes, load_attributes
from w2v_cli.tabular.word_lists import read_weights, read_word_list
from w2v_cli.training import inheritance
from w2v_cli.training.combinations import check_combination, check_preset
from w2v_cli.training.run_files import check_paths, checkpoint_to_resume

log = logging.getLogger(__name__)
_RAREST_COUNT = 20  # The last word of a vector file is taken to have been seen this often.


@dataclass(frozen=True)
class Request:
    """What a run is to do."""

    settings: Settings
    run: RunSettings
    outputs: list[Output]
    benchmarks: list[Benchmark]
    thins_pairs: bool = False  # Whether the user chose the epochs, and may not know how few pairs each has.
    unset: tuple[str, ...] = ()  # The options that are to follow from the corpus.
    from_vectors: bool = False  # Whether --update names vectors alone.

    @property
    def noun(self) -> str:
        """What messages call an entry of the vocabulary."""
        if self.run.graph:
            return "node"
        return "item" if self.run.item is not None or self.run.attributes or self.settings.suits_items else "word"

    @property
    def uses_row_rates(self) -> bool:
        """Whether rows need learning rates of their own."""
        settings = self.settings
        return settings.row_rates or settings.freeze or self.from_vectors or bool(self.run.update and settings.inertia)

    def without_output(self, path: str) -> "Request":
        return dataclasses.replace(self, outputs=[each for each in self.outputs if not same_file(each.path, path)])


@dataclass(frozen=True)
class StartingPoint:
    """What the vocabulary and the first weights are made from. It can be large, so it is freed before training."""

    allowed: list[str] | None  # The words of --vocab.
    noise_weights: dict[str, float] | None
    attributes: ItemAttributes  # These come from --attributes, and for other items from `base`.
    init: Model | None
    base: Model | None  # The model that is being updated.
    resumed: Model | None
    fingerprints: dict[str, str]  # These are checksums of the fields above, by flag.


def resolve(user: UserOptions, source: Corpus, base: Model | None = None) -> tuple[Request, StartingPoint]:
    """Settle the options against the files that they name. A `base` in memory takes the place of --update's file."""
    settings = user.settings
    run = user.run
    outputs = [Output.named(path, run.format) for path in run.output]
    check_paths(run, outputs, source, user.config_path)
    if run.create and not run.update:
        raise W2VError("--create starts the model of --update if it does not exist yet; pass --update MODEL")
    if run.update and run.create and not base and not os.path.lexists(run.update):
        log.info(f"{run.update} does not exist yet, so training starts afresh")
        run = dataclasses.replace(run, update=None)
    resumed = checkpoint_to_resume(run)
    if run.update:
        base = base or load(run.update)
        _check_names(base, run, source)
    from_vectors = bool(base and not base.has_outputs)
    if base and from_vectors:
        base = _with_estimated_counts(base)
    init = load(run.init) if run.init else None
    if resumed:
        run = dataclasses.replace(run, plain_text=True)  # The corpus is checked against the checkpoint instead.
        settings = inheritance.for_resume(user, resumed.settings, str(run.checkpoint))
    else:
        if base and from_vectors:
            settings = inheritance.for_vectors(user, base, str(run.update))
        elif base:
            settings = inheritance.for_update(user, base.settings, len(base.vocabulary), str(run.update))
        else:
            check_preset(user)
        if init:
            settings = inheritance.for_init(user, settings, init, str(run.init), updating=bool(base))
        settings = dataclasses.replace(settings, keep_rare=_keeps_rare_tokens(user, settings, base))
    if settings.attribute_weight and not run.attributes and not (base and base.attributes):
        if "attribute_weight" in user.options or base:
            log.warning("--attribute-weight, or the attributes of an earlier run, have no effect without --attributes")
        settings = dataclasses.replace(settings, attribute_weight=None)
    check_combination(settings, run)
    warn_of_unused_options(user, settings, user.run, bool(source.paths))

    tokenizer = Tokenizer.of(settings)
    allowed = read_word_list(run.vocab, tokenizer, run.encoding) if run.vocab else None
    noise_weights = read_weights(run.noise_file, tokenizer, run.encoding) if run.noise_file else None
    attributes = _read_attributes(settings, run, base)
    fingerprints = {
        "--attributes": _fingerprint(sorted(attributes.items())) if attributes else "",
        "--vocab": _fingerprint(sorted(set(allowed))) if allowed else "",
        "--noise-file": _fingerprint(sorted(noise_weights.items())) if noise_weights else "",
        "--init": _init_fingerprint(init) if init else "",
        "--update": _model_fingerprint(base) if base else "",
    }
    if resumed:
        fingerprints = _require_same_run(settings, run, fingerprints, resumed)
    request = Request(
        settings=settings,
        run=run,
        outputs=outputs,
        benchmarks=[read_benchmark(path, settings, run, source) for path in run.eval],
        thins_pairs=not resumed and "epochs" in user.flags and "partners" not in user.options,
        unset=() if (base and not from_vectors) or resumed else _unset(user, bool(base)),
        from_vectors=from_vectors,
    )
    return request, StartingPoint(allowed, noise_weights, attributes, init, base, resumed, fingerprints)


def _with_estimated_counts(vectors: Model) -> Model:
    """Give vectors alone the counts that Zipf's law suggests for their order."""
    counts = _RAREST_COUNT * len(vectors) // np.arange(1, len(vectors) + 1)
    return dataclasses.replace(vectors, vocabulary=Vocabulary(vectors.words, counts), tokens=int(counts.sum()))


def _unset(user: UserOptions, updating: bool) -> tuple[str, ...]:
    if user.trains_ids:
        return () if updating else user.fitted
    return tuple(name for name in ("epochs", "sample") if name not in user.defaults | user.options)


def _keeps_rare_tokens(user: UserOptions, settings: Settings, base: Model | None) -> bool:
    """Whether the model is to store tokens outside its vocabulary. In text those may be names or passwords."""
    if "keep_rare" in user.options:
        return user.options["keep_rare"]
    if base:
        return bool(settings.keep_rare or len(base.rare) or user.run.create)
    return user.run.create or user.trains_ids


def _read_attributes(settings: Settings, run: RunSettings, base: Model | None) -> ItemAttributes:
    """Return each item's attributes. A graph reads its own, since they are part of its edges."""
    if not settings.composes_attributes:
        return {}
    attributes = base.attributes.lists.by_word(base.words) if base and base.attributes else {}
    if run.attributes:
        attributes |= load_attributes(run.attributes, Tokenizer.of(settings), run.item)
    return attributes


def cannot_resume(run: RunSettings, difference: str) -> W2VError:
    return W2VError(
        f"cannot resume from {run.checkpoint}: {difference}; repeat the original command, "
        "or name a new --checkpoint to start afresh"
    )


def _require_same_run(
    settings: Settings, run: RunSettings, fingerprints: dict[str, str], saved: Model
) -> dict[str, str]:
    """Refuse the checkpoint of another run. Return the fingerprints as the original run had them."""
    assert saved.checkpoint
    then = saved.settings.stored()
    now = settings.stored()
    recorded = saved.checkpoint.state.inputs
    differences = [f"{flag(name)} was {then[name]} and is now {now[name]}" for name in now if then[name] != now[name]]
    if run.update and fingerprints["--update"] == _model_fingerprint(saved):
        # The run finished, and its output replaced the model that it updated.
        fingerprints = fingerprints | {"--update": recorded.get("--update", "")}
    differences += [f"{name} differs" for name, value in fingerprints.items() if recorded.get(name, "") != value]
    if differences:
        raise cannot_resume(run, ", ".join(differences))
    return fingerprints


def _check_names(base: Model, run: RunSettings, source: Corpus) -> None:
    """Refuse an update that would split a model's names at their spaces, since the parts could never be removed."""
    if run.graph or run.separator or run.reads_table or not source.paths:
        return
    names = [word for word in base.words[:10_000] if " " in word]
    if len(names) > (0 if base.has_outputs else min(len(base), 10_000) / 10):  # Published vectors have a few such.
        raise W2VError(
            f"{run.update} has names with spaces, such as {excerpt(names[0])}, which {source.name} would be split "
            "at; pass --separator, or --item and --group, as it was trained"
        )


def _init_fingerprint(init: Model) -> str:
    # Composing every word of a large fastText model would take minutes.
    return _fingerprint(init.words, tiles_of(init.first(10_000 if init.word_features else None).matrix))


def _model_fingerprint(model: Model) -> str:
    return _fingerprint(model.tokens, model.input_matrix.tiles())


def _fingerprint(description: object, tiles: Iterable[tuple[slice, np.ndarray]] = ()) -> str:
    checksum = zlib.crc32(repr(description).encode())
    for _, tile in tiles:
        checksum = zlib.crc32(np.ascontiguousarray(tile).data, checksum)
    return f"{checksum:08x}"
