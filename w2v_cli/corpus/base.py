"""What every kind of corpus offers: its text, in blocks that end between tokens."""

import abc
import dataclasses
from collections.abc import Iterator, Sequence

from w2v_cli.model.tokens import ITEM_END, MAX_TOKEN_BYTES, Tokenizer

BLOCK = 1 << 20  # characters


class Corpus(abc.ABC):
    name = "the corpus"
    paths: Sequence[str] = ()
    folders: Sequence[str] = ()
    size = position = 0  # how much there is to read, where that is known, and how much has been read
    itemised = False  # whether tokens come whole, parted by ITEM_END; settled by the call of `blocks`
    skipped_rows = 0  # of a table, for an empty cell

    @abc.abstractmethod
    def blocks(self, tokenizer: Tokenizer) -> Iterator[str]:
        """The last block ends in a newline. Case is not folded yet."""

    def splitter(self, tokenizer: Tokenizer) -> Tokenizer:
        """What finds the tokens in the lines of `blocks`."""
        return dataclasses.replace(tokenizer, separator=ITEM_END if self.itemised else None)

    def lines(self, tokenizer: Tokenizer) -> Iterator[list[str]]:
        """The tokens of each line, blank ones too, as training sees them."""
        blocks, tokens = self.blocks(tokenizer), list[str]()
        split = dataclasses.replace(self.splitter(tokenizer), lowercase=False).split
        for block in blocks:
            for number, part in enumerate(block.split("\n")):
                if number:
                    yield list(map(str.lower, tokens)) if tokenizer.lowercase else tokens
                    tokens = []
                found = split(part)
                if 4 * len(part) > MAX_TOKEN_BYTES:
                    found = [token for token in found if len(token.encode(errors="replace")) <= MAX_TOKEN_BYTES]
                tokens += found
