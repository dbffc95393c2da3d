"""The one model type, which serves a trained model, a checkpoint and a plain file of word vectors alike."""

import dataclasses
import functools
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from w2v_cli.config.objectives import TREE_HAS_NO_OUTPUTS
from w2v_cli.config.settings import Settings
from w2v_cli.errors import W2VError, plural
from w2v_cli.files.watching import WatchedFile
from w2v_cli.model.attributes import Attributes
from w2v_cli.model.features import FeatureVectors
from w2v_cli.model.matrix import (
    ArrayMatrix,
    ComputedMatrix,
    Matrix,
    SumMatrix,
    mean_row,
    multiplied,
    row_lengths,
    unit_rows,
)
from w2v_cli.model.overlap import EventSample
from w2v_cli.model.tokens import LONGEST_PHRASE, PHRASE_BREAK, Tokenizer, phrase_starts
from w2v_cli.model.vocabulary import Vocabulary

_WHOLE_FLOAT = re.compile(r"-?\d+\.0")


@dataclass
class RunState:
    """How far a run has come. A job is one stretch of the corpus in one epoch, and jobs finish in order."""

    inputs: dict[str, str]  # Checksums of the corpus and of the other files that the run read.
    jobs: int = 0  # The number of jobs in one epoch.
    jobs_done: int = 0  # The number of finished jobs, over all epochs.
    pairs: int = 0
    loss_sum: float = 0.0  # The loss of the examples that have been measured so far in the current epoch.
    loss_count: int = 0
    losses: list[float | None] = field(default_factory=list)
    evaluations: list[dict[str, Any]] = field(default_factory=list)
    new_words: int = 0
    init_overlap: int = 0


@dataclass
class Checkpoint:
    """What resuming a run needs besides the model, held exactly as the kernel holds it so that nothing is rounded."""

    state: RunState
    bias_column: np.ndarray  # Each word's bias - log Q.
    frozen: np.ndarray  # Whether --freeze keeps each word's input vector unchanged.
    rates: np.ndarray  # Each word's learning rate, as a multiple of the run's.
    own_rows: Matrix | None = None  # With features or attributes, the words' own input rows before composition.
    own_output_rows: Matrix | None = None  # With attributes, their own output rows.


