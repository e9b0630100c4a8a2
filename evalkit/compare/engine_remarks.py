"""What a report says of the calls that no cassette answered."""

from collections import Counter
from collections.abc import Iterable, Mapping

from evalkit.model import Run, Suite
from evalkit.text import count_of


def dropped_remarks(runs: Iterable[Run]) -> list[str]:
    """Return a remark on the tracing services whose calls were dropped by default, if there are any."""
    names = sorted({f"{service} at {engine}" for run in runs for engine, service in run.dropped.items()})
    if not names:
        return []
    return [f"Tracing was dropped: {', '.join(names)}. To record it, give that engine drop = false."]


def count_live_calls(suite: Suite, runs: Iterable[Run]) -> dict[str, int]:
    """Return how many calls went to each of the engines that `--live` names."""
    counts = Counter(dict.fromkeys(suite.live_engines, 0))
    for run in runs:
        counts.update(run.live_calls)
    return dict(counts)


def live_warning(live_calls: Mapping[str, int]) -> str:
    """Return what every format of a report must say of `--live`."""
    counts = ", ".join(f"{count_of(number, 'call')} to {engine}" for engine, number in live_calls.items())
    return f"Live, by --live: {counts}. Nothing was stored, and a case with a live call has no latency."
