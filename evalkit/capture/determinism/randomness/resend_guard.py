"""Finds what an earlier recording drew in a request that is about to be sent, where it must be drawn anew."""

import re

from evalkit.capture.determinism.randomness.draws import Draws
from evalkit.cassette import kept_draws
from evalkit.cassette.calls import Request

# As a header, a parameter or a field of JSON.
_VALUE = r"""["']?\s*[:=]\s*["']?([^\n"'&]+)"""
_ONE_TIME_KEY = (
    r"(?i)(?:idempoten(?:cy|t)[-_]?(?:key|token|id)|nonce|\bjti|dedup\w*|client_?(?:request_?)?token)"
    + _VALUE
)
_REQUEST_ID = r"(?i)(?:request|correlation)-id" + _VALUE  # a cassette does not store these headers


class ResendGuard:
    """Watches the requests of a live run that keeps draws of an earlier recording.

    A kept id may be sent only once a kept call has told a service of it, and never as a one-time key.
    The same goes for whatever else an old request got from the kept ids, seed or date.
    """

    def __init__(self, draws: Draws) -> None:
        self._runs = [draws, draws.imported] if draws.imported else [draws]
        self._established: set[str] = set()
        self._spent = {token for run in self._runs for token in run.kept.get(kept_draws.SPENT, "").split()}
        self.has_objected = False

    def follow(self, earlier: "ResendGuard") -> None:
        """Go on from where the guard of the target's import stopped."""
        self._established |= earlier._established
        self.has_objected = earlier.has_objected

    def keep(self, request: Request) -> None:
        """Hear that the call with this recorded request is kept."""
        self._established |= self._ids_in(kept_draws.text_of(request), kept=True)
        if self._spent:
            self._established |= self._spent & kept_draws.tokens_in([request])

    def objections(self, request: Request) -> set[str]:
        """Return the ids that must be drawn anew before this is sent, and `SEED` and `DATE` likewise."""
        text = kept_draws.text_of(request)
        found = self._ids_in(text, kept=True) - self._established
        for key in re.findall(_ONE_TIME_KEY, text):
            if not self._ids_in(key, kept=False):
                found |= self._ids_in(key, kept=True) or self._all_in_use()
        for value in re.findall(_REQUEST_ID, text):
            if not (self._ids_in(value, kept=False) or self._ids_in(value, kept=True)):
                found |= self._all_in_use() & {kept_draws.SEED}
        if not found and self._spent and (self._spent & kept_draws.tokens_in([request])) - self._established:
            found = self._all_in_use()
        self.has_objected = self.has_objected or bool(found)
        return found

    def _ids_in(self, text: str, *, kept: bool) -> set[str]:
        found: set[str] = set()
        for run in self._runs:
            ids = {name: value for name, value in run.ids.copy().items() if (name in run.kept) == kept}
            found.update(kept_draws.ids_in_texts(ids, [text]).values())
        return found

    def _all_in_use(self) -> set[str]:
        """Return all that a key of unknown make may have been computed from."""
        found = set()
        for run in self._runs:
            found |= {value for name, value in run.kept.items() if name in run.ids}
            if run.program_drew and kept_draws.SEED in run.kept:
                found.add(kept_draws.SEED)
            if kept_draws.DATE in run.kept:
                found.add(kept_draws.DATE)
        return found
