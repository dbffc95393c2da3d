"""`w2v vocab`."""

from typing import Any

import click

from w2v_cli.cli import console, options
from w2v_cli.settings import Settings


@click.command()
@options.corpus_argument
@options.text_output
@click.option("--config", type=options.FILE, metavar="FILE", help="Take the reading options from this training config.")
@options.setting_flags("min_count", "max_vocab", "vocab", *options.READING)
def vocab(corpus: tuple[str, ...], output: str, config: str | None, **flags: Any) -> None:
    """Count a corpus's words.

    Prints word and count, separated by a tab, in the order that a model would have them.

    \b
    Example:
      w2v vocab corpus.txt --min-count 10 | head
    """
    from w2v_cli.corpus.counting import count_corpus
    from w2v_cli.corpus.inputs import open_corpus
    from w2v_cli.corpus.selection import choose_words
    from w2v_cli.formats.config import given_options
    from w2v_cli.formats.tables import read_word_list
    from w2v_cli.sources import one_stdin
    from w2v_cli.targets import check_targets, open_target
    from w2v_cli.tokens import Tokenizer

    settings = Settings(**given_options(flags, config))
    text = open_corpus(corpus, settings)
    inputs = [path for path in (*text.paths, config, settings.vocab) if path]
    one_stdin(*inputs)
    check_targets([output], inputs)
    allowed = read_word_list(settings.vocab, Tokenizer.of(settings)) if settings.vocab else None
    with console.watching(settings.quiet) as watch:
        census = count_corpus(text, settings, None, watch)
    vocabulary = census.tally.vocabulary(choose_words(census, settings, allowed))
    with open_target(output) as stream:
        rows = zip(vocabulary.words, vocabulary.counts.tolist(), strict=True)
        stream.writelines(f"{word}\t{count}\n".encode() for word, count in rows)
