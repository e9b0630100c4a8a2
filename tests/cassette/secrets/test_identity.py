"""Two different things never become equal, and the same thing stays equal on another machine."""

import hashlib
import json
import re
import zlib
from pathlib import Path

import pytest
from support.project import Project
from support.server import Server

PROGRAM = (Path(__file__).with_name("programs") / "credentials.py").read_text("utf-8")
NAMES = re.findall(r"^def (\w+)\(\)", PROGRAM, re.MULTILINE)
KEYS = {"LLM_API_KEY": "sk-planted1Aa2Bb3Cc", "SEARCH_API_KEY": "planted4Dd5Ee6Ff"}
TOKENS = {"access_token": "planted7Gg8Hh", "refresh_token": "planted9Ii0Jj"}

pytestmark = pytest.mark.xdist_group("secret_identity")


def config(word):
    return json.dumps({"rates": {"api_key": f"{word}1Kk2Ll3Mm"}, "maps": {"api_key": f"{word}4Nn5Oo6Pp"}})


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    """Each case's report after its edit. Before it, all were `same` with no key and another config file."""
    project = Project(tmp_path_factory.mktemp("project"))
    project.pipeline(PROGRAM, [{"id": name, "input": name} for name in NAMES])
    project.write("config.json", config("planted"))
    with Server({"/login": lambda _: TOKENS, "*": lambda _: {}}) as server:
        env = {"URL": server.url}
        project.evalkit("record", env=env | KEYS)
    project.evalkit("accept", env=env)
    project.write("config.json", config("rotated"))
    project.evalkit("check", env=env)
    project.evalkit("lint", env=env | KEYS)
    project.edit("app.py", "EDITED = False", "EDITED = True")
    return project, project.cases("check", env=env, status=2)


@pytest.mark.parametrize("name", NAMES)
def test_another_credential_or_value_is_a_change(edited, name):
    _, cases = edited
    assert cases[name]["verdict"] == ("changed" if name.startswith("output") else "stale")


def test_none_of_them_is_stored_or_shown(edited):
    project, cases = edited
    stored = [*project.root.glob("cassettes/s/*"), project.root / "goldens/s/baseline.json"]
    everything = json.dumps(cases) + "".join(path.read_text("utf-8") for path in stored)
    assert not re.search("planted|rotated|k7Qm2x|z3Rt8b|p4Xc9v|tulip|daisy|Tr0ub4dor|WRONG", everything)
    assert "Bearer sk-__SECRET_LLM_API_KEY__" in project.read("cassettes/s/f_is_lost.yaml")


@pytest.mark.large
def test_a_model_named_in_a_variable_is_data(project):
    project.pipeline("""
        import os, requests
        def run(query):
            return requests.post(os.environ["URL"], json={"model": os.environ["MODEL_KEY"]}).json()
    """)
    with Server({"/": lambda _: {}}) as server:
        env = {"URL": server.url, "MODEL_KEY": "gpt-4o-mini"}
        project.evalkit("record", env=env)
    project.evalkit("accept", env=env)
    assert (
        project.cases("check", env=env | {"MODEL_KEY": "gpt-3.5-turbo"}, status=2)["one"]["verdict"]
        == "stale"
    )


@pytest.mark.large
def test_a_random_variable_of_no_known_kind_is_hidden_and_still_compared(project):
    project.pipeline("""
        import os, requests
        def run(query):
            return requests.get(f"{os.environ['URL']}/v6/{os.environ['RATES']}/latest").json()
    """)
    with Server({"*": lambda request: {"path": request.path}}) as server:
        env = {"URL": server.url}
        project.evalkit("record", env=env | {"RATES": "planted1Aa2Bb3Cc4"})
    assert "planted" not in project.read("cassettes/s/one.yaml")
    project.evalkit("accept", env=env)
    project.evalkit("check", env=env | {"RATES": "planted1Aa2Bb3Cc4"})
    project.evalkit("check", env=env | {"RATES": "another1Aa2Bb3Cc4"}, status=2)


