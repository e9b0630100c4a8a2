"""One case's calls: the one `answer(request)`, and the notes that the pipeline cannot catch."""

import os
import time
from _thread import RLock
from copy import deepcopy
from pathlib import Path

from evalkit.capture import made_up_calls
from evalkit.capture.determinism import task_ids
from evalkit.capture.determinism.races.log import RaceLog
from evalkit.capture.determinism.time.clock import clock
from evalkit.capture.live_call import LiveCall
from evalkit.capture.mode import Mode
from evalkit.capture.nested_calls import inside_call
from evalkit.capture.network import namespace
from evalkit.capture.network.allowed import Allowed
from evalkit.capture.playback import Playback
from evalkit.cassette import compression
from evalkit.cassette.calls import Call, Cassette, Race, Request, Timing, header
from evalkit.cassette.matching import Matcher, describe_request, engine_of, without_noise
from evalkit.cassette.outages import reusable_calls
from evalkit.cassette.secrets.redact import Redactor
from evalkit.model import Finding, Note, Suite

active: "Session | None" = None

_FOREVER = 300.0  # how long an engine that is made to time out hangs, where the client sets no limit
_TURN_MS = 30  # between two answers to another program, for it to take in the first


def current() -> "Session":
    assert active, "no case is running"
    return active


