"""Where version managers and compilers keep their tools, which a fresh HOME would hide from them."""

import os
from pathlib import Path

# The variable that moves each folder, and where the folder is by default.
_IN_HOME = {
    "RUSTUP_HOME": ".rustup",
    "CARGO_HOME": ".cargo",
    "PYENV_ROOT": ".pyenv",
    "RBENV_ROOT": ".rbenv",
    "NVM_DIR": ".nvm",
    "VOLTA_HOME": ".volta",
    "ASDF_DATA_DIR": ".asdf",
    "GOPATH": "go",
}
_IN_DATA = {"MISE_DATA_DIR": "mise", "UV_PYTHON_INSTALL_DIR": "uv/python", "UV_TOOL_DIR": "uv/tools"}
_IN_CONFIG = {"MISE_CONFIG_DIR": "mise", "GOENV": "go/env"}
_IN_STATE = {"MISE_STATE_DIR": "mise"}
_IN_CACHE = {"GOCACHE": "go-build", "COREPACK_HOME": "node/corepack"}

FILES_IN_HOME = ("~/.tool-versions",)  # no variable moves these


def locations(real_home: Path) -> dict[str, str]:
    """Return the variables that point at those of the folders which this machine has."""
    library = real_home / "Library"  # on macOS
    places = [
        (real_home, _IN_HOME),
        (os.environ.get("XDG_DATA_HOME") or real_home / ".local/share", _IN_DATA),
        (os.environ.get("XDG_STATE_HOME") or real_home / ".local/state", _IN_STATE),
        (os.environ.get("XDG_CONFIG_HOME") or real_home / ".config", _IN_CONFIG),
        (os.environ.get("XDG_CACHE_HOME") or real_home / ".cache", _IN_CACHE),
        (library / "Application Support", _IN_CONFIG),
        (library / "Caches", _IN_CACHE),
    ]
    found = {}
    for base, folders in places:
        for variable, folder in folders.items():
            path = os.path.join(base, folder)
            if os.path.exists(path):
                found[variable] = path
    return found
