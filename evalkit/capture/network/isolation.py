"""Cuts a worker off from the network below Python, so that native code and child processes cannot get out."""

from pathlib import Path

from evalkit.capture.network import namespace
from evalkit.model import Suite


def enter(suite: Suite, sandbox: Path, live: bool) -> None:
    """Isolate this process and all that it starts. Call this before any thread starts."""
    if not live and not suite.allow:
        namespace.enter()


class BypassWatch:
    """Watches one case for attempts to go around evalkit to the network."""

    def __init__(self) -> None:
        self._counters = namespace.counters()

    def attempts(self) -> list[tuple[str, str]]:
        """Return each attempt since this was made, as its address and an explanation."""
        if not namespace.has_blocked_since(self._counters):
            return []
        why = "native code or a child process went around the proxy, and was stopped. See docs/commands.md"
        return [("the network", why)]
