"""The session of a replay: it answers every call from the cassette, and notes each that does not fit."""

from collections import Counter
from pathlib import Path

from evalkit.capture import made_up_calls, model_caches
from evalkit.capture.call_log import CallLog, NumberedPlayback, Play
from evalkit.capture.command_pace import ProgramPace
from evalkit.capture.determinism import task_ids
from evalkit.capture.determinism.races.log import RaceLog
from evalkit.capture.determinism.time.clock import clock, real_now, real_sleep
from evalkit.capture.live_call import LiveCall
from evalkit.capture.mode import FaultMode, ProofMode
from evalkit.capture.playback import Playback
from evalkit.capture.session import MAIN_TASK, Session
from evalkit.capture.silenced import EmptyPlayback, is_silenced
from evalkit.capture.timeline import MadeCall
from evalkit.cassette.calls import Call, Cassette, Request, Timing
from evalkit.cassette.matching import Matcher, describe_request, endpoint_of
from evalkit.cassette.protocols import is_incidental, is_setup
from evalkit.cassette.secrets.redactor import Redactor
from evalkit.model import Engine, Finding, Suite

_OVERTAKING_SECONDS = 2.0  # real; how long another program's call waits for one that it has overtaken
_OVERTAKING_POLL_SECONDS = 0.005
_FAULT_HANG_SECONDS = 300.0  # how long a failing engine hangs, where the client sets no time-out


