"""Decides which values of a request or an output are masked, and what their stand-ins are named after."""

import re
from collections.abc import Sequence

from evalkit.cassette.calls import Call
from evalkit.cassette.secrets.answers import Answers
from evalkit.cassette.secrets.call_texts import request_text
from evalkit.cassette.secrets.fields import Field
from evalkit.cassette.secrets.file_secrets import FileSecrets
from evalkit.cassette.secrets.known import KnownSecrets
from evalkit.cassette.secrets.names import Names, Secrecy, names_password, names_record
from evalkit.cassette.secrets.phrases import Phrase
from evalkit.cassette.secrets.sources import Sources
from evalkit.cassette.secrets.stand_ins import (
    FINGERPRINT,
    MARK,
    PLACEHOLDER,
    fingerprint,
    holds_stand_in,
    is_number,
    number_stand_in,
    placeholder,
)
from evalkit.cassette.secrets.values import is_plain_word, is_sample, is_switch, is_uuid, looks_random
from evalkit.cassette.unmatched import SIGNATURES

_TOKEN = r"[\w+/~.-]{8,}=*"  # what may be a credential, inside a longer text


def is_secret_field(field: Field) -> bool:
    """Say whether a field of an answer or an output holds a secret, where nothing else is known of it."""
    if holds_stand_in(field.value):
        return False
    if field.secrecy is Secrecy.NAMED:
        return True
    if field.secrecy is Secrecy.MAYBE or is_sample(field.value):
        return False
    return field.secrecy is Secrecy.YES or (looks_random(field.value) and not field.is_repeated)


