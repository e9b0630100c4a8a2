"""The session of a block's recording. It finds by itself what a case's proof would, since none follows."""

import os
import sys
from _thread import get_ident
from itertools import islice
from pathlib import Path
from traceback import walk_stack
from typing import Any

from evalkit.capture.blocks.prompt_playback import PromptPacing, PromptPlayback
from evalkit.capture.call_log import CallLog, Play
from evalkit.capture.determinism import task_ids
from evalkit.capture.live_call import LiveCall
from evalkit.capture.mode import RecordMode
from evalkit.capture.playback import Playback
from evalkit.capture.recorder import Recorder
from evalkit.capture.secret_variables import unseen
from evalkit.capture.surroundings import for_any_machine
from evalkit.cassette.calls import Call, Cassette, Request, Timing
from evalkit.cassette.protocols import is_incidental, is_write
from evalkit.cassette.secrets.call_texts import request_text
from evalkit.cassette.secrets.env_file import read_env_file
from evalkit.cassette.secrets.fields import fields_in
from evalkit.cassette.secrets.names import Secrecy
from evalkit.cassette.secrets.redactor import Redactor
from evalkit.cassette.secrets.values import looks_random
from evalkit.model import Finding, Suite

_FRAMES_OF_A_READ = 4  # from `read_variable` to the code that goes through the variables


class BlockRecorder(Recorder):
    """Records one block. All that the process did before it counts as its import."""

    playback_class = PromptPlayback
    pacing: PromptPacing

    def __init__(
        self, suite: Suite, redactor: Redactor, cassette: Cassette, sandbox: Path, mode: RecordMode
    ) -> None:
        self._before = Recorder(suite, redactor, Cassette(), sandbox, RecordMode())
        super().__init__(suite, redactor, cassette, sandbox, mode, self._before)
        self.pacing = PromptPacing(self._note_longer_wait, cassette.calls)
        variables = [*read_env_file(suite.root / ".env").items(), *os.environ.items()]
        self._held = [(name, value) for name, value in reversed(variables) if value.strip()]
        self._held_keys = {value for name, value in self._held if self.is_withheld(name, value)}
        self._thread = get_ident()
        self._plays: dict[LiveCall | Playback, Play] = {}
        self._reused: set[int] = set()  # their orders in the old cassette
        self._newly_written: set[str] = set()  # engines

    def read_variable(self, name: str, value: str) -> None:
        """Remember a variable, unless a search for proxies only came across it.

        That search is patched, but a client that is older than the block has imported it by name.
        """
        callers = (frame.f_code.co_name for frame, _ in walk_stack(sys._getframe()))
        if "getproxies_environment" not in islice(callers, _FRAMES_OF_A_READ):
            super().read_variable(name, value)

    def requests(self) -> list[Request]:
        """Return the requests that the program has made, as a replay would match them."""
        with self._lock, unseen():
            calls = [self._call_of(exchange) for exchange, _ in self._exchanges]
            return [self._so_far.request(call.request) for call in calls if not is_incidental(call)]

    def notes_so_far(self) -> list[Finding]:
        """Return the notes that `finish` would, on the calls that have been made."""
        with self._lock:
            self._note_escapes()
            return [self._findings[key] for key in sorted(self._findings)]

    def finished_cassette(self) -> Cassette:
        """Return what the block has recorded, without its secrets."""
        for name, value in self._held:  # one that the block has unset may still be in an answer
            if value in self._held_keys and name not in os.environ:
                self.redactor.keep_variable(name, value)
        cassette = for_any_machine(self.to_cassette(self.redact([])), self, self._before)
        timings = {timing.order: timing for timing in self._timings()}
        calls = [
            call._replace(timing=timings[call.timing.order]._replace(by=call.timing.by))
            for call in cassette.calls
        ]
        return cassette._replace(calls=tuple(calls))

    def _answer(self, engine: str, request: Request, accepts: str) -> LiveCall | Playback:
        self._note_earlier_keys(request)
        exchange = super()._answer(engine, request, accepts)
        progress: Any = exchange
        if isinstance(exchange, LiveCall):
            progress = _Progress(exchange)
            if is_write(Call(engine, request)):
                self._newly_written.add(engine)
        task = task_ids.current.get()
        if get_ident() == self._thread or _is_of_block(task):  # an older thread keeps no order with the block
            self._plays[exchange] = Play(Call(engine, request), progress, task, task_ids.next_event())
        return exchange

    def _reuse(self, engine: str, request: Request, accepts: str) -> Playback | None:
        """Reuse no answer that the writes of this run may have changed."""
        playback = super()._reuse(engine, request, accepts)
        if playback is None or is_incidental(playback.call):
            return playback
        timing = playback.call.timing
        has_moved = timing.before in self._reused or (timing.after and timing.after not in self._reused)
        if not is_write(playback.call) and (has_moved or engine in self._newly_written):
            return None
        self._reused.add(timing.order)
        return playback

    def _note_earlier_keys(self, request: Request) -> None:
        """Take a variable for read before the block, if the request holds its value as a credential."""
        sent = fields_in(self.redactor.names, lambda fields: fields.request(request))
        credentials = {field.value for field in sent if field.secrecy >= Secrecy.YES}
        text = request_text(request)
        for name, value in self._held:
            is_key = value in self._held_keys and value.strip() in text and looks_random(value)
            if (is_key or value.strip() in credentials) and name not in self._read:
                self._before.read_variable(name, value)

    def _timings(self) -> tuple[Timing, ...]:
        """Return each call's timing, with its start and its place among the writes."""
        log = CallLog(self.calls)
        timings = []
        for (exchange, _), call in zip(self._exchanges, self.calls, strict=True):
            start = exchange.started - self.pacing.began if isinstance(exchange, LiveCall) else exchange.start
            timings.append(call.timing._replace(start=round(start * 1000, 1)))
            if exchange in self._plays and not is_incidental(call):
                log.add(self._plays[exchange]._replace(call=call))
        return log.with_order(self.calls, timings)


class _Progress:
    """Tells a `CallLog` when a live call was answered, as a playback does."""

    def __init__(self, live_call: LiveCall) -> None:
        self.answered_event = 0
        live_call.on_answer = self._hear_answer

    def _hear_answer(self) -> None:
        self.answered_event = self.answered_event or task_ids.next_event()


def _is_of_block(task: task_ids.TaskState) -> bool:
    while task.parent:
        task = task.parent
    return not task.path
