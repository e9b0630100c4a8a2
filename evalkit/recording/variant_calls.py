"""Lets the recording of a variant reuse the default's calls, so that it pays only for what differs."""

from evalkit.capture.mode import RecordMode
from evalkit.cassette import refresh, store
from evalkit.cassette.calls import Cassette
from evalkit.cassette.joined import join
from evalkit.cassette.outages import reusable_calls
from evalkit.model import Case, Suite


def cassette_to_reuse(suite: Suite, case: Case, own: Cassette | None, mode: RecordMode) -> Cassette | None:
    """Return the calls that a live run need not send. The default's answers come before a variant's own."""
    kept = own if mode.reuse else None
    path = store.default_cassette(suite, case.id)
    if path is None:
        return kept
    default = store.load_to_replace(path)
    return _with_answers_of(default, kept, suite) if kept else default


def has_fallen_behind(suite: Suite, case_id: str) -> bool:
    """Say whether the default was recorded after a variant, and got other answers to the calls they share."""
    path = store.cassette_path(suite, case_id)
    default_path = store.default_cassette(suite, case_id)
    if default_path is None or default_path == path:
        return False
    own, default = store.load_to_replace(path), store.load_to_replace(default_path)
    if (default.recorded or "") <= (own.recorded or ""):
        return False
    joined = _with_answers_of(default, own, suite)
    for old, new in ((own, joined), (own.startup, joined.startup)):
        if old and new:
            without_added = new._replace(calls=new.calls[: len(old.calls)])
            if not refresh.has_same_calls(old, without_added, suite.ignore_request):
                return True
    return False


def _with_answers_of(default: Cassette, own: Cassette, suite: Suite) -> Cassette:
    return join(own, default._replace(calls=tuple(reusable_calls(default.calls))), suite, keep_old_run=True)
