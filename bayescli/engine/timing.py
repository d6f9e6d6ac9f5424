"""Predicts the time of each step of a plan: from shapes alone, and for fractions from their digits too."""

from collections.abc import Callable, Sequence
from math import lcm, prod

from bayescli.engine.elimination import Run
from bayescli.engine.kernel import FractionKernel, Kernel, ListKernel, V

_CACHED_ENTRIES = 2**20  # larger tables miss the processor's cache, and their memory comes fresh from the system
_STEP_SECONDS = 8e-6
_TERM_SECONDS = 3.5e-8  # of a product on lists
_WORD_BITS, _WORD_SECONDS = 30, 3.2e-10  # Python multiplies integers word by word
_KARATSUBA_WORDS = 70  # from which it does better than that


def on_lists(kernel: Kernel[V]) -> bool:
    """Whether a kernel is plain Python, and not numpy."""
    return isinstance(kernel, ListKernel | FractionKernel)


def array_work(terms: int, touched: int) -> int:
    """A step's work on numpy, in entries. A matrix product does many terms in the time it takes to copy one entry."""
    return terms // 16 + (touched // 2 if touched < _CACHED_ENTRIES else touched * 5 // 4)


def step_timer(run: Run[V], passes: int) -> Callable[[Sequence[int]], list[float]]:
    """A function from the variables' sizes to the seconds of each step forward, and with three passes each step back.

    Two passes are a forward one of maxima, which take about twice as long as sums on numpy.
    """
    plan, kernel = run.plan, run.kernel
    steps = list(enumerate(plan.steps, plan.leaves))
    bits, filled = [0] * len(plan.scopes), [1.0] * len(plan.scopes)  # of a denominator; the share that is not zero
    if isinstance(kernel, FractionKernel):
        for leaf, factor in enumerate(run.factors):
            bits[leaf] = (lcm(*{value.as_integer_ratio()[1] for value in factor.values}) - 1).bit_length()
            filled[leaf] = sum(map(bool, factor.values)) / len(factor.values)
        for result, (a, b) in steps:
            bits[result] = bits[a] + bits[b]
            summed = prod([run.sizes[variable] for variable in plan.scopes[a] - plan.scopes[result]])
            filled[result] = 1 - (1 - filled[a] * filled[b]) ** summed

    def step_seconds(sizes: Sequence[int]) -> list[float]:
        entries = [prod(map(sizes.__getitem__, scope)) for scope in plan.scopes]
        forward, backward = [], []
        for result, (a, b) in steps:
            terms = prod(map(sizes.__getitem__, plan.scopes[a] | plan.scopes[b]))
            if on_lists(kernel):
                plain, rest = _STEP_SECONDS + terms * _TERM_SECONDS, bits[plan.root] - bits[result]
                forward.append(plain + terms * filled[a] * filled[b] * _long_seconds(bits[a], bits[b]))
                backward.append(sum(plain + terms * filled[t] * _long_seconds(rest, bits[t]) for t in (a, b)))
            else:
                work = array_work(terms, entries[a] + entries[b] + entries[result])
                plain = _STEP_SECONDS + work * kernel.seconds_per_entry
                forward.append(2 * plain if passes == 2 else plain)
                backward.append(2 * plain)
        return forward + backward[::-1] if passes > 2 else forward

    return step_seconds


def _long_seconds(first_bits: int, second_bits: int) -> float:
    """What their length adds to the time to multiply two integers and add the product to a sum."""
    short, long = sorted((first_bits / _WORD_BITS, second_bits / _WORD_BITS))
    if short > _KARATSUBA_WORDS:
        short = _KARATSUBA_WORDS * (short / _KARATSUBA_WORDS) ** 0.585
    return _WORD_SECONDS * long * (short + 3)
