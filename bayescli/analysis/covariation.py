"""Proportional covariation: an answer's derivative by each entry of each CPD, and its range, from a few gradients.

As one entry goes from 0 to 1 and the rest of its row makes way in proportion, every weight changes along a straight
line. Its slope gives the derivative, and its two ends give the range. The entries of all the CPDs are in one flat
array, since a call of numpy costs more than a table does.

See Kjærulff and van der Gaag, "Making sensitivity analysis computationally efficient" (2000).
"""

from collections.abc import Callable, Mapping

import numpy as np

from bayescli.analysis.gradients import Ratio, decimals
from bayescli.arrays import Array, Indices
from bayescli.numeric import Numbers

NOISE = 1e-13  # a difference this small, beside what it is the difference of, is rounding
_SAFE_FOR_FLOATS = 1e-100  # weights are multiplied in pairs

# The rows of a block, which has a column for each entry. PARTIAL is the derivative with the rest of the row held
# still, and MAGNITUDE is the sum of the sizes of its terms, by which it can be told from rounding.
VALUE, DERIVATIVE, LOW, HIGH, PARTIAL, MAGNITUDE = range(6)

Convert = Callable[[Array | Numbers], Array]


def arithmetic_for(ratio: Ratio) -> Convert:
    """Makes arrays of floats; or of Decimals, if floats could underflow."""
    tiny = any(0 < weight.value < _SAFE_FOR_FLOATS for weight in ratio.weights)
    if tiny or any(gradient.dtype == object for weight in ratio.weights for gradient in weight.gradients.values()):
        return decimals
    return lambda values: np.asarray(values, float)


def covary(tables: Mapping[int, Array], ratio: Ratio, convert: Convert) -> dict[int, Array]:
    """A block for each variable's table, which is of shape (rows, states)."""
    if not tables:
        return {}
    heights = np.array([len(table) for table in tables.values()])
    widths = np.repeat([table.shape[1] for table in tables.values()], heights)
    values = convert(np.concatenate(list(tables.values()), axis=None))
    gradients = [[w.gradients.get(v, np.zeros(table.size)) for v, table in tables.items()] for w in ratio.weights]
    slopes = convert(list(map(np.concatenate, gradients)))  # of shape (weights, entries)

    # The rows of most CPDs exclude each other, so the part of a weight that does not use one is that of the others.
    without_row = _others(_sums(values * slopes, widths), heights)
    for variable, end, height in zip(tables, np.cumsum(heights), heights, strict=True):
        if variable in ratio.weights[0].absent:  # the causes of a noisy node act together
            without_row[:, end - height : end] = convert([weight.absent[variable] for weight in ratio.weights])

    above, below, weights = map(convert, (ratio.above, ratio.below, [weight.value for weight in ratio.weights]))
    whole = below @ weights
    answer = above @ weights / whole
    rates = (np.outer(above, below) - np.outer(below, above)) @ (weights / whole) / whole  # the quotient rule
    block = np.empty((6, len(values)), values.dtype)
    block[:], block[VALUE], block[[LOW, HIGH]] = 0 * answer, values, answer

    # The evidence rules out many rows, and those move nothing.
    rows = _sums(slopes.sum(axis=0), widths) != 0
    used, widths = np.repeat(rows, widths), widths[rows]
    values, own, without_row = values[used], slopes[:, used], np.repeat(without_row[:, rows], widths, axis=1)
    # The rest of a row that has an entry of 1 has no proportions to keep, so it shares alike.
    evenly = _others(own, widths) / np.repeat(widths - 1, widths)
    rest = _divide(_others(values * own, widths), _others(values, widths), evenly)
    derivative = rates @ (own - rest)
    derivative[abs(derivative) <= abs(rates) @ (own + rest) * convert([NOISE])] *= 0
    # Where an end makes the evidence impossible, the answer is the same all the way there.
    ends = [_divide(above @ end, below @ end, answer) for end in (without_row + rest, without_row + own)]
    block[DERIVATIVE:, used] = derivative, np.minimum(*ends), np.maximum(*ends), rates @ own, abs(rates) @ own
    starts = np.cumsum([table.size for table in tables.values()])[:-1]
    return dict(zip(tables, np.split(block, starts, axis=1), strict=True))


def _sums(values: Array, lengths: Indices) -> Array:
    """The sum of each run along the last axis."""
    return np.asarray(np.add.reduceat(values, np.cumsum(lengths) - lengths, axis=-1))


def _others(values: Array, lengths: Indices) -> Array:
    """For each element, the sum of the others in its run. Taking one that has most from the total would lose them."""
    whole = np.repeat(_sums(values, lengths), lengths, axis=-1)
    has_most = values * 3 > whole * 2
    small = np.repeat(_sums(np.where(has_most, 0 * values, values), lengths), lengths, axis=-1)
    return np.where(has_most, small, whole - values)


def _divide(part: Array, whole: Array, otherwise: Array) -> Array:
    """The quotient, or `otherwise` where the divisor is 0."""
    return np.where(whole != 0, part / np.where(whole != 0, whole, 1), otherwise)
