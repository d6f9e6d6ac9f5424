"""Binds comparisons and arithmetic on variables, such as `2 < X <= 4` and `D1 + D2 = 7`, to events and quantities."""

from __future__ import annotations

from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from typing import Protocol

from bayescli.errors import InputError, listing
from bayescli.language import syntax
from bayescli.language.arithmetic import in_double_range, leaves
from bayescli.language.parser import parse_expression
from bayescli.model.bins import bins_in_range
from bayescli.model.events import (
    MIRRORED,
    RELATIONS,
    Event,
    Is,
    Threshold,
    assignment,
    conjunction,
    disjunction,
    negate,
    variables_in,
)
from bayescli.model.quantities import LinearForm, Quantity, against_zero, quantity_of
from bayescli.model.variables import Binned, Variables


class Resolver(Protocol):
    """The part of `binding.Scope` that looks up names."""

    @property
    def variables(self) -> Variables: ...
    def variable(self, word: syntax.Word) -> int: ...
    def find(self, word: syntax.Word) -> int | None: ...
    def is_parameter(self, name: str) -> bool: ...
    def parameter(self, node: syntax.Word | syntax.Call) -> Fraction: ...
    def number(self, node: syntax.Expression) -> Fraction: ...


def is_comparison(scope: Resolver, index: int, word: syntax.Word) -> bool:
    """Whether what follows `X=`, and is not a state, is another variable or arithmetic on names."""
    variable, other = scope.variables[index], scope.variables.names.find(word.text)
    if other is not None and not set(variable.states).isdisjoint(scope.variables[other].states):
        return True
    names = [leaf for leaf in leaves(_as_arithmetic(scope, word)) if isinstance(leaf, syntax.Word)]
    found = [scope.variables.names.find(name.text) for name in names if not scope.is_parameter(name.text)]
    return bool(variable.values and names) and all(v is not None and scope.variables[v].values for v in found)


def _as_arithmetic(scope: Resolver, node: syntax.Expression) -> syntax.Expression:
    """In an event `D1-D2` is one word, as are `2X`, `XY` and `X²`. Unless it is a name, it is arithmetic."""
    if isinstance(node, syntax.Operation) and {"/", "^"}.isdisjoint(node.operators):  # `1/2X` has two readings
        return node._replace(operands=tuple(_as_arithmetic(scope, operand) for operand in node.operands))
    if not isinstance(node, syntax.Word) or node.quoted or scope.variables.names.find(node.text) is not None:
        return node
    if scope.is_parameter(node.text):
        return node
    with suppress(InputError):
        tree = parse_expression(" " * node.start + node.text)
        return _monomial(scope, tree) if isinstance(tree, syntax.Word) else _as_arithmetic(scope, tree)
    return node


def _monomial(scope: Resolver, word: syntax.Word) -> syntax.Expression:
    """A word as the product of a whole number, and one variable or several of one letter; or else as it is."""
    find, rest = scope.variables.names.find, word.text.lstrip("0123456789")
    names = [rest] if find(rest) is not None else list(rest)
    if rest.endswith("²") and find(rest[:-1]) is not None:
        names = [rest[:-1]] * 2
    if not names or any(find(name) is None or scope.is_parameter(name) for name in names):
        return word
    number = syntax.Literal(word.text.removesuffix(rest) or "1", word.start, word.end)
    factors = [word._replace(text=name) for name in names]
    return syntax.Operation((number, *factors), ("*",) * len(names), word.start, word.end)


def bind_chain(scope: Resolver, node: syntax.Comparison) -> Event:
    """The event that a chain of comparisons means: `2 < X <= 4` is `X > 2, X <= 4`."""
    _refuse_unordered_range(scope, node)
    links = zip(pairwise(node.operands), node.relations, strict=True)
    event = conjunction([bind_comparison(scope, left, relation, right) for (left, right), relation in links])
    named = [scope.variables[index] for index in variables_in(event)]
    if node.at_caret and (not named or any(variable.values for variable in named)):
        remedy = "for a power write `X * X`; for both events, put spaces round the `^`"
        raise InputError("ambiguous", "this `^` could be `and` or a power", remedy, node.start, node.end)
    if not named and not any(isinstance(leaf, syntax.Word) for leaf in leaves(node)):
        raise InputError("range", "this compares no variable", "write it like `X > 3`", node.start, node.end)
    return event


