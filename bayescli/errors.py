"""Diagnostics, and the errors that carry them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Self

from bayescli.limits import REPORTED_ERRORS
from bayescli.tuples import NamedTuple

_SHOWN_WIDTH = 100
# An option in a message, and its value where one follows.
_FLAG = (
    r"(?<![\w-])(?:-e|--(cluster|decimal|evidence|exact|force|given|ignore|jobs|memory|na|over|prior|rounds|samples"
    r"|ahead|best|by|smooth|order|scenario|sweep"
    r"|bins|forbid|max-parents|require|tiers|experience|fill|folds|log-likelihood"
    r"|seed|set|sheet|target|to|tolerance|top|weight))(?![\w-])"
    r"(?: (\d+|N\b|point|comma|\S+=VALUE(?:,VALUE)?)"
    r"|(?:(?<=weight)|(?<=--by)|(?<=ignore)|(?<=--to)) (?!asks|tells)(\w+))?"
)


class Source:
    """Text that diagnostics point into: a file, or a query, which has no name."""

    def __init__(self, text: str, name: str = "", first_line: int = 1) -> None:
        self.text = text
        self.name = name
        self._last = 0, first_line  # an offset and its line; places are mostly asked for in order

    def locate(self, offset: int) -> tuple[int, int, str]:
        """The line number, the column (from 0) and the text of the line at an offset."""
        text, (last, number) = self.text, self._last
        number += text.count("\n", last, offset) - text.count("\n", offset, last)
        self._last = offset, number
        start, end = text.rfind("\n", 0, offset) + 1, text.find("\n", offset)
        return number, offset - start, text[start : end if end >= 0 else None]


class Diagnostic(NamedTuple):
    """One problem: its cause, its remedy, and the characters from `start` to `end` of `source` where it lies."""

    code: str
    message: str
    remedy: str = ""
    start: int = 0
    end: int = 0
    source: Source | None = None
    severity: str = "error"
    subject: str = ""  # the name that was not found, where that is the problem

    def for_python(self) -> Diagnostic:
        """The same, naming keywords in place of the command line's options."""
        return self._replace(message=for_python(self.message), remedy=for_python(self.remedy))

    def __str__(self) -> str:
        lines = [f"{self.severity}[{self.code}]: {_brief(self.message)}"]
        if self.source:
            number, column, line = self.source.locate(self.start)
            if self.source.name:
                lines[0] = f"{self.source.name}:{number}:{column + 1}: {lines[0]}"
            if line.strip():
                gutter = str(number) if self.source.name else ""
                shown, marks = _underline(line, column, self.end - self.start)
                lines += [f"  {gutter} | {shown}", f"  {' ' * len(gutter)} | {marks}"]
        if self.remedy:
            lines.append(f"  help: {_brief(self.remedy)}")
        return "\n".join(map(printable, lines))


class BayesError(Exception):
    """Anything that the user can put right. `status` is the exit status of the command that meets it."""

    status = 2

    def __init__(
        self, code: str, message: str, remedy: str = "", start: int = 0, end: int = 0, subject: str = ""
    ) -> None:
        super().__init__(code, message, remedy, start, end)
        self.diagnostics = [Diagnostic(code, message, remedy, start, end, subject=subject)]

    @classmethod
    def of(cls, diagnostics: Iterable[Diagnostic]) -> Self:
        error = cls("", "")
        error.diagnostics = list(diagnostics)
        return error

    def within(self, source: Source) -> Self:
        """Say which text the offsets refer to, where that is not yet known."""
        self.diagnostics = [d._replace(source=source) if d.end and not d.source else d for d in self.diagnostics]
        return self

    def __str__(self) -> str:
        """For a Python caller. The command line prints the diagnostics themselves."""
        return "\n\n".join(str(diagnostic.for_python()) for diagnostic in self.diagnostics)

    def _render_traceback_(self) -> list[str]:
        """What IPython shows in place of a traceback, which would bury the message under this package's frames."""
        return [f"{type(self).__name__}: {self}"]


