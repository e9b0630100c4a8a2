"""Notes how a run uses a store that may be a cache, so that `record` can ask about it."""

from collections.abc import Iterable
from typing import NamedTuple


class StoreUse(NamedTuple):
    """What a run did with one store."""

    filled_a_miss: bool = False  # a key was not found, and was then written
    found_expiring: bool = False
    found_old: bool = False  # it found a key that it had not written itself


class CacheWatch:
    """Watches the stores of one session, by URL. A case's watch starts from that of the target's import."""

    def __init__(self, earlier: "CacheWatch | None" = None) -> None:
        self.uses: dict[str, StoreUse] = dict(earlier.uses) if earlier else {}
        self._missed: set[tuple[str, bytes]] = set(earlier._missed) if earlier else set()
        self._written: set[tuple[str, bytes]] = set(earlier._written) if earlier else set()

    def see(self, url: str, looked_up: Iterable[tuple[bytes, bool]], written: Iterable[bytes]) -> None:
        """Hear of a call: each key that it looked up with whether that was found, and those that it wrote."""
        writes = {(url, key) for key in written}
        for key, was_found in looked_up:
            if not was_found:
                self._missed.add((url, key))
            elif (url, key) not in self._written:
                self._note(url, found_old=True)
        self._written |= writes
        if writes & self._missed:
            self._note(url, filled_a_miss=True)

    def see_expiring_key(self, url: str) -> None:
        """Hear that a key which was found will expire."""
        self._note(url, found_expiring=True)

    def _note(self, url: str, **facts: bool) -> None:
        self.uses[url] = self.uses.get(url, StoreUse())._replace(**facts)
