"""Finds the secrets that a replay will not have, and replaces them: those of variables and of answers."""

import re
from collections.abc import Mapping
from itertools import chain

from evalkit.cassette.calls import Call, Request
from evalkit.cassette.secrets.call_texts import map_outcome, map_request, request_text
from evalkit.cassette.secrets.fields import ACCOUNT, USER, Field, Fields, fields_in
from evalkit.cassette.secrets.mask import Masker
from evalkit.cassette.secrets.mask_rules import is_secret_field
from evalkit.cassette.secrets.names import Secrecy, names_password, words_of
from evalkit.cassette.secrets.phrases import Phrase, Phrases, phrases_in
from evalkit.cassette.secrets.spellings import decodings, to_text
from evalkit.cassette.secrets.stand_ins import (
    PLACEHOLDER,
    holds_stand_in,
    is_number,
    parse_jwt,
    typed_stand_in,
)
from evalkit.cassette.secrets.values import is_distinctive, is_sample, is_switch, looks_random
from evalkit.cassette.secrets.well_known import well_known_keys
from evalkit.cassette.secrets.withheld_variables import WithheldVariables

_LOGIN_WORDS = {"login", "signin", "logon", "auth", "authenticate", "oauth", "token", "session", "sessions"}
_JSON_STRING = r'"([\w.-]{20,})"'
_MAX_NAME_WORDS = 4  # in a person's name


