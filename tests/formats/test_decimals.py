"""Values are written as the shortest decimals that read back exactly."""

from decimal import Decimal

import numpy as np
import pytest

from w2v_cli.formats.outputs import number_rows


def texts_of(values):
    return [row.decode() for row in number_rows(np.array(values, np.float32)[:, None], b" ")]


@pytest.mark.parametrize(
    "text",
    [
        "0.0",
        "-0.0",
        "1.0",
        "-12.5",
        "0.1",
        "0.000001",
        "0.0000012345678",
        "9999.999",
        "10000.0",
        "123456790.0",
        "-1.25e-7",
        "1e+13",
        "1e-45",
    ],
)
def test_spelling(text):
    assert texts_of([float(text)]) == [text]


def test_the_digits_are_those_that_numpy_finds():
    random = np.random.default_rng(0)
    powers = np.concatenate([2.0 ** np.arange(-149, 128), 10.0 ** np.arange(-45, 39)]).astype(np.float32)
    any_bits = random.integers(0x7F800000, size=20_000, dtype=np.uint32).view(np.float32)
    usual = random.normal(size=20_000).astype(np.float32)
    rounded = [usual.round(places) for places in (2, 6)]
    values = np.concatenate([powers, np.nextafter(powers, 0), np.nextafter(powers, np.inf), any_bits, usual, *rounded])
    texts = texts_of(values)
    assert np.array(texts, np.float32).tobytes() == values.tobytes()
    assert list(map(Decimal, texts)) == [Decimal(str(value)) for value in values]


@pytest.mark.parametrize("shape", [(0, 3), (7000, 3), (2, 20_000)])
def test_rows_and_separators(shape):
    matrix = np.arange(shape[0] * shape[1], dtype=np.float32).reshape(shape[::-1]).T / 8
    assert list(number_rows(matrix, b"\t")) == ["\t".join(map(str, row)).encode() for row in matrix.tolist()]
