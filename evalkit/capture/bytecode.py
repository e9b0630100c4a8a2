"""Keeps Python's bytecode cache out of the project, and from hiding an edit."""

import os
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

from evalkit.capture.libraries import is_installed
from evalkit.capture.patching import Patches


def install(patches: Patches, root: Path) -> None:
    """Write no bytecode under `root`, and read none that is older than its source.

    A replay must not write to the project. And Python compares times in whole seconds, so it would trust
    bytecode from just before an edit.
    """

    @patches.wrap(SourceFileLoader, "get_data")
    def get_data(original: Any, loader: Any, path: str) -> Any:
        is_bytecode = str(path).endswith(".pyc") and not is_installed(path)
        if is_bytecode and os.stat(path).st_mtime_ns < os.stat(loader.path).st_mtime_ns:
            raise FileNotFoundError(path)
        return original(loader, path)

    @patches.wrap(SourceFileLoader, "set_data")
    def set_data(original: Any, loader: Any, path: str, *args: Any, **kwargs: Any) -> None:
        if is_installed(path) or not Path(path).is_relative_to(root):
            original(loader, path, *args, **kwargs)
