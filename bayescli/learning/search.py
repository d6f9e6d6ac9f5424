"""Structure learning by iterated local search over orders of the variables.

An order gives a graph: each variable takes its best parents among those before it, by grow-shrink. The local search
moves one variable at a time to its best place, as BOSS does (Andrews and others, 2023). To leave a local optimum, it
turns arcs where the graph shows signs of one, and runs again around them. Only candidates that screening has found
are tried as parents. Sets of variables are bit masks.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise, permutations
from math import inf
from random import Random

from bayescli import graph
from bayescli.learning.constraints import Constraints
from bayescli.learning.scores import Scorer, mask_of, members
from bayescli.tuples import NamedTuple

ROUNDS = 4  # at most, each of screening, climbing and kicks
_LEAST_GAIN = 1.0  # of the last two rounds, for another to follow
_SCREENED = 4  # the variables that each step of screening adds to a variable's candidate parents
_SCREENING_STEPS = 3
_ENUMERATED = 6  # variables, up to which every order and every set of parents is tried


class ScoredParents(NamedTuple):
    score: float
    parents: int
    wanted: int = -1  # the variables that might change it, if they came before the child too


class ParentSelector:
    """Finds each variable's best parents within a set, and remembers every step."""

    def __init__(self, scorer: Scorer, constraints: Constraints) -> None:
        self.scorer, self.constraints = scorer, constraints
        self.tolerance = scorer.tolerance
        count = len(scorer.sizes)
        self.candidates = [0] * count  # symmetric: the variables with which each may share an arc
        self._screened: set[tuple[int, int]] = set()
        self._best: list[dict[int, ScoredParents]] = [{} for _ in range(count)]
        self._growths: list[dict[int, list[int]]] = [{} for _ in range(count)]
        self._shrunk: list[dict[int, ScoredParents]] = [{} for _ in range(count)]

    def link(self, child: int, others: Iterable[int]) -> None:
        """Makes some variables candidates of a child, and it of them."""
        for other in others:
            for one, another in ((child, other), (other, child)):
                if not self.candidates[one] >> another & 1:
                    self.candidates[one] |= 1 << another
                    self._growths[one].clear()
                    self._best[one].clear()

    def screen(self, child: int, parents: int) -> None:
        """Forward selection among all variables. The best few at each step become candidates."""
        for _ in range(_SCREENING_STEPS):
            if (child, parents) in self._screened:
                break
            self._screened.add((child, parents))
            if helpful := [each for gain, each in self.ranked(child, parents, -1) if gain > self.tolerance]:
                self.link(child, helpful[:_SCREENED])
                parents |= 1 << helpful[0]

    def ranked(self, child: int, parents: int, among: int) -> list[tuple[float, int]]:
        """Each variable that could be one more parent, with its gain in score, the best first."""
        among &= self.constraints.allowed[child] & ~parents
        if not among or parents.bit_count() >= self.constraints.max_parents:
            return []
        sizes, room = self.scorer.sizes, self.scorer.most_states(child, parents)
        others = [each for each in members(among) if sizes[each] <= room]
        base = self.scorer.family(child, parents)
        gains = [score - base for score in self.scorer.additions(child, parents, others)]
        return sorted(zip(gains, others, strict=True), reverse=True)

    def best(self, child: int, before: int) -> ScoredParents:
        """The best family with parents in `before`: by grow-shrink, and then again from it less each parent."""
        if found := self._best[child].get(before):
            return found
        required = self.constraints.required[child]
        if len(self.candidates) <= _ENUMERATED:
            found = max(self._every_family(child, required, before), key=lambda family: family.score)
        else:
            found = self._grow(child, required, before)
            for each in members(found.parents & ~required):
                other = self._grow(child, found.parents & ~(1 << each), before)
                score, parents, _ = max(found, other)
                found = ScoredParents(score, parents, found.wanted | other.wanted)
        self._best[child][before] = found
        return found

    def _grow(self, child: int, parents: int, among: int) -> ScoredParents:
        """Adds the best parent while any helps, and then drops any that no longer does."""
        growths, wanted = self._growths[child], 0
        while True:
            if parents not in growths:
                ranked = self.ranked(child, parents, self.candidates[child])
                growths[parents] = [1 << each for gain, each in ranked if gain > self.tolerance]
            for addition in growths[parents]:
                if addition & among:
                    parents |= addition
                    break
                wanted |= addition
            else:
                score, parents, _ = self.shrink(child, parents)
                return ScoredParents(score, parents, wanted)

    def _every_family(self, child: int, parents: int, among: int) -> Iterable[ScoredParents]:
        yield self.shrink(child, parents)
        for _, each in self.ranked(child, parents, among):
            yield from self._every_family(child, parents | 1 << each, among & ((1 << each) - 1))

    def shrink(self, child: int, parents: int) -> ScoredParents:
        """The family less each parent that does not help."""
        if parents not in self._shrunk[child]:
            found = ScoredParents(self.scorer.family(child, parents), parents)
            fewer = [parents ^ 1 << each for each in members(parents & ~self.constraints.required[child])]
            rival = max([ScoredParents(self.scorer.family(child, rest), rest) for rest in fewer], default=None)
            if rival and rival.score >= found.score - self.tolerance:
                found = self.shrink(child, rival.parents)
            self._shrunk[child][parents] = found
        return self._shrunk[child][parents]


