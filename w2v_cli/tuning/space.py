"""The options that tuning searches. None of them changes the vocabulary, so the corpus is read only once."""

from collections.abc import Collection, Mapping
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from w2v_cli.config.settings import Settings
from w2v_cli.config.user_options import EXPONENTIAL_WINDOW_DEFAULTS, read_preset
from w2v_cli.evaluation.kinds import KINDS

Space = dict[str, BaseDistribution]
NEW_KERNEL = ("negative", "objective", "architecture")  # A new value of one of these may need compiling.
_SMALL_CORPUS = {"sample": 1e-3, "epochs": 30, "center": True, "vectors": "sum", "row_rates": True, "lr": 0.03}


def space_for(kind: str, start: Settings, fixed: Collection[str], walks: bool) -> Space:
    """Return the range of each option that is worth searching for this kind of test, except the `fixed` ones."""
    items = kind == "items"
    choice = CategoricalDistribution
    most_epochs = 500 if items else 200
    if walks and not items:
        most_epochs = 5
    window_modes = ["dynamic", "harmonic"]
    if items and "window" not in fixed:
        window_modes.append("line")
    is_plain = not (start.ngram_lengths or start.repeatable or start.gathering_option or start.kernel == "int8")
    of_plain_words = KINDS[kind].of_words and is_plain and start.traits.sampled
    if of_plain_words and start.context == "both" and {"architecture", "window", "context_decay"}.isdisjoint(fixed):
        window_modes.append("exponential")
    space: Space = {
        "epochs": IntDistribution(1, max(most_epochs, start.epochs), log=True),
        "lr": FloatDistribution(0.005, 0.2 if of_plain_words else 0.15, log=True),
        "sample": FloatDistribution(1e-5, 0.1, log=True),
        "window": IntDistribution(1, 30, log=True),
        "window_mode": choice(window_modes),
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
    if KINDS[kind].of_words and not start.repeatable and start.kernel != "int8":
        space["architecture"] = choice(["skipgram", "cbow"])
    if of_plain_words:
        space["weight_decay"] = FloatDistribution(0, 0.06)
    if start.filters_contexts and "window_mode" in fixed:
        space.pop("architecture", None)
        space.pop("window")
    if walks and start.min_count == 1 and not start.max_vocab:  # Any walks then give the same vocabulary.
        space["p"] = space["q"] = FloatDistribution(0.25, 4, log=True)
        space["walks"] = IntDistribution(5, 80, log=True)
    if start.models_history:  # These would turn it into another kind of model.
        for name in ("window_mode", "objective", "negative", "row_rates"):
            space.pop(name, None)
        space["epochs"] = IntDistribution(1, max(30, start.epochs), log=True)
        space["context_decay"] = FloatDistribution(0.3, 0.95)
        space["dropout"] = FloatDistribution(0, 0.6)
    return {name: values for name, values in space.items() if name not in fixed}


def first_guesses(kind: str, start: Settings, space: Space) -> list[dict[str, Any]]:
    """Return the presets for such data, each moved to the nearest point of the space."""
    guesses = [] if start.models_history else list(map(read_preset, KINDS[kind].presets))
    if KINDS[kind].of_words:
        guesses.insert(0, _SMALL_CORPUS)
    return [
        {name: _nearest(name, values, (start.stored() | guess)[name]) for name, values in space.items()}
        for guess in guesses
    ]


def _nearest(name: str, values: BaseDistribution, value: Any) -> Any:
    if isinstance(values, CategoricalDistribution):
        return value if value in values.choices else values.choices[0]
    assert isinstance(values, FloatDistribution | IntDistribution)
    if name == "sample" and value == 0:  # It keeps every token, as the highest threshold nearly does.
        return values.high
    return min(max(value, values.low), values.high)


def options_of(params: Mapping[str, Any], fixed: Collection[str]) -> dict[str, Any]:
    """Return a trial's options, rounded to be read. A whole-line window brings the --partners of `baskets`."""
    options = {name: float(f"{value:.2g}") if isinstance(value, float) else value for name, value in params.items()}
    if "window_mode" in options and "partners" not in fixed:
        baskets = read_preset("baskets")
        for name in ("partners", "partner_power"):
            if name not in fixed:
                options[name] = baskets[name] if options["window_mode"] == "line" else 0.0
    if options.get("window_mode") == "exponential":
        options |= {"architecture": "cbow"} | EXPONENTIAL_WINDOW_DEFAULTS
    return options
