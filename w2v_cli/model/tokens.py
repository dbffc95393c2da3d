"""Splitting text into tokens.

One table gives every character a class. Training finds tokens with a compiled scanner, and queries find them with
`Tokenizer.split`. Both follow that table, so they agree.
"""

import functools
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from w2v_cli.config.extras import require_extra
from w2v_cli.config.settings import Settings

# The classes of characters. A token is a LETTER and any LETTERs and MARKs after it, or else a SOLO, such as
# a Han character under `--tokenize chars`, and any MARKs after it.
SEPARATOR, LETTER, MARK, SOLO, NEWLINE = range(5)
MAX_TOKEN_BYTES = 1000  # Longer tokens are skipped.
# An item is a token that is given whole, and may hold spaces. This character, which no text holds, separates the
# items of a line on their way to the scanner.
ITEM_END = "\0"
# Inside an item these become spaces, since they would break the lines and columns that it is written in.
BREAKS = "\0\t\n\v\f\r\x1c\x1d\x1e\x85\u2028\u2029\ufeff"
_BREAK = re.compile(f"[{BREAKS}]")
# Where phrases are joined, this noncharacter is a token that stands for removed punctuation, which no phrase crosses.
PHRASE_BREAK = "\U0002ffff"
LONGEST_PHRASE = 4  # In words.
_HAN_AND_KANA = (  # Each range has its first and its last code point.
    (0x3005, 0x3007),
    (0x3021, 0x3029),
    (0x3038, 0x303C),
    (0x3041, 0x30FF),
    (0x31F0, 0x31FF),
    (0x3400, 0x9FFF),
    (0xF900, 0xFAFF),
    (0xFF66, 0xFF9D),
    (0x1AFF0, 0x1B16F),
    (0x20000, 0x323AF),
)

# In prose, these marks stay between two letters. A comma stays between two digits, # and @ before a letter, and # or up
# to two + after one.
_INSIDE_PROSE = "'’.-‐‑/:&_·׳״"
_ALSO_IN_PROSE = ",#@+"
_PICTOGRAPHS = ((0x2300, 0x23FF), (0x2600, 0x27BF), (0x2B00, 0x2BFF), (0x1F000, 0x1FAFF))
_PICTOGRAPH = "[{}]".format("".join(f"{chr(first)}-{chr(last)}" for first, last in _PICTOGRAPHS))
# An emoji is a pictograph with its second half if it is a flag, its modifiers, and any others that are joined to it.
_EMOJI = re.compile(
    f"{_PICTOGRAPH}(?:(?<=[🇦-🇿])[🇦-🇿])?(?:[\ufe0e\ufe0f\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]|\u200d{_PICTOGRAPH})*"
)
_SOME_LINES = re.compile(r".{1,500}[^\n]*", re.DOTALL)
_AS_TYPED = ("auto", "whitespace")  # Until counting has decided, and in a plain vector file, tokens are as typed.

# jieba would cut other scripts into single letters, so it sees only these. Its words may hold ASCII, as T恤 does.
_CHINESE = re.compile("[0-9A-Za-z\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af]+")


