"""Reads a model given as a Python mapping, in the shape of a YAML file."""

from collections.abc import KeysView, Mapping
from decimal import Decimal
from fractions import Fraction

from bayescli import limits
from bayescli.errors import InvalidNetworkError, Source
from bayescli.formats.yaml_reader import read_document
from bayescli.validation.draft import Draft, Entries, Items, Node, Text, placed

_NAME = "<dict>"


def read(mapping: object) -> Draft:
    """The draft of a mapping, for the validator. Its source is an outline, so that an error shows its key path."""
    outline = _Outline()
    document = outline.node(mapping, ())
    draft = Draft(Source("".join(outline.pieces), _NAME))
    for key in outline.repeated:
        draft.problems.report("repeated-key", f"the key `{key}` is repeated", "remove or change one of them", key)
    return read_document(draft, document)


class _Outline:
    """Turns Python values into the nodes that YAML would give, writing a line such as `cpts.Wet.Rain: 0.9` for each."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.repeated: list[str] = []  # keys that Python tells apart and text does not, such as 1 and "1"
        self._length = 0

    def node(self, value: object, path: tuple[str, ...]) -> Node:
        if len(path) > limits.NESTING:
            raise _refusal("nests too deeply, or holds itself", path[:5])
        value = _builtin(value)
        if isinstance(value, Mapping):
            return self._entries(value, path)
        if isinstance(value, list | tuple | range | KeysView):
            return self._items(list(value), path)
        return self._write(_text(value, path))

    def _entries(self, mapping: Mapping[object, object], path: tuple[str, ...]) -> Entries:
        entries = Entries()
        entries.start = self._length
        for key, value in mapping.items():
            self._write("\n" if self._length else "")
            self._write("".join(f"{step}." for step in path))
            parts = key if isinstance(key, tuple) else (key,)
            name = self._write(", ".join(_text(_builtin(part), path) for part in parts))
            self._write(": ")
            if name in entries:
                self.repeated.append(name)
            entries[name] = self.node(value, (*path, name))
        entries.end = self._length
        return entries

    def _items(self, values: list[object], path: tuple[str, ...]) -> Items:
        items = Items()
        items.start = self._write("[").start
        for index, value in enumerate(values):
            if index:
                self._write(", ")
            items.append(self.node(value, (*path, str(index))))
        items.end = self._write("]").end
        return items

    def _write(self, text: str) -> Text:
        written = placed(text, self._length)
        self.pieces.append(text)
        self._length += len(text)
        return written


def _builtin(value: object) -> object:
    """A numpy array or scalar as Python's own, and a pandas series as a mapping, so that its labels are kept."""
    if not hasattr(value, "tolist"):
        return value
    return value.to_dict() if hasattr(value, "to_dict") else value.tolist()


def _text(value: object, path: tuple[str, ...]) -> str:
    """A scalar as a file would have it. A float is its shortest decimal, so that 0.1 is exactly a tenth."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str):
        return str.__str__(value)  # of an enumeration's member too, its value
    if isinstance(value, int | float | Fraction | Decimal):
        return str(value)
    raise _refusal(f"has a value of type {type(value).__name__}", path)


def _refusal(fault: str, path: tuple[str, ...]) -> InvalidNetworkError:
    where = f"`{'.'.join(path)}`" if path else "the model"
    return InvalidNetworkError("shape", f"{where} {fault}", "use mappings, lists, tuples, text, numbers and Booleans")
