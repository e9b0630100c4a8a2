"""The paths in a project that cases see as they really are, and may write to."""

import os
import sys
from pathlib import Path

import evalkit
from evalkit.errors import EvalkitError
from evalkit.files import display_path
from evalkit.model import Suite
from evalkit.runner.sandbox import is_in_project, model_caches


def prepare_shares(suite: Suite) -> None:
    """Make the shared folders that the project lacks, since only what exists can be shared."""
    for share in filter(is_in_project, suite.share):
        path = suite.root / share
        if path.exists():
            continue
        if not share.endswith("/"):
            raise EvalkitError(
                f"suite {suite.name}: `share` names {display_path(path)}, which does not exist.\n"
                f'Create it, or write "{share}/" to have a folder made.'
            )
        path.mkdir(parents=True, exist_ok=True)


def real_folders(suite: Suite) -> list[Path]:
    """Return the folders that a case must leave as they are."""
    root = suite.root.resolve()
    if suite.working_tree and not root.is_relative_to(suite.working_tree):
        return [suite.working_tree, root]
    return [root]


def shared_paths(suite: Suite, scratch: Path) -> list[Path]:
    """Return what `share` and `allow` name, evalkit's own folders, model caches, and Python's environments.

    An environment's bytecode would otherwise be compiled again for each case.
    """
    folders = real_folders(suite)
    paths = [scratch, *suite.cassette_folders]
    paths += [Path(evalkit.__file__).parent, Path(sys.prefix), Path(sys.base_prefix)]
    paths += [suite.root / address for address in suite.allow if "/" in address]  # Unix sockets
    paths += model_caches()
    for folder in folders:
        paths += [marker.parent for marker in _environment_markers(folder)]
    # A project may itself be inside one of those, or be an environment.
    paths = [path for path in map(_resolved, paths) if not folders[-1].is_relative_to(path)]
    for share in suite.share:
        start = suite.root if is_in_project(share) else Path(os.path.expanduser("~"))
        paths.append(_resolved(start / os.path.expanduser(share)))
    inside = {path for path in paths if any(map(path.is_relative_to, folders)) and os.path.exists(path)}
    return sorted(path for path in inside if inside.isdisjoint(path.parents))


def _environment_markers(folder: Path) -> list[Path]:
    with os.scandir(folder) as entries:
        markers = [Path(entry, "pyvenv.cfg") for entry in entries if entry.is_dir()]
    return list(filter(os.path.exists, markers))


def _resolved(path: Path) -> Path:
    return Path(os.path.realpath(path))
