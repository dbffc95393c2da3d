"""A trained model: both matrices, and all that is needed to ask it for probabilities or to train it further."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from w2v_cli.config.objectives import TREE_HAS_NO_OUTPUTS
from w2v_cli.config.settings import Settings
from w2v_cli.errors import W2VError
from w2v_cli.files.machine import require_memory
from w2v_cli.model.rows import LazyRows, Tiles, tile_slices, tiles_of
from w2v_cli.model.subwords import Subwords
from w2v_cli.model.tokens import Tokenizer
from w2v_cli.model.vectors import Vectors, mean_row
from w2v_cli.model.vocabulary import Vocabulary

Side = Literal["inputs", "outputs"]
_SIDES: dict[str, tuple[Side, ...]] = {"input": ("inputs",), "output": ("outputs",), "sum": ("inputs", "outputs")}


@dataclass
class RunState:
    """How far a run has come. A job is a stretch of the corpus; all jobs before `jobs_done` are finished."""

    inputs: dict[str, str]  # fingerprints of the corpus and of the other files that the run read
    jobs: int = 0  # in one epoch
    jobs_done: int = 0  # over all epochs
    pairs: int = 0
    loss_sum: float = 0.0  # over the examples measured so far in the current epoch
    loss_count: int = 0
    losses: list[float | None] = field(default_factory=list)
    evaluations: list[dict[str, Any]] = field(default_factory=list)
    new_words: int = 0
    init_overlap: int = 0


@dataclass
class Checkpoint:
    state: RunState
    bias_column: np.ndarray  # bias - log Q exactly as the kernel holds it
    frozen: np.ndarray
    rates: np.ndarray  # of each word, as a multiple of the run's
    own_rows: np.ndarray | None = None  # with subwords, exactly as the kernel holds them


@dataclass(repr=False, eq=False)
class Model:
    """One that comes from a file reads each field when it is first used, so touch only what you need."""

    settings: Settings
    vocabulary: Vocabulary
    rare: Vocabulary  # the commonest of the tokens left out, so that an update can admit them
    inputs: np.ndarray
    outputs: np.ndarray
    biases: np.ndarray
    log_noise: np.ndarray
    trained: np.ndarray  # for each word, whether its input vector ever took a step
    tokens: int  # read from the corpus, and from every update
    losses: list[float | None]  # of each epoch, updates included
    checkpoint: Checkpoint | None = None
    subwords: Subwords | None = None  # if there are any, `inputs` are the words' means over them

    def tiles(self, side: Side) -> Tiles:
        """One pass over a matrix, which need not be in memory for it."""
        return tiles_of(getattr(self, side))

    def rows(self, side: Side, ids: np.ndarray) -> np.ndarray:
        return getattr(self, side)[ids]

    def _matrix(self, side: Side) -> np.ndarray | LazyRows:
        return getattr(self, side)

    def vectors(self, which: str | None = None) -> Vectors:
        """The word vectors: input, output or their sum; by default, as the settings say."""
        sides = _SIDES[which or self.settings.vectors]
        if "outputs" in sides and self.settings.traits.tree:
            raise W2VError(TREE_HAS_NO_OUTPUTS)
        if sides == ("inputs",) and not self.settings.center:
            return self.present(self.plain_vectors())
        matrix = self._derived(*sides) if len(sides) > 1 or self.settings.center else self._matrix("outputs")
        subwords = self.subwords if "inputs" in sides else None
        if subwords and self.settings.center:  # an unseen word has no output vector, so it is taken to be average
            subwords = replace(subwords, offset=self._mean("inputs"))
        return self.present(Vectors(self.vocabulary.words, matrix, self.tokenizer, self.why_absent, subwords))

    def present(self, vectors: Vectors) -> Vectors:
        """The Python interface replaces this, so that what `vectors` returns has its methods for queries."""
        return vectors

    def plain_vectors(self) -> Vectors:
        """The input rows as they were trained."""
        return Vectors(self.vocabulary.words, self._matrix("inputs"), self.tokenizer, self.why_absent, self.subwords)

    @property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer.of(self.settings)

    def _mean(self, side: Side) -> np.ndarray:
        total = np.sum([tile.sum(axis=0, dtype=np.float64) for _, tile in self.tiles(side)], axis=0)
        return (total / len(self.vocabulary)).astype(np.float32)

    def _derived(self, first: Side, *others: Side) -> np.ndarray | LazyRows:
        words, dim = len(self.vocabulary), self.settings.dim
        require_memory(4 * words * dim, f"a matrix of {words:,} word vectors", "use a machine with more")
        matrix = np.empty((words, dim), np.float32)
        for part, tile in self.tiles(first):
            matrix[part] = tile
        for side in others:
            for part, tile in self.tiles(side):
                matrix[part] += tile
        if self.settings.center:
            matrix -= mean_row(matrix)
        return matrix

    def why_absent(self, word: str) -> str:
        """Why a token of the corpus has no vector; empty if the model does not remember it."""
        count, settings = self.rare.count_of(word), self.settings
        if not count:
            return ""
        seen = f"it was seen {count:,} time{'s' * (count > 1)}"
        if count < settings.min_count:
            return f"{seen}, too rare for --min-count {settings.min_count}"
        if settings.max_vocab and len(self.vocabulary) >= settings.max_vocab and count <= self.vocabulary.counts[-1]:
            return f"{seen}, too rare for --max-vocab {settings.max_vocab}"
        return f"{seen}, and --vocab left it out"


class LazyModel(Model):
    """Its rows come from a function, and a whole matrix is built only for what needs it."""

    def __init__(self, fetch: Callable[[Side, np.ndarray], np.ndarray], **fields: Any) -> None:
        vars(self).update(fields, _fetch=fetch)
        self.size, self.dim = len(self.vocabulary), self.settings.dim

    def rows(self, side: Side, ids: np.ndarray) -> np.ndarray:
        return vars(self)["_fetch"](side, ids)

    def tiles(self, side: Side) -> Tiles:
        return ((part, self.rows(side, np.arange(part.start, part.stop))) for part in tile_slices(self.size, self.dim))

    def _matrix(self, side: Side) -> np.ndarray | LazyRows:
        return (
            vars(self)[side]
            if side in vars(self)
            else LazyRows((self.size, self.dim), functools.partial(self.rows, side))
        )

    def _derived(self, first: Side, *others: Side) -> LazyRows:
        def summed(ids: np.ndarray) -> np.ndarray:
            return sum((self.rows(side, ids) for side in others), self.rows(first, ids))

        parts = (np.arange(part.start, part.stop) for part in tile_slices(self.size, self.dim) if self.settings.center)
        mean = np.float32(sum(summed(ids).sum(axis=0, dtype=np.float64) for ids in parts) / self.size)
        return LazyRows((self.size, self.dim), lambda ids: summed(ids) - mean)

    @functools.cached_property
    def inputs(self) -> np.ndarray:  # type: ignore[override]
        return Vectors(self.vocabulary.words, self._matrix("inputs")).matrix

    @functools.cached_property
    def outputs(self) -> np.ndarray:  # type: ignore[override]
        return Vectors(self.vocabulary.words, self._matrix("outputs")).matrix
