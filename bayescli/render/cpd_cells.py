"""A variable's CPD as the cells of a small table, as textbooks print one beside each node."""

from itertools import islice

from bayescli.analysis.entries import listed_states, state_labels
from bayescli.errors import printable
from bayescli.formats.spelling import linear
from bayescli.model.cpds import Linear, Logistic, NoisyMax, Normal, Outcome
from bayescli.model.logic import assignments
from bayescli.model.network import Network
from bayescli.numeric import format_number

_MOST_ROWS = 32


def cpd_cells(network: Network, child: int) -> list[list[str]]:
    """Headings, then a row for each parent configuration; or for each key or cause, where the file has fewer."""
    variables, cpd, parents = network.variables, network.cpds[child], network.parents[child]
    variable = variables[child]

    def formula(function: Linear) -> str:
        return linear(function, {parent: variables[parent].name for parent, _ in function.weights})

    def numbers(outcome: Outcome) -> list[str]:
        if isinstance(outcome, Normal):
            return [formula(outcome.mean), format_number(outcome.variance**0.5, 6)]
        if isinstance(outcome, Logistic):
            return [f"logistic({formula(outcome.score)})"]
        return [_six_digits(outcome[state]) for state in listed_states(variable)]

    headings = list(variable.states) or ["mean", "sd"]
    if variable.role == "utility":
        headings = ["utility"]
    elif variable.true_state is not None:
        headings = [f"P({state_labels(variable)[variable.true_state]})"]
    if cpd.is_tabular and variable.states and len(outcomes := network.table(child)) in (len(cpd.rows), 2, 3, 4):
        leading = [variables[parent].name for parent in parents]
        shown = islice(assignments(parents, variables.sizes), _MOST_ROWS)
        labels = [[variables[p].states[state] for p, state in zip(parents, states, strict=True)] for states in shown]
        count, rows = len(outcomes), list(map(numbers, outcomes[:_MOST_ROWS]))
    else:
        count, rows = len(cpd.rows), list(map(numbers, cpd.rows[:_MOST_ROWS]))
        labels = [[cpd.row_label(row, parents, variables)] for row in range(len(rows))]
        leading = ["noisy cause" if isinstance(cpd, NoisyMax) else "where"]
        if labels == [[""]]:
            leading, labels = [], [[]]
    table = [leading + headings, *(label + row for label, row in zip(labels, rows, strict=True))]
    if count > len(rows):
        table.append([f"{count - len(rows):,} more rows", *[""] * (len(table[0]) - 1)])
    return [list(map(printable, row)) for row in table]


def _six_digits(value: float) -> str:
    """To six digits, or as many more as keep a probability from looking certain."""
    text = format_number(value, 6)
    return format_number(value, 15) if text == "1" else text
