"""The groups that continuous variables fall into, and the components of each group's mixture.

A group is a connected set of unmeasured continuous variables. For each configuration of its discrete parents it has one
component: a Gaussian, truncated by the ranges and tilted by the logistic findings on it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from math import exp, log, prod

from bayescli import graph
from bayescli.inference.gaussian.posterior import INFINITY, ZERO, Equation, Gaussian, Known, Terms, evaluate, substitute
from bayescli.inference.gaussian.quadrature import log_logistic
from bayescli.model.cpds import Logistic, Normal, Outcome
from bayescli.model.logic import assignments
from bayescli.numeric import WIDE, Numbers
from bayescli.tuples import NamedTuple

LEAST_LOG = Decimal("-2e14")  # of a weight whose exponent the engine can hold
_LEAST_FLOAT_LOG = -690  # and of one that a double can


class Cut(NamedTuple):
    """A point on the line. `side` is -1 just below the value, 0 at it, and 1 just above it."""

    value: Decimal
    side: int


Interval = tuple[Cut, Cut]  # one point, if they have the same value


class LinearFinding(NamedTuple):
    """A linear function that lies in an interval; or with none, the score of a logistic event that happened."""

    source: int  # the variable that has the interval, or the logistic child
    terms: Terms
    constant: Decimal
    interval: Interval | None = None

    def log_likelihood(self, value: Decimal) -> Decimal:
        """The log probability of the finding, where the evidence leaves the function just this value."""
        if not self.interval:
            return min(value, ZERO) + Decimal(log_logistic(abs(float(value))))
        on_a_cut = [cut.value for cut in self.interval if abs(cut.value - value) <= abs(value).scaleb(-16)]
        low, high = self.interval
        return ZERO if low < Cut(on_a_cut[0] if on_a_cut else value, 0) < high else -INFINITY

    def log_support(self) -> Decimal:
        """Where the function has spread, the finding is possible unless its interval is one point."""
        return -INFINITY if self.interval and self.interval[0].value == self.interval[1].value else ZERO


Observation = LinearFinding | Decimal  # the latter is the logarithm of a plain probability


def likelihood(variable: int, outcome: Outcome, state: int, true_state: int | None, known: Known) -> Observation:
    """What it says of the unknowns that a discrete variable is in a state."""
    assert not isinstance(outcome, Normal)
    if not isinstance(outcome, Logistic):
        return Decimal(log(outcome[state])) if outcome[state] else -INFINITY
    terms, constant, _ = substitute(outcome.score, known)
    sign = 1 if state == true_state else -1
    return LinearFinding(variable, {parent: sign * weight for parent, weight in terms.items()}, sign * constant)


class Component:
    """A Gaussian, with the `findings` that are left to integrate, each now a function of its noises.

    `log_weight` is the log density of all else: the measurements, and the findings that they settle.
    """

    def __init__(self, gaussian: Gaussian, observations: Iterable[Observation]) -> None:
        self.gaussian, self.log_weight = gaussian, gaussian.log_density
        self.findings: list[LinearFinding] = []
        for each in observations:
            if isinstance(each, Decimal):
                self.log_weight += each
            elif self.log_weight > -INFINITY:
                mean, loadings = evaluate(each.terms, each.constant, gaussian.means), gaussian.loadings(each.terms)
                self.log_weight += each.log_support() if loadings else each.log_likelihood(mean)
                if loadings:
                    self.findings.append(LinearFinding(each.source, loadings, mean, each.interval))
        if self.log_weight == -INFINITY:
            self.findings = []


class Member(NamedTuple):
    """What one variable adds to a group, in each configuration of some discrete variables."""

    scope: tuple[int, ...]
    pieces: Mapping[tuple[int, ...], Equation | Observation]


class GaussianGroup(NamedTuple):
    """Members that share `unknowns`, the unmeasured continuous variables, and depend on a discrete `scope`."""

    members: list[Member]  # parents first
    unknowns: list[int]
    scope: tuple[int, ...]
    configurations: int  # of that scope

    def components(self, sizes: Sequence[int]) -> Iterator[Component]:
        """One for each configuration, the last variable changing fastest."""
        gaussians: dict[tuple[int, ...], Gaussian] = {}  # configurations often differ only in their findings
        for configuration in assignments(self.scope, sizes):
            states = dict(zip(self.scope, configuration, strict=True))
            chosen = [pieces[tuple([states[variable] for variable in scope])] for scope, pieces in self.members]
            equations = [piece for piece in chosen if isinstance(piece, Equation)]
            if (key := tuple(map(id, equations))) not in gaussians:
                gaussians[key] = Gaussian(equations)
            yield Component(gaussians[key], [piece for piece in chosen if not isinstance(piece, Equation)])

    def support(self, sizes: Sequence[int]) -> list[GaussianGroup]:
        """Groups that are possible in the same configurations, and need no integrals if every variable has spread."""
        members = []
        for scope, pieces in self.members:
            if any(isinstance(piece, Equation) and not piece.variance for piece in pieces.values()):
                return [self]
            observed = {key: piece for key, piece in pieces.items() if not isinstance(piece, Equation)}
            logs = {key: each if isinstance(each, Decimal) else each.log_support() for key, each in observed.items()}
            if any(logs.values()):
                members.append(Member(scope, logs))
        return connect(members, sizes)


def connect(members: Sequence[Member], sizes: Sequence[int]) -> list[GaussianGroup]:
    """The members, grouped by the unknowns that they share. A measured variable is a constant, and connects nothing.

    Members with no unknown are grouped by their scope, so that hundreds of measurements of one class are one factor.
    """
    unknowns = [{v for p in pieces.values() if not isinstance(p, Decimal) for v in p.terms} for _, pieces in members]
    groups = []
    ties = [own or [member.scope] for own, member in zip(unknowns, members, strict=True)]
    for indices in graph.connected_groups(ties):
        inside = [members[index] for index in indices]
        own = list(dict.fromkeys(unknown for index in indices for unknown in unknowns[index]))
        scope = tuple(sorted({variable for member in inside for variable in member.scope}))
        groups.append(GaussianGroup(inside, own, scope, prod([sizes[variable] for variable in scope])))
    return groups


def exponentials(logs: Sequence[Decimal]) -> Numbers:
    """The entries of a factor, from their logarithms: floats, or decimals if any would underflow."""
    if any(-INFINITY < each < _LEAST_FLOAT_LOG for each in logs):
        return list(map(WIDE.exp, logs))
    return list(map(exp, logs))
