"""How much of a difference a text report shows."""

from collections.abc import Hashable
from typing import NamedTuple

from evalkit.report.style import Style

_MARK_COLOURS = {"+": "green", "-": "red", "↑": "cyan", "↓": "cyan", " ": "dim"}


class Detail(NamedTuple):
    """The style of the lines, and the limits on their number and width."""

    style: Style
    max_lines: int | None = 12  # lines of each kind; None for all of them
    width: int = 100  # of one value; longer kinds of text get a multiple of it
    subject: str = "output"  # what a value is called where it changed as a whole
    told: dict[Hashable, str] | None = None  # in a report of many cases: each change shown → its case's id
    case_id: str = ""

    @classmethod
    def for_terminal(cls, style: Style, *, full: bool) -> "Detail":
        """Return the usual limits or, if `full`, those of `--verbose`."""
        if full:
            return cls(style, max_lines=None, width=200)
        return cls(style, told={})

    def marked(self, mark: str, text: str) -> str:
        """Return text after a mark such as `+` or `↓`, in that mark's colour."""
        return self.style(f"{mark} {text}", _MARK_COLOURS[mark])

    def with_count_of_rest(self, lines: list[str], total: int) -> list[str]:
        """Return the lines and, if they are fewer than `total`, one that says how many are left out."""
        rest = total - len(lines)
        if rest:
            return [*lines, self.style(f"  … and {rest:,} more", "dim")]
        return lines
