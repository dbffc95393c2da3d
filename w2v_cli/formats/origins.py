"""Knowing which model embedded some documents, since their vectors mean nothing beside those of another model."""

import zlib
from typing import Any

import numpy as np

from w2v_cli.errors import W2VError
from w2v_cli.model.model import Model

_ROWS_IN_CHECKSUM = 16


class Embedded(np.ndarray):
    """Vectors of documents, which know their model. Their rows do too, and the results of arithmetic do not."""

    origin: str

    def __array_finalize__(self, source: Any) -> None:
        self.origin = getattr(source, "origin", "")

    def __array_wrap__(self, array: np.ndarray, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def origin_of(model: Model) -> str:
    """Return the checksum of the model that embedded these documents, or else of this model.

    It covers the first word vectors at half precision, so it is cheap, and is the same in every format.
    """
    if model.origin:
        return model.origin
    rows = model.rows(np.arange(min(len(model), _ROWS_IN_CHECKSUM)))
    with np.errstate(over="ignore"):
        return f"{zlib.crc32(rows.astype('<f2').tobytes()):08x}"


def known_origin(model: Model) -> str:
    """Return what a query's origin must be. Plain vectors may be documents from any model, so nothing is known."""
    return origin_of(model) if model.origin or model.has_outputs else ""


def require_origin(found: str, expected: str, what: str) -> None:
    if found and expected and found != expected:
        raise W2VError(
            f"{what} was embedded with another model than the vectors that it would be compared with; embed both with "
            "the same model"
        )
