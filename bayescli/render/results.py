"""How each analysis is written out: verdicts, Markov blankets, summaries, advice, policies and comparisons.

The analyses are imported for their types alone, so that a command loads only its own.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from fractions import Fraction
from io import StringIO
from typing import TYPE_CHECKING, TypeVar

from bayescli.numeric import Number, ratio
from bayescli.render.cells import format_change
from bayescli.render.output import Output

if TYPE_CHECKING:
    from bayescli.analysis.decisions import InformationValues, OptimalPolicy
    from bayescli.analysis.independence import Blanket, Verdict
    from bayescli.analysis.information import Advice

Result = TypeVar("Result")
Record = TypeVar("Record", bound=tuple[object, ...])

_MEANINGS = {
    "parameters": "numbers that can be chosen freely",
    "table_parameters": "the same, with every table written out in full",
    "joint_entries": "rows in the full joint table",
    "static": "variables with one value for all time",
    "longest_lag": "the most steps that an arc reaches back",
    "polytree": "whether at most one path joins any two variables",
    "components": "parts with no arc between them",
    "bic": "less a penalty for each parameter; higher is better",
    "log_loss": "lower is better",
    "brier": "lower is better",
    "auc": "0.5 by chance, and 1 at best",
    "baseline_log_loss": "of always giving the base rate",
}


def as_text(write: Callable[[Output, Result], None], result: Result) -> str:
    """What a terminal would show of a result."""
    write(Output(stream := StringIO(), "text"), result)
    return stream.getvalue().rstrip()


def shown(record: Record, write: Callable[[Output, Record], None]) -> Record:
    """The same named tuple, in a subclass that a prompt or a notebook shows so. `__reduce__` lets it be pickled."""
    plain = type(record)
    methods = {"__repr__": lambda self: as_text(write, self), "__reduce__": lambda self: (shown, (plain(*self), write))}
    subclass: type[Record] = type(plain.__name__, (plain,), methods)
    return subclass(*record)


def write_verdict(output: Output, verdict: Verdict) -> None:
    """Writes true or false; or for people, a sentence and its reasons."""
    if output.format == "text":
        output.lines([verdict.sentence, *verdict.reasons()])
    else:
        output.value(verdict.claim, verdict.holds)


def write_blanket(output: Output, blanket: Blanket) -> None:
    """Writes the members of a Markov blanket, with their roles where the format and the model have room for them."""
    roles = blanket.roles
    if output.format == "json":
        output.record({"variable": blanket.variable, "blanket": list(roles)})
    elif output.format == "tsv":
        output.lines(roles)
    elif output.format == "text" and not roles:
        output.lines([f"The blanket of {blanket.variable} is empty: it is independent of everything else."])
    elif all(roles.values()):
        output.table(["variable", "role"], roles.items())
    else:
        output.table(["variable"], zip(roles))


def write_summary(output: Output, figures: Mapping[str, str | float]) -> None:
    """Writes a model's figures, one to a line; for people, with what they mean."""
    # A longer count is rounded, as a fraction is: people cannot read it, and Python's own `int` refuses to.
    longest = 10 ** (15 if output.format == "text" else 4000)
    cells = {key: Fraction(n) if isinstance(n, int) and n >= longest else n for key, n in figures.items()}
    if output.format == "json":
        output.record(cells)
    elif output.format == "text":
        texts = {key: output.format_cell(cell) for key, cell in cells.items()}
        left, right = max(map(len, texts)), max(len(texts.get(key, "")) for key in _MEANINGS)
        output.lines(f"{key:{left}}  {text:{right}}  {_MEANINGS.get(key, '')}".rstrip() for key, text in texts.items())
    else:
        output.table(("key", "value"), cells.items(), header=output.format != "tsv")


def write_advice(output: Output, advice: Advice) -> None:
    """Writes each variable's mutual information with the target; for people, also as a share of its entropy."""
    rows, entropy = advice.bits.items(), advice.entropy
    if output.format != "text":
        output.table(["variable", "bits"], rows)
        return
    title = f"{advice.target} has {output.format_cell(entropy)} bits of uncertainty. Observing a variable would remove:"
    shares = [(name, bits, min(float(ratio(bits, entropy)), 1.0) if entropy else 0.0) for name, bits in rows]
    output.table(["variable", "bits", "share"], shares, title, bar=2)


def write_information_values(output: Output, worth: InformationValues) -> None:
    title = "Knowing a variable before deciding would add, to the expected utility:"
    output.table(["variable", "value"], worth.values.items(), title if output.format == "text" else "")


def write_plan(output: Output, plan: OptimalPolicy) -> None:
    """Writes the best choice in each situation; for people, also by how much each other option loses."""
    columns, cell = ["decision", "given", "choice", "EU"], output.format_cell
    if output.format != "text":
        output.table(columns, [row[:4] for row in plan.rows])
        return
    rows = []
    for row in plan.rows:
        others = (f"{option} loses {cell(loss)}" if loss else f"{option} ties" for option, loss in row.others.items())
        rows.append((*row[:4], ", ".join(others)))
    output.table([*columns, "other options"], rows, f"The best policy expects {cell(plan.value)}.")


def write_comparison(output: Output, answers: Mapping[str, Mapping[str, Number | bool]]) -> None:
    """Writes a row for each query and a column for each scenario; for people, with the change from the first."""

    def cell(first: Number, value: Number) -> Number | str:
        change = format_change(first, value) if output.format == "text" else ""
        return f"{output.format_cell(value)} ({change})" if change else value

    scenarios = list(next(iter(answers.values())))
    rows = [[query, *(cell(row[scenarios[0]], value) for value in row.values())] for query, row in answers.items()]
    output.table(["query", *scenarios], rows)
