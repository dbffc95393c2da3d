"""The native model: a NumPy archive without pickles. docs/formats.md describes each field."""

import dataclasses
import io
import json
import os
import types
from typing import Any, BinaryIO, cast

import numpy as np

from w2v_cli.errors import W2VError
from w2v_cli.model import Checkpoint, Model, RunState
from w2v_cli.settings import HIERARCHICAL, OPTIONS, Settings, checked
from w2v_cli.sources import ZIP_MAGIC, Source
from w2v_cli.tokens import Tokenizer
from w2v_cli.vectors import Vectors, all_finite
from w2v_cli.vocabulary import PackedWords, Vocabulary

FORMAT_VERSION = 1
_MAX_WORD_BYTES = 0xFFFF  # what the counting table can hold


def write_native(stream: BinaryIO, content: Model | Vectors) -> None:
    if isinstance(content, Model):
        packed, matrix, settings = content.vocabulary.packed, content.inputs, content.settings.stored()
    else:
        packed, matrix = PackedWords.of(content.words), content.matrix
        settings = {"tokenize": content.tokenizer.mode, "lowercase": content.tokenizer.lowercase}
    arrays = {
        "format_version": np.int64(FORMAT_VERSION),
        "settings": json.dumps(settings),
        "word_bytes": packed.data,
        "word_offsets": packed.offsets,
        "input_vectors": matrix,
    } | (_training_arrays(content) if isinstance(content, Model) else {})
    # Hiding `seek` makes the archive strictly sequential, as pipes and compressors need.
    sequential = types.SimpleNamespace(write=stream.write, flush=stream.flush, read=None)
    np.savez(cast(BinaryIO, sequential), **cast(dict[str, Any], arrays))


