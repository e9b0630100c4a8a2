"""What a new user is told on the way to a first gate, and after the first edits that break it."""

from support.server import Server

APP = """
import json
from urllib.request import urlopen

def run(query):
    with urlopen(f"URL/?q={query}") as response:
        response.read()
    return {"products": [{"id": query}, {"id": "x"}]}
"""


def test_each_message_leads_on_and_says_a_thing_once(project):
    cases = [{"id": word, "input": word, "relevant": [word]} for word in ("tea", "rice", "salt")]
    with Server({"*": lambda request: request.query}) as server:
        project.pipeline(APP.replace("URL", server.url), cases)
        assert "Run: evalkit record s --missing, and then" in project.evalkit("check", status=1).stderr
        project.evalkit("record")
    assert "Run: evalkit accept s" in project.evalkit("check", status=1).stderr
    assert 'as in results = "products"' in project.evalkit("accept", status=1).stderr
    project.write("evalkit.toml", project.read("evalkit.toml") + 'results = "products"\n')
    project.evalkit("accept")

    project.edit("app.py", "?q={query}", "?q={query}&n=8")
    printed = project.evalkit("check", status=2).stdout
    assert printed.count('~ query.n: added "8"') == 1
    assert printed.count("as in tea: request changed") == 2
    assert printed.count("request changed") == 3
    for noise in ("request_changed", "unplayed", "label"):
        assert noise not in printed
    assert "evalkit replay s --case tea" in printed
    assert "evalkit replay" not in project.evalkit("replay", "--case", "tea").stdout
    assert project.evalkit("check", "--verbose", status=2).stdout.count("~ query.n") == 3

    project.edit("app.py", "&n=8", "")
    project.edit("app.py", '{"id": "x"}', '{}["x"] if query != "salt" else 1 / 0')
    printed = project.evalkit("check", status=2).stdout
    assert printed.count("app.py") == 2
    assert "rice  as in tea: KeyError: 'x'" in printed and "ZeroDivisionError" in printed
