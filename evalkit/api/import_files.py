"""Brings other tools' recordings into a suite. Nothing that is there is replaced unless asked."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from evalkit import files, project
from evalkit.cassette import store, writer
from evalkit.cassette.calls import Call
from evalkit.errors import EvalkitError, InvalidValue
from evalkit.files import read_input
from evalkit.interop import har, replay_eval, tagged_yaml, vcrpy
from evalkit.interop.foreign import Tape
from evalkit.interop.scrub import Scrubbed, scrub
from evalkit.model import Json, Suite
from evalkit.project import settings
from evalkit.project.append_cases import append_cases
from evalkit.project.case_fields import to_case
from evalkit.project.formats import strict_json
from evalkit.text import did_you_mean, short_repr

_CONVERT = {".zip": "Unpack it", ".gz": "Unpack it", ".toml": "Convert it to cassetter's YAML"}


class Imported(NamedTuple):
    case: str
    path: Path  # of the cassette
    state: Literal["written", "replaced", "unchanged"]
    calls: int
    case_file: Path | None  # None where the suite has no such case yet
    stand_ins: tuple[str, ...]  # variables that get one at replay
    left_out: tuple[str, ...]  # calls that the file does not hold whole
    notes: tuple[str, ...]


@dataclass(slots=True)
class Import:
    suite: Suite
    cases: list[Imported] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)  # each names its file and the cause
    settings: list[str] = field(default_factory=list)  # lines of TOML that the suite still needs

    @property
    def ok(self) -> bool:
        return not self.refused


class _Found(NamedTuple):
    source: str
    record: dict[str, Json]  # the case: its id, and whatever else is known
    tape: Tape


def import_files(
    paths: Sequence[Path | str],
    suite: str | None = None,
    case: str | None = None,
    *,
    input: str | None = None,
    keys: Sequence[str] = (),
    force: bool = False,
    root: Path | str | None = None,
) -> Import:
    """Imports vcrpy and cassetter cassettes, HAR files and replay_eval goldens.

    A recording becomes the cassette of the case that its file's stem names, or all become that of `case`,
    which `input` adds to the suite. Of a golden, `case` picks one. `keys` are secret variables that the
    target reads. A file that cannot be imported is in `refused`, and the others go on.
    """
    if isinstance(paths, str | Path) or isinstance(keys, str):
        raise EvalkitError('paths and keys are lists, as in import_files(["one.har"], "search")')
    if input is not None and (not re.search(r"\S", input) or re.search("[\ud800-\udfff]", input)):
        raise EvalkitError("--input must be UTF-8 text that is not empty")
    if input is not None and len(paths) > 1 and case is None:
        raise EvalkitError("--input is for one case. Import one file, or give them one case with --case ID.")
    for name in keys:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise EvalkitError("--key takes the name of a variable, such as OPENAI_API_KEY, not its value")
    with files.locked(_suite(root, suite).goldens):
        done = Import(_suite(root, suite))
        found = _find([Path(path).absolute() for path in paths], case, input, done)
        calls = _store(found, keys, force, done)
    if golden := [call for call in calls if call.match == "order"]:
        in_pyproject = settings.find(done.suite.root).name == "pyproject.toml"
        name = done.suite.name if re.fullmatch(r"[\w-]+", done.suite.name, re.A) else f'"{done.suite.name}"'
        table = f"{'tool.evalkit.' * in_pyproject}suites.{name}"
        done.settings = replay_eval.settings(done.suite, golden, table, bool(keys))
    return done


def _suite(root: Path | str | None, name: str | None) -> Suite:
    suite, *others = project.load(root, [name] if name else [])
    if others:
        raise EvalkitError(f"say which suite to import into, as in --suite {suite.name}")
    if suite.outputs:
        raise EvalkitError(f"suite {suite.name} grades a file of outputs, so it has no use for cassettes")
    return suite


def _find(paths: list[Path], case: str | None, input: str | None, done: Import) -> list[_Found]:
    found: list[_Found] = []
    for path in dict.fromkeys(paths):
        try:
            found += list(_read(path, case, input, done.suite))
        except EvalkitError as error:
            done.refused.append(str(error))
        except InvalidValue as problem:
            done.refused.append(f"{files.display_path(path)}: {str(problem).rstrip('.')}.")
    if case is None or len(paths) == 1:
        return found
    if done.refused:  # part of a case would replay as if it were all of it
        return []
    whole = Tape(recorded=min(filter(None, (each.tape.recorded for each in found)), default=None))
    for each in found:
        whole.calls += each.tape.calls
        whole.gaps += each.tape.gaps
        whole.notes += [note for note in each.tape.notes if note not in whole.notes]
    record = max((each.record for each in found), key=len, default=None)
    return [_Found(", ".join(each.source for each in found), record, whole)] if record else []


def _read(path: Path, case: str | None, input: str | None, suite: Suite) -> Iterator[_Found]:
    source, document = files.display_path(path), _document(path)
    if replay_eval.is_golden(document):
        if input is not None:
            raise InvalidValue("a replay_eval golden has inputs of its own. Leave --input out")
        cases = {record["id"]: (record, tape) for record, tape in replay_eval.read(document, path, suite)}
        if not cases:
            raise InvalidValue("it has no case")
        if case is not None and case not in cases:
            raise InvalidValue(f"it has no case {short_repr(case)}. {did_you_mean(case, cases)}")
        yield from (_Found(source, *each) for name, each in cases.items() if case in (None, name))
        return
    if har.is_har(document):
        tape = har.read(document, path)
    elif vcrpy.is_cassette(document):
        tape = vcrpy.read(document, source)
    elif isinstance(document, dict) and str(document.get("format")).startswith(writer.FORMAT):
        raise InvalidValue(
            f"it is an evalkit cassette already. Copy it into {files.display_path(suite.cassettes)}"
        )
    else:
        raise InvalidValue("it is not a vcrpy or cassetter cassette, a HAR file or a replay_eval golden")
    if not (tape.calls or tape.gaps):
        raise InvalidValue("it has no call")
    record = {"id": to_case({"id": path.stem if case is None else case}, path, ()).id}
    yield _Found(source, record if input is None else {**record, "input": input}, tape)


def _document(path: Path) -> Any:
    if mend := _CONVERT.get(path.suffix.lower()):
        raise InvalidValue(f"a {path.suffix} file cannot be imported as it is. {mend} first")
    if path.is_dir():
        raise InvalidValue("it is a folder. Name the files in it")
    text = read_input(path)
    if not text.strip():
        raise InvalidValue("it is empty")
    if path.suffix.lower() in (".json", ".har") or re.match(r"\s*[{\[]", text):
        return strict_json.parse_json(text, path)
    return tagged_yaml.load(text, files.display_path(path))


def _store(found: list[_Found], keys: Sequence[str], force: bool, done: Import) -> list[Call]:
    """Writes the cassettes, then the cases that the suite lacks. Returns the calls."""
    suite, calls, sources = done.suite, list[Call](), dict[str, str]()
    cases, new = {case.id: case for case in suite.cases}, list[dict[str, Json]]()
    for each in found:
        name, scrubbed = each.record["id"], scrub(each.tape, suite, keys)
        record = {**scrubbed.redactor.value(each.record), "id": name}
        old, notes = cases.get(name), scrubbed.notes
        try:
            if name in sources:
                raise InvalidValue(
                    f"{sources[name]} is also for the case {short_repr(name)}. Import it with --case ID"
                )
            if old and record.get("input", old.input) != old.input:
                raise InvalidValue(
                    f"the suite's case {short_repr(name)} has another input. Rename or remove that case"
                )
            state = _write(store.cassette_path(suite, name), scrubbed, force)
        except InvalidValue as problem:
            done.refused.append(f"{each.source}: {problem}.")
            continue
        case_file = old.source if old else None
        if old and any(record[key] != getattr(old, key) for key in ("relevant", "limit") if key in record):
            notes += ("the suite's case has other labels or limits, and keeps them",)
        elif not old and "input" in record:
            new.append(record)
            case_file = _file_for(record, suite)
        sources[name], cassette = each.source, scrubbed.cassette
        calls += cassette.calls
        path, size, stand_ins = store.cassette_path(suite, name), len(cassette.calls), tuple(cassette.secrets)
        done.cases.append(Imported(name, path, state, size, case_file, stand_ins, scrubbed.left_out, notes))
    _add_cases(new, suite)
    return calls


def _write(path: Path, scrubbed: Scrubbed, force: bool) -> Literal["written", "replaced", "unchanged"]:
    if scrubbed.left_out and not scrubbed.cassette.calls:
        raise InvalidValue("it has no call that can be replayed:\n  " + "\n  ".join(scrubbed.left_out[:5]))
    text, exists = writer.dump(scrubbed.cassette), path.exists()
    if exists and path.read_bytes().replace(b"\r\n", b"\n") == text.encode("utf-8", "backslashreplace"):
        return "unchanged"
    if exists and not force:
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


def _file_for(record: dict[str, Json], suite: Suite) -> Path:
    return suite.goldens / ("cases.yaml" if isinstance(record["input"], str) else "cases.jsonl")


def _add_cases(records: list[dict[str, Json]], suite: Suite) -> None:
    if not records:
        return
    path = _file_for(records[0], suite)  # one import adds a query, or a golden's cases; never both
    if path.suffix == ".yaml":
        append_cases(path, {record["id"]: record["input"] for record in records})
        return
    old = path.read_bytes().decode() if path.exists() else ""
    lines = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    files.write_text(path.resolve(), old + "\n" * (old[-1:] not in "\n") + lines)
