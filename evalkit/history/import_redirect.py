"""Runs first, as `sitecustomize`, in every Python process of a past revision.

An editable install, PYTHONPATH or the program itself may point at the working tree. Both sides would then run
today's code and agree. So each import from there is taken from the revision's copy, and whatever is opened
there even so is logged. It imports nothing of evalkit's, which a command's Python may not have.
"""

import os
import sys
from contextlib import suppress
from importlib import import_module, machinery
from importlib.machinery import FileFinder, ModuleSpec
from importlib.util import spec_from_file_location

_LOADERS = (
    (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
    (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
    (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
)


class Redirect:
    def __init__(self, top: str, copy: str, log: str, evalkit: str, *own: str) -> None:
        self.top, self.copy = os.path.join(top, ""), os.path.join(copy, "")
        self.log, self.evalkit = log, evalkit
        self.own = own  # modules that must come from the copy
        spared = os.path.dirname(log), evalkit, os.path.dirname(os.__file__)
        self.spared = tuple(os.path.join(folder, "") for folder in spared)
        self.logged: set[str] = set()

    def in_tree(self, path: str) -> "str | None":
        """Its path from the top of the working tree, unless it is elsewhere or in an environment."""
        if _is_installed(path):
            return None
        real = os.path.join(os.path.realpath(path), "")
        return (
            real[len(self.top) : -1]
            if real.startswith(self.top) and not real.startswith(self.spared)
            else None
        )

    def moved(self, path: str) -> str:
        inside = self.in_tree(path)
        return path if inside is None else self.copy + inside

    def folder_finder(self, folder: str) -> FileFinder:
        """A path hook: a folder of the working tree is searched in the copy."""
        moved = self.moved(folder)
        if moved == folder or os.path.isfile(moved):
            raise ImportError
        return FileFinder(moved, *_LOADERS)

    def find_spec(self, name: str, path: "list[str] | None" = None, _: object = None) -> "ModuleSpec | None":
        """For an editable install's own finder, which maps a name straight to a file."""
        if name == "evalkit":  # today's, even in a project that holds its source
            return spec_from_file_location(name, os.path.join(self.evalkit, "__init__.py"))
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:  # type: ignore[arg-type]
            if spec := hasattr(finder, "find_spec") and finder.find_spec(name, path):
                return self.of_the_past(spec) if spec.origin and spec.has_location else spec
        return None

    def of_the_past(self, spec: ModuleSpec) -> "ModuleSpec | None":
        origin = self.moved(str(spec.origin))
        if spec.name in self.own and not os.path.realpath(origin).startswith(self.copy):
            self.note("foreign", str(spec.origin))
        if origin == spec.origin:
            return spec
        if not os.path.exists(origin):
            raise ModuleNotFoundError(f"No module named {spec.name!r}", name=spec.name)
        return spec_from_file_location(spec.name, origin)

    def audit(self, event: str, args: "tuple[object, ...]") -> None:
        if event in ("open", "sqlite3.connect") and isinstance(args[0], (str, bytes, os.PathLike)):
            path, flags = os.fsdecode(args[0]), args[2] if event == "open" else os.O_RDWR
            with suppress(ValueError):
                if inside := self.in_tree(path):
                    self.note("opened", self.top + inside)
                    if isinstance(flags, int) and flags & (os.O_WRONLY | os.O_RDWR):
                        self.unshare(os.path.abspath(path))

    def unshare(self, path: str) -> None:
        """Before a write, a link to one of the working tree's files gives way to a copy."""
        folder = os.path.join(os.path.realpath(os.path.dirname(path)), "")
        if folder.startswith(self.copy) and os.path.islink(path) and os.path.isfile(path):
            os.replace(import_module("shutil").copy(path, f"{path}.{os.getpid()}"), path)

    def note(self, what: str, path: str) -> None:
        if what + path not in self.logged:
            self.logged.add(what + path)
            with open(self.log, "ab") as file:
                file.write(os.fsencode(f"{what} {path}\0"))


def _is_installed(path: str) -> bool:
    return "site-packages" in path or "dist-packages" in path


def install(redirect: Redirect) -> None:
    sys.meta_path.insert(0, redirect)  # type: ignore[arg-type]
    sys.path_hooks.insert(0, redirect.folder_finder)
    sys.path_importer_cache.clear()
    sys.addaudithook(redirect.audit)
    # We stand in front of the environment's own `sitecustomize`, if it has one.
    sys.path.remove(os.path.dirname(__file__))
    ours = sys.modules.pop(__name__)
    try:
        import_module(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)
