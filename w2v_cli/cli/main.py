"""The `w2v` command: its subcommands, and how errors and signals become messages and exit statuses."""

import contextlib
import gc
import io
import itertools
import os
import signal
import sys
import traceback
from typing import Any, NoReturn

import click

from w2v_cli import __version__
from w2v_cli.cli import console, evaluate, inspecting, preparing, queries, training
from w2v_cli.errors import W2VError, reader_left
from w2v_cli.files.machine import usable_cpus
from w2v_cli.training.repeatable.launch import is_later_rank

_SECTIONS = {
    "Train": [training.train, training.tune, training.presets],
    "Ask": [queries.similar, queries.analogy, queries.similarity, queries.predict, queries.recommend, preparing.embed],
    "Judge": [evaluate.evaluate, inspecting.compare, inspecting.info, inspecting.cluster, inspecting.plot],
    "Prepare and export": [preparing.vocab, preparing.phrases, preparing.walks, preparing.convert],
}
FAILED = 2
_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_BROKEN_PIPE = 141  # A shell reports this status for a program that SIGPIPE ended.


class _Terminated(KeyboardInterrupt):
    """SIGTERM or SIGHUP, which are handled as Ctrl-C is. Its argument is the signal."""


class _Commands(click.Group):
    """The top-level group, which lists the commands in sections and turns every error into a message and a status."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(str(command.name), command.get_short_help_str(90)) for command in commands])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except (click.ClickException, click.exceptions.Exit):
            raise
        except KeyboardInterrupt as interrupt:
            ctx.exit(128 + (interrupt.args[0] if isinstance(interrupt, _Terminated) else signal.SIGINT))
        except W2VError as error:
            console.say(f"error: {error}")
        except MemoryError:
            console.say("error: out of memory; use fewer words or dimensions, or raise the memory limit")
        except OSError as error:
            if reader_left(error):
                ctx.exit(_BROKEN_PIPE)
            console.say(f"error: cannot use {error.filename or 'standard input or output'}: {error.strerror or error}")
        except Exception:  # This is a fault in w2v, which must not exit with the 1 of an unknown word.
            console.say(traceback.format_exc())
        raise click.exceptions.Exit(FAILED)


@click.group("w2v", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, message="w2v %(version)s")
def cli() -> None:
    """Train word2vec embeddings fast, and put them to use.

    \b
    Example:
      w2v train corpus.txt
      w2v eval analogies
      w2v similar model.npz king

    A file named - is standard input or output. The exit status is 1 if a word was not found, and 2 for any
    other failure.
    """
    console.show_messages()


for _command in itertools.chain(*_SECTIONS.values()):
    cli.add_command(_command)


def _terminate(number: int, _: object) -> NoReturn:
    # These may come more than once; only Ctrl-C abandons the save.
    for ending in _ENDINGS:
        signal.signal(ending, signal.SIG_IGN)
    raise _Terminated(number)


def _prepare_streams() -> None:
    """Make the standard streams UTF-8. A closed one gets a stand-in, or the next file opened would take its place."""
    if sys.stdin is None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 0)  # Reading it still fails.
        sys.stdin = open(0)  # noqa: SIM115
    if sys.stderr is None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        sys.stderr = open(2, "w")  # noqa: SIM115
    if sys.stdout is None:
        console.say("error: standard output is closed; redirect it to /dev/null instead")
        os._exit(FAILED)
    for stream, errors in ((sys.stdout, "replace"), (sys.stderr, "backslashreplace")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=errors, newline="\n")


def _takes_words(arguments: list[str]) -> bool:
    """Whether a command takes words. On Windows, click expands `*`, `~` and `%NAME%`, which suits only paths."""
    command = cli.commands.get("".join(arguments[:1]))
    return command is not None and any(parameter.name == "words" for parameter in command.params)


def main() -> NoReturn:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # Shells start background jobs with it ignored.
    for ending in _ENDINGS:
        if signal.getsignal(ending) != signal.SIG_IGN:  # It is ignored under nohup.
            signal.signal(ending, _terminate)
    _prepare_streams()
    if "--mpi" in sys.argv and is_later_rank():  # Only the first rank reports anything, even a mistyped flag.
        sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    # BLAS counts the host's cores, and not a container's quota. It reads this when NumPy is first imported.
    os.environ.setdefault("OMP_NUM_THREADS", str(usable_cpus()))
    gc.set_threshold(100_000)  # Importing Numba would otherwise set off many fruitless collections.
    status: Any = 0
    try:
        cli(prog_name="w2v", windows_expand_args=not _takes_words(sys.argv[1:]))
    except SystemExit as stop:
        status = stop.code
    with contextlib.suppress(OSError):
        sys.stderr.flush()
        sys.stdout.flush()
    if "mpi4py.MPI" in sys.modules:
        sys.exit(status)  # MPICH signs off from mpiexec only at a normal exit.
    # Everything is closed by now, and a normal exit would wait for a compiler or a reader that Ctrl-C left running.
    os._exit(status or 0)
