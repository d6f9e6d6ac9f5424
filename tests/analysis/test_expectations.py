"""Sensitivity of expectations and decisions, against finite differences and solving again."""

from fractions import Fraction
from random import Random

import pytest
from oracles.decision_tree import RandomDiagram

import bayescli

pytestmark = pytest.mark.filterwarnings("ignore::bayescli.BayesWarning")

STEP = Fraction(1, 10**25)

PARAMETERS = "parameters: {a: 0.3, b: 0.6, c: 0.25}\n"
MODELS = {
    "tables": """
variables: {A: , N: [0, 2, -5], F: }
arcs: [A -> N -> F, A -> F]
cpts:
  A: a
  N: {A: [b, (1 - b) / 4, (1 - b) * 3 / 4], ~A: [0.1, 0.2, 0.7]}
  F: {noisy_or: {A: c, N=2: 0.5}, leak: 0.1}
""",
    "joint": """
variables: {A: , N: [2, -5], F: }
joint:
  A, N=2, F: a * b
  A, N=-5, F: a * (1 - b)
  ~A, N=2, F: (1 - a) * c
  ~A, N=2, ~F: (1 - a) * (1 - c)
  else: 0
""",
    "continuous": """
variables: {A: , B: , N: {type: continuous}, F: }
arcs: ["A -> B -> N -> F", A -> N]
cpts:
  A: a
  B: {A: b, ~A: 0.1}
  N: {B: {mean: 3, sd: 1}, ~B ^ A: {mean: -4, sd: 2}, else: {mean: 0, sd: 1}}
  F: {N > 1: c, else: 0.5}
""",
}


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("query", ["E(N)", "E(3 * A - N + 7 | F)", "E(A * F)", "E(A + F)"])
def test_the_mean_of_a_quantity(model, kind, query):
    text = PARAMETERS + MODELS[kind]
    result = model(text).sensitivity(query)
    found = {entry.name: entry for entry in result.entries()}

    def at(name, value):
        return model(text, parameters={name: value}).query(query)

    assert result.answer == pytest.approx(model(text).query(query))
    for name in "abc":
        value, slope = found[name].value, found[name].derivative
        assert slope == pytest.approx((at(name, value + 1e-6) - at(name, value - 1e-6)) / 2e-6, rel=1e-5, abs=1e-7)
        assert found[name].elasticity == pytest.approx(slope * value / result.answer)
    if kind != "joint":
        assert found["P(A)"][2:5] == pytest.approx([found["a"].derivative, *sorted([at("a", 0), at("a", 1)])])


def test_a_rare_event_is_put_down_to_its_parameter_and_not_its_gate(model):
    text = """
        parameters: {wear: 1e-3}
        variables: [A, B, Out]
        arcs: ["A, B -> Out"]
        cpts: {A: wear, B: 2 * wear, Out: {A ^ B: 1, else: 0}}
    """
    for exact in (False, True):
        entries = model(text, exact=exact).sensitivity("P(Out)").entries()
        assert [entry.name for entry in entries] == ["wear", "P(A)", "P(B)", "P(Out | else)", "P(Out | A, B)"]
        assert [entry.elasticity for entry in entries[:3]] == pytest.approx([2, 1, 1])


def curves(diagram, name, weigh):
    """The MEU as a function of the entry with this name, by rolling back the decision tree."""
    head, _, key = name[2:-1].partition(" | ")
    variable, _, state = head.partition("=s")
    known = dict(part.split("=s") for part in key.split(", ") if part and "=" in part)
    case = tuple(int(known.get(parent, 0)) for parent in diagram.parents[variable])
    rows = diagram.tables[variable] if state else diagram.utilities[variable]
    old = rows[case]

    def meu(value):
        """With the weight of the evidence, times which it is piecewise linear."""
        rows[case] = value = Fraction(value)
        if state:
            rest = 1 - old[int(state)]
            shares = [p / rest if rest else Fraction(1, len(old) - 1) for p in old]
            rows[case] = [value if s == int(state) else (1 - value) * share for s, share in enumerate(shares)]
        leaves = diagram.roll_back(weigh=weigh)
        found = diagram.expected(leaves), sum(weight for _, weight in leaves)
        rows[case] = old
        return found

    return meu, old[int(state)] if state else Fraction(old)


