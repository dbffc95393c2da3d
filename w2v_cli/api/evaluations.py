"""The evaluations in the forms that users give them: as files, or as data in memory.

Each returns the fields that its command prints with --json.
"""

import dataclasses
import logging
import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from w2v_cli.api.arguments import as_names, as_rows, as_source, one_of, refuse_unused, take_rules, whole
from w2v_cli.api.tables import TableOutput
from w2v_cli.config.options import Option
from w2v_cli.config.settings import RunSettings, in_sections
from w2v_cli.corpus.graphs.edges import Edges
from w2v_cli.corpus.inputs import open_corpus, open_graph
from w2v_cli.corpus.source import History, TextCorpus
from w2v_cli.errors import W2VError, excerpt
from w2v_cli.evaluation import analogies, builtin, items, labels, links, pairs
from w2v_cli.evaluation.kinds import warn_if_unscored
from w2v_cli.model.model import Model
from w2v_cli.model.tokens import Tokenizer
from w2v_cli.query.recommending import Recommender
from w2v_cli.tabular import benchmarks, names
from w2v_cli.tabular.numerals import is_number
from w2v_cli.tabular.options import TableOptions, refuse_separator
from w2v_cli.tabular.reader import Lines, open_lines

log = logging.getLogger(__name__)
SMALL_TABLE = set(in_sections("Layout"))
CORPUS = {*in_sections("Layout", "Rows", "Corpus"), "temp_dir"}
EDGES = {*in_sections("Layout", "Rows", "Edges"), "temp_dir"}
_MANY_REPEATS = 0.05  # There is a warning if a larger share of the hidden items are also among the given ones.


def _require_only(run: RunSettings, usable: set[str]) -> None:
    if usable is not CORPUS:
        refuse_separator(run)
    defaults = vars(RunSettings())
    refuse_unused({name for name, value in vars(run).items() if value != defaults[name]} - usable)


def _read(
    given: Any, options: TableOptions, from_file: Callable[[Lines], Any], from_rows: Callable[[Any], Any]
) -> tuple[str, Any]:
    """Return a name for messages, and the data in a file or in rows."""
    if not isinstance(given, str | os.PathLike):
        return "the test", from_rows(given)
    with open_lines(os.fspath(given), options) as lines:
        return lines.name, from_file(lines)


def score_analogies(
    model: Model, questions: Any, restrict: int, method: str, keep_case: bool, against: Model | None, run: RunSettings
) -> dict[str, Any]:
    _require_only(run, SMALL_TABLE)
    name, sections = "the built-in questions", builtin.builtin_sections(model.words)
    if questions is not None:
        name, sections = _read(questions, TableOptions.of(run), benchmarks.read_questions, _questions_in_memory)
    result = analogies.score_analogies(model, sections, restrict, method, keep_case, intervals=True, against=against)
    return _announced(name, "analogies", result) | ({"note": builtin.NOTICE} if questions is None else {})


def _questions_in_memory(rows: Any) -> benchmarks.Sections:
    return {"all": list(map(as_names, as_rows(rows, 4, "four words")))}


def score_pairs(
    model: Model, rated: Any, restrict: int, keep_case: bool, against: Model | None, run: RunSettings
) -> dict[str, Any]:
    _require_only(run, SMALL_TABLE | {"score_column"})
    name, table = _read(
        rated, TableOptions.of(run), lambda f: benchmarks.read_pairs(f, run.score_column), _pairs_in_memory
    )
    result = pairs.score_pairs(model, table, restrict, keep_case, intervals=True, against=against)
    return _announced(name, "pairs", result)


def _pairs_in_memory(rated: Any) -> benchmarks.Pairs:
    rating = Option("float", None, "")
    return [
        (str(one), str(other), rating.checked("a score", float(score) if is_number(str(score)) else score))
        for one, other, score in as_rows(rated, 3, "(word, word, score)")
    ]


def _announced(name: str, kind: str, result: dict[str, Any]) -> dict[str, Any]:
    """Say whether a result has no score or rests on guessed vectors, and return it."""
    warn_if_unscored(name, kind, result)
    if guessed := result.get("guessed"):
        log.info(f"{guessed:,} of the {kind} of {name} have an unseen word, whose vector is built from its subwords")
    return result


def read_labels(labelled: Any, run: RunSettings) -> tuple[str, benchmarks.Labels]:
    """Return a name for messages, and the labels in a file, in (node, label) rows or in a mapping."""
    _require_only(run, SMALL_TABLE | {"label_column", "force"})
    return _read(labelled, TableOptions.of(run), lambda f: names.read_labels(f, run.label_column), _labels_in_memory)


def _labels_in_memory(rows: Any) -> benchmarks.Labels:
    table: benchmarks.Labels = {}
    for node, own in _keyed_rows(rows, "(node, label)"):
        table.setdefault(node, []).extend(as_names(own))
    return table


def _keyed_rows(given: Any, shape: str) -> list[tuple[str, Any]]:
    is_mapping = hasattr(given, "items") and not hasattr(given, "columns")
    return [(str(key), value) for key, value in as_rows(given.items() if is_mapping else given, 2, shape)]


