"""A trained model: both matrices, and all that is needed to ask it for probabilities or to train it further."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from w2v_cli.errors import W2VError
from w2v_cli.settings import HIERARCHICAL, TREE_HAS_NO_OUTPUTS, Settings
from w2v_cli.tokens import Tokenizer
from w2v_cli.vectors import Vectors, centred
from w2v_cli.vocabulary import Vocabulary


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


@dataclass
class Model:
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

    def vectors(self, which: str | None = None) -> Vectors:
        """The word vectors: input, output or their sum; by default, as the settings say."""
        which = which or self.settings.vectors
        if which != "input" and self.settings.objective == HIERARCHICAL:
            raise W2VError(TREE_HAS_NO_OUTPUTS)
        matrix = self.inputs if which == "input" else self.outputs if which == "output" else self.inputs + self.outputs
        tokenizer = Tokenizer.of(self.settings)
        return Vectors(self.vocabulary.words, centred(matrix) if self.settings.center else matrix, tokenizer)
