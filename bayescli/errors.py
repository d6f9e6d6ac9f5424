"""Diagnostics, and the errors that carry them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Self

from bayescli.limits import REPORTED_ERRORS
from bayescli.tuples import NamedTuple

_SHOWN_WIDTH = 100
_OPPOSING_PREFIXES = ("a", "ab", "an", "in", "im", "un", "ir", "il", "no")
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


def at_most(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """One file's problems in its order, with a last word if there are as many as may be listed."""
    found = sorted(diagnostics, key=lambda diagnostic: diagnostic.start)
    if len(found) >= REPORTED_ERRORS:
        found.append(Diagnostic("too-many", f"stopped after {len(found)} problems", "mend these, then validate again"))
    return found


def suggest(name: str, known: Iterable[str], plural: str) -> str:
    """A remedy for an unknown name: the known one that was likely meant, or else the list."""
    names = list(dict.fromkeys(known))
    if (meant := likely_meant(name, names)) is not None:
        return f"did you mean `{meant}`?"
    return f"the {plural} are {listing(names)}" if names else f"there are no {plural}"


def likely_meant(name: str, known: Iterable[str]) -> str | None:
    """The known name that the fewest slips of typing turn into this one, if there is just one such."""
    typed = _plain_spelling(name)
    slips = {candidate: _slips(typed, _plain_spelling(candidate)) for candidate in known}
    fewest = min((count for count in slips.values() if count is not None), default=-1)
    nearest = [candidate for candidate, count in slips.items() if count == fewest]
    return nearest[0] if len(nearest) == 1 else None


def _plain_spelling(name: str) -> str:
    """In lower case, with nothing between its words."""
    return re.sub(r"(?<=[^\W\d])[-.](?=\w)|[\s_]", "", name[:200].casefold())


def _slips(typed: str, known: str) -> int | None:
    """How many slips of typing lie between two names. None where they are more likely two different words."""
    if typed == known:
        return 0
    if re.sub(r"[^\W\d]", "", typed) != re.sub(r"[^\W\d]", "", known):  # as 14 and 10, or A+ and A-
        return None
    shorter, longer = sorted((typed, known), key=len)
    if not shorter or any(longer == prefix + shorter for prefix in _OPPOSING_PREFIXES):
        return None
    same_start = typed[0] == known[0]
    if longer == shorter * 2:
        return 1
    if len(longer) >= 3 and (same_start or len(shorter) >= 4) and _within_edits(typed, known, 1):
        return 1
    if len(longer) >= 6 and same_start and _within_edits(typed, known, 2):
        return 2
    return 3 if len(typed) >= 4 and known.startswith(typed) else None


def _within_edits(first: str, second: str, edits: int) -> bool:
    """Whether the Damerau-Levenshtein distance is at most `edits`: a letter added, dropped, changed or swapped."""
    if first == second or not edits:
        return first == second
    while first[:1] == second[:1]:
        first, second = first[1:], second[1:]
    rests = [(first[1:], second), (first, second[1:]), (first[1:], second[1:])]
    if first[:2] == second[1::-1]:
        rests.append((first[2:], second[2:]))
    return any(_within_edits(*rest, edits - 1) for rest in rests)


def listing(names: Iterable[str], most: int = 12) -> str:
    """Names joined for a message, cut short where there are many."""
    items = list(names)
    return ", ".join(map(_cut, items[:most])) + (f" and {len(items) - most} more" if len(items) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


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
    before = "..." * (first > 0) + line[first:column]
    after = line[column:last] + "..." * (last < len(line))
    return (before + after).rstrip(), " " * cells(before) + "^" * max(1, cells(after[:length].rstrip()))
