"""The Python interface. Every operation is implemented once, here or below, and the commands call it.

A name is imported when it is first used, so that `w2v --help` does not wait for NumPy, nor a query for the trainer.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from w2v_cli.api.embeddings import Embeddings
    from w2v_cli.api.functions import convert, load, phrases, presets, train, tune, vocab, walks

__all__ = ["Embeddings", "convert", "load", "phrases", "presets", "train", "tune", "vocab", "walks"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.functions"), name)