def _training_arrays(model: Model) -> dict[str, Any]:
    arrays = {
        "counts": model.vocabulary.counts,
        "output_vectors": model.outputs,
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
    return arrays


class _Damage(Exception):
    """What is wrong with an archive."""


def read_native(source: Source) -> Model | Vectors:
    """A full model, or vectors alone if that is all the archive was made from."""
    try:
        with np.load(_seekable(source), allow_pickle=False) as archive:
            return _content(source.name, archive)
    except W2VError:
        raise
    except Exception as error:  # zipfile, zlib, NumPy and json each have their own
        cause = error if isinstance(error, _Damage) else f"it is cut off or corrupt ({error})"
        raise W2VError(f"{source.name} is a damaged model: {cause}; restore it from a copy or train it again") from None


def _seekable(source: Source) -> BinaryIO:
    if source.raw.seekable() and hasattr(os, "pread") and os.pread(source.raw.fileno(), 4, 0) == ZIP_MAGIC:
        source.raw.seek(0)
        return source.raw
    return io.BytesIO(source.stream.read())


def _content(name: str, archive: Any) -> Model | Vectors:
    if "format_version" not in archive:
        raise W2VError(f"{name} is a zip archive but not a w2v model; if it holds vectors, unzip it first")
    version = int(_array(archive, "format_version", np.int64, ()))
    if version > FORMAT_VERSION:
        raise W2VError(
            f"{name} has format version {version}, which is newer than the {FORMAT_VERSION} that this w2v reads; "
            "upgrade w2v"
        )
    _require(version >= 1, f"there is no format version {version}")
    try:
        settings = Settings(**checked(_json(archive, "settings")))
    except W2VError as error:
        raise _Damage(f"in its settings, {error}") from None
    packed = _words(archive, "word")
    _require(len(packed) > 0, "it has no words")
    if "history" in archive or "output_vectors" in archive or "counts" in archive:
        return _model(archive, settings, packed)
    matrix = _array(archive, "input_vectors", np.float32, (len(packed), None))
    return Vectors(packed.decode(), matrix, Tokenizer.of(settings))


def _model(archive: Any, settings: Settings, packed: PackedWords) -> Model:
    size, rare, history = len(packed), _words(archive, "rare"), _json(archive, "history")
    stored = _json(archive, "settings")
    _require(all(OPTIONS[name].shapes_model for name in stored), "its settings hold options that no model stores")
    model = Model(
        settings=settings,
        vocabulary=Vocabulary(packed, _array(archive, "counts", np.int64, (size,))),
        rare=Vocabulary(rare, _array(archive, "rare_counts", np.int64, (len(rare),))),
        inputs=_array(archive, "input_vectors", np.float32, (size, settings.dim)),
        outputs=_array(archive, "output_vectors", np.float32, (size, settings.dim)),
        biases=_array(archive, "biases", np.float32, (size,)),
        log_noise=_array(archive, "log_noise", np.float64, (size,)),
        trained=_array(archive, "trained", np.bool_, (size,)),
        tokens=int(history["tokens"]),
        losses=_losses(history["losses"]),
    )
    for words in (model.vocabulary, model.rare):
        _require((words.counts > 0).all() and words.counts.sum(dtype=np.float64) < 2**62, "a count is out of range")
        _require(np.diff(words.packed.offsets).max(initial=0) <= _MAX_WORD_BYTES, "a word is too long")
    _require((np.diff(model.vocabulary.counts) <= 0).all(), "its counts are not in falling order")
    _require(len(set(model.vocabulary.words)) == size, "a word occurs twice")
    _require(abs(np.exp(np.minimum(model.log_noise, 1)).sum() - 1) < 1e-6, "log_noise is not a distribution")
    _require(size > 1 or settings.objective != HIERARCHICAL, "its tree has one word")
    if "checkpoint" in archive:
        model.checkpoint = _checkpoint(archive, size, settings.epochs)
    return model


def _checkpoint(archive: Any, size: int, epochs: int) -> Checkpoint:
    state = RunState(**_json(archive, "checkpoint"))
    blank, closed = RunState({}), len(state.losses)
    typed = all(type(value) is type(getattr(blank, name)) for name, value in vars(state).items())
    state.losses = _losses(state.losses)
    _require(
        typed and state.jobs > 0 and closed * state.jobs <= state.jobs_done <= min(closed + 1, epochs) * state.jobs,
        "its checkpoint's position is impossible",
    )
    column = _array(archive, "checkpoint_bias_column", np.float32, (size,))
    return Checkpoint(state, column, _array(archive, "checkpoint_frozen", np.bool_, (size,)))


def _losses(values: list[Any]) -> list[float | None]:
    return [None if value is None else float(value) for value in values]


def _words(archive: Any, prefix: str) -> PackedWords:
    data = _array(archive, f"{prefix}_bytes", np.uint8, (None,))
    offsets = _array(archive, f"{prefix}_offsets", np.int64, (None,))
    ends_fit = len(offsets) and offsets[0] == 0 and offsets[-1] == len(data)
    _require(ends_fit and (offsets[1:] > offsets[:-1]).all(), f"{prefix}_offsets do not fit {prefix}_bytes")
    whole_characters = (data[offsets[:-1]] & 0xC0 != 0x80).all()
    _require(whole_characters and "\n" not in data.tobytes().decode(), f"{prefix}_bytes are not words in UTF-8")
    return PackedWords(data, offsets)


def _json(archive: Any, name: str) -> dict[str, Any]:
    _require(name in archive, f"{name} is missing")
    return json.loads(str(archive[name]))


def _array(archive: Any, name: str, dtype: type, shape: tuple[int | None, ...]) -> np.ndarray:
    """The named array, which must have this type and shape; None stands for any length."""
    _require(name in archive, f"{name} is missing")
    array = archive[name]
    fits = array.ndim == len(shape) and all(want in (None, got) for want, got in zip(shape, array.shape, strict=True))
    _require(
        fits and 0 not in array.shape[1:],
        f"{name} has shape {array.shape}, which disagrees with the other arrays' {shape}",
    )
    _require(np.can_cast(array.dtype, dtype, "equiv"), f"{name} holds {array.dtype}, not {np.dtype(dtype)}")
    _require(dtype is not np.float32 or all_finite(array), f"{name} holds NaN or infinity")
    return np.require(array, dtype, ["C", "W"])


def _require(condition: Any, otherwise: str) -> None:
    if not condition:
        raise _Damage(otherwise)
