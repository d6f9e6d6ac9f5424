"""Turns a network and evidence into the factors that variable elimination multiplies.

A table is one factor. A compound event, a gate or a noisy-MAX would be exponential as a table, so it becomes a chain of
small factors over auxiliary variables, which are numbered after the network's own.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import chain

from bayescli.engine.problem import Factor, NoisyFactor, Problem
from bayescli.errors import InputError
from bayescli.inference.solver import Scenario
from bayescli.model.cpds import Cpd, NoisyMax, Rows
from bayescli.model.events import Event, Is, Junction, WeightedSum, conjuncts
from bayescli.model.questions import Evidence, Likelihood
from bayescli.numeric import Numbers, Subnormal, widen

# The factors of each CPD, kept between questions. The key is the variable, and whether it is a noisy-MAX observed in
# its least state, which factorises differently. The CPD is kept too, since an intervention replaces it.
TableCache = dict[tuple[int, bool], tuple[Cpd, list[Factor]]]

_TRUE = frozenset((1,))  # an auxiliary variable that stands for an event has the states false, true


class Factors:
    """The factors whose product, summed over all else, is P(variables, evidence). Barren variables are left out.

    A finding of one state is no factor: it goes in `fixed`, and the engine slices the tables. `auxiliary` maps each
    auxiliary variable to its inputs, and `sizes` has the number of states of every variable, those included.
    """

    def __init__(self, scenario: Scenario, variables: Sequence[int], cache: TableCache) -> None:
        self.network = network = scenario.network
        self.sizes = list(network.variables.sizes)
        self.factors: list[Factor] = []
        self.fixed: dict[int, int] = {}
        self.auxiliary: dict[int, tuple[int, ...]] = {}
        self.random_auxiliary: set[int] = set()  # those that their inputs do not determine
        self.noisy: list[NoisyFactor] = []  # the CPDs that became chains of those
        self.cpd_indices: dict[int, range] = {}  # where in `factors` each variable's CPD lies
        self.relevant = sorted(scenario.relevant(variables))
        has_continuous = 0 in self.sizes
        discrete = self._discrete_part() if has_continuous else self.relevant
        if 1 in self.sizes:  # a variable with one state is as good as observed
            self.fixed = {variable: 0 for variable in self.relevant if self.sizes[variable] == 1}
        self._observe(scenario.evidence)
        for variable in discrete:
            start, cpd = len(self.factors), network.cpds[variable]
            key = variable, isinstance(cpd, NoisyMax) and self.fixed.get(variable) == cpd.ranking[0]
            if (cached := cache.get(key)) and cached[0] is cpd:
                self.factors += cached[1]
            elif self._add_cpd(variable, cpd):
                cache[key] = cpd, self.factors[start:]
            self.cpd_indices[variable] = range(start, len(self.factors))

    def problem(self) -> Problem:
        """The factors as the engine takes them."""
        return Problem(self.factors, self.sizes, self.fixed, self.auxiliary)

    def add(self, scope: Iterable[int], values: Numbers) -> None:
        """Appends a factor. Variables with one state are left out of its scope, which leaves the table as it is."""
        if self.network.typed.subnormal and not {Subnormal, Decimal}.isdisjoint(map(type, values)):
            values = list(map(widen, values))
        scope = tuple([variable for variable in scope if self.sizes[variable] > 1])
        self.factors.append(Factor(scope, tuple([self.sizes[variable] for variable in scope]), values))

    def new_auxiliary(self, size: int, inputs: tuple[int, ...]) -> int:
        """Adds an auxiliary variable with `size` states, and returns its index."""
        self.sizes.append(size)
        self.auxiliary[len(self.sizes) - 1] = inputs
        return len(self.sizes) - 1

    def literal(self, event: Event) -> Is:
        """An event as a set of states of one variable: if it is compound, the end of a chain of two-input gates."""
        if isinstance(event, Is):
            return event
        if isinstance(event, WeightedSum):
            return self._add_sum(event)
        if not isinstance(event, Junction):
            raise InputError("continuous", "this needs discrete variables")
        merged: dict[int, frozenset[int]] = {}  # the parts on each variable, as one set of its states
        for variable, states in map(self.literal, event.parts):
            other = merged.get(variable, states)
            merged[variable] = states & other if event.is_and else states | other
        last = None  # the auxiliary variable for the parts so far
        for variable, states in merged.items():
            truths = [state in states for state in range(self.sizes[variable])]
            if last is not None:
                truths = [(so_far and t) if event.is_and else (so_far or t) for so_far in (False, True) for t in truths]
            last = self._add_truths((variable,) if last is None else (last, variable), truths)
        return Is(self._add_truths((), [event.is_and]) if last is None else last, _TRUE)

    def _discrete_part(self) -> list[int]:
        """The variables whose CPDs become factors. Continuous ones are refused, unless a subclass integrates them."""
        self.network.require_discrete(self.relevant, "this")
        return self.relevant

    def _add_cpd(self, variable: int, cpd: Cpd) -> bool:
        """Adds a CPD's factors, and returns whether they can be cached: those with auxiliary variables cannot."""
        count = len(self.auxiliary)
        if isinstance(cpd, NoisyMax):
            self._add_noisy(variable, cpd)
            return len(self.auxiliary) == count and all(isinstance(cause, Is) for cause in cpd.conditions)
        if isinstance(cpd, Rows) and not cpd.is_tabular:
            self._add_gate(variable, cpd)
            return False
        self.add((*self.network.parents[variable], variable), list(chain.from_iterable(self.network.table(variable))))
        return True

    def _add_sum(self, event: WeightedSum) -> Is:
        """A chain of partial sums, whose last says whether the event holds."""
        from bayescli.inference.sums import partial_sums

        before: tuple[int, ...] = ()
        for variable, size, values in partial_sums(event, list(map(self.literal, event.parts)), self.sizes):
            after = self.new_auxiliary(size, (*before, variable))
            self.add((*before, variable, after), values)
            before = (after,)
        return Is(after, _TRUE)

    def _add_truths(self, inputs: tuple[int, ...], truths: list[bool]) -> int:
        """A new Boolean variable that is a function of the inputs, given by its truth table."""
        auxiliary = self.new_auxiliary(2, inputs)
        self.add((*inputs, auxiliary), [int(truth == state) for truth in truths for state in (False, True)])
        return auxiliary

    def _observe(self, evidence: Evidence) -> None:
        """Enters the findings: one state fixes a variable, and several states or a likelihood become a factor."""
        allowed: dict[int, frozenset[int]] = {}
        for finding in evidence.findings:
            if isinstance(finding, Likelihood):
                weights = finding.weights
                self.add((finding.variable,), weights if self.network.exact else list(map(widen, weights)))
                continue
            for part in conjuncts(finding):
                variable, states = self.literal(part)
                allowed[variable] = states & allowed[variable] if variable in allowed else states
        for variable, states in allowed.items():
            if len(states) == 1:
                (self.fixed[variable],) = states
            else:
                self.add((variable,), [int(state in states) for state in range(self.sizes[variable])])

    def _add_gate(self, variable: int, cpd: Rows) -> None:
        """Rows keyed by events, as a factor for each row: its distribution where its key holds, and 1 elsewhere."""
        keys = [self.literal(key) for key in (cpd.keys[:-1] if cpd.has_else else cpd.keys)]
        if cpd.has_else:  # it holds where the disjunction of the other keys does not
            auxiliary, states = self.literal(Junction(is_and=False, parts=tuple(keys))) if len(keys) != 1 else keys[0]
            keys.append(Is(auxiliary, frozenset(range(self.sizes[auxiliary])) - states))
        ones = (1,) * self.sizes[variable]
        for (auxiliary, states), row in zip(keys, cpd.outcomes, strict=True):
            self.add(
                (auxiliary, variable), [p for s in range(self.sizes[auxiliary]) for p in (row if s in states else ones)]
            )

    def _add_noisy(self, variable: int, cpd: NoisyMax) -> None:
        """Noisy-MAX by temporal decomposition (Heckerman, 1993): a chain that carries the highest state so far.

        All such chains take the parents in one order, which keeps the treewidth low where they share parents.
        """
        if self.network.typed.subnormal and not self.network.exact:
            cpd = cpd.with_rows([tuple(map(widen, row)) for row in cpd.rows])
        size, least = self.sizes[variable], cpd.ranking[0]
        effects: dict[int, list[Numbers]] = {}  # for each variable that causes depend on, what each state produces
        # For each state, the distribution that is certain of it.
        certain = [tuple(int(state == other) for other in range(size)) for state in range(size)]
        for cause, effect in cpd.causes:
            parent, states = self.literal(cause)
            rows = effects.setdefault(parent, [certain[least]] * self.sizes[parent])
            for state in states:
                rows[state] = effect if rows[state] is certain[least] else cpd.higher(tuple(rows[state]), effect)
        if self.fixed.get(variable) == least:  # nothing produced anything, so the parents stay independent
            self.add((), [cpd.leak[least]])
            for parent, rows in effects.items():
                self.add((parent,), [row[least] for row in rows])
            return
        if auxiliaries := range(len(self.sizes), len(self.sizes) + len(effects) - 1):
            self.noisy.append(NoisyFactor(variable, cpd.ranking, cpd.leak, effects, auxiliaries))
        so_far: tuple[int, ...] = ()  # the variable for the maximum so far; at first there is only the leak
        for position, parent in enumerate(sorted(effects), 1):
            auxiliary = variable if position == len(effects) else self.new_auxiliary(size, (*so_far, parent))
            self.random_auxiliary.add(auxiliary)
            befores = certain if so_far else [cpd.leak]
            rows = [cpd.higher(before, tuple(row)) for before in befores for row in effects[parent]]
            self.add((*so_far, parent, auxiliary), list(chain.from_iterable(rows)))
            so_far = (auxiliary,)
        if not effects:
            self.add((variable,), cpd.leak)
