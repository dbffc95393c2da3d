"""Character n-grams as the features of a word, hashed into buckets exactly as fastText hashes them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from w2v_cli.config.settings import Settings
from w2v_cli.model.vocabulary import PackedWords, RaggedLists

_FNV_START = 2166136261
_FNV_PRIME = np.uint32(16777619)
_LINE_END = np.frombuffer(b"<</s>>", np.uint8)  # fastText's end-of-line token, in brackets. It has no n-grams.
_WORDS_AT_ONCE = 1 << 14


@dataclass(frozen=True)
class CharacterNgrams:
    """The feature scheme of --subwords. The features of `word` are the runs of characters in `<word>`."""

    shortest: int
    longest: int
    buckets: int

    @classmethod
    def of(cls, settings: Settings) -> "CharacterNgrams | None":
        """Return the scheme that the settings choose, or None if subwords are off."""
        return cls(*settings.ngram_lengths, settings.buckets) if settings.ngram_lengths else None

    @property
    def options(self) -> dict[str, Any]:
        return {"subwords": f"{self.shortest}-{self.longest}", "buckets": self.buckets}

    def keys_of(self, words: PackedWords) -> RaggedLists:
        """Return the buckets of each word's n-grams."""
        starts = range(0, max(len(words), 1), _WORDS_AT_ONCE)
        hashed = (self._hash(words.take(slice(start, start + _WORDS_AT_ONCE))) for start in starts)
        sizes, buckets = zip(*hashed, strict=True)
        return RaggedLists.from_sizes(np.concatenate(sizes), np.concatenate(buckets))

    def _hash(self, words: PackedWords) -> tuple[np.ndarray, np.ndarray]:
        """Return the number of n-grams in each word, and all of their buckets.

        The hash is 32-bit FNV-1a over sign-extended bytes. An n-gram starts at every character, and all of them grow
        by one character at a time, so that each step is one array operation.
        """
        brackets = np.tile(np.frombuffer(b"<>", np.uint8), len(words))
        data = np.insert(words.data, np.repeat(words.offsets, 2)[1:-1], brackets)
        word_starts = words.offsets + 2 * np.arange(len(words) + 1)
        signed_bytes = data.view(np.int8).astype(np.uint32)

        # In UTF-8, every byte but 10xxxxxx starts a character.
        character_starts = np.append(np.flatnonzero(data & 0xC0 != 0x80), len(data))
        first_characters = character_starts.searchsorted(word_starts)
        owners = np.repeat(np.arange(len(words)), np.diff(first_characters))
        characters_left = first_characters[owners + 1] - np.arange(len(owners))

        as_long = np.flatnonzero(np.diff(word_starts) == len(_LINE_END))
        is_line_end = (data[word_starts[as_long, None] + np.arange(len(_LINE_END))] == _LINE_END).all(axis=1)
        characters_left[np.isin(owners, as_long[is_line_end])] = 0

        longest = min(self.longest, characters_left.max(initial=0))
        hashes = np.full(len(owners), _FNV_START, np.uint32)
        buckets = np.full((len(owners), longest), -1, np.int32)  # A row is a first character, and a column a length.
        for length in range(1, longest + 1):
            ngrams = np.flatnonzero(characters_left >= length)
            unfinished = ngrams
            at = character_starts[ngrams + length - 1]
            end = character_starts[ngrams + length]
            while len(unfinished):  # Each turn hashes one more byte of the new character.
                hashes[unfinished] = (hashes[unfinished] ^ signed_bytes[at]) * _FNV_PRIME
                more = at + 1 < end
                unfinished = unfinished[more]
                at = at[more] + 1
                end = end[more]
            if length >= self.shortest:
                buckets[ngrams, length - 1] = hashes[ngrams] % self.buckets

        # A bracket alone is not an n-gram.
        buckets[first_characters[:-1], :1] = -1
        buckets[first_characters[1:] - 1, :1] = -1
        sizes = np.bincount(owners, (buckets >= 0).sum(axis=1), len(words)).astype(np.int64)
        return sizes, buckets[buckets >= 0]
