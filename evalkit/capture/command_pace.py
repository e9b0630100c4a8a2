"""How fast another program gets its answers. Its clock is real, and not ours to move."""

from collections.abc import Sequence

from evalkit.capture.playback import Playback
from evalkit.cassette.calls import Cassette, Timing
from evalkit.model import Suite

_TURN_MS = 30  # between two answers, for the program to take in the first
_MAX_TURNS = 40  # that one answer waits


def timing_for_another_program(
    timing: Timing, suite: Suite, cassette: Cassette, playbacks: Sequence[Playback]
) -> Timing:
    """Return the timing to play a call at. `playbacks` are the case's earlier calls."""
    if cassette.paced:
        return timing._replace(order=0)
    ended = sum(playback.has_ended for playback in playbacks)
    turns = min(max(timing.order - 1 - ended, 0), _MAX_TURNS)
    return timing._replace(order=0, latency=turns * _TURN_MS, transfer=0)
