"""The value of an expression or a comparison. Arithmetic is on fractions, so it adds no rounding of its own."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from decimal import Decimal
from fractions import Fraction
from math import inf, isqrt
from typing import Any

from bayescli import limits
from bayescli.errors import InputError, LimitError
from bayescli.language.syntax import FUNCTIONS, Call, Comparison, Expression, Literal, Operation, Query, Word
from bayescli.numeric import NEAR_ONE, WIDE, format_number, widen

_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_MOST_BITS = limits.NUMBER_DIGITS * 10 // 3
_TOLERANCE = Fraction(1, 10**12)
_SURE_BITS = 47  # of the 53 in a probability that was worked out in doubles
_WIDE_BITS = -100  # log2 of the relative error in a function worked out in wide decimals


def evaluate(node: Expression, resolve: Callable[[Word | Call], Any], exact: bool = False) -> Any:
    """The value of an expression. `resolve` gives those of its leaves: fractions, or anything else with `+ - * /`.

    With `exact`, a power that is not a fraction is refused, not rounded. Without it probabilities carry rounding, and
    a difference that is no more than their rounding is 0.
    """
    return _evaluate(node, resolve, exact)[0]


def _evaluate(node: Expression, resolve: Callable[[Word | Call], Any], exact: bool) -> tuple[Any, float]:
    """Evaluates with a running error bound: returns the value, and log2 of the most that rounding may have moved it.

    Typed numbers have no error, which is -inf. A sum keeps the larger absolute error of its terms, and a product or
    quotient the larger relative error.
    """
    if isinstance(node, Literal):
        return literal_value(node), -inf
    if not isinstance(node, Operation):
        value = resolve(node)
        if exact or isinstance(node, Word):
            return value, -inf
        return value, _log2(1 - value if node.function == "P" and value > NEAR_ONE else value) - _SURE_BITS
    if node.operators[0] in FUNCTIONS:
        return _apply(node, [_evaluate(operand, resolve, exact) for operand in node.operands], exact)
    value, error = _evaluate(node.operands[0], resolve, exact)
    for sign, operand in zip(node.operators, node.operands[1:], strict=True):
        left, (right, right_error) = value, _evaluate(operand, resolve, exact)
        try:
            if sign == "^" and isinstance(value, Fraction) and isinstance(right, Fraction):
                value = _power(value, right, node, exact)
            else:
                value = _OPERATIONS.get(sign, operator.pow)(value, right)
        except ZeroDivisionError:
            remedy = "the quotient has no value; check the divisor"
            raise InputError("zero-division", "this divides by zero", remedy, operand.start, operand.end) from None
        if isinstance(value, Fraction) and not isinstance(operand, Call) and _bits(value) > _MOST_BITS:
            # A probability may bring more digits with it than anyone is allowed to type.
            asks = any(isinstance(leaf, Call) for leaf in leaves(node))
            if not asks or _bits(value) > 8 * _MOST_BITS:
                raise _too_long(node)
        if not isinstance(value, Fraction):
            error = -inf
        elif sign in "+-":
            error = max(error, right_error)
            if error > -inf and _log2(value) <= error:
                value = Fraction(0)
        elif max(error, right_error) > -inf:
            error = _log2(value) + max(error - _log2(left), right_error - _log2(right)) if left and right else -inf
    return value, error


def _apply(node: Operation, arguments: list[tuple[Any, float]], exact: bool) -> tuple[Fraction, float]:
    """A function's value and error bound, from those of its arguments."""
    name, values = node.operators[0], [Fraction(*value.as_integer_ratio()) for value, _ in arguments]
    x, error = values[0], max(error for _, error in arguments)
    if name in ("min", "max", "abs"):
        return {"min": min(values), "max": max(values), "abs": abs(x)}[name], error
    if name != "exp" and (x < 0 or (x == 0 and name != "sqrt")):
        message = f"`{name}` has no value at {format_number(x, 6)}"
        raise InputError("domain", message, "check its argument", node.start, node.end)
    if name == "sqrt":
        value = square_root(x, exact, node.start, node.end)
        return value, (error - _log2(value) if value else -inf)
    if name == "exp":
        if abs(x) > 2 * limits.NUMBER_DIGITS:
            raise _too_long(node)
        value, rational = Fraction(WIDE.exp(widen(x))), x == 0
        error = _log2(value) + max(error, _WIDE_BITS)
    else:
        base = {"log2": 2, "log10": 10}.get(name)
        near_one = abs(x - 1) < _TOLERANCE  # where 34 digits of x would leave too few of x - 1
        value = (x - 1) - (x - 1) ** 2 / 2 if near_one else Fraction(WIDE.ln(widen(x)))
        value /= Fraction(WIDE.ln(base)) if base else 1
        if rational := x == Fraction(base or 1) ** round(value):
            value = Fraction(round(value))
        error = max(error - _log2(x), _log2(value) + _WIDE_BITS)
    if exact and not rational:
        raise InputError("irrational", f"this `{name}` is not a fraction", "leave out --exact", node.start, node.end)
    return value, -inf if exact else error


def square_root(value: Fraction, exact: bool, start: int = 0, end: int = 0) -> Fraction:
    """The square root: exact if it is a fraction, and otherwise to 34 digits, which `exact` refuses."""
    root = Fraction(isqrt(value.numerator), isqrt(value.denominator))
    if root**2 == value:
        return root
    if exact:
        raise InputError("irrational", "this square root is not a fraction", "leave out --exact", start, end)
    return Fraction(WIDE.sqrt(widen(value)))