class Withheld(WithheldVariables):
    """Learns from a live run's calls, in their order, and then replaces what it has learnt."""

    def __init__(self, masker: Masker, read: Mapping[str, str], unread: Mapping[str, str]) -> None:
        super().__init__(masker, read, unread)
        self._substitute = Fields(self._names, self._decide)
        self._substitute_phrases = Phrases(self._names, self._decide_said)
        self._users: set[str] = set()

    def learn_request(self, request: Request) -> None:
        """Learn which variables, and which values of earlier answers, the program uses as credentials."""
        self._learn_variables()
        for field in fields_in(self._names, lambda fields: fields.request(request)):
            self._learn_sent(field)
        for phrase in phrases_in(self._names, lambda phrases: phrases.request(request)):
            if phrase.is_statement or not self._is_quoted(phrase.value):
                self._learn_sent(Field(*phrase[:3]))
        for edit in self._suspects.find(request_text(request)):
            self._learn_suspect(self._suspects.stand_ins[edit.secret], edit.secret)

    def learn_answer(self, call: Call) -> None:
        """Learn the secrets that an answer hands out. Its request must have been learnt from."""
        self._calls.append(call)
        self._data_words.clear()
        response = call.response
        if response is None:
            return
        texts = [to_text(response.body), "\n".join(value for _, value in response.headers)]
        for match in PLACEHOLDER.finditer("\n".join(texts)):  # in an answer that was kept from before
            self.known.reserve(match[0])
        received = fields_in(self._names, lambda fields: fields.response(response, call.request))
        is_login = bool(received) and self._is_login(call.request)
        for field in received:
            if self._is_new(field.value) and (is_secret_field(field) or (is_login and _is_token(field))):
                self._learn_received(field)
        self._learn_well_known(call.request, texts)

    def request(self, request: Request) -> Request:
        """Return the request that the replayed program will send."""
        if not self.known:
            return request
        request = self._substitute.request(map_request(request, self.known.replace))
        return self._substitute_phrases.request(request)

    def call(self, call: Call) -> Call:
        """Return a call with stand-ins in its request and its answer."""
        if not self.known:
            return call
        call = map_outcome(call, self.known.replace)
        response = call.response and self._substitute.response(call.response, call.request)
        return call._replace(request=self.request(call.request), response=response)

    def output(self, json_text: str) -> str:
        """Return the output that the replayed program will give."""
        return self._substitute.json(self.known.replace(json_text)) if self.known else json_text

    # Requests

    def _learn_sent(self, field: Field) -> None:
        value = field.value
        if is_switch(value) or holds_stand_in(value):
            return
        variable = self._variable_with(field)
        if variable:
            self._variables.learn_key(variable, value)
            self._secret_variables.setdefault(variable, self._read[variable])
            if field.name == USER:
                self._users.add(value)
        elif value in self.known and field.name != USER:
            return
        elif field.secrecy >= Secrecy.YES and self._came_in_an_answer(value):
            self._never_data.add(value)
            self.known.learn(value, field.name)
        elif field.secrecy >= Secrecy.YES or (looks_random(value) and not self._answers.hold(value)):
            self._program_has.add(value)

    def _came_in_an_answer(self, value: str) -> bool:
        if not (self._calls and is_distinctive(value) and self._is_new(value)) or is_sample(value):
            return False
        if self._answers.first_with(value) is None or self._is_written_down(value):
            return False
        return not self._masker.files.place_of(value)

    # Answers

    def _is_login(self, request: Request) -> bool:
        if not _LOGIN_WORDS.isdisjoint(words_of(request.url.partition("?")[0].split("/", 3)[-1])):
            return True
        sent = fields_in(self._names, lambda fields: fields.body(to_text(request.body)))
        return b"grant_type" in request.body or any(names_password(field.name) for field in sent)

    def _learn_received(self, field: Field) -> None:
        value = field.value
        if field.secrecy is Secrecy.NAMED:
            self._learn_named(field.name, value)
        elif field.name.startswith(ACCOUNT):
            self._only_in_fields.add(value)
            self.known.learn(value, field.name)
        elif value.endswith("=") or "PRIVATE KEY" in value:
            self._variables.learn_key(field.name, value)
        elif not self._is_echo(value):
            self.known.learn(value, field.name)

    def _learn_named(self, name: str, value: str) -> None:
        """Learn a value that the suite's `secrets` names, and what programs and models make of a name."""
        sources = self._masker.sources
        if sources and not is_number(value):
            is_literal = self._is_written_down(value) and value in sources.literals()
            if is_literal or sources.is_in_case(value):  # so a replay has it too
                self._masker.learn_named(value, name)
                return
        self._never_data.add(value)
        words = value.split(" ")
        if 1 < len(words) <= _MAX_NAME_WORDS and all(word.istitle() and word.isalpha() for word in words):
            self._never_data.update(word for word in words if not self._is_written_down(word))
            stand_in = self.known.add(value, " ".join(self.known.learn(word, name) for word in words), name)
        else:
            stand_in = self.known.learn(value, name, make=typed_stand_in)
        if ("@" in value or " " in value) and value.lower() not in self.known:
            self._never_data.add(value.lower())
            self.known.add(value.lower(), stand_in.lower(), name)

    def _is_echo(self, value: str) -> bool:
        """Say whether a value is a known secret in a frame, or JSON whose own fields are looked at."""
        return value.startswith('{"') or self._holds_variable(value)

    def _holds_variable(self, value: str) -> bool:
        return any(secret in value for secret in self._secret_variables.values() if looks_random(secret))

    def _learn_well_known(self, request: Request, texts: list[str]) -> None:
        """Learn the keys in an answer's texts. One in prose keeps its length, since prose gets cut."""
        for text in chain.from_iterable(map(decodings, texts)):
            keys = dict(well_known_keys(text, self._names))
            whole_values = set(re.findall(_JSON_STRING, text)) | {text.strip()} if keys else set()
            sent = request_text(request) if keys else ""
            for key, kind in keys.items():
                if not self._is_new(key) or key in sent or self._holds_variable(key):
                    continue
                if key in whole_values:
                    self.known.learn(key, kind)
                    continue
                secret = key.rpartition(".")[2] if parse_jwt(key) else key  # its claims are part of the text
                self.known.learn(secret, kind)
                self.known.pad(secret)

    # Replacing

    def _decide(self, field: Field) -> str:
        """Replace a secret that is an ordinary word too. It is one only where it stands as a credential."""
        value = field.value
        if value not in self.known or (field.name == USER and value not in self._users):
            return value
        return self.known.stand_ins[value]

    def _decide_said(self, phrase: Phrase) -> str:
        is_own = phrase.value in self.known and (phrase.is_statement or not self._is_quoted(phrase.value))
        return self.known.stand_ins[phrase.value] if is_own else phrase.value

    def _is_quoted(self, value: str) -> bool:
        """Say whether a credential in prose is from a text that a replay has too, and not a variable."""
        sources = self._masker.sources
        is_local = sources is not None and (sources.is_in_case(value) or sources.is_in_document(value))
        return is_local or self._answers.tell(value)


def _is_token(field: Field) -> bool:
    """Say whether a field of a login's answer holds what the login hands out."""
    value = field.value
    if holds_stand_in(value) or " " in value:
        return False
    if field.secrecy is Secrecy.MAYBE or field.name.startswith("cookie_"):
        return looks_random(value)
    return is_distinctive(value)
