"""Proves that a cassette replays to the output of the live run, and adds what the replay needs for that."""

from collections.abc import Mapping
from pathlib import Path

from evalkit.capture.mode import ProofMode
from evalkit.cassette import store
from evalkit.cassette.calls import Cassette
from evalkit.cassette.matching import request_key
from evalkit.cassette.secrets.odd_passwords import tamer
from evalkit.cassette.secrets.uses import rests_on_code
from evalkit.errors import EvalkitError
from evalkit.metric_kinds import LATENCY, is_past_bound
from evalkit.model import Case, Run
from evalkit.recording.mismatch import find_mismatch, unfinished
from evalkit.recording.missed_engines import cache_question
from evalkit.recording.results import Mismatch
from evalkit.runner import program_files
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
        self.replayed = live  # the latest replay that was run as `check` will
        self._secret_uses: Mapping[str, str] = {}  # of that replay
        self._patient = ProofMode(extra_wait=live_seconds + _SPARE_SECONDS)

    def still_holds(self, path: Path) -> bool:
        """Say whether a stored cassette, as it is, replays to the live output and as its proof did."""
        stored = store.load(path)
        if stored.failed_proof or program_files.changed(stored.program_files, self._slot.suite):
            return False
        first, facts = self._replay(path, ProofMode())
        if self._why_unusable(first, facts):
            return False
        if stored.had_live_run and not set(facts.native_code) <= set(stored.native_code):
            return False
        if stored.had_live_run and facts.is_on_real_clock and not stored.program_files:
            return False
        run, mismatch = self._confirm(path, first)
        if stored.had_live_run and stored.secret_uses != self._secret_uses:
            return False
        return mismatch is None and run.plays == run.proved_plays and _has_proved_latency(run)

    def calibrate(self, cassette: Cassette) -> tuple[Cassette, Mismatch | None]:
        """Return the cassette to store, and how its replay differs from the live run, if it does.

        Computing takes no time at replay, which has two effects that only a replay can measure. More time
        is left before a deadline than there was live. And a thread that the program left behind gets
        as far as a call that it never made live. The cassette takes in both, so that anything beyond them
        means that the code has changed.
        """
        proved, mismatch, facts = self._prove(cassette)
        if mismatch is None:
            return proved, None

        if tamer(cassette) != cassette:  # the program may not cope with every character in a password
            return self.calibrate(tamer(cassette))

        if mismatch.replayed.stale:
            extended = self._with_unsent_calls(cassette)
            if extended:
                extended, remaining, _ = self._prove(extended)
                if remaining is None:
                    return extended, None

        # Another program may depend on how long its answers take.
        if facts.served_another_program and not cassette.paced:
            paced, remaining = self.calibrate(cassette._replace(paced=True))
            if remaining is None:
                return paced, None

        return proved._replace(failed_proof=mismatch.reason), mismatch

    def holds_with(self, cassette: Cassette, secrets: Mapping[str, str]) -> bool:
        """Say whether a cassette replays to the live output once the program gets these secrets back."""
        path = self._write_draft(cassette)
        mode = self._patient._replace(revealed=secrets)

        def skewed(seconds: float) -> Run:
            return self._replay(path, mode._replace(clock_skew=seconds))[0]

        run, facts = self._replay(path, mode)
        return not (
            self._why_unusable(run, facts) or find_mismatch(self._slot.suite, self._live, run, run, skewed)
        )

    def on_a_miss(self, cassette: Cassette, url: str) -> ProofFacts:
        """Return what the program does, with its requests, where the store at this URL holds nothing."""
        mode = self._patient._replace(list_requests=True, caches=(url,))
        return self._replay(self._write_draft(cassette), mode)[1]

    def without_unmade_calls(self, cassette: Cassette) -> Cassette:
        """Return the cassette without the calls whose requests its replay does not make."""
        _, facts = self._replay(self._write_draft(cassette), self._patient._replace(list_requests=True))
        ignored = self._slot.suite.ignore_request
        sent = {request_key(call.request, ignored) for call in facts.sent_requests}
        pairs = zip(cassette.every_call, facts.recorded_requests, strict=False)
        made = {id(stored) for stored, local in pairs if request_key(local.request, ignored) in sent}

        def only_made(section: Cassette) -> Cassette:
            return section._replace(calls=tuple(call for call in section.calls if id(call) in made))

        return only_made(cassette)._replace(startup=cassette.startup and only_made(cassette.startup))

    def _with_unsent_calls(self, cassette: Cassette) -> Cassette | None:
        """Add the calls that background threads make only at replay. Return None if there are none."""
        _, facts = self._replay(self._write_draft(cassette), self._patient._replace(collect_unsent=True))
        if not facts.unsent_calls:
            return None
        calls = sorted(cassette.calls + facts.unsent_calls, key=lambda call: call.engine)
        return cassette._replace(calls=tuple(calls))

    def _prove(self, cassette: Cassette) -> tuple[Cassette, Mismatch | None, ProofFacts]:
        """Replay once to measure, and once more as `check` will. Return the cassette with what they found."""
        first, facts = self._replay(self._write_draft(cassette), self._patient)
        is_for_this_code = facts.is_on_real_clock or rests_on_code(facts.secret_uses)
        digests = program_files.digests(self._slot.suite, facts.files_read) if is_for_this_code else {}
        cassette = _calibrated(cassette, facts)._replace(program_files=digests, native_code=facts.native_code)
        mismatch = self._why_unusable(first, facts)
        if mismatch:
            return cassette, mismatch, facts
        run, mismatch = self._confirm(self._write_draft(cassette), first)
        cassette = cassette._replace(
            latency_ms=run.latency_ms, plays=run.plays, secret_uses=self._secret_uses
        )
        return cassette, mismatch, facts

    def _confirm(self, path: Path, first: Run) -> tuple[Run, Mismatch | None]:
        """Replay as `check` will. Return that run, and how it differs from the live run or from `first`."""

        def skewed(seconds: float) -> Run:
            run, _ = self._replay(path, self._patient._replace(clock_skew=seconds))
            return run

        run, facts = self._replay(path, ProofMode())
        self.replayed = run
        self._secret_uses = facts.secret_uses
        mismatch = self._why_unusable(run, facts)
        return run, mismatch or find_mismatch(self._slot.suite, self._live, run, first, skewed)

    def _why_unusable(self, replayed: Run, facts: ProofFacts) -> Mismatch | None:
        """Return the mismatch of a replay whose output is not worth comparing."""
        escapes = tuple(finding for finding in self._live.findings if finding.note == "escaped")
        if escapes:
            addresses = ", ".join(sorted({finding.engine for finding in escapes}))
            why = f"the live run went around evalkit to {addresses}"
            return Mismatch("escaped", replayed._replace(stale=why, error=None, findings=escapes))
        if replayed.error or replayed.stale:
            return unfinished(replayed)._replace(suspects_cache=facts.played_nothing)
        if facts.unreached_engines:
            engines = ", ".join(facts.unreached_engines)
            why = f"the replay never called {engines}: {cache_question(self._slot.suite)}"
            return Mismatch("unreached", replayed._replace(stale=why), suspects_cache=True)
        return None

    def _write_draft(self, cassette: Cassette) -> Path:
        return store.save_draft(self._slot.scratch / f"draft-{id(self._slot)}.yaml", cassette)

    def _replay(self, path: Path, mode: ProofMode) -> tuple[Run, ProofFacts]:
        return replay_for_proof(self._slot, self._case, path, mode)


def replay_for_proof(slot: WorkerSlot, case: Case, path: Path, mode: ProofMode) -> tuple[Run, ProofFacts]:
    """Replay a cassette. Whatever goes wrong is the run's error, since the live answers are worth keeping."""
    try:
        outcome = slot.run(task_for(case, mode, path))
    except EvalkitError as error:
        return Run(case.id, has_output=False, error=str(error)), ProofFacts()
    return outcome.run, (outcome.proof or ProofFacts())._replace(files_read=outcome.files_read)


def _calibrated(cassette: Cassette, facts: ProofFacts) -> Cassette:
    """Return the cassette with the times that its replay measured, if that ran to its end."""
    if len(facts.timings) != len(cassette.calls):
        return cassette
    timed = zip(cassette.calls, facts.timings, strict=True)
    calls = tuple(call._replace(timing=timing) for call, timing in timed)
    return cassette._replace(calls=calls, races=facts.races or cassette.races)


def _has_proved_latency(run: Run) -> bool:
    if run.latency_ms is None or run.proved_latency_ms is None:
        return run.latency_ms == run.proved_latency_ms
    return not is_past_bound(LATENCY, run.proved_latency_ms, run.latency_ms)
