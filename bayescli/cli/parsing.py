"""The commands as click sees them: it sorts the words of a command line, checks usage and writes the help."""

from __future__ import annotations

import inspect
import os
from collections.abc import Sequence
from typing import Any

import click
from click.shell_completion import CompletionItem

from bayescli import __version__
from bayescli.cli.command import COMMANDS, JOBS, Parameter, Words, find_command
from bayescli.errors import InputError, suggest


class _ExamplesFirst(click.Command):
    """Its help is a summary, a paragraph that starts `Examples:` and is kept as written, and then any more."""

    def format_help_text(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for paragraph in inspect.cleandoc(self.help or "").split("\n\n"):
            formatter.write_paragraph()
            if paragraph.startswith("Examples:"):
                formatter.write(paragraph + "\n")
            else:
                formatter.write_text(paragraph)


class Subcommand(_ExamplesFirst):
    """The click command for one of `COMMANDS`."""

    def __init__(self, name: str) -> None:
        self.command = find_command(name)
        parameters = list(map(_click_parameter, self.command.parameters.values()))
        super().__init__(name, params=parameters, help=self.command.function.__doc__)

    def invoke(self, ctx: click.Context) -> int:
        return self.command.run(words_of(ctx))


def words_of(ctx: click.Context) -> Words:
    """click gives None or False for what is absent, True for a flag, and otherwise a text or a tuple of them."""
    given = {name: (value,) if isinstance(value, str) else value for name, value in ctx.params.items()}
    return {name: () if words is True else words for name, words in given.items() if words}


def _click_parameter(parameter: Parameter) -> click.Parameter:
    names = parameter.spelling.split()
    settings: dict[str, Any] = {"metavar": parameter.metavar, "required": parameter.required}
    if parameter.choices:
        settings["type"] = click.Choice(parameter.choices, case_sensitive=False)
    elif parameter.file in ("input", "output"):
        settings["type"] = click.Path(allow_dash=True, readable=False)  # whoever opens it words the errors
    if kind := parameter.completes:
        # This only tells the `completion` package what kind of text is being typed.
        settings["shell_complete"] = lambda ctx, _, typed: [CompletionItem(typed, kind, context=ctx)]
    if not parameter.flags:
        return click.Argument(names, nargs=-1 if parameter.multiple else 1, **settings)
    if parameter.is_flag:
        return click.Option(names, is_flag=True, help=parameter.help)
    # Of two values for an option that takes one, click would keep the last and say nothing.
    return click.Option([*parameter.flags, parameter.name], multiple=True, help=parameter.help, **settings)


class _Group(_ExamplesFirst, click.Group):
    """Imports only the command that is run."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args[:1] == ["help"]:
            args = [*(word for word in args[1:2] if word != "help"), "--help"]
        return super().parse_args(ctx, args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for job, names in JOBS.values():
            with formatter.section(job):
                formatter.write_dl([(name.ljust(width), Subcommand(name).get_short_help_str(100)) for name in names])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in COMMANDS:
            return Subcommand(cmd_name)
        if ctx.resilient_parsing:
            return None
        remedy = suggest(cmd_name, COMMANDS, "commands")
        if os.path.isfile(cmd_name):
            remedy = f'a command comes before the file, as in `bayes query {cmd_name} "P(A | B)"`'
        raise InputError("usage", f"there is no command `{cmd_name}`", remedy)


@click.group(
    "bayes",
    cls=_Group,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    invoke_without_command=True,
)
@click.version_option(__version__, message="bayes %(version)s")
@click.pass_context
def bayes(ctx: click.Context) -> None:
    """Exact answers to probability questions, from Bayesian-network files.

    Examples:
      bayes example home > home.yaml
      bayes query home.yaml "P(~B | ~D)"
      bayes marginals home.yaml -e H
      bayes validate home.yaml

    `bayes help COMMAND` gives a command's own examples and options.
    """
    if not ctx.invoked_subcommand:
        click.echo(ctx.get_help())


def parse_and_run(arguments: Sequence[str]) -> int:
    try:
        return bayes.main(arguments, "bayes", standalone_mode=False) or 0
    except click.UsageError as error:
        raise _usage_error(error) from None
    except click.Abort:
        raise KeyboardInterrupt from None


def _usage_error(error: click.UsageError) -> InputError:
    """click's complaint in the form of our own."""
    message, ctx = error.format_message(), error.ctx
    examples = ((ctx and ctx.command.help) or "").partition("Examples:")[2].strip()
    remedy = f"try it like `{examples.splitlines()[0]}`; " if examples else ""
    help_command = f"{ctx.command_path if ctx else 'bayes COMMAND'} --help"
    return InputError("usage", message[:1].lower() + message[1:].removesuffix("."), f"{remedy}see `{help_command}`")
