"""Where a result goes: the format that a file's name promises, and writing a file whole or not at all."""

from __future__ import annotations

import os
import signal
import stat
import threading
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO, cast

from bayescli.errors import InputError, listing
from bayescli.formats.files import format_named, suffix_of

# No command writes these, and a file with such a name would not open in the program that it is meant for.
_FOREIGN = (
    *("xlsx", "xls", "ods", "docx", "doc", "odt", "rtf", "pptx", "html", "htm", "tex", "toml"),
    *("jpg", "jpeg", "gif", "webp", "bmp", "tif", "tiff", "eps", "ps"),
    *("zip", "bz2", "xz", "zst", "7z", "tar", "tgz"),
    *("feather", "arrow", "orc", "h5", "npy", "npz", "pkl", "rds", "rda", "sav", "dta", "arff", "sqlite", "db"),
    *("neta", "hkb", "dsl", "cmpx"),
)
SUFFIXES = {
    **{f".{name}": name for name in ("csv", "tsv", "json", "markdown", "parquet")},
    **{f".{name}": name for name in ("svg", "png", "pdf", "dot", "mermaid", *_FOREIGN)},
    ".tab": "tsv",
    ".jsonl": "json",
    ".ndjson": "json",
    ".md": "markdown",
    ".pq": "parquet",
    ".gv": "dot",
    ".mmd": "mermaid",
}


def promised_format(path: str | None, writable: Collection[str]) -> str | None:
    """The format that a file's suffix stands for, if any. One that is not `writable` is refused."""
    named = (SUFFIXES.get(suffix_of(path)) or format_named(path)) if path else None
    if named and named not in writable:
        message = f"the name {path} stands for {named.upper()}, which this command does not write"
        suffixes = [{"text": ".txt", "markdown": ".md"}.get(format, f".{format}") for format in writable]
        raise InputError("usage", message, f"end the name in one of {listing(suffixes)}")
    return named


@contextmanager
def open_file(path: str) -> Iterator[BinaryIO]:
    """A file to write, which appears only if the block ends well. It is compressed if its name ends in `.gz`."""
    with _replacing(path) as temporary, open(temporary, "wb") as file:
        if path.lower().endswith(".gz"):
            from gzip import GzipFile

            # With no name or time in it, the same result gives the same bytes.
            with GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) as packed:
                yield cast(BinaryIO, packed)
        else:
            yield file


@contextmanager
def _replacing(path: str) -> Iterator[str]:
    """A path to write to, which takes the place of `path` if the block ends well."""
    if os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path):
        yield path  # a device or a pipe, which must stay what it is
        return
    target = os.path.realpath(path)
    folder, name = os.path.split(target)
    temporary = os.path.join(folder, f".{name[:100]}.{os.urandom(4).hex()}.part")
    try:
        with _removed_at_the_end(temporary):
            with open(temporary, "x"):
                if os.path.exists(target):
                    os.chmod(temporary, stat.S_IMODE(os.stat(target).st_mode))
            yield temporary
            os.replace(temporary, target)
    except OSError as error:
        remedy = "check the folder, its permissions and the free space"
        raise InputError("file", f"cannot write {path}: {error.strerror or error}", remedy) from None


@contextmanager
def _removed_at_the_end(path: str) -> Iterator[None]:
    """The end of the block, or of the process if a signal stops it first."""

    def remove() -> None:
        with suppress(OSError):
            os.remove(path)

    def stop(number: int, frame: object) -> None:
        remove()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    with ExitStack() as cleanup:
        if threading.current_thread() is threading.main_thread():
            for number in signal.Signals:
                # One that is ignored, as under nohup, stays so.
                if number.name in ("SIGHUP", "SIGTERM", "SIGQUIT") and signal.getsignal(number) == signal.SIG_DFL:
                    cleanup.callback(signal.signal, number, signal.signal(number, stop))
        cleanup.callback(remove)
        yield
