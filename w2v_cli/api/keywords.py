"""The options as typed keywords, for editors. scripts/write_keywords.py generates this file."""

import os
from collections.abc import Container, Sequence
from typing import Literal, TypedDict

Path = str | os.PathLike[str]


class RuleOptions(TypedDict, total=False):
    last: int | None
    repeats: bool
    decay: float | None


class ReadingOptions(TypedDict, total=False):
    separator: str | None
    delimiter: str | None
    header: bool | None
    encoding: str
    encoding_errors: Literal["strict", "replace"]
    where: str | Sequence[str]
    time_format: str | None
    plain_text: bool
    column: str | int | Sequence[str | int]
    item: str | int | None
    group: str | int | Sequence[str | int]
    order: str | int | None
    gap: str | None
    source: str | int | None
    target: str | int | None
    weight: str | int | None
    bipartite: bool | None
    adjacency: bool
    score_column: str | int | None
    label_column: str | int | None
    temp_dir: Path | None
    force: bool


class Options(ReadingOptions, total=False):
    objective: Literal[
        "neg", "nce", "sampled-logistic", "sampled-softmax", "full-logistic", "full-softmax", "hierarchical-softmax"
    ]
    architecture: Literal["skipgram", "cbow"]
    dim: int
    subwords: str
    buckets: int
    window: int
    window_mode: Literal["dynamic", "fixed", "line", "harmonic", "exponential"]
    partners: float
    partner_power: float
    context: Literal["both", "forward"]
    context_decay: float
    negative: int
    noise: Literal["unigram", "log-uniform", "uniform", "file"]
    noise_power: float
    self_noise: float
    sample: float
    epochs: int
    lr: float | None
    optimizer: Literal["sgd", "adagrad"]
    dropout: float
    weight_decay: float
    attribute_weight: float | None
    row_rates: bool
    inertia: float
    shuffle: bool
    vectors: Literal["input", "output", "sum"]
    center: bool
    seed: int
    repeatable: bool
    kernel: Literal["float", "int8"] | None
    parts: int | None
    min_count: int
    max_vocab: int | None
    keep_rare: bool | None
    tokenize: Literal["auto", "whitespace", "prose", "words", "chars", "jieba"]
    keep_inside: str
    normalize_text: Literal["auto", "off", "nfc", "nfkc"]
    lowercase: bool
    fold_dotted_i: bool
    phrases: bool
    freeze: bool
    walks: int | None
    walk_length: int | None
    p: float | None
    q: float | None
    directed: bool
    output: Path | Sequence[Path]
    format: Literal["model", "text", "binary", "glove", "projector", "fasttext", "csv", "parquet", "npy"] | None
    noise_file: Path | None
    threads: int | None
    mpi: bool
    vocab: Path | None
    attributes: Path | None
    graph: bool
    count_memory: str
    checkpoint: Path | None
    checkpoint_every: str
    resume: bool
    update: Path | Container[str] | None
    create: bool
    start: object | None
    init: Path | None
    eval: Path | Sequence[Path]
    eval_kind: Literal["analogies", "pairs", "items", "labels", "links"] | None
    keep_case: bool
    report: Path | None
    quiet: bool
