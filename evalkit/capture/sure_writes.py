"""The requests that `--live` never sends, since nobody expects a replay to change a service.

A POST or a function's call may be a write too. Those are sent, since that is how models are asked.
"""

import json
import re

from evalkit.cassette import protocols
from evalkit.cassette.calls import Call, Request

_WRITING_RPC = (
    r"/(Batch)?(Create|Insert|Upsert|Update|Delete|Remove|Drop|Clear|Set|Put|Write|Overwrite)(?![a-z])\w*$"
)


def is_sure_write(request: Request) -> bool:
    """Say whether a request is meant to change its engine."""
    if request.kind == "http":
        has_idempotency_key = any("idempotency" in name.lower() for name, _ in request.headers)
        return has_idempotency_key or request.method in ("PUT", "PATCH", "DELETE")
    if request.kind == "grpc":
        return bool(re.search(_WRITING_RPC, request.url))
    if not protocols.is_write(Call("", request)):
        return False
    if request.kind == "sql":
        from evalkit.cassette.protocols.sql import changes_data

        return changes_data(json.loads(request.body).get("sql", ""))
    return True
