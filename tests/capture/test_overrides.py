"""An override takes effect as if the line that sets its name had been edited."""

import importlib
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from evalkit.capture import import_hooks, overrides
from evalkit.capture.functions import function_code, sources
from evalkit.capture.functions.function_requests import with_overrides
from evalkit.errors import EvalkitError
from evalkit.model import Suite

CONFIG = """
    import dataclasses, enum, pathlib, types
    MODEL: str = "large"
    PROMPT = f"You are {MODEL}"
    def ask(model=MODEL): return model
    try:
        K = 1
        DOUBLE = [K * 2 for _ in "a"]
    finally:
        pass
    RESET = 1
    def reset():
        global RESET
        RESET = 0
    PRICES = {}
    PRICES["gpt-4.1"] = {1: 2.0}
    PRICE = PRICES["gpt-4.1"][1]
    STOP, FOLDER = ("a",), pathlib.Path("a")
    Mode = enum.Enum("Mode", {"FAST": "fast", "EXACT": "exact"})
    MODE = Mode.FAST
    FIXED = types.MappingProxyType({"a": 1})

    @dataclasses.dataclass(frozen=True)
    class Settings:
        depth: int = 1
        width: int = 1
    settings = Settings()
"""
MAIN = """
    import os
    from shop import config
    from shop.config import MODEL, RESET, settings
    config.reset()

    def rows():
        return settings.depth, dict(**config.PRICES), config.PROMPT, os.getenv("DEPTH")
    def run():
        return rows(), settings.width, config.K, os.getenv("WIDTH")
"""


@pytest.fixture
def load(project, monkeypatch):
    """Import the package `shop` afresh, with these overrides."""
    project.write("shop/__init__.py", "")
    project.write("shop/config.py", CONFIG)
    project.write("shop/main.py", MAIN)
    project.write("shop/late.py", "X = 1")
    monkeypatch.syspath_prepend(project.root)
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))

    def forget():
        for name in [name for name in sys.modules if name.partition(".")[0] == "shop"]:
            del sys.modules[name]
        for cached in (sources._locate, sources.read_module, sources.is_own, function_code.code_of):
            cached.cache_clear()

    def load(values):
        forget()
        monkeypatch.setattr(overrides, "applied", {})
        monkeypatch.setattr(import_hooks, "_watched", defaultdict(list))
        monkeypatch.setattr(import_hooks, "_hooks", defaultdict(list))
        overrides.apply_during_import(values)
        main = importlib.import_module("shop.main")
        overrides.apply(values)
        return main

    yield load
    forget()


def test_every_copy_gets_the_value_in_the_programs_own_type(load):
    values = {"MODEL": "small", "K": 4, "RESET": 7, "PRICES.gpt-4.1.1": 3, "settings.depth": 9}
    values |= {"STOP": ["b"], "FOLDER": "b", "MODE": "exact"}
    main = load({f"shop.config.{name}": value for name, value in values.items()} | {"shop.late.X": 2})
    config = main.config
    assert (main.MODEL, config.PROMPT, config.ask()) == ("small", "You are small", "small")
    assert (config.DOUBLE, main.RESET, config.RESET, main.settings.depth) == ([8], 7, 7, 9)
    assert (repr(config.PRICE), config.STOP, config.FOLDER) == ("3.0", ("b",), Path("b"))
    assert (config.MODE.name, sys.modules["shop.late"].X) == ("EXACT", 2)
    assert config.__annotations__ == {"MODEL": str}

    overrides.apply({"shop.config.K": 5})  # as many times as wanted, with no new import
    assert config.K == 5


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("shopp.config.K", "no module 'shopp'. Did you mean 'shop'?"),
        ("shop.lat.X", "shop has no attribute 'lat'. Did you mean 'late'?"),
        ("shop.config.model", "shop.config has no attribute 'model'. Did you mean 'MODEL'?"),
        ("shop.config.PRICES.gpt-5", "PRICES has no key 'gpt-5'. Did you mean 'gpt-4.1'?"),
        ("shop.config", "it is a module"),
        ("shop.config.MODE", "'x' is not a valid Mode"),
        ("shop.config.FIXED.a", "does not support item assignment"),
    ],
)
def test_a_name_that_cannot_be_set_is_an_error(load, name, message):
    with pytest.raises(EvalkitError) as error:
        load({name: "x"})
    assert str(error.value).startswith(f"cannot override {name}: ")
    assert message in str(error.value)


def test_a_recorded_functions_request_has_the_overrides_that_it_may_use(load, project):
    def arguments(values):
        load({name: value for name, value in values.items() if not name.startswith("$")})
        suite = Suite("s", *[project.root] * 4, target="shop.main:run", overrides=values)
        return with_overrides(suite, "shop.main.rows", {})

    seen = [
        {"shop.config.MODEL": "small"},
        {"shop.config.PRICES.gpt-4.1": {1: 5}},
        {"shop.config.settings.depth": 2},
        {"shop.main.settings.depth": 3},
        {"$DEPTH": "2"},
        {"$PGOPTIONS": "-c x=y"},
    ]
    unseen = [{"shop.config.K": 2}, {"shop.config.settings.width": 2}, {"$WIDTH": "2"}]
    unseen.append({"shop.config.MODEL": "large"})
    assert [values for values in seen + unseen if arguments(values)] == seen
