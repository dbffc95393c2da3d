"""The evaluations of `Embeddings`. Each returns the fields that its command prints with --json."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, Unpack

from w2v_cli.api.arguments import (
    Path,
    as_given,
    as_hide,
    as_names,
    as_rows,
    as_rules,
    as_source,
    refusing_gensim,
    whole,
)
from w2v_cli.api.keywords import Options
from w2v_cli.api.queries import Queries
from w2v_cli.config.options import Option
from w2v_cli.config.settings import DEFAULT_RECOMMENDATIONS, DEFAULT_RESTRICT, DEFAULT_SPLITS, DEFAULT_TRAIN_SHARE
from w2v_cli.evaluation import analogies, builtin, items, labels, likelihood, pairs
from w2v_cli.files.sources import line_batches, open_source
from w2v_cli.tabular.cells import is_number


@refusing_gensim
class Scores(Queries):
    def eval_analogies(
        self, questions: Path | Iterable[Sequence[str]] | None = None, *, restrict: int = DEFAULT_RESTRICT,
        method: str = "add", keep_case: bool = False, encoding: str = "utf-8",
    ) -> dict[str, Any]:  # fmt: skip
        """Accuracy on a file of questions, on (a, b, c, d) tuples, or on the small built-in set."""
        if isinstance(questions, str | os.PathLike):
            with open_source(os.fspath(questions)) as source:
                sections = analogies.parse_questions(source.name, source.lines(encoding))
        elif questions is None:
            sections = builtin.builtin_sections()
        else:
            sections = {"all": list(map(as_names, as_rows(questions, 4, "four words")))}
        result = analogies.score_analogies(self._vectors, sections, whole("restrict", restrict, 0), method, keep_case)
        return result | ({"note": builtin.NOTICE} if questions is None else {})

    def eval_similarity(
        self, rated: Path | Iterable[tuple[str, str, float]], *, restrict: int = DEFAULT_RESTRICT,
        keep_case: bool = False, score_column: str | int | None = None, encoding: str = "utf-8",
    ) -> dict[str, Any]:  # fmt: skip
        """Correlation with a file of rated pairs, or with (word, word, score) tuples."""
        column = None if score_column is None else str(score_column)
        if isinstance(rated, str | os.PathLike):
            with open_source(os.fspath(rated)) as source:
                table = pairs.parse_pairs(source.name, source.lines(encoding), column)
        else:
            rating, rows = Option("float", None, ""), as_rows(rated, 3, "(word, word, score)")
            table = [(str(one), str(other), rating.checked("a score", _number(score))) for one, other, score in rows]
        return pairs.score_pairs(self._vectors, table, whole("restrict", restrict, 0), keep_case)

    def eval_likelihood(self, corpus: Any, *, positions: int = 10_000, **reading: Unpack[Options]) -> dict[str, Any]:
        """The perplexity of held-out text, given in any form that `train` takes."""
        from w2v_cli.corpus.inputs import open_corpus

        text = open_corpus(as_source(corpus), as_given(reading, None).run)
        return likelihood.score_likelihood(self._whole_model("eval_likelihood"), text, whole("positions", positions))

    def eval_items(
        self, held_out: Any, n: int = DEFAULT_RECOMMENDATIONS, *, hide: str | None = None, last: int | None = None,
        repeats: bool = False, decay: float | None = None, baselines: Any = None, **reading: Unpack[Options],
    ) -> dict[str, Any]:  # fmt: skip
        """How often `recommend` finds a hidden item. With the training data as `baselines`, counting is scored too."""
        from w2v_cli.corpus.inputs import open_corpus

        run, rules = as_given(reading, None).run, as_rules(last, repeats, decay)
        corpus = open_corpus(as_source(held_out), run)
        training = None if baselines is None else open_corpus(as_source(baselines), run).lines(self.tokenizer)
        lines = corpus.lines(self.tokenizer)
        return items.score_items(self._recommender, corpus.name, lines, whole("n", n), as_hide(hide), rules, training)

    def eval_labels(
        self, labelled: Any, *, splits: int = DEFAULT_SPLITS,
        train_share: float = DEFAULT_TRAIN_SHARE, separator: str | None = None, header: bool | None = None,
        label_column: str | None = None, encoding: str = "utf-8",
    ) -> dict[str, Any]:  # fmt: skip
        """F1 at predicting labels, from a file, (node, label) rows or a mapping from nodes to a label or several."""
        share = Option("float", None, "", 0.001, 0.999).checked("train_share", train_share)
        if isinstance(labelled, str | os.PathLike):
            with open_source(name := os.fspath(labelled)) as source:
                lines = line_batches(name, source.blocks(encoding))
                table = dict(labels.parse_labels(name, lines, separator, header, label_column))
        else:
            name, table = "the labels", {}
            keyed = hasattr(labelled, "items") and not hasattr(labelled, "columns")
            for node, own in as_rows(labelled.items() if keyed else labelled, 2, "(node, label)"):
                table[str(node)] = [*table.get(str(node), ()), *as_names(own)]
        return labels.score_labels(self._vectors, table, name, whole("splits", splits), share)


def _number(cell: Any) -> Any:
    return float(cell) if is_number(str(cell)) else cell
