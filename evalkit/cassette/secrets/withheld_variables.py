"""Finds which of the variables that a live run has read are secrets, and where such a word is data too."""

import re
from collections.abc import Mapping

from evalkit.cassette.calls import Call
from evalkit.cassette.secrets.answers import Answers
from evalkit.cassette.secrets.fields import USER, Field
from evalkit.cassette.secrets.known import KnownSecrets
from evalkit.cassette.secrets.mask import Masker
from evalkit.cassette.secrets.names import Secrecy, names_data, names_password
from evalkit.cassette.secrets.stand_ins import (
    fingerprint,
    placeholder,
)
from evalkit.cassette.secrets.values import is_distinctive, is_uuid, looks_random
from evalkit.cassette.secrets.variables import Variables

_KEY_LIKE = r"[\w.:+=~-]{16,}"
_MIN_KEY_PART = 5  # characters
_SYSTEM_USERS = ("USER", "LOGNAME")  # a login with the same name is seldom from these


class WithheldVariables:
    """The part of `Withheld` that knows the variables.

    `read` holds the variables that the program has read, and `unread` the others. `masker` knows the secrets
    that a replay will have, which are left to it.
    """

    def __init__(self, masker: Masker, read: Mapping[str, str], unread: Mapping[str, str]) -> None:
        self.known = KnownSecrets(self._is_data)
        self._masker = masker
        self._names = masker.names
        self._read = read
        self._variables = Variables(self._names, self.known)
        self._calls: list[Call] = []
        self._answers = Answers(self._calls, self._names)
        self._seen_variables: set[str] = set()
        self._seen_keys: set[str] = set()
        self._secret_variables: dict[str, str] = {}  # name → value
        self._suspects = KnownSecrets()  # a variable's value that is a secret only if it is sent → its name
        self._program_has: set[str] = set()  # what it sent as a credential, and will have at replay too
        self._never_data: set[str] = set()
        self._only_in_fields: set[str] = set()
        self._data_words: dict[str, bool] = {}
        for name, value in sorted(unread.items()):
            if looks_random(value) and self._variables.holds_secret(name, value):
                self._suspects.add(value.strip(), name)

    def stand_ins(self) -> dict[str, str]:
        """Return the value that a replay gets for each secret variable."""
        self._learn_variables()
        return {name: self._stand_in(name, value) for name, value in self._secret_variables.items()}

    def learn_unread(self, text: str) -> None:
        """Learn the variables that a text shows, although the program was not seen to read them."""
        self._learn_variables()
        for edit in self._suspects.find(text):
            name = self._suspects.stand_ins[edit.secret]
            if name not in self._read and self._is_new(edit.secret):
                self._variables.learn(name, edit.secret)

    def _learn_variables(self) -> None:
        self._masker.files.learn()
        for name in sorted(self._read.keys() - self._seen_variables):
            known_count = len(self.known.history)
            self._seen_variables.add(name)
            value = self._read[name]
            if self._variables.learn(name, value) or self._variables.learn_key_file(name, value):
                self._secret_variables[name] = value
                for secret in self.known.history[known_count:]:
                    self._share_stand_in(secret, name)
            elif _may_be_key(value) and not (names_data(name) or self._names.is_exempt(name)):
                self._suspects.add(value, name)
        self._learn_signing_keys()

    def _learn_signing_keys(self) -> None:
        """Learn the variables that went into the key of an HMAC, whatever their names say."""
        sources = self._masker.sources
        for key in sorted(sources.signing_keys - self._seen_keys) if sources else ():
            self._seen_keys.add(key)
            rest = self.known.replace(key)  # a word inside a known secret is there by chance
            for value in map(str.strip, list(self._read.values())):
                is_in_key = value in rest and len(value) >= min(len(key), _MIN_KEY_PART)
                name = self._variable_with(Field("", value, Secrecy.YES)) if is_in_key else None
                if name and self._is_new(value):
                    self._variables.learn_key(name, value)
                    self._secret_variables.setdefault(name, self._read[name])

    def _share_stand_in(self, secret: str, name: str) -> None:
        """Give a password such as `postgres` one stand-in, if a file or the code has it as a password too.

        Nothing tells which of the two the program has sent.
        """
        sources = self._masker.sources
        if looks_random(secret) or "://" in secret or not sources:
            return
        if secret in self._masker.known or True in sources.uses_in_code(secret):
            self.known.add(secret, self._masker.learn_by_value(secret, name))

    def _stand_in(self, name: str, value: str) -> str:
        stand_in = self._variables.learn(name, value) or self._variables.learn_key_file(name, value)
        return stand_in or self.known.stand_ins[value.strip()]

    def _learn_suspect(self, name: str, value: str) -> None:
        """Learn a variable whose random value was sent, though not where credentials go."""
        if not self._is_new(value) or self._masker.files.place_of(value) or self._is_written_down(value):
            return
        if name not in self._read:  # a native library may have read it
            self._variables.learn(name, value)
        else:  # it may as well be data, so a replay on a machine that has another value is stale
            self.known.add(value, placeholder(f"{name}.{fingerprint(value)}"), name)
        self._secret_variables[name] = value

    def _variable_with(self, field: Field) -> str | None:
        """Return the variable that a credential came from, if one did."""
        holders = [name for name, value in self._read.items() if value.strip() == field.value]
        for name in sorted(holders):
            if self._names.is_exempt(name) or name in _SYSTEM_USERS:
                continue
            says_secret = self._names.secrecy(name) > Secrecy.NO
            if field.name == USER and says_secret and names_password(name):
                continue  # as in admin:admin
            if field.secrecy >= Secrecy.YES and (says_secret or not self._is_written_down(field.value)):
                return name
            if says_secret and is_distinctive(field.value):
                return name
        return None

    def _is_new(self, value: str) -> bool:
        """Say whether a value is no secret that is known already."""
        return not (value in self.known or value in self._program_has or value in self._masker.known)

    def _is_data(self, word: str) -> bool:
        if word in self._never_data:
            return False
        if word not in self._data_words:
            is_plain_variable = any(
                value == word and name not in self._secret_variables for name, value in self._read.items()
            )
            is_elsewhere = is_plain_variable or self._is_written_down(word) or self._answers.hold(word)
            is_elsewhere = is_elsewhere or self._masker.files.hold_as_data(word)
            is_elsewhere = is_elsewhere or any(_names_login(value, word) for value in self._read.values())
            self._data_words[word] = word in self._only_in_fields or is_elsewhere
        return self._data_words[word]

    def _is_written_down(self, value: str) -> bool:
        return self._masker.sources is not None and self._masker.sources.is_written_down(value)


def _names_login(address: str, word: str) -> bool:
    """Say whether a word is the user or the database in a PostgreSQL address. A cassette shows those."""
    name = re.escape(word)
    return bool(
        re.search(rf"^postgres[\w+]*://({name}:|.*/{name}(\?|$))|\b(user|dbname)={name}(\s|$)", address)
    )


def _may_be_key(value: str) -> bool:
    """Say whether a variable's value is a random text, and no path, address or UUID."""
    is_id = "-" in value and is_uuid(value)
    return bool(re.fullmatch(_KEY_LIKE, value)) and looks_random(value) and not is_id
