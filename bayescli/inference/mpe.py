"""The most probable explanation (MPE) and marginal MAP: which variables to maximise, and each row's probability."""

from __future__ import annotations

from heapq import nlargest
from math import log2, prod

from bayescli import limits
from bayescli.errors import LimitError
from bayescli.inference.exact import ExactSolver
from bayescli.inference.factors import Factors
from bayescli.inference.solver import JointTable
from bayescli.model.logic import assignments
from bayescli.model.questions import Evidence
from bayescli.numeric import ratio

_MOST_LISTED = 2**16  # rows of a joint table that is searched for its best, where max-product does not fit in memory


def most_probable(exact: ExactSolver, variables: tuple[int, ...], evidence: Evidence, count: int) -> JointTable:
    """The `count` most probable assignments to the variables, best first, with their posterior probabilities.

    Over all unobserved variables this is the most probable explanation (MPE), by max-product elimination or branch
    and bound. Over fewer it is marginal MAP: the rest are summed out first. Rows of probability 0 are left out.
    """
    exact.require_states(variables, "the most probable row")
    sizes = exact.network.variables.sizes
    most = max(limits.BEST_CELLS // (len(variables) or 1), 1)
    if count > most and sum(log2(sizes[variable]) for variable in variables) > log2(most):
        message = f"--top {count} is more than the limit of {most:,} rows of {len(variables):,} variables"
        raise LimitError("table-size", message, "ask for fewer, or stream every row with `bayes joint`")
    factors: Factors
    if exact.hybrid and exact.hybrid.bears_on(variables, evidence):
        mixture, whole = exact.hybrid.weighed(variables, evidence)
        factors = mixture.factors
    else:
        whole, factors = exact.weight(evidence), exact.factors(evidence, variables)
    # If the row determines an auxiliary variable, its maximum is its sum, and a maximum constrains the order less.
    settled = {*variables, *(variable for variable in factors.fixed if variable not in factors.auxiliary)}
    for auxiliary, inputs in factors.auxiliary.items():
        if auxiliary not in factors.random_auxiliary and settled.issuperset(inputs):
            settled.add(auxiliary)
    free = settled - factors.fixed.keys()
    noisy = () if exact.network.typed.subnormal else factors.noisy  # the search holds their chances as doubles
    try:
        # With nothing to maximise, the engine would rank the slices of a sum.
        rows = (
            exact.engine.most_probable(factors.problem(), free, count, noisy)
            if free
            else [(whole, dict(factors.fixed))]
        )
    except LimitError as error:
        if error.diagnostics[0].code != "memory" or prod(sizes[v] for v in variables) > _MOST_LISTED:
            raise
        # The joint table itself keeps no tables for backtracking, and can be sliced along any variable.
        listed = zip(assignments(variables, sizes), exact.distribution(variables, evidence), strict=True)
        return JointTable(variables, nlargest(count, (row for row in listed if row[1]), key=lambda row: row[1]))
    return JointTable(variables, [(tuple(states[v] for v in variables), ratio(value, whole)) for value, states in rows])
