"""Vectors for documents, each of which is the mean of its words' vectors."""

import dataclasses
import itertools
import logging
import re
import struct
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from w2v_cli.config.extras import require_extra
from w2v_cli.errors import W2VError
from w2v_cli.model.model import Model
from w2v_cli.model.tokens import Tokenizer, as_text
from w2v_cli.query.lookup import with_guesses

log = logging.getLogger(__name__)
SIF_SMOOTHING = 1e-3
Document = str | Iterable[object]  # Text, or a list of tokens.
_PROSE = Tokenizer("prose")
_WORDS = Tokenizer("words")
_LOWER = Tokenizer(lowercase=True)
# Without its marks, an id such as -7 or /shop/cart/ would be another id. Only those of a sentence may be around it.
_MARKED_ID = re.compile(r"""["'(\[“‘]*([-+−.]\d.*?|[/_]\w.*?|\w.*?[/_])["')\]”’,.;:!?]*""")
_HAN = "[\u3400-\u9fff]"
_SIMPLE_WORD = re.compile(r'["(]*([0-9A-Za-z]+)[").,;:!?]*')  # Most pieces are like this, and need no slower rules.
_AT_SPACES_AND_HAN = re.compile(r"\S[^\s\u4e00-\u9fff]*")  # Under --tokenize chars, these always start a token.
_MOST_REMEMBERED = 1_000_000  # Distinct words or pieces of text. This bounds the memory of a long run.
_LONGEST_REMEMBERED = 50  # Characters. A longer piece, such as a sentence of Chinese, seldom recurs.
_SUMMED_AT_ONCE = 2048  # Rows. More would lose precision in float32.


class Means(NamedTuple):
    """The vectors of some documents, and how many words went into each."""

    matrix: np.ndarray
    known: list[int]  # The number of each document's tokens that have a vector.
    guessed: list[int]  # The number of those whose vector was built from subwords.
    coverage: Counter[str]  # The totals that `report_coverage` takes.


def word_weights(model: Model, weighting: str) -> np.ndarray | None:
    """Return the weight of each word, or None if all weigh the same.

    "sif" is the smooth inverse frequency of Arora et al. (2017). Vectors alone have no counts, so their frequencies are
    estimated from their order by Zipf's law.
    """
    if weighting == "mean":
        return None
    if weighting != "sif":
        raise W2VError(f"weighting must be mean or sif, not {weighting!r}")
    counts = model.vocabulary.counts if model.has_outputs else 1 / np.arange(1, len(model) + 1)
    return (SIF_SMOOTHING / (SIF_SMOOTHING + counts / counts.sum())).astype(np.float32)


class Splitter(NamedTuple):
    """Splits a text in two steps, so that the slow one need be done only once for each distinct piece."""

    pieces: Callable[[str], list[str]]
    words_of: Callable[[str], list[str]]

    def __call__(self, text: str) -> list[str]:
        return [word for piece in self.pieces(text) for word in self.words_of(piece)]


def splitter(model: Model) -> Splitter:
    """Return the function that splits a text as the model's corpus was split."""
    tokenizer = model.tokenizer
    if tokenizer.mode == "auto":
        return _plain_splitter(model)
    if tokenizer.mode == "whitespace":
        return Splitter(lambda text: _between_spaces(tokenizer.normalize(text)), lambda piece: [tokenizer.lower(piece)])
    unsegmented = dataclasses.replace(tokenizer, mode="words") if tokenizer.mode == "jieba" else tokenizer

    def words_of(piece: str) -> list[str]:
        return [tokenizer.lower(simple[1])] if (simple := _SIMPLE_WORD.fullmatch(piece)) else unsegmented.split(piece)

    if tokenizer.mode == "jieba":
        return Splitter(lambda text: tokenizer.prepare(text).split(), words_of)
    return Splitter(_AT_SPACES_AND_HAN.findall if tokenizer.mode == "chars" else str.split, words_of)


def _between_spaces(text: str) -> list[str]:
    return text.replace("\ufeff", " ").split()


def _plain_splitter(model: Model) -> Splitter:
    """Return the splitter for a plain vector file, which does not say how its corpus was split.

    Each token is tried as typed, without its punctuation, in lower case, and as its runs of letters. Chinese is
    segmented if the vectors are of Chinese words.
    """
    index = model.index
    is_chinese = bool(re.search(_HAN, "".join(model.words[:1000])))

    def spelling(word: str) -> str:
        return lower if word not in index and (lower := _LOWER.fold(word)) in index else word

    def pieces(text: str) -> list[str]:
        """Return the tokens, each with a space after it if the text needs segmenting."""
        segments = is_chinese and (re.search(_HAN * 5, text) or not re.search(f"{_HAN} {_HAN}", text))
        return [f"{token} " for token in _between_spaces(text)] if segments else _between_spaces(text)

    def words_of(spaced: str) -> list[str]:
        token, segments, _ = spaced.partition(" ")
        if token in index:
            return [token]
        if simple := _SIMPLE_WORD.fullmatch(token):
            return [spelling(simple[1])]
        if marked := _MARKED_ID.fullmatch(token):
            return [marked[1]]
        words = []
        for piece in _PROSE.split(token):
            if segments and piece not in index and re.search(_HAN * 2, piece):
                require_extra("zh", "segmenting Chinese text")
                words += Tokenizer("jieba").split(piece)
            elif spelling(piece) in index or model.word_features or re.search(r"\d", piece):  # It may be an id.
                words.append(piece)
            else:
                words += [run for part in re.split("['’]", piece) for run in _WORDS.split(part)] or [piece]
        return list(map(spelling, words))

    return Splitter(pieces, words_of)


