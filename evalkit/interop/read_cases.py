"""The first step of an import: tells each file's format, and reads the cases and calls in it."""

from pathlib import Path
from typing import Any, NamedTuple

from evalkit.cassette.file_format import FORMAT
from evalkit.errors import EvalkitError, InvalidValue
from evalkit.files import display_path
from evalkit.interop import har, other_recorders, replay_eval, vcrpy
from evalkit.interop.documents import parse, plain_name
from evalkit.interop.import_result import ImportResult
from evalkit.interop.source_calls import SourceCalls
from evalkit.model import Json, Suite
from evalkit.project.case_fields import to_case
from evalkit.text import did_you_mean, short_repr


class SourceCase(NamedTuple):
    """One case, as another tool's files hold it."""

    file_name: str  # for messages; several names where several files make up the case
    fields: dict[str, Json]  # as a case file would hold them: the id, and whatever else is known
    source: SourceCalls


def read_cases(
    paths: list[Path], case_id: str | None, case_input: str | None, result: ImportResult
) -> list[SourceCase]:
    """Return the cases in these files. A file that cannot be read is refused in `result`.

    With a `case_id`, all the files make up that one case.
    """
    cases = []
    # A case may make the same calls twice, so its files count as often as they are named.
    for path in paths if case_id is not None else dict.fromkeys(paths):
        try:
            cases += _read_file(path, case_id, case_input, result.suite)
        except EvalkitError as error:
            result.refuse(str(error))
        except InvalidValue as problem:
            result.refuse(f"{display_path(path)}: {str(problem).rstrip('.')}.")

    if case_id is None or len(paths) == 1:
        return cases
    if result.refused or not cases:  # part of a case would replay as if it were all of it
        return []
    return [_join(cases)]


def _join(parts: list[SourceCase]) -> SourceCase:
    """Return one case with the calls of all the parts, and the fields of the part that has the most."""
    dates = [part.source.recorded for part in parts if part.source.recorded]
    source = SourceCalls(recorded=min(dates, default=None))
    for part in parts:
        source.calls += part.source.calls
        source.left_out += part.source.left_out
        for note in part.source.notes:
            source.add_note(note)
    return SourceCase(
        file_name=", ".join(part.file_name for part in parts),
        fields=max((part.fields for part in parts), key=len),
        source=source,
    )


def _read_file(path: Path, case_id: str | None, case_input: str | None, suite: Suite) -> list[SourceCase]:
    document = parse(path)
    if replay_eval.is_golden(document):
        if case_input is not None:
            raise InvalidValue("a replay_eval golden has inputs of its own. Leave --input out")
        return _read_golden(document, path, case_id, suite)

    source = _read_recording(document, path, suite)
    if not source.calls and not source.left_out:
        raise InvalidValue("it has no call")
    if case_id is None:
        case_id = plain_name(path).stem
    fields = {"id": to_case({"id": case_id}, path, ()).id}  # checked as an id in a case file is
    if case_input is not None:
        fields["input"] = case_input
    return [SourceCase(display_path(path), fields, source)]


def read_recording(path: Path, suite: Suite) -> SourceCalls:
    """Return the calls of one vcrpy or cassetter cassette, or of a HAR file."""
    return _read_recording(parse(path), path, suite)


def _read_golden(document: Any, path: Path, case_id: str | None, suite: Suite) -> list[SourceCase]:
    """Return every case of a replay_eval golden, or only the one with `case_id`."""
    file_name = display_path(path)
    cases = {}
    for fields, source in replay_eval.read(document, path, suite):
        cases[fields["id"]] = SourceCase(file_name, fields, source)
    if not cases:
        raise InvalidValue("it has no case")
    if case_id is None:
        return list(cases.values())
    if case_id not in cases:
        raise InvalidValue(f"it has no case {short_repr(case_id)}. {did_you_mean(case_id, cases)}")
    return [cases[case_id]]


def _read_recording(document: Any, path: Path, suite: Suite) -> SourceCalls:
    """Return the calls of a file that holds HTTP calls and no cases."""
    recorder = other_recorders.name_of(document)
    if recorder:
        raise InvalidValue(
            f"it is a recording of {recorder}, which evalkit does not read."
            " Record the case with `evalkit record`, or import a HAR file of the same calls"
        )
    if har.is_har(document):
        return har.read(document, path)
    if vcrpy.is_cassette(document):
        return vcrpy.read(document, display_path(path))
    if isinstance(document, dict) and str(document.get("format")).startswith(FORMAT):
        raise InvalidValue(f"it is an evalkit cassette already. Copy it into {display_path(suite.cassettes)}")
    raise InvalidValue(
        "it is not a vcrpy or cassetter cassette, a HAR file, a replay_eval golden or a test set"
    )
