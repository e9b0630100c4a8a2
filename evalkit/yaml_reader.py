"""Reads YAML as it was typed: every scalar stays text, no tag runs, and mappings know their line.

Values are built straight from libyaml's events, which is several times faster than PyYAML's loaders.
A `Dialect` gives a meaning to tags and to unquoted scalars, for files that other programs wrote.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from evalkit.errors import EvalkitError, InvalidValue
from evalkit.text import short_repr

MAX_DEPTH = 200
MAX_ALIASED_VALUES = 1_000_000
TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"

_CHARACTERS_PER_VALUE = 128  # for the limit on aliases, long text counts as many values
_HASH_WORD = re.compile(r" #\w")
_TEXT_TAGS = ("tag:yaml.org,2002:str", "tag:yaml.org,2002:timestamp")


class Plain(str):
    """A scalar written without quotes: the only kind that may mean a number, a boolean or null."""

    __slots__ = ()


class CutAtHash(Plain):
    """A hand-written scalar that ends at a `#word`. Its writer may not have meant that as a comment."""

    __slots__ = ()


class Multiline(Plain):
    """A hand-written scalar that runs over several lines. Its writer may have meant several values."""

    __slots__ = ()


class Mapping(dict[str, Any]):
    """A YAML mapping, with the line on which it starts."""

    __slots__ = ("line",)
    line: int


class Dialect(NamedTuple):
    """What tags and unquoted scalars mean in one kind of file. The default keeps everything as text.

    `read_tagged` and `key_as_text` may raise `InvalidValue`, and the error then names the line.
    """

    read_unquoted: Callable[[str], Any] = Plain  # called for each scalar without quotes or a tag
    read_tagged: Callable[[str, Any], Any] | None = None  # takes the tag and its value; None ignores tags
    key_as_text: Callable[[Any], str] | None = None  # for a key that is not text; None refuses it
    advice: str = ""  # ends every error, in place of the advice for people who type YAML


_ALL_TEXT = Dialect()


def load(
    text: str, source: str, first_line: int = 1, *, by_hand: bool = False, dialect: Dialect = _ALL_TEXT
) -> Any:
    """Return the one document in `text`, or None where it has none. `source` names the file in errors.

    In a file written `by_hand`, `<<` merges mappings, and a tag is refused, since it would swallow `!word`.
    """
    import yaml  # 8 ms that a suite of JSON files need not pay

    advice = ""
    try:
        return _Builder(text, first_line, by_hand, dialect).read_document()
    except _Refusal as refusal:
        line, problem, advice = refusal.args
    except (yaml.MarkedYAMLError, yaml.reader.ReaderError, UnicodeDecodeError) as error:
        line, reason = _locate_syntax_error(error, text)
        problem = f"not valid YAML: {reason}"
        if by_hand:
            advice = _syntax_advice(text, line)
    message = f"{source}:{first_line + line}: {problem}"
    advice = dialect.advice or advice
    raise EvalkitError(f"{message}. {advice}" if advice else message)


def _locate_syntax_error(error: Exception, text: str) -> tuple[int, str | None]:
    """Return the line of the parser's error, counted from 0, and its reason."""
    import yaml

    if isinstance(error, yaml.MarkedYAMLError):
        mark = error.problem_mark or error.context_mark
        line = mark.line if mark else 0
        return line, error.problem
    if isinstance(error, yaml.reader.ReaderError):
        return text.encode().count(b"\n", 0, error.position), error.reason
    first_escape = max(text.find("%"), 0)  # a guess, since this error has no position
    return text.count("\n", 0, first_escape), "a tag's % escapes are not UTF-8"


def _syntax_advice(text: str, line: int) -> str:
    """Return the likeliest fix for a syntax error, judged by its line and the one before."""
    nearby = "".join(text.split("\n")[max(line - 1, 0) : line + 1])
    if "\xa0" in nearby:
        return "There is a no-break space here: retype it as a plain one."
    if "\t" in nearby:
        return "Indent with spaces, not tabs."
    if "```" in nearby:
        return "Remove the ``` line."
    return "Check the indentation, and put 'single quotes' around text with punctuation or backslashes."


class _Refusal(Exception):
    """Valid YAML that is not accepted. Its arguments are the line from 0, the problem and the advice."""

    def __init__(self, event: Any, problem: str, advice: str = "") -> None:
        super().__init__(event.start_mark.line, problem, advice)


