"""Runs first, as `sitecustomize`, in every Python process of an earlier revision.

An editable install, PYTHONPATH or the program itself may point at the working tree. Both sides would then run
today's code and agree. So each import from there is taken from the revision's copy, and any file that is
still opened there is logged.

A command may use any Python from 3.8 on, which may not have evalkit. So this file imports nothing of
evalkit's, and annotations in newer syntax are in quotes.
"""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module, machinery
from importlib.machinery import FileFinder, ModuleSpec
from importlib.util import spec_from_file_location

# The events in the log. Each entry is an event, a space, a path and a NUL.
OPENED = "opened"  # a file of the working tree
IMPORTED_FROM_ELSEWHERE = "elsewhere"  # a module of the project did not come from the copy

_LOADERS = (
    (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
    (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
    (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
)


class Redirect:
    """The import hooks and the audit hook that keep a process away from the working tree."""

    def __init__(
        self, working_tree: str, copy: str, log: str, evalkit_folder: str, project_modules: "list[str]"
    ) -> None:
        self._working_tree = _with_separator(working_tree)
        self._copy = _with_separator(copy)
        self._log_path = log
        self._evalkit_folder = evalkit_folder
        self._project_modules = project_modules  # these must come from the copy
        # Any of these may be inside the working tree, and none is the project's code.
        scratch = os.path.dirname(log)
        standard_library = os.path.dirname(os.__file__)
        self._exempt_folders = tuple(map(_with_separator, (scratch, evalkit_folder, standard_library)))
        self._logged: set[str] = set()

    def path_hook(self, folder: str) -> FileFinder:
        """Return a finder that searches the copy in place of a folder of the working tree."""
        in_copy = self._counterpart(folder)
        if in_copy == folder or os.path.isfile(in_copy):
            raise ImportError  # leaves the folder to the next hook
        return FileFinder(in_copy, *_LOADERS)

    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: object = None
    ) -> "ModuleSpec | None":
        """Ask the other finders, and redirect what they find.

        The path hook is not enough, since an editable install's own finder maps a name straight to a file.
        """
        if name == "evalkit":  # today's, even in a project that holds its source
            return spec_from_file_location(name, os.path.join(self._evalkit_folder, "__init__.py"))
        position = sys.meta_path.index(self)
        for finder in sys.meta_path[position + 1 :]:
            if not hasattr(finder, "find_spec"):
                continue
            spec = finder.find_spec(name, path)
            if not spec:
                continue
            if spec.origin and spec.has_location:
                return self._spec_in_copy(spec)
            return spec
        return None

    def _spec_in_copy(self, spec: ModuleSpec) -> "ModuleSpec | None":
        origin = self._counterpart(str(spec.origin))
        if spec.name in self._project_modules and not os.path.realpath(origin).startswith(self._copy):
            self._log(IMPORTED_FROM_ELSEWHERE, str(spec.origin))
        if origin == spec.origin:
            return spec
        if not os.path.exists(origin):
            raise ModuleNotFoundError(f"No module named {spec.name!r}", name=spec.name)
        return spec_from_file_location(spec.name, origin)

    def audit_hook(self, event: str, args: "tuple[object, ...]") -> None:
        """Log each file of the working tree that is opened, and keep writes away from those it links to."""
        if event == "open":
            flags = args[2]
        elif event == "sqlite3.connect":
            flags = os.O_RDWR
        else:
            return
        if not isinstance(args[0], (str, bytes, os.PathLike)):  # a file descriptor
            return
        path = os.fsdecode(args[0])
        with suppress(ValueError):
            relative_path = self._relative_to_working_tree(path)
            if not relative_path:
                return
            self._log(OPENED, self._working_tree + relative_path)
            if isinstance(flags, int) and flags & (os.O_WRONLY | os.O_RDWR):
                self._replace_link_with_copy(os.path.abspath(path))

    def _replace_link_with_copy(self, path: str) -> None:
        """Copy a linked file before it is written, so that the working tree's file stays as it is."""
        folder = _with_separator(os.path.realpath(os.path.dirname(path)))
        if folder.startswith(self._copy) and os.path.islink(path) and os.path.isfile(path):
            import shutil  # not at the top, where every process would pay for it

            draft = f"{path}.{os.getpid()}"
            shutil.copy(path, draft)
            os.replace(draft, path)

    def _relative_to_working_tree(self, path: str) -> "str | None":
        """Return the path from the top of the working tree, or None if it is not the project's."""
        if "site-packages" in path or "dist-packages" in path:
            return None
        real_path = _with_separator(os.path.realpath(path))
        if not real_path.startswith(self._working_tree) or real_path.startswith(self._exempt_folders):
            return None
        return real_path[len(self._working_tree) : -1]

    def _counterpart(self, path: str) -> str:
        """Return where a path of the working tree is in the copy. Any other path stays where it is."""
        relative_path = self._relative_to_working_tree(path)
        if relative_path is None:
            return path
        return self._copy + relative_path

    def _log(self, event: str, path: str) -> None:
        entry = f"{event} {path}\0"
        if entry not in self._logged:
            self._logged.add(entry)
            with open(self._log_path, "ab") as file:
                file.write(os.fsencode(entry))


def _with_separator(folder: str) -> str:
    """End a path with a separator, so that /a/b is not taken for the start of /a/bc."""
    return os.path.join(folder, "")


def install(redirect: Redirect) -> None:
    """Install the hooks for the life of the process."""
    sys.meta_path.insert(0, redirect)
    sys.path_hooks.insert(0, redirect.path_hook)
    sys.path_importer_cache.clear()
    sys.addaudithook(redirect.audit_hook)
    _run_hidden_sitecustomize()


def _run_hidden_sitecustomize() -> None:
    """Import the environment's own `sitecustomize`, if it has one, since this file hides it."""
    sys.path.remove(os.path.dirname(__file__))
    this_module = sys.modules.pop(__name__)
    try:
        import_module(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this_module)
