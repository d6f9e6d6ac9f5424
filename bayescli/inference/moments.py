"""The moments of quantities: `E`, `Var` and `SD` of one, and `Cov` and `Corr` of two."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from math import prod

from bayescli import limits
from bayescli.errors import InputError, LimitError
from bayescli.inference.exact import ExactSolver
from bayescli.inference.solver import Bounds, Estimate, Solver, Value
from bayescli.language.arithmetic import square_root
from bayescli.model.cpds import Linear, Normal, Rows
from bayescli.model.events import TRUE, Event, Is
from bayescli.model.logic import index_of
from bayescli.model.network import Network
from bayescli.model.quantities import LinearForm, Quantity, Tabulated
from bayescli.model.questions import Evidence, Question
from bayescli.model.variables import CONTINUOUS, Variable, Variables
from bayescli.numeric import Numbers, multiply, narrow

_ROUNDING = Fraction(1, 10**14)  # of a sum's terms: a total that is less than this share of them is 0


def moment(solver: Solver, function: str, quantity: Quantity, evidence: Evidence) -> Value:
    """`E`, `SD` or `Var` of a quantity, by the cheapest way that the solver and the variables allow."""
    network = solver.network
    if isinstance(quantity, Tabulated) or not isinstance(network, Network):
        mean, (variance, _, _) = _by_enumeration(solver, quantity, quantity, evidence)
        value = mean if function == "E" else variance
    elif isinstance(solver, ExactSolver) and function == "E":
        terms = [mean for mean, _ in _terms(solver, quantity, evidence)]
        value = _total([quantity.constant, *terms], network.exact)
    elif isinstance(solver, ExactSolver) and all(network.variables.sizes[v] for v in quantity.variables):
        value = _variance_by_chain(solver, quantity, evidence)
    else:
        return _as_continuous(solver, network, function, quantity, evidence)
    value = square_root(value, network.exact) if function == "SD" else value
    return value if network.exact else narrow(value)


def _total(terms: Sequence[Fraction], exact: bool) -> Fraction:
    total = sum(terms, Fraction(0))
    return total if exact or abs(total) > _ROUNDING * sum(map(abs, terms)) else Fraction(0)


def _terms(solver: ExactSolver, form: LinearForm, evidence: Evidence) -> Iterator[tuple[Fraction, list[Fraction]]]:
    """Each term's posterior mean, from one pass for all the marginals; and if it is discrete, its values."""
    if not form.variables:
        solver.probability(TRUE, evidence)  # refuses evidence that is impossible
        return
    for (variable, c), posterior in zip(form.coefficients, solver.marginals(form.variables, evidence), strict=True):
        values = [c * value for value in solver.network.variables[variable].values]
        parts = [value * Fraction(p) for value, p in zip(values, posterior, strict=False)]
        yield _total(parts, solver.network.exact) if values else c * Fraction(posterior[0]), values


def _variance_by_chain(solver: ExactSolver, form: LinearForm, evidence: Evidence) -> Fraction:
    """The variance of a sum of discrete variables, in one elimination however many they are and however dependent.

    With U the sum of the terms' excesses over their means and V that of their shortfalls, it is E[U² + V²] - E[2UV].
    The vector (1, U, V, U² + V², 2UV) changes linearly with each term, by a matrix with no negative entry, so it can be
    carried along a chain of auxiliary variables with five states.
    """
    network = solver.network
    number = Fraction if network.exact else float
    deviations = [[value - mean for value in values] for mean, values in _terms(solver, form, evidence)]
    unit = max((abs(deviation) for row in deviations for deviation in row), default=0)
    if not unit:
        return Fraction(0)
    hybrid = solver.hybrid if solver.hybrid and solver.hybrid.bears_on(form.variables, evidence) else None
    factors = hybrid.mixture(form.variables, evidence).factors if hybrid else solver.factors(evidence, form.variables)
    before: tuple[int, ...] = ()
    for variable, row in zip(form.variables, deviations, strict=True):
        matrices = [_transfer(number(deviation / unit)) for deviation in row]
        after = factors.new_auxiliary(5, (*before, variable))
        entries = [entry for start in range(5 if before else 1) for matrix in matrices for entry in matrix[start]]
        factors.add((*before, variable, after), entries)
        before = (after,)
    whole, _, _, squares, products = [Fraction(entry) for entry in solver.engine.table(factors.problem(), before, True)]
    return max(_total([squares, -products], network.exact), Fraction(0)) / whole * unit**2


def _transfer(deviation: float | Fraction) -> list[Numbers]:
    """What each of (1, U, V, U² + V², 2UV) adds to each, when a term deviates from its mean by so much."""
    u, v = max(deviation, 0), max(-deviation, 0)
    return [
        [1, u, v, u * u + v * v, 0],
        [0, 1, 0, 2 * u, 2 * v],
        [0, 0, 1, 2 * v, 2 * u],
        [0, 0, 0, 1, 0],
        [0, 0, 0, 0, 1],
    ]


