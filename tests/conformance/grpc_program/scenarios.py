"""Each scenario returns all that the program saw. As a script, this prints that for the given scenarios."""

import asyncio
import json
import os
import queue
import sys
import time
from pathlib import Path

import grpc
from shop import Note, Stub

ADDRESS, SECURE, CLOSED = os.environ["SHOP"].split()
CHANNEL = grpc.insecure_channel(ADDRESS)
grpc.channel_ready_future(CHANNEL).result(timeout=30)
STUB = Stub(CHANNEL)
AT_IMPORT = STUB.Ask(Note(text="import")).text


def notes(text, **more):
    return [Note(text=word, **more) for word in text.split()]


def endless():
    yield from notes("a NOT_FOUND")
    while True:
        time.sleep(0.5)
        yield Note()


def pairs(metadata):
    return [[name, repr(value)] for name, value in metadata]


def described(error):
    if not isinstance(error, grpc.RpcError):
        return type(error).__name__
    code = error.code()
    if code in (grpc.StatusCode.DEADLINE_EXCEEDED, grpc.StatusCode.UNAVAILABLE):  # their details vary
        return [type(error).__name__, code.name]
    return [type(error).__name__, code.name, error.details(), pairs(error.trailing_metadata())]


def attempt(function, *args, **kwargs):
    try:
        return function(*args, **kwargs).text
    except Exception as error:
        return described(error)


def read_all(call):
    seen = []
    try:
        seen.extend(note.text for note in call)
    except grpc.RpcError as error:
        seen.append(described(error))
    return seen


async def attempt_async(awaitable):
    try:
        return (await awaitable).text
    except (Exception, asyncio.CancelledError) as error:
        return described(error)


async def read_all_async(call):
    seen = []
    try:
        async for note in call:
            seen.append(note.text)
    except grpc.RpcError as error:
        seen.append(described(error))
    return seen


def secure_credentials():
    def add_tenant(context, callback):
        callback(
            [("tenant", context.method_name), ("authorization", f"Bearer {os.environ['SHOP_TOKEN']}")], None
        )

    tls = grpc.ssl_channel_credentials(Path("ca.pem").read_bytes())
    return grpc.composite_channel_credentials(tls, grpc.metadata_call_credentials(add_tenant))


def unary():
    note, call = STUB.Ask.with_call(
        Note(text="é\n", blob=b"\xff%41"), metadata=[("tenant", "t"), ("a-bin", b"\xff")]
    )
    metadata = [
        pairs(call.initial_metadata()),
        pairs(call.trailing_metadata()),
        call.trailing_metadata()[0].key,
    ]
    raw = [repr(STUB.Reverse(data)) for data in (b"", b"tea", b"\x80\x00")]
    return [AT_IMPORT, note.text, repr(note.blob), metadata, call.code().name, raw]


async def unary_async(stub):
    call = stub.Ask(Note(text="tea"), metadata=[("tenant", "t")])
    early = pairs(await call.initial_metadata())
    return [
        early,
        (await call).text,
        pairs(await call.trailing_metadata()),
        (await call.code()).name,
        call.done(),
    ]


def statuses():
    with grpc.insecure_channel(CLOSED) as channel:
        refused = attempt(Stub(channel).Ask, Note())
    invalid = attempt(STUB.Ask, Note(), metadata=[("Upper", "case")])
    stub = Stub(grpc.insecure_channel(ADDRESS))  # only the stub keeps this channel open
    future = stub.Ask.future(Note(text="ABORTED"))
    return [attempt(STUB.Ask, Note(text="NOT_FOUND")), attempt(future.result), refused, invalid]


async def statuses_async(stub):
    async with grpc.aio.insecure_channel(CLOSED) as channel:
        refused = await attempt_async(Stub(channel).Ask(Note()))
    return [await attempt_async(stub.Ask(Note(text="NOT_FOUND"))), refused]


def streams():
    call = STUB.Spell(Note(text="a b c"))
    spelled = [
        read_all(call),
        pairs(call.trailing_metadata()),
        read_all(STUB.Spell(Note(text="a NOT_FOUND"))),
    ]
    joined = [
        STUB.Join(iter(notes("a b"))).text,
        STUB.Join.future(iter([])).result().text,
        attempt(STUB.Join, endless()),
    ]
    return [spelled, read_all(STUB.Spell(Note())), joined, read_all(STUB.Chat(iter(notes("a b c"))))]


async def streams_async(stub):
    call = stub.Spell(Note(text="a b"))
    read = [(await call.read()).text, (await call.read()).text, await call.read() is grpc.aio.EOF]
    upload = stub.Join()
    for note in notes("x y"):
        await upload.write(note)
    await upload.done_writing()
    joined = [(await upload).text, (await stub.Join(notes("a b"))).text]
    failed = await read_all_async(stub.Spell(Note(text="a NOT_FOUND", delay=0.05)))
    return [
        read,
        pairs(await call.trailing_metadata()),
        joined,
        failed,
        await read_all_async(stub.Chat(notes("a b"))),
    ]


