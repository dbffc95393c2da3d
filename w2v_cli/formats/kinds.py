"""Recognising what an existing file holds, so that no output loses a file of another kind."""

import contextlib
import enum
import json
import re
from collections.abc import Iterable

from w2v_cli.config.extras import require_extra
from w2v_cli.corpus.paths import is_parquet
from w2v_cli.errors import W2VError
from w2v_cli.files.sources import ZIP_MAGIC, Source, open_source
from w2v_cli.files.targets import KeepOld, check_targets, holds_data, keep_when_replaced
from w2v_cli.formats import fasttext, npy
from w2v_cli.formats.native import open_native
from w2v_cli.model.model import Model


class Kind(enum.Enum):
    """What a file holds, as messages put it."""

    UNFINISHED = "an unfinished run (--resume continues it)"
    CHECKPOINT = "a checkpoint"
    MODEL = "a trained model"
    FASTTEXT = "a fastText model"
    VECTORS = "word vectors"
    DOCUMENTS = "document vectors"
    RANKINGS = "neighbours or recommendations"
    COUNTS = "word counts"
    CLUSTERS = "clusters"
    PREDICTIONS = "predicted labels"
    REPORT = "a training report"
    CONFIG = "a config from `w2v tune`"
    PICTURE = "a picture"
    TEXT = "text"
    DECIMALS = "rows of numbers"  # They may be vectors with no header, or weights.
    TABLE = "a table"


Target = tuple[str, Kind | None]  # A file to write, and what it will hold, or None if that is checked later.
_ANY_VECTORS = [Kind.VECTORS, Kind.DOCUMENTS]  # In some formats, the two look alike.
# A file is of these kinds if it starts so.
_STARTS = {
    re.escape(fasttext.MAGIC): [Kind.FASTTEXT],
    npy.MAGIC: _ANY_VECTORS,
    rb"(?s)\d+ \d+\n.*[\0-\x08]": [Kind.VECTORS],  # word2vec's binary format
    rb'\{("id":.*,)?"line":\d+,"known":': [Kind.DOCUMENTS],
    rb'(?s)\{\n.*\n  "vocabulary": \d+,': [Kind.REPORT],
    rb"# From w2v tune": [Kind.CONFIG],
    rb"\x89PNG|(<[?!][^>]*>\s*)*<svg|%PDF-1.4\n%\xac\xdc": [Kind.PICTURE],  # Of PDFs, only matplotlib's count.
}
# CSV, JSON Lines and Parquet are known by the names of their columns.
_COLUMNS = {
    r"word,(vector|dim_1(,dim_\d+)*)": _ANY_VECTORS,
    r"query,(rank,)?word,(name,)?cosine|(line|group,rank),item,(name,)?score": [Kind.RANKINGS],
}
_VALUE = r"-?\d+(\.\d+(e[-+]?\d+)?|e[-+]?\d+)"
# Results of these kinds may have no mark. So nothing shows whether such a file is an earlier result or the user's own.
_UNMARKED = {Kind.RANKINGS, Kind.COUNTS, Kind.CLUSTERS, Kind.PREDICTIONS, Kind.TEXT}
_USERS_OWN = ([Kind.TEXT], [Kind.DECIMALS], [Kind.TABLE])


def check_outputs(targets: Iterable[Target], inputs: Iterable[str] = (), force: bool | None = False) -> None:
    """Before any work, refuse outputs that cannot be written, and unless `force` is set, any that would lose a file.

    A file that bears the mark of the output's kind will be replaced. One that only might be an earlier result will be
    kept under a number.
    """
    targets = list(targets)
    check_targets([path for path, _ in targets], inputs)
    for path, kind in targets:
        keep_when_replaced(path, False)
        if force or not kind or isinstance(path, KeepOld) or not holds_data(path):
            continue
        held = kinds_of(path)
        if (held == [Kind.DECIMALS] and kind in _ANY_VECTORS) or (held in _USERS_OWN and kind in _UNMARKED):
            keep_when_replaced(path, True)
        elif kind not in held:
            other = held[0].value if held else "other data"
            raise W2VError(
                f"{path} already holds {other}, and would be replaced by {kind.value}; name another file, or pass "
                "--force to replace it"
            )


def native_kind(model: Model) -> Kind:
    """Return the kind of the .npz that holds a model."""
    if model.has_outputs:
        return Kind.MODEL
    return Kind.DOCUMENTS if model.origin else Kind.VECTORS


def kinds_of(path: str) -> list[Kind]:
    """Return the kinds that a file could be. A file that is damaged or cannot be read is of none."""
    with contextlib.suppress(W2VError), open_source(path) as source:
        if not source.head:
            return list(Kind)
        if not source.members:
            return _kinds_of(source)
    return []


def _kinds_of(source: Source) -> list[Kind]:
    if source.head.startswith(ZIP_MAGIC):
        model = open_native(source)
        if not model.checkpoint:
            return [native_kind(model)]
        is_finished = len(model.checkpoint.state.losses) == model.settings.epochs
        return [Kind.CHECKPOINT, Kind.MODEL] if is_finished else [Kind.UNFINISHED]
    for start, kinds in _STARTS.items():
        if re.match(start, source.head):
            return kinds
    first, _, rest = source.head.decode(errors="replace").partition("\n")
    columns = _columns(source, first)
    for names, kinds in _COLUMNS.items():
        if re.fullmatch(names, columns):
            return kinds
    if is_parquet(source.head):
        return [Kind.TABLE]
    # The first row of word2vec's formats is a word and its values, as decimals or as bytes. The head may cut it short.
    size = re.fullmatch(r"\d+ (\d{1,9})", first)
    if size and re.match(rf"[^ \n]+( {_VALUE}){{{size[1]}}} ?\n|[^ \n]+( {_VALUE}){{1000}}|.*\ufffd", rest):
        return [Kind.VECTORS]
    if source.binary_kind or b"\0" in source.head:
        return []
    return [Kind.DECIMALS if re.search(rf"(^|\s){_VALUE}( ?$|\s{_VALUE})", first) else Kind.TEXT]


def _columns(source: Source, first_line: str) -> str:
    """Return the names of a table's columns, as the header of a CSV file has them."""
    if is_parquet(source.head):
        require_extra("tables", "reading Parquet")
        from w2v_cli.formats.parquet import column_names

        return ",".join(column_names(source))
    with contextlib.suppress(ValueError, AttributeError, RecursionError):
        return ",".join(json.loads(first_line).keys())
    return first_line
