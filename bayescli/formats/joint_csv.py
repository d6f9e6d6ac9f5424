"""Reads a CSV or TSV file that is a joint table: a column for each variable, then probabilities or counts."""

import re

from bayescli.errors import Source
from bayescli.validation.draft import Draft, placed
from bayescli.validation.pasted import is_weight

_CORNER = r'(?:(?:#|```|sep=).*\n|\n)*"?\w[\w ]*\\[\w ]+"?[,;\t]'
_LAST_HEADING = r'(?m)[,;\t] *"?((?:\([^()]*\)|[^,;\t"(\n])+)[",;\s]*\n(?=(?s:.*?)[\d%][",;\s]*$)'


def is_joint(text: str) -> bool:
    r"""Whether a table has `X\Y` in its corner, or its last column is headed as `P` or `count` and has a number."""
    headings = re.findall(_LAST_HEADING, text[:2000])
    return bool(re.match(_CORNER, text)) or any(is_weight(heading.strip()) for heading in headings)


def read(source: Source) -> Draft:
    draft = Draft(source)
    draft.joint = placed(source.text, 0)
    return draft
