"""Choosing the user's files in a zip archive."""

import stat
import zipfile

from w2v_cli.errors import W2VError

ZIP_MAGIC = b"PK\x03\x04"
# Windows hides files by an attribute, which is lost when they are copied or zipped, so these are known by name.
_HIDDEN = {"desktop.ini", "thumbs.db", "$recycle.bin", "system volume information", "__macosx"}
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)


def is_zip_of_files(head: bytes) -> bool:
    """Whether these first bytes are those of a zip archive other than a model, whose first member is an array."""
    name_end = 30 + int.from_bytes(head[26:28], "little")  # The name follows a 30-byte header, which has its length.
    return head.startswith(ZIP_MAGIC) and name_end <= len(head) and not head[:name_end].endswith(b".npy")


def files_in(name: str, archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """Return the members to read, in the archive's order, without folders, links and hidden files."""
    if min((entry.header_offset for entry in archive.infolist()), default=0) != 0:
        raise zipfile.BadZipFile("its directory leaves out its start, as when zips are joined end to end")
    files = list(filter(_is_visible_file, archive.infolist()))
    if not files or {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):  # Office formats are zips of XML.
        raise W2VError(f"{name} holds no files of plain text; if it is a document, save it as plain text or CSV")
    if any(entry.flag_bits & 1 or entry.compress_type not in _METHODS for entry in files):
        raise W2VError(f"{name} is encrypted, or zipped by a method that w2v cannot read; unzip it first")
    return files


def is_hidden(name: str) -> bool:
    """Whether a file or folder with this name is skipped, in a zip archive or in a folder. `~$` is Office's lock."""
    return (name.startswith((".", "~$")) and name not in (".", "..")) or name.lower() in _HIDDEN


def _is_visible_file(entry: zipfile.ZipInfo) -> bool:
    parts = entry.filename.replace("\\", "/").split("/")
    return bool(parts[-1]) and not stat.S_ISLNK(entry.external_attr >> 16) and not any(map(is_hidden, parts))
