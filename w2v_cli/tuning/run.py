"""One search, from options to a config file."""

import logging
from collections.abc import Iterable
from typing import Any

from w2v_cli.config.extras import require_extra
from w2v_cli.config.options import quantity
from w2v_cli.config.settings import OPTIONS
from w2v_cli.evaluation.benchmarks import Asking
from w2v_cli.files.targets import check_targets
from w2v_cli.formats.config import Given, write_config
from w2v_cli.progress import Watcher

log = logging.getLogger(__name__)


def tune(
    source: Iterable[Any], given: Given, budget: str, output: str | None, asking: Asking, watch: Watcher
) -> dict[str, Any]:
    """The best so far is written even if the search is interrupted."""
    seconds = quantity("duration", OPTIONS["checkpoint_every"].checked("--budget", budget))
    require_extra("tune", "tuning")
    from w2v_cli.tuning.search import Search

    search, run = Search(source, given, seconds, asking), given.run
    inputs = (*search.paths, *run.eval, given.config_path, run.vocab, run.noise_file, run.init)
    check_targets([output] if output else [], filter(None, inputs))
    try:
        search.run(watch)
    finally:
        if search.count:
            log.log(logging.INFO if search.result()["improved"] else logging.WARNING, search.verdict())
            if output:
                write_config(output, search.result()["options"], f"From w2v tune: {search.verdict()}.")
    return search.result()
