"""Sensitivity against differences of exact fractions, and advice against enumeration."""

import json
from copy import copy
from decimal import Decimal
from fractions import Fraction
from math import log2, prod
from random import Random

import numpy as np
import pytest
from oracles.enumeration import RandomNetwork
from oracles.mixtures import GRID, STEPS

STEP = Fraction(1, 10**30)


class Asked:
    """Random evidence; for an odd seed, with an intervention and an uncertain report too."""

    def __init__(self, network, seed):
        self.network, self.given, random = network, network.evidence(), network.random
        self.text, self.actions, self.reports = self.given.text, {}, {}
        if seed % 2:
            acted, reported = (random.randrange(len(network.sizes)) for _ in range(2))
            self.actions[acted] = random.randrange(network.sizes[acted])
            self.reports[reported] = [random.randint(0, 5) for _ in range(network.sizes[reported])]
            weights = ", ".join(f"s{state}={weight}" for state, weight in enumerate(self.reports[reported]))
            self.text += f", do(V{acted}=s{self.actions[acted]}), likelihood(V{reported}: {weights})"

    def worlds(self):
        """The weight of each one that is possible."""
        cut = copy(self.network)
        cut.tables = list(cut.tables)
        for variable, state in self.actions.items():
            cut.tables[variable] = dict.fromkeys(cut.tables[variable], tuple(s == state for s in range(4)))
        weights = {
            world: p * prod(weights[world[variable]] for variable, weights in self.reports.items())
            for world, p in cut.joint().items()
            if self.given.holds(world)
        }
        return {world: Fraction(weight) for world, weight in weights.items() if weight}


def table(result):
    assert result.status == 0, result.err
    return {name: [float(cell) if cell else None for cell in cells[:4]] for name, *cells in result.rows[1:]}


def moved(row, state, value):
    rest = 1 - row[state]
    shares = [p / rest if rest else Fraction(1, len(row) - 1) for p in row]
    return [value if other == state else (1 - value) * share for other, share in enumerate(shares)]


def expected(answer, value):
    """`answer` is a function of the entry. An end may make the evidence impossible, so it is only approached."""
    step = STEP if value < 1 else -STEP
    return [value, (answer(value + step) - answer(value)) / step, *sorted([answer(STEP), answer(1 - STEP)])]


def close(numbers):
    return pytest.approx([float(number) for number in numbers], rel=1e-9, abs=1e-13)


@pytest.mark.parametrize("seed", range(100))
def test_every_entry_agrees_with_finite_differences(bayes, seed):
    network = RandomNetwork(Random(seed), most=3 + (seed % 6 == 0))
    target, given = network.event(), Asked(network, seed)
    result = bayes("sensitivity", "-", f"P({target.text} | {given.text})", stdin=network.text())
    if not given.worlds():
        assert result.status == 3
        return
    found = table(result)
    swings = [abs(slope * p * (1 - p)) for p, slope, _, _ in found.values()]
    assert swings == close(sorted(swings, reverse=True))
    for variable, rows in enumerate(network.tables):
        for case, row in rows.items() if network.sizes[variable] > 1 else ():
            key = ", ".join(f"V{p}=s{s}" for p, s in zip(network.parents[variable], case, strict=True))
            for state, value in enumerate(row):

                def answer(entry, rows=rows, case=case, row=row, state=state):
                    rows[case] = moved(row, state, entry)
                    worlds = given.worlds().items()
                    rows[case] = row
                    return sum(p for world, p in worlds if target.holds(world)) / sum(p for _, p in worlds)

                assert found.pop(f"P(V{variable}=s{state}{' | ' * bool(key)}{key})") == close(expected(answer, value))
    assert not found


