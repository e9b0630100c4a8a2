"""Redaction: what is taken for a secret, what replaces it, and that none reaches a file or a report."""

import base64
import json
from pathlib import Path
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.server import Response, Server

import evalkit
from evalkit.cassette.secrets.by_name import NameRedactor
from evalkit.cassette.secrets.known import KnownSecrets
from evalkit.cassette.secrets.names import Names
from evalkit.cassette.secrets.variables import Variables


def redactor(environment, **options):
    by_name = NameRedactor(Names(**options))
    for name, value in environment.items():
        by_name.variable(name, value)
    return by_name


def stand_in_for(name, value):
    return Variables(Names(), KnownSecrets()).learn(name, value)


@given(
    st.text(
        st.characters(
            min_codepoint=33, max_codepoint=0x2FFF, categories=["L", "N", "P", "S"], exclude_characters=",.:|"
        ),
        max_size=12,
    )
)
def test_a_variable_is_found_in_every_spelling_and_json_stays_json(middle):
    secret = f"k9Zq{middle}7Lm2x"
    spellings = [secret, quote(secret), quote_plus(secret), json.dumps({"a": secret})]
    stand_in = "__SECRET_MY_API_KEY__"
    assert redactor({"MY_API_KEY": secret}).value(spellings) == [*[stand_in] * 3, json.dumps({"a": stand_in})]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("MAX_TOKENS", "4096"),
        ("TOKENIZERS_PARALLELISM", "false"),
        ("PWD", "/some/folder/name-2026"),
        ("SORT_KEY", "published_at_desc"),
        ("USE_AUTH", "true"),
        ("TOKEN_URL", "https://login.test/oauth2/token"),
        ("TEXT_KEY", "page_content"),
        ("TOKEN_ENCODING", "cl100k_base"),
        ("OAUTH_TOKEN_ENDPOINT", "https://login.test/oauth2/token"),
        ("FIRST_PASS", "bm25"),
        ("SECRET_NAME", "production-database-1"),
        ("GIT_AUTHOR_NAME", "Somebody With A Name"),
    ],
)
def test_settings_are_not_secrets(name, value):
    assert stand_in_for(name, value) is None


