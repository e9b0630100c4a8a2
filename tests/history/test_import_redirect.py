"""import_redirect.py is copied into other Pythons, which may be old and may not have evalkit."""

import ast
import sys
from pathlib import Path

from evalkit.history import import_redirect

SOURCE = Path(import_redirect.__file__).read_text("utf-8")


def test_it_imports_only_the_standard_library():
    modules = []
    for node in ast.walk(ast.parse(SOURCE)):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            modules.append(node.module)
    assert {name.partition(".")[0] for name in modules} <= sys.stdlib_module_names


def test_python_3_8_can_define_its_functions():
    for node in ast.walk(ast.parse(SOURCE, feature_version=(3, 8))):
        if isinstance(node, ast.FunctionDef):
            for annotation in [node.returns, *(argument.annotation for argument in node.args.args)]:
                assert not isinstance(annotation, ast.Subscript | ast.BinOp), f"quote those of {node.name}"
