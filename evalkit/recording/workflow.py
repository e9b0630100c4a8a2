"""Records one case: runs it live, proves the replay, and stores the smallest change that holds."""

from functools import partial
from pathlib import Path

from evalkit import files
from evalkit.capture.mode import RecordMode
from evalkit.cassette import outages, refresh, store
from evalkit.cassette.calls import Cassette
from evalkit.cassette.file_format import VERSION
from evalkit.cassette.inventory import is_too_old
from evalkit.cassette.protocols import is_write
from evalkit.model import Case, Diff, Suite
from evalkit.recording import reuse
from evalkit.recording.missed_engines import lost_engines
from evalkit.recording.proof import Prover
from evalkit.recording.redis_caches import ask_about_caches
from evalkit.recording.results import Recorded
from evalkit.recording.secrets import LiveSecrets
from evalkit.recording.shared_import import SharedImport
from evalkit.recording.throttle import Throttle
from evalkit.recording.variant_calls import cassette_to_reuse, has_fallen_behind
from evalkit.runner.protocol import Outcome
from evalkit.runner.slot import WorkerSlot
from evalkit.runner.tasks import task_for


def record_case(
    slot: WorkerSlot, case: Case, mode: RecordMode, force: bool, throttle: Throttle, shared: SharedImport
) -> Recorded:
    """Record a case. Unless `force` is given, a good cassette is not replaced by an outage."""
    suite = slot.suite
    path = store.own_cassette_path(suite, case.id)
    old = store.load_to_replace(path) if path.exists() else None
    reusable = cassette_to_reuse(suite, case, old, mode)
    if reusable:
        send = partial(_run_live, slot, case, RecordMode(reuse=True), throttle, shared)
        live = reuse.run_live(slot, case, reusable, mode, send)
    else:
        live = _run_live(slot, case, RecordMode(), throttle, shared, Cassette())
    recorded = Recorded(suite=suite.name, path=path, state="failed", live=live.run)
    if live.run.error or live.recording is None or live.recording.cassette is None:
        return recorded

    new = outages.with_outages_marked(old, shared.with_known_timings(live.recording.cassette))
    if old and not force:
        lost = lost_engines(suite, old, new)
        if lost:
            return recorded._replace(state="outage", outages=tuple(lost.items()))
    recorded = recorded._replace(outages=tuple(outages.failing_engines(new.every_call).items()))

    secrets = LiveSecrets(suite, case, live.recording, live.secrets)
    leak = secrets.why_not_storable(new, path)
    if leak:
        return recorded._replace(live=live.run._replace(error=leak))

    prover = Prover(slot, case, live.run, live.recording.seconds)
    ask_about_caches(suite, new, live.recording.stores, prover)
    default = store.default_cassette(suite, case.id)
    if default and not mode.refresh and _still_serves(default, suite, prover, secrets):
        path.unlink(missing_ok=True)
        return recorded._replace(path=default, state="shared")
    for candidate in refresh.candidates(old, new, suite.ignore_request, shared.candidates):
        if candidate is not new and secrets.leaks_in(candidate):  # in a line that it keeps from before
            continue
        if candidate is not old:
            cassette, mismatch = prover.calibrate(candidate)
            if mismatch is None:
                break
        elif not has_fallen_behind(suite, case.id) and _still_serves(path, suite, prover, secrets):
            return recorded._replace(state="unchanged")
    cassette = secrets.with_live_checks(cassette, prover.replayed)
    if mismatch:
        mismatch = mismatch._replace(stand_ins=secrets.needed_by_replay(partial(prover.holds_with, cassette)))
    if mismatch and mismatch.stand_ins:
        # What differs was made from a secret, so it is neither kept nor shown.
        cassette = prover.without_unmade_calls(cassette)
        mismatch = mismatch._replace(replayed=mismatch.replayed._replace(findings=()), diff=Diff())
    with files.locked(suite.cassettes):  # or another command may remove the import's file as unused
        store.save(path, cassette)
    return recorded._replace(state="written", mismatch=mismatch)


def _run_live(
    slot: WorkerSlot, case: Case, mode: RecordMode, throttle: Throttle, shared: SharedImport, draft: Cassette
) -> Outcome:
    """Run a case live. The throttle lets the first run alone, so the others get the answers to its import."""

    def run() -> Outcome:
        cassette = shared.with_answers(draft)._replace(version=VERSION)
        path = store.save_draft(slot.scratch / f"live-{id(slot)}.yaml", cassette)
        outcome = slot.run(task_for(case, mode, path))
        shared.learn(outcome)
        return outcome

    return throttle.run(run)


def _still_serves(path: Path, suite: Suite, prover: Prover, secrets: LiveSecrets) -> bool:
    """Say whether a stored cassette can stand for the live run as it is."""
    stored = store.load_to_replace(path)
    if stored.failed_proof or is_too_old(stored, suite) or not prover.still_holds(path):
        return False
    knows_asserts = secrets.with_live_checks(stored, prover.replayed) == stored
    return knows_asserts and _keeps_its_order(stored, prover)


def _keeps_its_order(old: Cassette, prover: Prover) -> bool:
    """Say whether the code orders the calls around writes as the cassette says.

    Which of several parallel calls is the nearest depends on latencies, so the old ones are replayed.
    """
    if not any(map(is_write, old.calls)):
        return True
    proved, _ = prover.calibrate(old)
    return refresh.has_same_order(old, proved)
