"""Simplifies pydantic models. `model_dump` gives the form, and what it leaves out is put back or refused."""

import dataclasses
from typing import Any

from evalkit.runner.worker.output_forms import Named, Partial, is_data, type_name

_ADVICE = "Have the model dump it, or return the model's `model_dump()` to leave it out"


def is_model(value: object) -> bool:
    """Say whether a value is a model of pydantic 2."""
    return hasattr(type(value), "__pydantic_fields_set__") and hasattr(value, "model_dump")


def dump(model: Any) -> Any:
    """Return a model as data."""
    return _restore(model, model.model_dump())


def _restore(live: Any, dumped: Any) -> Any:
    """Return the dump of a part of a model, with what the dump lost of that part."""
    if live is dumped:
        return dumped
    if is_model(live):
        return Named(_restore_model(live, dumped), type_name(live))
    if isinstance(live, dict) and isinstance(dumped, dict) and live.keys() == dumped.keys():
        if type(live) is not dict:  # its order or its attributes may count
            return live
        return {key: _restore(live[key], item) for key, item in dumped.items()}
    if isinstance(live, list | tuple) and isinstance(dumped, list | tuple) and len(live) == len(dumped):
        if type(live) not in (list, tuple):
            return live
        return list(map(_restore, live, dumped))
    if dataclasses.is_dataclass(live) and isinstance(dumped, dict):
        fields = {field.name: getattr(live, field.name) for field in dataclasses.fields(live)}
        return Named(_restore_fields(live, fields, dumped), type_name(live))
    return dumped


def _restore_model(model: Any, dumped: Any) -> Any:
    if model.__pydantic_root_model__:
        return _restore(model.root, dumped)
    declared = type(model).model_fields
    fields = {name: value for name, value in vars(model).items() if name in declared}
    fields.update(model.model_extra or {})
    if not isinstance(dumped, dict):  # a serializer of its own made it text, say
        return dumped
    if not fields.keys() <= dumped.keys():
        # In a field that is declared as its base class, a model is dumped as that class.
        whole = model.model_dump()
        if isinstance(whole, dict) and whole.keys() > dumped.keys():
            dumped = whole
    for name, field in declared.items():
        if name in fields and name not in dumped and field.serialization_alias in dumped:
            fields[field.serialization_alias] = fields.pop(name)
    return _restore_fields(model, fields, dumped)


def _restore_fields(owner: object, fields: dict[str, Any], dumped: dict[str, Any]) -> Any:
    form = {name: _restore(fields.get(name, item), item) for name, item in dumped.items()}
    if fields.keys() <= form.keys():
        return form
    # What was excluded is not stored unasked, since it may have been excluded for being private.
    attributes = {name: value for name, value in fields.items() if name in form or is_data(value)}
    return Partial(form, attributes, type_name(owner), _ADVICE)
