"""A folder of case files and Markdown goldens, into cases."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from evalkit import files
from evalkit.errors import EvalkitError, InvalidValue
from evalkit.files import error_at
from evalkit.model import Case, Suite
from evalkit.project import case_ids
from evalkit.project.case_fields import to_case
from evalkit.project.formats import records
from evalkit.project.formats.markdown import iter_pages, walk
from evalkit.text import short_repr

_YAML = (".yaml", ".yml")
_SUFFIXES = (*_YAML, ".jsonl", ".json", ".csv", ".tsv")
CASE_FILES = tuple(f"cases{suffix}" for suffix in _SUFFIXES)
_CASE_LIKE = re.compile(r"(?![._~])(.*[-_. ])?cases(?![a-z])", re.IGNORECASE)


def load_cases(folder: Path, measures: Sequence[str] = ()) -> tuple[Case, ...]:
    """Every case in `folder`; none if it does not exist. Limits may name `measures`."""
    found = list(_read(folder, measures))
    places: dict[str, tuple[Path, int]] = {}
    for case, path, line in found:
        if case.id in places:
            first = f"{files.display_path(places[case.id][0])}:{places[case.id][1]}"
            raise error_at(path, line, f"the id {short_repr(case.id)} is also used at {first}. Change one.")
        if case.id:
            places[case.id] = path, line
    cases, twins = [], dict[str, int]()
    for case, path, line in found:
        if not case.id:
            name = case_ids.default_id(case.input, places)
            twins[name] = twins.get(name, 0) + 1  # the same input again, with other asserts or labels
            case = case._replace(
                id=case_ids.unused(name if twins[name] == 1 else f"{name}-{twins[name]}", places)
            )
            places[case.id] = path, line
        cases.append(case)
    return tuple(cases)


def refuse_unread(folder: Path, used: Collection[Path | None]) -> None:
    """A file that looks like cases must not be passed over. `used` are the paths that the settings name."""
    for base, names in walk(folder):
        for name in names:
            if not (name.lower().endswith(_SUFFIXES) and _CASE_LIKE.match(name)):
                continue
            path = base / name
            inside = [each for each in (path, *path.parents) if folder in each.parents]
            is_read = base == folder and name.lower() in CASE_FILES
            if not (is_read or any(each in used or each.name[0] in "._" for each in inside)):
                raise EvalkitError(
                    f"{files.display_path(path)}: its cases would not be read. Move them into"
                    f" cases{path.suffix} in {files.display_path(folder)}. To leave it out, start its name with _."
                )


def add_cases(suite: Suite, queries: Sequence[str]) -> tuple[Suite, list[str]]:
    """Appends a case for each query that has none. Returns the suite as it now is, and the queries' ids."""
    from evalkit.project.append_cases import append_cases

    for query in queries:
        if not query.strip() or any("\ud800" <= char <= "\udfff" for char in query):
            raise EvalkitError(f"a query must be UTF-8 text that is not empty, not {short_repr(query)}")
    with files.locked(suite.goldens):
        cases = load_cases(suite.goldens, suite.measures)
        taken = {case.id for case in cases}
        by_input = {case.input: case.id for case in reversed(cases) if isinstance(case.input, str)}
        new = {}
        for query in queries:
            if query not in by_input:
                # This id is written down, so it needs no hash to stay the same.
                name = by_input[query] = case_ids.unused(case_ids.slug(query), taken)
                taken.add(name)
                new[name] = query
        if new:
            existing = [path for path in _case_files(suite.goldens) if path.suffix.lower() in _YAML]
            append_cases(existing[0] if existing else suite.goldens / "cases.yaml", new)
            cases = load_cases(suite.goldens, suite.measures)
    labelled = {case.id: case.relevant for case in suite.cases}  # qrels were merged into these
    cases = tuple(case._replace(relevant=labelled.get(case.id) or case.relevant) for case in cases)
    return suite._replace(cases=cases), list(dict.fromkeys(by_input[query] for query in queries))


def _read(folder: Path, measures: Sequence[str]) -> Iterator[tuple[Case, Path, int]]:
    try:
        for path in _case_files(folder):
            for line, record in _records(path, measures):
                case = to_case(record, path, measures)
                if case.input is None and not case.id:
                    raise InvalidValue("this case has neither an `input` nor an `id`")
                yield case, path, line
        for page in iter_pages(folder):
            path, line = page.path, page.front.line
            yield to_case(_own_fields(page.front), path, measures, path.name[:-3]), path, line
    except InvalidValue as problem:
        raise error_at(path, line, problem) from None


def _case_files(folder: Path) -> list[Path]:
    found = sorted(folder.glob("[Cc][Aa][Ss][Ee][Ss].*"))
    return [path for name in CASE_FILES for path in found if path.name.lower() == name]


def _records(path: Path, measures: Sequence[str]) -> records.Records:
    if path.suffix.lower() in (".csv", ".tsv"):
        from evalkit.project.formats.csv_cases import from_csv

        return from_csv(path, measures)
    return records.from_yaml(path) if path.suffix.lower() in _YAML else records.from_json(path)


def _own_fields(front: dict[str, Any]) -> dict[str, Any]:
    """A wiki may have a `limit: 10` or `relevant: yes` of its own."""
    for name in ("limit", "relevant"):
        if isinstance(front.get(name), str):
            del front[name]
    return front
