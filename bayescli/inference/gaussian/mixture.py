"""Integrates the continuous variables out, one mixture component at a time, which leaves a discrete problem."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from decimal import Decimal
from itertools import product
from math import prod

from bayescli import limits
from bayescli.engine.engine import Engine
from bayescli.errors import LimitError, listing
from bayescli.inference.gaussian.factors import HybridFactors
from bayescli.inference.gaussian.groups import LEAST_LOG, GaussianGroup, exponentials
from bayescli.inference.gaussian.integration import Entangled, Integrated
from bayescli.inference.gaussian.posterior import INFINITY, ZERO
from bayescli.numeric import WIDE, Number, widen
from bayescli.tuples import NamedTuple

_SAMPLE = "estimate it with --samples, as in `--samples 100000`"
_PAIR_STEPS = 1000  # what integrating over two dependent quantities costs
_LEAST_PRECISE = Decimal("-1e20")  # a logarithm whose difference from another still has nine digits
_CLOSE_RIVAL = Decimal("1.001")  # past that, a multiple of the largest logarithm that is not plainly lower
_NEGLIGIBLE = Decimal("-1e5")  # the logarithm of a share that may be given as 0
_MOST_MISSED = 8  # point masses that are counted


class NormalPart(NamedTuple):
    """One variable's marginal in one component of a mixture."""

    share: Decimal
    mean: Decimal
    variance: Decimal


