"""Checks settings against the shipped JSON Schema.

Importing jsonschema would take longer than a small suite's whole check, so this knows the few keywords that
the schema uses. A test makes sure that the two give the same answers.
"""

import json
import math
import re
from collections.abc import Iterator
from typing import Any, TypeAlias

from evalkit.text import did_you_mean, short_repr

Keys: TypeAlias = tuple[str, ...]  # the keys that lead to a setting
Problem: TypeAlias = tuple[Keys, str]  # where it is, and the message
Schema: TypeAlias = dict[str, Any]

# JSON Schema's name of a type → the Python types, and the words for it in an error.
_TYPES = {
    "string": ((str,), "text in quotes"),
    "integer": ((int,), "a whole number"),
    "number": ((int, float), "a number"),
    "boolean": ((bool,), "true or false"),
    "array": ((list,), "a list"),
    "object": ((dict,), "a table"),
}


def find_problems(value: Any, schema: Schema, keys: Keys = (), hide_value: bool = False) -> Iterator[Problem]:
    """Yield each way in which a value does not fit its schema.

    At and below a schema with `x-hide-value`, no message shows a value: it may be a pasted API key.
    """
    hide_value = hide_value or "x-hide-value" in schema
    requirement = _unmet_requirement(value, schema)
    if requirement:
        ending = "." if hide_value else _example_and_value(value, schema)
        yield keys, f"{dotted_name(keys)} must be {requirement}{ending}"
    elif isinstance(value, list):
        for item in value:
            for _, message in find_problems(item, schema.get("items", {}), keys, hide_value):
                yield keys, f"each item of {message}"
    elif isinstance(value, dict):
        yield from _entry_problems(value, schema, keys, hide_value)
        yield from _missing_keys(value, schema, keys)


def with_integers(value: Any, schema: Schema) -> Any:
    """Return a valid value with 1.0 as 1 wherever the schema wants an integer, as JSON Schema takes it."""
    if isinstance(value, dict):
        known, others = schema.get("properties", {}), schema.get("additionalProperties") or {}
        return {name: with_integers(item, known.get(name, others)) for name, item in value.items()}
    wants_integer = any(choice.get("type") == "integer" for choice in (schema, *schema.get("anyOf", ())))
    return int(value) if wants_integer and _is_whole_float(value) else value


def _is_whole_float(value: object) -> bool:
    return isinstance(value, float) and value.is_integer()


def dotted_name(keys: Keys) -> str:
    """Return a setting's name as TOML spells it, such as `suites.search.gate`."""
    parts = []
    for key in keys:
        is_bare = re.fullmatch(r"[\w-]+", key)
        parts.append(key if is_bare else short_repr(key))
    return ".".join(parts) or "the settings"


def _example_and_value(value: Any, schema: Schema) -> str:
    """Return the end of an error, such as `, such as 120, not true`."""
    example = ""
    if "examples" in schema:
        example = f", such as {json.dumps(schema['examples'][0])}"
    if isinstance(value, dict):
        return f"{example}, not a table"
    if value == []:
        return f"{example}, not an empty list"
    return f"{example}, not {short_repr(value)}"


def _entry_problems(table: dict[str, Any], schema: Schema, keys: Keys, hide_value: bool) -> Iterator[Problem]:
    known = schema.get("properties", {})
    schema_of_others = schema.get("additionalProperties", {})  # False where no other name is allowed
    for name, value in table.items():
        entry_keys = (*keys, name)
        if _unmet_requirement(name, schema.get("propertyNames", {})):
            yield entry_keys, f"{short_repr(name)} cannot be a name in {dotted_name(keys)}"
        elif name in known:
            yield from find_problems(value, known[name], entry_keys, hide_value)
        elif schema_of_others is not False:
            yield from find_problems(value, schema_of_others, entry_keys, hide_value)
        else:
            place = f" in {dotted_name(keys)}" if keys else ""
            advice = _unknown_setting_advice(name, value, keys) or did_you_mean(name, known)
            yield entry_keys, f"unknown setting {short_repr(name)}{place}. {advice}"


