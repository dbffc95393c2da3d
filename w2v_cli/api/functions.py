"""The functions of the Python interface. Those that read a corpus import the kernels only when they are called."""

import contextlib
import dataclasses
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Unpack

from w2v_cli.api import arguments
from w2v_cli.api.arguments import Path, as_source, as_user_options, listing_options, refusing_gensim, whole
from w2v_cli.api.display import showing
from w2v_cli.api.embeddings import Embeddings
from w2v_cli.api.keywords import Options
from w2v_cli.config.presets import PRESETS
from w2v_cli.config.settings import DEFAULT_MODEL, DEFAULT_OUTPUTS, DEFAULT_RECOMMENDATIONS, OPTIONS
from w2v_cli.config.user_options import UserOptions, read_config
from w2v_cli.errors import W2VError
from w2v_cli.files.sources import ZIP_MAGIC, one_stdin, open_source
from w2v_cli.files.targets import KeepOld, open_target
from w2v_cli.formats import loading
from w2v_cli.formats.kinds import Kind, check_outputs, native_kind
from w2v_cli.formats.outputs import Output
from w2v_cli.model.vocabulary import Vocabulary
from w2v_cli.progress import Watcher
from w2v_cli.query.comparing import Alignment

if TYPE_CHECKING:
    from w2v_cli.corpus.graphs.walking import Walks
    from w2v_cli.corpus.source import Source
    from w2v_cli.training.run import Result

log = logging.getLogger(__name__)


# Opening and converting models.


@refusing_gensim
def load(path: Path, limit: int | None = None, encoding: str = "utf-8", *, mapped: bool = False) -> Embeddings:
    """Open a model or any vector file. With `limit`, only the vectors of the first words are kept.

    With `mapped`, a native model opens at once and is read as it is used, so its file must not be written over.
    A fastText model is always opened so.
    """
    limit = None if limit is None else whole("limit", limit)
    content = loading.load(os.fspath(path), limit, OPTIONS["encoding"].checked("encoding", encoding), mapped)
    if limit is not None:
        content = dataclasses.replace(content.word_vectors().first(limit), file=content.file, origin=content.origin)
    return Embeddings(content)


def load_for(purpose: str, path: str) -> Embeddings:
    """Open a whole model, and refuse a file of vectors alone without reading it all."""
    return Embeddings(loading.load_model(path, purpose))


def load_recommender(path: str, limit: int | None, encoding: str) -> Embeddings:
    """Open a model to recommend with, and warn if the file holds only word vectors."""
    content = loading.load(path, limit, encoding)
    if content.has_outputs and limit:
        raise W2VError(f"--limit cannot cut {path}, whose probabilities sum over every item; `recommend` takes --only")
    if not content.has_outputs:
        log.warning(
            f"{path} holds vectors alone, so items are ranked by cosine; the probabilities of the whole model that "
            "`w2v train -o model.npz` writes recommend far better"
        )
    return Embeddings(content).first(limit)


def describe(path: str, limit: int | None, encoding: str) -> dict[str, Any]:
    """Return `Embeddings.info` for a file, of which only the first `limit` words count."""
    return loading.describe(loading.load(path, limit, encoding), limit)


def eval_analogies(
    first: str | None, second: str | None, limit: int | None, model_encoding: str, **options: Any
) -> dict[str, Any]:
    """Score a model on questions, given either, both or neither. A lone file is recognised by its first line."""
    from w2v_cli.tabular.benchmarks import opens_with_section
    from w2v_cli.tabular.options import TableOptions
    from w2v_cli.tabular.reader import Lines

    one_stdin(first, second)
    with contextlib.ExitStack() as stack:
        questions: Any = second
        if first and not second:
            source = stack.enter_context(open_source(first))
            if not opens_with_section(source.head.decode(options["encoding"], "replace")):
                return Embeddings(loading.read(source, limit, model_encoding)).first(limit).eval_analogies(**options)
            reading = {name: value for name, value in options.items() if name in OPTIONS}
            questions = Lines.of(source, TableOptions.of(arguments.table_options(reading)))
        if not second and not os.path.exists(DEFAULT_MODEL):
            raise W2VError(f"there is no {DEFAULT_MODEL} here; run `w2v train CORPUS` first, or name a model")
        model = load(first if first and second else DEFAULT_MODEL, limit, model_encoding, mapped=True)
        return model.eval_analogies(questions, **options)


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
    """Write a model or a vector file in another format, as `w2v convert` does."""
    inputs = arguments.paths_among(model, align)
    target = Output.named(os.fspath(output), format, arguments.one_of("dtype", dtype, "float32", "float16"))
    check_outputs(target.targets(None), inputs, force)  # What an .npz will hold depends on the model.
    one_stdin(*inputs)
    content = original = loading.load(inputs[0], limit, encoding)
    if vectors not in (None, "input"):
        content.require_outputs(f"--vectors {vectors}", inputs[0])
    if vectors or center or normalize or limit:
        content = content.word_vectors(vectors).first(limit)
        if original.has_outputs and target.format in ("model", "fasttext"):
            log.warning(
                f"{target.path} gets word vectors alone, so it cannot give probabilities to `predict` or `recommend`, "
                "nor be updated; --limit, --vectors, --center and --normalize each drop the rest of the model"
            )
    # Centring and rotating take documents out of their model's space.
    content = dataclasses.replace(content, origin="" if center or align else original.origin)
    check_outputs(target.targets(native_kind(content)), inputs, force)
    if center:
        content = content.centered()
    if normalize:
        content = dataclasses.replace(content.normalized(), origin=content.origin)
    if align:
        content = Alignment(loading.load(inputs[1], None, encoding), content, f"{align} and {model}").aligned()
    if not keep_rare:
        settings = dataclasses.replace(content.settings, keep_rare=False)
        content = dataclasses.replace(content, settings=settings, rare=Vocabulary.ranked([]))
    target.write(content)
    target.warn_of_lost_tokenizer(content)


