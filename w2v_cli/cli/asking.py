"""Where the query commands get their queries, and how they report unknown words."""

import logging
import queue
import re
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import click

from w2v_cli.cli import console
from w2v_cli.errors import UnknownWord, W2VError, excerpt
from w2v_cli.files.sources import STDIN, lines_as_they_arrive

if TYPE_CHECKING:
    from w2v_cli.api import Embeddings

log = logging.getLogger(__name__)
Batch = list[Sequence[str]]
_ANSWERS_AT_ONCE = 1 << 17
_BATCHES_READ_AHEAD = 16
_LINES_AT_ONCE = 20_000
_PATIENCE = 0.002  # The lines that have arrived are answered if no more come within this many seconds.
_SUGGESTED = 20  # Only this many unknown words get close spellings, since seeking them is slow.
_WORD_AND_COUNT = re.compile(r"([^\t]+)\t\d+")


def check_queries(model: str, words: Sequence[str], width: int = 1) -> None:
    """Refuse queries that cannot work, before the model is loaded."""
    if not words and model == "-":
        raise W2VError("the model is on standard input, so the words cannot be; give them as arguments")
    if width > 1 and len(words) not in (0, width):
        raise click.UsageError(f"give {width} words, or none to read them from standard input; got {len(words)}")


def query_batches(
    vectors: "Embeddings", words: Sequence[str], width: int, n: int, encoding: str, errors: str
) -> Iterator[Batch]:
    """Yield queries of `width` words, from the arguments or else from standard input. Each will have n answers."""
    arrivals: Iterable[Batch]
    if words:
        arrivals = [[words[start : start + width] for start in range(0, len(words), width)]]
    elif width == 1:
        arrivals = _words_from_stdin(vectors, encoding, errors)
    else:
        arrivals = _queries_from_stdin(width, encoding, errors)
    step = max(1, _ANSWERS_AT_ONCE // max(n, 10))
    for batch in arrivals:
        yield from (batch[start : start + step] for start in range(0, len(batch), step))


def _words_from_stdin(vectors: "Embeddings", encoding: str, errors: str) -> Iterator[Batch]:
    """Yield every word of each line, unless the line is one name with spaces, or a word and its count."""
    has_counts = False
    for lines in lines_as_they_arrive(encoding, errors):
        batch: Batch = []
        for line in lines:
            text = line.strip(" \t")
            counted = _WORD_AND_COUNT.fullmatch(text)
            if text in vectors.index:
                batch.append([text])
            elif counted:
                if not has_counts:
                    log.info(f"{STDIN} has words and counts, as `w2v vocab` prints them; the counts are not queries")
                has_counts = True
                batch.append([counted[1]])
            else:
                batch += [[word] for word in line.split()]
        yield batch


def _queries_from_stdin(width: int, encoding: str, errors: str) -> Iterator[Batch]:
    """Yield one query for each line. Tabs separate its words if they hold spaces."""
    number = 0
    for lines in lines_as_they_arrive(encoding, errors):
        batch: Batch = []
        for line in lines:
            number += 1
            words = line.split()
            if words and len(words) != width:
                words = line.strip().split("\t")
            if words and len(words) != width:
                yield batch
                raise W2VError(
                    f"{STDIN}, line {number}: {excerpt(line)} is not {width} words; give one query on each line"
                )
            if words:
                batch.append(words)
        yield batch


def gathered(batches: Iterable[list[str]]) -> Iterator[list[str]]:
    """Yield all the lines that have arrived by the time each batch is asked for, since large batches are quicker."""
    arrived: queue.Queue[list[str] | Exception | None] = queue.Queue(_BATCHES_READ_AHEAD)

    def read() -> None:
        try:
            for batch in batches:
                arrived.put(batch)
            arrived.put(None)
        except Exception as error:
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    lines: list[str] = []
    while True:
        try:
            batch = arrived.get(timeout=_PATIENCE if lines else None)
        except queue.Empty:
            yield lines
            lines = []
            continue
        if not isinstance(batch, list):
            yield lines
            if batch:
                raise batch
            return
        lines += batch
        if len(lines) >= _LINES_AT_ONCE:
            yield lines
            lines = []


class UnknownWords:
    """An `on_unknown` function that reports each unknown word once, and then sets the command's exit status."""

    def __init__(self, vectors: "Embeddings") -> None:
        self._vectors = vectors
        self._words: set[str] = set()

    def __call__(self, word: str) -> None:
        if word not in self._words:
            self._words.add(word)
            suggests = len(self._words) <= _SUGGESTED or sys.stdin.isatty()
            console.say(str(self._vectors.unknown(word) if suggests else UnknownWord(word)))

    def exit_if_any(self) -> None:
        if self._words:
            raise click.exceptions.Exit(console.NOT_FOUND)
