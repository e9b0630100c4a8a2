"""The calls that were read from another tool's file. The reader of each format returns these."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from operator import itemgetter
from typing import Any, NamedTuple

from evalkit.cassette.calls import Call, Request, Response, header
from evalkit.cassette.compression import MAX_BODY
from evalkit.errors import EvalkitError, InvalidValue
from evalkit.interop.fields import parse_date, require_type

_MIB = 2**20


class UnusableCall(Exception):
    """The file does not hold all of this call. It is left out and reported, and the others are imported."""


class LeftOutCall(NamedTuple):
    """A call in the file that cannot be imported."""

    place: str  # the file, the line where it is known, and the call's number
    request: Request | None  # None where the request itself is unusable
    reason: str


@dataclass(slots=True)
class SourceCalls:
    """The calls of one case, in the order that they were made, with their secrets still in them."""

    calls: list[Call] = field(default_factory=list)
    left_out: list[LeftOutCall] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    recorded: datetime | None = None

    def add_note(self, text: str) -> None:
        """Add a note for the user, unless the same note is there already."""
        if text not in self.notes:
            self.notes.append(text)


def read_http_calls(
    entries: Iterable[Any],
    file_name: str,
    read_request: Callable[[Any], Request],
    read_response: Callable[[Any, Request, SourceCalls], Response],
    time_key: str,
) -> SourceCalls:
    """Read one HTTP call from each entry. The calls are sorted by `time_key` if every entry has it."""
    source = SourceCalls()
    times: list[datetime] = []
    total_size = 0
    for number, entry in enumerate(entries, 1):
        place = _place_of(entry, number, file_name)
        request = None
        try:
            request = read_request(require_type(entry, dict, "a call"))
            response = read_response(entry, request, source)
            total_size += len(request.body) + len(response.body)
            if total_size > MAX_BODY:
                raise InvalidValue(f"the bodies come to more than {MAX_BODY // _MIB} MiB. Split the file up")
        except UnusableCall as problem:
            source.left_out.append(LeftOutCall(place, request, str(problem)))
            continue
        except (InvalidValue, EvalkitError) as problem:
            raise EvalkitError(f"{place}: {problem}.") from None
        source.calls.append(Call(engine="", request=request, response=response, match="no-headers"))
        time = parse_date(entry.get(time_key))
        if time:
            times.append(time)

    if len(times) == len(source.calls):
        by_time = sorted(zip(times, source.calls, strict=True), key=itemgetter(0))
        source.calls = [call for _, call in by_time]
    if times:
        source.recorded = min(times)
    else:
        source.recorded = _first_date_header(source.calls)
    return source


def _place_of(entry: object, number: int, file_name: str) -> str:
    if hasattr(entry, "line"):  # only a mapping from a YAML file knows its line
        return f"{file_name}:{entry.line}: call {number}"
    return f"{file_name}: call {number}"


def _first_date_header(calls: list[Call]) -> datetime | None:
    for call in calls:
        if call.response:
            date = parse_date(header(call.response.headers, "date"))
            if date:
                return date
    return None