class MaskRules:
    """The decisions of a `Masker`, and what they rest on.

    A secret from a file is named after its place there, so each machine may have its own. One that the code
    or the case holds gets a fingerprint, so a change to it is a change. One that the program computes anew
    for each request is only named after the field that it is sent in.
    """

    def __init__(self, names: Names, sources: Sources | None) -> None:
        self.names = names
        self.sources = sources
        self.known = KnownSecrets(self._is_data)
        self.files = FileSecrets(names, sources, self.known)
        self._reads_prose = sources is not None and not sources.is_format_1
        self._passwords: set[str] = set()  # of the code and the case, where they are replaced in any text
        self._named: set[str] = set()  # the secrets that the suite's `secrets` marks

    def begin(self, calls: Sequence[Call], *, is_replay: bool) -> None:
        """Start on a case with these calls."""
        self._is_replay = is_replay
        self._answers = Answers(calls, self.names)
        self._data_words: dict[str, bool] = {}
        self._recorded = _placeholders_in(calls, self.names) if is_replay else {}
        self.files.begin(self._recorded)
        # The fingerprints of the recording's secrets, of those that have not been met yet.
        self._awaited = {key for key in self._recorded if MARK not in key}

    def learn_named(self, value: str, name: str) -> str:
        """Learn a value of a field that the suite's `secrets` lists, and return its stand-in."""
        self._named.add(value)
        return self.learn_by_value(value, name)

    def learn_by_value(self, secret: str, name: str) -> str:
        """Learn a secret whose stand-in changes with its value, and return that stand-in."""
        mark = fingerprint(secret)
        self._awaited.discard(mark)
        if secret in self.known:
            return self.known.stand_ins[secret]
        if is_number(secret):
            return self.known.add(secret, number_stand_in(secret, mark), name)
        return self.known.add(secret, self._recorded.get(mark) or placeholder(f"{name}.{mark}"), name)

    def _decide_said(self, phrase: Phrase) -> str:
        name, value, secrecy, is_statement = phrase
        if is_statement:
            return self._decide_sent(Field(name, value, secrecy))
        if self._is_quoted(value):
            return value
        if value in self.known:
            return self.known.stand_ins[value]
        assert self.sources
        if not (names_password(name) or (looks_random(value) and self.sources.is_written_down(value))):
            return value
        command = None if self.sources.is_written_down(value) else self.sources.command_with(value)
        return self._learn_by_place(value, command) if command else self._learn_literal(value, name)

    def _decide_repeated(self, phrase: Phrase) -> str:
        is_known = phrase.value in self.known and not self._is_quoted(phrase.value)
        return self.known.stand_ins[phrase.value] if is_known else phrase.value

    def _is_quoted(self, value: str) -> bool:
        """Say whether a credential in prose is only passed on from an answer, as a manual's sample is."""
        if not (self.sources and self._answers.tell(value)) or self.sources.is_in_case(value):
            return False
        return fingerprint(value) not in self._recorded

    def _learn_by_place(self, value: str, place: str) -> str:
        self.files.values.add(value)
        return self.known.learn(value, place)

    def _learn_literal(self, value: str, name: str) -> str:
        if names_password(name) and not is_plain_word(value):
            self._passwords.add(value)
        return self.learn_by_value(value, name)

    def _decide_sent(self, field: Field) -> str:
        value = field.value
        if value in self.known:
            return self.known.stand_ins[value]
        if field.secrecy < Secrecy.YES and not looks_random(value):
            return value
        value = self.known.replace(value)
        if holds_stand_in(value):
            return self._beside_stand_in(field, value)
        if field.secrecy is Secrecy.NAMED:
            return self.learn_named(value, field.name)
        if field.secrecy < Secrecy.YES:
            return value if self._is_id(field.name, value) else self.learn_by_value(value, field.name)
        return self._credential(field.name, value)

    def _is_id(self, name: str, value: str) -> bool:
        """Say whether a random value under a name such as `key` is a record's id, and no credential."""
        if " " in value or self._answers.hold(value):
            return True
        if self.files.place_of(value):
            return False
        if names_record(name):
            return True
        return is_uuid(value) and not (self.sources and self.sources.is_written_down(value))

    def _beside_stand_in(self, field: Field, value: str) -> str:
        """Mask the rest of a credential such as `id:signature`, where one part is a stand-in already."""

        def mask(token: re.Match[str]) -> str:
            is_credential = looks_random(token[0]) and MARK not in token[0]
            return self._credential(field.name, token[0]) if is_credential else token[0]

        is_whole = PLACEHOLDER.fullmatch(value) or field.secrecy is not Secrecy.YES
        return value if is_whole else re.sub(_TOKEN, mask, value)

    def _credential(self, name: str, value: str) -> str:
        if is_switch(value):
            return value
        place = self.files.place_of(value)
        if place:
            return self._learn_by_place(value, place)
        if is_sample(value):
            return value
        unmatched = placeholder(f"{name}.{'computed' if looks_random(value) else 'unseen'}")
        if self._has_no_identity(value, unmatched):
            return self.known.add(value, unmatched, name)
        return self._learn_literal(value, name)

    def _has_no_identity(self, value: str, unmatched: str) -> bool:
        """Say whether a credential may differ in each run or on each machine. The recording decides."""
        if value.startswith("eyJ"):  # a signed token's claims are its identity
            return False
        if self._is_replay and (unmatched not in self._recorded or fingerprint(value) in self._recorded):
            return False
        if self.sources is None or self.sources.is_written_down(value) or self.sources.uses_in_code(value):
            return False
        return self._is_replay or looks_random(value) or self.sources.may_be_unseen

    def _decide_shown(self, field: Field) -> str:
        is_signature = field.name.lower() in SIGNATURES and field.secrecy is Secrecy.YES
        if is_signature and not holds_stand_in(field.value):
            return placeholder(f"{field.name}.computed")  # of a signed URL, which is new each time
        if field.value in self.known and (field.secrecy >= Secrecy.YES or looks_random(field.value)):
            return self.known.stand_ins[field.value]
        if not is_secret_field(field):
            return field.value
        value = self.known.replace(field.value)
        if holds_stand_in(value):
            return value
        if field.secrecy is Secrecy.NAMED:
            return self.learn_named(value, field.name)
        return self.learn_by_value(value, field.name)

    def _decide_echo(self, field: Field) -> str:
        if field.secrecy >= Secrecy.YES:
            return self.known.stand_ins.get(field.value, field.value)
        return field.value

    def _is_data(self, word: str) -> bool:
        """Say whether a secret that is an ordinary word must be left alone outside a credential's place."""
        if word in self._named:
            return False
        if self.sources is None:
            return word not in self.files.values
        if word not in self._data_words:
            if word in self.files.constants or (self._reads_prose and word in self._passwords):
                is_in_project = is_plain_word(word) and False in self.sources.uses_in_code(word)
            elif word in self.files.values:
                is_in_project = self.sources.is_written_down(word) or self.files.hold_as_data(word)
            else:
                return True
            self._data_words[word] = is_in_project or self._answers.hold(word)
        return self._data_words[word]


def _placeholders_in(calls: Sequence[Call], names: Names) -> dict[str, str]:
    """Return the placeholders of recorded calls: by their fingerprint, or else by themselves."""
    texts = [request_text(call.request) for call in calls]
    if Secrecy.NAMED in names.configured.values():
        texts += [call.response.body.decode("latin-1") for call in calls if call.response]
    found = {}
    for match in PLACEHOLDER.finditer("\n".join(texts)):
        mark = "." in match[1] and re.search(FINGERPRINT, match[0])
        found[mark[0][1:] if mark else match[0]] = match[0]
    return found
