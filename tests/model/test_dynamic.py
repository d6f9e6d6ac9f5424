"""Dynamic networks, held to the same networks written out by hand, and to closed forms."""

import random
import re
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise, product
from math import sqrt

import numpy as np
import pytest

import bayescli

CHAIN = """
    variables: [Rain, Umbrella]
    arcs:
      - Rain[t-1] -> Rain -> Umbrella
    initial:
      Rain: {start}
    cpts:
      Rain:
        Rain[t-1]: {stay}
        ~Rain[t-1]: {begin}
      Umbrella: {{Rain: 0.9, ~Rain: 0.2}}
"""
UMBRELLA = CHAIN.format(start=0.5, stay=0.7, begin=0.3)


def random_template(seed, most=3):
    """Each variable's states, whether it is static, its parents with their lags, and its two tables."""
    draw, template = random.Random(seed), {}
    names = [*["S"][: seed % 2], *"ABC"[: draw.randint(1, most)]]
    sizes = {name: draw.choice([2, 2, 3]) for name in names}

    def table(name, parents):
        rows = {}
        for case in product(*(range(sizes[parent]) for parent, _ in parents)):
            weights = [draw.choice([0, 1, 2, 5]) for _ in range(sizes[name])]
            weights[draw.randrange(sizes[name])] += 1
            rows[case] = [Fraction(weight, sum(weights)) for weight in weights]
        return rows

    for place, name in enumerate(names):
        now = [(other, 0) for other in names[:place] if draw.random() < 0.5]
        earlier = [(other, lag) for other in names if other != "S" for lag in (1, 2)]
        past = [] if name == "S" else draw.sample(earlier, draw.randint(name == "A", 2))
        template[name] = sizes[name], now, table(name, now), now + past, table(name, now + past)
    return template


def cpt(labels, rows, keyed):
    texts = {case: list(map(str, row)) for case, row in rows.items()}
    if labels and keyed:
        return {
            ", ".join(f"{label}=s{s}" for label, s in zip(labels, case, strict=True)): row
            for case, row in texts.items()
        }
    return {"given": labels, "table": list(texts.values())} if labels else texts[()]


def as_mapping(template):
    mapping = {"variables": {}, "arcs": [], "initial": {}, "cpts": {}}
    for name, (size, now, first, parents, later) in template.items():
        mapping["variables"][name] = {"states": [f"s{s}" for s in range(size)], "static": name == "S"}
        labels = [f"{parent}[t-{lag}]" if lag else parent for parent, lag in parents]
        mapping["arcs"] += [f"{label} -> {name}" for label in labels]
        mapping["cpts"][name] = cpt(labels, later, keyed=size == 2)
        if parents != now:
            mapping["initial"][name] = cpt(labels[: len(now)], first, keyed=size == 3)
    return mapping


def by_hand(template, steps):
    """The same network with a variable such as `A_3` for each step."""
    mapping = {"variables": {}, "arcs": [], "cpts": {}}
    for step, (name, (size, now, first, parents, later)) in product(range(steps), template.items()):
        if name != "S" or not step:
            parents, rows = (now, first) if any(lag > step for _, lag in parents) else (parents, later)
            child, *labels = ["S" if each == "S" else f"{each}_{step - lag}" for each, lag in [(name, 0), *parents]]
            mapping["variables"][child] = [f"s{s}" for s in range(size)]
            mapping["arcs"] += [[label, child] for label in labels]
            mapping["cpts"][child] = cpt(labels, rows, keyed=False)
    return mapping


def plainly(text):
    return re.sub(r"\[(\d+)\]", r"_\1", text)


@pytest.mark.parametrize("seed", range(25))
def test_unrolling_gives_the_network_written_by_hand(seed, model):
    template = random_template(seed)
    dynamic = bayescli.from_dict(as_mapping(template), exact=True)
    expected = bayescli.from_dict(by_hand(template, 5), exact=True)
    evidence = f"do(A[1]=s0), likelihood(A[4]: {', '.join(f's{s}={s + 1}' for s in range(template['A'][0]))})"
    rewritten = model(dynamic.convert(), exact=True)
    assert dynamic.diff(rewritten) == []
    for same in (dynamic, rewritten, model(dynamic.unroll(5).convert(), exact=True)):
        found = {plainly(name): belief for name, belief in same.marginals(evidence).items()}
        assert found == expected.marginals(plainly(evidence))


@pytest.mark.parametrize("seed", range(12))
def test_a_leap_gives_what_every_step_would(seed):
    template = random_template(seed)
    dynamic, expected = bayescli.from_dict(as_mapping(template)), bayescli.from_dict(by_hand(template, 422))
    query = f"P(A[1], A[210], {list(template)[-1]}[421])"
    assert dynamic.query(query) == pytest.approx(expected.query(plainly(query)), rel=1e-10)