class Player(Session):
    """Replays one case, or the target's import."""

    live = False
    playback_class = NumberedPlayback

    def __init__(self, suite: Suite, redactor: Redactor, cassette: Cassette, sandbox: Path) -> None:
        super().__init__(suite, redactor, cassette, sandbox)
        self.races = RaceLog(cassette.races, self.pacing.trust)
        self.playbacks: list[Playback] = []
        self.log = CallLog(cassette.calls)
        self.program_pace: ProgramPace | None = None  # once another program has made a call
        self.hints: list[str] = []
        self.moved_engines: set[str] = set()  # those with a call that has moved across a write
        self.newly_written: dict[str, set[int]] = {}  # see `ProofFacts.newly_written`
        self.silenced_calls: Counter[str] = Counter()  # see `Run.silenced_calls`
        self._blur = redactor.blur(cassette)
        self._by_name: Request | None = None  # the latest request, as imported calls are stored
        self._matcher = Matcher(_playable_calls(cassette), suite.ignore_request, self._blur)

    @property
    def played_nothing(self) -> bool:
        """Whether the cassette has calls, and the program made none."""
        return not self.playbacks and any(map(self._is_expected, self.cassette.calls))

    def answer(self, request: Request, engine: str | None = None) -> LiveCall | Playback | None:
        """Answer as any session does. Another program's call first waits for those that it has overtaken."""
        exchange = super().answer(request, engine)
        if isinstance(exchange, Playback) and not isinstance(exchange, EmptyPlayback):
            with self._lock:
                self.redactor.uses.note(request, exchange.request, exchange.call)
        if isinstance(exchange, Playback) and task_ids.current.get().client_waits:
            # If it sent both at once, either may arrive first. If it waits for this answer, it has changed.
            deadline = real_now() + _OVERTAKING_SECONDS
            while self.log.is_early(exchange) and real_now() < deadline:
                real_sleep(_OVERTAKING_POLL_SECONDS)
        return exchange

    def masked_output(self, json_text: str) -> str:
        """Return an output's JSON without its secrets."""
        return self.redactor.masker.output(json_text)

    def calls_made(self) -> list[MadeCall]:
        """Return the calls that the program got."""
        plays = self.log.plays()
        return [_made_call(playback, plays.get(playback)) for playback in self.playbacks]

    def take_live_calls(self) -> dict[str, int]:
        """Return how many calls went to each live engine. A plain replay has none."""
        return {}

    def _answer(self, engine: str, request: Request, accepts: str) -> LiveCall | Playback:
        return self._playback(engine, self._as_matched(request), accepts)

    def _as_matched(self, request: Request) -> Request:
        """Return a request without its secrets, as the cassette would hold it."""
        self._by_name = self._blur and self.redactor.by_name(request)
        request = self.redactor.masker.request(request)
        return self._by_name if self._by_name and self.redactor.is_format_1 else request

    def _restored(self, call: Call) -> Call:
        return self.redactor.masker.restore(call)

    def _playback(self, engine: str, request: Request, accepts: str) -> Playback:
        task = task_ids.current.get()
        call, recorded = self._call_for(engine, request)
        call = self._restored(call)
        if task.client_waits:
            if self.program_pace is None:
                self.program_pace = ProgramPace(self.suite, self.cassette, self.pacing, self.playbacks)
            playback = self.program_pace.playback(call, request, accepts, task.client_waits)
        else:
            playback = self.playback_class(call, request, self.pacing, accepts)
        self.playbacks.append(playback)
        if recorded and not is_incidental(recorded):
            self.log.add(Play(recorded, playback, task, started=task_ids.next_event()))
        return playback

    def _call_for(self, engine: str, request: Request) -> tuple[Call, Call | None]:
        """Apply the matching rule. Return the call to play, and the recorded call if the request has one."""
        asker = task_ids.current.get().path or MAIN_TASK
        call, note = self._matcher.play(engine, request, asker, self._by_name)
        if call is None:
            return self._call_for_unrecorded(engine, request), None
        if is_incidental(call):  # the case takes as long with it as without it
            return call._replace(timing=Timing(pieces=call.timing.pieces)), call
        if note:
            why_not = self.log.why_not_repeatable(call)
            if why_not:
                return self._call_for_repeat(call, why_not), None
            self.note(Finding(note, engine, str(request)))
        return self._timed(call, in_recorded_order=not note), call

    def _call_for_repeat(self, call: Call, why_not: str) -> Call:
        """Give an answer that cannot be known to hold again, so that the program can run to its end."""
        self.note(Finding("not_recorded", call.engine, f"{call.request}: {why_not}"))
        return self._timed(call, in_recorded_order=False)

    def _call_for_unrecorded(self, engine: str, request: Request) -> Call:
        """Answer with the most similar call, so that the report can show how the request changed."""
        for written in self.log.engines_written_by(engine, request) - self.newly_written.keys():
            self.newly_written[written] = self.log.answered_so_far(written)
        library = model_caches.downloading_library()
        if library:
            self.hints.append(model_caches.cold_cache_hint(library))
        nearest = self._matcher.nearest(engine, request)
        if nearest is None:
            self.note(Finding("not_recorded", engine, str(request)))
            return made_up_calls.refused(engine, request)
        ignored = self.suite.ignore_request
        changed = Finding(
            note="request_changed",
            engine=engine,
            message=str(request),
            recorded=describe_request(nearest.request, ignored, nearest.match),
            requested=describe_request(request, ignored, nearest.match),
        )
        self.note(changed)
        return self._timed(nearest, in_recorded_order=False)

    def _timed(self, call: Call, *, in_recorded_order: bool) -> Call:
        """Return the call with the timing that it is to be played at."""
        if not in_recorded_order:
            call = call._replace(timing=call.timing._replace(order=0))
        return call

    def _answer_in_fork(self, engine: str, request: Request) -> Playback:
        self.escaped(engine, "a process that the target forked made this call")
        return Playback(made_up_calls.refused(engine, request), request, self.pacing)

    def _stop(self) -> None:
        clock.settle()  # so that the number of calls never depends on which thread ran last
        self.is_over = True
        self._forget_own_servers()
        for playback in self.playbacks:
            playback.end_silence()
        for call in self._matcher.unplayed():
            if self._is_expected(call):
                self.note(Finding("unplayed", call.engine, str(call.request)))
            elif not is_incidental(call):
                self.silenced_calls[call.engine] += 1
                self.log.forget(call)
        self._note_moved_calls()
        if self.program_pace and self.program_pace.has_close_answers():
            self.pacing.trust.ask()

    def _forget_own_servers(self) -> None:
        """Forget the calls with which the program tried a server of its own, until that had started."""
        engines = {each.call.engine for each in self.playbacks if self.allowed.was_served(each.request.url)}
        for engine in engines:
            self.newly_written.pop(engine, None)
        self.playbacks[:] = [each for each in self.playbacks if each.call.engine not in engines]
        self._findings = {key: each for key, each in self._findings.items() if each.engine not in engines}

    def _is_expected(self, call: Call) -> bool:
        """Say whether unchanged code plays a recorded call. An older cassette may hold silenced ones."""
        if is_incidental(call) or call.kind == "function":
            return not is_incidental(call)
        engine = self._engine_of(call.request.url)
        if endpoint_of(engine, call.request) in self._silenced_endpoints:  # it is stored without its sender
            return False
        return not is_silenced(call.request, self.suite.engines.get(engine))

    def _note_moved_calls(self) -> None:
        on_real_clock = self.served_another_program or clock.is_paced()
        for call, earlier in self.log.moved_calls(self.pacing.trust, on_real_clock=on_real_clock):
            why = f"it was recorded after {earlier.request}, and a write may change what the engine answers"
            self.note(Finding("not_recorded", call.engine, f"{call.request}: {why}"))
            self.moved_engines.update((call.engine, earlier.engine))


