"""The value of an entry or a parameter at which an influence diagram's best policy changes.

Under one policy the expected utility, times the probability of the evidence, is linear in an entry. So from a value
where a rival policy is better, the point where their two lines cross is found in one step, and the diagram is solved
again there until no rival is left (Dinkelbach's method).

A parameter can act along a curve, and a rival can then be better in a narrow interval alone. So its range is cut into
pieces, as in adaptive quadrature, until the margin by which each choice wins is too straight to reach 0 unseen.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator
from fractions import Fraction
from functools import cache, partial
from math import sqrt

from bayescli.analysis.decisions import Choice, decide
from bayescli.analysis.parameters import Parameters, Position
from bayescli.errors import BayesError, ImpossibleEvidenceError, LimitError
from bayescli.inference.decisions import Amount, DecisionSolver, Strategy
from bayescli.inference.solver import Scenario
from bayescli.model.cpds import Cpd
from bayescli.model.network import Network
from bayescli.model.questions import Evidence
from bayescli.numeric import ratio
from bayescli.tuples import NamedTuple

_MARGIN = 1e-9  # a probability stops so much short of 0 and 1, where the evidence may be impossible
_NEGLIGIBLE = 1e-30  # a crossing that is so small a share of where its search began is at 0
_HALVINGS = 24  # of one step along a parameter's curve, at most
_ROUNDS, _UNAIDED_ROUNDS = 100, 8  # of false position, which along a curve can crawl without some bisection


class Flip(NamedTuple):
    """The value past which another policy is best, and the first of that policy's choices that is new."""

    value: float
    choice: Choice | None


Flips = tuple[Flip | None, Flip | None]  # the nearest below the present value, and the nearest above it
_Change = Callable[[Network, float], dict[int, Cpd]]


def find_flips(
    solver: DecisionSolver, evidence: Evidence, places: Iterable[str | Position], values: Iterable[float]
) -> Iterator[tuple[Flips, tuple[float, float] | None]]:
    """For each parameter or entry, its nearest flips; and if a probability has any, the MEU's range as it moves."""
    diagram, chosen = solver.network, {row[:3] for row in decide(solver, evidence).rows}
    parameters = Parameters(diagram, range(len(diagram.variables)) if diagram.parameters else ())
    largest = max((max(amount) for term in solver.utilities for amount in term.amounts), default=0) or 1
    for place, value in zip(places, values, strict=False):
        change = partial(_with_parameter, parameters, place) if isinstance(place, str) else partial(_covaried, place)
        search = _Search(solver, evidence, chosen, change)
        if isinstance(place, str):
            # An irrational share never lands on 0 or 1, where a situation in which a choice flips may cease to arise.
            step = (abs(value) or 0.04) / sqrt(17)
            yield (search.walk(value, -step), search.walk(value, step)), None
        elif diagram.variables[place[0]].role == "utility":
            reach = largest / _MARGIN
            yield (search.between(value, value - reach), search.between(value, value + reach)), None
        else:
            flips = search.between(value, value * _MARGIN), search.between(value, 1 - (1 - value) * _MARGIN)
            yield flips, search.extremes() if any(flips) else None