def dialogue():
    outbox = queue.Queue()
    outbox.put(Note(text="a"))
    seen = []
    for answer in STUB.Chat(iter(outbox.get, None)):
        seen.append(answer.text)
        outbox.put(Note(text=answer.text + "!") if len(seen) < 3 else None)
    return seen


async def dialogue_async(stub):
    async def talk(text):
        call = stub.Chat()
        for _ in range(2):
            await call.write(Note(text=text))
            text = (await call.read()).text + "!"
        await call.write(Note(text="same"))
        await call.done_writing()
        return [(await call.read()).text, await call.read() is grpc.aio.EOF]

    return await asyncio.gather(talk("a"), talk("b"))


def deadlines():
    late = attempt(STUB.Ask, Note(delay=5), timeout=0.2)
    stream = read_all(STUB.Spell(Note(text="a", delay=5), timeout=0.2))
    chat = read_all(STUB.Chat(iter(notes("a", delay=5)), timeout=0.2))
    return [late, stream, chat, attempt(STUB.Ask, Note(text="soon"), timeout=30)]


async def deadlines_async(stub):
    late = await attempt_async(stub.Ask(Note(delay=5), timeout=0.2))
    return [late, await attempt_async(asyncio.wait_for(stub.Ask(Note(delay=6)), 0.2))]


def futures():
    finished = queue.Queue()
    calls = [STUB.Ask.future(Note(text=text, delay=delay)) for text, delay in (("slow", 0.8), ("fast", 0))]
    for call in calls:
        call.add_done_callback(lambda call: finished.put(call.result().text))
    return [attempt(calls[0].result, timeout=0.05), finished.get(), finished.get()]


def cancellation():
    future = STUB.Ask.future(Note(delay=5))
    stream = STUB.Spell(Note(text="a b c d e f g h", delay=0.3))
    first = next(stream).text
    seen = [future.cancel(), attempt(future.result), first, stream.cancel(), read_all(stream)]
    with grpc.insecure_channel(ADDRESS) as channel:
        stub = Stub(channel)
        unfinished = stub.Ask.future(Note(delay=6))
    return [*seen, attempt(unfinished.result)[:2], attempt(stub.Ask, Note())]


async def cancellation_async(stub):
    call = stub.Ask(Note(delay=5))
    await asyncio.sleep(0.05)
    unsent = stub.Ask(Note(delay=6))
    return [unsent.cancel(), call.cancel(), await attempt_async(call), call.cancelled(), await call.details()]


def interceptors():
    class Retry(grpc.UnaryUnaryClientInterceptor):
        def intercept_unary_unary(self, proceed, details, note):
            call = proceed(details, note)
            return proceed(details._replace(metadata=[("tenant", call.code().name)]), Note(text="again "))

    return Stub(grpc.intercept_channel(CHANNEL, Retry())).Ask(Note(text="ABORTED")).text


async def interceptors_async(stub):
    class AddTenant(grpc.aio.UnaryUnaryClientInterceptor):
        async def intercept_unary_unary(self, proceed, details, note):
            return await proceed(details._replace(metadata=grpc.aio.Metadata(("tenant", "t"))), note)

    async with grpc.aio.insecure_channel(ADDRESS, interceptors=[AddTenant()]) as channel:
        return (await Stub(channel).Ask(Note(text="tea"))).text


def secure():
    token = os.environ["SHOP_TOKEN"]
    with grpc.secure_channel(f"dns:///{SECURE}", secure_credentials()) as channel:
        stub = Stub(channel)
        chat = read_all(stub.Chat(iter([Note(text="a", blob=b"\xff\n" + token.encode()), Note(text="b")])))
        return [stub.Ask(Note(text="tls ", password="k3Jx9Qw7Lm2Zp8Rt")).text, chat]


async def secure_async(stub):
    async with grpc.aio.secure_channel(SECURE, secure_credentials()) as channel:
        return (await Stub(channel).Ask(Note(text="tls "))).text


def readiness():
    with grpc.insecure_channel(CLOSED) as channel:
        never = attempt(grpc.channel_ready_future(channel).result, timeout=0.2)
    return [grpc.channel_ready_future(CHANNEL).result(timeout=30), never]


async def readiness_async(stub):
    async with grpc.aio.insecure_channel(CLOSED) as channel:
        never = await attempt_async(asyncio.wait_for(channel.channel_ready(), 0.2))
    async with grpc.aio.insecure_channel(ADDRESS) as channel:
        idle = channel.get_state(try_to_connect=True)
        await channel.wait_for_state_change(idle)
        await channel.channel_ready()
        return [never, idle.name, channel.get_state().name]


async def with_stub(scenario):
    async with grpc.aio.insecure_channel(ADDRESS) as channel:
        return await scenario(Stub(channel))


def run(name):
    scenario = globals()[name]
    seen = asyncio.run(with_stub(scenario)) if name.endswith("_async") else scenario()
    if "SEEN" in os.environ:
        Path(os.environ["SEEN"], name).write_text(json.dumps(seen))
    return seen


if __name__ == "__main__":
    for name in sys.argv[1:]:
        run(name)
