"""Variables and their domains: discrete, binned or continuous."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from math import inf
from typing import Final, Literal, SupportsFloat

from bayescli.errors import InputError, listing
from bayescli.language.words import format_name, format_state, split_step
from bayescli.model.names import Names

BOOLEAN_STATES = ("true", "false")
_TRUTH_PAIRS = (
    ("true", "false"),
    ("t", "f"),
    ("yes", "no"),
    ("y", "n"),
    ("1", "0"),
    ("on", "off"),
    ("present", "absent"),
)
# A decimal or a fraction. Its digits are bounded so that no state's name can make a huge number.
_NUMBER = r"[-+]?(?:[0-9]{1,99}\.?[0-9]{0,99}|\.[0-9]{1,99})(?:[eE][-+]?[0-9]{1,2})?|-?[0-9]{1,99}/[1-9][0-9]{0,99}"
TRUTH = {word: word == pair[0] for pair in _TRUTH_PAIRS for word in pair}  # what each spelling means


class Discrete:
    """The domain of a variable that is in one of a list of named states. `ordered` ones run from least to most."""

    def __init__(self, states: Iterable[str], ordered: bool = False) -> None:
        self.states = tuple(states)
        self.ordered = ordered

    @cached_property
    def values(self) -> tuple[Fraction, ...]:
        """Each state's value in arithmetic: the number that it is, or 1 and 0 if Boolean. Otherwise empty."""
        if self.true_state is not None:
            return Fraction(self.true_state == 0), Fraction(self.true_state == 1)
        numeric = all(re.fullmatch(_NUMBER, state) for state in self.states)
        return tuple(map(Fraction, self.states)) if numeric else ()

    @cached_property
    def names(self) -> Names:
        """The index of each state."""
        return Names(self.states)

    @cached_property
    def true_state(self) -> int | None:
        """Which state is true, if the domain is Boolean. It follows from the names, never from their order."""
        if len(self.states) != 2:
            return None
        pair = tuple(state.lower() for state in self.states)
        if pair in _TRUTH_PAIRS:
            return 0
        return 1 if pair[::-1] in _TRUTH_PAIRS else None


class Binned(Discrete):
    """The domain of a number that is known by its bin. Each bin includes its lower edge.

    n edges make n + 1 bins, of which the first and last are unbounded; or n - 1, if `states` names only so many.
    `spans` has the low and high end of each.
    """

    def __init__(self, edges: Iterable[SupportsFloat], states: Sequence[str] = ()) -> None:
        self.edges = tuple(map(float, edges))
        bounds = self.edges if 0 < len(states) < len(self.edges) else (-inf, *self.edges, inf)
        self.spans = tuple((min(pair), max(pair)) for pair in pairwise(bounds))  # Netica's edges may fall
        super().__init__(states or [_span_name(*span) for span in self.spans], list(self.spans) == sorted(self.spans))

    def search_order(self) -> list[int]:
        """The states, in such an order that a number belongs to the first whose span holds it, ends included."""
        spans = self.spans
        # Bins of one point come first. Then higher bins before lower, so that a shared edge goes to the higher.
        return sorted(range(len(spans)), key=lambda state: (spans[state][0] < spans[state][1], -spans[state][0]))

    def as_range(self, state: int) -> str:
        """An unnamed outer bin as a comparison, such as `< 12`, since `Age=<12` reads as "at most". Otherwise empty."""
        low, high = self.spans[state]
        is_outer = (low == -inf) != (high == inf) and len(set(self.edges)) == len(self.edges)
        if not is_outer or self.states[state] != _span_name(low, high):
            return ""
        return f"< {format_edge(high)}" if low == -inf else f">= {format_edge(low)}"

    def extent(self) -> str:
        """The numbers that it takes, in words."""
        low, high = min(self.spans)[0], max(self.spans)[1]
        return "a number" if (low, high) == (-inf, inf) else f"a number from {format_edge(low)} to {format_edge(high)}"

    def has_plain_names(self) -> bool:
        """Whether no number could be taken for the name of a state."""
        return self.true_state is None and not any(state_values([state]) for state in self.states)


