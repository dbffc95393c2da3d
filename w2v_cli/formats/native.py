"""The native model: a NumPy archive without pickles. docs/formats.md describes each field."""

import dataclasses
import json
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from w2v_cli.config.settings import MODEL_OPTIONS, Settings, checked
from w2v_cli.errors import W2VError
from w2v_cli.files.sources import Source
from w2v_cli.files.watching import WatchedFile
from w2v_cli.formats.archive import Archive, Writer, reporting_damage, require
from w2v_cli.model.attributes import AttributeLists, Attributes
from w2v_cli.model.features import FeatureVectors
from w2v_cli.model.model import Checkpoint, Model, RunState
from w2v_cli.model.overlap import EventSample
from w2v_cli.model.subwords import CharacterNgrams
from w2v_cli.model.tokens import Tokenizer
from w2v_cli.model.vocabulary import PackedWords, RaggedLists, Vocabulary

FORMAT_VERSION = 4
# In a file of this version or an earlier one, a setting that is not stored has the value given here.
_EARLIER_RULES: dict[int, dict[str, Any]] = {
    3: {"tokenize": "whitespace", "normalize_text": "off", "fold_dotted_i": False},
    2: {"kernel": "float"},
    1: {"inertia": 0.0, "self_noise": 0.0},
}
_MAX_WORD_BYTES = 0xFFFF  # The table that counts words cannot hold a longer one.


def write_native(stream: BinaryIO, model: Model, dtype: str = "float32") -> None:
    """Write a model, with its matrices in `dtype`."""
    writer = Writer(stream, dtype)
    with writer.zip:
        for name, value in _fields(model):
            if value is not None:
                writer.add(name, value)


def _fields(model: Model) -> Iterator[tuple[str, Any]]:
    settings = model.settings.stored()
    if not model.has_outputs:  # Vectors alone keep only the options that queries need.
        settings = model.tokenizer.options | (model.features.scheme.options if model.features else {})
    yield "format_version", np.int64(FORMAT_VERSION)
    yield "settings", json.dumps(settings)
    yield from _word_fields("word", model.vocabulary.packed)
    yield "input_vectors", model.input_matrix
    if model.has_outputs:
        yield "output_vectors", model.output_matrix
        yield "counts", model.vocabulary.counts
        yield from ((name, getattr(model, name)) for name in ("biases", "log_noise", "trained"))
        yield from _word_fields("rare", model.rare.packed)
        yield "rare_counts", model.rare.counts
        yield "history", json.dumps({"tokens": model.tokens, "losses": model.losses, "ordered": model.ordered})
    if model.checkpoint:
        yield "checkpoint", json.dumps(dataclasses.asdict(model.checkpoint.state))
        for name in ("bias_column", "frozen", "rates", "own_rows", "own_output_rows"):
            yield f"checkpoint_{name}", getattr(model.checkpoint, name)
    if ngrams := model.features:
        rows, dim = ngrams.matrix.shape
        yield "ngram_buckets", np.arange(rows, dtype=np.int32) if ngrams.keys is None else ngrams.keys
        yield "ngram_vectors", ngrams.matrix
        yield "ngram_offset", np.zeros(dim, np.float32) + ngrams.offset
    if attributes := model.attributes:
        yield from _word_fields("attribute", PackedWords.of(attributes.lists.names))
        yield "attribute_starts", attributes.lists.of_words.starts
        yield "attribute_members", attributes.lists.of_words.members
        yield "attribute_input_vectors", attributes.inputs
        yield "attribute_output_vectors", attributes.outputs
    yield "adagrad_squares", model.squares
    if model.event_sample:
        yield "event_keys", model.event_sample.keys
        yield "event_counts", model.event_sample.counts
    yield "origin", model.origin or None


def _word_fields(prefix: str, words: PackedWords) -> list[tuple[str, Any]]:
    return [(f"{prefix}_bytes", words.data), (f"{prefix}_offsets", words.offsets)]


