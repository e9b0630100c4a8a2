"""What evalkit says when it meets a WebSocket, which it does not record."""

from evalkit.cassette.calls import Headers, header

NOT_RECORDED = (
    "this is a WebSocket, which evalkit does not record. "
    "Name the function that uses it in the `functions` setting, or add the address to `allow`"
)


def is_handshake(headers: Headers) -> bool:
    """Return whether a request with these headers opens a WebSocket."""
    return "websocket" in header(headers, "upgrade").lower()
