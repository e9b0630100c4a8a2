"""The session of a live run: it lets calls go out, watches them, and makes a cassette of them."""

import os
from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import accumulate
from pathlib import Path

from evalkit.capture import made_up_calls, session
from evalkit.capture.determinism import randomness, task_ids
from evalkit.capture.live_call import LiveCall
from evalkit.capture.mode import RecordMode
from evalkit.capture.nested_calls import inside_call
from evalkit.capture.playback import Playback
from evalkit.capture.secret_variables import unseen
from evalkit.capture.session import MAIN_TASK, Session
from evalkit.cassette import kept_draws, refresh
from evalkit.cassette.calls import Call, Cassette, Race, Request
from evalkit.cassette.file_format import VERSION
from evalkit.cassette.matching import Matcher
from evalkit.cassette.model_apis.inner_calls import marked_as_unwatched
from evalkit.cassette.outages import reusable_calls
from evalkit.cassette.protocols import is_setup
from evalkit.cassette.secrets.env_file import read_env_file
from evalkit.cassette.secrets.recording import Redacted, RunSoFar, redact_run
from evalkit.cassette.secrets.redactor import Redactor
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
        calls=old.calls if old.had_live_run else tuple(map(marked_as_unwatched, old.calls)),
        recorded=timestamp(datetime.now(UTC)),
        seed=randomness.new_seed(),
        version=VERSION,
        tasks=old.tasks if mode.reuse else (),
        kept_draws=old.kept_draws if mode.reuse else {},
    )


