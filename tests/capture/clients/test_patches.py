"""The patches of clients, sockets, children and functions can be undone, and fail where a name is gone."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.scenarios import answer
from support.server import Server

PROGRAM = Path(__file__).with_name("programs") / "install_and_undo.py"
CLIENTS = ("requests", "urllib", "httpx", "aiohttp")


@pytest.fixture(scope="module", params=["record", "replay"])
def seen(request, tmp_path_factory):
    """What a program saw that installed the patches and undid them. It has a process of its own."""
    with Server({"/": answer}, https=True) as server:
        folder = tmp_path_factory.mktemp("undo")
        done = subprocess.run(
            [sys.executable, PROGRAM, request.param, server.url, server.ca_file, folder],
            env={**os.environ, "no_proxy": "*"},
            capture_output=True,
            text=True,
            timeout=120,
        )
    assert done.returncode == 0, done.stderr
    return {"mode": request.param, **json.loads(done.stdout)}


def test_the_patches_were_in_place(seen):
    assert set(seen["patched"]) >= {
        "aiohttp.connector.BaseConnector.connect",
        "dotenv.main.DotEnv.dict",
        "engines.search",
        "http.client.HTTPConnection.__new__",
        "os._Environ.__setitem__",
        "search.__code__",
        "search.__signature__",
        "short_search",
        "socket.socket.connect",
        "subprocess.Popen.__init__",
    }
    assert seen["signature"] == "(query, limit=3)"
    status = 200 if seen["mode"] == "record" else "failed"  # the replay's cassette is empty
    assert seen["statuses_while_patched"] == dict.fromkeys(CLIENTS, status)


def test_undo_restores_every_attribute(seen):
    # Python cannot take a `__new__` back, so a neutral one stays.
    assert seen["still_patched"] == ["http.client.HTTPConnection.__new__"]
    assert seen["results"] == [["q", 3], ["q", 2], ["q", 1]]


def test_after_undo_every_client_reaches_the_server(seen):
    assert seen["statuses"] == dict.fromkeys(CLIENTS, 200)
    assert seen["status_on_old_connection"] == 200


def test_undo_leaves_no_state_behind(seen):
    assert seen["left_over"] == {"proxy": False, "addresses": False, "swapped names": False}


@pytest.mark.parametrize(
    "code",
    [
        pytest.param("import httpx", id="imported"),
        pytest.param("try:\n    import httpx\nexcept Exception:\n    pass", id="error-caught"),
    ],
)
def test_a_library_that_lacks_a_patched_name_is_an_error(project, code):
    project.pipeline(f"{code}\ndef run(query):\n    return query\n")
    project.write(
        "httpx.py",
        """
        class SyncByteStream: pass
        class AsyncByteStream: pass
        class HTTPTransport: pass
        """,
    )
    stderr = project.evalkit("record", status=1).stderr
    assert "evalkit needs httpx.HTTPTransport.handle_request" in stderr
    assert "Traceback" not in stderr
    assert not (project.root / "cassettes").exists()
