"""The numbers that answers are made of, and how they are written.

An answer is a float, a Fraction when it was asked for exactly, or a Decimal where a float would lose it: below the
range of a double, or so near 1 that the gap would vanish.
"""

from __future__ import annotations

from collections.abc import Sequence
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction
from functools import reduce
from math import log
from sys import float_info
from typing import Any

from bayescli import limits

Number = float | Fraction | Decimal
# The entries of a table or an answer are of one of those types, which the type checker cannot follow.
Numbers = Sequence[Any]

WIDE = Context(prec=34, Emin=MIN_EMIN, Emax=MAX_EMAX)
NEAR_ONE = 1 - 1e-6  # above this, a probability is worked out from its complement
LEAST_NORMAL = float_info.min  # below this a double has fewer digits, and at 5e-324 only one bit


class Subnormal(float):
    """A probability too small for a double to keep its digits, which `widen`, `Fraction` and `repr` give back."""

    digits: Decimal

    @classmethod
    def of(cls, value: Fraction | Decimal) -> Subnormal:
        number = cls(value)
        number.digits = widen(value)
        return number

    def as_integer_ratio(self) -> tuple[int, int]:
        return self.digits.as_integer_ratio()

    def __repr__(self) -> str:
        return format_number(self.digits, 17)


def widen(value: Number) -> Decimal:
    """A Decimal, whose exponent has no practical limit."""
    if isinstance(value, Subnormal):
        return value.digits
    if isinstance(value, Fraction):
        return WIDE.divide(value.numerator, value.denominator)
    return Decimal(value)


def narrow(value: Number) -> float | Decimal:
    """A float, unless that would underflow or overflow."""
    if isinstance(value, float) and not isinstance(value, Subnormal):
        return value
    wide = value if isinstance(value, Decimal) else widen(value)
    return wide if wide and abs(wide.adjusted()) >= 300 else float(value)


def add(left: Number, right: Number) -> Number:
    """The sum: a Decimal if either term is one."""
    if isinstance(left, Decimal) or isinstance(right, Decimal):
        return WIDE.add(widen(left), widen(right))
    return left + right


def multiply(left: Number, right: Number) -> Number:
    """The product: a Fraction if both factors are, and otherwise a float unless that would underflow."""
    if isinstance(left, Fraction) and isinstance(right, Fraction):
        return left * right
    return narrow(WIDE.multiply(widen(left), widen(right)))


def ratio(part: Number, whole: Number) -> Number:
    """The quotient. That of Decimals is a float again if it is within range."""
    if isinstance(part, Decimal) or isinstance(whole, Decimal):
        return narrow(WIDE.divide(widen(part), widen(whole)))
    return part / whole


def total(values: Numbers) -> Number:
    """The sum of numbers of any of the three types."""
    result: Number = reduce(add, values) if Decimal in map(type, values) else sum(values)
    return result


def natural_log(value: Number) -> float:
    """The logarithm of a positive number, even of one below the range of a double."""
    return log(value) if isinstance(value, float) else float(WIDE.ln(widen(value)))


def normalise(weights: Numbers) -> list[Number]:
    """Weights scaled to sum to 1. The largest keeps its distance from 1, however small that is."""
    whole = total(weights)
    shares = [ratio(w, whole) for w in weights] if isinstance(whole, Decimal) else [w / whole for w in weights]
    largest = max(shares)
    if largest > NEAR_ONE and not isinstance(largest, Fraction):
        index = shares.index(largest)
        if rest := total([*weights[:index], *weights[index + 1 :]]):
            shares[index] = complement(ratio(rest, whole))
    return shares


def complement(value: Number) -> Decimal:
    """1 - value, with as many digits as it takes to keep the difference, up to the limit for any number."""
    wide = WIDE.plus(widen(value))
    return Context(prec=20 + min(-wide.adjusted(), limits.NUMBER_DIGITS), Emin=MIN_EMIN).subtract(1, wide)


def format_number(value: Number, digits: int = 12) -> str:
    """A number to so many significant digits, as `%g` writes it."""
    value = narrow(value)
    if isinstance(value, float):
        return f"{value + 0.0:.{digits}g}"
    if abs(value.adjusted()) < 300:
        return f"{float(value):.{digits}g}"
    return f"{value.normalize(Context(prec=digits, Emin=MIN_EMIN, Emax=MAX_EMAX)):e}"


def format_fraction(value: Fraction) -> str:
    # By way of Decimal, because `str` refuses integers of over 4,300 digits.
    return f"{Decimal(value.numerator)}" + (f"/{Decimal(value.denominator)}" if value.denominator > 1 else "")


def format_for_people(value: Number) -> str:
    """Six significant digits, and more where those would make a near-certain event look certain."""
    short = format_number(value, 6)
    if short != "1" or value >= 1:
        return short
    gap = WIDE.subtract(1, value) if isinstance(value, Decimal) else widen(1 - value)
    if isinstance(value, float) and gap < 1e-14:  # a float's last bits are rounding, not a measured gap
        return short
    return format_number(value, 2 - gap.adjusted()) if gap > 1e-9 else f"1 - {format_number(gap, 3)}"
