"""The compile cache runs no code that it cannot vouch for."""

import re

import numba
import pytest
from support import ROOT

from w2v_cli.kernels.compiler import jit


def doubled(number):
    return 2 * number


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[:-1],
        lambda content: content + b"\0",
        lambda content: content[:999] + bytes([content[999] ^ 1]) + content[1000:],
    ],
)
def test_a_damaged_entry_is_rebuilt(damage, tmp_path, monkeypatch):
    def hits():
        compiled = jit._variant.__wrapped__(doubled, None)
        assert compiled(21) == 42
        return compiled.stats.cache_hits.total()

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert [hits(), hits()] == [0, 1]
    (entry,) = tmp_path.rglob("*.nb?")
    entry.write_bytes(damage(entry.read_bytes()))
    assert [hits(), hits()] == [0, 1]


def test_numbas_internals_stay_in_one_file():
    """cgutils is part of the documented low-level extension interface."""
    private = re.compile(r"numba\.core(?! import cgutils\n)")
    assert [path.name for path in (ROOT / "w2v_cli").rglob("*.py") if private.search(path.read_text())] == ["jit.py"]
