"""A weighted sum against a bound, as a chain of partial sums: its cost is linear in the number of terms."""

from collections.abc import Callable, Iterator, Sequence

from bayescli import limits
from bayescli.errors import LimitError
from bayescli.model.events import RELATIONS, Is, WeightedSum

SumStep = tuple[int, int, list[int]]  # a variable, the number of states after it, and the factor's values


def partial_sums(event: WeightedSum, parts: Sequence[Is], sizes: Sequence[int]) -> Iterator[SumStep]:
    """For each variable, the deterministic factor over (the sum before, the variable, the sum after).

    Partial sums that settle the event, whatever is still to be added, are merged into the two states false and true.
    So "at least k of n" needs about k states, and the last step has only those two. `parts` stand for the event's own.
    """
    (weights, bound), holds = event.in_whole_numbers(), RELATIONS[event.relation]
    addends: dict[int, list[int]] = {}  # what each state of a variable adds, in whole numbers
    for (variable, states), weight in zip(parts, weights, strict=True):
        row = addends.setdefault(variable, [0] * sizes[variable])
        for state in states:
            row[state] += weight
    least, most = sum(map(min, addends.values())), sum(map(max, addends.values()))  # that is still to be added

    def settled(total: int) -> int | None:
        low, high = total + least, total + most
        outcomes = {holds(low, bound), holds(high, bound), holds(min(max(bound, low), high), bound)}
        return int(outcomes.pop()) if len(outcomes) == 1 else None

    steps: list[tuple[int, int, tuple[int, ...]]] = []
    totals, entries = [0], 0
    for variable, row in addends.items():
        least, most = least - min(row), most - max(row)
        targets, totals = _next_states(totals, row, settled)
        if steps:  # false and true stay as they are
            targets = [0] * len(row) + [1] * len(row) + targets
        steps.append((variable, 2 + len(totals), tuple(targets)))
        if (entries := entries + len(targets) * (2 + len(totals))) > limits.TABLE_ENTRIES:
            message = f"the partial sums here need more than the limit of {limits.TABLE_ENTRIES:,} table entries"
            raise LimitError("table-size", message, "use fewer terms or rounder multiples, or estimate with --samples")
    tables: dict[tuple[int, tuple[int, ...]], list[int]] = {}  # most steps of a long chain are alike
    for variable, size, moves in steps:
        if (size, moves) not in tables:
            values = tables[size, moves] = [0] * (len(moves) * size)
            for index, target in enumerate(moves):
                values[index * size + target] = 1
        yield variable, size, tables[size, moves]


def _next_states(
    totals: list[int], row: list[int], settled: Callable[[int], int | None]
) -> tuple[list[int], list[int]]:
    """The state that each total moves to with each addend, and the totals of the states from 2 up."""
    sums = [total + addend for total in totals for addend in row]
    states: dict[int, int] = {}
    undecided: list[int] = []
    for total in sorted(set(sums)):
        if (state := settled(total)) is None:
            state = 2 + len(undecided)
            undecided.append(total)
        states[total] = state
    return [states[total] for total in sums], undecided
