"""The `json-schema` assert. Imported only where a case uses it."""

from functools import lru_cache

from jsonschema import SchemaError
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from referencing import Registry
from referencing.exceptions import Unresolvable

from evalkit.grade.asserts import json_text, schema_drafts
from evalkit.grade.asserts.check_process import CheckError
from evalkit.model import Json

_CACHED_SCHEMAS = 256
_MAX_MESSAGE_LENGTH = 200


@lru_cache(maxsize=_CACHED_SCHEMAS)
def validator(schema_text: str) -> Validator:
    """Return the validator for a schema. Raise CheckError where the text is not a valid schema."""
    try:
        schema = json_text.parse(schema_text)
        if not isinstance(schema, dict):
            raise CheckError("a schema must be a JSON object")
        draft = schema_drafts.settle(schema)
        draft.check_schema(schema)
    except ValueError as error:
        raise CheckError(f"the schema is not JSON: {error}") from None
    except SchemaError as error:
        raise CheckError(f"not a valid schema: {error.message}") from None
    return draft(schema, registry=Registry())  # an empty registry fetches nothing


def validate(schema_text: str, document: Json) -> tuple[bool, str]:
    """Say whether the document fits the schema. If it does not, also say where and why."""
    try:
        error = best_match(validator(schema_text).iter_errors(document))
    except Unresolvable as unresolved:
        raise CheckError(f"$ref {unresolved.ref} is not in the schema, and nothing is fetched") from None
    if error is None:
        return True, "the output fits the schema"
    return False, f"{error.json_path}: {_shorten_in_the_middle(error.message)}"


def _shorten_in_the_middle(message: str) -> str:
    """Keep both ends of a long message: it starts with the value, and ends with the rule that was broken."""
    if len(message) <= _MAX_MESSAGE_LENGTH:
        return message
    half = _MAX_MESSAGE_LENGTH // 2
    return f"{message[: half - 1]}…{message[-half:]}"
