"""The mark of a string that names a file. The commands import it as they start, so it imports nothing."""


class PathName(str):
    """A string that is known to be a path, and so is never taken for a document."""

    def __fspath__(self) -> str:
        return str(self)