@pytest.mark.parametrize("seed", range(30))
def test_the_long_run_is_where_far_steps_settle(seed):
    dynamic = bayescli.from_dict(as_mapping(random_template(seed, most=2)))
    far = [float(dynamic.query(f"P(A[{10**4 + phase}]=s0)")) for phase in range(6)]
    if max(far) - min(far) > 1e-9:
        with pytest.raises(bayescli.InputError, match="no long run"):
            dynamic.query("P(A[inf]=s0)")
    else:
        assert float(dynamic.query("P(A[inf]=s0)")) == pytest.approx(far[0], abs=1e-10)


def test_long_runs_and_far_steps_in_closed_form(model):
    assert model(CHAIN.format(start=1, stay=0.9, begin=0.4), exact=True).query("P(Rain[inf])") == Fraction(4, 5)
    assert model(CHAIN.format(start=1, stay="1 - 1e-30", begin=3e-30)).query("P(Rain[inf])") == pytest.approx(0.75)
    assert model(CHAIN.format(start=0.5, stay=0, begin=1)).query("P(Rain[inf])") == 0.5
    with pytest.raises(bayescli.InputError, match="cycle of 2 steps"):
        model(CHAIN.format(start=1, stay=0, begin=1)).query("P(Rain[inf])")
    dying = model(CHAIN.format(start=1, stay=0.1, begin=0))
    assert dying.query("P(Rain[100000])") / Decimal("1e-100000") == pytest.approx(1)
    assert dying.query("P(Umbrella[100000] | Rain[100000])") == pytest.approx(0.9)


def test_a_chain_that_cannot_leap_is_unrolled():
    counts = [f"n{count}" for count in range(80)]
    rows = {f"N[t-1]={now}": {now: "1 - 1e-6", later: "1e-6"} for now, later in pairwise(counts)}
    mapping = {"variables": {"N": counts}, "arcs": ["N[t-1] -> N"], "initial": {"N": "n0"}}
    counter = bayescli.from_dict(mapping | {"cpts": {"N": rows | {"else": counts[-1]}}})
    assert counter.query("P(N[300]=n1)") == pytest.approx(300 * 1e-6 * (1 - 1e-6) ** 299)
    assert counter.query("P(N[1000000]=n1)") == pytest.approx((1 - 1e-6) ** 999_999)
    with pytest.raises(bayescli.LimitError):  # the chance is about e^-10000, and the states are too many for that
        counter.query("P(N[10000000000]=n1)")


def test_a_linear_gaussian_chain_leaps_too(model):
    text = """
        variables: {X: {type: continuous}}
        arcs: ['X[t-1], X[t-2] -> X']
        initial: {X: {mean: 7, sd: 1}}
        cpts: {X: {mean: '1 + 0.5 * X[t-1] + 0.3 * X[t - 2]', sd: 2}}
    """
    variance = 4 * (1 - 0.3) / ((1 + 0.3) * ((1 - 0.3) ** 2 - 0.5**2))  # of an AR(2) process
    for step in ("inf", "100000"):
        assert model(text).query(f"E(X[{step}])") == pytest.approx(5)
        assert model(text).query(f"SD(X[{step}])") == pytest.approx(sqrt(variance))
    with pytest.raises(bayescli.InputError, match="no long run"):
        model(text.replace("0.3", "0.5")).query("E(X[inf])")


@pytest.mark.parametrize("line", ["draw pump.yaml --steps 100000", "sensitivity pump.yaml P(Noisy[99999])"])
def test_too_many_steps_to_unroll_are_refused(bayes, line):
    result = bayes(*line.split())
    assert (result.status, "limit of 100,000 variables" in result.err) == (4, True)


def test_a_leap_sums_out_the_causes_within_a_step():
    causes = [f"C{index}" for index in range(30)]
    mapping = {"variables": ["Broken", *causes], "arcs": [f"Broken[t-1], {', '.join(causes)} -> Broken"]}
    cpts = dict.fromkeys(causes, 0.01) | {"Broken": {"noisy_or": dict.fromkeys(causes, 0.5) | {"Broken[t-1]": 0.9}}}
    fails = 1 - 0.995**30
    model = bayescli.from_dict(mapping | {"initial": {"Broken": 0}, "cpts": cpts})
    assert model.query("P(Broken[inf])") == pytest.approx(fails / (fails + 0.1 * (1 - fails)))


