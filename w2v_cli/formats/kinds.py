"""Recognising what an existing file holds, so that an output replaces only a file of its own kind."""

import contextlib
import enum
import json
import re
from collections.abc import Iterable

from w2v_cli.config.extras import require_extra
from w2v_cli.corpus.paths import is_parquet
from w2v_cli.errors import W2VError
from w2v_cli.files.sources import HEAD, ZIP_MAGIC, Source, open_source
from w2v_cli.files.targets import KeepOld, check_targets, holds_data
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
    r"word,cluster": [Kind.CLUSTERS],
    r"node,label": [Kind.PREDICTIONS],
}
_VALUE = r"-?\d+(\.\d+(e[-+]?\d+)?|e[-+]?\d+)"
# Text without a header is known by the shape of all its first rows.
_ROWS = {
    rf"([^ \t]+|[^\t]+ {_VALUE}) {_VALUE} ?": [Kind.VECTORS],
    rf"([^\t]*\t)?{_VALUE}(\t{_VALUE})+": _ANY_VECTORS,
    r"([^\t]*\t){2,4}-?([01]|[01]\.\d+|[\d.]+e-\d+)": [Kind.RANKINGS],
    r"[^\t]+\t\d+": [Kind.COUNTS, Kind.CLUSTERS],
    r"[^\t]+\t[^\t]+": [Kind.PREDICTIONS],
}


def check_outputs(targets: Iterable[Target], inputs: Iterable[str] = (), force: bool | None = False) -> None:
    """Before any work, refuse outputs that cannot be written, and unless `force` is set, any that would lose a file."""
    targets = list(targets)
    check_targets([path for path, _ in targets], inputs)
    for path, kind in targets:
        if force or not kind or isinstance(path, KeepOld) or not holds_data(path):
            continue
        held = kinds_of(path)
        if kind not in held:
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
    text = source.head.decode(errors="replace")
    lines = text.removesuffix("\n").split("\n")
    if len(source.head) >= HEAD:  # The head ends in the middle of a line, and perhaps of a value.
        lines = lines[:-1] or [text[: max(map(text.rfind, " \t,"))]]
    columns = _columns(source, lines[0])
    for names, kinds in _COLUMNS.items():
        if re.fullmatch(names, columns):
            return kinds
    return [] if source.binary_kind else _kinds_of_rows(lines)


def _columns(source: Source, first_line: str) -> str:
    """Return the names of a table's columns, as the header of a CSV file has them."""
    if is_parquet(source.head):
        require_extra("tables", "reading Parquet")
        from w2v_cli.formats.parquet import column_names

        return ",".join(column_names(source))
    with contextlib.suppress(ValueError, AttributeError, RecursionError):
        return ",".join(json.loads(first_line).keys())
    return first_line


def _kinds_of_rows(lines: list[str]) -> list[Kind]:
    if size := re.fullmatch(r"\d+ (\d{1,9})", lines[0]):
        # The first row of word2vec's formats is a word and its values, as decimals or as bytes.
        if len(lines) > 1 and re.fullmatch(rf"[^ ]+( {_VALUE}){{{size[1]}}} ?|.*\ufffd.*", lines[1]):
            return [Kind.VECTORS]
        lines = lines[1:] or lines
    kinds = [kind for row, its in _ROWS.items() if all(re.fullmatch(row, line) for line in lines) for kind in its]
    # Edge lists and events have such shapes too. These checks rule most of them out.
    firsts = [line.partition("\t")[0] for line in lines]
    lasts = [line.rpartition("\t")[2] for line in lines]
    unlike = set()
    if len(set(firsts)) < len(firsts):
        unlike |= {Kind.COUNTS, Kind.CLUSTERS}
    if lasts != sorted(lasts, key=lambda count: (len(count), count), reverse=True):
        unlike.add(Kind.COUNTS)
    if not any(re.search(r"\.\d{4}", score) for score in lasts):
        unlike.add(Kind.RANKINGS)
    kinds = [kind for kind in kinds if kind not in unlike]
    is_text = set(kinds) <= {Kind.PREDICTIONS} and "\0" not in "".join(lines)  # Two columns could be anything.
    return [Kind.TEXT, *kinds] if is_text else kinds