@pytest.mark.parametrize("seed", range(16))
def test_slopes_flips_and_ranges_are_those_of_the_decision_tree(seed):
    random = Random(seed)
    diagram = RandomDiagram(random)
    for rows in diagram.utilities.values():  # ties would make one-sided derivatives
        rows.update({case: Fraction(random.randint(-9999, 9999), 100) for case in rows})
    seen = [name for name in diagram.chance if not diagram.is_influenced(name, {})][: seed % 2]
    text = "".join(f"likelihood({x}: {', '.join(f's{s}={s + 1}' for s in range(diagram.sizes[x]))})" for x in seen)
    result = bayescli.from_dict(diagram.mapping()).sensitivity("MEU()", text)
    for entry in random.sample(result.entries(), min(4, len(result.names))):
        meu, value = curves(diagram, entry.name, lambda world: world[seen[0]] + 1 if seen else 1)
        step = -STEP if value == 1 else STEP
        (now, weight), (on, weight_on) = meu(value), meu(value + step)
        slope = (on * weight_on - now * weight) / step

        def regret(x, meu=meu, value=value, slope=slope, start=now * weight):
            best, weight = meu(x)
            return best * weight - start - slope * (Fraction(x) - value)

        is_utility = entry.name[0] == "U"
        if entry.derivative != pytest.approx(float((on - now) / step), abs=1e-9):  # only at a tie, which is a flip
            assert any(flip and flip.value == pytest.approx(float(value), abs=1e-9) for flip in entry[-2:])
            continue
        ends = (-1e7, 1e7) if is_utility else (1e-9, 1 - 1e-9)
        for flip, end, side in zip(entry[-2:], ends, (-1e-6, 1e-6), strict=True):
            if flip is None:
                assert regret(end) == 0
            elif flip.value != pytest.approx(float(value), abs=1e-6):
                assert regret(flip.value - side) == 0 < regret(flip.value + side)
        if not is_utility:
            low, high = 0.0, 1.0
            for _ in range(24):  # ternary search, since it has one valley
                left, right = (2 * low + high) / 3, (low + 2 * high) / 3
                low, high = (low, right) if meu(left)[0] <= meu(right)[0] else (left, high)
            assert [entry.low, entry.high] == pytest.approx([meu(low)[0], max(meu(0)[0], meu(1)[0])], abs=0.03)


def test_the_price_at_which_a_forecast_stops_paying(bayes):
    stall = bayescli.load("stall.yaml")
    price = next(entry for entry in stall.sensitivity("MEU()").entries() if entry.name == "price")
    assert (price.derivative, price.flips_below) == (pytest.approx(-1), None)
    assert price.flips_above.value == pytest.approx(15 + stall.query("EU(Ask) - EU(~Ask)"))
    assert price.flips_above.choice[:3] == ("Ask", "", "false")
    rows = bayes("sensitivity", "stall.yaml", "MEU()").rows
    assert rows[0] == ["entry", "value", "derivative", "low", "high", "flips_below", "flips_above", "elasticity"]
    assert next(row for row in rows if row[0] == "P(Rain)")[3:5] == ["0", "325"]  # no stall; and outdoors, unasked
    assert (
        "price rises above 48.8: Ask=false"
        in bayes("sensitivity", "stall.yaml", "MEU()", "--top=30", "--format=text").out
    )


def test_a_flip_along_a_curve(model):
    """Two failures cost a million, and a cure costs 9, so the cure pays once wear² is over 9e-6."""
    text = """
        parameters: {wear: 1e-4, cost: 3, fee: cost^2}
        variables: {A: , B: , Cure: {type: decision}, Loss: {type: utility}}
        arcs: ["A, B, Cure -> Loss"]
        cpts: {A: wear, B: wear}
        utilities: {Loss: {Cure: -fee, ~Cure ^ A ^ B: -1e6, else: 0}}
    """
    found = {entry.name: entry for entry in model(text).sensitivity("MEU()").entries()}
    assert found["wear"].flips_above.value == pytest.approx(3e-3, rel=1e-9)
    assert (found["fee"].derivative, found["fee"].flips_below.value) == (0, pytest.approx(0.01))


def test_a_utility_that_is_compared_has_no_derivative(folder):
    with pytest.warns(bayescli.BayesWarning, match="price|policy"):
        result = bayescli.load("stall.yaml").sensitivity("P(Profit + Fee < 0)")
    assert not any(name == "price" or name.startswith("U(") for name in result.names)


