"""Makes a project's stored files: its cassettes, baselines and scores.

    RELEASE/.venv/bin/python tests/released/make.py tests/released/format_2

The evalkit of the interpreter that runs this script writes them, against the server below.

Commit e889c3a (version 0.1.0) wrote those in format_1/. They are never regenerated or edited, and neither are
the programs and cases beside them: they stand for what users have committed. If a change turns them red, it
would do that to users' projects too. For a new format, copy the programs, settings and cases to a new folder,
and run this script on it with the release that brought the format.
"""

import gzip
import itertools
import json
import socket
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.server import Response, Server

PORT = 8741
CLOSED_PORT = 8742

# None of these opens anything.
API_KEY = "fake-key-7Hq2Lm9Xw4Rt6Yb1Zc8V"
PASSWORD = "fake-password-3Jd8Kp5Ns2Wq7Ex4"
TOKEN = "fake-token-9Bv4Gt1Mz6Qa3Uy8Hk5D"
COOKIE = "fake-cookie-2Fw7Cn4Lr9Ps6Tj1Xe8A"

DOCUMENTS = [
    {"id": "sencha", "title": "Sencha, a green tea", "score": 0.75},
    {"id": "longjing", "title": "龙井, a green tea", "score": 0.875},
    {"id": "assam", "title": "Assam, a black tea", "score": 0.5},
    {"id": "mate", "title": "Maté, a green infusion", "score": 0.25},
]

tickets = itertools.count(1)
attempts = itertools.count(1)


def search(request):
    return {"results": [document for document in DOCUMENTS if request.query["q"] in document["title"]]}


def slow(request):
    request.wait(float(request.query["seconds"]))
    return {"name": request.query["name"]}


def ticket(request):
    number = next(tickets)
    request.wait(0.2 * number)
    return {"ticket": number}


def flaky(request):
    if next(attempts) == 1:
        return Response("try again", 500)
    return {"state": "recovered"}


def cut_off(request):
    request.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 100\r\n\r\nthe start")


def stream(kind, *pieces):
    """Returns a handler that sends the pieces with a pause before each."""

    def paced():
        for piece in pieces:
            time.sleep(0.05)
            yield piece

    return lambda request: Response(paced(), headers={"Content-Type": kind})


def body(kind, content, **headers):
    """Returns a handler that sends these bytes."""
    return lambda request: Response(content, headers={"Content-Type": kind, **headers})


def event(text):
    return "data: " + json.dumps({"choices": [{"delta": {"content": text}}]}) + "\n\n"


def keyed(request):
    given = request.headers.get("X-Api-Key") or request.query.get("api_key")
    return {"accepted": given == API_KEY, "echo": f"your key is {given}"}


def sign_in(request):
    return Response({"signed_in": True}, headers={"Set-Cookie": f"sessionid={COOKIE}; Path=/; HttpOnly"})


def account(request):
    return {
        "by_token": request.headers.get("Authorization") == f"Bearer {TOKEN}",
        "by_cookie": request.headers.get("Cookie") == f"sessionid={COOKIE}",
    }


def complete(request):
    prompt = request.json()["messages"][0]["content"]
    score = 0.9 if "80 degrees" in prompt else 0.2
    message = {"role": "assistant", "content": json.dumps({"score": score, "reason": "scripted"})}
    return {"choices": [{"index": 0, "finish_reason": "stop", "message": message}]}


def embed(request):
    vectors = [[3, 4] if "Japan" in text else [4, 3] for text in request.json()["input"]]
    return {"data": [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)]}


VECTORS = json.dumps({"embedding": [number / 8 for number in range(24)]}, indent=2)
FEED = "<feed>" + "".join(f"<entry><title>Tea {number}</title></entry>" for number in range(40)) + "</feed>"

ROUTES = {
    "/search": search,
    "/slow": slow,
    "/ticket": ticket,
    "/flaky": flaky,
    "/reset": lambda request: request.reset(),
    "/cut-off": cut_off,
    "/echo": lambda request: {"method": request.method, "body": request.body.decode("latin-1")},
    "/config": lambda request: {"region": "eu"},
    "/moved": lambda request: Response("", 302, {"Location": "/config"}),
    "/sse": stream("text/event-stream", event("Green "), ": ping\n\n", event("thé"), "data: [DONE]\n\n"),
    "/ndjson": stream("application/x-ndjson", '{"response": "Black "}\n', '{"response": "tea"}\n'),
    "/pieces": stream("text/event-stream", b"da", b"ta: \xe8\x8c", b"\xb6\r\n\r\ndata: b\r", b"\n\r\n"),
    "/body/binary": body("image/png", bytes(range(256))),
    "/body/gzip": body("application/json", gzip.compress(b'{"packed":true}'), **{"Content-Encoding": "gzip"}),
    "/body/gbk": body("text/plain; charset=gbk", "龙井茶".encode("gbk")),
    "/body/latin-1": body("text/plain; charset=iso-8859-1", "thé glacé".encode("latin-1")),
    "/body/crlf": body("text/csv", b"id,name\r\n1,sencha\r\n"),
    "/body/escaped": body("application/json", b'{"name":"\\u9f99\\u4e95"}\n'),
    "/body/escaped-upper": body("application/json", b'{"name":"\\u9F99\\u4E95"}'),
    "/body/compact": body("application/json", json.dumps(DOCUMENTS, separators=(",", ":")).encode()),
    "/body/vectors": body("application/json", VECTORS.encode()),
    "/body/feed": body("application/atom+xml", FEED.encode()),
    "/body/empty": lambda request: Response(status=204),
    "/keyed": keyed,
    "/login": lambda request: {"access_token": TOKEN, "expires_in": 3600},
    "/sign-in": sign_in,
    "/account": account,
    "/v1/chat/completions": complete,
    "/v1/embeddings": embed,
}

COMMANDS = [
    "record calls functions startup ranked command answers",
    "import foreign/har.har foreign/vcrpy.yaml --suite imported",
    "judge wiki",
    "accept",
    "replay ranked startup wiki --save-baseline saved.json",
    "wiki --evals-dir goldens/wiki --outputs outputs.json --config wikieval.yaml "
    "--baseline wikieval.json --write-baseline",
    "lint",
    "check",
]


def main(project):
    if (project / "cassettes").exists():
        sys.exit(f"{project} has its stored files, and they are never regenerated.")
    # Nothing else is passed on, since a cassette names the secret variables that its program could read.
    environment = {
        "PATH": str(Path(sys.executable).parent),
        "PYTHONDONTWRITEBYTECODE": "1",
        "SHOP_API_KEY": API_KEY,
        "SHOP_PASSWORD": PASSWORD,
    }
    with Server(ROUTES, port=PORT), socket.socket() as closed:
        closed.bind(("127.0.0.1", CLOSED_PORT))  # It never listens, so a connection is refused.
        for command in COMMANDS:
            arguments = [sys.executable, "-m", "evalkit", *command.split()]
            subprocess.run(arguments, cwd=project, env=environment, check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
