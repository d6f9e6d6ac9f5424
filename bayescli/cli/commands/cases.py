"""The commands that read or write tables of cases."""

import codecs
import re
from itertools import chain
from typing import Any, TextIO, cast

from bayescli.api.cases import CaseStream
from bayescli.api.model import Model, naive_bayes
from bayescli.cli import options
from bayescli.cli.command import Parameter, command
from bayescli.cli.messages import Printer
from bayescli.cli.options import EVIDENCE, NETWORK, OVER, RESOURCES, SEED, SETTINGS, STEPS
from bayescli.cli.shared import Shared
from bayescli.errors import InputError
from bayescli.formats.export import FORMATS
from bayescli.render.output import Output


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError("write a number, such as 0.5") from None


CASES = Parameter("cases", required=True, file="input")
WEIGHT = Parameter("--weight", "COLUMN", "Count each row as many times as this column says.")
BY = Parameter("--by", "COLUMN", "Take the rows with each value in this column as a separate series.")
READING = [
    Parameter("--decimal", help="The decimal mark.  [default: as the numbers show]", choices=("point", "comma")),
    Parameter("--na", "TEXT", "Read TEXT as a blank too. Repeatable.", multiple=True),
    Parameter("--sheet", "NAME", "The sheet of a workbook.  [default: the first]"),
    Parameter("--ignore", "COLUMNS", "Do not use these columns. Repeatable.", multiple=True),
]
_UNKNOWN_HELP = "Whether a state that the model lacks fails its case, or is unobserved.  [default: fail]"
UNKNOWN = Parameter("--unknown", help=_UNKNOWN_HELP, choices=("fail", "blank"))
PRIOR = Parameter("--prior", "N", "Add N to every count.  [default: 1]", _number)
CASES_OUTPUT = [
    Parameter("--format", help="[default: by the output's suffix, or csv]", choices=(*options.TABLES, "parquet")),
    *options.output_file(),
]
_CONTROLS = rb"[\x00-\x08\x0b-\x1f\x7f]|\xc2[\x80-\x9f]"


@command(
    NETWORK,
    Parameter("-n", "N", "How many cases to draw; with --steps, how many series.", options.whole(0)),
    STEPS._replace(help="Draw a series of N steps from a dynamic network."),
    [OVER, EVIDENCE, SEED, *SETTINGS, *RESOURCES, *CASES_OUTPUT],
)
def sample(shared: Shared, n: int | None = None, **keywords: Any) -> None:
    """Draw random cases from a network.

    Examples:
      bayes sample home.yaml -n 1000 --seed 1 > cases.csv
      bayes sample home.yaml -n 20 -e "~D" --over O,B
      bayes sample alarm.bif.gz -n 10000000 -o cases.parquet
      bayes sample pump.yaml --steps 52 -n 100

    The cases are independent, and follow the posterior exactly however rare the evidence is. One seed gives the same
    output whatever the number of jobs.
    """
    format = shared.format or "csv"
    if shared.steps:
        model = load_for_rows(shared._replace(steps=None))
        stream = model.series_stream(shared.steps, n, shared.evidence, format=format, **keywords)
    elif n is None:
        raise InputError("usage", "say how many cases to draw", "add -n N, or for a dynamic network --steps N")
    else:
        stream = load_for_rows(shared).sample_stream(n, shared.evidence, format=format, **keywords)
    write_cases(shared, format, stream)


@command(
    [NETWORK, CASES, options.variables("--target", "X", "What to predict; several are separated by commas.")],
    Parameter("--fill", help="Fill each blank with its most probable value."),
    Parameter("--log-likelihood", help="Add each case's log-likelihood."),
    [UNKNOWN, *READING, EVIDENCE, STEPS, *SETTINGS, *RESOURCES, *CASES_OUTPUT],
)
def predict(shared: Shared, **keywords: Any) -> int:
    """Add a variable's posterior to each case in a file.

    Examples:
      bayes predict home.yaml cases.csv --target B
      bayes predict home.yaml cases.parquet --target B -e H -o scored.parquet
      bayes predict home.yaml cases.csv --fill --log-likelihood
      bayes sample home.yaml -n 1000 | bayes predict home.yaml - --target B

    CASES is CSV, TSV, JSON lines, a workbook or Parquet, with a column for each variable that is observed. A blank
    cell is unobserved, and other columns pass through. A target's own column is never evidence; where it is filled
    in, the predictions are scored against it. A case that is impossible or names an unknown state gets blank results,
    and makes the exit status 1.
    """
    format = shared.format or "csv"
    with load_for_rows(shared).predict_stream(evidence=shared.evidence, format=format, **keywords) as stream:
        write_cases(shared, format, stream)
    return int(stream.failed > 0)


