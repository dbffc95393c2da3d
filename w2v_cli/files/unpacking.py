"""Forwards `Content`, whose home is `sources.py`."""

from w2v_cli.files.sources import Content

__all__ = ["Content"]
