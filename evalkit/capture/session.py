"""One case's calls. Every client asks `current().answer(request)`, and a recorder or a player replies."""

import os
import time
from _thread import RLock
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from evalkit.capture.cache_watch import CacheWatch
from evalkit.capture.clients.versions import with_old_clients
from evalkit.capture.determinism import task_ids
from evalkit.capture.determinism.races.log import RaceLog
from evalkit.capture.live_call import LiveCall
from evalkit.capture.local_places import local_engines
from evalkit.capture.model_caches import downloading_library
from evalkit.capture.model_watch import ModelWatch
from evalkit.capture.nested_calls import inside_call
from evalkit.capture.network.allowed import Allowed
from evalkit.capture.network.isolation import BypassWatch
from evalkit.capture.playback import Pacing, Playback
from evalkit.capture.silenced import EmptyPlayback, dropped_by_default, is_declared_silent
from evalkit.capture.variable_log import VariableLog
from evalkit.cassette import compression
from evalkit.cassette.calls import Call, Cassette, Request, header
from evalkit.cassette.matching import endpoint_of, engine_of
from evalkit.cassette.secrets.redactor import Redactor
from evalkit.cassette.unmatched import without_noise
from evalkit.model import Engine, Finding, Note, Suite

active: "Session | None" = None  # set only by `Session.activate`

MAIN_TASK = "main"  # what a cassette calls the thread that the target was started on


def current() -> "Session":
    """Return the session of the case that is running, or of the target's import."""
    assert active, "no case is running"
    return active


def is_withheld(name: str, value: str, suite: Suite, redactor: Redactor, allowed: Allowed) -> bool:
    """Say whether a variable holds a secret that a replay must not see."""
    return redactor.holds_secret(name, value) and not is_kept(name, value, suite, allowed)


def is_kept(name: str, value: str, suite: Suite, allowed: Allowed) -> bool:
    """Say whether the settings ask for a variable to have its real value at replay."""
    return name in suite.env or name in suite.keep_env or ("://" in value and allowed.url(value))


