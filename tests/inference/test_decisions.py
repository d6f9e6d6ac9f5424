"""Influence diagrams, held to the decision tree and to published answers."""

import re
from fractions import Fraction
from itertools import permutations
from random import Random

import pytest
from oracles.decision_tree import RandomDiagram

import bayescli
from bayescli import ImpossibleEvidenceError, InputError, InvalidNetworkError, LimitError


def random_evidence(diagram, random):
    """Some decisions made, and a finding of any form: the text, the choices, each world's weight, and what it names."""
    made = {name: random.randrange(diagram.sizes[name]) for name in diagram.decisions if random.random() < 0.25}
    x, y = random.choice(diagram.chance), random.choice(diagram.chance)
    weights = ", ".join(f"s{state}={state + 1}" for state in range(diagram.sizes[x]))
    text, weigh, named = random.choice(
        [
            ("true", lambda world: 1, []),
            (f"{x}=s0", lambda world: world[x] == 0, [x]),
            (f"{x}=s0 v {y}=s0", lambda world: world[x] == 0 or world[y] == 0, [x, y]),
            (f"likelihood({x}: {weights})", lambda world: world[x] + 1, [x]),
        ]
    )
    return ", ".join([text, *(f"{name}=s{state}" for name, state in made.items())]), made, weigh, named


@pytest.mark.parametrize("seed", range(8))
def test_answers_and_policies_are_those_of_the_decision_tree(seed):
    random, exact = Random(seed), seed % 2 == 0

    def same(value):
        return value if exact else pytest.approx(float(value), rel=1e-10, abs=1e-12)

    for _ in range(30):
        diagram = RandomDiagram(random)
        model = bayescli.from_dict(diagram.mapping(), exact=exact)
        text, made, weigh, named = random_evidence(diagram, random)
        leaves = diagram.roll_back(made, weigh)
        if any(diagram.is_influenced(name, made) for name in named):
            with pytest.raises(InputError, match="still to be decided"):
                model.query("MEU()", text)
            continue
        if not leaves:
            with pytest.raises(ImpossibleEvidenceError):
                model.query("MEU()", text)
            continue
        best, whole = diagram.expected(leaves), sum(weight for _, weight in leaves)
        assert model.query(f"MEU({text})") == same(best)
        assert model.query(f"E({' + '.join(diagram.utilities)})", text) == same(best)
        for name in set(diagram.decisions) - set(made):
            chosen = diagram.roll_back({**made, name: 0}, weigh)
            assert model.query(f"EU({name}=s0 | {text})") == same(diagram.expected(chosen))
        for name in diagram.chance:
            if not diagram.is_influenced(name, made):
                informed = diagram.expected(diagram.roll_back(made, weigh, [name]))
                assert model.query(f"VPI({name} | {text})") == same(informed - best)
        for name in diagram.sizes:
            chance = Fraction(sum(weight for world, weight in leaves if world[name] == 0)) / whole
            assert model.query(f"P({name}=s0)", text) == same(chance)

        covered = dict.fromkeys(set(diagram.decisions) - set(made), 0)
        for row in model.decide(text).rows:
            given = {name: int(state) for name, state in re.findall(r"(\w+)=s(\d)", row.given)}
            here = [(world, weight) for world, weight in leaves if given.items() <= world.items()]
            assert {f"s{world[row.decision]}" for world, _ in here} == {row.choice}
            assert same(diagram.expected(here)) == row.EU
            covered[row.decision] += len(here)
        assert set(covered.values()) <= {len(leaves)}


