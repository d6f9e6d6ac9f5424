"""Far steps and the long run: the steps between those that a question names are replaced by one leap.

The interface of a dynamic network is a Markov chain. A leap is a power of its transition, by repeated squaring, or
the limit of those powers. It becomes the CPDs of a few variables, so that any solver can answer.
"""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import reduce
from itertools import accumulate, product
from math import inf, prod
from typing import TypeVar

import numpy as np

from bayescli import graph, limits
from bayescli.arrays import Array, Floats
from bayescli.engine.pool import Resources
from bayescli.errors import InputError, LimitError
from bayescli.inference.window import Convert, Window
from bayescli.model.cpds import STANDARD_NORMAL, Cpd, Linear, Normal, Table, unconditional
from bayescli.model.dynamic import Dynamic, Step, Timeline
from bayescli.model.network import Network, Parents
from bayescli.model.variables import Variable
from bayescli.numeric import LEAST_NORMAL, WIDE, Subnormal, widen

T = TypeVar("T")

_TINY = 1e-250  # below this, underflow may have taken some of a probability's digits
_LONG = 2**200  # steps, after which a linear Gaussian chain has settled if it ever will
_EARLIER = "ask about an earlier step, such as 1000"


def no_long_run(cause: str) -> InputError:
    return InputError("long-run", f"there is no long run: {cause}", "ask about a step, such as 1000, in place of `inf`")


