"""What a recorded value rests on besides its request: files, variables, and where clients pointed.

Machines may differ in these, so they are not matched. They are kept in the response's headers.
"""

import json
from pathlib import Path
from typing import Any

from evalkit.capture import model_watch, session
from evalkit.capture.functions import addresses, data_files, made_files, variables, writes
from evalkit.capture.functions.arguments import Arguments
from evalkit.capture.live_call import LiveCall
from evalkit.cassette.calls import Call, header
from evalkit.cassette.matching import engine_of
from evalkit.cassette.protocols.function import ENGINES, WROTE, engine_digest

_FILES = "File-Digests"
_MADE_FILES = "Made-File-Digests"
_VARIABLES = "Variable-Digests"
_SET_VARIABLES = "Set-Variable-Digests"
_ADDRESSES = "Address-Digests"


def keep(live_call: LiveCall, described: Arguments, earlier: Call | None = None) -> None:
    """Have a live call store its conditions. It may add to the answer of an `earlier` call."""
    code = described.code
    if code is None or not session.current().live:
        return
    places = _addresses(described)
    environment = variables.snapshot()
    set_variables = variables.set_by_project()
    made = made_files.digests(described.paths | code.strings, _folders())

    def headers() -> tuple[tuple[str, str], ...]:
        effects = model_watch.of_function(live_call).effects
        assert effects
        engines = {engine_of(url, session.current().suite.engines) for url in effects.urls.copy()}
        kept = {
            WROTE: effects.has_written or writes.are_spelled_out(code),
            ENGINES: sorted(map(engine_digest, engines)),
            _FILES: _stored(earlier, _FILES) | data_files.taken_in(code, described.paths),
            _MADE_FILES: made,
            _VARIABLES: _stored(earlier, _VARIABLES) | variables.taken_in(code, environment),
            _SET_VARIABLES: set_variables,
            _ADDRESSES: places,
        }
        return tuple((name, json.dumps(value, sort_keys=True)) for name, value in kept.items() if value)

    live_call.late_headers = headers


def change(call: Call, described: Arguments) -> str | None:
    """Describe a condition of a recorded call that no longer holds."""
    name = data_files.edited(_stored(call, _FILES), session.current().suite.root)
    if name := name or made_files.changed(_stored(call, _MADE_FILES), _folders()):
        return f"it read {name}, which has changed, and a replay does not run its code"
    if described.code and (problem := variables.changed(_stored(call, _VARIABLES), described.code)):
        return problem
    if described.code and (problem := variables.changed_for_libraries(_stored(call, _SET_VARIABLES))):
        return problem
    recorded = _stored(call, _ADDRESSES)
    for place, current in _addresses(described).items() if recorded else ():
        if place in recorded and addresses.has_moved(recorded[place], current):
            return f"its argument `{place.partition(' ')[0]}` points at another address than it did"
    return None


def _folders() -> dict[str, Path]:
    return {"<project>": session.current().suite.root, "<sandbox>": session.current().sandbox}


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