def _log2(value: Fraction) -> float:
    """The base-2 logarithm of a value's magnitude, to within 1."""
    return value.numerator.bit_length() - value.denominator.bit_length() if value else -inf


def literal_value(node: Literal) -> Fraction:
    """The exact value of a decimal or a percentage."""
    digits = node.text.rstrip("% ").replace(",", "")
    mantissa, _, exponent = digits.lower().partition("e")
    if len(exponent) > 12 or len(mantissa) + abs(int(exponent or 0)) > limits.NUMBER_DIGITS:
        raise _too_long(node)
    value = Fraction(Decimal(digits))
    return value / 100 if node.text.endswith("%") else value


def in_double_range(value: Fraction, start: int, end: int) -> Fraction:
    """The value, which is for a continuous variable. It is refused if a double could not hold it."""
    if value and not 1e-300 <= abs(value) <= 1e300:
        message = f"{format_number(value, 3)} is outside the limits of 1e-300 to 1e300"
        raise LimitError("number-size", message, "measure the variable in other units", start, end)
    return value


def compare(node: Comparison, values: list[Fraction]) -> bool:
    """Whether a chain of comparisons holds, given the values of its operands.

    Values count as equal within a relative 1e-12. Near 1 that is measured on their distances from 1. For `=` and `!=`,
    a decimal also stands for whatever rounds to it, if it has three significant digits. For `≈` any number does.
    """
    for index, relation in enumerate(node.relations):
        left, right = values[index : index + 2]
        margin = _TOLERANCE * max(abs(left), abs(right))
        near_one = min(left, right) > NEAR_ONE and max(left, right) <= 1
        if near_one and all(map(_is_accurate_near_one, node.operands[index : index + 2])):
            margin = _TOLERANCE * (1 - min(left, right))
        if relation in ("=", "!=", "≈"):
            margin += max(_rounding_margin(operand, relation == "≈") for operand in node.operands[index : index + 2])
        outcome = "<" if left < right else ">"
        if abs(left - right) <= margin:
            outcome = "="
        if outcome not in {"!=": "<>", "≈": "="}.get(relation, relation):
            return False
    return True


def has_function(node: Expression) -> bool:
    """Whether an expression uses one of `FUNCTIONS`, and so may be irrational."""
    return isinstance(node, Operation) and (node.operators[0] in FUNCTIONS or any(map(has_function, node.operands)))


def _is_accurate_near_one(node: Expression) -> bool:
    """Whether its distance from 1 has all its digits: so for `P(A)`, a number or `1 - x`, but not for a sum."""
    if isinstance(node, Operation):
        return _is_taken_from("1", node)
    return not isinstance(node, Call) or node.function == "P"


def _is_taken_from(number: str, node: Operation) -> bool:
    """Whether an operation is `number - x`."""
    first = node.operands[0]
    return node.operators == ("-",) and isinstance(first, Literal) and first.text == number


def leaves(node: Query) -> Iterator[Word | Call]:
    """The names and probabilities in a query, from left to right."""
    if isinstance(node, Operation | Comparison):
        for operand in node.operands:
            yield from leaves(operand)
    elif not isinstance(node, Literal):
        yield node


def _rounding_margin(node: Expression, any_number: bool) -> Fraction:
    """Half a unit in the last place of a plain decimal with three or more significant digits, or of `any_number`."""
    if isinstance(node, Operation) and _is_taken_from("0", node):
        node = node.operands[1]
    if isinstance(node, Operation) and any_number and node.operators == ("*",):  # as in 4.1 × 10^-5
        digits, scale = node.operands
        base = scale.operands[0] if isinstance(scale, Operation) and scale.operators == ("^",) else None
        if isinstance(base, Literal) and base.text == "10" and not any(leaves(scale)):
            return _rounding_margin(digits, True) * Fraction(evaluate(scale, str))
    if isinstance(node, Literal) and any_number:
        last_place = int(Decimal(node.text.rstrip("% ").replace(",", "")).as_tuple().exponent)
        return Fraction(10) ** last_place / (200 if node.text.endswith("%") else 2)
    if isinstance(node, Literal):
        whole, _, decimals = node.text.partition(".")
        if decimals.isdigit() and len((whole + decimals).lstrip("0")) >= 3:
            return Fraction(1, 2 * 10 ** len(decimals))
    return Fraction(0)


def _power(base: Fraction, exponent: Fraction, node: Operation, exact: bool) -> Fraction:
    """A power: exact where the exponent is whole and the result is short enough, and otherwise in wide decimals."""
    whole = exponent.denominator == 1
    if whole and (_bits(base) - 1) * abs(exponent) <= _MOST_BITS:
        return base ** int(exponent)
    if not base:
        return base if exponent > 0 else 1 / base
    if base < 0 and not whole:
        remedy = "give it a whole exponent"
        raise InputError("power", "a negative number has no such power", remedy, node.start, node.end)
    if (exact and whole) or abs(Fraction(WIDE.log10(widen(abs(base)))) * exponent) > limits.NUMBER_DIGITS:
        raise _too_long(node)
    value = Fraction(WIDE.power(widen(base), widen(exponent)))
    if exact:
        value = value.limit_denominator(10**15)
        if _bits(exponent) > 8 or value**exponent.denominator != base**exponent.numerator:
            raise InputError("power", "this power is not a fraction", "leave out --exact", node.start, node.end)
    return value


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _too_long(node: Expression) -> LimitError:
    message = f"this number would have more than the limit of {limits.NUMBER_DIGITS:,} digits"
    return LimitError("number-size", message, "use a smaller exponent", node.start, node.end)
