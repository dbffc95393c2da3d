"""What the query commands share: reading their queries, reporting unknown words, and printing the answers."""

import queue
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from w2v_cli.cli import console, options
from w2v_cli.errors import UnknownWord, W2VError, excerpt
from w2v_cli.files.sources import STDIN, lines_as_they_arrive, one_stdin

if TYPE_CHECKING:
    from w2v_cli.api.embeddings import Embeddings

QueryBatch = list[Sequence[str]]
Answers = Iterable[tuple[Sequence[Any], Any]]  # Each pairs the cells that describe a query with its ranking.
_ANSWERS_AT_ONCE = 1 << 17
_BATCHES_READ_AHEAD = 16
_LINES_AT_ONCE = 20_000
_SUGGESTED = 20  # Only this many unknown words get close spellings, since seeking them is slow.
_WORD_AND_COUNT = re.compile(r"([^\t]+)\t\d+")  # As `w2v vocab` prints them.


class UnknownWords:
    """Reports each word that a model has no vector for, once and after a `prefix`, and then sets the exit status."""

    def __init__(self, vectors: "Embeddings", prefix: str = "", guesses: bool = True) -> None:
        self._model = vectors._model
        self._prefix = prefix
        self._guesses = guesses  # Whether a vector that is built from subwords will do.
        self._words: set[str] = set()

    def can_ask(self, query: Sequence[str]) -> bool:
        """Return whether every word of a query has a vector."""
        for word in query:
            if word not in self._model.index and word not in self._words:
                self._examine(word)
        return self._words.isdisjoint(query)

    def _examine(self, word: str) -> None:
        from w2v_cli.query import lookup

        if not lookup.with_guesses(self._model, [word], [self._model.find(word)], self._guesses).usable.all():
            self._words.add(word)
            suggests = len(self._words) <= _SUGGESTED or sys.stdin.isatty()
            console.say(f"{self._prefix}{lookup.unknown(self._model, word) if suggests else UnknownWord(word)}")

    def exit_if_any(self) -> None:
        if self._words:
            raise click.exceptions.Exit(console.NOT_FOUND)


class Asking:
    """An open model, with what the flags say about its queries and their answers. A command may lack some flags."""

    def __init__(self, model: str, flags: dict[str, Any], reads_stdin: bool, purpose: str | None = None) -> None:
        from w2v_cli.api.tables import TableOutput
        from w2v_cli.formats.kinds import Kind

        if reads_stdin and model == "-":
            raise W2VError("the model is on standard input, so the words cannot be; give them as arguments")
        one_stdin(*options.input_files(), "-" if reads_stdin else None)
        path = flags.get("output", "-")
        self.output = TableOutput(path, flags["as_json"], options.input_files(), Kind.RANKINGS, flags.get("force"))
        self.progress = console.progress(flags.get("quiet"), path)
        self.encoding: tuple[str, str] = flags["encoding"], flags["encoding_errors"]
        self.vectors = options.load(model, flags, purpose)
        self.unknown = UnknownWords(self.vectors, guesses=not purpose)
        only, exclude = (flags.get(name) and Path(flags[name]) for name in ("only", "exclude"))
        self.allowed = self.vectors.candidates(only, exclude, min_count=flags.get("min_count"))
        self._titles = self.vectors.titles(flags["names"], flags["encoding"]) if flags.get("names") else None

    def batches(self, words: Sequence[str], width: int, n: int) -> Iterator[QueryBatch]:
        """Yield queries of `width` words, from the arguments or else from standard input. Each will have n answers."""
        if width > 1 and len(words) not in (0, width):
            raise click.UsageError(f"give {width} words, or none to read them from standard input; got {len(words)}")
        given = [words[start : start + width] for start in range(0, len(words), width)]
        step = max(1, _ANSWERS_AT_ONCE // max(n, 10))
        for batch in [given] if words else self._read(width):
            yield from (batch[start : start + step] for start in range(0, len(batch), step))

    def _read(self, width: int) -> Iterator[QueryBatch]:
        """Yield the queries on standard input as they arrive. Tabs separate the words of one if they hold spaces."""
        number = 0
        for lines in lines_as_they_arrive(*self.encoding):
            batch: QueryBatch = []
            for line in lines:
                number += 1
                if width == 1:
                    batch += [[word] for word in self._words_of(line)]
                elif words := line.split():
                    words = words if len(words) == width else line.strip().split("\t")
                    if len(words) != width:
                        yield batch
                        problem = f"{excerpt(line)} is not {width} words; give one query on each line"
                        raise W2VError(f"{STDIN}, line {number}: {problem}")
                    batch.append(words)
            yield batch

    def _words_of(self, line: str) -> list[str]:
        """Return every word of a line, unless it is one name with spaces, or a word and its count."""
        text = line.strip(" \t")
        if text in self.vectors.index:
            return [text]
        return [counted[1]] if (counted := _WORD_AND_COUNT.fullmatch(text)) else line.split()

    def answers(self, words: Sequence[str], width: int, n: int, rank: Callable[[QueryBatch], Any]) -> Iterator[Answers]:
        """Yield the rankings that `rank` gives for each of `batches`, without the queries that have an unknown word."""
        for batch in self.batches(words, width, n):
            known = list(filter(self.unknown.can_ask, batch))
            yield zip(known, rank(known), strict=True)

    def print(self, heading: str, batches: Iterable[Answers], digits: str = ".6f") -> None:
        """Print a row for each ranked word. The `heading` ends in the word and its score, after any `rank`."""
        columns = heading.split()
        has_ranks = "rank" in columns
        titles = self._titles

        def rows(answers: Answers) -> Iterator[list[Any]]:
            for query, ranked in answers:
                for rank, (word, score) in enumerate(ranked, 1):
                    row = [*query, rank, word] if has_ranks else [*query, word]
                    yield [*row, score] if titles is None else [*row, titles.get(word, ""), score]

        if titles is not None:
            columns.insert(-1, "name")
        self.output.write(columns, map(rows, batches), digits)
        self.unknown.exit_if_any()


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
    while isinstance(batch := arrived.get(), list):
        lines += batch
        if arrived.empty() or len(lines) >= _LINES_AT_ONCE:
            yield lines
            lines = []
    yield lines
    if batch:
        raise batch
