"""`record`: run live, write cassettes, and prove that they replay."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from evalkit import project
from evalkit.api.runs import isolated
from evalkit.capture.mode import Mode
from evalkit.cassette import store
from evalkit.errors import EvalkitError
from evalkit.model import Case, Execution, Suite
from evalkit.project.arguments import as_name_list
from evalkit.project.cases import add_cases
from evalkit.recording.throttle import Throttle
from evalkit.recording.workflow import Recorded, record_case
from evalkit.runner import pool
from evalkit.text import did_you_mean


class Recordings(NamedTuple):
    suites: tuple[Suite, ...]
    cases: tuple[Recorded, ...]

    @property
    def exit_status(self) -> int:
        if any(case.state in ("failed", "outage") for case in self.cases):
            return 1
        return 2 if any(case.doubt for case in self.cases) else 0

    @property
    def ok(self) -> bool:
        return self.exit_status == 0


def record(
    suites: Sequence[str] = (),
    cases: Sequence[str] = (),
    *,
    queries: Sequence[str] = (),
    missing: bool = False,
    engines: Sequence[str] = (),
    force: bool = False,
    root: Path | str | None = None,
    execution: Execution = Execution(),  # noqa: B008
) -> Recordings:
    """Records the chosen cases.

    `queries` adds cases, and records those. `missing` sends only the calls that cassettes lack, and `engines`
    also those to the engines named. `force` stores a recording even where an engine has started to fail.
    """
    cases, queries, engines = (
        as_name_list(cases, "cases"),
        as_name_list(queries, "queries"),
        as_name_list(engines, "engines"),
    )
    runnable = [suite for suite in project.load(root, suites) if not suite.outputs]
    if queries:
        if len(runnable) != 1 or (not suites and runnable[0].name in queries):
            raise EvalkitError("say which suite gets the new cases. Run: evalkit record SUITE --queries ...")
        runnable[0], added = add_cases(runnable[0], queries)
        cases = [*cases, *added]
    selected = project.select(runnable, cases)
    if not any(chosen for _, chosen in selected):
        raise EvalkitError(
            'there is no case with a target to record. Run: evalkit record --queries "a query"'
        )
    _check_cassettes(selected, engines)
    mode = Mode(live=True, reuse=missing or bool(engines), refresh=tuple(engines))
    done: list[Recorded] = []
    for suite, chosen in selected:
        suite, alone = isolated(suite, execution)
        work = partial(record_case, mode=mode, force=force, throttle=Throttle(suite.engine_concurrency))
        by_id = {each.live.case: each for each in pool.each(work, chosen, suite, alone, "recording")}
        done += [by_id[case.id] for case in chosen]
    return Recordings(tuple(suite for suite, _ in selected), tuple(done))


def _check_cassettes(selected: Sequence[tuple[Suite, Sequence[Case]]], engines: Sequence[str]) -> None:
    """A damaged cassette or a mistyped engine stops the command before any call is paid for."""
    known: set[str] = set()
    for suite, chosen in selected:
        known.update(suite.engines)
        for path in filter(Path.exists, (store.cassette_path(suite, case.id) for case in chosen)):
            known.update(call.engine for call in store.load(path).every_call)
    for name in engines:
        if name not in known:
            raise EvalkitError(
                f"no cassette has an engine {name!r}. {did_you_mean(name, sorted(known))}".strip()
            )
