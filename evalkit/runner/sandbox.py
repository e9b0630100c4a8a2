"""A worker's folders and environment.

Modules work out paths such as `~/.cache/app` as they are imported, so a worker keeps one HOME for all its
cases, and puts it back to what the import left after each.
"""

import os
import shutil
import site
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from evalkit.model import Suite

_STATE = ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")
# Downloads that would be too large to record. Under the real cache folder unless the variable is set.
_MODEL_CACHES = {"HF_HOME": "huggingface", "TORCH_HOME": "torch"}
_MODEL_FOLDERS = (
    "~/nltk_data",
    "~/.cache/chroma",
    "~/.cache/whisper",
    "~/.cache/matplotlib",
    "~/.ir_datasets",
)
_IN_TEMP = {"TIKTOKEN_CACHE_DIR": "data-gym-cache", "FASTEMBED_CACHE_PATH": "fastembed_cache"}


def create(suite: Suite, box: Path, live: bool) -> dict[str, str]:
    """Makes the folders, and returns the environment that points at them."""
    home, temp = box / "home", box / "tmp"
    fresh = {name: box / "state" / name for name in suite.state_env}
    for folder in (home, temp, *fresh.values()):
        folder.mkdir(parents=True)
    for name in (*_MODEL_FOLDERS, *suite.share):
        _share(Path.home() / os.path.expanduser(name), home)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    environment = {
        **{name: cache / folder for name, folder in _MODEL_CACHES.items()},
        **{name: Path(tempfile.gettempdir(), folder) for name, folder in _IN_TEMP.items()},
        "PYTHONUSERBASE": site.getuserbase(),
        **{name: value for name, value in os.environ.items() if _is_inherited(name, live)},
        **dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"), home),
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), temp),
        **dict.fromkeys(("LANG", "LC_ALL"), "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"),
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "TZ": "UTC",
        **({} if live else {"no_proxy": "*"}),
        **fresh,
        **suite.env,
    }
    return {name: str(value) for name, value in environment.items()}


def _is_inherited(name: str, live: bool) -> bool:
    is_proxy = name.lower() in ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
    return not (name in _STATE or name == "LANGUAGE" or name.startswith("LC_") or (is_proxy and not live))


def _share(real: Path, home: Path) -> None:
    if not (real.exists() and real.is_relative_to(Path.home())):
        return
    link = home / real.relative_to(Path.home())
    if link.exists():  # through a folder that is shared already
        return
    link.parent.mkdir(parents=True, exist_ok=True)
    if os.name == "nt":  # where a link needs a privilege
        (shutil.copytree if real.is_dir() else shutil.copy)(real, link)
    else:
        link.symlink_to(real)


class Snapshot:
    def __init__(self, box: Path) -> None:
        self.box, self.copy = box, box.with_name("snapshot")
        shutil.copytree(box, self.copy, symlinks=True)
        self.state = list(_state(str(box)))

    def restore(self) -> None:
        if not self.box.is_dir() or list(_state(str(self.box))) != self.state:
            shutil.rmtree(self.box, ignore_errors=True)
            shutil.copytree(self.copy, self.box, symlinks=True)
            self.state = list(_state(str(self.box)))


def _state(folder: str) -> Iterator[object]:
    for entry in os.scandir(folder):
        yield entry.path
        if entry.is_dir(follow_symlinks=False):
            yield from _state(entry.path)
        else:
            yield entry.stat(follow_symlinks=False).st_mtime_ns
