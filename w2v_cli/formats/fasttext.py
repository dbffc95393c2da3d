"""fastText's `.bin`: its settings, its dictionary, then a row for each word and bucket, and the output matrix."""

import dataclasses
import itertools
import logging
import mmap
import re
import struct
from typing import BinaryIO, NamedTuple

import numpy as np

from w2v_cli.config.options import LONGEST_NGRAM
from w2v_cli.config.settings import Settings, checked
from w2v_cli.errors import W2VError
from w2v_cli.files.sources import Source
from w2v_cli.files.watching import WatchedFile
from w2v_cli.model.features import FeatureVectors
from w2v_cli.model.matrix import ArrayMatrix, ComputedMatrix, all_finite, tile_slices
from w2v_cli.model.model import Model
from w2v_cli.model.noise import log_noise
from w2v_cli.model.subwords import CharacterNgrams
from w2v_cli.model.vocabulary import PackedWords, Vocabulary

log = logging.getLogger(__name__)
MAGIC = (793712314).to_bytes(4, "little")
NOISE_POWER = 0.5
_VERSION = 12
_CBOW, _SKIPGRAM, _SUPERVISED = 1, 2, 3  # fastText's numbers for its models,
_NEGATIVE_SAMPLING, _SOFTMAX = 2, 3  # and for its losses.
_HEADER = struct.Struct("<4s13id3i2q")
_MATRIX = struct.Struct("<?2q")  # A matrix opens with whether it is quantised, and its shape.
_ENTRY = re.compile(rb"([^\0]{0,65535})\0(.{8})[\0\1]|", re.DOTALL)  # A word, its count, and whether it is a label.


class _Header(NamedTuple):
    """The fields at the start of the file, in their order."""

    magic: bytes
    version: int
    dim: int
    window: int
    epochs: int
    min_count: int
    negative: int
    word_ngrams: int
    loss: int
    model: int
    buckets: int
    shortest: int
    longest: int
    rate_updates: int
    sample: float
    entries: int
    words: int
    labels: int
    tokens: int
    pruned: int


def open_fasttext(source: Source) -> Model:
    with source.own_file() as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        watched = WatchedFile(source.name, file)
    try:
        return dataclasses.replace(_parse(source.name, data), file=watched)
    except (struct.error, ValueError) as error:
        cause = "it is cut off" if isinstance(error, struct.error) else error
        raise W2VError(f"{source.name} is a damaged fastText model: {cause}; fetch or write it again") from None


