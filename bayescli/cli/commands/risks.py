"""The commands that weigh risks and decisions, and that hand the result over."""

from collections.abc import Mapping, Sequence

from bayescli.cli import options
from bayescli.cli.command import Parameter, command
from bayescli.cli.options import EVIDENCE, EXACT, NETWORK, OUTPUT, OVER, QUERIES, QUERY, RESOURCES, SETTINGS, STEPS
from bayescli.cli.shared import Shared
from bayescli.errors import InputError
from bayescli.render.results import write_advice, write_comparison, write_information_values, write_plan
from bayescli.render.tornado import CHARTED, write_sensitivity

_CHARTS = ("svg", "png", "pdf")
_TABLE_OR_CHART = [options.FORMAT, *options.output_file(*_CHARTS)]
_SWEEP_HELP = "Make a scenario of each value, as in wear=1e-4,1e-3."
_SWEEP = Parameter(
    "--sweep", "NAME=VALUES", _SWEEP_HELP, lambda text: options.read_settings([text]), completes="setting"
)
_TOP_ENTRIES = options.top("Entries to list.  [default: all; 10 on a terminal]")
_TOP_VARIABLES = options.top("Variables to list.  [default: all]")
_TARGET = options.variables("--target", "X", "The variable that you want to know about.")


@command(NETWORK, QUERY, _TOP_ENTRIES, EVIDENCE, STEPS, SETTINGS, RESOURCES, _TABLE_OR_CHART)
def sensitivity(shared: Shared, query: str, top: int | None = None) -> None:
    """Rank a network's numbers by their influence on an answer.

    Examples:
      bayes sensitivity home.yaml "P(~B | ~D)"
      bayes sensitivity alarm.bif.gz "P(LVFAILURE)" -e BP=LOW --top 20
      bayes sensitivity stall.yaml "MEU()" -o tornado.svg

    QUERY is one P, E, EU or MEU. Entries, utilities and parameters are ranked by the effect of a small relative change.
    The derivative by an entry has the rest of its row scaled in proportion, and the answer stays between `low` and
    `high` as the entry goes from 0 to 1. For EU and MEU, `flips_below` and `flips_above` are the values at which the
    best policy changes. -o with .svg, .png or .pdf draws a tornado chart.
    """
    result = shared.load_for_questions([query]).sensitivity(query, shared.evidence, top=top)
    if shared.format in _CHARTS:
        shared.write_bytes(result.render(shared.format, top or CHARTED))
        return
    with shared.open_output() as output:
        write_sensitivity(output, result, top or CHARTED)


@command(NETWORK, _TARGET, OVER, _TOP_VARIABLES, EVIDENCE, STEPS, SETTINGS, RESOURCES, OUTPUT)
def advise(shared: Shared, target: str | None = None, over: str | None = None, top: int | None = None) -> None:
    """Rank what to observe next, by information or by value.

    Examples:
      bayes advise home.yaml --target O -e H
      bayes advise asia.yaml --target Lung --over Xray,Dyspnoea
      bayes advise stall.yaml

    The measure is mutual information, in bits: how far an observation is expected to lower the target's entropy.
    With no target, it is how far the observation raises a diagram's expected utility: its VPI. --over names the
    variables that could be observed.
    """
    from bayescli.analysis.decisions import InformationValues

    advice = shared.load_for_questions().advise(target, shared.evidence, over=over, top=top)
    with shared.open_output() as output:
        if isinstance(advice, InformationValues):
            write_information_values(output, advice)
        else:
            write_advice(output, advice)


@command(NETWORK, EVIDENCE, SETTINGS, EXACT, RESOURCES, OUTPUT)
def decide(shared: Shared) -> None:
    """Find the best policy of an influence diagram.

    Examples:
      bayes decide stall.yaml
      bayes decide stall.yaml -e "Ask, Forecast=wet"

    There is a row for each situation that can arise under that policy, and EU is the total utility to expect from
    there. Evidence on a decision fixes that choice.
    """
    plan = shared.load_for_questions().decide(shared.evidence)
    with shared.open_output() as output:
        write_plan(output, plan)


@command(NETWORK, QUERIES, _SWEEP, EVIDENCE, SETTINGS, EXACT, RESOURCES, _TABLE_OR_CHART)
def compare(shared: Shared, queries: Sequence[str] = (), sweep: Mapping[str, str] = {}) -> None:
    """Answer the same questions in each scenario.

    Examples:
      bayes compare stall.yaml
      bayes compare stall.yaml "MEU()" "P(Ask)" --sweep price=0,20,40,60
      bayes compare stall.yaml -o scenarios.svg

    The queries default to the file's `outputs`. A terminal also shows the change from the first scenario. -o with .svg,
    .png or .pdf draws a plot.
    """
    comparison = shared.load(queries).compare(queries, shared.evidence, sweep=sweep)
    if shared.format in _CHARTS:
        shared.write_bytes(comparison.render(shared.format))
        return
    with shared.open_output() as output:
        write_comparison(output, comparison.answers)


@command(NETWORK, QUERIES, EVIDENCE, SETTINGS, RESOURCES, options.output_file("html"))
def report(shared: Shared, queries: Sequence[str] = ()) -> None:
    """Write one HTML page, for someone who has no terminal.

    Examples:
      bayes report stall.yaml -o stall.html
      bayes report home.yaml "P(~B)" -e "~D" -o home.html

    It has the best policy, the answers to the queries or the file's `outputs`, the scenarios, what each answer rests
    on, the picture, the checks and the tables. It fetches nothing, prints well, and reads on a phone.
    """
    if shared.to_terminal:
        raise InputError("usage", "a terminal cannot show a page", "write it to a file, with `-o report.html`")
    page = shared.load(queries).report(queries, shared.evidence)
    shared.write_bytes(page.html.encode())
