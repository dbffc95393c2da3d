"""What the corpora made of tables share: finding the tables, and reporting the rows that they skip."""

import logging
import os
from collections.abc import Iterator, Sequence
from typing import Any

from w2v_cli.config.settings import RunSettings
from w2v_cli.corpus.paths import expand, name_of
from w2v_cli.corpus.source import TextSource
from w2v_cli.corpus.tables import frames
from w2v_cli.corpus.tables.database import Database
from w2v_cli.corpus.tables.files import Opener, tables_in
from w2v_cli.errors import W2VError, excerpt

log = logging.getLogger(__name__)


class TableCorpus(TextSource):
    def __init__(self, paths: Sequence[str], frame: Any, run: RunSettings) -> None:
        """Of files, or else of a frame."""
        self.frame, self.run, self.name = frame, run, name_of(paths) or frames.NAME
        self.paths, self.folders = expand(paths, tables=True), list(filter(os.path.isdir, paths))
        self.wanted = [name for name in (run.column, run.item, run.group, run.order) if name is not None]

    def tables(self, database: Database) -> Iterator[Opener]:
        if not self.paths:
            yield frames.open_frame(database, self.frame, self.wanted)
        for path in self.paths:
            yield from tables_in(database, path, self.wanted, self.run)

    def note_rows(self, rows: int, skipped: int, empty: Sequence[str]) -> None:
        """`empty` names the columns that had empty cells."""
        self.skipped_rows, names = skipped, " or ".join(map(excerpt, dict.fromkeys(empty)))
        if skipped == rows:
            cause = (
                f"every row has an empty {names}; name another column" if rows else "it has no rows; check the export"
            )
            raise W2VError(f"{self.name} is empty: {cause}")
        if skipped:
            log.warning(f"skipped {skipped:,} of the {rows:,} rows of {self.name} for an empty {names}")
