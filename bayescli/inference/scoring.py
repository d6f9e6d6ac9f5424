"""How well a network does on cases: the likelihood of each, and the accuracy of predictions beside the base rate."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from decimal import Decimal
from math import log

import numpy as np

from bayescli.arrays import Array, Codes, Floats
from bayescli.errors import InputError
from bayescli.inference.batch import Batch, obstacle_to_batching, with_values
from bayescli.inference.densities import Columns, missing_in
from bayescli.inference.solver import Scenario
from bayescli.model.network import Network
from bayescli.model.questions import NO_EVIDENCE, Evidence
from bayescli.model.variables import Variable
from bayescli.numeric import format_for_people, natural_log
from bayescli.tuples import NamedTuple

_TIE = 1 - 1e-12  # states as near as this differ only by rounding, and the first of them is predicted
SMALLEST = 1e-300  # a probability below this is carried as a decimal


class Accuracy(NamedTuple):
    """Sums over the weighted cases in which a target is both predicted and known. They add up from chunk to chunk."""

    cases: float = 0.0
    correct: float = 0.0
    loss: float = 0.0  # the sum of log losses; or for a continuous target, of squared errors
    counts: Floats | None = None  # of the cases in each state
    mean: float = 0.0  # of a continuous target
    scatter: float = 0.0  # its sum of squares about the mean

    def plus(self, other: Accuracy) -> Accuracy:
        if not (self.cases and other.cases):
            return self if self.cases else other
        cases, gap = self.cases + other.cases, other.mean - self.mean
        return Accuracy(
            cases,
            self.correct + other.correct,
            self.loss + other.loss,
            None if self.counts is None or other.counts is None else self.counts + other.counts,
            self.mean + gap * other.cases / cases,
            self.scatter + other.scatter + gap * gap * self.cases * other.cases / cases,
        )

    def scores(self) -> dict[str, float]:
        """Accuracy and log loss, or the root mean squared error."""
        if self.counts is None:
            return {"rmse": (self.loss / self.cases) ** 0.5}
        return {"accuracy": self.correct / self.cases, "log_loss": self.loss / self.cases}

    def baseline(self) -> dict[str, float]:
        """The same scores for always giving the base rate, or the mean, of these cases."""
        if self.counts is None:
            return self._replace(loss=self.scatter).scores()
        counts = self.counts[self.counts > 0]
        return self._replace(correct=float(counts.max()), loss=float(counts @ np.log(counts.sum() / counts))).scores()

    def warning(self, target: Variable) -> str | None:
        """The sentence for a model that does worse than the baseline. Cases that all agree have none to beat."""
        if not self.cases:
            return None
        key, name, guess = ("rmse", "error", "mean") if self.counts is None else ("log_loss", "log loss", "base rate")
        own, base = self.scores()[key], self.baseline()[key]
        if not base or own <= base * (1 + 1e-9):
            return None
        figures = f"its {name} is {format_for_people(own)}, against {format_for_people(base)}"
        return f"the model predicts `{target.name}` worse than the {guess} of these cases does: {figures}"


def most_probable(posteriors: Floats) -> Codes:
    """The first most probable state in each case, or -1 where there is no posterior. A case is a column."""
    least, codes = posteriors.max(axis=0) * _TIE, -np.isnan(posteriors[0]).astype(np.int32)
    is_open = np.ones(len(least), bool)
    for row in posteriors[:-1]:  # `argmax` is slow along this axis
        is_open &= row < least
        codes += is_open
    return np.asarray(codes)


def accuracy_of(values: Floats, tiny: Sequence[Mapping[int, Decimal]], truths: Array, weights: Floats) -> Accuracy:
    """Scores the `values` and `tiny` of a predictor's answers against the true states or numbers."""
    cases = np.flatnonzero(~missing_in(truths) & ~np.isnan(values[0]))
    truths, weights = truths[cases], weights[cases]
    if not (total := float(weights.sum())):
        return Accuracy()
    if truths.dtype.kind == "f":
        with np.errstate(over="ignore"):
            mean = float(weights @ truths) / total
            loss, scatter = (float(weights @ (truths - guess) ** 2) for guess in (values[0, cases], mean))
        return Accuracy(total, loss=loss, mean=mean, scatter=scatter)
    with np.errstate(divide="ignore"):
        logs = np.log(values[truths, cases])
    for index in np.flatnonzero(logs < log(SMALLEST)).tolist():
        if number := tiny[truths[index]].get(int(cases[index])):
            logs[index] = natural_log(number)
    correct = float(weights[most_probable(values)[cases] == truths].sum())
    counts = np.bincount(truths, weights, len(values)).astype(float)
    return Accuracy(total, correct, 0.0 - float((weights * logs).sum()), counts)


def log_likelihoods(
    network: Network, columns: Columns, count: int, memory: int | None, evidence: Evidence = NO_EVIDENCE
) -> Floats:
    """The natural logarithm of the probability, or density, of each case's filled cells, given the evidence."""
    columns, scenario = with_values(columns), Scenario.of(network, evidence)
    network.require_discrete(list(scenario.evidence.variables()), "evidence beside a log-likelihood")
    complete = [variable for variable, column in columns.items() if not missing_in(column).any()]
    if found := obstacle_to_batching(scenario.network, scenario.relevant(list(columns)), complete):
        message = f"the cases have no exact likelihood, because `{network.variables[found[0]].name}` {found[1]}"
        raise InputError("continuous", message, "fill in those cells, or leave that column out with --ignore")
    batch = Batch(network, None, evidence, memory)
    logs = batch.posteriors(columns, count).log_likelihoods
    return logs - batch.posteriors({}, 1).log_likelihoods if any(evidence) else logs
