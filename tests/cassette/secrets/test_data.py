"""Data stays data, and what the user names never does."""

import base64
import json
import random
import re

import pytest
from interop.sample_files import FETCH
from interop.test_public_files import from_vcr
from support.project import DATA, needs_data
from support.server import Response, Server

from evalkit.cassette import store

CALL = """
    import os, requests
    def call(path, body=None):
        return requests.post(os.environ["URL"] + path, json=body).json()
    def run(query):
        return {}
"""


def record(project, expression, answer, settings="", case_input="q", status=0):
    """Record a one-line program against an engine that always gives this answer. Return its variables."""
    project.pipeline(CALL.format(expression), [{"id": "one", "input": case_input}], settings)
    with Server({"*": lambda _: answer}) as server:
        env = {"URL": server.url}
        return env, project.evalkit("record", env=env, status=status).stdout


def test_documents_about_keys_can_be_cut_up_for_a_prompt(project):
    samples = [
        "Call https://api.example/v1/q?api_key=YOUR_API_KEY to search. ",
        "Set postgres://postgres:mysecretpassword@localhost/db and start. ",
        'POST {"user": "bob", "password": "changeme123"} to log in. ',
        "export AWS_ACCESS_KEY_ID=AKIAIOSFODNN7EXAMPLE OPENAI_API_KEY=sk-" + "x" * 48,
    ]
    key = "ghp_" + "a1B2c3D4e5F6" * 3
    texts = [text + "More words. " * 9 for text in [*samples, f"Someone pasted {key} here. "]]
    record(
        project, 'call("/llm", [text[:size] for text in call("/search") for size in (40, 99)]) and 1', texts
    )
    answer = json.loads(store.load(project.root / "cassettes/s/one.yaml").calls[0].response.body)
    assert answer[:-1] == texts[:-1]
    assert len(answer[-1]) == len(texts[-1])
    assert "a1B2c3D4" not in project.read("cassettes/s/one.yaml")


def test_a_secret_that_the_program_never_reads_changes_nothing(project):
    answer = {"title": "Why password123 is weak", "url": "https://x.example/elasticsearch"}
    env, _ = record(project, 'call("/s?index=elasticsearch")', answer)
    project.evalkit("accept", env=env)
    project.evalkit(
        "check", env=env | {"POSTGRES_PASSWORD": "password123", "ELASTIC_PASSWORD": "elasticsearch"}
    )


def test_a_password_that_is_a_word_of_the_data_too_is_replaced_only_as_a_password(project):
    project.pipeline(
        CALL.format('call("/s?db=postgres", {"user": "postgres", "password": os.environ["PASSWORD"]})')
    )
    with Server({"*": lambda _: {"title": "postgres tuning"}}) as server:
        project.evalkit("record", env={"URL": server.url, "PASSWORD": "postgres"})
    cassette = project.read("cassettes/s/one.yaml")
    assert '"user": "postgres", "password": "__SECRET_PASSWORD__"' in cassette
    assert "postgres tuning" in cassette


PERSON = {
    "full_name": "Jane Doe",
    "surname": "Kowalski",
    "phone": 15550123456,
    "address": {"street": "12 Elm Street", "floor": 7, "lines": ["Flat 9b"]},
    "password": "correct horse battery staple",
}


@pytest.mark.parametrize("case_input", ["q", "Who is Jane Doe?"])
def test_what_the_settings_name_is_replaced_whatever_its_type(project, case_input):
    expression = (
        """[me := call("/me"), me["phone"] + 0, call("/llm", f"{query} {me['full_name']}, {me['phone']}")]"""
    )
    settings = 'secrets = ["full_name", "surname", "phone", "address"]'
    env, _ = record(project, expression, PERSON, settings, case_input)
    project.evalkit("accept", env=env)
    project.evalkit("lint", env=env)
    stored = project.read("cassettes/s/one.yaml") + project.read("goldens/s/baseline.json")
    for value in ("Jane", "Kowalski", "15550123456", "Elm", '"floor": 7', "Flat", "horse"):
        assert value not in stored


@pytest.mark.large
def test_record_names_redaction_where_it_is_why_a_replay_differs(project):
    rows = [{"id": 1, "api_key": "ACME-00017", "password": "Tr0ub4dor-3"}]
    expression = '[row["id"] for row in call("/s") if row["api_key"].startswith("ACME")]'
    _, printed = record(project, expression, rows, status=2)
    assert "Redaction is why the replay differs: with the real value of api_key it is the same" in printed
    assert "not_secrets" in printed
    (project.root / "cassettes/s/one.yaml").unlink()  # its engine is gone: the next one has another port
    record(project, expression, rows, 'not_secrets = ["api_key"]')


@pytest.mark.large
def test_but_not_where_something_else_is(project):
    _, printed = record(project, '[call("/s"), os.urandom(8).hex()]', {"password": "Tr0ub4dor-3"}, status=2)
    assert "Redaction" not in printed


@pytest.mark.large
def test_many_secrets_stay_apart(project):
    draw = random.Random(1)
    rows = [
        {"access_token": f"{draw.getrandbits(128):032x}", "tracking_token": f"{n:032x}"} for n in range(3000)
    ]
    env, _ = record(project, '[len({row["access_token"] for row in call("/")})]', rows)
    assert project.cases("replay", env=env)["one"]["output"] == [3000]
    cassette = project.read("cassettes/s/one.yaml")
    assert rows[-1]["access_token"] not in cassette
    assert rows[-1]["tracking_token"] in cassette