class Recorder(Session):
    """Records one case, or the target's import. `cassette` has the new date and seed, and the old calls."""

    live = True
    has_real_keys = True
    playback_class = Playback  # of a call that is reused

    def __init__(
        self,
        suite: Suite,
        redactor: Redactor,
        cassette: Cassette,
        sandbox: Path,
        mode: RecordMode,
        startup: "Recorder | None" = None,
    ) -> None:
        super().__init__(suite, redactor, cassette, sandbox)
        self.calls: list[Call] = []  # once the session is over, with their secrets still in them
        self._startup = startup  # in a case, what recorded the target's import
        self._draws = randomness.start_recording()
        self._task_kinds = task_ids.current.kinds
        self.plays_calls = mode.reuse
        self.pacing.is_live = True
        self.pacing.trust.is_granted = not cassette.program_files  # this run must show who wins today
        self._guard = self._new_guard() if mode.reuse else None
        self._blur = redactor.blur(cassette)
        self._old_calls = Matcher(reusable_calls(cassette.calls), suite.ignore_request, self._blur)
        self._exchanges: list[tuple[LiveCall | Playback, str]] = []  # each with the task that made it
        self._kept: dict[Playback, Request] = {}  # for each reused call, its request with the secrets in it
        self._read: dict[str, str] = {}  # the variables that the program read
        self._spelled_out: set[str] = set()  # those that it set to a secret in its own code
        self._so_far = RunSoFar(redactor, cassette.every_call, self._all_read())
        self._race_outcomes: dict[str, Race] = {}

    def read_variable(self, name: str, value: str) -> None:
        """Remember a variable that a replay may need a stand-in for."""
        if name in self._read or name in self._spelled_out or name.lower().endswith("_proxy"):
            return
        if not session.is_kept(name, value, self.suite, self.allowed):
            with self._lock:
                self._read[name] = value

    def set_variable(self, name: str, value: str) -> None:
        """Hear that the program has set a variable. One from its own code needs no stand-in."""
        if self._all_read().get(name) == value:  # as `load_dotenv` does. A replay sets the stand-in
            return
        if self.redactor.keep_variable(name, value) or self.redactor.sources.is_written_down(value):
            self._spelled_out.add(name)

    def without_secrets(self, text: str) -> str:
        """Return a text with stand-ins for its secrets, so that it is the same live and at replay."""
        with self._lock:
            return super().without_secrets(self._so_far.without_variables(text))

    def redact(self, outputs: Sequence[str]) -> Redacted:
        """Take the secrets out of the finished run, with its import, and out of these texts of JSON."""
        calls = [*(self._startup.calls if self._startup else ()), *self.calls]
        read = dict(self._all_read())
        everything = {**read_env_file(self.suite.root / ".env"), **os.environ}
        unread = {
            name: value
            for name, value in everything.items()
            if name not in read and self.is_withheld(name, value)
        }
        return redact_run(self.redactor, calls, outputs, read, unread)

    def to_cassette(self, redacted: Redacted) -> Cassette:
        """Return the finished case's cassette."""
        startup = self._startup
        assert startup, "a case follows an import"
        for call in redacted.calls:
            if call.failure and call.failure.kind == "unstorable":
                raise EvalkitError(call.failure.message)
        stand_ins = redacted.stand_ins
        for_case = {name: value for name, value in stand_ins.items() if name in self._read}
        for_import = {
            name: value for name, value in stand_ins.items() if name in startup._read or name not in for_case
        }
        count = len(startup.calls)
        own = self._own_cassette(redacted.calls[count:], for_case, later_calls=())
        imported = startup._own_cassette(redacted.calls[:count], for_import, later_calls=own.calls)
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
        if not (self._guard and isinstance(exchange, LiveCall)) or self.is_over or inside_call.get():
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

    def ask_engine_instead(self, playback: Playback) -> LiveCall | None:
        """Return a live call, which takes the reused call's place in the new cassette."""
        with self._lock:
            live_call = LiveCall(playback.call.engine, self._kept[playback], accepts="")
            self._exchanges = [(live_call if each is playback else each, by) for each, by in self._exchanges]
        return live_call

    def has_call_under_way(self) -> bool:
        """Say whether the program waits for an answer, live or kept."""
        live_calls = [exchange for exchange, _ in self._exchanges if isinstance(exchange, LiveCall)]
        return super().has_call_under_way() or any(call.is_under_way() for call in live_calls)

    def _new_guard(self) -> "ResendGuard":
        from evalkit.capture.determinism.randomness.resend_guard import ResendGuard  # no replay needs it

        guard = ResendGuard(self._draws)
        if self._startup and self._startup._guard:
            guard.follow(self._startup._guard)
        return guard

    def _answer(self, engine: str, request: Request, accepts: str) -> LiveCall | Playback:
        exchange = self._reuse(engine, request, accepts) or LiveCall(engine, request, accepts)
        self._exchanges.append((exchange, task_ids.current.get().path))
        return exchange

    def _reuse(self, engine: str, request: Request, accepts: str) -> Playback | None:
        """Answer from the old cassette, if that was asked for and it has this very request."""
        if self._guard is None:
            return None
        for exchange in self._all_exchanges():
            if not self._so_far.has_seen(exchange):
                self._so_far.see(exchange, self._call_of(exchange))
        redacted = self._so_far.request(request)
        with unseen():
            by_name = self._blur and self.redactor.by_name(self._so_far.as_replayed(request))
        task = task_ids.current.get()
        asker = task.path or MAIN_TASK
        call, note = self._old_calls.play(engine, redacted, asker, by_name)
        if call is None:  # a cassette of format 1 does not say which unmatched headers were sent
            call, note = self._old_calls.play(engine, without_marks(redacted), asker)
            call = call and call._replace(request=call.request._replace(headers=redacted.headers))
        if call is None or note:
            return None
        self._guard.keep(call.request)
        restored = self._so_far.restore(call)
        playback = self.playback_class(restored, call.request, self.pacing, accepts, task.client_waits)
        self._kept[playback] = request
        return playback

    def _all_read(self) -> Mapping[str, str]:
        """Return a view of the variables that this run and its import read."""
        return ChainMap(self._read, self._startup._read) if self._startup else self._read

    def _all_exchanges(self) -> list[LiveCall | Playback]:
        earlier = self._startup._all_exchanges() if self._startup else []
        return [*earlier, *(exchange for exchange, _ in self._exchanges)]

    def _call_of(self, exchange: LiveCall | Playback) -> Call:
        """Return a call as far as it has got, with the request that the program made."""
        if isinstance(exchange, LiveCall):
            return exchange.to_call()
        if exchange not in self._kept:
            assert self._startup
            return self._startup._call_of(exchange)
        return exchange.call._replace(request=self._kept[exchange])

    def _answer_in_fork(self, engine: str, request: Request) -> None:
        return None  # it runs unrecorded, and the proof then reports it

    def _stop(self) -> None:
        self.is_over = True
        self._note_escapes()  # now, since a function's call keeps what its connections say about models
        # The program may have tried a server of its own until that had started.
        was_served = self.allowed.was_served
        self._exchanges = [pair for pair in self._exchanges if not was_served(pair[0].request.url)]
        for exchange, _ in self._exchanges:
            self.calls.append(self._call_of(exchange))
        self._forget_unfinished_setup()
        by_end = sorted(range(len(self.calls)), key=lambda index: self._exchanges[index][0].last_activity)
        for order, index in enumerate(by_end, 1):
            call = self.calls[index]
            _, task = self._exchanges[index]
            self.calls[index] = call._replace(timing=call.timing._replace(order=order, by=task))
        self._race_outcomes = self.races.outcomes()

    def _forget_unfinished_setup(self) -> None:
        """Forget how far a pool had got with one more connection, where it has set up others."""
        earlier = self._startup.calls if self._startup else []
        answered = {call.request for call in (*earlier, *self.calls) if is_setup(call)}
        for index, call in reversed(list(enumerate(self.calls))):
            if call.outcome == "abandoned" and call.request in answered:
                del self.calls[index], self._exchanges[index]

    def _own_cassette(
        self, redacted: list[Call], stand_ins: dict[str, str], later_calls: Iterable[Call]
    ) -> Cassette:
        """Return this session's part of the cassette. `later_calls` may hold ids that it made."""
        for position, (exchange, _) in enumerate(self._exchanges):
            if isinstance(exchange, Playback):  # a kept call keeps its lines
                redacted[position] = redacted[position]._replace(request=exchange.call.request)
        return Cassette(
            calls=refresh.in_stable_order(redacted, self.suite.ignore_request),
            secrets=stand_ins,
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
