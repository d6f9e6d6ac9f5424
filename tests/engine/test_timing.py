"""Predicted times follow the work, and progress is reported step by step."""

from contextlib import nullcontext
from fractions import Fraction
from itertools import combinations

import pytest

from bayescli.engine.elimination import Run, make_plan
from bayescli.engine.engine import Engine
from bayescli.engine.kernel import FRACTIONS
from bayescli.engine.pool import PlannerSettings, Resources
from bayescli.engine.problem import Factor, Problem, Restriction
from bayescli.engine.timing import step_timer

COUNT = 8


def clique(entry):
    return Problem(
        [Factor(pair, (2, 2), [1, entry, entry, 1]) for pair in combinations(range(COUNT), 2)], [2] * COUNT, {}
    )


@pytest.mark.parametrize("slices", [1, 4])
@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("job", ["table", "marginals", "most_probable"])
def test_progress_comes_in_small_steps_that_add_up(job, exact, slices):
    amounts, totals = [], []

    def progress(label, total):
        totals.append(total)
        return nullcontext(amounts.append)

    engine = Engine(Resources(10**9, progress=progress, planning=PlannerSettings(least_slices=slices)), exact)
    arguments = {"table": [], "marginals": [range(COUNT)], "most_probable": [range(COUNT), 1]}[job]
    getattr(engine, job)(clique(Fraction(1, 3) if exact else 0.3), *arguments)
    assert totals == [slices] == [pytest.approx(sum(amounts))]
    assert max(amounts) < 0.3


def test_long_fractions_are_predicted_to_take_longer():
    def seconds(digits):
        problem = clique(Fraction(1, 10**digits))
        plan = make_plan([set(factor.scope) for factor in problem.factors], problem.sizes, range(COUNT), [], [])
        return sum(step_timer(Run(plan, problem.factors, problem.sizes, Restriction({}), FRACTIONS), 3)(problem.sizes))

    assert seconds(2) < 1.5 * seconds(1)
    assert (
        25 < seconds(100_000) / seconds(10_000) < 45
    )  # Karatsuba: ten times the digits take 10^1.585 = 38 times as long
