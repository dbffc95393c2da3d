"""Reading the user's files out of a zip archive.

A native model is a zip archive too, of NumPy arrays. It counts as one file, and `formats/archive.py` reads it.
"""

import stat
import zipfile
from collections.abc import Iterator

from w2v_cli.errors import W2VError, excerpt
from w2v_cli.files.compression import CHUNK

ZIP_MAGIC = b"PK\x03\x04"
EMPTY_ZIP_MAGIC = b"PK\x05\x06"
_ENCRYPTED = 1  # This is a bit of a member's flags.
# Windows hides files by an attribute, which is lost when they are copied or zipped, so these are known by name.
_HIDDEN_BY_WINDOWS = {"desktop.ini", "thumbs.db", "$recycle.bin", "system volume information"}
_OFFICE_LOCK_PREFIX = "~$"
# Many document formats are zip archives, each recognised by a member that it always has.
_DOCUMENTS = {
    "word/document.xml": "a Word document",
    "xl/workbook.xml": "an Excel workbook",
    "ppt/presentation.xml": "a PowerPoint presentation",
    "[Content_Types].xml": "an Office document",
    "META-INF/manifest.xml": "an OpenDocument file",
    "META-INF/container.xml": "an EPUB book",
    "Index/Document.iwa": "a Pages, Numbers or Keynote document",
}


def starts_like_model(head: bytes) -> bool:
    """Return whether the first member of a zip archive is a NumPy array, or the archive ends too early to tell."""
    if head.startswith(EMPTY_ZIP_MAGIC):
        return False
    # A member's header is 30 bytes long, holds the length of the name at byte 26, and is followed by the name.
    name_end = 30 + int.from_bytes(head[26:28], "little")
    return len(head) < name_end or head[:name_end].endswith(b".npy")


def is_model(archive: zipfile.ZipFile) -> bool:
    """Return whether an archive is a model, even one whose members another tool has reordered or added to."""
    return "format_version.npy" in archive.namelist()


def files_in(name: str, archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """Return the members to read, in the archive's order, without folders, links and hidden files."""
    names = set(archive.namelist())
    for member, kind in _DOCUMENTS.items():
        if member in names:
            raise W2VError(f"{name} is {kind}, not text; save it as plain text or CSV")
    if min((entry.header_offset for entry in archive.infolist()), default=0) != 0:
        raise zipfile.BadZipFile("its directory leaves out its start, as when zips are joined end to end")
    files = list(filter(_is_visible_file, archive.infolist()))
    if not files:
        raise W2VError(f"the zip archive {name} holds no files, hidden ones aside; name one with text in it")
    for entry in files:
        if entry.flag_bits & _ENCRYPTED:
            raise W2VError(f"{name}: {excerpt(entry.filename)} is encrypted; unzip it with its password first")
    return files


def is_hidden(name: str) -> bool:
    """Return whether a file or folder with this name is skipped, in a zip archive or in a folder."""
    if name in (".", ".."):
        return False
    return name.startswith((".", _OFFICE_LOCK_PREFIX)) or name.lower() in _HIDDEN_BY_WINDOWS


def _is_visible_file(entry: zipfile.ZipInfo) -> bool:
    parts = entry.filename.replace("\\", "/").split("/")
    is_folder = parts[-1] == ""
    is_link = stat.S_ISLNK(entry.external_attr >> 16)
    return not (is_folder or is_link or "__MACOSX" in parts or any(map(is_hidden, parts)))


def member_name(name: str, entry: zipfile.ZipInfo) -> str:
    """Return what messages call a member of the archive `name`."""
    printable = entry.filename if entry.filename.isprintable() else ascii(entry.filename)
    return f"{name} ({printable})"


def member_chunks(name: str, archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Iterator[bytes]:
    """Yield the content of the member that messages call `name`."""
    try:
        with archive.open(entry) as member:
            yield from iter(lambda: member.read(CHUNK), b"")
    except NotImplementedError:
        method = zipfile.compressor_names.get(entry.compress_type, entry.compress_type)  # type: ignore[attr-defined]
        raise W2VError(f"{name} is zipped by a method ({method}) that w2v cannot read; unzip it first") from None
