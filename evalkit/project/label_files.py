"""The labels that `evalkit label` stores beside the cases: people's in one file, and a model's in another.

Each is JSON Lines: a line that names the format, and then one label a line, sorted by case and key.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, TypeAlias

from evalkit.errors import InvalidValue
from evalkit.files import error_at, locked, read_input, write_text
from evalkit.model import Case, Json, Labeller, Suite
from evalkit.project.case_fields import read_grade
from evalkit.project.grade_scale import USUAL_TOP, Scale
from evalkit.text import as_json, short_repr

SCHEMA = "evalkit-labels/1"
_FILE_NAMES: dict[Labeller, str] = {"person": "people.jsonl", "model": "model.jsonl"}
_CONFLICT_MARKERS = ("<<<<<<<", "|||||||", "=======", ">>>>>>>")
# Without this, git stops at two labels that two branches added next to each other.
_GIT_ATTRIBUTES = "".join(f"{name} merge=union\n" for name in _FILE_NAMES.values())

ResultId: TypeAlias = tuple[str, str]  # a case's id, and a result's key


class StoredLabel(NamedTuple):
    """One line of a file."""

    grade: float  # a model's is from 0 to 3, whatever the suite's scale
    model: str = ""
    reason: str = ""
    line: int = 0


def labels_path(suite: Suite, labeller: Labeller) -> Path:
    """Return the path of a file, which may not exist. A suite's variants share it."""
    return suite.goldens / "labels" / _FILE_NAMES[labeller]


def with_stored_labels(cases: tuple[Case, ...], suite: Suite) -> tuple[Case, ...]:
    """Return the cases with the stored labels. A case's own comes first, then a person's, then a model's."""
    by_model, by_people = load(suite, "model"), load(suite, "person")
    if not (by_model or by_people):
        return cases
    scale = Scale.of(cases)
    stored: dict[str, dict[str, tuple[float, Labeller]]] = defaultdict(dict)
    for (case_id, key), label in by_model.items():
        stored[case_id][key] = scale.from_usual(label.grade), "model"
    for (case_id, key), label in by_people.items():
        stored[case_id][key] = label.grade, "person"
    return tuple(_with_added(case, stored[case.id]) if case.id in stored else case for case in cases)


def _with_added(case: Case, stored: Mapping[str, tuple[float, Labeller]]) -> Case:
    relevant = dict(case.relevant or {})
    added = {}
    for key in sorted(stored.keys() - relevant.keys()):
        relevant[key], added[key] = stored[key]
    return case._replace(relevant=relevant, added_labels=added)


def load(suite: Suite, labeller: Labeller) -> dict[ResultId, StoredLabel]:
    """Return a file's labels. A merge may have left its lines in any order, and some of them twice."""
    path = labels_path(suite, labeller)
    labels: dict[ResultId, StoredLabel] = {}
    for result, label in _read(path, labeller) if path.exists() else ():
        first = labels.setdefault(result, label)
        if first.grade != label.grade and labeller == "person":
            case_id, key = map(short_repr, result)
            problem = (
                f"{key} has grade {label.grade} here, and {first.grade} in line {first.line},"
                f" for the case {case_id}. Keep one."
            )
            raise error_at(path, label.line, problem)
        if label.grade < first.grade:  # two branches asked the model, and nobody can say which is right
            labels[result] = label
    return labels


def update(suite: Suite, labeller: Labeller, changes: Mapping[ResultId, StoredLabel | None]) -> None:
    """Set these labels, remove those given as None, and leave the others as they are."""
    from evalkit.cassette.secrets.leaks import LeakScanner

    path = labels_path(suite, labeller)
    new_lines = "".join(_line(result, label) for result, label in changes.items() if label)
    LeakScanner(suite).checked([new_lines], path)
    with locked(path):
        labels = {**load(suite, labeller), **changes}
        lines = [_line(result, label) for result, label in sorted(labels.items()) if label]
        write_text(path, [as_json({"schema": SCHEMA}) + "\n", *lines])
    attributes = path.with_name(".gitattributes")
    if not attributes.exists():
        write_text(attributes, _GIT_ATTRIBUTES)


def _line(result: ResultId, label: StoredLabel) -> str:
    fields = {"case": result[0], "key": result[1], "grade": label.grade}
    if label.model:
        fields |= {"model": label.model, "reason": label.reason}
    return as_json(fields) + "\n"


def _read(path: Path, labeller: Labeller) -> Iterator[tuple[ResultId, StoredLabel]]:
    has_schema = False
    for line, text in enumerate(read_input(path).split("\n"), 1):
        if not text.strip():
            continue
        try:
            fields = _parse(text)
            if "schema" in fields or not has_schema:
                _require_schema(fields)
                has_schema = True
            else:
                yield _to_label(fields, labeller, line)
        except InvalidValue as problem:
            raise error_at(path, line, problem) from None


def _parse(text: str) -> dict[str, Json]:
    if text.startswith(_CONFLICT_MARKERS):
        raise InvalidValue("git has left a conflict here. Delete its markers, and keep both sides' lines.")
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise InvalidValue("this line is not one JSON object. Mend it, or restore the file from git.")
    return fields


def _require_schema(fields: dict[str, Json]) -> None:
    if "schema" not in fields:
        raise InvalidValue(f"a file of labels starts with the line {as_json({'schema': SCHEMA})}. Add it.")
    if fields["schema"] != SCHEMA:
        found = short_repr(fields["schema"])
        raise InvalidValue(f"its format is {found}, and this evalkit reads {SCHEMA}. Upgrade evalkit.")


def _to_label(fields: dict[str, Json], labeller: Labeller, line: int) -> tuple[ResultId, StoredLabel]:
    texts = fields.get("case"), fields.get("key"), fields.get("model", ""), fields.get("reason", "")
    if not all(isinstance(text, str) for text in texts):
        raise InvalidValue('write a label as {"case": "ID", "key": "KEY", "grade": 2}, with the quotes')
    case_id, key, model, reason = map(str, texts)
    grade = read_grade(fields.get("grade"))
    if labeller == "model" and not 0 <= grade <= USUAL_TOP:
        raise InvalidValue(f"a model's grade is from 0 to {USUAL_TOP}, not {grade}. Delete this line.")
    return (case_id, key), StoredLabel(grade, model, reason, line)