class _Builder:
    """Turns the parser's events into values, within the limits on depth and on aliases.

    Each reader takes a value's first event, and the number of collections around that value.
    """

    def __init__(self, text: str, first_line: int, by_hand: bool, dialect: Dialect) -> None:
        import yaml

        parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)(text)
        self._next_event: Callable[[], Any] = parser.get_event
        self._yaml = yaml
        self._first_line = first_line
        self._by_hand = by_hand
        self._dialect = dialect
        self._read_unquoted = dialect.read_unquoted
        self._hash_positions: set[int] = set()
        if by_hand and " #" in text:
            self._hash_positions = {match.start() for match in _HASH_WORD.finditer(text)}
        self._anchors: dict[str, tuple[Any, int, int]] = {}  # the value, its size and its height
        self._size = 0  # values so far, with aliases expanded
        self._aliased_size = 0  # those of them that came from aliases
        self._deepest = 0  # the greatest depth so far within the collection that is being read

    def read_document(self) -> Any:
        self._next_event()  # the stream's start
        if type(self._next_event()) is self._yaml.StreamEndEvent:
            return None
        document = self._read(self._next_event(), 0)
        self._next_event()  # the document's end
        event = self._next_event()
        if type(event) is not self._yaml.StreamEndEvent:
            raise _Refusal(event, "a second YAML document starts here", "Remove the --- line.")
        return document

    def _read(self, event: Any, depth: int) -> Any:
        """Read any value. Most are scalars, and those are read here, to save a call for each."""
        kind = type(event)
        if kind is not self._yaml.ScalarEvent:
            if kind is self._yaml.AliasEvent:
                return self._read_alias(event, depth)
            return self._read_collection(event, depth)
        value = event.value
        size = 1 + len(value) // _CHARACTERS_PER_VALUE
        self._size += size
        if event.tag:
            value = self._read_tagged_scalar(event)
        elif not event.style:
            value = self._read_unquoted(value)
            if self._by_hand:
                if self._hash_positions and event.end_mark.index in self._hash_positions:
                    value = CutAtHash(value)
                elif " " in value and event.end_mark.line > event.start_mark.line:
                    value = Multiline(value)
        if event.anchor:
            self._anchors[event.anchor] = value, size, 0
        return value

    def _read_tagged_scalar(self, event: Any) -> Any:
        if self._by_hand and event.tag not in _TEXT_TAGS:
            raise _Refusal(
                event, f"YAML takes {event.tag} for a tag", "Put quotes around text that starts with !."
            )
        return self._apply_tag(event, event.value)

    def _apply_tag(self, event: Any, value: Any) -> Any:
        if self._dialect.read_tagged is None:
            return value
        try:
            return self._dialect.read_tagged(event.tag, value)
        except InvalidValue as problem:
            raise _Refusal(event, str(problem)) from None

    def _read_alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise _Refusal(
                event, f"*{event.anchor} names no anchor", "Put quotes around text that starts with *."
            )
        value, size, height = self._anchors[event.anchor]
        self._deepest = max(self._deepest, depth + height)
        if self._deepest > MAX_DEPTH:
            raise _Refusal(event, TOO_DEEP)
        self._size += size
        self._aliased_size += size
        if self._aliased_size > MAX_ALIASED_VALUES:
            raise _Refusal(event, f"aliases expand to more than {MAX_ALIASED_VALUES:,} values")
        return value

    def _read_collection(self, start: Any, depth: int) -> Any:
        if depth == MAX_DEPTH:
            raise _Refusal(start, TOO_DEEP)
        size_before = self._size
        deepest_outside = self._deepest
        self._size += 1
        self._deepest = depth + 1
        value: Any
        if type(start) is self._yaml.MappingStartEvent:
            value = self._read_mapping(start, depth + 1)
        else:
            value = self._read_list(depth + 1)
        if start.tag:
            value = self._apply_tag(start, value)
        if start.anchor:
            self._anchors[start.anchor] = value, self._size - size_before, self._deepest - depth
        if deepest_outside > self._deepest:
            self._deepest = deepest_outside
        return value

    def _read_list(self, depth: int) -> list[Any]:
        items = []
        next_event, end = self._next_event, self._yaml.SequenceEndEvent
        while type(event := next_event()) is not end:
            items.append(self._read(event, depth))
        return items

    def _read_mapping(self, start: Any, depth: int) -> Mapping:
        mapping = Mapping()
        mapping.line = self._first_line + start.start_mark.line
        next_event, end = self._next_event, self._yaml.MappingEndEvent
        while type(event := next_event()) is not end:
            key = self._read(event, depth)
            if not isinstance(key, str):
                key = self._key_as_text(event, key)
            if key in mapping:
                raise _Refusal(event, f"this mapping has the key {short_repr(key)} twice")
            mapping[key] = self._read(next_event(), depth)
        if self._by_hand and "<<" in mapping:
            _merge_defaults(mapping, event)
        return mapping

    def _key_as_text(self, event: Any, key: Any) -> str:
        if self._dialect.key_as_text is None:
            raise _Refusal(event, "a key must be text", "Put quotes around text that starts with { or [.")
        try:
            return self._dialect.key_as_text(key)
        except InvalidValue as problem:
            raise _Refusal(event, str(problem)) from None


def _merge_defaults(mapping: Mapping, event: Any) -> None:
    """Replace the key `<<` by the entries that it names. The mapping's own entries win."""
    sources = mapping.pop("<<")
    if type(sources) is not list:
        sources = [sources]
    for defaults in sources:
        if type(defaults) is not Mapping:
            raise _Refusal(event, "<< must name a mapping, or a list of mappings")
        for key, value in defaults.items():
            mapping.setdefault(key, value)
