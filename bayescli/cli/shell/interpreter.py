"""Carries out a line: one of the shell's own commands, or any other by the code that the command line runs."""

import os
import re
import sys
from collections.abc import Iterable
from functools import partial

import click

from bayescli.cli import options
from bayescli.cli.command import COMMANDS, find_command
from bayescli.cli.messages import attempt, note, report
from bayescli.cli.parsing import Subcommand, bayes, words_of
from bayescli.cli.shared import Shared, evidence_source
from bayescli.cli.shell.state import ShellState
from bayescli.cli.shell.words import command_and_rest, unquoted, words
from bayescli.errors import BayesError, Diagnostic, InputError, Source, printable, suggest
from bayescli.model.names import Names

# What follows each of the shell's own commands, and what it does.
OWN = {
    "observe": ("EVIDENCE", "Add evidence: what may follow the bar, or @FILE."),
    "do": ("X=x", "Add an intervention."),
    "set": ("NAME=VALUE", "Override a parameter."),
    "retract": ("[NAMES]", "Take back what was observed or set for these names, or everything."),
    "evidence": ("", "Show what is observed and set."),
    "help": ("[COMMAND]", "List the commands, or explain one."),
    "quit": ("", "Leave, as Ctrl-D does."),
}
_ALIASES = {"exit": "quit", "?": "help", "reset": "retract"}
OTHERS = [name for name in COMMANDS if name not in ("shell", "completion")]


def run_script(state: ShellState, lines: Iterable[str]) -> int:
    highest = 0
    for number, line in enumerate(lines, 1):
        source = Source(line.rstrip().removeprefix("\N{BYTE ORDER MARK}"), "<stdin>", number)
        if (status := run_line(state, source)) is None:
            break
        highest = max(highest, status)
    return highest


def run_line(state: ShellState, line: Source) -> int | None:
    """The exit status, or None to leave."""
    name, rest = command_and_rest(line.text.strip())
    name = _ALIASES.get(name, name)
    if name == "quit":
        return None
    if not name and (not rest or rest.startswith("#")):
        return 0
    return attempt(partial(_run, state, line, name, rest))


def _run(state: ShellState, line: Source, name: str, rest: str) -> int:
    try:
        if name in OWN:
            return _run_own(state, name, rest)
        if name in OTHERS:
            return _run_other(state, name, rest)
        _check_that_it_is_a_query(state, name, line.text.strip())
        return _run_other(state, "query", line.text.strip())
    except BayesError as error:
        if line.name:
            error.diagnostics = [_placed(diagnostic, line) for diagnostic in error.diagnostics]
        raise
    except (OSError, MemoryError):
        raise
    except Exception as error:  # a fault of ours must not cost the user the evidence and the loaded model
        return report(BayesError("internal", f"{type(error).__name__}: {error}", "try it another way, and report it"))


def _run_own(state: ShellState, name: str, rest: str) -> int:
    if name == "help":
        return _run_other(state, rest, "--help") if rest in OTHERS else _help()
    if not rest and OWN[name][0][:1].isalpha():
        raise InputError("usage", f"`{name}` needs more", f"write `{name} {OWN[name][0]}`")
    if name == "observe":
        state.observe(evidence_source(rest))
        if rest.startswith("@"):
            state.files.append(rest[1:])
    elif name == "do":
        state.observe(Source(f"do{rest}" if rest.startswith("(") else f"do({rest})"))
    elif name == "retract":
        state.retract(rest)
    elif name == "set":
        state.set(_read_settings(state, rest))
    shown = [f"given {state.given}" if state.findings else "no evidence"]
    shown += [f"with {parameter}={value}" for parameter, value in state.settings.items()]
    if name == "evidence":
        click.echo(printable(", ".join(shown)))
    elif sys.stdin.isatty():
        note(", ".join(shown))
    return 0


