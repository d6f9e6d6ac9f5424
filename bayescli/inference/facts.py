"""Probabilistic logic (Nilsson, 1986): what some stated probabilities imply about others.

The unknowns are the probabilities of the worlds, the joint assignments to the variables. Each fact is a linear
constraint on them, so the tightest bounds on a conditional probability come from two linear-fractional programs.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from copy import copy
from fractions import Fraction
from math import lcm, prod

from bayescli import limits
from bayescli.engine.pool import Progress, no_progress
from bayescli.errors import Diagnostic, InvalidNetworkError, LimitError, listing
from bayescli.graph import connected_groups
from bayescli.inference.simplex import Form, Polytope, form_of
from bayescli.inference.solver import Bounds, JointTable, Solver, Value, impossible_evidence, minimal_conflict
from bayescli.model.events import TRUE, Event, assignment, conjunction, format_event, negate, variables_in
from bayescli.model.logic import TruthTables, assignments
from bayescli.model.network import Constraint, Fact, Facts, Independence, Statement
from bayescli.model.questions import Evidence, Finding, Likelihood, Question
from bayescli.model.transforms import intervene
from bayescli.model.variables import Variables


class CredalSet:
    """The distributions over some variables that meet the facts taken in so far.

    `P(A | B) = v` is held as `P(A, B) = v P(B)`, and also says that P(B) is not 0. If each such condition can be
    positive then all can be at once, arbitrarily near any point of the polytope, so they do not change its bounds.
    """

    def __init__(self, variables: Variables, among: Iterable[int]) -> None:
        self._sizes = variables.sizes
        self.among = sorted(among)
        if prod(self._sizes[variable] for variable in self.among) > limits.FACT_WORLDS:
            names = listing(variables[variable].name for variable in self.among)
            message = (
                f"this ties together {names}, which have more than the limit of {limits.FACT_WORLDS:,} joint cases"
            )
            raise LimitError("facts-size", message, "use fewer variables, or describe the model with `arcs` and `cpts`")
        self.truths = TruthTables(self.among, self._sizes)
        self._polytope = Polytope(self.truths.count)
        self._conditions: tuple[Event, ...] = ()
        self._peaks: dict[Hashable, Fraction] = {}
        self.constraints: tuple[Constraint, ...] = ()  # the facts, with each independence in its linear form
        self.waiting: tuple[Independence, ...] = ()  # those that are not yet linear, and so are not yet used

    def given(self, facts: Sequence[Fact]) -> "CredalSet | None":
        """The credal set that further facts leave, or None if they contradict."""
        narrowed = self._copy()
        constraints = [fact for fact in facts if isinstance(fact, Constraint)]
        narrowed._conditions += tuple(dict.fromkeys(fact.given for fact in constraints))
        narrowed.waiting += tuple(fact for fact in facts if isinstance(fact, Independence))
        return narrowed if narrowed._require(constraints) and narrowed._use_independence() else None

    def _require(self, constraints: Iterable[Constraint]) -> bool:
        """Narrows this in place, and says whether anything is left."""
        self._peaks = {}
        for constraint in constraints:
            self.constraints += (constraint,)
            if not self._polytope.add(*self._linear(constraint), constraint.relation == "="):
                return False
        return all(self.allows([condition]) for condition in self._conditions)

    def allows(self, findings: Sequence[Finding]) -> bool:
        """Whether the findings can have a probability above 0."""
        return self._polytope.allows(self._weight(findings))

    def assures(self, event: Event) -> bool:
        """Whether an event must have a probability above 0."""
        return not self._copy()._require([Constraint(event, TRUE, "=", Fraction(0), Statement(""))])

    def bounds(self, event: Event, findings: Sequence[Finding]) -> Bounds:
        """The lowest and highest P(event | findings), over the distributions that allow the findings. Some must."""
        inside, outside, whole = self._shares(event, findings)
        self._polytope.allows(whole)
        return Bounds(1 - self._highest(outside, whole), self._highest(inside, whole))

    def fixed(self, event: Event, given: Event) -> Fraction | None:
        """P(event | given), if it has one value wherever it has any."""
        inside, outside, whole = self._shares(event, [given])
        if not self._polytope.allows(whole):
            return None
        for part in (outside, inside):
            ratios = self._polytope.climb(part, whole)
            value = next(ratios)
            if next(ratios, None) is not None:
                return None
        return value

    def _highest(self, part: Form, whole: Form) -> Fraction:
        """The maximum of part / whole. The last few are cached, since an event and its negation need the same two."""
        key = tuple(part), tuple(whole)
        if key not in self._peaks:
            self._peaks = {**dict(list(self._peaks.items())[-3:]), key: max(self._polytope.climb(part, whole))}
        return self._peaks[key]

    def _copy(self) -> "CredalSet":
        twin = copy(self)
        twin._polytope = self._polytope.copy()
        return twin

    def _use_independence(self) -> bool:
        """Turns independences into linear constraints, and returns whether any distribution is left.

        One may fix the number that another waits for, so they are tried until no more can be used.
        """
        count = None
        while count != len(self.waiting):
            count = len(self.waiting)
            for fact in self.waiting:
                if (constraints := self._linearised(fact)) is not None:
                    self.waiting = tuple(other for other in self.waiting if other is not fact)
                    if not self._require(constraints):
                        return False
        return True

    def _linearised(self, fact: Independence) -> list[Constraint] | None:
        """An independence as linear constraints, or None if it cannot yet be written so.

        P(A, B) = P(A) P(B) is linear once the other facts fix P(A) or P(B), or one of them given the other.
        """
        left, right, given = fact.left, fact.right, fact.given
        if not self.allows([given]):
            return []
        for event, other in ((left, right), (right, left)):
            if (value := self.fixed(event, given)) is not None:
                return [Constraint(event, conjunction((other, given)), "=", value, fact.statement)]
        for event, other in ((left, right), (right, left)):
            for side in (other, negate(other, self._sizes)):
                condition = conjunction((side, given))
                if (value := self.fixed(event, condition)) is not None and self.assures(condition):
                    return [Constraint(event, given, "=", value, fact.statement)]
        return None

    def _linear(self, constraint: Constraint) -> tuple[Form, Fraction]:
        """A constraint as a linear form, and the bound that it equals or may not exceed."""
        event, given, value = constraint.event, constraint.given, constraint.value
        sign = -1 if constraint.relation == ">=" else 1
        if given == TRUE:
            return [(sign, self.truths.of(event))], sign * value
        whole = self.truths.of(given)
        inside = whole & self.truths.of(event)
        return [(sign * value.denominator, inside), (-sign * value.numerator, whole)], Fraction(0)

    def _shares(self, event: Event, findings: Sequence[Finding]) -> tuple[Form, Form, Form]:
        """The weight of the findings with the event, without it, and in all."""
        whole, inside = self._weight(findings), self.truths.of(event)
        return [(f, worlds & inside) for f, worlds in whole], [(f, worlds & ~inside) for f, worlds in whole], whole

    def _weight(self, findings: Sequence[Finding]) -> Form:
        """The probability of the findings, up to a positive factor."""
        allowed = self.truths.of(conjunction(f for f in findings if not isinstance(f, Likelihood)))
        reports = [finding for finding in findings if isinstance(finding, Likelihood)]
        if not reports:
            return [(1, allowed)]
        weights = [1]
        for variable in self.among:
            own = [report.weights for report in reports if report.variable == variable]
            shares = [prod(report[state] for report in own) for state in range(self._sizes[variable])]
            scale = lcm(*(share.denominator for share in shares))
            wholes = [int(share * scale) for share in shares]
            weights = [weight * whole for weight in weights for whole in wholes]
        return [(factor, worlds & allowed) for factor, worlds in form_of(weights)]


class FactSolver(Solver):
    """Answers by linear programming. Making one refuses facts that contradict, and an independence that stays
    nonlinear.
    """

    network: Facts

    def __init__(self, network: Facts, progress: Progress = no_progress) -> None:
        self.network = network
        self._progress = progress
        self._facts = dict(_groups(network))
        self._solved: dict[frozenset[int], CredalSet] = {}
        problems = []
        with progress("Checking the facts", None):
            for variables, facts in self._facts.items():
                _require_few(facts)
                anything = CredalSet(network.variables, variables)
                if (possible := anything.given(facts)) is None:
                    problems.append(_contradiction(facts, anything, network))
                else:
                    problems += [_unusable(fact, network) for fact in possible.waiting]
                    self._solved[variables] = possible
        if problems:
            raise InvalidNetworkError.of(sorted(problems, key=lambda problem: problem.start))

    def over(self, variables: Iterable[int]) -> CredalSet:
        """The distributions that the facts allow these variables, and those that are tied to them."""
        wanted = frozenset(variables)
        touched = [group for group in self._facts if not group.isdisjoint(wanted)]
        wanted = wanted.union(*touched)
        _require_few(facts := [fact for group in touched for fact in self._facts[group]])
        possible = self._solved.get(wanted) or CredalSet(self.network.variables, wanted).given(facts)
        assert possible  # since each group has a distribution, and no two share a variable
        return possible

    def value(self, question: Question) -> Fraction | Bounds:
        with self._progress("Finding the bounds", None):
            possible = self.under(question.evidence, variables_in(question.target))
            bounds = possible.bounds(question.target, question.evidence.findings)
        return bounds.low if bounds.low == bounds.high else bounds

    def table(self, question: Question) -> JointTable:
        """The columns are `low` and `high` unless every row is fixed."""
        rows, sizes = [], self.network.variables.sizes
        with self._progress("Finding the bounds", prod(sizes[variable] for variable in question.open)) as advance:
            possible = self.under(question.evidence, [*question.open, *variables_in(question.target)])
            for states in assignments(question.open, sizes):
                event = conjunction((assignment(question.open, states), question.target))
                if possible.truths.of(event):
                    rows.append((states, possible.bounds(event, question.evidence.findings)))
                advance(1)
        if any(bounds.low != bounds.high for _, bounds in rows):
            return JointTable(question.open, rows, Bounds._fields)
        return JointTable(question.open, [(states, bounds.low) for states, bounds in rows])

    def marginals(self, variables: Sequence[int], evidence: Evidence) -> Sequence[Sequence[Value]]:
        sizes = self.network.variables.sizes
        events = [[assignment([variable], [state]) for state in range(sizes[variable])] for variable in variables]
        return [[self.value(Question("P", (), event, evidence)) for event in own] for own in events]

    def under(self, evidence: Evidence, variables: Iterable[int]) -> CredalSet:
        """The credal set for a question. It refuses `do`, since facts have no arcs, and evidence that they rule out."""
        intervene(self.network, evidence)
        possible = self.over([*variables, *evidence.variables()])
        if not possible.allows(evidence.findings):
            raise impossible_evidence(evidence, self.network, lambda part: possible.allows(part.findings))
        return possible


def scope_of(fact: Fact) -> list[int]:
    """The variables that a fact names."""
    return variables_in(*((fact.event,) if isinstance(fact, Constraint) else (fact.left, fact.right)), fact.given)


def with_complements(network: Facts) -> Iterator[tuple[str, Facts]]:
    """The facts with their independences given C also given ~C: for each condition C, and then for all of them.

    Each comes with the conditions that were added, as text.
    """
    stated = [fact for fact in network.facts if isinstance(fact, Independence)]
    known = {(frozenset((fact.left, fact.right)), fact.given) for fact in stated}
    added: dict[Event, list[Fact]] = {}
    for fact in stated:
        opposite = negate(fact.given, network.variables.sizes)
        if fact.given != TRUE and (frozenset((fact.left, fact.right)), opposite) not in known:
            added.setdefault(opposite, []).append(fact._replace(given=opposite))
    singly = [[given] for given in added] if 1 < len(added) <= 4 else []
    for conditions in [*singly, list(added)] if added else []:
        text = " and ".join(f"`given {format_event(given, network.variables)}`" for given in conditions)
        yield text, network.replace(facts=(*network.facts, *(fact for given in conditions for fact in added[given])))


def _groups(network: Facts) -> Iterator[tuple[frozenset[int], list[Fact]]]:
    """The connected components of the facts, each with its variables.

    Any distributions for two components can be joined, so neither limits the other.
    """
    scopes = list(map(scope_of, network.facts))
    for indices in connected_groups([scope or [-1] for scope in scopes]):  # facts that name none go together
        yield frozenset(v for index in indices for v in scopes[index]), [network.facts[index] for index in indices]


def _require_few(facts: Sequence[Fact]) -> None:
    if len(facts) > limits.LINKED_FACTS:
        message = f"this ties together {len(facts):,} facts, and the limit is {limits.LINKED_FACTS}"
        raise LimitError("facts-size", message, "use fewer facts, or describe the model with `cpts` or a `joint`")


def _contradiction(facts: list[Fact], anything: CredalSet, network: Facts) -> Diagnostic:
    """The diagnostic for inconsistent facts. It names a minimal conflicting set, and points at the last of them."""
    known: dict[tuple[Fact, ...], CredalSet | None] = {(): anything}

    def left_by(trial: list[Fact]) -> CredalSet | None:
        """Most trials extend an earlier one, and go on from where it ended."""
        size = next(size for size in range(len(trial), -1, -1) if tuple(trial[:size]) in known)
        earlier = known[tuple(trial[:size])]
        known[tuple(trial)] = found = earlier and earlier.given(trial[size:])
        return found

    clash = minimal_conflict(facts, lambda trial: left_by(trial) is not None)
    *_, last = statements = list(dict.fromkeys(fact.statement for fact in clash))
    message, remedy = f"no distribution has `{last.text}`", "correct or remove it"
    if len(statements) > 1:
        source = network.source
        texts = [
            f"`{text}`" + (f" (line {source.locate(start)[0]})" if source else "") for text, start, _ in statements
        ]
        message = f"these facts contradict each other: {listing(texts, len(texts))}"
        remedy = "correct or remove one of them"
    for fact in clash:
        if isinstance(fact, Constraint) and fact.given != TRUE:
            others = left_by([other for other in clash if other is not fact])
            if others and not others.allows([fact.given]):
                condition = format_event(fact.given, network.variables)
                remedy += f"; P({condition}) comes to 0, and there is no probability given what cannot happen"
                break
    return Diagnostic("contradiction", message, remedy, last.start, last.end, network.source)


def _unusable(fact: Independence, network: Facts) -> Diagnostic:
    given = f" | {format_event(fact.given, network.variables)}" if fact.given != TRUE else ""
    left, right = (f"P({format_event(event, network.variables)}{given})" for event in (fact.left, fact.right))
    message = f"this independence cannot be used, since the other facts fix neither {left} nor {right}"
    remedy = f"add a fact that gives one of them, such as `{left} = 0.5`"
    return Diagnostic("independence", message, remedy, fact.statement.start, fact.statement.end, network.source)
