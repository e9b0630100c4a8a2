"""Notices when a package that the command itself has loaded is replaced. It cannot load one a second time."""

import os
import sys
from contextlib import suppress

from evalkit.capture.libraries import is_installed
from evalkit.errors import EvalkitError


class OwnCode:
    """The installed modules of this process, each as it was when first seen."""

    def __init__(self) -> None:
        self._versions: dict[str, object] = {}

    def require_unchanged(self) -> None:
        """Raise if one has changed on disk, and note those that are new."""
        for name, module in list(sys.modules.items()):
            file = _file_of(module)
            if is_installed(file):
                version = _version(file)
                if self._versions.setdefault(file, version) != version:
                    raise EvalkitError(
                        f"the package {name.partition('.')[0]}, which evalkit itself uses, has changed.\n"
                        "Run again: evalkit check --watch"
                    )


def _file_of(module: object) -> str:
    with suppress(AttributeError):
        return str(object.__getattribute__(module, "__dict__").get("__file__"))  # a lazy module must not load
    return ""


def _version(file: str) -> object:
    with suppress(OSError):
        status = os.stat(file)
        return status.st_size, status.st_mtime_ns
    return None
