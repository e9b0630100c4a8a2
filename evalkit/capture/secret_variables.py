"""Tells the session where the target's values come from: variables, `.env`, files, keyring and children."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from evalkit.capture import session
from evalkit.capture.patching import Patches
from evalkit.cassette.secrets.spellings import to_text
from evalkit.cassette.secrets.stand_ins import holds_stand_in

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


def is_unseen() -> bool:
    """Say whether this is inside `unseen`."""
    return _is_our_own.get()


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
    patches.on_audit(("open", "subprocess.Popen"), _audit)
    patches.when_imported("keyring.core", _patch_keyring)
    patches.when_imported("botocore.auth", _patch_aws_signer)
    patches.when_imported("subprocess", _patch_subprocess)
    if has_real_keys:
        patches.when_imported("hmac", _patch_hmac)


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if not session.active or _is_our_own.get():
        return
    sources = session.active.redactor.sources
    if event != "open":
        sources.started_a_program = True
    elif not isinstance(args[0], int) and not args[2] & os.O_WRONLY:
        sources.note_file(os.fsdecode(args[0]))


def _patch_keyring(patches: Patches, core: Any) -> None:
    """Name a password from the keyring after its service and its user."""

    def note(password: str | None, service: str, user: str | None) -> None:
        if password and session.active:
            sources = session.active.redactor.sources
            is_fixed = user and sources.is_written_down(user)  # or else it is this machine's
            sources.from_keyring.setdefault(password, f"keyring.{service}" + (f".{user}" if is_fixed else ""))

    @patches.wrap(core, "get_password")
    def get_password(original: Any, service_name: str, username: str) -> Any:
        password = original(service_name, username)
        note(password, service_name, username)
        return password

    @patches.wrap(core, "get_credential")
    def get_credential(original: Any, service_name: str, username: str | None) -> Any:
        credential = original(service_name, username)
        note(credential and credential.password, service_name, username)
        return credential


def _patch_aws_signer(patches: Patches, auth: Any) -> None:
    """Note which keys botocore signs with. Its signatures differ between its versions."""

    @patches.wrap(auth.SigV4Auth, "signature")
    def signature(original: Any, signer: Any, *args: Any, **kwargs: Any) -> Any:
        if session.active and not session.active.has_real_keys:
            keys = signer.credentials
            session.active.redactor.uses.note_signer(keys.access_key, keys.secret_key, keys.token or "")
        return original(signer, *args, **kwargs)


def _patch_hmac(patches: Patches, hmac: Any) -> None:
    """Note the keys that the program signs with, since a variable that goes into one is a secret."""

    def note(key: object) -> None:
        if session.active and isinstance(key, bytes | bytearray):
            text = to_text(bytes(key)).strip()
            if text and text.isprintable():  # or else it was derived from another
                session.active.redactor.sources.signing_keys.add(text)

    @patches.wrap(hmac.HMAC, "__init__")
    def begin(original: Any, mac: Any, key: object, *args: Any, **kwargs: Any) -> Any:
        note(key)
        return original(mac, key, *args, **kwargs)

    @patches.wrap(hmac, "digest")
    def digest(original: Any, key: object, *args: Any, **kwargs: Any) -> Any:
        note(key)
        return original(key, *args, **kwargs)


def _patch_subprocess(patches: Patches, subprocess: Any) -> None:
    """Keep what a child process prints, since a credential may come from there."""

    @patches.wrap(subprocess.Popen, "communicate")
    def communicate(original: Any, process: Any, *args: Any, **kwargs: Any) -> Any:
        printed, errors = original(process, *args, **kwargs)
        if printed and session.active and not (_is_our_own.get() or session.active.suite.command):
            is_one_text = isinstance(process.args, str | bytes | os.PathLike)
            parts = [process.args] if is_one_text else process.args
            words = [word for part in parts for word in os.fsdecode(part).split()]
            text = to_text(printed) if isinstance(printed, bytes) else printed
            session.active.redactor.sources.note_output(words, text)
        return printed, errors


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
