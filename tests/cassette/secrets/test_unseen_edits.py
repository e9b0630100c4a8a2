"""Edits that no replay with stand-ins could show are still noticed, and no digest gives a weak key away."""

import re
import subprocess

import pytest
from support.server import Server

pytestmark = pytest.mark.large


def git(project, *words):
    subprocess.run(["git", *words], cwd=project.root, check=True, capture_output=True)


def record_and_accept(project, answer=None, **keys):
    with Server({"*": lambda _: answer or {}}) as server:
        env = {"URL": server.url}
        project.evalkit("record", env=env | keys)
    project.evalkit("accept", env=env)
    return env


def verdict_after(project, env, path, old, new, status=2):
    before = project.read(path)
    project.edit(path, old, new)
    verdict = project.cases("check", env=env, status=status)["one"]["verdict"]
    project.write(path, before)
    return verdict


def test_a_rule_that_picks_out_one_hidden_value_is_stale(project):
    program = """
        import os, requests
        VIPS = ["Bob"]
        def run(query):
            who = requests.get(os.environ["URL"]).json()["full_name"]
            price = 6 * 7
            if who in VIPS or who in open("vips.txt").read().splitlines():
                return 0
            return price
    """
    project.pipeline(program, settings='secrets = ["full_name"]')
    project.write("vips.txt", "Eve\n")
    env = record_and_accept(project, {"full_name": "Ada Lovelace"})
    assert verdict_after(project, env, "app.py", '"Bob"', '"Ada Lovelace"') == "stale"
    assert verdict_after(project, env, "app.py", "if who", 'if who.endswith("lace") or who') == "stale"
    assert verdict_after(project, env, "vips.txt", "Eve", "Ada Lovelace") == "stale"
    assert verdict_after(project, env, "app.py", "6 * 7", "2 * 21  # the same", status=0) == "same"


def test_the_baseline_holds_the_credentials_that_a_cassette_of_format_1_does_not(project):
    project.pipeline("""
        import os, requests
        KEY, OTHER = os.environ["SHOP_API_KEY"], os.environ["MAIL_API_KEY"]
        def run(query):
            headers = {"Authorization": "Bearer " + KEY}
            return requests.get(os.environ["URL"], params={"api_key": KEY}, headers=headers).json()
    """)
    env = record_and_accept(project, SHOP_API_KEY="planted1Aa2Bb", MAIL_API_KEY="planted3Cc4Dd")
    project.edit("cassettes/s/one.yaml", "evalkit-cassette/2", "evalkit-cassette/1")
    project.edit("cassettes/s/one.yaml", "Bearer __SECRET_SHOP_API_KEY__", "Bearer __SECRET_authorization__")
    project.edit("app.py", '"Bearer " + KEY', '"Bearer " + "planted5Ee6Ff"')
    project.evalkit("check", env=env)
    project.evalkit("accept", env=env)
    project.evalkit("check", env=env | {"SHOP_API_KEY": "another7Gg8Hh"})
    for old, new in [('"Bearer "', '"Token "'), ("5Ee", "7Gg"), (": KEY}", ": OTHER}")]:
        assert verdict_after(project, env, "app.py", old, new) == "changed", new


@pytest.mark.parametrize("in_git", [False, True])
def test_a_files_secret_that_is_committed_after_the_recording_is_stale(project, in_git):
    project.pipeline("""
        import json, os, requests
        def run(query):
            return requests.get(os.environ["URL"], params=json.load(open("config.json"))).json()
    """)
    git(project, "init")
    if in_git:
        project.write("config.json", '{"api_key": "shared1Aa2Bb"}')
        git(project, "add", ".")
    project.write("config.json", '{"api_key": "planted5Ee6Ff"}')
    env = record_and_accept(project)
    assert verdict_after(project, env, "config.json", "planted5Ee6Ff", "shared1Aa2Bb", status=0) == "same"
    project.edit("config.json", "5Ee", "7Gg")
    git(project, "add", ".")
    assert "config.api_key is not the value" in project.evalkit("check", env=env, status=2).stdout


@pytest.mark.parametrize(
    ("mark", "is_compared"),
    [
        ('hmac.new(os.environ["SHOP"].encode(), b"a", "sha256").hexdigest()', True),
        ('hmac.digest(b"v1" + os.environ["SHOP"].encode(), b"a", "sha256").hex()', True),
        ('hashlib.sha256(os.environ["SHOP"].encode() + b"a").hexdigest()', False),
        ('hmac.digest(open("shop.txt", "rb").read(), b"a", "sha256").hex()', False),
    ],
)
def test_no_digest_depends_on_a_weak_key_with_an_innocent_name(project, mark, is_compared):
    project.pipeline(f"""
        import hashlib, hmac, os, requests
        def run(query):
            return requests.get(os.environ["URL"], headers={{"X-Signature": {mark}}}).json()
    """)
    stored = set()
    with Server({"*": lambda _: {}}) as server:
        for key in ("hunter2", "sunshine"):
            project.write("shop.txt", key)
            project.evalkit("record", env={"URL": server.url, "SHOP": key})
            stored.add(project.read("cassettes/s/one.yaml").partition("secret_uses:")[2].split("\n")[1])
            (project.root / "cassettes/s/one.yaml").unlink()
    (line,) = stored
    assert bool(re.search('signatures: "?[0-9a-f]{8}', line)) == is_compared


def test_recording_what_is_missing_asks_again_for_a_hidden_number(project):
    program = """
        import os, requests
        def run(query):
            return requests.get(os.environ["URL"]).json()["salary"] == 1
    """
    project.pipeline(program, settings='secrets = ["salary"]')
    with Server({"*": lambda _: {"salary": 51234}}) as server:
        project.evalkit("record", env={"URL": server.url})
        project.edit("app.py", "== 1", "== 51234")
        project.evalkit("record", "--missing", env={"URL": server.url}, status=2)
