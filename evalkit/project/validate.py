"""Checks settings against the shipped JSON Schema.

Importing jsonschema would take longer than a small suite's whole check, so this knows the few keywords that
the schema uses. A test holds the two to the same answers.
"""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from evalkit.text import did_you_mean, short_repr

Keys = tuple[str, ...]

_TYPES = {
    "string": ((str,), "text in quotes"),
    "integer": ((int,), "a whole number"),
    "number": ((int, float), "a number"),
    "boolean": ((bool,), "true or false"),
    "array": ((list,), "a list"),
    "object": ((dict,), "a table"),
}


def problems(value: Any, schema: dict[str, Any], keys: Keys = ()) -> Iterator[tuple[Keys, str]]:
    """Each fault, with the keys that lead to it."""
    if wanted := _wanted(value, schema):
        example = f", such as {json.dumps(schema['examples'][0])}" if "examples" in schema else ""
        yield (
            keys,
            f"{dotted(keys)} must be {wanted}{example}, not {short_repr(value).replace('a mapping', 'a table')}",
        )
    elif isinstance(value, list):
        for item in value:
            for _, problem in problems(item, schema.get("items", {}), keys):
                yield keys, f"each item of {problem}"
    elif isinstance(value, dict):
        known, others = schema.get("properties", {}), schema.get("additionalProperties", {})
        for name, item in value.items():
            if _wanted(name, schema.get("propertyNames", {})):
                yield (*keys, name), f"{short_repr(name)} cannot be a name in {dotted(keys)}"
            elif name in known or others is not False:
                yield from problems(item, known.get(name, others), (*keys, name))
            else:
                place = f" in {dotted(keys)}" if keys else ""
                yield (
                    (*keys, name),
                    f"unknown setting {short_repr(name)}{place}. {_advice(name, item, keys, known)}",
                )
        for name in schema.get("required", ()):
            if name not in value:
                yield keys, f"{dotted(keys)} needs a {name}"
        choices = [choice["required"][0] for choice in schema.get("oneOf", ())]
        if choices and len(given := [name for name in choices if name in value]) != 1:
            has = " and ".join(given) or "none"
            yield keys, f"{dotted(keys)} needs exactly one of {', '.join(choices)}, but has {has}"


def dotted(keys: Keys) -> str:
    return (
        ".".join(key if re.fullmatch(r"[\w-]+", key) else short_repr(key) for key in keys) or "the settings"
    )


def _advice(name: str, value: object, keys: Keys, known: dict[str, Any]) -> str:
    if not keys and not isinstance(value, dict):
        return "Settings stand in the table of a suite, such as [suites.search]."
    if not keys and name == "tool":
        return "In evalkit.toml, tables have no tool.evalkit prefix."
    if keys and isinstance(value, dict) and keys[-2:-1] in (("functions",), ("engines",)):
        return f"Put quotes around a name with dots: {json.dumps(f'{keys[-1]}.{name}')}."
    return did_you_mean(name, known)


def _wanted(value: Any, schema: dict[str, Any]) -> str | None:
    """What the value should have been, if it is not."""
    kinds = schema.get("type", [])
    allowed = [_TYPES[kind] for kind in ([kinds] if isinstance(kinds, str) else kinds)]
    if allowed and not any(type(value) in types for types, _ in allowed):
        return " or ".join(words for _, words in allowed)
    if "enum" in schema and value not in schema["enum"]:
        return "one of " + ", ".join(map(json.dumps, schema["enum"]))
    if isinstance(value, str | list) and len(value) < schema.get("minLength", schema.get("minItems", 0)):
        return "filled in"
    if isinstance(value, str) and ("\0" in value or not re.search(schema.get("pattern", ""), value)):
        return "well formed"
    if type(value) in (int, float):
        if isinstance(value, float) and not math.isfinite(value):
            return "a finite number"
        if value < schema.get("minimum", -math.inf):
            return f"at least {schema['minimum']}"
        if value <= schema.get("exclusiveMinimum", -math.inf):
            return f"more than {schema['exclusiveMinimum']}"
        if value > schema.get("maximum", math.inf):
            return f"at most {schema['maximum']}"
    if not isinstance(value, str | int | float | list | dict):
        return "text in quotes"  # TOML's dates and times
    return None
