"""Half-observed networks with zeros, gates and noisy nodes, where pruning drops most factors, against enumeration."""

import warnings
from fractions import Fraction
from itertools import product
from math import prod
from random import Random

import pyarrow as pa
import pytest

import bayescli


class Network:
    """Variables V0, V1, ... in topological order. `rows[v]` is a function from a world to the distribution of v."""

    def __init__(self, random):
        self.random, self.zeros = random, random.choice([0.1, 0.3, 0.5])
        self.sizes = [random.choice([2, 2, 2, 3]) for _ in range(random.randint(9, 14))]
        self.rows, arcs, cpts = [], [], {}
        for variable in range(len(self.sizes)):
            parents = random.sample(range(variable), min(variable, random.choice([0, 1, 2, 2, 3])))
            form = random.choice([self._table, self._table, self._gate, self._noisy]) if parents else self._table
            cpts[f"V{variable}"], rows = form(parents, self.sizes[variable])
            self.rows.append(rows)
            arcs += [f"V{parent} -> V{variable}" for parent in parents]
        variables = {f"V{v}": [f"s{state}" for state in range(size)] for v, size in enumerate(self.sizes)}
        self.definition = {"variables": variables, "arcs": arcs, "cpts": cpts}

    def _row(self, size):
        weights = [0 if self.random.random() < self.zeros else self.random.randint(1, 9) for _ in range(size)]
        if not any(weights):
            weights[self.random.randrange(size)] = 1
        return [Fraction(weight, sum(weights)) for weight in weights]

    def _table(self, parents, size):
        table = {states: self._row(size) for states in product(*(range(self.sizes[parent]) for parent in parents))}
        typed = {spelt(zip(parents, states, strict=True)): list(map(str, row)) for states, row in table.items()}
        return typed if parents else typed[""], lambda world: table[tuple(world[parent] for parent in parents)]

    def _gate(self, parents, size):
        atoms = [(parent, self.random.randrange(self.sizes[parent])) for parent in parents]
        word, combine = self.random.choice([(" and ", all), (" or ", any)])
        holds, fails = self._row(size), self._row(size)
        typed = {spelt(atoms, word): list(map(str, holds)), "else": list(map(str, fails))}
        return typed, lambda world: holds if combine(world[parent] == state for parent, state in atoms) else fails

    def _noisy(self, parents, size):
        causes = {(parent, self.random.randrange(self.sizes[parent])): self._row(size) for parent in parents}
        leak = self._row(size)

        def rows(world):
            draws = [leak, *(row for (parent, state), row in causes.items() if world[parent] == state)]
            below = [prod(sum(row[:state]) for row in draws) for state in range(size + 1)]
            return [below[state + 1] - below[state] for state in range(size)]

        effects = {spelt([cause]): list(map(str, row)) for cause, row in causes.items()}
        return {"noisy_max": effects, "leak": list(map(str, leak))}, rows

    def findings(self, actions, variables):
        """States from a sampled world, and sometimes one at random, which may make them impossible."""
        world = []
        for variable, rows in enumerate(self.rows):
            world.append(actions.get(variable, self.random.choices(range(self.sizes[variable]), rows(world))[0]))
        found = {variable: world[variable] for variable in variables}
        for variable in self.random.sample(variables, self.random.choice([0, 0, 1, 2])):
            found[variable] = self.random.randrange(self.sizes[variable])
        return found

    def posteriors(self, observed, actions, likelihoods):
        """Every variable's posterior, or None if the evidence is impossible."""
        worlds = [((), Fraction(1))]
        for variable, size in enumerate(self.sizes):
            states = [observed[variable]] if variable in observed else range(size)
            soft, before, worlds = likelihoods.get(variable, [1] * size), worlds, []
            for world, weight in before:
                row = (
                    [s == actions[variable] for s in range(size)] if variable in actions else self.rows[variable](world)
                )
                worlds += [((*world, s), weight * row[s] * soft[s]) for s in states if row[s] and soft[s]]
        if not (whole := sum(weight for _, weight in worlds)):
            return None
        found = [[0] * size for size in self.sizes]
        for world, weight in worlds:
            for variable, state in enumerate(world):
                found[variable][state] += weight / whole
        return found


def spelt(atoms, separator=", "):
    return separator.join(f"V{variable}=s{state}" for variable, state in atoms)


def common_evidence(network):
    """Perhaps an intervention and a likelihood, and their text."""
    random, actions, likelihoods, texts = network.random, {}, {}, []
    acted, weighed = random.sample(range(len(network.sizes)), 2)
    if random.random() < 0.3:
        actions[acted] = random.randrange(network.sizes[acted])
        texts.append(f"do({spelt(actions.items())})")
    if random.random() < 0.4:
        weights = likelihoods[weighed] = [random.randint(0, 3) for _ in range(network.sizes[weighed])]
        texts.append(f"likelihood(V{weighed}: {', '.join(f's{s}={w}' for s, w in enumerate(weights))})")
    return actions, likelihoods, texts


def loaded(network, exact):
    with warnings.catch_warnings(action="ignore"):
        return bayescli.from_dict(network.definition, exact=exact)


@pytest.mark.parametrize("seed", range(12))
def test_queries_and_marginals(seed):
    network, exact = Network(random := Random(seed)), seed % 3 == 0
    model, count = loaded(network, exact), len(network.sizes)
    for question in range(6):
        if question % 3 == 0:  # the next two have the same shape, and so may meet a plan that was kept
            variables, target = random.sample(range(count), count // 2), random.randrange(count)
        actions, likelihoods, texts = common_evidence(network)
        observed = network.findings(actions, variables)
        evidence = [*texts, spelt(observed.items())] if texts else {f"V{v}": f"s{s}" for v, s in observed.items()}
        expected = network.posteriors(observed, actions, likelihoods)
        if expected is None:
            with pytest.raises(bayescli.ImpossibleEvidenceError):
                model.query(f"P(V{target}=s0)", evidence)
            with pytest.raises(bayescli.ImpossibleEvidenceError):
                model.marginals(evidence, over=f"V{target}")
            continue
        found = [(target, model.query(f"P(V{target}=*)", evidence))]
        for over in (None, f"V{target}"):
            found += [(int(name[1:]), row) for name, row in model.marginals(evidence, over=over).items()]
        for variable, row in found:
            wanted = expected[variable] if exact else pytest.approx(list(map(float, expected[variable])), 1e-11, 0)
            assert list(map(Fraction if exact else float, row.values())) == wanted


@pytest.mark.parametrize("seed", range(6))
def test_predictions(seed):
    network = Network(random := Random(seed))
    target, *others = random.sample(range(len(network.sizes)), len(network.sizes))
    actions, likelihoods, texts = common_evidence(network)
    model, columns = loaded(network, exact=False), random.sample(others, random.choice([6, len(others)]))
    cases = [network.findings(actions, random.sample(columns, 6)) for _ in range(8)]
    table = pa.table({f"V{v}": [f"s{case[v]}" if v in case else "" for case in cases] for v in columns})
    if network.posteriors({}, actions, likelihoods) is None:
        with pytest.raises(bayescli.ImpossibleEvidenceError):
            model.predict(table, f"V{target}", texts)
        return
    with warnings.catch_warnings(action="ignore"):
        found = model.predict(table, f"V{target}", texts)[f"P(V{target}=s0)"].to_pylist()
    for case, value in zip(cases, found, strict=True):
        expected = network.posteriors(case, actions, likelihoods)
        assert value == (expected and pytest.approx(float(expected[target][0]), 1e-10, 0))
