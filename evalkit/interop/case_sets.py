"""Reads another tool's test set as its file would be read in place, and adds its cases to a cases.yaml."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from evalkit import yaml_reader
from evalkit.errors import EvalkitError, InvalidValue
from evalkit.files import display_path, error_at
from evalkit.interop import documents
from evalkit.model import Case, Json, Suite
from evalkit.project.append_cases import append_cases
from evalkit.project.case_fields import yaml_as_json
from evalkit.project.cases import LocatedCase, to_cases, with_ids, yaml_file
from evalkit.project.formats import csv_cases, json_cases, strict_json, topics
from evalkit.project.formats.case_records import Records
from evalkit.project.formats.reading import Reading
from evalkit.project.starter import remove_unused_example
from evalkit.text import short_repr


@dataclass(slots=True)
class ImportedCases:
    """What became of the cases of some test sets."""

    suite: Suite
    path: Path  # of the file that new cases go into
    added: list[Case] = field(default_factory=list)
    unchanged: int = 0  # cases that the suite had already
    unread: list[str] = field(default_factory=list)  # the files' names whose values no case holds
    refused: list[str] = field(default_factory=list)  # each names its file and the cause

    @property
    def ok(self) -> bool:
        """Whether every case was imported."""
        return not self.refused


class _ImportReading(Reading):
    """A reading in which a record that is refused costs only itself."""

    def __init__(self, suite: Suite) -> None:
        super().__init__(suite)
        self.refused: list[str] = []

    def refuse(self, path: Path, line: int, problem: object) -> None:
        self.refused.append(str(error_at(path, line, problem)))


def add_test_sets(paths: Sequence[Path], suite: Suite) -> ImportedCases:
    """Add the files' cases that the suite lacks. A case that it has is never changed."""
    result = ImportedCases(suite, yaml_file(suite.goldens))
    located = [case for path in paths for case in _read_file(path, result)]
    existing = {case.id: case for case in suite.cases}
    for case, (_, path, line) in zip(with_ids(located), located, strict=True):
        problem = _problem(case, existing.get(case.id), suite)
        if problem:
            result.refused.append(str(error_at(path, line, problem)))
        elif case.id in existing:
            result.unchanged += 1
        else:
            result.added.append(case)
    if result.added:
        remove_unused_example(suite)
        append_cases(result.path, {case.id: _fields(case) for case in result.added})
    return result


def _read_file(path: Path, result: ImportedCases) -> list[LocatedCase]:
    reading = _ImportReading(result.suite)
    try:
        cases = list(to_cases(_read_records(path, reading), path, reading))
        problem = reading.missing_column()
        if problem or not (cases or reading.refused):
            raise InvalidValue(problem or "it has no case")
    except EvalkitError as error:
        result.refused.append(str(error))
        return []
    except InvalidValue as problem:
        result.refused.append(f"{display_path(path)}: {problem}")
        return []
    result.refused += reading.refused
    result.unread += [name for name in reading.unread if name not in result.unread]
    return cases


def _read_records(path: Path, reading: Reading) -> Records:
    text = documents.read_text(path)
    suffix = documents.plain_name(path).suffix.lower()
    if topics.is_markup(text):
        return topics.read_markup(text, path, reading)
    if suffix in (".jsonl", ".ndjson"):
        return json_cases.to_records(strict_json.parse_json_lines(text, path), path, reading)
    if suffix in (".yaml", ".yml"):
        items = json_cases.items_of(yaml_reader.load(text, display_path(path), by_hand=True), path)
        return json_cases.to_records(
            ((getattr(item, "line", 1), _typed(item)) for item in items), path, reading
        )
    if suffix == ".json":
        return json_cases.parse_document(text, path, reading)
    return csv_cases.parse_records(text, path, reading)


def _typed(item: Json) -> Json:
    """Give promptfoo's tests the types that it reads. Any other case keeps its text as it was typed."""
    return yaml_as_json(item) if isinstance(item, dict) and "vars" in item else item


def _problem(case: Case, existing: Case | None, suite: Suite) -> str | None:
    if case.input is None and not suite.outputs:
        return "this case has no input. Name its column, as in --column input=text"
    if not isinstance(case.input, str | dict | list | None):
        return f"the input {short_repr(case.input)} would become text. Put quotes around it"
    if existing is None:
        return None
    # The suite's case may have gained labels, tags or a weight since.
    kept = _fields(existing)
    if (case.relevant or {}).items() <= (existing.relevant or {}).items():
        kept["relevant"] = case.relevant
    for name, value in _fields(case).items():
        if kept.get(name) != value:
            return (
                f"the suite's case {short_repr(case.id)} has another `{name}`. Remove it to import this one"
            )
    return None


def _fields(case: Case) -> dict[str, Json]:
    """Return a case as a file holds it, but for its id."""
    fields: dict[str, Json] = {
        "input": case.input,
        "relevant": case.relevant,
        "limit": dict(case.limit) or None,
        "asserts": list(case.asserts) or None,
        "expected": case.expected,
        "rubric": case.rubric,
        "tags": list(case.tags) or None,
        "weight": None if case.weight == 1 else case.weight,
    }
    return {name: value for name, value in fields.items() if value is not None}