@pytest.mark.parametrize(("suffix", "start"), [("svg", b"<?xml"), ("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_the_tornado_is_drawn(bayes, folder, suffix, start):
    assert bayes("sensitivity", "stall.yaml", "E(Profit)", "-o", f"t.{suffix}").status == 0
    assert (folder / f"t.{suffix}").read_bytes().startswith(start)


def bet(parameters, cpts, win, fee):
    """Playing costs the fee, and wins 1 where an event holds."""
    names = ", ".join(cpts)
    return {
        "parameters": parameters,
        "variables": {**dict.fromkeys(cpts), "Play": {"type": "decision"}, "Gain": {"type": "utility"}},
        "arcs": [f"{names}, Play -> Gain"],
        "cpts": cpts,
        "utilities": {"Gain": {"~Play": 0, f"Play ^ ({win})": f"1 - {fee}", "else": f"-{fee}"}},
    }


@pytest.mark.parametrize("start", [0.001, 0.07, 0.31, 0.83, 0.999])
@pytest.mark.parametrize("half_width", [1e-2, 1e-4, 1e-6])
@pytest.mark.parametrize("others", [1, 2, 7])
def test_a_narrow_flip_is_found(start, half_width, others):
    """The chance that only the first of some parts fails is p (1 - p)^others, which peaks at 1 / (others + 1)."""
    peak = Fraction(1, others + 1)

    def chance(p):
        return p * (1 - p) ** others

    edge = peak + Fraction(str(half_width)) * (1 if start > peak else -1)
    cpts = {f"A{n}": "p" for n in range(others + 1)}
    diagram = bayescli.from_dict(bet({"p": start}, cpts, " ^ ~".join(cpts), chance(edge)))
    (entry,) = (entry for entry in diagram.sensitivity("MEU()").entries() if entry.name == "p")
    flip, none = entry[-2:] if start > peak else entry[:-3:-1]
    assert (flip.value, none) == (pytest.approx(float(edge), abs=half_width / 10), None)


def test_a_flip_next_to_certainty_is_found():
    diagram = bayescli.from_dict(bet({"p": 0.999}, {"A": "p"}, "A", "0.9999999"))
    (entry,) = (entry for entry in diagram.sensitivity("MEU()").entries() if entry.name == "p")
    assert entry.flips_above.value == pytest.approx(0.9999999, abs=1e-12)


def test_a_parameter_of_a_normal_that_no_decision_turns_on():
    mapping = bet({"p": 0.3}, {"A": "p"}, "A", 0.5)
    mapping["variables"]["X"], mapping["cpts"]["X"] = {"type": "continuous"}, {"mean": "p", "sd": 1}
    (entry,) = (entry for entry in bayescli.from_dict(mapping).sensitivity("MEU()").entries() if entry.name == "p")
    assert entry.flips_above.value == pytest.approx(0.5)


def test_a_flip_in_a_situation_that_ceases_to_arise_at_the_edge():
    """A is seen before playing. Given A, B wins with the chance p, so playing stops paying below p = 0.02."""
    mapping = bet({"p": 0.9}, {"A": "p", "B": "p"}, "~A v B", 0.02)
    mapping["arcs"].append("A -> Play")
    (entry,) = (entry for entry in bayescli.from_dict(mapping).sensitivity("MEU()").entries() if entry.name == "p")
    assert entry.flips_below.value == pytest.approx(0.02)


def test_a_flip_at_a_price_of_nothing():
    """A working machine is no better for a repair, so that pays only at a price below 0."""
    stages = range(12)
    mapping = {"parameters": {"price": 30}, "variables": {}, "arcs": [], "cpts": {"S0": 0.1}, "utilities": {}}
    for n in stages:
        mapping["variables"] |= {f"S{n}": None, f"D{n}": {"type": "decision"}, f"U{n}": {"type": "utility"}}
        mapping["arcs"] += [f"S{n} -> D{n}", f"S{n}, D{n} -> U{n}"]
        mapping["utilities"][f"U{n}"] = {f"D{n}": "-price", f"~D{n}, S{n}": -100, "else": 0}
    for n in stages[:-1]:
        mapping["arcs"].append(f"S{n}, D{n} -> S{n + 1}")
        mapping["cpts"][f"S{n + 1}"] = {f"D{n}": 0.05, f"~D{n}, S{n}": 0.9, "else": 0.05}
    (entry,) = bayescli.from_dict(mapping).sensitivity("MEU()", top=1).entries()
    assert (entry.name, entry.flips_below.value) == ("price", pytest.approx(0, abs=1e-9))


def test_too_tall_a_chart_is_refused():
    names = [f"A{n}" for n in range(400)]
    result = bayescli.from_dict({"variables": names, "cpts": dict.fromkeys(names, 0.5)}).sensitivity(
        f"E({'+'.join(names)})"
    )
    with pytest.raises(bayescli.LimitError, match="fewer entries"):
        result.render("svg", top=400)
