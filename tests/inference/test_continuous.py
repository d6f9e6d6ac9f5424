import subprocess
import sys
from math import atan, erfc, exp, log, pi, sqrt
from random import Random

import numpy as np
import pytest
from oracles.mixtures import GRID, STEPS, RandomHybrid

from bayescli.errors import ImpossibleEvidenceError, LimitError


def close(expected, digits=10):
    return pytest.approx(expected, rel=10**-digits, abs=0)


def tail(z):
    return erfc(z / sqrt(2)) / 2


def density(x, mean=0, sd=1):
    return exp(-(((x - mean) / sd) ** 2) / 2) / sd / sqrt(2 * pi)


def network(arcs="", **cpts):
    """A variable is continuous if its CPT has a mean, and otherwise Boolean."""
    lines = [f"  {name}: {'{type: continuous}' * ('mean' in str(cpt).lower())}" for name, cpt in cpts.items()]
    lines += ["arcs:", *(f"  - {arc}" for arc in arcs.split(";") if arc), "cpts:"]
    return "\n".join(["variables:", *lines, *(f"  {name}: {cpt}" for name, cpt in cpts.items())])


def normal(mean, sd=1):
    return f"{{mean: {mean}, sd: {sd}}}"


def switched(by, true, false):
    return f"{{{by}: {true}, else: {false}}}"


@pytest.mark.parametrize("seed", range(60))
def test_answers_equal_enumeration_of_the_mixture(model, seed):
    random = Random(seed)
    hybrid = RandomHybrid(random)
    loaded = model(hybrid.text())
    roles = {name: random.choice("ppda--") for name in hybrid.names if name != hybrid.pivot}
    points, actions = ({x: random.randint(-20, 20) / 10 for x in roles if roles[x] == role} for role in "pd")
    findings = [hybrid.event() for _ in range(random.randint(0, 2))]
    evidence = [text for text, _ in findings] + [f"{x}={value}" for x, value in points.items()]
    evidence = ", ".join(evidence + [f"do({x}={value})" for x, value in actions.items()])
    worlds = [
        (world, weight * np.all([holds(world) for _, holds in findings], axis=0), *moments)
        for world, weight, *moments in hybrid.worlds(points, actions)
    ]
    whole = sum(weight.sum() for _, weight, _, _ in worlds)
    if not whole:
        with pytest.raises(ImpossibleEvidenceError):
            loaded.marginals(evidence)
        return
    for text, holds in (hybrid.event(2) for _ in range(3)):
        expected = sum(weight @ holds(world) for world, weight, _, _ in worlds) / whole
        assert float(loaded.query(f"P({text})", evidence)) == close(expected)
    for name, found in loaded.marginals(evidence).items():
        if name in hybrid.discrete:
            assert found["true"] == close(sum(weight.sum() for world, weight, _, _ in worlds if world[name]) / whole)
            continue
        x = hybrid.names.index(name)
        mean = sum(weight @ means[x] for _, weight, means, _ in worlds) / whole
        variance = sum(weight @ ((means[x] - mean) ** 2 + own[x]) for _, weight, means, own in worlds) / whole
        assert found == pytest.approx({"mean": mean, "sd": sqrt(variance)}, rel=1e-10, abs=1e-12)
        assert loaded.query(f"SD({name})", evidence) == close(sqrt(variance))


