"""The base class of every kind of corpus, and that of the kinds that are read as text.

Text files, token lists, a table's column, a table of events and a graph are each a `Corpus`. `inputs.py` chooses one
from the options, and `counting.py` reads it. This module does not import Numba, so that scoring a model stays light.
"""

import abc
import contextlib
import dataclasses
from collections.abc import Generator, Iterator, Sequence
from typing import NamedTuple

from w2v_cli.model.tokens import ITEM_END, MAX_TOKEN_BYTES, Tokenizer

BLOCK = 1 << 20  # Text is read about this many characters at a time.
TABLE_FLAGS = "pass --column NAME for a column of text or of lists, or --item NAME --group NAME for events"
EARLIER = "\t"  # This precedes the item of an event from before --from. No id of a table holds it.
Blocks = Generator[str, None, None]


class Utf8Block(NamedTuple):
    """Some text that ends between tokens."""

    data: bytearray | range  # A range is of the bytes of the plain file at `path`, for a worker to read.
    file: str = ""  # If the bytes have not been checked yet, what messages call their file.
    number: int = 0  # Its place among the blocks of that file.
    path: str = ""

    def load(self) -> bytearray:
        if isinstance(self.data, bytearray):
            return self.data
        data = bytearray(len(self.data))
        with open(self.path, "rb") as file:
            file.seek(self.data.start)
            del data[file.readinto(data) :]
        return data


class History(NamedTuple):
    """The events of one user, in order."""

    user: str
    past: list[str]  # These items describe the user.
    had: list[str]  # The past items and those that --where dropped, such as films with low ratings.
    future: list[str]  # These items came after the time at which the events were split, if they were.


class Corpus:
    """Anything that a model can be trained on: a sequence of lines, each of which is a sequence of tokens."""

    name: str = "the corpus"  # Messages call it this.
    paths: Sequence[str] = ()  # The files that it reads. Data in memory has none.
    folders: Sequence[str] = ()  # The folders that the user named, in which the files were found.
    # For --from, a table of events is given the time, and the number of a group's events before it that are wanted.
    context: tuple[str, int] | None = None
    skipped_rows: int = 0  # After reading, this many rows of a table have been skipped for an empty cell.

    def share(self, k: int, n: int) -> "Corpus | None":
        """Return share `k` of `n` consecutive shares, counted from 0, or None if that share is empty.

        A source that cannot be split is all in the first share.
        """
        return self if k == 0 else None

    def keep_in_memory(self) -> None:
        """Prepare to be counted again with other settings. Only a graph needs that, to be walked again."""
        return


class TextCorpus(Corpus, abc.ABC):
    """A source that gives its lines as blocks of text, in which a scanner finds the tokens."""

    size = 0  # How much there is to read, in any unit, or 0 if that is unknown.
    position = 0  # How much has been read, in the same unit.
    # Whether the tokens are whole items with ITEM_END between them, and so are not split further. The call of `blocks`
    # settles it.
    itemised = False

    @abc.abstractmethod
    def blocks(self, tokenizer: Tokenizer) -> Blocks:
        """Return the text in blocks that end between tokens, with its case unchanged. The last ends in a newline.

        Closing the generator removes any temporary files.
        """

    def utf8_blocks(self, tokenizer: Tokenizer) -> Generator[Utf8Block, None, None]:
        """Return the same text as `blocks` does, as bytes."""
        with contextlib.closing(self.blocks(tokenizer)) as blocks:
            for block in blocks:
                yield Utf8Block(bytearray(block.encode(errors="replace")))

    @property
    def fraction_read(self) -> float | None:
        return self.position / self.size if self.size else None

    def splitter(self, tokenizer: Tokenizer) -> Tokenizer:
        """Return the tokenizer that finds the tokens in the text of `blocks`."""
        return dataclasses.replace(tokenizer, separator=ITEM_END if self.itemised else None)

    def lines(self, tokenizer: Tokenizer) -> Iterator[list[str]]:
        """Yield the tokens of each line as training sees them. A blank line gives an empty list."""
        blocks = self.blocks(tokenizer)
        split = dataclasses.replace(self.splitter(tokenizer), lowercase=False).split
        tokens: list[str] = []
        with contextlib.closing(blocks):
            for block in blocks:
                for number, part in enumerate(block.split("\n")):
                    if number:
                        yield list(map(tokenizer.lower, tokens)) if tokenizer.lowercase else tokens
                        tokens = []
                    found = split(part)
                    if 4 * len(part) > MAX_TOKEN_BYTES:  # A character takes at most four bytes.
                        found = [token for token in found if len(token.encode(errors="replace")) <= MAX_TOKEN_BYTES]
                    tokens += found
