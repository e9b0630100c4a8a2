"""Sets a git revision's code up to run on today's cassettes, and checks that it used none of today's code."""

import os
from collections.abc import Sequence
from contextlib import suppress
from importlib.machinery import all_suffixes
from importlib.util import source_from_cache
from pathlib import Path

from evalkit.cassette.repeats import recording_folder
from evalkit.errors import EvalkitError
from evalkit.files import display_path
from evalkit.git import Revision
from evalkit.history import python_commands
from evalkit.history.compiled_code import CompiledCode
from evalkit.history.import_redirect import IMPORTED_FROM_ELSEWHERE, LOADED, RevisionRedirect
from evalkit.history.tree_copy import ENVIRONMENT_FOLDERS, TreeCopy
from evalkit.model import Suite
from evalkit.project import settings
from evalkit.project.variants import derive
from evalkit.runner.workspace import sitecustomize

# The settings that belong to the code. The rest say how to match and grade, and are today's on both sides.
_CODE_SETTINGS = ("target", "route", "command", "python_path", "view", "env", "state_env", "functions")


class RevisionCheckout:
    """A revision's code in a scratch folder. "Today" means the working tree."""

    def __init__(self, revision: Revision, suites: Sequence[Suite], scratch: Path, watched: bool) -> None:
        """Write the revision to `scratch`.

        Code that is not `watched` (see `is_watched`) gets no ignored files except its environments,
        since any other may be today's build.
        """
        if scratch.is_relative_to(revision.top):
            raise EvalkitError(
                f"the temporary folder is inside {revision.top}, so the old code could write to your files.\n"
                "Set TMPDIR to a folder outside the repository."
            )
        self.revision = revision
        self._scratch = scratch
        self._log = scratch / "log"  # import_redirect.py writes it
        self._cassette_folders = {suite.cassettes.resolve() for suite in suites}
        self._tree = TreeCopy(revision, scratch, skipped_folders=self._cassette_folders)
        self._compiled = CompiledCode(revision, self._tree)
        self._log.touch()
        if watched:
            self._tree.link_ignored_files()
        else:
            self._tree.link_environments()

    @property
    def copy(self) -> Path:
        """The folder that holds the revision's files."""
        return self._tree.folder

    def suite_at_revision(self, today: Suite) -> Suite:
        """Return today's suite, with the revision's code in place of the working tree's."""
        root = self._tree.counterpart(today.root)
        if not root.is_dir():
            raise EvalkitError(f"{today.root} is not in {self.revision}. Name a later revision.")
        if today.outputs:
            self._require_tracked(today.outputs, today)
            return today._replace(outputs=self._tree.counterpart(today.outputs))

        suite = _with_code_settings_from(root, today)
        self._require_tracked_command(suite)
        _require_redirect(suite)
        python_path = [self._tree.counterpart(today.root / folder) for folder in suite.python_path]
        return suite._replace(
            root=root,
            working_tree=self.revision.top,
            todays_root=today.root,
            command=tuple(map(self._word_in_copy, suite.command)),
            python_path=tuple(map(str, python_path)),
            env=self._environment_with_redirect(suite),
        )

    def cassettes_at_revision(self, today: Suite) -> Path | None:
        """Write out the suite's cassettes as the revision has them. Return their folder, if there are any."""
        root = self._tree.counterpart(today.root)
        declared = _declared_in(root, today)
        folder = today.cassettes
        if declared and declared.cassettes.is_relative_to(self.copy):  # it may have been moved since
            folder = self.revision.top / declared.cassettes.relative_to(self.copy)
            folder = recording_folder(folder, today.recording)
        folder = folder.resolve()
        paths = [path for path in self.revision.files if path.parent == folder]
        if not paths:
            return None
        into = self._scratch / "cassettes" / today.name
        self.revision.extract(paths, into)
        return into / folder.relative_to(self.revision.top)

    def _require_tracked_command(self, suite: Suite) -> None:
        """Raise if the command names a file in the repository that git ignores, such as a build."""
        for word in suite.command:
            path = suite.root / word
            if not os.path.isfile(path) or not path.resolve().is_relative_to(self.revision.top):
                continue
            if ENVIRONMENT_FOLDERS.isdisjoint(Path(word).parts):  # both sides may share an interpreter
                self._require_tracked(path, suite)

    def _require_tracked(self, path: Path, suite: Suite) -> None:
        path = path.resolve()
        if not path.is_relative_to(self.revision.top) or self._tree.is_ignored(path):
            raise EvalkitError(
                f"suite {suite.name}: git does not track {display_path(path)}, "
                "so both sides would use today's.\n"
                "Commit it, or name only the other suites."
            )

    def _word_in_copy(self, word: str) -> str:
        if os.path.isabs(word):
            return str(self._tree.counterpart(Path(word)))
        return word

    def _environment_with_redirect(self, suite: Suite) -> dict[str, str]:
        """Return the suite's variables, with import_redirect.py first on PYTHONPATH."""
        import_path = sitecustomize.first_on_path(
            self._write_sitecustomize(suite), {**os.environ, **suite.env}
        )
        return {**suite.env, "PYTHONPATH": import_path}

    def _write_sitecustomize(self, suite: Suite) -> Path:
        """Write import_redirect.py as this suite's `sitecustomize`, and return its folder."""
        this_file = Path(__file__).resolve()
        arguments = {
            "working_tree": str(self.revision.top),
            "copy": str(self.copy),
            "log": str(self._log),
            "evalkit_folder": str(this_file.parents[1]),
            "project_modules": [_main_module(suite), *self._tree.changed_packages],
        }
        folder = self._scratch / "site" / suite.name
        sitecustomize.write(folder, RevisionRedirect, arguments)
        return folder

    def shared_files(self, suite: Suite) -> list[Path]:
        """Return the ignored files that the last replay used, with code first.

        Raise if it used today's version of any other file that has changed.
        """
        ignored = set()
        for event, path in sitecustomize.take_log(self._log):
            if event == IMPORTED_FROM_ELSEWHERE:
                raise EvalkitError(
                    f"suite {suite.name}: the code comes from {display_path(path)}, which is not in "
                    f"{self.revision}, so both sides would run the same.\n"
                    "Commit its source, and name that folder in `python_path` or install it as editable."
                )
            if event == LOADED:
                self._require_same_sources(path, suite)
                continue
            with suppress(ValueError):  # raised for a file that is not bytecode
                path = Path(source_from_cache(path))
            if path.parent in self._cassette_folders or not path.is_file() or ".git" in path.parts:
                continue
            if self._tree.is_ignored(path):
                ignored.add(path)
            elif not self._tree.is_same(path):
                raise EvalkitError(
                    f"suite {suite.name}: the code of {self.revision} opened today's {display_path(path)} "
                    "by its full path. That file has changed, and the comparison would miss it.\n"
                    "Have the code find it from `__file__` or from the project's folder."
                )
        return sorted(ignored, key=lambda path: (not is_code(path), path))

    def _require_same_sources(self, loaded: Path, suite: Suite) -> None:
        for binary, source in self._compiled.with_changed_source(loaded):
            raise EvalkitError(
                f"suite {suite.name}: the code of {self.revision} ran today's build, {display_path(binary)}. "
                f"{display_path(source)} has changed, and the comparison would miss it.\n"
                "Run `evalkit accept` on a build of the revision, and then `evalkit check` on today's."
            )

    def with_git_paths(self, text: str) -> str:
        """Return a message with the copy's paths as git would name them, such as HEAD:app.py."""
        return text.replace(f"{self.copy}{os.sep}", f"{self.revision.name}:")


