"""One step of a dynamic network with the past that it depends on, and its transition as a matrix or as equations."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from math import prod, sqrt
from typing import Any

import numpy as np

from bayescli import graph
from bayescli.arrays import Array, Bools, Codes, Floats
from bayescli.engine.pool import Resources
from bayescli.inference.exact import ExactSolver
from bayescli.model.cpds import Normal, Table
from bayescli.model.dynamic import Dynamic, Lagged
from bayescli.model.network import AsTyped, Network
from bayescli.model.questions import NO_EVIDENCE
from bayescli.model.variables import Variables
from bayescli.numeric import Number
from bayescli.tuples import NamedTuple

Convert = Callable[[Any], object]  # from a probability of any type


class Window(NamedTuple):
    """A template as one network: its transition, and then a copy of each variable that has an `initial` CPD.

    A step's *phase* is its number, up to `depth`. From there on all steps are alike. The *state* of a step is
    the values of some *slots*: variables of that step, or of earlier ones.
    """

    template: Dynamic
    network: Network
    sources: Sequence[Lagged]  # what each of the network's variables stands for
    copies: Mapping[int, int]
    depth: int

    @classmethod
    def of(cls, template: Dynamic) -> Window:
        transition, initial = template.transition.as_network(), template.initial.as_network()
        lagging = [variable for variable, lag in enumerate(template.lags) if lag]
        copied = [initial.variables[v].replace(name=f"{initial.variables[v].name}[0]") for v in lagging]
        network = transition.replace(
            variables=Variables([*transition.variables, *copied]),
            parents=[*transition.parents, *(initial.parents[variable] for variable in lagging)],
            cpds=[*transition.cpds, *(initial.cpds[variable] for variable in lagging)],
            typed=AsTyped(subnormal=transition.typed.subnormal or initial.typed.subnormal),
        )
        now = [Lagged(variable, 0) for variable in range(len(template.variables))]
        sources = [*now, *template.past, *(now[variable] for variable in lagging)]
        copies = {variable: index for index, variable in enumerate(lagging, len(transition.variables))}
        return cls(template, network, sources, copies, template.depth)

    def families(self, variables: Iterable[int], phase: int) -> list[int]:
        """Which of the network's CPDs these variables follow in a phase. A static one is drawn only in the first."""
        drawn = [variable for variable in variables if not phase or variable not in self.template.static]
        return [self.copies[v] if phase < self.template.lags[v] else v for v in drawn]

    def cpds_of(self, variable: int) -> list[int]:
        """Which of the network's CPDs a variable follows at some step."""
        return [variable, self.copies[variable]] if variable in self.copies else [variable]

    def applies(self, family: int, steps: Codes) -> Bools:
        """The steps at which one of the network's CPDs holds."""
        variable = self.sources[family].variable
        if variable in self.template.static:
            return np.asarray(steps == 0)
        lag = self.template.lags[variable]
        return steps >= lag if family == variable else steps < lag

    def parents(self, variable: int) -> list[Lagged]:
        return [self.sources[parent] for parent in self.network.parents[variable]]

    def values(self, by_source: Mapping[Lagged, Array]) -> dict[int, Array]:
        """The same arrays, by the network's variables."""
        return {index: by_source[source] for index, source in enumerate(self.sources) if source in by_source}

    def interface(self, variables: Collection[int]) -> list[Lagged]:
        """The slots by which some variables bear on the next step (Murphy, 2002)."""
        parents = {source for variable in variables for source in self.parents(variable)}
        slots = {Lagged(parent, nearer) for parent, lag in parents if parent in variables for nearer in range(lag)}
        return sorted(slots.union(Lagged(variable, 0) for variable in variables if variable in self.template.static))

    def transition(
        self, slots: Sequence[Lagged], drawn: Sequence[int], phase: int, convert: Convert, resources: Resources
    ) -> Iterator[Array]:
        """The factors of the transition matrix into a phase, by [last state, state], with each entry converted.

        A static or lagged slot copies the last state. The variables `drawn` follow their CPDs, and those that are not
        slots are summed out. Before step 0 there is only one state, and so one row.
        """
        sizes, static = self.network.variables.sizes, self.template.static
        shape = [sizes[variable] for variable, _ in slots]
        grid = np.indices(shape).reshape(-1, 1, prod(shape))
        states, agrees = dict(zip(slots, grid, strict=True)), np.ones((prod(shape) if phase else 1, prod(shape)), bool)
        for (variable, lag), own in zip(slots, grid, strict=True):
            last, earlier = own.T[: len(agrees)], Lagged(variable, 0 if phase and variable in static else lag + 1)
            agrees &= states.setdefault(earlier, last) == last
        yield np.where(agrees, np.array(convert(1)), np.array(convert(0)))
        values, families = self.values(states), self.families(drawn, phase)
        scopes = [(*self.network.parents[family], family) for family in families]
        for group in graph.connected_groups([set(scope) - values.keys() for scope in scopes]):
            members = list(dict.fromkeys(member for index in group for member in scopes[index]))
            kept = tuple(member for member in members if member in values)
            if len(kept) == len(members):
                entries = list(chain.from_iterable(self.network.table(families[group[0]])))
            else:
                entries = self._summed(kept, {families[index] for index in group}, resources)
            table = np.array(list(map(convert, entries))).reshape([sizes[member] for member in kept])
            yield table[tuple(values[member] for member in kept)]

    def _summed(self, kept: tuple[int, ...], families: Collection[int], resources: Resources) -> list[Number]:
        """Variable elimination: the product of some CPDs as a flat table over `kept`, up to scale."""
        parents, cpds, sizes = list(self.network.parents), list(self.network.cpds), self.network.variables.sizes
        for root in set(kept).difference(families):
            parents[root], cpds[root] = (), Table([(1,) * sizes[root]])
        solver = ExactSolver(self.network.replace(parents=parents, cpds=cpds), resources)
        return solver.weights(kept, NO_EVIDENCE, up_to_scale=True)

    def equations(
        self, slots: Sequence[Lagged], variables: Sequence[int], phase: int, states: Mapping[int, int]
    ) -> dict[Lagged, Floats]:
        """The last state, and then normal `variables` with parents first, as linear functions given discrete `states`.

        Each has a constant, a weight on each slot of the last state, and one on each variable's standard normal noise.
        """
        one, *units = np.eye(1 + len(slots) + len(variables))
        rows = {Lagged(variable, lag + 1): unit for (variable, lag), unit in zip(slots, units, strict=False)}
        for variable, noise in zip(variables, units[len(slots) :], strict=True):
            if phase and variable in self.template.static:
                rows[Lagged(variable, 0)] = rows[Lagged(variable, 1)]
            for family in self.families([variable], phase):
                normal = self.network.outcome(family, states)
                assert isinstance(normal, Normal)
                terms = (weight * rows[self.sources[parent]] for parent, weight in normal.mean.weights)
                rows[Lagged(variable, 0)] = sum(terms, normal.mean.constant * one + sqrt(normal.variance) * noise)
        return rows
