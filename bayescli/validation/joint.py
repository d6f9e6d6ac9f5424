"""Reads a joint table, and holds it as the chain rule so that it is a network like any other."""

from __future__ import annotations

import re
from collections.abc import Mapping
from fractions import Fraction
from math import prod

from bayescli import limits
from bayescli.errors import InputError, LimitError, listing
from bayescli.model.cpds import Table
from bayescli.model.events import Is, conjuncts
from bayescli.model.logic import format_configuration, index_of
from bayescli.model.network import AsTyped, Definition, Joint
from bayescli.validation.distributions import DistributionReader
from bayescli.validation.draft import problem


def read_joint(rows: Mapping[str, str] | str, network: Definition, numbers: DistributionReader) -> Joint | None:
    """The joint table as a network over the declared variables, or None if its problems are reported.

    It is pasted text, or keyed by full assignments. `else` is the probability of each one that is not listed.
    """
    problems, variables = numbers.problems, network.variables
    everything = range(len(variables))
    network.require_discrete(everything, "a joint table")
    count = prod(variables.sizes)
    if count > limits.TABLE_ENTRIES // 4:
        message = f"a joint table over these variables has more than the limit of {limits.TABLE_ENTRIES // 4:,} rows"
        raise LimitError("table-size", message, "describe the model with `arcs` and `cpts`")
    if isinstance(rows, str):
        from bayescli.validation.pasted import joint_rows

        rows = joint_rows(rows, numbers)
    _refuse_counts(rows)
    before = problems.errors
    listed: dict[int, Fraction] = {}
    rest = None
    for key, text in rows.items():
        value = problems.attempt(key, numbers.probability, text, f"the row `{key}`") or Fraction(0)
        if key == "else":
            rest = value
        elif (index := problems.parse(key, lambda k: _index(k, numbers))) is not None:
            if index in listed:
                problems.report("overlap", f"the row `{key}` overlaps an earlier one", "list each case once", key)
            listed[index] = value
    if problems.errors > before:
        return None
    if rest is None and len(listed) < count:
        missing = next(index for index in range(count) if index not in listed)
        message = f"the joint table has no row for `{format_configuration(missing, everything, variables)}`"
        raise problem("missing-row", message, "add it, or add `else: 0`", rows)
    if rest and (left := count - len(listed)) > 1 and sum(listed.values()) + rest == 1:
        message = f"`else` is the probability of each of the {left:,} cases that are left, so the sum is over 1"
        remedy = f"to share it among them, write `else: ({rows['else']}) / {left}`"
        raise problem("row-sum", message, remedy, rows["else"])
    numbers.normalised([*listed.values(), (rest or Fraction(0)) * (count - len(listed))], "the joint table", rows)
    cpds = _chain_rule(listed, rest or Fraction(0), count, numbers)
    parents = [tuple(range(child)) for child in everything]
    return network.recast(Joint, parents=parents, cpds=cpds, typed=AsTyped(joint=rows))


def _refuse_counts(rows: Mapping[str, str]) -> None:
    """Exercises often print a table of counts, which would otherwise get an error for each row."""
    if "else" in rows or not all(re.fullmatch("[0-9]{1,18}", text) for text in rows.values()):
        return
    largest, whole = max(rows.values(), key=int, default="0"), sum(map(int, rows.values()))
    if int(largest) > 1:
        message = f"the joint table has counts that add up to {whole:,}, and not probabilities"
        raise problem("probability", message, f"divide each by the total, as in `{largest}/{whole}`", largest)


def _index(key: str, numbers: DistributionReader) -> int:
    """The index in the joint table of the assignment that a key names."""
    variables = numbers.scope.variables
    states: dict[int, int] = {}
    for part in conjuncts(numbers.key(key)):
        if not isinstance(part, Is) or len(part.states) != 1 or part.variable in states:
            raise InputError("joint-key", f"`{key}` is not one case", "give each variable one state: `A, ~B, C=x`")
        (states[part.variable],) = part.states
    if len(states) < len(variables):
        missing = (variable.name for index, variable in enumerate(variables) if index not in states)
        raise InputError("joint-key", f"`{key}` leaves out {listing(missing)}", "each row names every variable")
    return index_of(states, range(len(variables)), variables.sizes)


def _chain_rule(weights: dict[int, Fraction], rest: Fraction, count: int, numbers: DistributionReader) -> list[Table]:
    """The tables P(X_i | X_1, ..., X_i-1) of the chain rule, found by summing out the last variable in turn.

    `weights` is by index among `count` assignments, and any other has the weight `rest`. A row whose condition has
    probability 0 is uniform.
    """
    tables = []
    for size in reversed(numbers.scope.variables.sizes):
        count //= size
        rows = [numbers.stored([Fraction(1, size)] * size, None)] * count
        totals = {}
        for prefix in {index // size for index in weights}:
            row = [weights.get(prefix * size + state, rest) for state in range(size)]
            totals[prefix] = total = sum(row, Fraction(0))
            if total:
                rows[prefix] = numbers.stored([weight / total for weight in row], None)
        tables.append(Table(rows))
        weights, rest = totals, rest * size
    return tables[::-1]
