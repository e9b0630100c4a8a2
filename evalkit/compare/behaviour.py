"""Compares how a run came to its output: the calls that it made, and the time that it took.

Which calls are played, and how long that takes, depend on the cassette. So a run is held to the baseline
where that has the same cassette, and otherwise to what `record` measured when it proved the cassette.
"""

from evalkit.metric_kinds import LATENCY, describe_change, format_metric, is_past_bound
from evalkit.model import Result, Run


def call_changes(before: Result, after: Result, run: Run) -> list[str]:
    """Describe each engine that was called more or less often, apart from calls that are now silenced."""
    if before.calls is None or after.calls is None or before.calls == after.calls:
        return []
    changes = []
    for engine in sorted({*before.calls, *after.calls}):
        old_count = before.calls.get(engine, 0)
        new_count = after.calls.get(engine, 0)
        if not 0 <= old_count - new_count <= run.silenced_calls.get(engine, 0):
            changes.append(describe_change(f"calls to {engine}", old_count, new_count))
    return changes


def play_changes(before: Result, after: Result, run: Run) -> list[str]:
    """Say so if the run plays other recorded calls, or plays them more or less often."""
    expected = run.proved_plays
    if before.plays is not None and has_same_cassette(before, after):
        expected = before.plays
    if expected is None or run.plays in (None, expected):
        return []
    return ["it plays other recorded calls than before"]


def credential_changes(before: Result, after: Result) -> list[str]:
    """Say so if the run sends other credentials than the accepted one, where the cassette cannot tell."""
    old = (before.sources or {}).get("credentials")
    new = (after.sources or {}).get("credentials")
    if old and new and old != new and has_same_cassette(before, after):
        return ["it sends other credentials than before, or frames them otherwise"]
    return []


def latency_changes(before: Result, after: Result, run: Run) -> list[str]:
    """Describe a latency that moved past its bound, or that only one side could measure."""
    accepted = before.metrics.get(LATENCY)
    is_held_to_baseline = before.knows(LATENCY) and has_same_cassette(before, after)
    expected = accepted if is_held_to_baseline else run.proved_latency_ms
    if run.latency_ms is None and run.live_calls:
        return []
    if run.latency_ms is None:
        known = accepted if expected is None else expected
        if known is None:
            return []
        return [
            f"{LATENCY} was {format_metric(known)}, and can no longer be measured: "
            "the case now waits in real time, as for a child process"
        ]
    if expected is None:
        return (
            [f"{LATENCY} could not be measured, and is now {run.latency_ms}"] if is_held_to_baseline else []
        )
    if run.silenced_calls and run.latency_ms < expected:  # the expected time includes those calls
        return []
    if not is_past_bound(LATENCY, expected, run.latency_ms):
        return []
    change = describe_change(LATENCY, expected, run.latency_ms)
    return [change if is_held_to_baseline else f"{change} since the cassette was recorded"]


def has_same_cassette(before: Result, after: Result) -> bool:
    """Say whether both results are known to come from one recording."""
    if before.sources is None or after.sources is None:
        return False
    return before.sources.get("cassette") == after.sources.get("cassette")
