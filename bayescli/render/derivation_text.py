"""A derivation as text: for people, formulas with the name of each rule beside them; for programs, a line a step."""

from __future__ import annotations

import re
from collections.abc import Iterator
from fractions import Fraction
from textwrap import wrap

from bayescli.analysis.explain.derivation import Derivation, Section
from bayescli.analysis.explain.rules import Step
from bayescli.analysis.explain.terms import Expression, Formula
from bayescli.errors import printable
from bayescli.render.cells import format_cell
from bayescli.render.formulas import QueryNotation, TextNotation, sections_for_people
from bayescli.render.output import Output
from bayescli.render.terminal import Screen, in_columns
from bayescli.tuples import NamedTuple

_PAGE = Screen(width=80)  # for a pipe or a file
_INDENT = " " * 4
_MIN_COLUMN = 44  # cells before the names of the rules
_UNBROKEN = (  # what wrapping keeps on one line
    r"(?<!\S)\S{1,16}(?: (?:->|<-) \S{1,16}){1,3}(?!\S)",  # a short path
    r"\((?:[^()]|do\([^()]*\)){1,60}\)",  # a probability
    r"= \[[^][]{1,60}\]",  # a list of numbers
    r"(?<!\S)[-=+/×] ",  # a sign, with what follows it
)


class StepRecord(NamedTuple):
    """One step, in which `goal = expression` is a true query, and `value` is that of the goal."""

    goal: str
    rule: str
    expression: str
    value: Fraction | bool
    reason: str
    working: tuple[str, ...]


def write_derivation(output: Output, derivation: Derivation) -> None:
    """Writes a derivation in the output's format."""
    if output.format == "text":
        output.write(format_text(derivation, output.screen if output.stream.isatty() else _PAGE))
    elif output.format == "markdown":
        from bayescli.render.derivation_latex import format_markdown

        output.write(format_markdown(derivation))
    elif output.format == "json":
        for record in step_records(derivation):
            output.record(record._asdict())
    else:
        rows = (
            (step.goal, step.rule, step.expression, step.value, "; ".join(filter(None, [step.reason, *step.working])))
            for step in step_records(derivation)
        )
        output.table(("goal", "rule", "expression", "value", "reason"), rows)


def step_records(derivation: Derivation) -> Iterator[StepRecord]:
    """Each step, with its formulas in the query language."""
    notation = QueryNotation(derivation.variables, derivation.exact)
    for section in derivation.sections:
        if isinstance(section.value, bool) and isinstance(section.goal, Formula):
            # With the left side as its goal, a comparison reads `P(A) = 0.2 < 0.3`, which is true either way.
            goal = notation.format(section.goal.operands[0])
        else:
            goal = notation.format(section.goal)
        for step in section.steps:
            expression = notation.format(step.expression)
            working = tuple(line.replace("\t", " ") for item in step.working for line in item.split("\n"))
            yield StepRecord(goal, step.rule, expression, section.value, " ".join(step.reasons), working)


def format_text(derivation: Derivation, screen: Screen = _PAGE) -> str:
    """The derivation as lines that fit a screen, with a blank one between sections."""
    layout = _TextLayout(derivation, screen)
    blocks = [list(layout.section(section)) for section in sections_for_people(derivation)]
    if len(derivation.answers) > 1:
        blocks.append([layout.answer(goal, value) for goal, value in derivation.answers])
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"


class _TextLayout:
    def __init__(self, derivation: Derivation, screen: Screen) -> None:
        self._notation = TextNotation(derivation.variables, derivation.exact)
        self._screen, self._width = screen, max(screen.width, 40)
        self._answers = dict(derivation.answers)
        # The rules stand in one column, as near to the formulas as those allow; or else against the right edge.
        steps = [step for section in derivation.sections for step in section.steps]
        self._column = max(_MIN_COLUMN, *(_cells(line) + 2 for step in steps for line in self._formula(step)))
        if self._column + max(_cells(step.rule) for step in steps) > self._width:
            self._column = self._width

    def section(self, section: Section) -> Iterator[str]:
        """The goal, and under it each step with its working before it and its reasons after."""
        if isinstance(section.value, bool):
            numbers = self._notation.format(section.steps[0].expression)
            yield f"{self.answer(section.goal, section.value)}, since {numbers}"
            return
        yield from (self._screen.styled(line, "bold") for line in self._wrap(self._notation.format(section.goal), ""))
        for step in section.steps:
            for line, *table in (item.split("\n") for item in step.working):
                is_sentence = line.endswith((".", ":"))
                yield from self._wrap(line, "  ", hanging="") if is_sentence else self._wrap(line, _INDENT)
                if table:
                    cells = [list(map(printable, row.split("\t"))) for row in table]
                    yield from (2 * _INDENT + row for row in in_columns(cells))
            result = self._value(section.value) if section.finished and step is section.steps[-1] else ""
            yield from self._step(step, result, section.goal in self._answers)
            for reason in step.reasons:
                yield from (self._screen.styled(line, "dim") for line in self._wrap(reason, _INDENT, hanging="  "))

    def answer(self, goal: Expression, value: Fraction | bool) -> str:
        asked = self._screen.styled(self._notation.format(goal), "bold")
        verb = "is" if isinstance(value, bool) else "="
        return f"{asked} {verb} {self._screen.styled(self._value(value), 'bold green')}"

    def _value(self, value: Fraction | bool) -> str:
        return format_cell(value, self._notation.exact, for_people=True)

    def _step(self, step: Step, result: str, is_answer: bool) -> list[str]:
        """The formula, any result after it, and the rule beside the first line that leaves room."""
        lines, rule = self._formula(step), printable(step.rule)
        column = min(self._column, self._width - _cells(rule))
        if result and lines != [f"  = {result}"]:
            if len(lines) == 1 and _cells(f"{lines[0]} = {result}  ") <= column:
                lines[0] += f" = {result}"
            else:
                lines += self._wrap(f"= {result}", "  ")
        index = next((index for index, line in enumerate(lines) if _cells(line) + 2 <= column), None)
        label = " " * (column if index is None else column - _cells(lines[index])) + self._screen.styled(rule, "cyan")
        if is_answer and result and lines[-1].endswith(result):
            lines[-1] = lines[-1].removesuffix(result) + self._screen.styled(result, "bold green")
        if index is None:
            return [*lines, label]
        lines[index] += label
        return lines

    def _formula(self, step: Step) -> list[str]:
        """Broken at the outermost signs to leave room for the rule, and wrapped where that is not enough."""
        room = max(self._width - _cells(step.rule) - 2, self._width // 2)
        first, *rest = self._notation.lines(step.expression, room - len(_INDENT))
        lines = self._wrap(f"= {first}", "  ", width=room)
        for line in rest:
            lines += self._wrap(line.strip(), _INDENT, hanging="  ", width=room)
        return lines

    def _wrap(self, text: str, indent: str, hanging: str = _INDENT, width: int = 0) -> list[str]:
        def protect(match: re.Match[str]) -> str:
            return match[0].replace(" ", "\0") if len(match[0]) < self._width - 16 else match[0]

        lines = wrap(
            re.sub("|".join(_UNBROKEN), protect, printable(text)),
            width or self._width,
            initial_indent=indent,
            subsequent_indent=indent + hanging,
            break_long_words=False,
            break_on_hyphens=False,
        )
        return [line.replace("\0", " ") for line in lines]


def _cells(text: str) -> int:
    """Its width on a terminal. Below the combining accents, every character takes one cell."""
    if max(text, default="") < "\u0300":
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
