"""`w2v vocab`."""

from typing import Any

import click

from w2v_cli.cli import console, options


@click.command()
@options.corpus_argument
@options.text_output
@click.option(
    "--config", type=options.FILE, metavar="NAME|FILE", help="Take the reading options from this preset or config."
)
@options.setting_flags("min_count", "max_vocab", "vocab", *options.LAYOUT, *options.READING, "temp_dir")
def vocab(corpus: tuple[str, ...], output: str, config: str | None, **flags: Any) -> None:
    """Count a corpus's words.

    Prints word and count, separated by a tab, in the order that a model would have them.

    \b
    Example:
      w2v vocab corpus.txt --min-count 10 | head
    """
    from w2v_cli.config.user_options import UserOptions
    from w2v_cli.corpus.inputs import open_corpus
    from w2v_cli.files.sources import one_stdin
    from w2v_cli.files.targets import check_targets, open_target
    from w2v_cli.training.reading import count_words

    given = UserOptions.of(flags, config)
    settings, run = given.settings, given.run
    text = open_corpus(corpus, run)
    inputs = [path for path in (*text.paths, given.config_path, run.vocab) if path]
    one_stdin(*inputs)
    check_targets([output], inputs)
    with console.watching(run.quiet) as watch:
        vocabulary = count_words(text, settings, run, watch)
    with open_target(output) as stream:
        rows = zip(vocabulary.words, vocabulary.counts.tolist(), strict=True)
        stream.writelines(f"{word}\t{count}\n".encode() for word, count in rows)
