"""Forwards `reader_left`, whose home is `targets.py`."""


def reader_left(error: OSError) -> bool:
    """Call `targets.reader_left`. The import waits until a write has failed, to keep start-up fast."""
    from w2v_cli.files import targets

    return targets.reader_left(error)
