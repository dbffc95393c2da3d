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
_CLAUSE_ENDS = 0.02
_CLAUSE_ENDS_ON_KNOWN_WORDS = 0.005  # An abbreviation does not also occur without its full stop.
_CLAUSE_END = re.compile("[,.;:!?…،؛؟۔।॥։።，。；：！？、\u2600-\u27bf\ufe0f\U0001f000-\U0001faff]+[\"'”’“»«)\\]]*$")
_NOT_IN_WORDS = re.compile(r"[\d_/=@]")

_KANA = re.compile("[\u3041-\u30ff]")
_HAN_AND_KANA = re.compile("[\u3041-\u30ff\u3400-\u9fff]")
_PUNCTUATED_CLAUSE = re.compile(f"{_HAN_AND_KANA.pattern}{{2}}[，。；！？、,!?]")
_OTHER_UNSPACED = re.compile("[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff]")  # Thai, Lao, Tibetan, Burmese and Khmer
# Tokens with more characters of the script than this, on average, are not its words.
_LONGEST_WORDS = {_HAN_AND_KANA: 4, _OTHER_UNSPACED: 12}
_AS_TYPED = "If its tokens are right as they are, pass --tokenize whitespace"


def mode_for_start(name: str, start: str) -> str:
    """Return "jieba" for a corpus that opens with unsegmented Chinese, or "auto" if the counts are to decide."""
    tokens = start.split()
    if _are_clauses(tokens, _OTHER_UNSPACED):
        raise _needs_segmenter(name)
    one_on_each_line = len(tokens) < 1.5 * len(list(filter(str.strip, start.splitlines())))
    # Long tokens with spaces between them and no punctuation may be the names of products.
    if not _are_punctuated(tokens) and not (one_on_each_line and _are_clauses(tokens, _HAN_AND_KANA)):
        return "auto"
    if _is_japanese(tokens):
        raise _needs_segmenter(name)
    require_extra("zh", f"{name} is unsegmented Chinese, and splitting it into words")
    log.info(f"{name} is unsegmented Chinese, so jieba splits it into words (--tokenize jieba)")
    return "jieba"


def mode_for_counts(name: str, tally: Tally) -> str:
    """Return "prose" or "whitespace", given the counts of a corpus that was split at spaces."""
    counts = tally.counts[1:]  # The first entry is the end of a line.
    places = np.linspace(0, counts.sum() - 1, min(_SAMPLED_TOKENS, counts.sum()))
    ids = 1 + np.cumsum(counts).searchsorted(places, "right")
    tokens = tally.vocabulary(ids).words
    seldom_recur = np.median(tally.counts[ids]) < 2
    if _are_punctuated(tokens) or (seldom_recur and _are_clauses(tokens, _HAN_AND_KANA)):
        if _is_japanese(tokens):
            raise _needs_segmenter(name)
        raise W2VError(f"much of {name} looks like unsegmented Chinese; pass --tokenize jieba. {_AS_TYPED}")
    if _are_clauses(tokens, _OTHER_UNSPACED):
        raise _needs_segmenter(name)
    if _is_prose(tokens):
        log.info(f"{name} is prose, so punctuation is taken off its words (--tokenize prose)")
        return "prose"
    log.info(f"the tokens of {name} are taken as typed (--tokenize whitespace)")
    return "whitespace"


def _is_prose(tokens: Sequence[str]) -> bool:
    """Whether most tokens are words, and the marks that end clauses are attached to them rather than standing alone."""
    words = [token for token in tokens if any(map(str.isalpha, token)) and not _NOT_IN_WORDS.search(token)]
    stems = [word[: end.start()] for word in words if (end := _CLAUSE_END.search(word))]
    also_bare = sum(map(set(words).__contains__, stems))
    alone = sum(token in (",", ".", "，", "。") for token in tokens)  # French puts a space before the other marks.
    are_common = len(stems) > _CLAUSE_ENDS * len(words) or also_bare > _CLAUSE_ENDS_ON_KNOWN_WORDS * len(words)
    return len(words) > len(tokens) / 2 and len(stems) > 3 * alone and are_common


def _are_clauses(tokens: Sequence[str], script: re.Pattern[str]) -> bool:
    """Whether over a fifth of the text is in this script, in tokens that are too long to be its words."""
    lengths = [len(found) for token in tokens if not token.isascii() and (found := script.findall(token))]
    return sum(lengths) > sum(map(len, tokens)) / 5 and sum(lengths) > _LONGEST_WORDS[script] * len(lengths)


def _are_punctuated(tokens: Sequence[str]) -> bool:
    """Whether over a fifth of the text is in tokens of Chinese or Japanese that run on into punctuation."""
    return sum(map(len, filter(_PUNCTUATED_CLAUSE.search, tokens))) > sum(map(len, tokens)) / 5


def _is_japanese(tokens: Sequence[str]) -> bool:
    text = "".join(tokens)
    return len(_KANA.findall(text)) > len(_HAN_AND_KANA.findall(text)) / 10


def _needs_segmenter(name: str) -> W2VError:
    return W2VError(
        f"{name} is written without spaces between its words; pipe it through a segmenter, such as `mecab -Owakati` "
        f"for Japanese or PyThaiNLP for Thai, or for Japanese pass --tokenize chars. {_AS_TYPED}"
    )
