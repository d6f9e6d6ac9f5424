"""Bytes to text, for network files and cases alike."""

from __future__ import annotations

import codecs
import io
import re

from bayescli.errors import InputError

_XML_DECLARATION = rb"""(?i)<\?xml[^>]{0,100}encoding=["'](iso-8859-(?:[1-9]|15)|windows-125[0-8])["']"""


class Decoder:
    """Decodes a file block by block, with line feeds for line ends and no byte-order marks.

    Unless it starts as UTF-16 or UTF-32, it is UTF-8 until its first letter beyond ASCII shows that it is not.
    """

    def __init__(self, start: bytes, errors: str = "strict") -> None:
        """`start` is the file's first four bytes or more, which show whether it is UTF-16 or UTF-32."""
        encoding = "utf-8"
        if not start[:4].isascii() or b"\0" in start[:4]:
            from json import detect_encoding

            encoding = detect_encoding(start)
        self._decoder = codecs.getincrementaldecoder(encoding)(errors)
        self._newlines = io.IncrementalNewlineDecoder(None, translate=True)
        self._may_change = encoding == "utf-8"  # while all so far is ASCII

    def decode(self, block: bytes, final: bool = False) -> str:
        """The text of the next block. Raises `UnicodeError` where the file has no one encoding that can be told."""
        try:
            text = self._decoder.decode(block, final)
        except UnicodeDecodeError as error:
            if not (self._may_change and (encoding := _code_page(error.object))):
                raise
            self._decoder, self._may_change = codecs.getincrementaldecoder(encoding)(), False
            text = self._decoder.decode(error.object, final)
        self._may_change &= text.isascii()
        # Files that were joined end to end have several marks.
        return self._newlines.decode(text.replace("\N{BYTE ORDER MARK}", ""), final)


def _code_page(data: bytes) -> str | None:
    """The encoding of bytes that are not UTF-8: what their XML declaration says, or else Windows-1252.

    Nothing is guessed from the letters. Statistical detectors take a few Western names for Central European ones.
    """
    if declared := re.match(_XML_DECLARATION, data):
        name = declared[1].decode().lower()
        return "windows-1252" if name == "iso-8859-1" else name  # which programs on Windows mean by it
    # Letters that are UTF-8 show a damaged file, and whole words beyond ASCII another alphabet.
    is_western = data.decode(errors="ignore").isascii() and not re.search(rb"[\x80-\xff]{4}", data)
    return "windows-1252" if is_western else None


def not_text(name: str) -> InputError:
    return InputError("encoding", f"{name} is not UTF-8, UTF-16 or Windows-1252 text", "save the file as CSV UTF-8")
