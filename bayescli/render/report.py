"""The report: one HTML page, for someone who has no terminal and has never heard of a Bayesian network."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from functools import partial

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from bayescli.analysis.decisions import Choice, OptimalPolicy
from bayescli.analysis.sensitivity import Entry, Sensitivity
from bayescli.model.network import Definition, Facts
from bayescli.numeric import Number, add, widen
from bayescli.render import wording
from bayescli.render.cells import format_change, format_legibly
from bayescli.render.drawing import draw
from bayescli.render.picture import Picture
from bayescli.tuples import NamedTuple

_LONGEST_LABEL = 60  # characters in a description that stands for its variable
_MOST_DRAWN = 150  # variables; more cannot be read on a page


class Figure(NamedTuple):
    """An output: its answer, the answer in each scenario, and what it turns on; or else why that is not known."""

    query: str
    answer: Number
    by_scenario: Mapping[str, Number]
    sensitivity: Sensitivity | str


class Contents(NamedTuple):
    """All that a report says, as numbers and records."""

    model: Definition
    picture: Picture  # with the tables
    figures: Sequence[Figure]
    checks: Mapping[str, str]  # each one's fault, which is empty if it holds
    plan: OptimalPolicy | None = None
    plans: Mapping[str, OptimalPolicy] = {}  # by scenario
    robustness: Sensitivity | str = ""  # of the plan's value


def format_report(contents: Contents) -> str:
    """The page. Every text of the user's is escaped, by the template or by Graphviz."""
    model, picture = contents.model, contents.picture
    variables = {variable.name: variable for variable in model.variables}

    def option(decision: str, state: str) -> str:
        return {"true": "yes", "false": "no"}.get(state, state) if variables[decision].true_state is not None else state

    def advice(choice: Choice) -> str:
        given = f", when {wording.condition_in_words(choice.given)}" if choice.given else ""
        title = described.get(choice.decision, choice.decision)
        return f"{title}: {option(choice.decision, choice.choice)}{given}"

    def label(entry: Entry, result: Sensitivity) -> str:
        alias = result.aliases.get(entry.name, "")
        return f"{words(alias)} [{entry.name}]" if wording.is_probability(alias) else words(entry.name)

    described = {name: variable.description.strip().rstrip(".?") for name, variable in variables.items()}
    described = {name: text for name, text in described.items() if 0 < len(text) <= _LONGEST_LABEL}
    words = partial(wording.query_in_words, descriptions=described)
    environment = Environment(
        loader=FileSystemLoader(os.path.dirname(__file__)),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "words": words,
        "amount": lambda value, query="", beside=(): wording.number_in_words(
            value, wording.is_probability(query), beside
        ),
        "assumed": lambda value, label: wording.number_in_words(value, label.startswith(("Chance ", "P("))),
        "digits": lambda value: format_legibly(value, 6),
        "advice": advice,
        "condition": wording.condition_in_words,
        "label": label,
        "first_steps": _first_steps,
        "share": _share,
        "shifted": _shifted,
    }
    environment.tests["probability"] = wording.is_probability
    return environment.get_template("report.html").render(
        contents._asdict(),
        title=model.name or "Report",
        drawing=_inline_picture(picture) if len(picture.nodes) <= _MOST_DRAWN else "",
        listed=_listed(model),
        option=option,
        change=format_change,
    )


def _inline_picture(picture: Picture) -> str:
    bare = picture._replace(title="", given="", nodes=[node._replace(table=()) for node in picture.nodes])
    svg = draw(bare, "svg").decode()
    return svg[svg.index("<svg") :]


def _listed(model: Definition) -> dict[str, list[Sequence[str]]]:
    """The assumptions that are not a variable's table, each kind as a table with its headings first."""
    facts = dict.fromkeys(fact.statement.text for fact in model.facts) if isinstance(model, Facts) else {}
    values = [(name, format_legibly(value, 6)) for name, value in model.parameters.items()]
    return {
        "Named numbers": [("name", "value"), *values],
        "Chance of each combination": [("combination", "chance"), *model.typed.joint.items()],
        "Facts": [("fact",), *zip(facts)],
    }


def _shifted(answer: Number, change: Number, query: str) -> Number:
    """The end of a bar, which a straight line could otherwise take past what a probability can be."""
    end = add(answer, change)
    return min(max(widen(end), Decimal(0)), Decimal(1)) if wording.is_probability(query) else end


def _first_steps(plan: OptimalPolicy) -> list[Choice]:
    """The choices of the first decision, and then each later one that is the same whatever has been seen."""
    by_decision: dict[str, list[Choice]] = {}
    for row in plan.rows:
        by_decision.setdefault(row.decision, []).append(row)
    first, *later = by_decision.values() or [[]]
    settled = [rows[0]._replace(given="") for rows in later if len({row.choice for row in rows}) == 1]
    return first + settled


def _share(value: Number, values: Iterable[Number]) -> str:
    """A bar's length, as a percentage of the longest. Whatever is not 0 shows."""
    return f"{max(abs(widen(value)) / max(abs(widen(each)) for each in values) * 100, 1):.1f}%" if value else "0"
