"""The secrets that are known, and their replacement in any text, however it spells, wraps or cuts them."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping

from evalkit.cassette.secrets import spellings
from evalkit.cassette.secrets.search import Edit, Needles, apply, is_whole_word, long_runs, without_overlaps
from evalkit.cassette.secrets.stand_ins import (
    is_number,
    name_in,
    number_stand_in,
    padded,
    parse_jwt,
    placeholder,
    stand_in,
)
from evalkit.cassette.secrets.values import CHUNK, looks_random, turns_in

# A part of a key is found by any eight of its characters. Trying every third place finds all parts of ten.
_MIN_PART = 10
_ANCHOR = 8
_STEP = _MIN_PART - _ANCHOR + 1
_MAX_WRAPPERS = 2  # of base64, one inside the other

_MIN_WORD = 3  # characters; two do in scripts such as Chinese
_MIN_NUMBER = 5


class KnownSecrets:
    """Secrets with their stand-ins.

    One that looks random is replaced wherever it appears. Any other is replaced as a whole word, and only if
    `is_data` does not say that the same word is ordinary data too.
    """

    def __init__(self, is_data: Callable[[str], bool] = lambda _: False) -> None:
        self.stand_ins: dict[str, str] = {}  # secret → its stand-in
        self.names: dict[str, str] = {}  # secret → its name, as `not_secrets` would take it
        self.cut: set[str] = set()  # those that were met in parts
        self._is_data = is_data
        self._taken: set[str] = set()
        self._count: Counter[str] = Counter()  # by name
        self.history: list[str] = []  # a secret again each time that it gets another stand-in
        self._indexed_count = 0
        self._shortest = 0
        self._anywhere = Needles()
        self._words = Needles()
        self._anchors: dict[str, tuple[str, int]] = {}  # a few characters of a key → the key, and where

    def __bool__(self) -> bool:
        return bool(self.stand_ins)

    def __contains__(self, value: str) -> bool:
        return value in self.stand_ins

    def learn(
        self, secret: str, name: str, *, kind: str = "", make: Callable[[str, str], str] = stand_in
    ) -> str:
        """Remember a secret, and return its stand-in. Further secrets of one name are numbered."""
        while secret not in self.stand_ins:
            self._count[name] += 1
            number = self._count[name]
            label = ".".join(filter(None, [name, str(number) if number > 1 else "", kind]))
            new = number_stand_in(secret, label) if is_number(secret) else make(secret, label)
            if new not in self._taken:
                self.add(secret, new, name_in(placeholder(name)))
        return self.stand_ins[secret]

    def add(self, secret: str, stand_in: str, name: str = "") -> str:
        """Remember a secret with this stand-in, and return the stand-in."""
        if secret:
            self.stand_ins[secret] = stand_in
            self.names.setdefault(secret, name)
            self._taken.add(stand_in)
            self.history.append(secret)
        return stand_in

    def adopt(self, stand_ins: Mapping[str, str]) -> None:
        """Remember secrets whose stand-ins are chosen already."""
        for secret, chosen in stand_ins.items():
            self.add(secret, chosen)

    def forget(self, secrets: Collection[str]) -> None:
        """Stop replacing these secrets."""
        for secret in secrets:
            self.stand_ins.pop(secret, None)
        self.history = [secret for secret in self.history if secret in self.stand_ins]
        self._anywhere, self._words, self._anchors = Needles(), Needles(), {}
        self._indexed_count = 0

    def reserve(self, stand_in: str) -> None:
        """Never give out this stand-in, which stands for something else already."""
        self._taken.add(stand_in)

    def pad(self, secret: str) -> None:
        """Make a secret's stand-in as long as the secret, unless it is a number or the length is telling."""
        if looks_random(secret) and not is_number(secret) and len(self.stand_ins[secret]) < len(secret):
            self.add(secret, padded(self.stand_ins[secret], len(secret)))

    def replace(self, text: str) -> str:
        """Return the text with a stand-in for each secret."""
        if not self.stand_ins:
            return text
        return apply(text, self.find(text))

    def find(self, text: str, wrappers: int = _MAX_WRAPPERS) -> list[Edit]:
        """Return the edits that take the secrets out of a text, in order."""
        if not self.stand_ins:
            return []
        self._index()
        if len(text) < self._shortest:
            return []
        edits = self._whole(text)
        if '"' in text or spellings.is_stream(text):
            edits += self._across_pieces(text, wrappers)
        if self._anchors:
            edits += self._parts(text)
        if wrappers:
            edits += self._in_base64(text, wrappers - 1)
        if not edits:
            return []
        edits = without_overlaps(edits)
        self.cut.update(edit.secret for edit in edits if edit.end - edit.start < len(edit.secret))
        return edits

    def _index(self) -> None:
        """Prepare the search for the secrets that are new. Many are never searched for."""
        new = self.history[self._indexed_count :]
        if not new:
            return
        for secret in new:
            is_random = looks_random(secret) and not is_number(secret)
            if is_random:
                self._index_parts(secret)
            elif not _is_long_enough(secret):
                continue
            needles = self._anywhere if is_random else self._words
            for needle, replacement in _spelling_pairs(secret, self.stand_ins[secret]).items():
                needles.add(needle, replacement, secret)
        # No shorter text can hold a secret, or a part of one that counts.
        self._shortest = min(self._anywhere.shortest, self._words.shortest, _MIN_PART)
        self._indexed_count += len(new)

    def _index_parts(self, secret: str) -> None:
        start = secret.rindex(".") if parse_jwt(secret) else 0  # other tokens have the same header and claims
        offsets: set[int] = set()
        for chunk in CHUNK.finditer(secret, start):
            if looks_random(chunk[0]):
                offsets.update(range(chunk.start(), chunk.end() - _ANCHOR + _STEP))
        for offset in range(start, len(secret) - _ANCHOR + 1):
            anchor = secret[offset : offset + _ANCHOR]
            if offset in offsets or turns_in(anchor) > 1:  # but not a prefix that all such keys have
                self._anchors.setdefault(anchor, (secret, offset))

    def _whole(self, text: str) -> list[Edit]:
        edits = list(self._anywhere.find(text))
        for edit in self._words.find(text):
            if is_whole_word(text, edit) and not self._is_data(edit.secret):
                edits.append(edit)
        return edits

    def _across_pieces(self, text: str, wrappers: int) -> Iterator[Edit]:
        may_be_encoded = wrappers and spellings.is_stream(text)
        for places in spellings.piece_series(text):
            joined = "".join(text[start:end] for start, end in places)
            edits = self._whole(joined)
            if may_be_encoded:
                edits += self._in_base64(joined, wrappers - 1)
            yield from spellings.spread(without_overlaps(edits), places)

    def _parts(self, text: str) -> Iterator[Edit]:
        for position, end in long_runs(text, _MIN_PART):
            while position + _ANCHOR <= end:
                anchor = self._anchors.get(text[position : position + _ANCHOR])
                edit = self._part_around(text, position, *anchor) if anchor else None
                if edit:
                    yield edit
                position = edit.end if edit else position + _STEP

    def _part_around(self, text: str, position: int, secret: str, offset: int) -> Edit | None:
        """Return the edit for all that the text and the secret have in common around an anchor."""
        shift = position - offset
        low, high = offset, offset + _ANCHOR
        while low > 0 and shift + low > 0 and text[shift + low - 1] == secret[low - 1]:
            low -= 1
        while high < len(secret) and text[shift + high : shift + high + 1] == secret[high]:
            high += 1
        if high - low < _MIN_PART:
            return None
        if high - low == len(secret):
            return Edit(shift, shift + high, self.stand_ins[secret], secret)
        stop = None if high == len(secret) else high
        return Edit(shift + low, shift + high, padded(self.stand_ins[secret], len(secret))[low:stop], secret)

    def _in_base64(self, text: str, wrappers: int) -> Iterator[Edit]:
        for run in spellings.base64_runs(text, self._shortest):
            decoded = run.decoded
            is_text = decoded.isprintable() or "\n" in decoded[:200]
            edits = self.find(decoded, wrappers) if is_text else list(self._anywhere.find(decoded))
            if edits:
                replacement = run.encode(apply(decoded, without_overlaps(edits)))
                yield Edit(*run.match.span(), replacement, edits[0].secret)


def _is_long_enough(word: str) -> bool:
    """Say whether a word or number means anything outside the field that held it."""
    if is_number(word):
        return len(word) >= _MIN_NUMBER
    return len(word) >= _MIN_WORD or (len(word) > 1 and not word.isascii())


def _spelling_pairs(secret: str, replacement: str) -> dict[str, str]:
    """Return each spelling of a secret, with the same spelling of its replacement."""
    pairs = list(zip(spellings.spellings(secret), spellings.spellings(replacement), strict=True))
    if not re.fullmatch(r"[\w.-]+", secret, re.ASCII):
        escaped = spellings.escaped_spellings
        pairs += zip(escaped(secret), escaped(replacement), strict=True)
    return dict(reversed(pairs))  # where two spellings are equal, the first wins
