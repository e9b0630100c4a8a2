"""A digest of the numbers that a message's fields have on the wire.

A cassette stores fields by name, but a server knows them by number. Only the fields that a message has count,
so a new field in the .proto file is no change.
"""

import hashlib
from collections.abc import Iterator
from typing import Any

from evalkit.model import Json


def digest(descriptor: Any, fields: dict[str, Json]) -> str:
    """Return the digest for a message of this type, given as its JSON."""
    numbers = sorted(set(_numbers(descriptor, fields)))
    return hashlib.blake2b(" ".join(numbers).encode(), digest_size=3).hexdigest()


def _numbers(descriptor: Any, fields: dict[str, Json]) -> Iterator[str]:
    for name, value in fields.items():
        field = descriptor.fields_by_name.get(name)
        if field is None:  # unknown fields keep their numbers, and an extension's is not ours to know
            continue
        yield f"{descriptor.name}.{name}={field.number}:{field.type}"
        items = value if isinstance(value, list) else [value]
        if field.message_type and field.message_type.GetOptions().map_entry:
            field = field.message_type.fields_by_name["value"]
            items = list(value.values())
        if field.message_type:
            for item in items:
                yield from _numbers(field.message_type, item)
        elif field.enum_type:
            named = field.enum_type.values_by_name
            yield from (f"{item}={named[item].number}" for item in items if item in named)
