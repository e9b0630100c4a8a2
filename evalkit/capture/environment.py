"""Secret variables: which ones the target reads while recording, and their stand-ins at replay."""

import os
from typing import Any

from evalkit.capture import session
from evalkit.capture.imports import when_imported, wrap


def install() -> None:
    environ = type(os.environ)
    get, put = environ.__getitem__, environ.__setitem__

    def getitem(self: Any, name: Any) -> Any:
        value = get(self, name)
        if session.active and self is os.environ:
            session.active.read_variable(name, value)
        return value

    def setitem(self: Any, name: Any, value: Any) -> None:
        if session.active and self is os.environ and isinstance(name, str) and isinstance(value, str):
            session.active.redactor.variable(name, value)
        put(self, name, value)

    environ.__getitem__, environ.__setitem__ = getitem, setitem  # type: ignore[method-assign]
    when_imported("dotenv.main", _patch_dotenv)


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
