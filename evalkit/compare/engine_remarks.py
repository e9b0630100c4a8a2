"""What a report says of the calls that no cassette answered."""

from collections.abc import Iterable

from evalkit.model import Run


def dropped_remarks(runs: Iterable[Run]) -> list[str]:
    """Return a remark on the tracing services whose calls were dropped by default, if there are any."""
    names = sorted({f"{service} at {engine}" for run in runs for engine, service in run.dropped.items()})
    if not names:
        return []
    return [f"Tracing was dropped: {', '.join(names)}. To record it, give that engine drop = false."]
