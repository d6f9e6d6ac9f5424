"""Formats text as YAML that every reader gives back as it is, with quotes only where they are needed."""

from collections.abc import Iterable, Mapping

from bayescli.language.scanner import pattern

# What YAML takes for syntax: at the start of plain text, inside it, and at its end.
_BREAKS = r"""\A(?:[?:,\[\]{}#&*!|>'"%@` ]|-(?![^\W_])|\.\.\.|<<|\Z)|: | #|[: ]\Z"""
_BREAKS_FLOW = _BREAKS + r"|[,\[\]{}?:]"
_LONGEST_KEY = 250  # characters; YAML allows a key without `?` 1,024 bytes

# What YAML 1.1 or 1.2 reads as a truth value, nothing, a number, a date or a time.
_NOT_TEXT = (
    r"(?i)yes|no|on|off|true|false|null|~|=|[-+]?\.(inf|nan)|[-+]?0[box][\da-f_]+|[-+]?\.?\d[\d_.:]*(e[-+]?\d+)?"
    r"|\d{4}-\d\d?-\d\d?([t ].*)?"
)
_SURVIVES = r"true|false|0|-?[1-9]\d{0,14}"  # not text either, but every reader prints it back the same
_NUMBER = r"-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?"


def scalar(text: str, flow: bool = False) -> str:
    """With `flow`, the text stands inside [ ] or { }."""
    if not text.isprintable():  # YAML's escapes are Python's
        return '"' + "".join(repr(character)[1:-1] for character in text).replace('"', '\\"') + '"'
    is_text = not pattern(_NOT_TEXT).fullmatch(text) or pattern(_SURVIVES).fullmatch(text)
    if is_text and (text.isalnum() or not pattern(_BREAKS_FLOW if flow else _BREAKS).search(text)):
        return text
    return "'" + text.replace("'", "''") + "'"


def sequence(texts: Iterable[str]) -> str:
    return "[" + ", ".join([scalar(text, flow=True) for text in texts]) + "]"


def inline(node: object, flow: bool = False) -> str:
    """Numbers and expressions, or a list or mapping of them, on one line."""
    if isinstance(node, str):
        return node if pattern(_NUMBER).fullmatch(node) else scalar(node, flow)
    if isinstance(node, Mapping):
        return "{" + ", ".join([f"{scalar(key, True)}: {inline(item, True)}" for key, item in node.items()]) + "}"
    assert isinstance(node, Iterable)
    return "[" + ", ".join([inline(item, True) for item in node]) + "]"


def entry(key: str, value: str | list[str]) -> list[str]:
    """The lines of a mapping's entry. The value is YAML already: one line, or the lines of a block."""
    text = scalar(key)
    lines = [f"{text}:"] if len(text) <= _LONGEST_KEY else [f"? {text}", ":"]
    if isinstance(value, list):
        return lines + ["  " + line for line in value]
    lines[-1] += f" {value}" if value else ""
    return lines
