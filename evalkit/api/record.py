"""`record`: run cases live, write their cassettes, and prove that those replay."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from evalkit import files, project
from evalkit.capture.mode import RecordMode
from evalkit.cassette import store
from evalkit.cassette.inventory import unrecorded, unused_import_files
from evalkit.cassette.repeats import by_recording, recordings_of
from evalkit.errors import EvalkitError
from evalkit.model import Case, Execution, Suite
from evalkit.project.arguments import as_name_list
from evalkit.project.cases import add_cases
from evalkit.recording.early_stop import EarlyStop
from evalkit.recording.results import NextStep, Recorded, Recordings
from evalkit.recording.shared_import import SharedImport
from evalkit.recording.throttle import Throttle
from evalkit.recording.workflow import record_case
from evalkit.runner import pool
from evalkit.runner.slot import WorkerSlot
from evalkit.text import did_you_mean


def record(
    suites: Sequence[str] = (),
    cases: Sequence[str] = (),
    *,
    queries: Sequence[str] = (),
    missing: bool = False,
    engines: Sequence[str] = (),
    force: bool = False,
    keep_going: bool = False,
    tags: Sequence[str] = (),
    variants: Sequence[str] = (),
    root: Path | str | None = None,
    execution: Execution = Execution(),  # noqa: B008
) -> Recordings:
    """Record the chosen cases.

    `queries` adds cases, and records those. `missing` sends only the calls that cassettes lack, and `engines`
    also those to the engines named. `force` stores a recording even where an engine has started to fail.
    A suite's other cases are skipped if its first ones all fail for one reason, unless `keep_going` is set.
    """
    cases = as_name_list(cases, "cases")
    queries = as_name_list(queries, "queries")
    engines = as_name_list(engines, "engines")
    runnable = [suite for suite in project.load(root, suites, variants) if not suite.outputs]
    runnable.sort(key=lambda suite: bool(suite.overrides))  # variants last, to reuse the default's calls
    if queries:
        suite, added = add_cases(_suite_for_queries(runnable, queries, was_named=bool(suites)), queries)
        runnable = [suite]
        cases = [*cases, *added]
    selected = project.select(runnable, cases, tags=tags)
    if not any(chosen for _, chosen in selected):
        raise EvalkitError(
            'there is no case with a target to record. Run: evalkit record --queries "a query"'
        )
    _check_cassettes_and_engines(by_recording(selected), engines)

    mode = RecordMode(reuse=missing or bool(engines), refresh=tuple(engines))
    recorded: list[Recorded] = []
    skipped: dict[str, tuple[str, ...]] = {}
    not_renewed: dict[str, int] = {}
    for suite, chosen in by_recording(selected):
        finished = []
        if not skipped.get(suite.name):  # a later recording would fail as the earlier one did
            finished = _record_suite(suite, chosen, mode, force, keep_going, execution)
            finished_ids = {case.live.case for case in finished}
            skipped[suite.name] = tuple(case.id for case in chosen if case.id not in finished_ids)
        recorded += [case._replace(recording=suite.recording) for case in finished]
        if engines or not missing:
            kept = _count_old_cassettes(suite, chosen, finished)
            not_renewed[suite.name] = max(kept, not_renewed.get(suite.name, 0))
    return Recordings(
        suites=tuple(suite for suite, _ in selected),
        cases=tuple(recorded),
        next_steps={suite.name: _next_step(suite) for suite, _ in selected},
        skipped=skipped,
        not_renewed=not_renewed,
        mode=mode,
        warnings={suite.name: _idle_overrides(suite, recorded) for suite, _ in selected if suite.overrides},
    )


def _idle_overrides(variant: Suite, recorded: Sequence[Recorded]) -> tuple[str, ...]:
    """Return a warning if a variant sent nothing new, and gave the default's accepted outputs."""
    from evalkit.api.idle_overrides import warnings_by_baseline  # only a variant needs it

    own = [case for case in recorded if case.suite == variant.name]
    if any(case.state != "shared" for case in own):
        return ()
    return warnings_by_baseline(variant, [case.live._replace(recording=case.recording or 1) for case in own])


def _suite_for_queries(suites: list[Suite], queries: Sequence[str], was_named: bool) -> Suite:
    # In `record --queries tea search`, the suite's name would be taken for one more query.
    if len(suites) == 1 and (was_named or suites[0].name not in queries):
        return suites[0]
    raise EvalkitError("say which suite gets the new cases. Run: evalkit record SUITE --queries ...")


def _check_cassettes_and_engines(
    selected: Sequence[tuple[Suite, Sequence[Case]]], engines: Sequence[str]
) -> None:
    """Stop at a damaged cassette or a mistyped engine, before any call is paid for."""
    known: set[str] = set()
    for suite, chosen in selected:
        known.update(suite.engines)
        for case in chosen:
            path = store.cassette_path(suite, case.id)
            if path.exists():
                known.update(call.engine for call in store.load_to_replace(path).every_call)
    for name in engines:
        if name not in known:
            advice = did_you_mean(name, sorted(known))
            raise EvalkitError(f"no cassette has an engine {name!r}. {advice}".strip())


def _record_suite(
    suite: Suite, cases: Sequence[Case], mode: RecordMode, force: bool, keep_going: bool, execution: Execution
) -> list[Recorded]:
    """Record cases in parallel, and return those that were not skipped, in the suite's order."""
    throttle = Throttle(suite.engine_concurrency)
    shared = SharedImport(suite, mode)
    early_stop = EarlyStop()

    def work(slot: WorkerSlot, case: Case) -> Recorded | None:
        record_it = partial(record_case, slot, case, mode, force, throttle, shared)
        return record_it() if keep_going else early_stop.run(record_it)

    with _removing_replaced_imports(suite):
        finished = pool.run_all(work, cases, suite, execution, "recording")
        by_id = {recorded.live.case: recorded for recorded in finished if recorded}
    in_order = [by_id[case.id] for case in cases if case.id in by_id]
    if not any(recorded.mismatch for recorded in in_order):
        return in_order
    from evalkit.recording.advice import with_advice  # most recordings need none

    return with_advice(suite, in_order, execution)


@contextmanager
def _removing_replaced_imports(suite: Suite) -> Iterator[None]:
    """Remove each import's file whose last case has got another within the block."""
    unused_before = unused_import_files(suite.cassettes)
    yield
    with files.locked(suite.cassettes):
        for path in unused_import_files(suite.cassettes):
            if path not in unused_before:
                path.unlink(missing_ok=True)


def _count_old_cassettes(suite: Suite, chosen: Sequence[Case], finished: Sequence[Recorded]) -> int:
    """Return how many of the chosen cases still have the cassette of an earlier recording."""
    stored = {recorded.live.case for recorded in finished if recorded.is_stored}
    others = [case for case in chosen if case.id not in stored]
    return len(others) - len(unrecorded(suite, others))


def _next_step(suite: Suite) -> NextStep:
    if any(unrecorded(recording, suite.cases) for recording in recordings_of(suite)):
        return "record the rest"
    return "check" if suite.baseline.exists() else "accept"
