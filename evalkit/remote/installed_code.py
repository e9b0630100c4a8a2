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

# Installers, which no target runs, and evalkit, which is checked by its code.
_SKIPPED_PACKAGES = {"pip", "setuptools", "wheel", "uv", "evalkit-replay"}
_SHORT_DIGEST = 12  # characters; users see these digests in an error


def versions(root: Path, external: Iterable[str]) -> dict[str, str]:
    """Return the version on this machine of Python, of evalkit, of each package and of each of `external`.

    `external` has programs, and absolute paths of files and of folders of code. A package that is installed
    from the project at `root`, as editable, is left out.
    """
    evalkit_digest = code_digest(Path(evalkit.__file__).parent)
    version_of = {
        "Python": f"{sys.version_info.major}.{sys.version_info.minor}",
        "evalkit": _with_digest(evalkit.__version__, evalkit_digest),
    }
    for name in external:
        version_of[name] = _path_version(Path(shutil.which(name) or name))
    for package in distributions():
        metadata = package.metadata  # each use of this property parses a file
        name = _normalise_name(metadata["Name"] or "")
        source = _editable_source(package)
        if name in _SKIPPED_PACKAGES:
            continue
        if source and source.is_relative_to(root):
            continue
        version = _package_version(package, metadata["Version"] or "", source)
        version_of.setdefault(f"the package {name}", version)  # the first on the import path is the one used
    return version_of


def _path_version(path: Path) -> str:
    if not path.exists():
        return "none"
    if path.is_dir():
        return code_digest(path)[:_SHORT_DIGEST]
    return digest([path])[:_SHORT_DIGEST]


def _normalise_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _package_version(package: Distribution, version: str, editable_source: Path | None) -> str:
    """Return the version, with a digest of the code if the package came from a folder or a repository.

    Such a package can change and keep its version.
    """
    if editable_source:
        return _with_digest(version, code_digest(editable_source))
    if package.read_text("direct_url.json") is None:
        return version
    hashes = []
    for file in package.files or ():
        if file.hash and file.suffix == ".py":
            hashes.append(f"{file} {file.hash.value}")
    return _with_digest(version, digest(sorted(hashes)))


def _with_digest(version: str, full_digest: str) -> str:
    return f"{version} ({full_digest[:_SHORT_DIGEST]})"


def _editable_source(package: Distribution) -> Path | None:
    """Return the folder that the package is installed from, if it is installed as editable."""
    origin = json.loads(package.read_text("direct_url.json") or "{}")
    if not origin.get("dir_info", {}).get("editable"):
        return None
    return Path(url2pathname(urlsplit(origin["url"]).path)).resolve()


def editable_folders(root: Path) -> Iterator[Path]:
    """Yield the folders that the project's own editable installs add to the import path."""
    for package in distributions():
        source = _editable_source(package)
        if source and source.is_relative_to(root):
            yield from _folders_in_pth_files(package)
            yield from _folders_of_top_level_modules(package)


def _folders_in_pth_files(package: Distribution) -> Iterator[Path]:
    for file in package.files or ():
        if file.suffix != ".pth":
            continue
        for line in file.read_text().splitlines():
            if Path(line).is_absolute():
                yield Path(line)


def _folders_of_top_level_modules(package: Distribution) -> Iterator[Path]:
    """Yield where the modules are found. setuptools may use an import hook, and list no folder."""
    top_level = package.read_text("top_level.txt") or ""
    for name in top_level.split():
        spec = find_spec(name)
        if not spec or not spec.origin:
            continue
        folder = Path(spec.origin).parent
        if spec.submodule_search_locations:  # a package, whose origin is its __init__.py
            folder = folder.parent
        yield folder
