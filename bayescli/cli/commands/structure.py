"""The commands that ask about a model's shape."""

import sys
from collections.abc import Sequence
from typing import Any

from bayescli.cli import options
from bayescli.cli.command import Parameter, command
from bayescli.cli.messages import note
from bayescli.cli.options import EVIDENCE, EXACT, NETWORK, OUTPUT, OVER, RESOURCES, SETTINGS, STEPS
from bayescli.cli.shared import Shared
from bayescli.errors import InputError
from bayescli.formats.export import FORMATS
from bayescli.formats.files import suffix_of
from bayescli.render.results import write_blanket, write_summary, write_verdict
from bayescli.render.terminal import Screen, wants_colour

_X, _Y = options.variables("x", "X", required=True), options.variables("y", "Y", required=True)
_GIVEN = options.variables("--given", "VARS", "The variables that are observed, separated by commas.")
_ORDER_HELP = "Every variable, separated by commas.  [default: the file's order, parents first]"
_ORDER = options.variables("--order", "VARS", _ORDER_HELP)
_DRAWING = [
    Parameter("--tables", help="Show each variable's table."),
    Parameter("--direction", help="Which way the arcs run in an image.", choices=("TB", "LR", "BT", "RL")),
    Parameter("--no-beliefs", help="Draw the graph alone."),
    Parameter("--width", "N", "Columns that text may fill.  [default: the terminal's]", options.whole(20, 2000)),
]
_PICTURES = ("text", "svg", "png", "pdf", "dot", "mermaid")


@command(NETWORK, STEPS, SETTINGS, OUTPUT)
def info(shared: Shared) -> None:
    """Describe a model: its size, its parameters and its shape.

    Examples:
      bayes info home.yaml
      bayes info alarm.bif.gz --format json

    Compare `parameters` with `joint_entries` to see what the arcs save.
    """
    figures = shared.load().info()
    with shared.open_output() as output:
        write_summary(output, figures)


@command(NETWORK, _X, _Y, _GIVEN._replace(multiple=True), STEPS, SETTINGS, OUTPUT)
def independent(shared: Shared, x: str, y: str, given: Sequence[str] = ()) -> int:
    """Tell whether variables are independent, and why.

    Examples:
      bayes independent home.yaml L B
      bayes independent home.yaml L B --given H
      bayes independent home.yaml H O,B,L --given D

    In a network this is d-separation: what the arcs guarantee, whatever the tables. In a joint table or facts it is
    read from the numbers, exactly. The exit status is 1 if the answer is false.
    """
    verdict = shared.load().independence(x, y, given)
    with shared.open_output() as output:
        write_verdict(output, verdict)
    return int(not verdict.holds)


@command(NETWORK, _X, STEPS, SETTINGS, OUTPUT)
def blanket(shared: Shared, x: str) -> None:
    """List the Markov blanket of a variable.

    Examples:
      bayes blanket home.yaml O
      bayes blanket birds.yaml Flier

    Given its blanket, X is independent of every other variable. In a network that is its parents, its children and
    their other parents. In a joint table it is the fewest variables that do the same.
    """
    members = shared.load().blanket(x)
    with shared.open_output() as output:
        write_blanket(output, members)


@command(NETWORK, _ORDER, STEPS, SETTINGS, EXACT, RESOURCES, options.written_as(FORMATS))
def build(shared: Shared, order: str | None = None) -> None:
    """Build the smallest network for an order of the variables.

    Examples:
      bayes build birds.yaml --order Bird,Flier,Young
      bayes build burglary.yaml --order MaryCalls,JohnCalls,Alarm,Burglary,Earthquake | bayes info -

    Each variable in turn gets the fewest earlier ones as parents that keep the distribution, and its table is worked
    out. This turns a joint table into a network, and shows what a bad order costs. Its arcs need not be causes,
    so it says `causal: false`.
    """
    model = shared.load()
    built = model.build(order)
    shared.write_model(built)
    if sys.stdout.isatty():
        new, old = built.info()["parameters"], model.info()["parameters"]
        note(f"Parameters: {new:,} in this order, {old:,} in the original.")


@command(NETWORK, EVIDENCE, OVER, _DRAWING, STEPS, SETTINGS, RESOURCES, options.written_as(_PICTURES))
def draw(shared: Shared, no_beliefs: bool = False, **keywords: Any) -> None:
    """Draw a network, with the belief in every state.

    Examples:
      bayes draw home.yaml -e "~D"
      bayes draw home.yaml -e "do(D), L" -o home.svg
      bayes draw alarm.bif.gz --over HYPOVOLEMIA,LVFAILURE,CO,BP -o part.png
      bayes draw home.yaml --tables --no-beliefs --direction LR -o home.pdf
      bayes draw home.yaml --no-beliefs --to mermaid

    With --over, a path through variables that are left out is drawn as an arc with a hollow head.
    """
    if shared.format is None and (suffix := suffix_of(shared.output or "")) not in ("", ".txt"):
        remedy = "use one of .txt, .svg, .png, .pdf, .dot, .mmd, or choose with --to"
        raise InputError("usage", f"`{suffix}` is not a kind of picture that can be drawn", remedy)
    form = shared.format or "text"
    if form == "text" and keywords.get("direction", "TB") != "TB":
        raise InputError("usage", "a picture in text runs from top to bottom", "draw an image, with `-o picture.svg`")
    if form in ("png", "pdf") and shared.to_terminal:
        remedy = f"write it to a file, with `-o picture.{form}`"
        raise InputError("usage", f"a terminal cannot show a {form.upper()}", remedy)
    if shared.output is None:
        keywords.setdefault("width", max(20, Screen.of(sys.stdout).width))
    drawing = shared.load().draw(shared.evidence, beliefs=not no_beliefs, to=form, **keywords)
    content = drawing.render(colour=shared.to_terminal and wants_colour(sys.stdout))
    shared.write_bytes(content)
