"""The state that a run starts from: random, another model's, given vectors, or a checkpoint."""

import logging
from dataclasses import dataclass

import numpy as np

from w2v_cli.corpus.counting import Census
from w2v_cli.corpus.selection import adopt_vocabulary, choose_words, rare_words
from w2v_cli.corpus.spool import Spool
from w2v_cli.errors import W2VError
from w2v_cli.machine import usable_cpus
from w2v_cli.model import Checkpoint, Model, RunState
from w2v_cli.noise import log_noise
from w2v_cli.settings import HIERARCHICAL, Settings
from w2v_cli.tokens import Tokenizer
from w2v_cli.training.request import Request
from w2v_cli.training.weights import Weights
from w2v_cli.vectors import Vectors
from w2v_cli.vocabulary import Vocabulary

log = logging.getLogger(__name__)
# Input vectors start uniform within this over the dimension. CBOW's mean shrinks them, so it starts larger.
INITIAL_SCALES = {"skipgram": 1.0, "cbow": 4.0}


@dataclass
class Trainee:
    """A model in training."""

    settings: Settings
    vocabulary: Vocabulary
    rare: Vocabulary
    log_noise: np.ndarray
    weights: Weights
    state: RunState
    tokens: int
    earlier_losses: list[float | None]

    def model(self, checkpoint: bool = False) -> Model:
        """Its matrices are views, so it is whole only while the threads are stopped."""
        weights = self.weights
        return Model(
            self.settings, self.vocabulary, self.rare, weights.inputs, weights.outputs, weights.biases, self.log_noise,
            weights.trained, self.tokens, self.earlier_losses + self.state.losses,
            Checkpoint(self.state, weights.bias_column, weights.frozen) if checkpoint else None,
        )  # fmt: skip


def begin(request: Request, census: Census, spool: Spool) -> Trainee:
    """Also renumbers the spool, and lets go of the census's tally and the request's models."""
    trainee = _resumed(request, request.resumed, census, spool) if request.resumed else _fresh(request, census, spool)
    request.base = request.resumed = request.init = None
    return trainee


def _resumed(request: Request, saved: Model, census: Census, spool: Spool) -> Trainee:
    assert saved.checkpoint
    settings, state = request.settings, saved.checkpoint.state
    if state.inputs.get("corpus") != census.fingerprint:
        raise request.cannot_resume(f"the corpus differs: {census.name} is not the text that it was made from")
    adopt_vocabulary(census, spool, saved.vocabulary)
    if state.inputs.get("spool") != str(len(spool)) or state.jobs > len(spool):
        raise request.cannot_resume("counting the corpus gave other results, as a different --count-memory can")
    weights = Weights(settings, saved.vocabulary, saved.log_noise, settings.threads or usable_cpus())
    weights.inputs[:], weights.outputs[:], weights.trained[:] = saved.inputs, saved.outputs, saved.trained
    weights.bias_column[:], weights.frozen[:] = saved.checkpoint.bias_column, saved.checkpoint.frozen
    earlier = saved.losses[: len(saved.losses) - len(state.losses)]
    return Trainee(settings, saved.vocabulary, saved.rare, saved.log_noise, weights, state, saved.tokens, earlier)


def _fresh(request: Request, census: Census, spool: Spool) -> Trainee:
    settings, base = request.settings, request.base
    vocabulary, rare, base_rows = _choose_vocabulary(request, census)
    if settings.objective == HIERARCHICAL and len(vocabulary) < 2:
        raise W2VError(
            f"{HIERARCHICAL} needs two words and {census.name} gives one; lower --min-count or give more text"
        )
    noise = log_noise(vocabulary, settings, request.noise_weights)
    adopt_vocabulary(census, spool, vocabulary)
    if not spool.has_pair():
        raise W2VError(
            f"no pair to train: no line of {census.name} holds two words of the vocabulary; "
            "put each sentence or session on one line, or lower --min-count"
        )
    weights = Weights(settings, vocabulary, noise, settings.threads or usable_cpus())
    _randomise(weights.inputs, settings)
    if settings.has_bias:
        weights.bias_column[:] = np.log(vocabulary.stream_frequencies(settings.sample)) - weights.log_q

    state = RunState(request.fingerprints | {"corpus": census.fingerprint, "spool": str(len(spool))})
    trainee = Trainee(settings, vocabulary, rare, noise, weights, state, census.tokens, [])
    if base:
        weights.inputs[base_rows], weights.outputs[base_rows] = base.inputs, base.outputs
        weights.trained[base_rows], weights.bias_column[base_rows] = (
            base.trained,
            base.biases - weights.log_q[base_rows],
        )
        trainee.tokens, trainee.earlier_losses = census.tokens + base.tokens, base.losses
        state.new_words = len(vocabulary) - len(base_rows)
        log.info(f"{state.new_words:,} new words join the {len(base_rows):,} of {settings.update}")
    if request.init:
        _take_vectors(trainee, request.init)
    return trainee


def _choose_vocabulary(request: Request, census: Census) -> tuple[Vocabulary, Vocabulary, np.ndarray]:
    """The words, the rare tokens, and the new row of each word of the model being updated."""
    tally, base, known = census.tally, request.base, np.zeros(0, np.int32)
    if base:
        known = tally.add_counts(base.vocabulary.packed, base.vocabulary.counts)
        tally.add_counts(base.rare.packed, base.rare.counts)
    chosen = choose_words(census, request.settings, request.allowed, known)
    order = np.argsort(chosen)
    return (tally.vocabulary(chosen), rare_words(census, chosen), order[chosen.searchsorted(known, sorter=order)])


def _randomise(inputs: np.ndarray, settings: Settings) -> None:
    random, dim = np.random.default_rng(settings.seed), settings.dim
    step = max(1, (1 << 16) // dim)
    for start in range(0, len(inputs), step):
        rows = inputs[start : start + step]
        np.multiply(
            random.random(rows.shape, np.float32) - 0.5, 2 * INITIAL_SCALES[settings.architecture] / dim, out=rows
        )


def _take_vectors(trainee: Trainee, vectors: Vectors) -> None:
    settings, weights = trainee.settings, trainee.weights
    fold = Tokenizer.of(settings).fold
    index = {fold(word): row for row, word in reversed(list(enumerate(vectors.words)))} | vectors.index
    found = np.array([index.get(word, -1) for word in trainee.vocabulary.words])
    rows = np.flatnonzero(found >= 0)
    if not len(rows):
        raise W2VError(f"{settings.init} shares no word with the vocabulary; check its language, case and --tokenize")
    weights.inputs[rows], weights.frozen[rows], weights.trained[rows] = (
        vectors.matrix[found[rows]],
        settings.freeze,
        True,
    )
    trainee.state.init_overlap = len(rows)
    log.info(f"{len(rows):,} of {len(found):,} words start from {settings.init}" + " and stay frozen" * settings.freeze)
