"""Makes a baseline's entry comparable whose secrets were taken out by the names of their fields."""

import json
import re

from evalkit.cassette.secrets.by_name import NameRedactor
from evalkit.cassette.secrets.names import Format1Names
from evalkit.cassette.secrets.outputs import masked_outputs
from evalkit.cassette.secrets.stand_ins import ANY_STAND_IN, MARK
from evalkit.model import Json, Result, Suite

_DOTTED_PLACEHOLDER = r"__SECRET_\w+\.[\w.]+?__"


def as_redacted_today(stored: Result, after: Result, suite: Suite) -> Result:
    """Return the entry without the secrets that it still holds, and with today's where it has stand-ins.

    It did not store what those stood for, so that is not compared.
    """
    (output,) = masked_outputs(suite, [stored.output])
    if MARK in json.dumps(stored.output) and _by_name(output, suite) == _by_name(after.output, suite):
        output = after.output
    return stored._replace(output=output)


def _by_name(output: Json, suite: Suite) -> str:
    """Return an output's JSON as format 1 would redact it. Only variables' stand-ins are told apart."""
    redactor = NameRedactor(Format1Names(suite.secrets, suite.not_secrets))
    text = redactor.everywhere(json.dumps(output, ensure_ascii=False, sort_keys=True))
    text = re.sub(_DOTTED_PLACEHOLDER, f"{MARK}any__", text)
    return re.sub(ANY_STAND_IN, lambda match: match[0] if match[0][-8:].isupper() else MARK, text)
