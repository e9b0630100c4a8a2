"""Serves the shop on loopback. As a script it prints its ports, and stops at the end of its input."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
from shop import SHAPES, Note


def obey(note, context):
    time.sleep(note.delay)
    if note.text in grpc.StatusCode.__members__:
        context.set_trailing_metadata([("why", "asked"), ("more-bin", b"\xff\x00%41")])
        context.abort(grpc.StatusCode[note.text], "no such\nthing: é")


def Ask(note, context):
    context.send_initial_metadata([("shard", "1"), ("shard", "2")])
    obey(note, context)
    context.set_trailing_metadata([("cost", "3")])
    tenant = dict(context.invocation_metadata()).get("tenant", "")
    return Note(text=note.text.upper() + tenant, blob=note.blob[::-1])


def Spell(note, context):
    for word in note.text.split():
        obey(Note(text=word, delay=note.delay), context)
        yield Note(text=word)
    context.set_trailing_metadata([("cost", "4")])


def Join(notes, context):
    words = []
    for note in notes:
        obey(note, context)
        words.append(note.text)
    return Note(text="+".join(words))


def Chat(notes, context):
    said = ""
    for note in notes:
        obey(note, context)
        said += note.text
        yield Note(text=said)


def new_server():
    handlers = {"Reverse": grpc.unary_unary_rpc_method_handler(lambda data, context: data[::-1])}
    for name, shape in SHAPES.items():
        make = getattr(grpc, f"{shape}_rpc_method_handler")
        handlers[name] = make(globals()[name], Note.FromString, Note.SerializeToString)
    server = grpc.server(ThreadPoolExecutor(32))
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("shop.Shop", handlers)])
    return server


if __name__ == "__main__":
    server = new_server()
    pem = Path(sys.argv[1]).read_bytes()
    plain = server.add_insecure_port("127.0.0.1:0")
    secure = server.add_secure_port("127.0.0.1:0", grpc.ssl_server_credentials([(pem, pem)]))
    server.start()
    print(plain, secure, flush=True)
    sys.stdin.read()
