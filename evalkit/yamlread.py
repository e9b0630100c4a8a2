"""YAML as it was typed: every scalar stays text, no tag runs, and mappings know their line.

Built straight from libyaml's events, which is several times faster than PyYAML's loaders.
"""

from typing import Any

import yaml

from evalkit.errors import EvalkitError

MAX_DEPTH = 200
MAX_ALIASED_NODES = 1_000_000
_TEXT_TAGS = ("tag:yaml.org,2002:str", "tag:yaml.org,2002:timestamp")


class Plain(str):
    """A scalar written without quotes: the only kind that may stand for a number, a boolean or null."""

    __slots__ = ()


class Mapping(dict[str, Any]):
    __slots__ = ("line",)
    line: int


def load(text: str, source: str, first_line: int = 1, *, by_hand: bool = False) -> Any:
    """The one document in `text`, or None where it has none. `source` names the file in errors.

    In a file written `by_hand`, `<<` merges mappings, and a tag is refused: it would swallow `!word`.
    """
    parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        return _build(parser(text).get_event, source, first_line, by_hand)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line, problem = (mark.line if mark else 0), error.problem
    except yaml.reader.ReaderError as error:
        line, problem = text.encode().count(b"\n", 0, error.position), error.reason
    raise EvalkitError(f"{source}:{first_line + line}: not valid YAML: {problem}")


def _build(next_event: Any, source: str, first_line: int, by_hand: bool) -> Any:
    def refuse(problem: str) -> EvalkitError:
        return EvalkitError(f"{source}:{first_line + event.start_mark.line}: {problem}")

    documents: list[Any] = []
    parent: Any = documents
    key: str | None = None
    stack: list[tuple[Any, str | None, str | None, int]] = []
    anchors: dict[str, tuple[Any, int]] = {}
    nodes = aliased = 0
    node: Any
    while (kind := type(event := next_event())) is not yaml.StreamEndEvent:
        if kind is yaml.ScalarEvent:
            node = event.value if event.style or event.tag else Plain(event.value)
            if event.tag and by_hand and event.tag not in _TEXT_TAGS:
                raise refuse(f"YAML takes {event.tag} for a tag. Put quotes around text that starts with !.")
            if event.anchor:
                anchors[event.anchor] = node, 1
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if len(stack) == MAX_DEPTH:
                raise refuse(f"nested more than {MAX_DEPTH} levels deep")
            stack.append((parent, key, event.anchor, nodes))
            parent, key = [], None
            if kind is yaml.MappingStartEvent:
                parent = Mapping()
                parent.line = first_line + event.start_mark.line
            continue
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            node = parent
            if by_hand and kind is yaml.MappingEndEvent and "<<" in node and not _merge(node):
                raise refuse("<< must name a mapping, or a list of mappings")
            parent, key, anchor, before = stack.pop()
            if anchor:
                anchors[anchor] = node, nodes - before + 1
        elif kind is yaml.AliasEvent:
            if event.anchor not in anchors:
                raise refuse(f"*{event.anchor} names no anchor. Put quotes around text that starts with *.")
            node, size = anchors[event.anchor]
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
