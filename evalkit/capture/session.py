"""One case's calls: the one `answer(request)`, and the notes that the pipeline cannot catch."""

import os
import time
from _thread import RLock
from dataclasses import replace
from pathlib import Path

from evalkit.capture import strands
from evalkit.capture.allowed import Allowed
from evalkit.capture.mode import Mode
from evalkit.capture.playback import Playback
from evalkit.capture.races.log import RaceLog
from evalkit.capture.recording import Recording
from evalkit.capture.time.clock import clock
from evalkit.cassette import compression
from evalkit.cassette.calls import SILENT, Call, Cassette, Failure, Race, Request, Response, Timing, header
from evalkit.cassette.matching import Matcher, describe, engine_of, without_noise
from evalkit.cassette.redact import Redactor
from evalkit.model import Fault, Finding, Note, Suite

active: "Session | None" = None

_FOREVER = 300.0  # how long an engine that is made to time out hangs, where the client sets no limit


def current() -> "Session":
    assert active, "no case is running"
    return active


class Session:
    def __init__(self, suite: Suite, redactor: Redactor, cassette: Cassette, mode: Mode, box: Path) -> None:
        self.suite, self.redactor, self.cassette, self.mode = suite, redactor, cassette, mode
        self.live, self.box = mode.live, box
        self.allowed = Allowed(suite.allow, box)
        self.lag = mode.skew or 1e-6
        self.patience = _FOREVER if mode.fault else mode.patience
        self.exchanges: list[Recording | Playback] = []
        self.in_flight: dict[Playback, None] = {}
        self.stragglers: list[Call] = []
        self.secrets: dict[str, str] = {}
        self.races = RaceLog({} if mode.live or mode.fault else cassette.races)
        self.calls: list[Call] = []  # these two are filled in when a live run finishes
        self.outcomes: dict[str, Race] = {}
        self.matcher = Matcher(cassette.calls, suite.ignore_request)
        self._findings: dict[tuple[Note, str, str], Finding] = {}
        self._lock = RLock()
        self._pid = os.getpid()
        self._escapes = box / "escapes"
        self._over = False

    def answer(self, request: Request, engine: str | None = None) -> Recording | Playback | None:
        """A `Recording` for a call that goes out, a `Playback` for one that does not; None to let it be."""
        if strands.inside_call.get() or (engine is None and self.allowed.url(request.url)):
            return None
        if self._over:  # a thread that outlived its case, or the import
            while active is self:
                time.sleep(1)
            return current().answer(request, engine)
        engine = engine or engine_of(request.url, self.suite.engines)
        request = _plain(request)
        if os.getpid() != self._pid:
            if self.live:
                return None
            self.escaped(engine, "a process that the target forked made this call")
            return Playback(self, _refusal(engine, request), request)
        with self._lock:
            exchange = self._live(engine, request) if self.live else self._replayed(engine, request)
            self.exchanges.append(exchange)
        return exchange

    def _live(self, engine: str, request: Request) -> Recording | Playback:
        if self.mode.reuse and engine not in self.mode.refresh:
            redacted = self.redactor.request(request)
            call, note = self.matcher.same(self.redactor.text(engine), redacted)
            if call and not note and _can_stand_in(call):
                return Playback(self, call, request)
        return Recording(engine, request)

    def _replayed(self, engine: str, request: Request) -> Playback:
        request = self.redactor.request(request)
        if self.mode.fault and self.mode.fault[0] == engine:
            return Playback(self, _faulty(engine, request, self.mode.fault[1]), request)
        call, note = self.matcher.same(engine, request)
        if call is None and self.mode.stragglers and strands.current.get().path:
            self.stragglers.append(Call(engine, request, failure=Failure("abandoned", message="never sent")))
            return Playback(self, self.stragglers[-1], request)
        if call is None and (call := self.matcher.nearest(engine, request)):
            was, now = (
                describe(each, self.suite.ignore_request, call.match) for each in (call.request, request)
            )
            self.note(Finding("request_changed", engine, str(request), was, now))
        elif note:
            self.note(Finding(note, engine, str(request)))
        if call and note:
            call = replace(call, timing=replace(call.timing, order=0))
        return Playback(self, call or _refusal(engine, request), request)

    def note(self, finding: Finding) -> None:
        finding = replace(finding, message=self.redactor.text(finding.message))
        self._findings.setdefault(
            (finding.note, finding.engine, f"{finding.message}{finding.requested}"), finding
        )

    def outwaited(self, call: Call, seconds: float) -> None:
        if call.response:
            why = "the program now reads further than the recording did"
        else:
            why = f"the recording gave up on it after {seconds:g} s, and the program now waits longer"
        if not (self.mode.fault and self.mode.fault[0] == call.engine):
            self.note(Finding("not_recorded", call.engine, f"{call.request}: {why}"))

    def escaped(self, address: str, why: str) -> None:
        # In a file, so that it is not lost with a process that the target forked.
        with self._escapes.open("a", encoding="utf-8") as file:
            file.write(f"{address}\t{why}\n")

    def is_withheld(self, name: str, value: str) -> bool:
        """Whether a variable gives way to a stand-in at replay."""
        kept = name in self.suite.env or name in self.suite.keep_env or self.allowed.url(value)
        return self.redactor.variable(name, value) not in (None, value) and not kept

    def read_variable(self, name: str, value: str) -> None:
        if self.live and name not in self.secrets and not name.lower().endswith("_proxy"):
            with strands.calling():
                if self.is_withheld(name, value):
                    self.secrets[name] = self.redactor.variable(name, value) or ""

    def finish(self) -> tuple[Finding, ...]:
        """Ends the case, and returns its notes."""
        if not self.live:
            clock.settle()  # so that how many calls were made never depends on which thread ran last
        self._over = True
        for exchange in self.exchanges:
            if isinstance(exchange, Playback):
                exchange.end_silence()
        if self._escapes.exists():
            for line in self._escapes.read_text(encoding="utf-8").splitlines():
                address, _, why = line.partition("\t")
                self.note(Finding("escaped", self.redactor.text(address), why))
            self._escapes.unlink()
        if self.live:
            self.calls = _in_call_order(self.exchanges)
            self.outcomes = self.races.outcomes()
        else:
            for call in self.matcher.unplayed():
                self.note(Finding("unplayed", call.engine, str(call.request)))
        return tuple(finding for _, finding in sorted(self._findings.items()))


