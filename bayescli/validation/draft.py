"""The draft that a reader hands to the validator, and the list of problems that the validator finds in it.

A draft holds a file's declarations as text, each piece with its offsets in the source, so that an error can point at
it.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import TypeGuard, TypeVar, TypeVarTuple

from bayescli import limits
from bayescli.errors import BayesError, Diagnostic, InputError, InvalidNetworkError, LimitError, Source, in_file_order
from bayescli.language.words import format_name, format_state
from bayescli.model.network import WhatIf
from bayescli.model.variables import Role, Variable
from bayescli.tuples import NamedTuple

Row = str | tuple[str, ...]


class Text(str):
    """Text that knows its offsets in the source. Plain text will do too, and is reported at what encloses it."""

    __slots__ = ("end", "start")
    start: int
    end: int


class _Located(str):
    __slots__ = ("search",)
    search: Callable[[], tuple[int, int]]


class Items(list["Node"]):
    """A list that knows its offsets in the source."""

    __slots__ = ("end", "start")
    start: int
    end: int


class Entries(dict[str, "Node"]):
    """A mapping that knows its offsets in the source."""

    __slots__ = ("end", "start")
    start: int
    end: int


Node = str | Sequence["Node"] | Mapping[str, "Node"]  # a part of a YAML document


def placed(text: str, start: int, end: int | None = None) -> Text:
    """Text with its offsets in the source."""
    result = Text(text)
    result.start, result.end = start, start + len(text) if end is None else end
    return result


def located(text: str, search: Callable[[], tuple[int, int]]) -> str:
    """Text whose offsets take a search, which is made only if a problem is reported at it."""
    result = _Located(text)
    result.search = search
    return result


def excerpt(part: str, whole: str) -> Text:
    """A part of some placed text, with the offsets at which it first stands there."""
    return placed(part, span(whole)[0] + max(whole.find(part), 0))


def span(node: object) -> tuple[int, int]:
    """A node's offsets in the source, or (0, 0) if it has none."""
    return node.search() if type(node) is _Located else (getattr(node, "start", 0), getattr(node, "end", 0))


def numbers_in(row: Row) -> Sequence[str]:
    """A row's numbers, as text."""
    return row.replace(",", " ").split() if isinstance(row, str) else row


def role_named(kind: str) -> Role:
    """The role of a node, from the word that its format has for its kind."""
    return "decision" if kind == "decision" else "utility" if kind == "utility" else "chance"


def row_key(variables: Iterable[Variable], states: Iterable[int]) -> str:
    """The key that a file would give the row in which some variables have these states."""
    pairs = zip(variables, states, strict=True)
    return ", ".join([f"{format_name(variable.name)}={format_state(variable.states[s])}" for variable, s in pairs])


def is_texts(node: object) -> TypeGuard[list[str]]:
    """Whether a node is a list of plain text."""
    return isinstance(node, list) and all(isinstance(item, str) for item in node)


class TableDraft(NamedTuple):
    """A table with a row for each configuration of `given`, the last changing fastest.

    A row is its numbers, or one text with commas or spaces between them.
    """

    given: Sequence[str]
    rows: Sequence[Row]  # equal tables may share one list, which is then read only once
    within: tuple[int, int] | None = None  # the offsets of the text that the rows were cut from, if they are known
    counts: bool = False  # a row may hold counts, which are scaled to sum to 1


class NoisyDraft(NamedTuple):
    """A noisy-MAX: the effect of each cause, by its key; the leak; and the states from least to most."""

    causes: Mapping[str, Node]
    leak: Node
    ranking: tuple[int, ...]


class NormalDraft(NamedTuple):
    """A linear Gaussian outcome whose numbers a reader has already worked out. `weights` are by parent's name."""

    intercept: Fraction
    weights: Mapping[str, Fraction]
    variance: Fraction


OutcomeDraft = Node | NormalDraft
CpdDraft = OutcomeDraft | Mapping[str, OutcomeDraft] | TableDraft | NoisyDraft


class Draft:
    """What a file declares, before any of it has been checked. A reader fills it in."""

    def __init__(self, source: Source, rounded: bool = False) -> None:
        self.source = source
        self.rounded = rounded  # saved by a program that rounds, so rows may be further from 1
        self.name = ""
        self.description = ""
        self.causal = True
        self.parameters: dict[str, str] = {}
        self.variables: list[Variable] = []
        self.arcs: list[tuple[str, str]] = []  # parent, child
        self.cpts: list[tuple[str, CpdDraft]] | None = None
        self.initial: list[tuple[str, CpdDraft]] | None = None  # step 0 of a dynamic network
        self.static: list[str] = []  # its variables that have one value for all time
        self.joint: dict[str, str] | str | None = None  # by key, or as a pasted table
        self.facts: list[str] | None = None
        self.equations: list[str] | None = None  # facts beside arcs, each an entry of a table
        self.needs_all_tables = False  # whether one that is missing is an error
        self.checks: list[str] = []
        self.scenarios: list[WhatIf] = []
        self.outputs: list[str] = []
        self.left_out: set[str] = set()  # what the file has and a network cannot hold, such as "text boxes"
        self.problems = Problems(source)  # the reader's, to which the validator adds its own


