"""Variable elimination, written out: in full for a given order, and in brief where a derivation by hand would run to
pages or needs integrals.

The factors are the textbook's: one for each CPD, however the engine splits it up, and one for each finding that leaves
its variables a choice. Only the small ones that are shown get numbers here. The answer comes from the solver.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import partial
from heapq import heappop, heappush
from itertools import chain, islice
from math import prod

from bayescli.analysis.explain import rules, terms
from bayescli.analysis.explain.independence import DSeparation
from bayescli.analysis.explain.prover import Prover
from bayescli.analysis.explain.rules import Step
from bayescli.analysis.explain.terms import Constant, Expression, Term, variables_of
from bayescli.engine.ordering import eliminate, min_weight, neighbours
from bayescli.errors import LimitError
from bayescli.graph import ancestors
from bayescli.inference.exact import ExactSolver
from bayescli.inference.partial import requisite
from bayescli.language.words import format_name
from bayescli.model.events import conjunction, format_event, holds
from bayescli.model.logic import assignments
from bayescli.model.network import Completion, Network
from bayescli.model.questions import Evidence, format_finding
from bayescli.model.transforms import intervene
from bayescli.numeric import Number, format_fraction, format_number, widen
from bayescli.tuples import NamedTuple

_FIRST_STEPS, _LAST_STEPS = 6, 3  # that are shown of a long elimination
_MAX_SHOWN = 4  # entries of a factor whose numbers are shown
_MAX_TABULATED = 64  # the same, when the working is shown in full
_MAX_LISTED = 6  # variables of a factor, or factors of a product, that are named
_MAX_COMPUTED = 500  # entries of a product whose numbers are worked out
_MAX_RESULT = 32  # entries of the last table, over the target's variables
_MAX_ORDERED = 64  # variables in one factor, past which the order is simply the file's
_MIN_EXPONENT = -20_000  # of ten, in a density that is made a fraction

_Entry = Callable[[Mapping[int, int]], Fraction]


class _Factor(NamedTuple):
    """A factor, such as `P(Tub | Asia)` or `f1(Tub)`. `entry` gives its value at an assignment, if that is known."""

    label: str
    scope: tuple[int, ...]
    entry: _Entry | None


class EliminationProver(Prover):
    """With an `order`, those variables go first, and every step is shown with its tables."""

    def __init__(self, solver: ExactSolver, order: Sequence[int] | None) -> None:
        super().__init__(solver.network.variables)
        self._solver, self._order, self._separation = solver, order, DSeparation(solver)
        self._tables: dict[tuple[tuple[int, ...], Evidence], list[Fraction]] = {}  # shared by the rows of a table

    def independence(self, term: Term) -> tuple[Expression, Iterable[str]]:
        if self._order is not None:
            return term, ()
        return self._separation.relevant(term), self._separation.why_relevant(term)

    def rule(self, term: Term) -> Step:
        """Eliminates all but the target's variables, and normalises the table that is left."""
        kept, event, evidence = tuple(sorted(variables_of(term.target))), conjunction(term.target), term.evidence
        network, _ = intervene(self._solver.network, evidence)
        among = ancestors(network.parents, [*term.variables, *(self._order or ())])
        # The scale of the last table means nothing if it comes from densities, or from stand-ins for missing tables.
        has_scale = all(self.sizes[variable] for variable in among) and not isinstance(network, Completion)
        if isinstance(network, Completion):
            among = requisite(network, kept, evidence)
        if not 0 < prod(self.sizes[variable] for variable in kept) <= _MAX_RESULT:
            # That table would be large or continuous, so the target is taken as more evidence.
            working = list(_Elimination(network, evidence.given(event), self._order).lines((), among))
            if term.given:
                working.append("Divide by the same for the conditions alone.")
            value = self._fraction(self._solver.probability(event, evidence))
            return Step("variable elimination", Constant(value), working=tuple(working))
        rule, working = "the same elimination", list[str]()
        if (kept, evidence) not in self._tables:
            weigh = self._solver.weights if has_scale else self._solver.distribution
            self._tables[kept, evidence] = table = list(map(self._fraction, weigh(kept, evidence)))
            rule = "variable elimination"
            working += _Elimination(network, evidence, self._order).lines(kept, among)
            working.append("Its entries are:" if has_scale else "Normalised, its entries are:")
            for case, weight in zip(terms.assignment_events(kept, self.sizes), table, strict=True):
                working.append(f"{format_event(case, self.variables)}: {format_number(weight, 6)}")
        rows = dict(zip(assignments(kept, self.sizes), self._tables[kept, evidence], strict=True))
        part = terms.total(Constant(p) for row, p in rows.items() if holds(event, dict(zip(kept, row, strict=True))))
        if not term.given or not has_scale:
            return Step(rule, part, working=tuple(working))
        reason = "Normalising: the divisor is the total of all the cases."
        return Step(rule, terms.over(part, Constant(sum(rows.values(), Fraction(0)))), (reason,), tuple(working))

    def _fraction(self, value: Number) -> Fraction:
        if 0 in self.sizes and value and widen(value).adjusted() < _MIN_EXPONENT:
            message = "the evidence is too far out for a derivation, which is worked in fractions"
            raise LimitError("number-size", message, "check the values and their units, or ask `bayes query`")
        return Fraction(value)


