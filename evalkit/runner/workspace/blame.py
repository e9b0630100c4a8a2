"""Tells whether a case has changed the real project's files, or someone else has meanwhile.

It is needed only where the system cannot refuse native code or a child a write. Paths start at the project.
"""

import io
import os
import time
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, suppress
from pathlib import Path

from evalkit.cassette.secrets.sources import CODE_SUFFIXES, STRUCTURED_SUFFIXES, is_config
from evalkit.runner.protocol import Outcome
from evalkit.runner.workspace.listing import Entry, entry_of
from evalkit.runner.workspace.untracked import is_like_a_cache, untracked

_MORE_RUNS = 2
_NAMES_SHOWN = 5
_MAX_SOURCE_BYTES = 2**20


def settle(outcome: Outcome, root: Path, cleared: set[str], run_again: Callable[[], Outcome]) -> Outcome:
    """Return the outcome, as an error if the case changed any file. No other case may be running.

    `cleared` gains the files that others have changed. `run_again` must start with a new import.
    """
    changed = set(outcome.changed_files) - cleared
    guilty = _written_once(changed, root, is_live=outcome.recording is not None)
    if outcome.recording is None:  # a live run would pay again, and its proof is a replay anyway
        repeated = set(changed)
        for _ in range(_MORE_RUNS):
            if repeated:
                seconds, again = _changed_by(run_again)
                by_others = _changing_within(seconds, changed, root)
                repeated = repeated.intersection(again) - by_others
                guilty -= by_others
        guilty |= repeated
        cleared |= changed - guilty
    if not guilty:
        return outcome
    error = (
        f"these files changed while the case ran: {', '.join(sorted(guilty)[:_NAMES_SHOWN])}. "
        "If the program writes them by their full paths, restore them, "
        "and have it find them from its own file, the working folder or a variable"
    )
    return outcome._replace(run=outcome.run._replace(output=None, has_output=False, error=error))


def _changed_by(run: Callable[[], Outcome]) -> tuple[float, tuple[str, ...]]:
    started = time.monotonic()
    with redirect_stderr(io.StringIO()):  # it has been printed once, perhaps into one of those very files
        changed = run().changed_files
    return time.monotonic() - started, changed


def _changing_within(seconds: float, names: set[str], root: Path) -> set[str]:
    """Return the files that change while no case runs, as a server's log does."""
    before = {name: _entry(root / name) for name in names}
    time.sleep(seconds)
    return {name for name in names if _entry(root / name) != before[name]}


def _entry(path: Path) -> Entry | None:
    with suppress(OSError):
        return entry_of(str(path))
    return None


def _written_once(names: set[str], root: Path, *, is_live: bool) -> set[str]:
    """Return the files that a second run would find filled, and so leave alone, if the case wrote them.

    Those are caches and databases, and what a program that spells out the project's full path names.
    At replay so is any untracked file that it names. In a live run, an engine may be what writes that.
    """
    names = {name for name in names if not name.endswith(CODE_SUFFIXES)}
    text = "\n".join(_sources(root, but=names)) if names else ""
    knows_root = root.as_posix() in text.replace("\\\\", "/").replace("\\", "/")
    named = {name for name in names if name.partition("/")[0] in text}
    if not knows_root:
        named = {name for name in named if not is_live and untracked([name], root)}
    return named.union(filter(is_like_a_cache, names))


def _sources(root: Path, but: set[str]) -> Iterator[str]:
    """Yield the text of the project's code and settings."""
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if _may_hold_sources(Path(folder, name))]
        for path in (Path(folder, name) for name in files):
            is_source = path.suffix in (*CODE_SUFFIXES, *STRUCTURED_SUFFIXES) or is_config(path)
            with suppress(OSError):
                is_wanted = is_source and path.relative_to(root).as_posix() not in but
                if is_wanted and path.stat().st_size <= _MAX_SOURCE_BYTES:
                    yield path.read_text("utf-8", "replace")


def _may_hold_sources(folder: Path) -> bool:
    is_environment = os.path.exists(folder / "pyvenv.cfg")
    return not (
        is_environment or folder.name.startswith(".") or folder.name in ("node_modules", "__pycache__")
    )