@functools.cache
def character_classes(mode: str, inner: str = "") -> np.ndarray:
    """Return the class of every code point.

    `mode` is a value of --tokenize, or "items" for items separated by ITEM_END. `inner` is the value of --keep-inside.
    """
    if mode == "items":
        classes = np.full(sys.maxunicode + 1, LETTER, np.uint8)
        classes[ord(ITEM_END)] = SEPARATOR
    elif mode == "prose":
        classes = character_classes("words", inner).copy()
        classes[list(map(ord, _INSIDE_PROSE + _ALSO_IN_PROSE))] = LETTER
        for first, last in _PICTOGRAPHS:
            classes[first : last + 1] = LETTER
        classes[0xAD] = classes[0xE0020:0xE0080] = MARK  # The soft hyphen, and the tags of regional flags.
    elif mode in _AS_TYPED:
        classes = np.full(sys.maxunicode + 1, LETTER, np.uint8)
        classes[[code for code in range(0x3001) if chr(code).isspace()]] = SEPARATOR  # U+3000 is the last space.
    else:
        classes = np.full(sys.maxunicode + 1, SEPARATOR, np.uint8)
        # Each Unicode category has two letters. The first is L for letters, N for numbers and M for marks.
        initials = "".join(map(unicodedata.category, map(chr, range(0x20000))))[::2]
        assigned = np.frombuffer(initials.encode(), np.uint8)
        classes[:0x20000][np.isin(assigned, list(b"LN"))] = LETTER
        classes[:0x20000][assigned == ord("M")] = MARK
        classes[0x20000:0x323B0] = LETTER  # The rarer Han characters.
        classes[ord("_")] = LETTER
        # Joiners, the halfwidth voicing marks and variation selectors belong to the character before them.
        classes[[0x200C, 0x200D, 0xFF9E, 0xFF9F]] = MARK
        classes[0xE0100:0xE01F0] = MARK
        classes[[code for code in map(ord, inner) if classes[code] == SEPARATOR]] = MARK
        if mode == "chars":
            for first, last in _HAN_AND_KANA:
                span = classes[first : last + 1]
                span[span == LETTER] = SOLO
    classes[0xFEFF] = SEPARATOR  # Concatenated files have byte order marks in the middle too.
    classes[ord("\n")] = NEWLINE
    return classes


@functools.cache
def _token_pattern(mode: str, inner: str) -> re.Pattern[str]:
    """Return the regular expression that matches one token."""
    ranges = functools.partial(_ranges, character_classes(mode, inner))
    solo = f"|[{ranges(SOLO)}][{ranges(MARK)}]*" if mode == "chars" else ""
    return re.compile(f"[{ranges(LETTER)}][{ranges(LETTER, MARK)}]*{solo}")


@functools.cache
def _stray_pattern(mode: str, inner: str) -> re.Pattern[str]:
    """Return the regular expression that matches a mark which may be part of a token, in a place where it is not."""
    if mode == "prose":
        inside = re.escape(_INSIDE_PROSE + inner)
        start = r"[^\W_]"
        end = rf"(?:{start}|[{_ranges(character_classes('words'), MARK)}])"
        stray_inside = rf"(?<=[{inside}])(?:(?!{start})|(?<!{end}.))"
        others = [
            r"(?<=,)(?:(?!\d)|(?<!\d.))",
            rf"(?<=@)(?!{start})",
            rf"(?<=#)(?!{start})(?<!{end}.)",
            rf"(?<=\+)(?<!{end}.)(?<!{end}\+.)",
        ]
        # Starting with one set of marks lets the search skip quickly over everything else.
        return re.compile(f"[{inside}{_ALSO_IN_PROSE}](?:{stray_inside}|(?<![{inside}])(?:{'|'.join(others)}))")
    ranges = functools.partial(_ranges, character_classes(mode))
    return re.compile(f"[{re.escape(inner)}](?:(?![{ranges(LETTER)}])|(?<![{ranges(LETTER, MARK)}].))")


@functools.cache
def _punctuation_pattern(mode: str, inner: str) -> re.Pattern[str]:
    """Return the regular expression that matches a character which separates tokens and is not a space."""
    return re.compile(rf"[^\s{_ranges(character_classes(mode, inner), LETTER, MARK, SOLO)}]")


def _ranges(classes: np.ndarray, *kinds: int) -> str:
    """Return the characters of some classes as ranges, to go between the brackets of a regular expression."""
    edges = np.flatnonzero(np.diff(np.isin(classes, kinds), prepend=False, append=False))
    return "".join(f"\\U{first:08x}-\\U{end - 1:08x}" for first, end in edges.reshape(-1, 2))


@functools.cache
def _jieba() -> Callable[[str], list[str]]:
    """Return jieba's function that cuts Chinese text into words."""
    require_extra("zh", "--tokenize jieba")
    import rjieba

    return rjieba.cut


def _segmented(run: re.Match[str]) -> str:
    """Return a match of _CHINESE with spaces around each of its words."""
    if run[0].isascii():
        return run[0]
    return f" {' '.join(_jieba()(run[0]))} "