@command(
    CASES,
    Parameter("--network path", "NET", "The variables and arcs to fit.", file="input"),
    Parameter("--naive", "CLASS", "Make a naive Bayes classifier for this column."),
    [OVER, PRIOR, Parameter("--experience", "N", "Update NET, with each row worth N cases.", _number)],
    Parameter("--rounds", "N", "The most rounds of EM.  [default: 500]", options.whole(1)),
    Parameter(
        "--tolerance", "T", "Stop EM once a round gains under T in log-likelihood a case.  [default: 1e-8]", _number
    ),
    [WEIGHT, BY, *READING, SEED, *SETTINGS, *RESOURCES, *options.written_as(FORMATS)],
)
def fit(shared: Shared, naive: str | None = None, **keywords: Any) -> int:
    """Learn a network's probabilities from cases.

    Examples:
      bayes fit cases.csv --network home.yaml -o fitted.yaml
      bayes fit counts.csv --network home.yaml --weight count --over D,H
      bayes fit cases.csv --network home.yaml --experience 50
      bayes fit titanic.csv --naive Survived --over Sex,Pclass

    CASES is CSV, TSV, JSON lines, a workbook or Parquet, or - for standard input, with a column for each variable.
    Blank cells and absent columns are filled in by EM. A row of NET that no case reaches is kept. With --network,
    --over names the tables to fit, and the others are kept; with --naive, it names the columns to classify by.
    For a dynamic network each row is a step, and --by names a column that tells several series apart.
    """
    if (not shared.path) == (naive is None):
        raise InputError(
            "usage", "this needs either --network or --naive", "or use `bayes learn`, which finds the arcs too"
        )
    if naive is None:
        fitted = shared.load().fit(**keywords)
    elif keywords.keys() & {"by", "experience"} or shared.settings or shared.scenario is not None:
        remedy = "leave out --by, --experience, --set and --scenario, which are for --network"
        raise InputError("usage", "--naive starts from no network", remedy)
    else:
        fitted = naive_bayes(target=naive, **keywords, **shared.resources)
    shared.write_model(fitted)
    return int(fitted.cases_left_out > 0)


@command(
    [NETWORK, CASES, options.variables("--target", "X", "Also score the predictions of this variable.")],
    Parameter("--folds", "K", "Cross-validate: score each fold by tables fitted without it.", options.whole(2)),
    [PRIOR, SEED, WEIGHT, UNKNOWN, *READING, STEPS, *SETTINGS, *RESOURCES, *options.OUTPUT],
)
def evaluate(shared: Shared, **keywords: Any) -> int:
    """Score a network on cases, beside the base rate.

    Examples:
      bayes evaluate home.yaml cases.csv
      bayes evaluate home.yaml cases.csv --target B
      bayes evaluate home.yaml cases.csv --target B --folds 5

    A network scores too well on the cases that it was fitted to, so give it others, or use --folds. On a terminal the
    confusion matrix and a calibration chart follow. The exit status is 1 if a case is left out for its errors, or is
    impossible.
    """
    from bayescli.render.evaluation import write_evaluation

    evaluation = shared.load().evaluate(**keywords)
    with shared.open_output() as output:
        write_evaluation(output, evaluation)
    return int(evaluation.left_out + evaluation.impossible > 0)


def load_for_rows(shared: Shared) -> Model:
    """Rows that scroll up a terminal show the progress themselves, and a bar would overwrite them."""
    if shared.format == "parquet" and shared.to_terminal:
        raise InputError("usage", "Parquet is not text, and this is a terminal", "add -o FILE.parquet")
    return shared.load().using(**shared.resources | {"listener": Printer(shows_progress=not shared.to_terminal)})


