"""The live run of `record --missing` and `--engine`, which keeps the old calls that still fit.

A kept call fits only if the program draws what it drew then. So the run keeps the ids that those calls hold,
and the seed and the date if offline replays show that the calls depend on them. The recorder stops the run
before it sends a request with anything that must be fresh. The run then starts again without that, and with
the answers that it has paid for.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path

from evalkit.capture.determinism.randomness import new_seed
from evalkit.capture.mode import ProofMode, RecordMode, ReplayMode
from evalkit.capture.recorder import START_AGAIN, timestamp
from evalkit.cassette import kept_draws, store
from evalkit.cassette.calls import Call, Cassette
from evalkit.cassette.file_format import VERSION
from evalkit.cassette.kept_draws import DATE, SEED, SPENT
from evalkit.cassette.outages import reusable_calls
from evalkit.cassette.protocols import is_incidental, is_write
from evalkit.errors import EvalkitError, TargetImportError
from evalkit.model import Case, Finding, Run
from evalkit.runner.protocol import Outcome
from evalkit.runner.slot import WorkerSlot
from evalkit.runner.tasks import task_for

_MAX_STARTS = 30  # after so many, the run keeps no draw
_REFUSALS = (400, 401, 403)  # how services answer a signature or a token whose date is old
_MISSES = ("not_recorded", "request_changed", "unplayed")
_CHOICES = ((), (SEED,), (DATE,))  # what to keep, if not both; the least first


def run_live(
    slot: WorkerSlot, case: Case, old: Cassette, mode: RecordMode, send: Callable[[Cassette], Outcome]
) -> Outcome:
    """Run a case live, and send only the calls that `old` lacks or that `mode` refreshes.

    `send` makes one live run, which starts from the cassette that it is given.
    """
    chosen = _choose_seed_and_date(slot, case, old, mode.refresh)
    draft = _with_reusable_calls(_without_outdated_calls(slot, case, chosen), mode.refresh)
    stable = _stable_tokens(slot, case, old, draft)
    draft = _with_spent(draft, old, stable)

    for _ in range(_MAX_STARTS):
        try:
            outcome = send(draft)
        except TargetImportError as error:
            new = None
            dropped = _objections(error.findings) or _date_in(draft.startup)
            if not dropped:
                raise
        else:
            new = outcome.recording.cassette if outcome.recording else None
            dropped = _objections(outcome.run.findings)
            if new and not dropped and (outcome.run.error or any(map(_is_refusal, _paid_calls(draft, new)))):
                dropped = _date_in(draft)  # the program may have signed a request itself
            if not dropped:
                return outcome
        draft = _with_reusable_calls(_without(_with_paid_calls(draft, new), dropped), ())
        if new:
            unkept = new._replace(calls=tuple(_not_among(new.calls, draft.calls)))
            draft = _with_spent(draft, unkept, stable)
    return send(_without(draft, {*draft.kept_draws, *(draft.startup or Cassette()).kept_draws}))


def _without_outdated_calls(slot: WorkerSlot, case: Case, old: Cassette) -> Cassette:
    """Leave out the answers that today's writes may have changed, as an offline replay shows."""
    try:
        facts = slot.run(task_for(case, ProofMode(), _write(slot, _as_of_today(old)))).proof
    except EvalkitError:
        return old
    if facts is None:
        return old

    before_new_write: set[int] = set()
    for engine, positions in facts.newly_written.items():
        calls = [call for call in old.calls if call.engine == engine and not is_incidental(call)]
        before_new_write.update(id(call) for position, call in enumerate(calls) if position in positions)

    def is_outdated(call: Call) -> bool:
        may_follow_write = call.engine in facts.newly_written and id(call) not in before_new_write
        return call.engine in facts.moved_engines or (may_follow_write and not is_write(call))

    return old._replace(calls=tuple(call for call in old.calls if not is_outdated(call)))


# Whether the old calls need the old seed and date


def _choose_seed_and_date(slot: WorkerSlot, case: Case, old: Cassette, refresh: Collection[str]) -> Cassette:
    """Return the old cassette with the least of its seed and date in `kept_draws` that loses no call."""
    if slot.suite.command or old.seed is None:  # neither reaches another program, or an imported recording
        return old
    fresh_seed = new_seed()  # the live run gets the very one that was tried, which may have matched by luck

    def replay(cassette: Cassette) -> Run:
        try:
            return slot.run(task_for(case, ReplayMode(), _write(slot, _as_of_today(cassette)))).run
        except EvalkitError as error:
            return Run(case.id, has_output=False, error=str(error))

    def misses(run: Run) -> int:
        return sum(finding.note in _MISSES and finding.engine not in refresh for finding in run.findings)

    with_both = _keeping(old, (SEED, DATE), fresh_seed)
    best = replay(with_both)
    if best.error and (not best.calls or any(finding.note == "unplayed" for finding in best.findings)):
        return with_both  # what the calls after the error need is not known
    for choice in _CHOICES:
        cassette = _keeping(old, choice, fresh_seed)
        run = replay(cassette)
        if misses(run) <= misses(best) and len(run.calls) >= len(best.calls):
            return cassette
    return with_both


def _keeping(old: Cassette, choice: Collection[str], fresh_seed: int) -> Cassette:
    kept = dict(old.kept_draws)
    if old.seed is not None:
        kept[SEED] = kept.get(SEED, str(old.seed)) if SEED in choice else str(fresh_seed)
    kept_date = kept.pop(DATE, old.recorded)
    if kept_date and DATE in choice:
        kept[DATE] = kept_date
    # The import always keeps its seed, since cases share it only while their cassettes agree on it.
    startup = old.startup and _keeping(old.startup, (*choice, SEED), fresh_seed)
    return old._replace(kept_draws=kept, startup=startup)


