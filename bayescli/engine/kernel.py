"""The factor product that every step of an elimination runs, and the kernels that do it on plain lists.

A step multiplies two tables and sums out some of the variables that they share. With the axes grouped by their roles
that is a batch of matrix products:

    result[batch, left, right] = sum over summed of a[batch, left, summed] * b[batch, summed, right]

**Numbers below 1e-308** are doubles with a binary exponent beside them, and scaling by a power of two rounds nothing.
One exponent serves a whole table (in a batch, a whole case of it). Each table also has a bound on its least positive
entry, so a product that could underflow is known beforehand. If rescaling cannot prevent it, the entries are too far
apart to share an exponent: `OutOfRange` is raised, and the work starts again on `arrays.WideKernel`, where each entry
has its own.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from math import frexp, gcd, lcm, ldexp, log2, prod
from operator import add, itemgetter, mul
from typing import Any, Generic, TypeVar

from bayescli.engine.problem import Factor, Restriction, Scope, Shape
from bayescli.numeric import WIDE, Number, Numbers
from bayescli.tuples import NamedTuple

T = TypeVar("T")
S = TypeVar("S")  # a tuple or a list
V = TypeVar("V")  # how a kernel stores the entries of a table

Multiply = Callable[[V, V], V]
Picks = tuple[int | Sequence[int] | None, ...]  # for each axis: the one state to take, several, or None for all
Picker = Callable[[S], S]
Rationals = tuple[Sequence[int], int]  # whole numerators, and the denominator that they share

LOWEST_FLOOR = -960  # doubles keep all their digits down to 2^-1022, and rescaling may cost a few powers more
_SHORT_BITS = 256
_SMALL_TABLE = 2000  # entries
_FEW_TERMS = 32  # up to here, a product on lists spends less on loops by listing every term


class OutOfRange(Exception):
    """The entries of one table are too far apart to share an exponent."""


class Potential(Generic[V]):
    """A factor during a run. It stands for `values` times 2^`exponent`, and no value lies between 0 and 2^`floor`."""

    __slots__ = ("exponent", "floor", "scope", "shape", "values")

    def __init__(self, values: V, scope: Scope, shape: Shape, exponent: Any = 0, floor: float = 0.0) -> None:
        self.values = values
        self.scope = scope
        self.shape = shape
        self.exponent = exponent  # an integer; in a batch it may be an array, with one for each case
        self.floor = floor


class ProductAxes(NamedTuple):
    """The axes of a product, by role. They are numbered through both tables, and a shared one has its first number."""

    sizes: Shape
    first: Sequence[int]  # the axes of the first table, in the order in which it is stored
    second: Sequence[int]
    batch: list[int]  # shared and kept
    summed: list[int]  # shared and not kept
    left: list[int]  # in the first table only
    right: list[int]  # in the second only

    def size(self, axes: Iterable[int]) -> int:
        return prod(map(self.sizes.__getitem__, axes))


class Kernel(ABC, Generic[V]):
    """The operations on tables that a plan needs. A subclass says how entries are stored and multiplied."""

    seconds_per_entry: float
    bytes_per_entry: int

    def __init__(self) -> None:
        # A product's recipe depends on shapes alone, and shapes repeat, within a plan and from one to the next.
        self._recipe = lru_cache(maxsize=8192)(self._make_recipe)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return type(self), ()

    @abstractmethod
    def table(self, factor: Factor) -> Potential[V]:
        """A whole factor, as this kernel stores it."""

    @abstractmethod
    def select(self, values: V, shape: Shape, picks: Picks) -> V:
        """The entries with the picked states."""

    @abstractmethod
    def multiplier(self, layout: ProductAxes, maximise: bool) -> tuple[Multiply[V], list[int]]:
        """A function from the entries of two tables to those of their product, and the axes of that product."""

    @abstractmethod
    def flat(self, values: V) -> Numbers:
        """The entries in order, the last axis changing fastest."""

    @abstractmethod
    def extent(self, values: V) -> tuple[float, float]:
        """The least entry above zero, and the sum."""

    @abstractmethod
    def scaled(self, values: V, multiple: float) -> V:
        """Every entry multiplied by one number."""

    def restrict(self, table: Potential[V], restriction: Restriction) -> Potential[V]:
        """Factor reduction: the part of a table that agrees with a restriction. Fixed variables leave its scope."""
        fixed, narrowed, scope = restriction.fixed, restriction.narrowed, table.scope
        if fixed.keys().isdisjoint(scope) and (not narrowed or narrowed.keys().isdisjoint(scope)):
            return table
        picks = tuple([fixed.get(v, narrowed.get(v)) for v in scope] if narrowed else map(fixed.get, scope))
        kept, shape = _free_axes(table.shape, picks)
        return Potential(self.select(table.values, table.shape, picks), kept(scope), shape, table.exponent, table.floor)

    def contract(self, a: Potential[V], b: Potential[V], keep: Container[int], maximise: bool = False) -> Potential[V]:
        """The factor product of two tables, summed or maximised over the shared variables that are not in `keep`."""
        if a.floor + b.floor < LOWEST_FLOOR:
            self.rescale(a)
            self.rescale(b)
            if a.floor + b.floor < LOWEST_FLOOR:
                raise OutOfRange
        scope = a.scope
        shared = tuple([(scope.index(v), v in keep) if v in scope else None for v in b.scope])
        multiply, pick, shape = self._recipe(a.shape, b.shape, shared, maximise)
        values = multiply(a.values, b.values)
        result = Potential(values, pick(scope + b.scope), shape, a.exponent + b.exponent, a.floor + b.floor)
        # Measuring small tables early keeps the bounds tight, so that the large ones seldom need it.
        if result.floor < LOWEST_FLOOR / 5 and prod(shape) < _SMALL_TABLE:
            self.rescale(result)
        return result

    def read(self, table: Potential[V]) -> list[Number]:
        """The numbers that a table stands for: Decimals, if floats might not hold them."""
        values, exponent = self.flat(table.values), table.exponent
        if not exponent:
            return list(values)
        if table.floor + exponent > LOWEST_FLOOR:
            return [ldexp(value, exponent) for value in values]
        scale = WIDE.power(2, exponent)
        return [WIDE.multiply(Decimal(value), scale) for value in values]

    def rescale(self, table: Potential[V]) -> None:
        """Measures the floor, until now only a bound, and moves a power of two to the exponent so the sum is near 1."""
        least, total = self.extent(table.values)
        shift = frexp(total)[1]
        if -30 < shift <= 0:
            shift = 0  # not worth a pass over the table
        else:
            table.values = self.scaled(table.values, ldexp(1.0, -shift))
        table.exponent += shift
        table.floor = min(log2(least) - shift, 0.0)

    def _make_recipe(
        self, first: Shape, second: Shape, shared: tuple[tuple[int, bool] | None, ...], maximise: bool
    ) -> tuple[Multiply[V], Picker[Shape], Shape]:
        """How to multiply tables of two shapes, how to pick the result's scope from theirs, and its shape.

        `shared` has, for each axis of the second table that is shared, that of the first, and whether it is kept.
        """
        second_axes = [match[0] if match else axis for axis, match in enumerate(shared, len(first))]
        batch = [axis for axis, kept in filter(None, shared) if kept]
        summed = [axis for axis, kept in filter(None, shared) if not kept]
        # Following the larger table's order of axes spares it most of the copying.
        if prod(first) >= prod(second):
            batch.sort()
            summed.sort()
        left = [axis for axis in range(len(first)) if axis not in second_axes]
        right = [axis for axis in second_axes if axis >= len(first)]
        layout = ProductAxes(first + second, range(len(first)), second_axes, batch, summed, left, right)
        multiply, axes = self.multiplier(layout, maximise)
        pick: Picker[Shape] = _picker(axes)
        return multiply, pick, pick(layout.sizes)


def doubles(factor: Factor, values: V) -> Potential[V]:
    """A factor as a table of doubles with one exponent, if that can hold it."""
    if factor.floor < LOWEST_FLOOR:
        raise OutOfRange
    return Potential(values, factor.scope, factor.shape, 0, factor.floor)


class ListKernel(Kernel[Numbers]):
    """Doubles in flat lists. A small plan is done before numpy could be imported."""

    seconds_per_entry = 8e-8  # with the making of its recipes, in plans so large that the choice of kernel matters
    bytes_per_entry = 80

    def table(self, factor: Factor) -> Potential[Numbers]:
        return doubles(factor, factor.values)

    def select(self, values: Numbers, shape: Shape, picks: Picks) -> Numbers:
        return _selector(shape, picks)(values)

    def multiplier(self, layout: ProductAxes, maximise: bool) -> tuple[Multiply[Numbers], list[int]]:
        axes = layout.batch + layout.left + layout.right
        small = layout.size(axes + layout.summed) <= _FEW_TERMS or layout.size(layout.left + layout.right) < 4
        return (_by_terms if small else _by_rows)(layout, max if maximise else sum), axes

    def flat(self, values: Numbers) -> Numbers:
        return list(map(float, values))

    def extent(self, values: Numbers) -> tuple[float, float]:
        return min(filter(None, values), default=1.0), sum(values)

    def scaled(self, values: Numbers, multiple: float) -> Numbers:
        return [value * multiple for value in values]


class FractionKernel(Kernel[Rationals]):
    """Exact answers: the list kernel on integers, over one denominator for each table, which spares a gcd in each term.

    They cannot underflow, so these tables are never rescaled.
    """

    seconds_per_entry = 1e-6
    bytes_per_entry = 300

    def table(self, factor: Factor) -> Potential[Rationals]:
        ratios = [value.as_integer_ratio() for value in factor.values]
        common = lcm(*{denominator for _, denominator in ratios})
        numerators = [numerator * (common // denominator) for numerator, denominator in ratios]
        return Potential((numerators, common), factor.scope, factor.shape)

    def select(self, values: Rationals, shape: Shape, picks: Picks) -> Rationals:
        return LISTS.select(values[0], shape, picks), values[1]

    def multiplier(self, layout: ProductAxes, maximise: bool) -> tuple[Multiply[Rationals], list[int]]:
        multiply, axes = LISTS.multiplier(layout, maximise)
        return lambda a, b: _lowest_terms(multiply(a[0], b[0]), a[1] * b[1]), axes

    def flat(self, values: Rationals) -> Numbers:
        return [Fraction(numerator, values[1]) for numerator in values[0]]

    def extent(self, values: Rationals) -> tuple[float, float]:
        raise NotImplementedError

    def scaled(self, values: Rationals, multiple: float) -> Rationals:
        raise NotImplementedError


def _lowest_terms(numerators: Sequence[int], denominator: int) -> Rationals:
    """A table in its lowest terms, while its numbers are short. For long ones a gcd costs more than it saves."""
    if denominator.bit_length() < _SHORT_BITS and (common := gcd(denominator, *numerators)) > 1:
        return [numerator // common for numerator in numerators], denominator // common
    return numerators, denominator


LISTS, FRACTIONS = ListKernel(), FractionKernel()


def _by_terms(layout: ProductAxes, combine: Callable[[Iterable[float]], float]) -> Multiply[Numbers]:
    """A product that spreads both tables over all the axes, multiplies them entry by entry, and combines each run."""
    axes = layout.batch + layout.left + layout.right + layout.summed
    first, second = _transposer(layout, layout.first, axes), _transposer(layout, layout.second, axes)
    length = layout.size(layout.summed)
    if length == 1:
        return lambda a, b: list(map(mul, first(a), second(b)))
    if length == 2 and combine is sum:  # the commonest step of all; both arguments of `add` come from one iterator
        return lambda a, b: list(map(add, terms := map(mul, first(a), second(b)), terms))
    return lambda a, b: list(map(combine, _runs(map(mul, first(a), second(b)), length)))


def _by_rows(layout: ProductAxes, combine: Callable[[Iterable[float]], float]) -> Multiply[Numbers]:
    """A product that cuts both tables into rows along the summed axes, and takes the dot product of each pair."""
    first = _transposer(layout, layout.first, layout.batch + layout.left + layout.summed)
    second = _transposer(layout, layout.second, layout.batch + layout.right + layout.summed)
    left, right, length = map(layout.size, (layout.left, layout.right, layout.summed))

    def multiply(a: Numbers, b: Numbers) -> Numbers:
        if length == 1:
            entries = zip(_runs(first(a), left), _runs(second(b), right), strict=True)
            return [x * y for xs, ys in entries for x in xs for y in ys]
        rows = zip(_runs(_runs(first(a), length), left), _runs(_runs(second(b), length), right), strict=True)
        # A short dot product is several times quicker written out.
        if combine is sum and length == 2:
            return [x0 * y0 + x1 * y1 for xs, ys in rows for x0, x1 in xs for y0, y1 in ys]
        if combine is sum and length == 3:
            return [x0 * y0 + x1 * y1 + x2 * y2 for xs, ys in rows for x0, x1, x2 in xs for y0, y1, y2 in ys]
        if combine is sum and length == 4:
            return [
                x0 * y0 + x1 * y1 + x2 * y2 + x3 * y3
                for xs, ys in rows
                for x0, x1, x2, x3 in xs
                for y0, y1, y2, y3 in ys
            ]
        return [combine(map(mul, x, y)) for xs, ys in rows for x in xs for y in ys]

    return multiply


def _runs(items: Iterable[T], length: int) -> Iterator[tuple[T, ...]]:
    """The items in tuples of one length."""
    return zip(*[iter(items)] * length, strict=False)


def _picker(indices: list[int]) -> Picker[Any]:
    """A function that takes the items at these indices from a sequence, as a sequence however few they are."""
    if len(indices) > 1:
        return itemgetter(*indices)
    return itemgetter(slice(indices[0], indices[0] + 1) if indices else slice(0))


def _strided(axes: list[tuple[Sequence[int], int]]) -> Picker[Numbers]:
    """A picker of the entries of a flat table, given the states to take along each axis, and its stride."""
    start = sum([states[0] * stride for states, stride in axes])
    indices: Sequence[int] = range(start, start + 1)  # a range for as long as they are evenly spaced
    for states, stride in reversed(axes):
        if len(states) == 1:
            continue
        if not stride:
            indices = list(indices) * len(states)
        elif len(indices) == 1 and isinstance(states, range):
            indices = range(start, start + len(states) * stride, stride)
        elif isinstance(indices, range) and isinstance(states, range) and indices.stop == start + stride:
            indices = range(start, start + len(states) * stride, indices.step)
        else:
            offsets = [(state - states[0]) * stride for state in states]
            indices = [offset + index for offset in offsets for index in indices]
    if isinstance(indices, range):
        return itemgetter(slice(indices.start, indices.stop, indices.step))
    return itemgetter(*indices)


def _transposer(layout: ProductAxes, stored: Sequence[int], wanted: list[int]) -> Callable[[Numbers], Iterable[float]]:
    """A function that gives a table's entries in the order of the `wanted` axes, repeated along any it lacks."""
    if wanted == list(stored):
        return iter
    strides, stride = {}, 1
    for axis in reversed(stored):
        strides[axis] = stride
        stride *= layout.sizes[axis]
    return _strided([(range(layout.sizes[axis]), strides.get(axis, 0)) for axis in wanted])


@lru_cache(maxsize=4096)
def _selector(shape: Shape, picks: Picks) -> Picker[Numbers]:
    states = [[pick] if isinstance(pick, int) else pick or range(size) for pick, size in zip(picks, shape, strict=True)]
    return _strided([(chosen, prod(shape[axis + 1 :])) for axis, chosen in enumerate(states)])


@lru_cache(maxsize=4096)
def _free_axes(shape: Shape, picks: Picks) -> tuple[Picker[Shape], Shape]:
    """A picker of the axes that are not fixed, and their sizes."""
    sizes = {axis: len(pick or range(shape[axis])) for axis, pick in enumerate(picks) if not isinstance(pick, int)}
    return _picker(list(sizes)), tuple(sizes.values())
