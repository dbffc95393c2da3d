"""`w2v walks`."""

from typing import Any

import click

from w2v_cli.cli import console, options
from w2v_cli.config.settings import WALKING


@click.command()
@click.argument("edges", nargs=-1, required=True, type=options.FILE)
@options.text_output
@click.option("--config", type=options.FILE, metavar="NAME|FILE", help="Take these options from a preset or config.")
@options.setting_flags(
    *WALKING, "seed", "separator", "header", "source", "target", "weight", "lowercase", "normalize_text", "encoding",
    "encoding_errors", "threads", "temp_dir", "quiet",
)  # fmt: skip
@click.option("--graph", is_flag=True, hidden=True)  # so that a training command's flags carry over
def walks(edges: tuple[str, ...], output: str, config: str | None, **flags: Any) -> None:
    """Print random walks over a graph.

    They are the walks that `w2v train --graph` learns from, one on each line. EDGES has `node node [weight]` rows.

    \b
    Example:
      w2v walks edges.txt --walks 2 --walk-length 10 --q 0.5
    """
    from w2v_cli.config.user_options import UserOptions
    from w2v_cli.corpus.graphs.printing import walk_text
    from w2v_cli.corpus.graphs.walking import Walks
    from w2v_cli.corpus.inputs import open_graph
    from w2v_cli.files.sources import one_stdin
    from w2v_cli.files.targets import check_targets, open_target

    given = UserOptions.of(flags | {"graph": True}, config)
    graph = open_graph(edges, given.run)
    inputs = [path for path in (*graph.paths, given.config_path) if path]
    one_stdin(*inputs)
    check_targets([output], inputs)
    console.show_messages(given.run.quiet)
    with open_target(output) as stream:
        stream.writelines(walk_text(Walks(graph, given.settings), given.run.separator))