def format_edge(edge: float) -> str:
    return repr(edge + 0.0).removesuffix(".0")  # adding 0 turns -0 into 0


def _span_name(low: float, high: float) -> str:
    if low == -inf:
        return f"<{format_edge(high)}"
    return f">={format_edge(low)}" if high == inf else f"{format_edge(low)}..{format_edge(high)}"


class Continuous:
    """The domain of a variable that is a real number."""

    states: tuple[str, ...] = ()
    values: tuple[Fraction, ...] = ()
    ordered = False
    true_state = None

    @property
    def names(self) -> Names:
        return Names(())


Domain = Discrete | Continuous
UNVALUED = ("0",)  # the states of a utility, until the validator has read its values
BOOLEAN = Discrete(BOOLEAN_STATES)
CONTINUOUS = Continuous()

Role = Literal["chance", "decision", "utility"]  # the part that a variable plays in its model
Position = tuple[float, float]  # in a drawing


class Variable:
    """A random variable: its name, its domain and its role. `replace` gives a changed copy.

    A tuple of states will do for the domain: a discrete one, or the continuous one if it is empty.
    """

    __slots__ = ("description", "domain", "name", "position", "role", "states")

    def __init__(
        self,
        name: str,
        domain: Domain | tuple[str, ...] = BOOLEAN,
        description: str = "",
        position: Position | None = None,
        role: Role = "chance",
    ) -> None:
        if isinstance(domain, tuple):
            domain = Discrete(domain) if domain else CONTINUOUS
        self.name: Final = name
        self.domain: Final[Domain] = domain
        self.states: Final = domain.states
        self.description: Final = description
        self.position: Final = position
        self.role: Final = role

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Variable) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"Variable({self.name!r}, {self.states!r})"

    def _identity(self) -> tuple[object, ...]:
        spans = self.domain.spans if isinstance(self.domain, Binned) else ()
        return (
            self.name,
            type(self.domain),
            self.states,
            self.ordered,
            spans,
            self.description,
            self.position,
            self.role,
        )

    def replace(
        self, name: str | None = None, domain: Domain | tuple[str, ...] | None = None, description: str | None = None
    ) -> Variable:
        """A copy with the fields that are given changed."""
        return Variable(
            self.name if name is None else name,
            self.domain if domain is None else domain,
            self.description if description is None else description,
            self.position,
            self.role,
        )

    @property
    def continuous(self) -> bool:
        return isinstance(self.domain, Continuous)

    @property
    def true_state(self) -> int | None:
        """Which state is true, if the variable is Boolean."""
        return self.domain.true_state

    @property
    def ordered(self) -> bool:
        return self.domain.ordered

    @property
    def values(self) -> tuple[Fraction, ...]:
        """Each state's value in arithmetic, or none."""
        return self.domain.values

    def find_state(self, name: str) -> int | None:
        """The index of a state, or None. A Boolean variable also answers to yes, no and the like."""
        found = self.domain.names.find(name)
        if found is None and (true := self.true_state) is not None and name.lower() in TRUTH:
            return true if TRUTH[name.lower()] else 1 - true
        return found

    def state(self, name: str, start: int = 0, end: int = 0) -> int:
        """The index of a state. An unknown name is an error at the offsets `start` to `end`."""
        found = self.find_state(name)
        if found is None:
            if name in self.unlisted_states():
                raise self.unlisted_error(start, end)
            remedy = self.domain.names.remedy(name, "states")
            if name.startswith("=") and self.find_state(name[1:]) is not None:
                remedy = "write one `=`, not two"
            raise InputError("unknown-state", f"`{self.name}` has no state `{name}`", remedy, start, end)
        return found

    def unlisted_states(self) -> list[str]:
        """The words that were perhaps meant as its states, and were typed without brackets or without commas."""
        if len(self.states) == 1:
            words = re.split(r"[\s,;/|]+", self.states[0])
        else:
            words = re.split(r" *[,;/|] *", self.description.strip("()")) if self.states == BOOLEAN_STATES else []
        return words if len(words) > 1 else []

    def unlisted_error(self, start: int, end: int) -> InputError:
        """The error for a variable that has `unlisted_states`."""
        cause = (
            "has just one state" if len(self.states) == 1 else "is Boolean: the text after its name is a description"
        )
        remedy = f"for states, declare it as `{self.name}: [{', '.join(self.unlisted_states())}]`"
        return InputError("states", f"`{self.name}` {cause}", remedy, start, end)


