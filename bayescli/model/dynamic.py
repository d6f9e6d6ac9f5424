"""Dynamic Bayesian networks: the template of one step, and `unroll`, which makes a plain network of it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NoReturn

from bayescli import graph, limits
from bayescli.errors import InputError, LimitError
from bayescli.language.words import format_name, split_step, steps_named
from bayescli.model.cpds import Cpd, Linear, Logistic, Normal, Outcome, Rows
from bayescli.model.events import map_atoms
from bayescli.model.network import AsTyped, Definition, Network, Structure
from bayescli.model.variables import Variable, Variables
from bayescli.tuples import NamedTuple

Step = float  # a whole number from 0, or infinity for the long run


class Lagged(NamedTuple):
    """A variable as it was `lag` steps ago."""

    variable: int
    lag: int


class Dynamic(Definition):
    """A dynamic Bayesian network. `variables` are those of one step, and `parents` the arcs within it.

    `transition` has those variables and then, as roots, one for each of `past`, named like `Rain[t-1]`; their CPDs
    mean nothing. A variable with a lag of 3 is there with lags 1 and 2 too, so `past` and `static` are the interface:
    all that one step passes to the next. `initial` is step 0. Both are structures if the file has no probabilities.
    """

    kind = "dynamic network"
    has_arcs = True

    transition: Definition
    initial: Definition
    past: tuple[Lagged, ...]
    static: frozenset[int]

    @cached_property
    def lags(self) -> list[int]:
        """The longest lag among each variable's parents. Before that step its CPD is the one in `initial`."""
        count = len(self.variables)
        families = self.transition.parents[:count]
        return [max((self.past[p - count].lag for p in parents if p >= count), default=0) for parents in families]

    @property
    def depth(self) -> int:
        """The first step from which all are alike: the longest lag, and at least 1."""
        return max(1, *self.lags)

    def ancestors(self, variables: Iterable[int]) -> list[int]:
        """The variables, and all that bear on them from any step."""
        count = len(self.variables)
        parents = [*self.transition.parents[:count], *((variable,) for variable, _ in self.past)]
        return sorted(variable for variable in graph.ancestors(parents, variables) if variable < count)

    def part(self, variable: int, position: int) -> Definition:
        """The network that has a variable's parents and CPD at a step."""
        return self.initial if position < self.lags[variable] else self.transition

    def as_network(self) -> NoReturn:
        remedy = "say how many with `--steps N`, which unrolls steps 0 to N - 1"
        raise InputError("dynamic", "this network is dynamic, so it has no last step", remedy)


class Timeline(Variables):
    """The variables of an unrolled network: the static ones, and then each step's in turn."""

    template: Dynamic
    steps: Sequence[Step]

    @classmethod
    def of(cls, template: Dynamic, steps: Sequence[Step], variables: Iterable[Variable] = ()) -> Timeline:
        timeline = cls(variables)
        timeline.template, timeline.steps = template, steps
        return timeline

    @cached_property
    def changing(self) -> dict[int, int]:
        """Each variable of the template that is not static, with its index within a step."""
        variables = [v for v in range(len(self.template.variables)) if v not in self.template.static]
        return {variable: index for index, variable in enumerate(variables)}

    def origins(self) -> Iterable[tuple[int, int]]:
        """For each variable in turn, the template's variable and the position of its step."""
        yield from ((variable, 0) for variable in sorted(self.template.static))
        yield from ((variable, position) for position in range(len(self.steps)) for variable in self.changing)

    def positions(self) -> dict[int, int]:
        """The position of each variable's step, with -1 for a static one."""
        origins = enumerate(self.origins())
        return {index: position if variable in self.changing else -1 for index, (variable, position) in origins}

    def index_of(self, variable: int, position: int) -> int:
        """Where a variable of the template's `transition` is, as seen from the step at this position."""
        template = self.template
        if variable in template.static:
            return sorted(template.static).index(variable)
        if variable >= len(template.variables):
            variable, lag = template.past[variable - len(template.variables)]
            position -= lag
        return len(template.static) + position * len(self.changing) + self.changing[variable]

    def named(self, name: str, start: int = 0, end: int = 0) -> int:
        if (found := self.names.find(name)) is not None:
            return found
        stem, step = split_step(name)
        if self.template.variables.names.find(stem) is None and (printed := re.fullmatch(r".*?(\d+)", name)):
            example = format_name(f"{self.template.variables[min(self.changing, default=0)].name}[{printed[1]}]")
            remedy = f"write a variable's whole name, and its step in square brackets, as in `{example}`"
            raise InputError("unknown-variable", f"there is no variable `{name}`", remedy, start, end)
        variable = self.template.variables.named(stem, start, end)
        stem = self.template.variables[variable].name
        if variable in self.template.static:
            message, remedy = f"`{stem}` is static, so it has no steps", f"write `{format_name(stem)}` alone"
        elif not step or step.startswith("t"):
            message = f"`{stem}` changes with time, so it needs a step"
            remedy = f"write it like `{format_name(stem + '[2]')}`; steps count from 0"
        elif step.isdigit():
            message = f"`{name}` is past the last step, which is {self.steps[-1]}"
            remedy = f"unroll more of them, with `--steps {int(step) + 1}`"
        else:
            message = f"`{name}` cannot stand here"
            remedy = "name one step; for the long run, ask `bayes query`, without --steps"
        raise InputError("step", message, remedy, start, end)