def test_unordered_decisions_are_taken_only_where_every_order_is_as_good():
    random, taken, refused = Random(0), 0, 0
    for _ in range(250):
        diagram = RandomDiagram(random, ordered=False)
        try:
            value = bayescli.from_dict(diagram.mapping(), exact=True).query("MEU()")
        except InvalidNetworkError as error:
            assert error.diagnostics[0].code == "decision-order"
            refused += 1
            continue

        def above(name, diagram=diagram):
            return {ancestor for parent in diagram.parents[name] for ancestor in (parent, *above(parent))}

        orders = [
            o for o in permutations(diagram.decisions) if all(above(d).isdisjoint(o[i:]) for i, d in enumerate(o))
        ]
        taken += len(orders) > 1
        assert {diagram.expected(diagram.roll_back(order=order)) for order in orders} == {value}
    assert min(taken, refused) > 10


@pytest.mark.parametrize("form", ["yaml", "net", "xdsl", "xmlbif"])
def test_a_diagram_is_the_same_there_and_back(form, tmp_path, recwarn):
    random = Random(1)
    for _ in range(15):
        diagram = RandomDiagram(random)
        model = bayescli.from_dict(diagram.mapping())
        model.save(tmp_path / f"copy.{form}")
        copy = bayescli.load(tmp_path / f"copy.{form}")
        assert copy.query("MEU()") == pytest.approx(float(diagram.expected(diagram.roll_back())))
        assert model.diff(copy) == []


def test_each_step_of_a_derivation_is_a_true_query():
    from bayescli.render.derivation_text import step_records

    random = Random(2)
    for _ in range(20):
        diagram = RandomDiagram(random)
        model = bayescli.from_dict(diagram.mapping(), exact=True)
        known = [f"VPI({name})" for name in diagram.chance if not diagram.is_influenced(name, ())]
        for query in ["MEU()", f"EU({diagram.decisions[-1]}=s0)", *known[:1]]:
            derivation = model.explain(query).derivation
            assert derivation.answers[0][1] == model.query(query)
            for step in step_records(derivation):
                assert model.query(step.goal) == model.query(step.expression) == step.value


def maintenance(stages):
    variables, arcs, cpts, utilities = {}, [], {"Worn0": 0}, {}
    for t in range(stages):
        variables |= {f"Worn{t}": "", f"Fix{t}": {"type": "decision"}, f"Gain{t}": {"type": "utility"}}
        arcs += [f"Worn{t} -> Fix{t}", f"Worn{t}, Fix{t} -> Gain{t}"]
        utilities[f"Gain{t}"] = {f"Fix{t}": -4, f"~Fix{t}, Worn{t}": 2, "else": 10}
        if t:
            arcs.append(f"Worn{t - 1}, Fix{t - 1} -> Worn{t}")
            cpts[f"Worn{t}"] = {f"Fix{t - 1}": 0, f"~Fix{t - 1}, Worn{t - 1}": 1, "else": 0.3}
    return bayescli.from_dict({"variables": variables, "arcs": arcs, "cpts": cpts, "utilities": utilities})


def test_policies_do_not_grow_with_the_history():
    sound = worn = 0
    for _ in range(60):  # Bellman's recursion
        sound, worn = max(10 + 0.7 * sound + 0.3 * worn, sound - 4), max(2 + worn, sound - 4)
    plan = maintenance(60).decide()
    assert plan.value == pytest.approx(sound)
    assert len(plan.rows) == 119
    assert all(row.given.lstrip("~") == row.decision.replace("Fix", "Worn") for row in plan.rows)


def gamble(utility, chance=0.5, **more):
    variables = {"X": "", "D": {"type": "decision"}, "U": {"type": "utility"}}
    mapping = {"variables": variables, "arcs": ["X, D -> U"], "cpts": {"X": chance}, "utilities": {"U": utility}}
    return bayescli.from_dict(mapping | more)


def test_a_rare_large_loss_keeps_its_digits():
    model = gamble({"D, X": "-1e18", "D, ~X": 3, "else": 1}, "1e-18")
    assert model.query("MEU()") == pytest.approx(2, rel=1e-13)