@pytest.mark.large
def test_nothing_stored_depends_on_a_weak_password(project):
    def account(request):
        body = json.dumps(
            {"password": request.query["pwd"], "hint": f"it is {request.query['pwd']}"}
        ).encode()
        headers = {
            "ETag": f'"{hashlib.md5(body).hexdigest()}"',
            "X-Amz-Checksum-Crc32": str(zlib.crc32(body)),
        }
        request.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n" % len(body))
        request.write(
            "".join(f"{name}: {value}\r\n" for name, value in headers.items()).encode() + b"\r\n" + body
        )

    project.pipeline("""
        import os, requests
        def run(query):
            password = os.environ["SHOP_PASSWORD"]
            return requests.get(os.environ["URL"], params={"pwd": password}, auth=("me", password)).json()
    """)
    stored = set()
    with Server({"/": account}) as server:
        for password in ("hunter2", "Sunshine", "correct horse battery staple", "p@ss"):
            project.evalkit("record", env={"URL": server.url, "SHOP_PASSWORD": password})
            stored.add(project.read("cassettes/s/one.yaml").partition("\nrun:")[0])
            (project.root / "cassettes/s/one.yaml").unlink()
    assert len(stored) == 2  # with a special character, and without


@pytest.mark.large
def test_a_header_of_format_1_is_held_to_its_variable_too(project):
    project.pipeline(PROGRAM, [{"id": "one", "input": "other_services_key"}])
    with Server({"/": lambda _: {}}) as server:
        env = {"URL": server.url}
        project.evalkit("record", env=env | KEYS)
    project.edit("cassettes/s/one.yaml", "evalkit-cassette/2", "evalkit-cassette/1")
    project.evalkit("accept", env=env)
    project.edit("app.py", "EDITED = False", "EDITED = True")
    assert project.cases("check", env=env, status=2)["one"]["verdict"] == "stale"


def test_a_baseline_of_format_1_is_not_held_to_what_it_did_not_store(project):
    key = "ghp_" + "a1B2c3D4e5F6" * 3
    outputs = {"one": {"password": "Tr0ub4dor-3", "session_key": "monaco-2024", "text": f"use {key}"}}
    stored = {
        "password": "__SECRET_password__",
        "session_key": "__SECRET_session_key__",
        "text": f"use {key}",
    }
    project.write("evalkit.toml", '[suites.s]\noutputs = "outputs.json"')
    project.write("goldens/s/cases.yaml", "- {id: one, input: q}")
    project.write("outputs.json", json.dumps(outputs))
    baseline = {"schema": "evalkit-baseline/1", "cases": {"one": {"output": stored}}}
    project.write("goldens/s/baseline.json", json.dumps(baseline))
    project.evalkit("check")
    project.evalkit("accept")
    assert key not in project.read("goldens/s/baseline.json")
    project.edit("outputs.json", "Tr0ub4dor-3", "WRONG-value-9")
    project.evalkit("check", status=2)


@pytest.mark.large
def test_recording_what_is_missing_keeps_the_calls_that_send_a_new_logins_token(project):
    project.pipeline("""
        import os, requests
        def run(query):
            token = requests.post(os.environ["URL"] + "/login", auth=("me", os.environ["MY_PASSWORD"])).json()
            headers = {"Authorization": "Bearer " + token["access_token"], "X-Api-Key": "k7Qm2xV9pL4s"}
            return [requests.get(os.environ["URL"] + path, headers=headers).json() for path in ("/a", "/b")]
    """)
    routes = {
        "/login": lambda _: {"access_token": f"planted{len(server.requests)}Aa1Bb"},
        "*": lambda request: [request.headers["Authorization"], request.headers["X-Api-Key"]],
    }
    with Server(routes) as server:
        env = {"URL": server.url, "MY_PASSWORD": "hunter2"}
        project.evalkit("record", env=env)
        project.edit("app.py", '"/b"', '"/c"')
        project.evalkit("record", "--missing", env=env)
    assert [request.path for request in server.requests[3:]] == ["/login", "/c"]
    assert not re.search("planted|k7Qm|hunter", project.read("cassettes/s/one.yaml"))


@pytest.mark.large
def test_a_key_from_an_env_file_is_the_same_stand_in_in_the_program_and_in_an_echo(project):
    project.pipeline("""
        import os, dotenv, requests
        def run(query):
            keys = dotenv.dotenv_values(".env")
            sent = {"api_key": keys["SERPAPI"], "q": keys["MY_API_KEY"]}
            echo = requests.get(os.environ["URL"], params=sent)
            return echo.json() == [keys["SERPAPI"], keys["MY_API_KEY"]]
    """)
    project.write(".env", "SERPAPI=planted1Aa2Bb\nMY_API_KEY=planted3Cc4Dd")
    with Server({"/": lambda request: list(request.query.values())}) as server:
        project.evalkit("record", env={"URL": server.url})
    assert "planted" not in project.read("cassettes/s/one.yaml")
    assert project.cases("replay", env={"URL": server.url})["one"]["output"] is True
