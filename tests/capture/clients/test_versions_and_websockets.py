"""What evalkit says of a client that is too old, and of a WebSocket through aiohttp."""

from types import ModuleType

import pytest
from support.server import Response, Server

from evalkit.capture.clients.versions import is_too_old


@pytest.mark.parametrize(
    ("version", "expected"),
    [("3.5.3", True), ("4.5.5", True), ("4.6.0", False), ("4.10", False), ("5.0.0rc1", False), ("", False)],
)
def test_versions_are_compared_as_numbers(version, expected):
    library = ModuleType("redis")
    library.__version__ = version
    assert is_too_old(library) is expected


@pytest.mark.large
def test_a_blocked_connection_names_a_client_that_is_too_old(project):
    with Server() as server:
        project.write(
            "redis.py",
            f"""
            import socket
            __version__ = "3.5.3"

            def ping():
                with socket.create_connection(("127.0.0.1", {server.port})) as connection:
                    connection.sendall(b"*1\\r\\n$4\\r\\nPING\\r\\n")
            """,
        )
        project.pipeline("import redis\nrun = lambda query: redis.ping() or query")
        said = project.evalkit("record", status=2).stdout
    assert "redis 3.5.3 is too old for evalkit to record. Run: pip install --upgrade 'redis>=4.6'" in said


@pytest.mark.large
def test_a_websocket_through_aiohttp_is_explained(project):
    with Server({"/": lambda _: Response(status=403)}) as server:
        project.pipeline(f"""
            import aiohttp

            async def run(query):
                async with aiohttp.ClientSession() as client:
                    try:
                        await client.ws_connect("ws://{server.host}")
                    except aiohttp.ClientError:
                        return "fell back"
            """)
        said = " ".join(project.evalkit("record", status=2).stdout.split())
    assert "this is a WebSocket, which evalkit does not record. Name the function" in said
