"""Facts as linear equations in the joint probabilities, for a value that no short run of rules gives."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from math import prod

from bayescli.analysis.explain.terms import Term, weight_at
from bayescli.model.events import assignment, conjuncts, format_event
from bayescli.model.logic import assignments
from bayescli.model.network import Constraint
from bayescli.model.questions import Finding
from bayescli.model.variables import Variables
from bayescli.numeric import format_fraction, format_number

_MAX_UNKNOWNS = 16  # in equations that are written out


def equation_lines(
    constraints: Sequence[Constraint], scope: Sequence[int], variables: Variables, goal: Term, value: Fraction
) -> Iterator[str]:
    """The facts as linear equations in the joint probabilities, and last the combination that gives the goal."""
    count = prod(variables.sizes[variable] for variable in scope)
    if count > _MAX_UNKNOWNS:
        yield f"Each fact is a linear condition on the probabilities of the {count:,} joint cases, which sum to 1."
        yield from dict.fromkeys(constraint.statement.text for constraint in constraints)
        yield "Over all solutions with no unknown below 0, the least and the greatest value are the same."
        return
    worlds = [dict(zip(scope, states, strict=True)) for states in assignments(scope, variables.sizes)]

    def linear(findings: Sequence[Finding]) -> tuple[str, list[Fraction]]:
        """The probability of findings as a sum of the unknowns: its text, and its coefficients."""
        row = [prod((weight_at(f, world) for f in findings), start=Fraction(1)) for world in worlds]
        return _format_sum({f"x{number}": weight for number, weight in enumerate(row, 1)}, " "), row

    def equation(term: Term, relation: str, p: Fraction) -> tuple[str, list[Fraction]]:
        """P(A | B) = p as the text of P(A, B) = p P(B), and as the coefficients of P(A, B) - p P(B)."""
        (left, both), (right, condition) = linear(term.target + term.given), linear(term.given)
        text = f"{left} {relation} {_format_coefficient(p)}"
        if term.given:
            return f"{text} ({right})", [*(a - p * b for a, b in zip(both, condition, strict=True)), Fraction(0)]
        return text, [*both, p]

    yield "Take an unknown for each joint case."
    for number, world in enumerate(worlds, 1):
        yield f"x{number} = P({format_event(assignment(world, world.values()), variables)})"
    rows = {}
    text, rows["(1)"] = equation(Term(()), "=", Fraction(1))
    yield f"(1) {text}"
    for number, fact in enumerate(constraints, 2):
        text, row = equation(Term((fact.event,), conjuncts(fact.given)), fact.relation, fact.value)
        yield f"({number}) {text}, from {fact.statement.text}"
        if fact.relation == "=":
            rows[f"({number})"] = row
    conclusion, row = equation(goal, "=", value)
    if multiples := _linear_combination(rows, row):
        yield f"Taking {_format_sum(multiples, ' × ')} gives {conclusion}."
    else:
        yield f"With no unknown below 0, every solution has {conclusion}."


def _linear_combination(rows: dict[str, list[Fraction]], goal: list[Fraction]) -> dict[str, Fraction]:
    """Gaussian elimination: the multiples of the rows that add up to the goal, or none if there are none."""
    width = len(goal)
    basis: dict[int, list[Fraction]] = {}  # by pivot; each row is followed by the multiples that it was made from

    def reduced(row: list[Fraction]) -> list[Fraction]:
        for pivot, other in basis.items():
            row = [entry - row[pivot] / other[pivot] * step for entry, step in zip(row, other, strict=True)]
        return row

    for label, row in rows.items():
        row = reduced([*row, *(Fraction(label == other) for other in rows)])
        if any(row[:width]):
            basis[next(column for column, entry in enumerate(row) if entry)] = row
    rest = reduced([*goal, *(Fraction(0) for _ in rows)])
    return {} if any(rest[:width]) else {label: -m for label, m in zip(rows, rest[width:], strict=True) if m}


def _format_sum(coefficients: dict[str, Fraction], times: str) -> str:
    """Such as `x1 + 0.5 x3 - x2`, with whatever is subtracted last."""
    text = ""
    for name, coefficient in sorted(coefficients.items(), key=lambda item: item[1] < 0):
        if coefficient:
            multiple = name if abs(coefficient) == 1 else f"{_format_coefficient(abs(coefficient))}{times}{name}"
            text += f" - {multiple}" if coefficient < 0 else f" + {multiple}"
    return text.strip().removeprefix("+ ") or "0"


def _format_coefficient(value: Fraction) -> str:
    """As a short decimal if it is one, and otherwise as a fraction, so that the equations hold exactly."""
    decimal = format_number(value)
    return decimal if Fraction(decimal) == value else format_fraction(value)
