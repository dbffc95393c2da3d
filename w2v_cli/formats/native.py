"""The native model: a NumPy archive without pickles. docs/formats.md describes each field."""

import dataclasses
import functools
import json
from collections.abc import Callable, Iterable
from typing import Any, BinaryIO, TypeVar

import numpy as np

from w2v_cli.config.settings import MODEL_OPTIONS, VERSION_1_RULES, Settings, checked
from w2v_cli.errors import W2VError
from w2v_cli.files.sources import ZIP_MAGIC, Source
from w2v_cli.formats.archive import Archive, Damage, Writer, opens_with_array, reporting_damage, require
from w2v_cli.model.rows import Tiles, tiles_of
from w2v_cli.model.subwords import Hashing, NgramRows, Subwords
from w2v_cli.model.tokens import Tokenizer
from w2v_cli.model.trained import Checkpoint, Model, RunState, Side
from w2v_cli.model.vectors import Vectors
from w2v_cli.model.vocabulary import PackedWords, Vocabulary

FORMAT_VERSION = 2
_MAX_WORD_BYTES = 0xFFFF  # what the counting table can hold
_MATRICES: dict[Side, str] = {"inputs": "input_vectors", "outputs": "output_vectors"}
_FOR_EACH_WORD = {"counts": np.int64, "biases": np.float32, "log_noise": np.float64, "trained": np.bool_}
_FOR_EACH_WORD_OF_A_CHECKPOINT = {"checkpoint_bias_column": np.float32, "checkpoint_frozen": np.bool_}
Value = TypeVar("Value")


def write_native(stream: BinaryIO, content: Model | Vectors) -> None:
    if isinstance(content, Model):
        packed, settings = content.vocabulary.packed, content.settings.stored()
        matrices = {name: content.tiles(side) for side, name in _MATRICES.items()}
        dim, others = content.settings.dim, _training_arrays(content)
    else:
        packed, matrices = PackedWords.of(content.words), {"input_vectors": tiles_of(content.matrix)}
        settings = content.tokenizer.options | (content.subwords.hashing.options if content.subwords else {})
        dim, others = content.dim, {}
    writer = Writer(stream)
    with writer.zip:
        writer.add("format_version", np.int64(FORMAT_VERSION))
        writer.add("settings", json.dumps(settings))
        writer.add("word_bytes", packed.data)
        writer.add("word_offsets", packed.offsets)
        for name, tiles in matrices.items():
            writer.add_in_parts(name, np.float32, (len(packed), dim), (tile for _, tile in tiles))
        for name, array in (others | _ngram_arrays(content.subwords, dim)).items():
            array = np.asarray(array)
            writer.add_in_parts(name, array.dtype, array.shape, _in_tiles(array))


def _in_tiles(array: np.ndarray) -> Iterable[np.ndarray]:
    return (tile for _, tile in tiles_of(array)) if array.ndim == 2 and len(array) else [array]


def _ngram_arrays(subwords: Subwords | None, dim: int) -> dict[str, Any]:
    if not subwords:
        return {}
    rows = subwords.rows()
    return {
        "ngram_buckets": np.arange(len(rows.matrix), dtype=np.int32) if rows.buckets is None else rows.buckets,
        "ngram_vectors": rows.matrix,
        "ngram_offset": np.zeros(dim, np.float32) + subwords.offset,
    }


def _training_arrays(model: Model) -> dict[str, Any]:
    arrays = {
        "counts": model.vocabulary.counts,
        "biases": model.biases,
        "log_noise": model.log_noise,
        "trained": model.trained,
        "rare_bytes": model.rare.packed.data,
        "rare_offsets": model.rare.packed.offsets,
        "rare_counts": model.rare.counts,
        "history": json.dumps({"tokens": model.tokens, "losses": model.losses}),
    }
    if model.checkpoint:
        arrays["checkpoint"] = json.dumps(dataclasses.asdict(model.checkpoint.state))
        arrays["checkpoint_bias_column"] = model.checkpoint.bias_column
        arrays["checkpoint_frozen"] = model.checkpoint.frozen
        arrays["checkpoint_rates"] = model.checkpoint.rates
        if model.checkpoint.own_rows is not None:
            arrays["checkpoint_own_rows"] = model.checkpoint.own_rows
    return arrays


