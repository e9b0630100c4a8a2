"""The folders are layers: each imports only from those below it, as docs/internals/architecture.md says."""

import ast
import re
from graphlib import TopologicalSorter

import pytest
from support.project import REPOSITORY

SOURCE = REPOSITORY / "evalkit"

# From the top down. Names in one row do not import each other.
LAYERS = [
    ["__init__", "__main__", "pytest_plugin"],
    ["cli", "pytest_items", "pytest_cassettes"],
    ["api"],
    ["report"],
    ["recording", "inspection", "history", "remote", "interop", "labelling", "tuning"],
    ["compare", "runner"],
    ["grade", "capture"],
    ["project"],
    ["cassette"],
    ["git", "yaml_reader"],
    ["files", "hosting", "text", "json_paths", "metric_kinds", "namespace", "routes", "schemas"],
    ["errors"],
    ["model"],
]
DEPTH = {name: depth for depth, row in enumerate(LAYERS) for name in row}


def module_name(path):
    return ".".join(path.relative_to(REPOSITORY).with_suffix("").parts).removesuffix(".__init__")


MODULES = {module_name(path): path for path in SOURCE.rglob("*.py")}


def imported_modules(nodes):
    """Yield the modules of evalkit that these statements import, apart from the package itself."""
    for node in nodes:
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "a relative import would get past this test"
            for alias in node.names:
                submodule = f"{node.module}.{alias.name}"
                names.append(submodule if submodule in MODULES else node.module)
        yield from (name for name in names if name.startswith("evalkit."))


def all_imports(module):
    """Return what a module imports anywhere, inside functions and for types too."""
    return set(imported_modules(ast.walk(ast.parse(MODULES[module].read_bytes()))))


def layer_of(module):
    return module.split(".")[1] if "." in module else "__init__"


def test_every_folder_and_top_module_has_a_layer():
    assert {layer_of(module) for module in MODULES} == DEPTH.keys()


def test_modules_import_only_from_lower_layers():
    upward = [
        f"{module} imports {imported}"
        for module in MODULES
        for imported in all_imports(module)
        if layer_of(imported) != layer_of(module) and DEPTH[layer_of(imported)] <= DEPTH[layer_of(module)]
    ]
    assert upward == []


def test_no_modules_import_each_other_in_a_cycle():
    graph = {module: all_imports(module) for module in MODULES}
    assert len(list(TopologicalSorter(graph).static_order())) == len(MODULES)


@pytest.mark.parametrize("module", sorted(name for name in MODULES if name.startswith("evalkit.report")))
def test_reports_run_no_diff_and_do_not_look_at_the_disk(module):
    computing = {"evalkit.compare.diff", "evalkit.compare.significance", "evalkit.grade.grader"}
    assert all_imports(module) & computing == set()
    assert not re.search(r"\.(exists|is_file|is_dir|stat|glob)\(", MODULES[module].read_text("utf-8"))
