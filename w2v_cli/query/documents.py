"""Vectors for documents, each of which is the mean of its words' vectors."""

import dataclasses
import functools
import itertools
import logging
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from w2v_cli.config.extras import require_extra
from w2v_cli.errors import W2VError
from w2v_cli.model.model import Model
from w2v_cli.model.tokens import Tokenizer, as_text
from w2v_cli.model.vocabulary import RaggedLists
from w2v_cli.query.lookup import with_guesses
from w2v_cli.query.ranking import query_slices

if TYPE_CHECKING:
    from w2v_cli.corpus.tally import Tally

log = logging.getLogger(__name__)
SIF_SMOOTHING = 1e-3
Document = str | Iterable[object]  # Text, or a list of tokens.
_AS_TYPED = Tokenizer("whitespace", form="off")
_PROSE = Tokenizer("prose")
_WORDS = Tokenizer("words")
_LOWER = Tokenizer(lowercase=True)
# Without its marks, an id such as -7 or /shop/cart/ would be another id. Only those of a sentence may be around it.
_MARKED_ID = re.compile(r"""["'(\[“‘]*([-+−.]\d.*?|[/_]\w.*?|\w.*?[/_])["')\]”’,.;:!?]*""")
_DIGIT = re.compile(r"\d")
_HAN = "[\u3400-\u9fff]"
_SIMPLE_WORD = re.compile(r'["(]*([0-9A-Za-z]+)[").,;:!?]*')  # Most pieces are like this, and need no slower rules.
_MOST_REMEMBERED = 1_000_000  # Distinct words or pieces of text. This bounds the memory of a long run.
_LONGEST_REMEMBERED = 50  # Characters. A longer piece, such as a sentence of Chinese, seldom recurs.
# These are in characters. A small or interactive input does not repay the time that Numba takes to load.
_LARGE_INPUT = 300_000
_LARGE_BATCH = 20_000
_SCANNED_AT_ONCE = 1 << 20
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
    """Splits a text in two steps, so that the second need be done only once for each distinct piece."""

    pieces: Callable[[str], list[str]]
    words_of: Callable[[str], list[str]]
    scanner: Tokenizer | None = None  # The tokenizer whose tokens are the pieces, if there is one.

    def __call__(self, text: str) -> list[str]:
        return [word for piece in self.pieces(text) for word in self.words_of(piece)]


def splitter(model: Model) -> Splitter:
    """Return the function that splits a text as the model's corpus was split."""
    tokenizer = model.tokenizer
    if tokenizer.mode == "auto":
        return _plain_splitter(model)
    if tokenizer.phrases:
        return _phrase_splitter(model)
    cased = dataclasses.replace(tokenizer, lowercase=False)
    return Splitter(cased.split, lambda piece: [tokenizer.lower(piece)], cased)


def _phrase_splitter(model: Model) -> Splitter:
    """Return a splitter whose pieces are already words and phrases, since joining depends on a word's neighbours."""
    split = model.tokenizer.split_with_breaks
    cached = functools.lru_cache(_MOST_REMEMBERED)(split)

    def pieces(text: str) -> list[str]:
        parts = ((cached if len(part) <= _LONGEST_REMEMBERED else split)(part) for part in text.split())
        return model.join_phrases(list(itertools.chain.from_iterable(parts)))

    return Splitter(pieces, lambda word: [word])


def _between_spaces(text: str) -> list[str]:
    return text.replace("\ufeff", " ").split()