@dataclass(repr=False, eq=False)
class Model:
    """Words and their vectors, with the output matrix and the record of training if those are known.

    A model without an output matrix holds vectors alone, as a word2vec or GloVe file does. Its fields from `biases` to
    `losses` are then neutral, and its counts only give the order of the words.

    A word that was never trained keeps its row, for an update to train. That row is random, so the word is unknown.
    """

    settings: Settings
    vocabulary: Vocabulary
    input_matrix: Matrix  # With features, these rows are already composed.
    output_matrix: Matrix | None
    biases: np.ndarray
    log_noise: np.ndarray
    trained: np.ndarray  # Whether each word's input vector ever took a step.
    rare: Vocabulary  # The commonest of the tokens that were left out, which an update may admit.
    tokens: int  # The number of tokens read, updates included.
    losses: list[float | None]  # The mean loss of each epoch, updates included.
    ordered: bool  # Whether the order within a line mattered, as in sentences and sessions but not in baskets.
    features: FeatureVectors | None = None
    attributes: Attributes | None = None
    # With Adagrad, the sums of squared gradients of each word's, and then each attribute's, input and output row.
    squares: np.ndarray | None = None
    event_sample: EventSample | None = None  # Only a model of items has this.
    checkpoint: Checkpoint | None = None
    origin: str = ""  # For the vectors of documents, a checksum of the model that embedded them.
    file: WatchedFile | None = None  # The file that the matrices are mapped from.

    @classmethod
    def of_vectors(
        cls,
        words: list[str],
        matrix: Matrix,
        tokenizer: Tokenizer | None = None,
        features: FeatureVectors | None = None,
    ) -> "Model":
        """Return a model that holds vectors alone."""
        options = (tokenizer or Tokenizer()).options | (features.scheme.options if features else {})
        return cls(
            settings=Settings(dim=matrix.shape[1], **options),
            vocabulary=Vocabulary.ranked(words),
            input_matrix=matrix,
            output_matrix=None,
            biases=np.zeros(len(words), np.float32),
            log_noise=np.zeros(len(words)),
            trained=np.ones(len(words), bool),
            rare=Vocabulary.ranked([]),
            tokens=0,
            losses=[],
            ordered=False,
            features=features,
        )

    # The words.

    def __len__(self) -> int:
        return len(self.vocabulary)

    def __contains__(self, word: object) -> bool:
        return self.find(str(word)) is not None

    @property
    def words(self) -> list[str]:
        return self.vocabulary.words

    @functools.cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer.of(self.settings)

    @functools.cached_property
    def index(self) -> dict[str, int]:
        """Each trained word's id, which is its row in every matrix."""
        return dict(itertools.compress(zip(self.words, itertools.count()), self.trained.tolist()))

    @functools.cached_property
    def _untrained_index(self) -> dict[str, int]:
        return {self.words[i]: i for i in np.flatnonzero(~self.trained).tolist()}

    @functools.cached_property
    def caseless_index(self) -> dict[str, int]:
        """For each trained word in upper case, the id of its most frequent spelling."""
        return {word.upper(): i for word, i in reversed(self.index.items())}

    @functools.cached_property
    def predictable(self) -> np.ndarray:
        """Whether each word's output vector can be trusted. With forward contexts, the last of a line is no input."""
        return self.trained | (self.settings.context == "forward")

    def find(self, word: str) -> int | None:
        """Return the id of a trained word."""
        row = self.row_of(word)
        return row if row is not None and self.trained[row] else None

    def row_of(self, word: str) -> int | None:
        """Return the row of any word as it is spelt, or else as the corpus's tokeniser would have stored it."""
        for spelling in self._spellings(str(word)):  # Token lists may hold numeric ids.
            row = self.index.get(spelling, self._untrained_index.get(spelling))
            if row is not None:
                return row
        return None

    def _spellings(self, word: str) -> Iterator[str]:
        yield word
        # pandas turns whole numbers into floats if their column has a gap.
        if _WHOLE_FLOAT.fullmatch(word) and self.words[0].lstrip("-").isdecimal():
            yield word.removesuffix(".0")
        yield self.tokenizer.as_token(word)

    def join_phrases(self, words: list[str]) -> list[str]:
        """Join, from the left, each longest run of `words` that is a known phrase, and drop any PHRASE_BREAK."""
        if not self.tokenizer.phrases:
            return words
        joined = []
        at = 0
        while at < len(words):
            sizes = range(LONGEST_PHRASE, 1, -1) if words[at] in self._phrase_starts else ()
            size = next((size for size in sizes if "_".join(words[at : at + size]) in self.index), 1)
            joined.append("_".join(words[at : at + size]))
            at += size
        return [word for word in joined if word != PHRASE_BREAK]

    @functools.cached_property
    def _phrase_starts(self) -> set[str]:
        return phrase_starts(self.index)

    def why_absent(self, word: str) -> str:
        """Say why a token has no vector, as far as the model can tell."""
        settings = self.settings
        if (row := self.row_of(word)) is not None:
            seen = f"it was seen {plural(int(self.vocabulary.counts[row]), 'time')}"
            return f"{seen} but never trained, since no pair had it as its input"
        count = self.rare.count_of(word)
        if not count:
            forgot_rare_tokens = not len(self.rare) and self.tokens > self.vocabulary.counts.sum()
            is_possible = forgot_rare_tokens and settings.min_count > 1
            return f"any word seen under --min-count {settings.min_count} times was left out" if is_possible else ""
        seen = f"it was seen {plural(count, 'time')}"
        if count < settings.min_count:
            return f"{seen}, too rare for --min-count {settings.min_count}"
        if settings.max_vocab and len(self) >= settings.max_vocab and count <= self.vocabulary.counts[-1]:
            return f"{seen}, too rare for --max-vocab {settings.max_vocab}"
        return f"{seen}, and --vocab left it out"

    # The two matrices, as they were trained.

    @property
    def dim(self) -> int:
        return self.input_matrix.shape[1]

    @property
    def has_outputs(self) -> bool:
        """Whether this is a whole model, which can give probabilities and be trained further."""
        return self.output_matrix is not None

    @property
    def inputs(self) -> np.ndarray:
        return self.input_matrix.array()

    @property
    def outputs(self) -> np.ndarray:
        assert self.output_matrix is not None
        return self.output_matrix.array()

    def require_outputs(self, purpose: str, name: str = "this model") -> None:
        """Refuse a `purpose` that vectors alone cannot serve."""
        if not self.has_outputs:
            raise W2VError(
                f"{name} holds word vectors alone, with no output vectors or counts; "
                f"{purpose} needs the whole model that `w2v train -o model.npz` writes"
            )

    # The word vectors, which queries use and exports write.

    @functools.cached_property
    def word_matrix(self) -> Matrix:
        """The input vectors, the output vectors or their sum, centred or not, as --vectors and --center say."""
        terms = [] if self.settings.vectors == "output" else [self.input_matrix]
        if self.settings.vectors != "input":
            if self.settings.traits.tree:
                raise W2VError(TREE_HAS_NO_OUTPUTS)
            assert self.output_matrix is not None
            terms.append(self.output_matrix)
        if len(terms) == 1 and not self.settings.center:
            return terms[0]
        return SumMatrix(terms, self.settings.center)

    @functools.cached_property
    def word_features(self) -> FeatureVectors | None:
        """The features from which a vector in the space of `word_matrix` can be guessed for an unseen word."""
        if self.features is None or self.settings.vectors == "output":
            return None
        if self.settings.center:
            # An unseen word has no output vector. Taking it to be average leaves only the inputs' mean to subtract.
            return dataclasses.replace(self.features, offset=mean_row(self.input_matrix))
        return self.features

    @property
    def matrix(self) -> np.ndarray:
        """All word vectors, as an array with a row for each word."""
        return self.word_matrix.array()

    @functools.cached_property
    def lengths(self) -> np.ndarray:
        return row_lengths(self.matrix)

    def rows(self, ids: ArrayLike) -> np.ndarray:
        """Return a copy of some word vectors, which may cost far less than `matrix`."""
        return self.word_matrix.rows(np.asarray(ids, np.int64))

    # Models that are derived from this one.

    def word_vectors(self, which: str | None = None) -> "Model":
        """Return the vectors of the trained words alone. `which` overrides the setting --vectors."""
        chosen = self
        if which not in (None, self.settings.vectors):
            self.require_outputs(f"--vectors {which}")
            chosen = dataclasses.replace(self, settings=dataclasses.replace(self.settings, vectors=which))
        words, matrix = self.words, chosen.word_matrix
        if not self.trained.all():
            kept = np.flatnonzero(self.trained)
            words = list(self.index)
            matrix = ComputedMatrix((len(kept), self.dim), lambda ids: chosen.rows(kept[ids]))
        return Model.of_vectors(words, matrix, self.tokenizer, chosen.word_features)

    def with_rows_of(self, whole: "Model") -> "Model":
        """Return these vectors of `whole`'s trained words, with a row of zeros put back for each untrained one."""
        if whole.trained.all():
            return self
        trained, places = whole.trained, whole.trained.cumsum() - 1
        matrix = ComputedMatrix((len(whole), self.dim), lambda ids: self.rows(places[ids]) * trained[ids, None])
        return dataclasses.replace(
            Model.of_vectors(whole.words, matrix, self.tokenizer, self.features), trained=trained
        )

    def first(self, limit: int | None) -> "Model":
        """Return the vectors of the first `limit` trained words alone, or this model if it has no more words."""
        if limit is None or limit >= len(self):
            return self
        vectors = self.word_vectors()
        words = vectors.words[:limit]
        return Model.of_vectors(words, vectors.word_matrix.first(len(words)), self.tokenizer, self.word_features)

    def centered(self) -> "Model":
        """Return the word vectors alone, less their mean."""
        vectors = self.word_vectors()
        mean = mean_row(vectors.word_matrix)
        features = self.word_features.shifted(mean) if self.word_features else None
        return Model.of_vectors(vectors.words, ArrayMatrix(vectors.matrix - mean), self.tokenizer, features)

    def normalized(self) -> "Model":
        """Return the word vectors alone, each scaled to length 1."""
        vectors = self.word_vectors()
        units = ArrayMatrix(unit_rows(vectors.matrix))
        return Model.of_vectors(vectors.words, units, self.tokenizer, self.word_features)

    def rotated(self, rotation: np.ndarray) -> "Model":
        """Return the model with every row multiplied by an orthogonal matrix, which changes no dot product."""
        return dataclasses.replace(
            self,
            settings=dataclasses.replace(self.settings, dim=rotation.shape[1]),
            input_matrix=multiplied(self.input_matrix, rotation),
            output_matrix=multiplied(self.output_matrix, rotation) if self.output_matrix else None,
            features=self.features.multiplied(rotation) if self.features else None,
            attributes=self.attributes.multiplied(rotation) if self.attributes else None,
            checkpoint=None,
        )
