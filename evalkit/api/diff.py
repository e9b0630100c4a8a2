"""The `diff` operation: what changed in cassettes and baselines since a git revision."""

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from evalkit import files, project
from evalkit.cassette import reader, store
from evalkit.cassette.calls import Cassette
from evalkit.cassette.repeats import each_recording, recordings_of, surplus_recordings
from evalkit.compare import baseline
from evalkit.errors import EvalkitError
from evalkit.git import Revision
from evalkit.inspection.file_diff import FileChange, diff_baselines, diff_cassettes
from evalkit.model import Result, Suite
from evalkit.project import lone_cassettes, settings
from evalkit.project.arguments import as_name_list
from evalkit.project.variants import with_all_variants
from evalkit.text import did_you_mean


def diff(
    revision: str = "HEAD",
    suites: Sequence[str] = (),
    cases: Sequence[str] = (),
    *,
    tags: Sequence[str] = (),
    variants: Sequence[str] = (),
    root: Path | str | None = None,
) -> list[FileChange]:
    """Return the cassettes and baselines that differ between `revision` and the working tree.

    Files that git does not track yet are included. In place of suites, `suites` may name the cassettes of
    ordinary tests, or folders of them.
    """
    if paths := lone_cassettes.paths_among(suites, root, has_choices=bool(cases or tags or variants)):
        return _diff_lone_cassettes(Revision(Path(root or ".").resolve(), revision), paths)
    loaded = project.load(root, suites, variants)
    case_ids = as_name_list(cases, "cases")
    try:
        past = Revision(loaded[0].root, revision)
    except EvalkitError:
        if revision not in [suite.name for suite in project.load(root)]:
            raise
        raise EvalkitError(
            f"{revision!r} is a suite, but the first argument must be a git revision.\n"
            f"Run: evalkit diff HEAD {revision}"
        ) from None
    ids_by_suite = {suite.name: case_ids for suite in loaded}
    if tags:
        tagged = {suite.name: chosen for suite, chosen in project.select(loaded, (), tags=tags)}
        for name in ids_by_suite:
            ids_by_suite[name] = [*case_ids, *(case.id for case in tagged.get(name, ()))]
        loaded = [suite for suite in loaded if ids_by_suite[suite.name]]
    changes = _diff_since(past, loaded, ids_by_suite)
    _require_known_cases(case_ids, loaded, changes)
    return changes


def diff_files(path: Path, old: Path | None, new: Path | None) -> FileChange | None:
    """Compare two versions of the cassette or baseline at `path`, as git hands them to a diff driver.

    Return None if their text is the same.
    """
    path = path.resolve()
    suite = _suite_that_owns(path) or lone_cassettes.suite_for(path)
    return _diff_file(path, old, new, suite, case_ids=())


def _suite_that_owns(path: Path) -> Suite | None:
    """Return the suite whose cassette or baseline this is. An old commit's files may belong to none."""
    owner = None
    with suppress(EvalkitError):
        nearest_folder = next(folder for folder in path.parents if folder.is_dir())
        declared = settings.read(settings.find(nearest_folder)).values()
        for suite in each_recording(with_all_variants([each.suite for each in declared])):
            if path == suite.baseline.resolve() or path.parent == suite.cassettes.resolve():
                owner = suite
    return owner


def _diff_lone_cassettes(past: Revision, places: Sequence[Path]) -> list[FileChange]:
    """Compare the cassettes at or under these places. One that was another tool's then counts as new."""
    gone = [path for path in past.files if path.suffix in lone_cassettes.SUFFIXES and not path.exists()]
    paths = [path for path in gone if any(map(path.is_relative_to, places))]
    paths += lone_cassettes.find([place for place in places if place not in gone], may_be_empty=bool(paths))
    changed = [path for path in sorted(paths) if not past.is_unchanged(path)]
    with tempfile.TemporaryDirectory(prefix="evalkit-") as scratch:
        copies = _copies(past, changed, Path(scratch))
        old = {path: copy for path, copy in copies.items() if lone_cassettes.is_cassette(copy)}
        changes = [diff_files(path, old.get(path), path if path.exists() else None) for path in changed]
    return list(filter(None, changes))


def _diff_since(
    past: Revision, suites: Sequence[Suite], ids_by_suite: Mapping[str, Sequence[str]]
) -> list[FileChange]:
    changes = []
    with tempfile.TemporaryDirectory(prefix="evalkit-") as scratch:
        for suite in suites:
            case_ids = ids_by_suite[suite.name]
            paths = _changed_paths(suite, past, case_ids)
            copies = _copies(past, paths, Path(scratch))
            pairs = _import_files_in_pairs(paths, copies)
            paired = {path for pair in pairs for path in pair}
            copies |= _copies(past, paired - copies.keys(), Path(scratch))
            for old_path, path in [*pairs, *((path, path) for path in paths if path not in paired)]:
                old = copies.get(old_path)
                try:
                    change = _diff_file(path, old, path if path.exists() else None, suite, case_ids)
                except EvalkitError as error:
                    if old is None:
                        raise
                    # The temporary copy's path means nothing to the user, so name the file as git does.
                    name_in_git = f"{past.name}:{files.display_path(old_path)}"
                    raise EvalkitError(str(error).replace(files.display_path(old), name_in_git)) from None
                if change:
                    changes.append(change)
    return changes


