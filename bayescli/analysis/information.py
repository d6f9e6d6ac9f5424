"""What is worth observing next: the mutual information between a target and each other variable."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal, localcontext
from math import ceil, floor, log, log2, pi, sqrt
from typing import TYPE_CHECKING, TypeVar

from bayescli.dseparation import d_connected
from bayescli.engine.planner import Goal
from bayescli.errors import InputError, LimitError, listing
from bayescli.inference.exact import ExactSolver
from bayescli.inference.partial import evidence_graph
from bayescli.inference.solver import Scenario
from bayescli.model.events import assignment
from bayescli.model.questions import Evidence
from bayescli.numeric import WIDE, Number, Numbers, format_number, narrow, normalise, widen
from bayescli.tuples import NamedTuple

if TYPE_CHECKING:
    from bayescli.inference.gaussian.mixture import NormalPart

_FEW_STATES = 4  # of a target; for so few, a pass for each is quicker, since each rules out more
_QUICK = 0.04  # predicted seconds for each state; past this the arithmetic outweighs the planning that one pass saves
_NOISE = 1e-13  # two probabilities that differ by less than this share differ only by rounding
_NEAR = 1e-3  # below this share, a logarithm loses digits that its series keeps
_POINTS = 20  # of quadrature in an interval, which is at most one standard deviation wide
_BULK, _TAIL = 9, 21  # standard deviations: where a normal has intervals of its own, and where its density still counts
_NARROWEST = 1e-6  # a standard deviation, as a share of the distance from the centre; doubles cannot resolve less
_LEAST = 1e-99  # a smaller mass counts as none

Real = TypeVar("Real", float, Decimal)


class Advice(NamedTuple):
    """A target's entropy, and its mutual information with each other variable, the most first; in bits."""

    target: str
    entropy: Number
    bits: dict[str, Number]
    notes: tuple[str, ...]


def advise(solver: ExactSolver, target: int, over: Sequence[int], evidence: Evidence) -> Advice:
    """Ranks the variables `over` by their mutual information with a discrete target, given the evidence.

    One that is d-separated from the target has none. A continuous variable is otherwise ranked only if its posterior is
    a mixture of normals.
    """
    variables = solver.network.variables
    name = variables[target].name
    if variables[target].continuous:
        remedy = f"give it a Boolean child with rows such as `{name} > 0: 1`, and make that the target"
        raise InputError("continuous", f"the target must be discrete, and `{name}` is continuous", remedy)
    candidates = [variable for variable in over if variable != target]
    prior = {state: p for state, p in enumerate(solver.distribution((target,), evidence)) if p}
    scenario = Scenario.of(solver.network, evidence)
    graph, observed = evidence_graph(scenario.network.parents, scenario.evidence)
    connected = d_connected(graph, [target], observed)
    rows = _conditionals(solver, target, list(prior), [v for v in candidates if v in connected], evidence)
    rows |= {variable: [()] * len(prior) for variable in candidates if variable not in connected}
    weights: Numbers = list(prior.values())
    with localcontext(WIDE):
        entropy = narrow(sum(-widen(p) * widen(p).ln() for p in weights) / Decimal(2).ln())
        bits = {variables[v].name: _in_bits(weights, rows[v]) for v in candidates if v in rows}
    # Values that differ only by rounding tie, and keep their order.
    ranked = sorted(bits, key=lambda name: -Decimal(format_number(bits[name], 11)))
    notes = []
    if left_out := [variables[variable].name for variable in sorted(candidates) if variable not in rows]:
        notes.append(f"Not ranked, for want of a posterior that is a mixture of normals: {listing(left_out)}.")
    if not entropy:
        notes.append(f"{name} is already certain, so there is nothing to learn about it.")
    return Advice(name, entropy, {name: bits[name] for name in ranked}, tuple(notes))


def _conditionals(
    solver: ExactSolver, target: int, states: Sequence[int], asked: Sequence[int], evidence: Evidence
) -> dict[int, Sequence[Numbers]]:
    """P(X | target, evidence) for each variable X that is asked about, as a row for each of the target's `states`."""
    sizes = solver.network.variables.sizes
    conditions = [evidence.given(assignment([target], [state])) for state in states]
    is_worth_trying = len(states) > _FEW_STATES and not solver.hybrid
    if is_worth_trying and (joints := _pairwise(solver, target, asked, evidence, conditions[0])):
        tables = zip(asked, joints, strict=True)
        return {v: [normalise(joint[t * sizes[v] : (t + 1) * sizes[v]]) for t in states] for v, joint in tables}
    discrete = [variable for variable in asked if sizes[variable]]
    marginals = [solver.marginals(discrete, condition) for condition in conditions]
    rows: dict[int, Sequence[Numbers]] = dict(zip(discrete, zip(*marginals, strict=True), strict=True))
    if solver.hybrid and (continuous := [variable for variable in asked if variable not in rows]):
        with suppress(LimitError):
            posteriors = [solver.hybrid.normal_parts(continuous, condition) for condition in conditions]
            for variable in set(continuous).intersection(*posteriors):
                if masses := _discretised([posterior[variable] for posterior in posteriors]):
                    rows[variable] = masses
    return rows


