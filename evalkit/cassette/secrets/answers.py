"""What the engines' answers hold as data, to tell a value that came from there from the program's own."""

import re
from collections.abc import Sequence

from evalkit.cassette.calls import Call
from evalkit.cassette.secrets.call_texts import header_text, request_text
from evalkit.cassette.secrets.fields import fields_in
from evalkit.cassette.secrets.names import Names, Secrecy
from evalkit.cassette.secrets.phrases import phrases_in
from evalkit.cassette.secrets.spellings import joined_texts, to_text
from evalkit.cassette.secrets.values import is_distinctive

_WORD = r"[^\W_]+"
_ESCAPE = r"\\[nrt]|%[0-9A-F]{2}"
_MAX_CHANCE_WORDS = 2  # a longer phrase is in no answer by chance


class Answers:
    """The words that the engines' answers hold as data: not as echoes, and not in secret fields."""

    def __init__(self, calls: Sequence[Call], names: Names) -> None:
        self._calls = calls  # it may grow
        self._names = names
        self._first_by_word: dict[str, int] = {}
        self._indexed_count = 0
        self._told: set[str] = set()  # with each start of one, since a program may cut a text anywhere
        self._told_count = 0

    def first_with(self, value: str) -> int | None:
        """Return the position of the call from which on the answers hold every word of a value."""
        self._index()
        positions = [self._first_by_word.get(word) for word in _words(value)]
        if not positions or None in positions:
            return None
        return max(position or 0 for position in positions)

    def hold(self, value: str) -> bool:
        """Say whether the answers hold a value as data."""
        return value.count(" ") < _MAX_CHANCE_WORDS and self.first_with(value) is not None

    def tell(self, value: str) -> bool:
        """Say whether an answer's text gives this value as a credential, as a manual's sample does."""
        for call in self._calls[self._told_count :]:
            self._told_count += 1
            for told in self._told_in(call):
                self._told.update(told[:size] for size in range(1, len(told) + 1))
        return value in self._told or (is_distinctive(value) and self.hold(value))

    def _told_in(self, call: Call) -> set[str]:
        body = to_text(call.response.body) if call.response else ""
        texts = [body, *joined_texts(body)]
        told = phrases_in(self._names, lambda phrases: list(map(phrases.body, texts)))
        sent = phrases_in(self._names, lambda phrases: phrases.request(call.request)) if told else []
        return {each.value for each in told} - {each.value for each in sent}

    def _index(self) -> None:
        for position in range(self._indexed_count, len(self._calls)):
            for word in self._words_of(self._calls[position]):
                self._first_by_word.setdefault(word, position)
            self._indexed_count = position + 1

    def _words_of(self, call: Call) -> set[str]:
        response, request = call.response, call.request
        if response is None:
            return set()
        body = to_text(response.body)
        words = _words("\n".join([header_text(response.headers), body, *joined_texts(body)]))
        sent = fields_in(self._names, lambda fields: fields.request(request))
        received = fields_in(self._names, lambda fields: fields.response(response, request))
        secret_values = [field.value for field in received if field.secrecy >= Secrecy.YES]
        secret_values += [field.value for field in sent]
        return words - _words("\n".join([request_text(request), *secret_values]))


def _words(text: str) -> set[str]:
    return set(re.findall(_WORD, re.sub(_ESCAPE, " ", text)))
