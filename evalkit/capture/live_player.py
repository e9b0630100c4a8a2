"""The session of a replay with `--live`, in which some engines answer what the cassette lacks."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from types import FrameType

from evalkit.capture import made_up_calls, secret_variables, session
from evalkit.capture.determinism.time import date
from evalkit.capture.determinism.time.clock import clock
from evalkit.capture.live_call import LiveCall
from evalkit.capture.nested_calls import inside_call
from evalkit.capture.network import isolation
from evalkit.capture.playback import Playback
from evalkit.capture.player import Player
from evalkit.capture.real_keys import RealKeys
from evalkit.capture.timeline import MadeCall
from evalkit.cassette import outages, protocols
from evalkit.cassette.calls import Call, Cassette, Failure, Request
from evalkit.cassette.secrets.call_texts import request_text
from evalkit.cassette.secrets.redactor import Redactor
from evalkit.cassette.secrets.stand_ins import PLACEHOLDER, name_in
from evalkit.model import Finding, Suite

# These put the date into a signature or a token, which a live engine holds to its own clock.
_SIGNING_LIBRARIES = frozenset(
    {"botocore", "aiobotocore", "requests_aws4auth", "aws_requests_auth", "opensearchpy", "minio"}
    | {"google", "azure", "msal", "jwt", "jose", "authlib", "oauthlib"}
)
_REFUSALS = (401, 403)


class _SentCall(LiveCall):
    """A live call that says when it is over."""

    def __init__(
        self, engine: str, request: Request, accepts: str, on_end: Callable[[LiveCall], None]
    ) -> None:
        super().__init__(engine, request, accepts)
        self._on_end = on_end

    def fail(self, failure: Failure, timeout: float | None = None) -> None:
        super().fail(failure, timeout)
        self._on_end(self)

    def close(self) -> None:
        super().close()
        self._on_end(self)


class LivePlayer(Player):
    """Replays one case, or the target's import, with the engines of `suite.live_engines` to fall back on."""

    has_real_keys = True

    def __init__(self, suite: Suite, redactor: Redactor, cassette: Cassette, sandbox: Path) -> None:
        calls = [call for call in cassette.calls if call.engine not in suite.live_engines or _can_mix(call)]
        super().__init__(suite, redactor, cassette._replace(calls=tuple(calls)), sandbox)
        startup = session.active
        self._keys: RealKeys = (
            startup._keys if isinstance(startup, LivePlayer) else RealKeys(suite, redactor, self.allowed)
        )
        self._sent: dict[LiveCall, Request] = {}  # each with its request as it may be shown
        self._starts: dict[LiveCall, float] = {}  # like `Playback.start`
        self._under_way: set[LiveCall] = set()
        self._unlearnt: list[LiveCall] = []
        self._real_requests: dict[Playback, Request] = {}
        self._posted_to: set[str] = set()  # the engines that a live call may have changed
        self._skipped_writes: dict[str, Request] = {}  # by engine
        # In the worker's folder, so that the import's calls are counted once, with its first case.
        self._tally = sandbox.parent / "live-calls"
        date.is_real_for = self._needs_real_date
        isolation.watch_only(False)

    @property
    def played_nothing(self) -> bool:
        """Whether the cassette has calls, and the program made none."""
        return super().played_nothing and not self._sent

    def may_connect(self) -> bool:
        """Say whether the code that is running is sending a live call."""
        return bool(inside_call.get() and self._under_way)

    def has_call_under_way(self) -> bool:
        """Say whether the program waits for an answer."""
        return super().has_call_under_way() or bool(self._under_way)

    def is_withheld(self, name: str, value: str) -> bool:
        """Withhold no variable."""
        return False

    def read_variable(self, name: str, value: str) -> None:
        """Remember a variable that may be a key."""
        if not (name.lower().endswith("_proxy") or session.is_kept(name, value, self.suite, self.allowed)):
            with self._lock:
                self._keys.read.setdefault(name, value)

    def without_secrets(self, text: str) -> str:
        """Return a text with stand-ins for its secrets, so that it is the same as in a plain replay."""
        with self._lock:
            return super().without_secrets(self._keys.text(text))

    def masked_output(self, json_text: str) -> str:
        """Return an output's JSON without its secrets."""
        with secret_variables.unseen():
            return super().masked_output(self._keys.output(json_text))

    def calls_made(self) -> list[MadeCall]:
        """Return the calls that were played, and those that were sent."""
        made = super().calls_made()
        for live_call, call in zip(self._sent, self._sent_calls(), strict=True):
            start_ms = self._starts[live_call] * 1000
            made.append(MadeCall(call, call, start_ms, call.timing.latency + call.timing.transfer))
        return made

    def take_live_calls(self) -> dict[str, int]:
        """Return how many calls this worker has sent to each engine since it was last asked."""
        if not self._tally.exists():
            return {}
        engines = self._tally.read_text(encoding="utf-8").splitlines()
        self._tally.unlink()
        return dict(Counter(engines))

    def ask_engine_instead(self, playback: Playback) -> LiveCall | None:
        """Return a live call in place of a recorded one that lacks a part, if its engine is live."""
        with self._lock:
            request = self._real_requests.get(playback)
            if request is None or self._why_not_sent(playback.call.engine, request):
                return None
            self.playbacks.remove(playback)
            return self._send(playback.call.engine, request, playback.request, accepts="")

    def _answer(self, engine: str, request: Request, accepts: str) -> LiveCall | Playback:
        with secret_variables.unseen():
            self._learn_from_answers()
            shown = self._as_matched(self._keys.request(request))
        if engine not in self.suite.live_engines:
            return self._playback(engine, shown, accepts)
        is_write = protocols.is_sure_write(request)
        if is_write:
            self._skipped_writes.setdefault(engine, shown)
        if self._is_answered(engine, shown):
            playback = self._playback(engine, shown, accepts)
            self._real_requests[playback] = request
            return playback
        why_not = "it is a write, and --live sends none" if is_write else self._why_not_sent(engine, request)
        if why_not:
            self.note(Finding("not_recorded", engine, f"{shown}: {why_not}"))
            return Playback(made_up_calls.refused(engine, shown), shown, self.pacing)
        return self._send(engine, request, shown, accepts)

    def _sent_calls(self) -> list[Call]:
        return [live_call.to_call()._replace(request=shown) for live_call, shown in self._sent.items()]

    def _is_answered(self, engine: str, request: Request) -> bool:
        """Say whether the cassette has an answer that is known to hold."""
        is_read = request.kind == "http" and not protocols.is_write(Call(engine, request))
        if is_read and engine in self._posted_to:
            return False
        call, note = self._matcher.peek(engine, request, self._by_name)
        return call is not None and not (
            note and not protocols.is_incidental(call) and self.log.why_not_repeatable(call)
        )

    def _why_not_sent(self, engine: str, request: Request) -> str | None:
        if engine in self._skipped_writes:
            return f"its answer may depend on {self._skipped_writes[engine]}, and --live sends no write"
        stand_in = PLACEHOLDER.search(request_text(request))
        if stand_in:
            return f"--live needs the real value of {name_in(stand_in[0])}, which this machine does not have"
        return None

    def _send(self, engine: str, request: Request, shown: Request, accepts: str) -> LiveCall:
        live_call = _SentCall(engine, request, accepts, self._hear_of_end)
        self._sent[live_call] = shown
        self._starts[live_call] = self.pacing.now() - self.pacing.began
        self._unlearnt.append(live_call)
        self._under_way.add(live_call)
        if protocols.is_write(Call(engine, request)):
            self._posted_to.add(engine)
        with self._tally.open("a", encoding="utf-8") as file:
            file.write(f"{engine}\n")
        isolation.watch_only(True)
        clock.drift()
        clock.keep_real_pace_while(lambda: live_call in self._under_way)
        return live_call

    def _hear_of_end(self, live_call: LiveCall) -> None:
        with self._lock:
            self._under_way.discard(live_call)
            isolation.watch_only(bool(self._under_way))

    def _learn_from_answers(self) -> None:
        for live_call in list(self._unlearnt):
            call = live_call.to_call()
            if self.is_over or not (call.failure and call.failure.kind == "abandoned"):
                self._unlearnt.remove(live_call)
                self._keys.learn(call)

    def _restored(self, call: Call) -> Call:
        return self._keys.restore(super()._restored(call))

    def _needs_real_date(self, caller: FrameType) -> bool:
        return (
            self.may_connect() or caller.f_globals.get("__name__", "").partition(".")[0] in _SIGNING_LIBRARIES
        )

    def _stop(self) -> None:
        super()._stop()
        with self._lock, secret_variables.unseen():
            self._learn_from_answers()
            self._keys.text("")  # learns the variables that were read last
        for call in outages.unanswered(self._sent_calls()):
            why = f"the live engine failed ({call.outcome.partition(',')[0]})"
            if call.response and call.response.status in _REFUSALS:
                why += ". Check its key. If the program signs its requests, the replay's date is too old"
            self.note(Finding("not_recorded", call.engine, f"{call.request}: {why}"))


def _can_mix(call: Call) -> bool:
    """Say whether live calls may follow a recorded one. A login would hand out a stand-in for its token."""
    return not (outages.hands_out_secret(call) or protocols.is_turn(call))
