"""Secret variables: which ones the target reads while recording, and their stand-ins at replay."""

import os
from contextvars import ContextVar
from typing import Any

from evalkit.capture import session
from evalkit.capture.import_hooks import when_imported, wrap
from evalkit.capture.patching import Patches

_searching = ContextVar("searching", default=False)


def install(patches: Patches, live: bool) -> None:
    environ = type(os.environ)
    get, put = environ.__getitem__, environ.__setitem__

    def getitem(self: Any, name: Any) -> Any:
        value = get(self, name)
        if session.active and self is os.environ and not _searching.get():
            session.active.read_variable(name, value)
        return value

    def setitem(self: Any, name: Any, value: Any) -> None:
        if session.active and self is os.environ and isinstance(name, str) and isinstance(value, str):
            session.active.redactor.variable(name, value)
        put(self, name, value)

    environ.__setitem__ = setitem  # type: ignore[method-assign]
    if session.current().live:
        environ.__getitem__ = getitem  # type: ignore[method-assign]
    when_imported("urllib.request", _patch_proxy_search)
    when_imported("dotenv.main", _patch_dotenv)


def _patch_proxy_search(module: Any) -> None:
    """Every client has it look through the whole environment, which is no reading of each secret."""

    @wrap(module, "getproxies_environment")
    def search(original: Any) -> Any:
        token = _searching.set(True)
        try:
            return original()
        finally:
            _searching.reset(token)

    if module.getproxies.__name__ == "getproxies_environment":
        module.getproxies = module.getproxies_environment


def _patch_dotenv(module: Any) -> None:
    """A .env file is one more environment, and CI has none."""

    @wrap(module.DotEnv, "dict")
    def values(original: Any, self: Any) -> dict[str, str | None]:
        now, seen = session.current(), {}
        for name, value in original(self).items():
            if value is None or not now.is_withheld(name, value):
                seen[name] = value
            elif now.live:
                now.read_variable(name, value)
                seen[name] = value
            elif name in os.environ:
                seen[name] = os.environ[name]
        return seen
