"""Tells the session where the target's values come from: its variables, `.env`, files and child processes."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from evalkit.capture import session
from evalkit.capture.patching import Patches, Switch
from evalkit.cassette.secrets.stand_ins import holds_stand_in

_AUDITED = frozenset({"open", "subprocess.Popen"})

# Whether what is read, set or opened now is none of the program's doing.
_is_our_own = ContextVar("is_our_own", default=False)


@contextmanager
def unseen() -> Iterator[None]:
    """Do not take what the block does with variables and files for the program's doing."""
    token = _is_our_own.set(True)
    try:
        yield
    finally:
        _is_our_own.reset(token)


def install(patches: Patches, has_real_keys: bool) -> None:
    """Watch `os.environ`, and the files that are opened."""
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
        if has_real_keys and session.active and environ is os.environ and not _is_our_own.get():
            session.active.variables.note(name, sys._getframe(1), is_set=True)
            session.active.read_variable(name, value)
        return value

    def set_variable(environ: Any, name: Any, value: Any) -> None:
        is_text = isinstance(name, str) and isinstance(value, str)
        if session.active and environ is os.environ and is_text and not _is_our_own.get():
            session.active.set_variable(name, value)
        original_set(environ, name, value)

    patches.replace(environ_class, "__setitem__", set_variable)
    patches.replace(environ_class, "__getitem__", get_variable)
    patches.when_imported("urllib.request", _patch_proxy_search)
    patches.when_imported("dotenv.main", _patch_dotenv)
    patches.on_audit(_audit)


def _audit(switch: Switch, event: str, args: tuple[Any, ...]) -> None:
    if event not in _AUDITED or not (switch.is_active and session.active) or _is_our_own.get():
        return
    sources = session.active.redactor.sources
    if event != "open":
        sources.started_a_program = True
    elif not isinstance(args[0], int) and not args[2] & os.O_WRONLY:
        sources.note_file(os.fsdecode(args[0]))


def _patch_proxy_search(patches: Patches, urllib_request: Any) -> None:
    """Do not count it as reading each secret when a client searches the whole environment for proxies."""

    @patches.wrap(urllib_request, "getproxies_environment")
    def search(original: Any) -> Any:
        with unseen():
            return original()

    if urllib_request.getproxies.__name__ == "getproxies_environment":  # on Linux it is the same function
        patches.replace(urllib_request, "getproxies", urllib_request.getproxies_environment)


def _patch_dotenv(patches: Patches, dotenv_main: Any) -> None:
    """Treat a .env file as one more environment, whose secrets a replay does not get. CI has no such file."""
    patches.require(dotenv_main, "DotEnv")

    @patches.wrap(dotenv_main.DotEnv, "dict")
    def read_values(original: Any, dotenv: Any) -> dict[str, str | None]:
        current = session.current()
        with unseen():  # as a file, it would count among those that a replay has
            values: dict[str, str | None] = dict(original(dotenv))
        for name, value in list(values.items()):
            if value is None:
                continue
            if current.has_real_keys:
                current.read_variable(name, value)
            elif name in os.environ and (
                holds_stand_in(os.environ[name]) or current.is_withheld(name, value)
            ):
                values[name] = os.environ[name]
            elif current.is_withheld(name, value):
                del values[name]
        return values
