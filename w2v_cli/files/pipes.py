"""Telling a closed pipe from a failed write."""

import errno
import sys


def reader_left(error: OSError) -> bool:
    """Whether a write failed because its pipe was closed, which Windows reports as an invalid argument."""
    on_windows = sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename
    return on_windows or isinstance(error, BrokenPipeError)
