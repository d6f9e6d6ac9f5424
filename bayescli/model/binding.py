"""Name resolution: turns syntax trees into events and numbers over one model's variables and parameters."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any

from bayescli.errors import InputError, listing, suggest
from bayescli.language import syntax
from bayescli.language.arithmetic import evaluate, has_function, in_double_range, leaves
from bayescli.language.parser import parse_event, parse_expression
from bayescli.language.scanner import comma_remedy
from bayescli.language.words import COMPLEMENTS, each_step, format_name, format_state
from bayescli.model.events import (
    FALSE,
    TRUE,
    Event,
    Is,
    Threshold,
    conjunction,
    format_event,
    junction,
    negate,
)
from bayescli.model.names import Names
from bayescli.model.variables import Binned, Variable, Variables
from bayescli.tuples import NamedTuple

if TYPE_CHECKING:
    from bayescli.model.quantities import Quantity
    from bayescli.model.shorthand import Reading

_names = lru_cache(maxsize=1)(Names)  # of the parameters, which every row of a file may look up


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
            from bayescli.model.comparisons import bind_chain

            return bind_chain(self, node)
        if node.operator != "and":
            self._refuse_two_readings(node)
        if node.operator == "not" or (node.operator == "^c" and self._is_complement(node)):
            self._refuse_negated_term(node)
            return negate(self.event(node.parts[0]), self.variables.sizes)
        self.refuse_stray_commas(node.parts)
        is_and = node.operator != "or"
        parts = self.conjuncts(node) if node.operator == "and" else node.parts
        return junction(is_and, [self.event(part, points and is_and) for part in parts])

    def quantity(self, node: syntax.Expression) -> Quantity:
        """The function of variables that arithmetic means. Each must be continuous, or have values."""
        from bayescli.model.comparisons import bind_quantity

        return bind_quantity(self, node)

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
            from bayescli.model.comparisons import lone_variable

            index = lone_variable(self, first) if first.start == part.start and first != part.operands[0] else None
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
        """The event that `X`, `X=x`, `X!=x` or `X in {...}` means."""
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
        if relation in ("=", "!=") and variable.find_state(words[0].text) is None:
            from bayescli.model.comparisons import bind_comparison, is_comparison

            if is_comparison(self, index, words[0]):
                return bind_comparison(self, name, relation, words[0])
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
        from bayescli.model.bins import bin_of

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
            return in_double_range(self.number(parse_expression(word.text)), word.start, word.end)
        except InputError:
            remedy = "a continuous variable takes a number, such as 3.2"
            raise InputError("not-a-number", f"`{word.text}` is not a number", remedy, word.start, word.end) from None
