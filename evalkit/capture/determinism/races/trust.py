"""Whether a replay may take from its recording what the real clock is too inexact to decide.

That is the order of close answers and calls, and how long a silence may last. It holds for the code that was
proved. For other code, `runner/close_races.py` replays the case once more without it.
"""


class Trust:
    """One replay's leave to lean on its recording."""

    def __init__(self) -> None:
        self.is_granted = True
        self.was_needed = False

    def ask(self) -> bool:
        """Hear that real time leaves something open, and say whether the recording may settle it."""
        self.was_needed = True
        return self.is_granted
