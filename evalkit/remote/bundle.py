"""Packs a project on this machine, and unpacks it on a worker so that it runs the same there."""

import json
import os
import re
import shutil
from collections.abc import Collection, Iterator, Mapping
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from pkgutil import iter_modules
from typing import NamedTuple

from evalkit.errors import EvalkitError
from evalkit.model import Suite
from evalkit.remote import installed_code, project_files
from evalkit.remote.secret_scan import SecretScan

MAX_BUNDLE_MB = 200
_MAX_DIFFERENCES_LISTED = 10
_MODE_BITS_KEPT = 0o755

# Files that usually hold keys. One that git does not track is not sent.
_KEY_FILE = re.compile(
    r"(^|/)(id_[a-z0-9]+|secrets?\.\w+|[^/]*(credential|token)s?\.json)$|\.(env|pem|key|p12|pfx)$"
)


class Bundle(NamedTuple):
    """A suite and its project's files, with what a worker must have in order to run them the same."""

    suite: Suite  # with the paths of the machine that packed it
    files: Mapping[str, tuple[int, bytes]]  # name → mode and content
    external: tuple[str, ...]  # programs and paths that are not sent, and so must be the same on the worker
    versions: Mapping[str, str]  # see `installed_code.versions`
    unsent_modules: tuple[str, ...]  # of the project, such as those that git ignores


def pack(suite: Suite, scan: SecretScan) -> Bundle:
    """Return the suite's project as a bundle. Raise if it holds a secret, or could not run on a worker."""
    if suite.allow:
        raise EvalkitError(
            f"suite {suite.name}: `allow` keeps {suite.allow[0]} live, and a cluster would reach another "
            "service by that name, or need this machine's keys. Use --shard instead."
        )
    root = suite.root
    files = _read_files(suite, scan)

    declared = [os.path.normpath(root / folder) for folder in (*suite.python_path, ".")]
    inherited = _inherited_import_path(suite)
    import_path = declared + inherited
    _require_importable(suite, import_path)
    project_folders = [folder for folder in import_path if Path(folder).is_relative_to(root)]
    other_folders = [folder for folder in import_path if folder not in project_folders]
    external = (*other_folders, *_unsent_command_files(suite, files))

    # PYTHONPATH is always set, so that a worker's own brings in nothing.
    environment = {**suite.env, "PYTHONPATH": os.pathsep.join(inherited)}
    settings = json.dumps([environment, suite.command, suite.overrides], ensure_ascii=False)
    scan.require_no_secret(settings, f"the settings of {suite.name}")
    return Bundle(
        suite=suite._replace(cases=(), cascade={}, python_path=tuple(declared), env=environment),
        files=files,
        external=external,
        versions=installed_code.versions(root, external),
        unsent_modules=tuple(_unsent_modules(root, project_folders, files)),
    )


def _read_files(suite: Suite, scan: SecretScan) -> dict[str, tuple[int, bytes]]:
    """Return the mode and the content of each file to send, by its name."""
    root = suite.root
    stats = {name: (root / name).stat() for name in sorted(_names_to_send(suite))}
    sizes = {name: stat.st_size for name, stat in stats.items()}
    if sum(sizes.values()) > MAX_BUNDLE_MB * 2**20:
        largest = max(sizes, key=lambda name: sizes[name])
        raise EvalkitError(
            f"{root}: the project is over {MAX_BUNDLE_MB} MB, too large to send to a cluster. "
            f"Its largest file is {largest}. Have git ignore what the target does not read, or use --shard."
        )
    files = {}
    for name, stat in stats.items():
        files[name] = (stat.st_mode & _MODE_BITS_KEPT, scan.read_checked(root / name))
    return files


def _names_to_send(suite: Suite) -> Iterator[str]:
    """Yield the files that a fresh clone would have if everything were committed.

    Cassettes are left out, since each is sent with its case. So is the baseline.
    """
    tracked, untracked = project_files.list_files(suite.root)
    untracked = {name for name in untracked if not _KEY_FILE.search(name.lower())}
    for name in tracked | untracked:
        path = suite.root / name
        if _is_cassette(path, suite) or path == suite.baseline:
            continue
        if path.is_file() and path.resolve().is_relative_to(suite.root):
            yield name


