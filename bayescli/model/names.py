"""Finds a name in any letter case, and suggests the one that a misspelling meant."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from bayescli.errors import listing, suggest

_NEIGHBOURS = 25  # names on each side of a misspelt one, in sorted order, that are compared with it


class Names:
    """An index of names. It finds one exactly, or else in any letter case where that is unambiguous."""

    def __init__(self, names: Iterable[str]) -> None:
        self.exact = {name: position for position, name in enumerate(names)}  # by their exact spellings

    @cached_property
    def _folded(self) -> dict[str, list[str]]:
        folded: dict[str, list[str]] = {}
        for name in self.exact:
            folded.setdefault(fold_name(name), []).append(name)
        return folded

    def find(self, name: str) -> int | None:
        if name in self.exact:
            return self.exact[name]
        matches = self._folded.get(fold_name(name), ())
        return self.exact[matches[0]] if len(matches) == 1 else None

    def is_ambiguous(self, name: str) -> bool:
        """Whether several names match in all but letter case."""
        return len(self._folded.get(fold_name(name), ())) > 1

    @cached_property
    def _sorted(self) -> tuple[list[str], list[str]]:
        """The folded names in order, and the same spelt backwards."""
        return sorted(self._folded), sorted(name[::-1] for name in self._folded)

    def remedy(self, name: str, plural: str) -> str:
        """The advice for a name that was not found: the one that was likely meant, or else the list."""
        if matches := self._folded.get(fold_name(name)):
            return f"it could be any of {listing(matches)}; match the letter case"
        if len(self.exact) <= 4 * _NEIGHBOURS:
            return suggest(name, self.exact, plural)
        # A slip leaves the start or the end of a name as it was, so only those that sort near it need comparing.
        from bisect import bisect

        from bayescli.spelling import likely_meant

        near = []
        for step, names in zip((1, -1), self._sorted, strict=True):  # forwards, then backwards
            position = bisect(names, fold_name(name)[::step])
            near += [self._folded[n[::step]][0] for n in names[max(position - _NEIGHBOURS, 0) : position + _NEIGHBOURS]]
        return suggest(name, near, plural) if likely_meant(name, near) else f"the {plural} are {listing(self.exact)}"


def fold_name(name: str) -> str:
    """A name as it is compared when letter case and Unicode composition are ignored."""
    if name.isascii():
        return name.lower()
    from unicodedata import normalize

    return normalize("NFC", name).casefold()