def _read_settings(state: ShellState, text: str) -> dict[str, str]:
    state.refresh()
    network, first = state.network, re.split(r"\s*=", text.lstrip("~"))[0]
    if Names(list(network.parameters)).find(first) is None and network.variables.names.find(first) is not None:
        raise InputError("usage", "`set` is for parameters", f"write `observe {text}`, or `do {text}`")
    try:
        # A comma starts another setting only if a name follows, so that 0,5 is met by the advice on numbers.
        return options.read_settings(re.split(r",(?=[^,]*=)", text))
    except ValueError as error:
        raise InputError("usage", f"`{text}` is not a setting", str(error)) from None


def with_network(name: str, path: str, arguments: list[str]) -> list[str]:
    """A command's arguments as the command line would have them."""
    path = os.path.join(".", path) if path.startswith("-") else path
    if name == "diff":
        return [*arguments, path]
    own = [parameter.name for parameter in find_command(name).parameters.values() if not parameter.flags]
    return [path, *arguments] if own[:1] in (["path"], ["paths"]) else arguments


def _run_other(state: ShellState, name: str, rest: str) -> int:
    if with_network(name, "NET", ["..."])[0] == "NET":  # by habit, people name the file again
        rest = re.sub(rf"\A{re.escape(state.path)}(?:\s+|\Z)", "", rest)
    typed = [os.path.expanduser(w) if w.startswith("~/") else unquoted(w) for w in words(name, rest) if w]
    arguments = with_network(name, state.path, typed)
    try:
        ctx = Subcommand(name).make_context(name, list(arguments), **bayes.context_settings)
    except click.exceptions.Exit as stop:  # after --help
        return stop.exit_code
    except click.UsageError as error:  # its own text would show a command line, with NET
        raise InputError("usage", error.format_message(), f"`help {name}` shows what it takes; leave out NET") from None
    shared = Shared(inputs=state.files) if arguments == typed else _inherited(state, name)
    return find_command(name).run(words_of(ctx), shared)


def _inherited(state: ShellState, name: str) -> Shared:
    """The evidence, the settings and the shell's own options, as far as a command takes them."""
    takes = {key for key, parameter in find_command(name).parameters.items() if "--to" not in parameter.flags}
    if name != "validate":
        state.refresh()
    if "evidence" not in takes and state.findings:
        instead = "; name what is observed with --given" if "given" in takes else ""
        note(f"`{name}` does not use the evidence{instead}.")
    shared = state.shared._replace(settings=state.settings, evidence=state.evidence() if "evidence" in takes else ())
    return Shared(state.files, state.models, **{key: getattr(shared, key) for key in Shared._fields if key in takes})


def _check_that_it_is_a_query(state: ShellState, name: str, line: str) -> None:
    """A line with no `P(` in it, and no parameter, was more likely meant as something else."""
    first = re.match(r"[~!¬]?([^\W\d]\w*)(?!\w|\s*\()", line)
    if not first or first[1].casefold() in map(str.casefold, state.network.parameters):
        return
    if state.network.variables.names.find(first[1]) is not None:
        raise InputError("usage", f"`{line}` is not a query", f"ask `P({line})`, or write `observe {line}`")
    remedy = suggest(name or first[1], [*OWN, *OTHERS], "commands")
    raise InputError("usage", f"there is no command `{name or first[1]}`", remedy)


def _placed(diagnostic: Diagnostic, line: Source) -> Diagnostic:
    """In a script, an error that is not in some other file is shown on its line."""
    if diagnostic.source and diagnostic.source.name:
        return diagnostic
    if diagnostic.source and (start := line.text.rfind(diagnostic.source.text)) >= 0:
        return diagnostic._replace(source=line, start=start + diagnostic.start, end=start + diagnostic.end)
    return diagnostic._replace(source=line, start=0, end=len(line.text))


def _help() -> int:
    formatter = click.HelpFormatter(max_width=100)
    formatter.write_text("Type a query, such as P(A | ~B), or a command. Tab completes, and Ctrl-C stops a command.")
    with formatter.section("The shell's own"):
        formatter.write_dl([(f"{name} {takes}", does) for name, (takes, does) in OWN.items()])
    with formatter.section("As on the command line, without NET; those that take -e use the evidence"):
        formatter.write_dl([(name, Subcommand(name).get_short_help_str(100)) for name in OTHERS])
    click.echo(formatter.getvalue(), nl=False)
    return 0