WIDE = ", ".join(f"R{n}" for n in range(12))
COMPACT = f"""
parameters: {{a: 0.3, gate: 1, rest: 0.05, flu: 0.8, both: 0.4, leak_rate: 0, mild: 0.2, row: 0.6}}
variables: {{A: , B: , {WIDE.replace(",", ": ,")}: , G: , F: [no, yes], Pain: [none, some, much], K: }}
arcs: ["{WIDE}, A -> G", "A, B, G -> F", "F, B -> Pain", "A, B -> K"]
cpts:
  A: a
  B: 0.6
  {WIDE.replace(", ", ": 0.1" + chr(10) + "  ")}: 0.1
  G: {{{WIDE.replace(",", " or")} or A: gate, else: rest}}
  F: {{noisy_or: {{A: flu, B ^ G: both, ~A: 0.1}}, leak: leak_rate}}
  Pain:
    noisy_max: {{F: [(1 - mild) / 4, mild, (1 - mild) * 3 / 4], B: [0.5, 0.5, 0]}}
    leak: [0.9, 0.1, 0]
  K: {{A ^ B: 0.2, else: row}}
"""
ENTRIES = {
    "a": "P(A)",
    "gate": f"P(G | {WIDE.replace(',', ' v')} v A)",
    "rest": "P(G | else)",
    "flu": "P(F | only A)",
    "both": "P(F | only B, G)",
    "leak_rate": "P(F | leak)",
    "mild": "P(Pain=some | only F)",
    "row": "P(K | else)",
}


@pytest.mark.parametrize("query", ["P(A | Pain=some, K)", "P(B v ~G | ~F)", "P(Pain=none | do(~F), K)", "P(F | do(G))"])
def test_gates_noisy_nodes_and_parameters(bayes, model, query):
    """Each parameter here is one entry, so setting it shows what that entry does."""
    found = table(bayes("sensitivity", "-", query, stdin=COMPACT))
    for name, entry in ENTRIES.items():
        value = Fraction(str(found[name][0]))
        wanted = expected(lambda x, name=name: model(COMPACT, parameters={name: x}, exact=True).query(query), value)
        assert found[entry] == close(wanted)
        assert found[name][:2] == close(wanted[:2])
        assert found[name][2:] == [None, None]


def test_parameters_follow_each_other_and_settings(bayes):
    text = """
        parameters: {both: wear^2, wear: 1e-12, idle: 7}
        variables: [A, B]
        cpts: {A: 1 - wear, B: both}
    """
    found = table(bayes("sensitivity", "-", "P(~A, B)", stdin=text))
    assert [found[name][1] for name in ("wear", "both", "idle")] == pytest.approx([3e-24, 1e-12, 0], rel=1e-9, abs=0)
    found = table(bayes("sensitivity", "-", "P(~A, B)", "--set", "both=0.5", stdin=text))
    assert found["wear"][1] == pytest.approx(0.5)


def test_a_parameter_with_no_effect_has_exactly_none(bayes):
    text = """
        parameters: {p: 0.3, q: 0.7, flat: 0, root: 0.25}
        variables: [A, B, C, D]
        arcs: [A -> B]
        cpts: {A: p, B: {A: q, ~A: 0.11}, C: 0.37 + flat^2, D: root^0.5}
    """
    found = table(bayes("sensitivity", "-", "P(C, D | B)", stdin=text))
    assert [found[name][1] for name in ("p", "q", "flat", "root")] == [0, 0, 0, 0.37]
    assert "infinite" in bayes("sensitivity", "-", "P(D)", "--set", "root=0", stdin=text).err


def test_a_joint_table_is_one_row(bayes):
    text = """
        parameters: {p: 0.2}
        variables: [Bird, Flier]
        joint: {"Bird, Flier": p, "Bird, ~Flier": 0.05, "~Bird, Flier": 0.02, "~Bird, ~Flier": 0.93 - p}
    """
    found = table(bayes("sensitivity", "-", "P(Flier | Bird)", stdin=text))
    assert found["P(Bird, Flier)"] == close(expected(lambda x: x / (x + (1 - x) / 16), Fraction(1, 5)))
    assert found["P(~Bird, Flier)"] == close([0.02, 0, 0.8, 0.8])
    assert found["p"][1] == pytest.approx(0.05 / 0.25**2)


