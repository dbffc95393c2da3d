"""Choosing --tokenize from the corpus: jieba for unsegmented Chinese, prose for raw text, and otherwise whitespace.

Chinese must be segmented before it is counted, so the start of the corpus decides that. The counts of the whole corpus
decide the rest.
"""

import logging
import re
from collections.abc import Sequence

import numpy as np

from w2v_cli.config.extras import require_extra
from w2v_cli.corpus.tally import Tally
from w2v_cli.errors import W2VError

log = logging.getLogger(__name__)
_SAMPLED_TOKENS = 10_000
# In raw prose, about a tenth of the words end a clause. In tokenised text, abbreviations come to under a fiftieth.
_CLAUSE_ENDS_IN_PROSE = 0.02
_CLAUSE_MARKS = ",.;:!?…،؛؟۔।॥։።，。；：！？、"
_CLAUSE_END = re.compile(f"[{_CLAUSE_MARKS}][\"'”’“»«)\\]]*$")
_NOT_IN_WORDS = re.compile(r"[\d_/=@]")

_KANA = re.compile("[\u3041-\u30ff]")
_HAN_AND_KANA = re.compile("[\u3041-\u30ff\u3400-\u9fff]")
_OTHER_UNSPACED = re.compile("[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff]")  # Thai, Lao, Tibetan, Burmese and Khmer
# Tokens with more characters of the script than this, on average, are not its words.
_LONGEST_WORDS = {_HAN_AND_KANA: 4, _OTHER_UNSPACED: 12}
_AS_TYPED = "If its tokens are right as they are, pass --tokenize whitespace"


def mode_for_start(name: str, start: str, is_raw: bool) -> str:
    """Return the mode for a corpus that opens with this text, which is "auto" if the counts are to decide.

    A corpus that `is_raw` came as text, and not as lists of tokens.
    """
    tokens = start.split()
    if not _is_unsegmented_chinese(name, tokens):
        return "auto" if is_raw else "whitespace"
    punctuated = sum(any(mark in token for mark in _CLAUSE_MARKS) for token in tokens)
    has_spaces = len(tokens) > 1.5 * len(list(filter(str.strip, start.splitlines())))
    if has_spaces and punctuated < len(tokens) / 10:  # These may be the names of products.
        return "auto"
    require_extra("zh", f"{name} is unsegmented Chinese, and splitting it into words")
    log.info(f"{name} is unsegmented Chinese, so jieba splits it into words (--tokenize jieba)")
    return "jieba"


def mode_for_counts(name: str, tally: Tally) -> str:
    """Return "prose" or "whitespace", given the counts of a corpus that was split at spaces."""
    counts = tally.counts[1:]  # The first entry is the end of a line.
    places = np.linspace(0, counts.sum() - 1, min(_SAMPLED_TOKENS, counts.sum()))
    ids = 1 + np.cumsum(counts).searchsorted(places, "right")
    tokens = tally.vocabulary(ids).words
    if _is_unsegmented_chinese(name, tokens) and np.median(tally.counts[ids]) < 2:  # Ids recur, and clauses do not.
        raise W2VError(f"much of {name} looks like unsegmented Chinese; pass --tokenize jieba. {_AS_TYPED}")
    if _is_prose(tokens):
        log.info(f"{name} is prose, so punctuation is taken off its words (--tokenize prose)")
        return "prose"
    log.info(f"the tokens of {name} are taken as typed (--tokenize whitespace)")
    return "whitespace"


def _is_prose(tokens: Sequence[str]) -> bool:
    """Whether most tokens are words, and the marks that end clauses are attached to them rather than standing alone."""
    words = [token for token in tokens if any(map(str.isalpha, token)) and not _NOT_IN_WORDS.search(token)]
    attached = sum(bool(_CLAUSE_END.search(word)) for word in words)
    alone = sum(token in (",", ".", "，", "。") for token in tokens)  # French puts a space before the other marks.
    return len(words) > len(tokens) / 2 and attached > max(3 * alone, _CLAUSE_ENDS_IN_PROSE * len(words))


def _is_unsegmented_chinese(name: str, tokens: Sequence[str]) -> bool:
    """Whether the tokens are whole clauses of Chinese. Refuse those of another script that has no spaces."""
    if _are_clauses(tokens, _OTHER_UNSPACED):
        raise W2VError(
            f"{name} is written without spaces between its words; pipe it through a word segmenter for its language, "
            f"such as PyThaiNLP for Thai. {_AS_TYPED}"
        )
    if not _are_clauses(tokens, _HAN_AND_KANA):
        return False
    text = "".join(tokens)
    if len(_KANA.findall(text)) > len(_HAN_AND_KANA.findall(text)) / 10:
        raise W2VError(
            f"{name} is unsegmented Japanese; pipe it through a word segmenter, such as `mecab -Owakati`, or pass "
            f"--tokenize chars. {_AS_TYPED}"
        )
    return True


def _are_clauses(tokens: Sequence[str], script: re.Pattern[str]) -> bool:
    """Whether over a fifth of the text is in this script, in tokens that are too long to be its words."""
    lengths = [len(found) for token in tokens if not token.isascii() and (found := script.findall(token))]
    return sum(lengths) > sum(map(len, tokens)) / 5 and sum(lengths) > _LONGEST_WORDS[script] * len(lengths)
