"""What the readers of case files share. A record is one case as its file has it, not yet checked."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias

from evalkit.files import error_at
from evalkit.project.case_fields import LIMIT_PREFIXES
from evalkit.text import closest_name, short_repr

Records: TypeAlias = Iterator[tuple[int, dict[str, Any]]]  # each with its line

FIELDS = ("id", "input", "relevant", "limit", "asserts", "expected", "rubric")
# Names near these, such as `height`, are most likely the user's own, so none is taken for a misspelling.
SLICING_FIELDS = {"tags": "tags", "tag": "tags", "weight": "weight"}  # by their names in lower case
# What other tools call these fields. JSON and CSV files are read by these names too.
KNOWN_NAMES = {
    "id": ("_id", "qid", "query_id", "case_id"),
    "input": ("question", "query", "query_text", "prompt", "user_input"),
    "expected": ("expected_output", "expected_answer", "ground_truth", "ground_truths", "ideal"),
    "relevant": ("reference_context_ids",),
}
# Names that are refused beside evalkit's own, since they are hardly a field of the user's.
FIELD_BY_SYNONYM = {
    **dict.fromkeys(KNOWN_NAMES["id"], "id"),
    **dict.fromkeys(("query", "question", "prompt"), "input"),
    **dict.fromkeys(("labels", "qrels", "relevance", "judgments"), "relevant"),
    **dict.fromkeys(("answer", "expected_answer", "expected_output", "ground_truth", "ideal"), "expected"),
    **dict.fromkeys(("assertions", "checks"), "asserts"),
}
# Names under which test sets keep answers and labels, but which a user may also have for something else.
# Inspect has `target`, Ragas `reference`, MLflow `expectations`, LangSmith `outputs`, promptfoo `__expected`.
_TRUE = r"(expected|gold|golden|ground_?truth|gt|reference|correct|ideal|true|target)"
_RESULTS = r"(doc|document|passage|context|ctx|chunk|url|id|result)s?(_ids?)?"
_LIKELY_NAMES = {
    "relevant": rf"(relevant|positive|{_TRUE})_(retrieved_)?{_RESULTS}|positives",
    "asserts": r"__expected\d*|assert|assertions",
    "rubric": r"criteria|criterion|guidelines|grading_\w+",
    "expected": (
        rf"{_TRUE}s?|{_TRUE}_(output|response|completion|text|label|value|fact|sql|score)s?|expected_\w+"
        r"|(\w+_)?(answer|solution)s?|answer_(key|text)|expectations?|outputs?|completion|response|label"
        r"|(answer|expected)_?\d+"
    ),
}
ACTUAL_OUTPUT_NAMES = ("output", "response")  # beside something to grade by, these are what is graded
_MISSPELLING_SIMILARITY = 0.8  # higher than usual, since a close name may be a field of the user's own
_IF_YOUR_OWN = "If it is your own, start its name with #."
_OR_COLUMNS = "To leave the file as it is, name it in the setting `columns`, as a field or under `skip`."
NO_VALUES: tuple[object, ...] = (None, "", [], {})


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
    meant = FIELD_BY_SYNONYM.get(snake_case(name))
    if not meant:
        meant = closest_name(name.strip(), FIELDS, _MISSPELLING_SIMILARITY)
    if not meant:
        return None
    return f"unknown field {short_repr(name)}. Did you mean {meant!r}? {_IF_YOUR_OWN} {_OR_COLUMNS}"


@lru_cache(maxsize=256)
def likely_field(name: str) -> str | None:
    """Return evalkit's name for what other tools keep under this name, if it is a well-known one."""
    # `outputs.answer` is a column of a flattened record.
    name = snake_case(name).partition(".")[0]
    if name in FIELDS:
        return name
    for field, pattern in _LIKELY_NAMES.items():
        if re.fullmatch(pattern, name):
            return field
    return FIELD_BY_SYNONYM.get(name)


def unread_answer_problem(
    values: Mapping[str, Any], record: Mapping[str, Any], is_data_file: bool = False
) -> str | None:
    """Return what is wrong if one of a case's values seems to be an answer or a label that is not read.

    Where its `record` has the field that is meant, another name for that field is the user's own.
    """
    for name, value in values.items():
        if name in FIELDS or value in NO_VALUES:
            continue
        if name.lower() in ACTUAL_OUTPUT_NAMES and any(map(record.get, _LIKELY_NAMES)):
            continue
        meant = likely_field(name)
        if meant in _LIKELY_NAMES and record.get(meant) in NO_VALUES:
            problem = (
                f"{short_repr(name)} would not be read. If the case is to be graded by it, rename it"
                f" to `{meant}`. {_IF_YOUR_OWN}"
            )
            return f"{problem} {_OR_COLUMNS}" if is_data_file else problem
    return None


@lru_cache(maxsize=256)
def snake_case(name: str) -> str:
    """Return a name in one spelling: `expectedOutput` and `Expected Output` are `expected_output`."""
    return re.sub(r"[\s-]+|(?<=[a-z])(?=[A-Z])", "_", name.strip()).lower()


def with_slicing_fields(record: dict[str, Any]) -> dict[str, Any]:
    """Give a record's `Tags`, `tag` or `Weight` its usual name too, and return the record."""
    for name in list(record):
        if name.lower() in SLICING_FIELDS:
            record.setdefault(SLICING_FIELDS[name.lower()], record[name])
    return record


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
