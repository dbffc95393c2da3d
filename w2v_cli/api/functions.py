"""The functions of the Python interface. Those that read a corpus import the kernels only when they are called."""

import dataclasses
import logging
import os
from collections.abc import Iterable, Iterator
from typing import Any, Unpack

from w2v_cli.api import arguments
from w2v_cli.api.arguments import Corpus, ItemOptions, as_source, as_user_options, listing_options, whole
from w2v_cli.api.display import ShowProgress, giving, showing
from w2v_cli.api.embeddings import Embeddings, as_embeddings
from w2v_cli.api.keywords import Options, Path
from w2v_cli.config.extras import require_extra
from w2v_cli.config.options import Option, quantity
from w2v_cli.config.presets import PRESETS
from w2v_cli.config.settings import DEFAULT_RECOMMENDATIONS, OPTIONS
from w2v_cli.config.user_options import UserOptions, read_preset
from w2v_cli.errors import W2VError
from w2v_cli.files.sources import ZIP_MAGIC, one_stdin, open_source
from w2v_cli.files.targets import KeepOld, open_target
from w2v_cli.formats import loading
from w2v_cli.formats.kinds import Kind, check_outputs
from w2v_cli.formats.outputs import Output
from w2v_cli.model.vocabulary import Vocabulary

log = logging.getLogger(__name__)


@listing_options
def train(
    corpus: Corpus = None, *, config: Path | None = None, progress: ShowProgress = False, **options: Unpack[Options]
) -> Embeddings:
    """Train a model, and return it as `Embeddings`. Nothing is written unless `output` is given.

    corpus: a path, several paths, an open file, documents as strings, token lists, or a pandas, Polars or Arrow table.
        It is read once. With graph=True it may also be (node, node[, weight]) tuples.
    config: a preset's name or a TOML file, which the options override.
    progress: True for a bar, or a function that is told how far the work has come. After each epoch, its
        argument's `vectors()` returns a copy of the current `Embeddings`.
    options: the flags of `w2v train`, with _ for -. `update` may also be `Embeddings` or gensim's `KeyedVectors`.
        With mpi=True, all ranks but the first exit at the end.
    """
    from w2v_cli.training import run

    if base := as_embeddings(options.get("update")):
        options["update"] = None
        return base.update(corpus, config=config, progress=progress, **options)
    user = as_user_options(options, config)
    models = [path for path in user.run.output if Output.named(path, user.run.format).format == "model"]
    if user.run.mpi and not models:
        raise W2VError("with mpi=True no rank holds the model, so it needs an .npz as its output")
    with showing(progress) as watch:
        result = run.train(as_source(corpus), user, giving(Embeddings, watch))
    if result is None:
        raise SystemExit(0)
    return Embeddings(loading.load(models[0]) if user.run.mpi else result.model, result.report)


def tune(
    corpus: Corpus,
    *,
    budget: str | float = "5m",
    config: Path | None = None,
    n: int = DEFAULT_RECOMMENDATIONS,
    hide: str | None = None,
    progress: ShowProgress = False,
    **options: Unpack[ItemOptions],
) -> dict[str, Any]:
    """Search for `budget`, a time or a number of seconds, for the settings that score best on the files of `eval`.

    Items are scored as by `Embeddings.eval_items`, with its `n`, `hide` and rules. The other parameters are those of
    `train`, but `output` gets a config. Return the scores at the `start` and of the `best`, and the best `options`.
    """
    require_extra("tune", "tuning")
    from w2v_cli.api.evaluations import item_test
    from w2v_cli.tuning.search import Search

    output = _take_output(options)
    duration = OPTIONS["checkpoint_every"].checked("--budget", budget if isinstance(budget, str) else f"{budget}s")
    test = item_test(n, hide, options)
    user = as_user_options(options, config)
    search = Search(as_source(corpus), user, quantity("duration", duration), test)
    _check_files(search.paths, user, output, Kind.CONFIG)
    with showing(progress) as watch:
        return search.run(output, watch)


def presets() -> dict[str, dict[str, Any]]:
    """Return the options of each preset that `config` takes by name."""
    return {name: read_preset(name) for name in PRESETS}


def load(path: Path, limit: int | None = None, encoding: str = "utf-8", *, mapped: bool = False) -> Embeddings:
    """Return the `Embeddings` at `path`, a model or any vector file, whose words are in `encoding`.

    limit: keep only the vectors of this many of the first words.
    mapped: read a native model only as it is used, so that it opens at once. Its file must not be written over
        meanwhile. A fastText model is always opened so.
    """
    limit = None if limit is None else whole("limit", limit)
    vectors = Embeddings(
        loading.load(os.fspath(path), limit, OPTIONS["encoding"].checked("encoding", encoding), mapped)
    )
    return vectors.converted().first(limit) if limit else vectors