def open_native(source: Source, mapped: bool = True) -> Model:
    """Open a native file of any released version, and check all that is read.

    With `mapped`, each matrix stays in the file until it is used. Otherwise the model is read whole.
    """
    with reporting_damage(source.name):
        file = source.own_file()
        watched = WatchedFile(source.name, file) if mapped else None
        archive = Archive(source.name, file, mapped)
        version = _read_version(archive)
        settings = _read_settings(archive, version)
        words = _read_words(archive, "word")
        require(len(words) > 0, "it has no words")
        if any(name in archive.entries for name in ("history", "output_vectors", "counts")):
            model = _read_whole_model(archive, version, settings, words)
        else:
            matrix = archive.matrix("input_vectors", (len(words), None))
            ngrams = _read_ngrams(archive, settings, matrix.shape[1])
            model = Model.of_vectors(words.decode(), matrix, Tokenizer.of(settings), ngrams)
            model.origin = str(archive.array("origin", str, ())) if "origin" in archive.entries else ""
    model.file = watched
    return model


def _read_version(archive: Archive) -> int:
    if "format_version" not in archive.entries and "word_offsets" not in archive.entries:
        raise W2VError(f"{archive.name} is a NumPy archive but not a w2v model; make one with `w2v train`")
    version = int(archive.array("format_version", np.int64, ()))
    if version > FORMAT_VERSION:
        raise W2VError(
            f"{archive.name} has format version {version}, which is newer than the {FORMAT_VERSION} that this w2v "
            "reads; upgrade w2v"
        )
    require(version >= 1, f"there is no format version {version}")
    return version


def _read_settings(archive: Archive, version: int) -> Settings:
    stored = _read_json(archive, "settings")
    for later in range(version, FORMAT_VERSION):
        stored = _EARLIER_RULES[later] | stored
    require(stored.keys() <= MODEL_OPTIONS.keys(), "its settings hold options that no model stores")
    try:
        return Settings(**checked(stored))
    except W2VError as error:
        raise ValueError(f"in its settings, {error}") from None


def _read_whole_model(archive: Archive, version: int, settings: Settings, words: PackedWords) -> Model:
    size = len(words)
    require(size > 1 or not settings.traits.tree, "its tree has one word")
    vocabulary = _read_counts(archive, "counts", words)
    require((np.diff(vocabulary.counts) <= 0).all(), "its counts are not in falling order")
    require(len(set(vocabulary.words)) == size, "a word occurs twice")
    log_noise = archive.array("log_noise", np.float64, (size,))
    require(abs(np.exp(np.minimum(log_noise, 1)).sum() - 1) < 1e-6, "log_noise is not a distribution")
    history = _read_json(archive, "history")
    is_checkpoint = any(name.startswith("checkpoint") for name in archive.entries)
    attributes = _read_attributes(archive, settings, size) if settings.composes_attributes else None
    squares = None
    if settings.optimizer == "adagrad":
        rows = size + (len(attributes.lists.names) if attributes else 0)
        squares = archive.array("adagrad_squares", np.float32, (2 * rows,))
        require((squares >= 0).all(), "adagrad_squares holds a negative sum")
    return Model(
        settings=settings,
        vocabulary=vocabulary,
        input_matrix=archive.matrix("input_vectors", (size, settings.dim)),
        output_matrix=archive.matrix("output_vectors", (size, settings.dim)),
        biases=archive.array("biases", np.float32, (size,)),
        log_noise=log_noise,
        trained=archive.array("trained", np.bool_, (size,)),
        rare=_read_counts(archive, "rare_counts", _read_words(archive, "rare")),
        tokens=int(history["tokens"]),
        losses=_as_losses(history["losses"]),
        ordered=bool(history["ordered"]) if version >= 3 else settings.ordered,
        features=_read_ngrams(archive, settings, settings.dim),
        attributes=attributes,
        squares=squares,
        event_sample=_read_event_sample(archive) if {"event_keys", "event_counts"} & archive.entries.keys() else None,
        checkpoint=_read_checkpoint(archive, version, settings, size) if is_checkpoint else None,
    )


def _read_event_sample(archive: Archive) -> EventSample:
    keys = archive.array("event_keys", np.uint64, (None,))
    counts = archive.array("event_counts", np.int64, (len(keys),))
    require((keys[1:] > keys[:-1]).all() and (counts > 0).all(), "its sample of events is impossible")
    return EventSample(keys, counts)


