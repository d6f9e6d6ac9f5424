"""The one parser, by recursive descent: queries, evidence, row keys, facts, checks and numbers all start here.

query      = sum (relation sum)*
sum        = product (("+" | "-") product)*
product    = signed (["*" | "/"] signed)*, where the sign may be left out only before a bracket or a function
signed     = ("+" | "-") signed | operand ["^" signed]
operand    = number | name | "(" sum ")" | "[" sum "]" | function "(" sum ("," sum)* ")" | call
call       = "P(" events ["|" conditions] ")" | ("E" | "SD" | "Var") "(" sum ["|" conditions] ")"
           | ("Cov" | "Corr") "(" sum "," sum ["|" conditions] ")"
           | ("EU" | "VPI") "(" events ["|" conditions] ")" | "MEU(" [conditions] ")"
conditions = condition ("," condition)*
condition  = event | "do(" events ")" | "likelihood(" name ":" weights ")" | "P(" events ") =" sum
events     = event ("," event)*
event      = junction ["⇒" junction]
junction   = negation (("and" | "or") negation)*, where "and" binds tighter
negation   = "~"* (atom | "(" events ")") ["^c" | "'"]
atom       = name | name ("=" | "!=") state | name "in {" states "}" | bound (relation bound)+
bound      = name | sum, in which "^" is never a power

A test of the next character before a pattern, as in `self.next in "nN" and self.match(...)`, only saves time.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

from bayescli.errors import InputError
from bayescli.language.scanner import Scanner, pattern
from bayescli.language.syntax import (
    FUNCTIONS,
    Atom,
    Call,
    Comparison,
    Condition,
    Connective,
    Event,
    Expression,
    IndependenceClaim,
    Intervention,
    LikelihoodClause,
    Literal,
    Operation,
    Query,
    StatedProbability,
    Word,
)
from bayescli.language.words import (
    BARS,
    COMPLEMENTS,
    EVENT_LETTER,
    LETTER,
    NAME,
    NOTS,
    QUOTED,
    STATE,
    STEP,
    each_step,
    read_word,
)

T = TypeVar("T")

_CLOSERS = ("", ",", ")", "]", *BARS)  # what may follow a whole event; "" is the end of the text
# Any spelling of and, which is group 1, or of or.
_CONNECTIVE = r"(?i)(\^|&&?|∧|∩|/\\|and(?![\w?.-]))|∨|\\/|∪|(?:or|v)(?![\w?.-])|(?-i:U)(?=\s+[\w~¬(]|\()"
# The further words of a name or a state with spaces, up to a word of the language or a call.
_MORE_WORDS = rf"(?: (?!{_CONNECTIVE[4:]}|(?:in|is|if|given|independent)\b)\w{EVENT_LETTER}*(?!{EVENT_LETTER}|[(\[]))*"
_SPACED_NAME, _SPACED_STATE = (rf"{first}(?i:{_MORE_WORDS})" for first in (NAME, STATE))
# The word `not`, unless it is a variable's name, as in `not != a` and `not in {a, b}`.
_NOT = r"""(?i)not(?:\s*(?=[(~¬"']|![^=])|\s+(?=\w)(?!in\s*\{))"""
# The common case, in one match: a whole event that is `name`, `name=*`, or `name=state` with few signs.
_SIMPLE = r"(\w+)(?:=([\w.+-]+|\*))?(?=[,)]|\s*\||\Z)"
# Arithmetic, and the relation after it if there is one. That is optional so that a failure never backtracks.
_RANGE_AHEAD = rf"(?:{NAME}|[+*/%]|\s+(?=[-+*/])|(?<=[-+*/])\s+)+(\s*[<>≤≥])?"
# A name with no arithmetic after it.
_LONE_NAME = rf"{NAME}(?!{EVENT_LETTER}|\[|\s*[-+*/(−×·])"
_GOES_ON = frozenset("+-−*/×·(<>=≤≥≠")  # after what looked like an event, these make it the start of a comparison
CARET_C = rf"\^c(?!{EVENT_LETTER}|\s*(?:[=<>≤≥≠∈+*/-]|!=|(?i:in)\s*\{{))"  # with no more of an atom after the letter


def _joined(operator: str, parts: list[Event]) -> Event:
    return parts[0] if len(parts) == 1 else Connective(operator, tuple(parts), parts[0].start, parts[-1].end)


def _over_steps(event: Event, negated: bool) -> Event:
    """`X[1..3]=a` as the conjunction of the same at each step; any other atom or range as it is."""
    parts = [event]
    if isinstance(event, Atom):
        parts = [event._replace(name=name) for name in each_step(event.name)]
    elif isinstance(event, Comparison):
        for position, operand in enumerate(event.operands):
            if isinstance(operand, Word) and (names := each_step(operand)) != [operand]:
                before, after = event.operands[:position], event.operands[position + 1 :]
                parts = [event._replace(operands=(*before, name, *after)) for name in names]
    if negated and len(parts) > 1:
        message = "`not` before several steps could mean at none of them, or not at all of them"
        remedy = "write `X[1..5]=false` or `X[1..5]!=a` for none, and `~(X[1..5])` for not all"
        raise InputError("ambiguous", message, remedy, event.start, event.end)
    return _joined("and", parts)


_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?: ?%)?(?:(?!\w)|(?=P\())"
_THOUSANDS = r"[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]+)?(?: ?%)?(?![\w.]|,[0-9])"
_CALLS = {name.upper(): name for name in ("P", "E", "SD", "Var", "Cov", "Corr", "MEU", "EU", "VPI")}
_CALLS |= {"PR": "P", "PROB": "P", "COVARIANCE": "Cov"}
# What can be multiplied with no sign: a bracket, or a call such as `P(`.
_NEXT_FACTOR = rf"[(\[]|(?i:{'|'.join(_CALLS)}|{'|'.join(FUNCTIONS)})\s*[(\[]"
# A name in arithmetic, perhaps with a step. In `E[X]` and `P[A]` the bracket is no step.
_OPERAND_NAME = rf"{LETTER}+(?:(?=\[ *t *[-−]|(?<!\b[EP])\[){STEP})?"
_NAME_IN_COMPARISON = rf"(?:(?![≤≥≠×−]){LETTER})+(?:{STEP})?"
_BRACKETS = {"(": ")", "[": "]"}
_RELATIONS = {"==": "=", "≤": "<=", "≥": ">=", "≠": "!=", "≃": "≈"}
_OPERATORS = {"+": "+", "-": "-", "−": "-", "*": "*", "×": "*", "·": "*", "/": "/"}


def parse_query(text: str) -> Query:
    """Arithmetic on probabilities, or a comparison of such."""
    return _parse(text, _Parser.query)


def parse_expression(text: str) -> Expression:
    """Arithmetic, with no comparison."""
    return _parse(text, _Parser.sum)


def parse_event(text: str) -> Event:
    """An event, in which a comma means and."""
    return _joined("and", parse_events(text))


def parse_events(text: str) -> list[Event]:
    """The events between commas."""
    return _parse(text, _Parser.events)


def parse_conditions(text: str) -> tuple[Condition, ...]:
    """What may follow the bar: findings, `do(...)` and `likelihood(...)`."""
    return _parse(text, _Parser.conditions)


def _parse(text: str, rule: Callable[[_Parser], T]) -> T:
    """The syntax tree of a text that one rule of the grammar must match to its end."""
    parser = _Parser(text)
    tree = rule(parser)
    parser.finish()
    return tree


def parse_names(text: str) -> list[Word]:
    """Names separated by commas. With no operators about, spaces in a name need no quotes."""
    parser = _Parser(text)
    names: list[Word] = []
    while not names or parser.take(","):
        names.append(parser.word(r"[^,]*[^,\s]", "a variable"))
    parser.finish()
    return names


def parse_fact(text: str) -> Query | IndependenceClaim:
    """A line of `facts` or `checks`: a comparison, or `A independent of B given C`."""
    parser = _Parser(text)
    if not pattern(r"(?i)\sindependent\s+of\s").search(text):
        return parse_query(text)
    left = _joined("and", parser.events())
    if not parser.match(r"(?i)(?:is\s+)?independent\s+of\b"):
        raise parser.unexpected("`independent of`")
    right = _joined("and", parser.events())
    given = _joined("and", parser.events()) if parser.match(rf"(?i)given\b|[{''.join(BARS)}]") else None
    parser.finish()
    return IndependenceClaim(left, right, given, left.start, parser.end)


class _Parser(Scanner):
    """A method for each rule of the grammar. It consumes what the rule matches, and returns its syntax tree."""

    in_bound = False  # within one side of a comparison in an event, where `^` means and
    in_list = False  # within a list, where a comma separates two things and never marks thousands

    @cached_property
    def may_compare(self) -> bool:
        """Whether the text could hold an inequality. Most do not, and need not be searched for one at every atom."""
        return "<" in self.text or ">" in self.text or not self.text.isascii()

    def events(self) -> list[Event]:
        return self._list(self.event)

    def _list(self, item: Callable[[], T]) -> list[T]:
        outer, self.in_list = self.in_list, True
        items = [item()]
        while self.take(","):
            items.append(item())
        self.in_list = outer
        return items

    def event(self) -> Event:
        """An event, with `A ⇒ B` as `~A v B`."""
        if found := self.match(_SIMPLE):
            return self._simple(found)
        event = self._junction()
        if self.next in ("⇒", "⟹") and self.take(self.next):
            return _joined("or", [Connective("not", (event,), event.start, self.end), self._junction()])
        return event

    def _junction(self) -> Event:
        first = self._negation()
        if self.next in _CLOSERS:
            return first
        alternatives = [[first]]  # a disjunction of conjunctions
        while self.next not in _CLOSERS and (found := self.match(_CONNECTIVE)):
            is_or = not found[1]
            if is_or:
                alternatives.append([])
            part = self._negation()
            if isinstance(part, Atom) and pattern(r"\^C[A-Z]*").fullmatch(self.text, part.start - 1, part.end):
                # It is no complement in a text that has `^` for and.
                part = part._replace(raised=not pattern(r"\s\^|\^(?![cC{])").search(self.text))
            alternatives[-1].append(part)
        return _joined("or", [_joined("and", parts) for parts in alternatives])

    def _negation(self) -> Event:
        """An atom or a bracketed event, under any number of signs for not. Two cancel."""
        start, negations = self.at, 0
        while (self.next in NOTS and self.take(self.next)) or (self.next in ("n", "N") and self.match(_NOT)):
            negations += 1
        event = self._primary(negated=bool(negations % 2))
        if self.next == "^":
            negations += self.take("^{c}")
        if negations % 2:
            event = Connective("not", (event,), start, self.end)
        if self.text.startswith("^c", self.at) and self.match(CARET_C):
            # `A^c` is the complement of A, or A and a variable c. Only the model's names can tell which.
            letter = self._bare(Word("c", self.end - 1, self.end))
            event = Connective("^c", (event, letter), start, self.end)
        return event

    def _primary(self, negated: bool) -> Event:
        """A bracketed event or an atom; or failing that, a comparison such as `(D1 + D2) / 2 = 3`."""
        start, bracketed = self.at, self.next == "("
        context = self.depth, self.in_bound, self.in_list  # an error leaves these as they were where it arose
        try:
            event = self._bracketed() if bracketed else self._atom()
        except InputError:
            self.depth, self.in_bound, self.in_list = context
            if comparison := self._comparison_from(start):
                return comparison
            raise
        goes_on = self.next in _GOES_ON or (self.next == "!" and self.text.startswith("!=", self.at))
        if goes_on and (comparison := self._comparison_from(start)):
            return comparison
        if not bracketed and ".." in self.text[start : self.end]:
            return _over_steps(event, negated or self.text.startswith(("^c", "^{c}"), self.at))
        return event

    def _comparison_from(self, start: int) -> Event | None:
        """Backtracks to read a comparison. If there is none, nothing has moved."""
        before = dict(vars(self))
        self.move(start)
        try:
            return self._comparison(self._bound())
        except InputError:
            vars(self).clear()
            vars(self).update(before)
            return None

    def _bracketed(self) -> Event:
        start = self.at
        self.descend()
        self.take("(")
        event = _joined("and", self.events())
        self.expect(")")
        self.depth -= 1
        if isinstance(event, Connective):
            event = event._replace(bracketed=True)
        is_complement = self.next in COMPLEMENTS and self.take(self.next)
        return Connective("not", (event,), start, self.end) if is_complement else event

    def _atom(self) -> Event:
        start = self.at
        if found := self.match(_SIMPLE):
            return self._simple(found)
        # Some books write `+x` for x being true.
        if self.next == "+" and (found := self.match(rf"\+(?:{NAME})?")):
            return self._bare(Word(found[0], *found.span()))
        if self.may_compare and (ahead := pattern(_RANGE_AHEAD).match(self.text, start)) and ahead[1]:
            return self._comparison(self._bound())
        name = self.word(_SPACED_NAME, "an event, such as `A` or `X=x`")
        if self.at == self.end and not name.quoted and self.take("'"):  # a complement, unless a name ends so
            name = Word(name.text + "'", name.start, self.end)
        if self.next in ("<", ">", "≤", "≥"):
            return self._comparison(name)
        if self.take("="):
            return self._equality(name, "=", self.word(_SPACED_STATE, "a state"))
        if self.take("!=") or self.take("≠"):
            return self._equality(name, "!=", self.word(_SPACED_STATE, "a state"))
        if self.next in ("i", "I", "∈") and self.match(r"(?i)(?:in|∈)\s*\{"):
            states = [self.word(_SPACED_STATE, "a state")]
            while self.take(","):
                states.append(self.word(_SPACED_STATE, "a state"))
            self.expect("}")
            return Atom(name, "in", tuple(states), start, self.end)
        return self._bare(name)

    def _simple(self, found: re.Match[str]) -> Atom:
        name = Word(found[1], *found.span(1))
        return self._equality(name, "=", Word(found[2], *found.span(2))) if found[2] else self._bare(name)

    def _bare(self, name: Word) -> Atom:
        return Atom(name, "", (), name.start, name.end)

    def _equality(self, name: Word, relation: str, state: Word) -> Atom:
        if state.text == "*" and relation == "=" and not state.quoted:
            return Atom(name, "*", (), name.start, state.end)
        return Atom(name, relation, (state,), name.start, state.end)

    def _comparison(self, first: Expression) -> Event:
        """A chain of comparisons, such as `2 < X <= 4`, whose first operand has been read."""
        if self.match(r"(?i)(?:in|∈)\s*\{"):
            values = self._list(self._bound)
            self.expect("}")
            return _joined("or", [Comparison((first, value), ("=",), first.start, self.end) for value in values])
        operands, relations = self._chain(first, r"[<>=!]=|[<>=≤≥≠]", self._bound)
        if not relations:
            raise self.unexpected("`<` or `>`")
        at_caret = self.text.endswith("^", 0, first.start) or self.text.startswith("^", self.end)
        return Comparison(operands, relations, first.start, self.end, at_caret)

    def _chain(
        self, first: Expression, signs: str, operand: Callable[[], Expression]
    ) -> tuple[tuple[Expression, ...], tuple[str, ...]]:
        """The operands from `first` on, and the relations between them, for as long as the pattern `signs` matches."""
        operands, relations = [first], []
        while self.next and (found := self.match(signs)):
            relations.append(_RELATIONS.get(found[0], found[0]))
            operands.append(operand())
        return tuple(operands), tuple(relations)

    def _bound(self) -> Expression:
        """One side of a comparison: arithmetic, or a name, which here may hold `-`, `.` and `?` as in any event."""
        if (self.next.isalpha() or self.next == "_") and (found := self.match(_LONE_NAME)):
            return Word(found[0], *found.span())
        self.in_bound = True
        bound = self.sum()
        self.in_bound = False
        return bound

    def query(self) -> Query:
        # A line pasted from a derivation starts with `=`, and may end with the name of its rule, which is dropped.
        is_pasted = self.take("=")
        if is_pasted and (rule := pattern(r"(?<=[\d)\]%])\s{2,}[A-Za-z]{3}[^(=]*\Z").search(self.text)):
            self.text = self.text[: rule.start()]
        operands, relations = self._chain(self.sum(), r"[<>=!]=|[<>=≤≥≠≈≃]", self.sum)
        if not relations:
            return operands[0]
        return Comparison(operands, relations, operands[0].start, self.end)

    def sum(self) -> Expression:
        return self._operation("+-", self._product)

    def _product(self) -> Expression:
        return self._operation("*/", self._signed)

    def _operation(self, signs: str, operand: Callable[[], Expression]) -> Expression:
        """Operands joined by operators of one precedence."""
        start, operands, operators = self.at, [operand()], []
        while True:
            if (operator := _OPERATORS.get(self.next)) and operator in signs:
                self.move(self.at + 1)
                operators.append(operator)
                operands.append(operand())
            elif "*" in signs and self.next not in _CLOSERS and self._factor_follows():
                divisor_end, factor = self.end, operand()
                if operators[-1:] == ["/"]:
                    raise self._ambiguous_quotient(start, divisor_end)
                operators.append("*")
                operands.append(factor)
            else:
                break
        return Operation(tuple(operands), tuple(operators), start, self.end) if operators else operands[0]

    def _factor_follows(self) -> bool:
        """Whether a product goes on with no sign."""
        return (self.next in _BRACKETS or self.next.isalpha()) and bool(pattern(_NEXT_FACTOR).match(self.text, self.at))

    def _ambiguous_quotient(self, start: int, divisor_end: int) -> InputError:
        """The error for `a/b c`, once c has been read. Books divide by c, and calculators multiply."""
        quotient, factor = self.text[start:divisor_end], self.text[divisor_end : self.end].strip()
        remedy = f"write `{quotient} * {factor}` to multiply by it, or `{quotient} / {factor}` to divide"
        return InputError("ambiguous", f"`{factor}` could be above the line or below it", remedy, start, self.end)

    def _signed(self) -> Expression:
        """A power under any number of signs. `-x^2` is `-(x^2)`, and `^` groups to the right."""
        start, depth = self.at, self.depth
        self.descend()
        if (sign := _OPERATORS.get(self.next)) in ("+", "-"):
            self.move(start + 1)
            value: Expression = Operation((Literal("0", start, start + 1), self._signed()), (sign,), start, self.end)
        else:
            value = self._operand()
            if not self.in_bound and (self.take("^") or self.take("**")):
                value = self._power(value, self._signed())
        self.depth = depth
        return value

    def _power(self, base: Expression, exponent: Expression) -> Operation:
        if isinstance(base, Call) and isinstance(exponent, Call):
            remedy = "for the chance of both, put them in one probability, as in `P(A ^ B)`"
            raise InputError("syntax", "outside an event, `^` is a power", remedy, base.start, exponent.end)
        return Operation((base, exponent), ("^",), base.start, self.end)

    def _operand(self) -> Expression:
        if closer := _BRACKETS.get(self.next):
            self.take(self.next)
            inner = self.sum()
            self.expect(closer)
            return inner
        if not self.next.isalpha() and (found := self._thousands() or self.match(_NUMBER)):
            return Literal(found[0], *found.span())
        start = self.at
        word = Word("P", start, start + 1) if self.text.startswith("P(", start) and self.take("P") else None
        word = word or self.word(
            _NAME_IN_COMPARISON if self.in_bound else _OPERAND_NAME, "a number or a probability such as `P(A)`"
        )
        if self.next not in _BRACKETS or word.quoted:
            return word
        if word.text.lower() in FUNCTIONS:
            return self._function(word)
        # In `p(1 - p)` and `n(n + 1)` the name is a factor.
        is_factor = word.text == "p" and pattern(r"\(1\s*[-−]").match(self.text, self.at)
        if word.text.upper() in _CALLS and not is_factor:
            return self._call(_CALLS[word.text.upper()], start)
        # Any other name before a bracket is a factor if the bracket holds arithmetic, and else a mistaken call.
        if not pattern(r"[(\[][^)\]|]*[-+*/−]").match(self.text, self.at):
            remedy = (
                f"the functions are {', '.join([*dict.fromkeys(_CALLS.values()), *FUNCTIONS])}; to multiply, write `*`"
            )
            raise InputError("syntax", f"there is no function `{word.text}`", remedy, word.start, word.end)
        return word

    def _thousands(self) -> re.Match[str] | None:
        """A number with commas, unless they separate things here or it could be a decimal, as `1,250` could."""
        found = not self.in_list and "," in self.text and pattern(_THOUSANDS).match(self.text, self.at)
        if not found:
            return None
        # No decimal stands in a fraction, ends in `,000`, or has a second mark.
        in_fraction = self.text[self.end - 1 : self.end] == "/" or pattern(r"\s*/").match(self.text, found.end())
        return self.match(_THOUSANDS) if in_fraction or pattern(r",000|,.*[,.]").search(found[0]) else None

    def _function(self, word: Word) -> Operation:
        name, closer = word.text.lower(), _BRACKETS[self.next]
        self.take(self.next)
        operands = self._list(self.sum) if name in ("min", "max") else [self.sum()]
        self.expect(closer)
        if name in ("min", "max") and (cut := pattern(r"[0-9],0[0-9]{2}").search(self.text, word.end, self.end)):
            remedy = "write thousands with no comma here, and put a space after a comma between numbers"
            raise InputError("ambiguous", f"in `{name}`, a comma separates two numbers", remedy, *cut.span())
        return Operation(tuple(operands), (name,), word.start, self.end)

    def _call(self, function: str, start: int) -> Call:
        closer, targets = _BRACKETS[self.next], []
        quantities: list[Expression] = []
        self.take(self.next)
        if function == "MEU":  # it has no target, and so needs no bar before its conditions
            conditions = () if self.next == closer else self.conditions()
            self.expect(closer)
            return Call(function, (), conditions, start, self.end)
        if function in ("E", "SD", "Var"):
            quantities = [self._quantity()]
        elif function not in ("Cov", "Corr"):
            targets = self.events()
        elif len(quantities := self._list(self._quantity)) != 2:
            remedy = f"write it like `{function}(X, Y)`"
            raise InputError("syntax", f"`{function}` takes two quantities", remedy, start, self.end)
        conditions = self.conditions() if self.next in BARS and self.take(self.next) else ()
        self.expect(closer)
        return Call(function, tuple(targets), conditions, start, self.end, *quantities)

    def _quantity(self) -> Expression:
        """Arithmetic, or one name as an event may have it."""
        found = self.match(rf"{_SPACED_NAME}(?=\s*[)\]{''.join(BARS)}]|,(?![0-9]))")
        return Word(found[0], *found.span()) if found else self.sum()

    def conditions(self) -> tuple[Condition, ...]:
        return tuple(self._list(self._condition))

    def _condition(self) -> Condition:
        start = self.at
        special = self.next in "dDlLP" and self.match(r"(?i)(do|likelihood|pr?)\s*\(")
        if not special:
            return self.event()
        if special[1].lower() == "likelihood":
            return self._likelihood(start)
        events = self.events()
        self.expect(")")
        if special[1].lower() == "do":
            return Intervention(tuple(events), start, self.end)
        if not self.take("="):
            remedy = "write the event alone here, without `P( )`; or say what it becomes, as in `P(A)=0.8`"
            raise InputError("syntax", "a probability is not a finding", remedy, start, self.end)
        return StatedProbability(_joined("and", events), self.sum(), start, self.end)

    def _likelihood(self, start: int) -> LikelihoodClause:
        name = self.word(NAME, "a variable")
        self.expect(":")
        weights: list[tuple[Word, Expression]] = []
        while not weights or self.take(","):
            if not (found := self.match(rf"({QUOTED}|{STATE})\s*=")):
                raise self.unexpected("a state and its weight, such as `pos=0.8`")
            weights.append((read_word(found[1], *found.span(1)), self.sum()))
        self.expect(")")
        return LikelihoodClause(name, tuple(weights), start, self.end)
