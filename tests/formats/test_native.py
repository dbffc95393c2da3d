"""The native model and the small tables."""

import json

import numpy as np
import pytest
from support import DIM, FIXTURES, ROOT, write

import w2v_cli
from w2v_cli import W2VError
from w2v_cli.config.user_options import read_config
from w2v_cli.query.probabilities import Predictor


@pytest.mark.parametrize("name", ["subwords-checkpoint-v2.npz", "attributes-checkpoint-v3.npz"])
def test_every_field_of_the_native_format_is_documented(name):
    manual = (ROOT / "docs" / "formats.md").read_text()
    with np.load(FIXTURES / name, allow_pickle=False) as archive:
        names = [*archive.files, *json.loads(str(archive["checkpoint"])), *json.loads(str(archive["history"]))]
        assert [name for name in names if f"`{name}`" not in manual] == []


@pytest.mark.parametrize(
    "name",
    [f"{kind}-v{n}.npz" for kind in ("model", "checkpoint", "tree", "vectors") for n in (1, 2)]
    + [f"{kind}-v3.npz" for kind in ("checkpoint", "attributes-checkpoint", "float16")]
    + ["model-v4.npz", "checkpoint-v4.npz"],
)
def test_released_files_open_whole(name):
    loaded = w2v_cli.load(FIXTURES / name)
    loaded.save("again.npz")
    assert loaded.words[:3] == ["the", "猫", "sat"]
    with np.load(FIXTURES / name) as old, np.load("again.npz") as new:
        for field in set(old.files) - {"format_version"}:
            if old[field].dtype.kind == "U":
                assert json.loads(str(old[field])).items() <= json.loads(str(new[field])).items()
            else:
                assert np.array_equal(old[field], new[field])


def test_a_released_model_still_joins_its_phrases():
    model = w2v_cli.load(FIXTURES / "phrases-v4.npz")
    assert [model.words[i] for i in model.known_ids("a dog saw the 猫, sat")] == ["a_dog_saw", "the_猫", "sat"]


def test_a_released_tree_still_predicts_its_corpus():
    """The tree is rebuilt from the counts, so any change in its construction would scramble this."""
    tree = w2v_cli.load(FIXTURES / "tree-v1.npz")
    best = Predictor(tree._model).likeliest(np.array([tree.index[word] for word in ("猫", "sat", "on", "a")]), 1)[0]
    assert [tree.words[i] for i in best[:, 0]] == ["sat", "on", "the", "dog"]


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_a_released_checkpoint_resumes(version):
    write("c.npz", (FIXTURES / f"checkpoint-v{version}.npz").read_bytes())
    options = {"dim": DIM, "sample": 0, "objective": "nce", "lr": 0.05, "epochs": 4}
    report = w2v_cli.train(FIXTURES / "corpus.txt", checkpoint="c.npz", resume=True, **options).report
    assert report["resumed_at"] == 0.5 and report["losses"][-1] < report["losses"][0]
    assert report["kernel"] == ("int8" if version == 3 else "float")


@pytest.mark.parametrize("name", ["model-v1.npz", "model-v2.npz", "float16-v3.npz", "model-v4.npz"])
def test_a_released_model_updates(name):
    old = w2v_cli.load(FIXTURES / name)
    new = w2v_cli.train(write("new.txt", "the fox sat on the mat\n" * 50), update=FIXTURES / name)
    assert set(new.words) == {*old.words, "fox"} and new.counts["mat"] == old.counts["mat"] + 50
    for setting in ("tokenize", "normalize_text", "phrases", "window_mode", "weight_decay"):
        assert new.info()["settings"][setting] == old.info()["settings"][setting]


@pytest.mark.slow
def test_a_released_checkpoint_with_attributes_resumes():
    write("c.npz", (FIXTURES / "attributes-checkpoint-v3.npz").read_bytes())
    options = {"dim": DIM, "sample": 0, "epochs": 4, "attributes": write("a.txt", "猫 animal\ndog animal pet\n")}
    report = w2v_cli.train(FIXTURES / "corpus.txt", checkpoint="c.npz", resume=True, **options).report
    assert report["resumed_at"] == 0.5 and report["losses"][-1] < report["losses"][0]


@pytest.mark.parametrize(
    ("field", "change", "message"),
    [
        ("format_version", lambda _: 99, "format version 99.*upgrade"),
        ("format_version", None, "format_version is missing"),
        ("output_vectors", lambda a: a[:-1], "output_vectors has shape"),
        ("input_vectors", lambda a: a[:, 1:], "input_vectors has shape"),
        ("input_vectors", lambda a: a * np.nan, "NaN"),
        ("biases", None, "biases is missing"),
        ("counts", lambda a: a * 0, "count is out of range"),
        ("counts", lambda a: a[::-1], "falling order"),
        ("counts", lambda a: a.astype(object), "corrupt"),
        ("word_offsets", lambda a: a * 1000, "word_offsets do not fit"),
        ("word_bytes", lambda a: a | 0x80, "utf-8"),
        ("rare_offsets", lambda a: a - 1, "rare_offsets do not fit"),
        ("log_noise", lambda a: a * np.nan, "not a distribution"),
        ("settings", lambda _: '{"window": -1}', "--window must be"),
        ("settings", lambda a: str(a)[:-1] + ', "output": "x"}', "options that no model stores"),
        ("checkpoint", lambda a: json.dumps(json.loads(str(a)) | {"jobs_done": 10**9}), "position is impossible"),
        ("checkpoint_frozen", lambda a: a[1:], "checkpoint_frozen has shape"),
        ("checkpoint_rates", None, "checkpoint_rates is missing"),
    ],
)
def test_inconsistent_models_are_refused(field, change, message):
    fields = dict(np.load(FIXTURES / "checkpoint-v2.npz"))
    value = fields.pop(field)
    np.savez("bad.npz", **fields, **({field: change(value)} if change else {}))
    with pytest.raises(W2VError, match=f"bad.npz.*{message}"):
        w2v_cli.load("bad.npz")


def test_truncated_and_corrupted_models_are_refused():
    whole = (FIXTURES / "model-v1.npz").read_bytes()
    at = whole.index(w2v_cli.load(FIXTURES / "model-v1.npz")._model.outputs.tobytes())
    for content in [*(whole[:size] for size in range(4, len(whole), 97)), whole[:at] + b"\1\1" + whole[at + 2 :]]:
        with pytest.raises(W2VError, match="bad.npz is a damaged model"):
            w2v_cli.load(write("bad.npz", content))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("min_count = 3", "unknown key 'min_count'; did you mean min-count"),
        ("[train]\ndim = 3", "unknown key 'train'"),
        ('dim = "3"', "dim must be a whole number"),
        ("lowercase = 1", "true or false"),
        ("dim 3", "not valid TOML.*line 1"),
    ],
)
def test_faulty_configs(content, message):
    with pytest.raises(W2VError, match=f"c.toml.*{message}"):
        read_config(str(write("c.toml", content)))