def score_labels(
    model: Model,
    labelled: Any,
    splits: int,
    share: float,
    fixed_split: Any,
    output: TableOutput | None,
    run: RunSettings,
) -> dict[str, Any]:
    """Score the labels, and write the predictions for the test nodes of the first split to any `output`."""
    name, table = read_labels(labelled, run)
    split = None
    if fixed_split is not None:
        layout = TableOptions(encoding=run.encoding, has_flags=False)
        _, split = _read(fixed_split, layout, names.read_split, lambda rows: dict(_keyed_rows(rows, "(node, part)")))
        if not split or not {"train", "val", "test"}.issuperset(split.values()):
            raise W2VError("a fixed split must mark nodes as train, val or test")
    scores, predictions = labels.score_labels(model, table, name, splits, share, split)
    if unlabelled := [node for node in split or () if node not in table]:
        log.warning(
            f"left out {len(unlabelled):,} of the nodes of the fixed split, such as {excerpt(unlabelled[0])}, since "
            f"they are not in {name}; check that both write the nodes alike"
        )
    if missing := [node for node in table if node not in model]:
        log.warning(f"{len(missing):,} of the nodes of {name}, such as {excerpt(missing[0])}, have no vector")
    if output:
        output.write(("node", "label"), [[(node, label) for node, own in predictions.items() for label in own]])
    return scores


def read_known(model: Model, known: Any, run: RunSettings) -> Edges:
    _require_only(run, EDGES)
    edges = open_graph(as_source(known), run).edges(model.settings)
    # The ids may already have the prefixes that --bipartite gave them in training.
    prefixes = np.array([name[: name.find(":") + 1] for name in edges.names], object)
    first, second = (set(prefixes[np.unique(side)]) for side in edges.ends.T)
    has_kinds = len(first) == len(second) == 1 and first != second and "" not in first | second
    return dataclasses.replace(edges, bipartite=True) if has_kinds and run.bipartite is None else edges


def score_links(model: Model, held_out: Any, known: Any, run: RunSettings) -> dict[str, Any]:
    graph = read_known(model, known, run)
    source = open_graph(as_source(held_out), run)
    hidden = links.links_of(source.edges(model.settings))
    result = links.score_links(model, hidden, graph)
    links.add_recall(result, model, hidden, graph)
    if not warn_if_unscored(source.name, "links", result) and (skipped := result["total"] - result["answered"]):
        log.warning(f"skipped {skipped:,} of the {result['total']:,} edges of {source.name}, for a node with no vector")
    if result["also_known"]:
        log.info(f"left out {result['also_known']:,} of the edges of {source.name}, which are in --known too")
    return result


def item_test(n: int, hide: str | None, options: Any) -> items.ItemTest:
    """Check the arguments of an evaluation of items, and remove its rules from the `options`."""
    return items.ItemTest(whole("n", n), hide and one_of("hide", hide, "random", "last"), take_rules(options))


def score_items(
    recommender: Recommender, held_out: Any, test: items.ItemTest, baselines: Any, start: str | None, run: RunSettings
) -> dict[str, Any]:
    """Score on the events from time `start` on if that is given, and otherwise on one hidden item of each line."""
    _require_only(run, CORPUS)
    model = recommender.vectors
    corpus = open_corpus(as_source(held_out), run)
    training = None if baselines is None else open_corpus(as_source(baselines), run).lines(model.tokenizer)
    if start is not None:
        if run.order is None or test.hide or run.gap:
            raise W2VError("--from needs --item, --group and --order, and goes with neither --hide nor --gap")
        histories = list(read_histories(corpus, model.tokenizer, start))
        items.require_other_counts(corpus.name, model, ([*each.past, *each.future] for each in histories))
        return items.score_future(recommender, corpus.name, histories, test, training) | {"from": start}
    warn_if_unordered(model, run)
    lines = list(corpus.lines(model.tokenizer))
    items.require_other_counts(corpus.name, model, lines)
    result = _announced(corpus.name, "items", items.score_items(recommender, corpus.name, lines, test, training))
    if result["repeats_left_out"] > _MANY_REPEATS * result["answered"]:
        log.warning(
            f"{result['repeats_left_out']:,} hidden items are also among the given ones, which are never recommended, "
            "so they count as misses; see --repeats and --last"
        )
    return result


def read_histories(corpus: TextCorpus, tokenizer: Tokenizer, split_at: str | None = None) -> Iterator[History]:
    """Yield each user's events from a table, with their items folded as the model's were."""
    from w2v_cli.corpus.tables.events import EventCorpus

    assert isinstance(corpus, EventCorpus)
    for user, *lists in corpus.histories(split_at):
        yield History(user, *(list(map(tokenizer.fold, own)) for own in lists))


def warn_if_unordered(model: Model, run: RunSettings) -> None:
    if model.has_outputs and model.ordered and run.item is not None and run.order is None:
        log.warning(
            "the model was trained on sequences, and without --order each user's last row is taken as the latest; "
            "pass --order unless the rows are in order of time"
        )
