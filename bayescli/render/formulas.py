"""Writes the formulas of a derivation: in the query language, to be read back; or as people write them."""

from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from fractions import Fraction

from bayescli.analysis.explain.derivation import Derivation, Section
from bayescli.analysis.explain.terms import ONE, Constant, Expression, Formula, Term, variables_of
from bayescli.language.syntax import FUNCTIONS
from bayescli.language.words import format_name
from bayescli.model.events import TRUE
from bayescli.model.questions import Finding, format_finding
from bayescli.model.variables import Variables
from bayescli.numeric import format_for_people, format_fraction, format_number

RELATION, SUM, PRODUCT, POWER, ATOM = range(5)  # precedence: how tightly a piece of text holds together
_PRECEDENCE = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "^": POWER}

_TYPED_ZERO = Constant(Fraction(0), stated=True, text="0")  # the parser reads `-x` as `0 - x`
_MAX_IN_FULL = 10  # characters in a number that is written in full for people


class QueryNotation:
    """The query language, with digits enough for each step to be true as a query."""

    bar = " | "

    def __init__(self, variables: Variables, exact: bool) -> None:
        self.variables = variables
        self.exact = exact

    def format(self, expression: Expression) -> str:
        return "".join(self.pieces(expression)[0])

    def pieces(self, expression: Expression) -> tuple[list[str], int]:
        """The text of each operand with the sign before it, and the precedence of the whole."""
        if isinstance(expression, Formula):
            return self.formula(expression)
        text, precedence = (self.term(expression), ATOM) if isinstance(expression, Term) else self.number(expression)
        return [text], precedence

    def formula(self, formula: Formula) -> tuple[list[str], int]:
        operands, signs = formula.operands, formula.signs
        if signs[0] in FUNCTIONS:
            return [self.function(signs[0]) + self.bracket(", ".join(map(self.format, operands)))], ATOM
        precedence = _PRECEDENCE.get(signs[0], RELATION)
        if signs == ("-",) and operands[0] == _TYPED_ZERO:
            return [f"-{self.operand(operands[1], POWER, '-')}"], SUM
        pieces = [self.operand(operands[0], precedence + 1 if signs[0] in "-^" else precedence, signs[0])]
        for sign, right in zip(signs, operands[1:], strict=True):
            least = precedence if sign in "+*" else precedence + 1  # only those two are associative
            # A sign left out after a divisor could put what follows below the line.
            after_divisor = sign == "*" and "/" in pieces[-1]
            pieces.append(self.sign(sign, ONE if after_divisor else right) + self.operand(right, least, sign))
        return pieces, precedence

    def operand(self, expression: Expression, least: int, sign: str) -> str:
        """In brackets if its precedence is below `least`, or if it is a fraction beside a division."""
        pieces, precedence = self.pieces(expression)
        text = "".join(pieces)
        fraction_divided = sign == "/" and precedence < ATOM and (isinstance(expression, Constant) or "/" in text)
        return self.bracket(text) if precedence < least or fraction_divided else text

    def function(self, name: str) -> str:
        return name

    def bracket(self, text: str) -> str:
        return f"({text})"

    def sign(self, sign: str, right: Expression) -> str:
        return f" {sign} "

    def term(self, term: Term) -> str:
        target = ", ".join(map(self.finding, term.target)) or ("" if term.function == "MEU" else self.finding(TRUE))
        if term.function == "VPI":
            target = ", ".join(self.text(format_name(self.variables[v].name)) for v in variables_of(term.target))
        actions = (f"{self.function('do')}({self.finding(action)})" for action in term.actions)
        conditions = ", ".join([*map(self.finding, term.given), *actions])
        return f"{self.function(term.function)}({self.bar.join(filter(None, [target, conditions]))})"

    def finding(self, finding: Finding) -> str:
        return self.text(format_finding(finding, self.variables))

    def text(self, text: str) -> str:
        return text

    def number(self, number: Constant) -> tuple[str, int]:
        text = number.text or (format_fraction(number.value) if self.exact else "")
        if not text and (number.stated or number.all_digits):
            text = self.in_full(number.value)
        text = text or self.rounded(number)
        if text.startswith("-") or " - " in text:
            return text, SUM
        return text, PRODUCT if "/" in text else ATOM

    def rounded(self, number: Constant) -> str:
        return format_number(number.value, 15)

    def in_full(self, value: Fraction) -> str:
        """With no rounding: as a decimal, or as a fraction where that is shorter."""
        if Fraction(short := format_number(value, 6)) == value:
            return short
        context = Context(value.numerator.bit_length() + value.denominator.bit_length(), None, MIN_EMIN, MAX_EMAX)
        decimal, fraction = context.divide(value.numerator, value.denominator), format_fraction(value)
        return min(f"{decimal:g}", fraction, key=len) if decimal == value else fraction


class TextNotation(QueryNotation):
    """For people: six digits, and probabilities multiplied by standing side by side."""

    times, juxtaposed = " × ", " "

    def lines(self, expression: Expression, width: int) -> list[str]:
        """The expression broken before the outermost signs, into lines that as plain text fit a width if they can."""
        pieces, _ = self.pieces(expression)
        plain, _ = TextNotation(self.variables, self.exact).pieces(expression)
        lines, used = [pieces[0]], len(plain[0])
        for piece, length in zip(pieces[1:], map(len, plain[1:]), strict=False):
            if used + length > width and used > 1:  # the 1 of `1 - ...` is not worth a line
                lines.append("")
                used = 0
            lines[-1] += piece
            used += length
        return lines

    def sign(self, sign: str, right: Expression) -> str:
        if sign != "*":
            return f" {sign} "
        while isinstance(right, Formula) and right.signs[0] == "*":
            right = right.operands[0]
        return self.juxtaposed if isinstance(right, Term) else self.times

    def rounded(self, number: Constant) -> str:
        return super().rounded(number) if number.all_digits else format_for_people(number.value)

    def in_full(self, value: Fraction) -> str:
        """Or nothing, if that would be long."""
        text = super().in_full(value)
        plain = f"{Decimal(text):f}" if "e" in text else text
        return next((form for form in (plain, text) if len(form) <= _MAX_IN_FULL), "")


def sections_for_people(derivation: Derivation) -> list[Section]:
    """The sections, with each reason given only the first time."""
    said: set[str] = set()
    sections = []
    for section in derivation.sections:
        steps = []
        for step in section.steps:
            steps.append(step._replace(reasons=tuple(reason for reason in step.reasons if reason not in said)))
            said.update(step.reasons)
        sections.append(section._replace(steps=tuple(steps)))
    return sections
