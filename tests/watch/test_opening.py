"""Which imports of libraries may run before the project is read."""

import pytest

from evalkit.model import Suite
from evalkit.runner.watch import opening


def libraries(project, code):
    project.write("app.py", code)
    root = project.root
    return [step.module for step in opening.read(Suite("s", root, root, root, root, target="app:run")).steps]


PRELUDE = "import os, json, enum, logging\nfrom dataclasses import dataclass\nfrom pathlib import Path\n"


@pytest.mark.parametrize(
    "code",
    [
        'A = 1; B = f"{A} x".strip(); C: dict[str, int] = {"a": A * 2}',
        "K = int(os.getenv('K', '3')); U = os.environ['U']",
        "log = logging.getLogger(__name__); TEXT = (Path(__file__).parent / 'p.txt').read_text()",
        "def f(x: json.JSONDecoder | None = None) -> list[str]: os.environ['A'] = '1'\nTOOLS = [f]",
        "@dataclass(frozen=True)\nclass A:\n    x: int = 1\n    @property\n    def y(self): pass",
        "class Bad(ValueError): pass\nclass Kind(enum.Enum):\n    A = 1",
        "if __name__ == '__main__': os.chdir('/')",
    ],
)
def test_the_opening_goes_on_past_what_does_nothing(project, code):
    assert libraries(project, f"{PRELUDE}{code}\nimport yaml\n")[-1] == "yaml"


@pytest.mark.parametrize(
    "code",
    [
        "os.environ['A'] = '1'",
        "A = os.environ.setdefault('A', '1')",
        "json.dumps = None",
        "A = json.dumps",
        "A = [*json.__all__]",
        "def f(): pass\nA = f()",
        "def int(x): pass\nA = int(1)",
        "def f(x=os.chdir('/')): pass",
        "def f(x: os.chdir('/')): pass",
        "def d(f): pass\n@d\ndef f(): pass",
        "class A(json.JSONDecoder): pass",
        "class A:\n    os.chdir('/')",
        "class A(enum.Enum):\n    X = 1\n    def __init__(self, _): os.chdir('/')",
        "from json import *",
        "if os.name: import csv",
        "__path__ = []",
        "def broken(:",
    ],
)
def test_the_opening_ends_at_what_a_library_could_notice(project, code):
    assert "yaml" not in libraries(project, f"{PRELUDE}{code}\nimport yaml\n")


def test_it_follows_the_projects_modules_in_order(project):
    project.write("pkg/__init__.py", "import csv\nfrom . import first\n")
    project.write("pkg/first.py", "import json\nfrom .inner.second import NAME\nimport app\n")
    project.write("pkg/inner/second.py", "import yaml\nNAME = 1\n")
    project.write("late.py", "import re\nprint()\nimport requests\n")
    assert libraries(project, "import pkg.first\nimport late\nimport httpx\n") == [
        "csv",
        "json",
        "yaml",
        "re",
    ]
