"""The gradient of P(evidence) by every entry of every CPD, from one backward pass through variable elimination.

P(evidence) is multilinear in the entries (Darwiche, "A differential approach to inference in Bayesian networks", 2003).
The engine differentiates it by the entries of factors, and here those are gathered into the rows of the CPDs.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING

import numpy as np

from bayescli.analysis.entries import joint_entries
from bayescli.arrays import Array
from bayescli.engine.problem import Factor
from bayescli.errors import InputError
from bayescli.inference.decisions import Amount, Utility, add_utilities, averages
from bayescli.inference.exact import ExactSolver
from bayescli.inference.factors import Factors
from bayescli.model.cpds import Cpd, NoisyMax, Rows, Table
from bayescli.model.events import TRUE, Event, Is, negate, variables_in
from bayescli.model.network import Joint, Network
from bayescli.model.quantities import Quantity, Tabulated
from bayescli.model.questions import Evidence
from bayescli.model.variables import Variable, Variables
from bayescli.numeric import Number, Numbers, normalise, widen
from bayescli.tuples import NamedTuple

if TYPE_CHECKING:
    from bayescli.inference.gaussian.mixture import Mixture


class Weight(NamedTuple):
    """The probability or density of some evidence, with its gradient by the CPD of each variable that is relevant."""

    value: Number
    gradients: dict[int, Array]  # flat, a row after a row
    absent: dict[int, Array]  # for each row of a noisy node, the part of the weight in which that cause is absent


class Ratio(NamedTuple):
    """An answer as (above · weights) / (below · weights), which is a ratio of linear functions of any one CPD."""

    answer: Number
    above: Sequence[float]
    below: Sequence[float]
    weights: Sequence[Weight]


def probability_ratio(exact: ExactSolver, target: Event, evidence: Evidence) -> Ratio:
    """P(target | evidence), from the weights of the evidence with the target and without it."""
    passes, over = _BackwardPasses(exact, evidence), variables_in(target)
    if mixture := passes.mixture(over, (), target):
        # The densities do not change with any table, and one mixture puts both sides on the same scale.
        weights = [passes.run(mixture.factors, mixture.factors.where_target(truth)) for truth in (True, False)]
    else:
        sides = target, negate(target, exact.network.variables.sizes)
        weights = [passes.run(passes.factors(evidence.given(side), over)) for side in sides]
    if not any(values := [weight.value for weight in weights]):
        raise exact.impossible(evidence)
    return Ratio(normalise(values)[0], [1, 0], [1, 1], weights)


def expectation_ratio(
    exact: ExactSolver, quantity: Quantity, evidence: Evidence, diagram: Network, utilities: Collection[int]
) -> Ratio:
    """E(quantity | evidence), from the weight of the evidence and the same times the quantity's gains and its losses.

    Each of the `utilities` of a diagram becomes a fair coin with the same rows, whose gradient is each row's weight.
    """
    variables, cpds = list(exact.network.variables), list(exact.network.cpds)
    continuous = {}
    if isinstance(quantity, Tabulated):
        terms = [_term(quantity.variables, quantity.values)]
    else:
        terms = [_term((), [quantity.constant])]
        for v, coefficient in quantity.coefficients:
            if v in utilities:
                terms.append(_term(diagram.parents[v], [coefficient * value for (value,) in diagram.table(v)]))
                variables[v] = Variable(variables[v].name)
                cpds[v] = diagram.cpds[v].with_rows([(0.5, 0.5)] * len(cpds[v].rows))
            elif variables[v].continuous:
                continuous[v] = widen(coefficient)
            else:
                terms.append(_term((v,), [coefficient * value for value in variables[v].values]))
    passes = _BackwardPasses(exact.on(exact.network.replace(variables=Variables(variables), cpds=cpds)), evidence)
    if mixture := passes.mixture(quantity.variables, quantity.variables, TRUE):
        terms += [_term(scope, means) for scope, means in mixture.conditional_means(continuous)]
    factors = mixture.factors if mixture else passes.factors(evidence, quantity.variables)
    part, scale = add_utilities(factors, terms)
    whole, gains, losses = weights = [passes.run(factors, Factor((part,), (3,), row)) for row in np.eye(3).tolist()]
    if not whole.value:
        raise exact.impossible(evidence)
    (amount,) = averages([whole.value], [gains.value], [losses.value], scale)
    return Ratio(amount.net, [0, scale, -scale], [1, 0, 0], weights)


def _term(scope: tuple[int, ...], values: Numbers) -> Utility:
    return Utility(scope, [Amount(max(float(value), 0.0), max(-float(value), 0.0)) for value in values])


class _BackwardPasses:
    """Differentiates a network once it is rewritten so that every number in its file is an entry of a factor."""

    def __init__(self, exact: ExactSolver, evidence: Evidence) -> None:
        self._evidence = evidence
        self._intervened = {action.variable for action in evidence.actions}
        self._is_joint = isinstance(exact.network, Joint)
        network = _as_one_table(exact.network) if self._is_joint else exact.network
        network, self._draws = _with_draws(network, self._intervened)
        self._solver = exact.on(network)

    def factors(self, evidence: Evidence, over: Sequence[int]) -> Factors:
        """The factors of P(over, evidence). No variable of a joint table is barren."""
        return self._solver.factors(evidence, range(len(self._solver.network.variables)) if self._is_joint else over)

    def mixture(self, asked: Sequence[int], kept: Sequence[int], target: Event) -> Mixture | None:
        """The same with the continuous variables integrated out, if any bears on the question."""
        hybrid = self._solver.hybrid
        if not hybrid or not hybrid.bears_on(asked, self._evidence):
            return None
        mixture = hybrid.mixture(kept, self._evidence, target)
        if mixture.prefers_point_masses:
            message = "a measured value is certain in some cases and has a density in others, so the answer can jump"
            raise InputError("continuous", message, "give the rows that have `sd: 0` some spread")
        return mixture

    def run(self, factors: Factors, *more: Factor) -> Weight:
        """The backward pass over the factors and `more`, with its results gathered by CPD."""
        network, skipped = self._solver.network, self._intervened | self._draws.keys()
        places = {v: own for v, own in factors.cpd_indices.items() if v not in skipped and network.variables.sizes[v]}
        wanted = [index for own in places.values() for index in own]
        problem = factors.problem()._replace(factors=[*factors.factors, *more])
        value, tables = self._solver.engine.derivatives(problem, wanted)
        by_index = dict(zip(wanted, tables, strict=True))
        gradients, absent = {}, {}
        for variable, own in places.items():
            pairs = [(factors.factors[index], by_index[index]) for index in own]
            gradients[variable] = _by_row(network.cpds[variable], network.variables.sizes[variable], pairs).ravel()
        for variable, draws in self._draws.items():
            if draws[0] in gradients:
                # A draw's first row is the cause's effect, and its second is for where the cause is absent.
                noisy, size = network.cpds[variable], network.variables.sizes[variable]
                assert isinstance(noisy, NoisyMax)
                *causes, leak = map(gradients.pop, draws)
                gradients[variable] = np.concatenate([*(cause[:size] for cause in causes), leak])
                absent[variable] = np.array([*(cause[size + noisy.ranking[0]] for cause in causes), 0 * leak[0]])
        return Weight(value, gradients, absent)


def _by_row(cpd: Cpd, size: int, pairs: Sequence[tuple[Factor, Numbers]]) -> Array:
    """Gathers the gradients of the factors that a CPD became into the rows that they came from."""
    if isinstance(cpd, Rows) and cpd.choices is None:
        # Each row has one of the last factors, which is all ones where the row's key does not hold.
        rows = pairs[-len(cpd.keys) :]
        used = [np.reshape(factor.values, (-1, size)).min(axis=1) < 1 for factor, _ in rows]
        return np.array([_array(table, size)[holds].sum(axis=0) for (_, table), holds in zip(rows, used, strict=True)])
    table = _array(pairs[0][1], size)
    if not isinstance(cpd, Rows):
        return table
    sums = np.zeros((len(cpd.keys), size), table.dtype)
    np.add.at(sums, np.array(cpd.choices), table)
    return sums


def _array(values: Numbers, size: int) -> Array:
    """A flat table in rows of `size`: of floats, or all of Decimals if any entry lies beyond the range of a float."""
    table = np.array(values).reshape(-1, size)
    return decimals(table) if table.dtype == object else table.astype(float, copy=False)


def decimals(values: Array | Numbers) -> Array:
    """An array of Decimals, with which numpy's arithmetic works slowly, but cannot underflow."""
    return np.asarray(np.frompyfunc(Decimal, 1, 1)(np.asarray(values, object)))


