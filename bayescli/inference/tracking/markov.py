"""The recursions of a hidden Markov chain over numbered states: forward, backward and Viterbi (Rabiner, 1989).

Messages and emissions are logarithms, by [state, row]. Products of matrices are tried first, being much the quicker,
and are trusted only where they cannot have underflowed.
"""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from math import exp

import numpy as np

from bayescli.arrays import Array, Bools, Codes, Floats
from bayescli.inference.tracking.scan import TOLERANCE, Block, Scan

Reduce = Callable[[Floats], Floats]  # over the first axis

_LEAST_LOG = -230.0  # three such factors have a product that a double holds
_LOWEST = -1e300  # stands for the largest of logarithms that are all -inf
_MOST_LEAP = 4096  # entries of work for a step of a transfer matrix, past which single steps are quicker
_MOST_SPARSE = 200  # entries of a matrix for each arc, past which following the arcs beats a product
_STEP_ENTRIES = 2**16  # that stay in the cache


def log_sum(logs: Floats) -> Floats:
    """The logarithm of the sum of exponentials, over the first axis."""
    if len(logs) == 1:
        return np.asarray(logs[0])
    top = logs.max(axis=0, initial=_LOWEST)
    shifted = logs - top
    return np.asarray(np.log(np.exp(shifted, out=shifted).sum(axis=0)) + top)


def log_max(logs: Floats) -> Floats:
    return np.asarray(logs.max(axis=0))


