"""What a recorded value rests on besides its request: the files that were read, and where clients pointed.

Machines may differ in these, so they are not matched. They are kept in the response's headers.
"""

import json
from typing import Any

from evalkit.capture import session
from evalkit.capture.functions import addresses, data_files
from evalkit.capture.functions.arguments import Arguments
from evalkit.capture.live_call import LiveCall
from evalkit.cassette.calls import Call, header

_FILES = "File-Digests"
_ADDRESSES = "Address-Digests"


def keep(live_call: LiveCall, described: Arguments, earlier: Call | None = None) -> None:
    """Have a live call store its conditions. It may add to the answer of an `earlier` call."""
    places = _addresses(described)
    code = described.code

    def headers() -> tuple[tuple[str, str], ...]:
        files = _stored(earlier, _FILES) | (data_files.read_by(code) if code else {})
        kept = {_FILES: files, _ADDRESSES: places}
        return tuple((name, json.dumps(value, sort_keys=True)) for name, value in kept.items() if value)

    live_call.late_headers = headers


def change(call: Call, described: Arguments) -> str | None:
    """Describe a condition of a recorded call that no longer holds."""
    if name := data_files.edited(_stored(call, _FILES), session.current().suite.root):
        return f"it read {name}, which has changed, and a replay does not run its code"
    recorded = _stored(call, _ADDRESSES)
    for place, current in _addresses(described).items() if recorded else ():
        if place in recorded and addresses.has_moved(recorded[place], current):
            return f"its argument `{place.partition(' ')[0]}` points at another address than it did"
    return None


def _addresses(described: Arguments) -> dict[str, Any]:
    """Return the address of each handle, by its parameter and its position there."""
    ignored = session.current().suite.ignore_request
    return {
        f"{parameter} {position}": address
        for parameter, handles in described.handles.items()
        if described.code and parameter not in ignored
        for position, handle in enumerate(handles, 1)
        if (address := addresses.describe(handle))
    }


def _stored(call: Call | None, name: str) -> dict[str, Any]:
    text = header(call.response.headers, name.lower()) if call and call.response else ""
    return dict(json.loads(text)) if text else {}