class _Elimination:
    """The steps of one elimination under some evidence (Russell and Norvig, ELIMINATION-ASK)."""

    def __init__(self, network: Network, evidence: Evidence, first: Sequence[int] | None) -> None:
        self._network, self._variables, self._sizes = network, network.variables, network.variables.sizes
        self._findings, self._observed = evidence.findings, evidence.fixed()
        self._first, self._in_full = first or (), first is not None

    def lines(self, kept: Sequence[int], among: set[int]) -> Iterator[str]:
        """The working that sums every unobserved variable but those `kept` out of the CPDs of some variables."""
        if isinstance(self._network, Completion):
            yield f"The answer turns only on the tables of {rules.names(sorted(among), self._variables)}."
        elif len(among) < len(self._sizes):
            yield f"Only the variables named and their ancestors matter: {len(among):,} of {len(self._sizes):,}."
        findings = [f for f in self._finding_factors() if among.issuperset(f.scope)]
        if findings:
            yield "A factor in square brackets is a finding: 1 where it holds and 0 elsewhere, or its weights."
        factors = [*map(self._cpd_factor, sorted(among)), *findings]
        order = self._order([factor.scope for factor in factors], among.difference(kept, self._observed))
        if self._in_full:
            yield "The factors, with the evidence put in:"
            yield from map(self._tabulated, factors)
        if order and self._in_full:
            yield f"Eliminate {', '.join(map(self._name, order))}, in that order."
        elif order:
            yield "Multiply the factors, and sum out the unobserved variables one at a time."
        yield from self._steps(factors, order)

    def _order(self, scopes: Sequence[tuple[int, ...]], hidden: set[int]) -> list[int]:
        """Those asked for go first. Then causes first, unless that makes a larger factor than the min-weight order."""
        order = [variable for variable in self._network.topological_order() if variable in hidden]
        if hidden and max(map(len, scopes)) <= _MAX_ORDERED:
            sizes = [size or 2 for size in self._sizes]
            greedy = min_weight(neighbours(scopes), sizes, [sorted(hidden)]).variables or order
            width = max(map(len, map(partial(eliminate, neighbours(scopes)), greedy)))
            if any(len(clique) > width for clique in map(partial(eliminate, neighbours(scopes)), order)):
                order = greedy
        return [variable for variable in dict.fromkeys([*self._first, *order]) if variable in hidden]

    def _steps(self, factors: Iterable[_Factor], order: Sequence[int]) -> Iterator[str]:
        """Bucket elimination: each factor waits in the bucket of the first of its variables to go."""
        position = {variable: index for index, variable in enumerate(order)}
        buckets: list[list[_Factor]] = [[] for _ in range(len(order) + 1)]

        def add(factor: _Factor) -> None:
            buckets[min((position[v] for v in factor.scope if v in position), default=-1)].append(factor)

        for factor in factors:
            add(factor)
        middle = range(_FIRST_STEPS, len(order) - _LAST_STEPS)
        skipped = range(0) if self._in_full or len(middle) == 1 else middle
        products = []
        for index, (variable, bucket) in enumerate(zip(order, buckets, strict=False)):
            if index in skipped:
                if index == skipped.start:
                    for step, scope in _results_of(skipped, order, buckets):
                        add(self._unknown(f"f{step + 1}", scope))
                    yield f"... {len(skipped):,} more steps ..."
                continue
            products.append(product := self._multiply(f"g{index + 1}", variable, bucket))
            add(result := self._sum_out(f"f{index + 1}", variable, product))
            sigma = f"{'Σ' if self._sizes[variable] else '∫'}[{self._name(variable)}]"
            if self._in_full:
                if len(bucket) > 1:
                    yield self._tabulated(product, f" = {_format_product(bucket)}")
                yield self._tabulated(result, f" = {sigma} {product.label}")
            else:
                yield f"{result.label} = {sigma} {_format_product(bucket)}{self._listed(result)}"
        if products and self._in_full:
            largest = max(products, key=self._count)
            yield f"The largest product is {largest.label}{self._size(largest)}."
        yield f"That leaves {_format_product(buckets[-1])}."

    def _multiply(self, name: str, variable: int, factors: Sequence[_Factor]) -> _Factor:
        """The pointwise product of the factors that have a variable."""
        if len(factors) == 1:
            return factors[0]
        scope = (*sorted({other for factor in factors for other in factor.scope} - {variable}), variable)
        entries = [factor.entry for factor in factors if factor.entry]

        def entry(values: Mapping[int, int]) -> Fraction:
            return prod((each(values) for each in entries), start=Fraction(1))

        return _Factor(f"{name}({self._names(scope)})", scope, entry if len(entries) == len(factors) else None)

    def _sum_out(self, name: str, variable: int, product: _Factor) -> _Factor:
        scope = tuple(sorted(set(product.scope) - {variable}))
        result = self._unknown(name, scope)
        if not product.entry or self._count(product) > _MAX_COMPUTED:
            return result
        table = dict.fromkeys(assignments(scope, self._sizes), Fraction(0))
        for states, value in self._rows(product._replace(scope=(*scope, variable))):
            # Unrounded, a chain's numbers would gain digits at every step.
            table[states[:-1]] += value if self._network.exact else Fraction(widen(value))
        return result._replace(entry=lambda values: table[tuple(values[v] for v in scope)])

    def _unknown(self, name: str, scope: tuple[int, ...]) -> _Factor:
        """The result of a step, without its numbers."""
        return _Factor(f"{name}({self._names(scope)})" if scope else name, scope, None)

    def _cpd_factor(self, variable: int) -> _Factor:
        parents = self._network.parents[variable]

        def entry(values: Mapping[int, int]) -> Fraction:
            return rules.as_written(self._network.outcome(variable, values))[values[variable]]

        given = f" | {self._names(parents)}" if parents else ""
        label = f"{'P' if self._sizes[variable] else 'p'}({self._name(variable)}{given})"
        return self._reduced(label, (*parents, variable), entry)

    def _finding_factors(self) -> Iterator[_Factor]:
        for finding in self._findings:
            if not terms.is_point(finding):
                label = f"[{format_finding(finding, self._variables)}]"
                yield self._reduced(label, variables_of([finding]), partial(terms.weight_at, finding))

    def _reduced(self, label: str, variables: Sequence[int], entry: _Entry) -> _Factor:
        """A factor reduced by the evidence. One that involves a continuous variable gets no numbers."""
        scope = tuple(variable for variable in variables if variable not in self._observed)
        return _Factor(label, scope, entry if all(self._sizes[v] for v in variables) else None)

    def _rows(self, factor: _Factor) -> Iterator[tuple[tuple[int, ...], Fraction]]:
        assert factor.entry
        for states in assignments(factor.scope, self._sizes):
            yield states, factor.entry(ChainMap(dict(zip(factor.scope, states, strict=True)), self._observed))

    def _count(self, factor: _Factor) -> int:
        return prod(self._sizes[variable] for variable in factor.scope)

    def _size(self, factor: _Factor) -> str:
        return f", with {self._count(factor):,} entries" if self._count(factor) else ""

    def _listed(self, factor: _Factor) -> str:
        """A small factor's numbers, to follow its formula."""
        if not factor.entry or self._count(factor) > _MAX_SHOWN:
            return ""
        numbers = ", ".join(format_number(value, 6) for _, value in self._rows(factor))
        return f" = [{numbers}]" if factor.scope else f" = {numbers}"

    def _tabulated(self, factor: _Factor, formula: str = "") -> str:
        """A factor's label and formula; and under them its table, a line a row with tabs between the cells."""
        if not factor.entry or self._count(factor) > _MAX_TABULATED:
            return factor.label + formula + self._size(factor)
        rows = [[*map(self._name, factor.scope), "value"]]
        for states, value in self._rows(factor):
            cells = [self._variables[v].states[state] for v, state in zip(factor.scope, states, strict=True)]
            rows.append([*cells, format_fraction(value) if self._network.exact else format_number(value, 6)])
        title = factor.label + formula
        return "\n".join([title, *map("\t".join, rows)]) if factor.scope else f"{title} = {rows[1][0]}"

    def _names(self, variables: Sequence[int]) -> str:
        return _first_of(", ", map(self._name, variables), len(variables))

    def _name(self, variable: int) -> str:
        """With its value, if it is observed. A bare name is a variable left open, so `=true` is written out."""
        name, value = format_name(self._variables[variable].name), self._observed.get(variable)
        if value is None:
            return name
        return f"{name}={self._variables[variable].states[value] if self._sizes[variable] else format_number(value)}"


