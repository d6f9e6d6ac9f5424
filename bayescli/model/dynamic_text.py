"""The text of an unrolled network's CPDs: that of its template, with each parent's step written in."""

from collections.abc import Iterator, Mapping
from functools import cache

from bayescli.language import syntax
from bayescli.language.parser import parse_event, parse_expression
from bayescli.language.words import format_name
from bayescli.model.binding import Scope
from bayescli.model.cpds import NoisyMax
from bayescli.model.dynamic import Timeline
from bayescli.model.network import Definition, Network, TypedCpd, TypedOutcome


def with_text(network: Definition) -> Definition:
    """An unrolled network with its template's text behind each CPD, so that parameters and fractions are kept."""
    timeline = network.variables
    if not isinstance(timeline, Timeline) or not isinstance(network, Network):
        return network
    texts = {}
    for index, (variable, position) in enumerate(timeline.origins()):
        part = timeline.template.part(variable, position).as_network()
        names = {parent: timeline[timeline.index_of(parent, position)].name for parent in part.parents[variable]}
        if variable in part.typed.cpts:
            texts[index] = _renamed(part, variable, names)
    return network.replace(typed=network.typed._replace(cpts=texts, rounded=timeline.template.typed.rounded))


def _renamed(network: Network, variable: int, names: Mapping[int, str]) -> TypedCpd:
    """A CPD's text, with other names for its parents."""
    keys, outcomes, _ = network.typed.cpts[variable]

    def renamed(text: str, is_event: bool = True) -> str:
        if text in ("", "else"):
            return text
        for word in reversed(_words(text, is_event)):
            is_parameter = Scope(network.variables, network.parameters).is_parameter(word.text)
            parent = network.variables.names.find(word.text)
            if parent is not None and parent in names and not is_parameter:
                text = text[: word.start] + format_name(names[parent], in_event=False) + text[word.end :]
        return text

    def formula(outcome: TypedOutcome) -> TypedOutcome:
        if not isinstance(outcome, dict):
            return outcome
        return {key: renamed(text, False) if key in ("mean", "logistic") else text for key, text in outcome.items()}

    if not names or not keys:
        return TypedCpd(keys, outcomes)
    *others, last = keys
    last = last if isinstance(network.cpds[variable], NoisyMax) else renamed(last)  # `leak` is no event
    return TypedCpd([*map(renamed, others), last], list(map(formula, outcomes)))


@cache
def _words(text: str, is_event: bool) -> list[syntax.Word]:
    """The names in an event or an expression, from left to right. States are not among them."""

    def words(node: object) -> Iterator[syntax.Word]:
        if isinstance(node, syntax.Word):
            yield node
        elif isinstance(node, tuple):
            for part in [node.name] if isinstance(node, syntax.Atom) else node:
                yield from words(part)

    return list(words(parse_event(text) if is_event else parse_expression(text)))
