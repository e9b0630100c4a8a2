"""Set up a project for a target. Files are created or added to, never overwritten."""

import tomllib
from pathlib import Path
from typing import NamedTuple

from evalkit import files, schemas
from evalkit.errors import EvalkitError
from evalkit.files import fold_name
from evalkit.project import settings, starter


class Setup(NamedTuple):
    suite: str
    goldens: Path
    created: tuple[Path, ...]
    extended: tuple[Path, ...]
    notes: tuple[str, ...]


def init(target: str, *, suite: str | None = None, root: Path | str | None = None) -> Setup:
    """`target` is `module:function`. The suite is named after the module unless `suite` is given."""
    root = Path(root or ".").resolve()
    module, function = _split(target)
    name = (module.rpartition(".")[2].strip("_") or "main") if suite is None else suite
    if problem := settings.name_problem(name):
        raise EvalkitError(f"{problem}\nRun: evalkit init {target} --suite NAME")
    source = starter.find_module(root, module)
    notes = [] if source else [f"{module} is not in this folder or in src/, so it must be installed."]

    with files.locked(root / "evalkit.toml"):
        additions, goldens = _settings(root, name, target, source)
        if not (goldens.is_dir() and any(goldens.iterdir())):
            additions[goldens / "cases.yaml"] = starter.cases(source, function)
        for kind in ("settings", "cases"):
            if not (copy := root / starter.SCHEMAS / f"{kind}.json").exists():
                additions[copy] = files.read_text(schemas.path(kind))
        present = {path.name for path in root.iterdir()} if root.is_dir() else set()
        makefile = root / next((each for each in ("GNUmakefile", "makefile") if each in present), "Makefile")
        targets = starter.make_targets(_peek(makefile))
        notes += [
            f"`make {ours}` is taken, so ours is `make {new}`."
            for ours, new in targets.items()
            if ours != new
        ]
        additions[makefile] = starter.make_rules(targets)
        additions[root / ".gitattributes"] = starter.attributes(_peek(root / ".gitattributes"))

        extended = tuple(path for path, text in additions.items() if text and path.exists())
        created = tuple(path for path, text in additions.items() if text and not path.exists())
        for path in created:
            files.write_text(path, additions[path])
        for path in extended:
            _append(path, additions[path])
    return Setup(name, goldens, created, extended, tuple(notes))


def _split(target: str) -> tuple[str, str]:
    module, _, function = target.partition(":")
    is_path = module.endswith(".py")
    if is_path or not all(part.isidentifier() for part in (*module.split("."), *function.split("."))):
        dotted = module.removesuffix(".py").replace("\\", "/").removeprefix("./").removeprefix("src/")
        example = f"{dotted.replace('/', '.')}:{function or 'run'}" if is_path else "myapp.search:run"
        raise EvalkitError(f"a target is module:function, not {target!r}\nRun: evalkit init {example}")
    return module, function


def _settings(root: Path, name: str, target: str, source: Path | None) -> tuple[dict[Path, str], Path]:
    """What to add to the settings, and the suite's folder of cases."""
    existing = settings.in_folder(root)
    for suite, _ in settings.read(existing).values() if existing else ():
        if (suite.name, suite.target) == (name, target):
            return {}, suite.goldens
        if fold_name(suite.name) == fold_name(name):
            raise EvalkitError(
                f"the suite {suite.name!r} is set up already, for another target\n"
                f"Run: evalkit init {target} --suite NAME"
            )
    path = existing or root / "evalkit.toml"
    in_src = source is not None and source.is_relative_to(root / "src") and not target.startswith("src.")
    table = starter.settings(path.name, name, target, in_src)
    try:
        tomllib.loads(f"{files.read_text(existing)}\n{table}" if existing else table)
    except tomllib.TOMLDecodeError:
        raise EvalkitError(
            f"{files.display_path(path)}: its suites are an inline table. Add this one to it:\n{table}"
        ) from None
    return {
        path: table if existing else f"#:schema {starter.SCHEMAS}/settings.json\n\n{table}"
    }, root / "goldens" / name


def _peek(path: Path) -> str:
    """Only ASCII is looked for, so the file's encoding does not matter."""
    return path.read_bytes().decode("utf-8-sig", "replace") if path.exists() else ""


def _append(path: Path, text: str) -> None:
    old = _peek(path)
    gap = "" if not old else "\n" if old.endswith("\n") else "\n\n"
    with path.open("a", encoding="utf-8", newline="\r\n" if "\r\n" in old else "\n") as file:
        file.write(gap + text)
