"""Has the supervisor name the writes that Landlock refuses, since a program may hide the error."""

import os
from contextlib import suppress
from typing import NamedTuple

from evalkit.capture.network.seccomp import HeldCall


class WriteWatch(NamedTuple):
    """The `folder` and the `exempt` paths end with a slash."""

    folder: str
    exempt: tuple[str, ...]
    log: str  # gets `entry` for each path
    entry: str  # with `%s` for the path

    def hear(self, call: HeldCall) -> None:
        """Log the file that a call opens for writing, if it is in the folder."""
        with suppress(OSError):
            path = os.path.realpath(call.read_path())
            # Python and git only try these, to save time later.
            is_optional = "__pycache__" in path or path.endswith("/index.lock")
            is_guarded = path.startswith(self.folder) and not f"{path}/".startswith(self.exempt)
            if is_guarded and not is_optional and call.is_waiting():
                with open(self.log, "ab") as file:
                    file.write(os.fsencode(self.entry % path))


wanted: WriteWatch | None = None  # a worker sets this before it asks to be supervised
