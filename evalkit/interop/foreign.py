"""What every reader of another tool's file gives, and the checks that they share."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple, TypeVar

from evalkit.cassette.calls import Call, Request, Response, header
from evalkit.cassette.compression import MAX_BODY
from evalkit.errors import EvalkitError, InvalidValue
from evalkit.text import short_repr

T = TypeVar("T")

_KINDS: dict[type, str] = {dict: "a mapping", list: "a list", str: "text"}


class Lacking(Exception):
    """A call that the file does not hold whole. It is left out and reported; the others still import."""


class Gap(NamedTuple):
    place: str
    request: Request | None  # None where that is the part that is lacking
    why: str


@dataclass(slots=True)
class Tape:
    """The calls of one case, in the order that they were made, with their secrets still in them."""

    calls: list[Call] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    recorded: datetime | None = None

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


def read_calls(
    entries: Iterable[Any],
    source: str,
    request_of: Callable[[Any], Request],
    response_of: Callable[[Any, Request, Tape], Response],
    time_key: str,
) -> Tape:
    """One HTTP call for each entry. They are sorted by `time_key` where every entry has it."""
    tape, times, size = Tape(), [], 0
    for number, entry in enumerate(entries, 1):
        place = f"{source}{f':{entry.line}' if hasattr(entry, 'line') else ''}: call {number}"
        request = None
        try:
            request = request_of(expect(entry, dict, "a call"))
            response = response_of(entry, request, tape)
            if (size := size + len(request.body) + len(response.body)) > MAX_BODY:
                raise InvalidValue(f"the bodies come to more than {MAX_BODY >> 20} MiB. Split the file up")
        except Lacking as problem:
            tape.gaps.append(Gap(place, request, str(problem)))
        except (InvalidValue, EvalkitError) as problem:
            raise EvalkitError(f"{place}: {problem}.") from None
        else:
            tape.calls.append(Call("", request, response, match="no-headers"))
            times.append(moment(entry.get(time_key)))
    known = [time for time in times if time]
    if len(known) == len(times):
        tape.calls = [tape.calls[index] for index in sorted(range(len(known)), key=known.__getitem__)]
    dates = (moment(header(call.response.headers, "date")) for call in tape.calls if call.response)
    tape.recorded = min(known) if known else next(filter(None, dates), None)
    return tape


def expect(value: object, kind: type[T], name: str) -> T:
    if not isinstance(value, kind):
        found = (
            "text" if isinstance(value, str) else "binary" if isinstance(value, bytes) else short_repr(value)
        )
        raise InvalidValue(
            f"{name} must be {_KINDS[kind]}, not {found}"
        )  # never the text: it may be a secret
    return value


def need(node: dict[str, Any], key: str, kind: type[T]) -> T:
    if key not in node:
        raise InvalidValue(f"`{key}` is missing. If the file is cut off, restore it")
    return expect(node[key], kind, f"`{key}`")


def whole(value: object) -> int:
    """A count or a status, however it is typed; -1 where it is not one."""
    text = str(value).strip().removesuffix(".0") if isinstance(value, str | int | float) else ""
    return int(text) if text.isascii() and text.isdigit() and len(text) < 19 else -1


def moment(value: object) -> datetime | None:
    """An ISO 8601 or HTTP date, taken as UTC where it names no zone."""
    for parse in (datetime.fromisoformat, parsedate_to_datetime) if isinstance(value, str) else ():
        with suppress(ValueError, OverflowError):
            time: datetime = parse(str(value))
            if 1970 < time.year < 2200:  # what a clock can be set to
                return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    return None
