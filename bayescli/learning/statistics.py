"""Sufficient statistics of weighted cases: counts of discrete variables, and moments of continuous ones.

Neither needs a network. Those of two sets of cases add by `+`, so a file can be taken a batch at a time.
Where no sums are sufficient, the cases themselves are kept in a spill buffer, which adds in the same way.
"""

from __future__ import annotations

import pickle
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import prod
from weakref import finalize

import numpy as np

from bayescli.arrays import Array, Bools, Codes, Floats, distinct
from bayescli.errors import InputError
from bayescli.tuples import NamedTuple

_HELD_BYTES = 2**25
_MERGED_BYTES = 2**23


class Cases(NamedTuple):
    """Cases as a column for each variable, and how many times each case counts."""

    columns: Mapping[int, Array]
    weights: Floats

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (self.weights, *self.columns.values()))

    def pick(self, cases: Codes | Bools | slice) -> Cases:
        return Cases({variable: column[cases] for variable, column in self.columns.items()}, self.weights[cases])

    def without_repeats(self) -> Cases:
        """Equal cases as one, with their total weight. Measurements seldom repeat, so they are not compared."""
        if not len(self.weights) or any(column.dtype.kind == "f" for column in self.columns.values()):
            return self
        first, kinds = distinct(list(self.columns.values()))
        return self.pick(first)._replace(weights=totals(kinds, self.weights, len(first)))


def concatenated(batches: Sequence[Cases]) -> Cases:
    """Batches with the same columns, one after another."""
    columns = {name: np.concatenate([cases.columns[name] for cases in batches]) for name in batches[0].columns}
    return Cases(columns, np.concatenate([cases.weights for cases in batches]))


def totals(groups: Codes, values: Floats, count: int) -> Floats:
    """The sum of the values in each of `count` groups."""
    if count == 1:
        return np.array([values.sum()])
    return np.bincount(groups, values, count).astype(np.float64, copy=False)


def configurations(cases: Cases, variables: Sequence[int], sizes: Sequence[int]) -> Codes:
    """The index of each case among the joint states of some variables, the last changing fastest."""
    if not variables:
        return np.zeros(len(cases.weights), np.int32)
    indices = cases.columns[variables[0]].astype(np.int32)
    for variable in variables[1:]:
        indices *= sizes[variable]
        indices += cases.columns[variable]
    return indices


def counts(cases: Cases, variables: Sequence[int], sizes: Sequence[int]) -> Floats:
    """The contingency table of variables with no missing values: a column for each state of the last."""
    entries = prod([sizes[variable] for variable in variables])
    return totals(configurations(cases, variables, sizes), cases.weights, entries).reshape(-1, sizes[variables[-1]])


class Moments(NamedTuple):
    """The weight, means and scatter of k columns, in each of g groups of cases.

    The scatter matrix is held as a square root: the R of a QR factorisation of the centred cases. Forming the matrix
    itself, as the normal equations do, would lose twice the digits where columns are nearly collinear.
    """

    weights: Floats  # g
    means: Floats  # g x k
    roots: Floats  # g x k x k; each one's transpose times itself is the scatter about the means

    def __add__(self, other: Moments) -> Moments:  # type: ignore[override]
        """Pools two sets of cases by the update of Chan, Golub and LeVeque (1979), in square-root form."""
        weights, gaps = self.weights + other.weights, other.means - self.means
        share = other.weights / _divisors(weights)
        between = np.sqrt(self.weights * share)[:, None] * gaps
        stacked = np.concatenate([self.roots, other.roots, between[:, None]], axis=1)
        return Moments(weights, self.means + gaps * share[:, None], triangular_root(stacked))

    def pooled(self) -> Moments:
        """All the groups as one."""
        between = moments(list(self.means.T), self.weights)
        stacked = np.concatenate([between.roots[0], *self.roots])
        return Moments(between.weights, between.means, triangular_root(stacked)[None])

    def covariance_root(self, group: int) -> Floats:
        """A matrix whose transpose times itself is a group's covariance. Its columns' lengths are the deviations."""
        root: Floats = self.roots[group] / np.sqrt(self.weights[group] or 1.0)
        return root