class InterfaceChain:
    """The Markov chain that some variables make, which include all their ancestors at any step.

    It must be discrete and small, or else linear Gaussian. The refusal names the `goal` that is out of reach.
    """

    def __init__(self, template: Dynamic, variables: Collection[int], goal: str, resources: Resources) -> None:
        self.window, self.resources = Window.of(template), resources
        self.slots, network = self.window.interface(variables), self.window.network
        needed = graph.ancestors(template.parents, [variable for variable, _ in self.slots])
        self.variables = [variable for variable in template.topological_order() if variable in needed]
        self.shape = [template.variables.sizes[variable] for variable, _ in self.slots]
        most = limits.WIDE_CHAIN_STATES if network.exact else limits.CHAIN_STATES
        if (prod(self.shape) or len(self.shape)) > most:
            cause = f"one step passes over the limit of {most} {'numbers' if 0 in self.shape else 'states'} to the next"
        elif 0 in self.shape and any(network.variables.sizes[v] or len(network.cpds[v].rows) > 1 for v in needed):
            cause = "a continuous variable with a past is switched by states or ranges, or stands beside a discrete one"
        else:
            return
        raise LimitError("steps", f"{goal} is out of reach: {cause}", _EARLIER)

    def leap(self, network: Network, start: int, end: int, distance: Step) -> list[Network]:
        """The network in which the state at position `end` is so many steps on from that at `start`.

        The long run of a periodic chain has a network for each phase.
        """
        timeline = network.variables
        assert isinstance(timeline, Timeline)
        before, after = (tuple(timeline.index_of(v, at - lag) for v, lag in self.slots) for at in (start, end))
        if before == after:  # nothing changes from step to step
            return [network]
        if 0 in self.shape:
            return [self._gaussian_leap(network, before, after, distance)]
        return self._discrete_leap(network, before, after, distance)

    def _discrete_leap(self, network: Network, before: Parents, after: Parents, distance: Step) -> list[Network]:
        """An auxiliary variable is the joint state that the leap lands in, and those `after` are its parts."""
        number, landing = Fraction if network.exact else float, len(network.variables)
        outcomes, families = list(product(*map(range, self.shape))), dict[int, tuple[Parents, Cpd]]()
        for place, (variable, size) in enumerate(zip(after, self.shape, strict=True)):
            if variable not in before:
                rows = [tuple(number(state == outcome[place]) for state in range(size)) for outcome in outcomes]
                families[variable] = (landing,), Table(rows)
        added = [Variable(f"the state with {network.variables[max(after)].name}", tuple(map(str, outcomes)))]
        drawn = [variable for variable in self.variables if variable not in self.window.template.static]
        convert: Convert = Fraction if network.exact else widen
        with localcontext(WIDE):
            factors = self.window.transition(self.slots, drawn, self.window.depth, convert, self.resources)
            powers = _powers(_normalised(reduce(np.multiply, factors)), distance)
        tables = (Table([tuple(map(_entry, row)) for row in power.tolist()]) for power in powers)
        return [_rewired(network, added, families | {landing: (before, table)}) for table in tables]

    def _gaussian_leap(self, network: Network, before: Parents, after: Parents, distance: Step) -> Network:
        """One step is x' = A x + B w, where x starts with a constant 1 and w is standard normal. So are many steps."""
        rows, size = self.window.equations(self.slots, self.variables, self.window.depth, {}), 1 + len(self.slots)
        step = np.array([rows[slot] for slot in self.slots])
        step = np.vstack([np.eye(1, step.shape[1]), step])
        single = step[:, :size], step[:, size:]

        def then(first: tuple[Floats, Floats], second: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
            noise = np.hstack([second[0] @ first[1], second[1]])
            return second[0] @ first[0], np.linalg.qr(noise.T)[1].T  # the same covariance in fewer columns

        with np.errstate(all="ignore"):
            leap = _repeated(single, int(min(distance, _LONG)), then)
            runs = leap, then(leap, leap), then(leap, single)
            now, *later = (np.c_[weights, (noise**2).sum(axis=1)] for weights, noise in runs)
        if distance == inf and not (np.isfinite(later).all() and np.allclose(later, now, rtol=1e-9, atol=1e-200)):
            raise no_long_run("a continuous variable drifts, spreads or swings for ever")
        if not np.isfinite(now).all():
            raise LimitError("number-size", "by that step the variables pass 1e308", "ask about an earlier step")
        noises = range(len(network.variables), len(network.variables) + leap[1].shape[1])
        families: dict[int, tuple[Parents, Cpd]] = dict.fromkeys(noises, ((), unconditional(STANDARD_NORMAL)))
        for variable, (constant, *weights) in zip(after, np.hstack(leap)[1:].tolist(), strict=True):
            if variable not in before:
                terms = {parent: weight for parent, weight in zip((*before, *noises), weights, strict=True) if weight}
                families[variable] = tuple(terms), unconditional(Normal(Linear(constant, tuple(terms.items())), 0.0))
        return _rewired(network, [Variable(f"noise {noise}", ()) for noise in noises], families)


def _rewired(network: Network, added: Sequence[Variable], families: dict[int, tuple[Parents, Cpd]]) -> Network:
    """The network with auxiliary variables, and with these parents and CPDs."""
    old = network.variables
    assert isinstance(old, Timeline)
    timeline = Timeline.of(old.template, old.steps, [*old, *added])
    merged = dict(enumerate(zip(network.parents, network.cpds, strict=True))) | families
    parents, cpds = zip(*(merged[variable] for variable in range(len(timeline))), strict=True)
    tiny = any(isinstance(p, Subnormal) for _, cpd in families.values() for row in cpd.rows for p in row)
    typed = network.typed._replace(subnormal=tiny or network.typed.subnormal)
    return network.replace(variables=timeline, parents=parents, cpds=cpds, typed=typed)


def _entry(value: float | Fraction | Decimal) -> float | Fraction:
    if not isinstance(value, Decimal):
        return value
    return Subnormal.of(value) if value and value < LEAST_NORMAL else float(value)


def _repeated(single: T, count: int, then: Callable[[T, T], T]) -> T:
    """Exponentiation by squaring: a step taken `count` times, where `then` joins two runs of steps."""
    result = single
    for bit in f"{count:b}"[1:]:
        result = then(result, result)
        if bit == "1":
            result = then(result, single)
    return result


def _normalised(matrix: Array) -> Array:
    return np.asarray(matrix / matrix.sum(axis=1, keepdims=True))


def _product(first: Array, second: Array) -> Array:
    """The product of two transition matrices. Its rows are scaled to sum to 1 again, or rounding would build up."""
    is_exact = isinstance(first.flat[0], Fraction)
    if is_exact and sum(entry.denominator.bit_length() for entry in first.flat) > limits.NUMBER_DIGITS * 5:
        message = f"the fractions at that step would have more than the limit of {limits.NUMBER_DIGITS:,} digits"
        raise LimitError("number-size", message, "leave out --exact")
    return _normalised(first @ second)


def _powers(matrix: Array, distance: Step) -> list[Array]:
    """A power of a transition matrix; or for infinity, the matrices that its powers come to cycle through."""
    possible = (matrix > 0).astype(float)
    reach = _repeated(possible, len(matrix) ** 2 if distance == inf else int(distance), lambda a, b: np.sign(a @ b))
    period, later = 1, np.sign(reach @ possible)
    while distance == inf and (later != reach).any():  # after n² steps, what can be reached repeats with the period
        period, later = period + 1, np.sign(later @ possible)
        if period > limits.CHAIN_STATES:
            raise no_long_run(f"the chain goes round a cycle of more than {limits.CHAIN_STATES} steps")

    def powers(single: Array) -> list[Array]:
        if distance < inf:
            return [_repeated(single, int(distance), _product)]
        return list(accumulate([single] * (period - 1), _product, initial=_limit(_repeated(single, period, _product))))

    if isinstance(matrix.flat[0], Decimal) and matrix[matrix > 0].min() > _TINY:
        with suppress(FloatingPointError), np.errstate(all="raise" if distance == inf else "ignore"):
            found = powers(matrix.astype(float))
            if distance == inf or found[0][reach > 0].min() > _TINY:
                return found
    if len(matrix) > limits.WIDE_CHAIN_STATES:
        message = f"some chances fall below 1e-250, and then the limit is {limits.WIDE_CHAIN_STATES} states in a step"
        raise LimitError("steps", message, _EARLIER)
    return powers(matrix)


def _limit(matrix: Array) -> Array:
    """The limit of an aperiodic chain's powers, by the state reduction of Grassmann, Taksar and Heyman (1985).

    States are censored until each closed class has one left. Nothing is subtracted, so small chances keep their digits.
    """
    kept, censored = np.ones(len(matrix), bool), []
    for state in range(len(matrix)):
        kept[state] = False
        exits, entries = matrix[state] * kept, matrix[:, state] * kept
        if leaving := exits.sum():
            matrix = matrix + np.outer(entries, exits / leaving)
            censored.append((state, exits / leaving, entries / leaving))
        else:
            kept[state] = True
    endings = (matrix * 0 + np.eye(len(matrix), dtype=int))[:, kept]  # by state, the chance of ending in each class
    weights = endings.T.copy()  # by class, its stationary distribution before scaling
    for state, exits, entries in reversed(censored):
        endings[state] = exits @ endings
        weights[:, state] = weights @ entries
    return np.asarray(endings @ _normalised(weights))
