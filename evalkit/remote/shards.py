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
from evalkit.cassette.store import cassette_path
from evalkit.errors import EvalkitError
from evalkit.model import CallSummary, Case, Finding, Gate, Json, Run, Suite
from evalkit.remote.project_files import digest, revision_digest

SCHEMA = "evalkit-shard/1"
MAX_SHARDS = 10_000
_SEAL = ', "checksum": '  # of the text before it


class Shard(NamedTuple):
    number: int
    total: int

    @classmethod
    def parse(cls, text: str) -> "Shard":
        found = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", str(text))
        if not (found and 1 <= int(found[1]) <= int(found[2]) <= MAX_SHARDS):
            raise EvalkitError(f"a shard is I/N with 1 ≤ I ≤ N ≤ {MAX_SHARDS:,}, such as 2/4, not {text!r}")
        return cls(int(found[1]), int(found[2]))

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"


def shard_of(suite: Suite, case: str, total: int) -> Shard:
    """By its name alone, so that a new case moves no other."""
    name = f"{suite.name}/{case}".encode("utf-8", "surrogatepass")
    return Shard(int.from_bytes(hashlib.sha256(name).digest()[:8]) % total + 1, total)


class ShardResult(NamedTuple):
    """What a shard was asked, what it ran on, and what its cases did."""

    shard: Shard
    suites: Sequence[str]
    cases: Sequence[str]
    gate: Gate | None
    basis: Mapping[str, str]  # see `common_basis`, with the shard's own "cassettes"
    runs: Mapping[str, Sequence[Run]]  # by suite


def common_basis(suites: Sequence[Suite]) -> dict[str, str]:
    """Digests of what all shards must share, the likeliest cause of a difference first."""
    return {
        "evalkit version": __version__,
        "settings": digest(_text(suite, but=("cases", "isolation")) for suite in suites),
        "cases": digest(_text(case) for suite in suites for case in suite.cases),
        "baseline": digest(suite.baseline for suite in suites),
        "outputs file": digest(suite.outputs for suite in suites if suite.outputs),
        "code": revision_digest(suites[0].root),
    }


def cassettes_digest(own: Sequence[tuple[Suite, Sequence[Case]]]) -> str:
    return digest(
        cassette_path(suite, case.id) for suite, cases in own if not suite.outputs for case in cases
    )


def write(path: Path, part: ShardResult) -> None:
    runs = {name: list(map(_plain, each)) for name, each in part.runs.items()}
    document = {"schema": SCHEMA, **part._asdict(), "shard": str(part.shard), "runs": runs}
    text = json.dumps(document, check_circular=False)[:-1]
    files.write_text(path, f'{text}{_SEAL}"{digest([text])}"}}\n')


def is_replaceable(path: Path) -> bool:
    """Whether the file is an earlier shard's, or empty."""
    with path.open("rb") as file:
        return b'{"schema": "evalkit-shard/'.startswith(file.read(26))


def read(path: Path) -> ShardResult:
    mend = "Give merge only the files that `evalkit check --shard I/N --shard-file PATH` wrote."
    text = files.read_text(path)
    found = re.match(r'\{\s*"schema": "(evalkit-shard/\d+)"', text)
    if not found:
        raise EvalkitError(f"{files.display_path(path)}: this is not a shard file. {mend}")
    if found[1] != SCHEMA:
        raise EvalkitError(
            f"{files.display_path(path)}: its format, {found[1]}, is newer than this evalkit.\n"
            "Run: pip install --upgrade evalkit-replay"
        )
    body, _, seal = text.rpartition(_SEAL)
    if seal.rstrip() != f'"{digest([body])}"}}':
        raise EvalkitError(
            f"{files.display_path(path)}: this shard file was cut short or edited. Run its shard again."
        )
    document = json.loads(text)
    runs = {name: [_run(**run) for run in each] for name, each in document["runs"].items()}
    return ShardResult(
        Shard.parse(document["shard"]),
        document["suites"],
        document["cases"],
        document["gate"],
        document["basis"],
        runs,
    )


def _run(findings: Json, calls: Json, **rest: Json) -> Run:
    return Run(
        findings=tuple(Finding(**each)._replace(changes=()) for each in findings),
        calls=tuple(CallSummary(**each) for each in calls),
        **rest,
    )


def _plain(run: Run) -> dict[str, Json]:
    findings, calls = ([each._asdict() for each in part] for part in (run.findings, run.calls))
    return {**run._asdict(), "findings": findings, "calls": calls}


def _text(value: Suite | Case, but: Sequence[str] = ()) -> str:
    """Without paths, which differ from one machine to the next."""
    kept = {k: v for k, v in value._asdict().items() if k not in but and not isinstance(v, Path)}
    return json.dumps(kept, default=repr)
