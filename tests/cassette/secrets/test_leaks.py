"""No credential reaches disk or a report: by source, place and encoding, and by the last check."""

import base64
import gzip
import json
import os
import random
import string
from pathlib import Path
from urllib.parse import unquote

import pytest
from support.graded import give
from support.model_replies import completion
from support.server import Response, Server

from evalkit.cassette import store

PROGRAM = (Path(__file__).with_name("programs") / "plants.py").read_text("utf-8")
SOURCES = ["variable", "env_file", "json_file", "toml_file", "login", "answer", "use"]
ENCODINGS = ["plain", "in_a_sentence", "url", "json", "base64", "base64_twice", "hex"]
PLACES = ["path", "query", "header", "form", "json", "multipart", "xml", "stream", "parts"]
ALPHABETS = [
    string.hexdigits[:16],
    string.ascii_letters + string.digits,
    string.ascii_letters + "0123456789-_",
]
SEED = int(os.environ.get("SECRETS_SEED", "1"))
WINDOW = 10  # characters of a secret that must not be found together


def look_alikes(draw):
    """Data with the names and shapes of secrets."""
    ids = [f"{draw.getrandbits(96):024x}" for _ in range(4)]
    return {
        "rows": [
            {"key": each, "token": each[::-1], "session_key": each, "access_key": "Ctrl+S"} for each in ids
        ],
        "model_key": draw.choice(["gpt-4o-mini", "text-embedding-3-small"]),
        "account_key": f"ACME-{draw.randrange(10**5):05}",
        "next_page_token": base64.b64encode(draw.randbytes(18)).decode(),
        "form": {"password": "Reset your password", "api_key": "YOUR_API_KEY", "has_secret": "maybe-1"},
        "text": f'Call https://a.example/?api_key={ids[0]} or send {{"password": "s3cr3t-9"}} to it.',
    }


def traces(secret):
    """Yield what would show a secret, or a part of it, in any of the encodings."""
    for start in range(len(secret) - WINDOW + 1):
        part = secret[start : start + WINDOW].encode()
        yield from (part.decode(), part.hex(), base64.b64encode(part).decode()[:12])
    yield base64.b64encode(base64.b64encode(secret.encode())).decode()[:24]


def events(request):
    text = request.body.decode()
    for start in range(0, len(text), 7):
        choice = {"index": 0, "delta": {"content": text[start : start + 7]}}
        yield f"data: {json.dumps({'choices': [choice]})}\n\n"


def plans(draw):
    """Each pair of a place and an encoding, with a source for each in turn. Only plain text is cut up."""
    pairs = [(place, encoding) for place in PLACES for encoding in ENCODINGS]
    pairs = [(place, "plain" if place == "parts" else encoding) for place, encoding in pairs]
    sources = SOURCES * len(PLACES)
    draw.shuffle(sources)
    for number, (source, (place, encoding)) in enumerate(zip(sources, pairs, strict=True)):
        yield {"number": number, "source": source, "encoding": encoding, "place": place}


def test_planted_secrets_stay_off_disk_and_planted_data_comes_back_whole(project):
    draw = random.Random(SEED)
    cases = [{"id": "-".join(map(str, plan.values())), "input": plan} for plan in plans(draw)]
    secrets = ["".join(draw.choices(draw.choice(ALPHABETS), k=draw.randrange(34, 50))) for _ in cases]
    data = [look_alikes(draw) for _ in cases]

    def of(source):
        return [
            (case["input"]["number"], key)
            for case, key in zip(cases, secrets, strict=True)
            if case["input"]["source"] == source
        ]

    def answer(request):
        _, kind, last = [*request.path.split("/"), ""][:3]
        if kind == "echo":
            return {"seen": [unquote(request.target), request.headers.get("X-Note"), request.body.decode()]}
        if kind in ("login", "plain"):
            return {"data": {"token": secrets[int(last)]}} if kind == "login" else {"t": secrets[int(last)]}
        return data[int(last)] if kind == "data" else events(request) if kind == "stream" else {}

    keys = {f"S{number}_API_KEY": key for number, key in of("variable")}
    keys |= {f"SERVICE{number}": key for number, key in of("use")}
    project.pipeline(PROGRAM.replace("answer.text", "joined(answer)") + JOINED, cases)
    project.write(".env", "\n".join(f"E{number}_TOKEN={key}" for number, key in of("env_file")))
    project.write(
        "config.json", json.dumps({f"s{number}": {"api_key": key} for number, key in of("json_file")})
    )
    project.write(
        "settings.toml", "\n".join(f's{number}.password = "{key}"' for number, key in of("toml_file"))
    )
    with Server({"*": answer}) as server:
        env = {"URL": server.url}
        shown = project.evalkit("record", "--keep-going", env=env | keys).stdout
    project.evalkit("accept", env=env)
    shown += project.evalkit("check", "--json", "--html", "report.html", env=env).stdout
    shown += project.evalkit("show", "--verbose", *(f"--case={case['id']}" for case in cases), env=env).stdout
    project.evalkit("lint", env=env | keys)

    written = [*project.root.glob("cassettes/s/*"), project.root / "goldens/s/baseline.json"]
    everything = shown + "".join(path.read_text("utf-8") for path in [*written, project.root / "report.html"])
    for case, secret, planted in zip(cases, secrets, data, strict=True):
        assert not [trace for trace in traces(secret) if trace in everything], case["id"]
        stored = store.load(project.root / f"cassettes/s/{case['id']}.yaml").calls[-1].response.body
        assert stored == json.dumps(planted).encode(), case["id"]


