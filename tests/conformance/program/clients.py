"""Each HTTP client, used as its manual says, behind one `fetch` that returns what the program saw."""

import gzip
import http.client
import http.cookiejar
import itertools
import re
import secrets
import urllib.error
import urllib.request
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPSConnection
from json import dumps
from urllib.parse import urlsplit

import aiohttp
import botocore.awsrequest
import botocore.httpsession
import brotli
import httpx
import httpx2
import requests
import urllib3
import zstandard
from observe import CA_FILE, PATIENT, failure, loop, trust

HEADERS = ("content-type", "content-length", "content-encoding", "etag", "link", "location", "x-note")
DECOMPRESS = {"gzip": gzip.decompress, "br": brotli.decompress, "zstd": zstandard.decompress}


@dataclass
class Call:
    """A request, and how the program reads its response."""

    url: str
    method: str = "GET"
    headers: dict = field(default_factory=dict)
    body: object = None  # bytes, or an iterator of them
    json: object = None
    upload: tuple | None = None  # file name and bytes, for a multipart form
    timeout: float = PATIENT
    pieces: int | None = None  # stream, and stop after so many pieces
    explain: bool = False  # also note an exception's text

    def encoded(self):
        """Return the headers and the body, for the clients that encode nothing."""
        if self.json is not None:
            return {**self.headers, "Content-Type": "application/json"}, dumps(self.json).encode()
        if self.upload:
            body, kind = urllib3.encode_multipart_formdata({"file": self.upload}, secrets.token_hex(16))
            return {**self.headers, "Content-Type": kind}, body
        return self.headers, self.body

    @property
    def files(self):
        if self.upload:
            return {"file": self.upload}
        return None


class Seen(dict):
    """What the program saw of one call."""

    def head(self, status, reason, headers, **more):
        headers = [(key.lower(), value) for key, value in headers]
        self.encoding = dict(headers).get("content-encoding")
        # Cassettes hold bodies decompressed, so a compressed length is not promised.
        wanted = set(HEADERS)
        if self.encoding:
            wanted.remove("content-length")
        kept = sorted((list(pair) for pair in headers if pair[0] in wanted), key=lambda pair: pair[0])
        self.update(status=status, reason=reason, headers=kept, **more)

    def body(self, data):
        if self.encoding in DECOMPRESS and not data.startswith(b"{"):
            data = DECOMPRESS[self.encoding](data)
            self["decompressed_by"] = "the program"
        self["body"] = repr(data)

    def piece(self, data):
        self.setdefault("pieces", []).append(repr(data))
        return len(self["pieces"])

    def read(self, call, whole, pieces):
        if call.pieces is None:
            self.body(whole())
        else:
            for data in itertools.islice(pieces(), call.pieces):
                self.piece(data)

    async def aread(self, call, whole, pieces):
        if call.pieces is None:
            self.body(await whole())
        else:
            async for data in pieces():
                if self.piece(data) == call.pieces:
                    break


@contextmanager
def watching(call):
    """Yield a `Seen`, and note in it any exception that the block raises."""
    seen = Seen()
    try:
        yield seen
    except Exception as error:
        seen["error"] = failure(error)
        if call.explain:
            seen["message"] = re.sub(" at 0x[0-9a-f]+", "", str(error))  # urllib3 1.26 names an object


class Client:
    def fetch(self, url, **options):
        call = Call(url, **options)
        with watching(call) as seen:
            self.send(call, seen)
        return dict(seen)


class AsyncClient:
    async def close(self):
        """Close the connections that are kept."""

    def fetch(self, url, **options):
        return loop().run(self.afetch(url, **options))

    async def afetch(self, url, **options):
        call = Call(url, **options)
        if call.body is not None and not isinstance(call.body, bytes):
            call.body = _one_by_one(call.body)
        with watching(call) as seen:
            await self.send(call, seen)
        return dict(seen)


async def _one_by_one(pieces):
    for piece in pieces:
        yield piece


class Requests(Client):
    def __init__(self):
        self.session = requests.Session()

    def send(self, call, seen):
        with self.session.request(
            call.method,
            call.url,
            headers=call.headers,
            data=call.body,
            json=call.json,
            files=call.files,
            timeout=(PATIENT, call.timeout),
            stream=call.pieces is not None,
            verify=CA_FILE,
        ) as response:
            seen.head(
                response.status_code,
                response.reason,
                response.headers.items(),
                url=response.url,
                history=[[hop.status_code, hop.url] for hop in response.history],
                jar=sorted(self.session.cookies.keys()),
                theme=response.cookies.get("theme"),
            )
            seen.read(call, lambda: response.content, lambda: response.iter_content(None))
            if call.pieces is None and response.encoding:
                seen["text"] = response.text
            response.raise_for_status()


class Urllib3(Client):
    def __init__(self):
        retries = urllib3.Retry(total=None, connect=0, read=0, other=0, redirect=5)
        self.pool = urllib3.PoolManager(ca_certs=CA_FILE, retries=retries)

    def send(self, call, seen):
        if call.upload:
            headers, body = call.headers, {"fields": call.files}
        else:
            headers, data = call.encoded()  # urllib3 1.26 takes no `json`, and must be told to send chunks
            body = {"body": data, "chunked": not isinstance(data, bytes | None)}
        response = self.pool.request(
            call.method,
            call.url,
            headers=headers,
            timeout=urllib3.Timeout(connect=PATIENT, read=call.timeout),
            preload_content=call.pieces is None,
            **body,
        )
        history = [[hop.status, hop.redirect_location] for hop in response.retries.history]
        seen.head(response.status, response.reason, response.headers.items(), history=history)
        with closing(response):
            seen.read(call, lambda: response.data, lambda: response.stream(None))


