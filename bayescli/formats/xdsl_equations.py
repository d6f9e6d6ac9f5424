"""Reads GeNIe's equations, where they are linear and Gaussian in each configuration of their discrete parents."""

import ast
import re
from collections.abc import Mapping
from fractions import Fraction
from itertools import product
from xml.etree.ElementTree import Element

from bayescli import limits
from bayescli.errors import InputError, LimitError
from bayescli.formats.families import Family, unsupported
from bayescli.validation.draft import CpdDraft, NormalDraft, span

_TOKEN = r'((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|(\w+)|("\w*"|[-+*/(), ])|(<>|==?)|.'
_CONSTANT = ""

# A linear function: the weight of each parent, of `_CONSTANT`, and of the standard normal noise of each `Normal(...)`.
Terms = dict[str | ast.expr, Fraction]


def read_equation(family: Family, node: Element, truncated: bool) -> CpdDraft:
    """The CPD of an equation node. With `truncated`, GeNIe throws away the samples outside a node's bounds."""
    definition = next(node.iterfind("definition"), node)
    if truncated and any(definition.get(side, "") not in ("", "inf", "-inf") for side in ("lower", "upper")):
        raise _refusal(family, "is cut off at its bounds")
    target, _, text = (definition.text or "").partition("=")
    if target.strip() != family.name:
        raise _refusal(family, f"does not start with `{family.name}=`")
    if family.row_count() > limits.GAUSSIAN_CASES:
        message = f"the equation of `{family.name}` has more than the limit of {limits.GAUSSIAN_CASES:,} cases"
        raise LimitError("table-size", message, "give it fewer discrete parents", *span(family.name))
    choices = [[(parent.name, state) for state in parent.states] for parent in family.parents if parent.states]
    try:
        python = re.sub(_TOKEN, lambda token: _as_python(token, family), " ".join(text.split()))
        tree = ast.parse(python, mode="eval").body
        return family.keyed_rows([_normal(_terms(tree, family, dict(states))) for states in product(*choices)])
    except (SyntaxError, ValueError, ZeroDivisionError):
        raise _refusal(family, "cannot be worked out") from None
    except (RecursionError, MemoryError):
        message = f"the equation of `{family.name}` nests too deeply"
        raise LimitError("nesting", message, "split it between several nodes", *span(family.name)) from None


def _as_python(token: re.Match[str], family: Family) -> str:
    """The same token for Python's parser, which only parses it. A name gets a `_`, so that none is a keyword."""
    number, name, sign, comparison = token.groups()
    if number:
        return repr(float(number))
    if comparison:
        return "!=" if comparison == "<>" else "=="
    if name or sign:
        return sign or f"_{name}"
    raise _refusal(family, f"has `{token[0]}` in it, so it is not linear")


def _terms(tree: ast.expr, family: Family, states: Mapping[str, str]) -> Terms:
    """What an equation comes to for one assignment of `states` to the discrete parents."""

    def value(node: ast.expr) -> Terms:
        match node:
            case ast.Constant(float(number)):
                return {_CONSTANT: Fraction(repr(number))}
            case ast.Name(name) if name[1:] not in states:
                return {name[1:]: Fraction(1)}
            case ast.UnaryOp(sign, operand):
                return _sum({}, value(operand), -1 if isinstance(sign, ast.USub) else 1)
            case ast.BinOp(left, ast.Add() | ast.Sub() as sign, right):
                return _sum(value(left), value(right), -1 if isinstance(sign, ast.Sub) else 1)
            case ast.BinOp(left, ast.Mult() | ast.Div() as sign, right):
                first, second = value(left), value(right)
                if (factor := _number(second)) is not None:
                    return _sum({}, first, factor if isinstance(sign, ast.Mult) else 1 / factor)
                if (factor := _number(first)) is not None and isinstance(sign, ast.Mult):
                    return _sum({}, second, factor)
                raise _refusal(family, "multiplies or divides by a variable, so it is not linear")
            case ast.Call(ast.Name(function), _, []):
                return call(function[1:], node)
        raise _refusal(family, "is not linear in its continuous parents")

    def call(function: str, node: ast.Call) -> Terms:
        match function.lower(), node.args:
            case "normal", [mean, sd] if (spread := _number(value(sd))) is not None and spread >= 0:
                return value(mean) | ({node: spread} if spread else {})
            case "if", [ast.Compare(ast.Name(name), [test], [ast.Constant(str(state))]), then, otherwise]:
                if any(parent.name == name[1:] and state in parent.states for parent in family.parents):
                    is_equal = states[name[1:]] == state
                    return value(then if is_equal == isinstance(test, ast.Eq) else otherwise)
        raise _refusal(family, f"uses `{function}` in a way that is not linear Gaussian")

    return value(tree)


def _sum(first: Terms, second: Terms, factor: Fraction | int) -> Terms:
    """The first, plus a multiple of the second."""
    return first | {key: first.get(key, 0) + factor * weight for key, weight in second.items()}


def _number(terms: Terms) -> Fraction | None:
    return terms.get(_CONSTANT, Fraction(0)) if terms.keys() <= {_CONSTANT} else None


def _normal(terms: Terms) -> NormalDraft:
    weights = {key: weight for key, weight in terms.items() if isinstance(key, str)}
    variance = sum((weight**2 for key, weight in terms.items() if key not in weights), Fraction(0))
    return NormalDraft(weights.pop(_CONSTANT, Fraction(0)), weights, variance)


def _refusal(family: Family, cause: str) -> InputError:
    remedy = "bayes reads sums of multiples of parents and Normal(mean, sd), with If on discrete parents"
    return unsupported(f"the equation of `{family.name}` {cause}", family.name, remedy)
