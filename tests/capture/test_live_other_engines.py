"""`--live` on gRPC, plain sockets and batches."""

import shutil

import pytest
from support.grpc_shop import PROGRAM, serving_shop
from support.server import Server

pytestmark = pytest.mark.large

# Each case imports its own client, so the worker meets the adapters between two cases.
APP = """
    import asyncio, json, os, socket, urllib.request
    from urllib.parse import urlsplit
    WORD = "old"

    def by_socket():
        address = urlsplit(os.environ["WEB_URL"])
        with socket.create_connection((address.hostname, address.port)) as sock:
            lines = [f"GET /{WORD} HTTP/1.1", f"Host: {address.netloc}", "Connection: close", "", ""]
            sock.sendall("\\r\\n".join(lines).encode())
            return json.loads(sock.makefile("rb").read().partition(b"\\r\\n\\r\\n")[2])

    async def by_tornado():
        from tornado.httpclient import AsyncHTTPClient
        return json.loads((await AsyncHTTPClient().fetch(f"{os.environ['WEB_URL']}/{WORD}")).body)

    def by_grpc():
        import grpc, shop
        return [shop.Stub(grpc.insecure_channel(os.environ["SHOP"])).Ask(shop.Note(text=WORD)).text.lower()]

    async def by_grpc_aio():
        import grpc, shop
        async with grpc.aio.insecure_channel(os.environ["SHOP"]) as channel:
            return [note.text async for note in shop.Stub(channel).Spell(shop.Note(text=WORD))]

    def by_grpc_turns():
        import grpc, shop
        stub = shop.Stub(grpc.insecure_channel(os.environ["SHOP"]))
        return [note.text for note in stub.Chat(iter([shop.Note(text=WORD)]))]

    def look_up(keys):
        return {key: json.load(urllib.request.urlopen(f"{os.environ['WEB_URL']}/{key}")) for key in keys}

    def by_batch():
        return look_up(["a", "b", WORD])[WORD]

    def run(way):
        answer = globals()[f"by_{way}"]()
        return asyncio.run(answer) if asyncio.iscoroutine(answer) else answer
"""


@pytest.fixture
def web():
    with Server({"*": lambda request: [request.path.strip("/")]}) as server:
        yield server


def test_live_engines_answer_what_the_cassettes_lack(project, web):
    ways = ("socket", "tornado", "grpc", "grpc_aio", "grpc_turns", "batch")
    shutil.copy(PROGRAM / "shop.py", project.root)
    with serving_shop(project.root) as shop:
        settings = f"""
            env = {{WEB_URL = "{web.url}", SHOP = "{shop.address}"}}
            engines = {{web = "{web.url}", shop = "grpc://{shop.address}"}}
            functions = {{"app.look_up" = {{batch = "keys", engine = "store"}}}}
        """
        project.pipeline(APP, [{"id": way, "input": way} for way in ways], settings)
        project.evalkit("record")
        project.edit("app.py", 'WORD = "old"', 'WORD = "new"')
        replayed = project.cases("replay", "--live=web", "--live=shop", "--live=store")
    assert {way: case.get("output") for way, case in replayed.items()} == {way: ["new"] for way in ways}, (
        replayed
    )
    assert {note["note"] for case in replayed.values() for note in case["findings"]} <= {"unplayed"}
