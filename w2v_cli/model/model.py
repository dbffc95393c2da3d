"""The one model type, which serves a trained model, a checkpoint and a plain file of word vectors alike."""

import dataclasses
import functools
import itertools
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
from w2v_cli.model.matrix import ArrayMatrix, Matrix, SumMatrix, mean_row, multiplied, row_lengths, unit_rows
from w2v_cli.model.overlap import EventSample
from w2v_cli.model.tokens import Tokenizer
from w2v_cli.model.vocabulary import Vocabulary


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
        """Each word's id, which is its row in every matrix."""
        return dict(zip(self.words, itertools.count()))

    @functools.cached_property
    def caseless_index(self) -> dict[str, int]:
        """For each word in upper case, the id of its most frequent spelling."""
        return dict(zip(map(str.upper, reversed(self.words)), range(len(self) - 1, -1, -1), strict=True))

    def find(self, word: str) -> int | None:
        """Return the id of the word as it is spelt, or else as the corpus's tokeniser would have stored it."""
        word = str(word)  # Token lists may hold numeric ids.
        if word in self.index:
            return self.index[word]
        return self.index.get(self.tokenizer.as_token(word))

    def why_absent(self, word: str) -> str:
        """Say why a token of the corpus has no vector. The answer is empty if the model does not remember the token."""
        count = self.rare.count_of(word)
        if not count:
            return ""
        settings = self.settings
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
        """Return the word vectors alone. `which` overrides the setting --vectors."""
        chosen = self
        if which not in (None, self.settings.vectors):
            self.require_outputs(f"--vectors {which}")
            chosen = dataclasses.replace(self, settings=dataclasses.replace(self.settings, vectors=which))
        return Model.of_vectors(self.words, chosen.word_matrix, self.tokenizer, chosen.word_features)

    def first(self, limit: int | None) -> "Model":
        """Return the vectors of the first `limit` words alone, or this model if that leaves no word out."""
        if limit is None or limit >= len(self):
            return self
        return Model.of_vectors(self.words[:limit], self.word_matrix.first(limit), self.tokenizer, self.word_features)

    def centered(self) -> "Model":
        """Return the word vectors alone, less their mean."""
        mean = mean_row(self.word_matrix)
        features = self.word_features.shifted(mean) if self.word_features else None
        return Model.of_vectors(self.words, ArrayMatrix(self.matrix - mean), self.tokenizer, features)

    def normalized(self) -> "Model":
        """Return the word vectors alone, each scaled to length 1."""
        return Model.of_vectors(self.words, ArrayMatrix(unit_rows(self.matrix)), self.tokenizer, self.word_features)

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
