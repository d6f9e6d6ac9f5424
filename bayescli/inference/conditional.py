"""A whole conditional table, such as `P(L=* | R=*)`: the question asked again in each case of its conditions."""

from collections.abc import Callable, Sequence
from math import prod

from bayescli import limits
from bayescli.errors import ImpossibleEvidenceError, LimitError
from bayescli.inference.solver import Bounds, Estimate, JointTable, Value
from bayescli.language import syntax
from bayescli.model.binding import Scope
from bayescli.model.events import assignment
from bayescli.model.logic import assignments
from bayescli.model.questions import Evidence


def conditional_table(
    ask: Callable[[Evidence], Value | JointTable],
    function: str,
    conditions: Sequence[syntax.Atom],
    scope: Scope,
    evidence: Evidence,
) -> JointTable:
    """A row for each case of the open `conditions`, then of the open targets. Impossible cases are left out."""
    given, sizes = tuple(scope.distinct([atom.name for atom in conditions])), scope.variables.sizes
    if prod(sizes[variable] for variable in given) > limits.CONDITIONAL_CASES:
        message = f"these conditions have more than the limit of {limits.CONDITIONAL_CASES:,} cases"
        raise LimitError("table-size", message, "give some of them a state", conditions[0].start, conditions[-1].end)
    rows: list[tuple[tuple[int, ...], Value]] = []
    targets: tuple[int, ...] = ()
    for states in assignments(given, sizes):
        try:
            found = ask(evidence.given(assignment(given, states)))
        except ImpossibleEvidenceError:
            continue
        table = found if isinstance(found, JointTable) else JointTable((), [((), found)])
        targets = table.variables
        for own, value in table.rows:
            rows.append((states + own, value))
            if len(rows) > limits.ESTIMATED_ROWS:
                message = f"a conditional table has a limit of {limits.ESTIMATED_ROWS:,} rows"
                raise LimitError("table-size", message, "leave fewer variables open")
    if not rows:
        ask(evidence)  # names the findings that conflict
    if any(isinstance(value, Bounds) for _, value in rows):
        bounds = [(states, v if isinstance(v, Bounds) else Bounds._make((v, v))) for states, v in rows]
        return JointTable(given + targets, bounds, Bounds._fields)
    estimated = any(isinstance(value, Estimate) for _, value in rows)
    return JointTable(given + targets, rows, (function, "SE") if estimated else (function,))