JOINED = """
def joined(answer):
    if not answer.text.startswith("data:"):
        return answer.text
    events = [json.loads(line[6:]) for line in answer.text.splitlines() if line]
    return "".join(event["choices"][0]["delta"]["content"] for event in events)
"""

ECHOES_KEY = """
    import os, requests
    def run(query):
        return requests.get(os.environ["URL"], headers={"X-Api-Key": os.environ["MY_API_KEY"]}).status_code
"""
KEY = "planted1Aa2Bb3Cc4Dd"


@pytest.mark.parametrize(
    "body",
    [
        gzip.compress(KEY.encode()),
        "".join(f"&#{ord(char)};" for char in KEY),
        "".join(f"%{ord(char):X}" for char in KEY),
    ],
    ids=["gzip", "entities", "percent"],
)
def test_a_cassette_is_not_written_where_a_secret_cannot_be_replaced(project, body):
    project.pipeline(ECHOES_KEY)
    with Server({"/": lambda _: body}) as server:
        done = project.evalkit("record", env={"URL": server.url, "MY_API_KEY": KEY}, status=1)
    assert "a secret (MY_API_KEY) would stand in the answer of call 1" in done.stdout
    assert KEY not in done.stdout + done.stderr
    assert not (project.root / "cassettes").exists()


def test_nor_is_a_baseline_or_a_report(project):
    project.write("evalkit.toml", '[suites.s]\noutputs = "outputs.json"')
    project.write("goldens/s/cases.yaml", "- {id: one, input: q}")
    project.write("outputs.json", json.dumps({"one": "".join(f"%{ord(char):X}" for char in KEY)}))
    for command in (["accept"], ["replay", "--html", "report.html"]):
        error = project.evalkit(*command, env={"MY_API_KEY": KEY}, status=1).stderr
        assert "was not written: a secret (MY_API_KEY) would stand in line" in error
    assert not (project.root / "goldens/s/baseline.json").exists()
    assert not (project.root / "report.html").exists()


@pytest.mark.large
def test_accounts_and_the_user_of_a_login_are_replaced_and_not_needed_at_replay(project):
    project.pipeline("""
        import os, requests
        def run(query):
            login = os.environ["DNS_USERNAME"], os.environ["DNS_PASSWORD"]
            return requests.get(os.environ["URL"], auth=login, headers={"X-Org-Id": os.environ["ORG"]}).text
    """)
    headers = {
        "OpenAI-Organization": "org-planted",
        "OpenAI-Project": "proj_planted1Aa",
        "X-User": "planted.me",
    }
    with Server({"/": lambda _: Response("ok", headers=headers)}) as server:
        keys = {"DNS_USERNAME": "planted.me", "DNS_PASSWORD": "planted2Bb", "ORG": "planted-inc"}
        project.evalkit("record", env={"URL": server.url} | keys)
    assert "planted" not in project.read("cassettes/s/one.yaml")
    project.evalkit("accept", env={"URL": server.url})


@pytest.mark.large
def test_a_signature_is_new_each_time_in_a_header_and_in_a_query_alike(project):
    project.pipeline("""
        import hmac, os, time, requests
        def run(query):
            mark = hmac.new(os.environ["MY_SECRET"].encode(), str(time.time()).encode(), "sha256").hexdigest()
            requests.get(os.environ["URL"], params={"signature": mark})
            requests.get(os.environ["URL"], headers={"X-Signature": mark})
            return requests.get(os.environ["URL"], headers={"Authorization": f"HMAC me:{mark}"}).text
    """)
    with Server({"/": lambda _: "ok"}) as server:
        project.evalkit("record", env={"URL": server.url, "MY_SECRET": KEY})
    assert server.requests[0].query["signature"] not in project.read("cassettes/s/one.yaml")


def test_nor_does_it_go_to_a_judge(project):
    hidden = "".join(f"%{ord(char):X}" for char in KEY)
    cases = [{"id": name, "input": "My password is planted7", "rubric": "Is polite"} for name in "ab"]
    project.write("goldens/s/cases.yaml", json.dumps(cases))
    project.write("outputs.json", json.dumps({"a": hidden, "b": "Hello"}))
    with Server({"*": lambda _: completion('{"score": 1, "reason": "yes"}')}) as server:
        judge = f'{{enabled = true, provider = "openai", model = "m", base_url = "{server.url}"}}'
        project.write("evalkit.toml", f'[suites.s]\noutputs = "outputs.json"\njudge = {judge}')
        done = project.evalkit("judge", env={"MY_API_KEY": KEY, "OPENAI_API_KEY": "x"}, status=1)
    assert "the model would get a secret (MY_API_KEY)" in done.stdout + done.stderr
    [request] = server.requests
    assert b"My password is __SECRET_password__" in request.body


@pytest.mark.large
def test_nor_to_an_embedding_model_or_one_that_labels(project):
    hidden = "".join(f"%{ord(char):X}" for char in KEY)
    env = {"MY_API_KEY": KEY, "OPENAI_API_KEY": "x"}
    with Server({"*": lambda _: {}}) as server:
        embedding = f'embedding = {{backend = "e", base_url = "{server.url}"}}'
        give(project, {"q": hidden}, [{"id": "q", "expected": "Hello"}], embedding)
        embedded = project.evalkit("judge", env=env, status=1)
        judge = f'judge = {{enabled = true, model = "m", base_url = "{server.url}"}}'
        give(project, {"q": [{"url": "a", "text": hidden}]}, [{"id": "q", "relevant": {}}], judge)
        labelled = project.evalkit("label", "--judge", env=env, status=1)
    for done in (embedded, labelled):
        assert "the model would get a secret (MY_API_KEY)" in done.stdout + done.stderr
    assert not server.requests