def _made_call(playback: Playback, play: Play | None) -> MadeCall:
    as_heard = playback.call._replace(request=playback.request)
    made = MadeCall(playback.call, as_heard, playback.start * 1000, playback.seconds_taken() * 1000)
    if play is None:
        return made
    if as_heard.response and not play.playback.got_response:
        made = made._replace(as_heard=as_heard._replace(response=None, failure=None))
    task = None if play.task.client_waits else play.task
    return made._replace(branch=play.branch, recorded_order=play.call.timing.order, task=task)


def _playable_calls(cassette: Cassette) -> list[Call]:
    """Return the case's calls, and the import's setup of connections, since a pool may make more."""
    own = {call.request for call in cassette.calls}
    imported = cassette.startup.calls if cassette.startup else ()
    return [*cassette.calls, *(call for call in imported if is_setup(call) and call.request not in own)]


class FaultPlayer(Player):
    """Replays with one engine failing, for `ablate`."""

    def __init__(
        self, suite: Suite, redactor: Redactor, cassette: Cassette, sandbox: Path, mode: FaultMode
    ) -> None:
        super().__init__(suite, redactor, cassette, sandbox)
        self._mode = mode
        self.races = RaceLog({})  # the recorded winners say nothing about a run with an engine down
        self.pacing.extra_wait = _FAULT_HANG_SECONDS

    def _call_for(self, engine: str, request: Request) -> tuple[Call, Call | None]:
        if engine == self._mode.engine:
            return made_up_calls.faulty(engine, request, self._mode.fault), None
        return super()._call_for(engine, request)

    def _note_longer_wait(self, call: Call, recorded_seconds: float) -> None:
        if call.engine != self._mode.engine:
            super()._note_longer_wait(call, recorded_seconds)


class ProofPlayer(Player):
    """Replays a new cassette for `record`, and measures what only a replay can tell."""

    def __init__(
        self, suite: Suite, redactor: Redactor, cassette: Cassette, sandbox: Path, mode: ProofMode
    ) -> None:
        suite = suite._replace(ignore_request=suite.ignore_request + mode.ignore_request)
        super().__init__(suite, redactor, cassette, sandbox)
        for url in mode.caches:
            cache = (self.declared_engine(url) or Engine(url))._replace(cache=True)
            self.suite = self.suite._replace(engines={**self.suite.engines, self._engine_of(url): cache})
        self._mode = mode
        self.unsent_calls: list[Call] = []
        self.pacing.extra_wait = mode.extra_wait
        if mode.clock_skew:
            self.pacing.lag = mode.clock_skew

    def unreached_engines(self) -> tuple[str, ...]:
        """Return the engines that answered live and were never asked, unless a call was still under way.

        The live run may have filled a cache under `allow`. Then one path that is left out is enough.
        """
        if not all(playback.was_answered for playback in self.playbacks):
            return ()
        answered = [call for call in self.cassette.calls if self._is_expected(call) and not call.failure]
        asked = {self._reach_of(each.call) for each in self.playbacks if not is_setup(each.call)}
        return tuple(sorted({call.engine for call in answered if self._reach_of(call) not in asked}))

    def _reach_of(self, call: Call) -> object:
        return endpoint_of(call.engine, call.request) if self.suite.allow else call.engine

    def _call_for_unrecorded(self, engine: str, request: Request) -> Call:
        return self._unsent(engine, request) or super()._call_for_unrecorded(engine, request)

    def _call_for_repeat(self, call: Call, why_not: str) -> Call:
        return self._unsent(call.engine, call.request) or super()._call_for_repeat(call, why_not)

    def _unsent(self, engine: str, request: Request) -> Call | None:
        """Return a call that never answers, if those of background threads are being collected."""
        is_background = bool(task_ids.current.get().path)
        if not (self._mode.collect_unsent and is_background):
            return None
        call = made_up_calls.unsent(engine, request)
        self.unsent_calls.append(call)
        return call
