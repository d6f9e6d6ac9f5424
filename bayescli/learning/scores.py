"""Decomposable scores of a graph on complete discrete cases: BIC and BDeu.

Both are differences of one function of a set of variables: a family scores `joint(parents and child) - joint(parents)`.
So each set is counted once, whichever of its members is the child, and equivalent graphs tie.
A set of variables is a bit mask.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache, reduce
from itertools import accumulate
from math import frexp, inf, lgamma, log, prod
from operator import xor
from random import Random

import numpy as np

from bayescli import limits
from bayescli.arrays import Array, Floats
from bayescli.learning.statistics import Cases, configurations, counts

SCORES = ("bic", "bdeu")
_IMAGINARY_CASES = 1.0  # BDeu's equivalent sample size
_BLOCK_WORDS = 2**16  # as many as stay in the processor's cache
_COUNTED_ENTRIES = 2**18  # at once, of a family's table times its candidates
_EXACT_IN_FLOAT32 = 2**24
_POPCOUNT_CELLS = 150  # in a table, past which one pass over the cases is quicker than a popcount for each cell
_MOST_COPIES = 8  # a row's mean weight, up to which popcounts of its copies are quicker than a weighted count
_REMEMBERED = 2**21  # sets
_log_gamma = np.vectorize(lgamma, otypes=[float])


@lru_cache(2**12)
def members(mask: int) -> tuple[int, ...]:
    """The variables in a set, in ascending order."""
    found = []
    while mask:
        lowest = mask & -mask
        found.append(lowest.bit_length() - 1)
        mask ^= lowest
    return tuple(found)


def mask_of(variables: Iterable[int]) -> int:
    return sum([1 << each for each in variables])


class Scorer:
    """Scores families, and remembers every set that it has counted."""

    def __init__(self, cases: Cases, sizes: Sequence[int], score: str = "bic") -> None:
        self.total, count = float(cases.weights.sum()), len(cases.weights)
        self.cases, self.sizes, self.score = cases, sizes, score
        # Scores are rounded to a grid on which sums are exact, so that the way of counting does not settle ties.
        self._grid = 2.0 ** (frexp(self.total)[1] - 32)
        self.tolerance = 8 * self._grid  # a smaller gain is rounding
        self._penalty = log(max(self.total, 2)) / 2 if score == "bic" else 0.0  # for each cell
        self._of_none = self._scores(np.array([[self.total]]), np.zeros(1, int), np.ones(1))[0]
        self._joint = {0: self._of_none}
        # Python hashes 1 << n in only 61 ways. So a set's key is the XOR of codes that have random bits above its mask.
        random = Random(0)
        self._codes = [random.getrandbits(60) << len(sizes) | 1 << variable for variable in range(len(sizes))]
        self._weights = cases.weights if (cases.weights != 1).any() else None
        self._bits: list[Array] = []  # for each variable, a row for each state, with a bit for each case
        self._popcount_cells = 0.0
        if self.total <= min(_MOST_COPIES * count, _EXACT_IN_FLOAT32) and not (cases.weights % 1).any():
            rows = slice(None) if self._weights is None else np.arange(count).repeat(cases.weights.astype(int))
            self._bits = [_packed(cases.columns[variable][rows], size) for variable, size in enumerate(sizes)]
            self._everyone = np.bitwise_or.reduce(self._bits[0], keepdims=True)
            self._ones = np.ones(self._everyone.size, np.float32)
            self._popcount_cells = _POPCOUNT_CELLS * count / self.total

    def inherit(self, other: "Scorer", changed: int) -> None:
        """Takes the scores of another, whose cases differ only in the `changed` variables."""
        self._joint |= {variables: score for variables, score in other._joint.items() if not variables & changed}

    def _key(self, variables: int) -> int:
        return reduce(xor, [self._codes[each] for each in members(variables)], 0)

    def family(self, child: int, parents: int) -> float:
        """The score of a variable given a set of parents."""
        joint, above = self._joint, self._key(parents)
        if (family := above ^ self._codes[child]) not in joint or above not in joint:
            if parents:
                last = parents.bit_length() - 1
                return self.additions(child, parents ^ 1 << last, [last])[0]
            table = counts(self.cases, [child], self.sizes)
            joint[family] = self._scores(table, np.zeros(1, int), np.array([table.size]))[0]
        return joint[family] - joint[above]

    def most_states(self, child: int, parents: int) -> float:
        """The most states of one more parent, past which the table is too large or a perfect fit would not pay."""
        entries = self.sizes[child] * prod([self.sizes[each] for each in members(parents)])
        penalty = self._penalty * (entries - entries // self.sizes[child])
        return min(limits.LEARNED_ENTRIES / entries, -self.family(child, parents) / penalty if penalty else inf)

    def additions(self, child: int, parents: int, candidates: Sequence[int]) -> list[float]:
        """The family's score with each of the candidates as one more parent."""
        if len(self._joint) > _REMEMBERED:
            self._joint = {0: self._of_none}
        joint, codes, above = self._joint, self._codes, self._key(parents)
        family = above ^ codes[child]
        if new := [
            each for each in candidates if family ^ codes[each] not in joint or above ^ codes[each] not in joint
        ]:
            variables = [child, *members(parents)]
            entries = prod([self.sizes[each] for each in variables])
            step = max(1, _COUNTED_ENTRIES // entries)
            for start in range(0, len(new), step):
                self._count(variables, entries, family, new[start : start + step])
        return [joint[family ^ codes[each]] - joint[above ^ codes[each]] for each in candidates]

    def _count(self, variables: list[int], entries: int, family: int, candidates: list[int]) -> None:
        """Scores the sets that add one candidate to a family, and to its parents. The child is first in `variables`.

        Either way of counting gives a row for each state of each candidate, and the candidate that owns each row.
        """
        sizes, child = [self.sizes[each] for each in candidates], variables[0]
        is_small = entries * (sum(sizes) - len(sizes)) <= self._popcount_cells * len(sizes)
        table, owners = (self._by_popcount if is_small else self._by_bincount)(variables, entries, candidates)
        cells, margin = np.array(sizes) * entries, table.reshape(len(table), self.sizes[child], -1).sum(axis=1)
        whole, above = self._scores(table, owners, cells), self._scores(margin, owners, cells // self.sizes[child])
        for each, with_child, without_child in zip(candidates, whole, above, strict=True):
            self._joint.setdefault(family ^ self._codes[each], with_child)
            self._joint.setdefault(family ^ self._codes[child] ^ self._codes[each], without_child)

    def _by_bincount(self, variables: list[int], entries: int, candidates: list[int]) -> tuple[Array, Array]:
        sizes = [self.sizes[each] for each in candidates]
        indices = configurations(self.cases, variables, self.sizes).astype(np.intp)
        scaled = {size: indices * size for size in set(sizes)}
        tables = [
            np.bincount(scaled[size] + self.cases.columns[each], self._weights, entries * size).reshape(-1, size).T
            for each, size in zip(candidates, sizes, strict=True)
        ]
        return np.concatenate(tables, dtype=float), np.arange(len(sizes)).repeat(sizes)

    def _by_popcount(self, variables: list[int], entries: int, candidates: list[int]) -> tuple[Array, Array]:
        """Counts by intersecting bit sets. Each candidate's first state is left out, and found by subtraction."""
        cells = self._bits[variables[0]]
        for variable in variables[1:]:
            cells = (cells[:, None] & self._bits[variable]).reshape(-1, cells.shape[1])
        states = np.concatenate([self._everyone, *[self._bits[each][1:] for each in candidates]])
        table, step = np.empty((len(states), entries)), max(1, _BLOCK_WORDS // cells.size)
        for start in range(0, len(states), step):
            ones = np.bitwise_count(states[start : start + step, None] & cells).astype(np.float32)
            sums = ones.reshape(-1, cells.shape[1]) @ self._ones  # much quicker than `sum`
            table[start : start + step] = sums.reshape(-1, entries)
        others = [self.sizes[each] - 1 for each in candidates]
        firsts = table[0] - np.add.reduceat(table, list(accumulate(others[:-1], initial=1)))
        owners = np.arange(len(others))
        return np.concatenate([firsts, table[1:]]), np.concatenate([owners, owners.repeat(others)])

    def _scores(self, table: Floats, owners: Array, cells: Array) -> list[float]:
        """The scores of sets with so many `cells`, each of which owns some rows of a table of counts."""
        if self.score == "bdeu":
            rows, columns = table.nonzero()
            priors = _IMAGINARY_CASES / cells
            owners = owners[rows]
            terms = _log_gamma(table[rows, columns] + priors[owners]) - _log_gamma(priors)[owners]
        else:
            terms = np.vecdot(table, np.log(table + 1e-300))
        scores = np.bincount(owners, terms) - cells * self._penalty
        rounded: list[float] = (np.rint(scores / self._grid) * self._grid).tolist()
        return rounded


def _packed(column: Array, size: int) -> Array:
    bits = np.zeros((size, -(-len(column) // 64) * 8), np.uint8)
    for state in range(size):
        bits[state, : -(-len(column) // 8)] = np.packbits(column == state)
    return bits.view(np.uint64)
