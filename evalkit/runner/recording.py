"""Records one case: runs it live, proves the replay, and stores the smallest change that holds."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from evalkit import files
from evalkit.capture.mode import Mode
from evalkit.cassette import refresh, store, writer
from evalkit.cassette.calls import Cassette
from evalkit.errors import EvalkitError
from evalkit.model import Case, Run
from evalkit.runner import proof
from evalkit.runner.lane import Lane
from evalkit.runner.messages import Outcome, Task
from evalkit.runner.proof import Doubt


@dataclass(frozen=True, slots=True)
class Recorded:
    suite: str
    path: Path
    state: Literal["written", "unchanged", "failed", "outage"]  # the last two leave the old cassette alone
    live: Run
    outages: tuple[tuple[str, str], ...] = ()  # engine, and how it fails
    doubt: Doubt | None = None


def record_case(lane: Lane, case: Case, mode: Mode, force: bool) -> Recorded:
    suite, path = lane.suite, store.path_of(lane.suite, case.id)
    old = store.load(path) if path.exists() else None
    reused = (path, *store.peek(path)) if old and mode.reuse else ()
    live = lane.run(Task(case.id, case.input, mode, *reused))
    if live.run.error or not live.cassette:
        return Recorded(suite.name, path, "failed", live.run)
    if old and not force and (outages := refresh.outages(old, live.cassette)):
        return Recorded(suite.name, path, "outage", live.run, tuple(outages.items()))

    draft = lane.scratch / f"draft-{id(lane)}.yaml"
    for cassette in refresh.candidates(old, live.cassette, suite.ignore_request):
        if cassette is old:
            if not _prove(lane, case, live, path, patience=0.0)[0]:
                return Recorded(suite.name, path, "unchanged", live.run)
            continue
        text = writer.dump(cassette)
        draft.write_bytes(text.encode("utf-8", "backslashreplace"))
        doubt, waited = _prove(lane, case, live, draft, patience=live.seconds + 1)
        if waited:
            text = writer.dump(_with_silences(cassette, waited))
        if not doubt:
            break
    files.write_text(path, text)
    return Recorded(suite.name, path, "written", live.run, doubt=doubt)


def _prove(
    lane: Lane, case: Case, live: Outcome, path: Path, patience: float
) -> tuple[Doubt | None, dict[int, float]]:
    def replay(mode: Mode) -> Outcome:
        try:
            return lane.run(
                Task(case.id, case.input, replace(mode, patience=patience), path, *store.peek(path))
            )
        except EvalkitError as error:  # the live answers are still worth keeping
            return Outcome(Run(case.id, has_output=False, error=str(error)))

    first = replay(Mode())
    return proof.doubt(lane.suite, live.run, first.run, lambda mode: replay(mode).run), first.waited


def _with_silences(cassette: Cassette, waited: dict[int, float]) -> Cassette:
    """Computing takes no time at replay, so a deadline leaves more of itself for waiting than it did live.

    The proof measured how much. Any wait longer than that means that the code has changed.
    """
    calls = list(cassette.calls)
    for index, seconds in waited.items():
        timing = calls[index].timing
        calls[index] = replace(
            calls[index], timing=replace(timing, silence=max(timing.silence, round(seconds * 1000)))
        )
    return replace(cassette, calls=tuple(calls))
