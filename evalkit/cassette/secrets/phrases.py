"""Visits the credentials that a text spells out: in GraphQL, in SQL, and in prose such as "password is …"."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote_plus, unquote_plus

from evalkit.cassette.calls import Request
from evalkit.cassette.secrets.names import Names, Secrecy
from evalkit.cassette.secrets.spellings import to_bytes, to_text
from evalkit.cassette.secrets.stand_ins import holds_stand_in
from evalkit.cassette.secrets.values import is_sample

# These are compiled on first use, which most programs never reach.
_WORDS = ("pass", "pwd", "key", "secret", "token", "identified")
_MAY_HAVE_PHRASE = r"(?:pass(?:word|wd|phrase)|pwd|key|secret|token|identified)[ :=+%(*`'\\]"
_PHRASE = r"""(?ix)
    (?P<name> pass(?:word|wd|phrase) | pwd | (?:api\ )?key | secret | token | identified(?:\ with\ \w+)?\ by )
    (?: (?: ["'`*]{0,2} (?: \ ?:\*{0,2}[ \t]* | = ) | (?:\ (?:for|of|to)\ [^\n.:]{1,40}?)? \ is:?\ )
      | (?: "?\s*=\s* | \s+ | \( ) (?:crypt\(|E(?='))? (?=["'`]) )
    (?: "(?P<double>(?:[^"\\\n]|\\.){1,200}+)" | '(?P<single>(?:[^'\n]|''){1,200}+)'
      | `(?P<marked>[^`\n]{1,200}+)` | \*{0,2} (?P<bare>[^\W_][^\s"'`,;<>()\[\]\\]{0,200}+) (?![(\[]) )
"""
_START_OF_NAME = r"[\w-]{0,40}\Z"
_JSON_STRING = r'("(?:query|sql|statement)"\s*+:\s*+)?("(?:[^"\\]++|\\.)*+")'
_PARAMETER = r"(?<![^?&])([\w.%\[\]-]{1,64})=([^&#\s]+)"
_GRAPHQL = r"\s*(?:mutation|query|subscription)\b[\s\w]{0,80}[({]|\s*\{\s*\w"
_SQL = r"(?i)\s*(?:create|alter|set|grant|select|update|insert|do)\s"

# What a sentence says about a password, and what a schema puts after the name.
_NO_VALUE = re.compile(
    r"(?i)a|an|the|not?|too|very|now|still|also|only|just|never|always|at|in|on|of|for|to|as|with|that|this|it"
    r"|my|his|her|our|their|what|where|how|if|so|up|out|one|same|about|like|less|more|under|please|being"
    r"|(in)?(correct|valid|secure)|(un)?(safe|known|available)|wrong|right|weak|strong|short|long|empty|blank"
    r"|good|bad|ok|fine|new|old|set|sent|kept|shown|reset|hidden|lost|forgotten|private|mandatory|important"
    r"|case-.*|str|string|int|bytes|any|secretstr|\w{2,}(ed|ly)|\d{1,2}"
)


class Phrase(NamedTuple):
    """A value that a text gives as a credential."""

    name: str
    value: str
    secrecy: Secrecy
    is_statement: bool  # the engine is to run it, so it is a place where credentials go. Prose may be quoted


Decide = Callable[[Phrase], str]


class Phrases:
    """Rewrites texts with what `decide` returns for each phrase. All other bytes stay as they are."""

    def __init__(self, names: Names, decide: Decide) -> None:
        self._names = names
        self._decide = decide

    def request(self, request: Request) -> Request:
        """Return a request with the phrases of its query and its body rewritten."""
        url = self._parameters(request.url) if _may_have_phrase(request.url) else request.url
        text = to_text(request.body)
        rewritten = self.body(text)
        if request.kind == "sql":
            from evalkit.cassette.secrets.sql_columns import rewrite_columns

            rewritten = rewrite_columns(rewritten, self._column)
        return request._replace(url=url, body=request.body if rewritten == text else to_bytes(rewritten))

    def body(self, text: str) -> str:
        """Return JSON, a stream of it, a form or plain text with its phrases rewritten."""
        if not _may_have_phrase(text):
            return text
        if re.match(_GRAPHQL, text):
            return self._text(text, is_statement=True)
        if text.lstrip().startswith(("{", "[", '"', "data:", "event:")):
            return re.sub(_JSON_STRING, self._json_string, text)
        if re.match(_PARAMETER, text) and " " not in text:
            return self._parameters(text)
        return self._text(text, is_statement=False)

    def _json_string(self, match: re.Match[str]) -> str:
        field, written = match.groups("")
        if _may_have_phrase(written):
            with suppress(ValueError):
                text = json.loads(written)
                rewritten = self._text(text, is_statement=bool(field) and _is_statement(text))
                if rewritten != text:
                    return field + json.dumps(rewritten, ensure_ascii=written.isascii())
        return match[0]

    def _parameters(self, text: str) -> str:
        def rewrite(match: re.Match[str]) -> str:
            value = unquote_plus(match[2], errors="surrogateescape")
            rewritten = self._text(value, is_statement=match[1] == "query" and _is_statement(value))
            return match[0] if rewritten == value else f"{match[1]}={quote_plus(to_bytes(rewritten))}"

        return re.sub(_PARAMETER, rewrite, text)

    def _text(self, text: str, *, is_statement: bool) -> str:
        def rewrite(match: re.Match[str]) -> str:
            group = match.lastgroup or ""
            written = match[group].rstrip(".?:*") if group == "bare" else match[group]
            if group == "bare" and _NO_VALUE.fullmatch(written.rstrip("!")):
                return match[0]
            value = _unescaped(written, group)
            rewritten = self._value(_name_of(match), value, is_statement and group != "bare")
            if rewritten == value:
                return match[0]
            start = match.start(group)
            return text[match.start() : start] + rewritten + text[start + len(written) : match.end()]

        return re.sub(_PHRASE, rewrite, text)

    def _column(self, name: str, value: str) -> str:
        return self._value(name, value, True) if self._names.secrecy(name) is Secrecy.YES else value

    def _value(self, name: str, value: str, is_statement: bool) -> str:
        secrecy = self._names.secrecy(name)
        if secrecy < Secrecy.LIKELY or not value or holds_stand_in(value):
            return value
        if not is_statement and (is_sample(value) or value[0] in "{$"):
            return value
        return self._decide(Phrase(name, value, secrecy, is_statement))


def phrases_in(names: Names, visit: Callable[[Phrases], object]) -> list[Phrase]:
    """Return the phrases that `visit` comes across, as `fields_in` does."""
    found = []

    def note(phrase: Phrase) -> str:
        found.append(phrase)
        return phrase.value

    visit(Phrases(names, note))
    return found


def _may_have_phrase(text: str) -> bool:
    """This is far quicker than the search for phrases."""
    lower = text.lower()
    return any(word in lower for word in _WORDS) and bool(re.search(_MAY_HAVE_PHRASE, lower))


def _is_statement(text: str) -> bool:
    return bool(re.match(_GRAPHQL, text) or re.match(_SQL, text))


def _name_of(match: re.Match[str]) -> str:
    if match["name"].lower().startswith("identified"):
        return "password"
    before = re.search(_START_OF_NAME, match.string[max(match.start() - 40, 0) : match.start()])
    return (before[0] if before else "") + match["name"]


def _unescaped(written: str, quotes: str) -> str:
    if quotes == "double":
        with suppress(ValueError):
            return str(json.loads(f'"{written}"'))
    return written.replace("''", "'") if quotes == "single" else written
