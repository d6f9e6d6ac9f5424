"""The engine against enumeration, on every kernel, with and without pruning, and in slices."""

from collections import Counter
from fractions import Fraction
from itertools import product
from random import Random

import pytest
from oracles.enumeration import RandomNetwork

from bayescli import ImpossibleEvidenceError, LimitError
from bayescli.engine.pool import PlannerSettings, Resources
from bayescli.errors import Source
from bayescli.inference.answers import answer, read_evidence
from bayescli.inference.exact import ExactSolver
from bayescli.inference.mpe import most_probable

KERNELS = ["lists", "arrays", "wide", "fractions"]


@pytest.fixture(params=list(product(KERNELS, ["plain", "searched", "sliced"])), ids="-".join)
def cases(request):
    """Random networks, each with a solver, evidence that is possible, and the worlds' posterior probabilities."""
    kernel, mode = request.param
    planning = PlannerSettings(
        kernel=None if kernel == "fractions" else kernel,
        always_prune=mode != "plain",
        least_slices=4 if mode == "sliced" else 1,
    )

    def generate():
        for seed in range(25):
            truth = RandomNetwork(Random(f"{request.node.name} {seed}"))
            solver = ExactSolver(truth.network(kernel == "fractions"), Resources(planning=planning))
            given = truth.evidence()
            evidence = read_evidence(solver.network, Source(given.text))
            if whole := truth.probability(given):
                yield truth, solver, evidence, {w: p / whole for w, p in truth.joint().items() if given.holds(w)}
            else:
                with pytest.raises(ImpossibleEvidenceError):
                    solver.marginals(range(len(truth.sizes)), evidence)
                with pytest.raises(ImpossibleEvidenceError):
                    answer(solver, f"P({truth.event().text})", evidence)

    return generate()


def same(found, wanted):
    return found == wanted if isinstance(found, Fraction) else float(found) == pytest.approx(wanted, rel=1e-12, abs=0)


def summed_to(variables, posterior):
    table = Counter()
    for world, p in posterior.items():
        table[tuple(world[v] for v in variables)] += p
    return table


def some_variables(truth):
    return tuple(truth.random.sample(range(len(truth.sizes)), truth.random.randint(1, len(truth.sizes))))


def test_compound_events(cases):
    for truth, solver, evidence, posterior in cases:
        for depth in (0, 1, 3):
            event = truth.event(depth)
            wanted = sum(p for world, p in posterior.items() if event.holds(world))
            assert same(answer(solver, f"P({event.text})", evidence), wanted)


def test_tables(cases):
    for truth, solver, evidence, posterior in cases:
        variables = some_variables(truth)
        rows = list(answer(solver, f"P({', '.join(f'V{v}' for v in variables)})", evidence).rows)
        wanted = summed_to(variables, posterior)
        assert [case for case, _ in rows] == list(product(*(range(truth.sizes[v]) for v in variables)))
        assert all(same(value, wanted[case]) for case, value in rows)


def test_marginals(cases):
    for truth, solver, evidence, posterior in cases:
        variables = some_variables(truth)
        for variable, values in zip(variables, solver.marginals(variables, evidence), strict=True):
            wanted = summed_to([variable], posterior)
            assert len(values) == truth.sizes[variable]
            assert all(same(value, wanted[state,]) for state, value in enumerate(values))


def test_best_rows(cases):
    for truth, solver, evidence, posterior in cases:
        for variables in (tuple(range(len(truth.sizes))), some_variables(truth)):
            wanted = +summed_to(variables, posterior)
            rows = most_probable(solver, variables, evidence, 7).rows
            assert len({case for case, _ in rows}) == len(rows) == min(7, len(wanted))
            for (case, value), (_, best) in zip(rows, wanted.most_common(), strict=False):
                assert same(value, best)
                assert same(value, wanted[case])


def test_derivatives_times_entries_give_the_weight(cases):
    """The weight of evidence is linear in each table, so Euler's identity holds for every one."""
    for truth, solver, evidence, _ in cases:
        problem = solver.factors(evidence, range(len(truth.sizes))).problem()
        weight, gradients = solver.engine.derivatives(problem, range(len(problem.factors)))
        for factor, gradient in zip(problem.factors, gradients, strict=True):
            found = sum(float(entry) * float(each) for entry, each in zip(factor.values, gradient, strict=True))
            assert found == pytest.approx(float(weight), rel=1e-12)


def test_a_result_too_large_for_the_memory_is_cut_up_or_refused_but_never_wrong():
    truth = RandomNetwork(Random(3), most=7, zeros=0)
    wanted = truth.probability(event := truth.event())
    outcomes = set()
    for memory in (1, 2000, 10**6):
        try:
            assert same(answer(ExactSolver(truth.network(), Resources(memory)), f"P({event.text})"), wanted)
            outcomes.add("answered")
        except LimitError as error:
            assert "raise memory=" in str(error)
            outcomes.add("refused")
    assert outcomes == {"answered", "refused"}
