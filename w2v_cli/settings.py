"""Every training option's name, default, range and help. Flags, TOML keys and the Python API derive from it."""

import dataclasses
import math
import numbers
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from w2v_cli.errors import W2VError

SAMPLED_OBJECTIVES = ("neg", "nce", "sampled-logistic", "sampled-softmax")
FULL_OBJECTIVES = ("full-logistic", "full-softmax")
HIERARCHICAL = "hierarchical-softmax"
TREE_HAS_NO_OUTPUTS = f"the output vectors of {HIERARCHICAL} belong to tree nodes, not words; use --vectors input"
NOISES = ("unigram", "log-uniform", "uniform")
FORMATS = ("model", "text", "binary", "glove", "projector")
DEFAULT_MODEL = "model.npz"
DEFAULT_RESTRICT = 300_000  # words that an evaluation looks at
LINE_REACH, LINE_CONTEXTS = 1000, 64  # bounds on the cost of a long line in --window-mode line
DEFAULT_RATES = {"skipgram": 0.05, "cbow": 0.05}

_UNITS = {
    "duration": ({"s": 1, "m": 60, "h": 3600}, "a time such as 2s, 10m or 1h"),
    "size": ({"m": 2**20, "g": 2**30}, "a size such as 500M or 4G"),
}


@dataclass(frozen=True)
class Option:
    kind: str  # int, float, bool, choice, codec, duration, size, path or paths
    help: str
    low: float = -math.inf
    high: float = math.inf
    choices: tuple[str, ...] = ()
    shapes_model: bool = True  # if so, it is stored in the model and must not change on --resume

    def checked(self, name: str, value: Any) -> Any:
        try:
            return self._plain(value)
        except ValueError as error:
            raise W2VError(f"{name} must be {error}, not {value!r:.60}") from None

    def _plain(self, value: Any) -> Any:
        """The value in its plain form, or a ValueError that completes "must be ..."."""
        if self.kind in ("int", "float"):
            return self._number(value)
        if self.kind in _UNITS:
            quantity(self.kind, value)
        elif self.kind == "bool" and not isinstance(value, bool):
            raise ValueError("true or false")
        elif self.kind == "choice" and value not in self.choices:
            raise ValueError("one of " + ", ".join(self.choices))
        elif self.kind == "codec":
            try:
                "a".encode(value)
            except (LookupError, TypeError, ValueError):
                raise ValueError("the name of a text encoding, such as utf-8, gb18030 or cp1252") from None
        elif self.kind == "path":
            return _path(value)
        elif self.kind == "paths":
            return tuple(map(_path, value if isinstance(value, list | tuple) else [value]))
        return value

    def _number(self, value: Any) -> float:
        whole = self.kind == "int"
        if isinstance(value, numbers.Integral if whole else numbers.Real) and not isinstance(value, bool):
            number: Any = value
            if self.low <= number <= self.high and abs(number) < 1e300:
                return int(number) if whole else float(number)
        noun = "a whole number" if whole else "a finite number"
        if self.high < math.inf:
            raise ValueError(f"{noun} from {self.low} to {self.high}")
        raise ValueError(f"{noun} of at least {self.low}" if self.low > -math.inf else noun)


def _path(value: Any) -> str:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value) or "\0" in os.fspath(value):
        raise ValueError("a file name")
    return os.fspath(value)


def quantity(kind: str, text: Any) -> float:
    """Seconds in a duration, or bytes in a size."""
    units, example = _UNITS[kind]
    match = re.fullmatch(r"(\d+\.?\d*) ?([a-z])(i?b)?", str(text).lower())
    if not match or match[2] not in units or float(match[1]) == 0:
        raise ValueError(example)
    return float(match[1]) * units[match[2]]


def _model(default: Any, kind: str, help: str, *limits: float, choices: tuple[str, ...] = ()) -> Any:
    low, high = (*limits, *(-math.inf, math.inf)[len(limits) :])
    return dataclasses.field(default=default, metadata={"option": Option(kind, help, low, high, choices)})


def _run(*args: Any, **kwargs: Any) -> Any:
    field = _model(*args, **kwargs)
    option = dataclasses.replace(field.metadata["option"], shapes_model=False)
    return dataclasses.field(default=field.default, metadata={"option": option})


