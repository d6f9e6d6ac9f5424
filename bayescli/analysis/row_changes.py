"""What changed in one variable's CPD, whether each version has a table, rows keyed by events, or a noisy node."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator
from math import isclose, prod, sqrt

from bayescli import limits
from bayescli.analysis.alignment import Change, Version, canonical
from bayescli.analysis.entries import listed_states, row_labels
from bayescli.errors import LimitError
from bayescli.formats.spelling import linear
from bayescli.language.words import format_name
from bayescli.model.cpds import Distribution, Logistic, NoisyMax, Normal, Outcome, Rows, Table
from bayescli.model.events import TRUE, Event, Is, assignment, conjunction, conjuncts, format_event
from bayescli.model.logic import SatSolver, ThresholdCells, assignment_at
from bayescli.model.network import Network
from bayescli.model.variables import Variables
from bayescli.numeric import Number, format_number

_ROUNDING = 1e-12  # entries that differ by a smaller share are the same
_MOST_TABULATED = 1024  # rows of two noisy nodes that are written out, to see if other causes come to the same table


class AlignedCpd:
    """One version's CPD, read in the shared numbering."""

    def __init__(self, version: Version, own: int) -> None:
        assert isinstance(version.network, Network)
        self._version, self._network, self._own = version, version.network, own
        self.variables, self.variable, self.cpd = version.shared, version.indices[own], version.network.cpds[own]
        # Each parent in turn, with the shared numbers of its states.
        self.parents = {version.indices[p]: list(version.states[p]) for p in version.network.parents[own]}
        self.numbering = version.network.parents[own], list(self.parents.items()), list(version.states[own])

    def tabulate(self) -> None:
        """Writes a noisy node out as a table."""
        if isinstance(self.cpd, NoisyMax):
            self.cpd = Table(self._network.table(self._own))

    def outcome(self, row: int) -> Outcome:
        return self._version.outcome(self._own, self.cpd.rows[row])

    def key(self, row: int) -> Event:
        if isinstance(self.cpd, Rows):
            return self._version.event(self.cpd.keys[row])
        parents = self._network.parents[self._own]
        return self._version.event(assignment(parents, assignment_at(row, parents, self._network.variables.sizes)))

    def is_else(self, row: int) -> bool:
        return isinstance(self.cpd, Rows) and self.cpd.has_else and row == len(self.cpd.rows) - 1

    def offsets(self, parent: int) -> dict[int, int]:
        """What each state of a variable adds to the index of a parent configuration: 0, if it is no parent."""
        stride = 1
        for other, states in reversed(self.parents.items()):
            if other == parent:
                return {state: own * stride for own, state in enumerate(states)}
            stride *= len(states)
        return dict.fromkeys(range(self.variables.sizes[parent]), 0)

    def ranking(self) -> list[str]:
        """A noisy node's states, from least to most."""
        assert isinstance(self.cpd, NoisyMax)
        return [self.variables[self.variable].states[self._version.states[self._own][s]] for s in self.cpd.ranking]

    def causes(self) -> dict[Hashable, tuple[str, Outcome]]:
        """A noisy node's rows and their labels, by what they mean.

        A cause that names several states is split, causes that are the same are merged, and idle ones are left out.
        """
        cpd = self.cpd
        assert isinstance(cpd, NoisyMax)
        found: dict[Hashable, tuple[str, Distribution]] = {"leak": ("leak", cpd.leak)}
        for cause, effect in cpd.causes:
            if not any(effect[state] for state in cpd.ranking[1:]):
                continue
            for part in _by_state(self._version.event(cause)):
                key = canonical(part)
                merged = cpd.higher(found[key][1], effect) if key in found else effect
                found[key] = f"only {format_event(part, self.variables)}", merged
        return {key: (label, self._version.outcome(self._own, effect)) for key, (label, effect) in found.items()}


def _by_state(event: Event) -> list[Event]:
    """An event on one variable as its single states. Any other stays whole."""
    if not isinstance(event, Is):
        return [event]
    return [assignment([event.variable], [state]) for state in sorted(event.states)]


def new_rows(version: Version, variable: int) -> Iterator[Change]:
    """The rows of a CPD that only the new version has."""
    assert isinstance(version.network, Network)
    for label, row in zip(row_labels(version.network, variable), version.network.cpds[variable].rows, strict=True):
        yield from _row_change(variable, label, None, version.outcome(variable, row), version.shared)


def row_changes(old: AlignedCpd, new: AlignedCpd) -> list[Change]:
    """The changes to a CPD that both versions have."""
    if old.cpd == new.cpd and old.numbering == new.numbering:
        return []
    name, noisy = new.variables[new.variable].name, [isinstance(side.cpd, NoisyMax) for side in (old, new)]
    configurations = prod(new.variables.sizes[parent] or limits.TABLE_ENTRIES for parent in old.parents | new.parents)
    if all(noisy):
        changes = list(_cause_changes(old, new))
        is_same_table = changes and configurations <= _MOST_TABULATED and not any(_paired_changes(old, new))
        return [] if is_same_table else changes
    if any(noisy) and configurations > limits.EXPANDED_ENTRIES:
        return [Change("row", f"P({format_name(name)} | ...)", *("causes" if each else "rows" for each in noisy))]
    try:
        return list(_paired_changes(old, new))
    except LimitError:
        message = f"pairing the rows of `{name}` takes over the limit of {limits.LOGIC_STEPS:,} steps"
        raise LimitError("logic-size", message, "compare these files as text") from None


