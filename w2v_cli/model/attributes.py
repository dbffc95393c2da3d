"""Item vectors that are composed from the rows of their attributes.

An item's vector is its own row, plus the sum of its attributes' rows times weight / sqrt(number of attributes). That
holds for its input vector and its output vector alike. Subwords, in `features`, compose input vectors only.
"""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from w2v_cli.model.matrix import Matrix, multiplied
from w2v_cli.model.vocabulary import RaggedLists


@dataclass(frozen=True)
class AttributeLists:
    """The attributes of each word of a vocabulary."""

    names: list[str]
    of_words: RaggedLists  # Each word's list holds indices into `names`.
    weight: float

    @classmethod
    def of(
        cls,
        words: Sequence[str],
        attributes: Mapping[str, Sequence[str]],
        weight: float,
        first_names: Sequence[str] = (),
    ) -> "AttributeLists":
        """Number the attributes of some words, in order of first use after any `first_names`."""
        lists = [attributes.get(word, ()) for word in words]
        numbers = dict(zip(dict.fromkeys(itertools.chain(first_names, *lists)), itertools.count()))
        members = np.array([numbers[name] for names in lists for name in names], np.int32)
        return cls(list(numbers), RaggedLists.from_sizes(np.array(list(map(len, lists))), members), weight)

    def by_word(self, words: Sequence[str]) -> dict[str, list[str]]:
        """Return the attributes of each word that has any. This undoes `of`."""
        members = np.split(self.of_words.members, self.of_words.starts[1:-1])
        return {word: [self.names[i] for i in own] for word, own in zip(words, members, strict=True) if len(own)}

    @property
    def shares(self) -> np.ndarray:
        """The factor on each attribute's row, for each word."""
        return (self.weight / np.sqrt(np.maximum(self.of_words.sizes, 1))).astype(np.float32)

    def contribution(self, rows: np.ndarray) -> np.ndarray:
        """Return what the attributes' input or output `rows` add to each word's vector."""
        return self.of_words.sums(rows) * self.shares[:, None]


@dataclass(frozen=True)
class Attributes:
    """The trained attributes of a model. Its words' vectors already include them, so only more training needs these."""

    lists: AttributeLists
    inputs: Matrix
    outputs: Matrix

    def multiplied(self, transform: np.ndarray) -> "Attributes":
        inputs, outputs = (multiplied(matrix, transform) for matrix in (self.inputs, self.outputs))
        return dataclasses.replace(self, inputs=inputs, outputs=outputs)