def test_evidence_below_the_range_of_a_double(bayes):
    names = [f"S{n}" for n in range(120)]
    rows = ", ".join(f"{name}: {{C: 1e-6, ~C: 1e-3}}" for name in names)
    text = f"variables: [C, T, {', '.join(names)}]\narcs: ['C -> T, {', '.join(names)}']\n"
    text += f"cpts: {{C: 0.5, T: {{C: 1, ~C: 0}}, {rows}}}"
    found = {row[0]: row for row in bayes("sensitivity", "-", "P(C)", "-e", ",".join(names), stdin=text).rows}
    assert found["P(C)"] == ["P(C)", "0.5", "4e-360", "0", "1", "2"]
    assert found["P(S7 | C)"][2:] == ["1e-354", "0", "1e-354", "1"]
    bits = bayes("advise", "-", "--target", "C", "-e", ",".join(names), stdin=text).rows[1][1]
    assert float(Decimal(bits).scaleb(360)) == pytest.approx(360 * log2(10) + log2(2.718281828459045))


def test_the_chart_and_json(bayes, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    lines = bayes("sensitivity", "home.yaml", "P(~B)", "-e", "~D", "--format", "text").out.splitlines()
    assert lines[0] == "P(~B | ~D) = 0.683314"
    assert lines[3].split()[:5] == ["P(B)", "0.3", "-1.03", "0", "1"]
    assert "█┃█" in lines[3]
    assert max(map(len, lines)) <= 60
    result = json.loads(bayes("sensitivity", "home.yaml", "P(B)", "--top", "1", "--format", "json").out)
    assert result["rows"] == [["P(B)", 0.3, 1, 0, 1, 1]]


@pytest.mark.parametrize("query", ["P(B=*)", "P(B) / P(D)", "P(B) < 1", "P(Q)"])
def test_only_a_single_probability_is_taken(bayes, query):
    result = bayes("sensitivity", "home.yaml", query)
    assert (result.status, result.out) == (2, "")


@pytest.mark.parametrize("seed", range(100))
def test_advice_agrees_with_enumeration(bayes, seed):
    network = RandomNetwork(Random(seed), most=5)
    target, given = network.random.randrange(len(network.sizes)), Asked(network, seed)
    everything = ",".join(f"V{variable}" for variable in range(len(network.sizes)))
    result = bayes(
        "advise", "-", "--target", f"V{target}", "--over", everything, "-e", given.text, stdin=network.text()
    )
    worlds = given.worlds()
    if not worlds:
        assert result.status == 3
        return

    def entropy(*variables):
        sums = {}
        for world, p in worlds.items():
            case = tuple(world[variable] for variable in variables)
            sums[case] = sums.get(case, 0) + p / sum(worlds.values())
        return -sum(p * log2(p) for p in sums.values())

    found = {name: bits for name, (bits,) in table(result).items()}
    others = [variable for variable in range(len(network.sizes)) if variable != target]
    assert found == pytest.approx(
        {f"V{v}": entropy(target) + entropy(v) - entropy(target, v) for v in others}, abs=1e-11
    )
    assert list(found.values()) == close(sorted(found.values(), reverse=True))


def test_a_weak_link_keeps_its_digits_and_no_link_is_zero(bayes):
    text = "variables: [A, B, C]\narcs: [A -> B]\ncpts: {A: 0.5, B: {A: 0.5 + 1e-7, ~A: 0.5 - 1e-7}, C: 0.3}"
    found = table(bayes("advise", "-", "--target", "A", stdin=text))
    assert found == {"B": [pytest.approx(2e-14 * log2(2.718281828459045), rel=1e-7, abs=0)], "C": [0]}


def test_advice_under_continuous_evidence(bayes):
    """The measurement is as likely under either state, so the test is a channel that errs one time in ten."""
    text = """
        variables: {A: , T: , X: {type: continuous}, Y: {type: continuous}}
        arcs: ["A -> T, X"]
        cpts: {A: 0.5, T: {A: 0.9, ~A: 0.1}, X: {A: {mean: 1, sd: 1}, ~A: {mean: 3, sd: 1}}, Y: {mean: 0, sd: 1}}
    """
    result = bayes("advise", "-", "--target", "A", "-e", "X=2", stdin=text)
    assert table(result) == {"T": close([1 + 0.9 * log2(0.9) + 0.1 * log2(0.1)]), "Y": [0]}
    assert list(table(bayes("advise", "-", "--target", "A", "--top", "1", stdin=text))) == ["T"]
    assert "Not ranked" in bayes("advise", "-", "--target", "A", "-e", "X > 1", stdin=text).err
    assert "already certain" in bayes("advise", "-", "--target", "A", "-e", "A", stdin=text).err


@pytest.mark.parametrize(("mean", "sd", "offset"), [(1, 1, 0), (0, 0.25, 0), (3, 2, 1e12), (12, 0.5, -7)])
def test_advice_ranks_a_measurement(bayes, mean, sd, offset):
    """X is seen through Y, whose noise makes its variance greater by 1."""
    text = f"""
        variables: {{A: , X: {{type: continuous}}, Y: {{type: continuous}}}}
        arcs: [A -> X -> Y]
        cpts:
          A: 0.3
          X: {{A: {{mean: {offset + mean}, sd: {sd}}}, ~A: {{mean: {offset}, sd: 1}}}}
          Y: {{mean: X, sd: 1}}
    """
    found = table(bayes("advise", "-", "--target", "A", stdin=text))
    for name, more in (("X", 0), ("Y", 1)):
        parts = [
            np.exp(-((GRID - m) ** 2) / (2 * v)) / np.sqrt(2 * np.pi * v) + 1e-300
            for m, v in ((mean, sd**2 + more), (0, 1 + more))
        ]
        whole = 0.3 * parts[0] + 0.7 * parts[1]
        bits = sum(p * STEPS @ (part * np.log2(part / whole)) for p, part in zip((0.3, 0.7), parts, strict=True))
        assert found[name] == close([bits])


def test_a_value_that_is_certain_in_one_case_tells_it_from_the_rest(bayes):
    text = """
        variables: {A: [a, b, c], X: {type: continuous}}
        arcs: [A -> X]
        cpts: {A: [0.5, 0.25, 0.25], X: {A=a: {mean: 0, sd: 0}, else: {mean: 0, sd: 1}}}
    """
    assert table(bayes("advise", "-", "--target", "A", stdin=text)) == {"X": close([1])}
    result = bayes("sensitivity", "-", "P(A=a | X=0)", stdin=text)
    assert result.status == 2 and "jump" in result.err


HYBRID = """
parameters: {a: 0.3, b: 0, row: 0.6, cause: 0.7, high: 0.8, both: 0.2, noise: 10 * both, limit: 1, shift: 1}
variables: {A: , B: , C: , D: , X: {type: continuous}, Y: {type: continuous}, N: , T: , L: }
arcs: [A -> C, "B, C -> X", X -> Y, "X, A -> N", X -> T, X -> L]
cpts:
  A: a
  B: b
  C: {A: row, ~A: 0.1}
  D: both
  X: {B: {mean: 3, sd: 1}, ~B ^ C: {mean: 1, sd: 2}, else: {mean: 0, sd: 1}}
  Y: {mean: X, sd: noise}
  N: {noisy_or: {X > 2: cause, A: 0.5}, leak: 0.1}
  T: {X > limit: high, else: 0.1}
  L: {logistic: X - shift}
"""


@pytest.mark.parametrize(
    "query", ["P(A | Y=2, N, T)", "P(X > 0 v C | L, ~T)", "P(C | X=2.5, N)", "P(N | do(X=3), A v T)", "P(B, D | Y=1)"]
)
def test_entries_among_continuous_variables(bayes, model, query):
    found = table(bayes("sensitivity", "-", query, stdin=HYBRID))
    names = {"a": "P(A)", "b": "P(B)", "row": "P(C | A)", "cause": "P(N | only X > 2)", "high": "P(T | X > 1)"}
    for name, entry in names.items():
        value, slope, low, high = found[entry]
        start, end, now, on = (model(HYBRID, parameters={name: x}).query(query) for x in (0, 1, value, value + 1e-7))
        assert [low, high] == close(sorted([start, end]))
        assert slope == pytest.approx((on - now) / 1e-7, rel=1e-4, abs=1e-7)
        assert found[name][1] == pytest.approx(slope, abs=1e-13)


def test_parameters_that_move_more_than_entries_are_left_out(bayes):
    result = bayes("sensitivity", "-", "P(A | Y=2, T, L)", stdin=HYBRID)
    assert result.err.endswith("not ranked: both, noise, limit, shift.\n")
    assert table(result).keys().isdisjoint(["both", "noise", "limit", "shift"])
    assert table(bayes("sensitivity", "-", "P(D)", stdin=HYBRID))["both"][1] == 1


@pytest.mark.parametrize("seed", range(10))
def test_advice_about_a_target_of_many_states(model, seed):
    """A -> T -> X -> Y <- B, with Y observed, and C apart. Some states of T are impossible."""
    random = np.random.default_rng(seed)
    a, b = np.array([0.3, 0.7]), np.array([0.5, 0.2, 0.3])
    t, x, y = (random.dirichlet(np.ones(size), rows) for rows, size in ((2, 6), (7, 3), (9, 2)))
    t = np.insert(t, seed % 7, 0, axis=1)
    sizes = {"A": 2, "T": 7, "X": 3, "B": 3, "Y": 2, "C": 2}
    cpts = {"A": a.tolist(), "B": b.tolist(), "C": [0.5, 0.5]}
    cpts |= {"T": {f"A=s{n}": row for n, row in enumerate(t.tolist())}}
    cpts |= {"X": {f"T=s{n}": row for n, row in enumerate(x.tolist())}}
    cpts |= {"Y": {f"X=s{n // 3}, B=s{n % 3}": row for n, row in enumerate(y.tolist())}}
    variables = {name: [f"s{n}" for n in range(size)] for name, size in sizes.items()}
    text = json.dumps({"variables": variables, "arcs": ["A -> T -> X -> Y", "B -> Y"], "cpts": cpts})
    joint = np.einsum("a,at,tx,b,xb->atxb", a, t, x, b, y[:, 0].reshape(3, 3))

    def entropy(axes):
        p = np.einsum(f"atxb->{axes}", joint) / joint.sum()
        return -(p[p > 0] * np.log2(p[p > 0])).sum()

    wanted = {name.upper(): entropy("t") + entropy(name) - entropy(f"t{name}") for name in "axb"}
    assert model(text).advise("T", "Y=s0").bits == pytest.approx({**wanted, "C": 0}, abs=1e-12)


def test_people_are_shown_each_assumption_once(model):
    """The chance of A is typed as a number that happens to be `wear`, and is an assumption of its own."""
    text = """
        parameters: {wear: 0.1}
        variables: {A: , B: , C: [firm, soft]}
        cpts: {A: 0.1, B: wear, C: [0.7, 0.3]}
    """
    result = model(text).sensitivity("P(A, B, C=firm)")
    assert result.aliases == {"wear": "P(B)"}
    assert sorted(entry.name for entry in result.assumptions(10)) == ["P(A)", "P(C=firm)", "wear"]


@pytest.mark.parametrize("text", ["2×p", "1−p", "2·p", "p(1 - q)", "p (1 - q)", "half"])
def test_a_parameter_is_found_however_it_is_multiplied(bayes, text):
    network = f"""
        parameters: {{p: 0.2, q: 0.5, half: 0.5×p}}
        variables: {{A: , B: , X: {{type: continuous}}}}
        cpts: {{A: p, B: "{text}", X: {{mean: "{text}", sd: 1}}}}
    """
    slope = {"2×p": 2, "1−p": -1, "2·p": 2}.get(text, 0.5)
    assert table(bayes("sensitivity", "-", "P(B)", stdin=network))["p"][1] == pytest.approx(slope)
    assert "p" not in table(bayes("sensitivity", "-", "P(A, X > 0)", stdin=network))
