"""Self-normalised importance sampling: weighted sums over samples, and the standard errors that follow from them.

A standard error tells only of the samples that were drawn. So each error also allows for the share of the posterior
that they may have missed, `Sums.unseen`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial, reduce
from math import exp, hypot, inf, log, sqrt
from operator import itemgetter
from typing import Protocol

import numpy as np

from bayescli.arrays import Floats
from bayescli.engine.draws import Random, Samples
from bayescli.engine.pool import Resources, run_with_progress
from bayescli.errors import LimitError
from bayescli.inference.sampling.forward import ForwardStep
from bayescli.tuples import NamedTuple

ENOUGH_SAMPLES = 50  # effective ones, for an error to be believed
_ENOUGH_UNBOUNDED = 200  # where the weights have no bound, since the effective number is then itself an estimate
_MOST_ADVISED = 1e10  # samples


class Statistic(Protocol):
    def sums(self, values: Samples, weights: Floats) -> Floats:
        """Weighted sums over a batch of samples, in two rows like `weights`: with the weights, and their squares."""


class Proposal(Protocol):
    """Draws the ancestors of the evidence, with weights whose mean is the probability or density of that evidence."""

    @property
    def exact(self) -> bool:
        """Whether every weight is the same, so that the samples follow the posterior as they are."""

    @property
    def log_bound(self) -> float:
        """No log weight is above this. It is infinite if no bound is known."""

    def draw(self, random: Random, count: int) -> tuple[Samples, Floats]:
        """Samples, and their log weights."""


class Sums(NamedTuple):
    """Of the weights, their squares and each statistic. Weights are in units of the largest, which is e^`top`."""

    log_bound: float
    samples: int = 0
    top: float = -inf
    weight: float = 0.0
    squared: float = 0.0
    statistics: Sequence[Floats] = ()

    @property
    def effective(self) -> float:
        """The effective sample size: how many exact samples these are worth.

        Under a bound, it is the number that rejection sampling would keep, which no blind spot can flatter.
        With none, it is Kish's.
        """
        if not self.weight:
            return 0.0
        if self.log_bound == inf:
            return self.weight**2 / self.squared
        return self.weight * exp(self.top - self.log_bound)

    @property
    def unseen(self) -> float:
        """The share of the posterior that a sample or two could well have added, had they been drawn."""
        return max(1.5 / self.effective, 0.5 / self.weight)

    @property
    def log_mean(self) -> float:
        """The log of the mean weight, which estimates the probability of the evidence."""
        return self.top + log(self.weight / self.samples) if self.weight else -inf

    @property
    def relative_error(self) -> float:
        """The standard error of the mean weight, as a share of it."""
        return hypot(sqrt(max(self.squared / self.weight**2 - 1 / self.samples, 0.0)), self.unseen)

    @property
    def needed(self) -> int:
        return ENOUGH_SAMPLES if self.log_bound < inf else _ENOUGH_UNBOUNDED

    @property
    def enough(self) -> bool:
        return self.effective + 1e-6 >= self.needed

    def joined(self, other: Sums) -> Sums:
        """The sums over the samples of both."""
        high, low = (self, other) if self.top >= other.top else (other, self)
        high = high._replace(samples=high.samples + low.samples)
        if not low.weight:
            return high
        scale = exp(low.top - high.top)
        weight, squared = high.weight + low.weight * scale, high.squared + low.squared * scale**2
        statistics = [a + b * [[scale], [scale**2]] for a, b in zip(high.statistics, low.statistics, strict=True)]
        return high._replace(weight=weight, squared=squared, statistics=statistics)


class ImportanceSampler(NamedTuple):
    """A proposal, and forward sampling of the other variables wanted. It can be sent to another process."""

    proposal: Proposal
    rest: Sequence[ForwardStep]
    batch: int  # how many samples to draw at a time; it follows from the network alone, as the draws depend on it

    def complete(self, values: Samples, random: Random, count: int) -> Samples:
        for step in self.rest:
            step.draw(values, random, count)
        return values

    def run(self, statistics: Sequence[Statistic], count: int, seed: int | None, purpose: int, on: Resources) -> Sums:
        """The sums over `count` samples, a batch at a time on every core. They follow from the seed and purpose."""
        task = partial(self._batch, statistics, seed, purpose)
        parts = run_with_progress("Sampling", count, task, batches(count, self.batch), on, itemgetter(1))
        return reduce(Sums.joined, parts)

    def trial(self, count: int = 2048) -> Sums:
        """A pilot run of the proposal alone. It is the same whatever the seed, and no answer uses its samples."""
        return self._replace(rest=()).run((), count, 0, 0, Resources(jobs=1))

    def _batch(self, statistics: Sequence[Statistic], seed: int | None, purpose: int, batch: tuple[int, int]) -> Sums:
        number, count = batch
        random = stream(seed, purpose, number)
        values, log_weights = self.proposal.draw(random, count)
        top = float(log_weights.max())
        if top == -inf:
            return Sums(self.proposal.log_bound, count)
        self.complete(values, random, count)
        weights = np.exp(log_weights - top)
        both = np.array([weights, weights * weights])
        weight, squared = both.sum(axis=1).tolist()
        sums = [statistic.sums(values, both) for statistic in statistics]
        return Sums(self.proposal.log_bound, count, top, weight, squared, sums)


def require_enough(sums: Sums) -> Sums:
    """Refuses samples that are worth too little for their standard errors to be believed."""
    if sums.enough:
        return sums
    if not sums.weight:
        message = f"none of the {sums.samples:,} samples fits, so there is no estimate"
        raise LimitError("few-samples", message, "raise --samples, and check that the evidence and target are possible")
    worth = int(sums.effective + 1e-6)
    message = f"the {sums.samples:,} samples count as only {worth}, and an estimate needs {sums.needed}"
    if not worth and sums.log_bound < inf:
        message += ": the evidence is so unlikely that they may all have missed what explains it"
    raise LimitError("few-samples", message, more_samples(sums, sums.needed, "give fewer findings"))


def more_samples(sums: Sums, effective: float, otherwise: str) -> str:
    """A remedy: the number of samples that should be worth `effective`, unless it is out of reach."""
    if 3 * sums.samples * effective >= _MOST_ADVISED * sums.effective:
        return otherwise
    return f"try `--samples {float(f'{3 * sums.samples * effective / sums.effective:.0e}'):.0f}` or more"


def stream(seed: int | None, *position: int) -> Random:
    """Random numbers that depend on the seed and a position in the work, and not on who draws them or when.

    With no seed they are fresh each time.
    """
    return Random(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=position)))


def batches(count: int, size: int) -> Iterator[tuple[int, int]]:
    """The number and the size of each batch."""
    return enumerate(min(size, count - start) for start in range(0, count, size))
