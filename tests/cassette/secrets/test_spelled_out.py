"""A password in a statement or in prose is replaced, and keeps an identity. A document's sample stays."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from support.project import Project
from support.server import Server

from evalkit.cassette.calls import Request
from evalkit.cassette.secrets.names import Names
from evalkit.cassette.secrets.phrases import phrases_in

PROGRAM = (Path(__file__).with_name("programs") / "spelled_out.py").read_text("utf-8")
NAMES = re.findall(r"^def (\w+)\(\)", PROGRAM, re.MULTILINE)
MANUAL = "Log in. password: s3cr3t-9x. Or CREATE USER bob PASSWORD 'jw8s0F4'"
INPUT = {"name": "input", "password": "plantedinput", "note": "My other password is planted9"}

pytestmark = pytest.mark.xdist_group("secret_phrases")


def set_up_machine(project, word):
    """Write the files that each machine has for itself."""
    for number, name in enumerate(("local_settings.py", "machine.py")):
        project.write(name, f'SHOP_PASSWORD = "{word}-s{number}"\nMAIL_PASSWORD = "{word}-m{number}"')
    project.write("vault.py", f"import sys; print('{word}v' + sys.argv[1])")
    project.write("keyring/__init__.py", "from keyring.core import get_password")
    project.write("keyring/core.py", f"get_password = get_credential = lambda service, _: service + '{word}'")


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    """Each case's report after its edit. Before it, all were `same` on a machine with other passwords."""
    project = Project(tmp_path_factory.mktemp("project"))
    cases = [{"id": name, "input": name} for name in (*NAMES, "document")]
    project.pipeline(PROGRAM, [*cases, {"id": "input", "input": INPUT}])
    project.jobs = 1
    project.write(".gitignore", "machine.py\nlocal_settings.py\nvault.py\nkeyring/")
    subprocess.run(["git", "init", "-q"], cwd=project.root, check=True)
    set_up_machine(project, "planted")
    routes = {
        "/llm": lambda request: json.loads(request.body),
        "/manual": lambda _: json.dumps(MANUAL),
        "*": lambda _: {},
    }
    with Server(routes) as server:
        env = {"URL": server.url}
        project.evalkit("record", "--keep-going", env=env | {"SHOP": "plantedshop", "MAIL": "plantedmail"})
    project.evalkit("accept", env=env)
    set_up_machine(project, "rotated")
    shown = project.evalkit("check", "--json", env=env).stdout
    project.edit("app.py", "EDITED = False", "EDITED = True")
    return project, shown, project.cases("check", env=env | {"MAIL": "plantedmail"}, status=2)


@pytest.mark.large
@pytest.mark.parametrize("name", NAMES)
def test_another_password_is_a_change(edited, name):
    assert edited[2][name]["verdict"] == "stale"


@pytest.mark.large
def test_none_is_stored_or_shown(edited):
    project, shown, _ = edited
    stored = [*project.root.glob("cassettes/s/*"), project.root / "goldens/s/baseline.json"]
    everything = shown + "".join(path.read_text("utf-8") for path in stored)
    assert re.findall(r".{,30}(?:planted|rotated).{,9}", everything) == []


@pytest.mark.large
def test_a_documents_samples_stay(edited):
    assert "__SECRET_" not in edited[0].read("cassettes/s/document.yaml")


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("CREATE USER a IDENTIFIED BY 'it''s'", ["it's"]),
        ("WHERE password = crypt('tea', salt)", ["tea"]),
        ('The password for the shop is "green tea".', ["green tea"]),
        ("**Password:** Hunter2!", ["Hunter2!"]),
        ("host=a password=tea dbname=b", ["tea"]),
        ("mutation($password: String!) { login(password: $password) }", []),
        ("def f(password: str):\n  password = read()\n  g(password=getpass())", []),
        ("Your password is too short. The password is required. Password:\nNext", []),
        ("has_password: maybe, max_token: 512", []),
    ],
)
def test_what_a_text_gives_as_a_password(text, values):
    found = phrases_in(Names(), lambda phrases: phrases.body(json.dumps({"content": text})))
    assert [phrase.value for phrase in found] == values


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 1 FROM users WHERE name = $1 AND password = $2",
        "INSERT INTO users (name, password) VALUES ($1, $2)",
        "INSERT INTO users (name, password) VALUES (lower('a,b'), 'tea')",
    ],
)
def test_a_columns_password_is_found_apart_from_its_name(sql):
    request = Request("SELECT", "", (), json.dumps({"sql": sql, "parameters": ["me", "tea"]}).encode(), "sql")
    assert [phrase.value for phrase in phrases_in(Names(), lambda each: each.request(request))] == ["tea"]