def test_evidence_below_the_range_of_a_double():
    names = [f"Y{i}" for i in range(5)]
    variables = {**dict.fromkeys(["X", *names], ""), "D": {"type": "decision"}, "U": {"type": "utility"}}
    cpts = {"X": 0.5, **{name: {"X": "2e-90", "~X": "1e-90"} for name in names}}
    model = gamble(
        {"D, X": 33, "else": 0}, variables=variables, arcs=["X, D -> U", f"X -> {','.join(names)}"], cpts=cpts
    )
    assert model.decide(", ".join(names)).rows[0][2:4] == ("true", pytest.approx(32))


def test_rounding_breaks_no_tie():
    plan = gamble({"~D, X": 0.9, "~D, ~X": -0.1, "D": 0}, 0.1).decide()
    assert (plan.rows[0].choice, plan.rows[0].others) == ("true", {"false": 0})
    assert "ties" in plan.notes[0]


def test_a_utility_may_be_evidence_once_the_decisions_are_made():
    model = gamble({"D, X": -5, "D, ~X": 20, "else": 0})
    assert model.query("EU(D | U < 0)") == model.query("E(U | D, U < 0)") == -5


def test_a_policy_past_the_limit_is_refused():
    names = [f"X{i}" for i in range(20)]
    variables = {**dict.fromkeys(names, ""), "D": {"type": "decision"}, **{f"U{x}": {"type": "utility"} for x in names}}
    arcs = [arc for x in names for arc in (f"{x} -> D", f"{x}, D -> U{x}")]
    utilities = {f"U{x}": {f"{x}, D": 1, "else": 0} for x in names}
    model = bayescli.from_dict(
        {"variables": variables, "arcs": arcs, "cpts": dict.fromkeys(names, 0.5), "utilities": utilities}
    )
    with pytest.raises(LimitError, match="policy for `D`"):
        model.query("MEU()")


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("EU(X)", "options of decisions"),
        ("EU(D, ~D)", "decided in two ways"),
        ("VPI(X=true)", "variables, not events"),
        ("VPI(D)", "chosen and not observed"),
        ("MEU(D v X)", "chosen and not observed"),
        ("MEU(U > 0)", "depends on `D`"),
        ("MEU(do(U=1))", "cannot set"),
    ],
)
def test_questions_that_make_no_sense_are_refused(query, cause):
    with pytest.raises(InputError, match=cause):
        gamble({"D, X": 1, "else": 5}).query(query)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"arcs": ["X, D -> U", "U -> Y"]}, "no variable `Y`"),
        ({"arcs": ["D -> U -> X"], "utilities": {"U": {"else": 1}}}, "cannot be a parent of `X`"),
        ({"cpts": {"X": 0.5, "D": 0.5}}, "is a decision, so it has no table"),
        ({"cpts": {"X": 0.5, "U": {"else": 1}}, "utilities": {}}, "has no probabilities"),
        ({"utilities": {}}, "has no utilities"),
        ({"utilities": {"U": {"noisy_or": {"X": 0.5}}}}, "cannot be noisy"),
        ({"variables": {"X": "", "D": "decision", "U": {"type": "utility"}}}, "D: {type: decision}"),
        ({"utilities": {"U": {"D": [1, 2], "else": 1}}}, "takes one number"),
        ({"utilities": {"U": {"D": 1}}}, "no row for"),
        ({"variables": {"X": {"type": "continuous"}, "D": {"type": "decision"}, "U": {"type": "utility"}}}, "bears on"),
    ],
)
def test_faults_in_a_diagram_are_named(change, cause):
    with pytest.raises(InvalidNetworkError, match=cause):
        gamble({"D, X": 1, "else": 5}, **change)


def test_pictures_have_boxes_and_diamonds():
    model = gamble({"D, X": -5, "D, ~X": 20, "else": 0})
    assert 'n0(["<b>X</b>' in repr(model.draw(to="mermaid"))
    assert 'n2{"<b>U</b><br>mean 7.5"}' in repr(model.draw(to="mermaid"))
    assert "shape=diamond" in repr(model.draw(to="dot"))
    assert re.findall(r"(-?\d+)(?:<br>|\"})", repr(model.draw(to="mermaid", tables=True, beliefs=False)))[-4:] == [
        "-5",
        "0",
        "20",
        "0",
    ]


