"""What every kind of corpus offers: its text, in blocks that end between tokens."""

import abc
import contextlib
import dataclasses
from collections.abc import Generator, Iterator, Sequence

from w2v_cli.model.tokens import ITEM_END, MAX_TOKEN_BYTES, Tokenizer

BLOCK = 1 << 20  # characters
TABLE_FLAGS = "pass --column NAME for a column of text or of lists, or --item NAME --group NAME for events"
Blocks = Generator[str, None, None]


class Input:
    """What a run learns from: a corpus or a graph."""

    name = "the corpus"
    paths: Sequence[str] = ()
    folders: Sequence[str] = ()
    skipped_rows = 0  # of a table, for an empty cell


class Corpus(Input, abc.ABC):
    size = position = 0  # how much there is to read, where that is known, and how much has been read
    itemised = False  # whether tokens come whole, parted by ITEM_END; settled by the call of `blocks`

    @abc.abstractmethod
    def blocks(self, tokenizer: Tokenizer) -> Blocks:
        """The last ends in a newline. Case is not folded yet. Closing them removes any temporary files."""

    def splitter(self, tokenizer: Tokenizer) -> Tokenizer:
        """What finds the tokens in the lines of `blocks`."""
        return dataclasses.replace(tokenizer, separator=ITEM_END if self.itemised else None)

    def lines(self, tokenizer: Tokenizer) -> Iterator[list[str]]:
        """The tokens of each line, blank ones too, as training sees them."""
        blocks, tokens = self.blocks(tokenizer), list[str]()
        split = dataclasses.replace(self.splitter(tokenizer), lowercase=False).split
        with contextlib.closing(blocks):
            for block in blocks:
                for number, part in enumerate(block.split("\n")):
                    if number:
                        yield list(map(str.lower, tokens)) if tokenizer.lowercase else tokens
                        tokens = []
                    found = split(part)
                    if 4 * len(part) > MAX_TOKEN_BYTES:
                        found = [token for token in found if len(token.encode(errors="replace")) <= MAX_TOKEN_BYTES]
                    tokens += found