class OrderSearch:
    """An order of the variables, with the best family that it gives each."""

    def __init__(self, selector: ParentSelector, order: list[int], random: Random) -> None:
        self.selector, self.random = selector, random
        self.before = [-1] * len(order)  # each variable's candidates that precede it
        self.families = [ScoredParents(0.0, 0)] * len(order)
        self._tried: set[frozenset[tuple[int, int]]] = set()  # kicks
        self.reorder(order)

    def score(self) -> float:
        return sum([family.score for family in self.families])

    def reorder(self, order: list[int]) -> set[int]:
        """Takes a new order. Returns the variables that gain or lose an arc."""
        self.order, seen, touched = order, 0, set()
        for variable in order:
            if (before := seen & self.selector.candidates[variable]) != self.before[variable]:
                touched.update(self._put_after(variable, before))
            seen |= 1 << variable
        return touched

    def _put_after(self, variable: int, before: int) -> list[int]:
        """Gives a variable its best family. If that is a change, returns the variables of the old and the new."""
        old, new = self.families[variable], self.selector.best(variable, before)
        if remaining := old.parents & before:  # growth from nothing misses parents that tell only jointly
            score, parents, _ = max(new, self.selector.shrink(variable, remaining))
            new = ScoredParents(score, parents, new.wanted)
        self.before[variable], self.families[variable] = before, new
        return [] if new.parents == old.parents else [variable, *members(old.parents | new.parents)]

    def climb(self, variables: Iterable[int]) -> None:
        """Moves each of some variables to its best place, and then those that each gain has affected."""
        pending = sorted(variables)
        self.random.shuffle(pending)
        record = self.score()
        while pending:
            touched = self._move(pending.pop(0))
            if touched and self.score() > record + self.selector.tolerance:
                record = self.score()
                pending += sorted(touched.difference(pending))

    def _move(self, variable: int) -> set[int]:
        """Moves a variable to the place where the graph scores best; if several tie, to any of them."""
        best, required, bit = self.selector.best, self.selector.constraints.required, 1 << variable
        others = sorted(members(self.selector.candidates[variable]), key=self.order.index)
        current, own, before, others_score = self.families[variable], best(variable, 0), 0, 0.0
        places = [] if required[variable] else [(own.score, 0, 0)]
        for place, other in enumerate(others, 1):
            if required[other] & bit:
                break
            family = self.families[other]
            if family.parents & bit:
                others_score += best(other, self.before[other] ^ bit).score - family.score
            elif family.wanted & bit:
                others_score += family.score - best(other, self.before[other] | bit).score
            before |= 1 << other
            if own.wanted >> other & 1:
                own = best(variable, before)
            if not required[variable] & ~before:
                score = own.score if current.parents & ~before else max(own.score, current.score)
                places.append((others_score + score, place, before))
        least = max(places)[0] - self.selector.tolerance
        _, place, before = self.random.choice([each for each in places if each[0] >= least])
        self.order.remove(variable)
        self.order.insert(self.order.index(others[place - 1]) + 1 if place else 0, variable)
        passed, touched = before ^ self.before[variable], set(self._put_after(variable, before))
        for other in members(passed):
            touched.update(self._put_after(other, self.before[other] ^ bit))
        return touched

    def parents(self) -> list[list[int]]:
        return [list(members(family.parents)) for family in self.families]

    def turn_triangles(self) -> None:
        """Tries each cluster of triangles in reverse order. A collider that points the wrong way leaves a triangle."""
        parents = self.parents()
        scopes = [
            [child, *[each for one, other in permutations(own, 2) if one in parents[other] for each in (one, other)]]
            for child, own in enumerate(parents)
        ]
        for cluster in graph.connected_groups(scopes):
            if len(cluster) > 1:
                chain = pairwise(sorted(cluster, key=self.order.index))
                self._kick({earlier: 1 << later for earlier, later in chain}, keep_others=False)

    def add_parents(self, variable: int) -> None:
        """Tries parents that the order rules out: a child whose arc is turned, one more variable, or both."""
        selector, families, own = self.selector, self.families, self.families[variable]
        candidates, score = selector.candidates[variable], selector.scorer.family
        children = [each for each in members(candidates) if families[each].parents >> variable & 1]
        options = [({variable: own.parents}, 0.0)]  # new sets of parents, with what they gain
        for child in children:
            if selector.ranked(variable, own.parents, 1 << child):  # which is to say that it may be a parent
                more, fewer = own.parents | 1 << child, families[child].parents ^ 1 << variable
                gain = score(variable, more) + score(child, fewer) - own.score - families[child].score
                options.append(({variable: more, child: fewer}, gain))
        for changes, gain in options:
            if gain > selector.tolerance:
                self._kick(changes, keep_others=True)
            ranked = selector.ranked(variable, changes[variable], candidates & ~mask_of(children))
            if ranked and ranked[0][0] + min(gain, 0) > selector.tolerance:
                self._kick(changes | {variable: changes[variable] | 1 << ranked[0][1]}, keep_others=True)

    def _kick(self, changes: dict[int, int], keep_others: bool) -> None:
        """Puts some variables after new parents, as cycles allow, and climbs. Unless that gains, it is undone."""
        if (attempt := frozenset(changes.items())) in self._tried:
            return
        self._tried.add(attempt)
        score, saved = self.score(), (self.order.copy(), self.before.copy(), self.families.copy())
        masks = [changes.get(each, family.parents if keep_others else 0) for each, family in enumerate(self.families)]
        self.climb(self.reorder(_sorted(_sorted(self.order, masks), self.selector.constraints.required)))
        if self.score() <= score + self.selector.tolerance:
            self.order, self.before, self.families = saved

    def screen(self) -> None:
        """Finds more candidates, given the parents so far, and moves the variables that get any."""
        known = self.selector.candidates.copy()
        for child, family in enumerate(self.families):
            self.selector.screen(child, family.parents)
        widened = [each for each in self.order if known[each] != self.selector.candidates[each]]
        for each in widened:
            self.before[each] = -1
        self.reorder(self.order)
        self.climb(widened)


