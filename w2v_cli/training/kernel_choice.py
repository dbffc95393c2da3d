"""Choosing the training kernel, and the variant of it to compile.

The float kernel trains lists of pairs and serves every setting. The int8 kernel trains tiles of consecutive tokens with
8-bit products. It serves only skip-gram with a logistic loss and an ordinary window, and is quicker there.
"""

import functools
import logging
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from w2v_cli.config.settings import Settings
from w2v_cli.files.machine import usable_cpus
from w2v_cli.kernels.compiler import integers
from w2v_cli.kernels.compiler.jit import vector_lanes
from w2v_cli.kernels.filtered import new_filter_buffers, train_filtered
from w2v_cli.kernels.int8.buffers import NOISE_LIMIT, TILE, WORD_LIMIT, TilePlan, new_tile
from w2v_cli.kernels.int8.check import require_exact_dots
from w2v_cli.kernels.int8.tiles import train_tiles
from w2v_cli.kernels.plan import EVERY_WORD, MAX_COLUMN_TILE, SAMPLED, TREE_PATH, Plan, RowLayout
from w2v_cli.kernels.state import Network, Windows, new_examples, new_workspace
from w2v_cli.kernels.train import train_job
from w2v_cli.training.rates import FASTEST

log = logging.getLogger(__name__)

# The shape of a batch of the float kernel is (far-apart streams, consecutive examples from each).
PAIR_BATCH = (4, 8)
WIDE_BATCH = (8, 8)  # Several tiles of noise words cost more to fetch, so more pairs share them.
MOST_WIDE_NOISE = 16  # With more noise words and no bias, a wide batch would have to be damped.
WINDOW_BATCH = (8, 1)  # A CBOW window holds several rows already, and shares most of them with the next.
FILTERED_BATCH = (16, 1)
FULL_BATCH = (64, 1)  # Every output row is fetched once a batch, so a batch is large.
GATHERED_BATCH = (64, 1)  # Each noise word is gathered and scattered once a batch.
PATH_RUN = 4  # Only pairs with one target share a path in the tree, and a window has few of those.
PATH_ROOM = 32  # Depths are rounded up to this, so that one compiled kernel serves nearly every tree.

# A chunk has room for this many pairs, if every token were kept and every window full.
CHUNK_PAIRS = 50_000
TILE_CHUNK = 16_384  # The int8 kernel lists no pairs, so its chunks are counted in tokens.
# With subwords, no thread sees another's chunk until it ends, and steps are scaled down to allow for that. One or two
# threads each take chunks of this many pairs. More threads divide that number, so that the steps stay as large.
SUBWORD_PAIRS = 20_000
MOST_SUBWORD_THREADS = 8  # With more, even small chunks lose accuracy.
# In a smaller corpus or vocabulary, all threads' chunks move the same n-grams at once, and unrelated stems can merge.
_FEWEST_SHARED_TOKENS = 100_000

WIDEST_TILE_WINDOW = 128
# The int8 kernel is chosen only inside these bounds. Outside them it measured slower or worse, or was not measured.
_FEWEST_DIMENSIONS = 16
_FEWEST_WORDS = 1000
_FEWEST_KEPT_TOKENS = 1_000_000  # With fewer it saves under a second, and scores about 0.01 lower on word pairs.
_WIDEST_WINDOW = 16
_MOST_NEGATIVES = 16
_PAIRS_OF_A_TOKEN = (3, 16)  # With fewer, a token does not repay the cost of quantising its rows.
_SHORTEST_TILE = 15  # High learning rates make tiles end early, and short tiles are slow.
# A tile has this many noise words when a token's pairs would have had 30 negatives, as they do by default. Objectives
# with biases need more to reach the same accuracy. The number grows almost in proportion to those negatives.
_NOISE_WORDS = 24
_NOISE_WORDS_WITH_BIASES = 32
_NOISE_WORDS_POWER = 0.9


def choose_kernel(settings: Settings, kept_counts: np.ndarray | None) -> str:
    """Return "float" or "int8". `kept_counts` are the words' counts after subsampling, if they are known yet."""
    if settings.kernel:
        return settings.kernel
    if int8_obstacle(settings) or integers.usable_instructions()[0] == integers.PORTABLE:
        return "float"
    if settings.ngram_lengths or settings.dim < _FEWEST_DIMENSIONS or settings.window > _WIDEST_WINDOW:
        return "float"
    pairs = neighbour_weights(settings).sum()
    fewest, most = _PAIRS_OF_A_TOKEN
    if not fewest <= pairs <= most or settings.negative > _MOST_NEGATIVES:
        return "float"
    noise_load = settings.rate * pairs * settings.negative / noise_words(settings)
    if noise_load * (FASTEST if settings.row_rates else 1) * _SHORTEST_TILE > NOISE_LIMIT:
        return "float"
    if kept_counts is not None:
        if np.count_nonzero(kept_counts) < _FEWEST_WORDS or kept_counts.sum() < _FEWEST_KEPT_TOKENS:
            return "float"
        repeats_of_commonest = TILE * kept_counts.max() / kept_counts.sum()
        if settings.rate * pairs * (1 + repeats_of_commonest) > WORD_LIMIT:
            return "float"
    return "int8"


def int8_obstacle(settings: Settings) -> str:
    """Return the option that the int8 kernel cannot train with, if there is one."""
    if not settings.traits.sampled or settings.traits.softmax:
        return f"--objective {settings.objective}"
    obstacles = {
        "--architecture cbow": settings.architecture == "cbow",
        settings.gathering_option: bool(settings.gathering_option),
        "--repeatable": settings.repeatable,
        "--partners": settings.partners > 0,
        "--window-mode line": settings.window_mode == "line",
        f"a --window over {WIDEST_TILE_WINDOW}": settings.window > WIDEST_TILE_WINDOW,
    }
    return next((option for option, is_set in obstacles.items() if is_set), "")


