"""Keeps a Python process in a copy of the project, where an editable install would lead it to the real one.

This file also runs as `sitecustomize`, in any Python from 3.8 on, which may not have evalkit. So it imports
nothing of evalkit's, and annotations in newer syntax are in quotes.
"""

import errno
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module, machinery
from importlib.machinery import FileFinder, ModuleSpec
from importlib.util import spec_from_file_location

WROTE = "wrote"  # the event in a `WriteGuard`'s log, where each entry is an event, a space, a path and a NUL

_LOADERS = (
    (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
    (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
    (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
)

# Audit events, each with the positions of its paths and of the descriptors that those start from.
_CHANGES_TO_A_FILE = {
    "os.chmod": {0: 2},
    "os.utime": {0: 3},
    "os.truncate": {0: None},
    "shutil.rmtree": {0: None},
}
_CHANGES_TO_A_FOLDER = {
    "os.mkdir": {0: 2},
    "os.remove": {0: 1},
    "os.rmdir": {0: 1},
    "os.rename": {0: 2, 1: 3},
    "os.link": {1: 3},
    "os.symlink": {1: 2},
}


class Redirect:
    """Import hooks that take each module of the working tree from a copy, and a log for an audit hook."""

    def __init__(self, working_tree: str, copy: str, exempt: "list[str]", log: str) -> None:
        self._working_tree = with_separator(working_tree)
        self._copy = with_separator(copy)
        self._log_path = log
        # Any of these may be inside the working tree, and none is the project's code.
        standard_library = os.path.dirname(os.__file__)
        self._exempt = tuple(map(with_separator, (*exempt, os.path.dirname(log), standard_library)))

    def install(self) -> None:
        """Install the hooks for the life of the process."""
        sys.meta_path.insert(0, self)
        sys.path_hooks.insert(0, self.path_hook)
        sys.path_importer_cache.clear()
        sys.addaudithook(self.audit_hook)

    def audit_hook(self, event: str, args: "tuple[object, ...]") -> None:
        """Hear what the process does, other than imports."""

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
        if origin == spec.origin:
            return spec
        if not os.path.exists(origin):
            raise ModuleNotFoundError(f"No module named {spec.name!r}", name=spec.name)
        return spec_from_file_location(spec.name, origin)

    def _relative_to_working_tree(self, path: str) -> "str | None":
        """Return the path from the top of the working tree, or None if it is not the project's."""
        if "site-packages" in path or "dist-packages" in path:
            return None
        real_path = with_separator(os.path.realpath(path))
        if not real_path.startswith(self._working_tree) or real_path.startswith(self._exempt):
            return None
        return real_path[len(self._working_tree) : -1]

    def _counterpart(self, path: str) -> str:
        """Return where a path of the working tree is in the copy. Any other path stays where it is."""
        relative_path = self._relative_to_working_tree(path)
        if relative_path is None:
            return path
        return self._copy + relative_path

    def _log(self, event: str, path: str) -> None:
        with open(self._log_path, "ab") as file:
            file.write(os.fsencode(f"{event} {path}\0"))


class WriteGuard(Redirect):
    """Also refuses each write to the `guarded` folders and logs it, since the program may hide the error."""

    def __init__(
        self, working_tree: str, copy: str, exempt: "list[str]", log: str, guarded: "list[str]"
    ) -> None:
        super().__init__(working_tree, copy, exempt, log)
        self._guarded = tuple(map(with_separator, guarded))

    def audit_hook(self, event: str, args: "tuple[object, ...]") -> None:
        """Look at each path that the event would change."""
        if event == "open" or event == "sqlite3.connect":
            if opens_for_writing(event, args):
                self._guard(args[0], follow=True)
        elif event in _CHANGES_TO_A_FILE or event in _CHANGES_TO_A_FOLDER:
            if event == "os.mkdir" and os.path.isdir(str(args[0])):
                return
            positions = _CHANGES_TO_A_FILE.get(event) or _CHANGES_TO_A_FOLDER[event]
            for path, start in positions.items():  # type: ignore[attr-defined]
                if start is None or args[start] in (None, -1):
                    self._guard(args[path], follow=event in _CHANGES_TO_A_FILE)

    def _guard(self, name: object, follow: bool) -> None:
        if not isinstance(name, (str, bytes, os.PathLike)):  # a file descriptor
            return
        path = os.fsdecode(name)
        with suppress(ValueError):
            folder, last = (path, "") if follow else os.path.split(path)
            real_path = with_separator(os.path.join(os.path.realpath(folder), last))
            if real_path.startswith(self._guarded) and not real_path.startswith(self._exempt):
                if "__pycache__" not in real_path:
                    self._log(WROTE, real_path[:-1])
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)


def opens_for_writing(event: str, args: "tuple[object, ...]") -> bool:
    """Say whether the audit event `open` or `sqlite3.connect` asks for the right to write."""
    flags = args[2] if event == "open" else os.O_RDWR
    return isinstance(flags, int) and bool(flags & (os.O_WRONLY | os.O_RDWR))


def with_separator(folder: str) -> str:
    """End a path with a separator, so that /a/b is not taken for the start of /a/bc."""
    return os.path.join(folder, "")


def run_hidden_sitecustomize() -> None:
    """Import the next `sitecustomize`, if there is one, since this file hides it."""
    sys.path.remove(os.path.dirname(__file__))
    this_module = sys.modules.pop(__name__)
    try:
        import_module(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this_module)
