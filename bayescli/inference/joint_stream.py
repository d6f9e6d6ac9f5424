"""A joint table that is too large to hold, or is restricted to an event, as a stream of rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product

from bayescli.model.events import (
    Event,
    Is,
    assignment,
    conjunction,
    conjuncts,
    holds,
    variables_in,
)
from bayescli.model.logic import SatSolver, ThresholdCells
from bayescli.model.questions import Question
from bayescli.numeric import Number, Numbers, ratio

Assignment = tuple[int, ...]
Weigh = Callable[[tuple[int, ...], Mapping[int, int]], Numbers]  # a table over some variables, with others fixed


def stream_rows(
    question: Question, sizes: Sequence[int], weigh: Weigh, whole: Number, block_rows: int
) -> Iterator[tuple[Assignment, Number]]:
    """A joint table as a stream: the rows in which the target can hold, each with its weight divided by `whole`.

    The trailing variables make a block, which `weigh` computes at once for each assignment to the leading ones. So the
    table's size costs time, and not memory.
    """
    variables = question.open
    states, remainder = _allowed_states(question.target, variables, sizes)
    if not all(states):
        return
    # The block starts at `split`. It takes variables from the end while they fit, and at least one that can vary.
    split, rows = len(variables), 1
    while split and (rows == 1 or rows * len(states[split - 1]) <= block_rows):
        split -= 1
        rows *= len(states[split])
    free = tuple(v for v, options in zip(variables[split:], states[split:], strict=True) if len(options) > 1)
    offsets = [0]  # where each of the block's allowed rows is in the full table over `free`
    for variable, options in zip(variables[split:], states[split:], strict=True):
        if variable in free:
            offsets = [offset * sizes[variable] + state for offset in offsets for state in options]
    allows = _satisfiable(remainder, variables)
    for prefix in _prefixes(states[:split], allows):
        weights = weigh(free, dict(zip(variables[:split], prefix, strict=True)))
        for offset, suffix in zip(offsets, product(*states[split:]), strict=True):
            if weights[offset] or allows(prefix + suffix):
                yield prefix + suffix, ratio(weights[offset], whole)


def _allowed_states(target: Event, variables: Sequence[int], sizes: Sequence[int]) -> tuple[list[list[int]], Event]:
    """The states that the target's simple conjuncts allow each variable, and the conjunction of its other parts."""
    allowed = {variable: frozenset(range(sizes[variable])) for variable in variables}
    rest = []
    for part in conjuncts(target):
        if isinstance(part, Is) and part.variable in allowed:
            allowed[part.variable] &= part.states
        else:
            rest.append(part)
    return [sorted(states) for states in allowed.values()], conjunction(rest)


def _satisfiable(event: Event, variables: Sequence[int]) -> Callable[[Assignment], bool]:
    """A test of whether the event is satisfiable, given the states of the first few variables."""
    named = set(variables_in(event))
    positions = [position for position, variable in enumerate(variables) if variable in named]
    discrete = ThresholdCells([event]).discrete(event)

    def allows(row: Assignment) -> bool:
        known = {variables[position]: row[position] for position in positions if position < len(row)}
        if len(known) == len(named):
            return holds(event, known)
        return SatSolver().example(conjunction((discrete, assignment(known, known.values())))) is not None

    return allows


def _prefixes(states: list[list[int]], allows: Callable[[Assignment], bool]) -> Iterator[Assignment]:
    """Depth-first search: the assignments to the leading variables, pruned wherever `allows` rejects a beginning."""
    pending: list[Assignment] = [()]
    while pending:
        row = pending.pop()
        end = len(row)
        while end < len(states) and len(states[end]) == 1:  # these leave no choice, so one test covers them all
            end += 1
        row += tuple(options[0] for options in states[len(row) : end])
        if not allows(row):
            continue
        if end == len(states):
            yield row
        else:
            pending += [(*row, state) for state in reversed(states[end])]
