"""Size, depth and very unlikely evidence, against closed forms."""

import sys
from decimal import Decimal, localcontext
from fractions import Fraction

import pytest

from bayescli import ImpossibleEvidenceError, LimitError
from bayescli.engine.planner import Planner
from bayescli.engine.pool import PlannerSettings


def network(arcs, cpts):
    lines = ["variables:", *(f"  {name}:" for name in cpts), "arcs:", *(f"  - {arc}" for arc in arcs), "cpts:"]
    return "\n".join([*lines, *(f"  {name}: {cpt}" for name, cpt in cpts.items())])


def chain(length):
    cpts = {"X0": "0.2"} | {f"X{i}": f"{{X{i - 1}: 0.7, else: 0.1}}" for i in range(1, length)}
    return network([f"X{i - 1} -> X{i}" for i in range(1, length)], cpts)


def lopsided(count):
    """Each X favours H a thousand to one, each Y favours ~H as much, and Z rules H out."""
    cpts = {"H": "0.25", "Z": "{H: 0, ~H: 0.5}"}
    for i in range(count):
        cpts |= {f"X{i}": "{H: 0.1, ~H: 0.0001}", f"Y{i}": "{H: 0.0001, ~H: 0.1}"}
    return network([f"H -> {name}" for name in cpts if name != "H"], cpts)


def grid(side):
    arcs, cpts = [], {}
    for i in range(side * side):
        parents = [f"X{i - 1}"] * (i % side > 0) + [f"X{i - side}"] * (i >= side)
        arcs += [f"{parent} -> X{i}" for parent in parents]
        rows = [f"{' ^ '.join(parents)}: 0.9", f"~({' v '.join(parents)}): 0.1", "else: 0.5"]
        cpts[f"X{i}"] = f"{{{', '.join(rows[: len(parents) + 1])}}}" if parents else "0.5"
    return network(arcs, cpts)


@pytest.fixture(params=["lists", "arrays"])
def either_kernel(request, monkeypatch):
    settings = PlannerSettings(kernel=request.param)
    monkeypatch.setattr("bayescli.engine.engine.Planner", lambda exact, _: Planner(exact, settings))


def test_a_chain_far_longer_than_the_recursion_limit(model):
    length = 3 * sys.getrecursionlimit()
    assert model(chain(length)).query(f"P(X{length - 1})") == pytest.approx(0.1 / (1 - 0.6))


def test_a_long_run_of_findings_is_rescaled(model, either_kernel):
    given = ", ".join(f"{'~' * (i // 2 % 2)}X{i}" for i in range(0, 3001, 2))
    found = model(chain(3001)).query(f"P({given})")
    # Two steps take true to false with 0.7 * 0.3 + 0.3 * 0.9, and false to true with 0.1 * 0.7 + 0.9 * 0.1.
    assert abs(found / (Decimal("0.2") * (Decimal("0.48") * Decimal("0.16")) ** 750) - 1) < 1e-11


def test_lopsided_findings(model, either_kernel):
    loaded = model(lopsided(400))
    xs, ys = (", ".join(f"{letter}{i}" for i in range(400)) for letter in "XY")
    assert loaded.query(f"P(H | {xs}, {ys})") == pytest.approx(0.25, rel=1e-12)
    assert loaded.query(f"P(~H | {xs}, Z)") == 1
    assert abs(loaded.query(f"P(~H | {xs})") / Decimal("3e-1200") - 1) < 1e-11
    assert abs(loaded.query(f"P({xs}, {ys})") / Decimal("1e-2000") - 1) < 1e-11
    assert abs(loaded.query(f"1 - P(H | {xs})") / Decimal("3e-1200") - 1) < 1e-11
    assert loaded.marginals(f"{xs}, Z")["Y7"]["true"] == pytest.approx(0.1)
    with pytest.raises(ImpossibleEvidenceError, match="`H`, `Z` cannot hold together"):
        loaded.query(f"P(Y0 | H, {xs}, Z)")


def test_the_callers_decimal_context_changes_nothing(model):
    xs = ", ".join(f"X{i}" for i in range(400))
    with localcontext(prec=3, Emin=-10):
        found = model(lopsided(400)).query(f"P(~H | {xs})")
    assert abs(found / Decimal("3e-1200") - 1) < 1e-11


