"""The commands that ask about probabilities."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping, Sequence

from bayescli.api.questions import Inquiry, PlainNumber, PlainValue
from bayescli.cli import options
from bayescli.cli.command import Parameter, command
from bayescli.cli.messages import note, print_diagnostics
from bayescli.cli.options import EVIDENCE, EXACT, NETWORK, OUTPUT, OVER, QUERY, RESOURCES, SETTINGS, STEPS
from bayescli.cli.shared import Shared
from bayescli.errors import BayesError, InputError, Source
from bayescli.inference.solver import JointTable
from bayescli.model.network import Facts
from bayescli.render.output import Output

_SAMPLES = [Parameter("--samples", "N", "Estimate from N samples, with the error.", options.whole(1)), options.SEED]
_TOP = options.top("How many rows.  [default: 1]")
_ORDER = options.variables("--order", "VARS", "Work by variable elimination in this order, or `auto`.")
_AS_TEXT = options.FORMAT._replace(help="[default: text]")


@command(NETWORK, options.QUERIES, EVIDENCE, STEPS, SETTINGS, EXACT, _SAMPLES, RESOURCES, OUTPUT)
def query(shared: Shared, queries: Sequence[str] = (), samples: int | None = None, seed: int | None = None) -> int:
    """Answer probability questions.

    Examples:
      bayes query home.yaml "P(~B | ~D)"
      bayes query home.yaml "P(O v B | ~(D ^ H))" "P(D | B) < P(D)"
      bayes query home.yaml "P(O=*, B=*)" -e H
      bayes query home.yaml < questions.txt

    With no QUERY, they are read from standard input, a line each, and answered as they come. The exit status is 1 if
    a comparison is false.
    """
    if not queries and "-" in shared.inputs:
        raise InputError("usage", "a file and the queries cannot both be on standard input", 'add a query: "P(A)"')
    inquiry = shared.load_for_questions(queries or None).inquiry(shared.evidence, samples=samples, seed=seed)
    with shared.open_output() as output:
        if not queries:
            return _answer_lines(inquiry, output)
        return max([_answer(inquiry, text, output) for text in queries])


def _answer(inquiry: Inquiry, text: str, output: Output) -> int:
    result = inquiry.answer(text)
    label = text.strip() if output.format == "tsv" else inquiry.restate(text)
    if isinstance(result, JointTable):
        output.joint(result, inquiry.solver.network.variables, label)
    else:
        output.value(label, result)
    if result is False and output.format == "text":
        output.lines([f"  the sides are {' and '.join(map(output.format_cell, inquiry.sides(text)))}"])
    return int(result is False)


def _answer_lines(inquiry: Inquiry, output: Output) -> int:
    """A query that fails still gets a line, so that answers stay in step with questions."""
    if sys.stdin.isatty():
        note("Type a query on each line, such as P(A | B), and Ctrl-D to end.")
    status = 0
    for number, line in enumerate(sys.stdin, 1):
        text = line.strip().removeprefix("\N{BYTE ORDER MARK}")
        if not text or text.startswith("#"):
            continue
        try:
            status = max(status, _answer(inquiry, text, output))
        except BayesError as error:
            source = Source(text, "<stdin>", number)
            print_diagnostics([d._replace(source=source, end=d.end or len(text)) for d in error.diagnostics])
            output.failure(text, error.diagnostics[0].message)
            status = max(status, error.status)
        output.stream.flush()
    return status


@command(NETWORK, OVER, EVIDENCE, STEPS, SETTINGS, EXACT, _SAMPLES, RESOURCES, OUTPUT)
def marginals(shared: Shared, over: str | None = None, samples: int | None = None, seed: int | None = None) -> None:
    """Print the posterior of every variable.

    Examples:
      bayes marginals home.yaml -e "~D"
      bayes marginals alarm.bif.gz -e "BP=LOW, HRBP=HIGH" --over HYPOVOLEMIA,LVFAILURE
      bayes marginals huge.uai -e @huge.uai.evid --samples 100000

    A continuous variable has the rows `mean` and `sd`.
    """
    model = shared.load_for_questions().reaching(shared.evidence, over)
    variables = model.definition.variables
    if isinstance(model.definition, Facts):  # whose ranges do not fit these columns
        model.definition.as_network()
    posteriors = model.marginals(shared.evidence, over=over, samples=samples, seed=seed)
    columns = ["variable", "state", "P", "SE"] if samples else ["variable", "state", "P"]
    with shared.open_output() as output:
        continuous = {variable.name for variable in variables if variable.continuous}
        output.table(columns, _marginal_rows(posteriors, continuous, output), bar=2)


def _marginal_rows(
    posteriors: Mapping[str, Mapping[str, PlainValue]], continuous: set[str], output: Output
) -> Iterator[Sequence[str | PlainNumber]]:
    for name, posterior in posteriors.items():
        for position, (state, value) in enumerate(posterior.items()):
            cells = value if isinstance(value, tuple) else (value,)
            label = "" if position and output.format == "text" else name
            if name in continuous and output.format == "text":
                yield label, state, *map(output.format_cell, cells)  # as text, a mean gets no bar
            else:
                yield label, state, *cells


@command(NETWORK, Parameter("event", completes="event"), OVER, EVIDENCE, STEPS, SETTINGS, EXACT, RESOURCES, OUTPUT)
def joint(shared: Shared, event: str | None = None, over: str | None = None) -> None:
    """Print the joint table, or part of it.

    Examples:
      bayes joint home.yaml
      bayes joint home.yaml --over B,O -e D
      bayes joint home.yaml "B, ~O, D, ~L, H"

    EVENT keeps only the rows in which it holds. Rows are printed as they are worked out, however many there are.
    """
    model = shared.load_for_questions([event or ""]).reaching(event, shared.evidence, over)
    table = model.joint(event, shared.evidence, over=over)
    with shared.open_output() as output:
        output.joint(table.indexed(), model.definition.variables)


@command(NETWORK, OVER, EVIDENCE, _TOP, STEPS, SETTINGS, EXACT, RESOURCES, OUTPUT)
def mpe(shared: Shared, over: str | None = None, top: int = 1) -> None:
    """Find the most probable explanation.

    Examples:
      bayes mpe home.yaml -e H
      bayes mpe home.yaml -e H --top 3
      bayes mpe home.yaml -e H --over O,B

    It prints the most probable rows of the joint table, without making that table. With --over the other variables are
    summed out, which may give other states than the best full row has.
    """
    model = shared.load_for_questions().reaching(shared.evidence, over)
    table = model.mpe(shared.evidence, over=over, top=top)
    with shared.open_output() as output:
        output.joint(table.indexed(), model.definition.variables)


@command(NETWORK, QUERY, EVIDENCE, _ORDER, STEPS, SETTINGS, EXACT, RESOURCES, _AS_TEXT, options.output_file())
def explain(shared: Shared, query: str, order: str | None = None) -> int:
    """Show how an answer is derived, rule by rule.

    Examples:
      bayes explain home.yaml "P(~B | ~D)"
      bayes explain home.yaml "P(O v B)" -e H --exact
      bayes explain home.yaml "P(O | H)" --order B,D
      bayes explain home.yaml "P(D | B)" -o handout.md

    Each step names its rule, in symbols first and then with the numbers put in. Where that would run to pages, the
    steps of variable elimination are shown in brief. Markdown has the formulas in LaTeX. JSON, TSV and CSV have a line
    for each step, in which `goal = expression` is itself a true query. The exit status is 1 if a comparison is false.
    """
    from bayescli.render.derivation_text import write_derivation

    derivation = shared.load_for_questions([query]).explain(query, shared.evidence, order=order).derivation
    # A derivation is for reading, so it stays text in a pager or a file unless a table is asked for.
    with shared.open_output("text") as output:
        write_derivation(output, derivation)
    return int(any(value is False for _, value in derivation.answers))


@command(NETWORK, EVIDENCE, STEPS, SETTINGS, EXACT, RESOURCES, options.FORMAT)
def shell(shared: Shared) -> int:
    """Load a network once, and question it at a prompt.

    Examples:
      bayes shell home.yaml
      bayes shell alarm.bif.gz -e BP=LOW
      bayes shell home.yaml < script.txt

    Type `help` at the prompt. Options given here are the defaults of the commands typed there. The file is loaded again
    when it changes. From a pipe or a file, the exit status is the highest of any line.
    """
    from bayescli.cli.shell.interpreter import run_script
    from bayescli.cli.shell.state import ShellState

    if shared.path == "-":
        raise InputError("usage", "the network and the commands cannot both be on standard input", "name a file")
    state = ShellState(shared)
    if not sys.stdin.isatty():
        return run_script(state, sys.stdin)

    from bayescli.cli.shell.prompt import converse

    converse(state)
    return 0
