"""The state that a run starts from: random, another model's, given vectors, or a checkpoint."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from w2v_cli.config.settings import Settings
from w2v_cli.errors import W2VError
from w2v_cli.files.machine import usable_cpus
from w2v_cli.model.huffman import node_uses
from w2v_cli.model.matrix import ArrayMatrix, tile_slices
from w2v_cli.model.model import Checkpoint, Model, RunState
from w2v_cli.model.noise import log_noise
from w2v_cli.model.tokens import Tokenizer
from w2v_cli.training.guard import Guard
from w2v_cli.training.parts import Parts
from w2v_cli.training.rates import rates_by_age, rates_by_use
from w2v_cli.training.reading import Text
from w2v_cli.training.request import Origins, Request
from w2v_cli.training.schedule import Schedule
from w2v_cli.training.team import Team
from w2v_cli.training.weights import Weights

log = logging.getLogger(__name__)
# Input vectors start uniform within this over the dimension. CBOW's mean shrinks them, so it starts larger.
INITIAL_SCALES = {"skipgram": 1.0, "cbow": 4.0}


@dataclass
class Trainee:
    """A model in training."""

    settings: Settings
    text: Text
    log_noise: np.ndarray
    weights: Weights
    schedule: Schedule
    rates: np.ndarray
    state: RunState
    tokens: int  # with those of any model that it updates
    earlier_losses: list[float | None]
    gathered: Callable[[bool], Model] | None = None  # where `weights` are only a share

    def __post_init__(self) -> None:
        settings, weights, outputs = self.settings, self.weights, self.rates
        if settings.traits.tree:
            uses = node_uses(weights.paths, self.text.vocabulary.stream_frequencies(settings.sample))
            outputs = rates_by_use(settings, uses)
        weights.set_rates(self.rates, outputs)
        self.guard = Guard(weights, settings.rate)

    def model(self, checkpoint: bool = False) -> Model:
        """Refuses one that has diverged. Its matrices are views, so it is whole only while no job is in hand."""
        if self.gathered:
            return self.gathered(checkpoint)
        weights, text = self.weights, self.text
        self.guard.check_weights(min(len(self.state.losses) + 1, self.settings.epochs))
        inputs, own_rows, features = weights.inputs, None, None
        if weights.composition:
            own_rows = ArrayMatrix(weights.inputs)
            inputs = weights.composition.compose(weights.matrices.features, weights.inputs)
            features = weights.composition.feature_vectors(weights.matrices.features)
        resumable = Checkpoint(self.state, weights.bias_column, weights.frozen, self.rates, own_rows)
        return Model(
            settings=self.settings,
            vocabulary=text.vocabulary,
            input_matrix=ArrayMatrix(inputs),
            output_matrix=ArrayMatrix(weights.outputs),
            biases=(weights.bias_column + weights.log_q).astype(np.float32),
            log_noise=self.log_noise,
            trained=weights.trained,
            rare=text.rare,
            tokens=self.tokens,
            losses=self.earlier_losses + self.state.losses,
            ordered=self.settings.ordered,
            features=features,
            checkpoint=resumable if checkpoint else None,
        )


def needs_rates(request: Request) -> bool:
    settings = request.settings
    return settings.row_rates or settings.freeze or bool(request.run.update and settings.inertia)


def begin(request: Request, origins: Origins, text: Text, team: Team, rated: bool = False) -> Trainee:
    settings, saved, base, vocabulary = request.settings, origins.resumed, origins.base, text.vocabulary
    noise = saved.log_noise if saved else log_noise(vocabulary, settings, origins.noise_weights, request.run.noise_file)
    rated = rated or needs_rates(request)
    threads, parts, everything = request.run.threads or usable_cpus(), None, slice(len(vocabulary))
    if settings.parts:
        parts = Parts(settings.parts, text.counts * vocabulary.keep_probabilities(settings.sample), team)
        threads = min(threads, len(parts.own))
    weights = Weights(settings, vocabulary, noise, threads, text.counts, rated, parts)
    jobs = saved.checkpoint.state.jobs if saved and saved.checkpoint else 0
    schedule = Schedule(settings, vocabulary, text.length, text.length - text.lines, jobs, text.counts, threads)
    if saved and saved.checkpoint:
        state = saved.checkpoint.state
        _take_model(weights, saved, np.arange(len(vocabulary)))
        weights.put(weights.bias_column, everything, saved.checkpoint.bias_column)
        weights.frozen[:] = saved.checkpoint.frozen
        if saved.checkpoint.own_rows is not None:
            weights.inputs[:] = saved.checkpoint.own_rows.array()
        earlier = saved.losses[: len(saved.losses) - len(state.losses)]
        return Trainee(settings, text, noise, weights, schedule, saved.checkpoint.rates, state, saved.tokens, earlier)

    state = RunState(origins.fingerprints | text.fingerprints, schedule.jobs)
    _randomise(settings, weights)
    given = np.zeros(len(vocabulary), bool)  # the words whose vectors come from elsewhere
    if settings.traits.bias:
        weights.put(
            weights.bias_column, everything, np.log(vocabulary.stream_frequencies(settings.sample)) - weights.log_q
        )
    rates = rates_by_use(settings, vocabulary.stream_frequencies(settings.sample))
    if base:
        seen = base.vocabulary.counts * base.trained
        rates[text.base_rows] *= rates_by_age(settings, seen, text.tokens / base.tokens)
        _take_model(weights, base, text.base_rows)
        weights.put(weights.bias_column, text.base_rows, base.biases - weights.log_q[text.base_rows])
        given[text.base_rows] = True
        state.new_words = len(vocabulary) - len(text.base_rows)
        log.info(f"{state.new_words:,} new words join the {len(text.base_rows):,} of {request.run.update}")
    if origins.init:
        state.init_overlap = _take_vectors(weights, vocabulary.words, origins.init, request, given)
    if weights.composition and given.any():
        weights.composition.decompose(weights.matrices.features, weights.inputs, given)
    tokens, earlier = (base.tokens, base.losses) if base else (0, [])
    return Trainee(
        settings, text, noise, weights, schedule, rates.astype(np.float32), state, tokens + text.tokens, earlier
    )


def _take_model(weights: Weights, model: Model, rows: np.ndarray) -> None:
    """A tile at a time, so that the model is never held twice."""
    assert model.output_matrix
    for part, tile in model.input_matrix.tiles():
        weights.put(weights.inputs, rows[part], tile)
    for part, tile in model.output_matrix.tiles():
        weights.put(weights.outputs, rows[part], tile)
    weights.trained[rows] = model.trained
    if weights.composition and model.features:
        weights.composition.copy_rows(weights.matrices.features, model.features)


def _randomise(settings: Settings, weights: Weights) -> None:
    random, scale = np.random.default_rng(settings.seed), 2 * INITIAL_SCALES[settings.architecture] / settings.dim
    for matrix, size in ((weights.inputs, weights.rows.inputs), (weights.matrices.features, weights.rows.features)):
        for part in tile_slices(size, settings.dim):
            weights.put(matrix, part, (random.random((part.stop - part.start, settings.dim), np.float32) - 0.5) * scale)


def _take_vectors(weights: Weights, words: list[str], vectors: Model, request: Request, given: np.ndarray) -> int:
    """Flags the words in `given`, and returns how many had a vector."""
    fold, freeze, path = Tokenizer.of(request.settings).fold, request.settings.freeze, request.run.init
    index = {fold(word): row for row, word in reversed(list(enumerate(vectors.words)))} | vectors.index
    found = np.array([index.get(word, -1) for word in words])
    rows = np.flatnonzero(found >= 0)
    if not len(rows):
        raise W2VError(f"{path} shares no word with the vocabulary; check its language, case and --tokenize")
    for part in tile_slices(len(rows), vectors.dim):
        weights.put(weights.inputs, rows[part], vectors.rows(found[rows[part]]))
    weights.frozen[rows] = freeze
    weights.trained[rows] = given[rows] = True
    if weights.composition and vectors.word_features and vectors.word_features.scheme == weights.composition.scheme:
        weights.composition.copy_rows(weights.matrices.features, vectors.word_features)
    elif weights.composition and not request.run.update:
        weights.composition.start_from_words(weights.matrices.features, weights.inputs, given)
    log.info(f"{len(rows):,} of {len(found):,} words start from {path}" + " and stay frozen" * freeze)
    return len(rows)
