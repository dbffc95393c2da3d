"""Options that were given and will have no effect."""

import logging

from w2v_cli.config.settings import RunSettings, Settings, flag
from w2v_cli.config.user_options import UserOptions

log = logging.getLogger(__name__)


def warn_of_idle_options(given: UserOptions, settings: Settings, run: RunSettings, text_files: bool) -> None:
    """A config's option is passed over in silence where a flag of the user's own is what idles it."""
    traits, objective = settings.traits, f"with --objective {settings.objective}"
    # The options, whether they are idle, the options that make them so, and how to say it.
    rules = [
        (
            "negative noise noise_power noise_file",
            not traits.sampled,
            "objective",
            f"{objective}, which draws no noise",
        ),
        ("noise_power", settings.noise != "unigram", "noise noise_file", "unless the noise is unigram"),
        ("window", settings.window_mode == "line", "window_mode", "with --window-mode line"),
        (
            "self_noise",
            not settings.effective_self_noise and settings.self_noise > 0,
            "objective architecture",
            "except in nce's skip-gram",
        ),
        ("partner_power", not settings.partners, "", "without --partners"),
        ("buckets", not settings.ngram_lengths, "subwords", "without --subwords"),
        ("keep_inside", settings.tokenize == "whitespace", "tokenize", "with --tokenize whitespace, which keeps all"),
        ("walks walk_length p q directed header", not run.graph, "", "without --graph"),
        ("tokenize keep_inside count_memory", run.graph, "", "with --graph, whose names are taken whole"),
        ("parts", not settings.repeatable, "repeatable", "without --repeatable"),
        ("inertia", not run.update, "", "without --update"),
        ("checkpoint_every", not run.checkpoint, "", "without --checkpoint"),
        ("format", not run.output, "", "without an output"),
        ("score_column eval_kind keep_case", not run.eval, "", "without --eval"),
        ("encoding encoding_errors", not text_files, "", "on a corpus that is already in memory"),
    ]
    warned = set()
    for names, idle, causes, reason in rules:
        asked = (
            given.flags
            if any(cause in given.flags for cause in causes.split()) or names.startswith("walks")
            else {**given.configured, **given.flags}
        )
        # An option that a model overruled has had its warning.
        asked = {name: value for name, value in asked.items() if getattr(settings, name, value) == value}
        if idle and (found := [name for name in names.split() if name in asked and name not in warned]):
            warned.update(found)
            log.warning(f"{' and '.join(map(flag, found))} {'has' if len(found) == 1 else 'have'} no effect {reason}")
