"""What a case's cassette holds."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from evalkit import project
from evalkit.cassette import answers, store
from evalkit.cassette.calls import Call, Cassette
from evalkit.cassette.upkeep import age_of
from evalkit.compare.hits import as_rankings
from evalkit.errors import EvalkitError
from evalkit.files import shown
from evalkit.model import Case, Json, Result, Suite
from evalkit.project.redacted import Redacted
from evalkit.report.outline import Row, rows
from evalkit.report.style import quoted


class Exchange(NamedTuple):
    call: Call
    at_import: bool
    answer: Json  # parsed, or assembled from a stream
    events: int  # of a model's stream; 0 for any other answer
    ranking: list[Row] | None


class Contents(NamedTuple):
    suite: str
    case: Case
    path: Path
    size: int
    recorded: str | None
    age: int | None  # whole days
    secrets: tuple[str, ...]  # the variables that get a stand-in
    exchanges: tuple[Exchange, ...]  # in the order that they ended


def show(
    suites: Sequence[str] = (), cases: Sequence[str] = (), *, root: Path | str | None = None
) -> list[Contents]:
    """The cassettes of the chosen cases. A case that is named must have one."""
    selected = project.select(project.load(root, suites), cases)
    places = [
        (suite, case, store.path_of(suite, case.id))
        for suite, chosen in selected
        for case in map(Redacted(suite).case, chosen)
    ]
    recorded = [place for place in places if place[2].exists()]
    for suite, case, path in places:
        if not recorded or (cases and all(case.id != other.id for _, other, _ in recorded)):
            if suite.outputs:
                raise EvalkitError(f"suite {suite.name} grades {shown(suite.outputs)}, and has no cassettes")
            command = f"evalkit record {quoted(suite.name)} --case={quoted(case.id)}"
            raise EvalkitError(f"{shown(path)}: this case has no cassette.\nRun: {command}")
    return [_contents(*place) for place in recorded]


def _contents(suite: Suite, case: Case, path: Path) -> Contents:
    cassette = store.load(path)
    startup = cassette.startup or Cassette()
    exchanges = tuple(
        _exchange(call, part is startup, suite)
        for part in (startup, cassette)
        for call in sorted(part.calls, key=lambda call: call.timing.order)
    )
    secrets = tuple(sorted({*cassette.secrets, *startup.secrets}))
    return Contents(
        suite.name, case, path, path.stat().st_size, cassette.recorded, age_of(cassette), secrets, exchanges
    )


def _exchange(call: Call, at_import: bool, suite: Suite) -> Exchange:
    value, events = answers.read(call.response)
    reading = as_rankings([value], suite)[1]
    return Exchange(call, at_import, value, events, rows(Result("", value, True), None, reading))
