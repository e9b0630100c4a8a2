"""lint's checks of cassettes, and prune."""

from datetime import UTC, datetime, timedelta

from support.project import REPOSITORY
from support.server import Response as Reply
from support.server import Server

import evalkit
from evalkit.api.lint_cassettes import cassette_problems
from evalkit.cassette.calls import Call, Request, Response
from evalkit.project import load

KEY = "q8Zr" + "2LmX7vTb4NcK9dWp3HsY"


def problems(root):
    return sorted(
        (p.path.name, p.line, p.message)
        for suite in load(root)
        for p in cassette_problems(suite, suite.cases)
    )


def cases(*names):
    return [{"id": name, "input": "q"} for name in names]


def call(url="http://e.example/", headers=(), body="ok"):
    return Call("e", Request("GET", url, headers), Response(200, "OK", (), body.encode()))


def names(project):
    return sorted(path.name for path in (project.root / "cassettes/s").iterdir())


def test_what_record_wrote_is_clean_on_any_machine(project, monkeypatch):
    code = f"""
        import os, requests
        def run(url):
            key = os.environ["MY_API_KEY"]
            session = requests.Session()
            session.get(url, params={{"key": "{KEY[::-1]}", "api_key": key}}, auth=("me", key))
            session.post(url, json={{"password": "hunter2", "max_tokens": 5}}, headers={{"X-Api-Key": key}})
            return session.post(url, data={{"client_secret": key}}).status_code
    """

    def echo(request):
        seen = {"headers": dict(request.headers), "url": request.target, "access_token": KEY.swapcase()}
        prose = "Set test-password, AKIAIOSFODNN7EXAMPLE or sk-" + "X1" * 24
        return Reply({**seen, "prose": prose}, headers={"Set-Cookie": f"session={KEY.upper()}"})

    monkeypatch.setenv("MY_API_KEY", KEY)
    with Server({"*": echo}) as server:
        project.pipeline(code, [{"id": "Odd/Name", "input": server.url}], "max_age_days = 1")
        assert evalkit.record(root=project.root).ok
    assert problems(project.root) == []
    monkeypatch.delenv("MY_API_KEY")
    monkeypatch.setenv("DB_PASSWORD", "test-password")
    assert problems(project.root) == []
    assert problems(REPOSITORY) == []


def test_each_fault_is_found_at_its_line_and_no_secret_is_repeated(project, cassette, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", KEY[::-1])
    project.pipeline(
        "", cases("old", "young", "lacking", "header", "url", "echo", "shape"), "max_age_days = 30"
    )

    def ago(days):
        return {"recorded": (datetime.now(UTC) - timedelta(days)).isoformat()}

    cassette("old", call(), **ago(40))
    cassette("young", call(), **ago(29))
    cassette("stray", call())
    cassette("header", call(headers=(("Authorization", f"Bearer {KEY}"),)), **ago(0))
    cassette("url", call(f"http://e.example/?api_key={KEY}"), **ago(0))
    cassette("echo", call(body=f"you sent {KEY[::-1]}"), **ago(0))
    cassette("shape", call(body=f"found ghp_{KEY * 2}"), **ago(0))
    found = problems(project.root)
    assert [(name, line, message.split(". ")[0]) for name, line, message in found] == [
        ("cases.yaml", 1, "lacking has no cassette"),
        ("echo.yaml", 10, "a secret (SHOP_TOKEN) appears on this line"),
        ("header.yaml", 8, "a secret (authorization) appears on this line"),
        ("old.yaml", 12, "recorded 40 days ago, past max_age_days = 30"),
        ("shape.yaml", 10, "a secret (github-token) appears on this line"),
        ("stray.yaml", 1, "no case uses this cassette"),
        ("url.yaml", 6, "a secret (api_key) appears on this line"),
    ]
    assert KEY not in str(found) and KEY[::-1] not in str(found)
    project.edit(
        "evalkit.toml", "max_age_days = 30", 'not_secrets = ["SHOP_TOKEN", "github-token", "api_key"]'
    )
    assert [name for name, _, _ in problems(project.root)] == ["cases.yaml", "header.yaml", "stray.yaml"]
    (suite,) = load(project.root)
    assert list(cassette_problems(suite, suite.cases[:1])) == []


def test_prune_removes_only_what_no_case_can_reach(project, cassette):
    project.pipeline("", cases("one", "link"), '[suites.t]\ntarget = "app:run"')
    project.write("goldens/t/cases.yaml", "- {id: theirs, input: q}")
    for name in "one", "behind-link", "theirs", "stray":
        cassette(name, call())
    (project.root / "cassettes/s/link.yaml").symlink_to("behind-link.yaml")
    (project.root / "cassettes/t").symlink_to("s")
    project.write("cassettes/s/vcr.yaml", "interactions: []\nversion: 1\n")
    before = names(project)
    assert [path.name for path in evalkit.prune(["s"], root=project.root, dry_run=True).removed] == [
        "stray.yaml"
    ]
    assert names(project) == before
    assert project.evalkit("prune", "s").stdout == "removed cassettes/s/stray.yaml\nRemoved 1 cassette.\n"
    assert evalkit.prune(root=project.root, force=True).removed == ()
    assert names(project) == [name for name in before if name != "stray.yaml"]


def test_prune_keeps_what_a_renamed_moved_or_mislaid_case_may_want(project, cassette):
    project.pipeline("", cases("new-name"), '[suites.t]\ntarget = "app:run"')
    cassette("old-name", call())
    assert "rename it to new-name.yaml" in project.evalkit("prune").stdout
    cassette("new-name", call())
    project.write("goldens/t/cases.yaml", "- {id: old-name, input: q}")
    assert "may have moved" in str(evalkit.prune(["s"], root=project.root).kept)
    (project.root / "goldens/s/cases.yaml").unlink()
    assert "has no case at all" in str(evalkit.prune(root=project.root).kept)
    assert names(project) == ["new-name.yaml", "old-name.yaml"]
    evalkit.prune(root=project.root, force=True)
    assert names(project) == []
