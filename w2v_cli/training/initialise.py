"""The initialising stage: the weights that a run starts from, which are random, another model's or a checkpoint's."""

import itertools
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from w2v_cli.config.settings import Settings
from w2v_cli.errors import W2VError
from w2v_cli.model.attributes import AttributeLists, Attributes
from w2v_cli.model.features import FeatureVectors
from w2v_cli.model.huffman import node_uses
from w2v_cli.model.matrix import ArrayMatrix, ComputedMatrix, Matrix, row_lengths, tile_slices
from w2v_cli.model.model import Checkpoint, Model, RunState
from w2v_cli.model.noise import log_noise
from w2v_cli.model.overlap import EventSample
from w2v_cli.model.tokens import Tokenizer
from w2v_cli.training.divergence import DivergenceCheck
from w2v_cli.training.kernel_choice import choose_threads
from w2v_cli.training.rates import rates_by_age, rates_by_use
from w2v_cli.training.reading import EncodedCorpus
from w2v_cli.training.repeatable.parts import Parts
from w2v_cli.training.repeatable.processes import SingleProcess
from w2v_cli.training.request import Request, StartingPoint
from w2v_cli.training.schedule import Schedule
from w2v_cli.training.weights import Weights

log = logging.getLogger(__name__)
# Input values start uniform within this, divided by the dimension. CBOW's mean shrinks them, so it starts larger.
INITIAL_SCALES = {"skipgram": 1.0, "cbow": 4.0}
# The learning rates suit vectors of the usual length, so those of --init are shortened to it if they are too long.
_USUAL_LENGTH = 3.0
_TOO_LONG = 5.0
_UNBALANCED = 4.0  # Training from random vectors never leaves one matrix this many times as long as the other.


@dataclass
class Snapshot:
    """The trained values at one moment."""

    inputs: Matrix
    outputs: Matrix
    bias_column: np.ndarray
    trained: np.ndarray
    own_rows: Matrix | None = None  # With features, these are the input rows before composition.
    own_output_rows: Matrix | None = None
    features: FeatureVectors | None = None
    attributes: Attributes | None = None


@dataclass
class TrainState:
    """A model in training, and how far its run has come."""

    settings: Settings
    corpus: EncodedCorpus
    log_noise: np.ndarray
    weights: Weights
    schedule: Schedule
    rates: np.ndarray  # Each word's learning rate, as a multiple of the run's.
    progress: RunState
    tokens: int  # This includes the tokens of any model that is being updated.
    earlier_losses: list[float | None]  # That model's.
    output_rate: float = 1.0  # A further factor on the rates of the output rows.
    scale: float = 1.0  # In the weights, the model's inputs are multiplied by this and its outputs divided.
    event_sample: EventSample | None = None

    def __post_init__(self) -> None:
        output_rates = self.rates
        if self.settings.traits.tree:
            frequencies = self.corpus.vocabulary.stream_frequencies(self.settings.sample)
            output_rates = rates_by_use(self.settings, node_uses(self.weights.paths, frequencies))
        self.weights.set_rates(self.rates, self.output_rate * output_rates)
        self.divergence = DivergenceCheck(self.weights, self.settings.rate)
        # A scheduler whose process holds only a share of the weights replaces this.
        self.take_snapshot: Callable[[], Snapshot] = self._snapshot

    @property
    def epoch(self) -> int:
        """The number of the open epoch, from 1, or of the last one if the run has finished."""
        return min(len(self.progress.losses) + 1, self.settings.epochs)

    def model(self, checkpoint: bool = False) -> Model:
        """Return the model, unless it has diverged. Its matrices are views, so they hold still only between jobs."""
        snapshot = self.take_snapshot()
        resumable = Checkpoint(
            self.progress,
            snapshot.bias_column,
            self.weights.frozen,
            self.rates,
            snapshot.own_rows,
            snapshot.own_output_rows,
        )
        return Model(
            settings=self.settings,
            vocabulary=self.corpus.vocabulary,
            input_matrix=_times(snapshot.inputs, 1 / self.scale),
            output_matrix=_times(snapshot.outputs, self.scale),
            biases=(snapshot.bias_column + self.weights.log_q).astype(np.float32),
            log_noise=self.log_noise,
            trained=snapshot.trained,
            rare=self.corpus.rare,
            tokens=self.tokens,
            losses=self.earlier_losses + self.progress.losses,
            ordered=self.settings.ordered,
            features=snapshot.features,
            attributes=snapshot.attributes,
            squares=self.weights.squares if self.weights.plan.adagrad else None,
            event_sample=self.event_sample,
            checkpoint=resumable if checkpoint else None,
        )

    def _snapshot(self) -> Snapshot:
        weights = self.weights
        self.divergence.check_weights(self.epoch)
        snapshot = Snapshot(
            ArrayMatrix(weights.inputs), ArrayMatrix(weights.outputs), weights.bias_column, weights.trained
        )
        if weights.composition:
            snapshot.own_rows = snapshot.inputs
            snapshot.inputs = ArrayMatrix(weights.composition.compose(weights.matrices.features, weights.inputs))
            snapshot.features = weights.composition.feature_vectors(weights.matrices.features)
        if lists := weights.attributes:
            inputs, outputs = weights.attribute_rows
            snapshot.own_rows = snapshot.inputs
            snapshot.own_output_rows = snapshot.outputs
            snapshot.inputs = ArrayMatrix(weights.inputs + lists.contribution(inputs))
            snapshot.outputs = ArrayMatrix(weights.outputs + lists.contribution(outputs))
            snapshot.attributes = Attributes(lists, ArrayMatrix(inputs), ArrayMatrix(outputs))
        return snapshot


