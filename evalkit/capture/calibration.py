"""What the proof's replay adds to a new cassette: when things happened on the replay's own clock.

Computing takes no time at replay, so these are not the live run's times. Later replays are held to them.
"""

from collections.abc import Mapping, Sequence

from evalkit.capture.determinism.races.log import RaceLog
from evalkit.capture.playback import Playback
from evalkit.cassette.calls import Cassette, Race, Timing


def replayed_timings(cassette: Cassette, playbacks: Sequence[Playback]) -> list[Timing]:
    """Return a timing for each of the cassette's calls, in its order.

    An unanswered call's recorded wait is extended to as long as the program waited at replay.
    """
    waits = {id(playback.call): playback.waited for playback in playbacks if playback.waited}
    timings = []
    for call in cassette.calls:
        silence = max(call.timing.silence, round(waits.get(id(call), 0) * 1000))
        timings.append(call.timing._replace(silence=silence))
    return timings


def replayed_races(log: RaceLog) -> Mapping[str, Race]:
    """Return the races to store."""
    return log.recorded