def choose_threads(settings: Settings, asked: int | None, counts: np.ndarray) -> int:
    """Return the threads to train with, given the words' counts in the corpus."""
    threads = asked or usable_cpus()
    if settings.ngram_lengths and (np.count_nonzero(counts) < _FEWEST_WORDS or counts.sum() < _FEWEST_SHARED_TOKENS):
        return 1
    if settings.ngram_lengths and threads > MOST_SUBWORD_THREADS:
        log.info(f"--subwords trains on {MOST_SUBWORD_THREADS} threads and not {threads}, since more lower its quality")
        return MOST_SUBWORD_THREADS
    return threads


def chunk_tokens(settings: Settings, threads: int) -> int:
    """Return the number of tokens that a thread subsamples and trains at a time."""
    if settings.ngram_lengths:
        pairs = SUBWORD_PAIRS if threads <= 2 else SUBWORD_PAIRS // threads
    elif settings.kernel == "int8" or settings.filters_contexts:
        return TILE_CHUNK
    else:
        pairs = CHUNK_PAIRS
    return max(pairs // settings.most_contexts, 16)


def choose_plan(settings: Settings, row_rates: bool = False, depth: int = 0) -> Plan:
    """Return the variant of the float kernel, which also fixes how any kernel's rows lie. `depth` is the tree's."""
    traits = settings.traits
    cbow = settings.architecture == "cbow"
    gathers = bool(settings.gathering_option)
    if traits.tree:
        columns = TREE_PATH
        column_tile = 1 if cbow else PATH_RUN
        streams, run = 1, column_tile
    elif traits.full:
        columns = EVERY_WORD
        column_tile = MAX_COLUMN_TILE
        streams, run = FULL_BATCH
    else:
        columns = SAMPLED
        tiles = -(-settings.negative // MAX_COLUMN_TILE)
        column_tile = -(-settings.negative // tiles)
        if gathers:
            streams, run = GATHERED_BATCH
        elif settings.filters_contexts:
            streams, run = FILTERED_BATCH
        elif cbow:
            streams, run = WINDOW_BATCH
        elif tiles > 1 and (traits.bias or settings.negative <= MOST_WIDE_NOISE):
            streams, run = WIDE_BATCH
        else:
            streams, run = PAIR_BATCH
    return Plan(
        lanes=vector_lanes(),
        dim=settings.dim,
        bias=traits.bias,
        cbow=cbow,
        columns=columns,
        softmax=traits.softmax,
        mask_hits=traits.masks_hits,
        self_noise=settings.effective_self_noise > 0,
        has_row_rates=row_rates and not gathers,  # Gathering applies the rates as it scatters.
        column_tile=column_tile,
        multi_tile=traits.full or (traits.sampled and column_tile < settings.negative),
        streams=streams,
        run=run,
        path_capacity=-(-depth // PATH_ROOM) * PATH_ROOM,
        has_features=bool(settings.ngram_lengths),
        gathers=gathers,
        adagrad=settings.optimizer == "adagrad",
        blocks=settings.repeatable,
    )


class HogwildKernel(NamedTuple):
    """A kernel that trains one job, with the plan to call it with and a way to allocate one thread's buffers."""

    train: Callable[..., tuple[int, int, float]]
    plan: RowLayout
    new_buffers: Callable[[Network, Windows], tuple[Any, ...]]


def hogwild_kernel(settings: Settings, plan: Plan) -> HogwildKernel:
    """Return the kernel that the settings name, for rows that lie as `plan` says."""
    if settings.filters_contexts:
        return HogwildKernel(train_filtered, plan, functools.partial(new_filter_buffers, plan))
    if settings.kernel != "int8":
        return HogwildKernel(train_job, plan, lambda network, windows: new_workspace(plan, network, windows))
    tile_plan = TilePlan(
        lanes=plan.lanes,
        dim=plan.dim,
        instruction=integers.usable_instructions()[0],
        bias=plan.bias,
        mask_hits=plan.mask_hits,
        self_noise=plan.self_noise,
        has_row_rates=plan.has_row_rates,
        has_features=plan.has_features,
    )
    weights = neighbour_weights(settings)

    def new_buffers(network: Network, windows: Windows) -> tuple[Any, ...]:
        require_exact_dots(tile_plan.lanes, tile_plan.instruction)
        examples = new_examples(plan, network, windows._replace(max_contexts=1), padding=2 * (TILE + len(weights)))
        return examples, new_tile(tile_plan, network, weights, settings.negative, noise_words(settings), settings.rate)

    return HogwildKernel(train_tiles, tile_plan, new_buffers)


def neighbour_weights(settings: Settings) -> np.ndarray:
    """Return the chance that a token is paired with its neighbour at each offset, from -window to window."""
    distances = np.arange(1, settings.window + 1)
    if settings.window_mode == "dynamic":
        later = (settings.window + 1 - distances) / settings.window
    elif settings.window_mode == "harmonic":
        later = 1 / distances
    else:
        later = np.ones(settings.window)
    earlier = np.zeros(settings.window) if settings.context == "forward" else later[::-1]
    return np.concatenate([earlier, [0], later])


def noise_words(settings: Settings) -> int:
    """Return the number of noise words that a tile shares, which is a multiple of 8."""
    usual = _NOISE_WORDS_WITH_BIASES if settings.traits.bias else _NOISE_WORDS
    wanted = usual * (settings.negative * neighbour_weights(settings).sum() / 30) ** _NOISE_WORDS_POWER
    return int(np.clip(8 * round(wanted / 8), 16, 256))
