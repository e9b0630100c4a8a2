"""The `show` operation: what a case's cassette holds."""

from collections.abc import Sequence
from pathlib import Path

from evalkit import project
from evalkit.cassette import decode, store
from evalkit.cassette.calls import Call, Cassette
from evalkit.cassette.inventory import age_in_days
from evalkit.cassette.model_apis import read_call
from evalkit.cassette.repeats import by_recording
from evalkit.errors import EvalkitError
from evalkit.files import display_path
from evalkit.grade.ranking_rows import ranking_rows
from evalkit.inspection.contents import Contents, Exchange
from evalkit.inspection.guess_ranking import guess_ranking
from evalkit.model import Case, Result, Suite
from evalkit.project import lone_cassettes
from evalkit.project.redacted_cases import RedactedCases
from evalkit.text import shell_word


def show(
    suites: Sequence[str] = (),
    cases: Sequence[str] = (),
    *,
    tags: Sequence[str] = (),
    variants: Sequence[str] = (),
    root: Path | str | None = None,
) -> list[Contents]:
    """Return the contents of the chosen cases' cassettes. A case that is named must have one.

    In place of suites, `suites` may name the cassettes of ordinary tests, or folders of them.
    """
    if paths := lone_cassettes.paths_among(suites, root, has_choices=bool(cases or tags or variants)):
        files = lone_cassettes.find(paths)
        return [_read_contents(path, lone_cassettes.suite_for(path), Case(path.stem)) for path in files]
    recorded = []
    unrecorded = []
    selected = project.select(project.load(root, suites, variants), cases, tags=tags)
    for suite, chosen in by_recording(selected):
        for case in map(RedactedCases(suite).case, chosen):
            if store.cassette_path(suite, case.id).exists():
                recorded.append((suite, case))
            else:
                unrecorded.append((suite, case))

    # Several suites may have a case with one id. It is enough that one of them has its cassette.
    recorded_ids = {case.id for _, case in recorded}
    for suite, case in unrecorded:
        if not recorded or (cases and case.id not in recorded_ids):
            raise _no_cassette_error(suite, case)
    return [_read_contents(store.cassette_path(suite, case.id), suite, case) for suite, case in recorded]


def _no_cassette_error(suite: Suite, case: Case) -> EvalkitError:
    if suite.outputs:
        return EvalkitError(f"suite {suite.name} grades {display_path(suite.outputs)}, and has no cassettes")
    path = display_path(store.cassette_path(suite, case.id))
    command = f"evalkit record {shell_word(suite.name)} --case={shell_word(case.id)}"
    return EvalkitError(f"{path}: this case has no cassette.\nRun: {command}")


def _read_contents(path: Path, suite: Suite, case: Case) -> Contents:
    cassette = store.load(path)
    startup = cassette.startup or Cassette()
    exchanges = []
    for call in _in_order(startup):
        exchanges.append(_decode_call(call, suite, at_import=True))
    for call in _in_order(cassette):
        exchanges.append(_decode_call(call, suite, at_import=False))
    return Contents(
        suite=suite.name,
        case=case,
        path=path,
        size=path.stat().st_size,
        recorded=cassette.recorded,
        age=age_in_days(cassette),
        secrets=tuple(sorted({*cassette.secrets, *startup.secrets})),
        exchanges=tuple(exchanges),
    )


def _in_order(cassette: Cassette) -> list[Call]:
    if all(call.timing.start is not None for call in cassette.calls):
        return sorted(cassette.calls, key=lambda call: (round(call.timing.start or 0), call.timing.order))
    return sorted(cassette.calls, key=lambda call: call.timing.order)


def _decode_call(call: Call, suite: Suite, *, at_import: bool) -> Exchange:
    answer = decode.read(call.response)
    ranking = None
    guess = guess_ranking([answer.value])
    if guess:
        result = Result(call.engine, answer.value, has_output=True)
        ranking = ranking_rows(result, None, guess.apply_to(suite))
    return Exchange(call, at_import, answer.value, answer.events, ranking, read_call(call))
