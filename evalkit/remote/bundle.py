"""A project, packed to run on another machine as it does on this one. No secret goes into it."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from pkgutil import iter_modules
from typing import NamedTuple

from evalkit.cassette.calls import Cassette
from evalkit.cassette.secrets.env_file import read_env_file
from evalkit.cassette.secrets.leaks import LeakScanner
from evalkit.cassette.secrets.names import is_distinctive, name_in
from evalkit.cassette.secrets.redact import Redactor
from evalkit.errors import EvalkitError
from evalkit.files import display_path
from evalkit.model import Suite
from evalkit.remote import installed_code, project_files

MAX_MB = 200
_KEY_FILE = re.compile(
    r"(^|/)(id_[a-z0-9]+|secrets?\.\w+|[^/]*(credential|token)s?\.json)$|\.(env|pem|key|p12|pfx)$"
)


class SecretScan:
    """Lets through only text that holds none of this machine's secrets, and nothing shaped like a key."""

    def __init__(self, suite: Suite) -> None:
        self._leaks = LeakScanner(suite)
        redactor = Redactor(suite)
        for path in suite.root.glob(".env*"):
            if path.is_file() and path.suffix not in (".example", ".sample", ".template"):
                for name, value in read_env_file(path).items():
                    redactor.variable(name, value)
        for secret in filter(is_distinctive, redactor.known):
            self._leaks.variables[secret] = name_in(redactor.known[secret])

    def clear(self, text: str, place: str) -> None:
        for _, name in self._leaks.find(Cassette(), text):
            raise EvalkitError(
                f"{place}: it holds a secret ({name}), so it cannot go to the cluster.\n"
                "Take the secret out, or have git ignore the file. If it is none, name it in `not_secrets`."
            )

    def read(self, path: Path) -> bytes:
        data = path.read_bytes()
        self.clear(data.decode("utf-8", "replace"), display_path(path))
        return data


class Bundle(NamedTuple):
    suite: Suite  # as it is at home
    files: Mapping[str, tuple[int, bytes]]  # name → mode and content
    outside: tuple[str, ...]  # programs and paths that do not travel, and so must be the same there
    versions: Mapping[str, str]
    left_behind: tuple[str, ...]  # modules of the project that do not travel, such as those that git ignores

    def unpack(self, root: Path, cassettes: Path) -> Suite:
        """Writes the project to `root`. Raises where any other code that it could reach is not as at home."""
        here = installed_code.survey(root, self.outside)
        # A package that is absent here fails to import, and the case says so.
        differences = [
            f"{what} is {here[what]} there, and {version} here"
            for what, version in self.versions.items()
            if here.get(what, version) != version
        ]
        differences += [f"it has its own {name}" for name in self.left_behind if find_spec(name)]
        if differences:
            raise EvalkitError(
                "a worker of the cluster would not run this checkout's code: "
                f"{'; '.join(differences[:10])}.\n"
                "Install the same versions on every worker, and restart them."
            )
        root.mkdir(parents=True)
        for name, (mode, data) in self.files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(data)
            (root / name).chmod(mode)
        suite, home = self.suite, re.compile(re.escape(str(self.suite.root)) + r"(?![\w.-])")

        def moved(text: str) -> str:
            return text if text in self.outside else home.sub(lambda _: str(root), text)

        return suite._replace(
            root=root,
            cassettes=cassettes,
            command=tuple(map(moved, suite.command)),
            python_path=tuple(map(moved, suite.python_path)),
            env={name: moved(value) for name, value in suite.env.items()},
        )


def pack(suite: Suite, customs: SecretScan) -> Bundle:
    if suite.allow:
        raise EvalkitError(
            f"suite {suite.name}: `allow` keeps {suite.allow[0]} live, and a cluster would reach another "
            "service by that name, or need this machine's keys. Use --shard instead."
        )
    root = suite.root
    names = sorted(_travelling(suite))
    if sum((root / name).stat().st_size for name in names) > MAX_MB * 2**20:
        largest = max(names, key=lambda name: (root / name).stat().st_size)
        raise EvalkitError(
            f"{root}: the project is over {MAX_MB} MB, too large to send to a cluster. "
            f"Its largest file is {largest}. Have git ignore what the target does not read, or use --shard."
        )
    files = {name: ((root / name).stat().st_mode & 0o755, customs.read(root / name)) for name in names}

    # PYTHONPATH is always set, so that a worker's own brings in nothing.
    variable = suite.env.get("PYTHONPATH", os.environ.get("PYTHONPATH", ""))
    inherited = [os.path.normpath(root / entry) for entry in variable.split(os.pathsep) if entry]
    declared = [os.path.normpath(root / entry) for entry in (*suite.python_path, ".")]
    editable = [str(folder.resolve()) for folder in installed_code.editable_folders(root)]
    search = [*declared, *inherited, *editable]
    own = [folder for folder in search if Path(folder).is_relative_to(root)]
    outside = (*(folder for folder in search if folder not in own), *_programs(suite, files))
    for name in filter(None, (suite.target, suite.view)):
        module = re.split("[.:]", name)[0]
        if not (PathFinder.find_spec(module, search) or find_spec(module)):  # but a worker may have one
            raise EvalkitError(f"cannot import the target {name}: there is no module {module!r}")

    environment = {**suite.env, "PYTHONPATH": os.pathsep.join([*inherited, *editable])}
    customs.clear(
        json.dumps([environment, suite.command], ensure_ascii=False), f"the settings of {suite.name}"
    )
    sent = suite._replace(cases=(), cascade={}, python_path=tuple(declared), env=environment)
    return Bundle(
        sent, files, outside, installed_code.survey(root, outside), tuple(_left_behind(root, own, files))
    )


def _travelling(suite: Suite) -> Iterator[str]:
    """What a fresh clone would have if all were committed now. Cassettes go with their cases."""
    tracked, untracked = project_files.list_files(suite.root)
    for name in tracked | {name for name in untracked if not _KEY_FILE.search(name.lower())}:
        path = suite.root / name
        is_cassette = path.suffix == ".yaml" and (
            path.parent == suite.cassettes or path.parent.parent == suite.root / "cassettes"
        )
        is_ours = is_cassette or path == suite.baseline
        if not is_ours and path.is_file() and path.resolve().is_relative_to(suite.root):
            yield name


def _programs(suite: Suite, files: Mapping[str, object]) -> Iterator[str]:
    """The files that `command` names, and that do not travel."""
    for index, word in enumerate(suite.command):
        path = Path(os.path.normpath(suite.root / word))
        if not os.path.isfile(path):
            if index == 0 and shutil.which(word):
                yield word
        elif not path.is_relative_to(suite.root):
            yield str(path)
        elif os.path.isabs(word) and path.relative_to(suite.root).as_posix() not in files:
            yield word


def _left_behind(root: Path, folders: list[str], files: Mapping[str, object]) -> Iterator[str]:
    for folder in folders:
        for _, name, is_package in iter_modules([folder]):
            file = Path(folder, f"{name}/__init__.py" if is_package else f"{name}.py")
            if file.relative_to(root).as_posix() not in files:
                yield name
