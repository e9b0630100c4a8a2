"""A worker's own HOME, temporary folder and environment.

Modules work out paths such as `~/.cache/app` as they are imported. So a worker keeps one HOME for all its
cases, and after each case puts back what the import had left there.
"""

import os
import shutil
import site
import sys
import tempfile
from collections.abc import Iterator
from itertools import filterfalse
from pathlib import Path

from evalkit.model import Suite
from evalkit.runner import toolchains
from evalkit.runner.scratch import remove_tree

_HOME_VARIABLES = ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA")
_TEMP_VARIABLES = ("TMPDIR", "TEMP", "TMP")
_XDG_VARIABLES = ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")

# Without its root certificate, a driver of PostgreSQL would take any server for the right one.
_POSTGRES_IN_HOME = (".postgresql", ".pgpass")

# Downloaded models are too large to record, so every case shares the machine's own.
_MODELS_IN_CACHE = {"HF_HOME": "huggingface", "TORCH_HOME": "torch"}
# This is tiktoken's second choice of variable. LlamaIndex passes over its own copy where the first is set.
_MODELS_IN_TEMP = {"DATA_GYM_CACHE_DIR": "data-gym-cache", "FASTEMBED_CACHE_PATH": "fastembed_cache"}
_MODELS_IN_HOME = (
    "~/nltk_data",
    "~/.cache/chroma",
    "~/.cache/whisper",
    "~/.cache/matplotlib",
    "~/.ir_datasets",
)


def create(suite: Suite, box: Path, live: bool) -> dict[str, str]:
    """Make the sandbox's folders under `box`, and return the environment that points at them."""
    home = box / "home"
    temp = box / "tmp"
    state_folders = {name: box / "state" / name for name in suite.state_env}
    for folder in (home, temp, *state_folders.values()):
        folder.mkdir(parents=True)
    real_home = _real_home()
    if real_home:
        always = (*_MODELS_IN_HOME, *_POSTGRES_IN_HOME, *toolchains.FILES_IN_HOME)
        for name in (*always, *filterfalse(is_in_project, suite.share)):
            _share(real_home / os.path.expanduser(name), real_home, home)

    environment = _real_locations(real_home)
    for name, value in os.environ.items():
        if _is_inherited(name, live):
            environment[name] = value
    environment |= dict.fromkeys(_HOME_VARIABLES, str(home))
    environment |= dict.fromkeys(_TEMP_VARIABLES, str(temp))
    environment |= _same_on_every_machine()
    if not live:
        environment["no_proxy"] = "*"
    for name, folder in state_folders.items():
        environment[name] = str(folder)
    return environment | dict(suite.env)


def is_in_project(share: str) -> bool:
    """Say whether an entry of `share` starts at the project's folder. Other relative ones start at HOME."""
    return share == "." or share.startswith("./")


def model_caches() -> list[Path]:
    """Return the folders in which libraries keep their models, as a worker sees them."""
    names = [os.environ.get(name) for name in (*_MODELS_IN_CACHE, *_MODELS_IN_TEMP)]
    return [Path(os.path.expanduser(name)) for name in (*names, *_MODELS_IN_HOME) if name]


class Snapshot:
    """A copy of the sandbox as it is now."""

    def __init__(self, box: Path, name: str = "snapshot") -> None:
        self._box = box
        self._copy = box.with_name(name)
        shutil.copytree(box, self._copy, symlinks=True)
        self._listing = list(_list_folder(str(box)))

    def is_untouched(self) -> bool:
        """Say whether the sandbox is still as it was."""
        return self._box.is_dir() and list(_list_folder(str(self._box))) == self._listing

    def restore(self) -> None:
        """Put the sandbox back as it was, if anything in it has changed."""
        if self.is_untouched():
            return
        remove_tree(self._box)
        shutil.copytree(self._copy, self._box, symlinks=True)
        self._listing = list(_list_folder(str(self._box)))


def _real_home() -> Path | None:
    """Return the user's own HOME, or None if there is none that the user may enter."""
    folder = os.path.expanduser("~")
    if os.path.isabs(folder) and os.access(folder, os.X_OK):
        return Path(folder)
    return None


def _real_locations(real_home: Path | None) -> dict[str, str]:
    """Return variables for what must still be found in the machine's own folders."""
    cache = os.environ.get("XDG_CACHE_HOME") or (real_home and real_home / ".cache")
    locations = toolchains.locations(real_home) if real_home else {}
    if cache:
        for name, folder in _MODELS_IN_CACHE.items():
            locations[name] = str(Path(cache, folder))
    for name, folder in _MODELS_IN_TEMP.items():
        locations[name] = str(Path(tempfile.gettempdir(), folder))
    locations["PYTHONUSERBASE"] = site.getuserbase()
    return locations


def _same_on_every_machine() -> dict[str, str]:
    locale = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
    return {"LANG": locale, "LC_ALL": locale, "PYTHONHASHSEED": "0", "PYTHONUTF8": "1", "TZ": "UTC"}


def _is_inherited(name: str, live: bool) -> bool:
    if name in _XDG_VARIABLES:
        return False
    if name == "LANGUAGE" or name.startswith("LC_"):
        return False
    return live or name.lower() not in _PROXY_VARIABLES


def _share(real_path: Path, real_home: Path, home: Path) -> None:
    """Make a path under the real HOME appear at the same place under the sandbox's."""
    if not (os.path.exists(real_path) and real_path.is_relative_to(real_home)):
        return
    link = home / real_path.relative_to(real_home)
    if link.exists():  # through a folder that is shared already
        return
    link.parent.mkdir(parents=True, exist_ok=True)
    if os.name != "nt":
        link.symlink_to(real_path)
    elif real_path.is_dir():  # on Windows a link needs a privilege
        shutil.copytree(real_path, link)
    else:
        shutil.copy(real_path, link)


def _list_folder(folder: str) -> Iterator[object]:
    """Yield every path under a folder, and each file's time of change."""
    for entry in os.scandir(folder):
        yield entry.path
        if entry.is_dir(follow_symlinks=False):
            yield from _list_folder(entry.path)
        else:
            yield entry.stat(follow_symlinks=False).st_mtime_ns
