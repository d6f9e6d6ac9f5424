"""Reads the events that key a CPD's rows, and checks that exactly one holds in every parent configuration."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from math import prod

from bayescli.errors import InputError
from bayescli.model.events import Event, Is, conjunction, disjunction, format_event, negate, variables_in
from bayescli.model.logic import SatSolver, ThresholdCells, TruthTables, assignment_at
from bayescli.model.network import Parents
from bayescli.model.variables import Variables
from bayescli.validation.distributions import DistributionReader
from bayescli.validation.draft import problem

_MOST_TABULATED = 2**22  # cases
# Keywords, and guesses at them, that are taken for keys when they are misspelt or misplaced.
_MEANT = {
    **dict.fromkeys(
        ("noisyor", "noisymax", "noisyand", "leak", "type"),
        "write `noisy_or:` or `noisy_max:` with the causes under it, and `leak:` beside it",
    ),
    **dict.fromkeys(("sigmoid", "logit"), "write `{logistic: ...}`"),
    **dict.fromkeys(("else", "default", "otherwise", "other", "rest", "*", ""), "for the other cases, write `else`"),
}


def read_keys(
    child: int, parents: Parents, rows: Mapping[str, object], numbers: DistributionReader
) -> dict[str, Event]:
    """The event of each valid key but `else`, by its text. A variable that is no parent is reported only once."""
    keys = {}
    bind = partial(_bind, child, parents, numbers, set(parents), set())
    for text, value in rows.items():
        if text == "else":
            continue
        if value == "":
            remedy = "give it one; inside { }, a key with a comma goes in quotes: {'A, ~B': 0.3}"
            raise problem("shape", f"the row `{text}` has no value", numbers.cut_number(text) or remedy, text)
        if (key := numbers.problems.parse(text, bind)) is not None:
            keys[text] = key
    return keys


def _bind(
    child: int, parents: Parents, numbers: DistributionReader, allowed: set[int], reported: set[int], text: str
) -> Event | None:
    """The event that a key means, which must name only parents. None if its fault has been `reported` already."""
    variables = numbers.scope.variables
    remedy = _MEANT.get(text.lower().replace("-", "").replace("_", ""))
    if remedy and variables.names.find(text) is None:
        message = f"`{text}` is not a variable, nor a keyword that fits here"
        raise InputError("unknown-variable", message, remedy, subject=text)
    try:
        event = numbers.key(text, parents)
    except InputError as error:
        if error.diagnostics[0].code == "syntax" and ("|" in text or text.startswith("P(")):
            raise InputError(
                "syntax", "a key is only what would follow the bar", _examples(parents, variables)
            ) from None
        raise
    named = variables_in(event)
    if named and allowed.issuperset(named):
        return event
    name, stranger = variables[child].name, next((variable for variable in named if variable not in allowed), -1)
    if stranger in reported:
        return None
    reported.add(stranger)
    if not named:
        raise InputError("not-a-parent", f"the key `{text}` names no parent of `{name}`", _examples(parents, variables))
    other = variables[stranger].name
    remedy = f"add the arc `{other} -> {name}`, or turn it round if it points the other way"
    if stranger == child:
        remedy = _examples(parents, variables) if parents else "name its states alone, as in `{sunny: 0.7, rainy: 0.3}`"
    raise InputError("not-a-parent", f"`{other}` is not a parent of `{name}`", remedy)


def _examples(parents: Parents, variables: Variables) -> str:
    for parent in filter(variables.sizes.__getitem__, parents):
        events = (Is(parent, frozenset((state,))) for state in range(min(2, variables.sizes[parent])))
        examples = " and ".join(f"`{format_event(event, variables)}`" for event in events)
        return f"a key is an event over the parents, such as {examples}"
    return "a key is an event over the parents; a variable with none takes one distribution"


def complement(keys: Sequence[Event], sizes: Sequence[int]) -> Event:
    """The event that `else` stands for. Atoms on one variable are merged first, or it would grow quadratically."""
    states: dict[int, set[int]] = {}
    for key in keys:
        if isinstance(key, Is):
            states.setdefault(key.variable, set()).update(key.states)
    merged = [Is(variable, frozenset(found)) for variable, found in states.items()]
    return negate(disjunction([*merged, *(key for key in keys if not isinstance(key, Is))]), sizes)


class Partition:
    """Checks that keys are mutually exclusive and exhaustive, and that each can hold.

    Continuous parents are first cut into cells at the keys' thresholds. The check is by truth table up to
    `_MOST_TABULATED` configurations, and by search beyond.
    """

    def __init__(self, parents: Parents, keys: Mapping[str, Event], name: str, numbers: DistributionReader) -> None:
        self.texts, self.keys, self.name = list(keys), list(keys.values()), name
        self.problems, self.variables = numbers.problems, numbers.scope.variables
        self.discrete = all(self.variables.sizes[parent] for parent in parents)
        self.cells = ThresholdCells(() if self.discrete else self.keys)
        self.sizes = {parent: self.variables.sizes[parent] or self.cells.sizes.get(parent, 1) for parent in parents}
        if not self.discrete:
            self.keys = list(map(self.cells.discrete, self.keys))

    def check(self, has_else: bool) -> list[int] | None:
        """Reports the faults. Returns which row holds in each configuration, where that is worth keeping."""
        if (count := prod(self.sizes.values())) > _MOST_TABULATED:
            self._search(has_else)
            return None
        tables = TruthTables(list(self.sizes), self.sizes)
        # A chain of gates ties the parents together once for each key, so with many keys a table is no worse.
        if self.discrete and count <= max(256, 16 << min(len(self.keys), 22)):
            return self._tabulate(tables, has_else)
        if not self._is_sound(tables, has_else):
            self._tabulate(tables, has_else)
        return None

    def _tabulate(self, tables: TruthTables, has_else: bool) -> list[int]:
        """Which row holds in each configuration. Faults are reported as they are met."""
        rest = len(self.keys)
        choices = [rest] * tables.count
        for row, key in enumerate(self.keys):
            index = shared = -1
            for index in tables.indices(key):
                if choices[index] == rest:
                    choices[index] = row
                elif shared < 0:
                    shared = index
            if index < 0:
                self._never(row)
            elif shared >= 0:
                self._overlap(choices[shared], row, self._assignment(shared))
        if not has_else and rest in choices:
            self._gap(self._assignment(choices.index(rest)), choices.count(rest))
        return choices

    def _is_sound(self, tables: TruthTables, has_else: bool) -> bool:
        """Whether the keys are a partition, by operations on whole bitsets."""
        covered = 0
        for bits in map(tables.of, self.keys):
            if not bits or bits & covered:
                return False
            covered |= bits
        return has_else or covered == tables.everything

    def _search(self, has_else: bool) -> None:
        """Reports the faults by a satisfiability search for each key, each pair, and what they all leave."""
        search = SatSolver()
        for row, key in enumerate(self.keys):
            if search.example(key) is None:
                self._never(row)
            for earlier in range(row):
                if (example := search.example(conjunction((self.keys[earlier], key)))) is not None:
                    self._overlap(earlier, row, example)
                    break
        if not has_else and (example := search.example(negate(disjunction(self.keys), self.sizes))) is not None:
            self._gap(example, 1)

    def _assignment(self, index: int) -> Mapping[int, int]:
        return dict(zip(self.sizes, assignment_at(index, list(self.sizes), self.sizes), strict=True))

    def _format(self, example: Mapping[int, int]) -> str:
        shown = [v for v in self.sizes if v in example and (self.variables[v].states or v in self.cells.sizes)]
        event = conjunction(self.cells.event(variable, example[variable]) for variable in shown[:30])
        text = format_event(event, self.variables)
        return f"{text}, ..." if len(shown) > 30 else text

    def _never(self, row: int) -> None:
        text = self.texts[row]
        remedy = "a comma means and; write `v` for or, or remove the row"
        self.problems.report("empty-row", f"the row `{text}` of `{self.name}` matches no case", remedy, text)

    def _overlap(self, earlier: int, row: int, example: Mapping[int, int]) -> None:
        first, second = self.texts[earlier], self.texts[row]
        message = f"the rows `{first}` and `{second}` of `{self.name}` overlap: both match `{self._format(example)}`"
        self.problems.report("overlap", message, "narrow one of them, or use `else` for the general case", second)

    def _gap(self, example: Mapping[int, int], count: int) -> None:
        more = f" and {count - 1:,} more" if count > 1 and self.discrete else ""
        message = f"`{self.name}` has no row for `{self._format(example)}`{more}"
        remedy = "add it" if self.discrete else "cover it, minding `<` and `<=`"
        self.problems.report("missing-row", message, f"{remedy}, or add an `else` row", self.name)
