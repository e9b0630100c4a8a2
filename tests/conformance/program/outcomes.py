"""Every outcome of a call, through every HTTP client. The sessions are made at import."""

import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor

import clients
from observe import IMPATIENT, STRANGER, both_schemes, closed, failure, loop

CLIENTS = clients.make()


def run(scenario, client):
    return both_schemes(f"{scenario}--{client}", globals()[scenario], CLIENTS[client])


def json_body(client, base):
    return [client.fetch(f"{base}/json?q=%E4%B8%AD%E6%96%87&n={n}") for n in (1, 2)]


def post(client, base):
    return [
        client.fetch(f"{base}/echo", method="POST", json={"q": "中文", "n": [1, 2.5]}),
        client.fetch(f"{base}/echo", method="PUT", body=b"\x00\xff", headers={"Content-Type": "a/b"}),
    ]


def streamed_upload(client, base):
    return client.fetch(f"{base}/echo", method="POST", body=iter([b"one ", b"two"]))


def multipart(client, base):
    files = [("a.bin", b"\x00\xff\r\n--"), ("a.bin", b"other")]
    return [client.fetch(f"{base}/upload", method="POST", upload=file) for file in files]


def error_status(client, base):
    return [client.fetch(f"{base}/status?code={code}") for code in (404, 503)]


def redirects(client, base):
    return client.fetch(f"{base}/redirect?code=301&to=/redirect%3Fcode%3D302%26to%3D/json")


def redirected_post(client, base):
    return [
        client.fetch(f"{base}/redirect?code={code}&to=/echo", method="POST", json={"n": code})
        for code in (303, 307)
    ]


def cookies(client, base):
    return [client.fetch(f"{base}/login"), client.fetch(f"{base}/account")]


def repeated_headers(client, base):
    return client.fetch(f"{base}/headers")


def no_body(client, base):
    return [
        client.fetch(f"{base}/json", method="HEAD"),
        client.fetch(f"{base}/status?code=204"),
        client.fetch(f"{base}/cached", headers={"If-None-Match": '"v1"'}),
        client.fetch(f"{base}/cached"),
    ]


def gzip(client, base):
    return client.fetch(f"{base}/compressed?with=gzip")


def brotli(client, base):
    return client.fetch(f"{base}/compressed?with=br")


def zstd(client, base):
    return client.fetch(f"{base}/compressed?with=zstd")


def charsets(client, base):
    return [client.fetch(f"{base}/text?charset={charset}") for charset in ("gbk", "shift_jis")]


def binary(client, base):
    return [client.fetch(f"{base}/binary"), client.fetch(f"{base}/until-close")]


def stream(client, base):
    return client.fetch(f"{base}/events", pieces=100)


def stream_left(client, base):
    return [client.fetch(f"{base}/endless", pieces=2), client.fetch(f"{base}/json")]


def timeout(client, base):
    """And then a good retry of the same request."""
    url = f"{base}/stall-once?who={_who(client)}"
    return [client.fetch(url, timeout=IMPATIENT), client.fetch(url)]


def timeout_in_body(client, base):
    return client.fetch(f"{base}/stall-in-body", timeout=IMPATIENT)


def refused(client, base):
    return client.fetch(f"{closed(base)}/json")


def reset(client, base):
    return [client.fetch(f"{base}/reset"), client.fetch(f"{base}/hang-up")]


def dns_failure(client, base):
    return client.fetch(base.replace("127.0.0.1", "nowhere.test") + "/json")


def tls_failure(client, base):
    """An unknown authority, and a certificate for another name."""
    url = base.replace("127.0.0.1", "engine.test") if base.startswith("https") else STRANGER
    return client.fetch(f"{url}/json")


def cut_off(client, base):
    return [client.fetch(f"{base}/cut-off"), client.fetch(f"{base}/cut-off-chunks")]


def error_text(client, base):
    urls = [closed(base), base.replace("127.0.0.1", "nowhere.test"), STRANGER, f"{base}/hang-up"]
    return [client.fetch(url, explain=True).get("message") for url in [*urls, f"{base}/cut-off"]]


def abandoned(client, base):
    try:
        if isinstance(client, clients.AsyncClient):
            return loop().run(asyncio.wait_for(client.afetch(f"{base}/stall"), 0.3))
        return ThreadPoolExecutor().submit(client.fetch, f"{base}/stall").result(0.3)
    except TimeoutError as error:
        return [failure(error), client.fetch(f"{base}/json")]


def cancelled(client, base):
    async def race():
        slow, fast = (
            asyncio.create_task(client.afetch(base + path)) for path in ("/stall", "/json?wait=0.2")
        )
        await asyncio.wait([slow, fast], return_when=asyncio.FIRST_COMPLETED)
        slow.cancel()
        await asyncio.wait([slow])
        return {"cancelled": slow.cancelled(), "winner": fast.result()}

    return loop().run(race())


def own_dns(client, base):
    if isinstance(client, clients.AsyncClient):

        async def resolve():
            return await asyncio.get_running_loop().getaddrinfo("engine.test", 80, type=socket.SOCK_STREAM)

        answers = loop().run(resolve())
    else:
        answers = socket.getaddrinfo("engine.test", 80, type=socket.SOCK_STREAM)
    try:
        unknown = socket.gethostbyname("nowhere.test")
    except OSError as error:
        unknown = [failure(error), error.errno]
    address = socket.gethostbyname("engine.test")
    return [repr(answers), unknown, client.fetch(base.replace("127.0.0.1", address) + "/json")]


def in_process(client, _):
    """Transports that are the code under test: they must really run, every time."""
    ran = []
    module = client.module

    def mock(request):
        ran.append("mock")
        return module.Response(200, text="mock")

    def wsgi(environ, start_response):
        ran.append("wsgi")
        start_response("200 OK", [])
        return [b"wsgi"]

    async def asgi(scope, receive, send):
        ran.append("asgi")
        await send({"type": "http.response.start", "status": 200, "headers": []})
        await send({"type": "http.response.body", "body": b"asgi"})

    url = "http://app.test/"
    if isinstance(client, clients.AsyncClient):
        transports = module.MockTransport(mock), module.ASGITransport(asgi)
        texts = [loop().run(module.AsyncClient(transport=one).get(url)).text for one in transports]
    else:
        transports = module.MockTransport(mock), module.WSGITransport(wsgi)
        texts = [module.Client(transport=one).get(url).text for one in transports]
    return {"texts": texts, "ran": ran}


def _who(client):
    return next(name for name, one in CLIENTS.items() if one is client)
