"""Unchanged code is green in another folder, with other addresses, accounts and caches."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
from support.graded import suite_of
from support.project import Project
from support.server import Server

from evalkit.capture.local_places import LocalPlaces
from evalkit.cassette.calls import Call, Cassette, Request, Response

SENDS_ITS_PATHS = """
    import os, pathlib, requests, tempfile
    def run(query):
        source = str(pathlib.Path("app.py").resolve())
        body = {"prompt": f"file_path: {source}\\nUse it.", "scratch": tempfile.gettempdir()}
        echoed = requests.post(os.environ["URL"], params={"file": source}, json=body).json()
        return {"source": source, "echo": echoed["prompt"], "lines": len(open(echoed["file"]).readlines())}
"""


def test_the_projects_folder_may_differ(project, tmp_path):
    project.pipeline(SENDS_ITS_PATHS)
    with Server({"/": lambda request: request.json() | request.query}) as server:
        env = {"URL": server.url}
        project.evalkit("record", env=env)
        project.evalkit("accept", env=env)
        elsewhere = Project(Path(shutil.move(project.root, tmp_path / "другая папка")))
        case = elsewhere.cases("check", env=env)["one"]
        assert "1 unchanged" in elsewhere.evalkit("record", "--missing", env=env).stdout
        assert len(server.requests) == 1
    assert case["output"]["source"] == "<project>/app.py"
    for name in ("cassettes/s/one.yaml", "goldens/s/baseline.json"):
        assert tmp_path.name not in elsewhere.read(name)


def test_a_short_folder_that_data_also_names_is_left_alone(tmp_path):
    body = b'"https://docs.test/usr/bin" "/usr/no-such-page" "/usr" "/usr/bin/python" "/usrs/bin"'
    cassette = Cassette(
        (Call("docs", Request("GET", "https://docs.test/usr/bin"), Response(200, body=body)),)
    )
    places = LocalPlaces(suite_of(root=Path("/usr")), tmp_path)
    (stored,) = places.to_stored(cassette).calls
    assert stored.request.url == "https://docs.test/usr/bin"
    assert stored.response.body == body.replace(b"/usr/bin/python", b"__EVALKIT_PROJECT__/bin/python")
    assert places.to_local(places.to_stored(cassette)) == cassette


@pytest.mark.parametrize("in_ci", [{"SEARCH_URL": "http://search.internal:9200"}, {}], ids=["moved", "unset"])
def test_an_engines_address_may_differ(project, in_ci):
    code = """
        import os, requests
        BASE = os.environ["SEARCH_URL"]
        def run(query):
            next_page = requests.get(BASE + "/first").json()["next"]
            return [BASE, requests.get(next_page).text]
    """
    project.pipeline(
        code, settings='engines.index = {url = "https://index.test", base_url_env = "SEARCH_URL"}'
    )
    with Server(
        {"/first": lambda _: {"next": server.url + "/second"}, "/second": lambda _: "hits"}
    ) as server:
        project.evalkit("record", env={"SEARCH_URL": server.url})
    project.evalkit("accept", env={"SEARCH_URL": server.url})
    assert project.cases("check", env=in_ci)["one"]["output"] == ["https://index.test", "hits"]
    assert "127.0.0.1" not in project.read("cassettes/s/one.yaml")


def test_accounts_and_signing_dates_may_differ_but_not_what_the_code_asks_for(project):
    code = """
        import os, requests
        def run(query):
            headers = {"X-Account-Id": os.environ["SHOP_ACCOUNT"], "X-Project-Id": "tea"}
            headers |= {"OpenAI-Organization": "org-laptop"} if "ON_LAPTOP" in os.environ else {}
            signed = {"X-Amz-Date": os.urandom(4).hex(), "X-Amz-Signature": os.urandom(8).hex(), "v": 1}
            return requests.get(os.environ["URL"], params=signed, headers=headers).text
    """
    project.pipeline(code)
    with Server({"/": lambda _: "ok"}) as server:
        laptop = {"URL": server.url, "SHOP_ACCOUNT": "acct-laptop", "ON_LAPTOP": "1"}
        project.evalkit("record", env=laptop)
    project.evalkit("accept", env=laptop)
    assert "-laptop" not in project.read("cassettes/s/one.yaml")
    ci = {"URL": server.url, "SHOP_ACCOUNT": "acct-ci"}
    project.evalkit("check", env=ci)
    project.edit("app.py", '"tea"', '"rice"')
    project.edit("app.py", '"v": 1', '"v": 2')
    (finding, _) = sorted(
        project.cases("check", env=ci, status=2)["one"]["findings"], key=lambda f: f["note"]
    )
    assert [field["path"] for field in finding["fields"]] == ["headers.x-project-id", "query.v"]


def test_a_variable_that_the_recording_had_is_named(project):
    code = """
        import os, requests
        def run(query):
            return requests.get(os.environ["URL"]).text if os.getenv("USE_SEARCH") else "nothing"
    """
    project.pipeline(code)
    with Server({"/": lambda _: "ok"}) as server:
        project.evalkit("record", env={"URL": server.url, "USE_SEARCH": "yes"})
    report = project.evalkit("replay", "--check", env={"URL": server.url}, status=2).stdout
    assert "the variable USE_SEARCH was set when this was recorded" in report
    assert "cache" not in report


@pytest.mark.parametrize("recorded_with", ["warm", "cold"])
@pytest.mark.large
def test_a_models_download_is_optional_or_named(project, tmp_path, recorded_with):
    code = """
        import os, requests
        from tiktoken.load import load_tiktoken_bpe
        def run(query):
            return [len(load_tiktoken_bpe(os.environ["MODELS"])), requests.get(os.environ["URL"]).text]
    """
    project.pipeline(code)

    def machine(state):
        cache = tmp_path / "cache"
        shutil.rmtree(cache, ignore_errors=True)
        cache.mkdir()
        if state == "warm":
            (cache / hashlib.sha1(models.url.encode()).hexdigest()).write_text("YQ== 0\n")
        return {"URL": server.url, "MODELS": models.url, "TIKTOKEN_CACHE_DIR": str(cache)}

    with Server({"/": lambda _: "YQ== 0\n"}) as models, Server({"/": lambda _: "ok"}) as server:
        project.evalkit("record", env=machine(recorded_with))
    project.evalkit("accept", env=machine("warm"))
    if recorded_with == "cold":
        project.evalkit("check", env=machine("cold"))
    else:
        report = project.cases("check", env=machine("cold"), status=2)
        assert "tiktoken is downloading a model that its cache held" in json.dumps(report)
