"""The Python interface, over the same code as the commands."""

from w2v_cli.api.embeddings import Embeddings
from w2v_cli.api.functions import load, phrases, presets, train, tune, vocab, walks

__all__ = ["Embeddings", "load", "phrases", "presets", "train", "tune", "vocab", "walks"]
