"""The sources that need no table: plain text in files, and open files, strings or token lists given in Python."""

import codecs
import copy
import dataclasses
import itertools
import os
import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from typing import IO, Any, NamedTuple

from w2v_cli.config.settings import RunSettings
from w2v_cli.corpus.paths import expand, is_parquet, name_of
from w2v_cli.corpus.source import BLOCK, TABLE_FLAGS, Blocks, Corpus, TextCorpus, Utf8Block
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files import sources
from w2v_cli.files.sources import open_source
from w2v_cli.model.tokens import ITEM_END, MAX_TOKEN_BYTES, Tokenizer, as_items, as_text

TOKEN_LISTS = "text as lists of tokens, such as [['a', 'cat'], ['a', 'dog']]"


class _Piece(NamedTuple):
    """A file to read, or the range of its bytes that belongs to one share."""

    path: str
    span: range | None = None

    @property
    def size(self) -> int:
        return os.path.getsize(self.path) if self.span is None else len(self.span)


class FileCorpus(TextCorpus):
    """Plain text in files, folders, pipes or standard input. With a `separator`, each line is a list of items."""

    def __init__(self, paths: Sequence[str], encoding: str, errors: str, separator: str | None = None) -> None:
        self.name = name_of(paths)
        self.paths = expand(paths)
        self.folders = list(filter(os.path.isdir, paths))
        self.encoding = encoding
        self.errors = errors
        self.separator = separator
        self.itemised = bool(separator)
        self._pieces = [_Piece(path) for path in self.paths]
        self._open: tuple[IO[bytes], int] | None = None  # The file that is being read, and where its piece starts.
        self._finished = 0  # The bytes of the pieces before it.
        if all(path != "-" and os.path.isfile(path) for path in self.paths):
            self.size = sum(piece.size for piece in self._pieces)

    def blocks(self, tokenizer: Tokenizer) -> Blocks:
        tokenizer = dataclasses.replace(tokenizer, separator=self.separator)
        for _, file in self._files():
            yield from tokenizer.whole_tokens(file.blocks(self.encoding, self.errors, BLOCK))

    def utf8_blocks(self, tokenizer: Tokenizer) -> Generator[Utf8Block, None, None]:
        """Return the bytes of UTF-8 files as they are, so that workers can check them."""
        if self.separator or self.errors != "strict" or codecs.lookup(self.encoding).name != "utf-8":
            yield from super().utf8_blocks(tokenizer)
            return
        for path, whole in self._files():
            for file in whole.files():
                file.require_text()
                blocks: Iterable[bytearray | range] = _between_tokens(file.stream, tokenizer)
                if file.is_plain and path != "-":
                    blocks = itertools.chain(_ranges_between_tokens(file.raw), _between_tokens(file.raw, tokenizer))
                for number, data in enumerate(blocks):
                    yield Utf8Block(data, file.name, number, path)

    def _files(self) -> Iterator[tuple[str, sources.Source]]:
        for piece in self._pieces:
            with open_source(piece.path, span=piece.span) as file:
                if is_parquet(file.head):
                    raise W2VError(f"{file.name} is a Parquet table, not text; {TABLE_FLAGS}")
                self._open = file.raw, piece.span.start if piece.span else 0
                yield piece.path, file
            self._open = None
            self._finished += piece.size if self.size else 0

    @property
    def fraction_read(self) -> float | None:
        if not self.size:
            return None
        return (self._finished + (self._open[0].tell() - self._open[1] if self._open else 0)) / self.size

    def share(self, k: int, n: int) -> Corpus | None:
        """Return about an nth of the bytes. A plain file is cut between lines, and a compressed one stays whole."""
        if not self.size:  # A pipe can be read by only one process.
            return super().share(k, n)
        low = self.size * k // n
        high = self.size * (k + 1) // n
        pieces = []
        start = 0
        for path in self.paths:
            size = os.path.getsize(path)
            if max(start, low) < min(start + size, high):
                if self._is_plain(path):
                    pieces.append(_Piece(path, range(_line_start(path, low - start), _line_start(path, high - start))))
                elif low <= start + size // 2 < high:  # The file goes to the share that holds its middle.
                    pieces.append(_Piece(path))
            start += size
        share = copy.copy(self)
        share._pieces = pieces
        share.size = sum(piece.size for piece in pieces)
        return share

    def _is_plain(self, path: str) -> bool:
        """Return whether a file can be decoded from just after any LF byte."""
        codec = codecs.lookup(self.encoding).name
        is_stateful = codec.startswith(("iso2022", "utf-7", "hz"))
        if is_stateful or "\n".encode(codec) != b"\n":
            return False
        with open_source(path) as file:
            return file.is_plain


def _ranges_between_tokens(file: IO[bytes]) -> Iterator[range]:
    """Yield ranges of a file that end after a space or a line, as far as those are found. Leave it at the rest."""
    start = 0
    while True:
        file.seek(start + BLOCK)
        gap = re.search(b"[ \n]", file.read(4 * MAX_TOKEN_BYTES))
        if not gap:
            break
        stop = start + BLOCK + gap.end()
        yield range(start, stop)
        start = stop
    file.seek(start)


