"""Reads probabilities: single numbers, and distributions over a discrete variable's states."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import filterfalse
from math import fsum

from bayescli.errors import BayesError, InputError, LimitError, counted, listing
from bayescli.language.arithmetic import in_double_range
from bayescli.language.parser import parse_event, parse_expression
from bayescli.language.scanner import comma_remedy
from bayescli.model.binding import Scope
from bayescli.model.cpds import Distribution
from bayescli.model.events import Event, conjunction
from bayescli.model.names import Names
from bayescli.model.variables import Variable
from bayescli.numeric import LEAST_NORMAL, Subnormal, format_number
from bayescli.validation.draft import Node, Problems, Row, is_texts, problem, span

_TOLERANCE = 1.000001e-6  # how far from 1 a row may sum
_ROUNDED_TOLERANCE = 0.01000001  # the same, in a file saved by a program that rounds
_HIGHEST = Fraction(1 + _TOLERANCE)
_A_NUMBER = "write one such as 0.3, 1/3 or 5%"
_NEGATIVE_OR_TINY = r"-(?:(?<![eE]-)|0*[1-9]\d\d)"  # a minus sign, or an exponent of -100 or less
_MANY_ZEROS = "0" * 200


class DistributionReader:
    """Reads numbers, keys and distributions in one file. Models repeat them, so each distinct one is read once.

    In its methods `what` names the row for a message, as in "the row `A` of `B`".
    """

    def __init__(self, scope: Scope, problems: Problems, exact: bool, rounded: bool) -> None:
        self.scope = scope._replace(in_file=True)
        self.subnormal = False  # whether any probability that was read is one
        self.problems = problems
        self.exact = exact
        self._rounded = rounded
        self._tolerance = _TOLERANCE  # widens once the user has been warned of rounded rows
        self._parameters = Names(scope.parameters)
        self._numbers: dict[str, Fraction] = {}
        self._scalars: dict[tuple[str, tuple[str, ...]], Distribution] = {}
        self._events: dict[str, Event] = {}

    def key(self, text: str, among: Sequence[int] | None = None) -> Event:
        """The event that keys a row. A large table repeats a few parts between commas, so each is parsed once.

        A state may stand bare if just one variable has it, `among` the parents or else among all.
        """
        known, parts = self._events, text.split(",")
        try:
            for part in filterfalse(known.__contains__, parts):
                known[part] = self.scope._replace(among=()).event(parse_event(part))
        except BayesError:  # a mistake, a bare state, or a comma inside brackets or quotes
            among = range(len(self.scope.variables)) if among is None else among
            return self.scope._replace(among=among).event(parse_event(text))
        return conjunction(map(known.__getitem__, parts))

    def number(self, node: Node) -> Fraction:
        """The exact value of an expression."""
        if not isinstance(node, str):
            raise problem("shape", "expected a number here", _A_NUMBER, node)
        if node not in self._numbers:
            self._numbers[node] = self.problems.inside(node, self._evaluate)
        return self._numbers[node]

    def probability(self, node: Node, what: str) -> Fraction:
        """The exact value of an expression, which must lie between 0 and 1."""
        value = self.number(node)
        if value.numerator < 0 or value > _HIGHEST:
            remedy = "a probability lies between 0 and 1"
            if 1 < value <= 100 and str(node).isdigit():
                remedy = f"for a percentage, write `{node}%`"
            raise problem("probability", f"{what} has the probability {format_number(value)}", remedy, node)
        return value

    def utility(self, node: object, what: str) -> tuple[Fraction]:
        """One row of a utility: a number of any sign."""
        if isinstance(node, list | tuple) and len(node) == 1:
            node = node[0]
        if not isinstance(node, str):
            raise problem("shape", f"{what} takes one number, a utility", "write one such as -70 or 2.5", node)
        return (in_double_range(self.number(node), *span(node)),)

    def read(self, node: Node, variable: Variable, what: str) -> Distribution:
        """A distribution from a list of numbers, a mapping by state, one certain state, or P(true)."""
        if node == "":
            raise problem("shape", f"{what} has no probabilities", "write them after the colon", node)
        if isinstance(node, str):
            key = node, variable.states
            if key not in self._scalars:
                self._scalars[key] = self.stored(self._scalar(node, variable, what), node)
            return self._scalars[key]
        if isinstance(node, Mapping):
            return self.normalised(self._by_name(node, variable, what), what, node)
        self._check_length(node, variable, what)
        if is_texts(node) and (read := self.in_floats([tuple(node)], len(node))):
            return read[tuple(node)]
        return self.normalised([self.probability(item, what) for item in node], what, node)

    def cut_number(self, key: str) -> str:
        """Inside { }, a comma in a number makes a key of its last digits. The remedy for that, or else nothing."""
        return comma_remedy(self.problems.source.text, max(span(key)[0] - 1, 0))

    def in_floats(self, rows: Sequence[Row], size: int) -> dict[Row, Distribution]:
        """Reads rows of plain decimals and fractions, at speed because all at once.

        A row whose sum needs a message is left out. If any row needs more than floats, they all are.
        """
        text = " ".join([row if isinstance(row, str) else " ".join(row) for row in rows])
        if self.exact or _MANY_ZEROS in text or ("-" in text and re.search(_NEGATIVE_OR_TINY, text)):
            return {}
        number = _quotient if "/" in text else float
        separator = "," if "," in text else None
        try:
            parsed = [tuple(map(number, row.split(separator) if isinstance(row, str) else row)) for row in rows]
            totals = list(map(fsum, parsed))
        except (ValueError, OverflowError):
            return {}
        if set(map(len, parsed)) != {size}:
            return {}
        distributions = {}
        for row, values, total in zip(rows, parsed, totals, strict=True):
            if -3e-16 < total - 1 < 3e-16:  # the decimals sum to 1, and dividing would only spoil them
                distributions[row] = values
            elif abs(total - 1) <= self._tolerance:
                distributions[row] = tuple([value / total for value in values])
        return distributions

    def if_sound(self, numbers: tuple[str, ...], size: int) -> Distribution | None:
        """One row of any expressions, in floats if they will do. None if it needs a message."""
        if read := self.in_floats([numbers], size):
            return read[numbers]
        try:
            values = [self.probability(number, "") for number in numbers]
            if len(values) == size and abs(sum(values, Fraction(0)) - 1) <= self._tolerance:
                return self.normalised(values, "", None)
        except BayesError:
            pass
        return None

    def normalised(self, values: Sequence[Fraction], what: str, node: object) -> Distribution:
        """The values scaled to sum to exactly 1. They must come close to that already."""
        total = sum(values, Fraction(0))
        gap = abs(total - 1)
        if gap > self._tolerance:
            message = f"{what} sums to {format_number(total)}, not 1"
            if not self._rounded or gap > _ROUNDED_TOLERANCE:
                raise problem("row-sum", message, _sum_remedy(values), node)
            self.problems.warn("row-sum", message, "it, and any others like it, were scaled to sum to 1", node)
            self._tolerance = _ROUNDED_TOLERANCE
        return self.stored([value / total for value in values] if gap else values, node)

    def stored(self, values: Sequence[Fraction], node: object) -> Distribution:
        """The values as the model keeps them: fractions if it is exact, and otherwise floats."""
        if self.exact:
            return tuple(values)
        floats = tuple(map(float, values))
        if all(rounded >= LEAST_NORMAL or not value for rounded, value in zip(floats, values, strict=True)):
            return floats
        if floats.count(0) != values.count(Fraction(0)):
            message = "a probability here is below the limit of 5e-324, the smallest double"
            raise LimitError("number-size", message, "use --exact, or write 0", *span(node))
        self.subnormal = True
        return tuple([Subnormal.of(value) if 0 < value < LEAST_NORMAL else float(value) for value in values])

    def _evaluate(self, text: str) -> Fraction:
        if len(text) < 40 and text.isascii() and text.replace(".", "", 1).isdigit():  # most are plain decimals
            return Fraction(text)
        if not text.strip():
            raise InputError("shape", "a number is missing here", _A_NUMBER)
        try:
            node = parse_expression(text)
        except InputError as error:
            raise InputError.of(found._replace(remedy=_number_remedy(text)) for found in error.diagnostics) from None
        return self.scope.number(node)

    def _scalar(self, node: str, variable: Variable, what: str) -> list[Fraction]:
        """A distribution from one word: a state that is certain, `uniform`, or the probability of true."""
        state, true = variable.find_state(node), variable.true_state
        is_parameter = node.isalpha() and self._parameters.find(node) is not None
        if state is None and node.lower() == "uniform" and not is_parameter:
            return [Fraction(1, len(variable.states))] * len(variable.states)
        if state is not None and true is not None and is_parameter:
            message = f"`{node}` could be a parameter, or a state of `{variable.name}` that is certain"
            remedy = f"write `({node})` for the parameter, or `{str(state == true).lower()}` for the state"
            raise problem("ambiguous", message, remedy, node)
        if state is None and true is not None:
            value = min(self.probability(node, what), Fraction(1))
            return [1 - value, value] if true else [value, 1 - value]
        if state is None and not node[:1].isalpha():
            self.number(node)  # it may be several, without their brackets
            message = f"`{variable.name}` is not Boolean, so one number does not say enough"
            raise problem("shape", message, f"list a probability for each of {listing(variable.states)}", node)
        state = variable.state(node, *span(node))
        return [Fraction(other == state) for other in range(len(variable.states))]

    def _by_name(self, node: Mapping[str, Node], variable: Variable, what: str) -> list[Fraction]:
        """A distribution from a mapping of states to probabilities. A state that is left out has 0."""
        values: dict[int, Fraction] = {}
        for name, item in node.items():
            if item == "":
                remedy = "write `{a: 0.7, b: 0.3}`, with a space after each colon, or `[0.7, 0.3]`"
                raise problem("shape", f"`{name}` has no value", self.cut_number(name) or remedy, name)
            state = variable.state(name, *span(name))
            if state in values:
                raise problem("repeated", f"{what} gives `{variable.states[state]}` twice", "keep one", name)
            values[state] = self.probability(item, what)
        return [values.get(state, Fraction(0)) for state in range(len(variable.states))]

    def _check_length(self, node: Sequence[Node], variable: Variable, what: str) -> None:
        if len(node) != len(variable.states):
            if len(node) == len(variable.unlisted_states()):
                raise variable.unlisted_error(*span(node))
            remedy = f"give one for each of {listing(variable.states)}, with commas between them"
            typed = self.problems.source.text[slice(*span(node))]
            if len(re.split(r",\s|;", typed)) == len(variable.states):
                remedy = _first_comma_remedy(typed) or remedy
            numbers, states = counted(len(node), "number"), counted(len(variable.states), "state")
            message = f"{what} has {numbers}, but `{variable.name}` has {states}"
            raise problem("row-length", message, remedy, node)


def _quotient(text: str) -> float:
    """A decimal, or a fraction such as 9/14. Anything else is a ValueError."""
    fraction = re.fullmatch(r"([0-9]{1,18})/([1-9][0-9]{0,17})", text.strip())
    return int(fraction[1]) / int(fraction[2]) if fraction else float(text)


def _first_comma_remedy(text: str) -> str:
    comma = re.search(r"(?<=\d),\d", text)
    return comma_remedy(text, comma.start()) if comma else ""


def _number_remedy(text: str) -> str:
    if "#" in text:
        return "a comment needs a space before its `#`"
    if remedy := _first_comma_remedy(text):
        return remedy
    if re.search(r"[\d%][,;\s]+[\d.]", text):
        return "several numbers go in square brackets, with commas: `[0.7, 0.3]`"
    return "a number is written like 0.3, 1e-9, 1/3, 5% or 1 - 2 * 0.1"


def _sum_remedy(values: Sequence[Fraction]) -> str:
    """The advice for a row that does not sum to 1: the fractions that it rounds, or else the gap."""
    simple = [value.limit_denominator(30) for value in values]
    if sum(simple) == 1 and all(abs(a - b) < Fraction(1, 140) for a, b in zip(values, simple, strict=True)):
        rounded, meant = next(pair for pair in zip(values, simple, strict=True) if pair[0] != pair[1])
        return f"write fractions exactly: `{meant}` for `{format_number(rounded)}`"
    gap = 1 - sum(values, Fraction(0))
    return f"{'add' if gap > 0 else 'take away'} {format_number(abs(gap))} somewhere in it"