# Training.


@listing_options
def train(
    corpus: Any = None, *, config: Path | None = None, progress: Watcher | bool = False, **options: Unpack[Options]
) -> Embeddings:
    """Train on a path, several paths, token lists, which are read once, or a pandas, Polars or Arrow table.

    With graph=True it may also be (node, node[, weight]) tuples. `config` is a preset's name or a file. `progress` is
    True for a bar, or a function that is told how far the run has come. The options are the flags of `w2v train`,
    with _ for -. Nothing is written unless `output` is given. With mpi=True, all ranks but the first exit at the end.
    """
    user = training_options(options, config)
    models = [path for path in user.run.output if Output.named(path, user.run.format).format == "model"]
    if user.run.mpi and not models:
        raise W2VError("with mpi=True no rank holds the model, so it needs an .npz as its output")
    result = run_training(corpus, user, progress)
    if result is None:
        raise SystemExit(0)
    return Embeddings(loading.load(models[0]) if user.run.mpi else result.model, result.report)


def training_options(options: Any, config: Path | None, default_output: bool = False) -> UserOptions:
    """Check the options of a run. With `default_output`, a run that names no output gets the usual one."""
    try:
        user = as_user_options(options, config)
    except W2VError as error:
        if options.get("mpi"):
            from w2v_cli.training.repeatable.launch import fail_together

            fail_together(error)
            raise SystemExit(0) from None
        raise
    if default_output and not user.run.output:
        # A regular job must find its model where it left it.
        output = (user.run.create and user.run.update) or KeepOld(DEFAULT_OUTPUTS[user.run.format or "model"])
        return dataclasses.replace(user, flags={**user.flags, "output": (output,)})
    return user


def run_training(corpus: Any, user: UserOptions, progress: Watcher | bool) -> "Result | None":
    """Train with options that have been checked. If several processes share the run, only the first gets a result."""
    from w2v_cli.training import run

    with showing(progress) as watch:
        return run.train(as_source(corpus), user, watch)


@listing_options
def tune(
    corpus: Any,
    *,
    budget: str | float = "5m",
    config: Path | None = None,
    n: int = DEFAULT_RECOMMENDATIONS,
    hide: str | None = None,
    last: int | None = None,
    repeats: bool = False,
    decay: float | None = None,
    progress: Watcher | bool = False,
    **options: Unpack[Options],
) -> dict[str, Any]:
    """Search for settings against the files of `eval`, as `w2v tune` does. An `output` gets the config.

    The result has the scores at the `start` and of the `best`, and the `options` to pass to `train`.
    """
    from w2v_cli.tuning import run

    outputs = OPTIONS["output"].checked("output", options.pop("output", None) or ())
    budget = budget if isinstance(budget, str) else f"{budget}s"
    test = arguments.as_item_test(n, hide, last, repeats, decay)
    with showing(progress) as watch:
        return run.tune(
            as_source(corpus), as_user_options(options, config), budget, next(iter(outputs), None), test, watch
        )


def presets() -> dict[str, dict[str, Any]]:
    """Return the options of each preset that `config` takes by name."""
    return {name: read_config(str(path)) for name, path in PRESETS.items()}


# Preparing a corpus. Each function returns its result, and has a twin that writes it to a file.


def vocab(
    corpus: Any, *, config: Path | None = None, progress: Watcher | bool = False, **options: Unpack[Options]
) -> dict[str, int]:
    """Return the words that `train` would keep with the same options, and their counts. A model gives its own."""
    return dict(_counted_words(corpus, as_user_options(options, config, writes=False), progress, None))


