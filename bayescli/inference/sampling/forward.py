"""Forward (ancestral) sampling and likelihood weighting, for every kind of node and a batch of samples at a time."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction
from math import inf, log

import numpy as np
from numpy.typing import ArrayLike

from bayescli.arrays import Array, Floats, flat_index
from bayescli.engine.draws import Lookup, Random, Samples, cumulative, pick, state_type
from bayescli.errors import LimitError
from bayescli.inference.densities import holding_rows, where_holds
from bayescli.inference.gaussian.elimination import ROUNDING
from bayescli.inference.gaussian.posterior import LOG_ROOT_TWO_PI
from bayescli.inference.solver import Scenario
from bayescli.model.cpds import Linear, Logistic, NoisyMax, Normal, Outcome, Rows, Table
from bayescli.model.events import Event, Is, Threshold, map_atoms
from bayescli.model.network import Network
from bayescli.model.questions import Evidence, Finding, Likelihood
from bayescli.numeric import natural_log
from bayescli.tuples import NamedTuple


class Keyed:
    """A CPD whose rows are keyed by events: a gate, or a linear Gaussian or logistic node. Arrays are by row.

    A row's linear part is the mean of a normal variable, or the score of a logistic one.
    """

    def __init__(self, network: Network, variable: int, cpd: Rows) -> None:
        self.variable, self._declared, self._parents = variable, network.variables[variable], network.parents[variable]
        self._shape = [network.variables.sizes[parent] for parent in self._parents]
        self._choices = None if cpd.choices is None else np.array(cpd.choices)
        self._keys = () if cpd.is_tabular else tuple(map(tolerant, cpd.keys))
        lines = list(map(_linear_part, cpd.outcomes))
        self._constants = np.array([line.constant for line in lines], float)
        self._slopes = {parent: np.zeros(len(lines)) for line in lines for parent, _ in line.weights}
        for row, line in enumerate(lines):
            for parent, weight in line.weights:
                self._slopes[parent][row] += weight
        self.deviations = np.sqrt([outcome.variance for outcome in cpd.outcomes if isinstance(outcome, Normal)])
        self._logistic = np.array([isinstance(outcome, Logistic) for outcome in cpd.outcomes])
        self._shares = _shares([(1, 1) if isinstance(each, Normal | Logistic) else each for each in cpd.outcomes])

    def draw(self, values: Samples, random: Random, count: int) -> None:
        rows = self._rows(values, count)
        if self._declared.continuous:
            noise = self.deviations.take(rows) * random.standard_normal(count)
            values[self.variable] = self._linear(rows, values) + noise
            return
        values[self.variable] = states = pick(self._shares, rows, random, count)
        if self._logistic.any():
            truths = random.logistic(size=count) < self._linear(rows, values)
            np.copyto(states, truths == bool(self._declared.true_state), where=self._logistic.take(rows))

    @np.errstate(over="ignore")
    def log_density(self, value: float, values: Samples, count: int) -> Floats:
        """Of a measurement of the variable, in each sample."""
        deviations = self.deviations.take(rows := self._rows(values, count))
        errors = (value - self._linear(rows, values)) / deviations
        return np.asarray(-LOG_ROOT_TWO_PI - errors**2 / 2 - np.log(deviations))

    def _rows(self, values: Samples, count: int) -> Array:
        """The row that holds in each sample."""
        if self._choices is None:
            return holding_rows(self._keys, values, count)
        return np.broadcast_to(self._choices.take(flat_index(values, self._parents, self._shape)), count)

    @np.errstate(over="ignore", invalid="ignore")
    def _linear(self, rows: Array, values: Samples) -> Floats:
        """The linear part in each sample. Terms that cancel, as in 0.3 - 0.1 - 0.2, give exactly 0."""
        total = self._constants.take(rows)
        for parent, slopes in self._slopes.items():
            term = slopes.take(rows) * values[parent]
            total += term
            if not self.deviations.all():
                total *= np.abs(total) > ROUNDING * np.abs(term)
        return require_finite(total, self._declared.name)


def require_finite(samples: Floats, name: str) -> Floats:
    if not np.isfinite(samples).all():
        message = f"samples of `{name}` pass 1e308, the largest number that a sample can hold"
        raise LimitError("number-size", message, "check its coefficients and those above it, or use larger units")
    return samples


class Noisy(NamedTuple):
    """Noisy-OR and noisy-MAX. Each cause draws a rank, and only in the samples where it holds."""

    variable: int
    causes: Sequence[tuple[Event, Floats]]
    leak: Floats
    ranking: Array

    def draw(self, values: Samples, random: Random, count: int) -> None:
        highest = pick(self.leak, 0, random, count)
        for cause, shares in self.causes:
            active = np.flatnonzero(np.broadcast_to(where_holds(cause, values), count))
            highest[active] = np.maximum(highest[active], pick(shares, 0, random, len(active)))
        values[self.variable] = self.ranking.take(highest)


ForwardStep = Lookup | Keyed | Noisy


class LikelihoodWeighting(NamedTuple):
    """Forward sampling in which a measured variable keeps its value, and weighs the sample by its density there.

    Any other finding is tested afterwards, and gives a weight of 0 or 1; or if it is a likelihood, its own weight.
    """

    steps: Sequence[ForwardStep] = ()
    findings: Sequence[Finding] = ()
    measured: Mapping[int, float] = {}
    log_bound: float = 0.0  # no log weight is above this

    @property
    def exact(self) -> bool:
        return not self.findings and not self.measured

    def draw(self, random: Random, count: int) -> tuple[Samples, Floats]:
        """Samples, and their log weights."""
        values: Samples = {}
        log_weights = np.zeros(count)
        for step in self.steps:
            if isinstance(step, Keyed) and step.variable in self.measured:
                log_weights += step.log_density(self.measured[step.variable], values, count)
                values[step.variable] = np.broadcast_to(self.measured[step.variable], count)
            else:
                step.draw(values, random, count)
        for finding in self.findings:
            if isinstance(finding, Likelihood):
                log_weights += np.take(list(map(natural_log, finding.weights)), values[finding.variable])
            else:
                log_weights[~where_holds(finding, values)] = -inf
        return values, log_weights


def likelihood_weighting(scenario: Scenario) -> LikelihoodWeighting | None:
    """The proposal for the ancestors of the evidence; None if a measured variable has a row with no density."""
    evidence = scenario.evidence
    steps, measured = forward_steps(scenario.network, scenario.relevant()), measurements(evidence)
    narrowest = [float(s.deviations.min()) for s in steps if isinstance(s, Keyed) and s.variable in measured]
    if not all(narrowest):
        return None
    findings = [finding if isinstance(finding, Likelihood) else tolerant(finding) for finding in evidence.findings]
    return LikelihoodWeighting(steps, findings, measured, sum(-LOG_ROOT_TWO_PI - log(sd) for sd in narrowest))


def forward_steps(network: Network, variables: Collection[int]) -> list[ForwardStep]:
    """A step that draws each variable given its parents, in topological order."""
    return [_step(network, variable) for variable in network.topological_order() if variable in variables]


def measurements(evidence: Evidence) -> dict[int, float]:
    """The value of each continuous variable that a finding gives one."""
    return {f.variable: float(f.bound) for f in evidence.findings if isinstance(f, Threshold) and f.relation == "="}


def tolerant(event: Event) -> Event:
    """The event with its thresholds moved so that a value within rounding of one counts as on it: 0.1 + 0.2 <= 0.3."""

    def moved(atom: Is | Threshold) -> Event:
        if isinstance(atom, Is) or atom.relation == "=":
            return atom
        slack = abs(atom.bound) * Fraction(ROUNDING)
        return atom._replace(bound=atom.bound + slack if atom.relation in (">", "<=") else atom.bound - slack)

    return map_atoms(event, moved)


def _linear_part(outcome: Outcome) -> Linear:
    """The mean of a normal row or the score of a logistic one; 0 for a plain distribution."""
    if isinstance(outcome, Normal):
        return outcome.mean
    return outcome.score if isinstance(outcome, Logistic) else Linear(0)


def _step(network: Network, variable: int) -> ForwardStep:
    cpd, parents, sizes = network.cpds[variable], network.parents[variable], network.variables.sizes
    if isinstance(cpd, NoisyMax):
        *effects, leak = (_shares([[row[state] for state in cpd.ranking]]) for row in cpd.rows)
        causes = list(zip(map(tolerant, cpd.conditions), effects, strict=True))
        return Noisy(variable, causes, leak, np.array(cpd.ranking, state_type(sizes[variable])))
    if isinstance(cpd, Table):
        return Lookup(variable, parents, tuple([sizes[parent] for parent in parents]), _shares(cpd.rows))
    return Keyed(network, variable, cpd)


def _shares(rows: ArrayLike) -> Floats:
    return cumulative(np.array(rows, float).T)