def _parse(name: str, data: mmap.mmap) -> Model:
    header = _Header(*_HEADER.unpack_from(data))
    if header.version not in (11, _VERSION):
        raise W2VError(f"{name} is a fastText model of version {header.version}, not 11 or 12; use its .vec file")
    if not (0 < header.words == header.entries - header.labels <= header.entries < len(data) // 10 and header.dim > 0):
        raise ValueError("its header is impossible, or it is cut off")
    words, counts, at = _dictionary(data, header)
    if header.pruned >= 0 or _MATRIX.unpack_from(data, at)[0]:
        raise W2VError(
            f"{name} is a quantised fastText model (.ftz), which w2v cannot read; use the .bin that it came from"
        )
    inputs, at = _matrix(data, at, header.words + max(header.buckets, 0), header.dim)
    supervised = header.model == _SUPERVISED
    outputs, at = _matrix(data, at, header.labels if supervised else header.words, header.dim)
    if supervised:
        log.info(f"{name} is a supervised fastText model; taking its word vectors, and not its labels")

    shortest = max(header.shortest, 1)
    longest = 0 if supervised and header.version == 11 else header.longest
    if longest > LONGEST_NGRAM:
        raise W2VError(
            f"{name} has n-grams of up to {longest:,} characters, over the limit of {LONGEST_NGRAM}; use its .vec file"
        )
    ngrams = None
    if shortest <= longest and header.buckets > 0:
        ngrams = FeatureVectors(CharacterNgrams(shortest, longest, header.buckets), ArrayMatrix(inputs[header.words :]))
    own_rows = inputs[: header.words]
    if b"" in words:  # gensim saves an empty token if its corpus had one.
        log.warning(f"{name}: ignoring a row whose word is empty")
        empty = words.index(b"")
        del words[empty]
        own_rows = np.delete(own_rows, empty, axis=0)
        counts = np.delete(counts, empty)
        outputs = outputs if supervised else np.delete(outputs, empty, axis=0)
    texts = [word.decode(errors="backslashreplace") for word in words]  # Published models have a few broken words.
    packed = PackedWords.of_bytes(words)

    def composed(ids: np.ndarray) -> np.ndarray:
        rows = own_rows[ids]
        if ngrams:
            sums, sizes = ngrams.sums(packed.take(ids))
            rows = (sums + rows) / (sizes + 1)
        if not all_finite(rows):
            raise W2VError(f"{name} holds NaN or infinity; train or fetch it again")
        return rows

    vectors = Model.of_vectors(texts, ComputedMatrix((len(words), header.dim), composed), features=ngrams)
    if supervised or header.loss != _NEGATIVE_SAMPLING or header.negative < 1:
        return vectors
    if (counts <= 0).any() or (np.diff(counts) > 0).any():  # gensim writes such counts after it has added words.
        return vectors
    return _model(header, Vocabulary(texts, counts), vectors, outputs)


def _model(header: _Header, vocabulary: Vocabulary, vectors: Model, outputs: np.ndarray) -> Model:
    """Return a whole model with the objective `neg`, which is fastText's negative sampling."""
    options = {name: getattr(header, name) for name in ("dim", "window", "epochs", "negative")}
    options |= {"architecture": "cbow" if header.model == _CBOW else "skipgram", "noise_power": NOISE_POWER}
    options |= {"min_count": max(header.min_count, 1), "sample": min(header.sample, 1)}
    try:
        settings = Settings(**checked(options | (vectors.features.scheme.options if vectors.features else {})))
    except W2VError as error:
        raise ValueError(f"in its header, {error}") from None
    return dataclasses.replace(
        vectors,
        settings=settings,
        vocabulary=vocabulary,
        output_matrix=ComputedMatrix(vectors.input_matrix.shape, lambda ids: outputs[ids].astype(np.float32)),
        log_noise=log_noise(vocabulary, settings),
        tokens=max(header.tokens, 1),
        ordered=settings.ordered,
    )


def _dictionary(data: mmap.mmap, header: _Header) -> tuple[list[bytes], np.ndarray, int]:
    """Return the words, their counts, and the position at which the dictionary ends."""
    words: list[bytes] = []
    counts = bytearray()
    end = 0
    for entry in itertools.islice(_ENTRY.finditer(data, _HEADER.size), header.entries):  # type: ignore[call-overload]
        if not entry[0] or b"\n" in entry[1]:
            raise ValueError(f"entry {len(words) + 1:,} of its dictionary is no word, or it is cut off")
        words.append(entry[1])
        counts += entry[2]
        end = entry.end()
    if words.count(b"") > 1:
        raise ValueError("its dictionary has several empty words")
    return words[: header.words], np.frombuffer(counts, "<i8")[: header.words].astype(np.int64), end


def _matrix(data: mmap.mmap, at: int, rows: int, dim: int) -> tuple[np.ndarray, int]:
    _, *shape = _MATRIX.unpack_from(data, at)
    end = at + _MATRIX.size + 4 * rows * dim
    if shape != [rows, dim] or end > len(data):
        raise ValueError("it is cut off" if shape == [rows, dim] else "a matrix disagrees with its header")
    return np.frombuffer(data, "<f4", rows * dim, at + _MATRIX.size).reshape(rows, dim), end


def write_fasttext(stream: BinaryIO, words: list[str], model: Model) -> None:
    """Write a model as fastText's.

    fastText takes a word's vector to be the mean of its own row and its n-grams' rows. So the own rows are chosen to
    make that mean the word vector, however it was derived.
    """
    settings = model.settings
    counts = model.vocabulary.counts
    dim = model.dim
    size = len(words)
    subwords = model.word_features if settings.ngram_lengths else None
    hashing = (CharacterNgrams.of(settings) if subwords else None) or CharacterNgrams(0, 0, 0)
    # Only a model that is fastText's in every way claims its loss, or a reader would trust the wrong probabilities.
    facts = settings.objective, settings.noise, settings.noise_power, settings.vectors, settings.center
    is_like_fasttext = model.has_outputs and facts == ("neg", "unigram", NOISE_POWER, "input", False)
    header = _Header(
        magic=MAGIC,
        version=_VERSION,
        dim=dim,
        window=settings.window,
        epochs=settings.epochs,
        min_count=min(settings.min_count, 2**31 - 1),
        negative=settings.negative,
        word_ngrams=1,
        loss=_NEGATIVE_SAMPLING if is_like_fasttext else _SOFTMAX,
        model=_CBOW if settings.architecture == "cbow" else _SKIPGRAM,
        buckets=hashing.buckets,
        shortest=hashing.shortest,
        longest=hashing.longest,
        rate_updates=100,
        sample=settings.sample,
        entries=size,
        words=size,
        labels=0,
        tokens=model.tokens or int(counts.sum()),
        pruned=-1,
    )
    stream.write(_HEADER.pack(*header))
    stream.writelines(
        word.encode() + struct.pack("<xqx", count) for word, count in zip(words, counts.tolist(), strict=True)
    )

    def put(rows: np.ndarray) -> None:
        stream.write(np.ascontiguousarray(rows, "<f4").data)

    stream.write(_MATRIX.pack(False, size + hashing.buckets, dim))
    for part, rows in model.word_matrix.tiles():
        put(subwords.own_rows(PackedWords.of(words[part]), rows) if subwords else rows)
    for part in tile_slices(hashing.buckets, dim):
        assert subwords
        rows = np.zeros((part.stop - part.start, dim), np.float32)
        found = subwords.find(np.arange(part.start, part.stop, dtype=np.int32))
        rows[found >= 0] = subwords.matrix.rows(found[found >= 0])
        put(rows - subwords.offset)
    stream.write(_MATRIX.pack(False, size, dim))
    zeros = ComputedMatrix((size, dim), lambda ids: np.zeros((len(ids), dim)))
    for _, tile in (model.output_matrix if model.output_matrix and not settings.traits.tree else zeros).tiles():
        put(tile)
