"""Opens a network: from a path or standard input, gzipped or not, in the format that its name or its start shows."""

from __future__ import annotations

import gc
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from importlib import import_module

from bayescli import limits
from bayescli.errors import BayesError, InputError, InvalidNetworkError, LimitError, Source
from bayescli.model.network import Definition
from bayescli.text import Decoder
from bayescli.validation.draft import Draft
from bayescli.validation.validator import validate

_LARGE = 10_000  # characters

# Other formats have no word for this, so it is written as a comment on the last line, where it hinders no reader.
NOT_CAUSAL = "causal: false"

_SUFFIXES = {
    **dict.fromkeys((".yaml", ".yml", ".json"), "yaml"),
    **dict.fromkeys((".xmlbif", ".bifxml", ".xml"), "xmlbif"),
    **dict.fromkeys((".dne", ".dnet"), "dne"),
    **dict.fromkeys((".net", ".oobn"), "net"),
    **{f".{name}": name for name in ("bif", "dsc", "uai", "xdsl")},
}
_UNREAD = {  # what it is, and what to do
    ".neta": ("Netica's binary format", "open it in Netica and save it as .dne"),
    ".hkb": ("Hugin's binary format", "open it in Hugin and save it as .net"),
    ".dsl": ("GeNIe's old format", "open it in GeNIe and save it as .xdsl"),
    ".cmp": ("AgenaRisk's old format", "copy its tables into a YAML file; `bayes example` has some to start from"),
    ".cmpx": ("AgenaRisk's format", "copy its tables into a YAML file; `bayes example` has some to start from"),
}
_CASES = (".csv", ".tsv", ".parquet", ".xlsx", ".jsonl")
_COMMENTS = r"(?s)(?:\s+|(?://|%|#)[^\n]*|/\*.*?\*/)*"
_OPENINGS = (
    r"(?P<dsc>belief\s+network\b)"
    r"""|(?P<bif>(?:network|variable)(?:\s*"[^"]*"\s*|[^:{}"]*)\{|probability\s*\()"""
    r"|(?P<dne>bnet\s+\w+\s*[{(]|define\s+\w+\s+\w+\s*[{(])"
    r"|(?P<net>(?:net|(?:\w+\s+)?(?:node|class|decision|utility)\s+\w+)\s*\{)"
    r"|(?P<uai>(?:BAYES|MARKOV)\s+[\d#])"
)


def load(path: str, settings: Mapping[str, str] = {}, exact: bool = False, thorough: bool = False) -> Definition:
    """Reads and validates the network at a path. With `thorough`, it must have every table, and meet the schema."""
    was_collecting = gc.isenabled()
    gc.disable()  # loading makes millions of objects and no garbage, so looking for it would only double the time
    try:
        return validate(read_draft(read_source(path), thorough), settings, exact)
    finally:
        if was_collecting:
            gc.enable()


def read_draft(source: Source, thorough: bool = False) -> Draft:
    """What a file declares, from the reader of its format, before the validator has seen it."""
    name = format_of(source)
    if name == "yaml" and not thorough and len(source.text) > _LARGE:
        from bayescli.formats import yaml_compact

        if compact := yaml_compact.read(source):
            return compact
    read = import_module("bayescli.formats." + ("yaml_reader" if name == "yaml" else name)).read
    with reading(source):
        draft: Draft = read(source, thorough) if name == "yaml" else read(source)
    if name != "yaml" and source.text[-100:].rstrip("\n ->").endswith(NOT_CAUSAL):
        draft.causal = False
    draft.needs_all_tables |= thorough
    if "\N{REPLACEMENT CHARACTER}" in source.text:
        draft.left_out.add("letters in an unknown encoding")
    return draft


@contextmanager
def reading(source: Source) -> Iterator[None]:
    """Places a reader's errors in their source. Any but a limit shows that the network is invalid."""
    try:
        yield
    except BayesError as error:
        kind = LimitError if isinstance(error, LimitError) else InvalidNetworkError
        raise kind.of(error.within(source).diagnostics) from None


