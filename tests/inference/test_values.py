"""Sums, comparisons and moments of variables with values, and Jeffrey's rule, against enumeration."""

import operator
from fractions import Fraction
from itertools import product
from math import comb, exp, prod, sqrt
from random import Random

import pytest

import bayescli
from bayescli.errors import BayesError, ImpossibleEvidenceError, LimitError

RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
RELATIONS["!="] = operator.ne
DOMAINS = [{"true": 1, "false": 0}, {"1": 1, "2": 2, "3": 3}, {"2.5": Fraction(5, 2), "-1": -1, "0": 0}]
DICE = {"variables": {"D1": [1, 2, 3, 4, 5, 6], "D2": [1, 2, 3, 4, 5, 6]}, "cpts": {"D1": "uniform", "D2": "uniform"}}


def random_chain(random, count=4):
    """A Markov chain as a mapping, and each of its worlds as (values by name, probability)."""
    names, domains = [f"X{i}" for i in range(count)], [random.choice(DOMAINS) for _ in range(count)]

    def row(domain):
        weights = [random.randint(1, 9) for _ in domain]
        return {state: Fraction(weight, sum(weights)) for state, weight in zip(domain, weights, strict=True)}

    tables = [{state: row(domains[i]) for state in (domains[i - 1] if i else [None])} for i in range(count)]
    cpts = {"X0": list(map(str, tables[0][None].values()))}
    for i in range(1, count):
        cpts[names[i]] = {f"X{i - 1}={state}": list(map(str, p.values())) for state, p in tables[i].items()}
    worlds = []
    for states in product(*domains):
        p = prod(tables[i][states[i - 1] if i else None][states[i]] for i in range(count))
        worlds.append(({names[i]: domains[i][states[i]] for i in range(count)}, p))
    variables = dict(zip(names, map(list, domains), strict=True))
    return {"variables": variables, "arcs": [" -> ".join(names)], "cpts": cpts}, worlds


def random_sum(random, count=4):
    multiples = {f"X{i}": random.choice([1, 1, 2, -1, Fraction(1, 2)]) for i in random.sample(range(count), 3)}
    gap = random.choice(["", " "])
    text = f"{gap}+{gap}".join(name if c == 1 else f"({c})*{name}" for name, c in multiples.items())
    return text, lambda world: sum(c * world[name] for name, c in multiples.items())


def random_comparison(random, worlds):
    text, value = random_sum(random)
    sign, bound = random.choice(list(RELATIONS)), value(random.choice(worlds)[0])
    return f"{text} {sign} {bound}", lambda world: RELATIONS[sign](value(world), bound)


def expectation(worlds, value, given=lambda world: True):
    return sum(p * value(world) for world, p in worlds if given(world)) / sum(p for w, p in worlds if given(w))


@pytest.mark.parametrize("seed", range(25))
def test_sums_and_their_moments_agree_with_enumeration(seed):
    random = Random(seed)
    mapping, worlds = random_chain(random)
    (event, holds), (finding, given) = random_comparison(random, worlds), random_comparison(random, worlds)
    quantity, value = random_sum(random)
    exact, rounded = bayescli.from_dict(mapping, exact=True), bayescli.from_dict(mapping)
    if not any(given(world) for world, _ in worlds):
        with pytest.raises(ImpossibleEvidenceError):
            exact.query(f"P({event} | {finding})")
        return
    mean = expectation(worlds, value, given)
    expected = {
        f"P({event} | {finding})": expectation(worlds, holds, given),
        f"P(~({event}) v X0=X1 | {finding})": expectation(worlds, lambda w: not holds(w) or w["X0"] == w["X1"], given),
        f"P(X0 * X1 >= max(X2, X3) | {finding})": expectation(
            worlds, lambda w: w["X0"] * w["X1"] >= max(w["X2"], w["X3"]), given
        ),
        f"E[{quantity} | {finding}]": mean,
        f"Var({quantity} | {finding})": expectation(worlds, lambda w: (value(w) - mean) ** 2, given),
        f"E(X0 * X3^2 | {finding})": expectation(worlds, lambda w: w["X0"] * w["X3"] ** 2, given),
    }
    for query, answer in expected.items():
        assert exact.query(query) == answer, query
        assert rounded.query(query) == pytest.approx(float(answer), rel=1e-10, abs=1e-14), query


