"""Tells which of a test set's names stand for a case's fields: by `columns`, or else by the known names."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple, TypeAlias

from evalkit.errors import InvalidValue
from evalkit.project.formats.case_records import (
    ACTUAL_OUTPUT_NAMES,
    FIELDS,
    KNOWN_NAMES,
    likely_field,
    snake_case,
)
from evalkit.text import short_repr

Columns: TypeAlias = Mapping[str, Sequence[str]]  # the setting: a field, or `skip` → the file's names

# These may be something else too, so they count only where no other name could be the answer.
LOOSE_ANSWERS = ("answer", "target", "reference")
EXPECTATION = re.compile(r"__expected_?[0-9]*")  # promptfoo's

_OTHER_TOOLS_ANSWERS = (*KNOWN_NAMES["expected"], *LOOSE_ANSWERS)
_GRADING_FIELDS = ("expected", "relevant", "asserts", "rubric", "limit")
_PROMPTFOO_NOTES = re.compile(r"__(description|metric|metadata.*)")
_PROMPTFOO_OWN = ("id", "asserts")  # beside `__expected`, any other column is a variable
# What other tools act on and evalkit would not, with what to do about it.
_UNCHECKED = {
    **dict.fromkeys(("expected_tools", "reference_tool_calls"), "Write `tool-called:NAME` asserts for it"),
    **dict.fromkeys(("reference_topics", "rubrics"), "Write a `rubric` for it"),
    "choices": "To pass it to the target, list it under `input` in `columns`, with the question",
}
# With nothing to grade by, these are signs of judgements or of a log.
_OF_OTHER_TABLES = {
    **dict.fromkeys(("docid", "doc_id"), "Name the column of its grades as `grade` in `columns`"),
    "count": "Draw from a log with `evalkit import`, or name it as `weight` in `columns`",
}


class Plan(NamedTuple):
    """What becomes of each of a record's names. One that is in none of these is read as evalkit's own."""

    fields: dict[str, str]  # name → field, or "" where it is used otherwise or not at all
    arguments: list[str]  # these make up the input together
    expectations: list[str]  # each holds one of promptfoo's asserts
    unchecked: dict[str, str]  # name → advice; a value under one of these is refused
    known_answer: str | None  # the name of the answer, where the table of known names gave it


def plan(names: Sequence[str], columns: Columns, needs_input: bool) -> Plan:
    """Return how to read a record, or a table, that has these names. Only a target `needs_input`."""
    spelled = {name: snake_case(name) for name in names if name and not name.startswith("#")}
    fields, arguments = _by_columns(spelled, columns)
    free = {name: spelling for name, spelling in spelled.items() if name not in fields}
    given = {*fields.values(), *free.values()}
    if arguments or any(spelling.startswith("input.") for spelling in free.values()):
        given.add("input")

    expectations = [name for name, spelling in free.items() if EXPECTATION.fullmatch(spelling)]
    if expectations:
        return _promptfoo_plan(Plan(fields, arguments, expectations, {}, None), free, given)

    has_others_answer = "expected" not in given and not given.isdisjoint(_OTHER_TOOLS_ANSWERS)
    if not needs_input and "id" in given and not has_others_answer:
        # The file is whole as it stands, so these are notes of the user's.
        free = {
            name: spelling for name, spelling in free.items() if spelling not in ("user_input", "query_text")
        }
    known = _by_known_names(free, given, chosen={*fields.values(), *(["input"] if arguments else [])})
    fields |= known
    known_answer = next((name for name in known if known[name] == "expected"), None)
    unchecked = {}
    if fields:  # a file with evalkit's names alone may have these for its own purposes
        is_graded = not {*given, *fields.values()}.isdisjoint(_GRADING_FIELDS)
        advice = _UNCHECKED if is_graded else _UNCHECKED | _OF_OTHER_TABLES
        unchecked = {name: advice[free[name]] for name in free if free[name] in advice}
    return Plan(fields | dict.fromkeys(unchecked, ""), arguments, [], unchecked, known_answer)


def known_count(titles: Iterable[str], columns: Columns) -> int:
    """Count the titles that are known, and so tell a header. It is 0 unless they give an input."""
    spellings = set(map(snake_case, titles))
    expectations = {name for name in spellings if EXPECTATION.fullmatch(name)}
    inputs = {*KNOWN_NAMES["input"], *map(snake_case, columns.get("input", ()))}
    if expectations and len(spellings) > 1:
        return len(spellings)
    if spellings.isdisjoint(inputs):
        return 0
    others = map(snake_case, chain(*columns.values(), *KNOWN_NAMES.values(), LOOSE_ANSWERS, FIELDS))
    return len(spellings.intersection(others))


def _by_columns(spelled: Mapping[str, str], columns: Columns) -> tuple[dict[str, str], list[str]]:
    """Return the field of each name that `columns` has, and the names that are the input's arguments."""
    fields = {}
    arguments = []
    for field, wanted in columns.items():
        present = [name for each in wanted for name in spelled if spelled[name] == snake_case(each)]
        if field in ("document", "grade"):  # these are for judgements
            continue
        is_arguments = field == "input" and len(wanted) > 1
        if is_arguments:
            arguments = present
        for name in present:
            fields[name] = "" if is_arguments or field == "skip" else field
    for name, field in [*fields.items(), *((name, "input") for name in arguments)]:
        if any(spelling == field and other not in fields for other, spelling in spelled.items()):
            raise InvalidValue(
                f"`columns` takes `{field}` from {short_repr(name)}, but the file has `{field}` too."
                " List it under `skip` there"
            )
    return fields, arguments


