"""The code that a target can reach outside its project, to tell whether two machines would run the same."""

import json
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from importlib.metadata import Distribution, distributions
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import evalkit
from evalkit.remote.project_files import code_digest, digest

_PASSED_OVER = {"pip", "setuptools", "wheel", "uv", "evalkit-replay"}  # installers, and what is checked apart


def survey(root: Path, outside: Iterable[str]) -> dict[str, str]:
    """What → its version here. `outside` has programs, and absolute paths of files and of folders of code.

    A package that is installed from the project, as editable, is left out.
    """
    found = {"Python": "{}.{}".format(*sys.version_info)}
    found["evalkit"] = f"{evalkit.__version__} ({code_digest(Path(evalkit.__file__).parent)[:12]})"
    for name in outside:
        path = Path(shutil.which(name) or name)
        found[name] = (
            "none" if not path.exists() else (code_digest(path) if path.is_dir() else digest([path]))[:12]
        )
    for package in distributions():
        name, version = _identity(package)
        source = _editable_source(package)
        if name not in _PASSED_OVER and not (source and source.is_relative_to(root)):
            found.setdefault(f"the package {name}", version + _content(package, source))
    return found


def editable_folders(root: Path) -> Iterator[Path]:
    """The folders that the project's own editable installs add to the import path."""
    for package in distributions():
        if (source := _editable_source(package)) and source.is_relative_to(root):
            for file in package.files or ():
                if file.suffix == ".pth":
                    yield from (
                        Path(line) for line in file.read_text().splitlines() if Path(line).is_absolute()
                    )
            for name in (
                package.read_text("top_level.txt") or ""
            ).split():  # setuptools may use a hook instead
                if (spec := find_spec(name)) and spec.origin:
                    yield Path(spec.origin).parents[bool(spec.submodule_search_locations)]


def _identity(package: Distribution) -> tuple[str, str]:
    metadata = package.metadata
    return re.sub(r"[-_.]+", "-", metadata["Name"] or "").lower(), metadata["Version"] or ""


def _editable_source(package: Distribution) -> Path | None:
    origin = json.loads(package.read_text("direct_url.json") or "{}")
    if not origin.get("dir_info", {}).get("editable"):
        return None
    return Path(url2pathname(urlsplit(origin["url"]).path)).resolve()


def _content(package: Distribution, source: Path | None) -> str:
    """A package that came from a folder or a repository can change and keep its version."""
    if source:
        return f" ({code_digest(source)[:12]})"
    if package.read_text("direct_url.json") is None:
        return ""
    hashes = (
        f"{file} {file.hash.value}" for file in package.files or () if file.hash and file.suffix == ".py"
    )
    return f" ({digest(sorted(hashes))[:12]})"