def _missing_keys(table: dict[str, Any], schema: Schema, keys: Keys) -> Iterator[Problem]:
    """Check `required`, and `oneOf`, in which each choice requires one key."""
    for name in schema.get("required", ()):
        if name not in table:
            yield keys, f"{dotted_name(keys)} needs a {name}"
    if "oneOf" in schema:
        choices = [choice["required"][0] for choice in schema["oneOf"]]
        chosen = [name for name in choices if name in table]
        if len(chosen) != 1:
            present = " and ".join(chosen) or "none"
            yield keys, f"{dotted_name(keys)} needs exactly one of {', '.join(choices)}, but has {present}"


def _unknown_setting_advice(name: str, value: object, table_keys: Keys) -> str | None:
    """Return advice for the usual mistakes that are not misspellings."""
    is_table = isinstance(value, dict)
    if not table_keys and not is_table:
        return "Settings belong in the table of a suite, such as [suites.search]."
    if not table_keys and name == "tool":
        return "In evalkit.toml, tables have no tool.evalkit prefix."
    parent = table_keys[-2] if len(table_keys) > 1 else None
    is_parameter = parent == "tune" and isinstance(value, dict | list)
    if is_parameter or (is_table and parent in ("functions", "engines")):
        whole_name = ".".join([str(table_keys[-1]), name, *_further_parts(value, is_parameter)])
        return f"Put quotes around a name with dots: {json.dumps(whole_name)}."
    return None


def _further_parts(value: object, may_end_in_list: bool) -> Iterator[str]:
    """Yield the rest of a dotted name that TOML has read as tables inside tables."""
    while isinstance(value, dict) and value:
        part, value = next(iter(value.items()))
        if not (isinstance(value, dict) or (may_end_in_list and isinstance(value, list))):
            return
        yield part


def _unmet_requirement(value: Any, schema: Schema) -> str | None:
    """Return what the value must be, in words, if it is not that. Values inside it are not looked at."""
    wanted_type = _unmet_type(value, schema)
    if wanted_type:
        return wanted_type
    if "enum" in schema and value not in schema["enum"]:
        return "one of " + ", ".join(map(json.dumps, schema["enum"]))
    if "anyOf" in schema and all(_unmet_requirement(value, choice) for choice in schema["anyOf"]):
        return str(schema["x-expected"])
    if isinstance(value, str):
        return _unmet_by_text(value, schema)
    if type(value) in (int, float):
        return _unmet_by_number(value, schema)
    if isinstance(value, list) and len(value) < schema.get("minItems", 0):
        return "a list with at least one item"
    if not isinstance(value, bool | list | dict):
        return "text in quotes"  # TOML's dates and times
    return None


def _unmet_type(value: Any, schema: Schema) -> str | None:
    type_names = schema.get("type", [])
    if isinstance(type_names, str):
        type_names = [type_names]
    descriptions = []
    for type_name in type_names:
        python_types, description = _TYPES[type_name]
        if type(value) in python_types or (type_name == "integer" and _is_whole_float(value)):
            return None
        descriptions.append(description)
    return " or ".join(descriptions) or None


def _unmet_by_text(text: str, schema: Schema) -> str | None:
    if len(text) < schema.get("minLength", 0):
        return "text with at least one character"
    if "\0" in text:
        return "text without a NUL character"
    if "pattern" in schema and not re.search(schema["pattern"], text):
        return str(schema["x-expected"])
    return None


def _unmet_by_number(number: float, schema: Schema) -> str | None:
    if isinstance(number, float) and not math.isfinite(number):
        return "a finite number"
    minimum = schema.get("minimum", -math.inf)
    maximum = schema.get("maximum", math.inf)
    if "minimum" in schema and "maximum" in schema and not minimum <= number <= maximum:
        return f"from {minimum} to {maximum}"
    if number < minimum:
        return f"at least {minimum}"
    if number <= schema.get("exclusiveMinimum", -math.inf):
        return f"more than {schema['exclusiveMinimum']}"
    if number > maximum:
        return f"at most {maximum}"
    return None