def initialise(
    request: Request, start: StartingPoint, corpus: EncodedCorpus, processes: SingleProcess, row_rates: bool = False
) -> TrainState:
    """Allocate the weights and give them their first values. `row_rates` compiles those in even if they are all 1."""
    settings = request.settings
    vocabulary = corpus.vocabulary
    saved = start.resumed
    noise = saved.log_noise if saved else log_noise(vocabulary, settings, start.noise_weights, request.run.noise_file)
    threads = choose_threads(settings, request.run.threads, corpus.counts)
    parts = None
    if settings.parts:
        parts = Parts(settings.parts, corpus.counts * vocabulary.keep_probabilities(settings.sample), processes)
        threads = min(threads, len(parts.own))
    attributes = None
    if settings.composes_attributes:  # An earlier model's attributes keep their numbers.
        earlier = saved or start.base
        names = earlier.attributes.lists.names if earlier and earlier.attributes else []
        attributes = AttributeLists.of(vocabulary.words, start.attributes, settings.attribute_weight or 1, names)
    row_rates = row_rates or request.uses_row_rates
    weights = Weights(settings, vocabulary, noise, threads, corpus.counts, row_rates, parts, attributes)
    jobs = saved.checkpoint.state.jobs if saved and saved.checkpoint else 0
    schedule = Schedule(settings, vocabulary, corpus.length, corpus.length - corpus.lines, jobs, corpus.counts, threads)
    scale = _training_scale(start.base) if start.base and not (start.init or attributes or weights.composition) else 1.0
    if saved and saved.checkpoint:
        _restore(weights, saved, saved.checkpoint, scale)
        progress = saved.checkpoint.state
        rates = saved.checkpoint.rates
        tokens = saved.tokens
        earlier_losses = saved.losses[: len(saved.losses) - len(progress.losses)]
    else:
        progress = RunState(start.fingerprints | corpus.fingerprints, schedule.jobs)
        rates = _start_afresh(weights, request, start, corpus, progress, scale)
        tokens = corpus.tokens + (start.base.tokens if start.base else 0)
        earlier_losses = start.base.losses if start.base else []
    # Frozen vectors cannot be shortened, and a step of an output row moves a score by their squared length.
    output_rate = _shortening(start.init) ** 2 if start.init and settings.freeze else 1.0
    return TrainState(
        settings, corpus, noise, weights, schedule, rates, progress, tokens, earlier_losses, output_rate, scale
    )


