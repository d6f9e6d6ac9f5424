"""Reads a model given as a Python mapping, in the shape of a YAML file."""

from collections.abc import KeysView, Mapping
from decimal import Decimal
from fractions import Fraction
from io import StringIO

from bayescli import limits
from bayescli.errors import InvalidNetworkError, Source
from bayescli.formats.files import reading
from bayescli.formats.yaml_reader import read_document
from bayescli.formats.yaml_tree import report_repeated
from bayescli.validation.draft import Draft, Entries, Items, Node, Text, placed


def read(mapping: object) -> Draft:
    """The draft of a mapping, for the validator.

    Its source is an outline, with a line such as `cpts.Wet.Rain: 0.9` for each key, so that an error shows its path.
    """
    draft, outline = Draft(Source("", "<dict>")), StringIO()

    def write(text: str) -> Text:
        outline.write(text)
        return placed(text, outline.tell() - len(text))

    def node_of(value: object, path: tuple[str, ...]) -> Node:
        if len(path) > limits.NESTING:
            raise _refusal("nests too deeply, or holds itself", path[:5])
        value, start = _builtin(value), outline.tell()
        node: Entries | Items
        if isinstance(value, Mapping):
            node = Entries()
            for key, item in value.items():
                outline.write(("\n" if outline.tell() else "") + "".join(f"{step}." for step in path))
                name = write(", ".join(_text(part, path) for part in (key if isinstance(key, tuple) else [key])))
                outline.write(": ")
                if name in node:  # Python tells some keys apart that text does not, such as 1 and "1"
                    report_repeated(name, draft.problems)
                node[name] = node_of(item, (*path, name))
        elif isinstance(value, list | tuple | range | KeysView):
            node = Items()
            outline.write("[")
            for index, item in enumerate(value):
                outline.write(", " if index else "")
                node.append(node_of(item, (*path, str(index))))
            outline.write("]")
        else:
            return write(_text(value, path))
        node.start, node.end = start, outline.tell()
        return node

    document = node_of(mapping, ())
    draft.source.text = outline.getvalue()
    with reading(draft.source):
        return read_document(draft, document)


def _builtin(value: object) -> object:
    """A numpy array or scalar as Python's own, and a pandas series as a mapping, so that its labels are kept."""
    if not hasattr(value, "tolist"):
        return value
    return value.to_dict() if hasattr(value, "to_dict") else value.tolist()


def _text(value: object, path: tuple[str, ...]) -> str:
    """A scalar as a file would have it. A float is its shortest decimal, so that 0.1 is exactly a tenth."""
    match _builtin(value):
        case None:
            return ""
        case bool(truth):
            return "true" if truth else "false"
        case str(text):
            return str.__str__(text)  # of an enumeration's member too, its value
        case int() | float() | Fraction() | Decimal() as number:
            return str(number)
    raise _refusal(f"has a value of type {type(value).__name__}", path)


def _refusal(fault: str, path: tuple[str, ...]) -> InvalidNetworkError:
    where = f"`{'.'.join(path)}`" if path else "the model"
    return InvalidNetworkError("shape", f"{where} {fault}", "use mappings, lists, tuples, text, numbers and Booleans")
