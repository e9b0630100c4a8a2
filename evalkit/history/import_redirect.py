"""Runs first, as `sitecustomize`, in every Python process of an earlier revision.

An editable install, PYTHONPATH or the program itself may point at the working tree. Both sides would then run
today's code and agree. So each import from there is taken from the revision's copy, and any file that is
still opened there is logged.

A command may use any Python from 3.8 on, which may not have evalkit. So this file imports nothing of
evalkit's but its base class, whose source is put before it, and annotations in newer syntax are in quotes.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location

from evalkit.runner.workspace.redirect import Redirect, opens_for_writing, with_separator

# The events in the log.
OPENED = "opened"  # a file of the working tree
IMPORTED_FROM_ELSEWHERE = "elsewhere"  # a module of the project did not come from the copy
LOADED = "loaded"  # a compiled module, a library or a program, wherever it is

# Audit events, each with the position of its file or command. Only a compiled module's `import` has one.
_LOADS = {"import": 1, "ctypes.dlopen": 0, "subprocess.Popen": 1, "os.system": 0, "os.posix_spawn": 0}


class RevisionRedirect(Redirect):
    """The import hooks and the audit hook that keep a process away from the working tree."""

    def __init__(
        self, working_tree: str, copy: str, log: str, evalkit_folder: str, project_modules: "list[str]"
    ) -> None:
        super().__init__(working_tree, copy, [evalkit_folder], log)
        self._evalkit_folder = evalkit_folder
        self._project_modules = project_modules  # these must come from the copy
        self._logged: set[str] = set()
        # A worker may run in a copy of the copy, whose path ends with this.
        self._tail = os.path.splitdrive(self._copy)[1]

    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: object = None
    ) -> "ModuleSpec | None":
        """Find a module in the copy."""
        if name == "evalkit":  # today's, even in a project that holds its source
            return spec_from_file_location(name, os.path.join(self._evalkit_folder, "__init__.py"))
        return super().find_spec(name, path, target)

    def _spec_in_copy(self, spec: ModuleSpec) -> "ModuleSpec | None":
        origin = self._counterpart(str(spec.origin))
        if spec.name in self._project_modules and self._tail not in os.path.realpath(origin):
            self._log(IMPORTED_FROM_ELSEWHERE, str(spec.origin))
        return super()._spec_in_copy(spec)

    def audit_hook(self, event: str, args: "tuple[object, ...]") -> None:
        """Log each file of the working tree that is opened, and keep writes away from those it links to."""
        if event in _LOADS:
            for name in _names_in(args[_LOADS[event]]):
                self._log_loaded(name)
                if event not in ("import", "ctypes.dlopen"):
                    self._log_loaded(_on_path(name))
        if event not in ("open", "sqlite3.connect"):
            return
        if not isinstance(args[0], (str, bytes, os.PathLike)):  # a file descriptor
            return
        with suppress(ValueError):
            path = os.path.abspath(os.fsdecode(args[0]))
            relative_path = self._relative_to_working_tree(self._followed(path))
            if not relative_path:
                return
            if relative_path not in self._logged:
                self._logged.add(relative_path)
                self._log(OPENED, self._working_tree + relative_path)
            if opens_for_writing(event, args):
                self._replace_link_with_copy(path)

    def _log_loaded(self, name: str) -> None:
        if not os.path.isfile(name):
            return
        path = os.path.realpath(self._followed(os.path.abspath(name)))
        if path not in self._logged and not path.startswith(self._exempt):
            self._logged.add(path)
            self._log(LOADED, path)

    def _followed(self, path: str) -> str:
        """Return the file that a path in the copy stands for."""
        start = path.find(self._tail)  # a worker's copy holds files in place of the links
        return path if start < 0 else os.path.realpath(self._copy + path[start + len(self._tail) :])

    def _replace_link_with_copy(self, path: str) -> None:
        """Copy a linked file before it is written, so that the working tree's file stays as it is."""
        folder = with_separator(os.path.realpath(os.path.dirname(path)))
        if self._tail in folder and os.path.islink(path) and os.path.isfile(path):
            import shutil  # not at the top, where every process would pay for it

            draft = f"{path}.{os.getpid()}"
            shutil.copy(path, draft)
            os.replace(draft, path)


def _on_path(name: str) -> str:
    """Return the program of this name in PATH, or ""."""
    paths = (os.path.join(folder, name) for folder in os.get_exec_path())
    return next(filter(os.path.isfile, paths), "")


def _names_in(value: object) -> "list[str]":
    """Return what may name a file in a path, a list of arguments or a command for a shell."""
    parts = value if isinstance(value, (list, tuple)) else [value]
    texts = [os.fsdecode(part) for part in parts if isinstance(part, (str, bytes, os.PathLike))]
    return [*texts, *(word.strip("\"'") for text in texts for word in text.split())]