def test_a_variable_with_one_state_is_no_obstacle_to_a_leap(model):
    text = """
        variables: {Only: [one], Coin: , X: }
        arcs: ['Only[t-1], Coin, X[t-1] -> X']
        initial: {X: 1}
        cpts: {Only: [1], Coin: 0.5, X: {'Coin, X[t-1]': 1, else: 0.2}}
    """
    assert model(text, exact=True).query("P(X[inf])") == Fraction(1, 3)


def test_a_leap_sums_out_a_continuous_cause(model):
    text = """
        variables: {Load: {type: continuous}, Up: }
        arcs: ['Load, Up[t-1] -> Up']
        initial: {Up: 1}
        cpts: {Load: {mean: 0, sd: 1}, Up: {'Up[t-1], Load < 0': 1, else: 0.5}}
    """
    assert model(text).query("P(Up[inf])") == pytest.approx(2 / 3)


def test_ranges_are_each_of_their_steps(model):
    umbrella = model(UMBRELLA, exact=True)
    assert umbrella.query("P(Rain[2] | Umbrella[1..2])") == Fraction(621, 703)
    assert umbrella.query('P("Rain"[0..2]=false)') == Fraction(1, 2) * Fraction(7, 10) ** 2
    assert list(umbrella.marginals(over="Rain[1..2]")) == ["Rain[1]", "Rain[2]"]


def test_a_parameter_governs_every_step(model):
    text = CHAIN.format(start=1, stay="p", begin=0) + "    parameters: {p: 0.5}\n"
    assert model(model(text).unroll(4).convert(), parameters={"p": 0.1}).query("P(Rain[3])") == pytest.approx(1e-3)


def test_a_variable_may_be_called_like_the_past(model):
    named = model("""
        variables: ['Rain[t-1]', Rain]
        arcs: ['Rain[t-1] -> Rain']
        cpts: {'Rain[t-1]': 0.2, Rain: {'"Rain[t-1]"': 1, else: 0.5}}
    """)
    assert (named.info()["kind"], named.query("P(Rain)")) == ("network", pytest.approx(0.6))


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("    initial:\n      Rain: 0.5\n", "", "missing-initial"),
        ("Rain: 0.5", "Rain: 0.5\n      Umbrella: 0.5", "initial"),
        ("Rain: 0.5", "Rain: {'Rain[t-1]': 0.5, else: 0}", "not-a-parent"),
        ("-> Umbrella", "-> Umbrella -> Rain[t-1]", "arc"),
        ("[Rain, Umbrella]", "{Rain: {static: true}, Umbrella: }", "static"),
        ("[Rain, Umbrella]", "{Rain: , Umbrella: {static: true}}", "static"),
        ("~Rain[t-1]", "~Rain[t-2]", "unknown-variable"),
    ],
)
def test_faults_in_a_file(model, old, new, code):
    with pytest.raises(bayescli.InvalidNetworkError) as caught:
        model(UMBRELLA.replace(old, new))
    assert caught.value.diagnostics[0].code == code


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("query pump.yaml P(Noisy)", "needs a step"),
        ("query pump.yaml P(Noisy_2)", "as in `Wear[2]`"),
        ("query pump.yaml P(Water[1])", "is static"),
        ("query pump.yaml P(Noisy[3]) --steps 3", "--steps 4"),
        ("query pump.yaml P(~Noisy[1..2])", "none of them"),
        ("query home.yaml P(B) --steps 3", "not dynamic"),
        ("marginals pump.yaml --over Wear[inf]", "long run"),
        *((f"{command} pump.yaml", "--steps") for command in ("joint", "mpe", "marginals", "build", "sample")),
        ("diff --arcs pump.yaml pump.yaml", "--steps"),
        ("convert pump.yaml --to bif", "--steps"),
        ("predict pump.yaml - --target Wear", "--steps"),
    ],
)
def test_refusals(bayes, line, words):
    result = bayes(*line.split())
    assert (result.status, result.out, words in result.err) == (2, "", True)


@pytest.mark.parametrize(
    "line",
    [
        "joint NET -e Noisy[2]",
        "mpe NET -e Noisy[1..2]",
        "sensitivity NET P(Noisy[2])",
        "advise NET --target Wear[2]",
        "independent NET Wear[0] Wear[2] --given Wear[1],Water",
        "blanket NET Wear[1]",  # and the next, which has its child
    ],
)
def test_a_command_reaches_the_last_step_named(bayes, folder, line):
    assert bayes("convert", "pump.yaml", "three.yaml", "--steps", 3).status == 0
    expected = bayes(*line.replace("NET", "three.yaml").split())
    assert expected.out
    assert bayes(*line.replace("NET", "pump.yaml").split()).out == expected.out
    assert bayes(*line.replace("NET", "pump.yaml").split(), "--steps", 3).out == expected.out