@dataclass(frozen=True)
class Settings:
    output: tuple[str, ...] = _run(
        (), "paths", f"Where to write; repeatable. .npz is the full model, .txt, .vec and - are word2vec text, .bin is "
        f"word2vec binary; add .gz and the like to compress.  [default: {DEFAULT_MODEL}]",
    )  # fmt: skip
    format: str | None = _run(None, "choice", "Output format, whatever the extension.", choices=FORMATS)

    objective: str = _model(
        "neg", "choice", "What is optimised.", choices=(*SAMPLED_OBJECTIVES, *FULL_OBJECTIVES, HIERARCHICAL)
    )
    architecture: str = _model(
        "skipgram", "choice", "Predict a word from each neighbour, or from their mean.", choices=("skipgram", "cbow")
    )
    dim: int = _model(100, "int", "Length of each vector.", 1, 65_536)
    window: int = _model(5, "int", "Furthest neighbour on each side.", 1, 10_000)
    window_mode: str = _model(
        "dynamic", "choice", "A random reach up to --window, the full reach, or the whole line as a basket.",
        choices=("dynamic", "fixed", "line"),
    )  # fmt: skip
    context: str = _model("both", "choice", "forward predicts only what comes later.", choices=("both", "forward"))
    negative: int = _model(5, "int", "Noise words for each pair.", 1, 10_000)
    noise: str = _model(
        "unigram", "choice", "Noise distribution; --noise-file implies file.", choices=(*NOISES, "file")
    )
    noise_power: float = _model(0.75, "float", "Exponent on the counts of unigram noise.")
    noise_file: str | None = _run(None, "path", "Noise weights of your own, as `word weight` lines.")
    sample: float = _model(1e-4, "float", "Thin out words more frequent than this; 0 keeps all.", 0, 1)
    epochs: int = _model(5, "int", "Passes over the corpus.", 1, 1_000_000)
    lr: float | None = _model(
        None,
        "float",
        "Starting learning rate.  [default: {skipgram} for skipgram, {cbow} for cbow]".format(**DEFAULT_RATES),
        1e-12,
    )
    shuffle: bool = _model(True, "bool", "Visit the corpus's chunks in a new order each epoch.")
    vectors: str = _model("input", "choice", "Which matrix gives the word vectors.", choices=("input", "output", "sum"))
    center: bool = _model(False, "bool", "Subtract the mean from the finished vectors.")
    seed: int = _model(1, "int", "Seed of all randomness.", 0, 2**63 - 1)
    threads: int | None = _run(None, "int", "Worker threads.  [default: the CPUs available]", 1, 1024)

    min_count: int = _model(5, "int", "Drop words seen fewer times than this.", 1, 2**63 - 1)
    max_vocab: int | None = _model(None, "int", "Keep only this many of the most frequent words.", 1, 2**63 - 1)
    vocab: str | None = _run(None, "path", "Keep only the words listed in this file.")
    tokenize: str = _model(
        "whitespace", "choice", "words drops punctuation; chars also makes each Han character or kana a token.",
        choices=("whitespace", "words", "chars"),
    )  # fmt: skip
    lowercase: bool = _model(False, "bool", "Fold text to lower case.")
    encoding: str = _run("utf-8", "codec", "Encoding of the text.")
    encoding_errors: str = _run(
        "strict", "choice", "Stop at bytes that do not decode, or replace them.", choices=("strict", "replace")
    )
    count_memory: str = _run("2G", "size", "Memory for counting; past it the rarest tokens are forgotten.")
    temp_dir: str | None = _run(None, "path", "Folder for the spooled corpus, which takes 4 bytes a token.")

    checkpoint: str | None = _run(None, "path", "Save progress here as training goes, and on SIGINT and SIGTERM.")
    checkpoint_every: str = _run("10m", "duration", "Time between checkpoints.")
    resume: bool = _run(False, "bool", "Carry on from --checkpoint if it exists.")
    update: str | None = _run(None, "path", "Add the corpus to this model, keeping its settings.")
    init: str | None = _run(None, "path", "Start from the vectors in this file.")
    freeze: bool = _model(False, "bool", "Leave the vectors taken from --init unchanged.")

    eval: tuple[str, ...] = _run((), "paths", "Analogies or word pairs to score after each epoch; repeatable.")
    report: str | None = _run(None, "path", "Write counts, losses and times here, as JSON.")
    quiet: bool = _run(False, "bool", "Print only warnings and errors.")

    @property
    def rate(self) -> float:
        return DEFAULT_RATES[self.architecture] if self.lr is None else self.lr

    @property
    def reach(self) -> int:
        """The furthest that a context can be from its word."""
        return LINE_REACH if self.window_mode == "line" else self.window

    @property
    def most_contexts(self) -> int:
        if self.window_mode == "line":
            return LINE_CONTEXTS
        return self.window * (1 if self.context == "forward" else 2)

    @property
    def has_bias(self) -> bool:
        return self.objective not in ("neg", HIERARCHICAL)

    @property
    def subtracts_log_q(self) -> bool:
        return self.objective in SAMPLED_OBJECTIVES and self.objective != "neg"

    def stored(self) -> dict[str, Any]:
        """The settings that a model keeps."""
        return {name: getattr(self, name) for name, option in OPTIONS.items() if option.shapes_model} | {
            "lr": self.rate
        }


OPTIONS: dict[str, Option] = {field.name: field.metadata["option"] for field in dataclasses.fields(Settings)}
DEFAULTS = Settings()


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def checked(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were given (None means not given), each within its range."""
    result = {}
    for name, value in options.items():
        if name not in OPTIONS:
            raise W2VError(f"unknown option {name!r}; the options are {', '.join(OPTIONS)}")
        if value is not None:
            result[name] = OPTIONS[name].checked(flag(name), value)
    return result
