"""Fast word2vec training. `train` and `load` return `Embeddings`, whose methods do the rest."""

from typing import TYPE_CHECKING, Any

from w2v_cli.errors import UnknownWord, W2VError

if TYPE_CHECKING:
    from w2v_cli.api.embeddings import Embeddings
    from w2v_cli.api.functions import convert, load, phrases, presets, train, tune, vocab, walks

__version__ = "0.1.0"
__all__ = [
    "Embeddings",
    "UnknownWord",
    "W2VError",
    "convert",
    "load",
    "phrases",
    "presets",
    "train",
    "tune",
    "vocab",
    "walks",
]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


def __getattr__(name: str) -> Any:
    # Deferred, so that `w2v --help` does not wait for NumPy.
    if name in __all__:
        from w2v_cli.api import functions

        return getattr(functions, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