def _as_of_today(cassette: Cassette) -> Cassette:
    """Return the cassette as a live run would begin it now. The import's date is the hour's, to be shared."""
    now = datetime.now(UTC)
    startup = cassette.startup
    if startup and startup.recorded:
        startup = startup._replace(recorded=timestamp(now.replace(minute=0, second=0, microsecond=0)))
    return cassette._replace(recorded=timestamp(now), startup=startup)


# What the old requests got from the kept draws


def _stable_tokens(slot: WorkerSlot, case: Case, old: Cassette, draft: Cassette) -> set[str] | None:
    """Return the tokens that the program sends whatever it draws, or None if no kept draw matters."""
    if slot.suite.command or old.seed is None:
        return None
    if not kept_draws.tokens_in(call.request for call in old.every_call):
        return None
    has_old_seed = draft.kept_draws.get(SEED) == old.kept_draws.get(SEED, str(old.seed))
    startup = old.startup
    if startup and startup.seed is not None:
        startup = startup._replace(seed=startup.seed + 1, kept_draws={})  # the same for all, to share it
    elif not has_old_seed and draft.kept_draws.keys() <= {SEED}:
        return None
    fresh = _as_of_today(old._replace(seed=new_seed(), kept_draws={}, startup=startup))
    try:
        facts = slot.run(task_for(case, ProofMode(list_requests=True), _write(slot, fresh))).proof
    except EvalkitError:
        return set()
    return kept_draws.tokens_in(call.request for call in facts.sent_requests) if facts else set()


def _with_spent(draft: Cassette, sent: Cassette, stable: set[str] | None) -> Cassette:
    """Return the draft with the drawn tokens of calls that were sent, for the recorder to hold back."""
    if stable is None:
        return draft
    spent = kept_draws.tokens_in(call.request for call in sent.calls) - stable
    spent.update(draft.kept_draws.get(SPENT, "").split())
    kept = {**draft.kept_draws, SPENT: " ".join(sorted(spent))} if spent else draft.kept_draws
    startup = draft.startup and _with_spent(draft.startup, sent.startup or Cassette(), stable)
    return draft._replace(kept_draws=kept, startup=startup)


# From one start to the next


def _objections(findings: Iterable[Finding]) -> set[str]:
    """Return the kept draws for which the recorder stopped the run."""
    return {str(draw) for finding in findings if finding.note == START_AGAIN for draw in finding.requested}


def _date_in(draft: Cassette | None) -> set[str]:
    """Return `DATE` if the cassette or its import keeps one."""
    if draft is None:
        return set()
    return {DATE} & draft.kept_draws.keys() | _date_in(draft.startup)


def _is_refusal(call: Call) -> bool:
    """Say whether a service refused a call, or a recorded function raised, which is how it would tell."""
    if call.failure and call.failure.kind == "raised":
        return True
    return call.response is not None and call.response.status in _REFUSALS


def _paid_calls(draft: Cassette, new: Cassette) -> list[Call]:
    """Return the calls of a run, and of its import, that its draft did not answer."""
    return _not_among(new.every_call, draft.every_call)


def _not_among(calls: Iterable[Call], others: Iterable[Call]) -> list[Call]:
    unused = Counter((call.engine, call.request, call.response) for call in others)
    found = []
    for call in calls:
        key = call.engine, call.request, call.response
        unused[key] -= 1
        if unused[key] < 0:
            found.append(call)
    return found


def _with_paid_calls(draft: Cassette, new: Cassette | None) -> Cassette:
    """Return the draft with the whole answers that a stopped run got, and the ids in their requests."""
    if new is None:
        return draft
    paid = [call for call in _not_among(new.calls, draft.calls) if not (call.failure or _is_refusal(call))]
    return draft._replace(
        calls=(*draft.calls, *paid),
        kept_draws={**draft.kept_draws, **kept_draws.ids_among(new.kept_draws)},
        startup=new.startup and _with_paid_calls(draft.startup or Cassette(), new.startup),
    )


def _without(draft: Cassette, dropped: Collection[str]) -> Cassette:
    """Return the draft without the kept draws that have these names or values."""
    kept = {name: value for name, value in draft.kept_draws.items() if not {name, value} & {*dropped}}
    return draft._replace(kept_draws=kept, startup=draft.startup and _without(draft.startup, dropped))


def _with_reusable_calls(
    cassette: Cassette, refresh: Collection[str], later: Iterable[Call] = ()
) -> Cassette:
    """Return only the calls that may be kept, and the draws that they or the `later` calls may need."""
    calls = tuple(call for call in reusable_calls(cassette.calls) if call.engine not in refresh)
    startup = cassette.startup and _with_reusable_calls(cassette.startup, refresh, calls)
    kept = _draws_for(cassette.kept_draws, (*calls, *later))
    return cassette._replace(calls=calls, kept_draws=kept, startup=startup)


def _draws_for(kept: Mapping[str, str], calls: Iterable[Call]) -> dict[str, str]:
    ids = kept_draws.ids_in_requests(kept_draws.ids_among(kept), (call.request for call in calls))
    return ids | {name: kept[name] for name in (SEED, DATE, SPENT) if name in kept}


def _write(slot: WorkerSlot, cassette: Cassette) -> Path:
    return store.save_draft(slot.scratch / f"kept-{id(slot)}.yaml", cassette._replace(version=VERSION))
