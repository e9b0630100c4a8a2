"""Calls that get an empty answer, live and at replay: those to a cache, and those that are dropped."""

from evalkit.capture.playback import Pacing, Playback
from evalkit.cassette import protocols
from evalkit.cassette.calls import Call, Request


class EmptyPlayback(Playback):
    """Answers at once. It has a pacing of its own, so it has no part in the order of the case's calls."""

    def __init__(self, engine: str, request: Request) -> None:
        pacing = Pacing(on_waited_too_long=lambda call, seconds: None)
        pacing.lag = 0.0
        super().__init__(Call(engine, request, protocols.empty_answer(request)), request, pacing)
