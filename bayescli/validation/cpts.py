"""Reads one variable's CPD, in whichever form it is given: a table, keyed rows, a noisy-MAX or a lone distribution."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, cast

from bayescli.errors import listing
from bayescli.model.cpds import Cpd, NoisyMax, Outcome, Rows, Table
from bayescli.model.events import TRUE, Is, format_event, variables_in
from bayescli.model.network import Parents, TypedCpd, TypedOutcome
from bayescli.model.variables import Variable
from bayescli.validation.distributions import DistributionReader
from bayescli.validation.draft import CpdDraft, Node, NoisyDraft, NormalDraft, OutcomeDraft, TableDraft, problem, span
from bayescli.validation.rows import Partition, complement, read_keys

if TYPE_CHECKING:
    from bayescli.validation.tables import TableReader

_CONTINUOUS_KEYS = frozenset(("mean", "sd", "variance", "logistic"))


class CptReader:
    """Tells a CPD's form from its shape, and reads it.

    States may be called `table` or `mean`, so keys alone do not tell.
    """

    def __init__(self, numbers: DistributionReader) -> None:
        self.numbers, self.problems, self.variables = numbers, numbers.problems, numbers.scope.variables
        self.typed: dict[int, TypedCpd] = {}  # the text that was read for each variable

    @cached_property
    def _tables(self) -> TableReader:
        from bayescli.validation.tables import TableReader

        return TableReader(self.numbers)

    def read(self, child: int, parents: Parents, node: CpdDraft, name: str) -> tuple[Cpd | None, Parents]:
        """The CPD, or None if its problems are reported; and the parents in the order that it takes them."""
        if self.variables[child].role == "decision":
            message = f"`{name}` is a decision, so it has no table"
            raise problem("shape", message, "remove it; `bayes decide` finds the best policy", name)
        if isinstance(node, str) and "\n" in node.strip():
            from bayescli.validation import pasted

            if pasted.is_table(node, child, parents, self.variables):
                node = pasted.conditional_rows(node, child, parents, self.numbers)
        if isinstance(node, dict) and self._is_table(child, node):
            node = self._tables.draft_of(node)
        if isinstance(node, TableDraft):
            self.typed[child] = TypedCpd((), node.rows)
            return self._tables.read(child, parents, node, name)
        if isinstance(node, NoisyDraft):
            return self._noisy(child, parents, node, name), parents
        if isinstance(node, dict) and ("noisy_or" in node or "noisy_max" in node):
            return self._typed_noisy(child, parents, node), parents
        if isinstance(node, dict) and self._has_rows(child, parents, node):
            return self._rows(child, parents, node, name), parents
        return self._lone(child, parents, cast(OutcomeDraft, node)), parents

    def _keep(self, child: int, rows: Sequence[tuple[str, OutcomeDraft]], node: object = None) -> None:
        """Keeps the text of a CPD's rows. Numbers that a reader has worked out have none."""
        if not any(isinstance(outcome, NormalDraft) for _, outcome in rows):
            outcomes = [cast(TypedOutcome, outcome) for _, outcome in rows]
            self.typed[child] = TypedCpd([key for key, _ in rows], outcomes, span(node))

    def _lone(self, child: int, parents: Parents, node: OutcomeDraft) -> Cpd:
        """The CPD of one distribution, which can have only continuous parents."""
        what = f"`{self.variables[child].name}`"
        if discrete := [parent for parent in parents if not self.variables[parent].continuous]:
            example = format_event(Is(discrete[0], frozenset((0,))), self.variables)
            remedy = f"write rows such as `{example}: ...` and `else: ...`, with a space after each colon and no dashes"
            raise problem("needs-rows", f"{what} has parents, so it needs a row for each of their cases", remedy, node)
        self._keep(child, [("", node)], node)
        outcome = self._outcome(child, parents, node, what)
        return Rows((TRUE,), (outcome,)) if parents or self.variables[child].continuous else Table([outcome])

    def _rows(self, child: int, parents: Parents, node: Mapping[str, OutcomeDraft], name: str) -> Rows | None:
        """The CPD of a mapping from events to outcomes. `else` comes last."""
        problems, before, has_else = self.problems, self.problems.errors, "else" in node
        keys = read_keys(child, parents, node, self.numbers)
        # What follows a faulty key may be no row at all.
        rows = [(key, node[key]) for key in ([*keys, "else"] if has_else else keys)]
        owner = self.variables[child].name
        outcomes = [
            problems.attempt(key, self._outcome, child, parents, row, f"the row `{key}` of `{owner}`")
            for key, row in rows
        ]
        if len(rows) < len(node):
            return None
        # A key that was typed twice, or that is not text, was likely meant for the row that is missing.
        excused = any(d.code in ("repeated-key", "yaml") and d.start in range(*span(node)) for d in problems.found)
        choices = Partition(parents, keys, name, self.numbers).check(has_else or excused)
        if problems.errors > before:
            return None
        self._keep(child, rows, node)
        events = [*keys.values(), complement([*keys.values()], self.variables.sizes)] if has_else else keys.values()
        return Rows(tuple(events), tuple(filter(None, outcomes)), has_else, choices)

    def _typed_noisy(self, child: int, parents: Parents, node: Mapping[str, Node]) -> NoisyMax | None:
        """The CPD of `noisy_or` or `noisy_max`, with any `leak`. Their states rank in the order of declaration."""
        variable, form = self.variables[child], next(key for key in node if key in ("noisy_or", "noisy_max"))
        _check_noisy_variable(variable, form)
        for key in node:
            if key not in (form, "leak"):
                remedy = "only `leak` can" if key == "else" else "only `leak` can; indent the causes under it"
                raise problem("shape", f"`{key}` cannot stand beside `{form}`", remedy, key)
        if not isinstance(causes := node[form], dict) or "else" in causes:
            example = "0.8" if form == "noisy_or" else "[0.5, 0.4, 0.1]"
            remedy = f"write it like `{form}: {{Cause: {example}}}`, with `leak` for what happens with no cause"
            raise problem("shape", f"`{form}` maps each cause to its effect", remedy, causes or form)
        for key in causes:
            if key == "leak" and self.variables.names.find("leak") is None:
                remedy = f"move it out a level, so that it lines up with `{form}`"
                raise problem("shape", f"`leak` is among the causes of `{variable.name}`", remedy, key)
        ranking, states = noisy_ranking(variable), variable.states
        cpd = self._noisy(child, parents, NoisyDraft(causes, node.get("leak", states[ranking[0]]), ranking), form)
        if cpd is None or variable.true_state is not None or len(states) < 2:
            return cpd
        from bayescli.model.state_order import direction

        # Where the names say nothing, a leak that mostly gives the highest state shows that it was meant as the least.
        if (direction(states) or 0.5 - cpd.leak[-1]) < 0:
            message = f"the states of `{variable.name}` seem to run from most to least"
            message += f", but `noisy_max` takes the last, `{states[-1]}`, as the highest"
            remedy = f"declare them as [{listing(reversed(states))}], and reverse each list of their numbers"
            self.problems.warn("state-order", message, remedy, form)
        return cpd

    def _noisy(self, child: int, parents: Parents, draft: NoisyDraft, place: str) -> NoisyMax | None:
        variable, rows = self.variables[child], [*draft.causes.items(), ("leak", draft.leak)]
        keys = read_keys(child, parents, draft.causes, self.numbers).values()
        *effects, leak = [
            self.problems.attempt(key, self.numbers.read, row, variable, f"`{key}` in `{variable.name}`")
            for key, row in rows
        ]
        if len(keys) < len(effects) or leak is None or None in effects:
            return None
        used = set(variables_in(*keys))
        if idle := [self.variables[parent].name for parent in parents if parent not in used]:
            message = f"no cause of `{variable.name}` names {listing(idle)}"
            raise problem("missing-cause", message, "every parent needs a cause: add one, or remove the arc", place)
        self._keep(child, rows)
        return NoisyMax(tuple(zip(keys, filter(None, effects), strict=True)), leak, draft.ranking)

    def _is_table(self, child: int, node: Mapping[str, Node]) -> bool:
        """Whether a mapping is `given` and `table`."""
        if isinstance(node.get("given"), list) and "table" in node:
            return True
        return ("table" in node or "given" in node) and not self._are_states(child, node)

    def _are_states(self, child: int, node: Mapping[str, Node]) -> bool:
        return all(self.variables[child].find_state(key) is not None for key in node)

    def _has_rows(self, child: int, parents: Parents, node: Mapping[str, Node]) -> bool:
        """Whether a mapping is keyed by events over the parents, and is not one distribution."""
        if any(self.variables[parent].states for parent in parents):
            keywords = [key for key in _CONTINUOUS_KEYS.intersection(node) if self.variables.names.find(key) is None]
            return not node or len(keywords) < len(node)
        if self.variables[child].continuous and all(key.isalpha() and key != "else" for key in node):
            return False  # no key is a threshold, so these are misspellings of `mean` and `sd`
        if not _CONTINUOUS_KEYS.isdisjoint(node) or self._are_states(child, node):
            return False
        # A root whose keys name variables has lost an arc, and the reader of rows says so.
        names = (key.replace("=", ",").partition(",")[0].strip("~! ") for key in node)
        known, lost = self.variables.names, self.problems.lost_names
        return bool(parents) or all(name == "else" or name in lost or known.find(name) is not None for name in names)

    def _outcome(self, child: int, parents: Parents, node: OutcomeDraft, what: str) -> Outcome:
        """One row's outcome: a normal distribution, a logistic score, or probabilities."""
        variable = self.variables[child]
        if variable.role == "utility":
            return self.numbers.utility(node, what)
        if isinstance(node, NormalDraft) or variable.continuous:
            from bayescli.validation.continuous import read_normal

            return read_normal(child, parents, node, what, self.numbers)
        if isinstance(node, dict) and not _CONTINUOUS_KEYS.isdisjoint(node) and not self._are_states(child, node):
            from bayescli.validation.continuous import read_logistic

            return read_logistic(child, parents, node, what, self.numbers)
        return self.numbers.read(node, variable, what)


def noisy_ranking(variable: Variable) -> tuple[int, ...]:
    """A noisy node's states from least to most, as our own format takes them."""
    true = variable.true_state
    return tuple(range(len(variable.states))) if true is None else (1 - true, true)


def _check_noisy_variable(variable: Variable, form: str) -> None:
    if variable.continuous or variable.role == "utility":
        kind, rows = (
            ("continuous", "such as `{mean: 0, sd: 1}`") if variable.continuous else ("a utility", "of numbers")
        )
        raise problem("shape", f"`{variable.name}` is {kind}, so it cannot be noisy", f"give it rows {rows}", form)
    if form == "noisy_or" and variable.true_state is None:
        message = f"`noisy_or` needs a Boolean variable, and `{variable.name}` is not"
        raise problem("shape", message, "`noisy_max` takes any discrete one, its states from least to most", form)
