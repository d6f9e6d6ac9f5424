"""The keyboard side of the shell: editing, history and Tab."""

import os
from collections.abc import Iterator
from contextlib import suppress

import click
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.filters import has_completions
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import create_output
from prompt_toolkit.shortcuts import CompleteStyle

from bayescli.cli.completion import names
from bayescli.cli.completion.names import Suggestion
from bayescli.cli.completion.shells import suggestions
from bayescli.cli.messages import note
from bayescli.cli.shell.interpreter import OTHERS, OWN, run_line, with_network
from bayescli.cli.shell.state import ShellState
from bayescli.cli.shell.words import command_and_rest, unquoted, words
from bayescli.errors import Source, printable
from bayescli.language.words import format_name

_SHOWN_EVIDENCE = 32  # characters, in the prompt


def converse(state: ShellState) -> None:
    completer = _Completer(state)
    session: PromptSession[str] = PromptSession(
        history=_history(),
        completer=completer,
        key_bindings=_keys(completer),
        complete_while_typing=False,
        complete_style=CompleteStyle.MULTI_COLUMN,
        reserve_space_for_menu=6,
        output=create_output(always_prefer_tty=True),
    )
    note(f"{state.path} has {len(state.network.variables):,} variables. Type a query, or `help`. Ctrl-D leaves.")
    while True:
        lines = []
        try:
            lines = session.prompt([("bold", _prompt(state))]).splitlines()  # a paste may have several
            if any(run_line(state, Source(line)) is None for line in lines):
                return
        except KeyboardInterrupt:
            if lines:
                note(" Stopped.")
        except EOFError:
            return


def _keys(completer: Completer) -> KeyBindings:
    keys = KeyBindings()

    @keys.add("tab", filter=~has_completions)
    def finish_or_list(event: KeyPressEvent) -> None:
        """Left alone, prompt_toolkit only previews a lone match that differs in case, and the next Tab undoes it."""
        buffer = event.current_buffer
        found = list(completer.get_completions(buffer.document, CompleteEvent(completion_requested=True)))
        if len(found) == 1:
            buffer.apply_completion(found[0])
        else:
            buffer.start_completion(insert_common_part=True)

    return keys


def _prompt(state: ShellState) -> str:
    given = state.given if len(state.given) <= _SHOWN_EVIDENCE else f"…{state.given[1 - _SHOWN_EVIDENCE :]}"
    name = os.path.basename(state.path).partition(".")[0] + ("*" if state.settings else "")
    return printable(f"{name} | {given}> " if given else f"{name}> ")


def _history() -> History:
    """Evidence may be about a person, so only its owner can read the file."""
    path = os.path.join(click.get_app_dir("bayes"), "history")
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
    except OSError as error:
        note(f"The history will not be kept: cannot write {path}: {error.strerror}.")
        return InMemoryHistory()
    return _History(path)


class _History(FileHistory):
    def store_string(self, string: str) -> None:
        with suppress(OSError):  # a full disk is no reason to stop
            super().store_string(string)


class _Completer(Completer):
    def __init__(self, state: ShellState) -> None:
        self._state = state

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        for text, replaces, description, final in complete(self._state, document.text_before_cursor):
            yield Completion(f"{text} " if final else text, -replaces, text, printable(description))


def complete(state: ShellState, line: str) -> list[Suggestion]:
    """What may follow the start of a line."""
    name, rest = command_and_rest(line)
    if not rest and not line.endswith(" "):
        found = names.matching(name, ((command, "") for command in (*OWN, *OTHERS)))
        return [command._replace(final=True) for command in found] or names.for_query(state.network, line)
    if name in ("observe", "do"):
        return names.for_event(state.network, rest)
    if name in OWN:
        begun = rest.rpartition(",")[2].lstrip()
        if name == "set":
            return names.for_setting(state.network, begun)
        choices = {"retract": map(format_name, state.retractable()), "help": OTHERS}.get(name, [])
        return names.matching(begun, ((choice, "") for choice in choices))
    if name not in OTHERS:
        name, rest = "query", line.lstrip()
    *arguments, typed = words(name, rest)
    arguments = list(map(unquoted, arguments))
    arguments = arguments if name == "diff" else with_network(name, state.path, arguments)
    # A quote at the start of a whole query is the shell's, and not that of a name.
    typed = typed[1:] if typed[:1] in ("'", '"') and "(" in typed else typed
    found_or_path = suggestions([name, *arguments], typed, state.network)
    return names.for_path(typed) if found_or_path is None else found_or_path
