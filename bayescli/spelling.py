"""Finds the known name that a misspelt one was meant to be, by edit distance."""

import re
from collections.abc import Iterable

_OPPOSING_PREFIXES = ("a", "ab", "an", "in", "im", "un", "ir", "il", "no")  # as in normal and abnormal


def likely_meant(name: str, known: Iterable[str]) -> str | None:
    """The known name that the fewest typing errors turn into this one, if there is just one such."""
    typed = _plain_spelling(name)
    typos = {candidate: _typos(typed, _plain_spelling(candidate)) for candidate in known}
    fewest = min((count for count in typos.values() if count is not None), default=-1)
    nearest = [candidate for candidate, count in typos.items() if count == fewest]
    return nearest[0] if len(nearest) == 1 else None


def _plain_spelling(name: str) -> str:
    """In lower case, with nothing between its words."""
    return re.sub(r"(?<=[^\W\d])[-.](?=\w)|[\s_]", "", name[:200].casefold())


def _typos(typed: str, known: str) -> int | None:
    """How many typing errors lie between two names. None where they are more likely two different words."""
    if typed == known:
        return 0
    if re.sub(r"[^\W\d]", "", typed) != re.sub(r"[^\W\d]", "", known):  # as 14 and 10, or A+ and A-
        return None
    shorter, longer = sorted((typed, known), key=len)
    if not shorter or any(longer == prefix + shorter for prefix in _OPPOSING_PREFIXES):
        return None
    same_start = typed[0] == known[0]
    if longer == shorter * 2:
        return 1
    if len(longer) >= 3 and (same_start or len(shorter) >= 4) and _within_edits(typed, known, 1):
        return 1
    if len(longer) >= 6 and same_start and _within_edits(typed, known, 2):
        return 2
    return 3 if len(typed) >= 4 and known.startswith(typed) else None


def _within_edits(first: str, second: str, edits: int) -> bool:
    """Whether the Damerau-Levenshtein distance is at most `edits`: a letter added, dropped, changed or swapped."""
    if first == second or not edits:
        return first == second
    while first[:1] == second[:1]:
        first, second = first[1:], second[1:]
    rests = [(first[1:], second), (first, second[1:]), (first[1:], second[1:])]
    if first[:2] == second[1::-1]:
        rests.append((first[2:], second[2:]))
    return any(_within_edits(*rest, edits - 1) for rest in rests)
