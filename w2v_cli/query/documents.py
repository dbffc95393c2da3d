"""Vectors for documents, each of which is the mean of its words' vectors."""

import functools
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from w2v_cli.config.extras import require_extra
from w2v_cli.errors import W2VError
from w2v_cli.model.model import Model
from w2v_cli.model.tokens import Tokenizer, as_text
from w2v_cli.query.lookup import with_guesses
from w2v_cli.query.ranking import query_slices

log = logging.getLogger(__name__)
SIF_SMOOTHING = 1e-3
Document = str | Iterable[object]  # Text, or a list of tokens.
_AS_TYPED = Tokenizer("whitespace", form="off")
_PROSE = Tokenizer("prose")
_WORDS = Tokenizer("words")
_LOWER = Tokenizer(lowercase=True)
# Without its marks, an id such as -7 or /shop/cart/ would be another id. Only those of a sentence may be around it.
_MARKED_ID = re.compile(r"""["'(\[“‘]*([-+−.]\d.*?|[/_]\w.*?|\w.*?[/_])["')\]”’,.;:!?]*""")
_HAN = "[\u3400-\u9fff]"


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


def splitter(model: Model) -> Callable[[str], list[str]]:
    """Return the function that splits a text as the model's corpus was split.

    A plain vector file does not say how that was. Each token is then tried as typed, without its punctuation, in lower
    case, and as its runs of letters. Chinese is segmented if the vectors are of Chinese words.
    """
    if model.tokenizer.mode != "auto":
        return model.tokenizer.split
    index = model.index
    is_chinese = bool(re.search(_HAN, "".join(model.words[:1000])))

    def spelling(word: str) -> str:
        return lower if word not in index and (lower := _LOWER.fold(word)) in index else word

    @functools.cache
    def words_of(token: str, segments: bool) -> list[str]:
        if token in index:
            return [token]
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

    def split(text: str) -> list[str]:
        segments = is_chinese and bool(re.search(_HAN * 5, text) or not re.search(f"{_HAN} {_HAN}", text))
        return [word for token in _AS_TYPED.split(text) for word in words_of(token, segments)]

    return split


def mean_vectors(model: Model, documents: Sequence[Document], weights: np.ndarray | None = None) -> Means:
    """Return the mean of each document's word vectors, each times its weight, or zeros if no word has a vector."""
    split = splitter(model)
    numbers: dict[str, int] = {}  # Each distinct word gets a number, so that it is looked up once.
    numbered = []
    for document in documents:
        if isinstance(document, str):
            tokens = split(document)
        else:
            tokens = [word if word in model.index else model.tokenizer.fold(word) for word in map(as_text, document)]
        numbered.append([numbers.setdefault(token, len(numbers)) for token in tokens])
    found = with_guesses(model, list(numbers), list(map(model.index.get, numbers)))
    if weights is not None:  # An unseen word is as rare as can be.
        found.rows[:] *= np.where(found.ids >= 0, weights[found.ids], 1)[:, None]
    usable = found.usable.tolist()
    means = Means(np.zeros((len(documents), model.dim), np.float32), [], [], Counter())
    for mean, words in zip(means.matrix, numbered, strict=True):
        known = [word for word in words if usable[word]]
        parts = query_slices(len(known), model.dim)
        mean[:] = sum(found.rows[known[part]].sum(axis=0, dtype=np.float64) for part in parts) / max(1, len(known))
        means.known.append(len(known))
        means.guessed.append(int(found.guessed[known].sum()) if model.word_features else 0)
    total = sum(map(len, numbered))
    means.coverage.update(tokens=total, known=sum(means.known), guessed=sum(means.guessed), empty=means.known.count(0))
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