def moments(columns: Sequence[Floats], weights: Floats, groups: Codes | None = None, count: int = 1) -> Moments:
    """The moments of some columns in each of `count` groups, by modified Gram-Schmidt on all groups at once."""
    if groups is None:
        groups = np.zeros(len(weights), np.intp)
    group_weights = totals(groups, weights, count)
    means, roots = np.zeros((count, len(columns))), np.zeros((count, len(columns), len(columns)))
    residuals = []
    for index, column in enumerate(columns):
        for _ in range(2):  # the second pass takes out the rounding of the first, which is large for epoch times
            shift = totals(groups, weights * column, count) / _divisors(group_weights)
            means[:, index] += shift
            column = column - shift[groups]
        residuals.append(column)
    for index in range(len(columns)):
        pivot = residuals[index]
        weighted = weights * pivot
        squares = totals(groups, weighted * pivot, count)
        roots[:, index, index] = np.sqrt(squares)
        for later in range(index + 1, len(columns)):
            slopes = totals(groups, weighted * residuals[later], count) / _divisors(squares)
            roots[:, index, later] = slopes * roots[:, index, index]
            residuals[later] -= slopes[groups] * pivot
    return Moments(group_weights, means, roots)


def triangular_root(rows: Floats) -> Floats:
    """The R of a QR factorisation: a small matrix with the same sums of squares and products as some stacked rows."""
    return np.asarray(np.linalg.qr(rows, mode="r"))


def _divisors(values: Floats) -> Floats:
    """With 1 for 0, so that an empty group's averages come out as 0."""
    return np.where(values > 0, values, 1.0)


class SpillBuffer:
    """Batches of cases that are gone through many times: in memory while they are few, and on disk beyond that.

    It grows by `+`, which leaves both operands as they were.
    """

    def __init__(self, *held: Cases, files: Sequence[_File] = ()) -> None:
        self._held = [cases for cases in held if len(cases.weights)]
        self._files = files

    def __add__(self, other: SpillBuffer) -> SpillBuffer:
        held, files = [*self._held, *other._held], [*self._files, *other._files]
        if _bytes(held) < _HELD_BYTES:
            return SpillBuffer(*held, files=files)
        return SpillBuffer(files=[*files, _File(held)])

    def __iter__(self) -> Iterator[Cases]:
        for file in self._files:
            yield from file.read()
        yield from self._held

    def __bool__(self) -> bool:
        return bool(self._held or self._files)


def merged(batches: Iterable[Cases]) -> SpillBuffer:
    """The same cases in fewer and larger batches, with repeats counted instead of kept."""
    buffer = SpillBuffer()
    waiting: list[Cases] = []
    for cases in batches:
        waiting.append(cases)
        if _bytes(waiting) > _MERGED_BYTES:
            waiting = [concatenated(waiting).without_repeats()]
            if _bytes(waiting) > _MERGED_BYTES // 2:
                buffer += SpillBuffer(waiting.pop())
    return buffer + SpillBuffer(concatenated(waiting).without_repeats()) if waiting else buffer


class _File:
    """Batches in a temporary file. It has no name, so no other program can change it, and nothing is left behind."""

    def __init__(self, batches: list[Cases]) -> None:
        from tempfile import TemporaryFile

        try:
            self._file = TemporaryFile()  # noqa: SIM115
            finalize(self, self._file.close)
            with open(self._file.fileno(), "wb", closefd=False) as sink:  # so that nothing is left to fail later
                pickle.dump(batches, sink, pickle.HIGHEST_PROTOCOL)
        except OSError as error:
            message = f"cannot set cases aside in a temporary file: {error.strerror}"
            raise InputError("file", message, "set TMPDIR to a folder with more room") from None

    def read(self) -> list[Cases]:
        self._file.seek(0)
        batches: list[Cases] = pickle.load(self._file)
        return batches


def _bytes(batches: list[Cases]) -> int:
    return sum(cases.nbytes for cases in batches)
