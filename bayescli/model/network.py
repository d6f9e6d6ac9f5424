"""The kinds of model that a file can define: a network, a diagram, a joint table, a bare structure, or facts."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from math import prod
from types import MappingProxyType
from typing import ClassVar, NoReturn, Self, TypeVar

from bayescli import graph, limits
from bayescli.errors import Diagnostic, InputError, LimitError, Source, listing
from bayescli.model.cpds import STANDARD_NORMAL, Cpd, Distribution, Outcome, Table, unconditional
from bayescli.model.events import Event, Values
from bayescli.model.logic import index_of
from bayescli.model.variables import Variables
from bayescli.tuples import NamedTuple

# One row's outcome in the shape that YAML gives it: `1/3`, `sunny`, `[p, 1 - p]`, `{sunny: 1}` or `{mean: X, sd: 1}`.
TypedOutcome = str | Sequence[str] | Mapping[str, str]


Parents = tuple[int, ...]  # in the order of the axes of a variable's table


class TypedRow(NamedTuple):
    """`key` is an event, `else` or `leak`. It is empty in a compact table, and for a lone distribution."""

    key: str
    outcome: TypedOutcome


class TypedCpd(NamedTuple):
    """The text of a CPD's rows, in their order. `span` is where they stand in the file, if a person typed them.

    A compact table has no keys, and an outcome of it may be one text of numbers. A lone distribution has an empty key.
    """

    keys: Sequence[str]
    outcomes: Sequence[TypedOutcome]
    span: tuple[int, int] = (0, 0)


class AsTyped(NamedTuple):
    """The text behind a network's values. `validation.typed` reads it, so that no file is parsed twice."""

    parameters: Mapping[str, str] = {}  # each one's expression, or the setting that took its place
    cpts: Mapping[int, TypedCpd] = {}
    joint: Mapping[str, str] = {}
    rounded: bool = False  # saved by a program that rounds, so rows may be further from 1
    used: frozenset[str] = frozenset()  # the parameters that a row, a fact or a check names
    subnormal: bool = False  # whether any probability is too small for a float, and so is a `numeric.Subnormal`
    arc_comments: Mapping[tuple[int, int], str] = {}  # by parent and child: what `learn` found of an arc


class Statement(NamedTuple):
    """A line of a file's `checks` or `facts`, such as `P(A | B) = 0.3`, with its offsets in the file."""

    text: str
    start: int = 0
    end: int = 0


class WhatIf(NamedTuple):
    """A file's scenario: expressions for some parameters, and some findings, as they were typed."""

    name: str
    settings: Mapping[str, str] = {}
    evidence: tuple[str, ...] = ()
    description: str = ""
    span: tuple[int, int] = (0, 0)  # of its name in the network's source

    def summary(self) -> str:
        return ", ".join([*(f"{name}={text}" for name, text in self.settings.items()), *self.evidence])


class Constraint(NamedTuple):
    """The fact `P(event | given) = value`, or the same with `<=` or `>=`."""

    event: Event
    given: Event
    relation: str
    value: Fraction
    statement: Statement


class Independence(NamedTuple):
    """The fact that two events are independent where a third holds."""

    left: Event
    right: Event
    given: Event
    statement: Statement


Fact = Constraint | Independence


class Definition:
    """What every kind of model has. It never changes, and it is valid: the validator makes it, by `declare`.

    A transform, such as an intervention or a fit, derives one model from another by `replace` or `recast`.
    """

    kind: ClassVar[str]  # its name, for people
    has_arcs: ClassVar[bool]  # whether `parents` is a graph that the file drew, and so shows what is independent

    variables: Variables
    parents: Sequence[Parents]
    exact: bool = False  # whether its probabilities are fractions, and not floats
    name: str = ""
    description: str = ""
    parameters: Mapping[str, Fraction] = MappingProxyType({})
    checks: tuple[Statement, ...] = ()
    scenarios: tuple[WhatIf, ...] = ()
    outputs: tuple[str, ...] = ()  # the queries by which scenarios are compared
    applied: WhatIf = WhatIf("")  # the scenario that it is under, whose evidence joins that of every question
    source: Source | None = None
    warnings: tuple[Diagnostic, ...] = ()
    causal: bool = True  # whether the arcs run from cause to effect, which `do` needs
    typed: AsTyped = AsTyped()
    left_out: tuple[str, ...] = ()  # what the file has and a model cannot hold

    def __init__(self) -> None:
        raise TypeError("only the validator makes a model: call bayescli.load or bayescli.from_dict")

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a model never changes: `replace` gives a changed copy")

    def replace(self, **changes: object) -> Self:
        """A copy with some fields changed. The caller must keep it valid."""
        return self.recast(type(self), **changes)

    def recast(self, kind: type[Kind], **changes: object) -> Kind:
        """A model of another kind, with the fields that the two kinds share."""
        # A kind's fields are the names that it and its bases annotate. The last base, `object`, has none.
        fields = {name for base in kind.__mro__[:-1] for name in base.__annotations__}
        if unknown := changes.keys() - fields:
            raise TypeError(f"a {kind.kind} has no {min(unknown)}")
        made = object.__new__(kind)
        vars(made).update({name: value for name, value in vars(self).items() if name in fields}, **changes)
        return made

    def topological_order(self) -> list[int]:
        """The variables, parents first."""
        return graph.topological_sort(self.parents)[0]

    def as_network(self) -> Network:
        """This model, for a job that needs one full distribution. The kinds that have none refuse."""
        raise NotImplementedError

    def require_discrete(
        self,
        variables: Sequence[int],
        job: str,
        remedy: str = "`bayes query` and `bayes marginals` take continuous variables",
    ) -> None:
        """Refuses a job, named for the message, if any of the variables is continuous."""
        for variable in variables:
            if self.variables[variable].continuous:
                message = f"{job} needs discrete variables, and `{self.variables[variable].name}` is continuous"
                raise InputError("continuous", message, remedy)


