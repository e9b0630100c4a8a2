"""Tells the session which environment variables the target reads and sets, also through python-dotenv."""

import os
import sys
from contextvars import ContextVar
from typing import Any

from evalkit.capture import session
from evalkit.capture.patching import Patches

_searching_for_proxies = ContextVar("searching_for_proxies", default=False)


def install(patches: Patches, live: bool) -> None:
    """Watch `os.environ`."""
    # Python looks special methods up on the class, which `os.environb` shares.
    environ_class = type(os.environ)
    original_get = environ_class.__getitem__
    original_set = environ_class.__setitem__

    def get_variable(environ: Any, name: Any) -> Any:
        try:
            value = original_get(environ, name)
        except KeyError:
            if session.active and environ is os.environ:
                session.active.variables.note(name, sys._getframe(1), is_set=False)
            raise
        if live and session.active and environ is os.environ and not _searching_for_proxies.get():
            session.active.variables.note(name, sys._getframe(1), is_set=True)
            session.active.read_variable(name, value)
        return value

    def set_variable(environ: Any, name: Any, value: Any) -> None:
        if session.active and environ is os.environ and isinstance(name, str) and isinstance(value, str):
            session.active.redactor.variable(name, value)  # which learns the value, if it is a secret
        original_set(environ, name, value)

    patches.replace(environ_class, "__setitem__", set_variable)
    patches.replace(environ_class, "__getitem__", get_variable)
    patches.when_imported("urllib.request", _patch_proxy_search)
    patches.when_imported("dotenv.main", _patch_dotenv)


def _patch_proxy_search(patches: Patches, urllib_request: Any) -> None:
    """Do not count it as reading each secret when a client searches the whole environment for proxies."""

    @patches.wrap(urllib_request, "getproxies_environment")
    def search(original: Any) -> Any:
        token = _searching_for_proxies.set(True)
        try:
            return original()
        finally:
            _searching_for_proxies.reset(token)

    if urllib_request.getproxies.__name__ == "getproxies_environment":  # on Linux it is the same function
        patches.replace(urllib_request, "getproxies", urllib_request.getproxies_environment)


def _patch_dotenv(patches: Patches, dotenv_main: Any) -> None:
    """Treat a .env file as one more environment, whose secrets a replay does not get. CI has no such file."""
    patches.require(dotenv_main, "DotEnv")

    @patches.wrap(dotenv_main.DotEnv, "dict")
    def read_values(original: Any, dotenv: Any) -> dict[str, str | None]:
        current = session.current()
        values = {}
        for name, value in original(dotenv).items():
            if value is None or not current.is_withheld(name, value):
                values[name] = value
            elif current.live:
                current.read_variable(name, value)
                values[name] = value
            elif name in os.environ:
                values[name] = os.environ[name]  # its stand-in
        return values
