"""Warnings about options that the user set and that will have no effect on the run."""

import logging
from typing import NamedTuple

from w2v_cli.config.settings import WALKING, RunSettings, Settings, flag
from w2v_cli.config.user_options import UserOptions

log = logging.getLogger(__name__)


class _Rule(NamedTuple):
    """A condition under which some options have no effect."""

    options: tuple[str, ...]
    holds: bool
    reason: str  # It completes "... has no effect".
    # These options bring the condition about. A user who gives one as a flag has overridden the config on purpose, so
    # the config's unused options get no warning.
    causes: tuple[str, ...] = ()
    flags_only: bool = False  # If this is set, a config's options never get the warning.


def _rules(settings: Settings, run: RunSettings, reads_files: bool) -> list[_Rule]:
    return [
        _Rule(
            ("negative", "noise", "noise_power", "noise_file"),
            not settings.traits.sampled,
            f"with --objective {settings.objective}, which draws no noise",
            causes=("objective",),
        ),
        _Rule(
            ("noise_power",),
            settings.noise != "unigram",
            "unless the noise is unigram",
            causes=("noise", "noise_file"),
        ),
        _Rule(("window",), settings.window_mode == "line", "with --window-mode line", causes=("window_mode",)),
        _Rule(
            ("self_noise",),
            settings.self_noise > 0 and not settings.effective_self_noise,
            "except in nce's skip-gram",
            causes=("objective", "architecture"),
        ),
        _Rule(
            ("context_decay",),
            settings.context_decay < 1 and not settings.models_history,
            "without --architecture cbow and --context forward",
        ),
        _Rule(("partner_power",), not settings.partners, "without --partners"),
        _Rule(("buckets",), not settings.ngram_lengths, "without --subwords", causes=("subwords",)),
        _Rule(
            ("keep_inside",),
            settings.tokenize == "whitespace",
            "with --tokenize whitespace, which keeps all",
            causes=("tokenize",),
        ),
        _Rule((*WALKING, "bipartite", "adjacency"), not run.graph, "without --graph", flags_only=True),
        _Rule(
            ("header", "delimiter"),
            not run.graph and not run.reads_table and not run.eval,
            "without --column, --item or --graph",
            flags_only=True,
        ),
        _Rule(("time_format",), run.order is None and not run.where, "without --order or --where"),
        _Rule(("tokenize", "keep_inside", "count_memory"), run.graph, "with --graph, whose names are taken whole"),
        _Rule(("parts",), not settings.repeatable, "without --repeatable", causes=("repeatable",)),
        _Rule(("inertia",), not run.update, "without --update"),
        _Rule(("checkpoint_every",), not run.checkpoint, "without --checkpoint"),
        _Rule(("format",), not run.output, "without an output"),
        _Rule(("score_column", "label_column", "eval_kind", "keep_case"), not run.eval, "without --eval"),
        _Rule(("encoding", "encoding_errors"), not reads_files, "on a corpus that is already in memory"),
    ]


def warn_of_unused_options(user: UserOptions, settings: Settings, run: RunSettings, reads_files: bool) -> None:
    """Warn once about each option that was set and has no effect under the run's final settings."""
    warned: set[str] = set()
    for rule in _rules(settings, run, reads_files):
        if not rule.holds:
            continue
        asked = dict(user.flags)
        if not rule.flags_only and not any(cause in user.flags for cause in rule.causes):
            asked = {**user.configured, **asked}
        unused = []
        for name in rule.options:
            if name in asked and name not in warned:
                # An option that a model file overruled has had a warning already.
                overruled = getattr(settings, name, asked[name]) != asked[name]
                if not overruled:
                    unused.append(name)
        if unused:
            warned.update(unused)
            verb = "has" if len(unused) == 1 else "have"
            log.warning(f"{' and '.join(map(flag, unused))} {verb} no effect {rule.reason}")