@needs_data
@pytest.mark.large
def test_recording_public_cassettes_again_alters_no_body(project, capsys):
    files = sorted(path for path in (DATA / "vcr").rglob("*") if path.is_file())
    recorded = [list(from_vcr(path)) for path in files]

    def as_bytes(body):
        return body if isinstance(body, bytes) else json.dumps(body).encode()

    def answer(request):
        _, file, number, *_ = request.path.split("/")
        return Response(as_bytes(recorded[int(file)][int(number)][-1]))

    with Server({"*": answer}) as server:
        cases = []
        for file, calls in enumerate(recorded):
            sent = []
            for number, (_, url, body, *_) in enumerate(calls):
                address = f"{server.url}/{file}/{number}/{url.split('/', 3)[-1]}"
                sent.append(["POST", address, base64.b64encode(body).decode(), {}])
            cases.append({"id": str(file), "input": {"calls": sent}})
        project.pipeline(FETCH, cases)
        project.evalkit("record")

    altered = []
    for file, calls in enumerate(recorded):
        stored = store.load(project.root / f"cassettes/s/{file}.yaml").calls
        for (_, _, sent, _, body), call in zip(calls, stored, strict=True):
            pairs = (sent, call.request.body), (as_bytes(body), call.response.body)
            altered += [(files[file].name, new) for old, new in pairs if old != new]
    with capsys.disabled():
        print(f"\n{len(altered)} of {2 * sum(map(len, recorded))} public bodies altered")
    assert altered == []


@pytest.mark.large
def test_a_page_with_keys_behind_escapes_and_a_token_in_its_text_is_recorded(project):
    key = "AIza" + "a1B2c3D4e5F6" * 2 + "g7H8i9J0kLm"
    claims = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhbm5hIiwiZXhwIjo1fQ"
    page = (
        rf"<html><script>u='?key\u003d{key}'</script><p>Send {claims}.x9Y8z7W6v5U4t3S2r1Q0p9O8 as the token"
    )
    program = CALL.replace(".json()", ".text")
    project.pipeline(program.format('call("/llm", [call("/")[:size] for size in (60, 110, 150)])'))
    with Server({"*": lambda _: page}) as server:
        project.evalkit("record", env={"URL": server.url})
    cassette = project.read("cassettes/s/one.yaml")
    assert claims in cassette
    assert "a1B2c3D4" not in cassette
    assert "x9Y8z7W6" not in cassette


@pytest.mark.large
def test_a_local_document_about_keys_is_no_configuration(project):
    project.write("api-keys.md", "api_key: 9f86d081884c7d659a2f\npassword: Tr0ub4dor-3\n")
    record(project, 'call("/llm", open("api-keys.md").read())', {})
    assert "9f86d081884c7d659a2f" in project.read("cassettes/s/one.yaml")


@pytest.mark.parametrize(
    "answer",
    [
        {"fullName": "Marguerite Okonkwo", "greeting": "Dear Ms Okonkwo, hi Marguerite"},
        {"columns": ["id", "full_name"], "rows": [[1, "Marguerite Okonkwo"]]},
        'id,full_name\r\n1,"Marguerite Okonkwo"\r\n',
    ],
    ids=["another style", "columns", "csv"],
)
@pytest.mark.large
def test_a_named_field_is_found_in_other_shapes(project, answer):
    project.pipeline(CALL.replace(".json()", ".text").format('call("/")'), settings='secrets = ["full_name"]')
    with Server({"/": lambda _: answer}) as server:
        project.evalkit("record", env={"URL": server.url})
    assert not re.search("Marguerite|Okonkwo", project.read("cassettes/s/one.yaml"))


@pytest.mark.parametrize(
    ("made", "status"),
    [
        ('me["full_name"].split()[0]', 0),
        ('me["email"].lower()', 0),
        ('"Jane Doe"', 0),
        ('me["email"].partition("@")[0]', 2),
    ],
)
@pytest.mark.large
def test_what_a_program_makes_of_a_named_value_is_not_stored_or_shown(project, made, status):
    person = {"full_name": "Jane Doe", "email": "Jane.Doe@corp.example"}
    expression = f'[me := call("/me"), call("/llm", {made})]'
    _, printed = record(project, expression, person, 'secrets = ["full_name", "email"]', status=status)
    assert "jane" not in (printed + project.read("cassettes/s/one.yaml")).lower()


@pytest.mark.large
def test_a_forms_token_is_a_secret_and_a_setting_named_token_is_not(project):
    project.write("config.json", '{"token": "whitespace_v1"}')
    project.pipeline("""
        import json, os, re, requests
        def run(query):
            token = re.search('value="(.*?)"', requests.get(os.environ["URL"]).text)[1]
            form = {"csrfmiddlewaretoken": token, "q": json.load(open("config.json"))["token"]}
            return requests.post(os.environ["URL"], data=form).status_code
    """)
    with Server({"/": lambda _: '<html><input value="planted1Aa2Bb">'}) as server:
        project.evalkit("record", env={"URL": server.url})
    assert "planted" not in project.read("cassettes/s/one.yaml")
    assert "whitespace_v1" in project.read("cassettes/s/one.yaml")
