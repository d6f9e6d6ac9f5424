"""The discretised network: factors for the discrete variables, and the groups that the continuous ones fall into."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from itertools import pairwise
from math import prod

from bayescli import graph
from bayescli.engine.problem import Factor
from bayescli.errors import InputError
from bayescli.inference.factors import Factors, TableCache
from bayescli.inference.gaussian.groups import Cut, Interval, LinearFinding, Member, connect, likelihood
from bayescli.inference.gaussian.posterior import INFINITY, ZERO, Known, equation, written
from bayescli.inference.solver import Scenario
from bayescli.model.cpds import Cpd, Logistic, Normal, Rows
from bayescli.model.events import FALSE, RELATIONS, TRUE, Event, Is, Threshold, atoms, map_atoms, variables_in
from bayescli.model.logic import assignments, index_of
from bayescli.model.questions import Evidence, Likelihood
from bayescli.numeric import widen

_CONFIGURATIONS_A_ROW = 8  # of the variables that keys name; with more, an auxiliary variable says which row holds


class HybridFactors(Factors):
    """The thresholds on a continuous variable cut its line into intervals, and an indicator says which it is in.

    That makes every event discrete, the `target` among them. Nothing is integrated yet: `groups` have no factors.
    `known` has the continuous variables that are set, measured or constant.
    """

    def __init__(self, scenario: Scenario, variables: Sequence[int], cache: TableCache, target: Event = TRUE) -> None:
        self.known = {variable: widen(value) for variable, value in scenario.settings.items()}
        self._set, self._asked = scenario.settings, variables
        self._intervals: dict[int, list[Interval]] = {}
        self._indicators: dict[int, int] = {}
        self._grouped: set[int] = set()
        findings = []
        for finding in scenario.evidence.findings:
            if not isinstance(finding, Threshold) or finding.relation != "=":
                findings.append(finding)
            elif self.known.setdefault(finding.variable, value := widen(finding.bound)) != value:
                findings.append(FALSE)
        self._events = [target, *(finding for finding in findings if not isinstance(finding, Likelihood))]
        unmeasured = scenario._replace(evidence=Evidence(tuple(findings)))
        super().__init__(unmeasured, [*variables, *self.known, *variables_in(target)], cache)
        self.target = self.literal(target)
        members = [self._member(variable) for variable in self._parents_first()]
        self.groups = connect([*members, *map(self._range_member, self._indicators)], self.sizes)

    @property
    def work(self) -> int:
        """About how many equations it takes to solve every component of every group."""
        return sum([len(group.members) * group.configurations for group in self.groups])

    def literal(self, event: Event) -> Is:
        return super().literal(self._discrete(event) if isinstance(event, Threshold) else event)

    def where_target(self, truth: bool) -> Factor:
        """1 where the target has this truth, and 0 elsewhere."""
        auxiliary, states = self.target
        values = [int((state in states) == truth) for state in range(self.sizes[auxiliary])]
        return Factor((auxiliary,), (len(values),), values) if values[1:] else Factor((), (), values)

    def pruned(self) -> "HybridFactors":
        """Relevance pruning, in place: a group cut off from the question matters only by where it is possible."""
        scopes = [[*group.scope, *group.unknowns] for group in self.groups]
        scopes += [[*self._asked, self.target.variable], *(list(factor.scope) for factor in self.factors)]
        connected = graph.connected_groups([[v for v in scope if v not in self.fixed] for scope in scopes])
        reached = next(set(indices) for indices in connected if len(self.groups) in indices)
        kept = ([group] if index in reached else group.support(self.sizes) for index, group in enumerate(self.groups))
        self.groups = [group for groups in kept for group in groups]
        return self

    def _discrete_part(self) -> list[int]:
        """Sorts the relevant variables into constants, members of groups, and the discrete ones that it returns."""
        network = self.network
        for variable in self.relevant:
            cpd = network.cpds[variable]
            if network.exact and not self.sizes[variable]:
                message = f"`{network.variables[variable].name}` is continuous, so this answer is not a fraction"
                raise InputError("continuous", message, "leave out --exact")
            if (value := _constant(cpd)) is not None and variable not in self.known:
                self.known[variable] = value
            elif is_logistic(cpd) or not (self.sizes[variable] or variable in self._set):
                self._grouped.add(variable)
            if not all(self.sizes[parent] for parent in network.parents[variable]):
                self._events += cpd.conditions
        self._intervals = partition(self._events, self.known)
        for variable, intervals in self._intervals.items():
            self._indicators[variable] = self.new_auxiliary(len(intervals), (variable,))
            self.random_auxiliary.add(self._indicators[variable])
        return [variable for variable in self.relevant if self.sizes[variable] and variable not in self._grouped]

    def _discrete(self, event: Event) -> Event:
        return discretise(event, self.known, self._intervals, self._indicators)

    def _parents_first(self) -> list[int]:
        """The variables that belong to groups, in topological order."""
        variables = sorted(self._grouped)
        indices = {variable: index for index, variable in enumerate(variables)}
        parents = [[indices[p] for p in self.network.parents[variable] if p in indices] for variable in variables]
        return [variables[index] for index in graph.topological_sort(parents)[0]]

    def _configurations(
        self, variables: Sequence[int]
    ) -> tuple[tuple[int, ...], dict[tuple[int, ...], dict[int, int]]]:
        """The variables that are not fixed; and for each of their configurations, the states of all."""
        fixed = {variable: self.fixed[variable] for variable in variables if variable in self.fixed}
        scope = tuple([variable for variable in variables if variable not in fixed])
        return scope, {key: fixed | dict(zip(scope, key, strict=True)) for key in assignments(scope, self.sizes)}

    def _member(self, variable: int) -> Member:
        """A continuous variable's equations, or a logistic one's likelihoods."""
        cpd, true = self.network.cpds[variable], self.network.variables[variable].true_state
        assert isinstance(cpd, Rows)
        choosers, row_of = self._row_choice(variable, cpd)
        scope, configurations = self._configurations([*choosers, variable] if self.sizes[variable] else choosers)
        pieces, distinct = {}, {}  # configurations with the same row share one piece
        for key, states in configurations.items():
            row, state = row_of(states), states.get(variable, 0)
            if (row, state) not in distinct:
                outcome = cpd.outcomes[row]
                distinct[row, state] = (
                    equation(variable, outcome, self.known)
                    if isinstance(outcome, Normal)
                    else likelihood(variable, outcome, state, true, self.known)
                )
            pieces[key] = distinct[row, state]
        return Member(scope, pieces)

    def _row_choice(self, variable: int, cpd: Rows) -> tuple[list[int], Callable[[dict[int, int]], int]]:
        """The discrete variables that choose among the rows, and the row that their states choose."""
        if len(cpd.keys) == 1:
            return [], lambda _: 0
        keys, parents = tuple(map(self._discrete, cpd.keys)), self.network.parents[variable]
        named = variables_in(*keys)
        if prod([self.sizes[v] for v in named if v not in self.fixed]) > _CONFIGURATIONS_A_ROW * len(keys):
            auxiliary = self.new_auxiliary(len(keys), tuple(named))
            certain = tuple(tuple(int(row == other) for other in range(len(keys))) for row in range(len(keys)))
            self._add_gate(auxiliary, Rows(keys, certain, cpd.has_else))
            return [auxiliary], lambda states: states[auxiliary]
        if (choices := cpd.choices) is None:
            return named, Rows(keys, cpd.outcomes).row_index
        return named, lambda states: choices[index_of(dict.fromkeys(parents, 0) | states, parents, self.sizes)]

    def _range_member(self, variable: int) -> Member:
        """The member that says a variable lies in the interval of its indicator."""
        indicator = self._indicators[variable]
        ranges = [LinearFinding(variable, {variable: 1.0}, ZERO, interval) for interval in self._intervals[variable]]
        scope, configurations = self._configurations([indicator])
        return Member(scope, {key: ranges[states[indicator]] for key, states in configurations.items()})


def partition(events: Iterable[Event], known: Known) -> dict[int, list[Interval]]:
    """For each variable that thresholds name and that is not known, the intervals between them, in order."""
    cuts: dict[int, set[Cut]] = {}
    for event in events:
        for atom in atoms(event):
            if isinstance(atom, Threshold) and atom.variable not in known:
                cuts.setdefault(atom.variable, {Cut(-INFINITY, 1), Cut(INFINITY, -1)}).add(_cut(atom))
    return {variable: list(pairwise(sorted(found))) for variable, found in cuts.items()}


def discretise(
    event: Event, known: Known, intervals: Mapping[int, list[Interval]], indicators: dict[int, int]
) -> Event:
    """An event with no thresholds. A variable's indicator is the discrete one that says which interval it is in."""

    def discrete(atom: Is | Threshold) -> Event:
        if isinstance(atom, Is):
            return atom
        if atom.variable in known:
            return TRUE if RELATIONS[atom.relation](known[atom.variable], widen(atom.bound)) else FALSE
        own = intervals[atom.variable]
        first_above = bisect_left(own, _cut(atom), key=lambda interval: interval[0])
        states = range(first_above) if "<" in atom.relation else range(first_above, len(own))
        return Is(indicators[atom.variable], frozenset(states))

    return map_atoms(event, discrete)


def _cut(threshold: Threshold) -> Cut:
    return Cut(widen(threshold.bound), -1 if threshold.relation in ("<", ">=") else 1)


def is_logistic(cpd: Cpd) -> bool:
    """Whether any row is logistic."""
    return isinstance(cpd, Rows) and any(isinstance(row, Logistic) for row in cpd.rows)


def _constant(cpd: Cpd) -> Decimal | None:
    """The one value that a variable can have."""
    only = cpd.outcomes[0] if isinstance(cpd, Rows) and len(cpd.outcomes) == 1 else None
    if isinstance(only, Normal) and not only.variance and not only.mean.weights:
        return written(only.mean.constant)
    return None
