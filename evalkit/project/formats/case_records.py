"""What the readers of case files share. A record is one case as its file has it, not yet checked."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias

from evalkit.files import error_at
from evalkit.project.case_fields import LIMIT_PREFIXES
from evalkit.text import closest_name, short_repr

Records: TypeAlias = Iterator[tuple[int, dict[str, Any]]]  # each with its line

FIELDS = ("id", "input", "relevant", "limit", "asserts", "expected", "rubric")
# What other tools call these fields.
FIELD_BY_SYNONYM = {
    **dict.fromkeys(("_id", "qid", "query_id", "case_id"), "id"),
    **dict.fromkeys(("query", "question", "prompt"), "input"),
    **dict.fromkeys(("labels", "qrels", "relevance", "judgments"), "relevant"),
    **dict.fromkeys(("answer", "expected_answer", "expected_output", "ground_truth", "ideal"), "expected"),
    **dict.fromkeys(("assertions", "checks"), "asserts"),
}
_MISSPELLING_SIMILARITY = 0.8  # higher than usual, since a close name may be a field of the user's own


@lru_cache(maxsize=256)
def field_name_problem(name: str) -> str | None:
    """Return what is wrong with a field's name in a JSON or CSV file, if it seems meant for evalkit.

    Such files may have fields of their own, but one that was meant for evalkit must not be skipped.
    """
    if name in FIELDS:
        return None
    if name.startswith(LIMIT_PREFIXES):
        return f"{short_repr(name)} belongs inside `limit`"
    field, dot, _ = name.lower().partition(".")
    if dot and field in FIELDS:
        return f"{short_repr(name)} would not be read. Give `{field}` whole, or start this name with #."
    meant = FIELD_BY_SYNONYM.get(name.lower().replace(" ", "_"))
    if not meant:
        meant = closest_name(name.strip(), FIELDS, _MISSPELLING_SIMILARITY)
    if not meant:
        return None
    return (
        f"unknown field {short_repr(name)}. Did you mean {meant!r}? If it is your own, start its name with #."
    )


def as_list(document: object, path: Path) -> list[Any]:
    """Return a file's list of cases, or refuse a file that holds something else."""
    if not isinstance(document, list):
        raise error_at(
            path, 1, f"expected a list of cases, each like `- input: ...`, not {short_repr(document)}"
        )
    return document


def as_record(item: object, path: Path, line: int) -> dict[str, Any]:
    """Return one item of that list as a record. Text alone is the input."""
    if isinstance(item, str):
        return {"input": item}
    if not isinstance(item, dict):
        raise error_at(path, line, f"a case must be a mapping with an `input`, not {short_repr(item)}")
    return item
