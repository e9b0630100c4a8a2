"""Lends each worker a folder for its overlay or its copy, and hears of the writes that a copy has refused."""

import os
from contextlib import suppress
from itertools import count
from pathlib import Path

from evalkit.files import display_path


class Place:
    """A folder that one worker at a time has. It outlasts the worker, so that nothing is copied twice."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.scratch = folder.parent
        self.site = folder / "site"
        self.refusals = folder / "refusals"
        self._mirror = str(folder / "copy")
        self._lock = folder / "taken"

    @classmethod
    def take(cls, scratch: Path) -> "Place":
        """Return the first place that no worker has."""
        for number in count():
            place = cls(scratch / f"files-{number}")
            with suppress(FileExistsError):
                place._lock.mkdir(parents=True)
                return place
        raise AssertionError

    def release(self) -> None:
        """Give the place back, once its worker has ended."""
        with suppress(FileNotFoundError):
            self._lock.rmdir()

    def mirrored(self, path: Path | str) -> str:
        """Return where a real path is in the copy. It ends with that path, but for a drive's letter."""
        return self._mirror + os.path.splitdrive(path)[1]

    def real_paths(self, text: str) -> str:
        """Return a message with the project's own paths in place of the copy's."""
        return text.replace(self._mirror, "")

    def take_refusal(self) -> str:
        """Explain a write that was refused since the last call, or return "" if there was none."""
        if not (self.refusals.exists() and self.refusals.stat().st_size):
            return ""
        from evalkit.runner.workspace import sitecustomize

        _, path = sitecustomize.take_log(self.refusals)[0]
        return (
            f"the program writes to {display_path(path)} by its full path, and this system cannot make that "
            "the case's own. Have it find the file from `__file__`, the working folder or a variable; "
            "or, to keep what it writes, name the folder in `share`"
        )