class Mixture:
    """Adds a factor for each group, with the weight of each of its components.

    Densities are scaled so that each factor's largest entry is 1, so only results from one mixture can be compared.
    """

    def __init__(self, factors: HybridFactors, engine: Engine) -> None:
        self.factors, self._engine = factors, engine
        if factors.work > limits.MIXTURE_STEPS:
            widest = max(factors.groups, key=lambda group: group.configurations)
            message = (
                f"the continuous variables here depend on {len(widest.scope):,} discrete variables or ranges at once, "
                f"and going through their cases takes more than the limit of {limits.MIXTURE_STEPS:,} steps"
            )
            raise LimitError("mixture-size", message, _SAMPLE)
        self._groups = [(group, self._integrate(group)) for group in factors.groups]
        self._dropped = -INFINITY  # the logarithm of the largest weight that could not be kept
        self._first = len(factors.factors)  # where the groups' factors begin
        for group, components in self._groups:
            factors.add(group.scope, exponentials(self._log_weights(components)))
        self.prefers_point_masses = self._prefer_point_masses()
        if self._dropped > -INFINITY and WIDE.ln(widen(self.weights(())[0])) < self._dropped / 2:  # it may have counted
            raise _too_far_out()

    def weights(self, variables: tuple[int, ...], fixed: Mapping[int, int] = {}) -> list[Number]:
        """Variable elimination: the weight of each configuration of some discrete variables, with others fixed."""
        problem = self.factors.problem()
        if any(problem.fixed.get(variable, state) != state for variable, state in fixed.items()):
            return [0.0] * prod([problem.sizes[variable] for variable in variables])
        return self._engine.table(problem._replace(fixed={**problem.fixed, **fixed}), variables)

    def require_nonzero(self, probability: Number) -> Number:
        """Refuses a probability of 0 that may be what is left of a weight too small to keep."""
        if not probability and self._dropped > -INFINITY:
            message = "this probability is below 1e-20000, and too far out in a normal tail for nine digits to be kept"
            raise LimitError("number-size", message, "take it as 0, or check the values and their units")
        return probability

    def parts(self, variables: Collection[int]) -> Iterator[tuple[int, list[NormalPart], bool]]:
        """Each continuous variable, its posterior's parts, and whether those are normal. The evidence must be possible.

        The posterior over a group's components is its factor times the gradient by that factor.
        """
        problem, known = self.factors.problem(), self.factors.known
        for variable in known.keys() & variables:
            yield variable, [NormalPart(Decimal(1), known[variable], ZERO)], True
        wanted = set(variables)
        groups = {at: each for at, each in enumerate(self._groups, self._first) if wanted & set(each[0].unknowns)}
        mixed = [at for at, (group, _) in groups.items() if group.scope]
        gradients = dict(zip(mixed, self._engine.derivatives(problem, mixed)[1] if mixed else (), strict=True))
        for at, (group, components) in groups.items():
            entries = zip(problem.factors[at].values, gradients.get(at, [1]), strict=True)
            weights = [widen(value) * widen(gradient) for value, gradient in entries]
            whole = sum(weights)
            parts: dict[int, list[NormalPart]] = {variable: [] for variable in wanted.intersection(group.unknowns)}
            for weight, component in zip(weights, components, strict=True):
                if weight:
                    for variable, (mean, variance) in component.moments(parts).items():
                        parts[variable].append(NormalPart(weight / whole, mean, Decimal(variance)))
            normal = all(component.normal for component in components)
            yield from ((variable, own, normal) for variable, own in parts.items())

    def conditional_means(self, weights: Mapping[int, Decimal]) -> Iterator[tuple[tuple[int, ...], list[Decimal]]]:
        """The mean of a weighted sum of continuous variables, as tables over discrete ones that add up to it."""
        known = self.factors.known
        yield (), [sum((weights[variable] * known[variable] for variable in weights.keys() & known.keys()), ZERO)]
        for group, components in self._groups:
            if own := weights.keys() & group.unknowns:
                moments = [c.moments(own) if c.log_weight > -INFINITY and not c.rough else {} for c in components]
                yield group.scope, [sum((weights[v] * each[v][0] for v in each), ZERO) for each in moments]

    def _integrate(self, group: GaussianGroup) -> list[Integrated]:
        with_pairs = group.configurations * _PAIR_STEPS <= limits.MIXTURE_STEPS
        try:
            return [Integrated(component, with_pairs) for component in group.components(self.factors.sizes)]
        except Entangled as error:
            named = map(self.factors.network.variables.__getitem__, error.args)
            quantities = listing(f"{'a range of' if v.continuous else 'the score of'} `{v.name}`" for v in named)
            message = f"this turns on quantities that are too closely tied to integrate exactly: {quantities}"
            raise LimitError("integration", message, _SAMPLE) from None

    def _log_weights(self, components: list[Integrated]) -> list[Decimal]:
        """Measured from the largest. A weight that cannot be kept to nine digits becomes 0, and is noted."""
        possible = [component.log_weight for component in components if component.log_weight > -INFINITY]
        top, least = max(possible, default=ZERO), LEAST_LOG / len(self._groups)
        logs = [component.log_weight - top for component in components]
        for index, component in enumerate(components):
            if component.rough or logs[index] < least:
                self._dropped, logs[index] = max(self._dropped, logs[index]), -INFINITY
        if self._dropped > _NEGLIGIBLE or (top < _LEAST_PRECISE and sum(x > top * _CLOSE_RIVAL for x in possible) > 1):
            raise _too_far_out()
        return logs

    def _prefer_point_masses(self) -> bool:
        """Keeps only the possible cases that miss the fewest point masses. Returns whether any could miss one.

        A value that one case gives for certain is infinitely more likely there than where it has a density. A chain of
        auxiliary variables counts the misses, and the last is fixed at the least count that can occur.
        """
        counter: tuple[int, ...] = ()
        counts = range(_MOST_MISSED + 1)
        for group, components in self._groups:
            held = {component.gaussian.point_masses for component in components if component.log_weight > -INFINITY}
            if len(held) > 1:
                misses = [max(held) - component.gaussian.point_masses for component in components]
                inputs, entries = (*counter, *group.scope), product(counts if counter else [0], misses, counts)
                counter = (self.factors.new_auxiliary(len(counts), inputs),)
                self.factors.random_auxiliary.update(counter)
                self.factors.add((*inputs, *counter), [int(min(a + b, _MOST_MISSED) == c) for a, b, c in entries])
        if counter:
            fewest = next((count for count, weight in enumerate(self.weights(counter)) if weight), 0)
            if fewest == _MOST_MISSED:
                message = f"{fewest} or more measured values are certain only in cases that the evidence rules out"
                raise LimitError("precision", message, "give the rows that have `sd: 0` some spread")
            self.factors.fixed[counter[0]] = fewest
        return bool(counter)


def _too_far_out() -> LimitError:
    message = "the evidence lies too many standard deviations from what the model allows for nine digits to be kept"
    return LimitError("number-size", message, "check the values and their units")
