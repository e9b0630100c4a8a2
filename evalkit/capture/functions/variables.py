"""The environment variables that a recorded function's code takes in, such as `TOP_K`.

A call keeps a digest of each one's value. Addresses, paths and secrets are left out: machines have their own.
"""

import hashlib
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

from evalkit.capture import session, variable_log
from evalkit.capture.functions.readers import Readers
from evalkit.capture.libraries import is_installed, is_third_party
from evalkit.capture.nested_calls import inside_call
from evalkit.capture.patching import Patches
from evalkit.capture.secret_variables import unseen
from evalkit.cassette.secrets.env_file import read_env_file
from evalkit.cassette.secrets.names import Secrecy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from evalkit.capture.functions.function_code import Code

_UNSET = "unset"
_DIGEST_LENGTH = 8
_MACHINES_NAME = re.compile(
    r"(?i)(.*_|pg)?(dsn|conninfo|ur[li]|host(name)?|server|addr(ess)?|endpoint|api_base|port|socket|region"
    r"|(db|database)(_?name)?|user(name)?|path|dir(ectory)?|folder|file|home|root|log_?level)s?"
)
_MACHINES_VALUE = re.compile(
    r".*://.*|(~|\.{0,2}|[A-Za-z]:)[/\\].*|localhost|(\d+\.){3}\d+|[\w.-]*\.[\w-]+:\d+"
)
_READS_ENV_FILE = frozenset({"load_dotenv", "dotenv_values", "read_env", "env_file"})

_by_project = Readers()
_by_anyone = Readers()  # also a library, or code that goes through all variables
_named_by_libraries: set[str] = set()
_set_by_program: set[str] = set()
_before_calls: dict[str, str | None] = {}  # of those that a recorded function has set, as a replay does not


def watch(patches: Patches) -> None:
    """Note the variables that a live run reads from now on."""
    patches.replace(variable_log, "on_read", _note_read)
    patches.on_audit(("os.putenv", "os.unsetenv"), _audit)


def snapshot() -> dict[str, str | None]:
    """Return the variables as a replay will have them at this point."""
    with unseen():
        return {**os.environ, **_before_calls}


def taken_in(code: "Code", environment: Mapping[str, str | None]) -> dict[str, str]:
    """Return the digest of each variable that has reached this code so far, as `environment` has it."""
    in_files = _env_files(code)
    names = _by_project.read_for(code) | (_by_anyone.read_for(code) | in_files.keys()) & code.strings
    names |= _by_anyone.read_for(code) & _named_by_libraries & session.current().suite.env.keys()
    names |= code.settings.variables(code.used, code.followed)
    values = {name: _value(name, environment, in_files) for name in names}
    return {name: _digest(value) for name, value in values.items() if not _is_machines(name, value)}


def set_by_project() -> dict[str, str]:
    """Return the digest of each variable that `env` or the program's own code has set so far."""
    names = {*session.current().suite.env, *_set_by_program}
    with unseen():
        values = {name: _before_calls.get(name, os.environ.get(name)) for name in names}
    return {name: _digest(value) for name, value in values.items() if not _is_machines(name, value)}


def changed_for_libraries(recorded: Mapping[str, str]) -> str | None:
    """Describe a variable that the project sets otherwise and does not read, so that a library may."""
    for name, _ in sorted(recorded.items() ^ set_by_project().items()):
        with unseen():
            is_as_recorded = _digest(os.environ.get(name)) == recorded.get(name)
        if not is_as_recorded and (name in _set_by_program or not _is_named_by_program(name)):
            return f"the project sets the variable {name} otherwise than it did, and a library may read it"
    return None


def _is_named_by_program(name: str) -> bool:
    from evalkit.capture.functions.function_code import code_of, project_of

    suite = session.current().suite
    code = code_of(project_of(suite), frozenset([(suite.target or "").replace(":", ".")]), frozenset())
    return name in code.strings or name in code.settings.variables(code.used, code.followed)


def changed(recorded: Mapping[str, str], code: "Code") -> str | None:
    """Describe a variable that is not as recorded."""
    for name, digest in recorded.items():
        with unseen():
            value = _value(name, _before_calls if name in _before_calls else os.environ, _env_files(code))
        if _digest(value) != digest and not _is_machines(name, value):
            state = "is not set" if value is None else "is set" if digest == _UNSET else "has another value"
            return f"it reads the variable {name}, which {state} here. Give all machines one value in `env`"
    return None


def _note_read(name: str, caller: FrameType, asker: FrameType | None) -> None:
    if not session.current().live:
        return
    _by_anyone.note(name, caller)
    is_by_name = asker is not caller or name in caller.f_code.co_consts  # unlike in `dict(os.environ)`
    if asker and is_by_name and is_third_party(asker.f_code.co_filename):
        _named_by_libraries.add(name)
    if asker and not is_installed(asker.f_code.co_filename):
        # The program's own `os.environ[name]` looks like `dict(os.environ)`, but for a part of the name.
        texts = [
            each for each in asker.f_code.co_consts if isinstance(each, str) and "_" in each and each != "_"
        ]
        if asker is not caller or any(name.startswith(text) or name.endswith(text) for text in texts):
            _by_project.note(name, caller)


def _audit(event: str, args: tuple[Any, ...]) -> None:
    name = os.fsdecode(args[0])
    if inside_call.get():
        with unseen():
            _before_calls.setdefault(name, os.environ.get(name))
        return
    frame = sys._getframe()
    while (
        frame.f_back
        and is_installed(frame.f_code.co_filename)
        and not is_third_party(frame.f_code.co_filename)
    ):
        frame = frame.f_back
    # A name that is not spelled out may come from a file of this machine's.
    if not is_installed(frame.f_code.co_filename) and repr(name) in repr(frame.f_code.co_consts):
        _set_by_program.add(name)


def _value(name: str, environment: Mapping[str, str | None], in_files: Mapping[str, str]) -> str | None:
    value = environment.get(name)
    return in_files.get(name) if value is None else value


def _env_files(code: "Code") -> dict[str, str]:
    """Return the variables in the files that the code loads itself, which a replay then does not."""
    if _READS_ENV_FILE.isdisjoint(code.used) and _READS_ENV_FILE.isdisjoint(code.settings.options):
        return {}
    return _read_all(tuple(_env_paths(code.strings)))


def _env_paths(strings: Iterable[str]) -> Iterator[Path]:
    names = sorted(text for text in strings if re.fullmatch(r"[\w./-]*\.env[\w.]*", text))
    return (session.current().suite.root / name for name in names or [".env"])


@cache
def _read_all(paths: tuple[Path, ...]) -> dict[str, str]:
    with unseen():
        return {name: value for path in paths for name, value in read_env_file(path).items()}


def _is_machines(name: str, value: str | None) -> bool:
    """Say whether a variable is an address, a path or a secret, going by its name and its value."""
    redactor = session.current().redactor
    if _MACHINES_NAME.fullmatch(name) or redactor.names.secrecy(name) >= Secrecy.LIKELY:
        return True
    with unseen():
        return bool(value and (_MACHINES_VALUE.fullmatch(value) or redactor.holds_secret(name, value)))


def _digest(value: str | None) -> str:
    return _UNSET if value is None else hashlib.sha256(os.fsencode(value)).hexdigest()[:_DIGEST_LENGTH]
