"""Who has read each file or variable in a live run, and so whether that was for a recorded function."""

import re
import sys
from collections.abc import Iterator
from types import FrameType

from evalkit.capture import session
from evalkit.capture.libraries import is_installed
from evalkit.capture.nested_calls import inside_call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from evalkit.capture.functions.function_code import Code

_OUR_READERS = ("evalkit.cassette.", f"{__package__}.", "evalkit.files", "evalkit.git")


class Readers:
    """The stacks that have read each name. One has the project's modules and lines, the innermost first."""

    def __init__(self) -> None:
        self._stacks: dict[str, set[tuple[tuple[str, int], ...]]] = {}

    def note(self, name: str, frame: FrameType) -> None:
        """Hear that a name is read, by the code in `frame`."""
        if _is_our_own(frame):
            return
        stack = tuple(_project_lines(frame, session.current().suite.target or ""))
        if stack or inside_call.get():
            self._stacks.setdefault(name, set()).add(stack)

    def read_for(self, code: "Code") -> set[str]:
        """Return the names that have reached this code so far."""
        stacks = self._stacks.copy()
        return {name for name in stacks if any(map(code.lines.take_in, stacks[name].copy()))}


def _is_our_own(frame: FrameType | None) -> bool:
    """Say whether evalkit reads for itself, as it does to find secrets."""
    while frame and str(frame.f_globals.get("__name__")).partition(".")[0] in sys.stdlib_module_names:
        frame = frame.f_back
    return frame is not None and str(frame.f_globals.get("__name__")).startswith(_OUR_READERS)


def _project_lines(frame: FrameType | None, target: str) -> Iterator[tuple[str, int]]:
    """Yield the project's lines on a stack, as far up as an import or the call of a recorded function."""
    package = re.split("[.:]", target)[0]
    while frame:
        module, file = str(frame.f_globals.get("__name__")), frame.f_code.co_filename
        if module.startswith(f"{__package__}."):
            return
        if not file.startswith("<") and (not is_installed(file) or module.partition(".")[0] == package):
            yield module, frame.f_lineno
        if frame.f_code.co_name == "<module>":
            return
        frame = frame.f_back