def _read_ngrams(archive: Archive, settings: Settings, dim: int) -> FeatureVectors | None:
    scheme = CharacterNgrams.of(settings)
    if scheme is None:
        return None
    buckets = archive.array("ngram_buckets", np.int32, (None,))
    matrix = archive.matrix("ngram_vectors", (len(buckets), dim))
    return FeatureVectors(scheme, matrix, buckets, archive.array("ngram_offset", np.float32, (dim,)))


def _read_attributes(archive: Archive, settings: Settings, size: int) -> Attributes:
    names = _read_words(archive, "attribute").decode()
    starts = archive.array("attribute_starts", np.int64, (size + 1,))
    members = archive.array("attribute_members", np.int32, (None,))
    lists_fit = starts[0] == 0 and starts[-1] == len(members) and (np.diff(starts) >= 0).all()
    require(lists_fit and ((members >= 0) & (members < len(names))).all(), "its lists of attributes are impossible")
    return Attributes(
        AttributeLists(names, RaggedLists(starts, members), settings.attribute_weight or 1),
        inputs=archive.matrix("attribute_input_vectors", (len(names), settings.dim)),
        outputs=archive.matrix("attribute_output_vectors", (len(names), settings.dim)),
    )


def _read_checkpoint(archive: Archive, version: int, settings: Settings, size: int) -> Checkpoint:
    state = RunState(**_read_json(archive, "checkpoint"))
    if version < 4 and settings.normalize_text == "nfc" and not settings.repeatable:
        state.inputs.pop("corpus", None)  # It is a checksum of the normalised text, which is never made whole now.
    blank = RunState({})
    well_typed = all(type(value) is type(getattr(blank, name)) for name, value in vars(state).items())
    state.losses = _as_losses(state.losses)
    finished_epochs = len(state.losses)
    begun_epochs = min(finished_epochs + 1, settings.epochs)
    require(
        well_typed and state.jobs > 0 and finished_epochs * state.jobs <= state.jobs_done <= begun_epochs * state.jobs,
        "its checkpoint's position is impossible",
    )
    shape = (size, settings.dim)
    is_composed = settings.ngram_lengths or settings.composes_attributes
    return Checkpoint(
        state=state,
        bias_column=archive.array("checkpoint_bias_column", np.float32, (size,)),
        frozen=archive.array("checkpoint_frozen", np.bool_, (size,)),
        rates=archive.array("checkpoint_rates", np.float32, (size,)) if version > 1 else np.ones(size, np.float32),
        own_rows=archive.matrix("checkpoint_own_rows", shape) if is_composed else None,
        own_output_rows=archive.matrix("checkpoint_own_output_rows", shape) if settings.composes_attributes else None,
    )


def _as_losses(values: list[Any]) -> list[float | None]:
    return [None if value is None else float(value) for value in values]


def _read_words(archive: Archive, prefix: str) -> PackedWords:
    data = archive.array(f"{prefix}_bytes", np.uint8, (None,))
    offsets = archive.array(f"{prefix}_offsets", np.int64, (None,))
    ends_fit = len(offsets) > 0 and offsets[0] == 0 and offsets[-1] == len(data)
    require(ends_fit and (offsets[1:] > offsets[:-1]).all(), f"{prefix}_offsets do not fit {prefix}_bytes")
    whole_characters = (data[offsets[:-1]] & 0xC0 != 0x80).all()
    require(whole_characters and "\n" not in data.tobytes().decode(), f"{prefix}_bytes are not words in UTF-8")
    return PackedWords(data, offsets)


def _read_counts(archive: Archive, name: str, words: PackedWords) -> Vocabulary:
    counts = archive.array(name, np.int64, (len(words),))
    require((counts > 0).all() and counts.sum(dtype=np.float64) < 2**62, "a count is out of range")
    require(np.diff(words.offsets).max(initial=0) <= _MAX_WORD_BYTES, "a word is too long")
    return Vocabulary(words, counts)


def _read_json(archive: Archive, name: str) -> dict[str, Any]:
    return json.loads(str(archive.array(name, str, ())))
