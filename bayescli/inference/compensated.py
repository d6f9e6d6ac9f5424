"""Linear functions of columns, in twice the precision of doubles where that is needed.

A residual such as `arrival - departure - 3600` may be tiny beside its terms, as with epoch times, and plain doubles
would lose its digits. Ordinary data never takes the slower path.
"""

from collections.abc import Mapping
from decimal import Decimal

import numpy as np

from bayescli.arrays import Floats
from bayescli.inference.gaussian.posterior import written
from bayescli.model.cpds import Linear

_PLAIN = 1e5  # units; sums of smaller terms keep ten digits of a unit in plain doubles


def accurate_linear(form: Linear, columns: Mapping[int, Floats], unit: float) -> Floats:
    """The compensated dot product (Ogita, Rump and Oishi, 2005) of the numbers as written, right to 1e-10 of `unit`."""
    parts = [columns[variable] if weight == 1 else weight * columns[variable] for variable, weight in form.weights]
    total = np.asarray(form.constant)
    if all(_largest(part) <= _PLAIN * unit for part in parts):
        return sum(parts, total)
    lost = np.asarray(_lost_in_storing(form.constant))
    with np.errstate(all="ignore"):
        for (variable, weight), part in zip(form.weights, parts, strict=True):
            column, before, total = columns[variable], total, total + part
            added = total - before
            lost = lost + (before - (total - added)) + (part - added)  # Knuth's two-sum
            lost = lost + _lost_in_product(column, np.asarray(weight))
            lost = lost + weight * lost_in_reading(column) + _lost_in_storing(weight) * column
    return np.asarray(total + np.where(np.isfinite(lost), lost, 0.0))


def _largest(values: Floats) -> float:
    """The largest absolute value, with missing values left out."""
    return max(float(np.fmax.reduce(values, None, initial=0)), -float(np.fmin.reduce(values, None, initial=0)))


def _lost_in_storing(value: float) -> float:
    """How far a number as it was written lies above its double."""
    return float(written(value) - Decimal(value))


def lost_in_reading(column: Floats) -> Floats:
    """Where a value is the double nearest to a decimal of at most 15 digits, how far that decimal lies above it."""
    with np.errstate(all="ignore"):
        scale = 10.0 ** np.clip(14 - np.floor(np.log10(np.abs(column))), 0, 22)  # these powers are exact
        digits = np.rint(column * scale)
        lost = (digits - column * scale - _lost_in_product(column, scale)) / scale
        return np.where(digits / scale == column, lost, 0.0)


def _lost_in_product(left: Floats, right: Floats) -> Floats:
    """Dekker's two-product: the exact product less the rounded one."""
    (a, b), (c, d) = _halves(left), _halves(right)
    return a * c - left * right + a * d + b * c + b * d


def _halves(values: Floats) -> tuple[Floats, Floats]:
    """Veltkamp's split into two numbers of 26 bits, whose products are exact."""
    scaled = values * (2.0**27 + 1)
    high = scaled - (scaled - values)
    return high, values - high
