"""Removes the cassettes that no case uses."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from evalkit import project
from evalkit.cassette.inventory import orphans, unrecorded, unused_import_files
from evalkit.cassette.repeats import each_recording, surplus_recordings
from evalkit.cassette.store import cassette_path
from evalkit.files import display_path
from evalkit.model import Suite
from evalkit.project.variants import with_all_variants
from evalkit.text import short_repr


class Pruned(NamedTuple):
    """What `prune` did with the cassettes that no case uses."""

    removed: tuple[Path, ...]
    kept: Mapping[Path, str]  # those that a case may still need, each with the reason


def prune(
    suites: Sequence[str] = (), *, root: Path | str | None = None, dry_run: bool = False, force: bool = False
) -> Pruned:
    """Remove the cassettes that no case uses, or with `dry_run` only list them.

    One that may belong to a renamed or moved case is kept, unless `force`. A case's own is always kept.
    """
    all_suites = with_all_variants(project.load(root))  # another suite may use this one's files
    chosen_suites = all_suites
    if suites:
        chosen_suites = with_all_variants(project.load(root, suites))
    surplus = [recording for suite in chosen_suites for recording in surplus_recordings(suite)]
    all_suites, chosen_suites = each_recording(all_suites), each_recording(chosen_suites)
    missing_cassettes = _missing_cassettes(all_suites)

    removed = [path for recording in surplus for path in orphans(recording, all_suites)]
    kept = {}
    for suite in chosen_suites:
        reason_for_all = _reason_to_keep_all(suite)
        for path in orphans(suite, all_suites):
            reason = reason_for_all
            missing = missing_cassettes.get((suite.recording or 1, path.name))
            if missing:
                new_path = display_path(missing)
                reason = f"its case may have moved. If so, move it to {new_path}"
            if reason and not force:
                kept[path] = reason
            else:
                removed.append(path)
    for folder in sorted({suite.cassettes for suite in (*chosen_suites, *surplus)}):
        removed += unused_import_files(folder, without=removed)
    if not dry_run:
        for path in removed:
            path.unlink(missing_ok=True)
    return Pruned(tuple(removed), kept)


def _missing_cassettes(suites: Sequence[Suite]) -> dict[tuple[int, str], Path]:
    """Return the paths at which a case has no cassette, by recording and file name."""
    paths = {}
    for suite in suites:
        for case in unrecorded(suite, suite.cases):
            path = cassette_path(suite, case.id)
            paths[suite.recording or 1, path.name] = path
    return paths


def _reason_to_keep_all(suite: Suite) -> str | None:
    """Return why any unused cassette of this suite may still be needed, if there is a reason."""
    if not suite.cases:
        return f"{display_path(suite.goldens)} has no case at all. Check that the case files are there."
    without_cassette = unrecorded(suite, suite.cases)
    if not without_cassette:
        return None
    case_id = without_cassette[0].id
    return (
        f"it may belong to the case {short_repr(case_id)}, which has no cassette. "
        f"If so, rename it to {cassette_path(suite, case_id).name}; if not, record that case"
    )
