"""The program's entry: runs a command line, and turns every way of ending into a message and an exit status."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress

from bayescli.cli.command import COMMANDS, Words, find_command
from bayescli.cli.messages import attempt, note

_CUT_SHORT = 141  # what a shell reports for any program that is stopped by a closed pipe


def run(arguments: Sequence[str]) -> int:
    """Runs one command line and returns its exit status."""
    name = arguments[0] if arguments else ""
    # A closed pipe does no harm to a command that only prints. But work that was cut short has reached no verdict.
    only_prints = name == "help" or (name in COMMANDS and not find_command(name).gives_verdict)
    status = 0 if only_prints else _CUT_SHORT

    def dispatch() -> int:
        nonlocal status
        if (words := plain_words(arguments)) is not None:
            status = find_command(name).run(words)
        else:
            from bayescli.cli.parsing import parse_and_run

            status = parse_and_run(arguments)
        return status

    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *location: note(f"warning: {message}")
            return attempt(dispatch)
    except KeyboardInterrupt:
        return 130
    except (BrokenPipeError, SystemExit):  # click turns a closed pipe into an exit of its own
        return status


def plain_words(arguments: Sequence[str]) -> Words | None:
    """The words of a plainly written command line, sorted without importing click. None leaves it to click."""
    if not arguments or arguments[0] not in COMMANDS:
        return None
    parameters = find_command(arguments[0]).parameters.values()
    options = {flag: parameter for parameter in parameters for flag in parameter.flags}
    waiting = [parameter for parameter in parameters if not parameter.flags]
    words: dict[str, list[str]] = {}
    rest = iter(arguments[1:])
    for word in rest:
        if word in options and options[word].is_flag:
            words[options[word].name] = []
            continue
        if word in options:
            parameter, text = options[word], next(rest, None)
        elif waiting and (word == "-" or not word.startswith("-")):
            parameter, text = waiting[0] if waiting[0].multiple else waiting.pop(0), word
        else:
            return None
        if text is None or (parameter.choices and text not in parameter.choices):
            return None
        words.setdefault(parameter.name, []).append(text)
    return words if all(parameter.name in words for parameter in parameters if parameter.required) else None


def main() -> None:
    # Our own threads run the slices and chunks; more inside each would only fight over the cores.
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ.setdefault(variable, "1")
    # pyarrow's own allocator reserves gigabytes of address space, which a process under `ulimit -v` does not have.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Once glibc has freed a block this large, it reuses smaller ones instead of mapping fresh pages for every array.
    bytes(2**24)
    # Of streams that the caller closed, input is empty, results fail to be written, and messages are dropped.
    sys.stdin = sys.stdin or os.fdopen(os.open(os.devnull, os.O_RDONLY))
    sys.stdout = sys.stdout or os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    sys.stderr = sys.stderr or os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    for stream in (sys.stdin, sys.stdout):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    status = run(sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    # Everything is written, and taking the interpreter down in good order would cost as much as a small query.
    os._exit(status)