def test_diff_lists_utilities_and_the_move_in_the_meu():
    old, new = (gamble({"D, X": loss, "D, ~X": 20, "else": 0}) for loss in (-5, -30))
    changes = {change.item: (change.old, change.new) for change in old.diff(new)}
    assert changes == {"U(U | D, X)": ("-5", "-30"), "P(D)": (1, 0), "MEU()": (7.5, 0)}


def test_advice_ranks_by_the_value_of_information(bayes, folder):
    """Told of the rain, the baker expects 0.3 x 0 + 0.7 x 325, and no longer pays for the forecast."""
    result = bayes("advise", "stall.yaml")
    assert [row[0] for row in result.rows] == ["variable", "Rain", "Crowd"]
    assert float(result.rows[1][1]) == pytest.approx(227.5 - 186.3)
    assert "Forecast" in result.err


GENIE = """<smile version="1.0" id="n"><nodes>
<decision id="Buy"><state id="yes"/><state id="no"/></decision>
<utility id="Cost"><parents>Buy</parents><utilities>8 0</utilities></utility>
<utility id="Joy"><parents>Buy</parents><utilities>5 1</utilities></utility>
<mau id="Net"><parents>Cost Joy</parents><weights>-0.5 2</weights></mau>
<mau id="All"><parents>Net Joy</parents>{}</mau>
</nodes></smile>"""


def test_weighted_sums_of_utilities_from_genie(tmp_path):
    path = tmp_path / "buy.xdsl"
    path.write_text(GENIE.format("<weights>3 1</weights>"))
    with pytest.warns(bayescli.BayesWarning, match="multiplied by their weights"):
        model = bayescli.load(path)
    assert (model.query("EU(Buy)"), model.query("EU(~Buy)")) == (3 * (-4 + 10) + 5, 3 * 2 + 1)
    path.write_text(GENIE.format("<expression>Net*Joy</expression>"))
    with pytest.raises(bayescli.BayesError, match="`All` is not a weighted sum"):
        bayescli.load(path)


def test_netica_s_saved_policy_is_not_part_of_the_model(tmp_path):
    (tmp_path / "bet.dne").write_text("""bnet Bet {
        node Win { kind = NATURE; states = (yes, no); parents = (); probs = (0.25, 0.75); };
        node Play { kind = DECISION; states = (yes, no); parents = (); functable = (no); };
        node Pay { kind = UTILITY; discrete = FALSE; parents = (Play, Win); functable = ((10, -2), (0, 0)); };
    };""")
    assert bayescli.load(tmp_path / "bet.dne").query("MEU()") == 1


def test_eu_of_an_open_decision_is_a_table_of_its_options():
    model = gamble({"D, X": -5, "D, ~X": 20, "else": 1})
    assert model.query("EU(D=*)") == {"true": 7.5, "false": 1}
    assert list(model.query("EU(D=* | X=*)").values()) == [-5, 1, 20, 1]
    with pytest.raises(InputError):
        model.query("EU(X=*)")


def two_decisions(arcs, utility, cpts):
    variables = {**dict.fromkeys(cpts, ""), "A": {"type": "decision"}, "B": {"type": "decision"}}
    return gamble(utility, variables=variables | {"U": {"type": "utility"}}, arcs=arcs, cpts=cpts)


def test_independence_counts_what_a_decision_remembers():
    model = two_decisions(["X -> A -> B", "X, B -> U"], {"X = B": 1, "else": 0}, {"X": 0.5})
    assert model.query("P(X, B | A)") == model.query("P(X | A)") == model.query("P(B | A)") == 0.5
    assert not model.independent("X", "B", "A")
    assert model.blanket("B").roles["X"] == "parent"