@pytest.mark.parametrize(("seed", "count", "most"), [(0, 40, 3), (1, 40, 6), (2, 60, 2), (3, 36, 35)])
def test_large_groups_equal_the_dense_formulas(model, seed, count, most):
    random = Random(seed)
    weights = np.zeros((count, count))
    for child in range(count):
        for parent in random.sample(range(child), min(child, most)):
            weights[child, parent] = random.choice([-0.3, -0.1, 0.2, 0.4])
    cpts = {
        f"X{x}": normal(" + ".join(["1", *(f"{w} * X{p}" for p, w in enumerate(row) if w)]))
        for x, row in enumerate(weights)
    }
    arcs = ";".join(f"X{parent} -> X{child}" for child, parent in np.argwhere(weights))
    seen = [*random.sample(range(count - 1), 5), count - 1]
    effects = np.linalg.inv(np.eye(count) - weights)
    mean, covariance = effects.sum(1), effects @ effects.T
    gain = covariance[:, seen] @ np.linalg.inv(covariance[np.ix_(seen, seen)])
    mean, covariance = mean + gain @ (2 - mean[seen]), covariance - gain @ covariance[seen]
    found = model(network(arcs, **cpts)).marginals(", ".join(f"X{x}=2" for x in seen))
    for x in set(range(count)) - set(seen):
        assert found[f"X{x}"] == pytest.approx({"mean": mean[x], "sd": sqrt(covariance[x, x])}, rel=1e-9)


def test_a_random_walk_pinned_at_its_end_is_a_bridge(model):
    count = 2000
    cpts = {f"X{i}": normal(f"X{i - 1}" if i > 1 else 0) for i in range(1, count + 1)}
    found = model(network(" -> ".join(cpts), **cpts)).marginals(f"X{count}={count}")
    for i in (1, 700, count - 1):
        assert found[f"X{i}"] == close({"mean": i, "sd": sqrt(i * (count - i) / count)})


@pytest.mark.parametrize("factor", [0.5, 2])
def test_a_long_chain_without_noise_keeps_its_start(model, factor):
    cpts = {"X0": normal(3)} | {f"X{i}": normal(f"1 + {factor} * X{i - 1}", 0) for i in range(1, 400)}
    cpts |= {"A": normal("X399"), "B": normal("A + X399"), "C": normal("A + B + X399")}
    found = model(network(" -> ".join(list(cpts)[:400]) + ";X399 -> A, B, C; A -> B, C; B -> C", **cpts)).marginals()
    assert found["X0"] == close({"mean": 3, "sd": 1})
    assert found["X399"]["sd"] == close(factor**399)


def test_a_sum_of_many_parents(model):
    cpts = {f"X{i}": normal(1) for i in range(999)}
    loaded = model(network(", ".join(cpts) + " -> Sum", **cpts, Sum=normal(" + ".join(cpts))))
    assert loaded.query("SD(Sum)") == close(sqrt(1000))
    assert loaded.marginals("Sum=1999")["X7"] == close({"mean": 2, "sd": sqrt(1 - 1 / 1000)})


def test_hundreds_of_measurements_of_one_class(model):
    cpts = {f"X{i}": switched("C", normal(0, 0.01), normal(1, 0.01)) for i in range(600)}
    loaded = model(network("C -> " + ", ".join(cpts), C=0.3, **cpts))
    evidence = ", ".join(f"X{i}={i % 2}" for i in range(598))
    assert loaded.query("P(C)", evidence) == close(0.3)
    assert loaded.query("P(C | X598=0.5001)", evidence) == close(1 / (1 + 7 / 3 * exp(1)))
    assert loaded.marginals(evidence)["X599"] == close({"mean": 0.7, "sd": sqrt(0.21 + 1e-4)})


def test_marginals_do_not_multiply_cases_that_no_variable_needs(model):
    cpts = {f"D{i}": 0.5 for i in range(40)} | {
        f"Y{i}": switched(f"D{i}", normal("X"), normal("X + 2")) for i in range(40)
    }
    loaded = model(network(";".join(f"X, D{i} -> Y{i}" for i in range(40)), X=normal(0), **cpts))
    assert loaded.marginals()["Y31"] == close({"mean": 1, "sd": sqrt(3)})
    with pytest.raises(LimitError, match="samples="):
        loaded.query("E(X)", ", ".join(f"Y{i}=1" for i in range(40)))


def test_rows_keyed_by_a_gate_over_many_parents(model):
    cpts = {f"D{i}": 0.01 for i in range(50)}
    loaded = model(network(", ".join(cpts) + " -> X", **cpts, X=switched(" v ".join(cpts), normal(2), normal(0))))
    none = 0.99**50
    assert loaded.query("E(X)") == close(2 * (1 - none))
    assert loaded.query("P(D3 | X=2)") == close(0.01 / (1 - none + none * exp(-2)))


