"""Replaces the secrets that a replay has too: those of the program's files, its code and its case.

A recording and its replays apply this one rule to each request and output, so that they stay comparable.
"""

import json
import re
from collections.abc import Collection, Mapping, Sequence

from evalkit.cassette.calls import Call, Request
from evalkit.cassette.secrets import throwaway_keys
from evalkit.cassette.secrets.call_texts import map_outcome, map_request, map_response, request_text
from evalkit.cassette.secrets.fields import Fields
from evalkit.cassette.secrets.known import KnownSecrets
from evalkit.cassette.secrets.mask_rules import MaskRules
from evalkit.cassette.secrets.names import Names, Secrecy, names_password
from evalkit.cassette.secrets.phrases import Phrases
from evalkit.cassette.secrets.sources import Sources
from evalkit.cassette.secrets.spellings import to_bytes, to_text
from evalkit.cassette.secrets.stand_ins import (
    MARK,
    fingerprint,
    name_in,
)
from evalkit.cassette.secrets.variables import Variables
from evalkit.cassette.secrets.well_known import well_known_keys

_KEY = r"[\w-]{8,}"
_PASSWORD = r"""[^\s"'\\,;]{3,}[^\s"'\\,;.]"""
_INPUT_WORD = r"[A-Za-z0-9]+|[^\s\"]"
_MAX_NAME_WORDS = 16


class Masker(MaskRules):
    """Masks the requests and outputs of one process."""

    def __init__(self, names: Names, sources: Sources | None = None) -> None:
        super().__init__(names, sources)
        self._sent = Fields(names, self._decide_sent)
        self._shown = Fields(names, self._decide_shown)
        self._said = Phrases(names, self._decide_said)
        self._repeated = Phrases(names, self._decide_repeated)
        self._originals = KnownSecrets()  # the other way round: stand-in → secret
        self._restorable_count = 0
        self.begin((), is_replay=False)

    def begin(self, calls: Sequence[Call], *, is_replay: bool) -> None:
        """Start on a case with these calls. At replay their requests are masked already."""
        super().begin(calls, is_replay=is_replay)
        if self.sources and self.sources.case_input is not None:
            self._learn_from_input(json.dumps(self.sources.case_input, ensure_ascii=False))

    def learn_variable(self, name: str, value: str) -> None:
        """Learn the secrets of a variable that a replay has too."""
        found = KnownSecrets()  # under the variable's name, even if a file has given it another
        Variables(self.names, found).learn(name, value)
        self.adopt(found.stand_ins)

    def adopt(self, stand_ins: Mapping[str, str]) -> None:
        """Learn secrets whose stand-ins are chosen already."""
        self.known.adopt(stand_ins)
        self.files.values.update(stand_ins)

    def play(self, stand_ins: Mapping[str, str]) -> None:
        """Learn values that a replay gets in place of these stand-ins."""
        self._named.update(stand_ins)
        self.known.adopt(stand_ins)

    def forget(self, values: Collection[str]) -> None:
        """Undo `play`."""
        self.known.forget(values)
        self._originals = KnownSecrets()
        self._restorable_count = 0

    def request(self, request: Request) -> Request:
        """Return a request without its secrets."""
        self.files.learn()
        request = self._sent.request(request)
        text = request_text(request)
        self._learn_well_known(text)
        if self._awaited:
            self._recognise(text)
        request = self._without_known(request)
        known_count = len(self.known.history)
        request = self._said.request(request) if self._reads_prose else request
        return request if len(self.known.history) == known_count else self._without_known(request)

    def output(self, json_text: str) -> str:
        """Return an output's JSON without its secrets."""
        self.files.learn()
        json_text = self._shown.json(json_text)
        self._learn_well_known(json_text)
        return self._without_repeats(self.known.replace(json_text))

    def outcome(self, call: Call) -> Call:
        """Return a call whose answer does not echo the secrets of the requests."""
        if not self.known:
            return call
        if call.response:
            echoes = Fields(self.names, self._decide_echo)
            call = call._replace(response=echoes.response(call.response, call.request))
        call = map_outcome(call, self.known.replace)
        if call.response:
            body = to_bytes(self._without_repeats(to_text(call.response.body)))
            call = call._replace(response=call.response._replace(body=body))
        return call

    def restore(self, call: Call) -> Call:
        """Return a recorded call whose answer has the secrets again that this process has."""
        response = call.response
        if response is None:
            return call
        if MARK.encode() in response.body:
            self.usable(response.body.decode("latin-1"))
        if not self.known:
            return call
        return call._replace(response=map_response(response, self._by_stand_in().replace))

    def usable(self, stand_in: str) -> str:
        """Return a variable's stand-in with the secrets that this process has, and with throw-away keys."""
        for name, key in throwaway_keys.keys_for(stand_in).items():
            if name not in self._by_stand_in():
                self.known.add(key, name)
        return self._by_stand_in().replace(stand_in)

    def _without_known(self, request: Request) -> Request:
        return map_request(request, self.known.replace) if self.known else request

    def _without_repeats(self, text: str) -> str:
        """Replace the known passwords that are plain words, where a text calls them passwords."""
        return self._repeated.body(text) if self._reads_prose and self.known else text

    def _learn_well_known(self, text: str) -> None:
        for key, kind in well_known_keys(text, self.names):
            self.learn_by_value(key, kind)

    # What the recording holds

    def _recognise(self, text: str) -> None:
        """Learn a key that is sent in an odd place before it is sent where credentials go."""
        awaits_password = any(names_password(self._recorded[mark]) for mark in self._awaited)
        for key in {*re.findall(_KEY, text), *(re.findall(_PASSWORD, text) if awaits_password else ())}:
            if fingerprint(key) in self._awaited:
                self._learn_literal(key, name_in(self._recorded[fingerprint(key)]))

    def _learn_from_input(self, json_text: str) -> None:
        """Learn a case's secrets, and the names there and in code that answers showed to be some."""
        self.files.learn()
        known_count = len(self.known.history)
        self.output(json_text)
        self._passwords.update(set(self.known.history[known_count:]) - self.files.values)
        if self._reads_prose:
            self._said.body(json_text)
        if not (self._awaited and self.sources and Secrecy.NAMED in self.names.configured.values()):
            return
        phrases = self.sources.literals()
        words = list(re.finditer(_INPUT_WORD, json_text))
        for position, first in enumerate(words):
            for last in words[position : position + _MAX_NAME_WORDS]:
                phrases.add(json_text[first.start() : last.end()])
        for phrase in sorted(phrases):
            if fingerprint(phrase) in self._awaited:
                self.learn_named(phrase, "")

    def _by_stand_in(self) -> KnownSecrets:
        for secret in self.known.history[self._restorable_count :]:
            self._originals.add(self.known.stand_ins[secret], secret)
            self._restorable_count += 1
        return self._originals