def _training_scale(base: Model) -> float:
    """Return the factor that gives inputs from elsewhere the usual length. As a power of two, it rounds nothing."""
    first = np.arange(min(len(base), 10_000))
    inputs = np.median(row_lengths(base.input_matrix.rows(first)))
    wanted = _USUAL_LENGTH
    if base.output_matrix:  # It may be the result of an earlier update of such vectors.
        outputs = np.median(row_lengths(base.output_matrix.rows(first)))
        if max(inputs, outputs) < max(_TOO_LONG, _UNBALANCED * min(inputs, outputs)):
            return 1.0
        wanted = np.sqrt(inputs * outputs)
    return 2.0 ** round(np.log2(wanted / inputs))


def _times(matrix: Matrix, factor: float) -> Matrix:
    return matrix if factor == 1 else ComputedMatrix(matrix.shape, lambda ids: matrix.rows(ids) * factor)


def _shortening(vectors: Model) -> float:
    """Return the factor that brings some vectors down to a length at which they can be trained."""
    length = float(vectors.first(10_000).lengths.mean())
    return _USUAL_LENGTH / length if length > _TOO_LONG else 1.0


def _restore(weights: Weights, saved: Model, checkpoint: Checkpoint, scale: float) -> None:
    _copy_model(weights, saved, np.arange(len(saved)), scale)
    weights.put(weights.bias_column, slice(len(saved)), checkpoint.bias_column)
    weights.frozen[:] = checkpoint.frozen
    if checkpoint.own_rows is not None:
        weights.inputs[:] = checkpoint.own_rows.array()
    if checkpoint.own_output_rows is not None:
        weights.outputs[:] = checkpoint.own_output_rows.array()


def _start_afresh(
    weights: Weights, request: Request, start: StartingPoint, corpus: EncodedCorpus, progress: RunState, scale: float
) -> np.ndarray:
    """Set random weights, overlay those of --update and --init, and return each word's learning rate."""
    settings = request.settings
    vocabulary = corpus.vocabulary
    frequencies = vocabulary.stream_frequencies(settings.sample)
    _randomise(settings, weights)
    if settings.traits.bias:
        # Adagrad trains no biases. It leaves popularity to the vectors, so that attributes carry it to new items.
        biases = (
            np.log(frequencies) if settings.optimizer == "sgd" else np.full(len(vocabulary), -np.log(len(vocabulary)))
        )
        weights.put(weights.bias_column, slice(len(vocabulary)), biases - weights.log_q)
    if weights.attributes:
        described = weights.attributes.of_words.sizes > 0
        weights.inputs[described & (corpus.counts == 0)] = 0
        weights.attribute_rows[1][:] = 0
    rates = rates_by_use(settings, frequencies)
    given = np.zeros(len(vocabulary), bool)  # This flags the words whose vectors come from a file.
    if base := start.base:
        rows = corpus.base_rows
        if base.squares is None or settings.optimizer == "sgd":  # Otherwise Adagrad's sums do the same job.
            rates[rows] *= rates_by_age(settings, base.vocabulary.counts * base.trained, corpus.tokens / base.tokens)
        _copy_model(weights, base, rows, scale)
        if base.has_outputs:
            weights.put(weights.bias_column, rows, base.biases - weights.log_q[rows])
        if settings.traits.bias and base.squares is not None:  # The new items' fixed biases must match the old ones'.
            is_new = np.isin(np.arange(len(vocabulary)), rows, invert=True)
            weights.bias_column[is_new] = np.median(base.biases) - weights.log_q[is_new]
        given[rows] = True
        progress.new_words = len(vocabulary) - len(rows)
        log.info(f"{progress.new_words:,} new {request.noun}s join the {len(rows):,} of {request.run.update}")
    if start.init:
        progress.init_overlap = _copy_vectors(weights, vocabulary.words, start.init, request, given)
    if weights.composition and given.any():
        weights.composition.decompose(weights.matrices.features, weights.inputs, given)
    if weights.attributes:
        weights.trained |= described
    return rates.astype(np.float32)


