"""Rewrites a JavaScript regular expression, which has no flags, as one for Python that matches the same."""

import re
import warnings
from typing import NoReturn

from evalkit.errors import InvalidValue
from evalkit.text import short_repr

_SPACES = r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
_REWRITTEN = {
    ".": r"[^\n\r\u2028\u2029]",
    "$": r"\Z",  # Python's own also matches before a last line break
    r"\s": f"[{_SPACES}]",
    r"\S": f"[^{_SPACES}]",
    r"\B": r"(?!\b)",  # Python's own does not match in empty text
}
_ESCAPE = r"\\(?:x[0-9a-fA-F]{2}|u[0-9a-cA-CeEfF][0-9a-fA-F]{3}|.)"
_TOKEN = re.compile(rf"{_ESCAPE}|\[(?:\\.|[^\]\\])*\]|\(\?(?:<[=!]|<\w+>|.)|[*+?}}]\+|\{{,|.", re.DOTALL)
_CLASS_TOKEN = re.compile(rf"{_ESCAPE}|.", re.DOTALL)
# Escapes, groups and repeats that only one of the two has, or that each reads in its own way.
_DIFFERENT = re.compile(r"\\(?![bBdDsSwWfnrtv])[A-Za-z0-9]|\(\?[^:=!]|[*+?}]\+|\{,|\[\^?\]")
_NAMED_GROUP = re.compile(r"\(\?<\w+>")
_LAST_SINGLE_UNIT = "\uffff"  # JavaScript takes a later character for two


def to_python(pattern: str) -> str:
    """Return the pattern in Python's dialect. Raise `InvalidValue` for a part that it has no equal of."""
    tokens = _TOKEN.findall(pattern)
    rewritten = "".join(map(_rewrite, tokens))
    if re.search(r"\\[bBdDwW]", pattern):
        rewritten = f"(?a){rewritten}"  # JavaScript's digits and word characters are those of ASCII
    wide = re.search("[^\0-\uffff][*+?{]", pattern)
    if wide:
        _refuse(wide[0])
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(rewritten)
    except (re.error, OverflowError, RecursionError) as error:
        raise InvalidValue(f"Python cannot read its pattern: {error}") from None
    return rewritten


def _rewrite(token: str) -> str:
    if _DIFFERENT.fullmatch(token):
        _refuse(token)
    if _NAMED_GROUP.fullmatch(token):
        return "("
    if token.startswith("[") and len(token) > 1:
        return _rewrite_class(token)
    return _REWRITTEN.get(token, token)


def _rewrite_class(text: str) -> str:
    tokens = _CLASS_TOKEN.findall(text[1:-1])
    if r"\s" in tokens and r"\S" in tokens:
        return text  # every character, in either dialect
    for token in tokens:
        if token == r"\S" or token[0] > _LAST_SINGLE_UNIT or _DIFFERENT.fullmatch(token):
            _refuse(token)
    if re.search(r"\\s-(?!\])|(?<!\[)-\\s", text):
        _refuse(text)  # the dash would become a range
    return "[" + "".join(_SPACES if token == r"\s" else token for token in tokens) + "]"


def _refuse(part: str) -> NoReturn:
    raise InvalidValue(f"{short_repr(part)} in its pattern means something else to JavaScript than to Python")
