"""What the readers of other programs' formats share: declaring variables, and the layouts of a family's table."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, lru_cache
from itertools import chain, pairwise, product, repeat, zip_longest
from math import prod
from typing import TypeVar

from bayescli import limits
from bayescli.errors import InputError, LimitError, Source, listing
from bayescli.model.variables import CONTINUOUS, UNVALUED, Binned, Discrete, Domain, Variable, Variables
from bayescli.validation.draft import CpdDraft, Draft, Row, TableDraft, numbers_in, problem, role_named, row_key, span

T = TypeVar("T")


class ForeignDraft(Draft):
    """The draft of another program's file. A reader declares every variable, and then makes each one's `Family`."""

    def __init__(self, source: Source, states_remedy: str = "") -> None:
        """`states_remedy` says how a variable is given states in this format."""
        super().__init__(source, rounded=True)
        self.declared: dict[str, Variable] = {}
        self.children: set[str] = set()  # the variables that have a family
        self.tables: dict[Hashable, Sequence[Row]] = {}  # those read so far, by their text and shape
        self.allowance = len(source.text) + limits.TABLE_ENTRIES  # of entries; one written out takes a character
        self._states_remedy = states_remedy

    def set_name(self, *candidates: str) -> None:
        """Takes the first of a network's titles that is not the placeholder which most programs write."""
        self.name = next((text for text in candidates if text and text != "unknown"), "")

    def declare(
        self,
        name: str,
        states: Sequence[str],
        kind: str = "",
        label: str = "",
        comment: str = "",
        position: str = "",
        bounds: Sequence[str] = (),
    ) -> None:
        """Adds a variable: a discrete chance node, unless `kind` is `continuous`, `decision` or `utility`.

        Its description is its label, or its comment if the label only repeats its name. `bounds` make bins of it.
        """
        if not name:
            raise problem("name", "a name is empty", "give it one", name)
        states = UNVALUED if kind == "utility" else () if kind == "continuous" else tuple(states)
        if not states and kind != "continuous":
            raise problem("states", f"`{name}` has no states", self._states_remedy, name)
        if label in ("", name):
            label = "" if comment == name else comment
        elif comment not in ("", name, label):
            self.left_out.add("comments on labelled nodes")
        domain = _binned(states, bounds) if bounds and kind != "utility" else _domain(states)
        variable = Variable(name, domain, label, _centre(position) if position else None, role_named(kind))
        self.variables.append(variable)
        self.declared.setdefault(name, variable)

    def find(self, name: str, place: str) -> Variable:
        """The variable that has a name, in any letter case. If there is none, that is an error at `place`."""
        return self._index[self._index.named(name, *span(place))]

    @cached_property
    def _index(self) -> Variables:
        return Variables(self.variables)


