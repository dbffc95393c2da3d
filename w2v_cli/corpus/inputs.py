"""Choosing the kind of corpus, from what is given and the options."""

import itertools
import os
from collections.abc import Iterable
from typing import Any

from w2v_cli.config.settings import RunSettings
from w2v_cli.corpus.base import Corpus
from w2v_cli.corpus.lists import ListCorpus
from w2v_cli.corpus.text import FileCorpus


def open_corpus(source: Iterable[Any], run: RunSettings) -> Corpus:
    """Paths or token lists, as the first item shows."""
    items = iter(source)
    first = list(itertools.islice(items, 1))
    if not first or not isinstance(first[0], str | os.PathLike):
        return ListCorpus(itertools.chain(first, items), bool(run.separator))
    paths = [os.fspath(path) for path in (*first, *items)]
    return FileCorpus(paths, run.encoding, run.encoding_errors, run.separator)
