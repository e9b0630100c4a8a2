"""The session of a live run: it lets calls go out, watches them, and makes a cassette of them."""

from collections.abc import Iterable
from copy import deepcopy
from datetime import UTC, datetime
from itertools import accumulate
from pathlib import Path

from evalkit.capture import made_up_calls, session
from evalkit.capture.determinism import randomness, task_ids
from evalkit.capture.live_call import LiveCall
from evalkit.capture.mode import RecordMode
from evalkit.capture.playback import Playback
from evalkit.capture.session import MAIN_TASK, Session
from evalkit.cassette import kept_draws, refresh
from evalkit.cassette.calls import Call, Cassette, Race, Request
from evalkit.cassette.file_format import VERSION
from evalkit.cassette.matching import Matcher
from evalkit.cassette.outages import reusable_calls
from evalkit.cassette.secrets.redact import Redactor
from evalkit.cassette.unmatched import without_marks
from evalkit.errors import EvalkitError
from evalkit.model import Finding, Note, Suite

TYPE_CHECKING = False
if TYPE_CHECKING:
    from evalkit.capture.determinism.randomness.resend_guard import ResendGuard

# The note of a live run that must start again. Its `requested` lists the kept draws that must be fresh.
START_AGAIN: Note = "request_changed"


class _RunStopped(BaseException):
    """Ends a run that must start again. It is no `Exception`, so that the program does not retry."""


def timestamp(moment: datetime) -> str:
    """Return a moment in UTC as a cassette holds it."""
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def start_live_run(old: Cassette, mode: RecordMode) -> Cassette:
    """Return the cassette that a live run starts from: the old calls, with a new date and seed.

    Where calls are reused, so are the `kept_draws`, which `recording.reuse` has chosen for them.
    """
    return old._replace(
        recorded=timestamp(datetime.now(UTC)),
        seed=randomness.new_seed(),
        version=VERSION,
        tasks=old.tasks if mode.reuse else (),
        kept_draws=old.kept_draws if mode.reuse else {},
    )


