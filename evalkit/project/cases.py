"""Reads a folder of case files and Markdown goldens into cases, and adds cases to it."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from evalkit import files
from evalkit.errors import EvalkitError, InvalidValue
from evalkit.files import display_path, error_at
from evalkit.model import Case, Suite
from evalkit.project import case_ids
from evalkit.project.case_fields import is_weight, to_case
from evalkit.project.formats import yaml_cases
from evalkit.project.formats.case_records import Records, unread_answer_problem
from evalkit.project.formats.markdown import Page, iter_pages, walk_folders
from evalkit.project.formats.reading import Reading
from evalkit.text import short_repr

_YAML_SUFFIXES = (".yaml", ".yml")
_JSON_SUFFIXES = (".jsonl", ".json")
_SUFFIXES = (*_YAML_SUFFIXES, *_JSON_SUFFIXES, ".csv", ".tsv")
CASE_FILES = tuple(f"cases{suffix}" for suffix in _SUFFIXES)  # in the order in which they are read
_CASE_FILE_LOOKALIKE = re.compile(r"(?![._~])(.*[-_. ])?cases(?![a-z])", re.IGNORECASE)
_MISNAMED_CHECKS = ("assert", "asserts", "assertions", "expected", "rubric")  # in any letter case

LocatedCase: TypeAlias = tuple[Case, Path, int]  # with its file and line


def load_cases(folder: Path, reading: Reading | None = None) -> tuple[Case, ...]:
    """Return every case in `folder`, or none if it does not exist."""
    reading = reading or Reading()
    located_cases = list(_read_folder(folder, reading))
    problem = reading.missing_column()
    if problem:
        raise EvalkitError(f"{display_path(folder)}: in spite of the setting `columns`, {problem}")
    return with_ids(located_cases)


def with_ids(located_cases: list[LocatedCase]) -> tuple[Case, ...]:
    """Return the cases, with an id for each that has none."""
    taken_ids = _written_ids(located_cases)
    times_seen: dict[str, int] = {}
    cases = []
    for case, _, _ in located_cases:
        if not case.id:
            case_id = case_ids.default_id(case.input, taken_ids)
            times_seen[case_id] = times_seen.get(case_id, 0) + 1
            if times_seen[case_id] > 1:  # the same input again, with other asserts or labels
                case_id = f"{case_id}-{times_seen[case_id]}"
            case = case._replace(id=case_ids.unused_id(case_id, taken_ids))
            taken_ids.add(case.id)
        cases.append(case)
    return tuple(cases)


def refuse_unread_files(folder: Path, named_paths: Collection[Path | None]) -> None:
    """Refuse a file that looks like cases but would be skipped. `named_paths` are those in the settings."""
    for parent, names in walk_folders(folder):
        for name in names:
            if not (name.lower().endswith(_SUFFIXES) and _CASE_FILE_LOOKALIKE.match(name)):
                continue
            path = parent / name
            is_read = parent == folder and name.lower() in CASE_FILES
            if not is_read and not _is_left_out_on_purpose(path, folder, named_paths):
                raise EvalkitError(
                    f"{display_path(path)}: its cases would not be read."
                    f" Move them into cases{path.suffix} in {display_path(folder)}."
                    " To leave it out, start its name with _."
                )


def add_cases(suite: Suite, queries: Sequence[str]) -> tuple[Suite, list[str]]:
    """Append a case for each query that has none. Return the updated suite, and the queries' ids."""
    from evalkit.project.append_cases import append_cases
    from evalkit.project.starter import remove_unused_example

    for query in queries:
        has_surrogate = any("\ud800" <= char <= "\udfff" for char in query)
        if has_surrogate or not query.strip():
            raise EvalkitError(f"a query must be UTF-8 text that is not empty, not {short_repr(query)}")
    with files.locked(suite.goldens):
        remove_unused_example(suite)
        cases = load_cases(suite.goldens, Reading(suite))
        query_ids, new_inputs = _assign_ids(queries, cases)
        if new_inputs:
            append_cases(
                yaml_file(suite.goldens), {name: {"input": query} for name, query in new_inputs.items()}
            )
            cases = load_cases(suite.goldens, Reading(suite))
    # The suite's own cases have the labels of its qrels file too, which `load_cases` does not read.
    labels = {case.id: case.relevant for case in suite.cases}
    cases = tuple(case._replace(relevant=labels.get(case.id) or case.relevant) for case in cases)
    return suite._replace(cases=cases), query_ids