class Urllib(Client):
    def __init__(self):
        self.jar = http.cookiejar.CookieJar()
        self.opener = urllib.request.build_opener(
            urllib.request.HTTPSHandler(context=trust()), urllib.request.HTTPCookieProcessor(self.jar)
        )

    def send(self, call, seen):
        headers, body = call.encoded()
        request = urllib.request.Request(call.url, body, headers, method=call.method)
        try:
            response = self.opener.open(request, timeout=call.timeout)
        except urllib.error.HTTPError as error:
            response, seen["error"] = error, failure(error)
        with response:
            jar = sorted(cookie.name for cookie in self.jar)
            seen.head(response.status, response.reason, response.headers.items(), url=response.url, jar=jar)
            seen.read(call, response.read, lambda: iter(response.read1, b""))


class HttpClient(Client):
    def classes(self):
        return http.client.HTTPConnection, http.client.HTTPSConnection

    def send(self, call, seen):
        url = urlsplit(call.url)
        plain, secure = self.classes()
        if url.scheme == "https":
            connection = secure(url.netloc, timeout=call.timeout, context=trust())
        else:
            connection = plain(url.netloc, timeout=call.timeout)
        headers, body = call.encoded()
        with closing(connection):
            connection.request(call.method, url._replace(scheme="", netloc="").geturl(), body, headers)
            response = connection.getresponse()
            seen.head(response.status, response.reason, response.getheaders(), version=response.version)
            seen.read(call, response.read, lambda: iter(response.read1, b""))


class HttpClientByName(HttpClient):
    def classes(self):
        return HTTPConnection, HTTPSConnection


class Botocore(Client):
    def __init__(self):
        self.sessions = {PATIENT: self.session(PATIENT)}

    def session(self, timeout):
        return botocore.httpsession.URLLib3Session(verify=CA_FILE, timeout=(PATIENT, timeout))

    def send(self, call, seen):
        headers, body = call.encoded()
        streamed = call.pieces is not None
        request = botocore.awsrequest.AWSRequest(call.method, call.url, headers, body, stream_output=streamed)
        session = self.sessions.get(call.timeout) or self.session(call.timeout)
        response = session.send(request.prepare())
        seen.head(response.status_code, response.raw.reason, response.headers.items())
        with closing(response.raw):
            seen.read(call, lambda: response.content, lambda: response.raw.stream(None))


class _AnyHttpx:
    def __init__(self, module):
        self.module = module
        kind = module.AsyncClient if isinstance(self, AsyncClient) else module.Client
        self.session = kind(verify=trust(), follow_redirects=True)

    def stream(self, call):
        return self.session.stream(
            call.method,
            call.url,
            headers=call.headers,
            content=call.body,
            json=call.json,
            files=call.files,
            timeout=self.module.Timeout(PATIENT, read=call.timeout),
        )

    def head(self, response, seen):
        seen.head(
            response.status_code,
            response.reason_phrase,
            response.headers.multi_items(),
            url=str(response.url),
            version=response.http_version,
            history=[[hop.status_code, str(hop.url)] for hop in response.history],
            jar=sorted(self.session.cookies.keys()),
            theme=response.cookies.get("theme"),
        )

    def finish(self, call, response, seen):
        if call.pieces is None and response.charset_encoding:
            seen["text"] = response.text
        response.raise_for_status()


class Httpx(_AnyHttpx, Client):
    def send(self, call, seen):
        with self.stream(call) as response:
            self.head(response, seen)
            seen.read(call, response.read, response.iter_bytes)
            self.finish(call, response, seen)


class AsyncHttpx(_AnyHttpx, AsyncClient):
    async def close(self):
        await self.session.aclose()

    async def send(self, call, seen):
        async with self.stream(call) as response:
            self.head(response, seen)
            await seen.aread(call, response.aread, response.aiter_bytes)
            self.finish(call, response, seen)


class Aiohttp(AsyncClient):
    session = None  # aiohttp wants a running loop to make one

    async def close(self):
        await self.session.close()

    async def send(self, call, seen):
        self.session = self.session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=trust()), cookie_jar=aiohttp.CookieJar(unsafe=True)
        )
        data = call.body
        if call.upload:
            data = aiohttp.FormData()
            data.add_field("file", call.upload[1], filename=call.upload[0])
        timeout = aiohttp.ClientTimeout(sock_read=call.timeout)
        async with self.session.request(
            call.method, call.url, headers=call.headers, data=data, json=call.json, timeout=timeout
        ) as response:
            seen.head(
                response.status,
                response.reason,
                response.headers.items(),
                url=str(response.url),
                history=[[hop.status, str(hop.url)] for hop in response.history],
                jar=sorted(cookie.key for cookie in self.session.cookie_jar),
                theme=response.cookies["theme"].value if "theme" in response.cookies else None,
            )
            await seen.aread(call, response.read, lambda: self.chunks(response))
            if call.pieces is None and response.charset:
                seen["text"] = await response.text()
            response.raise_for_status()

    async def chunks(self, response):
        async for data, _ in response.content.iter_chunks():
            if data:
                yield data


def make():
    """Return a new client of each kind, by its name in the matrix."""
    import on_sockets

    return {
        **on_sockets.make(),
        "requests": Requests(),
        "urllib3": Urllib3(),
        "urllib": Urllib(),
        "http.client": HttpClient(),
        "http.client-by-name": HttpClientByName(),
        "httpx": Httpx(httpx),
        "httpx-async": AsyncHttpx(httpx),
        "httpx2": Httpx(httpx2),
        "httpx2-async": AsyncHttpx(httpx2),
        "aiohttp": Aiohttp(),
        "botocore": Botocore(),
    }
