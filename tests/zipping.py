"""Zip archives for tests."""

import io
import zipfile


def zipped(members, method=zipfile.ZIP_DEFLATED):
    """Return the bytes of a zip archive, given the content of each member by its name."""
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return data.getvalue()
