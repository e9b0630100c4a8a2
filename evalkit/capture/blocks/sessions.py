"""The session of a block's replay, and the one that stands in between blocks."""

from pathlib import Path
from typing import Any

from evalkit.capture.blocks.keys import ReplayKeys
from evalkit.capture.blocks.prompt_playback import PromptPacing, PromptPlayback
from evalkit.capture.libraries import is_installed
from evalkit.capture.network.allowed import Allowed
from evalkit.capture.playback import Playback
from evalkit.capture.player import Player
from evalkit.capture.session import Session
from evalkit.cassette.calls import Call, Cassette, Request
from evalkit.cassette.file_format import VERSION
from evalkit.cassette.protocols import is_incidental, is_write
from evalkit.cassette.secrets.redactor import Redactor
from evalkit.model import Finding, Suite


class BlockPlayer(Player):
    """Replays one block."""

    playback_class = PromptPlayback
    pacing: PromptPacing

    def __init__(
        self, suite: Suite, redactor: Redactor, cassette: Cassette, sandbox: Path, keys: ReplayKeys
    ) -> None:
        super().__init__(suite, redactor, cassette, sandbox)
        self.pacing = PromptPacing(self._note_longer_wait, cassette.calls)
        self._keys = keys

    def requests(self) -> list[Request]:
        """Return the requests that the program has made."""
        return [each.request for each in self.playbacks if not is_incidental(each.call)]

    def unplayed(self) -> list[Call]:
        """Return the recorded calls that it has not made."""
        with self._lock:
            return list(filter(self._is_expected, self._matcher.unplayed()))

    def notes_so_far(self) -> list[Finding]:
        """Return the notes that `finish` would, on the calls that have been made."""
        with self._lock:
            self._forget_own_servers()
            self._note_moved_calls()
            self._note_escapes()
            return [self._findings[key] for key in sorted(self._findings)]

    def advice(self) -> list[str]:
        """Return what may explain a miss."""
        lacking = [
            f"a client read {name} before this was recorded. Set it to any value before that client is made"
            for name in self._keys.lacking
        ]
        return [*dict.fromkeys(self.hints), *self.variables.hints([self.cassette]), *lacking]

    def is_withheld(self, name: str, value: str) -> bool:
        """Withhold no variable, since the process keeps what it loads beyond the block."""
        return False

    def lost_calls(self, *, may_leave_calls: bool) -> list[Finding]:
        """Return a note on each recorded call that was not made, and should have been.

        Where calls may be left, a write still may not if a later answer may rest on it.
        """
        lost = [call for call in self.unplayed() if is_write(call) or not _was_abandoned(call)]
        if may_leave_calls:
            played = sorted((play.call.timing.order, play.call.engine) for play in self.log.plays().values())
            last = {engine: order for order, engine in played}
            lost = [call for call in lost if is_write(call) and call.timing.order < last.get(call.engine, 0)]
        return [Finding("unplayed", call.engine, f"{call.request}: it is no longer sent") for call in lost]

    def _answer(self, engine: str, request: Request, accepts: str) -> Playback:
        matched = self._as_matched(request)
        if not self._matcher.peek(engine, matched, self._by_name)[0]:
            others = self._keys.with_recorded_keys(engine, matched, request)
            matched = next((other for other in others if self._matcher.peek(engine, other)[0]), matched)
        return self._playback(engine, matched, accepts)


def _was_abandoned(call: Call) -> bool:
    """Say whether the recording did not wait for a call, so that a replay may end before it is made."""
    return call.failure is not None and call.failure.kind == "abandoned"


class NoCassette(Session):
    """Leaves every call alone. The connections and threads that outlive a block go on asking a session."""

    live = False

    def __init__(self, sandbox: Path) -> None:
        suite = Suite("", sandbox, sandbox, sandbox, sandbox)
        super().__init__(suite, Redactor(suite, VERSION, is_installed), Cassette(), sandbox)
        self.allowed = _Everything((), sandbox)
        self.plays_calls = False

    def answer(self, request: Request, engine: str | None = None) -> None:
        """Let the request go out."""

    def may_connect(self) -> bool:
        """Let any address be reached."""
        return True

    def escaped(self, address: str, why: str) -> None:
        """Note nothing, or the next block would be blamed."""

    def _answer(self, engine: str, request: Request, accepts: str) -> Any:
        raise AssertionError("`answer` never asks")

    def _answer_in_fork(self, engine: str, request: Request) -> None:
        return None

    def _stop(self) -> None:
        raise AssertionError("it never ends")


class _Everything(Allowed):
    def url(self, url: str) -> bool:
        return True

    def host(self, host: str) -> bool:
        return True

    def address(self, address: Any) -> bool:
        return True
