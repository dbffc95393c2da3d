"""Skipping the tests that need gensim, on a Python for which it cannot be installed.

Test files import gensim as usual. Where it is absent they get placeholders, which skip a test at the moment that it
uses one, so the other tests of the file still run.
"""

import importlib.machinery
import importlib.util
import sys

import pytest

_MODULES = ["gensim", "gensim.models", "gensim.models.fasttext", "gensim.test", "gensim.test.utils"]


class _Placeholder:
    """A stand-in for a class, a function or a data file of gensim."""

    def __getattr__(self, name):
        if name.startswith("_"):  # pytest looks for such names while it collects tests.
            raise AttributeError(name)
        return self

    def _skip(self, *arguments, **options):
        pytest.skip("gensim is not installed")

    __call__ = __fspath__ = __str__ = _skip


def install_placeholders():
    """Make gensim's modules importable, unless the real ones are."""
    if importlib.util.find_spec("gensim"):
        return
    placeholder = _Placeholder()
    for name in _MODULES:
        sys.modules[name] = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(name, None))
        sys.modules[name].__getattr__ = placeholder.__getattr__
    sys.modules["gensim.test.utils"].datapath = lambda name: placeholder
