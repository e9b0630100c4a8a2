"""Fills in the judge's prompt, in such a way that what is filled in stays text."""

import re
from collections.abc import Mapping

from evalkit.model import Json
from evalkit.text import as_text

# A local server reads these as the ends of a turn, even inside a message.
_CONTROL_TOKEN = r"[|\uff5c]|/?s>|(?:start|end)_of_turn>"
_CONTROL_WORD = re.compile(r"\[(?=/?(?:INST|SYSTEM_PROMPT)\])")


def fill_prompt(template: str, values: Mapping[str, Json]) -> str:
    """Put each value in place of its `{name}`. No value can open or close one of the template's tags."""
    tags = {re.escape(tag) for tag in re.findall(r"</([\w-]+)>", template)}
    openings = [_CONTROL_TOKEN, *(rf"\s*+/?\s*+{tag}(?![\w-])" for tag in sorted(tags))]
    markup = re.compile(f"<(?={'|'.join(openings)})", re.IGNORECASE)

    def value_for(field: re.Match[str]) -> str:
        value = values[field[1]]
        if value is None:
            return ""
        return _CONTROL_WORD.sub("&#91;", markup.sub("&lt;", as_text(value)))

    # One pass, so that the template's other braces, and braces inside the values, stay as they are.
    return re.sub(rf"\{{({'|'.join(values)})\}}", value_for, template)