class StoredVectors:
    """An archive of vectors alone, whose matrix is read when `vectors` is called."""

    def __init__(self, archive: Archive, settings: Settings, size: int) -> None:
        self._archive, self._tokenizer, self.size = archive, Tokenizer.of(settings), size
        self.dim = archive.expect("input_vectors", np.float32, (size, None)).shape[1]
        self.subwords = _subwords(archive, settings, self.dim)

    def vectors(self) -> Vectors:
        with reporting_damage(self._archive.name):
            words = _words(self._archive, "word").decode()
            return Vectors(words, self._archive.read("input_vectors"), self._tokenizer, None, self.subwords)


def _on_first_use(read: Callable[["StoredModel"], Value]) -> Any:
    def guarded(model: "StoredModel") -> Value:
        with reporting_damage(model._archive.name):
            return read(model)

    return functools.cached_property(guarded)


class StoredModel(Model):
    """Opening one checks every array's type and shape. Its values are read and checked when they are first used."""

    def __init__(self, archive: Archive, settings: Settings, size: int, version: int) -> None:
        self._archive, self._version = archive, version
        self.settings, self.size, self.dim = settings, size, settings.dim
        require(size > 1 or not settings.traits.tree, "its tree has one word")
        for name in _MATRICES.values():
            archive.expect(name, np.float32, (size, settings.dim))
        resumable = any(name.startswith("checkpoint") for name in archive)
        for name, dtype in (_FOR_EACH_WORD | (_FOR_EACH_WORD_OF_A_CHECKPOINT if resumable else {})).items():
            archive.expect(name, dtype, (size,))
        if resumable and version > 1:
            archive.expect("checkpoint_rates", np.float32, (size,))
        self.subwords = _subwords(archive, settings, settings.dim)
        if resumable and self.subwords:
            archive.expect("checkpoint_own_rows", np.float32, (size, settings.dim))
        archive.expect("rare_counts", np.int64, (_expect_words(archive, "rare"),))
        history = _json(archive, "history")
        self.tokens, self.losses = int(history["tokens"]), _losses(history["losses"])
        self._state = _run_state(archive, settings.epochs) if resumable else None

    @_on_first_use
    def vocabulary(self) -> Vocabulary:
        vocabulary = _counted(self._archive, "word", "counts")
        require((np.diff(vocabulary.counts) <= 0).all(), "its counts are not in falling order")
        require(len(set(vocabulary.words)) == self.size, "a word occurs twice")
        return vocabulary

    @_on_first_use
    def log_noise(self) -> np.ndarray:
        logs = self._archive.read("log_noise")
        require(abs(np.exp(np.minimum(logs, 1)).sum() - 1) < 1e-6, "log_noise is not a distribution")
        return logs

    @_on_first_use
    def checkpoint(self) -> Checkpoint | None:
        if self._state is None:
            return None
        rates = self._archive.read("checkpoint_rates") if self._version > 1 else np.ones(self.size, np.float32)
        biases, frozen = map(self._archive.read, _FOR_EACH_WORD_OF_A_CHECKPOINT)
        own_rows = self._archive.read("checkpoint_own_rows") if self.subwords else None
        return Checkpoint(self._state, biases, frozen, rates, own_rows)

    rare = _on_first_use(lambda self: _counted(self._archive, "rare", "rare_counts"))
    inputs = _on_first_use(lambda self: self._archive.read("input_vectors"))
    outputs = _on_first_use(lambda self: self._archive.read("output_vectors"))
    biases = _on_first_use(lambda self: self._archive.read("biases"))
    trained = _on_first_use(lambda self: self._archive.read("trained"))

    def tiles(self, side: Side) -> Tiles:
        with reporting_damage(self._archive.name):
            yield from super().tiles(side) if side in vars(self) else self._archive.tiles(_MATRICES[side])

    def whole(self) -> Model:
        """A model that no longer needs its file."""
        if self.subwords:
            self.subwords.rows()
        return Model(*(getattr(self, field.name) for field in dataclasses.fields(Model)))


