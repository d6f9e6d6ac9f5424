"""Formats numbers and linear functions so that nothing is lost."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

from bayescli.model.cpds import Distribution, Linear
from bayescli.numeric import Number, Subnormal, format_fraction

_LONGEST_DECIMAL = 10**15
_DECIMAL_UNIT = 10**324  # a multiple of the denominator of any double's shortest decimal


def decimal(value: Number) -> str:
    """The shortest text that reads back as the same double."""
    if isinstance(value, Subnormal):
        return f"{value.digits.normalize():g}"
    return repr(float(value) + 0.0).removesuffix(".0")


def exact(value: Number) -> str:
    """A number with nothing lost. A fraction is written as one, unless a short decimal says the same."""
    if type(value) is float:
        return _repeated_decimal(value)
    if isinstance(value, Decimal):
        return f"{value:g}"
    return _ratio(*value.as_integer_ratio()) if isinstance(value, Fraction) else decimal(value)


_repeated_decimal = lru_cache(maxsize=2**14)(decimal)


@lru_cache(maxsize=2**14)  # fitted tables repeat their fractions, whose own hash is slow
def _ratio(numerator: int, denominator: int) -> str:
    if _DECIMAL_UNIT % denominator == 0 and abs(numerator) < _LONGEST_DECIMAL * denominator:
        text = decimal(numerator / denominator)
        if Decimal(text).as_integer_ratio() == (numerator, denominator):
            return text
    return format_fraction(Fraction(numerator, denominator))


def row_texts(rows: Sequence[Distribution], separator: str, format: Callable[[Number], str] = decimal) -> list[str]:
    """The numbers of each row, joined. Tables repeat their rows and numbers, so each is formatted once."""
    distinct = dict.fromkeys(rows)
    numbers = {value: format(value) for value in set().union(*distinct)}
    texts = {row: separator.join(map(numbers.__getitem__, row)) for row in distinct}
    return list(map(texts.__getitem__, rows))


def linear(function: Linear, names: Sequence[str] | dict[int, str]) -> str:
    """A linear function as text, such as `3 - 0.5 * X + Y`."""
    text = decimal(function.constant) if function.constant or not function.weights else ""
    for parent, weight in function.weights:
        term = names[parent] if abs(weight) == 1 else f"{decimal(abs(weight))} * {names[parent]}"
        if text:
            text += f" - {term}" if weight < 0 else f" + {term}"
        else:
            text = f"-{term}" if weight < 0 else term
    return text
