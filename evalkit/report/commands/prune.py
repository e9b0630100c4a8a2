"""What `evalkit prune` prints."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from evalkit.files import display_path
from evalkit.text import count_of, escape_controls


def render(removed: Sequence[Path], kept: Mapping[Path, str], *, dry_run: bool) -> Iterator[str]:
    """Yield a line for each cassette, and then the totals. `kept` gives the reason for each of its paths."""
    if not removed and not kept:
        yield "Nothing to prune."
        return
    verb = "Would remove" if dry_run else "Removed"
    for path in removed:
        yield f"{verb.lower()} {escape_controls(display_path(path))}"
    for path, reason in kept.items():
        yield escape_controls(f"kept {display_path(path)}: {reason}")
    yield f"{verb} {count_of(len(removed), 'cassette')}."
    if kept:
        yield f"Kept {len(kept):,} that a case may still need. To remove those: evalkit prune --force"
