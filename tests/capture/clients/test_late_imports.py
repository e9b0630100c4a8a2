"""A client that the case imports, and not the target's module, works in every fork of a worker."""

import sys

import pytest

from evalkit.capture import clients, libraries

IMPORTS_LATE = """
    import sys

    def run(_):
        was_loaded = [name for name in ("grpc", "redis") if name in sys.modules]
        import grpc, redis
        return [was_loaded, grpc.StatusCode.OK.name, redis.connection.Connection.__name__]
    """


def test_no_adapter_is_loaded_ahead_of_its_library(project):
    project.pipeline(IMPORTS_LATE)
    project.evalkit("record")  # the two replays of its proof share a worker
    assert project.cases("replay")["one"]["output"] == [[], "OK", "Connection"]


@pytest.mark.parametrize(("library", "adapter"), clients.ADAPTERS.items())
def test_an_adapter_is_preloaded_only_if_its_library_is(library, adapter, monkeypatch):
    name = f"{clients.__name__}.{adapter}"
    monkeypatch.setitem(sys.modules, name, clients)  # any module of evalkit's stands in for it
    is_preloaded = library.partition(".")[0] in libraries.CLIENT_LIBRARIES
    assert libraries.client_libraries_among([name]) == ((name,) if is_preloaded else ())