def test_evidence_can_make_it_matter_whether_a_decision_that_is_made_came_first():
    """Given Z, X tells what W is; and B knows X only if it comes after A."""
    cpts = {"X": 0.5, "W": 0.5, "Z": {"X = W": 1, "else": 0}}
    model = two_decisions(["X -> A", "X, W -> Z", "W, B -> U"], {"W = B": 1, "else": 0}, cpts)
    assert model.query("MEU(A)") == 0.5
    with pytest.raises(InputError, match="decided first"):
        model.query("MEU(A, Z)")


def test_an_answer_that_rests_on_a_tie_points_it_out(bayes, folder):
    """In the rain, a covered stall expects 0.8 x -60 + 0.2 x 240, which is 0."""
    assert "covered ties with skip" in bayes("query", "stall.yaml", "SD(Profit | Rain)").err
    assert "covered ties with skip" in bayes("marginals", "stall.yaml", "-e", "Rain").err
    assert not bayes("query", "stall.yaml", "MEU(Rain)", "SD(Profit)").err


def test_only_chance_variables_are_advised_as_observations(bayes, folder):
    assert [row[0] for row in bayes("advise", "stall.yaml", "--target", "Rain").rows[1:]] == ["Forecast", "Crowd"]


def test_utilities_may_be_pasted():
    table = "D\tX\tPounds\nyes\tyes\t-5\nyes\tno\t20\nno\tyes\t1\nno\tno\t3\n"
    assert gamble(table, 0.25).query("EU(D=*)") == {"true": 13.75, "false": 2.5}
    for text, cause in [
        (table + "no\tno\t4\n", "second row"),
        (table.removesuffix("no\tno\t3\n"), "no row for"),
        ("D\tPounds\nyes\t1\nno\t2\n", "a column for each of X, D"),
    ]:
        with pytest.raises(InvalidNetworkError, match=cause):
            gamble(text)


def test_continuous_evidence_is_refused_by_name():
    variables = {"X": "", "T": {"type": "continuous"}, "D": {"type": "decision"}, "U": {"type": "utility"}}
    cpts = {"X": 0.5, "T": {"X": {"mean": 1, "sd": 1}, "else": {"mean": 5, "sd": 1}}}
    model = gamble({"D, X": 1, "else": 0}, variables=variables, arcs=["X, D -> U", "X -> T"], cpts=cpts)
    assert model.query("E(T)") == pytest.approx(3)
    with pytest.raises(InputError, match="`T` is continuous, so the decisions"):
        model.query("MEU(T > 2)")


def test_too_many_decisions_are_refused():
    with pytest.raises(LimitError, match="1,001 decisions"):
        bayescli.from_dict({"variables": {f"D{i}": {"type": "decision"} for i in range(1001)}})


def test_a_stage_costs_the_same_however_many_come_before(monkeypatch):
    from bayescli.inference.factors import Factors

    mapping = {"variables": {}, "arcs": [], "cpts": {}, "utilities": {}}
    for t in range(300):
        mapping["variables"] |= {f"W{t}": None, f"R{t}": {"type": "decision"}, f"G{t}": {"type": "utility"}}
        mapping["arcs"] += [f"W{t} -> R{t}", f"W{t}, R{t} -> G{t}", *([f"R{t - 1} -> W{t}"] if t else [])]
        mapping["cpts"][f"W{t}"] = {f"R{t - 1}": 0, "else": 0.5} if t else 0.5
        mapping["utilities"][f"G{t}"] = {f"R{t}": -3, f"~R{t}, W{t}": -2, "else": 0}
    counts, problem = [], Factors.problem
    monkeypatch.setattr(Factors, "problem", lambda self: counts.append(len(self.factors)) or problem(self))
    assert bayescli.from_dict(mapping).query("MEU()") == pytest.approx(-300)  # a repair never pays
    assert max(counts) < 10
