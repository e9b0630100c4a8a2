"""Patches fail loudly where their target is gone, and can be undone."""

import importlib
import sys

import pytest

from evalkit.capture.patching import PatchError, Patches


class Base:
    def greet(self):
        return "hello"

    @staticmethod
    def version():
        return 1


class Client(Base):
    pass


@pytest.fixture
def library(tmp_path, monkeypatch):
    """The name of a module that has not been imported yet."""
    (tmp_path / "some_library.py").write_text("def send(): return 'live'")
    monkeypatch.syspath_prepend(tmp_path)
    yield "some_library"
    sys.modules.pop("some_library", None)


def test_wrappers_stack_and_are_undone():
    original = Base.greet
    with Patches() as patches:
        patches.wrap(Base, "greet")(lambda inner, self: inner(self) + " there")
        patches.wrap(Base, "greet")(lambda inner, self: inner(self).upper())
        assert Base().greet() == "HELLO THERE"
    assert Base.greet is original
    assert not patches.is_active


def test_undo_keeps_what_was_inherited_inherited_and_what_was_static_static():
    with Patches() as patches:
        patches.replace(Client, "greet", None)
        patches.replace(Base, "version", None)
    assert "greet" not in vars(Client)
    assert Base().version() == 1


def test_a_wrapper_that_was_taken_by_name_does_nothing_after_undo():
    with Patches() as patches:
        patches.wrap(Base, "greet")(lambda inner, self: "patched")
        greet = Base().greet
    assert greet() == "hello"


def test_a_target_that_is_gone_is_named():
    patches = Patches()
    with pytest.raises(PatchError, match=r"Client\.renamed"):
        patches.replace(Client, "renamed", None)
    assert not hasattr(Client, "renamed")
    assert patches.failure


def test_a_library_is_patched_when_it_is_imported(library):
    finders = list(sys.meta_path)
    with Patches() as patches:
        patches.when_imported(
            library, lambda patches, module: patches.replace(module, "send", lambda: "played")
        )
        module = importlib.import_module(library)
        assert module.send() == "played"
    assert module.send() == "live"
    assert sys.meta_path == finders


def test_a_library_that_is_imported_after_undo_is_left_alone(library):
    with Patches() as patches:
        patches.when_imported(library, lambda patches, module: patches.replace(module, "send", None))
    assert importlib.import_module(library).send() == "live"


def test_a_second_attempt_does_not_import_a_library_unpatched(library):
    with Patches() as patches:
        patches.when_imported(library, lambda patches, module: patches.require(module, "renamed"))
        for _ in range(2):
            with pytest.raises(PatchError):
                importlib.import_module(library)


@pytest.mark.parametrize("when", ["at import", "in the case"])
def test_a_program_cannot_hide_a_patch_that_failed(project, when):
    code = """
        def load():
            try:
                import httpx
            except Exception:
                pass
        def run(query):
            load()
    """
    project.pipeline(code + "    load()" if when == "at import" else code)
    project.write(
        "httpx.py", "class SyncByteStream: pass\nclass AsyncByteStream: pass\nclass HTTPTransport: pass"
    )
    done = project.evalkit("record", status=1)
    assert "evalkit needs httpx." in done.stdout + done.stderr
