"""Proves that a cassette replays to the output of the live run, and adds what the replay needs for that."""

from pathlib import Path

from evalkit.capture.mode import ProofMode
from evalkit.cassette import writer
from evalkit.cassette.calls import Cassette
from evalkit.errors import EvalkitError
from evalkit.model import Case, Run
from evalkit.recording.mismatch import find_mismatch
from evalkit.recording.results import Mismatch
from evalkit.runner.protocol import ProofFacts
from evalkit.runner.slot import WorkerSlot
from evalkit.runner.tasks import task_for

_SPARE_SECONDS = 1  # added to the live run's duration, which is the longest that any call can have waited


class Prover:
    """Replays cassettes of one case, and holds each against that case's live run."""

    def __init__(self, slot: WorkerSlot, case: Case, live: Run, live_seconds: float) -> None:
        self._slot = slot
        self._case = case
        self._live = live
        self._patient = ProofMode(extra_wait=live_seconds + _SPARE_SECONDS)

    def still_holds(self, path: Path) -> bool:
        """Say whether a stored cassette, as it is, replays to the live output."""
        mismatch, _ = self._prove(path, ProofMode())
        return mismatch is None

    def calibrate(self, cassette: Cassette) -> tuple[Cassette, Mismatch | None]:
        """Return the cassette to store, and how its replay differs from the live run, if it does.

        Computing takes no time at replay, which has two effects that only a replay can measure. More time
        is left before a deadline than there was live. And a thread that the program left behind gets
        as far as a call that it never made live. The cassette takes in both, so that anything beyond them
        means that the code has changed.
        """
        draft = self._write_draft(cassette)
        mismatch, facts = self._prove(draft, self._patient)

        if mismatch and mismatch.replayed.stale:
            extended = self._with_unsent_calls(cassette, draft)
            if extended:
                remaining, new_facts = self._prove(self._write_draft(extended), self._patient)
                if remaining is None:
                    return _calibrated(extended, new_facts), None

        # Another program may depend on how long its answers take.
        if mismatch and facts.served_another_program and not cassette.paced:
            paced, remaining = self.calibrate(cassette._replace(paced=True))
            if remaining is None:
                return paced, None

        return _calibrated(cassette, facts), mismatch

    def _with_unsent_calls(self, cassette: Cassette, draft: Path) -> Cassette | None:
        """Add the calls that background threads make only at replay. Return None if there are none."""
        _, facts = self._replay(draft, self._patient._replace(collect_unsent=True))
        if not facts.unsent_calls:
            return None
        calls = sorted(cassette.calls + facts.unsent_calls, key=lambda call: call.engine)
        return cassette._replace(calls=tuple(calls))

    def _prove(self, path: Path, mode: ProofMode) -> tuple[Mismatch | None, ProofFacts]:
        def replay_again(clock_skew: float) -> Run:
            run, _ = self._replay(path, mode._replace(clock_skew=clock_skew))
            return run

        replayed, facts = self._replay(path, mode)
        if facts.unreached_engines and not (replayed.error or replayed.stale):
            engines = ", ".join(facts.unreached_engines)
            why = f"the replay never called {engines}: did a cache outside HOME answer?"
            return Mismatch(replayed._replace(stale=why), suspects_cache=True), facts
        mismatch = find_mismatch(self._slot.suite, self._live, replayed, replay_again)
        if mismatch and facts.played_nothing:
            mismatch = mismatch._replace(suspects_cache=True)
        return mismatch, facts

    def _write_draft(self, cassette: Cassette) -> Path:
        path = self._slot.scratch / f"draft-{id(self._slot)}.yaml"
        path.write_bytes(writer.dump(cassette).encode())
        return path

    def _replay(self, path: Path, mode: ProofMode) -> tuple[Run, ProofFacts]:
        try:
            outcome = self._slot.run(task_for(self._case, mode, path))
        except EvalkitError as error:  # the live answers are still worth keeping
            return Run(self._case.id, has_output=False, error=str(error)), ProofFacts()
        return outcome.run, outcome.proof or ProofFacts()


def _calibrated(cassette: Cassette, facts: ProofFacts) -> Cassette:
    """Return the cassette with the times that its replay measured, if that ran to its end."""
    if len(facts.timings) != len(cassette.calls):
        return cassette
    timed = zip(cassette.calls, facts.timings, strict=True)
    calls = tuple(call._replace(timing=timing) for call, timing in timed)
    return cassette._replace(calls=calls, races=facts.races or cassette.races)