Kind = TypeVar("Kind", bound=Definition)


class Structure(Definition):
    """A directed acyclic graph over variables, with no probabilities."""

    kind = "structure"
    has_arcs = True

    def as_network(self) -> NoReturn:
        remedy = "add `cpts`, or learn them from cases with `bayes fit`"
        raise InputError("no-tables", "this file has variables and arcs, but no probabilities", remedy)


class Partial(Structure):
    """A network that lacks some of its tables. It answers the questions that do not need them."""

    kind = "partial network"

    tables: Mapping[int, Cpd]  # those that it has, by variable

    @property
    def missing(self) -> list[int]:
        return [variable for variable in range(len(self.variables)) if variable not in self.tables]

    def as_network(self) -> NoReturn:
        raise self.lacking(self.missing)

    def lacking(self, needed: Iterable[int]) -> InputError:
        """The refusal of a job that needs some of the missing tables."""
        names = [f"`{self.variables[variable].name}`" for variable in sorted(needed)]
        tables, them = ("tables", "them") if len(names) > 1 else ("table", "it")
        message = f"this needs the {tables} of {listing(names)}, which the file does not give"
        return InputError("missing-cpt", message, f"add {them}, or learn {them} from cases with `bayes fit`")

    def completed(self) -> Completion:
        """The network with a stand-in for each missing table, under which every value is possible."""
        cpds = dict(self.tables)
        for variable in self.missing:
            if self.variables[variable].continuous:
                cpds[variable] = unconditional(STANDARD_NORMAL)
            else:
                size = self.variables.sizes[variable]
                cpds[variable] = unconditional((Fraction(1, size) if self.exact else 1 / size,) * size)
        return self.recast(Completion, cpds=[cpds[v] for v in sorted(cpds)], missing=frozenset(self.missing))


class Facts(Definition):
    """Some probabilities and independences, which many distributions may meet. No variable has parents."""

    kind = "facts"
    has_arcs = False

    facts: tuple[Fact, ...]

    def as_network(self) -> NoReturn:
        message = "this needs one full distribution, and the file has only facts"
        raise InputError("facts-only", message, "ask with `bayes query`, or give the file `cpts` or a `joint`")


class Network(Definition):
    """A Bayesian network: a directed acyclic graph, and a CPD for each variable given its parents."""

    kind = "network"
    has_arcs = True

    cpds: Sequence[Cpd]

    def as_network(self) -> Self:
        return self

    def outcome(self, variable: int, values: Values) -> Outcome:
        """A variable's distribution, given a state or a number for each of its parents."""
        cpd = self.cpds[variable]
        if isinstance(cpd, Table):
            return cpd.rows[index_of(values, self.parents[variable], self.variables.sizes)]
        return cpd.outcome(values)

    def table(self, variable: int) -> Sequence[Distribution]:
        """A variable's CPD written out in full, the last parent changing fastest."""
        cpd, parents, sizes = self.cpds[variable], self.parents[variable], self.variables.sizes
        if isinstance(cpd, Table):
            return cpd.rows
        self.require_discrete((variable, *parents), "a table")
        if not cpd.is_tabular and prod(sizes[v] for v in (variable, *parents)) > limits.TABLE_ENTRIES:
            name = self.variables[variable].name
            message = f"as a table, `{name}` would have more than the limit of {limits.TABLE_ENTRIES:,} entries"
            remedy = f"keep its compact form, or give it fewer than {len(parents)} parents"
            raise LimitError("table-size", message, remedy)
        return cpd.table(parents, sizes)


class Completion(Network):
    """A partial network with stand-ins for its `missing` tables. Nothing that depends on those may be shown."""

    missing: frozenset[int]


class Joint(Network):
    """A joint table, factorised by the chain rule in the file's order. Its arcs say nothing of the world."""

    kind = "joint"
    has_arcs = False


class Diagram(Network):
    """An influence diagram. It is one distribution only under a policy, which `inference.decisions` finds.

    The parents of a decision are what is known when it is made, and its CPD is one uniform row. Each row of a utility's
    CPD holds one fraction, its value; and its states are those values, from least to most.
    """

    kind = "influence diagram"

    def as_network(self) -> NoReturn:
        message = "this needs a Bayesian network, and the file is an influence diagram, with decisions or utilities"
        raise InputError("decisions", message, "ask with `bayes query` or `bayes decide`, with no --samples")


def declare(variables: Variables, parents: Sequence[Parents]) -> Structure:
    """A bare structure, from which every other model is derived. Only the validator may call this."""
    return object.__new__(Structure).replace(variables=variables, parents=parents)