def _cause_changes(old: AlignedCpd, new: AlignedCpd) -> Iterator[Change]:
    """The changes between two noisy nodes: in the order of their states, and in the effect of each cause."""
    first, second = old.ranking(), new.ranking()
    if [state for state in first if state in second] != [state for state in second if state in first]:
        yield Change("states", new.variables[new.variable].name, " < ".join(first), " < ".join(second))
    sides = old.causes(), new.causes()
    for key, (label, _) in (sides[0] | sides[1]).items():
        before, after = (side[key][1] if key in side else None for side in sides)
        yield from _row_change(new.variable, label, before, after, new.variables)


def _paired_changes(old: AlignedCpd, new: AlignedCpd) -> Iterator[Change]:
    """The changes between rows that apply together, each named by the row that says exactly where, or else by both."""
    old.tabulate()
    new.tabulate()
    variables, pairs = new.variables, _meeting_rows(old, new)
    partners_of_old, partners_of_new = Counter(i for i, _ in pairs), Counter(j for _, j in pairs)

    def label(*rows: tuple[AlignedCpd, int]) -> str:
        keys = [cpd.key(row) for cpd, row in rows if not cpd.is_else(row)]
        key = conjunction(dict.fromkeys(part for key in keys for part in conjuncts(key)))
        parts = ["else"] if len(keys) < len(rows) else []
        return ", ".join(parts if key == TRUE else [*parts, format_event(key, variables)])

    for i, j in sorted(pairs, key=lambda pair: pair[1]):  # as the new file has its rows
        before, after = old.outcome(i), new.outcome(j)
        if not same(before, after):
            if partners_of_new[j] == 1:
                where = label((new, j))
            else:
                where = label((old, i)) if partners_of_old[i] == 1 else label((old, i), (new, j))
            yield from _row_change(new.variable, where, before, after, variables)
    for i in sorted(set(range(len(old.cpd.rows))).difference(partners_of_old)):
        yield from _row_change(new.variable, label((old, i)), old.outcome(i), None, variables)
    for j in sorted(set(range(len(new.cpd.rows))).difference(partners_of_new)):
        yield from _row_change(new.variable, label((new, j)), None, new.outcome(j), variables)


def _meeting_rows(old: AlignedCpd, new: AlignedCpd) -> list[tuple[int, int]]:
    """The pairs of an old and a new row that apply together in some configuration of the parents."""
    first, second = (s.cpd.choices if isinstance(s.cpd, Rows) else range(len(s.cpd.rows)) for s in (old, new))
    parents = new.parents | old.parents
    if first is None or second is None or prod(new.variables.sizes[p] for p in parents) > limits.TABLE_ENTRIES // 4:
        return list(_by_search(old, new))
    configurations = [(0, 0)]  # the index of each in the old table and in the new
    for parent in parents:
        before = old.offsets(parent)
        steps = [(before[state], step) for state, step in new.offsets(parent).items() if state in before]
        configurations = [(i + a, j + b) for i, j in configurations for a, b in steps]
    return list(dict.fromkeys([(first[i], second[j]) for i, j in configurations]))


def _by_search(old: AlignedCpd, new: AlignedCpd) -> Iterator[tuple[int, int]]:
    """The same by satisfiability, where the configurations are too many to list or a parent is continuous."""
    keys = [list(map(side.key, range(len(side.cpd.rows)))) for side in (old, new)]
    cells, search = ThresholdCells([*keys[0], *keys[1]]), SatSolver()
    before, after = ([cells.discrete(key) for key in own] for own in keys)
    twins = {key: row for row, key in enumerate(before)}
    for j, second in enumerate(after):
        if second in twins:  # rows do not overlap, so it can meet no other
            yield twins[second], j
        else:
            yield from (
                (i, j) for i, first in enumerate(before) if search.example(conjunction((first, second))) is not None
            )


def same(old: Outcome | Number, new: Outcome | Number) -> bool:
    """Whether they differ only by rounding: two numbers, or two outcomes, which are nested tuples."""
    if not (isinstance(old, tuple) and isinstance(new, tuple)):
        return not isinstance(old, tuple) and not isinstance(new, tuple) and isclose(old, new, rel_tol=_ROUNDING)
    return type(old) is type(new) and len(old) == len(new) and (old == new or all(map(same, old, new)))


def _row_change(
    variable: int, key: str, old: Outcome | None, new: Outcome | None, variables: Variables
) -> Iterator[Change]:
    """The change to one row, or nothing if its two outcomes are the same."""
    if old is None or new is None or not same(old, new):
        texts = [_format(outcome, variable, variables, False) if outcome else None for outcome in (old, new)]
        if texts[0] == texts[1]:
            texts = [_format(outcome, variable, variables, True) if outcome else None for outcome in (old, new)]
        head = f"{'U' if variables[variable].role == 'utility' else 'P'}({format_name(variables[variable].name)}"
        yield Change("row", f"{head} | {key})" if key else f"{head})", *texts)


def _format(outcome: Outcome, variable: int, variables: Variables, in_full: bool) -> str:
    """An outcome as a file would have it; `in_full`, with more digits and both states of a Boolean variable."""
    digits = 15 if in_full else 10
    if isinstance(outcome, Normal | Logistic):
        form = outcome.mean if isinstance(outcome, Normal) else outcome.score
        text = linear(form, {parent: format_name(variables[parent].name) for parent, _ in form.weights})
        if isinstance(outcome, Logistic):
            return f"{{logistic: {text}}}"
        return f"{{mean: {text}, sd: {format_number(sqrt(outcome.variance), digits)}}}"
    if len(outcome) == 1 or (not in_full and variables[variable].true_state is not None):
        return format_number(outcome[listed_states(variables[variable])[0]], digits)
    return f"[{', '.join(format_number(p, digits) for p in outcome)}]"
