"""Finding the options that have no effect under some settings, to warn of them or to leave them out of a listing."""

import dataclasses
import logging

from w2v_cli.config.settings import WALKING, RunSettings, Settings, flag, records
from w2v_cli.config.user_options import UserOptions

log = logging.getLogger(__name__)


def idle_options(settings: Settings, run: RunSettings, reads_files: bool = True) -> dict[str, str]:
    """Return the options that would have no effect, each with a reason that completes "... has no effect"."""
    takes_self_noise = dataclasses.replace(settings, self_noise=1).effective_self_noise
    looks_back = settings.architecture == "cbow" and settings.context == "forward"
    # Each row has some options, whether they apply, and the reason if they do not.
    conditions = [
        ("negative noise noise_power noise_file", settings.traits.sampled, f"with --objective {settings.objective}"),
        ("noise_power", settings.noise == "unigram", "unless the noise is unigram"),
        ("window", settings.ordered and not settings.filters_contexts, f"with --window-mode {settings.window_mode}"),
        ("self_noise", takes_self_noise, "except in nce's skip-gram"),
        ("context_decay", looks_back or settings.filters_contexts, "without CBOW and a forward or exponential window"),
        ("partner_power", settings.partners, "without --partners"),
        ("buckets", settings.ngram_lengths, "without --subwords"),
        ("keep_inside", settings.tokenize != "whitespace", "with --tokenize whitespace, which keeps all"),
        ("fold_dotted_i", settings.lowercase, "without --lowercase"),
        (" ".join([*WALKING, "bipartite", "adjacency"]), run.graph, "without --graph"),
        ("header delimiter", run.graph or run.reads_table or run.eval, "without --column, --item or --graph"),
        ("time_format", run.order is not None or run.where, "without --order or --where"),
        ("tokenize keep_inside count_memory", not run.graph, "with --graph, whose names are taken whole"),
        ("parts", settings.repeatable, "without --repeatable"),
        ("inertia", run.update, "without --update"),
        ("checkpoint_every", run.checkpoint, "without --checkpoint"),
        ("format", run.output, "without an output"),
        ("score_column label_column eval_kind keep_case", run.eval, "without --eval"),
        ("encoding encoding_errors", reads_files, "on a corpus that is already in memory"),
    ]
    return {name: reason for names, applies, reason in reversed(conditions) if not applies for name in names.split()}


def warn_of_unused_options(user: UserOptions, settings: Settings, run: RunSettings, reads_files: bool) -> None:
    """Warn once about each option that was set and has no effect under the run's final settings."""
    idle = idle_options(settings, run, reads_files)
    # A flag that makes one of the config's options idle has overridden the config on purpose.
    idle_in_config = idle_options(*records(user.configured), reads_files)
    flags_by_reason: dict[str, list[str]] = {}
    for name, value in user.options.items():
        is_overruled = getattr(settings, name, value) != value  # By a model file, which has had its own warning.
        if (
            name in idle
            and not is_overruled
            and (name in user.flags or name in user.configured.keys() & idle_in_config)
        ):
            flags_by_reason.setdefault(idle[name], []).append(flag(name))
    for reason, flags in flags_by_reason.items():
        log.warning(f"{' and '.join(flags)} {'has' if len(flags) == 1 else 'have'} no effect {reason}")
