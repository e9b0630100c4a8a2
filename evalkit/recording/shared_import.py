"""Lets the cases of one `record` share the target's import: it is paid for once, and stored once.

The first case imports the target live. Later workers get those of its answers that are safe to give again,
and send the rest. A case's cassette takes on an import that others have only if it then passes its proof.
"""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from threading import Lock

from evalkit.capture.mode import RecordMode
from evalkit.cassette import refresh, store
from evalkit.cassette.calls import Call, Cassette
from evalkit.cassette.file_format import VERSION
from evalkit.cassette.matching import request_key
from evalkit.cassette.repeats import first_recording
from evalkit.errors import EvalkitError
from evalkit.model import Suite
from evalkit.recording import shareable_calls
from evalkit.runner.protocol import Outcome

_MAX_STORED = 3
_MAX_KNOWN = 6  # imports that differ in every run are not worth remembering


class SharedImport:
    """What the cases of one suite have in common. They call it from several threads."""

    def __init__(self, suite: Suite, mode: RecordMode) -> None:
        self._ignored = suite.ignore_request
        self._lock = Lock()
        self._known = _stored_imports(suite)  # imports that a cassette may take on, the best first
        self._has_run = False
        self._answers: list[Call] = []
        if self._known and mode.reuse:
            kept = shareable_calls.among(self._known[0].calls)
            self._answers = [call for call in kept if call.engine not in mode.refresh]
        if first := first_recording(suite):  # recordings with one import can share the workers of a replay
            self._known += _stored_imports(first)[:1]

    def with_answers(self, draft: Cassette) -> Cassette:
        """Return what a live run starts from, with the shared answers that its import lacks."""
        startup = draft.startup or Cassette()
        answered = set(map(self._key, startup.calls))
        more = [call for call in self._answers if not answered or self._key(call) not in answered]
        if not more:
            return draft
        return draft._replace(startup=startup._replace(calls=(*startup.calls, *more)))

    def learn(self, live: Outcome) -> None:
        """Hear how a live run went."""
        cassette = live.recording and live.recording.cassette
        if not (cassette and cassette.startup):
            return
        with self._lock:
            if not self._has_run:
                self._answers = shareable_calls.among(cassette.startup.calls)
            self._answers = shareable_calls.unaffected_by(cassette.calls, self._answers)
            is_new = not self._has_run or not self._with_like_calls(cassette.startup)
            if is_new and len(self._known) < _MAX_KNOWN:
                self._known.append(cassette.startup)
            self._has_run = True

    def with_known_timings(self, new: Cassette) -> Cassette:
        """Return a new cassette with the timings of the import whose very answers it got, if it did."""
        for known in self._known:
            if new.startup and _untimed(known) == _untimed(new.startup):
                return new._replace(startup=new.startup._replace(calls=known.calls))
        return new

    def candidates(self, new: Cassette) -> list[Cassette]:
        """Return a new cassette with known imports in place of its own: whole, and then only the calls."""
        own = new.startup
        alike = self._with_like_calls(own) if own else []
        if not (own and alike):
            return []
        sections = [known for known in alike if _has_same_needs(known, own)]
        calls, races = alike[0].calls, alike[0].races
        return [new._replace(startup=each._replace(calls=calls, races=races)) for each in (*sections, own)]

    def _with_like_calls(self, own: Cassette) -> list[Cassette]:
        return [known for known in self._known if refresh.has_same_calls(known, own, self._ignored)]

    def _key(self, call: Call) -> tuple[str, str]:
        return call.engine, request_key(call.request, self._ignored)


def _stored_imports(suite: Suite) -> list[Cassette]:
    """Return the suite's most common imports, and only one for each file of calls."""
    paths = [store.cassette_path(suite, case.id) for case in suite.cases]
    previews = {path: store.peek(path) for path in paths if path.is_file()}
    usable = {path: each for path, each in previews.items() if each.startup and each.version == VERSION}
    counts = Counter(each.startup for each in usable.values())
    by_file: dict[str, Path] = {}
    for path, preview in sorted(usable.items(), key=lambda pair: -counts[pair[1].startup]):
        by_file.setdefault(preview.import_file, path)
    imports = []
    for path in list(by_file.values())[:_MAX_STORED]:
        with suppress(EvalkitError):  # its case may not be among those that are recorded
            imports.append(store.load_import(path))
    return list(filter(None, imports))


def _untimed(section: Cassette) -> list[object]:
    return [(call.engine, call.request, call.response, call.failure, call.outage) for call in section.calls]


def _has_same_needs(known: Cassette, own: Cassette) -> bool:
    """Say whether two imports use the same variables, and both or neither use the date and the seed."""

    def needs(section: Cassette) -> object:
        return refresh.variables(section), section.recorded is None, section.seed is None, section.tasks

    return needs(known) == needs(own)