@pytest.mark.parametrize(("steps", "count"), [(4, 4000), (40, 99)])
@pytest.mark.parametrize("seed", range(4))
def test_series_follow_the_network(seed, steps, count):
    dynamic = bayescli.from_dict(as_mapping(random_template(seed)))
    tables = [dynamic.sample(count, steps=steps, seed=each).to_pydict() for each in range(1 if count > 99 else 8)]
    assert tables[0]["series"] == [str(number + 1) for number in range(count) for _ in range(steps)]
    drawn = np.array([table["A"] for table in tables]).reshape(-1, steps)
    for (first, second), chance in dynamic.query(f"P(A[{steps - 3}], A[{steps - 1}])").items():
        share = np.mean((drawn[:, -3] == first) & (drawn[:, -1] == second))
        assert abs(share - chance) <= 4.5 * sqrt(chance * abs(1 - chance) / len(drawn)) + 1e-9


def test_one_long_series_with_continuous_variables(model):
    text = """
        variables: {X: {type: continuous}, High: }
        arcs: ['X[t-1] -> X -> High']
        initial: {X: {mean: 0, sd: 1}}
        cpts: {X: {mean: '0.6 * X[t-1]', sd: 0.8}, High: {logistic: 1 + X}}
    """
    series = model(text).sample(steps=40_000, evidence="X[1]=3", seed=1).to_pydict()
    x = np.array(series["X"])
    assert x[1] == 3
    assert (x.std(), np.corrcoef(x[1:], x[:-1])[0, 1]) == pytest.approx((1, 0.6), abs=0.02)
    assert series["High"].count("true") / len(x) == pytest.approx(model(text).query("P(High[0])"), abs=0.015)


def test_explain_predicts_and_updates(model):
    text = str(model(UMBRELLA).explain("P(Rain[5] | Umbrella[1..5])"))
    assert (text.count("predict, by"), text.count("update, by")) == (5, 5)


def test_time_runs_from_left_to_right(model):
    assert re.search(r"Rain\[0\] *│─+▶│ Rain\[1\]", str(model(UMBRELLA).draw()))
    assert "rankdir=LR" in str(model(UMBRELLA).draw(to="dot"))


def test_diff_tells_the_first_step_from_the_rest(model):
    changes = model(UMBRELLA).diff(model(CHAIN.format(start=0.4, stay=0.6, begin=0.3)))
    listed = [(change.kind, change.item) for change in changes if change.kind != "marginal"]
    assert listed == [("row", "P(Rain | Rain[t-1])"), ("initial", "P(Rain)")]


def test_a_plate_from_genie(model):
    text = """<smile version="1.0" id="n"><nodes>
        <cpt id="K"><state id="a"/><state id="b"/><probabilities>0.25 0.75</probabilities></cpt>
        <cpt id="X" dynamic="plate"><state id="yes"/><state id="no"/><parents>K</parents>
        <probabilities>1 0 0.5 0.5</probabilities></cpt></nodes>
        <dynamic numslices="3"><cpt id="X" order="2"><parents>X</parents>
        <probabilities>0.1 0.9 0.2 0.8 0.3 0.7 0.4 0.6</probabilities></cpt></dynamic></smile>"""
    assert model(text, "xdsl").query("P(X[1])") == pytest.approx(0.25 + 0.75 * 0.5)
    assert model(text, "xdsl").query("P(X[2])") == pytest.approx(0.25 * 0.1 + 0.75 * 0.35)
    with pytest.raises(bayescli.BayesError, match="terminal"):
        model(text.replace('id="K"', 'id="K" dynamic="terminal"'), "xdsl")


@pytest.mark.parametrize("start", [0, 1])
def test_evidence_that_holds_every_other_step_has_no_long_run(tmp_path, start):
    (path := tmp_path / "chain.yaml").write_text(CHAIN.format(start=start, stay=0, begin=1))
    with pytest.raises(bayescli.InputError, match="cycle of 2 steps"):
        bayescli.load(path).query("P(Umbrella[inf] | Rain[inf])")
    with pytest.raises(bayescli.ImpossibleEvidenceError):
        bayescli.load(path).query("P(Umbrella[inf] | Rain[inf], Rain[0], Rain[1])")


def test_there_is_nothing_to_decide_at_any_step(tmp_path):
    (path := tmp_path / "chain.yaml").write_text(CHAIN.format(start=1, stay=0.7, begin=0.3))
    with pytest.raises(bayescli.InputError, match="no-decisions"):
        bayescli.load(path).decide()