def bind_comparison(scope: Resolver, left: syntax.Expression, relation: str, right: syntax.Expression) -> Event:
    """Two sides compared: by the order of states, by their names, against a threshold, or by their values."""
    sides = (lone_variable(scope, left), relation, right), (lone_variable(scope, right), MIRRORED[relation], left)
    for index, sign, other in sides:
        if index is None or (variable := scope.variables[index]).values:
            continue
        state = variable.find_state(other.text) if isinstance(other, syntax.Word | syntax.Literal) else None
        if state is not None and (variable.ordered or sign in ("=", "!=")):
            return Is(index, frozenset(s for s in range(len(variable.states)) if RELATIONS[sign](s, state)))
        if (second := lone_variable(scope, other)) is not None and variable.states:
            return _by_states(scope, index, sign, second, left.start, right.end)
        if isinstance(variable.domain, Binned) and sign not in ("=", "!="):
            return _threshold(scope, index, sign, _as_arithmetic(scope, other))
        if variable.ordered and isinstance(other, syntax.Word | syntax.Literal):
            variable.state(other.text, other.start, other.end)  # refuses it, and lists the states
    difference = bind_quantity(scope, syntax.Operation((left, right), ("-",), left.start, right.end))
    if not any(scope.variables[index].continuous for index in difference.variables):
        return against_zero(difference, relation, scope.variables)
    assert isinstance(difference, LinearForm)
    if len(difference.variables) > 1 or relation in ("=", "!="):
        message = "a range compares one continuous variable with a number"
        remedy = "write it like `X > 3` or `2 < X <= 4`; for `X > Y`, add a variable with `{mean: X - Y, sd: 0}`"
        raise InputError("range", message, remedy, left.start, right.end)
    ((index, coefficient),) = difference.coefficients
    bound = in_double_range(-difference.constant / coefficient, left.start, right.end)
    return Threshold(index, relation if coefficient > 0 else MIRRORED[relation], bound)


def _by_states(scope: Resolver, first: int, relation: str, second: int, start: int, end: int) -> Event:
    """Two variables compared by the names of their states, or by their order if it is the same."""
    one, other = scope.variables[first], scope.variables[second]
    shared = [(one.states.index(name), state) for state, name in enumerate(other.states) if name in one.states]
    if shared and relation in ("=", "!="):
        same = disjunction([assignment((first, second), states) for states in shared])
        return same if relation == "=" else negate(same, scope.variables.sizes)
    if one.states != other.states or not (one.ordered and other.ordered):
        message = f"`{one.name}` and `{other.name}` cannot be compared with `{relation}`"
        raise InputError("range", message, "give them the same states; for `<` and `>`, ordered ones", start, end)
    ranks = range(len(one.states))
    partners = {rank: frozenset(r for r in ranks if RELATIONS[relation](rank, r)) for rank in ranks}
    return disjunction([conjunction((Is(first, frozenset((r,))), Is(second, s))) for r, s in partners.items() if s])


def bind_quantity(scope: Resolver, node: syntax.Expression) -> Quantity:
    """The function of variables that arithmetic means. Each must be continuous, or have values."""

    def resolve(leaf: syntax.Word | syntax.Call) -> int | Fraction:
        if isinstance(leaf, syntax.Call) or scope.is_parameter(leaf.text):
            return scope.parameter(leaf)
        variable = scope.variables[index := scope.variable(leaf)]
        if not (variable.values or variable.continuous):
            message = f"`{variable.name}` has no value to compute with, since its states are not all numbers"
            remedy = f"ask about its states, which are {listing(variable.states)}"
            raise InputError("no-values", message, remedy, leaf.start, leaf.end)
        return index

    return quantity_of(_as_arithmetic(scope, node), resolve, scope.variables)


def _threshold(scope: Resolver, index: int, relation: str, node: syntax.Expression) -> Event:
    """A binned variable against a number: the event that it is in one of the bins on that side."""
    variable, bound = scope.variables[index], in_double_range(scope.number(node), node.start, node.end)
    assert isinstance(variable.domain, Binned)
    return Is(index, bins_in_range(variable.name, variable.domain, relation, float(bound), node.start, node.end))


def lone_variable(scope: Resolver, node: syntax.Expression) -> int | None:
    """The variable that an expression is, if it is just one name or initial."""
    if not isinstance(node, syntax.Word) or scope.is_parameter(node.text):
        return None
    index = scope.variables.names.find(node.text)
    may_be_initial = index is None and not any(node.text in variable.states for variable in scope.variables)
    return scope.find(node) if may_be_initial else index


def _refuse_unordered_range(scope: Resolver, node: syntax.Comparison) -> None:
    """Refuses an inequality on states with no order, suggesting the set of them that it seems to mean."""
    if "=" in node.relations or "!=" in node.relations:
        return
    for position, word in enumerate(node.operands):
        if not isinstance(word, syntax.Word) or (index := lone_variable(scope, word)) is None:
            continue
        variable = scope.variables[index]
        if variable.continuous or variable.values or variable.ordered or isinstance(variable.domain, Binned):
            continue
        from bayescli.model.state_order import range_remedy

        message = f"`{variable.name}` has states with no order, so it has no ranges"
        raise InputError("range", message, range_remedy(variable, node, position), word.start, word.end)