def _by_known_names(free: Mapping[str, str], given: set[str], chosen: set[str]) -> dict[str, str]:
    """Return the field of each known name. The record has the `given` fields, some `chosen` by `columns`."""
    fields: dict[str, str] = {}
    for field, spellings in KNOWN_NAMES.items():
        candidates = [name for name in free if free[name] in spellings]
        if field in chosen:
            fields |= dict.fromkeys(candidates, "")
        elif field == "relevant" and "input" not in (*chosen, *fields.values()):
            continue  # without Ragas's name for the input, this is not its file
        elif field not in given and candidates:
            fields[_only(candidates, field)] = field

    answers = [name for name in free if free[name] in LOOSE_ANSWERS]
    if "expected" in (*chosen, *fields.values()):
        fields |= dict.fromkeys(answers, "")  # Ragas has the program's `answer` beside `ground_truth`
    elif answers and "expected" not in given:
        fields |= _loose_answer(answers, free)
    if "user_input" in free.values() and "input" in fields.values():
        fields |= {name: "" for name in free if free[name] == "response"}  # as Ragas calls the output
    return fields


def _loose_answer(answers: list[str], free: Mapping[str, str]) -> dict[str, str]:
    if free[answers[0]] != "answer" and any(name in _GRADING_FIELDS for name in free.values()):
        return {}  # a file that was written for evalkit
    rivals = [
        name
        for name, spelling in free.items()
        if likely_field(name) == "expected" and spelling not in (*ACTUAL_OUTPUT_NAMES, *_UNCHECKED)
    ]
    name = _only(rivals, "expected")
    if free[name] == "answer" and "contexts" in free.values():
        raise InvalidValue(
            "beside `contexts`, Ragas has the program's own output under `answer`."
            ' If it is the right answer, set columns = {expected = "answer"}; if not, {skip = ["answer"]}'
        )
    return {name: "expected"}


def _only(candidates: list[str], field: str) -> str:
    if len(candidates) > 1:
        first, second = map(short_repr, candidates[:2])
        raise InvalidValue(
            f"both {first} and {second} could be the `{field}`."
            f' Say which, as in columns = {{{field} = "{candidates[0]}"}}'
        )
    return candidates[0]


def _promptfoo_plan(start: Plan, free: Mapping[str, str], given: set[str]) -> Plan:
    """Add promptfoo's columns to a plan. Unless the input is given, its variables are the input."""
    fields, arguments, expectations, unchecked, _ = start
    variables = []
    for name, spelling in free.items():
        if not spelling.startswith("__"):
            if spelling not in _PROMPTFOO_OWN:
                variables.append(name)
            continue
        fields[name] = ""
        if name not in expectations and not _PROMPTFOO_NOTES.fullmatch(spelling):
            unchecked[name] = "evalkit has nothing like this option of promptfoo's. Take it out"
    if "input" not in given and len(variables) == 1:
        fields[variables[0]] = "input"
    elif "input" not in given:
        arguments = variables
        fields |= dict.fromkeys(variables, "")
    elif "input" not in free.values():  # `columns` has chosen among the variables
        fields |= {name: "" for name in variables if not free[name].startswith("input.")}
    return Plan(fields, arguments, expectations, unchecked, None)
