"""Looks at a process after each case, and says whether another may run in it."""

import locale
import math
import os
import signal
import sys
import threading
from _socket import getdefaulttimeout  # type: ignore[import-not-found, unused-ignore]
from collections.abc import Callable
from typing import NamedTuple

from evalkit.capture.libraries import client_libraries_among
from evalkit.capture.patching import Patches
from evalkit.capture.session import Session
from evalkit.cassette.secrets.names import Format1Names
from evalkit.model import Run
from evalkit.runner.worker.job import Import
from evalkit.runner.worker.sharing.leftovers import Leftovers, any_runs_project_code
from evalkit.runner.worker.sharing.memory import Memory
from evalkit.runner.worker.sharing.names import name_of
from evalkit.runner.worker.sharing.ownership import Ownership
from evalkit.runner.worker.sharing.rollback import Rollback
from evalkit.runner.worker.sharing.setter_calls import SetterCalls
from evalkit.runner.worker.sharing.survey import Survey, TooLarge

_MAX_REFERENCES = 500_000  # looking at more takes longer than a fork
# A library may make such a call once in a process, and then the next case must make it too.
_MAY_BE_OF_FIRST_USE = ("not_recorded", "escaped")


class Verdict(NamedTuple):
    """What the guard makes of a case."""

    is_clean: bool
    why_not: str = ""  # for a remark, so only what holds in any process and for any number of jobs


def _umask() -> int:
    mask = os.umask(0o077)
    os.umask(mask)
    return mask


def _signal_handlers() -> object:
    return list(map(sys.modules["_signal"].getsignal, range(1, min(signal.NSIG, 32))))


_SETTINGS: dict[str, Callable[[], object]] = {
    "the working folder": os.getcwd,
    "the locale": lambda: locale.setlocale(locale.LC_ALL),
    "the umask": _umask,
    "a signal's handler": _signal_handlers,
    "the recursion limit": sys.getrecursionlimit,
    "the default time-out of sockets": getdefaulttimeout,
}


