"""What is searched. Nothing here changes the vocabulary, and all of it needs at most four compiled kernels."""

from collections.abc import Collection, Mapping
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from w2v_cli.config.presets import PRESETS
from w2v_cli.config.settings import Settings
from w2v_cli.config.user_options import read_config

Space = dict[str, BaseDistribution]
NEW_KERNEL = ("negative", "objective", "architecture")  # another value of these may have to be compiled
_SMALL_CORPUS = {"sample": 1e-3, "epochs": 30, "center": True, "vectors": "sum", "row_rates": True, "lr": 0.03}


def space_for(kind: str, start: Settings, fixed: Collection[str], walks: bool) -> Space:
    items, choice = kind == "items", CategoricalDistribution
    space: Space = {
        "epochs": IntDistribution(1, max(500 if items else 5 if walks else 200, start.epochs), log=True),
        "lr": FloatDistribution(0.005, 0.15, log=True),
        "sample": FloatDistribution(1e-5, 0.1, log=True),
        "window": IntDistribution(1, 30, log=True),
        "window_mode": choice(["dynamic", "harmonic", *["line"] * (items and "window" not in fixed)]),
        "row_rates": choice([False, True]),
    }
    if start.traits.sampled:
        space["negative"] = choice([5, 10, 15])
        if start.noise == "unigram":
            space["noise_power"] = FloatDistribution(-0.5 if items else 0, 1)
        if items:
            space["objective"] = choice(list(dict.fromkeys([start.objective, "sampled-softmax"])))
    if not items and not start.freeze:
        space["center"] = choice([False, True])
        if not start.traits.tree:
            space["vectors"] = choice(["input", "sum"])
    if kind in ("analogies", "pairs") and not start.repeatable:
        space["architecture"] = choice(["skipgram", "cbow"])
    if walks and start.min_count == 1 and not start.max_vocab:  # then any walks give the same vocabulary
        space |= {name: FloatDistribution(0.25, 4, log=True) for name in "pq"} | {
            "walks": IntDistribution(5, 80, log=True)
        }
    return {name: values for name, values in space.items() if name not in fixed}


def first_guesses(kind: str, start: Settings, space: Space) -> list[dict[str, Any]]:
    """The presets for such data, as near as the space comes to them."""
    names = {"items": ["clicks", "baskets"], "labels": ["graph"]}.get(kind, ["fast", "best"])
    guesses = [_SMALL_CORPUS] * (kind in ("analogies", "pairs")) + [read_config(str(PRESETS[name])) for name in names]
    return [
        {name: _nearest(values, (start.stored() | guess)[name]) for name, values in space.items()} for guess in guesses
    ]


def _nearest(values: BaseDistribution, value: Any) -> Any:
    if isinstance(values, CategoricalDistribution):
        return value if value in values.choices else values.choices[0]
    assert isinstance(values, FloatDistribution | IntDistribution)
    return min(max(value or values.high, values.low), values.high)  # a sample of 0 thins as little as the highest


def options_of(params: Mapping[str, Any], fixed: Collection[str]) -> dict[str, Any]:
    """Rounded to be read, with what goes with each choice."""
    options = {name: float(f"{value:.2g}") if isinstance(value, float) else value for name, value in params.items()}
    if "window_mode" in options and "partners" not in fixed:
        baskets = read_config(str(PRESETS["baskets"]))
        options |= {
            name: baskets[name] * (options["window_mode"] == "line")
            for name in ("partners", "partner_power")
            if name not in fixed
        }
    return options
