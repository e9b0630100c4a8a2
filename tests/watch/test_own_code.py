"""A watch does not go on with an old version of a package that the command itself uses."""

import sys
from types import ModuleType

import pytest

from evalkit.errors import EvalkitError
from evalkit.runner.watch.own_code import OwnCode


def test_only_an_installed_module_that_changes_ends_the_watch(project, monkeypatch):
    for name, file in {"mine": "mine.py", "theirs.part": "site-packages/theirs/part.py"}.items():
        monkeypatch.setitem(sys.modules, name, ModuleType(name))
        sys.modules[name].__file__ = str(project.write(file, ""))
    code = OwnCode()
    code.require_unchanged()
    project.write("mine.py", "A = 1")
    code.require_unchanged()
    project.write("site-packages/theirs/part.py", "A = 1")
    with pytest.raises(EvalkitError, match="the package theirs"):
        code.require_unchanged()
