"""`show` and `diff`, on real cassettes in a git repository."""

import json
import shlex
import sys

import pytest
from support.server import Server

import evalkit
from evalkit.cassette.calls import Call, Failure, Request, Response

APP = """
    import json, os, urllib.request

    def ask(path, body=None):
        return urllib.request.urlopen(os.environ["URL"] + path, body and json.dumps(body).encode()).read()

    def run(query):
        hits = json.loads(ask("/search?q=" + query))["hits"]
        ask("/model", {"prompt": "Answer briefly about " + query})
        return [{"url": hit["link"]} for hit in hits]
"""


def call(url="http://e.example/?q=1", body=b"ok", status=200, headers=()):
    return Call("e", Request("GET", url), Response(status, "", headers, body))


@pytest.mark.large
def test_a_new_recording_reads_as_what_changed_in_the_command_and_in_git(project, git):
    corpus, words = ["a", "b", "c"], ["Use ", "warm ", "water\x1b[2J"]
    routes = {
        "/search": lambda _: {"hits": [{"link": key, "name": key.upper()} for key in corpus]},
        "/model": lambda _: iter(
            f"data: {json.dumps({'choices': [{'delta': {'content': w}}]})}\n\n" for w in words
        ),
    }
    with Server(routes) as server:
        env = f'env = {{URL = "{server.url}"}}'
        engines = f'engines = {{web = "{server.url}", llm = "{server.url}/model"}}'
        project.pipeline(APP, [{"id": "tea", "input": "tea", "relevant": {"b": 1}}], f"{env}\n{engines}")
        evalkit.init("app:run", suite="s", root=project.root)
        evalkit.record(root=project.root)
        evalkit.accept(root=project.root)
        git.commit()
        assert evalkit.diff(root=project.root) == []
        corpus[:], words[1] = ["c", "a", "d"], "cold "
        project.edit("app.py", "briefly", "fully")
        evalkit.record(root=project.root)
    evalkit.accept(root=project.root)

    shown = project.evalkit("show", "tea").stdout
    assert "2 engines · 2 calls" in shown and ", today" in shown
    assert "→ 200" in shown and "3 results" in shown and " 3  d  D" in shown
    assert "streamed in 3 events" in shown and "text: Use cold water\\x1b[2J" in shown

    index = (project.root / ".git/index").read_bytes()
    ours = project.evalkit("diff").stdout
    assert (project.root / ".git/index").read_bytes() == index
    assert "Since HEAD: 1 cassette changed, 1 baseline changed\n  web: 1 entered, 1 left, 2 moved" in ours
    git("config", "diff.evalkit.command", f"{shlex.quote(sys.executable)} -m evalkit diff --driver")
    for text in ours, git("diff", cwd=project.root / "goldens"):
        assert "~ request.body.prompt: Answer [-briefly-]{+fully+} about tea" in text
        assert "~ text: Use [-warm-]{+cold+} water\\x1b[2J" in text
        assert "+  · → 3   d  D" in text and "-  2 → ·   b  B" in text and "↑  3 → 1   c  C" in text
        assert "~ tea  ndcg 0.6309 → 0; mrr 0.5 → 0; 1 entered, 1 left, 2 moved" in text
    assert "b  [grade 1]" in ours


@pytest.mark.large
def test_files_that_come_go_move_or_are_damaged(project, git, cassette):
    project.pipeline("", [{"id": name, "input": "q"} for name in ("kept", "new", "dated")])
    project.write(".gitattributes", "cassettes/**/*.yaml diff=evalkit\n* export-ignore\n")
    cassette("kept", call(), call("http://e.example/?q=old+words&n=5"), call("http://e.example/gone"))
    cassette("gone", call(body=b"its own words " * 99))
    cassette("dated", call(headers=(("Date", "then"),)))
    cassette("-old name", call(body=b"moved " * 99))
    damaged = project.write("cassettes/s/zz.yaml", "<<<<<<< ours\n")
    git.commit()
    timeout = Call("e", Request("GET", "http://e.example/?q=1"), failure=Failure("timeout"))
    cassette("kept", call("http://e.example/?other=1"), call("http://e.example/?q=new+words&n=5"), timeout)
    cassette("new", call())
    cassette("dated", call(headers=(("Date", "now"),)), recorded="2020-02-02T00:00:00.000Z")
    (project.root / "cassettes/s/gone.yaml").unlink()
    git("mv", "cassettes/s/-old name.yaml", "cassettes/s/名.yaml")

    text = project.evalkit("diff", "main").stdout
    assert "~ request.query.q: [-old-]{+new+} words" in text and "200 → timeout" in text
    assert "+ e  GET http://e.example/?other=1  200" in text and "- e  GET http://e.example/gone" in text
    assert "added   cassettes/s/new.yaml" in text and "removed cassettes/s/gone.yaml" in text
    assert '~ recorded: "2020-01-01" → "2020-02-02"\n  1 call changed only in dates' in text
    assert [file.state for file in evalkit.diff(cases=["gone"], root=project.root)] == ["removed"]

    cassette("zz", call())
    assert "main:cassettes/s/zz.yaml:1:" in project.evalkit("diff", "main", status=1).stderr
    damaged.write_text("<<<<<<< theirs\n")
    git("config", "diff.evalkit.command", f"{shlex.quote(sys.executable)} -m evalkit diff --driver")
    git.commit()
    text = git("show", "--ext-diff")
    assert "cassettes/s/-old name.yaml is now cassettes/s/名.yaml" in text
    assert "removed cassettes/s/gone.yaml" in text and "\n-<<<<<<< ours\n+<<<<<<< theirs\n" in text


def test_mistakes_are_named(project, git, tmp_path, monkeypatch):
    project.pipeline("")
    git.commit()
    for operation, message in [
        (lambda: evalkit.diff("mian", root=project.root), "git has no revision 'mian'"),
        (lambda: evalkit.diff("s", root=project.root), "Run: evalkit diff HEAD s"),
        (lambda: evalkit.diff("--all", root=project.root), "git has no revision '--all'"),
        (lambda: evalkit.diff(cases=["onee"], root=project.root), "Did you mean 'one'"),
        (lambda: evalkit.show(cases=["onee"], root=project.root), "Did you mean 'one'"),
        (lambda: evalkit.show(cases=["one"], root=project.root), "no cassette.\nRun: evalkit record s"),
    ]:
        with pytest.raises(evalkit.EvalkitError, match=message):
            operation()
    (project.root / ".git").rename(tmp_path / "elsewhere")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path))
    with pytest.raises(evalkit.EvalkitError, match="git says"):
        evalkit.diff(root=project.root)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(evalkit.EvalkitError, match="needs git"):
        evalkit.diff(root=project.root)