def _by_enumeration(
    solver: Solver, first: Quantity, second: Quantity, evidence: Evidence
) -> tuple[Fraction, list[Fraction]]:
    """E(X); and Var(X), Cov(X, Y) and Var(Y): from the joint table of their variables."""
    named, exact = tuple(dict.fromkeys(first.variables + second.variables)), solver.network.exact
    rows = []
    for states, p in solver.table(Question("P", named, TRUE, evidence)).rows:
        if isinstance(p, Estimate):
            message = "only `E`, `SD` and `Var` of a linear expression can be estimated"
            raise InputError("inexact", message, "leave out --samples")
        if isinstance(p, Bounds):
            message = "the facts leave the distribution of these variables open"
            raise InputError("inexact", message, "add facts, or ask for the probability of each state")
        case, variables = dict(zip(named, states, strict=True)), solver.network.variables
        rows.append((Fraction(p), _value(first, case, variables), _value(second, case, variables)))
    whole = sum(p for p, _, _ in rows)
    mean_x, mean_y = _total([p * x for p, x, _ in rows], exact) / whole, sum(p * y for p, _, y in rows) / whole
    gaps = [(p / whole, x - mean_x, y - mean_y) for p, x, y in rows]
    products = zip(*[(p * x * x, p * x * y, p * y * y) for p, x, y in gaps], strict=True)
    return mean_x, [_total(terms, exact) for terms in products]


def _value(quantity: Quantity, states: dict[int, int], variables: Variables) -> Fraction:
    if isinstance(quantity, LinearForm):
        return quantity.constant + sum(c * variables[v].values[states[v]] for v, c in quantity.coefficients)
    return quantity.values[index_of(states, quantity.variables, variables.sizes)]


def covariance(solver: Solver, function: str, first: Quantity, second: Quantity, evidence: Evidence) -> Value:
    """`Cov` or `Corr` of two quantities: from their joint table if that is small, and otherwise from variances."""
    exact = solver.network.exact
    size = prod(solver.network.variables.sizes[variable] for variable in {*first.variables, *second.variables})
    if isinstance(first, LinearForm) and isinstance(second, LinearForm) and not 0 < size <= limits.TABULATED_CASES:
        xx, xy, yy = _by_polarisation(solver, first, second, evidence)
    elif not size:
        raise InputError("not-linear", "with a continuous variable, both must be linear", "use sums and multiples")
    elif size > limits.TABULATED_CASES:
        message = f"this is not linear, and its variables have more than the limit of {limits.TABULATED_CASES:,} cases"
        raise LimitError("table-size", message, "use fewer variables, or only sums and multiples")
    else:
        _, (xx, xy, yy) = _by_enumeration(solver, first, second, evidence)
    if function == "Corr" and not xx * yy:
        raise InputError("zero-division", "a quantity that never varies has no correlation", "ask for `Cov`")
    value = xy / square_root(xx * yy, exact) if function == "Corr" and xy else xy
    return value if exact else narrow(value)


def _by_polarisation(
    solver: Solver, first: LinearForm, second: LinearForm, evidence: Evidence
) -> tuple[Fraction, Fraction, Fraction]:
    """Var(X), Cov(X, Y) and Var(Y), by 4k Cov(X, Y) = Var(X + kY) - Var(X - kY).

    k gives the two terms one spread, so that neither is lost in the rounding of the other.
    """

    def variance(of_first: Fraction | int, of_second: Fraction | int) -> Fraction:
        weights = {variable: of_first * c for variable, c in first.coefficients}
        for variable, c in second.coefficients:
            weights[variable] = weights.get(variable, 0) + of_second * c
        value = moment(solver, "Var", LinearForm(Fraction(0), tuple(w for w in weights.items() if w[1])), evidence)
        if isinstance(value, Bounds | Estimate):
            raise InputError("inexact", "this covariance cannot be estimated", "leave out --samples")
        return Fraction(value)

    xx, yy, exact = variance(1, 0), variance(0, 1), solver.network.exact
    if not xx * yy:
        return xx, Fraction(0), yy
    k = Fraction(1) if exact else square_root(xx / yy, exact=False)
    return xx, _total([variance(1, k), -variance(1, -k)], exact) / (4 * k), yy


def _as_continuous(solver: Solver, network: Network, function: str, form: LinearForm, evidence: Evidence) -> Value:
    """The moment of one continuous variable: the form's own, or the last of a chain of its partial sums."""
    target = form.variables[0] if form.coefficients else -1
    if form != LinearForm(Fraction(0), ((target, Fraction(1)),)) or not network.variables[target].continuous:
        solver = solver.on(network := _with_partial_sums(network, form))
        target = len(network.variables) - 1
    value = solver.value(Question("E" if function == "E" else "SD", (target,), TRUE, evidence))
    if function != "Var":
        return value
    if isinstance(value, Estimate):  # the delta method
        return Estimate(multiply(value.value, value.value), multiply(2.0, multiply(value.value, value.error)))
    assert not isinstance(value, Bounds)
    return multiply(value, value)


def _with_partial_sums(network: Network, form: LinearForm) -> Network:
    """The network with a deterministic continuous variable for the continuous terms, and one more for each other."""
    variables, parents, cpds = list(network.variables), list(network.parents), list(network.cpds)

    def add(given: tuple[int, ...], means: dict[Event, Linear]) -> int:
        variables.append(Variable(f"partial sum {len(variables) - len(network.variables) + 1}", CONTINUOUS))
        parents.append(given)
        cpds.append(Rows(tuple(means), tuple(Normal(mean, 0.0) for mean in means.values())))
        return len(variables) - 1

    weights = tuple((variable, float(c)) for variable, c in form.coefficients if variables[variable].continuous)
    last = add(tuple(variable for variable, _ in weights), {TRUE: Linear(float(form.constant), weights)})
    for variable, coefficient in form.coefficients:
        means: dict[Event, Linear] = {
            Is(variable, frozenset((state,))): Linear(float(coefficient * value), ((last, 1.0),))
            for state, value in enumerate(variables[variable].values)
        }
        if means:
            last = add((last, variable), means)
    return network.replace(variables=Variables(variables), parents=parents, cpds=cpds)