@pytest.mark.parametrize("sd", [1e-4, 1e-7, 1e-9])
def test_tiny_variances(model, sd):
    loaded = model(network("X -> Y; X, Y -> Gap", X=normal(1e6, 1000), Y=normal("X", sd), Gap=normal("Y - X", sd)))
    assert loaded.marginals()["Gap"] == close({"mean": 0, "sd": sqrt(2) * sd})
    assert loaded.query("SD(X | Y=5)") == close(sd)
    assert loaded.query(f"P(Gap > {sd})") == close(tail(1 / sqrt(2)))


@pytest.mark.parametrize("sd", [1e-20, 1e-140])
def test_a_spread_that_doubles_cannot_resolve_is_refused(model, sd):
    loaded = model(network("X -> Y; X, Y -> Gap", X=normal(1e6, 1000), Y=normal("X", sd), Gap=normal("Y - X", sd)))
    for question in ("E(Gap)", "SD(X | Y=5)", f"P(Gap > {sd})"):
        with pytest.raises(LimitError, match="nine digits"):
            loaded.query(question)


@pytest.mark.parametrize(("factor", "count"), [(2, 600), (0.5, 1200)])
def test_a_spread_beyond_the_range_of_doubles_is_refused(model, factor, count):
    cpts = {"X0": normal(0)} | {f"X{i}": normal(f"{factor} * X{i - 1}", 0) for i in range(1, count)}
    loaded = model(network(" -> ".join(cpts), **cpts))
    for ask in (loaded.marginals, lambda: loaded.query(f"SD(X{count - 1})")):
        with pytest.raises(LimitError, match="nine digits"):
            ask()


def test_far_out_evidence(model):
    loaded = model(network("C -> X -> Y", C=0.5, X=switched("C", normal(0), normal(1e-9)), Y=normal("X")))
    assert loaded.query("P(C | Y=2e9)") == close(1 / (1 + exp(1)))
    with pytest.raises(LimitError, match="too many standard deviations"):
        loaded.query("P(C | X > 1e9)")
    assert loaded.query("P(C=*, true | Y=2e9)")["true"] == close(1 / (1 + exp(1)))


def test_far_out_findings_that_pull_both_ways(bayes, folder):
    row = switched("C", normal(0), normal(0, 2))
    text = network("C -> X, Y", C=0.25, X=row, Y=switched("~C", normal(0), normal(0, 2)))
    (folder / "far.yaml").write_text(text)
    assert bayes("query", "far.yaml", "P(C | X=1e5, Y=1e5)", "P(~C | X=1e5)", "2 * P(~C | X=1e5)").out == "0.25\n1\n2\n"
    assert bayes("query", "far.yaml", "P(C | X=1e3) < 1e-9", "P(~C | X=1e30)").out == "true\n1\n"
    assert bayes("query", "far.yaml", "P(C | X=1e5)").out.endswith("e-1628604308\n")  # 2/3 exp(-3.75e9)
    assert bayes("query", "far.yaml", "2 * P(C | X=1e5)").status == 4
    assert bayes("mpe", "far.yaml", "-e", "X=1e5, Y=1e5", "--top", 2).rows[1:] == [["false", "0.75"], ["true", "0.25"]]
    assert bayes("query", "far.yaml", "P(C | X=1e30, Y=1e30)").status == 4
    assert bayes("query", "far.yaml", "P(C | X=1e6, likelihood(C: true=1, false=0))").out == "1\n"


