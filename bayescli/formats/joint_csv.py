"""Reads a CSV or TSV file that is a joint table: a column for each variable, then probabilities or counts."""

import re

from bayescli.errors import Source
from bayescli.validation.draft import Draft, placed
from bayescli.validation.pasted import is_weight


def is_joint(text: str) -> bool:
    """Whether a line near the top ends in a heading such as `P` or `count`, and a later one in a number."""
    headings = re.findall(
        r'(?m)[,;\t] *"?((?:\([^()]*\)|[^,;\t"(\n])+)[",;\s]*\n(?=(?s:.*?)[\d%][",;\s]*$)', text[:2000]
    )
    return any(is_weight(heading.strip()) for heading in headings)


def read(source: Source) -> Draft:
    draft = Draft(source)
    draft.joint = placed(source.text, 0)
    return draft
