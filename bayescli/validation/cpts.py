"""Reads one variable's CPD, in whichever form it is given: a table, keyed rows, a noisy-MAX or a lone distribution."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, cast

from bayescli.errors import listing
from bayescli.model.cpds import Cpd, Distribution, NoisyMax, Outcome, Rows, Table
from bayescli.model.events import TRUE, Is, format_event, variables_in
from bayescli.model.network import Parents
from bayescli.model.variables import direction
from bayescli.validation.distributions import DistributionReader
from bayescli.validation.draft import CpdDraft, Node, NoisyDraft, NormalDraft, OutcomeDraft, TableDraft, problem
from bayescli.validation.rows import read_keys, read_rows

if TYPE_CHECKING:
    from bayescli.validation.tables import TableReader

_CONTINUOUS_KEYS = frozenset(("mean", "sd", "variance", "logistic"))


class CptReader:
    """Tells a CPD's form from its shape, and reads it.

    States may be called `table` or `mean`, so keys alone do not tell.
    """

    def __init__(self, numbers: DistributionReader) -> None:
        self.numbers = numbers
        self.problems = numbers.problems
        self.variables = numbers.scope.variables
        self.typed: dict[int, CpdDraft] = {}  # what was read for each variable

    @cached_property
    def _tables(self) -> TableReader:
        from bayescli.validation.tables import TableReader

        return TableReader(self.numbers)

    def read(self, child: int, parents: Parents, node: CpdDraft, name: str) -> tuple[Cpd | None, Parents]:
        """The CPD, or None if its problems are reported; and the parents in the order that it takes them."""
        role = self.variables[child].role
        if role == "decision":
            message = f"`{name}` is a decision, so it has no table"
            raise problem("shape", message, "remove it; `bayes decide` finds the best policy", name)
        if isinstance(node, str) and "\n" in node.strip():
            from bayescli.validation import pasted

            if pasted.is_table(node, child, parents, self.variables):
                node = pasted.conditional_rows(node, child, parents, self.numbers)
        if isinstance(node, dict) and self._is_table(child, node):
            node = self._tables.draft_of(node)
        self.typed[child] = node
        if isinstance(node, TableDraft):
            return self._tables.read(child, parents, node, name)
        if isinstance(node, NoisyDraft):
            return _read_noisy(child, parents, node.node, self.numbers, node.ranking), parents
        if isinstance(node, dict) and ("noisy_or" in node or "noisy_max" in node):
            if role == "utility":
                raise problem("shape", f"`{name}` is a utility, so it cannot be noisy", "give it rows of numbers", name)
            return _read_noisy(child, parents, node, self.numbers), parents
        what = f"`{self.variables[child].name}`"
        if isinstance(node, dict) and self._has_rows(child, parents, node):

            def outcome(row: OutcomeDraft, key: str) -> Outcome:
                return self._outcome(child, parents, row, f"the row `{key}` of {what}")

            return read_rows(child, parents, node, name, outcome, self.numbers), parents
        if discrete := [parent for parent in parents if not self.variables[parent].continuous]:
            example = format_event(Is(discrete[0], frozenset((0,))), self.variables)
            message = f"{what} has parents, so it needs a row for each of their cases"
            remedy = f"write rows such as `{example}: ...` and `else: ...`, with a space after each colon and no dashes"
            raise problem("needs-rows", message, remedy, node)
        single = self._outcome(child, parents, cast(OutcomeDraft, node), what)
        if parents or self.variables[child].continuous:
            return Rows((TRUE,), (single,)), parents
        return Table([single]), parents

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


def _read_noisy(
    child: int,
    parents: Parents,
    node: Mapping[str, Node],
    numbers: DistributionReader,
    ranked: tuple[int, ...] = (),
) -> NoisyMax | None:
    """A noisy-OR or noisy-MAX, or None if its problems are reported.

    `ranked` is the states from least to most, where the file's format gives that apart from their order.
    """
    problems, variables = numbers.problems, numbers.scope.variables
    variable = variables[child]
    form = next(key for key in node if key in ("noisy_or", "noisy_max"))
    causes = node[form]
    for key in node:
        if key not in (form, "leak"):
            remedy = "only `leak` can" if key == "else" else "only `leak` can; indent the causes under it"
            raise problem("shape", f"`{key}` cannot stand beside `{form}`", remedy, key)
    if not isinstance(causes, dict) or "else" in causes:
        example = "0.8" if form == "noisy_or" else "[0.5, 0.4, 0.1]"
        remedy = f"write it like `{form}: {{Cause: {example}}}`, with `leak` for what happens with no cause"
        raise problem("shape", f"`{form}` maps each cause to its effect", remedy, causes or form)
    for key in causes:
        if key == "leak" and variables.names.find("leak") is None:
            remedy = f"move it out a level, so that it lines up with `{form}`"
            raise problem("shape", f"`leak` is among the causes of `{variable.name}`", remedy, key)
    true = variable.true_state
    if variable.continuous:
        message = f"`{form}` needs a discrete variable, and `{variable.name}` is continuous"
        raise problem("shape", message, "give it rows such as `{mean: 0, sd: 1}`", form)
    if form == "noisy_or" and true is None:
        message = f"`noisy_or` needs a Boolean variable, and `{variable.name}` is not"
        raise problem("shape", message, "`noisy_max` takes any discrete one, its states from least to most", form)
    ranking = tuple(range(len(variable.states))) if true is None else (1 - true, true)

    def effect(value: Node, key: str) -> Distribution | None:
        return problems.attempt(key, numbers.read, value, variable, f"`{key}` in `{variable.name}`")

    keys = list(read_keys(child, parents, causes, causes, numbers).values())
    effects = [effect(value, key) for key, value in causes.items()]
    leak = effect(node.get("leak", variable.states[ranking[0]]), "leak")
    if len(keys) < len(causes) or leak is None or None in effects:
        return None
    used = set(variables_in(*keys))
    if idle := [variables[parent].name for parent in parents if parent not in used]:
        message = f"no cause of `{variable.name}` names {listing(idle)}"
        raise problem("missing-cause", message, "every parent needs a cause: add one, or remove the arc", form)
    # Where the names say nothing, a leak that mostly gives the highest state shows that it was meant as the least.
    if true is None and not ranked and len(ranking) > 1:
        order = direction(variable.states)
        if order < 0 or (order == 0 and leak[-1] > 0.5):
            message = f"the states of `{variable.name}` seem to run from most to least"
            message += f", but `noisy_max` takes the last, `{variable.states[-1]}`, as the highest"
            remedy = f"declare them as [{listing(reversed(variable.states))}], and reverse each list of their numbers"
            problems.warn("state-order", message, remedy, form)
    return NoisyMax(tuple(zip(keys, filter(None, effects), strict=True)), leak, ranked or ranking)