def _randomise(settings: Settings, weights: Weights) -> None:
    random = np.random.default_rng(settings.seed)
    scale = 2 * INITIAL_SCALES[settings.architecture] / settings.dim
    for matrix, size in ((weights.inputs, weights.rows.inputs), (weights.matrices.features, weights.rows.features)):
        parts = list(tile_slices(size, settings.dim))
        with ThreadPoolExecutor(weights.threads) as pool:  # Touching fresh memory takes longer than drawing the values.
            list(pool.map(np.ndarray.fill, (matrix[part] for part in parts), itertools.repeat(0)))
        for part in parts:
            weights.put(matrix, part, (random.random((part.stop - part.start, settings.dim), np.float32) - 0.5) * scale)


def _copy_model(weights: Weights, model: Model, rows: np.ndarray, scale: float) -> None:
    """Copy a model into these rows, a tile at a time so that it is never in memory twice."""
    for part, tile in model.input_matrix.tiles():
        weights.put(weights.inputs, rows[part], tile * scale)
    for part, tile in model.output_matrix.tiles() if model.output_matrix else ():
        weights.put(weights.outputs, rows[part], tile / scale)
    weights.trained[rows] = model.trained
    if weights.composition and model.features:
        weights.composition.copy_rows(weights.matrices.features, model.features)
    if weights.attributes and model.attributes:
        theirs = model.attributes.inputs.array(), model.attributes.outputs.array()
        for own_rows, attribute_rows, copied in zip(
            (weights.inputs, weights.outputs), weights.attribute_rows, theirs, strict=True
        ):
            attribute_rows[: len(copied)] = copied
            own_rows[rows] -= model.attributes.lists.contribution(copied)
    if weights.plan.adagrad and model.squares is not None:
        squares = weights.squares.reshape(-1, 2)
        of_words, of_attributes = np.split(model.squares.reshape(-1, 2), [len(model)])
        squares[rows] = of_words
        squares[weights.rows.inputs :][: len(of_attributes)] = of_attributes


def _copy_vectors(weights: Weights, words: list[str], vectors: Model, request: Request, given: np.ndarray) -> int:
    """Copy the vectors of --init, flag their words in `given`, and return how many there were."""
    path = request.run.init
    if not request.settings.freeze and (factor := _shortening(vectors)) < 1:
        log.info(f"the vectors of {path} are multiplied by {factor:.2g}, since they are too long to train")
        vectors = vectors.word_vectors().rotated(factor * np.eye(vectors.dim, dtype=np.float32))
    fold = Tokenizer.of(request.settings).fold
    index = {fold(word): row for word, row in reversed(vectors.index.items())} | vectors.index
    found = np.array([index.get(word, -1) for word in words])
    rows = np.flatnonzero(found >= 0)
    if not len(rows):
        raise W2VError(f"{path} shares no word with the vocabulary; check its language, case and --tokenize")
    for part in tile_slices(len(rows), vectors.dim):
        weights.put(weights.inputs, rows[part], vectors.rows(found[rows[part]]))
    weights.frozen[rows] = request.settings.freeze
    weights.trained[rows] = True
    given[rows] = True
    composition = weights.composition
    if composition and vectors.word_features and vectors.word_features.scheme == composition.scheme:
        composition.copy_rows(weights.matrices.features, vectors.word_features)
    elif composition and not request.run.update:
        composition.start_from_words(weights.matrices.features, weights.inputs, given)
    frozen = " and stay frozen" if request.settings.freeze else ""
    dropped = len(vectors.index) - len(np.unique(found[rows]))
    rest = f"; its other {dropped:,} are dropped, which --update would keep" if dropped else ""
    log.info(f"{len(rows):,} of {len(found):,} {request.noun}s start from {path}{frozen}{rest}")
    return len(rows)