def write_cases(shared: Shared, format: str, stream: CaseStream) -> None:
    """Writes each piece of a stream in that format as it arrives."""
    from bayescli.data.writing import header

    with shared.open_bytes() as file:
        if format in ("text", "markdown"):
            text = cast(TextIO, codecs.getwriter("utf-8")(file, "replace"))
            Output(text, format, exact=False).table(stream.names, chain.from_iterable(stream.pieces))
            file.flush()
        elif format == "parquet":
            from bayescli.data.arrow import write_parquet

            write_parquet(file, stream.pieces)
        else:
            # The header waits for the first rows, so that a file which is refused at once prints nothing.
            for piece in chain([header(format, stream.names) + next(stream.pieces, b"")], stream.pieces):
                file.write(re.sub(_CONTROLS, "\N{REPLACEMENT CHARACTER}".encode(), piece) if file.isatty() else piece)
                file.flush()


@command(
    [NETWORK, CASES._replace(metavar="SERIES"), options.variables("--target", "X", "What to follow.", required=True)],
    Parameter("--smooth", help="Use the whole series, and not only the rows so far."),
    Parameter("--best", help="Give the most probable path (Viterbi)."),
    Parameter("--ahead", "N", "Forecast N more steps.", options.whole(0)),
    [BY, *READING, *SETTINGS, *RESOURCES, *CASES_OUTPUT],
)
def track(shared: Shared, cases: str, **keywords: Any) -> None:
    """Follow a variable through time.

    Examples:
      bayes track pump.yaml readings.csv --target Wear --ahead 2
      bayes track pump.yaml readings.csv --target Wear --smooth --by site
      tail -n +1 -f readings.csv | bayes track pump.yaml - --target Wear

    NET is a dynamic network. SERIES is a file of cases in which each row is a step, from 0. Every column that names
    a variable is evidence; a step with nothing observed has ?. Each row gets the target's posterior given the rows so
    far, as soon as it arrives. The log-likelihood goes to standard error.
    """
    format = shared.format or "csv"
    with load_for_rows(shared).track_stream(cases, format=format, **keywords) as stream:
        write_cases(shared, format, stream)


@command(
    CASES,
    Parameter("--target", "X", "Make a model for predicting this column, and score it on held-out cases."),
    OVER,
    Parameter("--bins", "N|X=EDGES", "N bins of equal frequency, or a column's edges.", multiple=True),
    Parameter("--require", "ARCS", 'Arcs that it must have, as in "A -> B". Repeatable.', multiple=True),
    Parameter("--forbid", "ARCS", 'Arcs that it may not have, as in "* -> A". Repeatable.', multiple=True),
    Parameter("--tiers", "TIERS", 'As in "A, B; C; D": no arc runs into an earlier tier.'),
    Parameter("--max-parents", "K", "The most parents of any variable.", options.whole(0)),
    Parameter("--score", help="The score to maximise.  [default: bic]", choices=("bic", "bdeu")),
    Parameter("--bootstrap", "N", "Give each arc's strength in N resamples.", options.whole(0)),
    [PRIOR, WEIGHT, *READING, SEED, *RESOURCES, *options.written_as(FORMATS)],
)
def learn(shared: Shared, **keywords: Any) -> int:
    """Learn variables, bins, arcs and tables from cases.

    Examples:
      bayes learn cases.csv -o learned.yaml
      bayes learn titanic.csv --target Survived --bins Age=12,40 -o titanic.yaml
      bayes learn cases.csv --tiers "Age, Sex; *" --forbid "Cough -> *" --bootstrap 100

    CASES is as for `fit`. Columns of numbers are binned, and cases with blanks are used. The arcs show dependence,
    not cause: a comment marks each one whose direction the data leave open. The order of the rows and of the columns
    makes no difference.
    """
    from bayescli.api import learning

    model = learning.learn(**keywords, **shared.resources)
    shared.write_model(model)
    return int(model.cases_left_out > 0)