def write_vocab(corpus: Any, output: str, config: Path | None, progress: Watcher | bool, **options: Any) -> None:
    rows = _counted_words(corpus, as_user_options(options, config), progress, output)
    with open_target(output) as stream:
        stream.writelines(f"{word}\t{count}\n".encode() for word, count in rows)


def _counted_words(
    corpus: Any, user: UserOptions, progress: Watcher | bool, output: str | None
) -> Iterable[tuple[str, int]]:
    from w2v_cli.corpus.inputs import open_input

    source = open_input(as_source(corpus), user.run)
    _check_files(source, user, output, Kind.COUNTS)
    if len(source.paths) == 1 and os.path.isfile(source.paths[0]) and _is_native(source.paths[0]):
        return _model_words(source.paths[0], user)
    from w2v_cli.training.reading import count_words

    with showing(progress) as watch:
        vocabulary = count_words(source, user.settings, user.run, watch)
    return zip(vocabulary.words, vocabulary.counts.tolist(), strict=True)


def _is_native(path: str) -> bool:
    with open_source(path) as source:
        return source.head.startswith(ZIP_MAGIC)


def _model_words(path: str, user: UserOptions) -> list[tuple[str, int]]:
    """Return a model's words, within any --min-count and --max-vocab. Vectors alone have no counts, so theirs are 0."""
    model = loading.load(path)
    counts = model.vocabulary.counts.tolist() if model.has_outputs else [0] * len(model)
    least = user.options.get("min_count", 0) if model.has_outputs else 0
    rows = [(word, count) for word, count in zip(model.words, counts, strict=True) if count >= least]
    return rows[: user.settings.max_vocab]


def phrases(
    corpus: Any,
    *,
    scoring: str = "mikolov",
    threshold: float | None = None,
    progress: Watcher | bool = False,
    **options: Unpack[Options],
) -> Iterator[list[str]]:
    """Yield each line's tokens, with collocations joined by _, as `w2v phrases` writes them."""
    blocks = _joined_text(corpus, as_user_options(options, None, writes=False), scoring, threshold, progress, None)

    def lines() -> Iterator[list[str]]:
        rest = b""
        for block in blocks:
            *whole_lines, rest = (rest + block).split(b"\n")
            yield from (line.decode().split() for line in whole_lines)

    return lines()


def write_phrases(
    corpus: Any, output: str, scoring: str, threshold: float | None, progress: Watcher | bool, **options: Any
) -> None:
    user = as_user_options(options, None)
    _write_corpus(output, _joined_text(corpus, user, scoring, threshold, progress, output), user)


def _joined_text(
    corpus: Any, user: UserOptions, scoring: str, threshold: float | None, progress: Watcher | bool, output: str | None
) -> Iterator[bytes]:
    from w2v_cli.corpus.inputs import open_corpus
    from w2v_cli.corpus.phrases import with_phrases

    text = open_corpus(as_source(corpus), user.run)
    _check_files(text, user, output, Kind.TEXT)

    def blocks() -> Iterator[bytes]:
        with showing(progress) as watch:
            for block in with_phrases(text, user.settings, user.run, scoring, threshold, watch):
                yield block.tobytes()

    return blocks()


def walks(
    edges: Path | Iterable[Any] | Any, *, config: Path | None = None, **options: Unpack[Options]
) -> Iterator[list[str]]:
    """Yield the random walks that `train(edges, graph=True)` learns from, with the same options."""
    return _walks(edges, as_user_options({**options, "graph": True}, config, writes=False), None).as_lists()


def write_walks(edges: Sequence[str], output: str, config: Path | None, **options: Any) -> None:
    user = as_user_options({**options, "graph": True}, config)
    _write_corpus(output, _walks(edges, user, output).as_text(user.run.separator), user)


def _walks(edges: Any, user: UserOptions, output: str | None) -> "Walks":
    from w2v_cli.corpus.inputs import open_graph

    graph = open_graph(as_source(edges), user.run)
    _check_files(graph, user, output, Kind.TEXT)
    return graph.walks(user.settings)


def _write_corpus(output: str, blocks: Iterable[bytes], user: UserOptions) -> None:
    """Write text. An earlier result cannot be told from the user's own corpus, so any other text there is kept."""
    with open_target(output if user.run.force else KeepOld(output)) as stream:
        stream.writelines(blocks)


def _check_files(source: "Source", user: UserOptions, output: str | None, kind: Kind) -> None:
    inputs = [*source.paths, *filter(None, [user.config_path, user.run.vocab])]
    one_stdin(*inputs)
    check_outputs([(output, kind)] if output else [], inputs, user.run.force)
