"""Tells the project's own modules from installed libraries."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from types import FrameType
from typing import Literal

# Python's own modules, HTTP clients and what those are built on.
# They are deterministic, and loading them has no effect on a case.
CLIENT_LIBRARIES = sys.stdlib_module_names | {
    *("evalkit", "requests", "urllib3", "httpx", "httpx2", "httpcore", "httpcore2", "aiohttp", "botocore"),
    *("openai", "anthropic", "anyio", "h11", "idna", "certifi", "truststore", "charset_normalizer"),
    *("sniffio", "pydantic", "pydantic_core", "jiter", "opentelemetry", "tqdm"),
}

# Loading one of these would load its library, which would then be patched by half an adapter.
_OTHER_ADAPTERS = tuple(f"evalkit.capture.clients.{name}" for name in ("grpc", "postgres", "redis"))

_OURS = str(Path(__file__).parents[1]) + os.sep
_OURS_AND_PYTHONS = (_OURS, os.path.dirname(os.__file__) + os.sep, "<frozen")


def client_libraries_among(names: Iterable[str]) -> tuple[str, ...]:
    """Return the loaded modules that belong to `CLIENT_LIBRARIES`, and not to the user under such a name."""
    found = []
    for name in names:
        file = getattr(sys.modules[name], "__file__", None) or ""
        is_client = name.partition(".")[0] in CLIENT_LIBRARIES and is_installed(file)
        if is_client and not name.startswith(_OTHER_ADAPTERS):
            found.append(name)
    return tuple(found)


def preload(names: Iterable[str]) -> None:
    """Import what libraries import on first use, which would otherwise be imported again in every fork."""
    for name in names:
        with suppress(Exception):
            import_module(name)


def importer(frame: FrameType | None) -> Literal["project", "library"] | None:
    """Say whose module was being imported when `frame` was reached, if any was."""
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    if frame is None or frame.f_globals.get("__name__") == "__main__":
        return None
    return "library" if is_installed(frame.f_code.co_filename) else "project"


def is_third_party(file: str) -> bool:
    """Say whether a file belongs to a library. evalkit is none, wherever it is installed."""
    return "-packages" in file and not file.startswith(_OURS)


def is_installed(file: str) -> bool:
    """Say whether a file belongs to a library, to Python or to evalkit, and not to the project."""
    return "-packages" in file or file.startswith(_OURS_AND_PYTHONS)