def convert(
    model: Path,
    output: Path,
    *,
    format: str | None = None,
    dtype: str = "float32",
    vectors: str | None = None,
    center: bool = False,
    normalize: bool = False,
    align: Path | None = None,
    limit: int | None = None,
    encoding: str = "utf-8",
    keep_rare: bool = True,
    force: bool = False,
) -> None:
    """Write the file `model` to `output` in another format.

    `limit` and `encoding` are those of `load`. `vectors`, `center` and `normalize` are those of `Embeddings.converted`,
    and `format`, `dtype` and `force` those of `Embeddings.save`. `align` is a model into whose space the result is
    rotated. Without `keep_rare`, the tokens that a model stores from outside its vocabulary are dropped.
    """
    inputs = arguments.paths_among(model, align)
    target = Output.named(os.fspath(output), format, arguments.one_of("dtype", dtype, "float32", "float16"))
    check_outputs(target.targets(None), inputs, force)  # What an .npz will hold depends on the model.
    one_stdin(*inputs)
    content = loading.load(inputs[0], limit, encoding)
    if not keep_rare:
        settings = dataclasses.replace(content.settings, keep_rare=False)
        content = dataclasses.replace(content, settings=settings, rare=Vocabulary.ranked([]))
    result = Embeddings(content)
    if vectors or center or normalize or limit:
        result = result.converted(vectors=vectors).first(limit).converted(center=center, normalize=normalize)
        if content.has_outputs and target.format in ("model", "fasttext"):
            log.warning(
                f"{target.path} gets word vectors alone, so it cannot give probabilities to `predict` or `recommend`; "
                "--limit, --vectors, --center and --normalize each drop the rest of the model"
            )
    if align:
        result = result.aligned(load(align, encoding=encoding, mapped=True))
    result.save(output, format, dtype=dtype, force=force)
    target.warn_of_lost_tokenizer(content)


def vocab(
    corpus: Corpus, *, config: Path | None = None, progress: ShowProgress = False, **options: Unpack[Options]
) -> dict[str, int]:
    """Return the words that `train` would keep, given the same parameters, and their counts.

    `corpus` may also be a native model, which gives its own words. Any `output` gets a line for each word.
    """
    from w2v_cli.corpus.inputs import open_input

    output = _take_output(options)
    user = as_user_options(options, config)
    source = open_input(as_source(corpus), user.run)
    _check_files(source.paths, user, output, Kind.COUNTS)
    if len(source.paths) == 1 and os.path.isfile(source.paths[0]) and _is_native(source.paths[0]):
        model = load(source.paths[0], mapped=True)
        least = user.options.get("min_count", 0) if model.counts else 0  # Vectors alone have no counts.
        words = [word for word in model if model.counts.get(word, 0) >= least][: user.settings.max_vocab]
        counts = {word: model.counts.get(word, 0) for word in words}
    else:
        from w2v_cli.training.reading import count_words

        with showing(progress) as watch:
            vocabulary = count_words(source, user.settings, user.run, watch)
        counts = dict(zip(vocabulary.words, vocabulary.counts.tolist(), strict=True))
    if output:
        with open_target(output) as stream:
            stream.write("".join([f"{word}\t{count}\n" for word, count in counts.items()]).encode())
    return counts


def phrases(
    corpus: Corpus,
    *,
    scoring: str | None = None,
    threshold: float | None = None,
    progress: ShowProgress = False,
    **options: Unpack[Options],
) -> Iterator[list[str]]:
    """Yield each line's tokens, with collocations joined by _. Given an `output`, write them there instead.

    They are found as `train` finds them, or as the pairs whose `scoring`, mikolov or npmi, is above `threshold`. The
    other parameters are those of `train`.
    """
    from w2v_cli.corpus.inputs import open_corpus
    from w2v_cli.corpus.phrases import with_phrases

    output = _take_output(options)
    user = as_user_options(options, None)
    text = open_corpus(as_source(corpus), user.run)
    _check_files(text.paths, user, output, Kind.TEXT)

    def blocks() -> Iterator[bytes]:
        with showing(progress) as watch:
            for block in with_phrases(text, user.settings, user.run, scoring, threshold, watch):
                yield block.tobytes()

    def lines() -> Iterator[list[str]]:
        rest = b""
        for block in blocks():
            *whole_lines, rest = (rest + block).split(b"\n")
            yield from (line.decode().split() for line in whole_lines)

    return _write_corpus(output, blocks(), user) if output else lines()


def walks(edges: Corpus, *, config: Path | None = None, **options: Unpack[Options]) -> Iterator[list[str]]:
    """Yield the random walks that `train(edges, graph=True)` learns from, given the same parameters.

    Given an `output`, write them there instead.
    """
    from w2v_cli.corpus.inputs import open_graph

    output = _take_output(options)
    user = as_user_options({**options, "graph": True}, config)
    graph = open_graph(as_source(edges), user.run)
    _check_files(graph.paths, user, output, Kind.TEXT)
    walked = graph.walks(user.settings)
    return _write_corpus(output, walked.as_text(user.run.separator), user) if output else walked.as_lists()


def _is_native(path: str) -> bool:
    with open_source(path) as source:
        return source.head.startswith(ZIP_MAGIC)


def _take_output(options: Options) -> str | None:
    """Remove the keyword `output` and return it. The `output` of a config names a model, so it is never used here."""
    output = options.pop("output", None)
    return None if output is None else Option("path").checked("output", output)


def _check_files(paths: Iterable[str], user: UserOptions, output: str | None, kind: Kind) -> None:
    inputs = [*paths, *filter(None, [user.config_path, *user.run.side_inputs])]
    one_stdin(*inputs)
    check_outputs([(output, kind)] if output else [], inputs, user.run.force)


def _write_corpus(output: str, blocks: Iterable[bytes], user: UserOptions) -> Iterator[list[str]]:
    """Write text, and return no lines. A result cannot be told from a user's corpus, so earlier text is kept."""
    with open_target(output if user.run.force else KeepOld(output)) as stream:
        stream.writelines(blocks)
    return iter(())
