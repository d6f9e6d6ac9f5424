"""Charts as SVG, PNG or PDF, drawn by matplotlib: a tornado, and the answers in several scenarios."""

import io
import re
import warnings
from collections.abc import Collection, Mapping, Sequence
from textwrap import fill, shorten

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayescli import limits
from bayescli.analysis.sensitivity import Sensitivity
from bayescli.errors import InputError, LimitError, printable
from bayescli.numeric import Number
from bayescli.render.cells import format_legibly

Sweep = tuple[str, Sequence[float]]  # a parameter, and its value in each scenario

_BLUE, _ORANGE, _INK = "#3f7fca", "#e8a33d", "#1f2933"
_LOG_SCALE = 100  # positive numbers whose ratio is this much are plotted by their logarithms
_STYLE = {
    "text.parse_math": False,  # a dollar sign in a name stays one
    "svg.fonttype": "none",
    "svg.hashsalt": "bayes",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.titlesize": 11,
    "figure.constrained_layout.use": True,
}
_styled = style.context(["default", _STYLE])


@_styled
def plot_tornado(result: Sensitivity, top: int, form: str) -> bytes:
    """For each of the first entries, where the answer goes as that is a little lower and a little higher."""
    entries = [entry for entry in result.assumptions(top) if entry.swing]
    answer, rows = float(result.answer), range(len(entries))
    figure, (axes,) = _panels([f"{result.query} = {format_legibly(result.answer)}"], 1.6 + 0.38 * len(entries))
    for sign, colour, label in ((-1, _ORANGE, "a tenth lower"), (1, _BLUE, "a tenth higher")):
        axes.barh(rows, [sign * float(entry.swing) for entry in entries], 0.6, answer, color=colour, label=label)
    axes.set_yticks(rows, [f"{_label(entry.name, 44)} = {format_legibly(entry.value)}" for entry in entries])
    axes.invert_yaxis()
    axes.use_sticky_edges = False
    axes.axvline(answer, color=_INK, linewidth=1)
    _scale(axes, "x", [answer])
    axes.locator_params("x", nbins=5)
    if entries:
        axes.set_xlabel("the answer, at its present slope; a probability moves by a tenth of its odds", fontsize=8)
        figure.legend(loc="outside lower right", ncols=2, frameon=False)
    else:
        axes.set_xlabel("No small change to an entry moves this answer.")
    return _image(figure, form)


@_styled
def plot_comparison(answers: Mapping[str, Mapping[str, Number]], sweep: Sweep | None, form: str) -> bytes:
    """A panel for each query, with a bar for each scenario; or with lines through a sweep."""
    if sweep:
        return _image(_sweep(answers, *sweep), form)
    figure, panels = _panels(answers, sum(1 + 0.35 * len(row) for row in answers.values()))
    for axes, row in zip(panels, answers.values(), strict=True):
        values = list(map(float, row.values()))
        _scale(axes, "x", values)
        bars = axes.barh(range(len(row)), values, 0.6, color=_BLUE)
        axes.set_yticks(range(len(row)), [_label(name, 30) for name in row])
        axes.bar_label(bars, [format_legibly(value) for value in row.values()], padding=4)
        axes.invert_yaxis()
        axes.margins(x=0.15)
        axes.set_xlabel("on a logarithmic scale" if axes.get_xscale() == "log" else "", fontsize=8)
    return _image(figure, form)


def _sweep(answers: Mapping[str, Mapping[str, Number]], parameter: str, settings: Sequence[float]) -> Figure:
    """A line for each query. Expected utilities share a panel, since where they cross the best choice changes."""
    groups: dict[str, dict[str, list[float]]] = {}
    for query, row in answers.items():
        title = "Expected utility" if re.fullmatch(r"M?EU\([^()]*\)", query.strip()) else query
        groups.setdefault(title, {})[query] = list(map(float, row.values()))
    figure, panels = _panels(groups, sum(2.8 if len(lines) == 1 else 4 for lines in groups.values()))
    for axes, (title, lines) in zip(panels, groups.items(), strict=True):
        for query, values in lines.items():
            axes.plot(*zip(*sorted(zip(settings, values, strict=True)), strict=True), "o-", label=_label(query, 40))
        if title not in lines:
            axes.legend(frameon=False)
        axes.set_xlabel(printable(parameter))
        axes.grid(alpha=0.3)
        _scale(axes, "x", settings)
        _scale(axes, "y", [value for values in lines.values() for value in values])
    return figure


def _panels(titles: Collection[str], inches: float) -> tuple[Figure, list[Axes]]:
    """A figure of that height, with a panel for each title, one above another."""
    if inches > limits.CHART_INCHES:
        message = f"the chart would be {inches:,.0f} inches tall, and the limit is {limits.CHART_INCHES}"
        raise LimitError("picture-size", message, "ask for fewer entries, queries or scenarios, or for a table")
    figure = Figure((8, inches))
    return figure, [figure.add_subplot(len(titles), 1, n, title=_label(text, 60)) for n, text in enumerate(titles, 1)]


def _scale(axes: Axes, which: str, values: Sequence[float]) -> None:
    """Gives an axis a scale that suits the values, and plain numbers."""
    axes.set(**{f"{which}scale": "log" if 0 < min(values) <= max(values) / _LOG_SCALE else "linear"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    axis.set_major_formatter(lambda x, _: format_legibly(x, 6))
    axis.set_minor_formatter("")


def _label(text: str, width: int) -> str:
    return fill(shorten(printable(text), 2 * width, placeholder="…"), width)


def _image(figure: Figure, form: str) -> bytes:
    dates = {"svg": {"Date": None}, "png": {}, "pdf": {"CreationDate": None}}  # the same chart gives the same bytes
    if form not in dates:
        raise InputError("usage", f"a chart cannot be drawn as `{form}`", "choose svg, png or pdf")
    with warnings.catch_warnings(), io.BytesIO() as file:
        if form == "svg":  # its viewer supplies the font
            warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(file, format=form, dpi=150, metadata=dates[form])
        return file.getvalue()
