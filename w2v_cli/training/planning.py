"""Choosing the shape of the kernel for a model's settings."""

from w2v_cli.config.settings import Settings
from w2v_cli.kernels.jit import vector_lanes
from w2v_cli.kernels.plan import EVERY_WORD, MAX_COLUMN_TILE, SAMPLED, TREE_PATH, Plan

# A batch's shape is (far-apart streams, consecutive examples from each).
PAIR_BATCH = (4, 8)
LONG_ROW_BATCH, LONG_ROW = (4, 4), 160  # past this dimension, 32 pairs' rows outgrow the first-level cache
WINDOW_BATCH = (8, 1)  # a CBOW window holds several rows already, and shares most with the next
FULL_BATCH = (64, 1)  # every output row is fetched once a batch, so a batch is large
PATH_RUN, PATH_TILE = 16, 4  # only pairs with one target share a path, and paths are short


def choose_plan(settings: Settings) -> Plan:
    cbow, traits = settings.architecture == "cbow", settings.traits
    if traits.tree:
        columns, tile, (streams, run) = TREE_PATH, PATH_TILE, (1, 1 if cbow else PATH_RUN)
    elif traits.full:
        columns, tile, (streams, run) = EVERY_WORD, MAX_COLUMN_TILE, FULL_BATCH
    else:
        tiles = -(-settings.negative // MAX_COLUMN_TILE)
        columns, tile = SAMPLED, -(-settings.negative // tiles)
        streams, run = WINDOW_BATCH if cbow else PAIR_BATCH if settings.dim <= LONG_ROW else LONG_ROW_BATCH
    return Plan(
        lanes=vector_lanes(),
        dim=settings.dim,
        bias=traits.bias,
        cbow=cbow,
        columns=columns,
        softmax=traits.softmax,
        mask_hits=traits.masks_hits,
        column_tile=tile,
        staged=cbow or columns != SAMPLED or tile < settings.negative or settings.freeze,
        streams=streams,
        run=run,
    )
