"""The functions of the Python interface. Those that read a corpus import the kernels only when they are called."""

import os
from collections.abc import Iterable, Iterator
from typing import Any, Unpack

from w2v_cli.api.arguments import Path, as_given, as_hide, as_rules, as_source, listing_options, refusing_gensim, whole
from w2v_cli.api.embeddings import Embeddings
from w2v_cli.api.keywords import Options
from w2v_cli.cli.console import showing
from w2v_cli.config.presets import PRESETS
from w2v_cli.config.settings import DEFAULT_RECOMMENDATIONS, OPTIONS
from w2v_cli.config.user_options import read_config
from w2v_cli.errors import W2VError
from w2v_cli.formats import loading
from w2v_cli.formats.outputs import Output
from w2v_cli.progress import Watcher


@refusing_gensim
def load(path: Path, limit: int | None = None, encoding: str = "utf-8", *, mapped: bool = False) -> Embeddings:
    """Open a model or any vector file. With `limit`, only the vectors of the first words are kept.

    With `mapped`, a native model opens at once and is read as it is used, so its file must not be written over.
    A fastText model is always opened so.
    """
    limit = None if limit is None else whole("limit", limit)
    content = loading.load(os.fspath(path), limit, OPTIONS["encoding"].checked("encoding", encoding), mapped)
    return Embeddings(content if limit is None else content.word_vectors().first(limit))


@listing_options
def train(
    corpus: Any = None, *, config: Path | None = None, progress: Watcher | bool = False, **options: Unpack[Options]
) -> Embeddings:
    """Train on a path, several paths, token lists, which are read once, or a pandas, Polars or Arrow table.

    With graph=True it may also be (node, node[, weight]) tuples. `config` is a preset's name or a file. `progress` is
    True for a bar, or a function that is told how far the run has come. The options are the flags of `w2v train`,
    with _ for -. Nothing is written unless `output` is given. With mpi=True, all ranks but the first exit at the end.
    """
    from w2v_cli.training import run

    given = as_given(options, config)
    kept = [path for path in given.run.output if Output.named(path, given.run.format).format == "model"]
    if given.run.mpi and not kept:
        raise W2VError("with mpi=True no rank holds the model, so it needs an .npz as its output")
    with showing(progress) as watch:
        result = run.train(as_source(corpus), given, watch)
    if result is None:
        raise SystemExit(0)
    return Embeddings(loading.load(kept[0]) if given.run.mpi else result[0], result[1])


@listing_options
def tune(
    corpus: Any, *, budget: str | float = "5m", config: Path | None = None, n: int = DEFAULT_RECOMMENDATIONS,
    hide: str | None = None, last: int | None = None, repeats: bool = False, decay: float | None = None,
    progress: Watcher | bool = False, **options: Unpack[Options],
) -> dict[str, Any]:  # fmt: skip
    """Search for settings against the files of `eval`, as `w2v tune` does. An `output` gets the config.

    Returns the scores at the `start` and of the `best`, and the `options` to pass to `train`.
    """
    from w2v_cli.evaluation.benchmarks import Asking
    from w2v_cli.tuning import run

    outputs = OPTIONS["output"].checked("output", options.pop("output", None) or ())
    budget = budget if isinstance(budget, str) else f"{budget}s"
    asking = Asking(whole("n", n), as_hide(hide), as_rules(last, repeats, decay))
    with showing(progress) as watch:
        return run.tune(as_source(corpus), as_given(options, config), budget, next(iter(outputs), None), asking, watch)


def vocab(
    corpus: Any, *, config: Path | None = None, progress: Watcher | bool = False, **options: Unpack[Options]
) -> dict[str, int]:
    """The words that `train` would keep with the same options, and their counts."""
    from w2v_cli.corpus.inputs import open_corpus
    from w2v_cli.training.reading import count_words

    given = as_given(options, config, writes=False)
    with showing(progress) as watch:
        words = count_words(open_corpus(as_source(corpus), given.run), given.settings, given.run, watch)
    return dict(zip(words.words, words.counts.tolist(), strict=True))


def phrases(
    corpus: Any,
    *,
    scoring: str = "mikolov",
    threshold: float | None = None,
    progress: Watcher | bool = False,
    **options: Unpack[Options],
) -> Iterator[list[str]]:
    """Each line's tokens, with collocations joined by _, as `w2v phrases` writes them. The options are its flags."""
    from w2v_cli.corpus.inputs import open_corpus
    from w2v_cli.corpus.phrases import with_phrases

    def lines() -> Iterator[list[str]]:
        rest = b""
        with showing(progress) as watch:
            for block in with_phrases(text, given.settings, given.run, scoring, threshold, watch):
                *whole_lines, rest = (rest + block.tobytes()).split(b"\n")
                yield from (line.decode().split() for line in whole_lines)

    given = as_given(options, None, writes=False)
    text = open_corpus(as_source(corpus), given.run)
    return lines()


def walks(
    edges: Path | Iterable[Any] | Any, *, config: Path | None = None, **options: Unpack[Options]
) -> Iterator[list[str]]:
    """The random walks that `train(edges, graph=True)` learns from, with the same options."""
    from w2v_cli.corpus.graphs.printing import walk_lists
    from w2v_cli.corpus.graphs.walking import Walks
    from w2v_cli.corpus.inputs import open_graph

    given = as_given({**options, "graph": True}, config, writes=False)
    return walk_lists(Walks(open_graph(as_source(edges), given.run), given.settings))


def presets() -> dict[str, dict[str, Any]]:
    """The options of each preset that `config` takes by name."""
    return {name: read_config(str(path)) for name, path in PRESETS.items()}