class InputError(BayesError):
    """A query, an option or a file is wrong, or a file cannot be read or written."""


class InvalidNetworkError(InputError):
    """A file was read, and does not describe a valid model."""


class ImpossibleEvidenceError(BayesError):
    """The evidence has probability zero."""

    status = 3


class LimitError(BayesError):
    """The job is past a stated limit."""

    status = 4


class BayesWarning(UserWarning):
    """A call gave a result, and something about it or its input should be heeded."""


def for_python(text: str) -> str:
    """A message with keywords for options: `--samples 100` becomes `samples=100`, and `--memory` `memory=`."""

    def keyword(flag: re.Match[str]) -> str:
        name, value = (flag[1] or "evidence").replace("-", "_"), flag[2] or flag[3] or ""
        if name == "set":
            return f"parameters={{{value.removesuffix('=VALUE')!r}: VALUE}}" if value else "parameters="
        if name == "sweep" and value:
            return "sweep={NAME: [VALUE, VALUE]}"
        if name in ("best", "exact", "fill", "force", "log_likelihood", "smooth"):
            return f"{name}=True"
        return f"{name}={value}" if value in ("", "N") or value.isdigit() else f"{name}={value!r}"

    text = re.sub(r"(?<![\w-])--steps(?: (\d+|N))?", lambda flag: f"unroll({flag[1] or 'N'})", text)
    return re.sub(_FLAG, keyword, text)


def in_file_order(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """One file's problems, sorted by offset. If they have reached the limit, one more says that the list stops."""
    found = sorted(diagnostics, key=lambda diagnostic: diagnostic.start)
    if len(found) >= REPORTED_ERRORS:
        found.append(Diagnostic("too-many", f"stopped after {len(found)} problems", "mend these, then validate again"))
    return found


def suggest(name: str, known: Iterable[str], plural: str) -> str:
    """A remedy for an unknown name: the known one that was likely meant, or else the list."""
    from bayescli.spelling import likely_meant

    names = list(dict.fromkeys(known))
    if (meant := likely_meant(name, names)) is not None:
        return f"did you mean `{meant}`?"
    return f"the {plural} are {listing(names)}" if names else f"there are no {plural}"


def listing(names: Iterable[str], most: int = 12) -> str:
    """Names joined for a message, cut short where there are many."""
    items = list(names)
    return ", ".join(map(_cut, items[:most])) + (f" and {len(items) - most} more" if len(items) > most else "")


def counted(count: int, noun: str) -> str:
    """A count with its noun, as in `1 case` and `2,000 cases`."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def printable(text: str) -> str:
    """The text with nothing in it that a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else " " if c.isspace() else "\N{REPLACEMENT CHARACTER}" for c in text)


def _brief(text: str) -> str:
    """The text with each quotation from the user cut to a length that can be read."""
    parts = text.split("`")
    parts[1::2] = map(_cut, parts[1::2])
    return "`".join(parts)


def _cut(text: str) -> str:
    return text if len(text) <= 400 else f"{text[:200]} ... {text[-100:]}"


def _underline(line: str, column: int, length: int) -> tuple[str, str]:
    """The part of a line around a place, and carets to print under it."""
    from unicodedata import combining, east_asian_width

    def cells(text: str) -> int:
        return sum(0 if combining(c) else 2 if east_asian_width(c) in "WF" else 1 for c in text)

    first = 0 if column < _SHOWN_WIDTH - 20 else column - _SHOWN_WIDTH // 2
    last = first + _SHOWN_WIDTH
    before = ("..." if first else "") + line[first:column]
    after = line[column:last] + ("..." if last < len(line) else "")
    return (before + after).rstrip(), " " * cells(before) + "^" * max(1, cells(after[:length].rstrip()))
