"""Zip archives as sources: which of their members are the user's files."""

import stat
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from typing import IO

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.compression import PIECE

ZIP_MAGIC = b"PK\x03\x04"
EMPTY_ZIP = b"PK\x05\x06"
_DOCUMENTS = {
    "word/document.xml": "a Word document",
    "xl/workbook.xml": "an Excel workbook",
    "ppt/presentation.xml": "a PowerPoint presentation",
    "[Content_Types].xml": "an Office document",
    "META-INF/manifest.xml": "an OpenDocument file",
    "META-INF/container.xml": "an EPUB book",
    "Index/Document.iwa": "a Pages, Numbers or Keynote document",
}


def holds_files(head: bytes) -> bool:
    """Whether a zip starts so, other than a NumPy archive or one cut off too early to tell."""
    end = 30 + int.from_bytes(head[26:28], "little")  # of the first member's name
    named = head.startswith(ZIP_MAGIC) and len(head) >= end and not head[:end].endswith(b".npy")
    return named or head.startswith(EMPTY_ZIP)


def spool(name: str, pieces: Iterable[bytes], file: IO[bytes]) -> None:
    """A zip's directory is at its end, so one that cannot be sought in is copied to a temporary file."""
    try:
        file.writelines(pieces)
        file.flush()
    except OSError as error:
        raise W2VError(
            f"cannot unpack {name} in {tempfile.gettempdir()}: {error.strerror}; make room there, or set TMPDIR"
        ) from None


def files_in(name: str, archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """In the archive's order, without folders, links and hidden files."""
    names = set(archive.namelist())
    for part, kind in _DOCUMENTS.items():
        if part in names:
            raise W2VError(f"{name} is {kind}, not text; save it as plain text or CSV")
    if min((entry.header_offset for entry in archive.infolist()), default=0):
        raise zipfile.BadZipFile("its directory leaves out its start, as when zips are joined end to end")
    files = list(filter(_is_visible_file, archive.infolist()))
    if not files:
        raise W2VError(f"the zip archive {name} holds no files, hidden ones aside; name one with text in it")
    if locked := [entry.filename for entry in files if entry.flag_bits & 1]:
        raise W2VError(f"{name}: {excerpt(locked[0])} is encrypted; unzip it with its password first")
    return files


def _is_visible_file(entry: zipfile.ZipInfo) -> bool:
    parts = entry.filename.replace("\\", "/").split("/")
    hidden = any(part == "__MACOSX" or (part.startswith(".") and part not in (".", "..")) for part in parts)
    return bool(parts[-1]) and not hidden and not stat.S_ISLNK(entry.external_attr >> 16)


def content(name: str, archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Iterator[bytes]:
    try:
        with archive.open(entry) as member:
            yield from iter(lambda: member.read(PIECE), b"")
    except NotImplementedError:
        method = zipfile.compressor_names.get(entry.compress_type, entry.compress_type)  # type: ignore[attr-defined]
        raise W2VError(f"{name} is zipped by a method ({method}) that w2v cannot read; unzip it first") from None
