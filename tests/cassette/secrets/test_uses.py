"""An edit to what a program does with a secret is `stale`, although a replay has only stand-ins."""

import re
import subprocess
from pathlib import Path

import pytest
from support.project import Project
from support.server import Server

PROGRAM = (Path(__file__).with_name("programs") / "uses.py").read_text("utf-8")
NAMES = re.findall(r"^def (\w+)\(\)", PROGRAM, re.MULTILINE)
KEYS = {"SHOP_SECRET": "planted1Aa2Bb", "MAIL_SECRET": "planted3Cc4Dd"}
KEYS |= {"SHOP_PASSWORD": "planted@/ 1", "MAIL_PASSWORD": "planted!2"}
ME = {"salary": 51234, "city": "Planted Town"}
REASONS = {"with": "signed otherwise", "escaped": "escaped otherwise", "committed": "config.api_key"}

pytestmark = [pytest.mark.large, pytest.mark.xdist_group("secret_uses")]


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    """The project in another folder, and each case's report after its edit."""
    project = Project(tmp_path_factory.mktemp("project") / "here")
    project.pipeline(PROGRAM, [{"id": name, "input": name} for name in NAMES], 'secrets = ["salary", "city"]')
    project.jobs = 1
    project.write("config.json", '{"api_key": "planted5Ee6Ff"}')
    subprocess.run("git init -q && git add .", shell=True, cwd=project.root, check=True)
    with Server({"/me": lambda _: ME, "*": lambda _: {}}) as server:
        env = {"URL": server.url}
        project.evalkit("record", "--keep-going", env=env | KEYS)
    project.root = project.root.rename(project.root.with_name("there"))
    project.evalkit("accept", env=env)
    project.edit("app.py", "def run", "\ndef run")  # a new rule would hide the other reasons
    project.edit("config.json", "5Ee", "7Gg")
    return project, env, project.cases("check", env=env | {"EDITED": "1"}, status=2)


@pytest.mark.parametrize("name", [name for name in NAMES if name != "untouched"])
def test_the_edit_is_stale_and_the_reason_is_given(edited, name):
    case = edited[2][name]
    reason = next((text for word, text in REASONS.items() if word in name), "`secrets` hides")
    assert case["verdict"] == "stale"
    assert reason in str(case)


def test_an_edit_elsewhere_changes_nothing(edited):
    assert edited[2]["untouched"]["verdict"] == "same"


def test_no_secret_is_stored(edited):
    assert not [path for path in edited[0].root.glob("[cg]*/s/*") if "planted" in path.read_text().lower()]


def test_a_new_rule_about_one_value_is_stale(edited):
    project, env, _ = edited
    project.edit(
        "app.py", "    return [me,", '    if me["city"] == "Oslo":\n        return 1\n    return [me,'
    )
    assert "may pick out a value" in project.evalkit("check", "--case=untouched", env=env, status=2).stdout


@pytest.mark.parametrize("isolation", ["fork", "worker"])
def test_hidden_values_that_the_import_gets_are_varied_too(project, isolation):
    program = """
        import os, requests
        PAY = requests.get(os.environ["URL"]).json()["salary"]
        def run(query):
            return [PAY, requests.get(os.environ["URL"] + "/2").json()]
    """
    cases = [{"id": name, "input": name} for name in "ab"]
    project.pipeline(program, cases, f'secrets = ["salary", "city"]\nisolation = "{isolation}"')
    with Server({"*": lambda _: ME}) as server:
        env = {"URL": server.url}
        project.evalkit("record", env=env)
    project.evalkit("accept", env=env)
    project.edit("app.py", "def run", "\ndef run")
    project.evalkit("check", env=env)
    project.edit("app.py", "[PAY,", "[max(PAY, 900),")
    assert {case["verdict"] for case in project.cases("check", env=env, status=2).values()} == {"stale"}


def test_a_look_up_by_a_hidden_value_through_any_method_is_stale_after_an_edit(project):
    program = """
        import keyword, os, requests
        def run(query):
            me = requests.get(os.environ["URL"]).json()
            city = me["city"]
            key = query
            return keyword.iskeyword(key) * 0.5
    """
    project.pipeline(program, settings='secrets = ["city"]')
    with Server({"*": lambda _: {"city": "nonlocal"}}) as server:
        env = {"URL": server.url}
        project.evalkit("record", env=env)
    project.evalkit("accept", env=env)
    project.edit("app.py", "0.5", "0.7")
    project.evalkit("check", env=env)
    project.edit("app.py", "key = query", "key = city")
    assert project.cases("check", env=env, status=2)["one"]["verdict"] == "stale"


def test_a_signature_by_a_machines_own_key_is_not_stored_and_holds_only_for_the_same_code(project):
    project.pipeline("""
        import hmac, json, os, requests
        def run(query):
            mark = hmac.new(json.load(open("config.json"))["secret"].encode(), b"a", "sha256").hexdigest()
            return requests.get(os.environ["URL"], headers={"X-Signature": mark}).json()
    """)
    project.write("config.json", '{"secret": "hunter2"}')
    subprocess.run(["git", "init", "-q"], cwd=project.root, check=True)
    with Server({"*": lambda _: {}}) as server:
        env = {"URL": server.url}
        project.evalkit("record", env=env)
    assert re.search('signatures: "?unknown', project.read("cassettes/s/one.yaml"))
    project.write("config.json", '{"secret": "hunter3"}')
    project.evalkit("accept", env=env)
    project.edit("app.py", 'b"a"', 'b"b"')
    assert project.cases("check", env=env, status=2)["one"]["verdict"] == "stale"


def test_botocore_is_held_to_its_keys(project):
    project.pipeline("""
        import os, boto3
        KEYS = os.environ["SHOP_SECRET"], os.environ["MAIL_SECRET"]
        def run(query):
            keys = {"aws_access_key_id": os.environ["AWS_ACCESS_KEY_ID"], "aws_secret_access_key": KEYS[0]}
            client = boto3.client("s3", "us-east-1", endpoint_url=os.environ["URL"], **keys)
            return client.get_object(Bucket="b", Key="k")["Body"].read().decode()
    """)
    with Server({"*": lambda _: "tea"}) as server:
        env = {"URL": server.url, "AWS_EC2_METADATA_DISABLED": "true"}
        project.evalkit("record", env=env | KEYS | {"AWS_ACCESS_KEY_ID": "AKIAPLANTED2345QRSTU"})
    project.evalkit("accept", env=env)
    project.edit("app.py", "def run", "\ndef run")
    project.evalkit("check", env=env)
    project.edit("app.py", "KEYS[0]", "KEYS[1]")
    assert "signed otherwise" in project.evalkit("check", env=env, status=2).stdout
