"""Runs the `checks` of a file: comparisons that its model must satisfy."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction

from bayescli import limits
from bayescli.engine.pool import Resources
from bayescli.errors import BayesError, Diagnostic, InvalidNetworkError, LimitError, in_file_order
from bayescli.inference.answers import operand_values, solver_for
from bayescli.language import syntax
from bayescli.language.arithmetic import compare
from bayescli.language.parser import parse_query
from bayescli.model.dynamic import Dynamic
from bayescli.model.network import Definition, Facts, Structure
from bayescli.model.questions import NO_EVIDENCE
from bayescli.numeric import format_number


def failed_checks(network: Definition, resources: Resources) -> list[Diagnostic]:
    """What is wrong with a well-formed model: facts that contradict each other, and checks that do not hold."""
    if isinstance(network, Structure):
        message, remedy = "this check cannot run, since the file has no probabilities", "add `cpts`"
        return [Diagnostic("check", message, remedy, c.start, c.end, network.source, "warning") for c in network.checks]
    if isinstance(network, Dynamic):
        from bayescli.inference.steps import networks_for

        unrolled = (
            phase.replace(checks=(check,))
            for check in network.checks
            for phase in networks_for(network, [check.text], resources)
        )
        return in_file_order(
            list(dict.fromkeys(found for each in unrolled for found in failed_checks(each, resources)))
        )
    if not network.checks and not isinstance(network, Facts):
        return []
    try:
        solver = solver_for(network, resources)
    except InvalidNetworkError as error:
        return error.diagnostics
    failures: list[Diagnostic] = []
    for text, start, end in network.checks:
        if len(failures) >= limits.REPORTED_ERRORS:
            break
        query = parse_query(text)
        assert isinstance(query, syntax.Comparison)
        try:
            values = operand_values(solver, query.operands, NO_EVIDENCE, in_file=True)
        except BayesError as error:
            error.diagnostics = [d._replace(start=start, end=end, source=network.source) for d in error.diagnostics]
            if isinstance(error, LimitError):
                raise
            failures += error.diagnostics
            continue
        if not compare(query, values):
            failures.append(Diagnostic("check", *_explained(text, query, values), start, end, network.source))
    return in_file_order(failures)


def _explained(text: str, query: syntax.Comparison, values: Sequence[Fraction]) -> tuple[str, str]:
    """The message and the remedy for a check that does not hold, given the values of its sides."""
    found = " and ".join(
        f"{text[operand.start : operand.end]} is {format_number(value)}"
        for operand, value in zip(query.operands, values, strict=True)
        if not isinstance(operand, syntax.Literal)
    )
    message = f"the check does not hold: {found}" if found else "the check does not hold"
    remedy = "correct the model, or the check"
    if "=" in query.relations and any(isinstance(operand, syntax.Literal) for operand in query.operands):
        remedy += "; a rounded value needs three or more significant digits in a plain decimal, or `≈`"
    return message, remedy
