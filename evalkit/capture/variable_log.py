"""Which environment variables the program asked for, and what it means where a replay finds one unset.

A replay has no real secrets. So code that asks for a key which the recording never asked for would be told
that it is unset, and would skip whatever the key turns on.
"""

import os
import re
from collections.abc import Callable, Collection, Iterator
from types import FrameType

from evalkit.capture.libraries import importer, is_installed, is_third_party
from evalkit.cassette.calls import Cassette
from evalkit.cassette.secrets.names import Names
from evalkit.model import Finding

ENVIRONMENT = "environment"  # in a note, in place of an engine's name

# Python's own frames between the program and `os.environ[name]`.
_ASKING_FUNCTIONS = ("getenv", "get", "__contains__", "setdefault", "pop")
_ENVIRON_MODULES = ("os", "collections.abc", "_collections_abc")
# The sandbox sets these, or every machine has them.
_ALWAYS_SET = ("HOME", "PATH", "PWD", "USER", "TMPDIR", "TEMP", "TMP", "LANG", "LC_ALL", "TZ")
# Libraries read many variables. Only those that choose a service or a model can explain a difference.
_LIBRARY_SETTING = re.compile(r"URL|HOST|ENDPOINT|_BASE|MODEL|REGION|VERSION|DEPLOYMENT")

# Hears each name, with the frame that looked it up and the one that asked for it.
on_read: Callable[[str, FrameType, FrameType | None], None] | None = None


class VariableLog:
    """The variables that one case, or the import, has asked for."""

    def __init__(self, names: Names) -> None:
        self.found: set[str] = set()
        self.missed_by_project: set[str] = set()
        self.missed_by_libraries: set[str] = set()
        self._names = names

    def note(self, name: str, caller: FrameType, *, is_set: bool) -> None:
        """Hear that the code in `caller` has looked a variable up."""
        if name in _ALWAYS_SET or name.lower().endswith("_proxy"):
            return
        asker = _asker(caller)
        if on_read:
            on_read(name, caller, asker)
        if asker is None:
            return
        if is_set and asker is caller and name not in caller.f_code.co_consts:  # as in `dict(os.environ)`
            return
        if not is_installed(asker.f_code.co_filename):
            (self.found if is_set else self.missed_by_project).add(name)
            return
        noted = self.found if is_set else self.missed_by_libraries
        is_telling = name not in noted and (self._names.secrecy(name) or _LIBRARY_SETTING.search(name))
        # A library may be imported in one case and already be there in the next, so its import is left out.
        if is_telling and is_third_party(asker.f_code.co_filename) and importer(asker) != "library":
            noted.add(name)

    def add_to(self, cassette: Cassette) -> Cassette:
        """Return a live run's cassette with the names that its replays need to know."""
        unset = self.missed_by_project | set(filter(self._names.secrecy, self.missed_by_libraries))
        return cassette._replace(
            variables_set=tuple(sorted(self.found - cassette.secrets.keys())),
            variables_unset=tuple(sorted(unset)),
        )

    def new_secrets(self, recorded: Collection[Cassette], withheld: Collection[str]) -> Iterator[Finding]:
        """Yield a note for each secret that a replay asked for in vain, and the recording never asked for.

        `withheld` are this machine's secret variables. A new version of a library may ask for others, which
        changes nothing as long as they are not set.
        """
        asked = {name for name in self.missed_by_project if self._names.secrecy(name)}
        asked |= self._missed().intersection(withheld)
        for cassette in recorded:
            asked -= {*cassette.variables_set, *cassette.variables_unset}
        for name in sorted(asked):
            message = f"the program asks for {name}, which the recording did not. A replay has no such key"
            yield Finding("not_recorded", ENVIRONMENT, message)

    def hints(self, recorded: Collection[Cassette]) -> Iterator[str]:
        """Yield a sentence for each variable that the recording had, and that a replay asked for in vain."""
        had: set[str] = set()
        for cassette in recorded:
            had.update(cassette.variables_set)
        for name in sorted(had & self._missed() - set(os.environ)):  # `load_dotenv` asks, and then sets it
            yield (
                f"the variable {name} was set when this was recorded, and is not set here. "
                "Put it in the suite's `env` setting"
            )

    def _missed(self) -> set[str]:
        return self.missed_by_project | self.missed_by_libraries


def _asker(caller: FrameType) -> FrameType | None:
    """Return the frame that asked for this very variable, or None if it goes through all of them."""
    frame = caller
    while frame.f_globals.get("__name__") in _ENVIRON_MODULES:
        if frame.f_code.co_name not in _ASKING_FUNCTIONS or frame.f_back is None:
            return None
        frame = frame.f_back
    return frame
