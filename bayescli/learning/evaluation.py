"""Scores of a network on cases, beside those of the base rate; and k-fold cross-validation."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial, reduce
from math import inf

import numpy as np

from bayescli import limits
from bayescli.arrays import Codes, Floats
from bayescli.data.encoding import bin_codes
from bayescli.engine.pool import Resources, run_with_progress
from bayescli.errors import InputError, LimitError
from bayescli.inference.predictor import Predictor
from bayescli.inference.scoring import Accuracy, accuracy_of, log_likelihoods, most_probable
from bayescli.learning.statistics import Cases, totals
from bayescli.model.network import Network
from bayescli.model.questions import NO_EVIDENCE
from bayescli.model.variables import Binned, Variable
from bayescli.tuples import NamedTuple

_CALIBRATION_BINS = 10
_TIE_DIGITS = 9  # log-odds that agree so far differ only by rounding

Learner = Callable[[Cases], Network]


class Forecasts(NamedTuple):
    """The distinct log-odds that were given to an event, rising, each with the cases in which it did and did not occur.

    With two states the event is the true or the second one. With more, it is that the predicted state is right.
    """

    log_odds: Floats = np.zeros(0)
    hits: Floats = np.zeros(0)
    misses: Floats = np.zeros(0)

    def plus(self, other: Forecasts) -> Forecasts:
        log_odds, hits, misses = map(np.concatenate, zip(self, other, strict=True))
        distinct, kinds = np.unique(log_odds.round(_TIE_DIGITS), return_inverse=True)
        return Forecasts(distinct, totals(kinds, hits, len(distinct)), totals(kinds, misses, len(distinct)))

    def auc(self) -> float:
        """The area under the ROC curve, by Mann and Whitney's statistic, in which a tie counts half."""
        return float(self.hits @ (self.misses.cumsum() - self.misses / 2) / self.hits.sum() / self.misses.sum())

    def calibration(self) -> list[tuple[float, float, float]]:
        """For each tenth of the range that has any: the cases, their mean probability, and the share that occurred."""
        chances, weights = np.exp(-np.logaddexp(0, -self.log_odds)), self.hits + self.misses
        tenths = np.minimum((chances * _CALIBRATION_BINS).round(_TIE_DIGITS - 1).astype(int), _CALIBRATION_BINS - 1)
        sums = [totals(tenths, each, _CALIBRATION_BINS).tolist() for each in (weights, weights * chances, self.hits)]
        return [(cases, given / cases, hits / cases) for cases, given, hits in zip(*sums, strict=True) if cases]


class Scores(NamedTuple):
    """Sums over weighted cases, which add up from chunk to chunk and from fold to fold."""

    target: Variable | None = None
    cases: float = 0.0
    log_likelihood: float = 0.0
    impossible: float = 0.0  # cases to which the network gives no chance
    accuracy: Accuracy = Accuracy()
    squared_error: float = 0.0  # of the probabilities of all the target's states
    confusion: Mapping[tuple[int, int], float] = {}  # cases, by true and predicted state
    forecasts: Forecasts = Forecasts()

    def plus(self, other: Scores) -> Scores:
        return Scores(
            self.target or other.target,
            self.cases + other.cases,
            self.log_likelihood + other.log_likelihood,
            self.impossible + other.impossible,
            self.accuracy.plus(other.accuracy),
            self.squared_error + other.squared_error,
            Counter(self.confusion) + Counter(other.confusion),
            self.forecasts.plus(other.forecasts),
        )

    def summary(self) -> dict[str, float]:
        """Each score that applies, by name."""
        scores = {"cases": self.cases, "log_likelihood": self.log_likelihood}
        if self.target is None or not self.accuracy.cases:
            return scores
        scores |= self.accuracy.scores()
        if size := len(self.target.states):
            # With two states the two squared errors are equal, and the custom is to count one.
            scores["brier"] = self.squared_error / self.accuracy.cases / (2 if size == 2 else 1)
        if size == 2 and self.forecasts.hits.any() and self.forecasts.misses.any():
            scores["auc"] = self.forecasts.auc()
        return scores | {f"baseline_{name}": value for name, value in self.accuracy.baseline().items()}

    def warning(self) -> str | None:
        """The sentence for a model that does worse than the base rate."""
        return self.accuracy.warning(self.target) if self.target else None


