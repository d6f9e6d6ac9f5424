"""The best policy of an influence diagram as rows to read, and its variables ranked by the value of information."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from bayescli import graph, limits
from bayescli.errors import InputError, LimitError, listing
from bayescli.inference.decisions import Amount, DecisionSolver, Policy, Strategy, Utility, averages
from bayescli.inference.solver import Scenario, Solver
from bayescli.model.logic import format_configuration
from bayescli.model.questions import Evidence
from bayescli.model.variables import Variables
from bayescli.numeric import Number
from bayescli.tuples import NamedTuple


class Choice(NamedTuple):
    """What to do in one situation, and the total utility to expect from there.

    `given` is an event over the observations that matter. `others` has by how much each other option loses.
    """

    decision: str
    given: str
    choice: str
    EU: Number
    others: dict[str, Number]


class OptimalPolicy(NamedTuple):
    """The maximum expected utility, and a choice for each situation that can arise on the way to it."""

    value: Number
    rows: list[Choice]
    notes: tuple[str, ...] = ()


class InformationValues(NamedTuple):
    """The value of perfect information of each variable, the greatest first."""

    values: dict[str, Number]
    notes: tuple[str, ...] = ()


def decide(solver: Solver, evidence: Evidence) -> OptimalPolicy:
    """The best policies, first decision first. Ties are pointed out in the notes."""
    solver = _of_diagram(solver, "there is nothing to decide", "`bayes example stall` shows a file with decisions")
    strategy, variables = solver.strategy(evidence), solver.network.variables
    totals = _totals(solver, strategy)
    rows = [row for policy, own in zip(strategy.policies, totals, strict=True) for row in _rows(policy, own, variables)]
    notes = [] if rows else ["No decision is left open."]
    ties: dict[str, list[Choice]] = {}
    for row in rows:
        if 0 in row.others.values():
            ties.setdefault(row.decision, []).append(row)
    for decision, (first, *more) in ties.items():
        equal = listing(option for option, loss in first.others.items() if not loss)
        where = f" given {first.given}" if first.given else ""
        elsewhere = f", and there are ties in {len(more):,} more of its rows" if more else ""
        notes.append(f"For {decision}{where}, {first.choice} ties with {equal}{elsewhere}. The first state is chosen.")
    return OptimalPolicy(strategy.total.net, rows, tuple(notes))


def ties_followed(solver: Solver) -> tuple[str, ...]:
    """Notes of the ties in the policies on which the last answer rests. There are none unless it rests on some."""
    assert isinstance(solver, DecisionSolver)
    evidence, solver.followed = solver.followed, None
    if evidence is not None:
        for policy in solver.strategy(evidence).policies:
            for choice, options in zip(policy.choices, policy.options, strict=True):
                if not all(map(options[choice].over, options[choice + 1 :])):
                    return decide(solver, evidence).notes  # which leaves out the situations that cannot arise
    return ()


def _rows(policy: Policy, totals: dict[int, Amount], variables: Variables) -> Iterator[Choice]:
    name, states = variables[policy.decision].name, variables[policy.decision].states
    for row, total in totals.items():
        choice, options = policy.choices[row], policy.options[row]
        others = {states[other]: options[choice].over(each) for other, each in enumerate(options) if other != choice}
        yield Choice(name, format_configuration(row, policy.given, variables), states[choice], total.net, others)


def _totals(solver: DecisionSolver, strategy: Strategy) -> list[dict[int, Amount]]:
    """For each policy, the expected total utility in each of its rows that can arise.

    The gradient by a policy's entry is the weight of its situation, so one backward pass serves every decision.
    """
    policies, sizes, engine = strategy.policies, solver.network.variables.sizes, solver.engine
    totals: list[dict[int, Amount]] = [{} for _ in policies]
    scenario = Scenario(strategy.network, strategy.evidence, {})
    terms = solver.utilities or [Utility((), [strategy.nothing])]
    for problem, part, scale, places in solver.chains(scenario, strategy.open, terms):
        wanted = [places[policy.decision].start for policy in policies]
        parts = (problem._replace(fixed={**problem.fixed, part: state}) for state in range(3))
        gradients = [engine.derivatives(each, wanted)[1] for each in parts]
        for policy, own, weights, gains, losses in zip(policies, totals, *gradients, strict=True):
            amounts = list(averages(weights, gains, losses, scale))
            for row, choice in enumerate(policy.choices):
                if weights[entry := row * sizes[policy.decision] + choice]:
                    own[row] = own.get(row, strategy.nothing).plus(amounts[entry])
    return totals


def information_values(solver: Solver, candidates: Sequence[int] | None, evidence: Evidence) -> InformationValues:
    """The VPI of each candidate; by default, of each chance variable that could be known before the open decisions."""
    solver = _of_diagram(solver, "advice needs a target", "name what you want to know with --target")
    strategy, diagram, notes = solver.strategy(evidence), solver.network, []
    variables = diagram.variables
    if candidates is None:
        fixed, later = evidence.fixed(), strategy.influenced()
        continuous = [index for index, variable in enumerate(variables) if variable.continuous]
        unusable = later | graph.ancestors(graph.reverse(diagram.parents), continuous)
        unknown = [variable for variable in variables.with_role("chance") if variable not in fixed]
        candidates = [variable for variable in unknown if variable not in unusable]
        if left_out := [variables[variable].name for variable in unknown if variable in unusable]:
            reason = "an open decision could influence them" + (", or they are not discrete" if continuous else "")
            notes.append(f"Some variables are left out, since {reason}: {listing(left_out, 8)}.")
    if len(candidates) > (most := limits.VALUED_VARIABLES // len(variables)):
        message = f"the diagram is solved again for each of {len(candidates):,} variables, and the limit is {most:,}"
        raise LimitError("advice-size", message, "name those that could be observed with --over")
    values = {variables[v].name: Strategy(solver, evidence, [v]).total.over(strategy.total) for v in candidates}
    return InformationValues(dict(sorted(values.items(), key=lambda item: item[1], reverse=True)), tuple(notes))


def _of_diagram(solver: Solver, trouble: str, remedy: str) -> DecisionSolver:
    if not isinstance(solver, DecisionSolver):
        raise InputError("no-decisions", f"this file has no decisions or utilities, so {trouble}", remedy)
    return solver
