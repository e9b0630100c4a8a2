"""A git revision's code in a scratch folder, made to run on today's cassettes."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from importlib.machinery import all_suffixes
from importlib.util import source_from_cache
from itertools import islice, pairwise
from pathlib import Path

from evalkit.errors import EvalkitError
from evalkit.files import display_path, read_text
from evalkit.git import Revision
from evalkit.model import Suite
from evalkit.project import settings

# The settings that belong to the code. The rest say how to match and grade, and are today's on both sides.
_OF_THE_CODE = ("target", "command", "python_path", "view", "env", "state_env", "functions")
_ENVIRONMENTS = {"node_modules", "venv", ".venv"}
_SMALL = 2_000  # files in a folder


class RevisionCheckout:
    def __init__(self, revision: Revision, suites: Sequence[Suite], scratch: Path, watched: bool) -> None:
        """Code that is not `watched` gets no ignored files but its environments: one may be today's build."""
        self.revision, self.top = revision, revision.top
        self.scratch, self.copy, self.log = scratch, scratch / "tree", scratch / "log"
        self.cassettes = {suite.cassettes.resolve() for suite in suites}
        self.copy.mkdir(parents=True)
        revision.extract((path for path in revision.files if path.parent not in self.cassettes), self.copy)
        self.ignored = set(revision.ignored())
        self._link(path for path in self.ignored if watched or _is_environment(path))

    def suite(self, today: Suite) -> Suite:
        """`today`, with the revision's code in place of the working tree's."""
        root = self._moved(today.root)
        if not root.is_dir():
            raise EvalkitError(f"{today.root} is not in {self.revision}. Name a later revision.")
        if today.outputs:
            self._require_tracked(today.outputs, today)
            return today._replace(outputs=self._moved(today.outputs))
        then = self._declared(root, today.name)
        suite = today._replace(**{name: getattr(then, name) for name in _OF_THE_CODE}) if then else today
        for word in suite.command:  # an interpreter is rightly the same on both sides, but a build is not
            file = today.root / word
            is_ours = os.path.isfile(file) and file.resolve().is_relative_to(self.top)
            if is_ours and _ENVIRONMENTS.isdisjoint(Path(word).parts):
                self._require_tracked(file, today)
        search = suite.env.get("PYTHONPATH", os.environ.get("PYTHONPATH"))
        return suite._replace(
            root=root,
            command=tuple(str(self._moved(Path(w))) if os.path.isabs(w) else w for w in suite.command),
            python_path=tuple(str(self._moved(today.root / folder)) for folder in suite.python_path),
            env={**suite.env, "PYTHONPATH": os.pathsep.join(filter(None, [self._redirect(suite), search]))},
        )

    def shared(self, suite: Suite) -> list[Path]:
        """The ignored files that the last replay used. Raises if it used today's version of any other."""
        entries = self.log.read_bytes().split(b"\0")[:-1] if self.log.exists() else []
        self.log.unlink(missing_ok=True)
        found = set()
        for what, _, name in (os.fsdecode(entry).partition(" ") for entry in dict.fromkeys(entries)):
            path = Path(name)
            if what == "foreign":
                raise EvalkitError(
                    f"suite {suite.name}: the code comes from {display_path(path)}, which is not in "
                    f"{self.revision}, so both sides would run the same.\n"
                    "Commit its source, and name that folder in `python_path` or install it as editable."
                )
            with suppress(ValueError):
                path = Path(source_from_cache(name))
            if path.parent in self.cassettes or not path.is_file() or ".git" in path.parts:
                continue
            if self._is_ignored(path):
                found.add(path)
            elif not self._is_same(path):
                raise EvalkitError(
                    f"suite {suite.name}: the code of {self.revision} opened today's {display_path(path)} by its "
                    "full path. That file has changed, and the comparison would miss it.\n"
                    "Have the code find it from `__file__` or from the project's folder."
                )
        return sorted(found, key=lambda path: (not is_code(path), path))

    def named(self, text: str) -> str:
        """A message, with the copy's paths as git would name them."""
        return text.replace(f"{self.copy}{os.sep}", f"{self.revision.name}:")

    def _moved(self, path: Path) -> Path:
        path = Path(os.path.normpath(path))
        for spelling in path, path.resolve():
            if spelling.is_relative_to(self.top):
                return self.copy / spelling.relative_to(self.top)
        return path

    def _link(self, ignored: Iterable[Path]) -> None:
        """Data, environments and generated files are in no revision, and the code may need them.

        A small folder is made anew with a link for each file, so that what is written there stays here.
        """
        for path in ignored:
            link = self._moved(path)
            if path.name == "__pycache__" or path.suffix == ".pyc" or self.scratch.is_relative_to(path):
                continue
            if link.is_symlink() or not (
                link.parent.is_dir() and link.parent.resolve().is_relative_to(self.copy)
            ):
                continue
            with suppress(OSError):  # as where Windows allows no link; code that needs the file says so
                if path.is_symlink() and not self._is_ignored(path.resolve()):  # as to a workspace's package
                    link.symlink_to(self._moved(path.resolve()), path.is_dir())
                elif path.is_dir() and (link.is_dir() or _is_made_anew(path)):
                    link.mkdir(exist_ok=True)
                    self._link(path.iterdir())
                elif not link.exists():
                    link.symlink_to(path, path.is_dir())

    def _is_ignored(self, path: Path) -> bool:
        return path not in self.revision.files and not self.ignored.isdisjoint((path, *path.parents))

    def _require_tracked(self, path: Path, suite: Suite) -> None:
        if not (path := path.resolve()).is_relative_to(self.top) or self._is_ignored(path):
            raise EvalkitError(
                f"suite {suite.name}: git does not track {display_path(path)}, so both sides would use today's.\n"
                "Commit it, or name only the other suites."
            )

    def _declared(self, root: Path, name: str) -> Suite | None:
        path = settings.in_folder(root)
        declared = settings.read(path).get(name) if path else None
        return declared.suite if declared and not declared.suite.outputs else None

    @cached_property
    def _changed_packages(self) -> list[str]:
        """Those that could be installed from the repository. An installed copy would hide their change."""
        files = self.revision.files
        homes = {path.parent for path in files if path.name in ("pyproject.toml", "setup.py")}
        homes |= {home / "src" for home in homes}
        packages = [
            path.parent for path in files if path.name == "__init__.py" and path.parent.parent in homes
        ]
        return [
            package.name
            for package in packages
            if not all(self._is_same(path) for path in package.rglob("*.py") if not self._is_ignored(path))
        ]

    def _is_same(self, path: Path) -> bool:
        old = self._moved(path)
        return old.is_file() and path.is_file() and old.read_bytes() == path.read_bytes()

    def _redirect(self, suite: Suite) -> str:
        """Writes import_redirect.py as this suite's `sitecustomize`, and returns its folder."""
        here, folder = Path(__file__).resolve(), self.scratch / "site" / suite.name
        module = dict(pairwise(suite.command[1:3])).get("-m", "")
        own = (suite.target or module).partition(":")[0], *self._changed_packages
        given = self.top, self.copy, self.log, here.parents[1], *own
        source = read_text(here.with_name("import_redirect.py"))
        folder.mkdir(parents=True)
        (folder / "sitecustomize.py").write_text(
            f"{source}\ninstall(Redirect{tuple(map(str, given))!a})\n", "utf-8"
        )
        return str(folder)


def is_code(path: Path) -> bool:
    return path.name.endswith(tuple(all_suffixes()))


def is_watched(suite: Suite) -> bool:
    """Whether import_redirect.py sees what the suite's code opens."""
    return not suite.command or bool(
        re.fullmatch(r"python[\d.]*(\.exe)?|.*\.py", Path(suite.command[0]).name)
    )


def _is_environment(path: Path) -> bool:
    return path.name in _ENVIRONMENTS or os.path.exists(path / "pyvenv.cfg")


def _is_made_anew(folder: Path) -> bool:
    if "node_modules" in folder.parts:
        return folder.name == "node_modules" or folder.name.startswith("@")
    if folder.is_symlink() or _is_environment(folder):
        return False
    return not any(islice(folder.rglob("*"), _SMALL, None))
