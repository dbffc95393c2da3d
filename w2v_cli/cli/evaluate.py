"""`w2v eval`: analogies, similarity and likelihood. Items and labels have files of their own."""

import json
import logging
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from w2v_cli.cli import options
from w2v_cli.cli.asking import print_table
from w2v_cli.cli.evaluate_items import items
from w2v_cli.cli.evaluate_labels import labels
from w2v_cli.config.settings import DEFAULT_MODEL, checked, flag, records
from w2v_cli.errors import W2VError

if TYPE_CHECKING:
    from w2v_cli.evaluation.analogies import Sections
    from w2v_cli.model.model import Model

log = logging.getLogger(__name__)
_keep_case = click.option("--keep-case", is_flag=True, help="Match words exactly, so that Apple is not apple.")


@click.group("eval")
def evaluate() -> None:
    """Score a model on analogies, word pairs, held-out text or items, or node labels.

    \b
    Example:
      w2v eval analogies model.npz questions-words.txt
    """


@evaluate.command()
@click.argument("model", type=options.FILE, required=False)
@click.argument("questions", type=options.FILE, required=False)
@options.restrict
@_keep_case
@options.method
@options.as_json
@options.model_reading
@options.text_encoding
def analogies(restrict: int, keep_case: bool, method: str, as_json: bool, **inputs: Any) -> None:
    """Accuracy on analogy questions, counted as gensim does.

    MODEL defaults to model.npz. QUESTIONS has `a b c d` lines, or BATS's `word answer/answer` lines, under any
    `: section` lines. It defaults to a small model-labelled English set whose score is not comparable with published
    ones. A lone argument that opens with a section line is QUESTIONS.

    \b
    Example:
      w2v eval analogies
      w2v eval analogies vectors.bin questions-words.txt --restrict 30000
    """
    from w2v_cli.evaluation.analogies import no_answers, score_analogies
    from w2v_cli.evaluation.builtin import NOTICE, builtin_sections

    vectors, sections = _analogy_inputs(**inputs)
    result = score_analogies(vectors, sections or builtin_sections(), restrict, method, keep_case)
    _note_guesses(result, "questions")
    if not result["answered"]:
        log.warning(no_answers(inputs["questions"] or "the test") + "; check the language, or raise --restrict")
    if as_json:
        _print_json(result | ({} if sections else {"note": NOTICE}))
        return
    rows = [
        (
            row["name"],
            f"{row['accuracy']:.2%}" if row["answered"] else "-",
            row["correct"],
            row["answered"],
            row["total"],
        )
        for row in [*result["sections"], result | {"name": "total"}]
    ]
    print_table([("section", "accuracy", "correct", "answered", "total"), *rows])
    cut = f"the {restrict:,} most frequent words" if restrict else "none"
    coverage = result["answered"] / result["total"]
    print(f"\nCut-off: {cut} ({result['words']:,} used). Coverage: {coverage:.1%} of the questions.")
    if not sections:
        print(NOTICE)


def _analogy_inputs(
    model: str | None,
    questions: str | None,
    limit: int | None,
    model_encoding: str,
    encoding: str,
    encoding_errors: str,
) -> tuple["Model", "Sections | None"]:
    from w2v_cli.evaluation.analogies import opens_with_section, parse_questions
    from w2v_cli.files.sources import one_stdin, open_source
    from w2v_cli.formats.loading import read

    one_stdin(model, questions)
    sections = None
    if path := questions or model:
        with open_source(path) as source:
            if not questions and not opens_with_section(source.head.decode(encoding, "replace")):
                return read(source, limit, model_encoding).first(limit), None
            sections = parse_questions(source.name, source.lines(encoding, encoding_errors))
    if not (model and questions):
        model = DEFAULT_MODEL
        if not os.path.exists(model):
            raise W2VError(f"there is no {model} here; run `w2v train CORPUS` first, or name a model")
    return options.load_vectors(model, limit, model_encoding), sections


