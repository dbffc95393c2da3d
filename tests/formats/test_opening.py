"""A native model is read a part at a time, and damage in any part that is read is refused."""

import dataclasses
import mmap
import pickle
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest
from support import DIM, FIXTURES, refusal, w2v, write

import w2v_cli
from w2v_cli.formats.loading import load


def damaged(path, *names):
    """A copy with one bit changed in the last value of each array."""
    content = bytearray(path.read_bytes())
    with zipfile.ZipFile(path) as archive:
        for entry in (archive.getinfo(name + ".npy") for name in names):
            start = entry.header_offset + 30 + sum(struct.unpack_from("<HH", content, entry.header_offset + 26))
            content[start + entry.file_size - 4] ^= 1
    return write("damaged.npz", content)


def test_a_command_reads_only_what_it_uses(model):
    no_outputs = damaged(model, "output_vectors")
    assert w2v("similar", no_outputs, "g0w0").stdout == w2v("similar", model, "g0w0").stdout
    assert "output_vectors is corrupt" in refusal("predict", no_outputs, "g0w0")
    assert "output_vectors is corrupt" in refusal("convert", no_outputs, "copy.npz")
    neither = damaged(model, "input_vectors", "output_vectors")
    assert w2v("info", neither).stdout == w2v("info", model).stdout
    assert "input_vectors is corrupt" in refusal("similar", neither, "g0w0")


@pytest.mark.parametrize("name", ["input_vectors", "output_vectors", "biases", "counts", "word_bytes", "trained"])
def test_python_and_updates_refuse_damage_anywhere(model, corpus, name):
    with pytest.raises(w2v_cli.W2VError, match=f"damaged model: {name} is corrupt"):
        w2v_cli.load(damaged(model, name))
    with pytest.raises(w2v_cli.W2VError, match=f"damaged model: {name} is corrupt"):
        w2v_cli.train(corpus, update="damaged.npz")


def test_a_matrix_is_mapped_and_numpy_reads_the_same(model):
    matrix = base = load(str(model)).inputs
    while isinstance(base, np.ndarray):
        base = base.base
    assert isinstance(base, mmap.mmap) and np.array_equal(matrix, np.load(model)["input_vectors"])


def test_an_archive_that_numpy_compressed_opens(model):
    np.savez_compressed("small.npz", **np.load(model))
    assert np.array_equal(w2v_cli.load("small.npz")._model.outputs, w2v_cli.load(model)._model.outputs)


def test_a_loaded_model_outlives_its_file_and_can_be_copied(model):
    loaded = w2v_cli.load(write("m.npz", model.read_bytes()))
    write("m.npz", "overwritten in place")
    copy = pickle.loads(pickle.dumps(loaded))
    assert loaded.similar("g0w0") == copy.similar("g0w0")
    assert np.array_equal(dataclasses.replace(copy._model).outputs, np.load(model)["output_vectors"])


def test_neither_a_query_nor_a_copy_holds_a_second_matrix():
    w2v_cli.train([range(100_000)], dim=DIM, min_count=1, sample=0, window=1, epochs=1, output="m.npz")
    loaded = w2v_cli.load("m.npz", mapped=True)
    stored = loaded._model
    assert "7" in loaded
    tracemalloc.start()
    loaded.similar("7")
    rows = sum(len(tile) for _, tile in stored.output_matrix.tiles())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows == 100_000 and peak < 0.6 * loaded.matrix.nbytes and stored.output_matrix._array is None


def test_a_checkpoint_of_version_1_finishes_under_its_own_rules():
    write("c.npz", (FIXTURES / "checkpoint-v1.npz").read_bytes())
    options = {"dim": DIM, "sample": 0, "objective": "nce", "lr": 0.05, "epochs": 4}
    settings = w2v_cli.train(FIXTURES / "corpus.txt", checkpoint="c.npz", resume=True, **options)._model.settings
    assert (settings.self_noise, settings.inertia, settings.row_rates) == (0, 0, False)