def as_text(token: object) -> str:
    """Return a token that was given in Python as text. pandas turns whole numbers into floats if some are missing."""
    if isinstance(token, str):
        return token
    if isinstance(token, bytes):
        return token.decode(errors="replace")
    return str(int(token)) if isinstance(token, float | np.floating) and token.is_integer() else str(token)


def as_items(names: Iterable[str]) -> list[str]:
    """Return names as items: strip them, turn their tabs and line breaks into spaces, and drop the empty ones."""
    items = list(map(str.strip, names))
    if not "".join(items).isprintable():
        items = [_BREAK.sub(" ", item).strip() for item in items]
    return list(filter(None, items))


def phrase_starts(phrases: Iterable[str]) -> set[str]:
    """Return all that comes before any _ of the phrases."""
    return {phrase[: gap.start()] for phrase in phrases for gap in re.finditer("_", phrase)}


@dataclass(frozen=True)
class Tokenizer:
    """The rules by which text becomes tokens."""

    mode: str = "auto"  # --tokenize
    lowercase: bool = False
    separator: str | None = None  # --separator overrides the mode. It belongs to a file, so no model stores it.
    inner: str = ""  # --keep-inside
    form: str = "auto"  # --normalize-text
    fold_dotted_i: bool = True
    phrases: bool = False

    @classmethod
    def of(cls, settings: Settings) -> "Tokenizer":
        """Return the tokenizer that a model's settings describe."""
        return cls(
            settings.tokenize,
            settings.lowercase,
            inner=settings.keep_inside,
            form=settings.normalize_text,
            fold_dotted_i=settings.fold_dotted_i,
            phrases=settings.phrases,
        )

    @property
    def options(self) -> dict[str, Any]:
        """The settings that describe this tokenizer, by name."""
        return dict(
            tokenize=self.mode,
            lowercase=self.lowercase,
            keep_inside=self.inner,
            normalize_text=self.form,
            fold_dotted_i=self.fold_dotted_i,
            phrases=self.phrases,
        )

    @property
    def classes(self) -> np.ndarray:
        """The table of character classes with which to scan the result of `prepare`."""
        return character_classes("items") if self.separator else character_classes(self.mode, self.inner)

    @property
    def prepares(self) -> bool:
        """Whether `prepare` can change a text."""
        has_rules = self.mode in ("prose", "jieba") or ((self.inner or self.phrases) and self.mode not in _AS_TYPED)
        return self.form != "off" or bool(has_rules and not self.separator)

    def normalize(self, text: str) -> str:
        """Return text in the chosen Unicode normal form, if there is one."""
        if self.form == "off":
            return text
        form: Literal["NFC", "NFKC"] = "NFKC" if self.form == "nfkc" else "NFC"
        if len(text) <= 1000:
            return unicodedata.normalize(form, text)
        # Normal text passes a quick check, and one combining mark fails it. In parts, only that mark's part is slow.
        return "".join([unicodedata.normalize(form, part) for part in _SOME_LINES.findall(text)])

    def lower(self, text: str) -> str:
        """Return text in lower case, if that is the rule."""
        if not self.lowercase:
            return text
        return (text.replace("İ", "i") if self.fold_dotted_i else text).lower()

    def fold(self, word: str) -> str:
        """Return a word normalised and lower-cased as the corpus's words are, without splitting it."""
        return self.lower(self.normalize(word))

    def prepare(self, text: str) -> str:
        """Do the work that a table of classes cannot: normalise, segment Chinese and drop stray inner punctuation.

        The text must end between tokens.
        """
        text = self.normalize(text)
        if self.separator or self.mode in _AS_TYPED:
            return text
        gap = f" {PHRASE_BREAK} " if self.phrases else " "
        if self.mode == "jieba":
            text = _CHINESE.sub(_segmented, text)
        if self.mode == "prose" or self.inner:
            text = _stray_pattern(self.mode, self.inner).sub(gap, text)
        if self.phrases:  # Only phrases may hold a _, or a stray is_not would make a phrase of every "is not".
            text = _punctuation_pattern(self.mode, self.inner).sub(gap, text.replace("_", " "))
        return _EMOJI.sub(r" \g<0> ", text) if self.mode == "prose" else text

    def split(self, text: str) -> list[str]:
        """Return the tokens of a text."""
        tokens = self.split_with_breaks(text)
        return [token for token in tokens if token != PHRASE_BREAK] if self.phrases else tokens

    def split_with_breaks(self, text: str) -> list[str]:
        """Return the tokens of a text, as `Model.join_phrases` takes them."""
        if self.separator:
            tokens = list(map(self.normalize, as_items(text.split(self.separator))))
        else:
            tokens = _token_pattern(self.mode, self.inner).findall(self.prepare(text))
        return list(map(self.lower, tokens)) if self.lowercase else tokens

    def as_token(self, word: str) -> str:
        """Return a word of a query as the vocabulary would spell it."""
        tokens = self.split(word)
        return "_".join(tokens) if len(tokens) == 1 or (tokens and self.phrases) else self.fold(word)

    def whole_tokens(self, blocks: Iterable[str]) -> Iterator[str]:
        """Yield the same text in blocks that end between tokens. The last block ends in a newline.

        With a separator, ITEM_END takes its place. Of a very long token that runs across blocks, only enough is kept
        for it to be over the length limit.
        """
        return _whole_items(blocks, self.separator) if self.separator else self._whole_words(blocks)

    def _whole_words(self, blocks: Iterable[str]) -> Iterator[str]:
        carried = ""  # The start of a token that the next block may continue.
        ends_line = True
        for block in blocks:
            text = carried + block
            ends_line = block.endswith("\n")
            cut = self._open_token_start(text)
            if self.mode in ("auto", "jieba") and len(text) - cut > MAX_TOKEN_BYTES and not text[cut:].isascii():
                # This may not be one token, but Chinese that jieba has yet to segment.
                cut = Tokenizer("jieba", inner=self.inner)._open_token_start(text)
                if len(text) - cut > MAX_TOKEN_BYTES:
                    cut = len(text)
            carried = text[cut : cut + MAX_TOKEN_BYTES + 1]
            if cut:
                yield text[:cut]
        if not ends_line:
            yield carried + "\n"

    def _open_token_start(self, text: str) -> int:
        """Return where the token that reaches the end of `text` starts, or the length of `text` if none does."""
        # The last few characters nearly always hold a break, so the whole text is seldom searched.
        for offset in (max(0, len(text) - 256), 0):
            codes = np.frombuffer(text[offset:].encode("utf-32-le", "surrogatepass"), "<u4")
            kinds = self.classes[codes]
            breaks = np.flatnonzero((kinds != LETTER) & (kinds != MARK))
            if len(breaks):
                break
        after_break = breaks[-1] + 1 if len(breaks) else 0
        letters = kinds[after_break:] == LETTER
        if letters.any():
            return int(offset + after_break + letters.argmax())
        if after_break and kinds[after_break - 1] == SOLO:  # The next block may hold more of its marks.
            return int(offset + after_break - 1)
        return len(text)