def _between_tokens(stream: IO[bytes], tokenizer: Tokenizer) -> Iterator[bytearray]:
    """Yield a file's bytes in blocks that end between tokens. The last ends a line."""
    chunks = iter(lambda: stream.read(BLOCK), b"")
    carried = bytearray()
    ends_line = True
    for chunk in chunks:
        carried += chunk
        ends_line = chunk.endswith((b"\n", b"\r"))
        cut = carried.rfind(b" ") + 1 or carried.rfind(b"\n") + 1
        cut = cut or carried.rfind(b"\r", 0, -1) + 1  # A CR at the very end may be the start of a CRLF.
        if cut:
            block, carried = carried, carried[cut:]
            del block[cut:]
            yield block
        elif len(carried) > BLOCK + 4 * MAX_TOKEN_BYTES:
            # With no spaces, only its characters show where a token ends. Bad bytes pass through, to be reported.
            text = codecs.iterdecode(itertools.chain([bytes(carried)], chunks), "utf-8", "surrogateescape")
            yield from (bytearray(block.encode(errors="surrogateescape")) for block in tokenizer.whole_tokens(text))
            return
    if carried or not ends_line:
        yield carried if ends_line else carried + b"\n"


def _line_start(path: str, position: int) -> int:
    """Return the offset of the first line that starts at or after `position`, or else the size of the file."""
    if position <= 0:
        return 0
    with open(path, "rb") as file:
        file.seek(min(position, os.path.getsize(path)) - 1)
        while (piece := file.readline(BLOCK)) and not piece.endswith(b"\n"):
            pass
        return file.tell()


class StreamCorpus(TextCorpus):
    """An open file, or strings that are each a line. Either is read once, as the text of a named file is."""

    def __init__(self, given: Any, run: RunSettings) -> None:
        self._given = given
        self._run = run
        self.itemised = bool(run.separator)
        self.name = name if isinstance(name := getattr(given, "name", None), str) else self.name
        self.paths = [self.name]  # With a path, it is checked and its tokenizer is chosen as for any file.

    def blocks(self, tokenizer: Tokenizer) -> Blocks:
        chunks = self._file_chunks() if hasattr(self._given, "read") else self._lines()
        first = next(chunks, b"")
        encoding = self._run.encoding if isinstance(first, bytes) else "utf-8"
        data = (c.encode(errors="replace") if isinstance(c, str) else c for c in itertools.chain([first], chunks) if c)
        text = sources.Source(self.name, data, self._given).blocks(encoding, self._run.encoding_errors, BLOCK)
        yield from dataclasses.replace(tokenizer, separator=self._run.separator).whole_tokens(text)

    def _file_chunks(self) -> Iterator[str | bytes]:
        with sources.reporting_errors(self.name, "cannot be read ({}); open it for reading, in its own encoding"):
            while chunk := self._given.read(BLOCK):
                yield chunk

    def _lines(self) -> Iterator[str | bytes]:
        for number, text in enumerate(self._given, 1):
            if not isinstance(text, str) and str(text) not in ("None", "nan", "<NA>"):  # Those are missing texts.
                raise W2VError(f"item {number} of the corpus is not a string; pass only strings, or {TOKEN_LISTS}")
            line = text if isinstance(text, str) else ""
            yield line.replace("\n", " ").replace("\r", " ").replace("\0", " ") + "\n"


class ListCorpus(TextCorpus):
    """Lists of tokens, each of which is a line. They are read once, so they may come from a generator.

    If they are `itemised`, a token may hold spaces.
    """

    def __init__(self, lists: Iterable[Iterable[object]], itemised: bool = False) -> None:
        self.lists = lists
        self.itemised = itemised

    def blocks(self, tokenizer: Tokenizer) -> Blocks:
        lines = []
        size = 0
        for number, line in enumerate(self.lists, 1):
            if isinstance(line, str | bytes) or not isinstance(line, Iterable):
                raise W2VError(f"item {number} of the corpus is not a list of tokens; pass {TOKEN_LISTS}")
            tokens = [as_text(token) for token in line if token is not None and token == token]  # NaN is missing too.
            text = ITEM_END.join(as_items(tokens)) if self.itemised else _joined_by_spaces(tokens, number)
            lines.append(text)
            size += len(text) + 1
            if size >= BLOCK:
                yield "\n".join(lines) + "\n"
                lines = []
                size = 0
        if lines:
            yield "\n".join(lines) + "\n"


def _joined_by_spaces(tokens: list[str], number: int) -> str:
    """Return the tokens of list `number` as a line of text, and refuse any that would not be read back as it is."""
    text = " ".join(tokens)
    if text.split() != tokens or "\0" in text:
        bad = next(token for token in tokens if token.split() != [token] or "\0" in token)
        raise W2VError(
            f"item {number} of the corpus has the token {excerpt(bad)}, which is empty or holds whitespace or NUL; "
            "drop it, join its parts with _, or pass separator=',' to take tokens as they are"
        )
    return text
