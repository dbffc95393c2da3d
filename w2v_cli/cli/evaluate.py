"""`w2v eval` and its subcommands."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from w2v_cli.cli import options
from w2v_cli.cli.console import print_json, print_table
from w2v_cli.config.settings import (
    DEFAULT_MODEL,
    DEFAULT_RESTRICT,
    DEFAULT_SPLITS,
    DEFAULT_TRAIN_SHARE,
    flag,
    in_sections,
)
from w2v_cli.errors import W2VError
from w2v_cli.files.sources import open_source

if TYPE_CHECKING:
    from w2v_cli.api.embeddings import Embeddings

_table_layout = options.together(options.setting_flags("delimiter", "header"), options.text_encoding)
_word_test = options.together(
    options.count("--restrict", DEFAULT_RESTRICT, "Use only the N most frequent words; 0 means all.", low=0),
    click.option("--keep-case", is_flag=True, help="Match words exactly, so that Apple is not apple."),
    options.file("--against", "Compare with this model, on what both know, and give the difference's 95% interval."),
    _table_layout,
    options.model_reading,
)
_corpus_reading = options.setting_flags(*in_sections("Corpus", "Layout", "Rows"), "temp_dir")


@click.group("eval")
def evaluate() -> None:
    """Score a model on analogies, word pairs, text, items, labels or links.

    \b
    Example:
      w2v eval analogies model.npz questions-words.txt
    """


@evaluate.command()
@click.argument("model", type=options.FILE, required=False)
@click.argument("questions", type=options.FILE, required=False)
@options.method
@options.as_json
@_word_test
def analogies(model: str | None, questions: str | None, as_json: bool, **flags: Any) -> None:
    """Score accuracy on analogy questions, as gensim counts it, with a 95% interval.

    MODEL defaults to model.npz. QUESTIONS has `a b c d` lines, or BATS's `word answer/answer` lines, under any
    `: section` lines. It defaults to a small model-labelled English or Chinese set whose score is not comparable with
    published ones. With one file of questions and no model, model.npz is scored.

    \b
    Example:
      w2v eval analogies
      w2v eval analogies vectors.bin questions-words.txt --restrict 30000
    """
    from w2v_cli.tabular.benchmarks import opens_with_section

    if model and not questions and os.path.isfile(model):
        with open_source(model) as source:
            if opens_with_section(source.head.decode(flags["encoding"], "replace")):
                model, questions = None, model
    if not model and not os.path.exists(DEFAULT_MODEL):
        raise W2VError(f"there is no {DEFAULT_MODEL} here; run `w2v train CORPUS` first, or name a model")
    result = _load_with_other(model or DEFAULT_MODEL, flags).eval_analogies(questions, **flags)
    rows = [("section", "accuracy", "correct", "answered", "total", "95% interval")]
    for row in [*result["sections"], result | {"name": "total"}]:
        accuracy = f"{row['accuracy']:.2%}" if row["answered"] else "-"
        rows.append((row["name"], accuracy, row["correct"], row["answered"], row["total"], _range(row, ".2%")))
    cut = f"the {result['restrict']:,} most frequent words" if result["restrict"] else "none"
    coverage = result["answered"] / result["total"]
    note = f"Cut-off: {cut} ({result['words']:,} used). Coverage: {coverage:.1%} of the questions."
    _report(result, as_json, rows, note, _difference(result, "questions", ".2%"), result.get("note"))


@options.model_command(group=evaluate)
@options.files_argument("pairs")
@options.setting_flags("score_column")
@_word_test
def similarity(model: str, pairs: Sequence[str], as_json: bool, **flags: Any) -> None:
    """Correlate cosines with people's ratings of word pairs.

    Each file has `word word score` lines, separated by tabs, commas, semicolons or spaces, with or without a
    header row or further columns. Pairs with an unknown word are skipped. The interval is that of Spearman's rho.

    \b
    Example:
      w2v eval similarity model.npz wordsim353.tsv simlex999.txt
    """
    vectors = _load_with_other(model, flags)
    results: list[dict[str, Any]] = [{"file": path} | vectors.eval_similarity(path, **flags) for path in pairs]
    rows = []
    for result in results:
        if as_json:
            print_json(result)
        correlations = ("-" if result[name] is None else f"{result[name]:.4f}" for name in ("spearman", "pearson"))
        counts = f"{result['coverage']:.1%}", result["answered"], result["total"]
        rows.append((result["file"], *correlations, *counts, _range(result, ".4f")))
    if not as_json:
        print_table([("file", "spearman", "pearson", "coverage", "answered", "total", "95% interval"), *rows])
        if flags["against"] is not None:
            print("", *(_difference(result, f"pairs of {result['file']}", ".4f") for result in results), sep="\n")


def _load_with_other(model: str, flags: dict[str, Any]) -> "Embeddings":
    """Open the model, and replace the flag --against with its model, read in the same way."""
    if flags["against"] is not None:
        flags["against"] = options.load(flags["against"], dict(flags))
    return options.load(model, flags)


def _range(scores: dict[str, Any], style: str) -> str:
    return " to ".join(format(bound, style) for bound in scores["interval"] or ()) or "-"


def _difference(result: dict[str, Any], noun: str, style: str) -> str | None:
    if not (paired := result.get("against")):
        return None
    start = f"On the {paired['answered']:,} {noun} that both models know"
    if paired["difference"] is None:
        return f"{start}, there is no score to compare."
    return (
        f"{start}: {paired['score']:{style}} against {paired['other_score']:{style}}, a difference of "
        f"{paired['difference']:+{style}} (95% interval {_range(paired, '+' + style)})."
    )


@options.model_command(group=evaluate)
@options.files_argument("text")
@options.count("--positions", 10_000, "Score the windows of at most this many randomly chosen tokens.")
@_corpus_reading
def likelihood(model: str, text: Sequence[str], as_json: bool, **flags: Any) -> None:
    """Give the cross-entropy and perplexity of held-out text.

    TEXT is tokenised, subsampled and windowed as the corpus was, from a fixed seed, so models that share a
    vocabulary and those settings are scored on the same pairs. Probabilities are normalised over the whole
    vocabulary; log Z is what that took off, and is near 0 for a self-normalised model. MODEL must be a whole model.

    \b
    Example:
      w2v eval likelihood model.npz held-out.txt
    """
    result = options.load(model, flags, "eval likelihood").eval_likelihood(text, **flags)
    rows = [("model", "cross-entropy (nats)", "perplexity")]
    for name, prefix in ((result["objective"], ""), ("unigram baseline", "unigram_")):
        rows.append((name, f"{result[prefix + 'cross_entropy']:.4f}", f"{result[prefix + 'perplexity']:,.1f}"))
    log_z = "log Z: mean {log_z_mean:.3f}, standard deviation {log_z_std:.3f}".format(**result)
    sizes = "{pairs:,} pairs at {positions:,} positions, seed {seed}, {vocabulary:,} words".format(**result)
    used = (f"{flag(name)} {result[name]}" for name in ("architecture", "window", "window_mode", "context", "sample"))
    _report(result, as_json, rows, log_z, sizes, " ".join(used))


@options.model_command(options.model_encoding, group=evaluate)
@options.files_argument("held_out")
@options.value("--from start", "text", None, "Score the events from this value of --order on.", metavar="TIME")
@options.item_test
@options.value("--baselines", "paths", None, "Also score counting co-occurrences in this training data; repeatable.")
@_corpus_reading
def items(model: str, held_out: Sequence[str], as_json: bool, **flags: Any) -> None:
    """Score recommendations, beside popularity and counting.

    With --from, HELD_OUT is the whole table of events, and the model was trained on those before that time. Otherwise
    HELD_OUT has baskets or sessions that the model was not trained on, and one item of each is hidden.

    \b
    Example:
      w2v eval items model.npz ratings.csv --item movie --group user --order time --from 2024-06-01
      w2v eval items model.npz next-month.txt --baselines train.txt
    """
    result = options.load(model, flags).eval_items(held_out, **flags)
    if "from" in result:
        heading = ["method", f"recall at {result['n']}", "NDCG", "users with a hit"]
        cells = ["{recall:.2%} ± {standard_error:.2%}", "{ndcg:.4f}", "{hit_rate:.2%}"]
        note = "Asked for {answered:,} users with {future_items:,} items from {from} on, of which the model knows "
        note += "{coverage:.1%}."
    else:
        heading = ["method", f"hit rate at {result['n']}", "MRR", "NDCG", "catalogue"]
        cells = ["{hit_rate:.2%} ± {standard_error:.2%}", "{mrr:.4f}", "{ndcg:.4f}", "{catalogue_share:.1%}"]
        note = "Hid the last item" if result["hide"] == "last" else "Hid a random item"
        note += " of {total:,} lines and answered {answered:,} ({coverage:.1%}). The others count as misses."
    _report(result, as_json, [heading, *_method_rows(result, cells)], note.format(**result) + " ± is a standard error.")


@options.model_command(options.model_reading, group=evaluate)
@click.argument("path", type=options.FILE, metavar="LABELS")
@options.count("--splits", DEFAULT_SPLITS, "How many random splits to average over.", high=1000)
@options.value("--train-share", "float", DEFAULT_TRAIN_SHARE, "The share of the nodes that a random split fits on.")
@options.file("--fixed-split", "Use this split of `node train|val|test` rows, and no random ones.")
@options.file("--predictions -o", "Write the labels that the test nodes were given to this file.")
@options.setting_flags("force", "label_column")
@_table_layout
def labels(model: str, path: str, as_json: bool, **flags: Any) -> None:
    """Score how well the vectors predict labels.

    LABELS has `node label` rows, and a node may have several. A logistic regression for each label is fitted on some
    nodes, and each other node is given as many labels as it really has. Needs the `labels` extra.

    \b
    Example:
      w2v eval labels model.npz labels.txt
      w2v eval labels model.npz labels.txt --fixed-split split.txt --predictions predicted.csv
    """
    result = options.load(model, flags).eval_labels(path, **flags)
    note = "{answered:,} nodes and {labels:,} labels, fitted on {train_share:.0%}"
    if flags["fixed_split"]:
        heading = ["method", "accuracy", "micro_f1", "macro_f1"]
        cells = ["{accuracy:.4f}", "{micro_f1:.4f}", "{macro_f1:.4f}"]
        note += " and tested on {tested:,}."
    else:
        heading = ["method", "micro_f1", "macro_f1"]
        cells = ["{micro_f1:.4f} ± {micro_f1_std:.4f}", "{macro_f1:.4f} ± {macro_f1_std:.4f}"]
        note += ". ± is the standard deviation over {splits} splits."
    _report(result, as_json, [heading, *_method_rows(result, cells)], note.format(**result))


@options.model_command(options.model_reading, group=evaluate)
@options.files_argument("held_out")
@options.value("--known", "paths", None, "The edges that the model was trained on; repeatable.", required=True)
@options.setting_flags(*in_sections("Edges", "Rows"), "temp_dir")
@_table_layout
def links(model: str, held_out: Sequence[str], as_json: bool, **flags: Any) -> None:
    """Score link prediction, beside Adamic-Adar or popularity.

    HELD_OUT is an edge list that was kept out of training. The AUC is the chance that one of its edges has a higher
    cosine than a random pair of nodes with no edge. The recall is the mean share of a node's held-out neighbours that
    are among the first 10 of `w2v recommend --known`. Edges that are also known are left out.

    \b
    Example:
      w2v eval links model.npz held-out-edges.txt --known edges.txt
    """
    result = options.load(model, flags).eval_links(held_out, **flags)
    note = (
        "Scored {answered:,} of {total:,} edges against {non_edges:,} non-edges, and ranked for {ranked_nodes:,} nodes."
    )
    rows = _method_rows(result, ["{auc:.4f}", "{recall:.4f}"])
    _report(result, as_json, [["method", "auc", "recall@10"], *rows], note.format(**result))


def _method_rows(result: dict[str, Any], cells: Sequence[str]) -> list[list[str]]:
    """Return a row of scores for the model, and then for each baseline. `cells` are format strings."""
    shown = cells if result["answered"] else ["-"] * len(cells)
    methods = {"model": result, **result["baselines"]}
    return [[name, *(cell.format(**scores) for cell in shown)] for name, scores in methods.items()]


def _report(result: dict[str, Any], as_json: bool, rows: Sequence[Sequence[Any]], *notes: str | None) -> None:
    if as_json:
        print_json(result)
    else:
        print_table(rows)
        print("", *filter(None, notes), sep="\n")
