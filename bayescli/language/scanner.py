"""The scanner under the parser: an offset in a text, the ways to advance it, and the wording of syntax errors."""

from __future__ import annotations

import re
from functools import cache

from bayescli import limits
from bayescli.errors import InputError, LimitError
from bayescli.language.syntax import Word
from bayescli.language.words import BARS, QUOTED, STEP, read_word

# Patterns are compiled when first used, since most queries need few of them and start-up pays for each.
pattern = cache(re.compile)


def comma_remedy(text: str, at: int) -> str:
    """What to do about a comma inside a number. Empty if there is none at this offset, or it lies between two."""
    before = pattern(r"(/ ?)?(?<![\w.])(?<![eE][-+])([0-9]+)\Z").search(text, max(at - 40, 0), at)
    after = pattern(r",([0-9]+)((?:,[0-9]+)*)(\.[0-9])?").match(text, at)
    if not before or not after:
        return ""
    divisor, whole = before.groups()
    digits, further_groups, point = after.groups()
    if len(whole) > 3 or whole[0] == "0" or not pattern(r"[0-9]{3}(,[0-9]{3})*").fullmatch(digits + further_groups):
        return "" if further_groups or point else "write decimals with a point, not a comma"
    if divisor or further_groups or point or digits == "000":
        return "write thousands with no comma, as in 50000"
    return f"write `{whole}{digits}` with no comma, or `{whole}.{digits}` if it is a decimal"


class Scanner:
    """What a character means depends on where it stands, so the parsers read the text directly, with no tokens.

    `at` is never on white space, and `end` is just past what was last taken.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.depth = 0
        self.move(0)

    def move(self, to: int) -> None:
        """Advances to an offset, and past any white space there."""
        self.end = to
        while (next_character := self.text[to : to + 1]).isspace():
            to += 1
        self.at = to
        self.next = next_character

    def take(self, sign: str) -> bool:
        """Consumes a sign if it comes next, and says whether it did."""
        if self.text.startswith(sign, self.at):
            self.move(self.at + len(sign))
            return True
        return False

    def match(self, regex: str) -> re.Match[str] | None:
        """Consumes what a regular expression matches next, if anything."""
        if found := pattern(regex).match(self.text, self.at):
            self.move(found.end())
        return found

    def word(self, bare: str, wanted: str) -> Word:
        """Consumes a quoted word, or one that the pattern `bare` matches. `wanted` names it in an error."""
        found = self.match(QUOTED if self.next in ("'", '"') else bare)
        if not found:
            raise self.unexpected(wanted)
        word = read_word(found[0], *found.span())
        if self.text.startswith("[", self.end) and word.quoted and (step := self.match(STEP)):
            return Word(word.text + step[0], word.start, self.end)
        return word

    def expect(self, sign: str) -> None:
        if not self.take(sign):
            raise self.unexpected(f"`{sign}`")

    def finish(self) -> None:
        if self.next:
            raise self.unexpected("nothing more")

    def descend(self) -> None:
        """Counts a level of nesting, so that deep input is refused before Python's stack runs out."""
        self.depth += 1
        if self.depth > limits.NESTING:
            message = f"this nests deeper than the limit of {limits.NESTING}"
            raise LimitError("nesting", message, "write a run such as `A v B v C` without brackets", *self._here())

    def unexpected(self, wanted: str) -> InputError:
        start, end = self._here()
        found = self.text[start:end]
        message = f"expected {wanted}, but " + (f"found `{found}`" if found else "the text ends here")
        return InputError("syntax", message, self._remedy(wanted, found), start, end)

    def _here(self) -> tuple[int, int]:
        word = pattern(r"\w{1,40}").match(self.text, self.at)
        return self.at, word.end() if word else self.at + 1

    def _remedy(self, wanted: str, found: str) -> str:
        """The advice for a syntax error, from the mistakes that people most often make."""
        if not found:
            return "add `)`; in a shell, put the whole query in quotes" if wanted == "`)`" else f"add {wanted}"
        if found in "\"'" and not pattern(QUOTED).match(self.text, self.at):
            return "close the quote"
        if found in "“”‘’":
            return 'use straight quotes: "like this"'
        if self.text.lstrip("- ").startswith(tuple("£$€¥")):
            return "write the amount without its currency sign"
        if found in "⊥⫫" or self.text.startswith("_|_", self.at):
            return "to test independence, use `bayes independent NET X Y --given Z`"
        if found == "[" and self.at == self.end and "(" in self.text[: self.at]:
            return "a step is written `X[2]`, `X[1..5]` or `X[inf]`; a name with other brackets in it goes in quotes"
        if found in ("[", *BARS) and "(" not in self.text:
            return "a probability has round brackets, as in `P(A | B)`, and only there may a bar stand; or is `v`"
        if found in BARS:
            return "a probability has one bar; write `v` or `or` for or, and a comma for and"
        if found == "," and pattern(r"(?<=\d),\d").match(self.text, self.at):
            return comma_remedy(self.text, self.at) or "give one number here, not a list"
        if found == "(" and self.text[: self.at].strip() == "P":
            return "write the event alone here, without `P( )`"
        if found == ")":
            return "remove it, or add its `(`" if wanted == "nothing more" else f"add {wanted}"
        if found in "+;/\\" and wanted == "`)`":
            return "in an event, write `v` for or, a comma for and, and `|` before the conditions"
        if found.lower() in ("given", "if"):
            return "write a bar before the conditions, as in `P(A | B)`"
        if pattern(r"(?i)\b(do|likelihood)\s*\(").search(self.text, 0, self.at + 1):
            return "after the bar, put commas between conditions such as `A`, `do(X=x)` and `likelihood(Y: a=3, b=1)`"
        if found == "P" and self.text.startswith("P(", self.at):
            return "to multiply, write `*`; ask two questions as two arguments"
        if found[0].isalnum() and pattern(r"(?:(?<![\w.=])[\d.]+|\))\Z").search(self.text[: self.end][-40:]):
            return "put an operator before it, or remove it"
        if found[0].isalnum():
            example = """"Blood pressure"=high, or in a YAML file '"Blood pressure"=high'"""
            return f"put an operator or a comma before it, or quote a name that has spaces: {example}"
        return 'a query looks like `P(~A | B, C=x)`; a name with other signs in it goes in quotes: "like this"'
