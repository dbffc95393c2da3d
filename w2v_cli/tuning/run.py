"""One search, from options to a config file."""

import json
import logging
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from w2v_cli.config.extras import require_extra
from w2v_cli.config.options import quantity
from w2v_cli.config.settings import OPTIONS
from w2v_cli.config.user_options import UserOptions, write_config
from w2v_cli.evaluation.items import ItemTest
from w2v_cli.formats.kinds import Kind, check_outputs
from w2v_cli.progress import Watcher

if TYPE_CHECKING:
    from w2v_cli.tuning.search import Search

log = logging.getLogger(__name__)


def tune(
    source: Iterable[Any], user: UserOptions, budget: str, output: str | None, item_test: ItemTest, watch: Watcher
) -> dict[str, Any]:
    """Search for `budget`, and write the best settings to any `output`, even if the search is interrupted."""
    seconds = quantity("duration", OPTIONS["checkpoint_every"].checked("--budget", budget))
    require_extra("tune", "tuning")
    from w2v_cli.tuning.search import Search

    search = Search(source, user, seconds, item_test)
    inputs = (*search.paths, *user.run.side_inputs, user.config_path)
    check_outputs([(output, Kind.CONFIG)] if output else [], filter(None, inputs), user.run.force)
    try:
        search.run(watch)
    except KeyboardInterrupt:
        if (result := _conclude(search, output)) and not output:
            log.warning(f"the best options so far are {json.dumps(result['options'], ensure_ascii=False)}")
        raise
    return _conclude(search, output)


def _conclude(search: "Search", output: str | None) -> dict[str, Any]:
    if result := search.result():
        log.log(logging.INFO if search.improved else logging.WARNING, search.verdict())
        if output:
            write_config(output, result["options"], f"From w2v tune: {search.verdict()}.")
    return result or {}
