"""Reads the distributions that are linear in continuous parents: normal and logistic."""

from collections.abc import Iterable, Mapping
from fractions import Fraction

from bayescli.errors import InputError, suggest
from bayescli.language import syntax
from bayescli.language.arithmetic import in_double_range
from bayescli.language.parser import parse_expression
from bayescli.model.binding import Scope
from bayescli.model.cpds import Distribution, Linear, Logistic, Normal
from bayescli.model.network import Parents
from bayescli.model.quantities import linear_form
from bayescli.numeric import WIDE, format_number, widen
from bayescli.validation.distributions import DistributionReader
from bayescli.validation.draft import Node, NormalDraft, OutcomeDraft, problem, span

_CERTAIN_SCORE = 745  # beyond this, exp(-score) is 0 as a double


def read_logistic(
    child: int, parents: Parents, node: Mapping[str, Node], what: str, numbers: DistributionReader
) -> Logistic | Distribution:
    """The outcome `{logistic: score}` of a Boolean variable. With no continuous parent it is a constant probability."""
    variable = numbers.scope.variables[child]
    if "logistic" not in node:
        remedy = f"declare it as `{variable.name}: {{type: continuous}}`, or give it probabilities"
        raise problem("shape", f"`{variable.name}` is discrete, so it has no mean or spread", remedy, node)
    if others := [key for key in node if key != "logistic"]:
        raise problem("shape", f"`{others[0]}` cannot stand beside `logistic` in {what}", "remove it", others[0])
    if variable.true_state is None:
        remedy = "key its rows by thresholds, such as `X > 3`"
        raise problem("shape", f"`logistic` needs a Boolean variable, and `{variable.name}` is not", remedy, node)
    if not all(numbers.scope.variables.sizes[parent] for parent in parents):
        return Logistic(_linear(node["logistic"], child, parents, numbers))
    score, _ = _terms(node["logistic"], child, parents, numbers)
    if score and numbers.scope.exact:
        message = f"the probability in {what} is not a fraction, so it was rounded to 34 digits"
        numbers.problems.warn_once("irrational", message, "answers that depend on any such row are not exact", node)
    true = _sigmoid(score)
    return numbers.stored([1 - true, true] if variable.true_state else [true, 1 - true], node)


def _sigmoid(score: Fraction) -> Fraction:
    """1 / (1 + exp(-score)), with 34 digits in the less likely state, unless that is below the smallest double."""
    odds = Fraction(WIDE.exp(widen(-abs(score))) if abs(score) < _CERTAIN_SCORE else 0)
    return (1 if score > 0 else odds) / (1 + odds)


def read_normal(child: int, parents: Parents, node: OutcomeDraft, what: str, numbers: DistributionReader) -> Normal:
    """The outcome `{mean: m, sd: s}` or `{mean: m, variance: v}` of a continuous variable."""
    if isinstance(node, NormalDraft):
        return _from_numbers(child, parents, node, what, numbers.scope)
    keys = ("mean", "sd", "variance")
    if isinstance(node, dict) and (strays := [key for key in node if key not in keys]):
        remedy = numbers.cut_number(strays[0]) or suggest(strays[0], keys, "keys")
        raise problem("shape", f"a normal distribution has no `{strays[0]}`", remedy, strays[0])
    if not isinstance(node, dict) or "mean" not in node or len(node) != 2:
        message = f"{what} needs a `mean`, and either `sd` or `variance`"
        raise problem("shape", message, "write it like `{mean: 0, sd: 1}`", node)
    key = "sd" if "sd" in node else "variance"
    spread = numbers.number(node[key])
    if spread < 0:
        raise problem("spread", f"{what} has the {key} {format_number(spread)}", "it cannot be negative", node[key])
    variance = _double(spread**2 if key == "sd" else spread, node[key])
    return Normal(_linear(node["mean"], child, parents, numbers), variance)


def _from_numbers(child: int, parents: Parents, draft: NormalDraft, what: str, scope: Scope) -> Normal:
    """The normal distribution whose numbers another format's reader has worked out."""
    if draft.variance < 0:
        raise InputError("spread", f"{what} has the variance {format_number(draft.variance)}", "it cannot be negative")
    weights = []
    for name, weight in draft.weights.items():
        parent = _continuous_parent(syntax.Word(name, *span(name)), child, parents, scope)
        if weight:
            weights.append((parent, _double(weight, None)))
    return Normal(Linear(_double(draft.intercept, None), tuple(weights)), _double(draft.variance, None))


def _linear(node: Node, child: int, parents: Parents, numbers: DistributionReader) -> Linear:
    """The linear function that an expression means."""
    constant, weights = _terms(node, child, parents, numbers)
    return Linear(_double(constant, node), tuple((parent, _double(weight, node)) for parent, weight in weights))


def _terms(
    node: Node, child: int, parents: Parents, numbers: DistributionReader
) -> tuple[Fraction, Iterable[tuple[int, Fraction]]]:
    """The exact constant of a linear expression, and the weight of each parent in it."""
    scope = numbers.scope
    if not isinstance(node, str) or not node:
        raise problem("shape", "expected arithmetic here", "write it like `3 - 0.5 * X`", node)

    def resolve(leaf: syntax.Word | syntax.Call) -> int | Fraction:
        if isinstance(leaf, syntax.Call) or scope.is_parameter(leaf.text):
            return scope.parameter(leaf)
        return _continuous_parent(leaf, child, parents, scope)

    return numbers.problems.inside(node, lambda text: linear_form(parse_expression(text), resolve))


def _continuous_parent(leaf: syntax.Word, child: int, parents: Parents, scope: Scope) -> int:
    """The index of the variable that a word names, which must be a continuous parent."""
    parent, name = scope.variables.names.find(leaf.text), scope.variables[child].name
    if parent is None:
        known = [*(scope.variables[parent].name for parent in parents), *scope.parameters]
        remedy = suggest(leaf.text, known, "parents and parameters")
        if leaf.text[:1].isdigit():
            remedy = "to multiply, write `*`, as in `2 * X`"
        message = f"`{leaf.text}` is not a variable or a parameter"
        raise InputError("unknown-variable", message, remedy, leaf.start, leaf.end, subject=leaf.text)
    if not scope.variables[parent].continuous:
        message = f"`{leaf.text}` is discrete, so it has no value to compute with"
        raise InputError("not-linear", message, "key the rows by its states", leaf.start, leaf.end)
    if parent not in parents:
        remedy = "use only its parents" if parent == child else f"add the arc `{leaf.text} -> {name}`"
        raise InputError("not-a-parent", f"`{leaf.text}` is not a parent of `{name}`", remedy, leaf.start, leaf.end)
    return parent


def _double(value: Fraction, node: object) -> float:
    return float(in_double_range(value, *span(node)))