def test_a_gate_over_many_parents(model):
    names = [f"X{i}" for i in range(300)]
    cpts = dict.fromkeys(names, "0.002") | {"Top": f"\n    ? {' or '.join(names)}\n    : 0.9\n    else: 0.05"}
    loaded = model(network([f"{', '.join(names)} -> Top"], cpts), exact=True)
    none = Fraction(998, 1000) ** 300
    top = Fraction(9, 10) * (1 - none) + none / 20
    assert loaded.query("P(Top)") == top
    assert loaded.query("P(X5 | Top)") == Fraction(2, 1000) * Fraction(9, 10) / top


def test_an_event_of_a_thousand_terms(model):
    names = [f"X{i}" for i in range(1000)]
    loaded = model(network([], dict.fromkeys(names, "0.001")))
    assert loaded.query(f"P({' v '.join(names)})") == pytest.approx(1 - 0.999**1000, rel=1e-12)
    assert loaded.query(" + ".join(f"P({name})" for name in names)) == pytest.approx(1)


def test_seventy_parents_with_one_state(model):
    names = [f"X{i}" for i in range(70)]
    text = f"""
        variables: {{{", ".join(f"{name}: [only]" for name in names)}, Y: }}
        arcs: ["{", ".join(names)} -> Y"]
        cpts: {{{", ".join(f"{name}: only" for name in names)}, Y: {{given: [{", ".join(names)}], table: 0.3 0.7}}}}
    """
    assert model(text).marginals()["Y"] == pytest.approx({"true": 0.3, "false": 0.7})


def test_what_is_out_of_reach_is_refused_with_its_cost(model):
    with pytest.raises(LimitError, match=r"(?s)would take about .* of tables.*samples="):
        model(grid(45)).query("P(X2024)")


def test_more_best_rows_than_can_be_held_are_refused(bayes):
    assert bayes("mpe", "-", "--top", 10**9, stdin=chain(40)).status == 4
    assert len(bayes("mpe", "-", "--top", 10**9, stdin=chain(4)).rows) == 1 + 2**4


def test_a_few_variables_need_no_more_memory_than_a_query(bayes, monkeypatch):
    monkeypatch.setattr("bayescli.engine.slicing.condition_further", lambda *_: None)
    arguments = "-", "--over", "X1", "-e", "X0, X99", "--memory", "150kB"
    chance = float(bayes("query", "-", "P(X1 | X0, X99)", stdin=grid(10)).out)
    assert bayes("marginals", "-", *arguments[3:], stdin=grid(10)).status == 4
    for command in ("marginals", "mpe"):
        assert float(bayes(command, *arguments, stdin=grid(10)).rows[1][-1]) == pytest.approx(chance)


def test_a_tight_memory_limit_costs_only_time(bayes):
    result = bayes("marginals", "-", "--memory", "300kB", "--over", "X143,X70", stdin=grid(12))
    assert [float(row[2]) for row in result.rows[1:]] == pytest.approx([0.5] * 4)  # by symmetry


def test_marginals_that_no_one_plan_can_give(model):
    """Every pair of 45 roots has a child, so one plan would need a table over all the roots."""
    pairs = [(a, b) for a in range(45) for b in range(a)]
    cpts = {f"R{i}": "0.5" for i in range(45)} | {f"C{a}_{b}": f"{{R{a} ^ R{b}: 0.9, else: 0.1}}" for a, b in pairs}
    found = model(network([f"R{a}, R{b} -> C{a}_{b}" for a, b in pairs], cpts)).marginals("C1_0")
    assert found["C9_8"]["true"] == pytest.approx(0.3)
    assert found["R0"]["true"] == pytest.approx(0.25 / 0.3)
    assert found["C9_0"]["true"] == pytest.approx(0.1 + 0.8 * 0.5 * 0.25 / 0.3)


def test_the_best_row_of_observed_variables_is_certain_however_the_sum_is_sliced(bayes):
    result = bayes("mpe", "-", "--over", "X63", "-e", "X63", "--top", "3", "--memory", "10kB", stdin=grid(8))
    assert result.rows == [["X63", "P"], ["true", "1"]]


@pytest.mark.parametrize("strength", ["0.9", "0"])
def test_a_tiny_number_in_one_table_leaves_a_noisy_node_as_it_is(model, either_kernel, strength):
    loaded = model(network(["A -> B"], {"A": "0.3", "B": f"{{noisy_or: {{A: {strength}}}}}", "C": "1e-320"}))
    assert loaded.query("P(B)") == pytest.approx(0.3 * float(strength))
    assert loaded.query("P(A | ~B, likelihood(A: true=1e-295, false=1))") == pytest.approx(
        0.3 * (1 - float(strength)) * 1e-295 / 0.7, rel=1e-12, abs=0
    )
