"""Lets a task keep its recorded name, and so its random draws, when its function has been renamed."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from evalkit.capture.libraries import is_installed
from evalkit.files import file_of


class TaskKinds:
    """The names of the project's functions that one run starts as tasks. `recorded` are the recording's."""

    def __init__(self, recorded: tuple[str, ...] = ()) -> None:
        self.used: dict[str, str] = {}  # today's name → the one that its tasks go by
        self._recorded = recorded

    def kind_of(self, work: object) -> str:
        """Return the name that a task goes by: that of its function or coroutine, as it was recorded."""
        name: str = getattr(work, "__name__", type(work).__name__)
        if name not in self.used:
            code = getattr(work, "__code__", None) or getattr(work, "cr_code", None)
            if code is None or not name.isidentifier() or is_installed(code.co_filename):
                return name
            self.used[name] = self._recorded_name(name)
        return self.used[name]

    def _recorded_name(self, name: str) -> str:
        """Return the first recorded name that the project no longer defines, in place of a new one."""
        unused = [recorded for recorded in self._recorded if recorded not in self.used.values()]
        if name in self._recorded or not unused:
            return name
        defined = set(_functions_of_project())
        return next((recorded for recorded in unused if recorded not in defined), name)


def _functions_of_project() -> Iterator[str]:
    for module in list(sys.modules.values()):
        file = file_of(module)
        if file and not is_installed(file):
            with suppress(OSError, ValueError):
                yield from re.findall(r"\bdef (\w+)", Path(file).read_text(encoding="utf-8"))