def _as_one_table(joint: Network) -> Network:
    """A joint table as the CPD of its last variable, given all the others, whose own tables are ones."""
    *others, last = joint.variables.sizes
    cells = Table(np.reshape(joint_entries(joint), (-1, last)).tolist())
    parents = [*[()] * len(others), tuple(range(len(others)))]
    return joint.replace(parents=parents, cpds=[*(Table([(1.0,) * size]) for size in others), cells])


def _with_draws(network: Network, intervened: set[int]) -> tuple[Network, dict[int, list[int]]]:
    """Gives each cause of a noisy node, and its leak, an auxiliary variable: its draw, the state it produces alone.

    Their numbers are then entries of plain rows, and the node itself only takes the highest.
    """
    variables, parents, cpds = list(network.variables), list(network.parents), list(network.cpds)
    draws: dict[int, list[int]] = {}
    for child, cpd in enumerate(network.cpds):
        size = network.variables.sizes[child]
        if not isinstance(cpd, NoisyMax) or child in intervened or size == 1:
            continue
        certain = [tuple(float(state == other) for other in range(size)) for state in range(size)]
        nothing = certain[cpd.ranking[0]]
        own = draws[child] = list(range(len(variables), len(variables) + len(cpd.causes) + 1))
        variables += [Variable(variables[child].name, variables[child].states)] * len(own)
        for cause, effect in cpd.causes:
            parents.append(tuple(variables_in(cause)))
            cpds.append(Rows((cause, negate(cause, network.variables.sizes)), (effect, nothing), has_else=True))
        parents.append(())
        cpds.append(Table([cpd.leak]))
        causes: list[tuple[Event, tuple[float, ...]]] = [
            (Is(draw, frozenset((state,))), certain[state]) for draw in own for state in cpd.ranking[1:]
        ]
        parents[child], cpds[child] = tuple(own), NoisyMax(tuple(causes), nothing, cpd.ranking)
    return network.replace(variables=Variables(variables), parents=parents, cpds=cpds), draws