@pytest.mark.parametrize(
    "text",
    [
        '{"max_tokens": "4096", "page_token": "CiAKGjBpNDd2Nmp2Zml2", '
        '"nextPageToken": "CiAKGjBpNDd2Nmp2Zml2"}',
        '{"token": "the", "key": "doc-2026-00012", "signature": "def search(query)"}',
        '{"title": "postgres password reset", "url": "https://docs.test/postgres?key=a1b2c3d4e5f6"}',
        '{"assertion": "supported", "credentials": "MD", "cookie": "snickerdoodle", '
        '"authorization": "required"}',
        '{"first_pass": "cross-encoder", "session_id": "NeurIPS-2024-oral-3", '
        '"password": "Reset your password"}',
        '{"pagingToken": "CiAKGjBpNDd2Nmp2Zml2", "keys": ["2026-01-01-alpha", "b"]}',
        '{"errors": {"password": "required", "api_key": "missing"}}',
        "Basic research is for me@example.com",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redactor({"PASSWORD": "postgres"}).everywhere(text) == text


def test_a_word_is_replaced_only_as_a_credential():
    text = 'postgres://postgres:postgres@db/postgres {"password": "postgres"}'
    assert redactor({"PASSWORD": "postgres"}).everywhere(text) == (
        'postgres://postgres:__SECRET_PASSWORD__@db/postgres {"password": "__SECRET_PASSWORD__"}'
    )


def test_settings_name_more_secrets_and_fewer():
    text = '{"licence": "ab1", "api_key": "public-demo-1"}'
    configured = redactor({}, secrets=("licence",), not_secrets=("api_key",))
    assert configured.everywhere(text) == '{"licence": "__SECRET_licence__", "api_key": "public-demo-1"}'


KEYS = {
    "OPENAI_API_KEY": "sk-planted12Aa",
    "BRAVE_KEY": "planted13Aa",
    "DB_PASSWORD": 'planted14 /+&"é',
    "DATABASE_URL": "postgres://app:planted15Aa@db.test/app",
}


def echo(request):
    seen = {name: value for name, value in request.headers.items() if name != "Content-Length"}
    seen.pop("Content-Type", None)
    body = "" if b"form-data" in request.body else request.body.decode()
    return {"target": request.target, "headers": seen, "body": body}


def login(request):
    body = {"access_token": "planted02Aa", "refresh_token": "planted16Aa"}
    return Response(body, headers={"Set-Cookie": "sid=planted17Aa; Path=/"})


def test_no_secret_reaches_disk_or_a_report_and_replay_needs_none(project):
    program = (Path(__file__).parent / "programs/sends_secrets.py").read_text("utf-8")
    project.pipeline(program, [{"id": "one", "input": "q"}, {"id": "raises", "input": "raise"}])
    with Server({"*": echo, "/login": login}) as server:
        env = {"URL": server.url}
        printed = [
            project.evalkit("record", "--case", "one", env=env | KEYS),
            project.evalkit("record", "--case", "raises", env=env | KEYS, status=1),
        ]
    other_keys = {name: value.replace("planted", "rotated") for name, value in KEYS.items()}
    printed.append(project.evalkit("accept", "--case", "one", env=env))
    printed.append(project.evalkit("check", "--case", "one", "--json", env=env | other_keys))
    stored = project.read("cassettes/s/one.yaml") + project.read("goldens/s/baseline.json")
    everything = stored + "".join(done.stdout + done.stderr for done in printed)
    assert "planted" not in everything
    assert "rotated" not in everything
    for credentials in ("user:planted09Aa", f"user:{KEYS['DB_PASSWORD']}", "planted13Aa"):
        assert base64.b64encode(credentials.encode("latin-1")).decode() not in everything
    assert "Bearer sk-__SECRET_OPENAI_API_KEY__" in stored
    assert '"max_tokens": 9' in stored
    assert "debug: __SECRET_BRAVE_KEY__" in printed[0].stderr


def test_replay_sees_the_keys_that_the_recording_saw_and_no_others(project):
    project.pipeline("""
        import os
        from dotenv import load_dotenv
        load_dotenv(override=True)
        def run(query):
            return {name: os.getenv(name) for name in ("A_API_KEY", "B_API_KEY", "C_API_KEY", "D_API_KEY")}
    """)
    project.write(".env", "C_API_KEY=planted1Aa")
    project.evalkit("record", env={"A_API_KEY": "planted2Aa"})
    project.write(".env", "D_API_KEY=planted3Aa")
    assert project.cases("replay", env={"B_API_KEY": "planted4Aa"})["one"]["output"] == {
        "A_API_KEY": "__SECRET_A_API_KEY__",
        "B_API_KEY": None,
        "C_API_KEY": "__SECRET_C_API_KEY__",
        "D_API_KEY": None,
    }


@pytest.mark.parametrize(
    "text",
    [
        '{"password": "planted horse battery 9"}',
        '{"headers": {"Authorization": "Bearer planted1Aa"}}',
        json.dumps({"private_key": "-----BEGIN PRIVATE KEY-----\nplanted1Aa\n-----END PRIVATE KEY-----\n"}),
        '{"api_keys": ["planted1Aa", "planted2Aa"]}',
        '{"SecretString": "planted1Aa"}',
        json.dumps({"SecretString": json.dumps({"user": "a", "password": "planted1Aa"})}),
        '{"first": "planted1Aa", "api_key": "planted1Aa"}',
    ],
)
def test_secrets_under_secret_names(text):
    redacted = redactor({}).everywhere(text)
    assert "planted" not in redacted
    assert json.loads(redacted).keys() == json.loads(text).keys()


@pytest.mark.parametrize(
    ("name", "value", "stand_in"),
    [
        ("OPENAI_API_KEY", "sk-planted1Aa", "sk-__SECRET_OPENAI_API_KEY__"),
        ("SERPAPI_KEYS", "planted1Aa,planted2Aa", "__SECRET_SERPAPI_KEYS_1__,__SECRET_SERPAPI_KEYS_2__"),
        ("SLACK_WEBHOOK_URL", "https://a.test/T1/planted1Aa", "https://a.test/__SECRET_SLACK_WEBHOOK_URL__"),
        ("DB", "mysql://alice:planted1Aa@corp/x", "mysql://user:__SECRET_DB__@host.invalid/name"),
        ("DB", "postgres://alice:planted1Aa@corp/x", "postgres://alice:__SECRET_DB__@corp/x"),
        ("DB", "rediss://:planted1Aa@corp:1/2?protocol=3", "rediss://:__SECRET_DB__@corp:1/2?protocol=3"),
        ("CONN", "Name=a;AccountKey=planted1Aa==;B=c", "Name=a;AccountKey=__SECRET_AccountKey__;B=c"),
        ("CONN", "host=a password=planted", "host=a password=__SECRET_password__"),
        ("CREDENTIALS", '{"id": "a", "api_key": "planted"}', '{"id": "a", "api_key": "__SECRET_api_key__"}'),
    ],
)
def test_a_stand_in_keeps_the_shape_that_programs_check(name, value, stand_in):
    assert stand_in_for(name, value) == stand_in


def test_tokens_that_a_service_hands_out_stay_apart_and_keep_their_expiry():
    def part(claims):
        return base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")

    one = redactor({})
    assert [one.text(f"refresh_token=planted{n}Aa&a=b", "received") for n in (1, 2)] == [
        "refresh_token=__SECRET_refresh_token__&a=b",
        "refresh_token=__SECRET_refresh_token.2__&a=b",
    ]
    token = f"{part({'alg': 'HS256'})}.{part({'email': 'a@a.test', 'exp': 5})}.planted"
    assert one.learn(token, "jwt").split(".")[1:] == [part({"exp": 5}), "__SECRET_jwt____"]


def test_a_case_that_dies_or_half_prints_a_key_shows_none(project):
    code = """
        import os, pathlib, requests
        KEY = pathlib.Path(".env").read_text().split("=")[1]
        print("loaded", KEY)
        def run(query):
            print(requests.get(os.environ["URL"]).text, flush=True)
            if query == "dies":
                os._exit(1)
            raise ValueError("..." + KEY[-12:])
    """
    project.pipeline(code, [{"input": "dies"}, {"input": "raises"}])
    project.write(".env", "MY_API_KEY=0a1b2c3d4e5f6gplanted")
    with Server({"/": lambda _: {"access_token": "planted1Aa"}}) as server:
        done = project.evalkit("record", env={"URL": server.url}, status=1)
    assert "ValueError" in done.stdout
    assert "planted" not in done.stdout + done.stderr


def test_lint_finds_a_well_known_key_in_an_outputs_file_and_the_baseline_has_none(project):
    key = "ghp_" + "a1B2c3D4e5F6" * 3
    project.write("evalkit.toml", '[suites.s]\noutputs = "outputs.json"')
    project.write("goldens/s/cases.yaml", "- {id: one, input: q}")
    project.write("outputs.json", json.dumps({"one": f"use {key}"}))
    evalkit.accept(root=project.root)
    problems = evalkit.lint(root=project.root)
    assert sorted(problem.path.name for problem in problems) == ["outputs.json"]
    assert key not in str(problems)


def test_a_secret_in_a_cases_input_is_not_echoed(project):
    project.pipeline("def run(api_key): return api_key", [{"id": "one", "input": {"api_key": "planted1Aa"}}])
    assert evalkit.record(root=project.root).cases[0].live.output.startswith("__SECRET_api_key.")


PIECES = [
    "<password>",
    "</a>",
    "?api_key=",
    "://a:",
    "@b",
    "Basic ",
    "dXNlcjpwdw==",
    '"password": "',
    "k9Zq7Lm2x",
    *'"\\\n& é',
]
risky_text = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


@settings(max_examples=400)
@given(
    st.lists(
        risky_text
        | st.dictionaries(st.sampled_from(["password", "api_keys", "a"]), risky_text | st.lists(risky_text))
    )
)
@pytest.mark.large
def test_redacting_an_output_keeps_its_shape(output):
    assert list(map(type, redactor({}).value(output))) == list(map(type, output))


def test_an_outputs_case_named_like_a_secret_field_still_shows_its_changes(project):
    project.write("evalkit.toml", '[suites.s]\noutputs = "outputs.json"')
    project.write("goldens/s/cases.yaml", "- {id: reset-password, input: q}")
    project.write("outputs.json", json.dumps({"reset-password": "Click the link within 2 hours"}))
    evalkit.accept(root=project.root)
    project.write("outputs.json", json.dumps({"reset-password": "Error 500"}))
    (case,) = evalkit.check(root=project.root).cases
    assert (case.verdict, case.output) == ("changed", "Error 500")


def test_a_secret_that_the_last_output_gives_away_is_taken_out_of_the_first(project):
    outputs = {"0": "use planted1Aa"} | dict.fromkeys(map(str, range(1, 99)), "x")
    outputs["99"] = {"api_key": "planted1Aa"}
    project.write("evalkit.toml", '[suites.s]\noutputs = "outputs.json"')
    project.write("goldens/s/cases.yaml", json.dumps([{"id": name} for name in outputs]))
    project.write("outputs.json", json.dumps(outputs))
    assert evalkit.accept(root=project.root).cases[0].output.startswith("use __SECRET_api_key.")
    assert "planted" not in project.read("goldens/s/baseline.json")


@pytest.mark.parametrize(
    "case_input", ["get https://a.test/?api_key=planted1aa", {"url": "https://me:planted1aa@a.test"}]
)
def test_a_default_id_holds_no_secret_of_its_input(project, case_input):
    project.pipeline("def run(*args, **kwargs): return 1", [{"input": case_input}])
    (case,) = evalkit.record(root=project.root).cases
    assert "a-test" in case.path.name
    assert "planted" not in case.path.name + case.live.case