def test_far_tails_and_narrow_intervals(model):
    loaded = model(network(X=normal(0)))
    for z in (0.5, 5, 30):
        assert loaded.query(f"P(X > {z})") == close(tail(z), 12)
        assert loaded.query(f"E(X | X < -{z})") == close(-density(z) / tail(z), 12)
    # From the asymptotic series of Mills's ratio.
    assert float(loaded.query("P(X > 1000)").ln()) == close(-500000 - log(1000 * sqrt(2 * pi)) - 1e-6, 15)
    assert loaded.query("SD(X | X > 1000)") == close(sqrt(1e-6 - 6e-12 + 50e-18))
    for z in (4000, 1e8):
        assert loaded.query(f"P(X < {z})") == 1
        with pytest.raises(LimitError, match="below 1e-20000"):
            loaded.query(f"P(X > {z})")
    with pytest.raises(LimitError, match="too many standard deviations"):
        loaded.query("SD(X | X > 1e8)")
    assert loaded.query("1 - P(X < 9)") == close(tail(9))
    assert loaded.query("P(1 < X < 1 + 1e-20)") == close(density(1) * 1e-20)
    assert loaded.query("SD(X | 1 < X < 1 + 1e-20)") == close(1e-20 / sqrt(12))
    assert loaded.query("E(X | -1 < X < 1)") == loaded.query("P(1 <= X <= 1)") == 0


@pytest.mark.parametrize("slope", [1e7, 1e15, 1e100])
def test_a_steep_logistic_is_a_threshold(model, slope):
    loaded = model(network("X -> L", X=normal(0), L=f"{{logistic: {slope} * (X - 1.3)}}"))
    assert loaded.query("P(L)") == close(tail(1.3))
    assert loaded.query("E(X | ~L)") == close(-density(1.3) / tail(-1.3))


def test_a_far_logistic_is_an_exponential(model):
    loaded = model(network("X -> L", X=normal(0), L="{logistic: 3 * X - 2000}"))
    assert float(loaded.query("P(L)").ln()) == close(-2000 + 4.5, 14)
    assert loaded.marginals("L")["X"] == close({"mean": 3, "sd": 1})
    assert float(loaded.query("P(L | X=0)").ln()) == close(-2000, 14)


def test_many_logistic_children_of_one_variable(model):
    cpts = {f"Q{i}": f"{{logistic: 1.5 * X - {i / 20 - 2}}}" for i in range(80)}
    found = model(network("X -> " + ", ".join(cpts), X=normal(0), **cpts))
    found = found.marginals(", ".join("~" * (i % 3 == 0) + f"Q{i}" for i in range(60)))
    grid = np.linspace(-8, 8, 4001)
    right = [1 / (1 + np.exp(i / 20 - 2 - 1.5 * grid)) for i in range(80)]
    weight = np.exp(-(grid**2) / 2) * np.prod([right[i] if i % 3 else 1 - right[i] for i in range(60)], axis=0)
    assert found["X"]["mean"] == close(weight @ grid / weight.sum())
    assert found["Q70"]["true"] == close(weight @ right[70] / weight.sum())


def test_independent_quantities_are_each_integrated(model):
    loaded = model(network("X, Y -> Sum", X=normal(0), Y=normal(0), Sum=normal("X + Y")))
    assert loaded.query("P(X > 1 v Y > 2)") == close(1 - tail(-1) * tail(-2))
    half = {"mean": 2 * sqrt(2 / pi), "sd": sqrt(1 + 2 * (1 - 2 / pi))}
    assert loaded.marginals("X > 0, Y > 0")["Sum"] == close(half)


@pytest.mark.parametrize("noise", [100, 1, 0.01, 1e-9])
def test_two_dependent_ranges_equal_sheppards_formula(model, noise):
    loaded = model(network("X -> Y; X, Y -> Gap", X=normal(0), Y=normal("X", noise), Gap=normal("Y - X", 0)))
    apart = atan(noise) / (2 * pi)
    assert loaded.query("P(X > 0, Y < 0)") == close(apart)
    assert loaded.query("P(Y > 0 v X > 0)") == close(0.5 + apart)
    # Stein's lemma: the mean over a region is the density along its edge.
    assert loaded.query("E(Gap | X > 0, Y < 0)") == close(-noise / sqrt(8 * pi * (1 + noise**-2)) / apart)