def _pairwise(
    solver: ExactSolver, target: int, asked: Sequence[int], evidence: Evidence, in_one_state: Evidence
) -> list[list[Number]] | None:
    """P(target, X, evidence) for each X from one backward pass, as the gradient by a table of ones over the two.

    None if that is slow, which the plan for one state of the target shows without the cost of planning for all.
    """
    sizes, engine = solver.network.variables.sizes, solver.engine
    if engine.marginals_seconds(solver.factors(in_one_state, asked).problem(), asked) > _QUICK:
        return None
    factors = solver.factors(evidence, [target, *asked])
    ones = range(len(factors.factors), len(factors.factors) + len(asked))
    for variable in asked:
        factors.add((target, variable), [1] * (sizes[target] * sizes[variable]))
    problem = factors.problem()
    if engine.planner.seconds(engine.planner.prepare(problem, Goal(passes=3)).cost) > _QUICK * sizes[target]:
        return None
    return engine.derivatives(problem, ones, every_state=False)[1]


def _in_bits(weights: Numbers, rows: Sequence[Numbers]) -> Number:
    """The mutual information, by way of Decimals if floats could underflow."""
    if any(0 < p < 1e-100 for row in (weights, *rows) for p in row):
        return narrow(_mutual_information(weights, rows, widen) / Decimal(2).ln())
    return _mutual_information(weights, rows, float) / log(2)


def _mutual_information(weights: Numbers, rows: Sequence[Numbers], real: Callable[[Number], Real]) -> Real:
    """I(T; X) in nats: the sum over t and x of P(t) P(x) f(P(x | t) / P(x)), where f is `_divergence`.

    `weights` has P(t), and `rows` has P(X | t) for each t.
    """
    prior, nats = list(map(real, weights)), real(0)
    for column in zip(*rows, strict=True):
        pairs = list(zip(prior, map(real, column), strict=True))
        if marginal := sum([weight * p for weight, p in pairs]):
            nats += marginal * sum([weight * _divergence(p / marginal) for weight, p in pairs])
    return nats


def _divergence(ratio: Real) -> Real | int:
    """r ln r - r + 1. The usual terms, r ln r, have the same sum but cancel, which would drown a weak dependence."""
    gap = ratio - 1
    if abs(gap) < _NEAR:
        return gap**2 / 2 - gap**3 / 6 + gap**4 / 12 - gap**5 / 20 if abs(gap) > _NOISE else 0
    return ratio * (ratio.ln() if isinstance(ratio, Decimal) else log(ratio)) - gap if ratio else 1


def _discretised(mixtures: Sequence[Sequence[NormalPart]]) -> list[list[float]] | None:
    """Mixtures of normals as distributions over one finite set of outcomes; or None if doubles cannot resolve them.

    The outcomes are the point masses, and then the points of a composite Gauss-Legendre rule. The mutual information
    of the results is thus that rule's value for the integral.
    """
    import numpy as np

    parts = [part for mixture in mixtures for part in mixture]
    atoms = list({part.mean for part in parts if not part.variance})
    rows = [[float(sum(p.share for p in own if not p.variance and p.mean == x)) for x in atoms] for own in mixtures]
    if not (smooth := [part for part in parts if part.variance]):
        return rows
    # In units of the narrowest normal, and from its mean, which leaves it the most digits.
    narrowest = min(smooth, key=lambda part: part.variance)
    with localcontext(WIDE):
        unit = narrowest.variance.sqrt()
        normals = {p: (float((p.mean - narrowest.mean) / unit), float(p.variance.sqrt() / unit)) for p in smooth}
    if not all(abs(mean) * _NARROWEST < sd < 1 / _LEAST for mean, sd in normals.values()):
        return None
    ends: set[float] = set()
    for mean, sd in set(normals.values()):
        step = 2.0 ** floor(log2(sd))  # so that many normals share their intervals
        ends.update(step * k for k in range(floor((mean - _BULK * sd) / step), ceil((mean + _BULK * sd) / step) + 1))
    edges = np.array(sorted(ends))[:, None]
    nodes, weights = np.polynomial.legendre.leggauss(_POINTS)
    halves = np.diff(edges, axis=0) / 2
    points, widths = (edges[:-1] + halves * (nodes + 1)).ravel(), (halves * weights).ravel()
    for row, mixture in zip(rows, mixtures, strict=True):
        masses = np.zeros(len(points))
        for part in filter(normals.__contains__, mixture):
            mean, sd = normals[part]
            near = slice(*np.searchsorted(points, [mean - _TAIL * sd, mean + _TAIL * sd]))
            density = np.exp(-(((points[near] - mean) / sd) ** 2) / 2) / (sd * sqrt(2 * pi))
            masses[near] += float(part.share) * density * widths[near]
        row += np.where(masses < _LEAST, 0.0, masses).tolist()
    return rows
