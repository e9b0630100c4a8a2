"""Turns promptfoo's asserts into ones that hold for the same outputs, and refuses those that have none."""

import csv
import json
import re
from collections.abc import Mapping
from typing import Any

from evalkit.errors import InvalidValue
from evalkit.project.formats import js_regex
from evalkit.text import short_repr

_DEFAULT_SIMILARITY = 0.8  # of `similar` in a cell
_LISTS = ("contains-any", "contains-all", "icontains-any", "icontains-all")
_TEXTS = ("equals", "starts-with", "contains", "icontains", "regex", "llm-rubric", "grade", "similar")
# Those that evalkit has no equal of. They are listed since any other text in a cell is an exact answer.
_OTHERS = (
    r"javascript|fn|eval|python|ruby|webhook|file|cost|latency|levenshtein|bleu|gleu|meteor|rouge-\w|pi"
    r"|perplexity(?:-score)?|classifier|moderation|guardrails|factuality|g-eval|finish-reason|word-count"
    r"|(?:answer|conversation)-relevance|context-(?:faithfulness|recall|relevance)|(?:search|agent)-rubric"
    r"|(?:is|contains)-(?:json|sql|xml|html)|is-refusal|(?:is-valid|model-graded|trace)-[\w-]+"
    r"|tool-call-f1|skill-used|trajectory|select-best|max-score"
)
_CELL = re.compile(
    rf"(?P<type>(?:not-)?(?:{'|'.join((*_LISTS, *_TEXTS))}|{_OTHERS}))"
    r"(?:\((?P<threshold>[0-9]+(?:\.[0-9]+)?)\))?(?::(?P<value>.*))?",
    re.DOTALL,
)
_NEAREST = {
    "contains-json": "evalkit's `contains-json` takes a list too",
    "is-json": "for a schema there is `json-schema`",
    "latency": "there is the limit `max_latency_ms`",
    "cost": "there is the limit `max_cost`",
    **dict.fromkeys(("python", "javascript"), "there is `python:MODULE:FUNCTION`"),
}
_ASSERT_KEYS = ("type", "value", "threshold", "metric")
_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_FILE_PREFIXES = ("file://", "package:")


def parse_cell(text: str) -> dict[str, Any]:
    """Return the assert in an `__expected` cell, as promptfoo's YAML would have it."""
    found = _CELL.fullmatch(text.strip())
    if not found:
        return {"type": "equals", "value": text.strip()}
    item: dict[str, Any] = {"type": found["type"], "value": (found["value"] or "").strip()}
    if found["threshold"]:
        item["threshold"] = float(found["threshold"])
    elif found["type"].endswith("similar"):
        item["threshold"] = _DEFAULT_SIMILARITY
    return item


def to_assert(item: object, variables: Mapping[str, Any], similarity: float | None) -> str:
    """Return our assert for one of promptfoo's. `similarity` is the cosine at which `similar` holds."""
    if not isinstance(item, dict) or not isinstance(item.get("type"), str):
        raise InvalidValue(f"each of promptfoo's asserts needs a `type`, and {short_repr(item)} has none")
    try:
        return _convert(item, variables, similarity)
    except InvalidValue as problem:
        raise InvalidValue(
            f"evalkit cannot check promptfoo's `{item['type']}` as promptfoo does: {problem}."
            " Put one of evalkit's own under `asserts` in its place"
        ) from None


def refuse_files(variables: Mapping[str, Any]) -> None:
    """Refuse a variable whose value promptfoo would take from a file."""
    for name, value in variables.items():
        if isinstance(value, str) and value.startswith(_FILE_PREFIXES):
            raise InvalidValue(f"promptfoo reads {short_repr(name)} from a file. Put its text in its place")


def _convert(item: dict[str, Any], variables: Mapping[str, Any], similarity: float | None) -> str:
    kind = item["type"].removeprefix("not-")
    negation: str = item["type"].removesuffix(kind)
    value = item.get("value")
    for key in item:
        if key not in _ASSERT_KEYS:
            raise InvalidValue(f"it has a `{key}`")
    if kind == "is-json" and not value:
        return f"{negation}is-json"
    if kind not in (*_LISTS, *_TEXTS):
        raise InvalidValue(_NEAREST.get(kind, "it has no such assert"))
    if kind == "similar":
        _require_similarity(item.get("threshold"), similarity)
    elif "threshold" in item:
        raise InvalidValue("it has a threshold of its own")
    if kind in _LISTS:
        items = [_text(part, variables) for part in _split(value)]
        return negation + _list_assert(kind, items)
    return negation + _text_assert(kind, _text(value, variables))


def _text_assert(kind: str, text: str) -> str:
    # evalkit's `equals` and `starts-with` pass over white space around the output, and promptfoo's do not.
    if kind == "equals":
        return rf"regex:\A{_escape(text)}\Z"
    if kind == "starts-with":
        return rf"regex:\A{_escape(text)}"
    if kind == "regex":
        return f"regex:{js_regex.to_python(text)}"
    if kind in ("llm-rubric", "grade"):
        return f"judge:{text}"
    return f"{kind}:{text}"


def _list_assert(kind: str, items: list[str]) -> str:
    if kind == "icontains-any":
        return "regex:(?i)" + "|".join(map(_escape, items))
    if kind == "icontains-all":
        return r"regex:(?is)\A" + "".join(f"(?=.*{_escape(item)})" for item in items)
    return f"{kind}:{json.dumps(items, ensure_ascii=False)}"


def _require_similarity(threshold: object, similarity: float | None) -> None:
    if threshold is None:
        raise InvalidValue("it has no `threshold`")
    if threshold != similarity:
        raise InvalidValue(
            f"it holds at a cosine of {threshold}, so the suite needs `embedding.threshold = {threshold}`"
            " and an `embedding.backend` that is a model"
        )


def _split(value: object) -> list[Any]:
    """Return the items of a list, or of text with commas, in which quotes keep an item together."""
    if isinstance(value, str) and '\\"' not in value:
        try:
            value = [part.strip() for part in next(csv.reader([value], skipinitialspace=True, strict=True))]
        except csv.Error:
            raise InvalidValue("its items are not clear") from None
    if not isinstance(value, list) or not value:
        raise InvalidValue("its items are not clear")
    return value


def _text(value: object, variables: Mapping[str, Any]) -> str:
    """Return an assert's value, with each `{{name}}` filled in."""
    if type(value) is int:
        return str(value)
    if not isinstance(value, str) or not value:
        raise InvalidValue("its value is empty, or is not text")
    if value.startswith(_FILE_PREFIXES):
        raise InvalidValue("its value is in a file")
    if re.search(r"\{[{%#]", _VARIABLE.sub("", value)):
        raise InvalidValue("its value is a template with more than variables")
    for name in _VARIABLE.findall(value):
        if type(variables.get(name)) not in (str, int) or variables[name] == "":
            raise InvalidValue(f"its variable {short_repr(name)} has no text")
    return _VARIABLE.sub(lambda found: str(variables[found[1]]), value)


def _escape(text: str) -> str:
    """Escape only what has a meaning in a pattern, so that reports stay readable."""
    return re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", text)
