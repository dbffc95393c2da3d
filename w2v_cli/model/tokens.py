"""What a token is. The compiled scanner and `Tokenizer.split` both follow one table of character classes."""

import functools
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from w2v_cli.config.extras import require_extra
from w2v_cli.config.settings import TOKENIZING, Settings

# A token is a LETTER and any LETTERs and MARKs after it, or a SOLO and any MARKs after it.
SEPARATOR, LETTER, MARK, SOLO, NEWLINE = range(5)
MAX_TOKEN_BYTES = 1000
ITEM_END = "\0"  # parts the items of a line on their way to the scanner; no text holds it
# Inside an item these become spaces, since they would break the lines and columns that it is written in.
BREAKS = "\0\t\n\v\f\r\x1c\x1d\x1e\x85\u2028\u2029\ufeff"
_BREAK = re.compile(f"[{BREAKS}]")
_HAN_AND_KANA = (
    (0x3005, 0x3007), (0x3021, 0x3029), (0x3038, 0x303C), (0x3041, 0x30FF), (0x31F0, 0x31FF), (0x3400, 0x9FFF),
    (0xF900, 0xFAFF), (0xFF66, 0xFF9D), (0x1AFF0, 0x1B16F), (0x20000, 0x323AF),
)  # fmt: skip

# jieba would cut other scripts into single letters, so it sees only these. Its words may hold ASCII, as T恤 does.
_CHINESE = re.compile("[0-9A-Za-z\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af]+")


@functools.cache
def character_classes(mode: str, inner: str = "") -> np.ndarray:
    """The class of every code point. The mode is that of --tokenize, or `items`; `inner` is --keep-inside."""
    if mode == "items":
        classes = np.full(sys.maxunicode + 1, LETTER, np.uint8)
        classes[ord(ITEM_END)] = SEPARATOR
    elif mode == "whitespace":
        classes = np.full(sys.maxunicode + 1, LETTER, np.uint8)
        classes[[code for code in range(0x3001) if chr(code).isspace()]] = SEPARATOR
    else:
        classes = np.full(sys.maxunicode + 1, SEPARATOR, np.uint8)
        initials = "".join(map(unicodedata.category, map(chr, range(0x20000))))[::2]
        assigned = np.frombuffer(initials.encode(), np.uint8)
        classes[:0x20000][np.isin(assigned, list(b"LN"))] = LETTER
        classes[:0x20000][assigned == ord("M")] = MARK
        classes[0x20000:0x323B0] = classes[ord("_")] = LETTER
        # Joiners, the halfwidth voicing marks and variation selectors belong to the character before them.
        classes[[0x200C, 0x200D, 0xFF9E, 0xFF9F]] = classes[0xE0100:0xE01F0] = MARK
        classes[[code for code in map(ord, inner) if classes[code] == SEPARATOR]] = MARK
        if mode == "chars":
            for first, last in _HAN_AND_KANA:
                span = classes[first : last + 1]
                span[span == LETTER] = SOLO
    classes[0xFEFF] = SEPARATOR  # a byte order mark, also in the middle of concatenated files
    classes[ord("\n")] = NEWLINE
    return classes


@functools.cache
def _token_pattern(mode: str, inner: str) -> re.Pattern[str]:
    ranges = functools.partial(_ranges, character_classes(mode, inner))
    solo = f"|[{ranges(SOLO)}][{ranges(MARK)}]*" if mode == "chars" else ""
    return re.compile(f"[{ranges(LETTER)}][{ranges(LETTER, MARK)}]*{solo}")


@functools.cache
def _stray_pattern(mode: str, inner: str) -> re.Pattern[str]:
    """The marks of --keep-inside that are not between two letters."""
    ranges = functools.partial(_ranges, character_classes(mode))
    return re.compile(f"[{re.escape(inner)}](?:(?![{ranges(LETTER)}])|(?<![{ranges(LETTER, MARK)}].))")


def _ranges(classes: np.ndarray, *kinds: int) -> str:
    edges = np.flatnonzero(np.diff(np.isin(classes, kinds), prepend=False, append=False))
    return "".join(f"\\U{first:08x}-\\U{end - 1:08x}" for first, end in edges.reshape(-1, 2))


@functools.cache
def _jieba() -> Callable[[str], list[str]]:
    require_extra("zh", "--tokenize jieba")
    import rjieba

    return rjieba.cut


def _segmented(run: re.Match[str]) -> str:
    return run[0] if run[0].isascii() else f" {' '.join(_jieba()(run[0]))} "


