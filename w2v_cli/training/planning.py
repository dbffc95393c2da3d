"""Choosing the shape of the kernel for a model's settings."""

from w2v_cli.config.settings import Settings
from w2v_cli.kernels.compiler.jit import vector_lanes
from w2v_cli.kernels.plan import EVERY_WORD, MAX_COLUMN_TILE, SAMPLED, TREE_PATH, Plan

# A batch's shape is (far-apart streams, consecutive examples from each).
PAIR_BATCH = (4, 8)
WIDE_BATCH = (8, 8)  # several tiles of noise words cost more to fetch, so more pairs share them
MOST_WIDE_NOISE = 16  # with more, and no bias, a wide batch would have to be damped
WINDOW_BATCH = (8, 1)  # a CBOW window holds several rows already, and shares most with the next
FULL_BATCH = (64, 1)  # every output row is fetched once a batch, so a batch is large
PATH_RUN = 4  # only pairs with one target share a path, and a window has few
PATH_ROOM = 32  # depths are rounded up to this, so that one kernel serves nearly every tree
CHUNK_PAIRS = 50_000  # room for a chunk's pairs, were every token kept and every window full
# With subwords: over all threads, since none sees another's chunk until it ends; and the least and most for one.
UNSEEN_PAIRS, SUBWORD_PAIRS = 120_000, (4000, 20_000)


def chunk_tokens(settings: Settings, threads: int) -> int:
    least, most = SUBWORD_PAIRS
    pairs = min(max(UNSEEN_PAIRS // threads, least), most) if settings.ngram_lengths else CHUNK_PAIRS
    return max(pairs // settings.most_contexts, 16)


def choose_plan(settings: Settings, rated: bool = False, depth: int = 0) -> Plan:
    cbow, traits = settings.architecture == "cbow", settings.traits
    if traits.tree:
        columns, tile, (streams, run) = TREE_PATH, 1 if cbow else PATH_RUN, (1, 1 if cbow else PATH_RUN)
    elif traits.full:
        columns, tile, (streams, run) = EVERY_WORD, MAX_COLUMN_TILE, FULL_BATCH
    else:
        tiles = -(-settings.negative // MAX_COLUMN_TILE)
        columns, tile = SAMPLED, -(-settings.negative // tiles)
        wide = tiles > 1 and (traits.bias or settings.negative <= MOST_WIDE_NOISE)
        streams, run = WINDOW_BATCH if cbow else WIDE_BATCH if wide else PAIR_BATCH
    return Plan(
        lanes=vector_lanes(),
        dim=settings.dim,
        bias=traits.bias,
        cbow=cbow,
        columns=columns,
        softmax=traits.softmax,
        mask_hits=traits.masks_hits,
        self_noise=settings.effective_self_noise > 0,
        has_row_rates=rated,
        column_tile=tile,
        multi_tile=traits.full or (traits.sampled and tile < settings.negative),
        streams=streams,
        run=run,
        path_capacity=-(-depth // PATH_ROOM) * PATH_ROOM,
        has_features=bool(settings.ngram_lengths),
        blocks=settings.repeatable,
    )
