"""import_redirect.py is copied into other Pythons, which may be old and may not have evalkit."""

import ast
import sys

import pytest

from evalkit.history.import_redirect import RevisionRedirect
from evalkit.runner.workspace import sitecustomize


@pytest.fixture
def source(tmp_path):
    sitecustomize.write(tmp_path, RevisionRedirect, {"log": str(tmp_path / "log")})
    return (tmp_path / "sitecustomize.py").read_text("utf-8")


def test_it_imports_only_the_standard_library(source):
    modules = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            modules.append(node.module)
    assert {name.partition(".")[0] for name in modules} <= sys.stdlib_module_names


def test_python_3_8_can_define_its_functions(source):
    for node in ast.walk(ast.parse(source, feature_version=(3, 8))):
        if isinstance(node, ast.FunctionDef):
            for annotation in [node.returns, *(argument.annotation for argument in node.args.args)]:
                assert not isinstance(annotation, ast.Subscript | ast.BinOp), f"quote those of {node.name}"
