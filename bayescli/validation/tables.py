"""Reads a CPT that has a row of numbers for each parent configuration, as programs write it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import filterfalse
from math import prod

from bayescli import limits
from bayescli.errors import LimitError, counted, listing
from bayescli.language.words import format_name
from bayescli.model.cpds import Distribution, Table
from bayescli.model.logic import format_configuration
from bayescli.model.network import Parents
from bayescli.validation.distributions import DistributionReader
from bayescli.validation.draft import Items, Node, Row, TableDraft, is_texts, numbers_in, placed, problem, span

_COUNT = r"(?=\.?\d)\d{0,30}(?:\.\d{0,30})?(?:[eE][-+]?0?\d\d?)?"


class TableReader:
    """Large networks repeat their rows and whole tables, so each distinct one is read once."""

    def __init__(self, numbers: DistributionReader) -> None:
        self.numbers, self.problems, self.variables = numbers, numbers.problems, numbers.scope.variables
        self._blocks: dict[str, list[str]] = {}  # the rows of each block of text
        self._rows: dict[int, dict[Row, Distribution]] = {}  # by length
        # By the identity of their rows, which a reader shares between equal tables. Holding the rows keeps it theirs.
        self._tables: dict[tuple[int, int], tuple[Table | None, Sequence[Row]]] = {}

    def draft_of(self, node: Mapping[str, Node]) -> TableDraft:
        """The draft of a table that YAML gives as `given` and `table`."""
        remedy = "write `given: [A, B]`, then `table: |` and a line of numbers for each case"
        for key in node:
            if key not in ("given", "table"):
                hint = "a parent called `given` or `table` is written `table=true`"
                raise problem("shape", f"`{key}` cannot stand beside `given` and `table`", hint, key)
        given, table = node.get("given", []), node.get("table")
        if not is_texts(given := [given] if isinstance(given, str) else given):
            raise problem("shape", "`given` is a list of the parents", remedy, given)
        if isinstance(table, list) and all(map(is_texts, table)):
            return TableDraft(given, [tuple(row) for row in table], span(table))
        if not isinstance(table, str):
            raise problem("shape", "`table` is a block of text, or a list of lists of numbers", remedy, table or node)
        if table not in self._blocks:
            lines = (re.sub("#.*", "", table) if "#" in table else table).split("\n")
            self._blocks[table] = list(filter(None, map(str.strip, lines)))
        return TableDraft(given, self._blocks[table], span(table))

    def read(self, child: int, parents: Parents, draft: TableDraft, name: str) -> tuple[Table | None, Parents]:
        """The table, or None if its problems are reported; and the parents in its own order."""
        given, sizes = self._given(child, parents, draft.given), self.variables.sizes
        count = prod(map(sizes.__getitem__, given))
        if len(draft.rows) != count:
            cases = f"{count:,}" if count < 10**15 else "far more"
            message = f"the table of `{name}` has {counted(len(draft.rows), 'row')}, but its parents have {cases} cases"
            remedy = (
                "write a row for each case, the last parent changing fastest; in YAML, a line each after `table: |`"
            )
            raise problem("table-shape", message, remedy, name)
        if count * sizes[child] > limits.TABLE_ENTRIES:
            message = f"the table of `{name}` has more than the limit of {limits.TABLE_ENTRIES:,} entries"
            raise LimitError("table-size", message, "write it with `else` rows, as a gate or as a noisy-OR")
        if self.variables[child].role == "utility":
            return Table([self.numbers.utility(numbers_in(row), f"`{name}`") for row in draft.rows]), given
        key = id(draft.rows), sizes[child]
        if key not in self._tables or not self._tables[key][0]:
            self._tables[key] = self._table(child, given, draft, name), draft.rows
        return self._tables[key][0], given

    def _given(self, child: int, parents: Parents, names: Sequence[str]) -> Parents:
        """The parents in a table's own order. They must be those that the arcs give."""
        variables = self.variables
        known, sizes = variables.names.exact, variables.sizes
        given = tuple([known[name] if name in known else variables.named(name, *span(name)) for name in names])
        for variable in (child, *given):
            if not sizes[variable]:
                message = f"a table cannot involve `{variables[variable].name}`, which is continuous"
                raise problem("continuous", message, "key the rows by events instead", None)
        if given != parents and sorted(given) != sorted(parents):
            wanted = listing(format_name(variables[parent].name) for parent in parents) or "none"
            message = f"the table of `{variables[child].name}` must be given each of its parents once"
            raise problem("not-a-parent", message, f"by the arcs, its parents are {wanted}", names)
        return given

    def _table(self, child: int, given: Parents, draft: TableDraft, name: str) -> Table | None:
        """Each row takes the quickest reading that accepts it."""
        size, errors = self.variables.sizes[child], self.problems.errors
        known = self._rows.setdefault(size, {})
        new = list(filterfalse(known.__contains__, dict.fromkeys(draft.rows)))
        known.update(self.numbers.in_floats(new, size))
        for row in filterfalse(known.__contains__, new):
            if distribution := (
                self.numbers.if_sound(tuple(numbers_in(row)), size)
                or (draft.counts and self._from_counts(numbers_in(row), size, name))
                or self._with_message(child, given, draft, row, name)
            ):
                known[row] = distribution
        return Table(list(map(known.__getitem__, draft.rows))) if self.problems.errors == errors else None

    def _from_counts(self, numbers: Sequence[str], size: int, name: str) -> Distribution | None:
        """A row of counts scaled to sum to 1. They add up to 2 or more, as probabilities with a slip would not."""
        if len(numbers) != size or not all(re.fullmatch(_COUNT, number) for number in numbers):
            return None
        counts = list(map(Fraction, numbers))
        if (total := sum(counts)) < 2:
            return None
        remedy = "it, and any others like it, were divided by their totals"
        self.problems.warn_once("row-sum", f"`{name}` has a row of counts, not probabilities", remedy, name)
        return self.numbers.stored([count / total for count in counts], name)

    def _with_message(self, child: int, given: Parents, draft: TableDraft, row: Row, name: str) -> Distribution | None:
        """Reads a row that earns a warning or an error. Finding its offsets takes a search, so this comes last."""
        variable, label = self.variables[child], format_configuration(draft.rows.index(row), given, self.variables)
        what = f"the row `{label}` of `{variable.name}`" if given else f"`{variable.name}`"
        node = Items()
        node.start, node.end = _find(row, self.problems.source.text, *(draft.within or span(name))) or span(name)
        node += [placed(number, node.start, node.end) for number in numbers_in(row)]
        return self.problems.attempt(node, self.numbers.read, node, variable, what)


def _find(row: Row, text: str, start: int, end: int) -> tuple[int, int] | None:
    """Where a row's numbers stand in a part of a text: alone if they do anywhere, and else in a longer run."""
    numbers = r"[\s,]+".join(map(re.escape, numbers_in(row)[:100]))
    for pattern in (rf"(?<![\w.])(?<![\d,] )(?<!\d,){numbers}(?![ ,]*[\w.])", rf"(?<![\w.]){numbers}(?![\w.])"):
        if found := re.compile(pattern).search(text, start, end):
            return found.span() if found[0] else None
    return None