class Guard:
    """Takes the process as it is now for what each case must find.

    Where it cannot see into everything, no case is clean, unless the suite's `isolation` is "worker".
    """

    def __init__(self, imported: Import, files_are_untouched: Callable[[], bool], *, forks: bool) -> None:
        self._has_kept_application_up = False  # after the last case, where it would have been shut down
        self._target = imported.target
        self._startup = imported.session
        self._files_are_untouched = files_are_untouched
        self._patches = Patches()
        self._ownership = Ownership(self._startup.suite, self._target)
        self._change_before_shutdown: str | None = None
        self._forks = forks
        self.renew()

    def renew(self) -> None:
        """Take the process as it is now, once more. No case may have run in it."""
        self._patches.undo()
        self._patches = Patches()
        self._why_blind = self._take_survey()
        if self._why_blind:
            return
        self._setter_calls = SetterCalls(self._patches, self._ownership, self._survey.setters)
        self._memory = Memory(self._survey)
        self._leftovers = Leftovers(self._patches, self._ownership, self._survey)
        self._redactor = Rollback(self._startup.redactor, leave=(Format1Names,))
        self._variables = dict(_raw_variables())
        self._settings = _read_settings()
        self._module_count = len(sys.modules)

    def stand_down(self) -> None:
        """Undo the guard's patches, in a fork whose case runs alone."""
        self._patches.undo()

    def may_have_swayed_case(self) -> bool:
        """Say whether the last case met anything that it would not have met with no guard."""
        return self._has_kept_application_up or (not self._why_blind and bool(self._setter_calls.first))

    def allow_for_new_modules(self) -> None:
        """Hear that the worker may have loaded more libraries, which may have changed what is watched."""
        if self._why_blind or len(sys.modules) == self._module_count:
            return
        if self._named_imports() or self._changed_state() or _raw_variables() != self._variables:
            self.renew()

    def finish_target(self) -> None:
        """End a case. A web application that is as it started stays up, for the next case."""
        self._has_kept_application_up = False
        if self._startup.suite.route and not self._why_blind:
            change = self._changed_state()
            self._has_kept_application_up = not (change or self._leftovers.has_tasks())
            if self._has_kept_application_up:
                return
            self._change_before_shutdown = change
        self._target.finish()

    def inspect(self, case: Session, run: Run) -> Verdict:
        """Look at what a case has left. If that is nothing, make the process ready for the next."""
        if self._why_blind:
            return Verdict(False, self._why_blind)
        if run.error or any(finding.note in _MAY_BE_OF_FIRST_USE for finding in run.findings):
            return Verdict(False)
        imported = self._named_imports()
        change = self._change_before_shutdown
        if unloadable := set(imported).difference(client_libraries_among(imported)):
            change = f"imports {min(unloadable)}"
        if change is None and self._is_at_rest(case):
            change = self._changed_variable(case) or self._changed_state() or self._changed_setting()
            if not (change or imported):
                self._redactor.restore()
                self._startup.activate()
                return Verdict(True)
        return Verdict(False, f"case {run.case} {change}" if change else "")

    def _take_survey(self) -> str:
        """Find what to watch, and return why that cannot be done, if so."""
        is_trusting = self._startup.suite.isolation == "worker"
        has_limit = self._forks and not is_trusting  # without forks, the other way is a whole import
        self._survey = survey = Survey(self._ownership, _MAX_REFERENCES if has_limit else math.inf)
        try:
            survey.run(self._target)
        except TooLarge as error:
            return f"{name_of(error.args[0], survey.parents)} is too large to watch"
        except Exception as error:  # from an odd object's own code
            return f"the program's objects cannot be watched ({type(error).__name__})"
        if is_trusting:
            return ""
        if any_runs_project_code(set(threading.enumerate()) - {threading.current_thread()}, self._ownership):
            return "the import leaves a thread in the project's code, which cannot be watched"
        if survey.opaque:
            thing = survey.opaque[0]
            name = name_of(thing, survey.parents)
            return f"{name} holds a native {type(thing).__name__}, which cannot be watched"
        return ""

    def _is_at_rest(self, case: Session) -> bool:
        return not case.served_another_program and self._leftovers.clear() and self._files_are_untouched()

    def _changed_state(self) -> str:
        if name := self._memory.first_change():
            return f"changes {name}"
        return f"calls {self._setter_calls.first}" if self._setter_calls.first else ""

    def _named_imports(self) -> list[str]:
        """Return the new modules that the project's code may have used, since nothing has watched them."""
        if len(sys.modules) == self._module_count:
            return []
        new = list(sys.modules)[self._module_count :]
        self._module_count = len(sys.modules)
        names = self._survey.names
        return [name for name in new if name in names or self._ownership.has_module(sys.modules[name])]

    def _changed_variable(self, case: Session) -> str:
        """Take the case's stand-in keys away, and name any other variable that has changed."""
        now = _raw_variables()
        if now == self._variables:
            return ""
        for name in sorted({name for name, _ in now.items() ^ self._variables.items()}):
            text = os.fsdecode(name)
            if text not in case.cassette.secrets:
                return f"changes the variable {text}"
            if name in self._variables:
                os.environ[text] = os.fsdecode(self._variables[name])
            else:
                del os.environ[text]
        return ""

    def _changed_setting(self) -> str:
        now = _read_settings()
        return next((f"changes {name}" for name in _SETTINGS if now.get(name) != self._settings[name]), "")


def _read_settings() -> dict[str, object]:
    try:
        return {name: read() for name, read in _SETTINGS.items()}
    except OSError:  # the working folder is gone
        return {}


def _raw_variables() -> dict[bytes, bytes]:
    """Going through `os.environ` would decode each, and count as the program's reading."""
    return os.environ._data  # type: ignore[attr-defined, no-any-return]
