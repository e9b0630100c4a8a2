"""What changed in cassettes and baselines since a git revision."""

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from evalkit import files, project
from evalkit.cassette import reader, store
from evalkit.compare import baseline
from evalkit.errors import EvalkitError
from evalkit.git import Revision
from evalkit.inspection.file_diff import FileChange, diff_baselines, diff_cassettes
from evalkit.model import Suite
from evalkit.project import settings
from evalkit.project.arguments import as_name_list
from evalkit.text import did_you_mean


def diff(
    revision: str = "HEAD",
    suites: Sequence[str] = (),
    cases: Sequence[str] = (),
    *,
    root: Path | str | None = None,
) -> list[FileChange]:
    """The files that differ between `revision` and the working tree, those that git has not seen included."""
    loaded, cases = project.load(root, suites), as_name_list(cases, "cases")
    try:
        past = Revision(loaded[0].root, revision)
    except EvalkitError:
        if revision not in (suite.name for suite in project.load(root)):
            raise
        raise EvalkitError(
            f"the revision comes before the suite.\nRun: evalkit diff HEAD {revision}"
        ) from None
    changed = [(suite, path) for suite in loaded for path in _changed(suite, past, cases)]
    found = []
    with tempfile.TemporaryDirectory(prefix="evalkit-") as scratch:
        past.extract([path for _, path in changed if path in past.files], Path(scratch))
        for suite, path in changed:
            old = Path(scratch, path.relative_to(past.top)) if path in past.files else None
            try:
                found.append(_diff(path, old, path if path.exists() else None, suite, cases))
            except EvalkitError as error:
                named = str(error).replace(
                    files.display_path(old or path), f"{revision}:{files.display_path(path)}"
                )
                raise EvalkitError(named) if old else error from None
    changes = [change for change in found if change]
    known = {case.id for suite in loaded for case in suite.cases}
    for name in cases:  # a case that is gone is still in the changes
        its_files = {store.cassette_path(suite, name).resolve() for suite in loaded}
        is_gone = any(file.path in its_files or name in (c.name for c in file.changes) for file in changes)
        if name not in known and not is_gone:
            raise EvalkitError(f"there is no case {name!r}. {did_you_mean(name, sorted(known))}".strip())
    return changes


def diff_files(path: Path, old: Path | None, new: Path | None) -> FileChange | None:
    """Two versions of the cassette or baseline at `path`, as git hands them to a diff driver."""
    path = path.resolve()
    suite = Suite("", path.parent, path.parent, path, path.parent)
    with suppress(EvalkitError):  # an old commit's files may belong to no suite of today's
        declared = settings.read(settings.find(next(folder for folder in path.parents if folder.is_dir())))
        for each, _ in declared.values():
            if path == each.baseline.resolve() or path.parent == each.cassettes.resolve():
                suite = each
    return _diff(path, old, new, suite, ())


def _changed(suite: Suite, past: Revision, cases: Sequence[str]) -> list[Path]:
    folder, accepted = suite.cassettes.resolve(), suite.baseline.resolve()
    for place in folder, accepted:
        if not place.is_relative_to(past.top):
            raise EvalkitError(f"{files.display_path(place)} is outside the git repository, {past.top}")
    if cases:
        paths = {folder / store.cassette_path(suite, case).name for case in cases}
    else:
        stored = (path for path in past.files if path.suffix == ".yaml" and path.parent == folder)
        paths = {*folder.glob("*.yaml"), *stored} - {*suite.goldens.resolve().glob("cases.yaml")}
    return [
        path
        for path in (*sorted(paths), accepted)
        if (path.exists() or path in past.files) and not path.is_symlink() and not past.is_unchanged(path)
    ]


def _diff(
    path: Path, old: Path | None, new: Path | None, suite: Suite, cases: Sequence[str]
) -> FileChange | None:
    texts = [files.read_text(side) if side else None for side in (old, new)]
    if texts[0] == texts[1]:  # as with other line ends
        return None
    if path.suffix == ".yaml":
        before, after = (
            reader.parse(text or "", files.display_path(side)) if side else None
            for side, text in zip((old, new), texts, strict=True)
        )
        return diff_cassettes(path, before, after, suite)
    was, now = (baseline.load(suite, side) if side else None for side in (old, new))
    if cases:
        was, now = (side and {name: side[name] for name in cases if name in side} for side in (was, now))
    change = diff_baselines(path, was, now, suite)
    return change if change.changes or change.minor or not cases else None