def unroll(template: Dynamic, steps: int | Sequence[Step]) -> Definition:
    """The plain network, or structure, of so many steps from 0. Its variables are named like `Rain[2]`.

    Given a sequence, it has a step for each item, which only names it: each step follows from the one before.
    """
    count = steps if isinstance(steps, int) else len(steps)
    if count * len(template.variables) > limits.UNROLLED_VARIABLES:
        message = f"{count:,} steps would have more than the limit of {limits.UNROLLED_VARIABLES:,} variables"
        raise LimitError("steps", message, "name fewer steps; `bayes track` follows a series of any length")
    layout = Timeline.of(template, range(steps) if isinstance(steps, int) else steps)
    variables, parents, cpds = [], [], []
    for variable, position in layout.origins():
        original, part = template.variables[variable], template.part(variable, position)
        name = original.name if variable in template.static else f"{original.name}[{layout.steps[position]}]"
        variables.append(Variable(name, original.domain, original.description))
        moved = {parent: layout.index_of(parent, position) for parent in part.parents[variable]}
        parents.append(tuple(moved.values()))
        if isinstance(part, Network):
            cpds.append(_renumbered(part.cpds[variable], moved))
    timeline = Timeline.of(template, layout.steps, variables)
    typed = AsTyped(template.typed.parameters, used=template.typed.used, subnormal=template.typed.subnormal)
    structure = template.recast(Structure, variables=timeline, parents=parents, checks=(), typed=typed)
    structure = structure.replace(scenarios=(), outputs=())  # like the checks, they may name later steps
    return structure.recast(Network, cpds=cpds) if cpds else structure


def naming(model: Definition, texts: Iterable[str]) -> Definition:
    """A model that has the variables which some texts name. It serves to read them, and not to answer them."""
    return unroll(model, sorted(steps_named(" ".join(["[0]", *texts])))) if isinstance(model, Dynamic) else model


def _renumbered(cpd: Cpd, moved: Mapping[int, int]) -> Cpd:
    """The same CPD over parents with other indices."""

    def linear(function: Linear) -> Linear:
        return function._replace(weights=tuple((moved[parent], weight) for parent, weight in function.weights))

    def outcome(row: Outcome) -> Outcome:
        if isinstance(row, Normal):
            return row._replace(mean=linear(row.mean))
        return Logistic(linear(row.score)) if isinstance(row, Logistic) else row

    changed = cpd.with_conditions(lambda key: map_atoms(key, lambda atom: atom._replace(variable=moved[atom.variable])))
    if isinstance(cpd, Rows) and isinstance(changed, Rows):
        return changed._replace(outcomes=tuple(map(outcome, cpd.outcomes)), choices=cpd.choices)
    return changed