def read_source(path: str) -> Source:
    """The text of a file. Bytes that are not text become U+FFFD, which the validator refuses in a name."""
    name = "<stdin>" if path == "-" else path
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
            data = file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise InputError("file", f"cannot read {name}: {error.strerror}", _path_remedy(path)) from None
    if data.startswith(b"\x1f\x8b") and len(data) <= limits.FILE_BYTES:
        data = _gunzip(data, name)
    if len(data) > limits.FILE_BYTES:
        message = f"{name} holds more than the limit of {limits.FILE_BYTES >> 20} MB"
        raise LimitError("file-size", message, "shrink its tables with `else` rows, gates or noisy-OR")
    try:
        return Source(Decoder(data).decode(data, final=True), name)
    except UnicodeError:
        return Source(Decoder(data, "replace").decode(data, final=True), name)


def _path_remedy(path: str) -> str:
    from glob import glob

    if re.match(r"\w{1,2}\(", path):
        return 'the file comes before the query, as in `bayes query home.yaml "P(B | D)"`'
    folder, name = os.path.split(path)
    neighbours = sorted(other for other in glob("*", root_dir=folder or ".") if other != name)
    by_stem = {other.partition(".")[0]: other for other in neighbours}
    from bayescli.spelling import likely_meant

    if near := likely_meant(name, neighbours) or by_stem.get(likely_meant(name.partition(".")[0], by_stem) or ""):
        return f"did you mean `{os.path.join(folder, near)}`?"
    return "check the path; `bayes example` lists the bundled networks"


def _gunzip(data: bytes, name: str) -> bytes:
    import gzip
    import io
    import zlib

    try:
        return gzip.GzipFile(fileobj=io.BytesIO(data)).read(limits.FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError("file", f"{name} is a damaged gzip file: {error}", "get a fresh copy") from None


def format_named(path: str) -> str | None:
    """The format that a file's suffix stands for."""
    return _SUFFIXES.get(suffix_of(path))


def format_of(source: Source) -> str:
    """The name of the format, which is that of its module. One that bayes knows and does not read is refused."""
    named, suffix, text = format_named(source.name), suffix_of(source.name), source.text
    start = text[:1000].lstrip()
    # Other programs' JSON is told from ours by its keys.
    if start.startswith("{") and '"cpds"' in text and '"nodes"' in text and not re.search(r'"variables"\s*:', text):
        return "pgmpy_json"
    if start.startswith("{") and re.match(r'\{\s*"model"\s*:', start) and '"networks"' in text:
        suffix = ".cmpx"
    if suffix in _UNREAD:
        what, remedy = _UNREAD[suffix]
        raise InputError("format", f"{source.name} is in {what}, which bayes does not read", remedy)
    if suffix in (".csv", ".tsv") or (not named and re.match(r"[^\n:{<#%/]+[,;\t][^\n:{]+\n", start)):
        from bayescli.formats.joint_csv import is_joint

        if is_joint(text):
            return "joint_csv"
    if suffix in _CASES:
        message = f"{source.name} is a table of cases, and a network is needed here"
        remedy = "the order is `bayes predict NET CASES`; `bayes fit` makes a network"
        raise InputError("format", message, f"{remedy}; a joint table ends in a column headed `P` or `count`")
    if named == "yaml":
        return named
    # Weka saves XML under the suffix .bif, JavaBayes saves BIF under .xml, and .xml says nothing of which kind it is.
    if start.startswith("<"):
        return "xdsl" if re.search(r"<smile\b", text[:10_000]) else "xmlbif"
    if named and named != "xmlbif":
        return named
    opening = re.match(_OPENINGS, re.sub(_COMMENTS, "", text, count=1))
    return (opening and opening.lastgroup) or named or "yaml"


def suffix_of(path: str) -> str:
    """A path's suffix in lower case, looking past `.gz`."""
    return os.path.splitext(path.lower().removesuffix(".gz"))[1]