class Session:
    def __init__(self, suite: Suite, redactor: Redactor, cassette: Cassette, mode: Mode, box: Path) -> None:
        self.suite, self.redactor, self.cassette, self.mode = suite, redactor, cassette, mode
        self.live, self.box = mode.live, box
        # A live run's secrets are named at its end, by where each first stood. Matching must not name them.
        self._redactor_for_matching = deepcopy(redactor) if mode.reuse else redactor
        self.allowed = Allowed(suite.allow, box)
        self.lag = mode.skew or 1e-6
        self.patience = _FOREVER if mode.fault else mode.patience
        self.exchanges: list[LiveCall | Playback] = []
        self._askers: list[str] = []  # the thread or task behind each
        self.in_flight: dict[Playback, None] = {}
        self.stragglers: list[Call] = []
        self.secrets: dict[str, str] = {}
        self.races = RaceLog({} if mode.live or mode.fault else cassette.races)
        self.calls: list[Call] = []  # these two are filled in when a live run finishes
        self.outcomes: dict[str, Race] = {}
        self.matcher = Matcher(
            reusable_calls(cassette.calls) if mode.live else cassette.calls, suite.ignore_request
        )
        self._findings: dict[tuple[Note, str, str], Finding] = {}
        self._lock = RLock()
        self._counted = namespace.counters()
        self._pid = os.getpid()
        self._escapes = box / "escapes"
        self.is_over = self.proxied = False

    @property
    def is_forked(self) -> bool:
        """In a process that the target forked. Its HTTP calls come back to the case through the proxy."""
        return os.getpid() != self._pid

    def answer(self, request: Request, engine: str | None = None) -> LiveCall | Playback | None:
        """A `Recording` for a call that goes out, a `Playback` for one that does not; None to let it be."""
        if inside_call.get() or (engine is None and (self.allowed.url(request.url) or self.is_forked)):
            return None
        if self.is_over:  # a thread that outlived its case, or the import
            while active is self:
                time.sleep(1)
            return current().answer(request, engine)
        engine = engine or engine_of(request.url, self.suite.engines)
        request, accepts = _plain(request), header(request.headers, "accept-encoding")
        if self.is_forked:
            if self.live:
                return None
            self.escaped(engine, "a process that the target forked made this call")
            return Playback(self, made_up_calls.refusal(engine, request), request)
        with self._lock:
            self.proxied = self.proxied or bool(task_ids.current.get().client_waits)
            shown = (
                self._redactor_for_matching.request(request) if self.mode.reuse or not self.live else request
            )
            call = self._reusable(engine, shown) if self.live else self._replayed(engine, shown)
            exchange = Playback(self, call, shown, accepts) if call else LiveCall(engine, request, accepts)
            self._askers.append(task_ids.current.get().path)
            self.exchanges.append(exchange)
        return exchange

    def _reusable(self, engine: str, request: Request) -> Call | None:
        if not self.mode.reuse or engine in self.mode.refresh:
            return None
        call, note = self.matcher.same(engine, request, task_ids.current.get().path or "main")
        return None if note else call

    def _replayed(self, engine: str, request: Request) -> Call:
        if self.mode.fault and self.mode.fault[0] == engine:
            return made_up_calls.faulty(engine, request, self.mode.fault[1])
        strand = task_ids.current.get()
        call, note = self.matcher.same(engine, request, strand.path or "main")
        if call is None and self.mode.stragglers and strand.path:
            self.stragglers.append(made_up_calls.unsent(engine, request))
            return self.stragglers[-1]
        if call is None and (call := self.matcher.nearest(engine, request)):
            ignored = self.suite.ignore_request
            was, now = (describe_request(each, ignored, call.match) for each in (call.request, request))
            self.note(Finding("request_changed", engine, str(request), was, now))
        elif note:
            self.note(Finding(note, engine, str(request)))
        if call is None:
            return made_up_calls.refusal(engine, request)
        if note:
            call = call._replace(timing=call.timing._replace(order=0))
        return call._replace(timing=self._for_another_program(call.timing)) if strand.client_waits else call

    def _for_another_program(self, timing: Timing) -> Timing:
        """Its clock is not ours to move, so it waits only for the calls that ended earlier."""
        if self.cassette.paced:
            return timing._replace(order=0)
        ended = sum(isinstance(each, Playback) and each.has_ended for each in self.exchanges)
        earlier = min(max(timing.order - 1 - ended, 0), 40)
        return timing._replace(order=0, latency=earlier * _TURN_MS, transfer=0)

    def note(self, finding: Finding) -> None:
        finding = finding._replace(message=self.redactor.text(finding.message))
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
        if self.live and not name.lower().endswith("_proxy") and self.is_withheld(name, value):
            self.secrets.setdefault(name, self.redactor.variable(name, value) or "")

    def finish(self) -> tuple[Finding, ...]:
        """Ends the case, and returns its notes."""
        if not self.live:
            clock.settle()  # so that how many calls were made never depends on which thread ran last
        self.is_over = True
        for exchange in self.exchanges:
            if isinstance(exchange, Playback):
                exchange.end_silence()
        if namespace.turned_away(self._counted):
            why = (
                "native code or a child process went around the proxy, and was stopped. See docs/commands.md"
            )
            self.note(Finding("escaped", "the network", why))
        if self._escapes.exists():
            for line in self._escapes.read_text(encoding="utf-8").splitlines():
                address, _, why = line.partition("\t")
                self.note(Finding("escaped", self.redactor.text(address), why))
            self._escapes.unlink()
        if self.live:
            self.calls = _in_call_order(self.exchanges, self._askers)
            self.outcomes = self.races.outcomes()
        else:
            for call in self.matcher.unplayed():
                self.note(Finding("unplayed", call.engine, str(call.request)))
        return tuple(finding for _, finding in sorted(self._findings.items()))


def _in_call_order(exchanges: list[LiveCall | Playback], askers: list[str]) -> list[Call]:
    """Each with its place in the order that they ended."""
    calls = [each.call() if isinstance(each, LiveCall) else each.call for each in exchanges]
    for order, index in enumerate(sorted(range(len(calls)), key=lambda index: exchanges[index].last), 1):
        calls[index] = calls[index]._replace(
            timing=calls[index].timing._replace(order=order, by=askers[index])
        )
    return calls


def _plain(request: Request) -> Request:
    if encoding := header(request.headers, "content-encoding"):
        request = request._replace(body=compression.decompress(request.body, encoding) or request.body)
    return without_noise(request)
