"""Keeps the SDKs of tracing services from making a replay differ between machines, or making it slow."""

import os
import sys
import threading
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from evalkit.capture.patching import Patches
from evalkit.model import Suite

# Each turns LangSmith on, which then asks for its key and runs git.
SWITCHES = frozenset({"LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2"})

_LIBRARIES = ("opentelemetry", "langfuse", "posthog", "sentry_sdk")
_fork_safe: set[str] = set()  # those of them that have asked to hear of forks, to start their threads again


def install(patches: Patches) -> None:
    """Learn which of the libraries are ready for a fork. Their older versions are not."""
    if not hasattr(os, "register_at_fork"):
        return
    patches.on_undo(_fork_safe.clear)

    @patches.wrap(os, "register_at_fork")
    def register_at_fork(original: Any, **handlers: Any) -> None:
        original(**handlers)
        library = _package(sys._getframe(2).f_globals.get("__name__"))
        if library in _LIBRARIES and handlers.get("after_in_child"):
            _fork_safe.add(library)


def starts_again_in_fork(thread: threading.Thread) -> bool:
    """Say whether a thread is a tracing library's, and that library starts another in a forked process."""
    work = getattr(thread, "_target", None) or thread
    return _package(getattr(work, "__module__", None)) in _fork_safe


def switches_on() -> set[str]:
    """Return the variables that turn tracing on in this process."""
    return {name for name in SWITCHES if os.environ.get(name, "").lower() == "true"}


def set_switches(suite: Suite, recorded_variables: Collection[str]) -> None:
    """Turn tracing on or off for a replay as it was when recording, whatever this machine says."""
    recorded = SWITCHES.intersection(recorded_variables)
    env_file = b""
    with suppress(OSError):  # it is not parsed, since every worker would pay for the parser
        env_file = (suite.root / ".env").read_bytes()
    present = {name for name in SWITCHES if name in os.environ or name.encode() in env_file}
    for name in (recorded | present) - suite.env.keys():
        os.environ[name] = "true" if recorded else "false"


def _package(module: str | None) -> str:
    return (module or "").partition(".")[0]
