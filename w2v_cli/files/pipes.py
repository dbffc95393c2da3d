"""Forwards `reader_left`, whose home is `w2v_cli/errors.py`."""

from w2v_cli.errors import reader_left as reader_left