@pytest.mark.parametrize("seed", range(8))
def test_a_sum_as_a_row_key_is_kept_by_saving(seed, tmp_path):
    random = Random(seed)
    mapping, worlds = random_chain(random)
    key, holds = random_comparison(random, worlds)
    if len({holds(world) for world, _ in worlds}) == 1:
        key, holds = "X0 + X1 > X2", lambda w: w["X0"] + w["X1"] > w["X2"]
    mapping["variables"]["G"] = ["true", "false"]
    mapping["arcs"].append("X0, X1, X2, X3 -> G")
    mapping["cpts"]["G"] = {key: 0.9, "else": 0.2}
    model = bayescli.from_dict(mapping)
    for suffix in ("yaml", "bif"):
        model.save(tmp_path / f"saved.{suffix}")
        saved = bayescli.load(tmp_path / f"saved.{suffix}")
        assert saved.query("P(G)") == pytest.approx(0.2 + 0.7 * float(expectation(worlds, holds)))


def independent(count, p, **more):
    names = [f"S{i}" for i in range(count)]
    mapping = {"variables": [*names, *more], "cpts": dict.fromkeys(names, p) | more}
    return bayescli.from_dict(mapping | {"arcs": [f"{', '.join(names)} -> {name}" for name in more]})


def test_k_out_of_n_is_binomial():
    total = " + ".join(f"S{i}" for i in range(300))
    model = independent(300, 0.01, Trip={f"{total} >= 5": 1, "else": 0})
    tail = 1 - sum(comb(300, k) * 0.01**k * 0.99 ** (300 - k) for k in range(5))
    assert model.query(f"P({total} >= 5)") == pytest.approx(tail) == model.query("P(Trip)")
    assert model.query(f"Var({total})") == pytest.approx(300 * 0.01 * 0.99)


def test_sums_over_many_parents_must_cover_every_case():
    total = " + ".join(f"S{i}" for i in range(25))
    assert independent(25, 0.5, T={f"{total} >= 1": 1, f"{total} < 1": 0}).query("P(~T)") == pytest.approx(2**-25)
    with pytest.raises(BayesError, match="no row"):
        independent(25, 0.5, T={f"{total} >= 2": 1, f"{total} < 1": 0})


def test_too_many_partial_sums_are_refused():
    with pytest.raises(LimitError):
        independent(60, 0.5).query(f"P({' + '.join(f'{3**i % 10**9}*S{i}' for i in range(60))} > 9e9)")


def test_arithmetic_that_is_not_linear_is_answered_up_to_its_limit():
    model, names = independent(30, 0.1), [f"S{i}" for i in range(30)]
    assert model.query(f"P(max({', '.join(names[:13])}) = 1)") == pytest.approx(1 - 0.9**13)
    two_to_four = sum(comb(9, k) * 0.1**k * 0.9 ** (9 - k) for k in (2, 3, 4))
    assert model.query(f"P(abs({' + '.join(names[:9])} - 3) < 2)") == pytest.approx(two_to_four)
    with pytest.raises(LimitError, match="8,192 cases"):
        model.query(f"Cov(S0 * S1, {' + '.join(names)})")


def test_a_variance_keeps_its_digits():
    assert independent(2, "1 - 1e-12").query("Var(S0 + S1 + 1e9)") == pytest.approx(2e-12, rel=1e-9)
    assert bayescli.from_dict(DICE).query("SD(D1 + D2 | D1 + D2 = 7)") == 0


