"""Reads a baseline file and checks it. Damage is an error that names its line."""

import json
import re
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TypeAlias, get_args

from evalkit import files
from evalkit.compare.baseline_calls import is_tool_row, is_usage_row
from evalkit.compare.baseline_text import (
    READABLE_SCHEMAS,
    SCHEMA,
    SCHEMA_FAMILY,
    WIKIEVAL_SCHEMA,
    is_number,
    read_one_suite,
)
from evalkit.errors import EvalkitError
from evalkit.model import Json, Status, Suite
from evalkit.text import as_json, suite_command

_Test: TypeAlias = Callable[[Json], bool]

_STATUSES = get_args(Status)
_CONFLICT_MARKERS = ("<<<<<<<", "=======", ">>>>>>>")
_BEFORE_ENTRY = "\n    "  # what precedes a case's id in the file of one suite


class BaselineFile:
    """A baseline file that has been parsed, and whose format is known."""

    def __init__(self, path: Path, suite: Suite) -> None:
        self._path = path
        self._suite = suite
        document = read_one_suite(path)
        self._was_read_in_pieces = document is not None
        self.as_stored: Json = document or self._parse()

        schema = None
        if isinstance(self.as_stored, dict):
            schema = self.as_stored.get("schema")
        self.is_wikieval = schema == WIKIEVAL_SCHEMA
        self.document: Json = self.as_stored  # in evalkit's format
        if self.is_wikieval:
            self.document = self._convert_wikieval()
        elif schema not in READABLE_SCHEMAS:
            raise self._schema_error(schema)

    @property
    def is_of_one_suite(self) -> bool:
        """Whether the file has one suite's `cases`, and not a table of `suites`."""
        return not isinstance(self.document.get("suites"), dict)

    def entries(self) -> dict[str, Json]:
        """Return the suite's entries by case id, after checking each."""
        entries = self.document.get("cases")
        if not self.is_of_one_suite:
            entries = self.document["suites"].get(self._suite.name, {})
        if not isinstance(entries, dict):
            raise self._damaged('it has no "cases"')
        for case_id, entry in entries.items():
            self._check_entry(case_id, entry)
        if self.is_of_one_suite and not self._was_read_in_pieces:  # that reader has counted the cases
            self._refuse_repeated_case(len(entries))
        return entries

    @cached_property
    def _text(self) -> str:
        return files.read_text(self._path)

    def _parse(self) -> Json:
        try:
            return json.loads(self._text)
        except json.JSONDecodeError as error:
            if self._text.startswith(_CONFLICT_MARKERS, error.pos):
                raise self._damaged("it has a merge conflict", error.pos) from None
            raise self._damaged(f"not valid JSON: {error.msg}", error.pos) from None
        except (RecursionError, ValueError) as error:
            raise self._damaged(f"not readable JSON: {error}") from None

    def _convert_wikieval(self) -> Json:
        from evalkit.compare.baseline_wikieval import from_wikieval

        try:
            return from_wikieval(self.as_stored)
        except (EvalkitError, ValueError) as error:
            raise self._damaged(str(error).rstrip(".")) from None

    def _check_entry(self, case_id: str, entry: Json) -> None:
        if not isinstance(entry, dict) or not entry:
            raise self._damaged(f"the entry of {case_id} holds no result", self._position_of(case_id))
        for field, value in entry.items():
            if not _is_valid_field(field, value):
                position = self._text.find(as_json(field), self._position_of(case_id))
                raise self._damaged(f"the entry of {case_id} has a bad {field!r}", position)

    def _refuse_repeated_case(self, case_count: int) -> None:
        """Raise if a merge brought in one case twice. A JSON parser would quietly take the last."""
        quoted_ids = re.findall(r'\n    (".*"): \{\n', self._text)
        if len(quoted_ids) <= case_count:
            return
        quoted_id, times = Counter(quoted_ids).most_common(1)[0]
        if times > 1:
            position = self._text.rfind(f"{_BEFORE_ENTRY}{quoted_id}: {{") + 1
            raise self._damaged(f"{quoted_id} is in it twice", position)

    def _position_of(self, case_id: str) -> int:
        """Return a position on the first line of a case's entry, or 0 if it cannot be found."""
        key = f"{as_json(case_id)}:"
        position = self._text.find(_BEFORE_ENTRY + key)
        if position < 0:
            position = self._text.find(key)
        return position + 1

    def _schema_error(self, schema: Json) -> EvalkitError:
        if not str(schema).startswith(SCHEMA_FAMILY):
            return self._damaged(f'its "schema" is not {SCHEMA}')
        return EvalkitError(
            f"{files.display_path(self._path)}: its format, {schema}, is newer than this evalkit.\n"
            "Run: pip install --upgrade evalkit-replay"
        )

    def _damaged(self, problem: str, position: int = 0) -> EvalkitError:
        """Return the error for a problem at a position in the text."""
        is_suites_own = self._path.resolve() == self._suite.baseline.resolve()
        if not is_suites_own and "-baseline/" not in self._text:  # the names of both schemas contain this
            return EvalkitError(
                f"{files.display_path(self._path)}: this is not a baseline. Name another file."
            )
        line = self._text.count("\n", 0, max(position, 0)) + 1
        return files.error_at(
            self._path,
            line,
            f"the baseline is damaged: {problem}.\n"
            "Fix it, or restore it from git. To start again, delete it and run: "
            + suite_command("accept", self._suite),
        )


def _is_valid_field(field: str, value: Json) -> bool:
    """Say whether an entry may have this field with this value. Any known field may be null."""
    return field in _FIELD_TESTS and (value is None or _FIELD_TESTS[field](value))


def _is_valid_repeat(entry: Json) -> bool:
    if not isinstance(entry, dict) or not entry or "repeats" in entry:
        return False
    return all(_is_valid_field(field, value) for field, value in entry.items())


def _is_text(value: Json) -> bool:
    return isinstance(value, str)


def _list_of(is_item: _Test) -> _Test:
    return lambda value: isinstance(value, list) and all(map(is_item, value))


def _mapping_of(is_item: _Test) -> _Test:
    return lambda value: isinstance(value, dict) and all(map(is_item, value.values()))


_FIELD_TESTS: dict[str, _Test] = {
    "status": _STATUSES.__contains__,
    "score": is_number,
    "decided_by": _is_text,
    "model": _is_text,
    "asserts": _mapping_of(lambda held: isinstance(held, bool)),
    "metrics": _mapping_of(lambda value: value is None or is_number(value)),
    "calls": _mapping_of(is_number),
    "tools": _list_of(is_tool_row),
    "usage": _list_of(is_usage_row),
    "plays": _is_text,
    "sources": _mapping_of(_is_text),
    "types": _mapping_of(_is_text),
    "ignored": lambda value: isinstance(value, dict),
    "redaction": _is_text,
    "process": _is_text,
    "output": lambda _: True,
    "view": lambda _: True,
    "repeats": _list_of(_is_valid_repeat),
}