T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

_ABOUT_STATES = ("unknown-state", "missing-state", "states")
_NEEDS_ARCS = ("not-a-parent", "needs-rows", "table-shape")


def problem(code: str, message: str, remedy: str, node: object) -> InputError:
    """An error at a node, to be raised inside `Problems.attempt`."""
    return InputError(code, message, remedy, *span(node))


def check_name(name: str) -> None:
    """Refuses a name that is empty, or that could not be shown safely."""
    if not name.strip():
        raise problem("name", "a name is empty", "give it one", name)
    if "\N{REPLACEMENT CHARACTER}" in name:
        raise problem("encoding", f"`{name}` has bytes that are not UTF-8", "save the file as UTF-8", name)
    if not name.isprintable() and re.search("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]", name):
        remedy = "remove it: a name cannot hold tabs, line breaks or terminal codes"
        raise problem("name", f"the name `{name}` has a control character", remedy, name)


class Problems:
    """The errors and warnings about one draft, with one report for each cause.

    A name or an arc that has been reported is lost: errors that only follow from its absence are counted, and not
    shown.
    """

    def __init__(self, source: Source) -> None:
        self.source = source
        self.found: list[Diagnostic] = []
        self.errors = 0  # with those not worth a second report
        self.lost_names: set[str] = set()
        self.lost_arcs = False
        self._said: set[object] = set()
        self.entry: tuple[str, object] = "", None  # the variable being read, and its states or its table
        self._first_entries: dict[tuple[str, int, int], str] = {}  # by a problem's code and place

    def report(self, code: str, message: str, remedy: str, node: object) -> None:
        self._add(Diagnostic(code, message, remedy, *span(node), self.source))

    def warn(self, code: str, message: str, remedy: str, node: object) -> None:
        self.found.append(Diagnostic(code, message, remedy, *span(node), self.source, "warning"))

    def warn_once(self, code: str, message: str, remedy: str, node: object) -> None:
        """Warns, unless an earlier warning has the same remedy."""
        if all(found.remedy != remedy for found in self.found):
            self.warn(code, message, remedy, node)

    def attempt(self, node: object, work: Callable[[*Arguments], T], *arguments: *Arguments) -> T | None:
        """The result of `work(*arguments)`, or None with its error recorded: at `node`, if it has no offsets."""
        try:
            return work(*arguments)
        except BayesError as error:
            start, end = span(node)
            error.diagnostics = [d if d.end else d._replace(start=start, end=end or 1) for d in error.diagnostics]
            if isinstance(error, LimitError | InvalidNetworkError):
                raise error.within(self.source) from None
            for diagnostic in error.within(self.source).diagnostics:
                self._add(diagnostic)
            return None

    def inside(self, text: str, work: Callable[[str], T]) -> T:
        """The result of `work(text)`, with the offsets of its errors moved from that text into the file."""
        try:
            return work(text)
        except BayesError as error:
            start, end = span(text)
            verbatim = end and self.source.text.startswith(text, start)
            error.diagnostics = [
                d._replace(start=start + d.start, end=start + d.end)
                if verbatim and d.end
                else d._replace(start=start, end=end)
                for d in error.diagnostics
            ]
            raise

    def parse(self, text: str, work: Callable[[str], T]) -> T | None:
        """`attempt` some work `inside` a piece of text."""
        return self.attempt(text, self.inside, text, work)

    def raise_errors(self) -> None:
        if self.errors:
            raise InvalidNetworkError.of(in_file_order(self.found))

    def _add(self, diagnostic: Diagnostic) -> None:
        self.errors += 1
        cause = diagnostic.subject or (diagnostic.message if diagnostic.code in _ABOUT_STATES else diagnostic)
        if self._seen_through_alias(diagnostic) or cause in self.lost_names or cause in self._said:
            return
        self._said.add(cause)
        if not (self.lost_arcs and diagnostic.code in _NEEDS_ARCS):
            self.found.append(diagnostic)
        if len(self.found) >= limits.REPORTED_ERRORS:
            self.raise_errors()

    def _seen_through_alias(self, diagnostic: Diagnostic) -> bool:
        """Whether another variable has met this fault, in text that the two share by a YAML anchor."""
        name, node = self.entry
        start, end = diagnostic.start, diagnostic.end
        if (start, end) == span(name):  # a fault of the whole table, such as a missing row
            start, end = span(node)
        return end > 1 and self._first_entries.setdefault((diagnostic.code, start, end), name) != name
