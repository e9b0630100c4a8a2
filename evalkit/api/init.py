"""Set up a project for a target. Files are created or added to, never overwritten."""

import shlex
import tomllib
from pathlib import Path

from evalkit import files, routes, schemas
from evalkit.errors import EvalkitError
from evalkit.files import fold_name
from evalkit.model import Suite
from evalkit.project import settings, starter
from evalkit.project.starter import Setup


def init(
    target: str, *, suite: str | None = None, route: str | None = None, root: Path | str | None = None
) -> Setup:
    """Add a suite for `target`, which is `module:function`, and return what was written.

    The suite is named after the module unless `suite` is given. A web application needs a `route`.
    """
    root = Path(root or ".").resolve()
    module, function = _split_target(target)
    name = _default_suite_name(module) if suite is None else suite
    problem = settings.name_problem(name)
    if problem:
        raise EvalkitError(f"{problem}\nRun: evalkit init {target} --suite NAME")
    module_file = starter.find_module(root, module)
    _check_route(route, target, module_file)
    notes = []
    if not module_file:
        notes.append(f"{module} is not in this folder or in src/, so it must be installed.")

    with files.locked(root / settings.OWN_FILE):
        additions, goldens = _settings_addition(root, name, target, route, module_file)
        if not (goldens.is_dir() and any(goldens.iterdir())):
            additions[goldens / "cases.yaml"] = starter.cases_text(module_file, function, route)
        additions.update(_missing_schemas(root))

        makefile = _find_makefile(root)
        make_targets = starter.missing_make_targets(_read_leniently(makefile))
        additions[makefile] = starter.make_rules(make_targets)
        for usual_name, chosen_name in make_targets.items():
            if chosen_name != usual_name:
                notes.append(f"`make {usual_name}` exists already, so evalkit's is `make {chosen_name}`.")

        attributes = root / ".gitattributes"
        additions[attributes] = starter.missing_git_attributes(_read_leniently(attributes))
        created, extended = _write(additions)
    return Setup(suite=name, goldens=goldens, created=created, extended=extended, notes=tuple(notes))


def _split_target(target: str) -> tuple[str, str]:
    """Return the module and the function of a target, or refuse it with an example of the right form."""
    module, _, function = target.partition(":")
    names = module.split(".") + function.split(".")
    if module.endswith(".py"):
        path = module.removesuffix(".py").replace("\\", "/").removeprefix("./").removeprefix("src/")
        example = f"{path.replace('/', '.')}:{function or 'run'}"
    elif all(name.isidentifier() for name in names):
        return module, function
    else:
        example = "myapp.search:run"
    raise EvalkitError(f"a target is module:function, not {target!r}\nRun: evalkit init {example}")


def _check_route(route: str | None, target: str, module_file: Path | None) -> None:
    """Refuse a malformed route, and an application that is given without one."""
    advice = f"Run: evalkit init {target} --route '{routes.EXAMPLE}'"
    if route is not None and not routes.is_route(route):
        raise EvalkitError(f"a route is a method and a path, not {route!r}\n{advice}")
    if route is None and module_file and starter.is_web_application(module_file, target.partition(":")[2]):
        raise EvalkitError(f"{target} is a web application, so say which request a case makes\n{advice}")


def _default_suite_name(module: str) -> str:
    return module.rpartition(".")[2].strip("_") or "main"


def _settings_addition(
    root: Path, name: str, target: str, route: str | None, module_file: Path | None
) -> tuple[dict[Path, str], Path]:
    """Return the text to add to the settings, by file, and the suite's folder of cases."""
    existing_file = settings.in_folder(root)
    if existing_file:
        suite = _existing_suite(existing_file, name, target, route)
        if suite:
            return {}, suite.goldens

    path = existing_file or root / settings.OWN_FILE
    is_in_src = module_file is not None and module_file.is_relative_to(root / "src")
    needs_src_path = is_in_src and not target.startswith("src.")
    table = starter.settings_table(path.name, name, target, route, needs_src_path)
    if existing_file:
        old_text, addition = files.read_text(existing_file), table
    else:
        old_text, addition = "", f"#:schema {starter.SCHEMAS_FOLDER}/settings.json\n\n{table}"
    try:
        tomllib.loads(f"{old_text}\n{table}")
    except tomllib.TOMLDecodeError:
        raise EvalkitError(
            f"{files.display_path(path)}: its suites are an inline table. Add this one to it:\n{table}"
        ) from None
    return {path: addition}, root / "goldens" / name


def _existing_suite(settings_file: Path, name: str, target: str, route: str | None) -> Suite | None:
    """Return the suite with this name, target and route, if any. Refuse a name that another has."""
    for suite, _ in settings.read(settings_file).values():
        if suite.name == name and suite.target == target and route in (None, suite.route):
            return suite
        if fold_name(suite.name) == fold_name(name):
            other = "route" if suite.target == target and route else "target"
            route_flag = f" --route {shlex.quote(route)}" if route else ""
            raise EvalkitError(
                f"the suite {suite.name!r} is set up already, for another {other}\n"
                f"Run: evalkit init {target}{route_flag} --suite NAME"
            )
    return None


def _missing_schemas(root: Path) -> dict[Path, str]:
    """Return the text of each schema that the project has no copy of, by the copy's path."""
    missing = {}
    for name in ("settings", "cases"):
        copy = root / starter.SCHEMAS_FOLDER / f"{name}.json"
        if not copy.exists():
            missing[copy] = files.read_text(schemas.path(name))
    return missing


def _find_makefile(root: Path) -> Path:
    """Return the file that make would read. Names are listed, since `exists` may ignore letter case."""
    if root.is_dir():
        present = {path.name for path in root.iterdir()}
        for name in ("GNUmakefile", "makefile"):
            if name in present:
                return root / name
    return root / "Makefile"


def _read_leniently(path: Path) -> str:
    """Return a file's text, if any. Only ASCII is looked for in it, so its encoding does not matter."""
    if not path.exists():
        return ""
    return path.read_bytes().decode("utf-8-sig", "replace")


def _write(additions: dict[Path, str]) -> tuple[tuple[Path, ...], tuple[Path, ...]]:
    """Add each text to its file. Return the files that were created, and those that were extended."""
    created, extended = [], []
    for path, text in additions.items():
        if not text:
            continue
        if path.exists():
            extended.append(path)
        else:
            created.append(path)
    for path in created:
        files.write_text(path, additions[path])
    for path in extended:
        _append(path, additions[path])
    return tuple(created), tuple(extended)


def _append(path: Path, text: str) -> None:
    """Add text after an empty line, with the kind of line end that the file has."""
    old_text = _read_leniently(path)
    if not old_text:
        gap = ""
    elif old_text.endswith("\n"):
        gap = "\n"
    else:
        gap = "\n\n"
    line_end = "\r\n" if "\r\n" in old_text else "\n"
    with path.open("a", encoding="utf-8", newline=line_end) as file:
        file.write(gap + text)
