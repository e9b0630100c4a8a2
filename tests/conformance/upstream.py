"""What the conformance servers answer."""

import collections
import email
import gzip
import hashlib
import itertools
import json

import brotli
import zstandard
from support.server import Response

DOCUMENT = '{"results":[{"id":12345678901234567890,"score":0.10,"title":"中文 \\u00e9 🙂"}] }\n'.encode()
COMPRESS = {"gzip": gzip.compress, "br": brotli.compress, "zstd": zstandard.compress}
SESSION = "6f1c2a9be07d4c55a3b8d2e1f4a7c903"
WORDS = ["Hello", ", 世界", "!"]
CHUNKED = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
PROMISE_100_BYTES = b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: 100\r\n\r\n"


def routes():
    """Return the handlers of one server, by path."""
    attempts = collections.defaultdict(itertools.count)

    def attempt(key, of):
        """Count attempts in a cycle, so that the plain run and the recording meet the same failures."""
        return next(attempts[key]) % of

    def stall_once(request):
        return {"attempt": "second"} if attempt(request.target, 2) else request.wait()

    def chat(request):
        body = request.json()
        dialect = _anthropic if request.path == "/v1/messages" else _openai
        whole, events = dialect()
        behaviour = body["model"].split()[0]
        return _sdk(request, behaviour, body["model"], attempt, iter(events) if body.get("stream") else whole)

    def s3(request):
        if request.method == "PUT":
            return Response(headers={"ETag": f'"{hashlib.sha1(request.body).hexdigest()}"'})
        answer = (f"{word:16}\n" for word in WORDS * 2) if "/stream/" in request.path else "".join(WORDS)
        return _sdk(request, request.path.rpartition("/")[2], request.path, attempt, answer)

    return {
        "/json": _json,
        "/echo": lambda request: {"method": request.method, "got": request.body.decode("latin-1")},
        "/upload": _upload,
        "/status": _status,
        "/redirect": lambda r: Response("moved", int(r.query["code"]), {"Location": r.query["to"]}),
        "/login": _login,
        "/account": lambda request: {"signed_in": SESSION in request.headers.get("Cookie", "")},
        "/headers": _headers,
        "/cached": _cached,
        "/compressed": _compressed,
        "/text": _text,
        "/binary": lambda _: bytes(range(256)),
        "/until-close": lambda request: request.write(
            b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n\xff\x00"
        ),
        "/events": lambda request: _paced(request, (f"event: word\ndata: {word}\n\n" for word in WORDS)),
        "/endless": lambda request: _paced(request, (f"data: {n}\n\n" for n in itertools.count())),
        "/stall": lambda request: request.wait(),
        "/stall-once": stall_once,
        "/stall-in-body": _stall_in_body,
        "/reset": lambda request: request.reset(),
        "/hang-up": lambda _: None,
        "/cut-off": lambda request: _cut_off(request, PROMISE_100_BYTES + b"the start"),
        "/cut-off-chunks": lambda request: _cut_off(request, CHUNKED + _chunk("data: 1\n\n")),
        "/chat/completions": chat,
        "/v1/messages": chat,
        "*": s3,
    }


def _json(request):
    request.wait(float(request.query.get("wait", 0)))
    body = json.dumps(request.query, ensure_ascii=False).encode()[:-1] + b', "document": ' + DOCUMENT + b"}"
    return Response(body.replace(b"{, ", b"{"), headers={"Content-Type": "application/json"})


def _upload(request):
    form = email.message_from_bytes(
        f"Content-Type: {request.headers['Content-Type']}\n\n".encode() + request.body
    )
    return {part.get_filename(): part.get_payload(decode=True).hex() for part in form.get_payload()}


def _status(request):
    code = int(request.query["code"])
    return Response(b"" if code == 204 else {"error": "not today"}, code, reason="Words Of Our Own")


def _login(_):
    cookies = [
        "theme=dark; Path=/; Expires=Fri, 01 Jan 2100 00:00:00 GMT",
        f"sessionid={SESSION}; Path=/; HttpOnly",
    ]
    return Response("welcome", headers=[("Set-Cookie", cookie) for cookie in cookies])


def _headers(_):
    links = [("Link", '</2>; rel="next"'), ("X-Note", "café, twice"), ("Link", '</9>; rel="last"')]
    return Response("ok", headers=[*links, ("x-note", "")])


def _cached(request):
    fresh = request.headers["If-None-Match"] == '"v1"'
    return Response(b"" if fresh else "version one", 304 if fresh else 200, {"ETag": '"v1"'})


def _compressed(request):
    coding = request.query["with"]
    headers = {"Content-Type": "application/json", "Content-Encoding": coding}
    return Response(COMPRESS[coding](DOCUMENT), headers=headers)


def _text(request):
    charset = request.query["charset"]
    return Response("日本 表\r\n".encode(charset), headers={"Content-Type": f"text/html; charset={charset}"})


def _paced(request, pieces):
    for piece in pieces:
        yield piece
        request.wait(0.01)


def _stall_in_body(request):
    request.write(PROMISE_100_BYTES + b"the start")
    request.wait()


def _cut_off(request, data):
    request.write(data)
    request.wait(0.05)


def _chunk(text):
    return b"%x\r\n%s\r\n" % (len(text.encode()), text.encode())


def _sdk(request, behaviour, key, attempt, answer):
    """Give an SDK its answer, or fail in the way that `behaviour` names."""
    if behaviour == "stall":
        return request.wait()
    if behaviour == "cut-off":
        return _cut_off(request, CHUNKED + b"".join(map(_chunk, itertools.islice(answer, 3))))
    if behaviour == "endless":
        start = list(itertools.islice(answer, 3))
        return _paced(request, itertools.chain(start, itertools.repeat(start[-1])))
    status = {"limited": 429, "flaky": (429, 500, 200)[attempt(key, 3)]}.get(behaviour, 200)
    if status == 200:
        return answer
    if request.path.startswith("/bucket"):
        return Response(b"<Error><Code>Busy</Code><Message>slow down</Message></Error>", status)
    return Response({"error": {"message": "slow down"}}, status, {"Retry-After-Ms": "10"})


def _openai():
    head = {"id": "chatcmpl-1", "created": 1700000000, "model": "scripted"}
    message = {"role": "assistant", "content": "".join(WORDS)}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    deltas = [{"index": 0, "delta": {"content": word}, "finish_reason": None} for word in WORDS]
    deltas.append({"index": 0, "delta": {}, "finish_reason": "stop"})
    chunks = [{**head, "object": "chat.completion.chunk", "choices": [delta]} for delta in deltas]
    events = [f"data: {json.dumps(chunk, ensure_ascii=False)}\n\n" for chunk in chunks]
    return {**head, "object": "chat.completion", "choices": [choice]}, [*events, "data: [DONE]\n\n"]


def _anthropic():
    usage = {"input_tokens": 5, "output_tokens": 3}
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": "scripted", "usage": usage}
    deltas = [{"type": "text_delta", "text": word} for word in WORDS]
    events = [
        {"type": "message_start", "message": {**head, "content": []}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]
    whole = {**head, "content": [{"type": "text", "text": "".join(WORDS)}], "stop_reason": "end_turn"}
    return whole, [f"event: {one['type']}\ndata: {json.dumps(one, ensure_ascii=False)}\n\n" for one in events]
