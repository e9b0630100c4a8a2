"""Stops a recording whose first cases all fail for one reason, since the others would be paid for in vain."""

from collections.abc import Callable, Hashable
from threading import Condition

from evalkit.model import STALE_NOTES
from evalkit.recording.results import Mismatch, Recorded

FIRST_CASES = 3


class EarlyStop:
    """Lets the first cases run, and the others as soon as those are known not to share a failure."""

    def __init__(self) -> None:
        self._started = 0
        self._finished = 0
        self._shared: set[Hashable] | None = None  # the reasons that every finished case has failed for
        self._is_stopped = False
        self._changed = Condition()

    def run(self, record: Callable[[], Recorded]) -> Recorded | None:
        """Record a case, or return None if it is to be skipped."""
        with self._changed:
            self._changed.wait_for(self._is_decided)
            if self._is_stopped:
                return None
            self._started += 1
        try:
            recorded = record()
        except BaseException:
            self._stop()
            raise
        self._note(_reasons(recorded))
        return recorded

    def _is_decided(self) -> bool:
        return self._is_stopped or self._started < FIRST_CASES or self._shared == set()

    def _note(self, reasons: set[Hashable]) -> None:
        with self._changed:
            self._finished += 1
            self._shared = reasons if self._shared is None else self._shared & reasons
            if self._shared and self._finished == FIRST_CASES:
                self._is_stopped = True
            self._changed.notify_all()

    def _stop(self) -> None:
        with self._changed:
            self._is_stopped = True
            self._changed.notify_all()


def _reasons(recorded: Recorded) -> set[Hashable]:
    """Return the facts that made a case fail, in a form that other cases may share. A good case has none."""
    if recorded.state == "failed":
        return {("failed", recorded.live.error_site)}
    if recorded.state == "outage":
        return {("outage", engine) for engine, _ in recorded.outages}
    if recorded.mismatch:
        return {(recorded.mismatch.kind, detail) for detail in _details(recorded.mismatch) or {None}}
    return set()


def _details(mismatch: Mismatch) -> set[Hashable]:
    if mismatch.kind == "error":
        return {mismatch.replayed.error_site}
    if mismatch.kind == "fields":
        return {field.pattern for field in mismatch.diff.fields}
    if mismatch.kind == "ranking":
        return set()
    details: set[Hashable] = set()
    for finding in mismatch.replayed.findings:
        if finding.note not in STALE_NOTES and mismatch.kind == "stale":  # it follows from the others
            continue
        fields = [change.pattern for change in finding.changes] or [""]
        details.update((finding.note, finding.engine, field) for field in fields)
    return details
