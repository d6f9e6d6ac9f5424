"""The last resort for a batch: a plan for each case, which the engine can slice to fit in memory."""

from __future__ import annotations

from decimal import Decimal
from math import inf, prod

import numpy as np

from bayescli.arrays import Floats
from bayescli.engine.arrays import as_array
from bayescli.engine.engine import Engine
from bayescli.engine.findings import Expected, Findings, Posteriors
from bayescli.engine.problem import Factor, Problem, Scope
from bayescli.numeric import WIDE, Number, multiply, natural_log, ratio, total
from bayescli.tuples import NamedTuple


class CaseByCaseProgram(NamedTuple):
    """Variable elimination for one case at a time, whose own evidence prunes and plans the problem."""

    problem: Problem
    keep: Scope
    engine: Engine
    work: float = inf

    def posteriors(self, findings: Findings, up_to_scale: bool = False) -> Posteriors:
        shape = prod([self.problem.sizes[variable] for variable in self.keep]), findings.count
        found = Posteriors(np.full(shape, np.nan), np.full(findings.count, -inf), np.full(shape, np.nan))
        for case in range(findings.count):
            problem, log_scale = self._with_case(findings, case)
            weights = self.engine.table(problem, self.keep, up_to_scale)
            if whole := total(weights):
                shares = [ratio(weight, whole) for weight in weights]
                found.probabilities[:, case] = list(map(float, shares))
                found.logs[:, case] = [natural_log(share) if share else -inf for share in shares]
                found.log_likelihoods[case] = natural_log(whole) + log_scale
        return found

    def expected(self, findings: Findings, weights: Floats) -> Expected:
        counts = [np.zeros(factor.shape) for factor in self.problem.factors]
        shares = [np.zeros(logs.shape) for _, logs in findings.soft]
        log_totals = np.full(findings.count, -inf)
        for case in range(findings.count):
            problem, log_scale = self._with_case(findings, case)
            whole, gradients = self.engine.derivatives(problem, range(len(counts) + len(shares)))
            if not whole:
                continue
            log_totals[case] = natural_log(whole) + log_scale
            sums = [*counts, *(share[..., case] for share in shares)]
            for found, factor, gradient in zip(sums, problem.factors, gradients, strict=False):
                found += weights[case] * _posterior(factor, gradient, whole)
        return Expected(log_totals, counts, shares)

    def _with_case(self, findings: Findings, case: int) -> tuple[Problem, float]:
        """The problem under one case's evidence, and the logarithm of the scale taken out of its soft factors."""
        factors, fixed, log_scale = list(self.problem.factors), dict(self.problem.fixed), 0.0
        for scope, every_case in findings.soft:
            logs = every_case[..., case]
            top = float(logs.max()) if logs.max() > -inf else 0.0
            values = [WIDE.exp(Decimal(value - top)) for value in logs.ravel().tolist()]
            factors.append(Factor(scope, logs.shape, values))
            log_scale += top
        for variable, column in findings.codes.items():
            if (state := int(column[case])) >= 0 and fixed.setdefault(variable, state) != state:
                factors.append(Factor((), (), (0,)))  # it contradicts the evidence that all cases share
        return self.problem._replace(factors=factors, fixed=fixed), log_scale


def _posterior(factor: Factor, gradient: list[Number], whole: Number) -> Floats:
    """The posterior over a factor's scope, f * dZ/df / Z."""
    if isinstance(whole, float) and not isinstance(factor.values[0], Decimal):
        return np.asarray(as_array(factor) * np.array(gradient, float).reshape(factor.shape) / whole)
    parts = map(multiply, factor.values, gradient)
    return np.array([float(ratio(part, whole)) for part in parts]).reshape(factor.shape)
