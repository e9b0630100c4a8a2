"""The second step of an import: writes the cassettes, and adds the cases that the suite lacks."""

import json
from collections.abc import Sequence
from pathlib import Path

from evalkit import files
from evalkit.cassette import store, writer
from evalkit.cassette.calls import Call, Cassette
from evalkit.errors import InvalidValue
from evalkit.interop.import_result import CassetteState, ImportedCase, ImportResult
from evalkit.interop.read_cases import SourceCase
from evalkit.interop.to_cassette import to_cassette
from evalkit.model import Case, Json, Suite
from evalkit.project.append_cases import append_cases
from evalkit.text import short_repr

_MAX_CALLS_LISTED = 5  # of a file in which no call can be replayed


def store_cases(
    cases: list[SourceCase], keys: Sequence[str], force: bool, result: ImportResult
) -> list[Call]:
    """Write each case's cassette, and then the new cases. Return the calls that the cassettes hold.

    What became of each case is added to `result`. A cassette that differs is replaced only with `force`.
    """
    case_writer = _CaseWriter(result, keys, force)
    for case in cases:
        try:
            case_writer.write(case)
        except InvalidValue as problem:
            result.refuse(f"{case.file_name}: {problem}.")
    _add_to_case_file(case_writer.new_cases, result.suite)
    return case_writer.calls


class _CaseWriter:
    """Writes the cassettes of one import, and collects the cases that the suite lacks."""

    def __init__(self, result: ImportResult, keys: Sequence[str], force: bool) -> None:
        self.calls: list[Call] = []
        self.new_cases: list[dict[str, Json]] = []
        self._result = result
        self._suite = result.suite
        self._keys = keys
        self._force = force
        self._existing_cases = {case.id: case for case in result.suite.cases}
        self._imported_from: dict[str, str] = {}  # case id → file name

    def write(self, case: SourceCase) -> None:
        """Write one case's cassette, and add the case to the result."""
        case_id = case.fields["id"]
        conversion = to_cassette(case.source, self._suite, self._keys)
        cassette = conversion.cassette
        fields = {**conversion.redactor.value(case.fields), "id": case_id}
        self._require_no_conflict(fields)
        if conversion.left_out and not cassette.calls:
            message = f"{case.file_name}: it has no call that can be replayed:"
            self._result.refuse(message, details=conversion.left_out[:_MAX_CALLS_LISTED])
            return

        path = store.own_cassette_path(self._suite, case_id)
        state = _write_cassette(path, cassette, self._force)
        self._imported_from[case_id] = case.file_name
        self.calls += cassette.calls

        notes = conversion.notes
        case_file = None
        existing = self._existing_cases.get(case_id)
        if existing:
            case_file = existing.source
            if _has_other_labels_or_limits(existing, fields):
                notes += ("the suite's case has other labels or limits, and keeps them",)
        elif "input" in fields:
            case_file = _case_file_for(fields, self._suite)
            self.new_cases.append(fields)

        imported = ImportedCase(
            case=case_id,
            path=path,
            state=state,
            calls=len(cassette.calls),
            case_file=case_file,
            stand_ins=tuple(cassette.secrets),
            left_out=conversion.left_out,
            notes=notes,
        )
        self._result.cases.append(imported)

    def _require_no_conflict(self, fields: dict[str, Json]) -> None:
        """Raise if an earlier file was for the same case, or if the suite's case has another input."""
        case_id = fields["id"]
        if case_id in self._imported_from:
            earlier_file = self._imported_from[case_id]
            raise InvalidValue(
                f"{earlier_file} is also for the case {short_repr(case_id)}. Import it with --case ID"
            )
        existing = self._existing_cases.get(case_id)
        if existing and fields.get("input", existing.input) != existing.input:
            raise InvalidValue(
                f"the suite's case {short_repr(case_id)} has another input. Rename or remove that case"
            )


def _has_other_labels_or_limits(existing: Case, fields: dict[str, Json]) -> bool:
    if "relevant" in fields and fields["relevant"] != existing.relevant:
        return True
    return "limit" in fields and fields["limit"] != existing.limit


def _write_cassette(path: Path, cassette: Cassette, force: bool) -> CassetteState:
    text = writer.dump(cassette)
    exists = path.exists()
    if exists:
        stored = path.read_bytes().replace(b"\r\n", b"\n")
        if stored == text.encode("utf-8", "backslashreplace"):
            return "unchanged"
        if not force:
            raise InvalidValue(
                f"{files.display_path(path)} exists, and differs. Replace it with --force, or use --case ID"
            )
    try:
        files.write_text(path, text)
    except UnicodeEncodeError:
        raise InvalidValue(
            f"this locale cannot name a file {short_repr(path.name)}. Set PYTHONUTF8=1"
        ) from None
    return "replaced" if exists else "written"


def _case_file_for(fields: dict[str, Json], suite: Suite) -> Path:
    if isinstance(fields["input"], str):
        return suite.goldens / "cases.yaml"
    return suite.goldens / "cases.jsonl"


def _add_to_case_file(new_cases: list[dict[str, Json]], suite: Suite) -> None:
    if not new_cases:
        return
    path = _case_file_for(new_cases[0], suite)  # one import adds a query or a golden's cases, never both
    if path.suffix == ".yaml":
        append_cases(path, {fields["id"]: {"input": fields["input"]} for fields in new_cases})
        return
    text = path.read_bytes().decode() if path.exists() else ""
    if text and not text.endswith("\n"):
        text += "\n"
    lines = [json.dumps(fields, ensure_ascii=False) + "\n" for fields in new_cases]
    files.write_text(path.resolve(), text + "".join(lines))
