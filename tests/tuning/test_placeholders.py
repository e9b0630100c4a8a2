"""A value is set after the import only where that has the same effect as a variant's."""

import sys
import textwrap
from collections import defaultdict
from importlib import import_module

import pytest

from evalkit.capture import import_hooks, overrides
from evalkit.errors import ReadAtImport

CONFIG = """
import dataclasses, enum
K = 3
WEIGHTS = {"a": 1.0, "b": 2.0}
FAST = True
Mode = enum.Enum("Mode", "A B")
MODE = Mode.A
settings = dataclasses.make_dataclass("Settings", ["k"], frozen=True)(3)
def twice():
    return K * 2
"""


@pytest.fixture
def imported(tmp_path, monkeypatch):
    """Import a program as a worker of `tune` does, and return its main module."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    for registry in ("applied", "_vacancies", "_originals"):
        monkeypatch.setattr(overrides, registry, {})
    for registry in ("_hooks", "_watched"):
        monkeypatch.setattr(import_hooks, registry, defaultdict(list))

    def run(name, in_config="", in_main=""):
        (tmp_path / "tuned_config.py").write_text(CONFIG + textwrap.dedent(in_config))
        (tmp_path / "tuned_main.py").write_text(f"import tuned_config as config\n{in_main}")
        values = {f"tuned_config.{name}": 7}
        with overrides.held_open(list(values)):
            overrides.apply_during_import(values)
            main = import_module("tuned_main")
            overrides.apply(values)
        overrides.apply_late(dict.fromkeys(values, 0.5))  # whose type must not carry over
        overrides.apply_late(values)
        return main

    yield run
    for name in ("tuned_config", "tuned_main"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("name", "in_config", "in_main"),
    [
        ("K", "def top(k=K): pass", ""),
        ("K", "DOUBLE = K * 2", ""),
        ("K", "DOUBLE = twice()", ""),
        ("K", "BIG = 5 < K", ""),
        ("K", "URL = f'/top/{K}'", ""),
        ("K", "WHOLE = isinstance(K, int)", ""),
        ("K", "class Ranker:\n    k = K", ""),
        ("K", "try:\n    N = int(K)\nexcept Exception:\n    N = 0", ""),
        ("K", "import functools; top = functools.partial(print, K)", ""),
        ("K", "", "from tuned_config import K"),
        ("K", "", "from tuned_config import *"),
        ("K", "", "ALL = dict(vars(config))"),
        ("WEIGHTS.a", "TOTAL = sum(WEIGHTS.values())", ""),
        ("WEIGHTS.a", "", "import copy; MINE = copy.deepcopy(config.WEIGHTS)"),
        ("WEIGHTS.a", "", "import json; TEXT = json.dumps(config.WEIGHTS)"),
        ("settings.k", "", "K = config.settings.k"),
        ("FAST", "SLOW = FAST is False", ""),
        ("MODE", "IS_A = MODE is Mode.A", ""),
    ],
)
def test_a_value_that_the_import_reads_is_noticed(imported, name, in_config, in_main):
    with pytest.raises(ReadAtImport) as raised:
        imported(name, in_config, in_main)
    assert raised.value.names == {f"tuned_config.{name}"}


@pytest.mark.parametrize(
    ("name", "in_main", "expected"),
    [
        ("K", "def run(): return config.twice()", "14"),
        (
            "WEIGHTS.a",
            "from tuned_config import WEIGHTS\nB = WEIGHTS['b']\ndef run(): return WEIGHTS['a']",
            "7.0",
        ),
        ("settings.k", "from tuned_config import settings\ndef run(s=settings): return s.k", "7"),
    ],
)
def test_a_value_that_only_cases_read_is_set_after_the_import(imported, name, in_main, expected):
    assert repr(imported(name, in_main=in_main).run()) == expected