@pytest.mark.parametrize("seed", range(6))
def test_two_dependent_quantities_equal_a_sum_over_a_grid(model, seed):
    random = Random(seed)
    slope, steep, low = random.choice([-1, 0.5]), random.choice([-3, 1]), random.randint(-3, 4)
    cpts = {"X": normal(1), "Y": normal(f"{slope} * X", 2), "Z": normal("X - Y"), "A": "{logistic: X}"}
    loaded = model(network("X -> Y, A, Z; Y -> Z, B", **cpts, B=f"{{logistic: {steep} * Y - 1}}"))
    near = abs(GRID) < 25
    x, y = GRID[near, None], GRID[None, near]
    prior = np.outer(STEPS[near], STEPS[near]) * np.exp(-((x - 1) ** 2) / 2 - (y - slope * x) ** 2 / 8)
    on_x = [("~A", 1 / (1 + np.exp(x))), (f"X > {low}", x > low)][seed % 2]
    on_y = [("B", 1 / (1 + np.exp(1 - steep * y))), (f"{low} < Y < {low + 1}", abs(y - low - 0.5) < 0.5)][seed // 2 % 2]
    weight, evidence = prior * on_x[1] * on_y[1], f"{on_x[0]}, {on_y[0]}"
    mean = np.sum(weight * (x - y)) / weight.sum()
    assert loaded.query(f"P({evidence})") == close(weight.sum() / prior.sum())
    assert loaded.query("E(Z)", evidence) == close(mean)
    assert loaded.query("SD(Z)", evidence) == close(sqrt(1 + np.sum(weight * (x - y - mean) ** 2) / weight.sum()))


def test_what_cannot_be_integrated_is_refused(bayes):
    result = bayes("query", "harvest.yaml", "P(Sells | Rain > 200, Crop < 40)")
    assert result.status == 4
    assert all(word in result.err for word in ("`Sells`", "`Rain`", "`Crop`", "--samples"))
    close_pair = network("X -> Y", X=normal(0), Y=normal("X", 1e-100))
    assert bayes("query", "-", "P(X > 1, Y < 1)", stdin=close_pair).status == 4


def test_evidence_on_variables_without_noise(model):
    loaded = model(network("X -> Y -> Z", X=normal(0), Y=normal("X / 3 + 0.1", 0), Z=normal("Y + 0.2", 0)))
    assert loaded.marginals("Z=1.3")["X"] == {"mean": 3, "sd": 0}
    assert loaded.query("P(Z > 0.3 | X=0)") == loaded.query("P(X < 3 | Z=1.3)") == 0
    assert loaded.query("P(Z >= 0.3 | X=0)") == 1
    assert loaded.query("E(Y | X=1, Z=0.633333333333)") == close(0.1 + 1 / 3)
    assert loaded.query("P(X > 0, Z < 1.3)") == close(0.5 - tail(3))
    for evidence in ("X=3, Z=1.4", "X=1, X=2", "X=1, X > 2", "X > 3, Z < 1.3", "do(X=1), X=2"):
        with pytest.raises(ImpossibleEvidenceError, match="cannot hold"):
            loaded.query("E(Y)", evidence)


def test_a_point_mass_outweighs_a_density(model):
    zero, spread = normal(0, 0), normal(5, 3)
    cpts = {"A": 0.3, "B": switched("A", 0.2, 1), "X": switched("A", spread, zero), "Y": switched("B", spread, zero)}
    loaded = model(network("A -> B, X; B -> Y", **cpts))
    assert loaded.query("P(A | X=0)") == 0
    assert loaded.query("P(A | X=0.001)") == 1
    assert loaded.query("P(X <= 0) - P(X < 0)") == close(0.7)
    # No case has both point masses, so those with one compete.
    assert loaded.query("P(A | X=0, Y=0)") == close(0.24 / 0.94)
    assert loaded.query("P(A | X=0, Y=0, A, B)") == 1
    assert loaded.query("P(A=*, B | X=0, Y=0)") == close({"true": 0, "false": 0.7 / 0.94})


def test_a_time_beside_a_point_mass_is_not_taken_for_it(model):
    loaded = model(network("A -> T", A=0.3, T=switched("A", normal(1700000000, 0), normal(1700000000, 60))))
    assert [loaded.query(f"P(A | T=1700000000{part})") for part in ("", ".01", ".001")] == [1, 0, 0]


def test_measurements_printed_to_twelve_digits_agree(model):
    random = Random(0)
    cpts = {f"X{i}": normal(0) for i in range(40)}
    loaded = model(network(", ".join(cpts) + " -> Mean", **cpts, Mean=normal(f"({' + '.join(cpts)}) / 7", 0)))
    for _ in range(50):
        values = {name: random.gauss(0, 1) for name in cpts}
        values["Mean"] = sum(values.values()) / 7
        evidence = ", ".join(f"{name}={value:.12g}" for name, value in values.items())
        assert loaded.query("E(X0)", evidence) == close(values["X0"])


def test_the_case_with_the_most_point_masses_wins(model):
    zero, spread = normal(0, 0), normal(0)
    cpts = {"C": 0.5} | {f"D{i}": switched("C", int(i < 3), int(i >= 3)) for i in range(7)}
    cpts |= {f"X{i}": switched(f"D{i}", zero, spread) for i in range(7)}
    loaded = model(network(";".join(f"C -> D{i} -> X{i}" for i in range(7)), **cpts))
    assert loaded.query("P(C)", ", ".join(f"X{i}=0" for i in range(7))) == 0
    assert loaded.query("P(C)", ", ".join(f"X{i}=0" for i in range(6))) == close(0.5)


def test_many_point_masses_that_the_evidence_rules_out_are_refused(model):
    cpts = {"C": 0.5, "Copy": switched("C", 1, 0)} | {f"X{i}": switched("C", normal(0, 0), normal(0)) for i in range(9)}
    loaded = model(network("C -> " + ", ".join(list(cpts)[1:]), **cpts))
    assert loaded.query("P(C)", ", ".join(f"X{i}=0" for i in range(9))) == 1
    assert loaded.query("P(C | ~Copy)", ", ".join(f"X{i}=0" for i in range(7))) == 0
    with pytest.raises(LimitError, match="certain only in cases"):
        loaded.query("P(C | ~Copy)", ", ".join(f"X{i}=0" for i in range(9)))


def test_thresholds_as_causes_and_as_keys_of_a_continuous_child(model):
    alarm, size = "{noisy_or: {X > 1: 0.5, X > 2: 0.8}}", switched("X > 0", normal("X", 0), normal("-X", 0))
    loaded = model(network("X -> Alarm, Size", X=normal(0), Alarm=alarm, Size=size))
    assert loaded.query("P(Alarm)") == close(0.5 * (tail(1) - tail(2)) + 0.9 * tail(2))
    assert loaded.query("E(Size)") == close(sqrt(2 / pi))
    assert loaded.query("P(Size > 1)") == close(2 * tail(1))
    assert loaded.query("P(Alarm | Size=1.5)") == close(0.25)


def test_joint_and_mpe_take_continuous_evidence(bayes):
    crop = {"true": 0.2 * density(31, 25, sqrt(13)), "false": 0.8 * density(31, 40, 5)}
    expected = {(d, i): p * q / sum(crop.values()) for d, p in crop.items() for i, q in (("true", 0.6), ("false", 0.4))}
    options = ("harvest.yaml", "-e", "Crop=31", "--over", "Drought,Imports")

    def table(*arguments):
        return {(d, i): float(p) for d, i, p in bayes(*arguments).rows[1:]}

    assert table("joint", *options) == close(expected)
    assert table("joint", *options, "Drought v Imports") == close({k: p for k, p in expected.items() if "true" in k})
    assert list(table("mpe", *options, "--top", 4)) == sorted(expected, key=expected.get, reverse=True)
    assert table("mpe", *options, "--top", 4) == close(expected)
    assert table("joint", *options, "Price > 69")["true", "true"] == close(expected["true", "true"] / 2)


def test_what_needs_discrete_variables_says_so(bayes):
    for command in ("joint", "mpe"):
        result = bayes(command, "harvest.yaml")
        assert (result.status, "`Rain` is continuous" in result.err, "--over" in result.err) == (2, True, True)
    result = bayes("query", "harvest.yaml", "P(Drought | Crop=30)", "--exact")
    assert (result.status, "leave out --exact" in result.err) == (2, True)
    assert bayes("query", "harvest.yaml", "P(Drought | do(Crop=30))", "--exact").out == "1/5\n"


def test_a_small_query_does_not_import_numpy(folder):
    code = "import sys, bayescli; bayescli.load('harvest.yaml').marginals('Sells'); print('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "False\n"


def test_what_is_cut_off_from_the_question_is_not_integrated(bayes):
    evidence = "Rain > 200, Crop > 40, Drought"
    assert bayes("query", "harvest.yaml", f"P(Imports | {evidence})").out == "0.6\n"
    assert bayes("query", "harvest.yaml", f"P(Imports | {evidence}, 41 <= Crop <= 41)").status == 3


def test_children_all_along_a_chain(model):
    cpts = {f"X{i}": normal(f"X{i - 1}" if i > 1 else 0) for i in range(1, 301)}
    arcs = " -> ".join(cpts) + "".join(f";X{i} -> T{i}" for i in range(1, 301))
    cpts |= {f"T{i}": switched(f"X{i} > 2", 0.9, 0) for i in range(1, 301)}
    found = model(network(arcs, **cpts)).marginals("X300=0")
    assert found["T100"]["true"] == close(0.9 * tail(2 / sqrt(100 * 200 / 300)))
    assert found["T300"]["true"] == 0


def test_a_variable_is_not_taken_for_a_parameter_in_another_case(model, bayes):
    loaded = model("parameters: {k: 2}\n" + network("K -> X", K=normal("k"), X=normal("k * K")))
    assert [loaded.query("P(K > k)"), loaded.query("E(X)")] == [0.5, 4]
    assert bayes("query", "model.yaml", "P(X > K)").status == 2


@pytest.mark.parametrize(
    ("parent", "entry", "words"),
    [
        ("X", "{mean: X}", "either `sd` or `variance`"),
        ("X", "{mean: X, sigma: 1}", "has no `sigma`"),
        ("X", "{Mean: X, SD: 1}", "did you mean `mean`"),
        ("X", "{mean: X, sd: -1}", "cannot be negative"),
        ("X", "{mean: X, sd: 0,5}", "not a comma"),
        ("X", "{mean: X, sd: X}", "only `mean` and `logistic`"),
        ("X", "{mean: 2X, sd: 1}", "`2 * X`"),
        ("X", "{mean: Xx, sd: 1}", "did you mean `X`"),
        ("X", "{mean: X * X, sd: 1}", "not linear"),
        ("X", "{mean: 1 / X, sd: 1}", "not linear"),
        ("X", "{mean: A, sd: 1}", "key the rows by its states"),
        ("X", "{mean: , sd: 1}", "expected arithmetic"),
        ("X", "{logistic: X, leak: 0.1}", "`leak` cannot stand beside"),
        ("X", "{X > 0: 1, X < 0: 0}", "no row for `X=0`"),
        ("A", "{mean: 0, sd: 1}", "needs a row for each"),
        ("A", "{logistic: 2 * A}", "needs a row for each"),
        ("A", "{else: {mean: X, sd: 1}}", "add the arc `X -> Y`"),
    ],
)
def test_faults_are_named_once(bayes, parent, entry, words):
    text = network(f"{parent} -> Y", A=0.5, X=normal(0), Y=entry)
    result = bayes("validate", "-", stdin=text)
    assert (result.status, result.out.count("error["), words in result.out) == (1, 1, True)
