"""Where the recordings of a suite with `repeat` are.

The first is in the suite's own folder, and the others in its subfolders `@2`, `@3`… Each is given as a suite
with one cassette for each case, so nothing that records or replays needs to know of the others.
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from evalkit.model import Case, Suite


def recordings_of(suite: Suite) -> list[Suite]:
    """Return a suite for each recording. Without `repeat`, that is the suite itself."""
    if suite.repeat == 1:
        return [suite]
    return [_recording(suite, number) for number in range(1, suite.repeat + 1)]


def first_recording(recording: Suite) -> Suite | None:
    """Return the first recording of a suite, given a later one."""
    if recording.recording in (None, 1):
        return None
    own, *default = recording.cassette_folders
    return recording._replace(recording=1, cassettes=own, default_cassettes=default[0] if default else None)


def each_recording(suites: Iterable[Suite]) -> list[Suite]:
    """Return the recordings of all these suites."""
    return [recording for suite in suites for recording in recordings_of(suite)]


def by_recording(selected: Iterable[tuple[Suite, Sequence[Case]]]) -> list[tuple[Suite, Sequence[Case]]]:
    """Return each recording of the selected suites, with its suite's chosen cases."""
    return [(recording, cases) for suite, cases in selected for recording in recordings_of(suite)]


def surplus_recordings(suite: Suite, folders: Iterable[Path] | None = None) -> list[Suite]:
    """Return those that a higher `repeat` left among `folders`, by default on disk. They have no cases."""
    if folders is None:
        folders = suite.cassettes.glob("@*")
    numbers = {int(folder.name[1:]) for folder in folders if re.fullmatch("@[1-9][0-9]*", folder.name)}
    surplus = sorted(number for number in numbers if number > suite.repeat)
    return [_recording(suite, number)._replace(cases=()) for number in surplus]


def recording_folder(folder: Path, number: int | None) -> Path:
    """Return the folder of one recording, given that of its suite."""
    return folder if number in (None, 1) else folder / f"@{number}"


def _recording(suite: Suite, number: int) -> Suite:
    default = suite.default_cassettes
    return suite._replace(
        repeat=1,
        recording=number,
        cassettes=recording_folder(suite.cassettes, number),
        default_cassettes=default and recording_folder(default, number),
    )
