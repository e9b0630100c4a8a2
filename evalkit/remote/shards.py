"""One machine's part of a run, and the file that carries it to `merge`.

The file holds runs, not verdicts: `merge` grades them all as `check` would, so the two cannot disagree.
"""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from evalkit import __version__, files
from evalkit.cassette.repeats import by_recording
from evalkit.cassette.store import cassette_path, import_file_of
from evalkit.errors import EvalkitError
from evalkit.model import CallSummary, Case, Finding, Gate, Json, ModelCall, Run, Suite
from evalkit.remote.project_files import digest, working_tree_digest

SCHEMA = "evalkit-shard/1"
MAX_SHARDS = 10_000
_FILE_START = b'{"schema": "evalkit-shard/'
_CHECKSUM_KEY = ', "checksum": '  # the file's last key; its value is the digest of the text before it
_HASH_BYTES = 8  # of a case's name, to choose its shard


class Shard(NamedTuple):
    """One of `total` parts of a run. `number` counts from 1."""

    number: int
    total: int

    @classmethod
    def parse(cls, text: str) -> "Shard":
        """Return the shard that text such as "2/4" names."""
        match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", str(text))
        if match:
            shard = cls(int(match[1]), int(match[2]))
            if 1 <= shard.number <= shard.total <= MAX_SHARDS:
                return shard
        raise EvalkitError(f"a shard is I/N with 1 ≤ I ≤ N ≤ {MAX_SHARDS:,}, such as 2/4, not {text!r}")

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"


def shard_of(suite: Suite, case: str, total: int) -> Shard:
    """Return the shard that runs a case. Only the names decide, so that a new case moves no other."""
    name = f"{suite.name}/{case}".encode("utf-8", "surrogatepass")
    name_hash = int.from_bytes(hashlib.sha256(name).digest()[:_HASH_BYTES])
    return Shard(name_hash % total + 1, total)


class ShardResult(NamedTuple):
    """What a shard was asked, what it ran on, and what its cases did."""

    shard: Shard
    suites: Sequence[str]
    cases: Sequence[str]
    gate: Gate | None
    basis: Mapping[str, str]  # see `common_basis`, with the shard's own "cassettes"
    runs: Mapping[str, Sequence[Run]]  # by suite
    tags: Sequence[str] = ()


def shared_digests(suites: Sequence[Suite]) -> dict[str, str]:
    """Return digests of what all shards must share, the likeliest cause of a difference first."""
    settings = []
    cases: list[str] = []
    for suite in suites:
        settings.append(_portable_json(suite, without=("cases", "isolation")))
        cases += map(_portable_json, suite.cases)
    return {
        "evalkit version": __version__,
        "settings": digest(settings),
        "cases": digest(cases),
        "baseline": digest(suite.baseline for suite in suites),
        "outputs file": digest(suite.outputs for suite in suites if suite.outputs),
        "code": working_tree_digest(suites[0].root),
    }


def _portable_json(record: Suite | Case, without: Sequence[str] = ()) -> str:
    """Return the record as JSON without its paths, which differ from one machine to the next."""
    fields = {}
    for name, value in record._asdict().items():
        if name not in without and not isinstance(value, Path):
            fields[name] = value
    return json.dumps(fields, default=repr)


def cassettes_digest(selection: Sequence[tuple[Suite, Sequence[Case]]]) -> str:
    """Return one digest of the cassettes of these cases."""
    paths = []
    for suite, cases in by_recording(selection):
        if not suite.outputs:
            paths += [cassette_path(suite, case.id) for case in cases]
    import_files = {import_file_of(path) for path in paths if path.is_file()}
    return digest(paths + sorted(filter(None, import_files)))


def write(path: Path, result: ShardResult) -> None:
    """Write a shard file: one JSON object, which ends with its checksum."""
    document = {"schema": SCHEMA, **result._asdict()}
    document["shard"] = str(result.shard)
    document["runs"] = {name: list(map(_run_to_json, runs)) for name, runs in result.runs.items()}
    body = json.dumps(document, check_circular=False).removesuffix("}")
    files.write_text(path, f"{body}{_CHECKSUM_KEY}{_ending(body)}\n")


def _ending(body: str) -> str:
    """Return the checksum of a file's text, and the brace that closes the file."""
    return f'"{digest([body])}"}}'


def _run_to_json(run: Run) -> dict[str, Json]:
    fields = run._asdict()
    fields["findings"] = [_finding_to_json(finding) for finding in run.findings]
    fields["calls"] = [call._asdict() for call in run.calls]
    return fields


def _finding_to_json(finding: Finding) -> dict[str, Json]:
    fields = finding._asdict()
    del fields["changes"]  # `merge` finds them again when it compares the run
    return fields


def is_replaceable(path: Path) -> bool:
    """Say whether the file is an earlier shard's, or empty."""
    with path.open("rb") as file:
        return _FILE_START.startswith(file.read(len(_FILE_START)))


def read(path: Path) -> ShardResult:
    """Read a shard file. Raise if it is not one, is too new, or is not as its shard wrote it."""
    text = files.read_text(path)
    _check_file(text, files.display_path(path))
    document = json.loads(text)
    return ShardResult(
        shard=Shard.parse(document["shard"]),
        suites=document["suites"],
        cases=document["cases"],
        tags=document.get("tags", ()),
        gate=document["gate"],
        basis=document["basis"],
        runs={name: list(map(_run_from_json, runs)) for name, runs in document["runs"].items()},
    )


def _check_file(text: str, file_name: str) -> None:
    match = re.match(r'\{\s*"schema": "(evalkit-shard/\d+)"', text)
    if not match:
        raise EvalkitError(
            f"{file_name}: this is not a shard file. "
            "Give merge only the files that `evalkit check --shard I/N --shard-file PATH` wrote."
        )
    if match[1] != SCHEMA:
        raise EvalkitError(
            f"{file_name}: its format, {match[1]}, is newer than this evalkit.\n"
            "Run: pip install --upgrade evalkit-replay"
        )
    body, _, ending = text.rpartition(_CHECKSUM_KEY)
    if ending.rstrip() != _ending(body):
        raise EvalkitError(f"{file_name}: this shard file was cut short or edited. Run its shard again.")


def _call_from_json(fields: dict[str, Json]) -> CallSummary:
    model_call = fields.get("model_call")
    return CallSummary(**fields)._replace(
        model_call=model_call and ModelCall.from_json(model_call),
        inner_calls=tuple(map(ModelCall.from_json, fields.get("inner_calls", ()))),
    )


def _run_from_json(fields: dict[str, Json]) -> Run:
    findings = tuple(Finding(**finding) for finding in fields["findings"])
    calls = tuple(map(_call_from_json, fields["calls"]))
    fields["allowed_model_calls"] = tuple(map(ModelCall.from_json, fields.get("allowed_model_calls", ())))
    if fields.get("live_checks"):
        fields["live_checks"] = {key: tuple(words) for key, words in fields["live_checks"].items()}
    return Run(**fields)._replace(findings=findings, calls=calls, hints=tuple(fields.get("hints", ())))
