"""Asks git a question from inside the target's process, where it must not count as the program's doing."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from evalkit.capture.nested_calls import within_call
from evalkit.capture.secret_variables import unseen
from evalkit.errors import EvalkitError


@cache
def git_says(folder: Path, *args: str) -> str:
    """Return what a git command prints, or nothing if it fails."""
    from evalkit.git import run_git

    with suppress(EvalkitError, OSError), unseen(), within_call():
        return run_git(folder, *args).decode("utf-8", "replace")
    return ""
