"""Jeffrey's rule: findings that say what a probability becomes, turned into the likelihoods that make it so."""

from fractions import Fraction

from bayescli import limits
from bayescli.errors import ImpossibleEvidenceError, InputError, LimitError, listing
from bayescli.inference.solver import Bounds, Estimate, Solver
from bayescli.model.events import TRUE
from bayescli.model.questions import Evidence, Likelihood, Question, format_finding
from bayescli.numeric import narrow

_TOLERANCE = Fraction(1, 10**13)  # relative, in each stated probability

Shares = dict[frozenset[int], Fraction]  # the probability of each block in a partition of a variable's states


def revise(solver: Solver, evidence: Evidence) -> Evidence:
    """Iterative proportional fitting: the evidence, with weights under which every stated probability holds at once.

    They hold given the other findings. One variable takes a single step, which is Jeffrey's rule.
    """
    variables, exact = solver.network.variables, solver.network.exact
    stated = [finding for finding in evidence.findings if isinstance(finding, Likelihood) and finding.stated]
    others = [finding for finding in evidence.findings if finding not in stated]
    named = listing(f"`{format_finding(finding, variables)}`" for finding in stated)
    fitted: dict[int, Likelihood] = {}
    for variable, _, _ in stated:
        own = dict.fromkeys(pair for finding in stated if finding.variable == variable for pair in finding.stated)
        fitted[variable] = Likelihood(variable, (Fraction(1),) * variables.sizes[variable], tuple(own))
    if len(fitted) > limits.JEFFREY_VARIABLES:
        message = f"findings state the probabilities of over the limit of {limits.JEFFREY_VARIABLES} variables"
        raise LimitError("evidence-size", message, "weigh their states with `likelihood(X: a=3, b=1)`")
    wanted = {variable: _shares(finding, named) for variable, finding in fitted.items()}

    def current() -> Evidence:
        return Evidence((*others, *fitted.values()), evidence.actions)

    for _ in range(2 if exact else limits.JEFFREY_STEPS // len(fitted)):
        moved = False
        for variable, shares in wanted.items():
            posterior, weights = _posterior(solver, variable, current()), list(fitted[variable].weights)
            for states, share in shares.items():
                found = sum(posterior[state] for state in states)
                if share and not found:
                    message = f"the evidence is impossible: the model and the other findings do not allow {named}"
                    raise ImpossibleEvidenceError("impossible", message, "change a probability, or drop a finding")
                moved |= abs(found - share) > (0 if exact else _TOLERANCE * share)
                for state in states:
                    weights[state] *= share / found if share else 0
            scaled = [weight / max(weights) for weight in weights]
            rounded = scaled if exact or len(fitted) == 1 else [Fraction(narrow(weight)) for weight in scaled]
            fitted[variable] = fitted[variable]._replace(weights=tuple(rounded))
        if not moved or len(fitted) == 1:
            return current()
    if exact:
        raise InputError("inexact", f"{named} bear on one another, so they are met by iteration", "leave out --exact")
    message = f"no distribution with {named} was found in the limit of {limits.JEFFREY_STEPS:,} steps"
    raise ImpossibleEvidenceError("impossible", message, "the model may not allow them together; change or drop one")


def _shares(finding: Likelihood, named: str) -> Shares:
    """The stated probabilities of one variable, and what they leave for its other states."""
    shares = dict(finding.stated)
    covered = [state for states, _ in finding.stated for state in states]
    rest, left = frozenset(range(len(finding.weights))).difference(covered), 1 - sum(shares.values(), Fraction(0))
    if len(set(covered)) < len(covered):
        raise InputError("jeffrey", f"{named} give a state two probabilities", "give each state at most one")
    if left < 0 or (left and not rest):
        raise InputError("jeffrey", f"{named} cannot add up to 1", "change one of them")
    return shares | {rest: left}


def _posterior(solver: Solver, variable: int, evidence: Evidence) -> list[Fraction]:
    posterior = []
    for _, value in solver.table(Question("P", (variable,), TRUE, evidence)).rows:
        if isinstance(value, Bounds | Estimate):
            message = f"the facts leave the probabilities of `{solver.network.variables[variable].name}` open"
            raise InputError("inexact", message, "add facts that fix them")
        posterior.append(Fraction(value))
    return posterior
