"""Lends each worker a folder for its overlay or its copy, and hears of the writes that a copy has refused."""

import re
from contextlib import suppress
from itertools import count
from pathlib import Path

from evalkit.files import display_path
from evalkit.model import Suite

# How native code says that it may not write.
_REFUSAL = r"(?i)denied|read.?only|(cannot|can't|could not|unable to|failed to) open"


class Place:
    """A folder that one worker at a time has. It outlasts the worker, so that nothing is copied twice."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.scratch = folder.parent
        self.mirror = str(folder / "copy")  # a path in the copy is this, and then the real path
        self.site = folder / "site"
        self.refusals = folder / "refusals"
        self.refusal = ""  # explains a write that the last case or the import was refused
        self._lock = folder / "taken"
        self._has_bulky_links = folder / "bulky"
        self._written = self.scratch / "written"  # for all places
        self._copied: set[str] = set()  # what this worker's copy was asked to hold

    @classmethod
    def take(cls, scratch: Path) -> "Place":
        """Return the first place that no worker has."""
        for number in count():
            place = cls(scratch / f"files-{number}")
            with suppress(FileExistsError):
                place._lock.mkdir(parents=True)
                place._copied = place.written_names()
                return place
        raise AssertionError

    def release(self) -> None:
        """Give the place back, once its worker has ended."""
        with suppress(FileNotFoundError):
            self._lock.rmdir()

    def real_paths(self, text: str) -> str:
        """Return a message with the project's own paths in place of the copy's."""
        return text.replace(self.mirror, "")

    def note_bulky_links(self, has_any: bool) -> None:
        """Hear whether the copy has links in place of bulky files or folders."""
        if has_any:
            self._has_bulky_links.touch()
        else:
            self._has_bulky_links.unlink(missing_ok=True)

    def written_names(self) -> set[str]:
        """Return the names at the top of the project that cases write to, which must not be links."""
        if not self._written.exists():
            return set()
        return set(self._written.read_text("utf-8", "surrogateescape").split("\0"))

    def needs_fuller_copy(self, suite: Suite, messages: str) -> bool:
        """Say whether a link got in the way of a case or the import, which has just ended with `messages`.

        Later copies then do without that link. Any other write that was refused sets `refusal`.
        """
        self.refusal = ""
        has_refused = self.refusals.exists() and self.refusals.stat().st_size > 0
        if not (has_refused or (messages and self._has_bulky_links.exists())):
            return False
        from evalkit.runner.workspace import copy_plan, redirect, sitecustomize

        events = sitecustomize.take_log(self.refusals)
        written = [path for event, path in events if event == redirect.WROTE]
        names = {self._linked_name(path, suite) for path in written} - {"", *self._copied}
        has_walked = len(written) < len(events)
        may_be_refused = not names and re.search(_REFUSAL, messages)
        if (has_walked or may_be_refused or (written and not names)) and self._has_bulky_links.exists():
            names.add(copy_plan.EVERYTHING)
        if names - self._copied:
            with self._written.open("a", encoding="utf-8", errors="surrogateescape") as file:
                file.write("".join(f"{name}\0" for name in names))
            return True
        self.refusal = _explain(written[0]) if written else ""
        return False

    def _linked_name(self, path: Path, suite: Suite) -> str:
        """Return the name of the link through which the copy reaches a real path, if there is one."""
        root = suite.root.resolve()
        if not path.is_relative_to(root):
            return ""
        relative = path.relative_to(root)
        for step in (*reversed(relative.parents), relative):
            link = Path(f"{self.mirror}{root / step}")
            if link.is_symlink() and link.readlink() == root / step:
                return str(step) if link.is_dir() else relative.parts[0]
        return ""


def _explain(path: Path) -> str:
    return (
        f"the program writes to {display_path(path)} by its full path, and this system cannot make that the "
        "case's own. Have it find the file from `__file__`, the working folder or a variable; "
        "or, to keep what it writes, name the folder in `share`"
    )