def _plain_splitter(model: Model) -> Splitter:
    """Return the splitter for a plain vector file, which does not say how its corpus was split.

    Each token is tried as typed, without its punctuation, in lower case, and as its runs of letters. Chinese is
    segmented if the vectors are of Chinese words.
    """
    index = model.index

    def spelling(word: str) -> str:
        return lower if word not in index and (lower := _LOWER.fold(word)) in index else word

    def chinese_pieces(text: str) -> list[str]:
        """Return the tokens, each with a space after it if the text needs segmenting."""
        segments = re.search(_HAN * 5, text) or not re.search(f"{_HAN} {_HAN}", text)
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
            elif spelling(piece) in index or model.word_features or _DIGIT.search(piece):  # It may be an id.
                words.append(piece)
            else:
                words += [run for part in piece.replace("’", "'").split("'") for run in _WORDS.split(part)] or [piece]
        return list(map(spelling, words))

    if not re.search(_HAN, "".join(model.words[:1000])):
        return Splitter(_between_spaces, words_of, _AS_TYPED)
    cached = lru_cache(_MOST_REMEMBERED)(words_of)
    return Splitter(chinese_pieces, lambda piece: (cached if len(piece) <= _LONGEST_REMEMBERED else words_of)(piece))


class Embedder:
    """Turns batches of documents into vectors. Words are numbered as they are met, and each is looked up once."""

    def __init__(self, model: Model, weighting: str) -> None:
        self._model = model
        self._weights = word_weights(model, weighting)
        self._split = splitter(model)
        self._characters = 0
        self._forget()

    def _forget(self) -> None:
        self._numbers: dict[str, int] = defaultdict(itertools.count().__next__)
        self._places = np.zeros(0, np.int32)  # For each number, the word's place in the next two arrays, or -1.
        self._rows = np.zeros((0, self._model.dim), np.float32)
        self._guessed = np.zeros(0, bool)
        self._pieces: Tally | None = None
        # The words of piece i have the numbers members[starts[i] : starts[i + 1]]. Piece 0 ends a line, and has none.
        self._starts, self._members = array("q", [0, 0]), array("i")

    def _numbered(self, document: Document) -> np.ndarray:
        if isinstance(document, str):
            return np.array([self._numbers[word] for word in self._split(document)], np.int32)
        index, fold = self._model.index, self._model.tokenizer.fold
        words = [word if word in index else fold(word) for word in map(as_text, document)]
        return np.array(list(map(self._numbers.__getitem__, self._model.join_phrases(words))), np.int32)

    def _scanned(self, texts: Sequence[str], scanner: Tokenizer) -> list[np.ndarray]:
        """Do the work of `_numbered` for many texts, with the compiled scanner that reads a corpus."""
        from w2v_cli.corpus.counts import NEWLINE_ID, new_tally
        from w2v_cli.corpus.scanning import token_spans

        tally = self._pieces = self._pieces or new_tally()
        lines = "".join(scanner.prepare(text).replace("\n", " ") + "\n" for text in texts)
        ids = tally.add(tally.look_up(token_spans(bytearray(lines, "utf-8", "replace"), scanner.classes)))
        for piece in tally.vocabulary(np.arange(len(self._starts) - 1, tally.size)).words:
            self._members.extend(map(self._numbers.__getitem__, self._split.words_of(piece)))
            self._starts.append(len(self._members))
        starts, numbers = RaggedLists(np.asarray(self._starts), np.asarray(self._members)).take(ids)
        return np.split(numbers, starts[1:][ids == NEWLINE_ID][:-1])

    def _all_numbered(self, documents: Sequence[Document]) -> list[np.ndarray]:
        texts = [document for document in documents if isinstance(document, str)]
        size = sum(map(len, texts))
        self._characters += size
        is_large = size >= _LARGE_BATCH and self._characters >= _LARGE_INPUT
        if not (is_large and self._split.scanner and len(texts) == len(documents)):
            return list(map(self._numbered, documents))
        parts = query_slices(len(texts), 1 + size // len(texts), _SCANNED_AT_ONCE)
        return [numbers for part in parts for numbers in self._scanned(texts[part], self._split.scanner)]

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
        if max(len(self._starts), len(self._numbers)) > _MOST_REMEMBERED:
            self._forget()
        numbered = self._all_numbered(documents)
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
