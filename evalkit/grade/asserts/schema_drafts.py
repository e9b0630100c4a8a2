"""Finds the draft that a JSON Schema is written in, and refuses rules that this draft would skip."""

import re
from collections.abc import Iterator
from typing import Any, TypeAlias
from urllib.parse import unquote

import jsonschema
from jsonschema.protocols import Validator

from evalkit.grade.asserts.check_process import CheckError
from evalkit.json_paths import select
from evalkit.model import Json
from evalkit.text import closest_name, short_repr

_Schema: TypeAlias = dict[str, Json]

_DEFAULT_DRAFT = "2020-12"
_DRAFTS: dict[str, Any] = {  # the newest first
    "2020-12": jsonschema.Draft202012Validator,
    "2019-09": jsonschema.Draft201909Validator,
    "7": jsonschema.Draft7Validator,
    "6": jsonschema.Draft6Validator,
    "4": jsonschema.Draft4Validator,
    "3": jsonschema.Draft3Validator,
}
# Rules that a validator applies as part of another keyword, and so does not list.
_UNLISTED_RULES = {
    "2020-12": ("then", "else", "minContains", "maxContains"),
    "2019-09": ("then", "else", "minContains", "maxContains"),
    "7": ("then", "else"),
    "4": ("exclusiveMinimum", "exclusiveMaximum"),
    "3": ("exclusiveMinimum", "exclusiveMaximum", "required"),
}
_RULES = {
    name: {*draft.VALIDATORS, *_UNLISTED_RULES.get(name, ())} - {"format"}  # no draft checks `format` here
    for name, draft in _DRAFTS.items()
}
_ALL_RULES: set[str] = set().union(*_RULES.values())
_SKIP_BESIDE_REF = ("7", "6", "4", "3")
_MISSPELLING_SIMILARITY = 0.85  # high, since a schema may have keywords of its own

_DRAFT_URL = r"""(?ix)
    (https?://)? (www\.)? json-schema\.org/
    (draft[-/]?0? (?P<draft> \d | \d{4}-\d\d ) /)?
    schema (\.json)? [/\#]*
"""
_HOLD_NAMED_SCHEMAS = {
    *("properties", "patternProperties", "dependencies", "dependentSchemas", "definitions", "$defs")
}
_HOLD_SCHEMAS = {
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "extends", "type", "disallow"),
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
}


def settle(root: _Schema) -> type[Validator]:
    """Return the validator class for a schema, and respell each `$schema` in it as jsonschema knows it.

    Raise CheckError for an unknown draft, and for a rule that would not be applied.
    """
    root_draft = _settle_draft(root, _DEFAULT_DRAFT)
    pending = [(root, root_draft)]
    seen_ids = set()
    while pending:
        schema, outer_draft = pending.pop()
        if id(schema) in seen_ids:
            continue
        seen_ids.add(id(schema))
        draft = _settle_draft(schema, outer_draft)
        for keyword in schema:
            _require_applied(keyword, schema, draft)
        pending += [(inner, draft) for inner in _inner_schemas(schema, root) if isinstance(inner, dict)]
    validator: type[Validator] = _DRAFTS[root_draft]
    return validator


def _settle_draft(schema: _Schema, outer_draft: str) -> str:
    if "$schema" not in schema:
        return outer_draft
    url = schema["$schema"]
    found = re.fullmatch(_DRAFT_URL, url.strip()) if isinstance(url, str) else None
    draft = found and (found["draft"] or _DEFAULT_DRAFT)  # an address with no draft means the newest
    if not draft or draft not in _DRAFTS:
        raise CheckError(
            f"the $schema {short_repr(url)} is not a known draft. Remove it, or write one of"
            f" the drafts {', '.join(_DRAFTS)}, as in {_url_of('7')}"
        )
    schema["$schema"] = _url_of(draft)
    return draft


def _url_of(draft: str) -> str:
    return str(_DRAFTS[draft].META_SCHEMA["$schema"])


def _require_applied(keyword: str, schema: _Schema, draft: str) -> None:
    if keyword in _RULES[draft]:
        if keyword != "$ref" and "$ref" in schema and draft in _SKIP_BESIDE_REF:
            raise CheckError(f"draft {draft} would skip `{keyword}` beside a $ref. Put both in an allOf")
    elif keyword in _ALL_RULES:
        other = next(name for name in _DRAFTS if keyword in _RULES[name])
        raise CheckError(
            f"draft {draft} would skip `{keyword}`. Rewrite that rule, or set $schema to {_url_of(other)}"
        )
    elif not keyword.startswith("x-"):
        meant = closest_name(keyword, _ALL_RULES, _MISSPELLING_SIMILARITY)
        if meant:
            raise CheckError(
                f"the keyword {short_repr(keyword)} would be skipped. Did you mean {meant!r}?"
                " If it is your own, start its name with x-"
            )


def _inner_schemas(schema: _Schema, root: _Schema) -> Iterator[Json]:
    """Yield what stands where a schema may: not the names of properties, nor the data in `const`."""
    for keyword, value in schema.items():
        if keyword in _HOLD_NAMED_SCHEMAS and isinstance(value, dict):
            yield from value.values()
        elif keyword in _HOLD_SCHEMAS:
            yield from value if isinstance(value, list) else [value]
        elif keyword == "$ref" and isinstance(value, str) and value.startswith("#/"):
            steps = unquote(value).split("/")[1:]  # it may lead anywhere, as to #/components/schemas/Hit
            yield from select(root, tuple(step.replace("~1", "/").replace("~0", "~") for step in steps))