def _copies(past: Revision, paths: Iterable[Path], scratch: Path) -> dict[Path, Path]:
    """Write out the revision's version of each of these files that it has, and return where."""
    known = [path for path in paths if path in past.files]
    past.extract(known, scratch)
    return {path: scratch / path.relative_to(past.top) for path in known}


def _import_files_in_pairs(paths: Sequence[Path], copies: Mapping[Path, Path]) -> list[tuple[Path, Path]]:
    """Return the old and the new file of each import that a changed cassette refers to, then and now."""
    pairs = set()
    for path in paths:
        if path in copies and path.exists():
            old_name, new_name = store.peek(copies[path]).import_file, store.peek(path).import_file
            if old_name and new_name and old_name != new_name:
                pairs.add((path.with_name(old_name), path.with_name(new_name)))
    return sorted(pairs)


def _require_known_cases(case_ids: Sequence[str], suites: Sequence[Suite], changes: list[FileChange]) -> None:
    """Refuse an id that is in no suite, unless it is of a removed case that the changes still show."""
    known: set[str] = set()
    for suite in suites:
        known.update(case.id for case in suite.cases)
    for case_id in case_ids:
        if case_id not in known and not _is_in_changes(case_id, suites, changes):
            raise EvalkitError(
                f"there is no case {case_id!r}. {did_you_mean(case_id, sorted(known))}".strip()
            )


def _is_in_changes(case_id: str, suites: Sequence[Suite], changes: list[FileChange]) -> bool:
    cassettes = {store.cassette_path(suite, case_id).resolve() for suite in suites}
    for file in changes:
        if file.path in cassettes or any(change.name == case_id for change in file.changes):
            return True
    return False


def _changed_paths(suite: Suite, past: Revision, case_ids: Sequence[str]) -> list[Path]:
    """Return those of the suite's cassettes and baseline whose bytes differ from the revision's."""
    folder = suite.cassettes.resolve()
    baseline_path = suite.baseline.resolve()
    for path in folder, baseline_path:
        if not path.is_relative_to(past.top):
            raise EvalkitError(f"{files.display_path(path)} is outside the git repository, {past.top}")

    subfolders = {*folder.glob("@*"), *(path.parent for path in past.files if path.parent.parent == folder)}
    cassettes = []
    for recording in *recordings_of(suite), *surplus_recordings(suite, subfolders):
        cassettes += sorted(_cassette_paths(recording, past, case_ids))
    changed = []
    for path in [*cassettes, baseline_path]:
        is_on_either_side = path.exists() or path in past.files
        if is_on_either_side and not path.is_symlink() and not past.is_unchanged(path):
            changed.append(path)
    return changed


def _cassette_paths(suite: Suite, past: Revision, case_ids: Sequence[str]) -> set[Path]:
    """Return the cassettes in one recording's folder, today or at the revision."""
    folder = suite.cassettes.resolve()
    if case_ids:
        cassettes = {folder / store.cassette_path(suite, case_id).name for case_id in case_ids}
        cassettes.update(filter(None, [store.import_file_of(path) for path in cassettes if path.exists()]))
    else:
        cassettes = set(folder.glob("*.yaml"))
        cassettes.update(path for path in past.files if path.suffix == ".yaml" and path.parent == folder)
        cassettes -= set(suite.goldens.resolve().glob("cases.yaml"))  # the cases may be in the same folder
    return cassettes


def _diff_file(
    path: Path, old: Path | None, new: Path | None, suite: Suite, case_ids: Sequence[str]
) -> FileChange | None:
    old_text = _read_text(old)
    new_text = _read_text(new)
    if old_text == new_text:  # as when only the line ends differ
        return None
    if path.suffix.lower() in lone_cassettes.SUFFIXES:
        return diff_cassettes(path, _parse_cassette(old, old_text), _parse_cassette(new, new_text), suite)

    old_entries = _load_entries(old, suite, case_ids)
    new_entries = _load_entries(new, suite, case_ids)
    change = diff_baselines(path, old_entries, new_entries, suite)
    if case_ids and not change.changes and not change.minor:  # only other cases changed
        return None
    return change


def _read_text(path: Path | None) -> str | None:
    if path is None:
        return None
    return files.read_text(path)


def _parse_cassette(path: Path | None, text: str | None) -> Cassette | None:
    if path is None or text is None:
        return None
    return reader.parse(text, files.display_path(path))


def _load_entries(path: Path | None, suite: Suite, case_ids: Sequence[str]) -> Mapping[str, Result] | None:
    """Load a baseline, and keep only the chosen cases if any are chosen."""
    if path is None:
        return None
    entries = baseline.load(suite, path)
    if not entries or not case_ids:
        return entries
    return {case_id: entries[case_id] for case_id in case_ids if case_id in entries}