class Recorder(Session):
    """Records one case, or the target's import. `cassette` has the new date and seed, and the old calls."""

    live = True

    def __init__(
        self, suite: Suite, redactor: Redactor, cassette: Cassette, sandbox: Path, mode: RecordMode
    ) -> None:
        super().__init__(suite, redactor, cassette, sandbox)
        self.calls: list[Call] = []  # once the session is over, with their secrets still in them
        self._draws = randomness.start_recording()
        self._task_kinds = task_ids.current.kinds
        self._guard = self._new_guard() if mode.reuse else None
        self._old_calls = Matcher(reusable_calls(cassette.calls), suite.ignore_request)
        # Secrets are named at the end of the run, by where each first appeared. Matching must not name them.
        self._redactor_for_matching = deepcopy(redactor) if mode.reuse else redactor
        self._exchanges: list[tuple[LiveCall | Playback, str]] = []  # each with the task that made it
        self._stand_ins: dict[str, str] = {}  # for the secret variables that the program read
        self._race_outcomes: dict[str, Race] = {}

    def read_variable(self, name: str, value: str) -> None:
        """Remember the stand-in for a secret variable, which the replay will need."""
        if not name.lower().endswith("_proxy") and self.is_withheld(name, value):
            self._stand_ins.setdefault(name, self.redactor.variable(name, value) or "")

    def to_cassette(self, startup: "Recorder") -> Cassette:
        """Return the finished case's cassette, without secrets. `startup` recorded the target's import."""
        # A first pass learns every secret, so that each is also found where it appeared earlier.
        for call in (*startup.calls, *self.calls):
            self.redactor.call(call)
            if call.failure and call.failure.kind == "unstorable":
                raise EvalkitError(call.failure.message)
        own = self._own_cassette(later_calls=())
        imported = startup._own_cassette(later_calls=own.calls)
        if imported == Cassette():
            return own
        return own._replace(startup=imported)

    def fan_out(self) -> int:
        """Return the most live calls that were under way at once to one engine."""
        changes = []
        for exchange, _ in self._exchanges:
            if isinstance(exchange, LiveCall):
                changes.append((exchange.engine, exchange.started, +1))
                changes.append((exchange.engine, exchange.last_activity, -1))
        return max(accumulate(change for _, _, change in sorted(changes)), default=0)

    def answer(self, request: Request, engine: str | None = None) -> LiveCall | Playback | None:
        """Answer as any session does, but send nothing in which a kept draw takes a fresh one's place."""
        exchange = super().answer(request, engine)
        if not (self._guard and isinstance(exchange, LiveCall)) or self.is_over:
            return exchange
        with self._lock:
            # Keys travel in headers that are not stored, and only the stored body is decompressed.
            objections = self._guard.objections(request._replace(body=exchange.request.body))
            if not self._guard.has_objected:
                return exchange
            self._exchanges = [pair for pair in self._exchanges if pair[0] is not exchange]
            message = f"{exchange.request}: it holds a draw of the earlier recording"
            self.note(Finding(START_AGAIN, exchange.engine, message, requested=sorted(objections)))
        task = task_ids.current.get()
        if not task.path:
            raise _RunStopped(message)
        # Another thread must live to report, or the one that waits for it would hang.
        refused = made_up_calls.refused(exchange.engine, exchange.request)
        return Playback(refused, exchange.request, self.pacing, client_waits=task.client_waits)

    def _new_guard(self) -> "ResendGuard":
        from evalkit.capture.determinism.randomness.resend_guard import ResendGuard  # no replay needs it

        guard = ResendGuard(self._draws)
        startup = session.active
        if isinstance(startup, Recorder) and startup._guard:
            guard.follow(startup._guard)
        return guard

    def _answer(self, engine: str, request: Request, accepts: str) -> LiveCall | Playback:
        exchange = self._reuse(engine, request, accepts) or LiveCall(engine, request, accepts)
        self._exchanges.append((exchange, task_ids.current.get().path))
        return exchange

    def _reuse(self, engine: str, request: Request, accepts: str) -> Playback | None:
        """Answer from the old cassette, if that was asked for and it has this very request."""
        if self._guard is None:
            return None
        redacted = self._redactor_for_matching.request(request)
        task = task_ids.current.get()
        asker = task.path or MAIN_TASK
        call, note = self._old_calls.play(engine, redacted, asker)
        if call is None:  # a cassette of format 1 does not say which unmatched headers were sent
            call, note = self._old_calls.play(engine, without_marks(redacted), asker)
            call = call and call._replace(request=call.request._replace(headers=redacted.headers))
        if call is None or note:
            return None
        self._guard.keep(call.request)
        return Playback(call, redacted, self.pacing, accepts, task.client_waits)

    def _answer_in_fork(self, engine: str, request: Request) -> None:
        return None  # it runs unrecorded, and the proof then reports it

    def _stop(self) -> None:
        self.is_over = True
        for exchange, _ in self._exchanges:
            call = exchange.to_call() if isinstance(exchange, LiveCall) else exchange.call
            self.calls.append(call)
        by_end = sorted(range(len(self.calls)), key=lambda index: self._exchanges[index][0].last_activity)
        for order, index in enumerate(by_end, 1):
            call = self.calls[index]
            _, task = self._exchanges[index]
            self.calls[index] = call._replace(timing=call.timing._replace(order=order, by=task))
        self._race_outcomes = self.races.outcomes()

    def _own_cassette(self, later_calls: Iterable[Call]) -> Cassette:
        """Return this session's part of the cassette. `later_calls` may hold ids that it made."""
        redacted = [self.redactor.call(call) for call in self.calls]
        return Cassette(
            calls=refresh.in_stable_order(redacted, self.suite.ignore_request),
            secrets=self._stand_ins,
            recorded=self.cassette.recorded,
            seed=self.cassette.seed,
            races=self._race_outcomes,
            tasks=tuple(self._task_kinds.used.values()) if self._draws.was_used else (),
            kept_draws=self._draws_to_keep((*redacted, *later_calls)),
        )

    def _draws_to_keep(self, calls: Iterable[Call]) -> dict[str, str]:
        """Return the draws that a replay needs, and the ids that a later `record --missing` will."""
        made = self._draws.ids.copy()
        kept = kept_draws.ids_in_requests(made, (call.request for call in calls))
        is_used = {kept_draws.SEED: self.cassette.seed is not None, kept_draws.DATE: self.cassette.recorded}
        for name, value in self.cassette.kept_draws.items():
            if name in made or is_used.get(name):
                kept[name] = value
        if self._draws.id_times:
            kept |= self._draws.id_times.to_kept_draws()
        return kept
