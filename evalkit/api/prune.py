"""Removes the cassettes that no case uses."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from evalkit import project
from evalkit.cassette.inventory import orphans, unrecorded
from evalkit.cassette.store import cassette_path
from evalkit.files import display_path
from evalkit.model import Suite
from evalkit.text import short_repr


class Pruned(NamedTuple):
    removed: tuple[Path, ...]
    kept: Mapping[Path, str]  # those that a case may still want, each with why


def prune(
    suites: Sequence[str] = (), *, root: Path | str | None = None, dry_run: bool = False, force: bool = False
) -> Pruned:
    """Keeps what may belong to a renamed or moved case, unless `force`; and always a case's own cassette."""
    everything = project.load(root)  # another suite may use this one's files
    chosen = project.load(root, suites) if suites else everything
    wanted = {
        cassette_path(suite, case.id).name: cassette_path(suite, case.id)
        for suite in everything
        for case in unrecorded(suite, suite.cases)
    }
    removed, kept = [], {}
    for suite in chosen:
        doubt = _doubt(suite)
        for path in orphans(suite, everything):
            why = (
                f"its case may have moved. If so, move it to {display_path(wanted[path.name])}"
                if path.name in wanted
                else doubt
            )
            if why and not force:
                kept[path] = why
            else:
                removed.append(path)
    for path in () if dry_run else removed:
        path.unlink(missing_ok=True)
    return Pruned(tuple(removed), kept)


def _doubt(suite: Suite) -> str | None:
    if not suite.cases:
        return f"{display_path(suite.goldens)} has no case at all. Are the case files in their place?"
    if lacking := unrecorded(suite, suite.cases):
        return (
            f"it may belong to the case {short_repr(lacking[0].id)}, which has no cassette. "
            f"If so, rename it to {cassette_path(suite, lacking[0].id).name}; if not, record that case"
        )
    return None