class Session(ABC):
    """What `Recorder` and `Player` share: which calls are theirs, and the notes on those calls.

    The notes are kept here, and not raised, so that the program's `except Exception` cannot hide them.
    """

    live: ClassVar[bool]  # it records
    has_real_keys: ClassVar[bool] = False  # it may send calls: it records, or has `--live` engines

    def __init__(self, suite: Suite, redactor: Redactor, cassette: Cassette, sandbox: Path) -> None:
        self.suite = suite
        self.redactor = redactor
        self.cassette = cassette
        self.sandbox = sandbox
        self.allowed = Allowed(suite.allow, sandbox)
        self.allowed_watch = ModelWatch("a call that stays live, as under `allow`,")
        self.races = RaceLog({})
        self.pacing = Pacing(on_waited_too_long=self._note_longer_wait)
        self.variables = VariableLog(redactor.names)
        self.downloads: dict[tuple[str, str, str], str] = {}  # an endpoint → the library that caches it
        self.dropped: dict[str, str] = dict(active.dropped) if active else {}  # with the import's
        self._silenced_endpoints: set[tuple[str, str, str]] = set()
        self.cache_watch: CacheWatch = CacheWatch(active.cache_watch if active else None)
        self.is_over = False
        self.plays_calls = True  # it may answer from its cassette
        self.served_another_program = False  # through the proxy
        self._findings: dict[tuple[Note, str, str], Finding] = {}
        self._lock = RLock()
        self._bypass_watch = BypassWatch(
            is_python_alone=cassette.is_of_python_alone and not self.has_real_keys
        )
        self._pid = os.getpid()
        self.escape_log = sandbox / "escapes"  # a line for each: the address, a tab, and why

    def activate(self) -> None:
        """Make this the session that `current` returns."""
        global active
        active = self

    def go_on_in_copy(self) -> None:
        """Go on in a copy of a template, which is to be the worker."""
        self._pid = os.getpid()
        self._bypass_watch.go_on_in_copy()

    @property
    def is_forked(self) -> bool:
        """Whether this is a process that the target forked. Its HTTP calls come back through the proxy."""
        return os.getpid() != self._pid

    def answer(self, request: Request, engine: str | None = None) -> LiveCall | Playback | None:
        """Return a `LiveCall` to send the request, a `Playback` to answer it, or None to leave it alone.

        A function's engine is given. Any other follows from the request's URL.
        """
        if request.kind != "function":
            engine = engine or self._engine_of(request.url)
            if self._silences(engine, request):
                return EmptyPlayback(engine, request)
        if inside := inside_call.get():
            return inside.hear(request) if isinstance(inside, ModelWatch) else None
        if request.kind != "function" and self.allowed.url(request.url):
            return self.allowed_watch.hear(request)
        if request.kind == "http" and self.is_forked:
            return None
        if self.is_over:
            return self._next_session().answer(request, engine)

        assert engine, "a function's engine is given"
        accepts = header(request.headers, "accept-encoding")
        request = self._as_stored(request)
        if self.live:
            self._note_download(engine, request)
        if self.is_forked:
            return self._answer_in_fork(engine, request)
        with self._lock:
            if task_ids.current.get().client_waits:
                self.served_another_program = True
            return self._answer(engine, request, accepts)

    def model_watch(self) -> ModelWatch:
        """Return the watch for what the running code does unrecorded."""
        inside = inside_call.get()
        return inside if isinstance(inside, ModelWatch) else self.allowed_watch

    def may_connect(self) -> bool:
        """Say whether the code that is running may reach any address."""
        return self.live

    def declared_engine(self, url: str) -> Engine | None:
        """Return what the settings say of the engine at a URL, if they name it."""
        return self.suite.engines.get(self._engine_of(url))

    def ask_engine_instead(self, playback: Playback) -> LiveCall | None:
        """Return a live call in place of a recorded one that lacks a part, or None if none may be made."""
        return None

    def has_call_under_way(self) -> bool:
        """Say whether the program waits for an answer."""
        return bool(self.pacing.in_flight)

    def note(self, finding: Finding) -> None:
        """Keep a note on a call. The same note twice counts once."""
        key = (finding.note, finding.engine, f"{finding.message}{finding.requested}")
        self._findings.setdefault(key, finding)

    def escaped(self, address: str, why: str) -> None:
        """Note an attempt to reach the network. It goes into a file, which a forked process can write too."""
        with self.escape_log.open("a", encoding="utf-8") as file:
            file.write(f"{address}\t{why}\n")

    def is_withheld(self, name: str, value: str) -> bool:
        """Say whether a variable is replaced by a stand-in at replay."""
        return is_withheld(name, value, self.suite, self.redactor, self.allowed)

    def read_variable(self, name: str, value: str) -> None:  # noqa: B027
        """Hear that the program has read a variable. That matters only with real keys."""

    def set_variable(self, name: str, value: str) -> None:
        """Hear that the program has set a variable, perhaps to a secret from a file of its own."""
        self.redactor.keep_variable(name, value)

    def without_secrets(self, text: str) -> str:
        """Return a text with stand-ins for its secrets, so that it is the same live and at replay."""
        with self._lock:
            self.redactor.masker.files.learn()
            return self.redactor.masker.known.replace(text)

    def finish(self) -> tuple[Finding, ...]:
        """End the case, and return the notes on its calls."""
        self._stop()
        self._note_escapes()
        return tuple(self._findings[key] for key in sorted(self._findings))

    @abstractmethod
    def _answer(self, engine: str, request: Request, accepts: str) -> LiveCall | Playback:
        """Answer a call of the case's own process. `accepts` is the request's Accept-Encoding."""

    @abstractmethod
    def _answer_in_fork(self, engine: str, request: Request) -> Playback | None:
        """Answer a recorded function's call in a process that the target forked."""

    @abstractmethod
    def _stop(self) -> None:
        """Set `is_over`, and settle the calls that were made."""

    def _silences(self, engine: str, request: Request) -> bool:
        """Say whether a request gets an empty answer, and remember it if so."""
        settings = self.suite.engines.get(engine)
        if not is_declared_silent(settings):
            service = dropped_by_default(request, settings)
            if service is None or self.allowed.url(request.url):
                return False
            self.dropped[engine] = service
        self._silenced_endpoints.add(endpoint_of(engine, request))
        return True

    def _as_stored(self, request: Request) -> Request:
        """Return the request decompressed, and without the parts that differ by run or by machine."""
        encoding = header(request.headers, "content-encoding")
        if encoding:
            request = request._replace(body=compression.decompress(request.body, encoding) or request.body)
        return without_noise(request, mark_demanded=self.cassette.version > 1)

    def _engine_of(self, url: str) -> str:
        """Return an engine's name, wherever its `base_url_env` points on this machine."""
        for name, engine in local_engines(self.suite).items():
            if engine_of(url, {name: engine}) == name:
                return name
        return engine_of(url, self.suite.engines)

    def _note_download(self, engine: str, request: Request) -> None:
        library = downloading_library()
        if library:
            self.downloads[endpoint_of(engine, request)] = library

    def _next_session(self) -> "Session":
        """Hold a thread that outlived its case, or the import, until another case begins."""
        while active is self:
            time.sleep(1)
        return current()

    def _note_longer_wait(self, call: Call, recorded_seconds: float) -> None:
        if call.response:
            why = "the program now reads further than the recording did"
        else:
            why = (
                f"the recording gave up on it after {recorded_seconds:g} s, and the program now waits longer"
            )
        self.note(Finding("not_recorded", call.engine, f"{call.request}: {why}"))

    def _note_escapes(self) -> None:
        for address, why in self._bypass_watch.attempts():
            self.note(Finding("escaped", address, with_old_clients(why)))
        for live_address in self._bypass_watch.allowed_addresses():
            self.allowed_watch.add_native_connection(live_address)
        if self.escape_log.exists():
            for line in self.escape_log.read_text(encoding="utf-8").splitlines():
                address, _, why = line.partition("\t")
                self.note(Finding("escaped", self.redactor.message(address), with_old_clients(why)))
            self.escape_log.unlink()
