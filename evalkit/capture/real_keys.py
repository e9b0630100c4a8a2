"""The real keys of a replay with `--live`, and their stand-ins in all that is matched or shown."""

import os
from collections.abc import Mapping

from evalkit.capture import secret_variables, session
from evalkit.capture.network.allowed import Allowed
from evalkit.cassette.calls import Call, Request
from evalkit.cassette.secrets.call_texts import map_outcome
from evalkit.cassette.secrets.env_file import read_env_file
from evalkit.cassette.secrets.known import KnownSecrets
from evalkit.cassette.secrets.redactor import Redactor
from evalkit.cassette.secrets.spellings import to_text
from evalkit.cassette.secrets.withhold import Withheld
from evalkit.model import Suite


def in_place_of(stand_ins: Mapping[str, str], suite: Suite) -> dict[str, str]:
    """Return these variables with their real values, where this machine has them."""
    real = _variables(suite)
    return {name: real.get(name, stand_in) for name, stand_in in stand_ins.items()}


class RealKeys:
    """Learns the secrets that a plain replay would not have, as a recording does."""

    def __init__(self, suite: Suite, redactor: Redactor, allowed: Allowed) -> None:
        self.read: dict[str, str] = {}  # the variables that the program has read
        with secret_variables.unseen():
            unread = {
                name: value
                for name, value in _variables(suite).items()
                if session.is_withheld(name, value, suite, redactor, allowed)
            }
        self._withheld = Withheld(redactor.masker, self.read, unread)
        redactor.withheld = self._withheld.known.stand_ins  # so that messages lose them too

    def learn(self, call: Call) -> None:
        """Learn the secrets that a live answer hands out."""
        if call.response:
            self._withheld.learn_unread(f"{call.response.headers}\n{to_text(call.response.body)}")
        self._withheld.learn_answer(call)

    def request(self, request: Request) -> Request:
        """Return the request that a plain replay would send."""
        self._withheld.learn_request(request)
        return self._withheld.request(request)

    def output(self, json_text: str) -> str:
        """Return the output that a plain replay would give."""
        self._withheld.learn_unread(json_text)
        return self._withheld.output(json_text)

    def text(self, text: str) -> str:
        """Return any text with stand-ins for the secrets in it."""
        self._withheld.learn_unread(text)
        return self._withheld.known.replace(text)

    def restore(self, call: Call) -> Call:
        """Return a recorded call whose answer echoes the real secrets."""
        originals = KnownSecrets()
        originals.adopt({stand_in: secret for secret, stand_in in self._withheld.known.stand_ins.items()})
        return map_outcome(call, originals.replace)


def _variables(suite: Suite) -> dict[str, str]:
    return {**read_env_file(suite.root / ".env"), **os.environ}
