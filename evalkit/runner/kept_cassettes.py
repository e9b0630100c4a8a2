"""Keeps cassettes parsed in the command, for one that replays them many times."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from evalkit.cassette import store
from evalkit.cassette.file_format import Preview

_MAX_BYTES = 512 * 2**20  # the cassettes beyond this are read by the workers, each time


class _Kept:
    def __init__(self) -> None:
        self.cassettes: dict[Path, tuple[Preview, bytes]] = {}
        self.size = 0


_kept: ContextVar[_Kept | None] = ContextVar("kept_cassettes", default=None)


@contextmanager
def cassettes_kept() -> Iterator[None]:
    """Read each cassette only once. The block must write none."""
    token = _kept.set(_Kept())
    try:
        yield
    finally:
        _kept.reset(token)


def look_up(path: Path) -> tuple[Preview, bytes]:
    """Return a cassette's preview. If it is kept, also return its `store.Stored`, pickled."""
    kept = _kept.get()
    if kept is not None and path not in kept.cassettes and kept.size < _MAX_BYTES:
        pickled = pickle.dumps(store.read(path))
        kept.cassettes[path] = store.peek(path), pickled
        kept.size += len(pickled)
    if kept is not None and path in kept.cassettes:
        return kept.cassettes[path]
    return store.peek(path), b""
