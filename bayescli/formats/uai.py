"""Reads and writes the UAI competition's models, and reads its evidence. Everything is numbered from 0."""

import re
from functools import partial
from itertools import islice
from math import prod

from bayescli import graph, limits
from bayescli.errors import InputError, LimitError, Source
from bayescli.formats.families import Family, ForeignDraft, state_numbers, sums_to_one, unsupported
from bayescli.formats.writing import reversed_parents, table_rows
from bayescli.model.network import Network
from bayescli.validation.draft import Draft, located, problem, span

_LAYOUT = "the order is: the number of variables, their sizes, the number of functions, each scope, each table"
_BY_PGMPY = "pgmpy writes UAI in this way, with the parents out of order too; save the network as BIF"
_BY_AGRUM = r"(?m)^\d+(?: \d+)+   # "  # its mark is a comment with the variable's name, three spaces after each scope


def read(source: Source) -> Draft:
    draft, words = ForeignDraft(source), _Words(source.text)
    kind = words.take(1, "`BAYES` or `MARKOV`")[0].upper()
    if kind not in ("BAYES", "MARKOV"):
        raise words.fault("a UAI model starts with `BAYES` or `MARKOV`")
    sizes = [words.whole("the size of a variable", least=1) for _ in range(words.whole("the number of variables"))]
    scopes = [_scope(words, len(sizes)) for _ in range(words.whole("the number of functions"))]
    parents = {scope[-1]: scope[:-1] for scope in scopes if scope}
    if not len(scopes) == len(parents) == len(sizes):
        raise _markov("its functions are not one table for each variable", words)
    if kind == "MARKOV" and graph.topological_sort([parents[child] for child in range(len(sizes))])[1]:
        raise _markov("its functions depend on each other in a cycle", words)
    tables = [_table(words, scope, sizes) for scope in scopes]
    if words.at < len(words.all):
        raise problem("syntax", "the file goes on after its last table", _LAYOUT, words.locate("", words.at))
    # Only now are the sizes known to be no larger than the file, so that it is safe to name every state.
    for index, size in enumerate(sizes):
        draft.declare(str(index), state_numbers(size))
    by_agrum = "#" in source.text and len(re.findall(_BY_AGRUM, source.text)) == len(scopes)
    for scope, (name, text) in zip(scopes, tables, strict=True):
        family = Family(draft, name, list(map(str, scope[:-1])))
        rows = family.rows_of(text, Family.ordered_rows, False, _BY_PGMPY)
        if kind == "MARKOV" and not all(map(sums_to_one, set(rows))):
            raise _markov("its functions do not sum to 1 over their last variable", words)
        family.add(family.table(family.from_agrum(rows) if by_agrum else rows))
    return draft


class _Words:
    """The words of a file, taken in order."""

    def __init__(self, text: str) -> None:
        self.text = re.sub(r"#[^\n]*", lambda comment: " " * len(comment[0]), text) if "#" in text else text
        self.all = self.text.split()
        self.at = 0

    def take(self, count: int, what: str) -> list[str]:
        self.at += count
        if self.at > len(self.all):
            remedy = "if the file was cut short, get a fresh copy"
            raise problem(
                "syntax", f"the file ends where {what} should follow", remedy, self.locate("", len(self.all) - 1)
            )
        return self.all[self.at - count : self.at]

    def whole(self, what: str, least: int = 0) -> int:
        (word,) = self.take(1, what)
        if not (word.isdecimal() and len(word) < 19 and int(word) >= least):
            raise self.fault(f"expected {what}, not `{word[:40]}`")
        return int(word)

    def fault(self, message: str) -> InputError:
        """An error at the word that was taken last."""
        return problem("syntax", message, _LAYOUT, self.locate("", self.at - 1))

    def locate(self, text: str, index: int, count: int = 1) -> str:
        """Text that is reported at a run of words."""
        return located(text, partial(self._span, max(index, 0), count))

    def _span(self, index: int, count: int) -> tuple[int, int]:
        found = list(islice(re.finditer(r"\S+", self.text), index, index + count))
        return (found[0].start(), found[-1].end()) if found else (0, 1)


def _scope(words: _Words, variables: int) -> list[int]:
    scope = []
    for _ in range(words.whole("the length of a scope")):
        scope.append(words.whole("the number of a variable"))
        if scope[-1] >= variables:
            raise words.fault(f"there is no variable {scope[-1]}: the {variables:,} variables are numbered from 0")
    if len(set(scope)) < len(scope):
        raise words.fault("this scope names a variable twice")
    return scope


def _table(words: _Words, scope: list[int], sizes: list[int]) -> tuple[str, str]:
    """The child's name, placed at its table; and the table's numbers."""
    # Every variable with more than one state at least doubles the count, so a few of them settle it.
    count = prod(sorted([sizes[variable] for variable in scope], reverse=True)[:64])
    name, listed = words.locate(str(scope[-1]), words.at, count + 1), words.whole("the length of a table")
    if count > limits.TABLE_ENTRIES:
        message = f"the table of variable {name} has more than the limit of {limits.TABLE_ENTRIES:,} entries"
        raise LimitError("table-size", message, "check the sizes at the top of the file", *span(name))
    if listed != count:
        raise words.fault(f"the table of variable {name} needs {count:,} numbers, not {listed:,}")
    return name, " ".join(words.take(count, f"the rest of the table of variable {name}"))


def _markov(reason: str, words: _Words) -> InputError:
    remedy = "bayes reads a UAI file whose functions are one conditional table for each variable, the child last"
    return unsupported(f"this is a Markov network, not a Bayesian one: {reason}", words.locate("", 0), remedy)


def evidence_text(text: str) -> str | None:
    """The content of a `.evid` file in the query language, or None if the text is anything but whole numbers."""
    words = text.split()
    if not all(word.isascii() and word.isdigit() and len(word) < 19 for word in words):
        return None
    numbers = list(map(int, words)) or [0]
    if len(numbers) % 2 == 0 and numbers[0] == 1:  # the layout of 2010 starts with a number of cases
        del numbers[0]
    count, *pairs = numbers
    if len(pairs) != 2 * count:
        message = f"the evidence file announces {count:,} findings, but {len(pairs):,} numbers follow"
        remedy = "a UAI evidence file holds one case: a count, then that many pairs of a variable and its state"
        raise InputError("evidence-file", message, remedy)
    return ", ".join(f"{variable}={state}" for variable, state in zip(pairs[::2], pairs[1::2], strict=True)) or "true"


def write(network: Network, notes: list[str]) -> str:
    variables, sizes = network.variables, network.variables.sizes
    numbered = (v.name == str(i) and v.states == state_numbers(sizes[i]) for i, v in enumerate(variables))
    if not all(numbered):
        notes.append("UAI has no names: the variables and their states are numbered from 0, in the file's order")
    if any(variable.description or variable.position for variable in variables):
        notes.append("the descriptions and positions were left out: UAI has no place for them")
    notes += reversed_parents(network, "uai")
    if any(network.parents):
        notes.append("pgmpy reads the tables of UAI in another order, and gets wrong numbers; give it XMLBIF")
    lines = ["BAYES", str(len(sizes)), " ".join(map(str, sizes)), str(len(sizes))]
    lines += [" ".join(map(str, (len(parents) + 1, *parents, child))) for child, parents in enumerate(network.parents)]
    for child, size in enumerate(sizes):
        rows = table_rows(network, child)
        lines += ["", str(len(rows) * size), *rows]
    return "\n".join(lines) + "\n"
