"""What a worker tells the command about a case that replayed on the real clock."""

from typing import NamedTuple


class PaceFacts(NamedTuple):
    """How a case went in which another program waited for its answers as long as they once took."""

    waited_seconds: float  # during which at least one answer was on its way
    cpu_seconds: float  # of the case's process, and of the children that it waited for
    memory_bytes: int  # likewise, at the peak
    has_strayed: bool  # answers came in another order than the recorded one, or the program missed one