class Embedder(dict[str, bytes]):
    """Turns batches of documents into vectors, and splits and looks up only what it has not met before.

    Words are numbered as they are met. The dictionary maps a piece of text to its words' numbers, packed as int32.
    """

    def __init__(self, model: Model, weighting: str) -> None:
        self._model = model
        self._weights = word_weights(model, weighting)
        self._split = splitter(model)
        self._forget()

    def _forget(self) -> None:
        self.clear()
        self._numbers: dict[str, bytes] = defaultdict(map(struct.Struct("i").pack, itertools.count()).__next__)
        self._places = np.zeros(0, np.int32)  # For each number, the word's place in the next two arrays, or -1.
        self._rows = np.zeros((0, self._model.dim), np.float32)
        self._guessed = np.zeros(0, bool)

    def __missing__(self, piece: str) -> bytes:
        numbers = b"".join(map(self._numbers.__getitem__, self._split.words_of(piece)))
        if len(piece) <= _LONGEST_REMEMBERED:
            self[piece] = numbers
        return numbers

    def _numbered(self, document: Document) -> np.ndarray:
        if isinstance(document, str):
            return np.frombuffer(b"".join(map(self.__getitem__, self._split.pieces(document))), np.int32)
        index, fold = self._model.index, self._model.tokenizer.fold
        words = [word if word in index else fold(word) for word in map(as_text, document)]
        return np.frombuffer(b"".join(map(self._numbers.__getitem__, words)), np.int32)

    def _look_up_new_words(self) -> None:
        new = list(itertools.islice(reversed(self._numbers), len(self._numbers) - len(self._places)))[::-1]
        found = with_guesses(self._model, new, list(map(self._model.index.get, new)))
        if self._weights is not None:  # An unseen word is as rare as can be.
            found.rows[:] *= np.where(found.ids >= 0, self._weights[found.ids], 1)[:, None]
        usable, size = found.usable, len(self._rows)
        self._places = np.append(self._places, np.where(usable, size + usable.cumsum() - 1, -1).astype(np.int32))
        self._guessed = np.append(self._guessed, found.guessed[usable])
        self._rows.resize((len(self._guessed), self._model.dim), refcheck=False)  # Appending would copy every row.
        self._rows[size:] = found.rows[usable]

    def means(self, documents: Sequence[Document]) -> Means:
        """Return the mean of each document's word vectors, each times its weight, or zeros if no word has a vector."""
        if max(len(self), len(self._numbers)) > _MOST_REMEMBERED:
            self._forget()
        numbered = list(map(self._numbered, documents))
        self._look_up_new_words()
        means = Means(np.zeros((len(documents), self._model.dim), np.float32), [], [], Counter())
        for mean, numbers in zip(means.matrix, numbered, strict=True):
            places = self._places.take(numbers)
            known = places[places >= 0]
            shares = np.full(len(known), 1 / max(1, len(known)), np.float32)
            for start in range(0, len(known), _SUMMED_AT_ONCE):
                part = slice(start, start + _SUMMED_AT_ONCE)
                mean += shares[part] @ self._rows.take(known[part], axis=0)
            means.known.append(len(known))
            means.guessed.append(int(self._guessed[known].sum()) if self._model.word_features else 0)
        means.coverage.update(tokens=sum(map(len, numbered)), known=sum(means.known))
        means.coverage.update(guessed=sum(means.guessed), empty=means.known.count(0))
        return means


def report_coverage(coverage: Counter[str], noun: str) -> None:
    """Say in one line what was left out or guessed. `noun` names the documents."""
    tokens, known, guessed, empty = (coverage[name] for name in ("tokens", "known", "guessed", "empty"))
    facts = {
        f"skipped {1 - known / max(1, tokens):.1%} of the {tokens:,} tokens, which have no vector": tokens - known,
        f"built vectors from subwords for {guessed:,} of the words": guessed,
        f"{empty:,} of the {noun} had no known word and got zeros": empty,
    }
    if line := "; ".join(filter(facts.get, facts)):
        log.log(logging.WARNING if empty or guessed else logging.INFO, line)
