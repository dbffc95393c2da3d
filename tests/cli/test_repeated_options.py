"""An option that takes one value gets a warning when it is given twice, on every command."""

import click
import pytest
from click.testing import CliRunner
from support import rows, w2v

from w2v_cli.cli.main import cli


def commands(group, path=()):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))
        else:
            yield (*path, name), command


@pytest.mark.parametrize(("path", "command"), list(commands(cli)))
def test_only_options_of_one_value_get_the_warning(path, command):
    arguments, expected = [], []
    for option in command.params:
        if isinstance(option, click.Option):
            spelling = max(option.opts, key=len)
            arguments += [spelling] * 2 if option.is_flag else [option.opts[0], "1", spelling, "2"]
            if not option.is_flag and not option.multiple:
                expected.append(f"warning: {spelling} takes one value and was given 2 times; only the last, 2, is used")
    done = CliRunner().invoke(cli, [*path, *arguments, "--help"])
    assert done.exit_code == 0 and done.stderr.splitlines() == expected


def test_the_last_value_is_used_and_a_word_is_not_an_option(model):
    done = w2v("similar", model, "g0w0", "-n", 5, "-n2")
    assert len(rows(done)) == 2 and "-n takes one value" in done.stderr
    assert "takes one value" not in w2v("similar", model, "-n", 2, "--", "-n", "-n", status=1).stderr
