"""Finds the kinds of key and signed token that can be recognised by their shape alone."""

import json
import re
from collections.abc import Iterator

from evalkit.cassette.secrets.names import Format1Names
from evalkit.cassette.secrets.stand_ins import MARK, parse_jwt
from evalkit.cassette.secrets.values import is_sample, looks_random

# Each kind with the texts that it starts with, and the pattern of the rest. `not_secrets` takes these names.
_KINDS = {
    # It must have a long run of letters and digits, which a slug such as `sk-learn-...` does not.
    "sk-key": (("sk-",), r"(?=[\w-]{0,60}?[A-Za-z0-9]{16})[\w-]{32,}"),
    "github-token": (("ghp_", "gho_", "ghs_", "ghu_", "ghr_"), r"[A-Za-z0-9]{36,}"),
    "github-pat": (("github_pat_",), r"\w{60,}"),
    "gitlab-token": (("glpat-",), r"[\w-]{20,}"),
    "stripe-key": (("sk_live_", "rk_live_"), r"[A-Za-z0-9]{24,}"),
    "huggingface-token": (("hf_",), r"[A-Za-z]{34}(?!\w)"),
    "groq-key": (("gsk_",), r"[A-Za-z0-9]{48,}"),
    "aws-key-id": (("AKIA", "ASIA"), r"[A-Z2-7]{16}(?![\w+/])"),
    "google-key": (("AIza",), r"[\w-]{35}(?![\w+/-])"),
    "google-token": (("ya29.",), r"[\w.-]{40,}\w"),
    "slack-token": (("xox",), r"[abprs]-\d{8,}-[\w-]{20,}"),
    "jwt": (("eyJ",), r"[\w-]{8,}+\.eyJ[\w-]{4,}+\.[\w-]{16,}"),
}
_PRIVATE_KEY = "private-key"
_PEM_HEADER_END = "PRIVATE KEY-----"
# A line break in a key may be an escape in JSON, even in JSON inside JSON.
_LINE_BREAK = r"(?:\s|\\+[rn])"
_PEM_BODY = rf"{_LINE_BREAK}+((?:[A-Za-z0-9+=/]|\\+/){{60,}}+(?:{_LINE_BREAK}++(?:[A-Za-z0-9+=/]|\\+/)++)*)"
# What may come before a key: anything but more of a word or of base64, unless that is an escape.
_INSIDE_A_WORD = r"(?<!\\)[\w+-]$"
_ESCAPE = r"(%[0-9A-F]{2}|\\u[0-9a-fA-F]{4}|\\x[0-9a-f]{2})$"
_LONGEST_ESCAPE = 6

_COUNTING = ("123456", "abcdef", "ABCDEF", "John Doe")  # in the samples of manuals
_MIN_DIFFERENT_CHARACTERS = 10

_STARTS = [(start, kind, rest) for kind, (starts, rest) in _KINDS.items() for start in starts]
_MIN_LENGTH = 20


def well_known_keys(text: str, names: Format1Names) -> Iterator[tuple[str, str]]:
    """Yield each key in the text, with its kind. Samples and stand-ins are left out."""
    if len(text) < _MIN_LENGTH:
        return
    for start, kind, rest in _STARTS:
        if start in text and not names.is_exempt(kind):
            for match in re.finditer(re.escape(start) + rest, text, re.ASCII):
                if _starts_a_word(match) and _is_real(match[0]):
                    yield match[0], kind
    if _PEM_HEADER_END in text and not names.is_exempt(_PRIVATE_KEY):
        for match in re.finditer(_PEM_HEADER_END + _PEM_BODY, text):
            body = _unescaped(match[1])
            if _is_real(body):
                yield body, _PRIVATE_KEY


def _starts_a_word(match: re.Match[str]) -> bool:
    before = match.string[max(match.start() - _LONGEST_ESCAPE, 0) : match.start()]
    return not re.search(_INSIDE_A_WORD, before, re.ASCII) or bool(re.search(_ESCAPE, before))


def _is_real(key: str) -> bool:
    if MARK in key or len(set(key)) < _MIN_DIFFERENT_CHARACTERS or is_sample(key):
        return False
    token = parse_jwt(key)
    told = json.dumps(token[1].get("name")) if token else key
    if any(counting in told for counting in _COUNTING):
        return False
    return key.isupper() or looks_random(key)  # an AWS key id may be all capitals


def _unescaped(body: str) -> str:
    body = re.sub(r"\\+/", "/", body)
    return re.sub(r"\\+n", "\n", re.sub(r"\\+r", "\r", body))