def forecast_state(target: Variable) -> int:
    """Of two states, the one whose probability is charted."""
    return 1 if target.true_state is None else target.true_state


def score(network: Network, cases: Cases, target: int | None, memory: int | None = None) -> Scores:
    """The log-likelihood of the cases; and how well the target is predicted from the other cells of each."""
    logs = log_likelihoods(network, cases.columns, len(cases.weights), memory)
    scores = Scores(None, float(cases.weights.sum()), float(cases.weights @ logs))
    scores = scores._replace(impossible=float(cases.weights[logs == -inf].sum()))
    if target is None:
        return scores
    variable, truths = network.variables[target], cases.columns[target]
    findings = {other: column for other, column in cases.columns.items() if other != target}
    answers = Predictor(network, target, NO_EVIDENCE, memory).answers(findings, len(truths))
    for refusal in answers.refusals.values():
        raise refusal
    scores = scores._replace(target=variable, accuracy=accuracy_of(answers.values, answers.tiny, truths, cases.weights))
    if variable.continuous:
        return scores

    scored = (truths >= 0) & ~np.isnan(answers.values[0])
    posteriors, truths, weights = answers.values[:, scored], truths[scored].astype(int), cases.weights[scored]
    predicted, states = most_probable(posteriors), np.arange(len(posteriors))[:, None]
    pairs, kinds = np.unique(truths * len(states) + predicted, return_inverse=True)
    counts = zip(pairs.tolist(), np.bincount(kinds, weights).tolist(), strict=True)
    event = np.full(len(truths), forecast_state(variable)) if len(states) == 2 else predicted
    with np.errstate(divide="ignore"):
        log_odds = np.log(posteriors.sum(axis=0, where=states == event))
        log_odds -= np.log(posteriors.sum(axis=0, where=states != event))
    return scores._replace(
        squared_error=float(((posteriors - (states == truths)) ** 2).sum(axis=0) @ weights),
        confusion={divmod(pair, len(states)): count for pair, count in counts},
        forecasts=Forecasts().plus(Forecasts(log_odds, weights * (truths == event), weights * (truths != event))),
    )


def cross_validate(
    learner: Learner, cases: Cases, target: int | None, folds: int, resources: Resources, seed: int = 0
) -> Scores:
    """Stratified k-fold cross-validation: the scores of each fold under the network that is learned without it.

    The folds run in parallel, so on a cluster `learner` must pickle. The order of the cases does not matter.
    """
    if folds > limits.FOLDS:
        raise LimitError("folds", f"{folds:,} folds are over the limit of {limits.FOLDS:,}", "5 or 10 are usual")
    keys = [cases.weights, *(cases.columns[variable] for variable in sorted(cases.columns))]
    cases, random = cases.pick(np.lexsort(keys)), np.random.default_rng(seed)
    cases = cases.pick(random.permutation(len(cases.weights)))
    if target is not None:
        cases = cases.pick(cases.columns[target].argsort(kind="stable"))
    # A row with a whole weight is so many cases, which fall into the folds one by one.
    several = np.flatnonzero(cases.weights > 1) if not (cases.weights % 1).any() else np.zeros(0, int)
    shares = random.multinomial(cases.weights[several].astype(int), [1 / folds] * folds)
    if (count := len(cases.weights) - len(several) + shares.sum()) < folds:
        raise InputError("usage", f"there are {folds:,} folds, and cases for only {count:,}", "use fewer folds")
    task = partial(_score_fold, learner, cases, target, several, shares, resources.memory_per_core())
    return reduce(Scores.plus, run_with_progress("Cross-validating", folds, task, range(folds), resources))


def _score_fold(
    learner: Learner, cases: Cases, target: int | None, several: Codes, shares: Codes, memory: int, fold: int
) -> Scores:
    """Rows are dealt to the folds in turn, but for those at `several`, whose `shares` have a column for each fold."""
    held = np.where(np.arange(len(cases.weights)) % shares.shape[1] == fold, cases.weights, 0.0)
    held[several] = shares[:, fold]
    training, test = (cases._replace(weights=weights).pick(weights > 0) for weights in (cases.weights - held, held))
    network, columns = learner(training), dict(test.columns)
    for index, column in columns.items():  # a learner that chooses the bins is given the numbers
        if column.dtype.kind == "f" and isinstance(domain := network.variables[index].domain, Binned):
            columns[index] = bin_codes(domain, column)
    return score(network, Cases(columns, test.weights), target, memory)
