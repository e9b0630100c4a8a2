"""The real openai, anthropic and AWS SDKs, with clients made at import."""

import inspect
import os
from importlib import import_module

from observe import CA_FILE, IMPATIENT, PATIENT, SERVERS, both_schemes, closed, loop, name, trust

KEY = "made-up-key-0123456789abcdef"
QUESTION = [{"role": "user", "content": "你好, what is new?"}]


def awaited(value):
    """Return the value, awaited if need be, so that one scenario drives both forms of an SDK."""

    async def wait():
        return await value

    return loop().run(wait()) if inspect.isawaitable(value) else value


def items_of(stream):
    """Yield the items of a sync or an async stream."""
    if not hasattr(stream, "__aiter__"):
        yield from stream
        return
    while (item := awaited(anext(stream, None))) is not None:
        yield item


class Chat:
    """`behaviour` travels as the model's name, and tells the server what to do."""

    def __init__(self, label, kind):
        self.label = label
        module = import_module(label.removesuffix("-async"))
        http = module.DefaultAsyncHttpxClient if "async" in label else module.DefaultHttpxClient
        self.module = module
        self.sdk = getattr(module, kind)(
            api_key=KEY, base_url=SERVERS["http"], http_client=http(verify=trust())
        )
        self.endpoint(self.sdk)  # the SDKs import their resources on first use

    def endpoint(self, sdk):
        return sdk.chat.completions if self.module.__name__ == "openai" else sdk.messages

    def create(self, base, behaviour, retries=0, timeout=PATIENT, **options):
        timeout = self.module.Timeout(PATIENT, read=timeout)
        sdk = self.sdk.with_options(base_url=base, max_retries=retries, timeout=timeout)
        model = f"{behaviour} {self.label}"
        return awaited(self.endpoint(sdk).create(model=model, messages=QUESTION, max_tokens=50, **options))

    def ask(self, base, behaviour, **options):
        return self.create(base, behaviour, **options).to_dict(mode="json")

    def stream(self, base, behaviour):
        stream = self.create(base, behaviour, stream=True)
        try:
            for event in items_of(stream):
                yield event.to_dict(mode="json")
        finally:
            awaited(stream.close())


class S3:
    """`behaviour` travels as the object's key."""

    def __init__(self):
        self.session = import_module("botocore.session").get_session()
        self.sdks = {(base, 0, PATIENT): self.make(base, 0, PATIENT) for base in SERVERS.values()}

    def make(self, base, retries, timeout):
        from botocore.config import Config

        return self.session.create_client(
            "s3",
            region_name="us-east-1",
            endpoint_url=base,
            aws_access_key_id="MADEUPACCESSKEY00000",
            aws_secret_access_key=KEY,
            verify=CA_FILE,
            config=Config(read_timeout=timeout, retries={"max_attempts": retries}),
        )

    def sdk(self, base, retries=0, timeout=PATIENT):
        return self.sdks.get((base, retries, timeout)) or self.make(base, retries, timeout)

    def ask(self, base, behaviour, **options):
        sdk = self.sdk(base, **options)
        reply = sdk.get_object(Bucket="bucket", Key=behaviour)
        body = reply["Body"].read()
        stored = sdk.put_object(Bucket="bucket", Key="copy", Body=body)
        return [body.decode(), reply["ResponseMetadata"]["RetryAttempts"], stored["ETag"]]

    def stream(self, base, behaviour):
        body = self.sdk(base).get_object(Bucket="bucket", Key=f"stream/{behaviour}")["Body"]
        try:
            yield from (line.decode() for line in body.iter_lines(chunk_size=8))
        finally:
            body.close()


CHATS = {
    "openai": "OpenAI",
    "openai-async": "AsyncOpenAI",
    "anthropic": "Anthropic",
    "anthropic-async": "AsyncAnthropic",
}
# Only those that are tested, since each SDK takes seconds to import.
CLIENTS = {
    label: Chat(label, CHATS[label]) if label in CHATS else S3() for label in os.environ["CLIENTS"].split()
}


def run(scenario, client):
    return both_schemes(f"{scenario}--{client}", globals()[scenario], CLIENTS[client])


def _failure(function, *args, **options):
    try:
        return function(*args, **options)
    except Exception as error:
        cause = error.__cause__
        return {"error": name(type(error)), "cause": cause and name(type(cause)), "message": str(error)}


def sdk_answer(client, base):
    return client.ask(base, "answer")


def sdk_stream(client, base):
    return list(client.stream(base, "answer"))


def sdk_stream_left(client, base):
    events = client.stream(base, "endless")
    seen = [next(events) for _ in range(3)]
    events.close()
    return seen


def sdk_stream_cut_off(client, base):
    seen = []
    return [seen, _failure(seen.extend, client.stream(base, "cut-off"))]


def sdk_retry(client, base):
    return client.ask(base, "flaky", retries=2)


def sdk_error_status(client, base):
    return _failure(client.ask, base, "limited")


def sdk_timeout(client, base):
    return _failure(client.ask, base, "stall", timeout=IMPATIENT)


def sdk_refused(client, base):
    return _failure(client.ask, closed(base), "answer")