class _Search:
    """Solves a diagram again and again as one number moves. `change` gives the CPDs that differ at a value of it."""

    def __init__(self, solver: DecisionSolver, evidence: Evidence, chosen: Container[object], change: _Change) -> None:
        self._evidence, self._current, self._chosen = evidence, solver.strategy(evidence), chosen

        @cache
        def at(x: float) -> DecisionSolver:
            diagram, changed = solver.network, change(solver.network, x)
            cpds = [changed.get(variable, cpd) for variable, cpd in enumerate(diagram.cpds)]
            moved = DecisionSolver(diagram.replace(cpds=cpds), solver.resources)
            moved.engine = solver.engine  # which has the plans
            return moved

        self._at = at

    def extremes(self) -> tuple[float, float]:
        """The least and the greatest MEU as a probability goes from 0 to 1.

        It is the upper envelope of the policies' monotone curves: greatest at an end, and least where two curves cross.
        """
        ends = []
        for end, inside in ((0.0, _MARGIN**2), (1.0, 1 - _MARGIN / 1000)):
            try:
                self._best(end)
                ends.append(end)
            except ImpossibleEvidenceError:
                ends.append(inside)
        left, right = ends

        def is_falling(x: float) -> bool:
            return self._worth(self._best(x), right).over(self._best(x).total) < 0

        lowest, _ = self._crossing(self._best(left), left, right, is_falling)
        found = [float(self._best(x).total.net) for x in (left, lowest, right)]
        return min(found), max(found)

    def _best(self, x: float) -> Strategy:
        return self._at(x).strategy(self._evidence)

    def walk(self, near: float, step: float) -> Flip | None:
        """Walks away from a parameter's value in growing steps, and in shrinking ones once the model is invalid."""
        first, growth = step, 4.0
        while _MARGIN < step / first < 1 / _MARGIN:
            try:
                if flip := self._along_curve(near, near + step, _HALVINGS):
                    return flip
                near += step
            except BayesError as error:
                if isinstance(error, LimitError) and error.diagnostics[0].code != "number-size":
                    raise  # since it says nothing of the value
                growth = 0.5
            step *= growth
        return None

    def _along_curve(self, near: float, far: float, halvings: int) -> Flip | None:
        """The first flip in an interval, which is halved while any margin could reach 0 between the samples."""
        middle = (near + far) / 2
        if halvings and any(map(_bends, self._margins(far), self._margins(middle), self._margins(near))):
            return self._along_curve(near, middle, halvings - 1) or self._along_curve(middle, far, halvings - 1)
        return self.between(near, middle) or self.between(middle, far)

    def _margins(self, x: float) -> list[float]:
        """By how much each of the current choices beats each option, in each situation."""
        return [
            float(options[choice].over(option))
            for current, policy in zip(self._current.policies, self._best(x).policies, strict=True)
            for choice, options in zip(current.choices, policy.options, strict=True)
            for option in options
        ]

    def between(self, near: float, far: float) -> Flip | None:
        """The flip between a value at which the current policy is best and another, if it is not best at both."""

        def holds(x: float) -> bool:
            return self._lead(self._best(x), self._current, x) <= 0

        if holds(far):
            return None
        x, beyond = self._crossing(self._current, near, far, holds)
        rows = decide(self._at(beyond), self._evidence).rows
        return Flip(x, next((row for row in rows if row[:3] not in self._chosen), None))

    def _crossing(
        self, own: Strategy, near: float, far: float, is_near: Callable[[float], bool]
    ) -> tuple[float, float]:
        """False position: a value at which the best policies of the two sides tie, and one on its far side.

        `own` is best at `near`. Where a third policy beats both, `is_near` says which end moves there.
        """
        negligible = _NEGLIGIBLE * abs(near or far)
        for attempt in range(_ROUNDS):
            rival = self._best(far)
            behind, ahead = max(self._lead(own, rival, near), 0), max(self._lead(rival, own, far), 0)
            x = (near * ahead + far * behind) / (behind + ahead) if behind else near
            if attempt > _UNAIDED_ROUNDS and attempt % 2:
                x = (near + far) / 2
            x = x if abs(x) > negligible else 0.0
            if x in (near, far) or all(self._lead(self._best(x), other, x) <= 0 for other in (own, rival)):
                break
            if is_near(x):
                near, own = x, self._best(x)
            else:
                far = x
        return x, far

    def _lead(self, one: Strategy, other: Strategy, x: float) -> float:
        """One strategy's lead over another where the number is x, times the evidence's weight there."""
        if [policy.choices for policy in one.policies] == [policy.choices for policy in other.policies]:
            return 0
        lead = float(self._worth(one, x).over(self._worth(other, x)))
        if not lead or not self._evidence.findings:
            return lead
        return lead * float(ratio(*(each.exact.weight(self._evidence) for each in (self._best(x), self._current))))

    def _worth(self, strategy: Strategy, x: float) -> Amount:
        """The expected utility of following a strategy where the number is x."""
        solver, own = self._at(x), self._best(x)
        if own is strategy:
            return own.total
        parents, cpds = list(own.network.parents), list(own.network.cpds)
        for decision in own.open:
            parents[decision], cpds[decision] = strategy.network.parents[decision], strategy.network.cpds[decision]
        scenario = Scenario(own.network.replace(parents=parents, cpds=cpds), own.evidence, {})
        (total,) = solver.expectations(scenario, solver.utilities) or [own.nothing]
        return total


def _bends(first: float, middle: float, last: float) -> bool:
    """Whether a curve through three evenly spaced samples could reach 0 unseen.

    A parabola strays from its chords by an eighth of their second difference, and higher powers by more.
    """
    nearest = min(abs(first), abs(middle), abs(last))
    return middle != 0 and abs(first - 2 * middle + last) > nearest + _MARGIN * abs(middle)


def _with_parameter(parameters: Parameters, name: str, diagram: Network, x: float) -> dict[int, Cpd]:
    """The CPDs that a parameter reaches, with their probabilities as floats."""
    cpds = parameters.cpds_at(name, Fraction(repr(x)))
    for variable, cpd in cpds.items():
        if diagram.variables[variable].role == "chance":
            cpds[variable] = cpd.with_rows([tuple(map(float, row)) if type(row) is tuple else row for row in cpd.rows])
    return cpds


def _covaried(place: Position, diagram: Network, x: float) -> dict[int, Cpd]:
    """A CPD with one entry changed. The rest of a row of probabilities makes way in proportion."""
    variable, index = place
    rows = list(diagram.cpds[variable].rows)
    row, state = divmod(index, len(rows[0]))
    others = [p for other, p in enumerate(rows[row]) if other != state]
    shares = [(1 - x) * (p / sum(others) if any(others) else 1 / len(others)) for p in others]
    rows[row] = (*shares[:state], x, *shares[state:])
    return {variable: diagram.cpds[variable].with_rows(rows)}