class Family:
    """A child and its parents. A table has a row for each parent configuration, the last parent changing fastest."""

    def __init__(self, draft: ForeignDraft, name: str, parents: Sequence[str]) -> None:
        """Adds the arcs to the draft. `name` is the child's, placed where its table is."""
        self.draft, self.name, self.given = draft, name, parents
        self.child = draft.declared.get(name) or draft.find(name, name)
        self.parents = [draft.declared.get(parent) or draft.find(parent, name) for parent in parents]
        self.size, self.sizes = len(self.child.states), [len(parent.states) for parent in self.parents]
        if self.child.name in draft.children:
            raise problem("repeated", f"`{name}` has a second table", "keep one of them", name)
        draft.children.add(self.child.name)
        # A variable with no family has unknown parents, so it cannot be told which questions need its table.
        draft.needs_all_tables = len(draft.children) < len(draft.variables)
        draft.arcs += zip(parents, repeat(name))

    def row_count(self) -> int:
        """How many rows the table has, if that is within the limit."""
        count = prod(filter(None, self.sizes))
        if count * (self.size or 1) > self.draft.allowance:
            message = f"the table of `{self.name}` takes the file past the limit of {limits.TABLE_ENTRIES:,} entries"
            raise LimitError("table-size", message, "give it fewer parents", *span(self.name))
        return count

    def add(self, cpt: CpdDraft) -> None:
        if isinstance(cpt, TableDraft):
            self.draft.allowance -= len(cpt.rows) * self.size
        if self.draft.cpts is None:
            self.draft.cpts = []
        self.draft.cpts.append((self.name, cpt))

    def table(self, rows: Sequence[Row], within: str = "", counts: bool = False) -> TableDraft:
        """`within` is the text that the rows were cut from."""
        return TableDraft(self.given, rows, span(within) if within else None, counts)

    def uniform(self) -> Row:
        return (f"1/{self.size}",) * self.size

    def point_mass(self, state: str) -> tuple[str, ...]:
        """The row that gives one state for sure."""
        if state not in (states := self.child.states):
            remedy = f"its states are {listing(states)}"
            raise problem("unknown-state", f"`{self.name}` has no state `{state}`", remedy, self.name)
        return tuple(["1" if other == state else "0" for other in states])

    def rows_of(self, text: str, split: Callable[..., Sequence[Row]], *how: Hashable) -> Sequence[Row]:
        """`split(self, text, *how)`, done once for each distinct text: large networks repeat whole tables."""
        key = text, self.size, self.row_count(), how
        if (rows := self.draft.tables.get(key)) is None:
            rows = self.draft.tables[key] = split(self, text, *how)
        return rows

    def plain_rows(self, text: str, child_slowest: bool = False) -> Sequence[Row]:
        """The rows of a text that is nothing but numbers. Evenly laid out, it is cut without splitting each one off."""
        size, count, text = self.size, self.row_count(), text.strip()
        if not child_slowest and count > 1:
            rows = []
            if "\n" in text:
                rows = list(map(str.strip, text.split("\n")))
            elif text.count(" ") == size * count - 1:
                rows = re.findall("[^ ]+ " * size, text + " ")
            if len(rows) == count and len(rows[0].split()) == len(rows[-1].split()) == size:
                return rows
        numbers = numbers_in(text)
        if len(numbers) != size * count:
            message = f"the table of `{self.name}` has {len(numbers):,} numbers, but needs {size * count:,}"
            remedy = f"it takes {size} for each of the {count:,} cases of its parents"
            raise problem("table-shape", message, remedy if self.parents else "it takes one for each state", self.name)
        return [tuple(numbers[row::count]) for row in range(count)] if child_slowest else batched(numbers, size)

    def ordered_rows(self, text: str, child_slowest: bool, remedy: str) -> Sequence[Row]:
        """`plain_rows`, for a format whose order some programs and people get wrong."""
        rows = self.plain_rows(text, child_slowest)
        if not sums_to_one(rows[0]) and all(map(sums_to_one, self.plain_rows(text, not child_slowest))):
            speed = "fastest" if child_slowest else "slowest"
            message = f"the table of `{self.name}` has the child changing {speed}, which is not this format's order"
            raise problem("table-order", message, remedy, self.name)
        return rows

    def from_agrum(self, rows: Sequence[Row]) -> Sequence[Row]:
        """The rows of a table that pyAgrum wrote as XDSL or UAI, in the order that those formats lay down."""
        if len(self.parents) < 2:
            return rows
        message = "pyAgrum wrote this file with the first parent changing fastest, against the rule of the format"
        remedy = (
            "its tables were read as pyAgrum means them; `bayes convert` writes a file that other programs read rightly"
        )
        self.draft.problems.warn_once("table-order", message, remedy, self.name)
        return last_fastest(list(rows), self.sizes)

    def function_table(self, results: Sequence[str], row_of: Callable[[str], Row]) -> TableDraft:
        """The table of a variable that is a function of its parents, from its result in each row."""
        self._require_one_each(results, "results")
        rows = {result: row_of(result) for result in dict.fromkeys(results)}
        return self.table([rows[result] for result in results])

    def keyed_rows(self, outcomes: Sequence[T]) -> T | dict[str, T]:
        """Rows as our own format has them, from an outcome for each configuration of the discrete parents."""
        self._require_one_each(outcomes, "distributions")
        discrete = [parent for parent in self.parents if parent.states]
        keys = [row_key(discrete, states) for states in product(*[range(size) for size in self.sizes if size])]
        return dict(zip(keys, outcomes, strict=True)) if discrete else outcomes[0]

    def _require_one_each(self, entries: Sequence[object], plural: str) -> None:
        if len(entries) != (count := self.row_count()):
            message = f"`{self.name}` has {len(entries):,} {plural}, but its parents have {count:,} cases"
            raise problem("table-shape", message, "give one for each case of its discrete parents", self.name)


