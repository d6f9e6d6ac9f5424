"""Discretisation: chooses the edges of the bins for a column of numbers."""

from math import floor, log, log10

import numpy as np

from bayescli.arrays import Codes, Floats
from bayescli.learning.statistics import totals

_FEWEST_BINS, _MOST_BINS = 2, 8  # of equal frequency, where no number is asked for
_CASES_PER_ENTRY = 25  # in the table of a binned variable with two binned parents
_SLACK = 0.04  # the share of a bin's cases that may change sides for the sake of a rounder edge
_MOST_CANDIDATES = 1024  # edges that are tried against the classes


def choose_edges(
    values: Floats, weights: Floats, classes: Codes | None = None, count: int | None = None
) -> list[float]:
    """The edges that Fayyad and Irani's (1993) rule finds against the `classes`; or else those of equal frequency.

    A `count` asks for that many bins of equal frequency. Blanks are NaN, and -1 among the classes. Only a column with
    fewer than two values gets no edges.
    """
    filled = ~np.isnan(values) & (weights > 0)
    levels, ranks = np.unique(values[filled], return_inverse=True)
    if len(levels) < 2:
        return []
    weights = weights[filled]
    frequencies = totals(ranks, weights, len(levels))
    if count is None and classes is not None:
        starts = list(range(len(levels)))
        if len(levels) > _MOST_CANDIDATES:
            starts = [0, *_equal_frequency(frequencies, _MOST_CANDIDATES)]
        table = np.zeros((len(starts), classes.max() + 2))
        np.add.at(table, (np.searchsorted(starts, ranks, side="right") - 1, classes[filled] + 1), weights)
        # A column that says nothing of the class by itself may do so beside another, so it is still cut in two.
        count = _FEWEST_BINS
        if cuts := [starts[cut] for cut in _description_length_cuts(table[:, 1:])]:
            return [_roundest(float(levels[cut - 1]), float(levels[cut])) for cut in cuts]
    usual = min(max(int((weights.sum() / _CASES_PER_ENTRY) ** (1 / 3)), _FEWEST_BINS), _MOST_BINS)
    below = np.concatenate([[0.0], frequencies.cumsum()])
    bounds = below[[0, *_equal_frequency(frequencies, count or usual), -1]]
    slack = _SLACK * np.minimum(np.diff(bounds)[:-1], np.diff(bounds)[1:])
    lows, highs = np.searchsorted(below, bounds[1:-1] - slack), np.searchsorted(below, bounds[1:-1] + slack, "right")
    return list(map(_roundest, levels[lows - 1].tolist(), levels[highs - 1].tolist()))


def _equal_frequency(frequencies: Floats, count: int) -> list[int]:
    """The levels at which bins start, so that each is as near as ties allow to an equal share of what is left."""
    below = frequencies.cumsum()
    cuts = [0]
    for left in range(min(count, len(below)), 1, -1):
        if cuts[-1] == len(below) - 1:
            break
        used = below[cuts[-1] - 1] if cuts[-1] else 0.0
        goal = used + (below[-1] - used) / left
        last = min(int(np.searchsorted(below, goal)), len(below) - 2)
        if last > cuts[-1] and goal - below[last - 1] < below[last] - goal:
            last -= 1
        cuts.append(max(last, cuts[-1]) + 1)
    return cuts[1:]


def _description_length_cuts(table: Floats) -> list[int]:
    """Recursive entropy minimisation, stopped by minimum description length: the rows at which bins start.

    `table` counts the cases, with a row for each level in rising order and a column for each class.
    """
    cuts, spans = [], [(0, len(table))]
    while spans:
        start, end = spans.pop()
        whole = table[start:end].sum(axis=0)
        total = whole.sum()
        if end - start < 2 or total <= 2:
            continue
        lower = table[start : end - 1].cumsum(axis=0)
        upper = whole - lower
        remaining = lower.sum(axis=1) * _entropy(lower) + upper.sum(axis=1) * _entropy(upper)
        best = int(remaining.argmin())
        parts = np.array([whole, lower[best], upper[best]])
        entropies, kinds = _entropy(parts), np.count_nonzero(parts, axis=1)
        cost = log(total - 1) + log(3 ** int(kinds[0]) - 2) - (kinds * entropies) @ [1, -1, -1]
        if total * entropies[0] - remaining[best] > cost:
            cuts.append(start + best + 1)
            spans += [(start, cuts[-1]), (cuts[-1], end)]
    return sorted(cuts)


def _entropy(counts: Floats) -> Floats:
    """The entropy of each row of counts, in nats."""
    totals = counts.sum(axis=1, keepdims=True)
    shares = counts / np.where(totals > 0, totals, 1.0)
    return np.asarray(-(shares * np.log(np.where(shares > 0, shares, 1.0))).sum(axis=1))


def _roundest(low: float, high: float) -> float:
    """A number of few digits that is above `low` and at most `high`, and as near their middle as those digits allow."""
    first = -floor(log10(max(abs(low), abs(high))))
    middle = low / 2 + high / 2
    for digits in range(first, first + 16):
        for edge in (round(middle, digits), round(high, digits)):
            if low < edge <= high:
                return edge + 0.0
    return high
