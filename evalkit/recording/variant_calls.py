"""Lets the recording of a variant reuse the default's calls, so that it pays only for what differs."""

from evalkit.capture.mode import RecordMode
from evalkit.cassette import store
from evalkit.cassette.calls import Cassette
from evalkit.cassette.joined import join
from evalkit.model import Case, Suite


def cassette_to_reuse(suite: Suite, case: Case, own: Cassette | None, mode: RecordMode) -> Cassette | None:
    """Return the calls that a live run need not send. The default's answers come before a variant's own."""
    kept = own if mode.reuse else None
    path = store.default_cassette(suite, case.id)
    if path is None:
        return kept
    default = store.load_to_replace(path)
    return join(kept, default, suite, keep_old_run=True) if kept else default
