"""Name resolution: turns syntax trees into events and numbers over one model's variables and parameters."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any

from bayescli.errors import InputError, LimitError, listing, suggest
from bayescli.language import syntax
from bayescli.language.arithmetic import evaluate, has_function, leaves
from bayescli.language.parser import parse_event, parse_expression
from bayescli.language.scanner import comma_remedy
from bayescli.language.words import COMPLEMENTS, each_step, format_name, format_state
from bayescli.model.bins import bin_of, bins_in_range
from bayescli.model.events import (
    FALSE,
    RELATIONS,
    TRUE,
    Event,
    Is,
    Threshold,
    assignment,
    conjunction,
    disjunction,
    format_event,
    junction,
    negate,
    variables_in,
)
from bayescli.model.variables import Binned, Names, Variable, Variables, direction, state_values
from bayescli.numeric import format_number
from bayescli.tuples import NamedTuple

if TYPE_CHECKING:
    from bayescli.model.quantities import Quantity
    from bayescli.model.shorthand import Reading

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}
_names = lru_cache(maxsize=1)(Names)  # of the parameters, which every row of a file may look up


def measurable(value: Fraction, start: int, end: int) -> Fraction:
    """A number for a continuous variable, which must be within the range of a double."""
    if value and not 1e-300 <= abs(value) <= 1e300:
        message = f"{format_number(value, 3)} is outside the limits of 1e-300 to 1e300"
        raise LimitError("number-size", message, "measure the variable in other units", start, end)
    return value


class Scope(NamedTuple):
    """The variables and parameters that a text may name."""

    variables: Variables
    parameters: Mapping[str, Fraction]
    used: set[str] | None = None  # collects the parameters that are looked up
    in_file: bool = False  # the text is part of the model's file, and not a question about it
    exact: bool = False  # a function whose value is not a fraction is refused
    among: Sequence[int] | None = None  # the variables whose states may stand bare, if not all
    revise: Callable[[Any], Any] | None = None  # fits evidence to its stated probabilities, where they are allowed
    initials: dict[int, str] | None = None  # collects the full names of initials, by their offsets

    def number(self, node: syntax.Expression) -> Fraction:
        """The exact value of arithmetic on numbers and parameters."""
        value: Fraction = evaluate(node, self.parameter, self.exact and has_function(node))
        return value

    def probability(self, node: syntax.Expression) -> Fraction:
        """The same, for a number that must lie between 0 and 1."""
        if not 0 <= (value := self.number(node)) <= 1:
            message, remedy = "a probability lies between 0 and 1", "a percentage needs its sign, as in 30%"
            raise InputError("probability", message, remedy, node.start, node.end)
        return value

    def parameter(self, node: syntax.Word | syntax.Call) -> Fraction:
        """The value of the parameter that a leaf of an expression names. Anything else is refused."""
        if isinstance(node, syntax.Call):
            remedy = "use a number or a parameter"
            raise InputError("syntax", f"`{node.function}(...)` cannot stand here", remedy, node.start, node.end)
        name = node.text
        if name not in self.parameters and (position := _names(tuple(self.parameters)).find(name)) is not None:
            name = list(self.parameters)[position]
        if name in self.parameters:
            if self.used is not None:
                self.used.add(name)
            return self.parameters[name]
        remedy = "write a number such as 0.3, 1/3 or 5%, or define it under `parameters`"
        if (variable := self.variables.names.find(node.text)) is not None:
            remedy = f"that is a variable; its probability is `P({node.text})`"
            if self.variables[variable].continuous:
                remedy = f"in a file, only `mean` and `logistic` take a variable; in a query, write `E({node.text})`"
        elif self.parameters:
            remedy = suggest(node.text, self.parameters, "parameters")
        message = f"`{name}` is not a number or a parameter"
        raise InputError("unknown-name", message, remedy, node.start, node.end, subject=name)

    def is_parameter(self, name: str) -> bool:
        """Whether a name means a parameter, where a variable could stand too. A variable that matches exactly wins."""
        return name not in self.variables.names.exact and _names(tuple(self.parameters)).find(name) is not None

    def variable(self, word: syntax.Word) -> int:
        """The index of the variable that a word names. In a question, its initial will do."""
        if (index := self.find(word)) is not None:
            return index
        return self.variables.named(word.text, word.start, word.end)

    def find(self, word: syntax.Word, bare: bool = False) -> int | None:
        """The same, or None. A `bare` word is a whole event, and so could also be a state."""
        index = self.variables.names.find(word.text)
        if index is None and len(word.text) == 1 and (reading := self._shorthand(word, bare)) and reading.state is None:
            return reading.variable
        return index

    def _shorthand(self, word: syntax.Word, bare: bool) -> Reading | None:
        from bayescli.model.shorthand import read_shorthand

        if self.variables.names.is_ambiguous(word.text):
            return None
        reading = read_shorthand(word, self.variables, self.among if bare else (), initials=not self.in_file)
        if reading and self.initials is not None:
            variable, letter = self.variables[reading.variable], word.text.lstrip("+-−")
            is_state = variable.domain.names.find(word.text.replace("−", "-")) is not None
            if len(letter) == 1 and (reading.state is None or not is_state):
                self.initials[word.end - 1] = format_name(variable.name)
        return reading

    def distinct(self, words: Sequence[syntax.Word]) -> list[int]:
        """The indices of the variables that some words name. None may be named twice."""
        found: dict[int, None] = {}
        known = self.variables.names.exact
        for word in chain.from_iterable([word] if word.text in known else each_step(word) for word in words):
            if (variable := self.variable(word)) in found:
                raise InputError("repeated", f"`{word.text}` is named twice", "name it once", word.start, word.end)
            found[variable] = None
        return list(found)

    def event(self, node: syntax.Event, points: bool = False) -> Event:
        """The event that a syntax tree means, in negation normal form.

        With `points`, as in evidence, a conjunct may give a continuous variable one value.
        """
        if isinstance(node, syntax.Atom):
            return self._atom(node, points)
        if isinstance(node, syntax.Comparison):
            return self._range(node)
        if node.operator != "and":
            self._refuse_two_readings(node)
        if node.operator == "not" or (node.operator == "^c" and self._is_complement(node)):
            self._refuse_negated_term(node)
            return negate(self.event(node.parts[0]), self.variables.sizes)
        self.refuse_stray_commas(node.parts)
        is_and = node.operator != "or"
        parts = self.conjuncts(node) if node.operator == "and" else node.parts
        return junction(is_and, [self.event(part, points and is_and) for part in parts])

    def _refuse_two_readings(self, node: syntax.Connective) -> None:
        if any(isinstance(part, syntax.Atom) and self._is_shorthand(part) for part in node.parts):
            from bayescli.model.shorthand import refuse_two_readings

            refuse_two_readings(node, self.variables)

    def _is_shorthand(self, node: syntax.Atom, text: str = "") -> bool:
        """Whether an atom is a bare word that names no variable; and, if a text is given, is that word."""
        return not node.relation and text in ("", node.name.text) and self.variables.names.find(node.name.text) is None

    def conjuncts(self, node: syntax.Event) -> list[syntax.Event]:
        """The parts of an `and`, with `A^C` as a complement if no variable or state is called C."""
        if not isinstance(node, syntax.Connective) or node.operator != "and":
            return [node]
        self._refuse_two_readings(node)
        parts: list[syntax.Event] = []
        for part in node.parts:
            if not (parts and isinstance(part, syntax.Atom) and part.raised and self._is_shorthand(part, "C")):
                parts.append(part)
            elif self._shorthand(part.name, bare=True) or self.variables.names.is_ambiguous("C"):
                message = "`^C` could be the complement, or `and` with what `C` is short for"
                remedy = "write `~A` for the complement of A, or `A ^ C`, with spaces, for both"
                raise InputError("ambiguous", message, remedy, part.start - 1, part.end)
            else:
                parts[-1] = syntax.Connective("not", (parts[-1],), parts[-1].start, part.end)
        return parts

    def refuse_stray_commas(self, nodes: Sequence[syntax.Condition]) -> None:
        """Refuses `X=a, b` and `Rain > 1,200` with the remedy that fits, where what follows names no variable."""
        for before, node in pairwise(nodes):
            if not isinstance(node, syntax.Atom) or node.relation or node.name.text in self.variables.names.exact:
                continue
            name = node.name.text
            if self.variables.names.find(name) is None and (remedy := self._continuation_remedy(before, name)):
                message = f"there is no variable `{name}`"
                raise InputError("unknown-variable", message, remedy, node.start, node.end, subject=name)

    def _continuation_remedy(self, before: syntax.Condition, text: str) -> str:
        """What to write, if the text goes on with the number or the list of states before it. Otherwise empty."""
        last: syntax.Condition | syntax.Expression = before
        while isinstance(last, syntax.Comparison | syntax.Operation):
            last = last.operands[-1]
        if isinstance(last, syntax.Literal):
            return comma_remedy(f"{last.text},{text}", len(last.text))
        if not isinstance(before, syntax.Atom) or before.relation != "=":
            return ""
        variable, value = self.variables[self.variable(before.name)], before.states[0].text
        if variable.continuous:
            return comma_remedy(f"{value},{text}", len(value))
        if variable.true_state is not None or variable.find_state(text) is None:
            return ""
        states = f"{format_state(value)}, {format_state(text)}"
        return f"for any of several states, write `{format_name(variable.name)} in {{{states}}}`"

    def _refuse_negated_term(self, node: syntax.Connective) -> None:
        """In `~A + B >= 2`, the sign could belong to the Boolean A or to the whole comparison."""
        part = node.parts[0]
        if isinstance(part, syntax.Comparison) and part.end == node.end and (first := next(leaves(part), None)):
            index = self._lone_variable(first) if first.start == part.start and first != part.operands[0] else None
            if index is not None and self.variables[index].true_state is not None:
                name = format_name(self.variables[index].name)
                message = f"this `not` could apply to `{name}`, or to the whole comparison"
                remedy = f"write `(1 - {name})` for the one, or `~(...)` round the whole"
                raise InputError("ambiguous", message, remedy, node.start, node.end)

    def _is_complement(self, node: syntax.Connective) -> bool:
        """Beside a variable C, `A^c` is refused in a question. In a file it is A and C, as format 1 has it."""
        other = self.variables.names.find("c")
        if other is None or self.in_file:
            return other is None
        event, name = format_event(self.event(node.parts[0], points=True), self.variables), self.variables[other].name
        operand = event if isinstance(node.parts[0], syntax.Atom) and not node.parts[0].relation else f"({event})"
        message = f"`^c` could be the complement, or `and` with the variable `{name}`"
        remedy = f"write `~{operand}` for the complement, or `{operand} ^ {name}`, with spaces, for both"
        raise InputError("ambiguous", message, remedy, node.start, node.end)

    def _atom(self, node: syntax.Atom, points: bool) -> Event:
        name, relation, words = node.name, node.relation, node.states
        index = self.variables.names.exact.get(name.text)
        if index is None:
            if not relation and (event := self._bare_word(node)) is not None:
                return event
            index = self.variable(name)
        variable = self.variables[index]
        if relation == "=" and (state := variable.domain.names.exact.get(words[0].text)) is not None:
            return Is(index, frozenset((state,)))
        if variable.continuous:
            if points and relation == "=":
                return Threshold(index, "=", self._point(words[0]))
            remedy = f"give it a range, as in `{name.text} > 0`; only a finding or `do` can give it one value"
            if not relation:
                remedy = f"ask for `E({name.text})` and `SD({name.text})`, or give it a range, as in `{name.text} > 0`"
            if points and not relation:
                remedy = f"give it a value, as in `{name.text}=0`"
            raise InputError("continuous", f"`{variable.name}` is continuous", remedy, node.start, node.end)
        if relation in ("=", "!=") and variable.find_state(words[0].text) is None and self._compares(index, words[0]):
            return self._comparison(name, relation, words[0])
        if relation in ("=", "!=") and not self.in_file and (doubt := self.truth_or_variable(index, words[0])):
            raise InputError("ambiguous", *doubt, node.start, node.end)
        if isinstance(variable.domain, Binned) and words and variable.find_state(words[0].text) is None:
            return Is(index, frozenset((self._bin(variable, variable.domain, words[0], points and relation == "="),)))
        if words:
            event = Is(index, frozenset([variable.state(word.text, word.start, word.end) for word in words]))
            return negate(event, self.variables.sizes) if relation == "!=" else event
        if relation or variable.true_state is None:
            example = format_event(Is(index, frozenset((0,))), self.variables)
            remedy = f"name one, as in `{example}`; the states are {listing(variable.states)}"
            raise InputError("missing-state", f"`{variable.name}` needs a state here", remedy, node.start, node.end)
        return Is(index, frozenset((variable.true_state,)))

    def _bare_word(self, node: syntax.Atom) -> Event | None:
        """The event that a word means if it is no variable: `true`, the complement `A'`, a state, `AB`, or `X≤3`."""
        name = node.name
        if not name.quoted and name.text.lower() in ("true", "false"):
            return TRUE if name.text.lower() == "true" else FALSE
        if self.variables.names.find(name.text) is not None:
            return None
        if name.text.endswith(COMPLEMENTS) and (stem := name.text[:-1]):
            from bayescli.model.shorthand import refuse_negated_product

            refuse_negated_product(name._replace(text=stem), self.variables)
            plain = self._atom(node._replace(name=name._replace(text=stem, end=name.end - 1)), False)
            return negate(plain, self.variables.sizes)
        if (reading := self._shorthand(name, bare=True)) and reading.state is not None:
            return Is(reading.variable, frozenset((reading.state,)))
        if not name.quoted and (factors := self.variables.run_together(name.text)):
            return conjunction([self._atom(node._replace(name=name._replace(text=f)), False) for f in factors])
        if not name.quoted and (spaced := re.sub("(?<=.)([≤≥≠])", r" \1", name.text)) != name.text:
            return self.event(parse_event(" " * name.start + re.sub("([≤≥≠])", r"\1 ", spaced)))
        return None

    def truth_or_variable(self, index: int, word: syntax.Word) -> tuple[str, str] | None:
        """A message and a remedy, if the Y of `X=Y` is both a variable and short for yes.

        `T` and `F` are plain enough as states, unless X has the states 0 and 1.
        """
        variable, other = self.variables[index], self.variables.names.find(word.text)
        if other is None or other == index or not self.variables[other].values:
            return None
        if word.quoted or variable.domain.names.find(word.text) is not None:
            return None
        state, is_usual = variable.find_state(word.text), word.text.lower() not in ("y", "n")
        if state is None or (is_usual and "1" not in variable.states):
            return None
        name, meant = format_name(variable.name), variable.states[state]
        message = f"`{word.text}` here could be the state `{meant}`, or the variable"
        return message, f"write `{name}={meant}` for the state, or `{name} - {word.text} = 0` to compare the two"

    def _bin(self, variable: Variable, domain: Binned, word: syntax.Word, is_finding: bool) -> int:
        """The bin that a number picks, which only a finding may do: the bin's probability is not the number's."""
        try:
            value = float(self._point(word))
        except InputError:
            return variable.state(word.text, word.start, word.end)
        state = bin_of(variable.name, domain, value, word.start, word.end)
        if not is_finding:
            message = f"`{variable.name}` is known only by its bins, so a number can stand only in evidence"
            remedy = f"for the bin that holds {word.text}, write `{format_state(variable.states[state])}`"
            raise InputError("range", message, remedy, word.start, word.end)
        return state

    def _point(self, word: syntax.Word) -> Fraction:
        try:
            return measurable(self.number(parse_expression(word.text)), word.start, word.end)
        except InputError:
            remedy = "a continuous variable takes a number, such as 3.2"
            raise InputError("not-a-number", f"`{word.text}` is not a number", remedy, word.start, word.end) from None

    def _compares(self, index: int, word: syntax.Word) -> bool:
        """Whether what follows `X=`, and is not a state, is another variable or arithmetic on names."""
        variable, other = self.variables[index], self.variables.names.find(word.text)
        if other is not None and not set(variable.states).isdisjoint(self.variables[other].states):
            return True
        names = [leaf for leaf in leaves(self._spelt_out(word)) if isinstance(leaf, syntax.Word)]
        found = [self.variables.names.find(name.text) for name in names if not self.is_parameter(name.text)]
        return bool(variable.values and names) and all(v is not None and self.variables[v].values for v in found)

    def _spelt_out(self, node: syntax.Expression) -> syntax.Expression:
        """In an event `D1-D2` is one word, as are `2X`, `XY` and `X²`. Unless it is a name, it is arithmetic."""
        if isinstance(node, syntax.Operation) and {"/", "^"}.isdisjoint(node.operators):  # `1/2X` has two readings
            return node._replace(operands=tuple(map(self._spelt_out, node.operands)))
        if not isinstance(node, syntax.Word) or node.quoted or self.variables.names.find(node.text) is not None:
            return node
        if self.is_parameter(node.text):
            return node
        with suppress(InputError):
            tree = parse_expression(" " * node.start + node.text)
            return self._monomial(tree) if isinstance(tree, syntax.Word) else self._spelt_out(tree)
        return node

    def _monomial(self, word: syntax.Word) -> syntax.Expression:
        """A word as the product of a whole number, and one variable or several of one letter; or else as it is."""
        find, rest = self.variables.names.find, word.text.lstrip("0123456789")
        names = [rest] if find(rest) is not None else list(rest)
        if rest.endswith("²") and find(rest[:-1]) is not None:
            names = [rest[:-1]] * 2
        if not names or any(find(name) is None or self.is_parameter(name) for name in names):
            return word
        number = syntax.Literal(word.text.removesuffix(rest) or "1", word.start, word.end)
        factors = [word._replace(text=name) for name in names]
        return syntax.Operation((number, *factors), ("*",) * len(names), word.start, word.end)

    def _range(self, node: syntax.Comparison) -> Event:
        """The event that a chain of comparisons means: `2 < X <= 4` is `X > 2, X <= 4`."""
        self._refuse_unordered_range(node)
        links = zip(pairwise(node.operands), node.relations, strict=True)
        event = conjunction([self._comparison(left, relation, right) for (left, right), relation in links])
        named = [self.variables[index] for index in variables_in(event)]
        if node.at_caret and (not named or any(variable.values for variable in named)):
            remedy = "for a power write `X * X`; for both events, put spaces round the `^`"
            raise InputError("ambiguous", "this `^` could be `and` or a power", remedy, node.start, node.end)
        if not named and not any(isinstance(leaf, syntax.Word) for leaf in leaves(node)):
            raise InputError("range", "this compares no variable", "write it like `X > 3`", node.start, node.end)
        return event

    def _comparison(self, left: syntax.Expression, relation: str, right: syntax.Expression) -> Event:
        """Two sides compared: by the order of states, by their names, against a threshold, or by their values."""
        from bayescli.model.quantities import LinearForm, against_zero

        sides = (self._lone_variable(left), relation, right), (self._lone_variable(right), _MIRRORED[relation], left)
        for index, sign, other in sides:
            if index is None or (variable := self.variables[index]).values:
                continue
            state = variable.find_state(other.text) if isinstance(other, syntax.Word | syntax.Literal) else None
            if state is not None and (variable.ordered or sign in ("=", "!=")):
                return Is(index, frozenset(s for s in range(len(variable.states)) if RELATIONS[sign](s, state)))
            if (second := self._lone_variable(other)) is not None and variable.states:
                return self._by_states(index, sign, second, left.start, right.end)
            if isinstance(variable.domain, Binned) and sign not in ("=", "!="):
                return self._threshold(index, sign, self._spelt_out(other))
            if variable.ordered and isinstance(other, syntax.Word | syntax.Literal):
                variable.state(other.text, other.start, other.end)  # refuses it, and lists the states
        difference = self.quantity(syntax.Operation((left, right), ("-",), left.start, right.end))
        if not any(self.variables[index].continuous for index in difference.variables):
            return against_zero(difference, relation, self.variables)
        assert isinstance(difference, LinearForm)
        if len(difference.variables) > 1 or relation in ("=", "!="):
            message = "a range compares one continuous variable with a number"
            remedy = "write it like `X > 3` or `2 < X <= 4`; for `X > Y`, add a variable with `{mean: X - Y, sd: 0}`"
            raise InputError("range", message, remedy, left.start, right.end)
        ((index, coefficient),) = difference.coefficients
        bound = measurable(-difference.constant / coefficient, left.start, right.end)
        return Threshold(index, relation if coefficient > 0 else _MIRRORED[relation], bound)

    def _by_states(self, first: int, relation: str, second: int, start: int, end: int) -> Event:
        """Two variables compared by the names of their states, or by their order if it is the same."""
        one, other = self.variables[first], self.variables[second]
        shared = [(one.states.index(name), state) for state, name in enumerate(other.states) if name in one.states]
        if shared and relation in ("=", "!="):
            same = disjunction([assignment((first, second), states) for states in shared])
            return same if relation == "=" else negate(same, self.variables.sizes)
        if one.states != other.states or not (one.ordered and other.ordered):
            message = f"`{one.name}` and `{other.name}` cannot be compared with `{relation}`"
            raise InputError("range", message, "give them the same states; for `<` and `>`, ordered ones", start, end)
        ranks = range(len(one.states))
        partners = {rank: frozenset(r for r in ranks if RELATIONS[relation](rank, r)) for rank in ranks}
        return disjunction([conjunction((Is(first, frozenset((r,))), Is(second, s))) for r, s in partners.items() if s])

    def quantity(self, node: syntax.Expression) -> Quantity:
        """The function of variables that arithmetic means. Each must be continuous, or have values."""
        from bayescli.model.quantities import quantity_of

        def resolve(leaf: syntax.Word | syntax.Call) -> int | Fraction:
            if isinstance(leaf, syntax.Call) or self.is_parameter(leaf.text):
                return self.parameter(leaf)
            variable = self.variables[index := self.variable(leaf)]
            if not (variable.values or variable.continuous):
                message = f"`{variable.name}` has no value to compute with, since its states are not all numbers"
                remedy = f"ask about its states, which are {listing(variable.states)}"
                raise InputError("no-values", message, remedy, leaf.start, leaf.end)
            return index

        return quantity_of(self._spelt_out(node), resolve, self.variables)

    def _threshold(self, index: int, relation: str, node: syntax.Expression) -> Event:
        variable, bound = self.variables[index], measurable(self.number(node), node.start, node.end)
        assert isinstance(variable.domain, Binned)
        return Is(index, bins_in_range(variable.name, variable.domain, relation, float(bound), node.start, node.end))

    def _lone_variable(self, node: syntax.Expression) -> int | None:
        if not isinstance(node, syntax.Word) or self.is_parameter(node.text):
            return None
        index = self.variables.names.find(node.text)
        started = index is None and not any(node.text in variable.states for variable in self.variables)
        return self.find(node) if started else index

    def _refuse_unordered_range(self, node: syntax.Comparison) -> None:
        """Refuses an inequality on states with no order, suggesting the set of them that it seems to mean."""
        for position, word in enumerate(node.operands if {"=", "!="}.isdisjoint(node.relations) else ()):
            if not isinstance(word, syntax.Word) or (index := self._lone_variable(word)) is None:
                continue
            variable = self.variables[index]
            if variable.continuous or variable.values or variable.ordered or isinstance(variable.domain, Binned):
                continue
            remedy = f"name the states that you mean after `in`, between {{ }}; they are {listing(variable.states)}"
            if states := _states_in_range(variable, node, position):
                example = f"{format_name(variable.name)} in {{{', '.join(map(format_state, states))}}}"
                order = listing(_ascending(variable))
                caveat = "" if state_values(variable.states) else f"if they rise in the order {order}, "
                remedy = f"list the states: {caveat}write `{example}`"
            remedy += "; or declare them from least to most, with `ordered: true`"
            message = f"`{variable.name}` has states with no order, so it has no ranges"
            raise InputError("range", message, remedy, word.start, word.end)


def _ascending(variable: Variable) -> tuple[str, ...]:
    return variable.states[::-1] if direction(variable.states) < 0 else variable.states


def _states_in_range(variable: Variable, node: syntax.Comparison, position: int) -> list[str]:
    """The states that an inequality seems to mean, or none. The variable is its operand at `position`."""
    values = state_values(variable.states)
    states = variable.states if values else _ascending(variable)
    ranks = dict(zip(states, values or range(len(states)), strict=True))
    bounds = [(node.operands[position + 1], node.relations[position])] if position < len(node.relations) else []
    if position:
        bounds.append((node.operands[position - 1], _MIRRORED[node.relations[position - 1]]))
    for operand, relation in bounds:
        if not isinstance(operand, syntax.Word | syntax.Literal):
            return []
        if values and (number := state_values([operand.text])):
            bound = number[0]
        elif variable.true_state is None and (state := variable.find_state(operand.text)) is not None:
            bound = ranks[variable.states[state]]
        else:
            return []
        states = tuple(state for state in states if RELATIONS[relation](ranks[state], bound))
    return list(states)
