"""Small files in other tools' formats, and a target that makes the requests that its case lists."""

import json
from pathlib import Path

import yaml

import evalkit
from evalkit.cassette import store

PROGRAMS = Path(__file__).with_name("programs")
URL = "https://engine.test/search"

FETCH = """
    import base64, requests

    def run(calls):
        seen = []
        for method, url, body, headers in calls:
            answer = requests.request(
                method, url, data=base64.b64decode(body), headers=headers, allow_redirects=False
            )
            seen.append([answer.status_code, base64.b64encode(answer.content).decode()])
        return seen
"""


def interaction(request=(), **response):
    """Return one call of a vcrpy cassette, with these fields changed."""
    return {
        "request": {"method": "GET", "uri": URL, "headers": {}, "body": None, **dict(request)},
        "response": {"status": {"code": 200, "message": "OK"}, "headers": {}, "body": {"string": "hi"}}
        | response,
    }


def vcr(*interactions):
    """Return the text of a vcrpy cassette."""
    return yaml.dump({"interactions": list(interactions), "version": 1})


def entry(request=(), headers=(), status=200, **content):
    """Return one call of a HAR file. `headers` are the response's."""
    listed = [{"name": name, "value": value} for name, value in dict(headers).items()]
    return {
        "request": {"method": "GET", "url": URL, "headers": [], **dict(request)},
        "response": {"status": status, "statusText": "", "headers": listed, "content": content},
    }


def har(*entries):
    """Return the text of a HAR file."""
    return json.dumps({"log": {"version": "1.2", "entries": list(entries)}})


def import_text(project, text, name="one.yaml", **options):
    """Write a file into the project, and import it."""
    if not (project.root / "evalkit.toml").exists():
        project.write("evalkit.toml", '[suites.s]\ntarget = "app:run"\n')
    path = project.root / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return evalkit.import_files([path], root=project.root, **options)


def calls_of(done):
    """Return the calls in the first cassette that an import wrote."""
    assert done.ok, done.refused
    return store.load(done.cases[0].path).calls
