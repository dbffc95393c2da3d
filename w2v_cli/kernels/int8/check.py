"""Checking the CPU's dot product of bytes against plain arithmetic, before a run relies on it."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from w2v_cli.errors import W2VError
from w2v_cli.kernels.compiler.constants import Constants
from w2v_cli.kernels.compiler.integers import LARGEST_SIGNED, LARGEST_UNSIGNED, add_dots, load_integers, store_rows
from w2v_cli.kernels.compiler.jit import kernel
from w2v_cli.kernels.compiler.pointers import with_pointers


@dataclass(frozen=True)
class DotPlan(Constants):
    """The part of a plan that the dot product depends on."""

    lanes: int
    instruction: int


class _Vectors(NamedTuple):
    sums: np.ndarray
    unsigned: np.ndarray
    signed: np.ndarray


@kernel
def dot_products(plan: DotPlan, vectors: _Vectors) -> None:
    """Add to one vector of sums the dot products of two vectors of unsigned bytes with two of signed bytes."""
    sums, unsigned, signed = with_pointers(vectors)
    left = load_integers(plan, unsigned, 2, plan.lanes, 1)
    right = load_integers(plan, signed, 2, plan.lanes, 1)
    store_rows(sums, plan.lanes, add_dots(plan, load_integers(plan, sums, 1, plan.lanes, 1), left, right))


@functools.cache
def require_exact_dots(lanes: int, instruction: int) -> None:
    """Refuse an instruction that gives a wrong sum for random bytes, or for the largest that the kernel uses."""
    random = np.random.RandomState(0)
    unsigned = random.randint(0, LARGEST_UNSIGNED + 1, (2, lanes, 4)).astype(np.uint8)
    signed = random.randint(-LARGEST_SIGNED, LARGEST_SIGNED + 1, (2, lanes, 4)).astype(np.int8)
    unsigned[:, :2] = LARGEST_UNSIGNED
    signed[:, 0] = LARGEST_SIGNED
    signed[:, 1] = -LARGEST_SIGNED
    sums = np.arange(lanes, dtype=np.int32)
    expected = sums + (unsigned.astype(np.int32) * signed).sum(axis=(0, 2))
    dot_products(
        DotPlan(lanes, instruction), _Vectors(sums, unsigned.view(np.int32).ravel(), signed.view(np.int32).ravel())
    )
    if not np.array_equal(sums, expected):
        raise W2VError(
            "this CPU's 8-bit dot product gives wrong sums, so the int8 kernel is unsafe; pass --kernel float"
        )