def _is_cassette(path: Path, suite: Suite) -> bool:
    """Say whether the file is a cassette of this suite, or of any suite that uses the default folder."""
    if path.suffix != ".yaml":
        return False
    folder = _suites_folder(path.parent)
    return folder == _suites_folder(suite.cassettes) or folder.parent == suite.root / "cassettes"


def _suites_folder(folder: Path) -> Path:
    """Return a suite's own folder of cassettes, given that of a variant or a recording."""
    while folder.name.startswith("@"):
        folder = folder.parent
    return folder


def _inherited_import_path(suite: Suite) -> list[str]:
    """Return the folders that PYTHONPATH and the project's editable installs add to the import path."""
    variable = suite.env.get("PYTHONPATH", os.environ.get("PYTHONPATH", ""))
    folders = [os.path.normpath(suite.root / entry) for entry in variable.split(os.pathsep) if entry]
    for folder in installed_code.editable_folders(suite.root):
        folders.append(str(folder.resolve()))
    return folders


def _require_importable(suite: Suite, import_path: list[str]) -> None:
    """Raise if the target or the view has no module here. A worker may have one, and would run that."""
    for name in (suite.target, suite.view):
        if not name:
            continue
        module = re.split("[.:]", name)[0]
        if not PathFinder.find_spec(module, import_path) and not find_spec(module):
            raise EvalkitError(f"cannot import the target {name}: there is no module {module!r}")


def _unsent_command_files(suite: Suite, sent: Collection[str]) -> Iterator[str]:
    """Yield the programs and files that `command` names, and that are not in the bundle."""
    for index, word in enumerate(suite.command):
        path = Path(os.path.normpath(suite.root / word))
        if not os.path.isfile(path):
            if index == 0 and shutil.which(word):
                yield word
        elif not path.is_relative_to(suite.root):
            yield str(path)
        elif os.path.isabs(word) and path.relative_to(suite.root).as_posix() not in sent:
            yield word


def _unsent_modules(root: Path, folders: list[str], sent: Collection[str]) -> Iterator[str]:
    for folder in folders:
        for module in iter_modules([folder]):
            file_name = f"{module.name}/__init__.py" if module.ispkg else f"{module.name}.py"
            if Path(folder, file_name).relative_to(root).as_posix() not in sent:
                yield module.name


def unpack(bundle: Bundle, root: Path, cassettes: Path) -> Suite:
    """Write the project to `root` on a worker, and return its suite with the worker's paths."""
    _require_same_code(bundle, root)
    root.mkdir(parents=True)
    for name, (mode, data) in bundle.files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        path.chmod(mode)

    suite = bundle.suite
    original_root = re.compile(re.escape(str(suite.root)) + r"(?![\w.-])")

    def with_new_root(text: str) -> str:
        if text in bundle.external:
            return text
        return original_root.sub(lambda _: str(root), text)  # a function, so that `\` is not an escape

    return suite._replace(
        root=root,
        cassettes=cassettes,
        command=tuple(map(with_new_root, suite.command)),
        python_path=tuple(map(with_new_root, suite.python_path)),
        env={name: with_new_root(value) for name, value in suite.env.items()},
    )


def _require_same_code(bundle: Bundle, root: Path) -> None:
    """Raise if any code outside the bundle that the target could reach is different on this worker."""
    on_worker = installed_code.versions(root, bundle.external)
    differences = []
    for name, version in bundle.versions.items():
        # A package that the worker lacks is no danger: it fails to import, and the case says so.
        if name in on_worker and on_worker[name] != version:
            # The user reads this on the machine that packed the bundle, so that one is "here".
            differences.append(f"{name} is {on_worker[name]} there, and {version} here")
    for name in bundle.unsent_modules:
        if find_spec(name):
            differences.append(f"it has its own {name}")
    if differences:
        listed = "; ".join(differences[:_MAX_DIFFERENCES_LISTED])
        raise EvalkitError(
            f"a worker of the cluster would not run this checkout's code: {listed}.\n"
            "Install the same versions on every worker, and restart them."
        )
