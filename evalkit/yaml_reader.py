"""YAML as it was typed: every scalar stays text, no tag runs, and mappings know their line.

Built straight from libyaml's events, which is several times faster than PyYAML's loaders.
"""

import re
from typing import Any

from evalkit.errors import EvalkitError

MAX_DEPTH = 200
MAX_ALIASED_NODES = 1_000_000
_HASH_WORD = re.compile(r" #\w")
_TEXT_TAGS = ("tag:yaml.org,2002:str", "tag:yaml.org,2002:timestamp")


class Plain(str):
    """A scalar written without quotes: the only kind that may stand for a number, a boolean or null."""

    __slots__ = ()


class Cut(Plain):
    """In a file written by hand, one that ends at a `#word`, which may have been meant as more of it."""

    __slots__ = ()


class Folded(Plain):
    """In a file written by hand, one that runs over several lines, which may have been meant as several."""

    __slots__ = ()


class Mapping(dict[str, Any]):
    __slots__ = ("line",)
    line: int


def load(text: str, source: str, first_line: int = 1, *, by_hand: bool = False) -> Any:
    """The one document in `text`, or None where it has none. `source` names the file in errors.

    In a file written `by_hand`, `<<` merges mappings, and a tag is refused: it would swallow `!word`.
    """
    import yaml  # 8 ms that a suite of JSON files need not pay

    parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    cuts = {found.start() for found in _HASH_WORD.finditer(text)} if by_hand else None
    try:
        return _build(parser(text).get_event, source, first_line, cuts)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line, problem = (mark.line if mark else 0), error.problem
    except yaml.reader.ReaderError as error:
        line, problem = text.encode().count(b"\n", 0, error.position), error.reason
    except UnicodeDecodeError:
        line, problem = text.count("\n", 0, max(text.find("%"), 0)), "a tag's % escapes are not UTF-8"
    mend = _mend("".join(text.split("\n")[max(line - 1, 0) : line + 1])) if by_hand else ""
    raise EvalkitError(f"{source}:{first_line + line}: not valid YAML: {problem}{mend}")


def _mend(near: str) -> str:
    if "\xa0" in near:
        return ". There is a no-break space here: retype it as a plain one."
    if "\t" in near:
        return ". Indent with spaces, not tabs."
    if "```" in near:
        return ". Remove the ``` line."
    return ". Check the indentation, and put 'single quotes' around text with punctuation or backslashes."


def _build(next_event: Any, source: str, first_line: int, cuts: set[int] | None) -> Any:
    import yaml

    def refuse(problem: str) -> EvalkitError:
        return EvalkitError(f"{source}:{first_line + event.start_mark.line}: {problem}")

    by_hand = cuts is not None
    documents: list[Any] = []
    parent: Any = documents
    key: str | None = None
    stack: list[tuple[Any, str | None, str | None, int, int]] = []
    anchors: dict[str, tuple[Any, int, int]] = {}  # the node, its size and its height
    nodes = aliased = deepest = 0
    node: Any
    while (kind := type(event := next_event())) is not yaml.StreamEndEvent:
        if kind is yaml.ScalarEvent:
            node = event.value if event.style or event.tag else Plain(event.value)
            if event.tag and by_hand and event.tag not in _TEXT_TAGS:
                raise refuse(f"YAML takes {event.tag} for a tag. Put quotes around text that starts with !.")
            if cuts and type(node) is Plain and event.end_mark.index in cuts:
                node = Cut(node)
            elif (
                by_hand
                and " " in node
                and type(node) is Plain
                and event.end_mark.line > event.start_mark.line
            ):
                node = Folded(node)
            size = len(node) >> 7  # long text counts as many values
            nodes += size
            if event.anchor:
                anchors[event.anchor] = node, size + 1, 0
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if len(stack) == MAX_DEPTH:
                raise refuse(f"nested more than {MAX_DEPTH} levels deep")
            stack.append((parent, key, event.anchor, nodes, deepest))
            parent, key, deepest = [], None, len(stack)
            if kind is yaml.MappingStartEvent:
                parent = Mapping()
                parent.line = first_line + event.start_mark.line
            continue
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            node = parent
            if by_hand and kind is yaml.MappingEndEvent and "<<" in node and not _merge(node):
                raise refuse("<< must name a mapping, or a list of mappings")
            parent, key, anchor, before, outer = stack.pop()
            if anchor:
                anchors[anchor] = node, nodes - before + 1, deepest - len(stack)
            deepest = max(deepest, outer)
        elif kind is yaml.AliasEvent:
            if event.anchor not in anchors:
                raise refuse(f"*{event.anchor} names no anchor. Put quotes around text that starts with *.")
            node, size, height = anchors[event.anchor]
            if (deepest := max(deepest, len(stack) + height)) > MAX_DEPTH:
                raise refuse(f"nested more than {MAX_DEPTH} levels deep")
            nodes, aliased = nodes + size, aliased + size
            if aliased > MAX_ALIASED_NODES:
                raise refuse(f"aliases expand to more than {MAX_ALIASED_NODES:,} values")
        elif kind is yaml.DocumentStartEvent and documents:
            raise refuse("a second YAML document starts here. Remove the --- line.")
        else:
            continue
        nodes += 1
        if type(parent) is list:
            parent.append(node)
        elif key is not None:
            parent[key], key = node, None
        elif not isinstance(node, str):
            raise refuse("a key must be text. Put quotes around text that starts with { or [.")
        elif node in parent:
            raise refuse(f"the key {node!r} is given twice")
        else:
            key = node
    return documents[0] if documents else None


def _merge(node: Mapping) -> bool:
    merged = node.pop("<<")
    for defaults in merged if type(merged) is list else [merged]:
        if type(defaults) is not Mapping:
            return False
        for key, value in defaults.items():
            node.setdefault(key, value)
    return True