def _in_call_order(exchanges: list[Recording | Playback]) -> list[Call]:
    """Each with its place in the order that they ended."""
    calls = [each.call() if isinstance(each, Recording) else each.call for each in exchanges]
    for order, index in enumerate(sorted(range(len(calls)), key=lambda index: exchanges[index].last), 1):
        calls[index] = replace(calls[index], timing=replace(calls[index].timing, order=order))
    return calls


def _plain(request: Request) -> Request:
    if encoding := header(request.headers, "content-encoding"):
        request = replace(request, body=compression.decompress(request.body, encoding) or request.body)
    return without_noise(request)


def _can_stand_in(call: Call) -> bool:
    """Not if it has no answer, nor if it handed out a token that a live service would now be sent."""
    if call.response:
        return (
            b'"__SECRET_access_token' not in call.response.body
            and b'"__SECRET_token' not in call.response.body
        )
    return not (call.failure and call.failure.kind in SILENT)


def _refusal(engine: str, request: Request) -> Call:
    return Call(
        engine, request, failure=Failure("not recorded", "connect", "evalkit: this call is not recorded")
    )


def _faulty(engine: str, request: Request, fault: Fault) -> Call:
    if fault == "timeout":
        return Call(engine, request, failure=Failure("timeout", message="timed out"))
    if fault == "refused":
        return Call(engine, request, failure=Failure("refused", "connect", "[Errno 111] Connection refused"))
    reason = "Too Many Requests" if fault == "429" else "Internal Server Error"
    body = b'{"error": {"message": "%b"}}' % reason.encode()
    headers = ("Content-Type", "application/json"), ("Content-Length", str(len(body)))
    return Call(engine, request, Response(int(fault), reason, headers, body), timing=Timing(latency=1))