def _assign_ids(queries: Sequence[str], cases: Sequence[Case]) -> tuple[list[str], dict[str, str]]:
    """Return the id of each distinct query, and by id the queries that have no case yet."""
    taken_ids = set()
    id_by_input: dict[str, str] = {}
    for case in cases:
        taken_ids.add(case.id)
        if isinstance(case.input, str):
            id_by_input.setdefault(case.input, case.id)
    query_ids = []
    new_inputs = {}
    for query in dict.fromkeys(queries):
        case_id = id_by_input.get(query)
        if case_id is None:
            # This id is written down, so it needs no hash to stay the same.
            case_id = case_ids.unused_id(case_ids.slug(query), taken_ids)
            taken_ids.add(case_id)
            new_inputs[case_id] = query
        query_ids.append(case_id)
    return query_ids, new_inputs


def _written_ids(located_cases: list[LocatedCase]) -> set[str]:
    """Return the ids that the files give, and refuse one that is given twice."""
    places: dict[str, tuple[Path, int]] = {}
    for case, path, line in located_cases:
        if case.id in places:
            first_path, first_line = places[case.id]
            first = f"{display_path(first_path)}:{first_line}"
            raise error_at(path, line, f"the id {short_repr(case.id)} is also used at {first}. Change one.")
        if case.id:
            places[case.id] = path, line
    return set(places)


def _is_left_out_on_purpose(path: Path, folder: Path, named_paths: Collection[Path | None]) -> bool:
    """Say whether the file, or a subfolder that holds it, is hidden or has a use in the settings."""
    for part in (path, *path.parents):
        if folder in part.parents and (part in named_paths or part.name.startswith((".", "_"))):
            return True
    return False


def to_cases(records: Records, path: Path, reading: Reading) -> Iterator[LocatedCase]:
    """Yield the case of each of a file's records."""
    for line, record in records:
        try:
            case = to_case(record, path, reading.measures)
            if case.input is None and not case.id:
                raise InvalidValue("this case has neither an `input` nor an `id`")
        except InvalidValue as problem:
            reading.refuse(path, line, problem)
        else:
            yield case, path, line


def _read_folder(folder: Path, reading: Reading) -> Iterator[LocatedCase]:
    for path in _case_files(folder):
        yield from to_cases(_read_records(path, reading), path, reading)
    for page in iter_pages(folder):
        _drop_wiki_fields(page.frontmatter)
        try:
            case = to_case(
                page.frontmatter, page.path, reading.measures, default_id=page.path.name[: -len(".md")]
            )
        except InvalidValue as problem:
            raise error_at(page.path, page.frontmatter.line, problem) from None
        _refuse_unread_answer(page, case)
        yield case, page.path, page.frontmatter.line


def _refuse_unread_answer(page: Page, case: Case) -> None:
    """Refuse a page whose answer or asserts are under another name. Other keys are the wiki's own."""
    values: dict[str, Any] = page.frontmatter
    if case.asserts or case.expected or case.rubric or case.relevant or case.limit:
        values = {name: value for name, value in values.items() if name.lower() in _MISNAMED_CHECKS}
    problem = unread_answer_problem(values, page.frontmatter)
    if problem:
        raise error_at(page.path, page.frontmatter.line, problem)


def _case_files(folder: Path) -> list[Path]:
    """Return the folder's case files, in whatever letter case they are named."""
    candidates = sorted(folder.glob("[Cc][Aa][Ss][Ee][Ss].*"))
    paths = []
    for name in CASE_FILES:
        for path in candidates:
            if path.name.lower() == name:
                paths.append(path)
    return paths


def yaml_file(folder: Path) -> Path:
    """Return the file that new cases go into. It may not exist yet."""
    for path in _case_files(folder):
        if path.suffix.lower() in _YAML_SUFFIXES:
            return path
    return folder / "cases.yaml"


def _read_records(path: Path, reading: Reading) -> Records:
    suffix = path.suffix.lower()
    if suffix in _YAML_SUFFIXES:
        return yaml_cases.read_records(path)
    if suffix in _JSON_SUFFIXES:
        from evalkit.project.formats import json_cases

        return json_cases.read_records(path, reading)
    from evalkit.project.formats import csv_cases

    return csv_cases.read_records(path, reading)


def _drop_wiki_fields(frontmatter: dict[str, Any]) -> None:
    """Remove a `limit: 10`, `relevant: yes` or `weight: bold`, which a wiki may have for its own purposes."""
    if "weight" in frontmatter and not is_weight(frontmatter["weight"]):
        del frontmatter["weight"]
    for name in ("limit", "relevant"):
        if isinstance(frontmatter.get(name), str):
            del frontmatter[name]
