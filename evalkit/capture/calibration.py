"""What the proof's replay adds to a new cassette: when things happened on the replay's own clock.

Computing takes no time at replay, so these are not the live run's times. Later replays are held to them.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from evalkit.capture.determinism.races.log import RaceLog
from evalkit.capture.determinism.time.clock import clock
from evalkit.capture.playback import Playback
from evalkit.cassette.calls import Call, Cassette, Race, Timing


def replayed_timings(cassette: Cassette, playbacks: Sequence[Playback]) -> list[Timing]:
    """Return a timing for each of the cassette's calls, in its order."""
    plays: dict[int, list[Playback]] = defaultdict(list)
    for playback in playbacks:
        plays[id(playback.call.request)].append(playback)  # a copy of a call shares its request
    return [_replayed_timing(call, plays[id(call.request)]) for call in cassette.calls]


def replayed_races(log: RaceLog) -> Mapping[str, Race]:
    """Return the races to store. They get this replay's times only if every replay would read the same."""
    races = dict(log.recorded)
    if clock.is_exact():
        for name, as_replayed in list(log.replayed.items()):  # a copy, since threads may still add to it
            races[name] = as_replayed()
    return races


def _replayed_timing(call: Call, plays: list[Playback]) -> Timing:
    """Add when the call started, and extend its silence to as long as the program waited at replay."""
    waits = [math.ceil(round(playback.waited * 1000, 1)) for playback in plays]
    starts = [playback.start * 1000 for playback in plays if playback.call.timing == call.timing]
    start = starts[0] if starts and clock.is_exact() else None
    return call.timing._replace(silence=max([call.timing.silence, *waits]), start=start)