def _whole_items(blocks: Iterable[str], separator: str) -> Iterator[str]:
    """Do the work of `Tokenizer.whole_tokens` for text whose items have a separator between them."""

    def with_item_ends(text: str) -> str:
        return "\n".join(ITEM_END.join(as_items(line.split(separator))) for line in text.split("\n"))

    over_limit = MAX_TOKEN_BYTES + 1
    carried = ""  # The start of an item that the next block may continue.
    ends_line = True
    for block in blocks:
        text = carried + block
        ends_line = block.endswith("\n")
        last_line = text[text.rfind("\n") + 1 :]
        cut = len(text) - len(last_line.split(separator)[-1])
        rest = text[cut:].lstrip()
        # Trailing spaces will be stripped, so an overlong item must also keep a later character that is not a space.
        # Its last characters are kept too, since they may be the start of a separator.
        carried = rest
        if len(rest) > over_limit + len(separator):
            end = len(rest) - len(separator) + 1
            carried = rest[:over_limit] + rest[over_limit:end].strip()[:1] + rest[end:]
        if cut:
            items = with_item_ends(text[:cut])
            if items and not items.endswith("\n") and text[cut - 1] != "\n":
                items += ITEM_END
            yield items
    if not ends_line:
        yield with_item_ends(carried) + "\n"