@evaluate.command()
@options.model_argument
@click.argument("pairs", nargs=-1, required=True, type=options.FILE)
@options.setting_flags("score_column")
@options.restrict
@_keep_case
@options.as_json
@options.model_reading
@options.text_encoding
def similarity(
    model: str,
    pairs: Sequence[str],
    score_column: str | None,
    restrict: int,
    keep_case: bool,
    as_json: bool,
    encoding: str,
    encoding_errors: str,
    **reading: Any,
) -> None:
    """Correlation with rated word pairs, counted as gensim does.

    Each file has `word word score` lines, separated by tabs, commas, semicolons or spaces, with or without a
    header row or further columns. Pairs with an unknown word are skipped.

    \b
    Example:
      w2v eval similarity model.npz wordsim353.tsv simlex999.txt
    """
    from w2v_cli.evaluation.pairs import no_correlation, parse_pairs, score_pairs
    from w2v_cli.files.sources import one_stdin, open_source

    one_stdin(model, *pairs)
    tables = []
    for path in pairs:
        with open_source(path) as source:
            tables.append(parse_pairs(source.name, source.lines(encoding, encoding_errors), score_column))
    vectors = options.load_vectors(model, **reading)
    rows: list[Sequence[Any]] = [("file", "spearman", "pearson", "coverage", "answered", "total")]
    for path, table in zip(pairs, tables, strict=True):
        result: dict[str, Any] = {"file": path} | score_pairs(vectors, table, restrict, keep_case)
        _note_guesses(result, f"pairs of {path}")
        if result["spearman"] is None:
            log.warning(no_correlation(path, result["answered"]))
        if as_json:
            _print_json(result)
        correlations = ("-" if result[name] is None else f"{result[name]:.4f}" for name in ("spearman", "pearson"))
        rows.append((path, *correlations, f"{result['coverage']:.1%}", result["answered"], result["total"]))
    if not as_json:
        print_table(rows)


@evaluate.command()
@options.model_argument
@click.argument("text", nargs=-1, required=True, type=options.FILE)
@click.option(
    "--positions", type=options.COUNT, metavar="N", default=10_000, show_default=True,
    help="Score the windows of at most this many randomly chosen tokens.",
)  # fmt: skip
@options.as_json
@options.corpus_reading
def likelihood(model: str, text: Sequence[str], positions: int, as_json: bool, **flags: Any) -> None:
    """Cross-entropy and perplexity of held-out text.

    TEXT is tokenised, subsampled and windowed as the corpus was, from a fixed seed, so models that share a
    vocabulary and those settings are scored on the same pairs. Probabilities are normalised over the whole
    vocabulary; log Z is what that took off, and is near 0 for a self-normalised model. MODEL must be a native model.

    \b
    Example:
      w2v eval likelihood model.npz held-out.txt
    """
    from w2v_cli.corpus.inputs import open_corpus
    from w2v_cli.evaluation.likelihood import score_likelihood
    from w2v_cli.files.sources import one_stdin
    from w2v_cli.formats.loading import load_model

    one_stdin(model, *text)
    corpus = open_corpus(text, records(checked(flags))[1])
    result = score_likelihood(load_model(model, "eval likelihood"), corpus, positions)
    if as_json:
        _print_json(result)
        return
    rows = [
        (name, f"{result[prefix + 'cross_entropy']:.4f}", f"{result[prefix + 'perplexity']:,.1f}")
        for name, prefix in ((result["objective"], ""), ("unigram baseline", "unigram_"))
    ]
    print_table([("model", "cross-entropy (nats)", "perplexity"), *rows])
    shared = " ".join(
        f"{flag(name)} {result[name]}" for name in ("architecture", "window", "window_mode", "context", "sample")
    )
    print(f"\nlog Z: mean {result['log_z_mean']:.3f}, standard deviation {result['log_z_std']:.3f}")
    print("{pairs:,} pairs at {positions:,} positions, seed {seed}, {vocabulary:,} words".format(**result))
    print(shared)


evaluate.add_command(items)
evaluate.add_command(labels)


def _note_guesses(result: dict[str, Any], what: str) -> None:
    if result["guessed"]:
        log.info(f"{result['guessed']:,} of the {what} have an unseen word, whose vector is built from its subwords")


def _print_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, ensure_ascii=False))
