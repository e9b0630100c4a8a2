"""Records one case: runs it live, proves the replay, and stores the smallest change that holds."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from evalkit import files
from evalkit.capture.mode import Mode
from evalkit.cassette import outages, refresh, store, writer
from evalkit.cassette.calls import Cassette
from evalkit.cassette.inventory import is_too_old
from evalkit.errors import EvalkitError
from evalkit.model import Case, Run
from evalkit.recording import proof
from evalkit.recording.proof import Mismatch
from evalkit.recording.throttle import Throttle
from evalkit.runner.protocol import Outcome, Task
from evalkit.runner.slot import WorkerSlot


class Recorded(NamedTuple):
    suite: str
    path: Path
    state: Literal["written", "unchanged", "failed", "outage"]  # the last two leave the old cassette alone
    live: Run
    outages: tuple[tuple[str, str], ...] = ()  # engine, and how it fails; only a warning where it is stored
    doubt: Mismatch | None = None


def record_case(lane: WorkerSlot, case: Case, mode: Mode, force: bool, throttle: Throttle) -> Recorded:
    suite, path = lane.suite, store.cassette_path(lane.suite, case.id)
    old = store.load(path) if path.exists() else None
    reused = (path, *store.peek(path)) if old and mode.reuse else ()
    live = throttle.run(lambda: lane.run(Task(case.id, case.input, mode, *reused)))
    if live.run.error or not live.cassette:
        return Recorded(suite.name, path, "failed", live.run)
    if old and not force and (lost := outages.lost_engines(old, live.cassette)):
        return Recorded(suite.name, path, "outage", live.run, tuple(lost.items()))

    failing = tuple(outages.failing_engines(live.cassette.every_call).items())
    trial = _Trial(lane, case, live)
    for candidate in refresh.candidates(old, live.cassette, suite.ignore_request):
        if candidate is old:
            if not is_too_old(old, suite) and not trial.doubt(path, Mode())[0]:
                return Recorded(suite.name, path, "unchanged", live.run, failing)
            continue
        cassette, doubt = trial.calibrated(candidate)
        if not doubt:
            break
    files.write_text(path, writer.dump(cassette))
    return Recorded(suite.name, path, "written", live.run, failing, doubt)


class _Trial(NamedTuple):
    """Replays cassettes against one live run."""

    lane: WorkerSlot
    case: Case
    live: Outcome

    def calibrated(self, cassette: Cassette) -> tuple[Cassette, Mismatch | None]:
        """Computing takes no time at replay, which has two effects that only a replay can measure.

        A deadline leaves more of itself for waiting than it did live. And a thread that the program left
        behind gets as far as a call that it never made live. The cassette takes in both, so that anything
        beyond them means that the code has changed.
        """
        patient = Mode(patience=self.live.seconds + 1)
        draft = self._draft(cassette)
        doubt, replayed = self.doubt(draft, patient)
        is_stale = doubt and doubt.replayed.stale
        if is_stale and (unsent := self._replay(draft, patient._replace(stragglers=True)).stragglers):
            calls = tuple(sorted(cassette.calls + unsent, key=lambda call: call.engine))
            still, again = self.doubt(self._draft(fuller := cassette._replace(calls=calls)), patient)
            if not still:
                cassette, doubt, replayed = fuller, None, again
        if doubt and replayed.proxied and not cassette.paced:  # it may depend on how long answers take
            paced, still = self.calibrated(cassette._replace(paced=True))
            if not still:
                return paced, None
        return _with_silences(cassette, replayed.waited), doubt

    def doubt(self, path: Path, mode: Mode) -> tuple[Mismatch | None, Outcome]:
        def again(skew: float) -> Run:
            return self._replay(path, mode._replace(skew=skew)).run

        first = self._replay(path, mode)
        if first.unreached and not (first.run.error or first.run.stale):
            why = f"the replay never called {', '.join(first.unreached)}: did a cache outside HOME answer?"
            return Mismatch(first.run._replace(stale=why)), first
        return proof.doubt(self.lane.suite, self.live.run, first.run, again), first

    def _draft(self, cassette: Cassette) -> Path:
        path = self.lane.scratch / f"draft-{id(self.lane)}.yaml"
        path.write_bytes(writer.dump(cassette).encode())
        return path

    def _replay(self, path: Path, mode: Mode) -> Outcome:
        try:
            return self.lane.run(Task(self.case.id, self.case.input, mode, path, *store.peek(path)))
        except EvalkitError as error:  # the live answers are still worth keeping
            return Outcome(Run(self.case.id, has_output=False, error=str(error)))


def _with_silences(cassette: Cassette, waited: Mapping[int, float]) -> Cassette:
    calls = list(cassette.calls)
    for index, seconds in waited.items():
        silence = max(calls[index].timing.silence, round(seconds * 1000))
        calls[index] = calls[index]._replace(timing=calls[index].timing._replace(silence=silence))
    return cassette._replace(calls=tuple(calls))
