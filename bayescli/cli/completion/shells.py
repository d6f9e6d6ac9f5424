"""Answers the completion scripts of bash, zsh and fish.

click's own scripts put a word back with no quoting, and here a word often has brackets, spaces and quotes in it.
"""

from __future__ import annotations

import os
import re
from contextlib import suppress

import click
from click.shell_completion import ShellComplete

from bayescli.bundled import example_names
from bayescli.cli.completion import names
from bayescli.cli.completion.names import Suggestion, in_brackets
from bayescli.cli.parsing import bayes, words_of
from bayescli.errors import BayesError, printable
from bayescli.formats import files
from bayescli.model.network import Definition
from bayescli.tuples import NamedTuple

_KINDS = {
    "query": names.for_query,
    "event": names.for_event,
    "variables": names.for_variables,
    "setting": names.for_setting,
}


def suggestions(arguments: list[str], typed: str, network: Definition | None = None) -> list[Suggestion] | None:
    """None where a path is wanted. Without `network`, the one that the arguments name is loaded."""
    value = typed.partition("=")[2] if typed.startswith("-") and "=" in typed else typed
    found = []
    for item in ShellComplete(bayes, {}, "bayes", "").get_completions(list(arguments), typed):
        if item.type == "file":
            return None
        if item.type == "plain":
            if item.value.startswith(value):
                found.append(Suggestion(item.value, len(value), item.help or "", True))
        elif item.type == "example":
            found += [Suggestion(name, len(value), "", True) for name in example_names() if name.startswith(value)]
        elif network := network or _named_network(item.context):
            found += _KINDS[item.type](network, value)
    return found


def _named_network(ctx: click.Context) -> Definition | None:
    """Only an ordinary file is read, since a pipe would be used up, or would hang the user's shell."""
    words = words_of(ctx)
    named = (
        words.get("path") or words.get("paths") or ctx.args
    )  # where click leaves them while an option lacks its value
    if named and os.path.isfile(path := os.path.expanduser(os.path.expandvars(named[0]))) and path != "-":
        with suppress(BayesError):
            return files.load(path)
    return None


class _Character(NamedTuple):
    """One of a word's characters, where the line has it, and in which quote."""

    text: str
    offset: int
    quote: str


def reply(shell: str, line: str, word: str) -> list[str]:
    """`line` runs up to the cursor, and `word` is the end of it that bash or zsh will replace.

    The first line of the reply is "files", "final" if a space should follow, or "open". Each of the others has what
    to put in, what to list, and a description, between tabs.
    """
    *earlier, (*last, cursor) = _words(line)
    typed = _text(last)
    found = suggestions([_text(characters) for characters in earlier[1:]], typed)
    if found is None:
        return ["files"]

    def whole(suggestion: Suggestion) -> str:
        kept = len(typed) - suggestion.replaces
        if shell == "fish":  # it does its own quoting
            return typed[:kept] + suggestion.text
        _, offset, quote = [*last, cursor][kept]
        return line[:offset] + _escaped(suggestion.text, quote)

    head = "" if shell == "fish" else line[: len(line) - len(word)]
    rows = [(text[len(head) :], s.text, s.description) for s in found if (text := whole(s)).startswith(head)]
    final = all(suggestion.final for suggestion in found)
    if shell == "fish" and len(rows) == 1 and not final and not (lone := rows[0][0]).endswith(("=", "/")):
        rows.append((lone + (")" if in_brackets(lone) else ","), "", ""))  # after a lone match, fish would end the word
    return ["final" if final else "open", *("\t".join(map(printable, row)) for row in rows)]


def _words(line: str) -> list[list[_Character]]:
    """As a POSIX shell splits them. The last ends with an empty character that stands for the cursor."""
    words: list[list[_Character]] = [[]]
    quote, place, begun = "", 0, False
    while place < len(line):
        character, following = line[place], line[place + 1 : place + 2]
        if character == quote or (not quote and character in "'\""):
            quote, begun = "" if quote else character, True
        elif character.isspace() and not quote:
            if begun:
                words.append([])
            begun = False
        elif character == "\\" and following and (not quote or (quote == '"' and following in '\\"$`')):
            if following != "\n":
                words[-1].append(_Character(following, place, quote))
                begun = True
            place += 1
        else:
            words[-1].append(_Character(character, place, quote))
            begun = True
        place += 1
    words[-1].append(_Character("", place, quote))
    return words


def _text(characters: list[_Character]) -> str:
    return "".join(character.text for character in characters)


def _escaped(text: str, quote: str) -> str:
    """So that a name from a file is never more than text to the shell."""
    if quote == "'":
        return text.replace("'", "'\\''")
    if quote == '"':
        return re.sub(r'[\\"$`]', r"\\\g<0>", text).replace("!", '"\\!"')
    return re.sub(r"[^\w@%+=:,./-]", r"\\\g<0>", text)