class _VariableNames(Names):
    """It also finds `Rain[t]` as `Rain`, and `Rain[t - 1]` as `Rain[t-1]`."""

    def find(self, name: str) -> int | None:
        found = super().find(name)
        if found is None and name.endswith("]"):
            stem, step = split_step(name)
            return super().find(stem if step in ("", "t") else f"{stem}[{step}]")
        return found


class Variables(tuple[Variable, ...]):
    """A model's variables in the file's order. Everywhere else a variable is its index in this."""

    @cached_property
    def names(self) -> Names:
        return _VariableNames(variable.name for variable in self)

    @cached_property
    def sizes(self) -> Sequence[int]:
        """Each variable's number of states, which is 0 for a continuous one."""
        return [len(variable.states) for variable in self]

    def listed(self, variables: Iterable[int]) -> str:
        """The names of some variables, for a message."""
        return listing(f"`{self[variable].name}`" for variable in variables)

    def with_role(self, role: Role) -> list[int]:
        """The chance variables, the decisions or the utilities."""
        return [index for index, variable in enumerate(self) if variable.role == role]

    @cached_property
    def all_chance(self) -> bool:
        """Whether there is no decision and no utility."""
        return all(variable.role == "chance" for variable in self)

    def named(self, name: str, start: int = 0, end: int = 0) -> int:
        """The index of a variable. An unknown name is an error at the offsets `start` to `end`."""
        found = self.names.find(name)
        if found is None:
            if name not in self._remedies:
                self._remedies[name] = self._remedy(name)
            message = f"there is no variable `{name}`"
            raise InputError("unknown-variable", message, self._remedies[name], start, end, subject=name)
        return found

    def run_together(self, name: str) -> list[str]:
        """The Boolean variables of one letter that a word such as `AB` joins, or none."""
        found = [self.names.exact.get(letter) for letter in name if letter.isupper()]
        is_product = all(index is not None and self[index].true_state is not None for index in found)
        return list(name) if is_product and len(set(found)) == len(name) > 1 else []

    @cached_property
    def _remedies(self) -> dict[str, str]:
        """The advice given so far, since a file may repeat one wrong name thousands of times."""
        return {}

    def _remedy(self, name: str) -> str:
        """The advice for an unknown name, which may be a state, a negation, or two names run together."""
        if (owner := next((v for v in self if name in v.states and v.true_state is None), None)) is not None:
            return f"that is a state; write `{format_name(owner.name)}={format_state(name)}`"
        if (negated := re.match(r"(?i)(?:[-−]|not?[-_]?)(.+)", name)) and self.names.find(negated[1]) is not None:
            return f"for not, write `~{negated[1]}`"
        if " " in name and all(self.names.find(word) is not None for word in name.split()):
            return f"put an operator or a comma between them, as in `{', '.join(name.split())}`"
        if name == "∅":
            return "for no evidence, leave the brackets empty, as in `MEU()`; the impossible event is `false`"
        if name in ("c", "C"):
            return f"for the complement of A, write `~A` or `A^c`; the variables are {listing(self.names.exact)}"
        for cut in range(1, min(len(name), 40)):
            if name[:cut] in self.names.exact and name[cut:] in self.names.exact and name[:cut] != name[cut:]:
                return f"for both, write `{name[:cut]}, {name[cut:]}`"
        return self.names.remedy(name, "variables")


def state_values(states: Sequence[str]) -> list[float]:
    """The number that each state names, with `3+` as 3; or none. It serves guesses, and `values` arithmetic."""
    if all(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?\+?", state) for state in states):
        return [float(state.rstrip("+")) for state in states]
    return []