def as_items(names: Iterable[str]) -> list[str]:
    """Names as tokens: stripped, with spaces for any tabs and line breaks, and without the empty ones."""
    items = list(map(str.strip, names))
    if not "".join(items).isprintable():
        items = [_BREAK.sub(" ", item).strip() for item in items]
    return list(filter(None, items))


@dataclass(frozen=True)
class Tokenizer:
    mode: str = "whitespace"
    lowercase: bool = False
    separator: str | None = None  # overrules the mode. It belongs to a file, so no model stores it
    inner: str = ""
    form: str = "off"

    @classmethod
    def of(cls, settings: Settings) -> "Tokenizer":
        return cls(settings.tokenize, settings.lowercase, None, settings.keep_inside, settings.normalize_text)

    @property
    def options(self) -> dict[str, Any]:
        return dict(zip(TOKENIZING, (self.mode, self.lowercase, self.inner, self.form), strict=True))

    @property
    def classes(self) -> np.ndarray:
        """For scanning what `prepare` gives."""
        return character_classes("items") if self.separator else character_classes(self.mode, self.inner)

    def normalize(self, text: str) -> str:
        return text if self.form == "off" else unicodedata.normalize("NFC" if self.form == "nfc" else "NFKC", text)

    def fold(self, word: str) -> str:
        return self.normalize(word).lower() if self.lowercase else self.normalize(word)

    def prepare(self, text: str) -> str:
        """All the work that a table of classes cannot do, on text that ends between tokens."""
        text = self.normalize(text)
        if self.separator or self.mode == "whitespace":
            return text
        if self.mode == "jieba":
            text = _CHINESE.sub(_segmented, text)
        return _stray_pattern(self.mode, self.inner).sub(" ", text) if self.inner else text

    def split(self, text: str) -> list[str]:
        if self.separator:
            tokens = list(map(self.normalize, as_items(text.split(self.separator))))
        else:
            tokens = _token_pattern(self.mode, self.inner).findall(self.prepare(text))
        return list(map(str.lower, tokens)) if self.lowercase else tokens

    def as_token(self, word: str) -> str:
        """A word of a query as the corpus would have stored it."""
        tokens = self.split(word)
        return tokens[0] if len(tokens) == 1 else self.fold(word)

    def whole_tokens(self, blocks: Iterable[str]) -> Iterator[str]:
        """The same text, cut only between tokens and ending in a newline. With a separator, ITEM_END parts them.

        Of a token that runs across blocks, only enough is kept for it to be over the length limit.
        """
        return _whole_items(blocks, self.separator) if self.separator else self._whole_words(blocks)

    def _whole_words(self, blocks: Iterable[str]) -> Iterator[str]:
        carried, last = "", "\n"
        for block in blocks:
            text, last = carried + block, block[-1]
            cut = self._open_token_start(text)
            if self.mode == "jieba" and len(text) - cut > MAX_TOKEN_BYTES and not text[cut:].isascii():
                cut = len(text)  # no one token, but a long clause
            carried = text[cut : cut + MAX_TOKEN_BYTES + 1]
            if cut:
                yield text[:cut]
        if last != "\n":
            yield carried + "\n"

    def _open_token_start(self, text: str) -> int:
        """Where the token that reaches the end of `text` starts, or the end if none does."""
        for offset in (max(0, len(text) - 256), 0):
            codes = np.frombuffer(text[offset:].encode("utf-32-le", "surrogatepass"), "<u4")
            kinds = self.classes[codes]
            breaks = np.flatnonzero((kinds != LETTER) & (kinds != MARK))
            if len(breaks):
                break
        after = breaks[-1] + 1 if len(breaks) else 0
        letters = kinds[after:] == LETTER
        if letters.any():
            return int(offset + after + letters.argmax())
        return int(offset + after - 1) if after and kinds[after - 1] == SOLO else len(text)


def _whole_items(blocks: Iterable[str], separator: str) -> Iterator[str]:
    def parted(text: str) -> str:
        return "\n".join(ITEM_END.join(as_items(line.split(separator))) for line in text.split("\n"))

    carried, last, enough = "", "\n", MAX_TOKEN_BYTES + 1
    for block in blocks:
        text, last = carried + block, block[-1]
        cut = max(text.rfind(separator), text.rfind("\n")) + 1
        rest = text[cut:].lstrip()
        carried = rest[:enough] + rest[enough:].strip()[:1]
        if cut:
            whole = parted(text[:cut])
            yield whole + ITEM_END * (text[cut - 1] != "\n" and whole[-1:] not in "\n")
    if last != "\n":
        yield parted(carried) + "\n"
