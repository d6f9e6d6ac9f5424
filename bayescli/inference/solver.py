"""What all solvers share: their interface, the forms of an answer, interventions, and naming impossible evidence."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import TypeVar

from bayescli import graph
from bayescli.errors import ImpossibleEvidenceError, listing
from bayescli.model.events import Threshold
from bayescli.model.network import Definition, Network
from bayescli.model.questions import Evidence, Question, format_evidence, format_finding
from bayescli.model.transforms import intervene
from bayescli.numeric import Number
from bayescli.tuples import NamedTuple


class Bounds(NamedTuple):
    """The range that facts leave open."""

    low: Fraction
    high: Fraction


class Estimate(NamedTuple):
    """A sampled answer. Either part is a Decimal where a float would lose it."""

    value: Number
    error: Number = 0.0  # the standard error; 0 marks an exact number


Value = Number | Bounds | Estimate


class JointTable(NamedTuple):
    """A value for each assignment to some variables. `columns` names a value's parts: P; low and high; or P and SE."""

    variables: tuple[int, ...]
    rows: Iterable[tuple[tuple[int, ...], Value]]
    columns: tuple[str, ...] = ("P",)


class Scenario(NamedTuple):
    """A network with its interventions carried out, and the findings to condition on.

    Factors, samplers and batches are built from a scenario, and never from a network and evidence, so none of them
    can overlook a `do`. Make one with `Scenario.of`.
    """

    network: Network  # the mutilated one, in which nothing points to a variable that was set
    evidence: Evidence  # findings only; a discrete variable that was set is among them
    settings: dict[int, Fraction]  # the continuous variables that were set, whose CPDs hold the value only as a float

    @classmethod
    def of(cls, network: Network, evidence: Evidence) -> Scenario:
        """Pearl's graph surgery."""
        settings = {action.variable: action.bound for action in evidence.actions if isinstance(action, Threshold)}
        return cls(*intervene(network, evidence), settings)

    def relevant(self, variables: Iterable[int] = ()) -> set[int]:
        """The ancestors of some variables and of the findings. All others are barren: their CPDs sum to 1."""
        return graph.ancestors(self.network.parents, [*variables, *self.evidence.variables()])


class Solver:
    """The interface of variable elimination, importance sampling and linear programming over facts."""

    network: Definition

    def following(self, evidence: Evidence) -> Solver:
        """The solver of plain probabilities under this evidence: itself, unless there are decisions to make first."""
        return self

    def on(self, network: Network) -> Solver:
        """A solver with the same method and settings, for another network."""
        raise NotImplementedError

    def value(self, question: Question) -> Value:
        """The answer to `P` with no variable left open, or to `E` or `SD`."""
        raise NotImplementedError

    def table(self, question: Question) -> JointTable:
        """The rows over the open variables in which the target can hold, the last variable changing fastest."""
        raise NotImplementedError

    def marginals(self, variables: Sequence[int], evidence: Evidence) -> Sequence[Sequence[Value]]:
        """For each variable, the probability of each state; or if it is continuous, its mean and standard deviation."""
        raise NotImplementedError


T = TypeVar("T")


def minimal_conflict(items: Sequence[T], possible: Callable[[list[T]], bool]) -> list[T]:
    """QuickXplain (Junker, 2004): a minimal subset that cannot hold, of items that cannot all hold.

    It finds k of n items in about 2k log(n / k) calls of `possible`.
    """

    def needed(kept: list[T], candidates: list[T], kept_grew: bool) -> list[T]:
        if kept_grew and not possible(kept):
            return []
        if len(candidates) <= 1:
            return candidates
        first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
        of_second = needed(kept + first, second, True)
        return needed(kept + of_second, first, bool(of_second)) + of_second

    return needed([], list(items), False)


def impossible_evidence(
    evidence: Evidence, network: Definition, possible: Callable[[Evidence], bool]
) -> ImpossibleEvidenceError:
    """The error for evidence of probability 0, naming a minimal set of findings that `possible` rejects."""
    findings = minimal_conflict(evidence.findings, lambda part: possible(evidence._replace(findings=tuple(part))))
    named = listing((f"`{format_finding(finding, network.variables)}`" for finding in findings), most=40)
    message, culprit = f"the evidence is impossible: {named} cannot hold", "it"
    if len(findings) > 1:
        message, culprit = f"{message} together", "one of these"
    if evidence.actions:
        message += f" after `{format_evidence(Evidence((), evidence.actions), network.variables)}`"
    remedy = f"drop or change {culprit}, or check the zeros in the model"
    return ImpossibleEvidenceError("impossible", message, remedy)
