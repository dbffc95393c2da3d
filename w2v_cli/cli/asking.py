"""What the query commands share: where queries come from, how unknown words are told, and how rows are printed."""

import itertools
import json
import queue
import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from w2v_cli.cli import console
from w2v_cli.cli.console import print_table as print_table  # Forwards print_table, whose home is console.py
from w2v_cli.errors import UnknownWord, W2VError, excerpt

if TYPE_CHECKING:
    from w2v_cli.model.model import Model
    from w2v_cli.query.lookup import Found

Batch = list[Sequence[str]]
NOT_FOUND = 1
_ANSWERS_AT_ONCE = 1 << 17
_READ_AHEAD, _LINES_AT_ONCE, _PATIENCE = 16, 20_000, 0.002  # batches; lines; seconds to wait for the next batch
_SUGGESTED = 20  # unknown words that get close spellings; seeking them is slow, and no one reads thousands


def check_queries(model: str, words: Sequence[str], width: int = 1) -> None:
    """Refuse queries that cannot work, before the model is loaded."""
    if not words and model == "-":
        raise W2VError("the model is on standard input, so the words cannot be; give them as arguments")
    if width > 1 and len(words) not in (0, width):
        raise click.UsageError(f"give {width} words, or none to read them from standard input; got {len(words)}")


def gathered(batches: Iterable[list[str]]) -> Iterator[list[str]]:
    """All the lines that have arrived by the time each batch is asked for, since large batches share more work."""
    arrived: queue.Queue[list[str] | Exception | None] = queue.Queue(_READ_AHEAD)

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


class Asker:
    def __init__(self, vectors: "Model", columns: Sequence[str], as_json: bool) -> None:
        self.vectors, self.columns, self.as_json, self.unknown = vectors, columns, as_json, set[str]()

    def batches(self, words: Sequence[str], width: int, encoding: str, errors: str, n: int = 1) -> Iterator[Batch]:
        """Queries of `width` words: the arguments, or else standard input as it arrives. Each has n answers."""
        step = max(1, _ANSWERS_AT_ONCE // max(n, 10))
        for batch in self._arrivals(words, width, encoding, errors):
            yield from (batch[start : start + step] for start in range(0, len(batch), step))

    def _arrivals(self, words: Sequence[str], width: int, encoding: str, errors: str) -> Iterator[Batch]:
        from w2v_cli.files.sources import STDIN, typed_lines

        if words:
            yield [words[start : start + width] for start in range(0, len(words), width)]
            return
        number = 0
        for lines in typed_lines(encoding, errors):
            batch: Batch = []
            for line in lines:
                number, parts = number + 1, line.split()
                if width == 1:
                    whole = line.strip(" \t")  # some vector files have words with spaces in them
                    batch += [[whole]] if whole in self.vectors.index else [[word] for word in parts]
                elif len(parts) == width or (parts and len(parts := line.strip().split("\t")) == width):
                    batch.append(parts)
                elif parts:
                    yield batch
                    raise W2VError(
                        f"{STDIN}, line {number}: {excerpt(line)} is not {width} words; give one query a line"
                    )
            yield batch

    def ids(self, query: Sequence[str]) -> list[int] | None:
        """None if a word is not in the vocabulary."""
        found = list(map(self.vectors.find, query))
        self._report(word for word, known in zip(query, found, strict=True) if known is None)
        return None if None in found else [known for known in found if known is not None]

    def look_up(self, batch: Batch, width: int) -> tuple[list[bool], "Found"]:
        """Whether each query has a vector for every word; and those vectors."""
        from w2v_cli.query.lookup import look_up

        found = look_up(self.vectors, words := [word for query in batch for word in query])
        self._report(itertools.compress(words, ~found.usable))
        found = found.grouped(width)
        answerable = found.answerable
        return answerable.tolist(), found.only(answerable)

    def _report(self, missing: Iterable[str]) -> None:
        from w2v_cli.query.spelling import unknown

        for word in missing:
            if word not in self.unknown:
                self.unknown.add(word)
                hinted = len(self.unknown) <= _SUGGESTED or sys.stdin.isatty()
                console.say(str(unknown(self.vectors, word) if hinted else UnknownWord(word)))

    def known(self, batch: Iterable[Sequence[str]]) -> tuple[list[Sequence[str]], list[list[int]]]:
        """The queries that can be answered, and their ids."""
        found = [(query, ids) for query in batch if (ids := self.ids(query))]
        return [query for query, _ in found], [ids for _, ids in found]

    def print(self, rows: Iterable[Sequence[Any]], digits: str = ".6f") -> None:
        """Rows of words that end in a number, or in None for no answer."""
        for *words, value in rows:
            number = "nan" if value is None else format(value, digits)
            if self.as_json:
                fields = zip(self.columns, [*words, None if value is None else float(number)], strict=True)
                sys.stdout.write(json.dumps(dict(fields), ensure_ascii=False) + "\n")
            else:
                sys.stdout.write("\t".join([*map(str, words), number]) + "\n")
        sys.stdout.flush()

    def finish(self) -> None:
        if self.unknown:
            raise click.exceptions.Exit(NOT_FOUND)
