"""Prints diagnostics and notes, in colour on a terminal, and turns an error into its message and exit status."""

from __future__ import annotations

import errno
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from typing import TextIO

from bayescli.api.listener import Listener
from bayescli.errors import BayesError, Diagnostic, InputError, LimitError, printable


class Printer(Listener):
    """Puts what a call has to say on standard error, with a progress bar if that is a terminal."""

    def __init__(self, shows_progress: bool = True) -> None:
        self._shows_progress = shows_progress

    def note(self, text: str, warning: bool = False) -> None:
        note(text)

    def problems(self, diagnostics: Iterable[Diagnostic]) -> None:
        print_diagnostics(diagnostics)

    def progress(self, label: str, total: float | None) -> AbstractContextManager[Callable[[float], None]]:
        if not self._shows_progress or not sys.stderr.isatty():
            return super().progress(label, total)
        from bayescli.cli.progress import progress_bar

        return progress_bar(label, total)


PRINTER = Printer()


def print_diagnostics(diagnostics: Iterable[Diagnostic], stream: TextIO | None = None) -> None:
    """On standard error, unless they are a command's result and so have a stream."""
    text = "\n".join(_format_diagnostic(diagnostic, stream or sys.stderr) + "\n" for diagnostic in diagnostics)
    if stream is None:
        _tell(text)
    else:
        stream.write(text)
        stream.flush()


def note(text: str) -> None:
    """Tells the user something that is not part of the result."""
    _tell(printable(text) + "\n")


def _tell(text: str) -> None:
    """That nobody reads the messages must neither stop the work nor change its status."""
    with suppress(OSError):
        sys.stderr.write(text)
        sys.stderr.flush()


def _format_diagnostic(diagnostic: Diagnostic, stream: TextIO) -> str:
    from bayescli.render.terminal import Screen, wants_colour

    if not wants_colour(stream):
        return str(diagnostic)
    styled, alarm = Screen(colour=True).styled, "bold red" if diagnostic.severity == "error" else "bold yellow"
    first, *rest = str(diagnostic).split("\n")
    location, label, message = first.partition(f"{diagnostic.severity}[{diagnostic.code}]")
    lines = [styled(location, "bold") + styled(label, alarm) + styled(message, "bold")]
    for line in rest:
        if line.startswith("  help:"):
            lines.append(styled(line[:7], "bold cyan") + line[7:])
        else:
            gutter, bar, text = line.partition("|")
            lines.append(styled(gutter + bar, "dim") + (styled(text, alarm) if re.fullmatch(r" +\^+", text) else text))
    return "\n".join(lines)


def attempt(action: Callable[[], int]) -> int:
    """The exit status of an action, with a message if it fails. An interrupt or a closed pipe is the caller's."""
    try:
        status = action()
        sys.stdout.flush()
        return status
    except BayesError as error:
        return report(error)
    except OSError as error:
        closed_on_windows = sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename
        if isinstance(error, BrokenPipeError) or closed_on_windows:
            raise BrokenPipeError from None
        failed = f"use {error.filename}" if error.filename else "write the output"
        remedy = "check the path, its permissions and the free space"
        return report(InputError("file", f"cannot {failed}: {error.strerror or error}", remedy))
    except MemoryError:
        return report(LimitError("memory", "the machine ran out of memory", "set a lower --memory, or fewer --jobs"))


def report(error: BayesError) -> int:
    with suppress(OSError):
        sys.stdout.flush()
    print_diagnostics(error.diagnostics)
    return error.status