def _with_code_settings_from(root: Path, today: Suite) -> Suite:
    """Return today's suite with the code's settings as they are in `root`, if the suite has code there."""
    declared = _declared_in(root, today)
    if not declared or declared.outputs:
        return today
    return today._replace(**{name: getattr(declared, name) for name in _CODE_SETTINGS})


def _declared_in(root: Path, today: Suite) -> Suite | None:
    path = settings.in_folder(root)
    declared = settings.read(path).get(today.table_name) if path else None
    if declared and today.overrides:  # today's, like the cases
        return derive(declared.suite, today.variant, today.overrides)
    return declared.suite if declared else None


def _main_module(suite: Suite) -> str:
    """Return the module of the target, or the one in a command `python -m MODULE`, or else nothing."""
    if suite.target:
        return suite.target.partition(":")[0]
    python = python_commands.parse(suite.command)
    return python.module if python else ""


def _require_redirect(suite: Suite) -> None:
    """Raise if the command's Python would not load import_redirect.py."""
    python = python_commands.parse(suite.command)
    for flag in python.flags if python else "":
        if flag in "EIS":
            raise EvalkitError(
                f"suite {suite.name}: with -{flag}, Python cannot be kept from importing today's code.\n"
                "Take that option out of `command`, and compare with a revision that is without it."
            )


def is_code(path: Path) -> bool:
    """Say whether Python could import the file."""
    return path.name.endswith(tuple(all_suffixes()))


def runs_in_python(suite: Suite) -> bool:
    """Say whether the suite's code runs in Python, so that import_redirect.py sees what it opens."""
    return not suite.command or python_commands.parse(suite.command) is not None