def _sorted(order: list[int], parents: Sequence[int]) -> list[int]:
    """The order, with each variable's ancestors brought before it."""
    if not any(parents):
        return order
    places = {variable: place for place, variable in enumerate(order)}
    sorted_places, _ = graph.topological_sort([[places[each] for each in members(parents[child])] for child in order])
    return [order[place] for place in sorted_places]


def search(
    scorer: Scorer,
    constraints: Constraints,
    seed: int = 0,
    advance: Callable[[float], None] = lambda share: None,
    rounds: int = ROUNDS,
    start: graph.Graph | None = None,
) -> list[list[int]]:
    """The parents of each variable in the best graph found. `advance` is told of each share of the work."""
    count, random = len(scorer.sizes), Random(seed)
    selector = ParentSelector(scorer, constraints)
    masks = constraints.required if start is None else list(map(mask_of, start))
    for child, parents in enumerate(masks):
        selector.link(child, set(range(count)) - {child} if count <= _ENUMERATED else members(parents))
        selector.screen(child, parents)
        advance(1 / (rounds + 1) / count)
    state = OrderSearch(selector, _sorted(list(range(count)), masks), random)
    if count <= _ENUMERATED:
        orders = (_sorted(list(order), constraints.required) for order in permutations(range(count)))
        state = max((OrderSearch(selector, order, random) for order in orders), key=OrderSearch.score)
        rounds = 0
    else:
        state.climb(range(count))
    scores = [-inf, state.score()]
    for _ in range(rounds):
        state.climb(range(count))  # ties drift to an equivalent graph, which offers other kicks
        state.screen()
        state.turn_triangles()
        for variable in random.sample(range(count), count):
            state.add_parents(variable)
            advance(1 / (rounds + 1) / count)
        scores.append(state.score())
        if scores[-1] < scores[-3] + _LEAST_GAIN:
            break
    return _with_ties_settled(selector, state.parents())


def _with_ties_settled(selector: ParentSelector, parents: list[list[int]]) -> list[list[int]]:
    """Where columns tell the same, their children would be scattered among them. Each takes the first that it can."""
    for child, own in enumerate(parents):
        for index, parent in enumerate(own):
            if selector.constraints.required[child] >> parent & 1:
                continue
            rest = mask_of(own) ^ 1 << parent
            gains = {each: gain for gain, each in selector.ranked(child, rest, selector.candidates[child])}
            ties = [each for each in gains if abs(gains[each] - gains.get(parent, inf)) <= selector.tolerance]
            own[index] = next(
                (each for each in sorted(ties) if each == parent or child not in graph.ancestors(parents, [each])),
                parent,
            )
    return [sorted(own) for own in parents]