def _results_of(
    steps: range, order: Sequence[int], buckets: Sequence[Sequence[_Factor]]
) -> list[tuple[int, tuple[int, ...]]]:
    """What a run of steps leaves for later buckets: the step that made each factor, and its scope.

    A scope is a heap by position in the order, and smaller ones are merged into the largest. So a gate of n inputs
    takes n steps, and not n copies of its scope.
    """
    position = {variable: index for index, variable in enumerate(order)}
    waiting: dict[int, list[int]] = {}  # for each bucket, the steps whose results are in it
    heaps: dict[int, list[tuple[int, int]]] = {}
    for step in steps:
        scopes = [sorted((position.get(v, len(order)), v) for v in factor.scope) for factor in buckets[step]]
        *smaller, heap = sorted([[], *scopes, *map(heaps.pop, waiting.get(step, ()))], key=len)
        for entry in chain.from_iterable(smaller):
            heappush(heap, entry)
        while heap and heap[0][0] == step:
            heappop(heap)
        heaps[step] = heap
        waiting.setdefault(heap[0][0] if heap else len(order), []).append(step)
    return [(step, tuple(sorted({variable for _, variable in heap}))) for step, heap in heaps.items()]


def _format_product(factors: Sequence[_Factor]) -> str:
    return _first_of(" ", (factor.label for factor in factors), len(factors))


def _first_of(separator: str, texts: Iterable[str], count: int) -> str:
    listed = separator.join(islice(texts, _MAX_LISTED))
    return listed if count <= _MAX_LISTED else f"{listed} and {count - _MAX_LISTED:,} more"
