"""Other stand-ins for the values that the suite's `secrets` hides, to learn whether their content matters."""

import re
from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from typing import NamedTuple

from evalkit.cassette.calls import Call
from evalkit.cassette.secrets.call_texts import map_outcome, map_request
from evalkit.cassette.secrets.names import Names, Secrecy
from evalkit.cassette.secrets.spellings import to_text
from evalkit.cassette.secrets.stand_ins import FINGERPRINT, PLACEHOLDER, holds_stand_in, name_in

_NUMBER_OR_DATE = r"(?<![\d.])(?:1046\d{6}|1[0-2]\d\d-\d\d-\d\d)(?!\d)"


class Round(NamedTuple):
    """What one replay gets. Each value is counted up from these, so that they stay different."""

    number: int
    day: date
    text: str


ROUNDS = (
    Round(0, date(1950, 1, 1), "Zq{}"),
    Round(50_000, date(2005, 1, 1), "Zq{}é'<&@x.example"),
    Round(2_000_000_000, date(2100, 1, 1), "Zq{}" + "Long" * 60),
)


class Contraries(NamedTuple):
    """A text is put into the answers and masked again. A small number could not be found again."""

    texts: dict[str, str]  # a contrary → its stand-in
    numbers: dict[str, str]  # the stand-in of a number or a date → its contrary

    def in_text(self, text: str) -> str:
        """Return a text with the contraries of its numbers and dates."""
        return re.sub(_NUMBER_OR_DATE, lambda match: self.numbers.get(match[0], match[0]), text)

    def in_call(self, call: Call) -> Call:
        """Return a recorded call with the contraries of its numbers and dates."""
        return map_outcome(call, self.in_text)._replace(request=map_request(call.request, self.in_text))

    def as_known(self) -> Mapping[str, str]:
        """Return what a masker must make of each contrary."""
        numbers = [text for number in self.numbers.values() for text in (number, f"{number}.5")]
        lower = {text.lower(): stand_in.lower() for text, stand_in in self.texts.items()}
        return {**dict(zip(numbers, numbers, strict=True)), **lower, **self.texts}


def numbers_in(text: str) -> list[str]:
    """Return the stand-ins of numbers and dates in a text."""
    return list(filter(holds_stand_in, re.findall(_NUMBER_OR_DATE, text)))


def hidden_in(calls: Iterable[Call], names: Names) -> list[str]:
    """Return the stand-ins in these answers of the values that `secrets` hides, in their order."""
    found: list[str] = []
    for call in calls if names.named else ():
        body = to_text(call.response.body) if call.response else ""
        found += numbers_in(body)
        for match in PLACEHOLDER.finditer(body):
            is_named = names.secrecy(name_in(match[0])) is Secrecy.NAMED
            if is_named and not re.search(FINGERPRINT, match[0]):  # a replay has the real value of such a one
                found.append(match[0])
    return list(dict.fromkeys(found))


def contraries(calls: Iterable[Call], names: Names, given: Round) -> Contraries:
    """Return the contraries of the hidden values in these answers."""
    found = Contraries({}, {})
    for stand_in in hidden_in(calls, names):
        count = len(found.numbers)
        if stand_in.isdigit():
            found.numbers[stand_in] = str(given.number + count)
        elif stand_in[0].isdigit():
            found.numbers[stand_in] = str(given.day + timedelta(count))
        else:
            found.texts[given.text.format(len(found.texts))] = stand_in
    return found
