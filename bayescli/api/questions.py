"""Questions about probabilities: answers, tables, derivations, and what an answer turns on."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from typing import TYPE_CHECKING

from bayescli.api.base import Findings, ModelBase, VariableNames, finding_sources, note_ties, require_whole
from bayescli.api.listener import DEFAULT_LISTENER, Listener
from bayescli.errors import BayesError
from bayescli.inference.answers import Answer, answer, operand_values, read_event, solver_for, with_full_names
from bayescli.inference.solver import Bounds, Estimate, JointTable, Solver, Value
from bayescli.language.arithmetic import leaves
from bayescli.language.parser import parse_query
from bayescli.language.syntax import Call, Comparison
from bayescli.model.events import TRUE, variables_in
from bayescli.model.network import Definition, Diagram, Facts, Partial
from bayescli.model.questions import NO_EVIDENCE, Evidence, Question, format_evidence
from bayescli.numeric import format_number, narrow

if TYPE_CHECKING:
    from bayescli.analysis.decisions import InformationValues, OptimalPolicy
    from bayescli.analysis.explain.derivation import Derivation
    from bayescli.analysis.information import Advice
    from bayescli.api.influences import Influences

# A float; a Decimal below the range of a float; a Fraction if the model is exact.
PlainNumber = float | Decimal | Fraction
PlainValue = PlainNumber | tuple[PlainNumber, PlainNumber]  # or (low, high) from facts, or an Estimate
TableKey = str | tuple[str, ...]

_SHOWN_ROWS = 20  # of a table, at a prompt or in a notebook


def _plain(value: Value, exact: bool) -> PlainValue:
    if type(value) is float or exact or isinstance(value, Estimate):
        return value
    return (narrow(value.low), narrow(value.high)) if isinstance(value, Bounds) else narrow(value)


def _named_rows(table: JointTable, definition: Definition) -> Iterator[tuple[tuple[str, ...], PlainValue]]:
    states = [definition.variables[variable].states for variable in table.variables]
    for assignment, value in table.rows:
        yield tuple(map(tuple.__getitem__, states, assignment)), _plain(value, definition.exact)


class ProbabilityTable:
    """Rows of `(states, probability)`. They are worked out as they are read, so there may be any number."""

    def __init__(self, definition: Definition, compute: Callable[[], JointTable]) -> None:
        self._definition, self._compute = definition, compute
        self._unread = [compute()]  # now, so that the call itself raises any error
        self.variables = tuple(definition.variables[variable].name for variable in self._unread[0].variables)

    def indexed(self) -> JointTable:
        """One pass over the rows, with indices for variables and states."""
        return self._unread.pop() if self._unread else self._compute()

    def __iter__(self) -> Iterator[tuple[tuple[str, ...], PlainValue]]:
        return _named_rows(self.indexed(), self._definition)

    def __repr__(self) -> str:
        from bayescli.render.results import as_text

        table = self.indexed()
        first = table._replace(rows=list(islice(rows := iter(table.rows), _SHOWN_ROWS)))
        text = as_text(lambda output, head: output.joint(head, self._definition.variables), first)
        return f"{text}\n..." if next(rows, None) else text


class Explanation:
    """A derivation. It prints as text, and a notebook shows it as mathematics."""

    def __init__(self, derivation: Derivation) -> None:
        self.derivation = derivation

    def __repr__(self) -> str:
        from bayescli.render.derivation_text import format_text

        return format_text(self.derivation)

    def markdown(self) -> str:
        """Markdown, with the formulas in LaTeX."""
        from bayescli.render.derivation_latex import format_markdown

        return format_markdown(self.derivation)

    def _repr_markdown_(self) -> str:
        return self.markdown()


class Inquiry:
    """A solver and evidence, read once for any number of queries."""

    def __init__(self, solver: Solver, evidence: Evidence, listener: Listener = DEFAULT_LISTENER) -> None:
        self.solver, self.evidence, self._listener = solver, evidence, listener

    def answer(self, query: str) -> Answer:
        """As the solver gives it: a table is a stream of rows, with indices for states."""
        result = answer(self.solver, query, self.evidence)
        if isinstance(result, Bounds) and isinstance(self.solver.network, Facts):
            self._note_complements(self.solver.network, query)
        note_ties(self.solver, self._listener)
        return result

    def _note_complements(self, facts: Facts, query: str) -> None:
        """Books mean an independence given C to hold given ~C too. Says so where that would settle a range."""
        from bayescli.inference.facts import with_complements

        for conditions, fuller in with_complements(facts):
            with suppress(BayesError):
                if isinstance(value := answer(solver_for(fuller), query, self.evidence), Fraction | float):
                    text = f"this would be {format_number(value, 10)} if the independence also held {conditions}"
                    self._listener.note(f"{text}; `A ⊥ B | C` states it for every state of C")
                    return

    def sides(self, query: str) -> list[PlainNumber]:
        """The values that a comparison compares, from left to right."""
        comparison = parse_query(query)
        assert isinstance(comparison, Comparison)
        values = operand_values(self.solver, comparison.operands, self.evidence)
        return [value if self.solver.network.exact else narrow(value) for value in values]

    def restate(self, query: str) -> str:
        """The query with full names and the evidence written into it, so that it stands by itself."""
        query = with_full_names(self.solver.network, query)
        if self.evidence != NO_EVIDENCE:
            given = format_evidence(self.evidence, self.solver.network.variables)
            for call in reversed([leaf for leaf in leaves(parse_query(query)) if isinstance(leaf, Call)]):
                before, after = query[: call.end - 1].rstrip(), query[call.end - 1 :]
                opening = "" if call.function == "MEU" else " | "
                query = before + (", " if call.conditions else opening) + given + after
        return query.strip()


class QuestionMethods(ModelBase):
    def inquiry(self, evidence: Findings = "", *, samples: int | None = None, seed: int | None = None) -> Inquiry:
        """What `query` asks through: for a stream of queries, or a table too long to hold."""
        require_whole(1, samples=samples)
        require_whole(0, seed=seed)
        solver = solver_for(self.definition, self._resources, samples, seed) if samples else self._solver
        return Inquiry(solver, self._evidence(evidence), self._listener)

    def query(
        self, query: str, evidence: Findings = "", *, samples: int | None = None, seed: int | None = None
    ) -> PlainValue | bool | dict[TableKey, PlainValue]:
        """A number; a bool for a comparison; `(low, high)` where facts leave a range; or a dict for a table.

        A table's keys are states, or tuples of states if it has several variables. With `samples`, each number is an
        Estimate, by importance sampling.
        """
        inquiry = self.inquiry(evidence, samples=samples, seed=seed)
        result = inquiry.answer(query)
        if isinstance(result, JointTable):
            rows = _named_rows(result, inquiry.solver.network)
            return {states if len(states) > 1 else states[0]: value for states, value in rows}
        return result if isinstance(result, bool) else _plain(result, self.definition.exact)

    def marginals(
        self,
        evidence: Findings = "",
        *,
        over: VariableNames | None = None,
        samples: int | None = None,
        seed: int | None = None,
    ) -> dict[str, dict[str, PlainValue]]:
        """For each variable that the evidence does not fix, the probability of each state, or its `mean` and `sd`."""
        model = self.reaching(evidence, over)
        inquiry = model.inquiry(evidence, samples=samples, seed=seed)
        indices, exact = model._over(over, inquiry.evidence), model.definition.exact
        posteriors = {}
        for index, values in zip(indices, inquiry.solver.marginals(indices, inquiry.evidence), strict=True):
            variable = model.definition.variables[index]
            labelled = zip(variable.states or ("mean", "sd"), values, strict=True)
            posteriors[variable.name] = {label: _plain(value, exact) for label, value in labelled}
        note_ties(inquiry.solver, model._listener)
        return posteriors

    def joint(
        self, event: str | None = None, evidence: Findings = "", *, over: VariableNames | None = None
    ) -> ProbabilityTable:
        """The joint distribution given the evidence; with `event`, only the rows in which it holds."""
        model = self.reaching(event, evidence, over)
        target = TRUE if event is None else read_event(model.definition, event)
        given = model._evidence(evidence)
        question = Question("P", model._over(over, given), target, given)
        solver = model._solver_over([*question.open, *variables_in(target)], given)
        return ProbabilityTable(model.definition, lambda: solver.table(question))

    def mpe(self, evidence: Findings = "", *, over: VariableNames | None = None, top: int = 1) -> ProbabilityTable:
        """The `top` most probable explanations, best first; with `over`, the marginal MAP."""
        from bayescli.inference.mpe import most_probable

        model = self.reaching(evidence, over)
        require_whole(1, top=top)
        given = model._evidence(evidence)
        variables = model._over(over, given)
        best = most_probable(model._solver_over(variables, given), variables, given, top)
        return ProbabilityTable(model.definition, lambda: best)

    def explain(self, query: str, evidence: Findings = "", *, order: VariableNames | None = None) -> Explanation:
        """The derivation of an answer, rule by rule; or by variable elimination in an `order`, which may be "auto"."""
        from bayescli.analysis.explain.derivation import explain

        model = self.reaching(query, evidence, order)
        first = None if order is None else () if order == "auto" else model._indices(order)
        return Explanation(explain(model._solver, query, model._evidence(evidence), first))

    def sensitivity(self, query: str, evidence: Findings = "", *, top: int | None = None) -> Influences:
        """The derivative of a probability or an expectation by each entry and parameter, the most telling first."""
        from bayescli.analysis.sensitivity import sensitivity
        from bayescli.api.influences import Influences
        from bayescli.validation.typed import in_floats

        model = self.reaching(query, evidence)
        require_whole(1, top=top)
        sources = finding_sources(evidence)
        if not isinstance(model.definition, Partial | Diagram):
            model.definition.as_network()
        solver = solver_for(in_floats(model.definition), model._resources) if model.definition.exact else model._solver
        given, texts = model._evidence(sources), [*model.definition.applied.evidence, *(each.text for each in sources)]
        result = sensitivity(solver, query, given, texts, top)
        model._warn_of(result.notes)
        title = Inquiry(solver, given).restate(query)
        return Influences._make(result._replace(query=title))

    def decide(self, evidence: Findings = "") -> OptimalPolicy:
        """The best policy of an influence diagram: a choice for each situation that can arise, and their value."""
        from bayescli.analysis.decisions import decide
        from bayescli.render.results import shown, write_plan

        model = self.reaching(evidence, every_arc=True)
        plan = decide(model._solver, model._evidence(evidence))
        for note in plan.notes:
            model._listener.note(note)
        return shown(plan, write_plan)

    def advise(
        self,
        target: str | None = None,
        evidence: Findings = "",
        *,
        over: VariableNames | None = None,
        top: int | None = None,
    ) -> Advice | InformationValues:
        """What to observe next, the best first: by mutual information with a target, or with none, by `VPI`."""
        from bayescli.analysis.decisions import information_values
        from bayescli.analysis.information import advise
        from bayescli.render.results import shown, write_advice, write_information_values

        model = self.reaching(target, evidence, over)
        require_whole(1, top=top)
        given = model._evidence(evidence)
        if target is None:
            worth = information_values(model._solver, None if over is None else model._indices(over), given)
            for note in worth.notes:
                model._listener.note(note)
            return shown(worth._replace(values=dict(islice(worth.values.items(), top))), write_information_values)
        variable, candidates = model._index(target), model._over(over, given)
        if over is None:  # decisions and utilities are not things to go and observe
            candidates = tuple(each for each in candidates if model.definition.variables[each].role == "chance")
        advice = advise(model._solver_over([variable, *candidates], given), variable, candidates, given)
        model._warn_of(advice.notes)
        return shown(advice._replace(bits=dict(islice(advice.bits.items(), top))), write_advice)
