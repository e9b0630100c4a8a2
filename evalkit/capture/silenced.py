"""Calls that get an empty answer, live and at replay: those to a cache, and those that are dropped."""

from evalkit.capture.playback import Pacing, Playback
from evalkit.cassette import protocols, tracing
from evalkit.cassette.calls import Call, Request
from evalkit.model import Engine


def is_silenced(request: Request, engine: Engine | None) -> bool:
    """Say whether a request gets an empty answer. `engine` is its entry in the settings, if it has one."""
    if request.kind == "function":
        return False
    return is_declared_silent(engine) or bool(dropped_by_default(request, engine))


def is_declared_silent(engine: Engine | None) -> bool:
    """Say whether the settings make an engine a cache, or drop it."""
    return bool(engine and (engine.cache or engine.drop))


def dropped_by_default(request: Request, engine: Engine | None) -> str | None:
    """Return the tracing service that a request sends data to, unless the settings decide on its engine."""
    if engine and (engine.cache or engine.drop is not None):
        return None
    ingestion = tracing.ingestion_of(request)
    return ingestion.service if ingestion else None


class EmptyPlayback(Playback):
    """Answers at once. It has a pacing of its own, so it has no part in the order of the case's calls."""

    def __init__(self, engine: str, request: Request) -> None:
        pacing = Pacing(on_waited_too_long=lambda call, seconds: None)
        pacing.lag = 0.0
        super().__init__(Call(engine, request, protocols.empty_answer(request)), request, pacing)