def open_native(source: Source, may_map: bool = True) -> StoredModel | StoredVectors:
    """A full model, or vectors alone if that is all the archive was made from."""
    with reporting_damage(source.name):
        require(source.raw.seekable() or opens_with_array(source.head), "it does not start with an array")
        archive = Archive(source.name, source.own_file(ZIP_MAGIC), may_map)
        if "format_version" not in archive and "word_offsets" not in archive:
            raise W2VError(f"{source.name} is a NumPy archive but not a w2v model; make one with `w2v train`")
        archive.expect("format_version", np.int64, ())
        version = int(archive.read("format_version"))
        if version > FORMAT_VERSION:
            raise W2VError(
                f"{source.name} has format version {version}, which is newer than the {FORMAT_VERSION} that this w2v "
                "reads; upgrade w2v"
            )
        require(version >= 1, f"there is no format version {version}")
        settings, size = _settings(archive, version), _expect_words(archive, "word")
        require(size > 0, "it has no words")
        whole = any(name in archive for name in ("history", "output_vectors", "counts"))
        return StoredModel(archive, settings, size, version) if whole else StoredVectors(archive, settings, size)


def _settings(archive: Archive, version: int) -> Settings:
    stored = (VERSION_1_RULES if version == 1 else {}) | _json(archive, "settings")
    require(stored.keys() <= MODEL_OPTIONS.keys(), "its settings hold options that no model stores")
    try:
        return Settings(**checked(stored))
    except W2VError as error:
        raise Damage(f"in its settings, {error}") from None


def _subwords(archive: Archive, settings: Settings, dim: int) -> Subwords | None:
    if not (hashing := Hashing.of(settings)):
        return None
    (size,) = archive.expect("ngram_buckets", np.int32, (None,)).shape
    archive.expect("ngram_vectors", np.float32, (size, dim))
    archive.expect("ngram_offset", np.float32, (dim,))

    @functools.cache
    def rows() -> NgramRows:
        with reporting_damage(archive.name):
            return NgramRows(archive.read("ngram_vectors"), archive.read("ngram_buckets"))

    return Subwords(hashing, rows, archive.read("ngram_offset"))


def _run_state(archive: Archive, epochs: int) -> RunState:
    state = RunState(**_json(archive, "checkpoint"))
    blank, closed = RunState({}), len(state.losses)
    typed = all(type(value) is type(getattr(blank, name)) for name, value in vars(state).items())
    state.losses = _losses(state.losses)
    require(
        typed and state.jobs > 0 and closed * state.jobs <= state.jobs_done <= min(closed + 1, epochs) * state.jobs,
        "its checkpoint's position is impossible",
    )
    return state


def _losses(values: list[Any]) -> list[float | None]:
    return [None if value is None else float(value) for value in values]


def _expect_words(archive: Archive, prefix: str) -> int:
    (size,) = archive.expect(f"{prefix}_bytes", np.uint8, (None,)).shape
    words = archive.expect(f"{prefix}_offsets", np.int64, (None,)).shape[0] - 1
    require(0 <= words <= size, f"{prefix}_offsets do not fit {prefix}_bytes")
    return words


def _words(archive: Archive, prefix: str) -> PackedWords:
    data, offsets = archive.read(f"{prefix}_bytes"), archive.read(f"{prefix}_offsets")
    ends_fit = offsets[0] == 0 and offsets[-1] == len(data)
    require(ends_fit and (offsets[1:] > offsets[:-1]).all(), f"{prefix}_offsets do not fit {prefix}_bytes")
    whole_characters = (data[offsets[:-1]] & 0xC0 != 0x80).all()
    require(whole_characters and "\n" not in data.tobytes().decode(), f"{prefix}_bytes are not words in UTF-8")
    return PackedWords(data, offsets)


def _counted(archive: Archive, prefix: str, counts: str) -> Vocabulary:
    words = Vocabulary(_words(archive, prefix), archive.read(counts))
    require((words.counts > 0).all() and words.counts.sum(dtype=np.float64) < 2**62, "a count is out of range")
    require(np.diff(words.packed.offsets).max(initial=0) <= _MAX_WORD_BYTES, "a word is too long")
    return words


def _json(archive: Archive, name: str) -> dict[str, Any]:
    archive.expect(name, str, ())
    return json.loads(str(archive.read(name)))