def test_estimates_of_sums():
    dice = bayescli.from_dict(DICE)
    for query, answer in {"P(D1 + D2 > 9 | D1 != D2)": 4 / 30, "E(D1 - 2*D2)": -3.5, "Var(D1 + D2)": 35 / 6}.items():
        estimate = dice.query(query, samples=20000, seed=1)
        assert abs(estimate.value - answer) <= 5 * estimate.error + 1e-9


def test_moments_with_continuous_variables():
    cpts = {"B": 0.25, "X": {"B": {"mean": 4, "sd": 2}, "~B": {"mean": 0, "sd": 2}}, "Y": {"mean": "X + 1", "sd": 3}}
    variables = {"B": ["true", "false"], "X": {"type": "continuous"}, "Y": {"type": "continuous"}}
    model = bayescli.from_dict({"variables": variables, "arcs": ["B -> X -> Y"], "cpts": cpts})
    assert model.query("E(2*X + Y - B)") == pytest.approx(3.75)
    assert model.query("Var(X)") == pytest.approx(4 + 16 * 0.1875)
    assert model.query("SD(Y - X)") == pytest.approx(3)
    assert model.query("SD(X + Y - 8*B)") == pytest.approx(sqrt(4 * 4 + 9))
    assert model.query("Var(B | X=2)") == pytest.approx(0.1875)
    assert model.query("P(3 - 2*X < 1)") == model.query("P(X > 1)")


def test_the_variance_of_a_long_count_under_a_measurement():
    names = [f"S{i}" for i in range(60)]
    cpts = dict.fromkeys(names, 0.5) | {"X": {"S0": {"mean": 1, "sd": 1}, "~S0": {"mean": 0, "sd": 1}}}
    variables = dict.fromkeys(names, ("true", "false")) | {"X": {"type": "continuous"}}
    model = bayescli.from_dict({"variables": variables, "arcs": ["S0 -> X"], "cpts": cpts})
    first = 1 / (1 + exp(-1.5))
    assert model.query(f"Var({' + '.join(names)} | X=2)") == pytest.approx(59 / 4 + first * (1 - first))


@pytest.mark.parametrize("seed", range(5))
def test_jeffreys_rule(seed):
    mapping, worlds = random_chain(Random(seed))
    model = bayescli.from_dict(mapping)
    first, last = f"X0={mapping['variables']['X0'][0]}", f"X3={mapping['variables']['X3'][0]}"
    value = worlds[0][0]["X3"]
    parts = [expectation(worlds, lambda w: w["X1"], lambda w, is_it=t: (w["X3"] == value) == is_it) for t in (1, 0)]
    answer = Fraction(4, 5) * parts[0] + Fraction(1, 5) * parts[1]
    assert bayescli.from_dict(mapping, exact=True).query(f"E(X1 | P({last})=0.8)") == answer
    both = f"P({first})=0.3, P({last})=0.8"
    assert model.query(f"P({first} | X1 > 0.5)", both) == pytest.approx(0.3)
    assert next(iter(model.marginals(both)["X3"].values())) == pytest.approx(0.8)


@pytest.mark.parametrize("findings", ["P(D1=1)=0.7, P(D1=2)=0.7", "P(D1=1)=0.5, D1=2", "P(D1=1)=1, P(D2=1)=0, D1=D2"])
def test_stated_probabilities_that_cannot_hold(findings):
    with pytest.raises(BayesError):
        bayescli.from_dict(DICE).query("P(D2=3)", findings)


def test_jobs_that_would_hold_the_weights_fixed_refuse_stated_probabilities():
    dice = bayescli.from_dict(DICE)
    with pytest.raises(BayesError, match="cannot stand here"):
        dice.sensitivity("P(D1=1 | P(D1=2)=0.5)")
    with pytest.raises(BayesError, match="cannot stand here"):
        dice.predict({"D2": ["1"]}, target="D1", evidence="P(D1=2)=0.5")