class Transition:
    """A stochastic matrix, by [source, destination], to be applied to messages."""

    def __init__(self, logs: Floats) -> None:
        self.logs = logs

    @cached_property
    def matrix(self) -> Floats:
        return np.exp(self.logs.T, order="C")

    @cached_property
    def reversed(self) -> "Transition":
        return Transition(self.logs.T)

    @cached_property
    def arcs(self) -> tuple[Codes, Floats]:
        """By [arc, destination], its source and its weight. Lags and static variables leave few arcs."""
        is_zero = self.logs == -np.inf
        most = int((~is_zero).sum(axis=0).max())
        if 2 * most > len(is_zero):
            return np.arange(len(is_zero))[:, None], self.logs
        sources = is_zero.argsort(axis=0, kind="stable")[:most]
        return sources, np.take_along_axis(self.logs, sources, axis=0)

    @cached_property
    def _with_ones(self) -> Floats:
        return np.stack([self.logs, np.ones(self.logs.shape)], axis=-1)

    def of_logs(self, reduce: Reduce, messages: Floats) -> Floats:
        """For each destination, the sum or the largest over its sources."""
        (sources, weights), flat = self.arcs, messages.reshape(len(messages), -1)
        step = max(8, _STEP_ENTRIES // flat.size)
        parts = [slice(start, start + step) for start in range(0, len(sources), step)]
        if weights is self.logs and flat.shape[1] > 16:
            # The outer sum a + b is the product of (a, 1) and (1, b), which is twice as quick as broadcasting.
            pairs = np.ones((len(flat), 2, flat.shape[1]))
            pairs[:, 1] = flat
            totals = [reduce(self._with_ones[part] @ pairs[part]) for part in parts]
        else:
            totals = [reduce(flat[sources[part]] + weights[part, :, None]) for part in parts]
        return (totals[0] if len(totals) == 1 else reduce(np.array(totals))).reshape(messages.shape)


def by_phase(
    apply: Callable[[Transition, Array], Array], moves: Sequence[Transition], messages: Array, phases: Codes
) -> Array:
    """Applies to each message the transition into its phase. `moves` are those into phases from 1 on."""
    result = apply(moves[-1], messages)
    for phase, move in enumerate(moves[:-1], 1):
        if (early := phases == phase).any():
            result[..., early] = apply(move, messages[..., early])
    return result


def moved(moves: Sequence[Transition], messages: Floats, phases: Codes, reduce: Reduce = log_sum) -> Floats:
    return by_phase(lambda move, some: move.of_logs(reduce, some), moves, messages, phases)


def propagate(
    block: Block,
    moves: Sequence[Transition],
    emissions: Floats,
    given: Floats,
    reverse: bool = False,
    reduce: Reduce = log_sum,
) -> Floats:
    """The message that reaches each row: the last row's times its emission, normalised, and moved one step.

    No emission may exceed 0. `given` has the message that reaches each series' first row, or in `reverse` its last.
    """

    def in_logs(messages: Floats, emitted: Floats, phases: Codes) -> Floats:
        joint = messages + emitted
        return moved(moves, joint - reduce(joint), phases, reduce)

    def in_products(messages: Floats, emitted: Floats, phases: Codes) -> Floats:
        joint = messages * emitted
        joint /= joint.sum(axis=0)
        return by_phase(lambda move, some: move.matrix @ some, moves, joint, phases)

    def of_transfers(transfers: Floats, emitted: Floats, phases: Codes) -> Floats:
        joint = transfers + emitted[:, None]
        return moved(moves, joint - joint.max(axis=(0, 1), initial=_LOWEST), phases, reduce)

    if block.count == 1:
        return given
    size, phases = len(emissions), block.phases if reverse else block.phases + 1
    leap = cache(lambda: _leap(Scan(block, of_transfers, (emissions, phases), given[:, None], reverse), reduce))
    can_leap = size * moves[-1].arcs[1].size <= _MOST_LEAP
    if reduce is log_sum and size <= _MOST_SPARSE * len(moves[-1].arcs[0]):
        products = Scan(block, in_products, (np.exp(emissions), phases), _exp(given), reverse)
        messages = products.messages(np.ones(size), _differ, (lambda: _exp(leap())) if can_leap else None)
        messages = np.log(messages, out=messages)
        # What underflows is negligible beside entries that are all large; and with no small factor, nothing does.
        factors = messages, emissions, *(move.logs for move in moves)
        if messages.min() > _LEAST_LOG or all(((each > _LEAST_LOG) | (each == -np.inf)).all() for each in factors):
            return messages
    logs = Scan(block, in_logs, (emissions, phases), given, reverse)
    return logs.messages(np.zeros(size), _logs_differ, leap if can_leap else None, is_heavy=True)


def _exp(logs: Floats) -> Floats:
    """Exponentials in which what is too small to trust stays in sight, and does not become 0."""
    return np.where(logs == -np.inf, 0.0, np.maximum(np.exp(logs), exp(_LEAST_LOG - 1)))


def _differ(first: Floats, second: Floats) -> Bools:
    return np.abs(first - second) > TOLERANCE * first


def _logs_differ(first: Floats, second: Floats) -> Bools:
    return np.asarray(np.abs(first - second) > TOLERANCE * (1 + np.abs(np.maximum(first, second))))


def _leap(scan: Scan, reduce: Reduce) -> Floats:
    """The message at the start of each segment, from the segments' transfer matrices, which `scan` works out."""
    size, count = len(scan.given), scan.block.segments
    _, transfers = scan.sweep(np.log(np.eye(size))[..., None].repeat(count, axis=-1), slice(None), None, None)
    restarts = scan.series.max(axis=0) >= 0
    starts, message = np.empty((size, count)), np.zeros(size)
    for segment in range(count)[:: scan.way]:
        starts[:, segment] = message
        message = transfers[:, 0, segment] if restarts[segment] else reduce((transfers[..., segment] + message).T)
        message = message - reduce(message)
    return starts


def backtrack(block: Block, moves: Sequence[Transition], scores: Floats, later: Codes | None) -> Codes:
    """Viterbi's backward pass: each row's state on the best path, from the scores of the best paths up to it.

    `later` is the state that follows the block's last row. The number of states stands for none, or no path.
    """
    ranks = np.arange(len(scores), 0, -1, dtype=np.int16)[:, None]

    def step(following: Codes, own: Floats, phases: Codes) -> Codes:
        weights = by_phase(lambda move, some: move.logs.take(some, axis=1, mode="clip"), moves, following, phases)
        weights[:, following == len(own)] = 0.0
        weights += own
        is_best = weights == weights.max(axis=0, initial=_LOWEST)
        return np.asarray(len(own) - (is_best * ranks).max(axis=0))  # `argmax` is slow along this axis

    none, inputs = np.array(len(scores)), (scores, block.phases + 1)
    following = Scan(block, step, inputs, block.at_ends(none, later), reverse=True).messages(none, np.not_equal)
    # Each row's own state is what the row before it was told, but for the first of a segment or of a series.
    states = np.roll(following, block.segments)
    firsts = np.union1d(np.arange(block.segments), block.first)
    states[firsts] = step(following[firsts], scores[:, firsts], inputs[1][firsts])
    return states