def batched(entries: Sequence[T], size: int) -> list[tuple[T, ...]]:
    """A flat table as rows of `size` entries."""
    return list(zip(*[iter(entries)] * size, strict=True))


def sums_to_one(row: Row) -> bool:
    try:
        return abs(sum(map(float, numbers_in(row))) - 1) <= 0.0101
    except ValueError:  # the validator says what is wrong with it
        return True


def last_fastest(rows: list[T], sizes: Sequence[int]) -> list[T]:
    """Rows that had the first parent changing fastest, with the last changing fastest."""
    blocks = [rows]
    for size in sizes[:-1]:
        blocks = [block[state::size] for block in blocks for state in range(size)]
    return list(chain.from_iterable(blocks))


def numbered_states(name: str, count: str) -> tuple[str, ...]:
    """States that a file counts but does not name."""
    if not count.isdecimal() or len(count) > 18 or not int(count):
        raise problem("states", f"`{name}` cannot have `{count[:40]}` states", "give it 1 or more", name)
    if int(count) > limits.UNNAMED_STATES:
        message = f"`{name}` has more than the limit of {limits.UNNAMED_STATES:,} states without names"
        raise LimitError("table-size", message, "check the number", *span(name))
    return state_numbers(int(count))


@lru_cache(maxsize=256)
def state_numbers(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


def interval_states(bounds: Sequence[str]) -> tuple[str, ...]:
    """Names, that need no quotes in a query, for the states that lie between some numbers."""
    return tuple(f"{low}..{high}" for low, high in pairwise(bounds))


def filled_states(labels: Sequence[str], unnamed: Sequence[str]) -> tuple[str, ...]:
    """The states' labels. One that is blank gives way to what `unnamed` has in its place, or else to its number."""
    return tuple(label or other or str(index) for index, (label, other) in enumerate(zip_longest(labels, unnamed)))


@lru_cache(maxsize=256)
def _domain(states: tuple[str, ...]) -> Domain:
    return Discrete(states) if states else CONTINUOUS


def _binned(states: tuple[str, ...], bounds: Sequence[str]) -> Binned | tuple[str, ...]:
    """The states as bins that take numbers, unless the bounds do not fit them or a number could name one."""
    try:
        domain = Binned(map(float, bounds), states)
    except ValueError:
        return states
    steps = list(pairwise(domain.edges))
    is_ordered = all(low <= high for low, high in steps) or all(low >= high for low, high in steps)
    return domain if len(steps) == len(states) <= limits.BINS and is_ordered and domain.has_plain_names() else states


def _centre(position: str) -> tuple[float, float] | None:
    """The x and y in a text such as `(73, 165)`, or the centre of a box given as left, top, right and bottom."""
    numbers = list(map(float, re.findall(r"-?\d{1,9}(?:\.\d+)?(?:[eE][-+]?\d\d?)?", position)))
    return ((numbers[0] + numbers[-2]) / 2, (numbers[1] + numbers[-1]) / 2) if len(numbers) in (2, 4) else None


def unsupported(what: str, node: object, remedy: str = "") -> InputError:
    """The refusal of something that is more than a Bayesian network."""
    remedy = remedy or "bayes cannot model that; take it out in the program that made the file"
    return problem("unsupported", what, remedy, node)
