"""The `json-schema` assert. Imported only where a golden uses it."""

from functools import lru_cache

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

from evalkit.grade.asserts.check_process import CheckError
from evalkit.grade.asserts.json_text import parse
from evalkit.model import Json


@lru_cache(maxsize=256)
def validator(schema_text: str) -> Validator:
    try:
        schema = parse(schema_text)
        if not isinstance(schema, dict) or not isinstance(schema.get("$schema", ""), str):
            raise CheckError("a schema is a JSON object, whose $schema is text")
        draft = validator_for(schema, default=Draft202012Validator)
        draft.check_schema(schema)
    except ValueError as error:
        raise CheckError(f"the schema is not JSON: {error}") from None
    except SchemaError as error:
        raise CheckError(f"not a valid schema: {error.message}") from None
    return draft(schema, registry=Registry())  # an empty registry fetches nothing


def validate(schema_text: str, document: Json) -> tuple[bool, str]:
    try:
        error = best_match(validator(schema_text).iter_errors(document))
    except Unresolvable as unresolved:
        raise CheckError(f"$ref {unresolved.ref} is not in the schema, and nothing is fetched") from None
    if error is None:
        return True, "the output fits the schema"
    message = error.message if len(error.message) <= 200 else f"{error.message[:99]}…{error.message[-100:]}"
    return False, f"{error.json_path}: {message}"
