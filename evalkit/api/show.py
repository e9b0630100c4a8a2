"""What a case's cassette holds."""

from collections.abc import Sequence
from pathlib import Path

from evalkit import project
from evalkit.cassette import decode, store
from evalkit.cassette.calls import Call, Cassette
from evalkit.cassette.inventory import age_of
from evalkit.errors import EvalkitError
from evalkit.files import display_path
from evalkit.grade.ranking_rows import ranking_rows
from evalkit.inspection.contents import Contents, Exchange
from evalkit.inspection.guess_ranking import as_rankings
from evalkit.model import Case, Result, Suite
from evalkit.project.redacted_cases import RedactedCases
from evalkit.text import shell_word


def show(
    suites: Sequence[str] = (), cases: Sequence[str] = (), *, root: Path | str | None = None
) -> list[Contents]:
    """The cassettes of the chosen cases. A case that is named must have one."""
    selected = project.select(project.load(root, suites), cases)
    places = [
        (suite, case, store.cassette_path(suite, case.id))
        for suite, chosen in selected
        for case in map(RedactedCases(suite).case, chosen)
    ]
    recorded = [place for place in places if place[2].exists()]
    for suite, case, path in places:
        if not recorded or (cases and all(case.id != other.id for _, other, _ in recorded)):
            if suite.outputs:
                raise EvalkitError(
                    f"suite {suite.name} grades {display_path(suite.outputs)}, and has no cassettes"
                )
            command = f"evalkit record {shell_word(suite.name)} --case={shell_word(case.id)}"
            raise EvalkitError(f"{display_path(path)}: this case has no cassette.\nRun: {command}")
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
    value, events = decode.read(call.response)
    reading = as_rankings([value], suite)[1]
    return Exchange(call, at_import, value, events, ranking_rows(Result("", value, True), None, reading))
